"""The files of a folder, as one stream of documents."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from wordurn._core.errors import InputError
from wordurn._core.file_sets import recorded
from wordurn._core.files import is_our_output
from wordurn._corpus.readers import bibliography, documents, formats
from wordurn._corpus.readers.cells import common_separator
from wordurn._corpus.readers.request import DocumentStream, NoRowsError, Record, Request
from wordurn._corpus.readers.tables import read_records
from wordurn._corpus.wording import listed, option
from wordurn._corpus.words import encodable

type Opened = tuple[Path, str, Iterable[Record]]  # a file, its format and its documents

_STRAYS = 10  # So many other files may lie beside exports, and be no documents.
_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "icon\r"}


def folder_files(request: Request) -> list[Path]:
    """Every file that a user would see, at any depth, with "2.txt" before "10.txt"."""

    def visible(name: str) -> bool:
        hidden = name.startswith((".", "~$")) or name.endswith("~")
        return not hidden and name.lower() not in _SYSTEM_FILES

    def refuse(error: OSError) -> None:
        raise request.error(f"cannot read {error.filename}: {error.strerror}.")

    found: list[Path] = []
    visited = set()
    for folder, folders, names in os.walk(request.path, onerror=refuse, followlinks=True):
        visited.add(os.path.realpath(folder))
        # A browser saves the scripts and images of page.html in page_files.
        assets = {f"{Path(name).stem}_files" for name in names if name.endswith(formats.HTML)}
        if skipped := assets.intersection(folders):
            request.notes.append(f"Skipped {listed(sorted(skipped))}, saved with a web page.")
        folders[:] = sorted(name for name in filter(visible, folders) if name not in assets)
        folders[:] = [n for n in folders if os.path.realpath(Path(folder, n)) not in visited]
        exported = recorded(Path(folder))
        paths = (Path(folder, name) for name in names if visible(name) and name not in exported)
        found += [path for path in paths if path.suffix != ".nc" and not is_our_output(path)]

    def natural(path: Path) -> tuple[str, str]:
        name = name_within(request, path)
        return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name.lower()), name

    metadata = request.metadata_path and os.path.realpath(request.metadata_path)
    others = (path for path in found if not metadata or os.path.realpath(path) != metadata)
    return sorted(others, key=natural)


def name_within(request: Request, path: Path) -> str:
    name = path.name if path == request.path else path.relative_to(request.path).as_posix()
    return unicodedata.normalize("NFC", encodable(name))


def read_files(request: Request, paths: list[Path]) -> DocumentStream:
    """Of a folder, or one file alone."""
    is_folder = paths != [request.path]
    remarks: dict[str, list[str]] = defaultdict(list)
    opened = _open(request, _wanted(request, paths, remarks) if is_folder else paths, remarks)
    ids: list[tuple[str, int]] = []  # each document's file, and its number if that has several

    def records() -> Iterator[Record]:
        for path, _, found in _without_strays(request, opened, remarks):
            name, rest = name_within(request, path), iter(found)
            start = list(islice(rest, 2))
            for number, record in enumerate(chain(start, rest), 1):
                ids.append((name, number if len(start) > 1 else 0))
                yield record
        for remark, names in remarks.items():
            request.doubt(f"{listed(names)}: {remark}" if is_folder else remark)
        if is_folder and not ids:
            raise request.error(f"there are no documents. For tables, set {option('format')}.")

    # Beside a table of metadata, id_column names a column of that table.
    reading = replace(request, is_prose=True)
    reading.id_column = None if request.joins else request.id_column
    stream = read_records(reading, records())
    assert isinstance(stream, DocumentStream)

    def table() -> pd.DataFrame | None:
        own, names = stream.table(), [name for name, _ in ids]
        request.has_ids = reading.has_ids or is_folder or len(ids) == 1
        if reading.has_ids or not request.has_ids:
            return own
        index = pd.Index([f"{name}#{number}" if number else name for name, number in ids])
        own = pd.DataFrame(index=index) if own is None else own.set_axis(index)
        if any(parents := [name.rpartition("/")[0] or None for name in names]):
            own["folder"] = parents
        return own.assign(file=names) if any(number for _, number in ids) else own

    return DocumentStream(stream.items, table)


def table_records(
    request: Request, paths: list[Path], rows: Callable[[Request], Iterable[Record]]
) -> Iterator[Record]:
    """The rows of each file whose suffix is that of the format."""
    kinds = ("json", "jsonl") if "json" in str(request.format) else (request.format,)
    separators, empty = set(), []
    for path in paths:
        name, one = name_within(request, path), replace(request, path=path)
        if formats.BY_SUFFIX.get(formats.suffix(path)) not in kinds:
            request.doubt(f"skipped {name!r}, as no {request.format}.")
            continue
        try:
            refuse_blank(path)
            yield from ({"file": name, **row} for row in rows(one))
            separators.add(one.separator)
        except NoRowsError:
            empty.append(name)
    if empty:
        request.notes.append(f"Skipped {listed(empty)}, with no rows.")
    request.separator = common_separator(separators)


def refuse_blank(path: Path) -> None:
    if path.stat().st_size < 8 and not path.read_bytes().strip():
        raise Request(path).no_rows("the file is empty.")


def _wanted(request: Request, paths: list[Path], remarks: dict[str, list[str]]) -> Iterator[Path]:
    converted = {path.with_suffix("") for path in paths if path.suffix.lower() == ".txt"}
    for path in paths:
        suffix = formats.suffix(path)
        known = formats.BY_SUFFIX.get(suffix)
        is_prose = known in documents.FORMATS or suffix in (*formats.TEXT, *formats.DOCUMENTS)
        if suffix in formats.DOCUMENTS and path.with_suffix("") in converted:
            remarks["skipped, for the .txt of the same name."].append(name_within(request, path))
        elif is_prose or (request.format is not None and known in (None, "json")):
            yield path
        else:
            remark = f"skipped, as no kind of document. If it is text, set {option('format')}."
            remarks[remark].append(name_within(request, path))


def _open(
    request: Request, paths: Iterable[Path], remarks: dict[str, list[str]]
) -> Iterator[Opened]:
    for path in paths:
        doubts: list[str] = []
        one = replace(request, path=path, doubts=doubts)
        try:
            text = documents.file_text(one)
        except InputError:
            if path == request.path or request.encoding is not None:
                raise
            doubts.append("skipped, as damaged, too large, locked or not text.")
        else:
            format, records = documents.file_records(one, text)
            yield path, format, records if format == "mail" else list(records)
        for doubt in doubts:
            remarks[doubt].append(name_within(request, path))


def _without_strays(
    request: Request, opened: Iterator[Opened], remarks: dict[str, list[str]]
) -> Iterator[Opened]:
    """A few notes beside exports are no documents. Nor is a bibliography beside many papers."""
    ahead, n_strays, n_exported = [], 0, 0
    while n_strays <= _STRAYS and (file := next(opened, None)):
        ahead.append(file)
        if file[1] in documents.EXPORTS:
            n_exported += len(list(file[2]))
        else:
            n_strays += 1
    are_exports = n_strays <= _STRAYS and n_exported >= 2 * n_strays
    for file in chain(ahead, opened):
        if file[1] not in documents.EXPORTS if are_exports else file[1] in bibliography.FORMATS:
            beside = "exports" if are_exports else "documents"
            remarks[f"skipped, as another kind than the {beside}."].append(
                name_within(request, file[0])
            )
        else:
            yield file
