"""The text that a reader sees in a PDF, an RTF file or a web page."""

import re
from contextlib import closing
from pathlib import Path

_UNSEEN = "script, style, template, noscript, svg, rt, del, [hidden]"
_HIDING = re.compile(r"(?i)(?:^|;)\s*(?:display\s*:\s*none|visibility\s*:\s*hidden)")
_INLINE = {
    "a", "abbr", "b", "big", "cite", "code", "em", "font", "i", "ins", "mark", "q", "ruby", "s",
    "small", "span", "strong", "sub", "sup", "time", "u", "wbr",
}  # fmt: skip
_SPACING = {"br": "\n", "td": " ", "th": " ", "img": " ", "label": " "}


def pdf_pages(path: Path) -> list[str]:
    import pypdfium2

    pages = []
    with closing(pypdfium2.PdfDocument(path)) as document:
        for page in document:
            with closing(page), closing(page.get_textpage()) as text:
                # PDFium joins a word that a line end broke, and leaves a mark for the hyphen.
                lines = re.sub("[\x02\ufffe]", "-\n", text.get_text_range()).splitlines()
            # A page's number could stand between the halves of a word.
            edges = (0, len(lines) - 1)
            lines = [s for i, s in enumerate(lines) if i not in edges or not s.strip().isdecimal()]
            # A PDF has no paragraphs, but a short line that ends a sentence closes one.
            full = 0.85 * max(map(len, lines), default=0)
            last = {s for s in lines if len(s) < full and s.rstrip().endswith((*".!?。",))}
            pages.append("".join(f"{s}\n\n" if s in last else f"{s}\n" for s in lines))
    return pages


def rtf_text(source: str) -> str:
    from striprtf.striprtf import rtf_to_text

    return str(rtf_to_text(source))


def html_text(markup: str, *unwanted: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(markup)
    styled = [n for n in page.css("[style]") if _HIDING.search(n.attributes["style"] or "")]
    hidden = {node.mem_id for node in (*page.css(", ".join([_UNSEEN, *unwanted])), *styled)}
    pieces, pending = [], [("", page.root)]
    while pending:
        space, node = pending.pop()
        pieces.append(space)
        if node is not None and node.is_text_node:
            pieces.append(re.sub(r"\s+", " ", node.text_content or ""))
        elif node is not None and node.tag == "svg":
            pieces.append(" ")
        elif node is not None and node.is_element_node and node.mem_id not in hidden:
            space = "" if node.tag in _INLINE else _SPACING.get(node.tag or "", "\n\n")
            if node.tag != "br":
                pieces.append(space)
            children = [("", child) for child in node.iter(include_text=True)]
            pending += [(space, None), *reversed(children)]
    lines = map(str.strip, "".join(pieces).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
