"""Results go to standard output and everything else to standard error. Text stays text."""

import json
import sys
from typing import TYPE_CHECKING

from wordurn._core.streams import Lenient, discard
from wordurn._core.text import printable

if TYPE_CHECKING:
    import pandas as pd

output_errors: list[OSError] = []  # Of the command that is running.


def _safe(text: object) -> str:
    return "\n".join(map(printable, str(text).split("\n")))


def say(text: object = "") -> None:
    _print_result(_safe(text))


def note(text: object = "") -> None:
    print(_safe(text), file=Lenient(sys.stderr), flush=True)


def note_error(error: BaseException) -> None:
    message = "there is not enough memory." if isinstance(error, MemoryError) else str(error)
    if isinstance(error, OSError):
        message = f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}."
    note(" ".join([f"Error: {message}", *getattr(error, "__notes__", ())]))


def _print_result(text: str) -> None:
    """If nobody reads on, as after `| head`, the command still writes its files."""
    try:
        print(text, flush=True)
    except OSError as error:
        discard(sys.stdout)
        output_errors.append(error)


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

    _print_result(json.dumps(to_plain(value), indent=2, allow_nan=False))


def _cell(value: object, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}f}"
    if isinstance(value, list):
        value = " ".join(map(str, value))
    return "" if value is None else printable(value)
