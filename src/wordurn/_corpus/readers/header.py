"""Where a table starts below any title, and whether its first row names the columns."""

import datetime
from collections import Counter
from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

from wordurn._core import checks
from wordurn._corpus.readers.cells import DATE, NUMBER
from wordurn._corpus.readers.columns import is_text_name, name_key, wanted_names, word_count
from wordurn._corpus.readers.request import Request, option, quoted

_TITLE_ROWS = 30  # a header further down needs header_row
_NAME_WORDS = 3


class Row(NamedTuple):
    number: int  # in the file, from 1
    cells: Sequence[Any]


class Layout(NamedTuple):
    names: dict[int, str]  # by position; a column with neither a name nor values is left out
    start: int  # the position in the sample of the first row of data
    header: Row | None


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))


def is_value(cell: Any) -> bool:
    """Whether a cell is a number or a date, and so hardly a name."""
    if isinstance(cell, str):
        return len(cell) < 50 and bool(
            NUMBER.fullmatch(cell.strip()) or DATE.fullmatch(cell.strip())
        )
    return isinstance(cell, int | float | datetime.date)


def names_text(request: Request, cells: Sequence[Any]) -> bool:
    """Whether a row holds the name of the text column."""
    wanted = {name_key(name) for name in wanted_names(request) if not name.isdecimal()}
    short = [cell for cell in cells if isinstance(cell, str) and len(cell) < 500]
    return any(name_key(cell) in wanted if wanted else is_text_name(cell) for cell in short)


def find_layout(request: Request, sample: list[Row]) -> Layout:
    """`sample` holds the first rows that are not blank."""
    if request.header_row is None:
        top, has_header = _guess_top(request, sample)
    elif checks.whole_number("header_row", request.header_row) == 0:
        top, has_header = 0, False
    else:
        numbers = [row.number for row in sample]
        if request.header_row not in numbers:
            raise request.error(f"row {request.header_row} is empty, so it cannot be the header.")
        top, has_header = numbers.index(request.header_row), True
    start = top + has_header
    if has_header and _holds_units(sample[start:]):
        request.notes.append(f"Skipped row {sample[start].number}, which seems to hold units.")
        start += 1
    used = {column for row in sample[start:] for column in _filled(row)}
    if top and request.header_row is None:
        title = sample[0].cells[_filled(sample[0])[0]]
        request.notes.append(f"Skipped what stands above the table, from {quoted(title)} on.")
    if has_header:
        return Layout(_header_names(request, sample[top], used), start, sample[top])
    return Layout(_invented_names(request, sample[top:], sorted(used)), start, None)


def _filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row.cells) if not is_blank(cell)]


def _guess_top(request: Request, sample: list[Row]) -> tuple[int, bool]:
    sizes = [len(_filled(row)) for row in sample]
    for top, row in enumerate(sample[:_TITLE_ROWS]):
        if names_text(request, row.cells) and (top == 0 or sizes[top] >= max(sizes[:top])):
            below = sample[top + 1 :]
            # In a table of one column, the word "text" further down may be just a document.
            above_is_data = max(sizes[:top], default=0) == sizes[top] and top > 3
            if not above_is_data and _evidence(row, below) >= 0:
                return top, True
    usual = max(Counter(sizes).items(), key=lambda item: (item[1], item[0]))[0]
    for top, row in enumerate(sample):
        unnamed_index = _filled(row)[0] == 1 and not is_blank(sample[-1].cells[0])
        if sizes[top] + unnamed_index >= usual and not _is_comment(row, sizes[top]):
            break
    row, below = sample[top], sample[top + 1 :]
    evidence = _evidence(row, below)
    if evidence:
        return top, evidence > 0
    longest = max(map(word_count, row.cells))
    typical = median([max(map(word_count, other.cells)) for other in below] or [0])
    if longest <= _NAME_WORDS and 2 * longest <= typical:
        return top, True
    if longest <= 1 and typical <= 1:
        return top, True
    if longest >= _NAME_WORDS and longest >= typical / 3:
        return top, False
    raise request.error(
        f"this row could be the header or a document. Set {option('header_row')} to "
        f"{row.number}, or to 0 if there is no header.",
        row.number,
        "row",
    )


def _holds_units(rows: list[Row]) -> bool:
    """Whether the first row has nothing but short words above columns of numbers."""
    return len(rows) > 2 and all(
        len(str(rows[0].cells[column])) <= 12
        and not is_value(rows[0].cells[column])
        and all(column < len(row.cells) and is_value(row.cells[column]) for row in rows[1:3])
        for column in _filled(rows[0])
    )


def _is_comment(row: Row, size: int) -> bool:
    return size == 1 and str(row.cells[0]).startswith("# ")


def _evidence(row: Row, below: list[Row]) -> int:
    """1 if the row differs in kind from those below, -1 if it is like them, and else 0."""
    alike = False
    for column in _filled(row):
        cell = row.cells[column]
        cells = [other.cells[column] for other in below[:100] if column < len(other.cells)]
        cells = [other for other in cells if not is_blank(other)]
        if cells and is_text_name(cell) and median(map(word_count, cells)) >= _NAME_WORDS:
            return 1
        if cells and sum(map(is_value, cells)) >= 0.8 * len(cells):
            if not is_value(cell):
                return 1
            alike = True
        elif cell in cells and not is_text_name(cell) and not _is_repeated(row, below):
            alike = True
    return -alike


def _is_repeated(row: Row, below: list[Row]) -> bool:
    return any(other.cells == row.cells for other in below)


def _header_names(request: Request, header: Row, used: set[int]) -> dict[int, str]:
    names = {column: str(header.cells[column]).strip() for column in _filled(header)}
    for column in used.difference(names):
        if column < len(header.cells):
            # pandas and R leave the header of their index empty.
            names[column] = "" if column == min(used) else f"column {column + 1}"
    seen: dict[str, int] = {}
    for column, name in sorted(names.items()):
        if name in seen:
            if names_text(request, [name]):
                raise request.error(
                    f"columns {seen[name] + 1} and {column + 1} are both named {name!r}."
                )
            names[column] = f"{name} (column {column + 1})"
        seen[name] = column
    return dict(sorted(names.items()))


def _invented_names(request: Request, rows: list[Row], used: list[int]) -> dict[int, str]:
    words = [sum(word_count(r.cells[c]) for r in rows if c < len(r.cells)) for c in used]
    by_number = any(name.isdecimal() for name in [*wanted_names(request), str(request.id_column)])
    short = len(used) == 3 and max(words[:2]) <= _NAME_WORDS * len(rows)
    if short and words[2] == max(words) and not by_number:  # MALLET's layout
        request.notes.append("There is no header, so the columns are id, label and text.")
        return dict(zip(used, ("id", "label", "text"), strict=True))
    if request.header_row is None:
        request.doubt(
            f"row {rows[0].number} looks like a document, so the columns are named 1, 2 and so "
            f"on. If it is the header, set {option('header_row')} to {rows[0].number}."
        )
    return {column: str(column + 1) for column in used}
