"""More metadata: from a second table, joined by id, or from the ids themselves."""

import os
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike
from wordurn._corpus.metadata import storable
from wordurn._corpus.readers.cells import typed_table
from wordurn._corpus.readers.columns import id_column, name_key
from wordurn._corpus.readers.dispatch import open_source
from wordurn._corpus.readers.request import DocumentStream, Request
from wordurn._corpus.wording import listed, option, quoted

_FIELD = re.compile(r"\{([^{}]*)\}")


class MetadataSources:
    """Reads and checks both sources at once, so that a fault shows before the texts are read."""

    def __init__(self, metadata: PathLike | pd.DataFrame | None, name_pattern: str | None) -> None:
        self._pattern = None if name_pattern is None else _compile(name_pattern)
        self.path = (
            Path(os.path.expanduser(metadata)) if isinstance(metadata, str | os.PathLike) else None
        )
        self._name = "metadata" if self.path is None else str(self.path)
        self._table: pd.DataFrame | None = None
        if metadata is None:
            return
        if self.path is None and not isinstance(metadata, pd.DataFrame):
            raise InputError(
                f"metadata must be a path or a DataFrame, not {type(metadata).__name__}."
            )
        _, content = open_source(metadata, text_column=())
        table = content.table
        if isinstance(content, DocumentStream):
            deque(content.items, maxlen=0)
            table = content.table()
        if not isinstance(table, pd.DataFrame):
            raise InputError(f"{self._name} is not a table with a header and a column of ids.")
        is_labelled = not isinstance(table.index, pd.RangeIndex)
        self._table = table.reset_index(allow_duplicates=True) if is_labelled else table

    def add_to(self, request: Request, table: pd.DataFrame) -> pd.DataFrame:
        if self._pattern is not None:
            table = _extended(request, table, _from_names(request, table.index, self._pattern))
        if self._table is not None:
            table = _extended(request, table, self._joined(request, table.index, self._table))
        return table

    def _joined(self, request: Request, ids: pd.Index, other: pd.DataFrame) -> pd.DataFrame:
        if not request.has_ids and isinstance(ids, pd.RangeIndex):
            raise request.error(
                f"{self._name} is joined by id, but the documents have none. "
                f"Name their column with {option('id_column')}."
            )
        spellings = _spellings(ids, is_folder=request.path.is_dir())
        keys = {str(name): list(map(_key, column)) for name, column in other.items()}
        rows = {name: _find_rows(spellings, values) for name, values in keys.items()}
        key = self._key_column(
            request, ids, {name: int((r >= 0).sum()) for name, r in rows.items()}
        )
        counts = Counter(keys[key])
        if twice := next(
            (keys[key][r] for r in rows[key] if r >= 0 and counts[keys[key][r]] > 1), ""
        ):
            raise InputError(f"{self._name} has several rows for {quoted(twice)}. Keep one.")
        found = rows[key] >= 0
        unused = len(other) - len(set(rows[key][found]))
        name = Path(self._name).name  # A fit holds the notes, and goes to others.
        request.notes.append(
            f"Joined {name} by its column {key!r}: {found.sum():,} of {len(ids):,} documents "
            f"have a row{f', and {unused:,} rows have no document' if unused else ''}."
        )
        if not found.all():
            request.doubt(f"{self._name} has no row for {listed(ids[~found])}.")
        other = storable(other.drop(columns=key).reset_index(drop=True))
        if not found.all():  # Gaps would turn whole numbers into floats.
            other = other.astype(
                {n: "Int64" for n, kind in other.dtypes.items() if kind == "int64"}
            )
        return other.reindex(rows[key])

    def _key_column(self, request: Request, ids: pd.Index, matches: dict[str, int]) -> str:
        wanted = name_key(request.id_column or "")
        named = [name for name in matches if wanted and name_key(name) == wanted]
        if not named and (request.path.is_dir() and request.id_column):
            raise InputError(
                f"{self._name} has no column {request.id_column!r}, only {listed(matches)}."
            )
        if not named and ids.dtype.kind == "i":
            # Any column of small numbers would match, so the name must show that it holds ids.
            named = [
                name
                for name in [id_column(replace(request, id_column=None), [*matches])]
                if name is not None
            ]
            if not named:
                raise InputError(
                    f"Name the column of ids in {self._name} {request.id_column or 'id'!r}."
                )
        key = max(named or matches, key=matches.__getitem__)
        if not matches[key]:
            raise InputError(
                f"None of the columns {listed(named or matches)} of {self._name} holds the "
                f"documents' ids, such as {quoted(ids[0])}."
            )
        return key


def _key(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if pd.isna([value]).all() else str(value).removesuffix(" 00:00:00")
    return unicodedata.normalize("NFC", text.strip()).replace("\\", "/").removeprefix("./")


def _spellings(ids: pd.Index, is_folder: bool) -> list[list[str]]:
    """What may stand for each id, best first. A short form serves only if one file has it."""
    if not is_folder:
        return [[_key(value)] for value in ids]
    forms = [
        [*dict.fromkeys([str(p), str(p.with_suffix("")), p.name, p.stem])]
        for p in map(PurePosixPath, ids)
    ]
    counts = Counter(form for group in forms for form in group)
    return [[first, *(form for form in rest if counts[form] == 1)] for first, *rest in forms]


def _find_rows(spellings: list[list[str]], keys: list[str]) -> Array:
    rows = {key: row for row, key in enumerate(keys) if key}
    return np.array([next((rows[s] for s in forms if s in rows), -1) for forms in spellings])


def _compile(pattern: object) -> re.Pattern[str]:
    """In "{year}_{party}", each field stands for any text, and {} for text to pass over."""
    source = pattern if isinstance(pattern, str) else ""
    if "(?P<" not in source:
        pieces = _FIELD.split(source)
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = (f"(?P<{name}>[^/]+?)" if name else "[^/]*?" for name in pieces[1::2])
        source = rf"(?:^|/){''.join(pieces)}(?:\.[A-Za-z][A-Za-z0-9]{{1,4}}(?:\.gz)?)?$"
    try:
        compiled = re.compile(source)
    except re.error as error:
        raise InputError(
            f"{option('name_pattern')} {pattern!r} is not valid: {error.msg}."
        ) from None
    if not compiled.groupindex:
        raise InputError(
            f"{option('name_pattern')} must name fields, as '{{year}}_{{party}}' does."
        )
    return compiled


def _from_names(request: Request, ids: Iterable[object], pattern: re.Pattern[str]) -> pd.DataFrame:
    matches = {name: pattern.search(name) for name in map(str, ids)}
    misfits = [name for name, match in matches.items() if match is None]
    if len(misfits) == len(matches):
        raise request.error(f"{option('name_pattern')} fits no name, such as {quoted(misfits[0])}.")
    if misfits:
        request.doubt(f"{option('name_pattern')} does not fit {listed(misfits)}.")
    request.notes.append(f"Took {listed(pattern.groupindex)} from the names.")
    columns = {name: [m and m[name] for m in matches.values()] for name in pattern.groupindex}
    return pd.DataFrame(typed_table(request, columns, None))


def _extended(request: Request, table: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    renamed = {name: f"{name} (added)" for name in more.columns if name in table.columns}
    if renamed:
        request.notes.append(
            f"Names were taken, so the new columns are {listed(renamed.values())}."
        )
    return storable(pd.concat([table, more.rename(columns=renamed).set_axis(table.index)], axis=1))
