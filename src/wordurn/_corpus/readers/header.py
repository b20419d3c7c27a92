"""Where a table starts below any title, and whether its first row names the columns."""

from collections import Counter
from collections.abc import Callable
from statistics import median

from wordurn._corpus.readers.cells import is_blank
from wordurn._corpus.readers.columns import is_text_name, is_usual_name, names_text, word_count
from wordurn._corpus.readers.request import Request, Row
from wordurn._corpus.wording import option

type DatumTest = Callable[[object], bool]

_TITLE_ROWS = 30  # a header further down needs header_row
_NAME_WORDS = 3


def filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row.cells) if not is_blank(cell)]


def find_header(request: Request, rows: list[Row], is_datum: DatumTest) -> tuple[int, bool]:
    """The position of the table's first row among `rows`, and whether it is a header."""
    if request.header_row == 0:
        return 0, False
    if request.header_row is not None:
        numbers = [row.number for row in rows]
        if request.header_row not in numbers:
            raise request.error(f"row {request.header_row} is empty, so it cannot be the header.")
        return numbers.index(request.header_row), True
    top = _top(request, rows, is_datum)
    row = rows[top]
    if request.text_column and names_text(request, row.cells):
        return top, True
    verdict = _is_header(row, rows[top + 1 :], is_datum)
    if verdict is None and request.text_column != ():  # Metadata is useless without a header.
        verdict = _is_short_enough(request, row, rows[top + 1 :])
    if verdict is not False:
        return top, True
    # With no header to mark the start, a title is only what cannot be a row.
    fits = (len(other.cells) > filled(row)[-1] and not _is_comment(other) for other in rows[:top])
    return [*fits, True].index(True), False


def _is_short_enough(request: Request, row: Row, below: list[Row]) -> bool:
    """Only its length suggests whether the row is a header, so the user is told or asked."""
    longest, *others = (max(map(word_count, each.cells)) for each in (row, *below[:100]))
    choice = f"Set {option('header_row')} to {row.number}, or to 0 if there is no header."
    if longest > _NAME_WORDS:
        raise request.error(f"this could be the header or data. {choice}", row.number, "row")
    if is_short := longest <= max(1, median(others or [0]) / 2):
        request.doubt(f"took row {row.number} for the header, though it could be data. {choice}")
    return is_short


def _is_comment(row: Row) -> bool:
    return len(filled(row)) == 1 and str(row.cells[0]).startswith(("# ", "```"))


def _top(request: Request, rows: list[Row], is_datum: DatumTest) -> int:
    """A title is narrower than the header, or a comment, or set apart by a blank row."""
    sizes = [len(filled(row)) for row in rows]
    usual = max(Counter(sizes).items(), key=lambda item: item[::-1])[0]
    starts, widest = [], 0
    for top, row in enumerate(rows[:_TITLE_ROWS]):
        if request.text_column and names_text(request, row.cells):
            return top
        if top and row.number > rows[top - 1].number + 1:
            widest = 0
        if not _is_comment(row):
            if sizes[top] > widest and sizes[:top].count(usual) <= 3:
                starts.append(top)
            widest = max(widest, sizes[top])
    headers = [top for top in starts if _is_header(rows[top], rows[top + 1 :], is_datum)]
    # R and pandas give their first column no name.
    indexed = not is_blank(rows[-1].cells[0])
    wide = (top for top in starts if sizes[top] + indexed * is_blank(rows[top].cells[0]) >= usual)
    first = next(wide, sizes.index(usual))
    for top in headers:
        if names_text(request, rows[top].cells) and sizes[top] >= usual:
            return top
    if first + 1 in headers and usual == 1 and not is_datum(rows[first].cells[0]):
        return first + 1
    # A header with too few fields is no title, and the rows below it are refused.
    is_short = first - 1 in headers and first not in headers and len(rows[first - 1].cells) < usual
    return first - (is_short and rows[first - 1].number + 1 == rows[first].number)


def _is_header(row: Row, below: list[Row], is_datum: DatumTest) -> bool | None:
    """Whether the row differs in kind from those below it, or None if nothing shows."""
    unlike = alike = sentences = named = 0
    below = [other for other in below[:100] if other.cells != row.cells]
    for column in filled(row):
        cell = row.cells[column]
        others = [r.cells[column] for r in below if column < len(r.cells)]
        others = [other for other in others if not is_blank(other)]
        if others and 2 * sum(map(is_datum, others)) >= len(others):
            alike += is_datum(cell)
            unlike += (not is_datum(cell)) + is_usual_name(cell)
        elif is_text_name(cell) and median([*map(word_count, others)] or [0]) >= _NAME_WORDS:
            named += 1
        elif cell in others or (is_datum(cell) and not others):
            alike += not is_text_name(cell)
        else:
            unlike += is_usual_name(cell)
            # A survey names its columns by questions.
            questions = [value for value in (cell, *others) if str(value).endswith("?")]
            is_prose = min(word_count(cell) - 1, max(map(word_count, others), default=0)) >= 3
            sentences += is_prose and questions != [cell]
    if is_blank(row.cells[0]) and (unlike or named):
        alike = 0  # After a saved index, names may be numbers.
    if named:  # In "5,Review" it may be a document of one word.
        return True if unlike or not alike or "text" in row.cells else None
    if unlike > alike + sentences or not (below or alike or sentences):
        return True
    return False if alike or sentences > unlike else None
