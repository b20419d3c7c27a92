"""Send a file or a folder to the reader for its format."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._corpus.readers import documents, folders, formats, frames, plain, sparse
from wordurn._corpus.readers.columns import names_text
from wordurn._corpus.readers.delimited import delimited_rows
from wordurn._corpus.readers.grid import grid_records
from wordurn._corpus.readers.records import json_records
from wordurn._corpus.readers.request import Counts, DocumentStream, Record, Request
from wordurn._corpus.readers.tables import read_frames, read_records
from wordurn._corpus.readers.workbook import workbook_rows
from wordurn._corpus.wording import option

_COLUMNS = "text_column id_column metadata_columns"
_DELIMITED = f"{_COLUMNS} encoding separator header_row"
_PROSE = "text_column id_column encoding document_pattern"
_JSON = "text_column id_column encoding record_path"
_COUNTS = "encoding vocabulary"
_OPTIONS = f"{_DELIMITED} sheet vocabulary document_pattern record_path"
_FEW_FILES = 4  # A folder with more is not just a file of counts with its vocabulary.

# The formats whose files are rows, so that a folder of them is one table.
_RECORDS: dict[str, tuple[Callable[[Request], Iterable[Record]], str]] = {
    **dict.fromkeys(("csv", "tsv"), (lambda r: grid_records(r, delimited_rows(r)), _DELIMITED)),
    **dict.fromkeys(("json", "jsonl"), (json_records, _JSON)),
    "excel": (lambda r: grid_records(r, workbook_rows(r)), f"{_COLUMNS} sheet header_row"),
    "mallet": (plain.mallet_records, "encoding"),
}
# Each other format's reader, and the options that it heeds.
_READERS: dict[str, tuple[Callable[[Request], DocumentStream | Counts], str]] = {
    "lines": (plain.read_line_documents, "encoding"),
    "parquet": (lambda r: read_frames(r, frames.parquet_frames(r, [r.path])), _COLUMNS),
    "stata": (lambda r: read_frames(r, frames.stata_frames(r)), f"{_COLUMNS} encoding"),
    "spss": (lambda r: read_frames(r, frames.spss_frames(r)), _COLUMNS),
    **dict.fromkeys(documents.FORMATS, (lambda r: folders.read_files(r, [r.path]), _PROSE)),
    "ldac": (sparse.read_ldac, _COUNTS),
    "uci": (sparse.read_uci, _COUNTS),
    "mm": (sparse.read_matrix_market, _COUNTS),
    "svmlight": (sparse.read_svmlight, _COUNTS),
}


def open_source(
    source: Any, format: str | None = None, **options: Any
) -> tuple[Request, DocumentStream | Counts]:
    if format is not None:
        format = checks.one_of("format", str(format).lower(), [*_RECORDS, *_READERS])
    if options.get("header_row") is not None:
        checks.whole_number("header_row", options["header_row"], most=100_000)
    try:
        "".encode(options.get("encoding") or "ascii")
    except (LookupError, TypeError, ValueError):
        raise InputError(f"There is no text encoding named {options['encoding']!r}.") from None
    if isinstance(source, pd.DataFrame):
        request = Request(Path("The table"), **options)
        _refuse_unused(request, "a DataFrame", _COLUMNS)
        return request, read_frames(request, iter([source]))
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        raise InputError(
            f"Expected a path or a DataFrame, not {source!r:.40}. For data in memory, "
            "use Corpus.from_texts, from_tokens or from_counts."
        )
    request = Request(Path(os.path.expanduser(source)), format=format, **options)
    if not os.path.exists(request.path):
        raise InputError(f"{request.path!s:.200} does not exist.")
    return request, (_read_folder if request.path.is_dir() else _read_file)(request)


def _read_folder(request: Request) -> DocumentStream | Counts:
    found = folders.folder_files(request)
    parts = [path for path in found if not path.name.startswith("_")]  # not Spark's _SUCCESS
    if parts and all(formats.by_bytes(path) == "parquet" for path in parts):
        _refuse_unused(request, "a folder of Parquet files", _COLUMNS)
        return read_frames(request, frames.parquet_frames(request, parts), "parts")
    few = found if len(found) <= _FEW_FILES and request.format not in documents.FORMATS else []
    if len(counts := [path for path in few if _holds_counts(path)]) == 1:
        request.path = counts[0]
        request.notes.append(f"Read the counts in {request.path.name}.")
        return _read_file(request)
    if request.format in _RECORDS:
        rows, heeded = _RECORDS[request.format]
        _refuse_unused(request, f"the format {request.format}", heeded)
        return read_records(request, folders.table_records(request, found, rows))
    if request.format not in (None, *documents.FORMATS):
        raise request.error(f"this is a folder, which {option('format')} {request.format} is not.")
    _refuse_unused(request, "a folder of documents", _PROSE)
    return folders.read_files(request, found)


def _holds_counts(path: Path) -> bool:
    with suppress(InputError):
        return _find_format(Request(path, doubts=[]))[0] in formats.COUNT_FORMATS
    return False


def _find_format(request: Request) -> tuple[str, bool]:
    """The format, and whether the first lines decided it."""
    suffix = formats.suffix(request.path)
    if suffix in formats.DOCUMENTS or request.document_pattern is not None:
        return "text", False
    if suffix not in (*formats.BY_SUFFIX, *formats.TEXT):
        known = [advice for key, advice in formats.ADVICE.items() if suffix in key.split()]
        other = f"no known format. If it is text, set {option('format')}, as to text or lines"
        raise request.error(f"{suffix} is {[*known, other][0]}.")
    format = formats.by_bytes(request.path) or formats.BY_SUFFIX.get(suffix)
    if format not in (None, "csv", "tsv"):
        return format, False
    head = request.head()
    found = formats.sniff(head if format is None else head[:2])
    is_asked = request.text_column is not None or request.separator or request.header_row
    # Web of Science's export with tabs is also a plain table, with columns such as AB.
    if found == "wos" and not (is_asked and names_text(request, head[0].strip().split("\t"))):
        return found, False
    is_table = found == "wos" or (found == "lines" and is_asked)
    return format or ("csv" if is_table else found), format is None


def _read_file(request: Request) -> DocumentStream | Counts:
    format, is_guess = (request.format, False) if request.format else _find_format(request)
    if is_guess := is_guess and format != "lines":
        request.notes.append(f"The format is {'a table' if format == 'csv' else format}.")
    _refuse_unused(request, f"the format {format}", (_RECORDS.get(format) or _READERS[format])[1])
    try:
        if format in _RECORDS:
            return read_records(request, _RECORDS[format][0](request))
        return _READERS[format][0](request)
    except InputError as error:
        if not is_guess:
            raise
        advice = f"Its first lines suggest the format {format}; {option('format')} overrides that."
        raise InputError(f"{error} {advice}") from None


def _refuse_unused(request: Request, what: str, heeded: str) -> None:
    for name in _OPTIONS.split():
        if name not in heeded.split() and getattr(request, name) is not None:
            raise request.error(f"{option(name)} does not apply to {what}.")
