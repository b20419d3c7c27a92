"""Write a table as CSV or Parquet. Text never becomes a spreadsheet formula."""

import csv
from pathlib import Path
from typing import Any

import pandas as pd

from wordurn._core.errors import InputError
from wordurn._core.files import PathLike, atomic_path

FORMATS = ("csv", "parquet")

# A spreadsheet set to another separator also starts a cell after a semicolon, tab or line end.
_FORMULA = '(^|[;\t\r\n])([ "\u00a0\u3000]*[=+\\-@＝＋－＠])'


def table_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"Cannot write {path}: its name must end in .csv or .parquet.")
    return suffix


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write atomically, in the format that the name ends in. A named index becomes columns."""
    format = table_format(path)
    if any(table.index.names):
        table = table.reset_index()
    table = pd.DataFrame({name: _storable(column) for name, column in table.items()}, copy=False)
    with atomic_path(path) as partial:
        if format == "parquet":
            table.to_parquet(partial, index=False)
            return
        table = pd.DataFrame({name: _inert(column) for name, column in table.items()}, copy=False)
        header = _inert(pd.Series(table.columns, dtype="str")).tolist()
        # Excel needs the byte-order mark to read UTF-8.
        table.to_csv(
            partial, index=False, header=header, encoding="utf-8-sig", quoting=csv.QUOTE_NONNUMERIC
        )


def _storable(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Categories become their values, and bins their labels."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if column.dtype == object or isinstance(column.dtype, pd.IntervalDtype):
        return column.astype(object).astype("str")
    return column


def _inert(column: "pd.Series[Any]") -> "pd.Series[Any]":
    if column.dtype.kind in "biufM":
        return column
    return column.astype("str").str.replace(_FORMULA, r"\1'\2", regex=True)
