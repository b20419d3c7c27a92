"""RIS, PubMed, Web of Science and BibTeX. A record's title and abstract are its text."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from wordurn._corpus.readers.request import Record, Request
from wordurn._corpus.wording import quoted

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
        return list(map(_standard, READERS[format](request, text)))


def _standard(fields: dict[str, Any]) -> Record:
    fields |= fields.pop("unknown_tag", {})
    record = {name: "; ".join(v) if isinstance(v, list) else v for name, v in fields.items()}
    for name in _ATTACHMENTS:
        record.pop(name, None)
    for name, synonyms in _SYNONYMS.items():
        source = next((other for other in (name, *synonyms) if record.get(other)), name)
        record[name] = record.pop(source, None)
    dates = (str(record.get(name, "")) for name in _YEAR_FIELDS)
    if year := re.search(r"\b[12][0-9]{3}\b", " ".join(dates)):
        record["year"] = year[0]
    return record


def _tagged(text: str, tag: str) -> Iterator[tuple[str, str]]:
    """Each `tag`, which is a pattern, with its value, which may run over several lines."""
    pieces = re.split(rf"(?m)^\ufeff?({tag})[-–—](?!\S)", text)
    for name, value in zip(pieces[1::2], pieces[2::2], strict=True):
        yield name.strip(), " ".join(value.split())


def _require_whole(request: Request, tags: Iterable[str], first: str) -> None:
    """rispy passes over a record that lacks its first tag or its last."""
    marks = [tag for tag in tags if tag in (first, "ER")]
    for place, tag in enumerate([*marks, first]):
        if tag != (expected := "ER" if place % 2 else first):
            raise request.error(
                f"record {place // 2 + 1:,} has no {expected}. It may be cut short."
            )


def _ris(request: Request, text: str) -> Iterable[dict[str, Any]]:
    import rispy

    # A web page shows the two spaces after a tag as one. Otherwise "UK - " is part of a text.
    gap = 1 if re.search("(?m)^TY - ", text) else 2
    fields = list(_tagged(text, rf"[A-Z][A-Z0-9][ \xa0]{{{gap}}}"))
    _require_whole(request, (tag for tag, _ in fields), "TY")
    lines = (f"{tag}  - {value}" for tag, value in fields)
    return list(rispy.RisParser(enforce_list_tags=False).parse_lines(lines))


def _pubmed(request: Request, text: str) -> Iterable[dict[str, Any]]:
    """PubMed's tags are laid out as RIS's are, but they are longer, and no tag ends a record."""
    records: list[dict[str, list[str]]] = []
    for tag, value in _tagged(text, r"[A-Z][A-Z0-9][A-Z0-9 \xa0]{2}"):
        if tag == "PMID":
            records.append({})
        if records:
            records[-1].setdefault(_PUBMED_NAMES.get(tag, tag), []).append(value)
    return records


def _web_of_science(request: Request, text: str) -> Iterable[dict[str, Any]]:
    import rispy

    lines = [line.removeprefix("\ufeff") for line in text.split("\n") if line.strip()]
    if lines and "\t" in lines[0]:
        tags, *rows = (line.split("\t") for line in lines)  # It quotes nothing.
        names = [rispy.WokParser.DEFAULT_MAPPING.get(tag, tag) for tag in tags]
        if short := next((row for row in rows if len(row) < len(names) - 1), None):
            raise request.error(
                f"a record has {len(short)} of {len(names)} fields. It may be cut short."
            )
        return [dict(zip(names, row, strict=False)) for row in rows]
    _require_whole(request, (line[:3].rstrip() for line in lines), "PT")
    return list(rispy.WokParser(enforce_list_tags=False).parse_lines(iter(lines)))


def _bibtex(request: Request, text: str) -> Iterator[dict[str, Any]]:
    from bibtexparser import model
    from bibtexparser.entrypoint import parse_string

    logging.getLogger("bibtexparser").addHandler(_SILENCE)  # It would print its faults.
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


_SILENCE = logging.NullHandler()
READERS = {"ris": _ris, "pubmed": _pubmed, "wos": _web_of_science, "bibtex": _bibtex}
