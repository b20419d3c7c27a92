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
BYTE_ORDER_MARK = "\ufeff".encode()  # Excel needs it to read UTF-8.

# A spreadsheet set to another separator also starts a cell after a semicolon, tab or line end.
_FORMULA = '(^|[;\t\r\n])([ "\u00a0\u3000]*[=+\\-@＝＋－＠])'
_ROWS_AT_ONCE = 2**16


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
    tables = (_to_arrow(block, format) for block in blocks)
    first = next(tables)
    with path.open("wb") as file:
        if format == "parquet":
            from pyarrow.parquet import ParquetWriter

            with ParquetWriter(file, first.schema) as writer:
                for table in chain([first], tables):
                    writer.write_table(table)
            return
        file.write(BYTE_ORDER_MARK + _lines([pa.array([name]) for name in first.column_names]))
        for table in chain([first], tables):
            for batch in table.to_batches(_ROWS_AT_ONCE):
                file.write(_lines(batch.columns))


def _to_arrow(table: pd.DataFrame, format: str) -> pa.Table:
    # pandas warns of an insertion among 100 separate columns, which the copy joins.
    table = table.copy().reset_index(drop=not any(table.index.names))
    columns = {str(name): _storable(column, format) for name, column in table.items()}
    return pa.Table.from_pandas(pd.DataFrame(columns, copy=False), preserve_index=False, nthreads=1)


def _storable(column: "pd.Series[Any]", format: str) -> "pd.Series[Any]":
    """Categories become their values, and bins their labels."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if column.dtype == object or isinstance(column.dtype, pd.IntervalDtype):
        return column.astype(object).astype("str")
    return column if format == "parquet" or column.dtype.kind in "biuf" else column.astype("str")


def _lines(columns: list[pa.Array]) -> bytes:
    """Arrow's own writer is no faster, and spells True and 1.0 in ways that pandas did not."""
    comma, nothing, end = (pa.scalar(text, pa.large_string()) for text in (",", "", "\n"))
    cells = [_cells(column).cast(pa.large_string()).fill_null('""') for column in columns]
    cells[-1] = pc.binary_join_element_wise(cells[-1], end, nothing)
    rows = pc.binary_join_element_wise(*cells, comma)
    everything = pa.LargeListArray.from_arrays([0, len(rows)], rows)
    return bytes(pc.binary_join(everything, nothing)[0].as_buffer())


def _cells(column: pa.Array) -> pa.Array:
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_integer(column.type):
        return column
    if pa.types.is_floating(column.type):
        text = column.cast(pa.float64() if column.type == pa.float16() else column.type)
        text = text.cast(pa.string())
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        return pc.binary_join_element_wise(text, pc.if_else(is_whole, ".0", ""), "")
    coded = column.dictionary_encode()  # A document's text is repeated for each of its topics.
    inert = pc.replace_substring_regex(coded.dictionary, _FORMULA, r"\1'\2")
    quote, nothing = pa.scalar('"', inert.type), pa.scalar("", inert.type)
    doubled = pc.replace_substring(inert, '"', '""')
    return pc.binary_join_element_wise(quote, doubled, quote, nothing).take(coded.indices)
