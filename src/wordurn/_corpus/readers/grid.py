"""Rows of cells to named columns. The corpus and the conjugate commands read tables through this.

A row is dropped only on evidence that cannot be anything else.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from wordurn._corpus.readers import cells
from wordurn._corpus.readers.cells import is_blank
from wordurn._corpus.readers.columns import SAMPLE_ROWS, name_key, names_text, word_count
from wordurn._corpus.readers.header import DatumTest, filled, find_header
from wordurn._corpus.readers.request import Record, Request, Row
from wordurn._corpus.wording import option, quoted

TOTALS = {"total", "totals", "grandtotal", "sum"}


class Grid(NamedTuple):
    header: Row | None  # without one, the columns are named "1", "2" and so on
    first: int  # the number of the header's row, or else of the first
    rows: Iterator[tuple[int, Record]]  # each with its number in the file


def read_grid(
    request: Request, rows: Iterable[Row], is_datum: DatumTest = cells.is_datum, *, pad: bool
) -> Grid:
    """`pad` says that a row may leave out its last cells, as a sheet's may."""
    # A lone "" is how a table of one column writes an empty text.
    remaining = (r for r in rows if r.cells == [""] or not all(map(is_blank, r.cells)))
    head = list(islice(remaining, SAMPLE_ROWS + (request.header_row or 0)))
    sample = [row for row in head if row.cells != [""]]
    if not sample:
        raise request.error("the table is empty.")
    top, has_header = find_header(request, sample, is_datum)
    if top and request.header_row is None:
        title = sample[0].cells[filled(sample[0])[0]]
        skipped = f"what stands above the table, from {quoted(title)} on."
        fits = any(len(filled(row)) >= len(filled(sample[top])) for row in sample[:top])
        if fits and not all(map(is_datum, sample[-1].cells)):  # It could be a row of the table.
            request.doubt(f"skipped {skipped} If it is data, set {option('header_row')}.")
        else:
            request.notes.append(f"Skipped {skipped}")
    header, data = sample[top] if has_header else None, sample[top + has_header :]
    if not data:
        raise request.error("the table has a header but no rows.")
    names = _names(request, header, {column for row in data for column in filled(row)})
    body = (r for r in chain(head, remaining) if r.number >= sample[top].number + has_header)
    kept = _without_totals(request, body, header, data)
    return Grid(header, sample[top].number, _records(request, kept, header, names, pad))


def _names(request: Request, header: Row | None, used: set[int]) -> dict[int, str]:
    """By position. A column with neither a name nor values is left out."""
    if header is None:
        return {column: str(column + 1) for column in sorted(used)}
    names: dict[str, int] = {}
    for column, cell in enumerate(header.cells):
        if is_blank(cell) and column not in used:
            continue
        unnamed = f"column {column + 1}" if names else ""  # the index, from pandas or R
        name = unnamed if is_blank(cell) else str(cell).strip()
        if name in names and names_text(request, [name]):
            raise request.error(
                f"columns {names[name] + 1} and {column + 1} are both named {name!r}."
            )
        names[f"{name} (column {column + 1})" if name in names else name] = column
    return {column: name for name, column in names.items()}


def _records(
    request: Request, rows: Iterable[Row], header: Row | None, names: dict[int, str], pad: bool
) -> Iterator[tuple[int, Record]]:
    width = max(names) + 1
    for number, row in rows:
        if row == ["```"] or (width > 1 and row == [""]):
            continue  # The end of a table copied from Markdown, or a blank row.
        if header and width > 1 and row == header.cells:
            request.notes.append(f"Skipped row {number:,}, which repeats the header.")
            continue
        too_many = request.separator and not all(map(is_blank, row[width:]))
        if too_many or (len(row) < width and not pad):
            raise request.error(
                f"expected {width} fields, but found {len(row)}, starting {quoted(row[0])}. "
                f"A value that holds {request.separator!r} or a line break needs quotes. "
                f"If this is the header, set {option('header_row')}. If the file is one "
                f"document a line, set {option('format')} to lines.",
                number,
            )
        record = {name: row[c] if c < len(row) else None for c, name in names.items()}
        if len(row) > len(names):
            extra = (c for c, cell in enumerate(row) if c not in names and not is_blank(cell))
            record |= {f"column {column + 1}": row[column] for column in extra}
        yield number, record


def _without_totals(
    request: Request, rows: Iterable[Row], header: Row | None, sample: list[Row]
) -> Iterator[Row]:
    """A row of totals says so, holds no other text, and has the sum of a column above it."""
    sums = {c: 0.0 for row in sample[:3] for c in filled(row) if cells.is_value(row.cells[c])}
    prose = {c for row in sample[:20] for c in filled(row) if word_count(row.cells[c]) > 3}
    if header is not None:
        prose |= {c for c, name in enumerate(header.cells) if names_text(request, [name])}
    for row in rows:
        numbers = {}
        for column in sums:
            with suppress(IndexError, TypeError, ValueError):
                numbers[column] = float(row.cells[column])
        label = next((cell for cell in row.cells if not is_blank(cell)), "")
        if numbers and len(str(label)) < 20 and name_key(label) in TOTALS:
            is_sum = any(n and math.isclose(n, sums[c]) for c, n in numbers.items())
            first, *rest = filled(row)
            if is_sum and first not in prose and all(cells.is_datum(row.cells[c]) for c in rest):
                request.notes.append(f"Skipped the totals in row {row.number:,}.")
                continue
        for column, number in numbers.items():
            sums[column] += number if math.isfinite(number) else 0
        yield row
