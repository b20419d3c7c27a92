"""Write a table as CSV or Parquet, a block at a time. Text never becomes a spreadsheet formula."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wordurn._core.errors import InputError
from wordurn._core.files import PathLike, as_path, atomic_path

FORMATS = ("csv", "parquet")

# A spreadsheet set to another separator also starts a cell after a semicolon, tab or line end.
_FORMULA = '(^|[;\t\r\n])([ "\u00a0\u3000]*[=+\\-@＝＋－＠])'


def table_format(path: PathLike) -> str:
    suffix = as_path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in .csv or .parquet.")
    return suffix


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write atomically, in the format that the name ends in. A named index becomes columns."""
    format = table_format(path)
    with atomic_path(path) as partial:
        write_blocks([table], partial, format)


def settled(table: pd.DataFrame, format: str) -> pd.DataFrame:
    """The table with the types that it is written in, so that parts of it are written alike.

    Whether a date shows its time, for one, depends on the whole column.
    """
    columns = {name: _storable(column, format).array for name, column in table.items()}
    index = pd.Index(_storable(table.index.to_series(), format).array, name=table.index.name)
    return pd.DataFrame(columns, index, copy=False)


def write_blocks(blocks: Iterable[pd.DataFrame], path: Path, format: str) -> None:
    """One table from its blocks of rows. Several must be parts of one that is `settled`."""
    from pyarrow.csv import CSVWriter
    from pyarrow.parquet import ParquetWriter

    tables = (_to_arrow(block, format) for block in blocks)
    first = next(tables)
    with path.open("wb") as file:
        if format == "csv":  # Arrow's writer is several times as fast as that of pandas.
            file.write("\ufeff".encode())  # Excel needs it to read UTF-8.
        with (CSVWriter if format == "csv" else ParquetWriter)(file, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)


def _to_arrow(table: pd.DataFrame, format: str) -> pa.Table:
    # pandas warns of an insertion among 100 separate columns, which the copy joins.
    table = table.copy().reset_index(drop=not any(table.index.names))
    columns = {str(name): _storable(column, format) for name, column in table.items()}
    arrow = pa.Table.from_pandas(
        pd.DataFrame(columns, copy=False), preserve_index=False, nthreads=1
    )
    if format == "parquet":
        return arrow
    names = _for_spreadsheets(pa.chunked_array([arrow.column_names])).to_pylist()
    return pa.table([_for_spreadsheets(column) for column in arrow.columns], names)


def _storable(column: "pd.Series[Any]", format: str) -> "pd.Series[Any]":
    """Categories become their values, and bins their labels."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if column.dtype == object or isinstance(column.dtype, pd.IntervalDtype):
        return column.astype(object).astype("str")
    return column if format == "parquet" or column.dtype.kind in "biuf" else column.astype("str")


def _for_spreadsheets(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    texts = pc.unique(column)  # A document's text is repeated for each of its topics.
    return pc.replace_substring_regex(texts, _FORMULA, r"\1'\2").take(pc.index_in(column, texts))
