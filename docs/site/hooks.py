"""Turn the repository's Markdown into a site. MkDocs calls the `on_` functions.

The site has the repository's own layout, so that a relative link works in both.
"""

import html
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

import wordurn

ROOT = Path(__file__).parents[2]
PAGES = "README.md", "CHANGELOG.md", "docs/*.md", "models/**/*.md"
ASSETS = "LICENSE", "docs/*.html", "docs/*.ipynb", "docs/images/*", "docs/site/*.css"
NAMES = sorted((name for name in wordurn.__all__ if not name.startswith("_")), key=str.lower)

SCRIPT_LINK = re.compile(r"(?<=\]\()[\w./-]+\.py(?=\))")
FOLDER_LINK = re.compile(r"(?<=\]\()[\w./-]+/(?=\))")
PUBLIC_NAME = re.compile(rf"(?<!\[)`(?:wordurn\.)?((?:{'|'.join(NAMES)})(?:\.\w+)?)`")
FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def found(*patterns: str) -> list[str]:
    paths = (path for pattern in patterns for path in sorted(ROOT.glob(pattern)))
    return [path.relative_to(ROOT).as_posix() for path in paths]


def on_config(config: MkDocsConfig) -> None:
    cases = found("models/README.md", "models/*/README.md")
    reference = ["docs/api.md", *({name: f"reference/{name}.md"} for name in NAMES)]
    config.nav[-2:-2] = [{"Worked cases": cases}, {"Reference": reference}]


def on_files(files: Files, config: MkDocsConfig) -> Files:
    of_theme = [file for file in files if file.src_dir != config.docs_dir]
    own = [File(path, str(ROOT), config.site_dir, True) for path in found(*PAGES, *ASSETS)]
    reference = [
        File.generated(config, f"reference/{name}.md", content=reference_page(name))
        for name in NAMES
    ]
    return Files([*of_theme, *own, *reference, *script_pages(config)])


def reference_page(name: str) -> str:
    """A class whose docstring lists no parameters has a private constructor, which is not shown."""
    value = getattr(wordurn, name)
    shown = not isinstance(value, type) or "Parameters\n" in (value.__doc__ or "")
    return f"::: wordurn.{name}\n    options:\n      merge_init_into_class: {shown}\n"


def script_pages(config: MkDocsConfig) -> list[File]:
    """A page for each Python file that is linked to, which a browser would otherwise download."""
    linked = {
        (page.parent / link).resolve()
        for page in map(ROOT.joinpath, found(*PAGES))
        for link in SCRIPT_LINK.findall(page.read_text(encoding="utf-8"))
    }
    pages = []
    for script in filter(Path.exists, linked):
        name = script.relative_to(ROOT).as_posix()
        content = f"# `{name}`\n\n{listing(script)}"
        hidden = InclusionLevel.NOT_IN_NAV
        pages.append(File.generated(config, f"{name}.md", content=content, inclusion=hidden))
    return pages


def listing(script: Path) -> str:
    return f"````py\n{script.read_text(encoding='utf-8')}````\n"


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    markdown = SCRIPT_LINK.sub(r"\g<0>.md", FOLDER_LINK.sub(r"\g<0>README.md", markdown))
    if page.file.src_uri == "docs/api.md":
        return PUBLIC_NAME.sub(r"[\g<0>][wordurn.\1]", markdown)
    script = (ROOT / page.file.src_uri).with_name("model.py")
    if page.file.name == "README" and script.exists():
        return f"{markdown}\n## The script\n\n{listing(script)}"
    return markdown


def on_page_content(content: str, **_: object) -> str:
    """Browsers draw MathML themselves, so formulas need no script."""

    def mathml(formula: re.Match[str]) -> str:
        display = "block" if formula[1] == "div" else "inline"
        return convert(html.unescape(formula[2]), display=display)

    return FORMULA.sub(mathml, content)
