"""Document ids and metadata, in types that survive saving."""

import json
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.errors import InputError
from wordurn._corpus.texts import is_missing
from wordurn._corpus.words import encodable

type Ids = Iterable[Hashable] | None
type Metadata = pd.DataFrame | Mapping[str, Iterable[object]] | None


def document_table(
    n_documents: int, ids: Ids, metadata: Metadata, source: object = None
) -> pd.DataFrame:
    """One row a document. Ids come from `ids`, else the index of `source` or of `metadata`."""
    if not n_documents:
        raise InputError("The corpus is empty: it has no documents.")
    table = _table(metadata, n_documents)
    labelled = isinstance(source, pd.Series | pd.DataFrame)
    own = source.index if isinstance(source, pd.Series | pd.DataFrame) else table.index
    index = own if ids is None else _index(ids, n_documents)
    rows = own if labelled else index
    if not _is_numbering(table.index) and not table.index.equals(rows):
        # Rows labelled with the same ids in another order are matched by id, as pandas would.
        if table.index.is_unique and rows.isin(table.index).all():
            table = table.loc[rows]
        elif labelled and ids is None and _is_numbering(own):
            index = table.index
    elif labelled and _is_numbering(table.index) and _is_shuffle(own) and len(table.columns):
        raise InputError(
            "The documents are in another order than their index, and metadata is not. "
            "Give both the same index, to say which row belongs to which document."
        )
    return storable(table.set_axis(index))


def storable(table: pd.DataFrame) -> pd.DataFrame:
    """`table` with unique ids, text for column names, and no column of arbitrary objects."""
    names = pd.Index([encodable(str(name)) for name in table.columns], dtype="str")
    if names.has_duplicates:
        raise InputError(f"metadata has two columns named {names[names.duplicated()][0]!r}.")
    columns = {name: storable_column(table.iloc[:, i]).array for i, name in enumerate(names)}
    result = pd.DataFrame(columns, index=_storable_ids(table.index))
    return result.set_axis(names, axis="columns") if columns else result


def _is_numbering(index: pd.Index) -> bool:
    return index.equals(pd.RangeIndex(len(index)))


def _is_shuffle(index: pd.Index) -> bool:
    is_integer = pd.api.types.is_integer_dtype(index)
    return is_integer and not _is_numbering(index) and _is_numbering(index.sort_values())


def _table(metadata: Metadata, n_documents: int) -> pd.DataFrame:
    if metadata is None:
        return pd.DataFrame(index=pd.RangeIndex(n_documents))
    try:
        table = pd.DataFrame(metadata)
    except (TypeError, ValueError) as error:
        raise InputError(f"metadata must be a table with a row a document: {error}.") from None
    if len(table) != n_documents:
        raise InputError(f"metadata has {len(table):,} rows for {n_documents:,} documents.")
    return table


def _index(ids: Iterable[Any], n_documents: int) -> pd.Index:
    if isinstance(ids, str) or not isinstance(ids, Iterable) or isinstance(ids, set | frozenset):
        raise InputError(f"ids must be a list with one id a document, not {ids!r}.")
    given: Any = ids if isinstance(ids, pd.Index | pd.Series | range) else list(ids)
    if len(given) != n_documents:
        raise InputError(f"There are {len(given):,} ids for {n_documents:,} documents.")
    index: pd.Index = pd.Index(given, dtype=object if isinstance(given, list) else None)
    return index


def _storable_ids(index: pd.Index) -> pd.Index:
    """Whole numbers, dates or strings."""
    if pd.api.types.is_integer_dtype(index) and not index.hasnans and _is_numbering(index):
        return pd.RangeIndex(len(index), name="document")
    if isinstance(index, pd.MultiIndex):
        index = pd.Index(["/".join(map(str, parts)) for parts in index])
    if index.hasnans:
        raise InputError(f"Document {np.argmax(index.isna())} has no id. Every document needs one.")
    values = storable_column(pd.Series(index.array))
    if values.dtype.kind == "i":
        values = values.astype(np.int64)
    elif values.dtype.kind != "M":
        values = values.astype("str")
    ids: pd.Index = pd.Index(values.array, name="document")
    if ids.has_duplicates:
        second = int(np.argmax(ids.duplicated()))
        raise InputError(
            f"Documents {np.argmax(ids == ids[second])} and {second} have the same id, "
            f"{ids.tolist()[second]!r}. Ids must be unique. For a pandas index, call "
            "reset_index(drop=True) first."
        )
    return ids


def storable_column(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(column.to_numpy())
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "O":
        # Arrow cannot read back categories that are intervals or periods, so they become text.
        labels = storable_column(pd.Series(column.cat.categories, dtype=object))
        if labels.is_unique:
            return column.cat.rename_categories(pd.Index(labels))
        column = column.astype(object)
    if column.dtype != object and column.dtype.kind != "c":
        return column
    kind = pd.api.types.infer_dtype(column)
    try:
        if kind == "integer":
            return column.astype("Int64" if column.hasnans else "int64")
        if kind == "boolean":
            return column.astype("boolean" if column.hasnans else "bool")
        if kind in ("floating", "mixed-integer-float", "integer-na", "decimal"):
            return column.astype("Float64").astype("float64")
        if kind in ("date", "datetime", "datetime64"):
            return pd.to_datetime(column)
        if kind in ("timedelta", "timedelta64"):
            return pd.to_timedelta(column)
    except (OverflowError, TypeError, ValueError):
        pass  # Too large, or in several time zones: text loses nothing.
    return pd.Series([_as_text(value) for value in column], dtype="str")


def _as_text(value: object) -> str | None:
    if is_missing(value) or value is pd.NaT:
        return None
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, Set):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple | dict):
        value = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    return encodable(str(value))
