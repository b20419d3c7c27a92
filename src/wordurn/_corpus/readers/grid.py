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

from wordurn._corpus.readers import cells
from wordurn._corpus.readers.cells import is_blank
from wordurn._corpus.readers.columns import SAMPLE_ROWS, name_key, names_text, word_count
from wordurn._corpus.readers.request import Record, Request, Row
from wordurn._corpus.wording import listed, option, quoted

type DatumTest = Callable[[object], bool]

TOTALS = {"total", "totals", "grandtotal", "sum"}

_TITLE_ROWS = 30  # a header further down needs header_row
_CHOICE = f"Set {option('header_row')} to the header's row, or to 0 if there is none."
_USUAL_NAME = re.compile(
    "(doc(ument)?|text|file)?id|answer|author|category|class|country|date|feedback|file(name)?|"
    "group|label|name|notes|party|question|source|speaker|time(stamp)?|title|url|user|year|unnamed0"
)
_FORMULA_ERRORS = {"#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
# What Qualtrics and SurveyMonkey write in their further header rows.
_SURVEY_HEADER = re.compile(r'\{"ImportId":.*|Response ?ID|Start Date|Open-Ended Response')


def grid_records(request: Request, rows: Iterable[Row]) -> Iterator[Record]:
    """The rows of a table of documents."""
    has_header, numbered = read_grid(request, rows)
    start, names = [record for _, record in islice(numbered, SAMPLE_ROWS)], {}
    if not has_header:
        words = [sum(word_count(record.get(name)) for record in start) for name in start[0]]
        by_number = re.search(r"\b[0-9]+\b", f"{request.text_column} {request.id_column}")
        if len(words) == 3 and max(words[:2]) <= min(3 * len(start), words[2]) and not by_number:
            request.notes.append("There is no header, so the columns are id, label and text.")
            names = dict(zip(start[0], ("id", "label", "text"), strict=True))
        elif request.header_row is None:
            request.doubt(f"the first row looks like data, so the columns are 1, 2... {_CHOICE}")
    for record in chain(start, (record for _, record in numbered)):
        yield {names.get(name, name): cell for name, cell in record.items()} if names else record


def read_grid(
    request: Request, rows: Iterable[Row], is_datum: DatumTest = cells.is_datum
) -> tuple[bool, Iterator[tuple[int, Record]]]:
    """Whether there is a header, and each row with its number. Else columns are "1", "2"..."""
    # A lone "" is how a table of one column writes an empty text.
    remaining = (r for r in rows if r.cells == [""] or not all(map(is_blank, r.cells)))
    head = list(islice(remaining, SAMPLE_ROWS + (request.header_row or 0)))
    sample = [row for row in head if row.cells != [""]]
    if not sample:
        raise request.no_rows("the table is empty.")
    top, has_header = _find_header(request, sample, is_datum)
    header, data = sample[top] if has_header else None, sample[top + has_header :]
    further = [n for n, row in enumerate(data[:2], 1) if header and _is_survey_header(row)]
    request.holds_text = bool(further) or not has_header
    if further:
        request.notes.append("Skipped the further header rows of a survey's export.")
    if not (data := data[max(further, default=0) :]):
        raise request.no_rows("the table has a header but no rows.")
    names = _names(request, header, {column for row in data for column in _filled(row)})
    above = max((row.number for row in sample[: -len(data)]), default=0)
    body = (row for row in chain(head, remaining) if row.number > above)
    return has_header, _records(request, _without_totals(request, body, data), header, names)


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
    # A title is narrower than the table, or a comment, or set apart by a blank row.
    usual = max(Counter(map(len, map(_filled, rows))).items(), key=lambda item: item[::-1])[0]
    # R and pandas give their first column no name.
    sizes = [len(_filled(row)) + (_filled(row)[0] == 1 > _filled(rows[-1])[0]) for row in rows]
    rest = [n for n, row in enumerate(rows) if not str(row.cells[0]).startswith(("# ", "```"))]
    wide = [n for n in rest[:_TITLE_ROWS] if sizes[n] >= usual] or [0]
    asked = range(len(rows))[:_TITLE_ROWS] if request.text_column else ()
    top = next((n for n in asked if names_text(request, rows[n].cells)), None)
    verdict: bool | None = top is not None
    if top is None:
        verdicts = {n: _is_header(request, rows[n : n + 100], is_datum) for n in wide[:4]}
        headers = [n for n in verdicts if verdicts[n]]
        named = (n for n in headers if names_text(request, rows[n].cells))
        # Without such a name, what is passed over must stand apart and hold no data.
        later = headers if usual == 1 or wide[0] not in headers else []
        apart = (n for n in later if n and rows[n].number > rows[n - 1].number + 1)
        clear = (n for n in apart if not any(map(is_datum, rows[n - 1].cells[:usual])))
        top = next(chain(named, clear, wide))
        verdict = verdicts[top]
    row = rows[top]
    if verdict is None:  # Only its length can suggest a header.
        longest, *below = (max(map(word_count, each.cells)) for each in rows[top : top + 100])
        verdict = (longest <= min(3, max(1, median(below or [0]) / 2))) or None
        if verdict and request.text_column != ():  # Metadata is useless without a header.
            request.doubt(f"took row {row.number} for the header, though it may be data. {_CHOICE}")
    if verdict is None or (not verdict and (rest[:1] != [top] or request.text_column == ())):
        raise request.error(f"this could be the header or data. {_CHOICE}", row.number, "row")
    if top > wide[0] and not all(map(is_datum, rows[-1].cells)):
        request.doubt(f"skipped the rows above row {row.number}, which could be data. {_CHOICE}")
    elif top:
        request.notes.append(f"Skipped what stands above row {row.number}.")
    return top, verdict


def _is_header(request: Request, rows: list[Row], is_datum: DatumTest) -> bool | None:
    """Whether the first row differs in kind from those below it, or None if nothing shows."""
    (row, *below), unlike, alike = rows, 0, 0
    for column in _filled(row):
        cell = row.cells[column]
        others = [c for r in below if r.cells != row.cells for c in r.cells[column : column + 1]]
        others = [other for other in others if not is_blank(other)]
        is_usual = bool(_USUAL_NAME.fullmatch(name_key(str(cell)[:50])))
        if others and 2 * sum(map(is_datum, others)) >= len(others):
            alike += is_datum(cell)
            unlike += (not is_datum(cell)) + is_usual
        elif names_text(request, [cell]) or (is_usual and cell not in others):
            unlike += 2 if cell == "text" else 1
        elif cell in others or (is_datum(cell) and not others):
            alike += 1
        elif word_count(cell) > 3 and not str(cell).endswith("?"):  # as a survey names its columns
            alike += max(map(word_count, others), default=0) >= 3
    is_indexed = unlike and is_blank(row.cells[0])  # After a saved index, names may be numbers.
    is_survey = any(map(_is_survey_header, below[:1]))
    if unlike > alike or is_indexed or is_survey or not (below or alike):
        return True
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
        label = str(row.cells[first : first + 1])
        if numbers and len(label) < 20 and name_key(label) in TOTALS:
            is_sum = any(n and math.isclose(n, sums[c]) for c, n in numbers.items())
            if is_sum and all(cells.is_datum(row.cells[c]) for c in _filled(row)[1:]):
                request.notes.append(f"Skipped the totals in row {row.number:,}.")
                continue
        for column, number in numbers.items():
            sums[column] += number if math.isfinite(number) else 0
        yield row
