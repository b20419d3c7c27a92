"""Results go to standard output and everything else to standard error. Text stays text."""

import json
import math
import numbers
import re
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# Characters that would move the cursor, start an escape code or reorder the line.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def say(text: object = "") -> None:
    print(printable(text), flush=True)


def note(text: object = "") -> None:
    print(printable(text), file=sys.stderr, flush=True)


def print_table(table: "pd.DataFrame", *, digits: int = 3) -> None:
    """Aligned columns, never wrapped or cut. A named index comes first."""
    from rich.cells import cell_len

    table = _with_index(table)
    columns = []
    for name, column in table.items():
        cells = [_cell(value, digits) for value in (name, *map(_plain, column))]
        width = max(map(cell_len, cells))
        pads = [" " * (width - cell_len(cell)) for cell in cells]
        parts = (pads, cells) if column.dtype.kind in "iuf" else (cells, pads)
        columns.append([left + right for left, right in zip(*parts, strict=True)])
    say("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)))


def print_json(value: object) -> None:
    """Strict JSON. A table becomes a list of rows, and NaN or infinity becomes null."""
    print(json.dumps(_plain(value), indent=2, allow_nan=False), flush=True)


def _with_index(table: "pd.DataFrame") -> "pd.DataFrame":
    named = [name for name in table.index.names if name is not None and name not in table.columns]
    return table.reset_index(named) if named else table


def _cell(value: object, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}f}"
    if isinstance(value, list):
        value = " ".join(map(str, value))
    return "" if value is None else printable(value).replace("\n", "\\n")


def _plain(value: Any) -> Any:
    import pandas as pd

    if value is None or isinstance(value, str | bool):
        return value
    if value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, pd.DataFrame):
        return _plain(_with_index(value).to_dict("records"))
    if isinstance(value, Mapping | pd.Series):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
