"""Results go to standard output and everything else to standard error. Text stays text."""

import json
import sys
from typing import TYPE_CHECKING

from wordurn._core.text import printable

if TYPE_CHECKING:
    import pandas as pd


def _safe(text: object) -> str:
    return "\n".join(map(printable, str(text).split("\n")))


def say(text: object = "") -> None:
    print(_safe(text), flush=True)


def note(text: object = "") -> None:
    print(_safe(text), file=sys.stderr, flush=True)


def print_table(table: "pd.DataFrame", *, digits: int = 3) -> None:
    """Aligned columns, never wrapped or cut. A named index comes first."""
    from rich.cells import cell_len

    from wordurn._core.plain import to_plain, with_index

    table = with_index(table)
    columns = []
    for name, column in table.items():
        cells = [_cell(value, digits) for value in (name, *map(to_plain, column))]
        width = max(map(cell_len, cells))
        pads = [" " * (width - cell_len(cell)) for cell in cells]
        parts = (pads, cells) if column.dtype.kind in "iuf" else (cells, pads)
        columns.append([left + right for left, right in zip(*parts, strict=True)])
    say("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)))


def print_json(value: object) -> None:
    """Strict JSON. A table becomes a list of rows, and NaN or infinity becomes null."""
    from wordurn._core.plain import to_plain

    print(json.dumps(to_plain(value), indent=2, allow_nan=False), flush=True)


def _cell(value: object, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}f}"
    if isinstance(value, list):
        value = " ".join(map(str, value))
    return "" if value is None else printable(value)
