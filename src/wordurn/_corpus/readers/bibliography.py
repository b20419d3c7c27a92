"""RIS, PubMed, Web of Science and BibTeX. A record's title and abstract are its text."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from wordurn._corpus.readers.request import Record, Request
from wordurn._corpus.wording import quoted

FORMATS = ("ris", "pubmed", "wos", "bibtex")

_PUBMED_NAMES = {
    "PMID": "pmid", "TI": "title", "BTI": "book_title", "AB": "abstract", "OAB": "other_abstract",
    "AU": "authors", "FAU": "full_authors", "AD": "affiliations", "DP": "published",
    "JT": "journal", "TA": "journal_abbreviation", "LA": "language", "PT": "publication_type",
    "MH": "mesh", "OT": "keywords", "VI": "volume", "IP": "issue", "PG": "pages",
}  # fmt: skip
# Exporters differ in which tag they use.
_SYNONYMS = {
    "title": ("primary_title", "document_title", "book_title"),
    "abstract": ("notes_abstract", "other_abstract"),
}
# These hold paths on the user's machine, which must not travel with a fit.
_ATTACHMENTS = ("file", "pdf", "local-url", "file_attachments1", "file_attachments2", "figure")
_YEAR_FIELDS = ("year", "publication_year", "published", "date")
# A piece of a BibTeX value: braces, quotes, the # that joins pieces, or anything between.
_BIBTEX_PIECE = re.compile(r'\\.|[{}"#]|[^\\{}"#]+')
_LATEX = re.compile(
    r"""\\(?:href|url|label|ref|cite[a-z]*|textcolor|begin|end)\s*\{[^{}]*\}  # no words
      | (?P<symbol> \\(?:[`'^"~=.]|[cvuHkrdb](?![A-Za-z]))\s*(?:\{\\?\w?\}|\\?\w)
                  | \\[A-Za-z]+(?:\ |\{\})? | \\. | ~ )
      | [{}] | \$(?![0-9])""",
    re.VERBOSE,
)


def read_references(request: Request, text: str, format: str) -> list[Record]:
    with request.faults(f"a valid {format} file"):
        found = _bibtex(request, text) if format == "bibtex" else _tagged(request, text, format)
        return list(map(_standard, found))


def _standard(fields: dict[str, Any]) -> Record:
    kept = (item for item in fields.items() if item[0] not in _ATTACHMENTS)
    record = {name: "; ".join(value) if isinstance(value, list) else value for name, value in kept}
    for name, synonyms in _SYNONYMS.items():
        source = next((other for other in (name, *synonyms) if record.get(other)), name)
        record[name] = record.pop(source, None)
    dates = (str(record.get(name, "")) for name in _YEAR_FIELDS)
    if year := re.search(r"\b[12][0-9]{3}\b", " ".join(dates)):
        record["year"] = year[0]
    return record


def _tagged(request: Request, text: str, format: str) -> Iterator[dict[str, Any]]:
    """The records of a format in which a tag starts each field. rispy knows the tags' names."""
    from rispy import RisParser, WokParser

    # A web page shows the two spaces after a tag as one. Otherwise "UK - " is part of a text.
    gap = 1 if re.search("(?m)^TY - ", text) else 2
    tag, first, names = {
        "ris": (rf"([A-Z][A-Z0-9]) {{{gap}}}[-–—]", "TY", RisParser.DEFAULT_MAPPING),
        "pubmed": (r"([A-Z][A-Z0-9][A-Z0-9 ]{2})[-–—]", "PMID", _PUBMED_NAMES),
        "wos": (r"(?!FN|VR|EF)([A-Z][A-Z0-9])", "PT", WokParser.DEFAULT_MAPPING),
    }[format]
    if format == "wos" and text.startswith("PT\t"):  # It quotes nothing.
        tags, *rows = (line.split("\t") for line in text.split("\n") if line.strip())
        if any(len(row) < len(tags) - 1 for row in rows):
            raise request.error("a record lacks some of its fields. It may be cut short.")
        yield from (dict(zip(map(names.get, tags, tags), row, strict=False)) for row in rows)
        return
    _, *pieces = re.split(rf"(?m)^\ufeff?{tag}(?!\S)", text)
    record, number = dict[str, list[str]](), 1
    for name, value in [*zip(map(str.strip, pieces[::2]), pieces[1::2], strict=True), (first, "")]:
        if record and name in ("ER", first):
            if format != "pubmed" and (name != "ER" or names[first] not in record):
                lacks = first if name == "ER" else "ER"
                raise request.error(f"record {number:,} has no {lacks}. It may be cut short.")
            yield record
            record, number = {}, number + 1
        if name != "ER":
            is_list = format == "wos" and name in WokParser.DEFAULT_LIST_TAGS
            items = value.strip().split("\n") if is_list else [value]
            record.setdefault(names.get(name, name), []).extend(" ".join(s.split()) for s in items)


def _bibtex(request: Request, text: str) -> Iterator[dict[str, Any]]:
    from bibtexparser import model
    from bibtexparser.entrypoint import parse_string

    logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)  # It would print its faults.
    strings: dict[str, str] = {}
    for block in parse_string(re.sub(r"(?m)^[ \t]*%.*", "", text), parse_stack=[]).blocks:
        # Exports often give two records one key, which does no harm here.
        entry = getattr(block, "ignore_error_block", None) or block
        if isinstance(entry, model.ParsingFailedBlock):
            problem = f"the entry {quoted(block.raw)} is not valid. Are its braces closed?"
            raise request.error(problem, (block.start_line or 0) + 1)
        if isinstance(entry, model.String):
            strings[entry.key.lower()] = _bibtex_value(entry.value, strings)
        if isinstance(entry, model.Entry):
            fields = {item.key.lower(): _bibtex_value(item.value, strings) for item in entry.fields}
            for name in fields.keys() - {"url", "doi"}:
                fields[name] = _LATEX.sub(lambda m: _symbol(m["symbol"] or ""), fields[name])
            yield {**fields, "id": entry.key, "entry_type": entry.entry_type}


def _bibtex_value(source: str, strings: dict[str, str]) -> str:
    """Outside braces and quotes, # joins the pieces, and a name stands for a string."""
    pieces, depth, is_quoted = [], 0, False
    for piece in _BIBTEX_PIECE.findall(source):
        depth += {"{": 1, "}": -1}.get(piece, 0)
        if piece == '"' and not depth:
            is_quoted = not is_quoted
        elif is_quoted or depth > (piece == "{"):
            pieces.append(piece)
        elif piece not in "{}#":
            pieces.append(strings.get(piece.strip().lower(), piece.strip()))
    return re.sub(r"\s+", " ", "".join(pieces))


@lru_cache(maxsize=10_000)
def _symbol(latex: str) -> str:
    """One accent or command. pylatexenc is slow on whole texts, and loses some of their words."""
    from pylatexenc.latex2text import LatexNodes2Text

    name = latex.rstrip(" ")
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        plain = str(LatexNodes2Text().latex_to_text(f"{name}{{}}{{}}" if name[1:] else latex))
        is_letter = plain.isalpha() and plain < "\u0370"  # as in Stra\ss e
        return plain if is_letter or name == latex else f"{plain} "
    return ""
