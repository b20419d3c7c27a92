"""The text of PDF, Word, OpenDocument and HTML files."""

import re
from collections.abc import Iterator
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

from wordurn._corpus.readers import files

HTML = (".html", ".htm", ".xhtml")
OFFICE = (".docx", ".odt")
SUFFIXES = (".pdf", *OFFICE, *HTML)

_OFFICE_PARTS = ("word/document.xml", "word/footnotes.xml", "word/endnotes.xml", "content.xml")
# Deleted text, field codes, comments, and the second copy that Word keeps of a text box.
_UNSEEN = {
    "del", "moveFrom", "instrText", "Fallback", "pPr", "rt", "posOffset", "align",
    "tracked-changes", "annotation", "note-citation", "binary-data",
}  # fmt: skip
_SPACING = {
    "p": "\n\n", "h": "\n\n", "br": "\n", "cr": "\n", "line-break": "\n", "tab": " ", "s": " ",
    "noBreakHyphen": "-", "note": " ",
}  # fmt: skip
_HTML_UNSEEN = {"script", "style", "template", "noscript", "svg", "rt", "del"}
_HTML_INLINE = {
    "a", "abbr", "b", "big", "cite", "code", "em", "font", "i", "ins", "mark", "q", "ruby", "s",
    "small", "span", "strong", "sub", "sup", "time", "u", "wbr", "rt", "del",
}  # fmt: skip


def pdf_pages(path: Path) -> list[str]:
    import pypdfium2

    pages = []
    with closing(pypdfium2.PdfDocument(path)) as document:
        for page in document:
            with closing(page), closing(page.get_textpage()) as text:
                # PDFium joins a word that a line end broke, and leaves a mark for the hyphen.
                lines = re.sub("[\x02\ufffe]", "-\n", text.get_text_range()).splitlines()
            lines = _without_page_number(lines)
            # A PDF has no paragraphs, but a short line that ends a sentence closes one.
            full = 0.85 * max(map(len, lines), default=0)
            ends = [len(line) < full and line.rstrip().endswith((*".!?。",)) for line in lines]
            pages.append(
                "".join(line + "\n" * (1 + end) for line, end in zip(lines, ends, strict=True))
            )
    return pages


def _without_page_number(lines: list[str]) -> list[str]:
    """It could stand between the halves of a word."""
    edges = (0, len(lines) - 1)
    return [line for i, line in enumerate(lines) if i not in edges or not line.strip().isdecimal()]


def office_text(path: Path) -> str:
    """The body, tables and footnotes, as they stand with all changes accepted."""
    with files.open_archive(path) as archive:
        parts = [name for name in _OFFICE_PARTS if name in archive.namelist()]
        if not parts:
            raise ValueError("it holds no document")
        return "".join(
            "".join(_texts(ElementTree.fromstring(archive.read(part)))) for part in parts
        )


def _texts(element: ElementTree.Element) -> Iterator[str]:
    namespace, _, name = element.tag.rpartition("}")
    if name not in _UNSEEN:
        # Word has text in <t> alone, and OpenDocument has it anywhere in a paragraph.
        anywhere = "opendocument" in namespace
        yield " " if name == "note" else (element.text or "") if anywhere or name == "t" else ""
        for child in element:
            yield from _texts(child)
            yield (child.tail or "") if anywhere else ""
        yield _SPACING.get(name, "")


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden = ""  # the element that hides the text

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _HTML_UNSEEN and not self._hidden:
            self._hidden = tag
        self._space(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden or (tag, self._hidden) == ("ruby", "rt"):  # </rt> is optional.
            self._hidden = ""
        if tag != "br":
            self._space(tag)

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(re.sub(r"\s+", " ", data))

    def _space(self, tag: str) -> None:
        if tag not in _HTML_INLINE:
            within_line = tag in ("td", "th", "img", "label", *_HTML_UNSEEN)
            self.parts.append("\n" if tag == "br" else " " if within_line else "\n\n")


def html_text(markup: str) -> str:
    parser = _VisibleText()
    parser.feed(markup)
    parser.close()
    lines = map(str.strip, "".join(parser.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
