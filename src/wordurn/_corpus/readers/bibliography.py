"""RIS, PubMed, Web of Science and BibTeX. A record's title and abstract are its text."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from wordurn._corpus import limits
from wordurn._corpus.readers import files
from wordurn._corpus.readers.request import DocumentStream, Record, Request
from wordurn._corpus.readers.tables import read_records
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


def read_bibliography(request: Request, paths: dict[Path, str]) -> DocumentStream:
    """`paths` gives each file's format. Databases export a large search in several files."""

    def records() -> Iterator[Record]:
        for path, format in paths.items():
            one = replace(
                request, path=path, encoding=files.resolve_encoding(path, request.encoding)
            )
            with one.faults(f"a valid {format} file"):
                found = list(_READERS[format](one))
            yield from map(_standard, found)

    request.quiet_types = True
    if request.text_column is None:
        request.notes.append("The text is each record's title and abstract.")
        request.text_column = ["title", "abstract"]
    return read_records(request, records())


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


def _tagged(request: Request, tag: str) -> Iterator[tuple[str, str]]:
    """Each `tag`, which is a pattern, with its value, which may run over several lines."""
    text = files.read_text(request.path, str(request.encoding), limits.JSON_CHARACTERS)
    pieces = re.split(rf"(?m)^\ufeff?({tag})[-–—](?!\S)", text)
    for name, value in zip(pieces[1::2], pieces[2::2], strict=True):
        yield name.strip(), " ".join(value.split())


def _whole(request: Request, records: list[dict[str, Any]], n_started: int) -> list[dict[str, Any]]:
    """rispy passes over a record that has no end."""
    if len(records) != n_started:
        raise request.error(
            f"{n_started:,} records start, but {len(records):,} end with ER. It may be cut short."
        )
    return records


def _ris(request: Request) -> Iterable[dict[str, Any]]:
    import rispy

    # A web page shows the two spaces after a tag as one. Otherwise "UK - " is part of a text.
    head = files.first_lines(request.path, request.encoding)
    gap = 1 if any(line.startswith("TY - ") for line in head) else 2
    lines = [
        f"{tag}  - {value}" for tag, value in _tagged(request, rf"[A-Z][A-Z0-9][ \xa0]{{{gap}}}")
    ]
    records = rispy.RisParser(enforce_list_tags=False).parse_lines(iter(lines))
    return _whole(request, records, sum(line.startswith("TY") for line in lines))


def _pubmed(request: Request) -> Iterable[dict[str, Any]]:
    """PubMed's tags are laid out as RIS's are, but they are longer, and no tag ends a record."""
    records: list[dict[str, list[str]]] = []
    for tag, value in _tagged(request, r"[A-Z][A-Z0-9][A-Z0-9 \xa0]{2}"):
        if tag == "PMID":
            records.append({})
        if records:
            records[-1].setdefault(_PUBMED_NAMES.get(tag, tag), []).append(value)
    return records


def _web_of_science(request: Request) -> Iterable[dict[str, Any]]:
    import rispy

    lines = [line for line in files.read_lines(request.path, request.encoding) if line.strip()]
    if lines and "\t" in lines[0]:
        tags, *rows = (line.rstrip("\n").split("\t") for line in lines)  # It quotes nothing.
        names = [rispy.WokParser.DEFAULT_MAPPING.get(tag, tag) for tag in tags]
        if short := next((row for row in rows if len(row) < len(names) - 1), None):
            raise request.error(
                f"a record has {len(short)} of {len(names)} fields. It may be cut short."
            )
        return [dict(zip(names, row, strict=False)) for row in rows]
    records = rispy.WokParser(enforce_list_tags=False).parse_lines(iter(lines))
    return _whole(request, records, sum(line.startswith("PT ") for line in lines))


def _bibtex(request: Request) -> Iterator[dict[str, Any]]:
    from bibtexparser import model
    from bibtexparser.entrypoint import parse_string
    from pylatexenc.latex2text import LatexNodes2Text

    text = files.read_text(request.path, str(request.encoding), limits.JSON_CHARACTERS)
    for name in ("bibtexparser", "pylatexenc"):  # They would print their faults.
        logging.getLogger(name).addHandler(_SILENCE)
    plain = LatexNodes2Text().latex_to_text
    for block in parse_string(text).blocks:
        # Exports often give two records one key, which does no harm here.
        entry = getattr(block, "ignore_error_block", None) or block
        if isinstance(entry, model.ParsingFailedBlock):
            problem = f"the entry {quoted(block.raw)} is not valid. Are its braces closed?"
            raise request.error(problem, (block.start_line or 0) + 1)
        if isinstance(entry, model.Entry):
            fields = {item.key.lower(): " ".join(str(item.value).split()) for item in entry.fields}
            if entry is not block:
                fields = {
                    k: v[1:-1] if v[:1] + v[-1:] in ("{}", '""') else v for k, v in fields.items()
                }
            for name in fields.keys() - {"url", "doi", "file"}:
                if "\\" in fields[name] or "{" in fields[name]:
                    # A bare % would hide the rest as a comment, and a lone $ would start a formula.
                    special = "[%&]" if fields[name].count("$") % 2 == 0 else "[%&$]"
                    fields[name] = plain(re.sub(rf"(?<!\\){special}", r"\\\g<0>", fields[name]))
            yield {**fields, "id": entry.key, "entry_type": entry.entry_type}


_SILENCE = logging.NullHandler()
_READERS = {"ris": _ris, "pubmed": _pubmed, "wos": _web_of_science, "bibtex": _bibtex}
