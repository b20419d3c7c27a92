# `mkdocs serve` shows the manual, and `mkdocs build` writes it to site/.
site_name: wordurn
site_description: Bayesian text models that prove their answers
strict: true
hooks: [docs/site/hooks.py]
watch: [README.md, models, src]

# Paths start at the repository's root. The hooks add the worked cases and the reference.
nav:
  - Home: README.md
  - Start:
      - docs/tutorial.md
      - docs/howto-state-of-the-union.md
      - docs/howto-new-model.md
      - docs/migrating.md
      - docs/glossary.md
  - Fit topics:
      - docs/corpora.md
      - docs/files.md
      - docs/words.md
      - docs/preparation.md
      - docs/lda.md
      - docs/search.md
      - docs/seeds.md
      - docs/versions.md
      - docs/results.md
      - docs/effects.md
      - docs/report.md
      - docs/prediction.md
      - docs/command.md
  - Model:
      - docs/conjugate.md
      - docs/closed-form.md
      - docs/graphs.md
      - docs/pymc.md
      - docs/your-own-model.md
      - docs/topic-model.md
  - Check:
      - docs/validation.md
      - docs/validating-models.md
      - docs/other-packages.md
      - docs/derivation.md
  - Run long:
      - docs/saving.md
      - docs/scale.md
      - docs/kernels.md
      - docs/speed.md
  - CHANGELOG.md
  - docs/development.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The site loads nothing from the network.
  features: [content.code.copy, navigation.footer, navigation.indexes, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey}
extra_css: [docs/site/style.css]

markdown_extensions:
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search: {separator: '[\s\-._(),]+'}
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 1
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            show_symbol_type_toc: true
            signature_crossrefs: true
