"""More metadata: from a second table, joined by id, or from the ids themselves."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.files import PathLike
from wordurn._corpus.metadata import storable
from wordurn._corpus.readers.cells import typed_table
from wordurn._corpus.readers.columns import find_column, id_column, name_key
from wordurn._corpus.readers.dates import DAY
from wordurn._corpus.readers.dispatch import open_source
from wordurn._corpus.readers.request import DocumentStream, Request
from wordurn._corpus.wording import listed, option, quoted

_PATTERN = option("name_pattern")
_FIELD = re.compile(r"\{([^{}]*)\}")
_RECORD_NUMBER = r"#[0-9]+$"  # in the id of one of a file's several documents
# These fields show where they end, even if nothing parts them from the next.
_SHAPES = {"date": f"(?i:{DAY})", "year": "[0-9]{4}", "month": "[0-9]{2}", "day": "[0-9]{2}"}


class MetadataSources:
    """Reads and checks both sources at once, so that a fault shows before the texts are read."""

    def __init__(self, metadata: PathLike | pd.DataFrame | None, name_pattern: str | None) -> None:
        self._pattern = None if name_pattern is None else _compile(name_pattern)
        self.path = Path(metadata).expanduser() if isinstance(metadata, str | os.PathLike) else None
        self._name, self._table = str(self.path or "metadata"), None
        if metadata is not None:
            _, content = open_source(metadata, text_column=())
            is_read = isinstance(content, DocumentStream) and list(content.items)
            if not is_read or (table := content.table()) is None:
                raise InputError(f"{self._name} is not a table with a header.")
            is_labelled = not isinstance(table.index, pd.RangeIndex)
            self._table = table.reset_index(allow_duplicates=True) if is_labelled else table

    def add_to(self, request: Request, table: pd.DataFrame) -> pd.DataFrame:
        if self._pattern is not None:
            table = _extended(request, table, _from_names(request, table.index, self._pattern))
        if self._table is not None:
            table = _extended(request, table, self._joined(request, table, self._table))
        return table

    def _joined(self, request: Request, own: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        """By the ids or by shared columns, whichever gives more documents a row."""
        other = storable(other.reset_index(drop=True))
        keys = {str(name): list(map(_key, column)) for name, column in other.items()}
        ours = {name_key(name): name for name in own}
        shared = tuple(name for name in keys if name_key(name) in ours)
        ids = _spellings(own.index, is_folder=request.path.is_dir())
        ways: list[tuple[tuple[str, ...], list[list[str]]]]
        ways = [((name,), ids) for name in self._id_columns(request, own.index, list(keys))]
        for names in [*zip(shared), shared] if shared else []:
            columns = (map(_key, own[ours[name_key(name)]]) for name in names)
            ways.append((names, [[", ".join(row)] for row in zip(*columns, strict=True)]))
        joins = []
        for names, spellings in ways:
            theirs = list(map(", ".join, zip(*map(keys.__getitem__, names), strict=True)))
            rows, counts = _find_rows(spellings, theirs), Counter(theirs)
            twice = next((theirs[row] for row in rows[rows >= 0] if counts[theirs[row]] > 1), "")
            if (rows >= 0).any():
                joins.append((names, rows, twice))
        if not joins:
            raise InputError(
                f"No column of {self._name} holds the documents' ids, such as "
                f"{quoted(own.index[0])}, or has the name and values of one of their columns. "
                f"If the ids are in another column, set {option('id_column')}."
            )
        best, rows, twice = max(joins, key=lambda join: (not join[2], (join[1] >= 0).sum()))
        if twice:
            raise InputError(f"{self._name} has several rows for {quoted(twice)}. Keep one.")
        found = rows >= 0
        unused = len(other) - len(set(rows[found]))
        request.notes.append(
            f"Joined the metadata by {listed(best)}: {found.sum():,} of {len(own):,} documents "
            f"have a row{f', and {unused:,} rows have no document' if unused else ''}."
        )
        if not found.all():
            request.doubt(f"{self._name} has no row for {listed(own.index[~found])}.")
            # Gaps would turn whole numbers into floats.
            other = other.astype({n: "Int64" for n, t in other.dtypes.items() if t == "int64"})
        return other.drop(columns=list(best)).reindex(rows)

    def _id_columns(self, request: Request, ids: pd.Index, names: list[str]) -> list[str]:
        if request.id_column and request.path.is_dir():
            return [find_column(replace(request, path=Path(self._name)), request.id_column, names)]
        named = [n for n in names if name_key(n) == name_key(request.id_column or "?") != ""]
        if named or ids.dtype.kind != "i":
            return named or names
        # Any column of small numbers would match, so the name must show that it holds ids.
        usual = id_column(replace(request, id_column=None), names)
        return [usual] if request.has_ids and usual is not None else []


def _key(value: object) -> str:
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    text = "" if pd.isna([value]).all() else str(value).removesuffix(" 00:00:00")
    return unicodedata.normalize("NFC", text.strip()).replace("\\", "/").removeprefix("./")


def _spellings(ids: pd.Index, is_folder: bool) -> list[list[str]]:
    """What may stand for each id, best first. A short form serves only if one file has it."""
    if not is_folder:
        return [[_key(value)] for value in ids]
    paths = [PurePosixPath(re.sub(_RECORD_NUMBER, "", str(name))) for name in ids]
    forms = {p: [*dict.fromkeys([str(p), str(p.with_suffix("")), p.name, p.stem])] for p in paths}
    counts = Counter(form for group in forms.values() for form in group)
    return [[form for form in forms[p] if form == str(p) or counts[form] == 1] for p in paths]


def _find_rows(spellings: list[list[str]], keys: list[str]) -> Array:
    rows = {key: row for row, key in enumerate(keys) if key.strip(", ")}
    return np.array([next((rows[s] for s in forms if s in rows), -1) for forms in spellings])


def _compile(pattern: object) -> re.Pattern[str]:
    """In "{year}_{party}", each field stands for any text, and {} for text to pass over."""
    source = pattern if isinstance(pattern, str) else ""
    if "(?P<" not in source:
        pieces = _FIELD.split(source)
        names, gaps = pieces[1::2], pieces[2:-1:2]
        touching = [pair for pair, gap in zip(pairwise(names), gaps, strict=True) if not gap]
        if vague := next((pair for pair in touching if _SHAPES.keys().isdisjoint(pair)), None):
            raise InputError(
                f"{_PATTERN} does not show where {{{vague[0]}}} ends. Put what "
                "follows it between the fields, or use a regular expression."
            )
        shapes = {name: _SHAPES[name] for pair in touching for name in pair if name in _SHAPES}
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = (f"(?P<{n}>{shapes.get(n, '[^/]+?')})" if n else "[^/]*?" for n in names)
        source = rf"(?:^|/){''.join(pieces)}(?:\.[A-Za-z][A-Za-z0-9]{{1,4}}(?:\.gz)?)?$"
    try:
        compiled = re.compile(source)
    except re.error as error:
        raise InputError(f"{_PATTERN} {pattern!r} is not valid: {error.msg}.") from None
    if not compiled.groupindex:
        raise InputError(f"{_PATTERN} must name fields, as '{{year}}_{{party}}' does.")
    return compiled


def _from_names(request: Request, ids: Iterable[object], pattern: re.Pattern[str]) -> pd.DataFrame:
    matches = {name: pattern.search(re.sub(_RECORD_NUMBER, "", name)) for name in map(str, ids)}
    misfits = [name for name, match in matches.items() if match is None]
    if len(misfits) == len(matches):
        raise request.error(f"{_PATTERN} fits no name, such as {quoted(misfits[0])}.")
    if misfits:
        request.doubt(f"{_PATTERN} does not fit {listed(misfits)}.")
    request.notes.append(f"Took {listed(pattern.groupindex)} from the names.")
    columns = {name: [m and m[name] for m in matches.values()] for name in pattern.groupindex}
    return pd.DataFrame(typed_table(request, columns, None))


def _extended(request: Request, table: pd.DataFrame, more: pd.DataFrame) -> pd.DataFrame:
    renamed = {name: f"{name} (added)" for name in more.columns if name in table.columns}
    if renamed:
        request.notes.append(f"As names were taken, added {listed(renamed.values())}.")
    return storable(pd.concat([table, more.rename(columns=renamed).set_axis(table.index)], axis=1))
