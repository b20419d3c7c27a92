"""Send a file to the reader for its format."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._corpus.readers import bags, files, formats, plain, records, triples
from wordurn._corpus.readers.delimited import delimited_rows
from wordurn._corpus.readers.request import Counts, DocumentStream, Request, option
from wordurn._corpus.readers.tables import read_frame, read_rows
from wordurn._corpus.readers.workbook import workbook_rows

_COLUMNS = ("text_column", "id_column")
_DELIMITED = (*_COLUMNS, "encoding", "separator", "header_row")
_SHEETS = (*_COLUMNS, "sheet", "header_row")
_COUNTS = ("encoding", "vocabulary")
_OPTIONS = (*_DELIMITED, "sheet", "vocabulary")

# Each format's reader, and the options that it heeds.
_READERS: dict[str, tuple[Callable[[Request], DocumentStream | Counts], tuple[str, ...]]] = {
    "lines": (plain.read_line_documents, ("encoding",)),
    "csv": (lambda request: read_rows(request, delimited_rows(request)), _DELIMITED),
    "tsv": (lambda request: read_rows(request, delimited_rows(request, "\t")), _DELIMITED),
    "excel": (lambda request: read_rows(request, workbook_rows(request)), _SHEETS),
    "json": (records.read_json, (*_COLUMNS, "encoding")),
    "jsonl": (records.read_json, (*_COLUMNS, "encoding")),
    "parquet": (records.read_parquet, _COLUMNS),
    "mallet": (plain.read_mallet, ("encoding",)),
    "ldac": (bags.read_ldac, _COUNTS),
    "uci": (triples.read_uci, _COUNTS),
    "mm": (triples.read_matrix_market, _COUNTS),
    "svmlight": (bags.read_svmlight, _COUNTS),
}
_BY_MAGIC = {b"PAR1": "parquet", b"PK\x03\x04": "excel"}
_FEW_FILES = 4  # A folder with more is not just a file of counts with its vocabulary.


def open_source(
    source: Any, format: str | None, **options: Any
) -> tuple[Request, DocumentStream | Counts]:
    if format is not None:
        format = checks.one_of("format", str(format).lower(), _READERS)
    if options.get("header_row") is not None:
        checks.whole_number("header_row", options["header_row"], most=100_000)
    if isinstance(source, pd.DataFrame):
        request = Request(Path("The table"), **options)
        _refuse_unused(request, "a DataFrame", _COLUMNS)
        return request, read_frame(request, source)
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        raise InputError(
            f"read_corpus takes a path or a DataFrame, not {source!r:.40}. For data in memory, "
            "use Corpus.from_texts, from_tokens or from_counts."
        )
    request = Request(Path(os.path.expanduser(source)), **options)
    if not os.path.exists(request.path):
        raise InputError(f"{request.path!s:.200} does not exist.")
    if request.path.is_dir():
        found = plain.folder_files(request)
        counts = [path for path in found if len(found) <= _FEW_FILES and _holds_counts(path)]
        if len(counts) != 1:
            if format is not None:
                raise request.error(f"this is a folder, so {option('format')} does not apply.")
            _refuse_unused(request, "a folder of text files", ("encoding",))
            return request, plain.read_folder(request, found)
        request.path = counts[0]
        request.notes.append(f"Read the counts in {request.path.name}.")
    return request, _read_file(request, format)


def _read_file(request: Request, format: str | None) -> DocumentStream | Counts:
    suffix = formats.suffix(request.path)
    if format is None and suffix in formats.UNREADABLE:
        raise InputError(f"{request.path} {formats.UNREADABLE[suffix]}.")
    with files.open_bytes(request.path) as file:
        format = format or _BY_MAGIC.get(file.read(4)) or formats.BY_SUFFIX.get(suffix)
    if format is None or "encoding" in _READERS[format][1]:
        request.encoding = files.resolve_encoding(request.path, request.encoding)
    sniffed = format is None
    if format is None:
        head = files.first_lines(request.path, request.encoding)
        format = formats.sniff(head)
        if format == "lines" and (request.text_column or request.separator):
            format = "csv"
        if format != "lines":
            request.notes.append(f"The format is {'a table' if format == 'csv' else format}.")
        elif formats.resembles_mallet(head):
            request.doubt(
                "each line seems to start with an id and a label, which are read as text. "
                f"Set {option('format')} to mallet if they are, or to lines if not."
            )
    reader, heeded = _READERS[format]
    _refuse_unused(request, f"the format {format}", heeded)
    try:
        return reader(request)
    except InputError as error:
        if not sniffed:
            raise
        advice = f"Its first lines suggest the format {format}; {option('format')} overrides that."
        raise InputError(f"{error} {advice}") from None


def _holds_counts(path: Path) -> bool:
    if formats.suffix(path) in formats.UNREADABLE or formats.suffix(path) in (".xlsx", ".parquet"):
        return False
    return formats.sniff(files.first_lines(path, "latin-1", 1 << 16)) in formats.COUNT_FORMATS


def _refuse_unused(request: Request, what: str, heeded: tuple[str, ...]) -> None:
    for name in _OPTIONS:
        if name not in heeded and getattr(request, name) is not None:
            raise request.error(f"{option(name)} does not apply to {what}.")
