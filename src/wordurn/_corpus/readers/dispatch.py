"""Send a file to the reader for its format."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._corpus.readers import (
    bags,
    files,
    folders,
    formats,
    frames,
    plain,
    records,
    triples,
)
from wordurn._corpus.readers.bibliography import read_bibliography
from wordurn._corpus.readers.columns import names_text
from wordurn._corpus.readers.delimited import delimited_rows
from wordurn._corpus.readers.request import Counts, DocumentStream, Request
from wordurn._corpus.readers.tables import read_rows
from wordurn._corpus.readers.workbook import workbook_rows
from wordurn._corpus.wording import option

_COLUMNS = ("text_column", "id_column")
_DELIMITED = (*_COLUMNS, "encoding", "separator", "header_row")
_SHEETS = (*_COLUMNS, "sheet", "header_row")
_COUNTS = ("encoding", "vocabulary")
_OPTIONS = (*_DELIMITED, "sheet", "vocabulary")
_REFERENCES = ("ris", "bibtex", "pubmed", "wos")


def _read_references(format: str, request: Request) -> DocumentStream:
    return read_bibliography(request, {request.path: format})


# Each format's reader, and the options that it heeds.
_READERS: dict[str, tuple[Callable[[Request], DocumentStream | Counts], tuple[str, ...]]] = {
    "lines": (plain.read_line_documents, ("encoding",)),
    "csv": (lambda request: read_rows(request, delimited_rows(request)), _DELIMITED),
    "tsv": (lambda request: read_rows(request, delimited_rows(request, "\t")), _DELIMITED),
    "excel": (lambda request: read_rows(request, workbook_rows(request)), _SHEETS),
    "json": (records.read_json, (*_COLUMNS, "encoding")),
    "jsonl": (records.read_json, (*_COLUMNS, "encoding")),
    "parquet": (frames.read_parquet, _COLUMNS),
    "stata": (frames.read_stata, (*_COLUMNS, "encoding")),
    "spss": (frames.read_spss, _COLUMNS),
    **{name: (partial(_read_references, name), (*_COLUMNS, "encoding")) for name in _REFERENCES},
    "mallet": (plain.read_mallet, ("encoding",)),
    "ldac": (bags.read_ldac, _COUNTS),
    "uci": (triples.read_uci, _COUNTS),
    "mm": (triples.read_matrix_market, _COUNTS),
    "svmlight": (bags.read_svmlight, _COUNTS),
}
_FEW_FILES = 4  # A folder with more is not just a file of counts with its vocabulary.


def open_source(
    source: Any, format: str | None = None, **options: Any
) -> tuple[Request, DocumentStream | Counts]:
    if format is not None:
        format = checks.one_of("format", str(format).lower(), _READERS)
    if options.get("header_row") is not None:
        checks.whole_number("header_row", options["header_row"], most=100_000)
    if isinstance(source, pd.DataFrame):
        request = Request(Path("The table"), **options)
        _refuse_unused(request, "a DataFrame", _COLUMNS)
        return request, frames.read_frame(request, source)
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        raise InputError(
            f"read_corpus takes a path or a DataFrame, not {source!r:.40}. For data in memory, "
            "use Corpus.from_texts, from_tokens or from_counts."
        )
    request = Request(Path(os.path.expanduser(source)), format=format, **options)
    if not os.path.exists(request.path):
        raise InputError(f"{request.path!s:.200} does not exist.")
    return request, (_read_folder if request.path.is_dir() else _read_file)(request)


def _read_folder(request: Request) -> DocumentStream | Counts:
    found = folders.folder_files(request)
    parts = [path for path in found if not path.name.startswith("_")]  # not Spark's _SUCCESS
    if (
        parts
        and request.format in (None, "parquet")
        and all(_by_bytes(p) == "parquet" for p in parts)
    ):
        _refuse_unused(request, "a folder of Parquet files", _COLUMNS)
        return frames.read_parquet(request, parts)
    if found and all(_sniffed(path) in _REFERENCES for path in found):
        _refuse_unused(request, "a folder of bibliographies", (*_COLUMNS, "encoding"))
        return read_bibliography(request, {path: _sniffed(path) for path in found})
    counts = [p for p in found if len(found) <= _FEW_FILES and _sniffed(p) in formats.COUNT_FORMATS]
    if len(counts) == 1:
        request.path = counts[0]
        request.notes.append(f"Read the counts in {request.path.name}.")
        return _read_file(request)
    if request.format is not None:
        raise request.error(f"this is a folder, so {option('format')} does not apply.")
    heeded = ("encoding", "id_column") if request.joins else ("encoding",)
    _refuse_unused(request, "a folder of documents", heeded)
    return folders.read_folder(request, found)


def _by_bytes(path: Path) -> str | None:
    with files.open_bytes(path) as file:
        start = file.read(16)
    return next((f for sign, f in formats.BY_SIGNATURE.items() if start.startswith(sign)), None)


def _sniffed(path: Path) -> str:
    """The format of a file in a folder, if it is plain text."""
    if formats.suffix(path) in (*formats.UNREADABLE, *formats.DOCUMENTS) or _by_bytes(path):
        return ""
    with suppress(InputError):
        return formats.sniff(files.first_lines(path, files.find_encoding(path), 1 << 16))
    return ""


def _read_file(request: Request) -> DocumentStream | Counts:
    format, suffix = request.format, formats.suffix(request.path)
    if format is None and suffix in formats.UNREADABLE:
        raise InputError(f"{request.path} {formats.UNREADABLE[suffix]}.")
    if format is None and suffix in formats.DOCUMENTS:
        _refuse_unused(request, "a single document", ("encoding",))
        return folders.read_folder(request, [request.path])
    files.require_file(request.path)
    format = format or _by_bytes(request.path) or formats.BY_SUFFIX.get(suffix)
    if format is None or ("encoding" in _READERS[format][1] and format != "stata"):
        request.encoding = files.resolve_encoding(request.path, request.encoding)
    if request.format is None and format in ("csv", "tsv", "ris") and request.header_row is None:
        format = (
            formats.bibliography(files.first_lines(request.path, request.encoding)[:2]) or format
        )
    sniffed = format is None
    if format is None:
        head = files.first_lines(request.path, request.encoding)
        format = formats.sniff(head)
        if format == "lines" and (request.text_column is not None or request.separator):
            format = "csv"
        if format != "lines":
            request.notes.append(f"The format is {'a table' if format == 'csv' else format}.")
        elif formats.resembles_mallet(head):
            request.doubt(
                "each line seems to start with an id and a label, which are read as text. "
                f"Set {option('format')} to mallet if they are, or to lines if not."
            )
    if format == "wos" and request.format is None and _is_asked_for_table(request):
        format = "tsv"
    reader, heeded = _READERS[format]
    _refuse_unused(request, f"the format {format}", heeded)
    try:
        return reader(request)
    except InputError as error:
        if not sniffed:
            raise
        advice = f"Its first lines suggest the format {format}; {option('format')} overrides that."
        raise InputError(f"{error} {advice}") from None


def _is_asked_for_table(request: Request) -> bool:
    """Web of Science's export with tabs is also a plain table, with columns such as AB."""
    header = files.first_lines(request.path, request.encoding)[0].strip().split("\t")
    is_named = request.text_column and names_text(request, header)
    return len(header) > 1 and bool(is_named or request.separator or request.header_row is not None)


def _refuse_unused(request: Request, what: str, heeded: tuple[str, ...]) -> None:
    for name in _OPTIONS:
        if name not in heeded and getattr(request, name) is not None:
            raise request.error(f"{option(name)} does not apply to {what}.")
