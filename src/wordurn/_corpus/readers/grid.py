"""Rows of cells to named columns. The corpus and the conjugate commands read tables through this.

A row is dropped only on evidence that cannot be anything else. In doubt, an error asks.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from statistics import median
from typing import NamedTuple

from wordurn._corpus.readers import cells
from wordurn._corpus.readers.cells import is_blank
from wordurn._corpus.readers.columns import (
    SAMPLE_ROWS,
    is_text_name,
    is_usual_name,
    name_key,
    names_text,
    word_count,
)
from wordurn._corpus.readers.request import Record, Request, Row
from wordurn._corpus.wording import listed, option, quoted

type DatumTest = Callable[[object], bool]

TOTALS = {"total", "totals", "grandtotal", "sum"}

_TITLE_ROWS = 30  # a header further down needs header_row
_FORMULA_ERRORS = {"#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
# What Qualtrics and SurveyMonkey write in their further header rows.
_SURVEY_HEADER = re.compile(r'\{"ImportId":.*|Response ?ID|Start Date|Open-Ended Response')


class Grid(NamedTuple):
    has_header: bool  # without one, the columns are named "1", "2" and so on
    rows: Iterator[tuple[int, Record]]  # each with its number in the file


def read_grid(request: Request, rows: Iterable[Row], is_datum: DatumTest = cells.is_datum) -> Grid:
    # A lone "" is how a table of one column writes an empty text.
    remaining = (r for r in rows if r.cells == [""] or not all(map(is_blank, r.cells)))
    head = list(islice(remaining, SAMPLE_ROWS + (request.header_row or 0)))
    sample = [row for row in head if row.cells != [""]]
    if not sample:
        raise request.error("the table is empty.")
    top, has_header = _find_header(request, sample, is_datum)
    header, data = sample[top] if has_header else None, sample[top + has_header :]
    further = [n for n, row in enumerate(data[:2], 1) if header and _is_survey_header(row)]
    if further:
        request.notes.append("Skipped the further header rows of a survey's export.")
    if not (data := data[max(further, default=0) :]):
        raise request.error("the table has a header but no rows.")
    names = _names(request, header, {column for row in data for column in _filled(row)})
    above = max((row.number for row in sample[: -len(data)]), default=0)
    body = (row for row in chain(head, remaining) if row.number > above)
    return Grid(has_header, _records(request, _without_totals(request, body, data), header, names))


def _filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row.cells) if not is_blank(cell)]


def _is_survey_header(row: Row) -> bool:
    return any(_SURVEY_HEADER.fullmatch(str(cell)) for cell in row.cells)


def _find_header(request: Request, rows: list[Row], is_datum: DatumTest) -> tuple[int, bool]:
    """The position of the table's first row among `rows`, and whether it is a header."""
    if request.header_row == 0:
        return 0, False
    if request.header_row is not None:
        numbers = [row.number for row in rows]
        if request.header_row not in numbers:
            raise request.error(f"row {request.header_row} is empty, so it cannot be the header.")
        return numbers.index(request.header_row), True
    starts = _starts(rows)
    verdicts = {top: _is_header(rows[top], rows[top + 1 : top + 100], is_datum) for top in starts}
    asked = range(len(rows))[:_TITLE_ROWS] if request.text_column else filter(verdicts.get, starts)
    named = [top for top in asked if names_text(request, rows[top].cells)]
    # Without such a name, only a title that holds no data and stands apart is passed over.
    apart = [t for t in starts if t and rows[t].number > rows[t - 1].number + 1 and verdicts[t]]
    above = {
        t: [cell for row in rows[:t] for cell in row.cells[: len(rows[t].cells)]] for t in apart
    }
    apart = [t for t in apart if not any(map(is_datum, above[t]))]
    top = next(chain(named, apart, starts))
    row, verdict = rows[top], bool(named) or verdicts[top]
    choice = f"Set {option('header_row')} to the header's row, or to 0 if there is none."
    if verdict is None:  # Only its length suggests a header.
        longest, *below = (max(map(word_count, each.cells)) for each in rows[top : top + 100])
        verdict = (longest <= min(3, max(1, median(below or [0]) / 2))) or None
        if verdict and request.text_column != ():  # Metadata is useless without a header.
            request.doubt(
                f"took row {row.number} for the header, though it could be data. {choice}"
            )
    titles = [other for other in rows[:top] if not _is_comment(other)]
    if verdict is None or (titles and not verdict):
        raise request.error(f"this could be the header or data. {choice}", row.number, "row")
    if top > starts[0] and not all(map(is_datum, rows[-1].cells)):
        request.doubt(f"skipped the rows above row {row.number}, which could be data. {choice}")
    elif top:
        request.notes.append(f"Skipped what stands above row {row.number}.")
    return top, verdict


def _is_comment(row: Row) -> bool:
    return str(row.cells[0]).startswith(("# ", "```")) and len(_filled(row)) <= 2


def _starts(rows: list[Row]) -> list[int]:
    """Where a table could start. A title is narrower, a comment, or set apart by a blank row."""
    sizes = [len(_filled(row)) for row in rows]
    usual = max(Counter(sizes).items(), key=lambda item: item[::-1])[0]
    starts, widest = [], 0
    for top, row in enumerate(rows[:_TITLE_ROWS]):
        if top and (row.number > rows[top - 1].number + 1 or usual == 1 == top):
            widest = 0
        # R and pandas give their first column no name.
        size = sizes[top] + (is_blank(row.cells[0]) and not is_blank(rows[-1].cells[0]))
        if not _is_comment(row) and sizes[:top].count(usual) <= 3:
            if size > widest and size >= usual:
                starts.append(top)
            widest = max(widest, size)
    return starts or [0]


def _is_header(row: Row, below: list[Row], is_datum: DatumTest) -> bool | None:
    """Whether the row differs in kind from those below it, or None if nothing shows."""
    unlike = alike = 0
    below = [other for other in below if other.cells != row.cells]
    if below and _is_survey_header(below[0]):
        return True
    for column in _filled(row):
        cell = row.cells[column]
        others = [c for r in below for c in r.cells[column : column + 1] if not is_blank(c)]
        if others and 2 * sum(map(is_datum, others)) >= len(others):
            alike += is_datum(cell)
            unlike += (not is_datum(cell)) + is_usual_name(cell)
        elif is_usual_name(cell) and (cell not in others or is_text_name(cell)):
            unlike += 2 if cell == "text" else 1
        elif cell in others or (is_datum(cell) and not others):
            alike += 1
        elif word_count(cell) > 3 and not str(cell).endswith(
            "?"
        ):  # A survey's names are questions.
            alike += max(map(word_count, others), default=0) >= 3
    if unlike > alike or (unlike and is_blank(row.cells[0])) or not (below or alike):
        return True  # After a saved index, names may be numbers.
    return False if alike > unlike else None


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
            both = f"columns {names[name] + 1} and {column + 1}"
            raise request.error(f"{both} are both named {name!r}.")
        names[f"{name} (column {column + 1})" if name in names else name] = column
    return {column: name for name, column in names.items()}


def _records(
    request: Request, rows: Iterable[Row], header: Row | None, names: dict[int, str]
) -> Iterator[tuple[int, Record]]:
    width, spoiled = max(names) + 1, []
    for number, row in rows:
        if row == ["```"] or (width > 1 and row == [""]):
            continue  # The end of a table copied from Markdown, or a blank row.
        if header and width > 1 and row == header.cells:
            request.notes.append(f"Skipped row {number:,}, which repeats the header.")
            continue
        if request.separator and (len(row) < width or not all(map(is_blank, row[width:]))):
            raise request.error(
                f"expected {width} fields, but found {len(row)}, starting {quoted(row[0])}. "
                f"A value that holds {request.separator!r} or a line break needs quotes. "
                f"If this is the header, set {option('header_row')}. If the file is one "
                f"document a line, set {option('format')} to lines.",
                number,
            )
        if not _FORMULA_ERRORS.isdisjoint(row):
            spoiled.append(number)
            row = ["" if cell in _FORMULA_ERRORS else cell for cell in row]
        record = {name: row[column] for column, name in names.items()}
        if len(row) > len(names):
            extra = (c for c, cell in enumerate(row) if c not in names and not is_blank(cell))
            record |= {f"column {column + 1}": row[column] for column in extra}
        yield number, record
    if spoiled:
        request.doubt(f"errors such as #NAME? are read as empty, in rows {listed(spoiled)}.")


def _without_totals(request: Request, rows: Iterable[Row], sample: list[Row]) -> Iterator[Row]:
    """A row of totals says so first, holds no other text, and has the sum of a column above it."""
    sums = {c: 0.0 for row in sample[:3] for c in _filled(row) if cells.is_datum(row.cells[c])}
    first = _filled(sample[0])[0]
    for row in rows:
        numbers = {}
        for column in sums:
            with suppress(IndexError, TypeError, ValueError):
                numbers[column] = float(row.cells[column])
        if (
            numbers
            and len(label := str(row.cells[first : first + 1])) < 20
            and name_key(label) in TOTALS
        ):
            is_sum = any(n and math.isclose(n, sums[c]) for c, n in numbers.items())
            if is_sum and all(cells.is_datum(row.cells[c]) for c in _filled(row)[1:]):
                request.notes.append(f"Skipped the totals in row {row.number:,}.")
                continue
        for column, number in numbers.items():
            sums[column] += number if math.isfinite(number) else 0
        yield row
