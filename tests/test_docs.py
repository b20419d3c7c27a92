"""The code in the docs runs, and their links lead somewhere."""

import re
from pathlib import Path

import pytest

import wordurn as wu

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(text_of(p))], ids=name_of)
def test_code_runs(page, tmp_path, monkeypatch):
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    text, namespace = text_of(page), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        padding = "\n" * text.count(
            "\n", 0, block.start(1)
        )  # Tracebacks then give the page's line.
        exec(compile(padding + block[1], page, "exec"), namespace)
    plt.close("all")


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("models/**/*.md"))], ids=name_of)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text_of(page), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_public_name_exists_and_is_in_the_reference():
    reference = text_of(ROOT / "docs" / "api.md")
    for name in wu.__all__:
        assert getattr(wu, name) is not None
        assert re.search(rf"`(wu\.|wordurn\.)?{name}\b", reference), name
