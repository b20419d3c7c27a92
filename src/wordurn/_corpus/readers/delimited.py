"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain, islice, pairwise

from wordurn._core.errors import InputError
from wordurn._corpus import limits
from wordurn._corpus.readers import files
from wordurn._corpus.readers.columns import names_text
from wordurn._corpus.readers.request import Request, Row
from wordurn._corpus.wording import option

_SEPARATORS = "\t;|,"  # On a tie, the one least likely to be punctuation wins.
_NO_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?\s*', re.I)
R_HEADER = re.compile(r'"[^"]*"( "[^"]*")+\n')
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def delimited_rows(request: Request, default: str = ",") -> Iterator[Row]:
    # The limit is global, and stops at 131,072 characters unless raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT_CHARACTERS))
    head = files.first_lines(request.path, request.encoding)
    hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
    separator = request.separator or (hint[1] if hint else _find_separator(request, head, default))
    separator = _SEPARATOR_NAMES.get(separator, separator)
    if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
        raise request.error(f"separator must be one character, such as ';', not {separator!r}.")
    request.separator = separator
    if _is_from_r(head, separator):
        return _r_rows(request, separator)
    if _escapes_quotes(head, separator):
        return _parse(request, separator, backslashes=True)
    literal = separator == "\t" and request.format != "csv" and _quotes_are_literal(request)
    rows = _split_lines(request) if literal else _parse(request, separator)
    return (row for row in rows if not (hint and row.number == 1))


def _is_from_r(head: list[str], separator: str) -> bool:
    """R's write.table starts each row with its name, and leaves that column out of the header."""
    with suppress(csv.Error):
        lines = (line.replace('\\"', '""') for line in head if line.strip())
        names, *rows = [*islice(csv.reader(lines, delimiter=separator), 100)] or [[]]
        rows = rows[: max(2, len(rows) - 1)]  # The last may be cut.
        quoted = len(head) > 1 and head[0].strip()[-1:] == head[0][0] == head[1][0] == '"'
        return (
            {len(row) for row in rows} == {len(names) + 1}
            and len({row[0] for row in rows}) == len(rows)
            and (quoted or (separator == "\t" and len(names) > 1 and rows[0][0] == "1"))
            and any(row[-1] for row in rows)
            and head[0].count('"') in (0, 2 * len(names))
        )
    return False


def _escapes_quotes(head: list[str], separator: str) -> bool:
    """Whether a quote in a text has a backslash before it, as R's write.table puts one."""
    every_name_quoted = head and all(map(_QUOTED.fullmatch, head[0].strip().split(separator)))
    inside = re.compile(rf'\\"[^"\n{re.escape(separator)}]')  # where no field can end
    return bool(every_name_quoted) and any(map(inside.search, head))


def _r_rows(request: Request, separator: str) -> Iterator[Row]:
    rows = _parse(request, separator, backslashes=True)
    header = next(rows)
    request.header_row = header.number if request.header_row is None else request.header_row
    return chain([Row(header.number, ["", *header.cells])], rows)


def _find_separator(request: Request, head: list[str], default: str) -> str:
    """The separator that splits the header, or else the most rows into as many fields."""

    def score(separator: str) -> tuple[bool, float]:
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows += filter(None, csv.reader(head, delimiter=separator, skipinitialspace=True))
        widths = Counter(len(row) for row in rows if len(row) > 1 or row[0].strip())
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        splits_header = any(
            len(row) > 1 and names_text(request, row) and (len(row) == width or number == 0)
            for number, row in enumerate(rows[:10])
        )
        return splits_header, count / widths.total() if width > 1 else 0

    if head and R_HEADER.fullmatch(head[0]):
        return " "
    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] > (False, 0.5):
        return best
    # Below a lone column name, commas are punctuation, with or without quotes.
    return _NO_SEPARATOR if head and names_text(request, [head[0]]) else default


def _parse(request: Request, separator: str, backslashes: bool = False) -> Iterator[Row]:
    # The reader would take a line of spaces for an empty field.
    lines = files.read_lines(request.path, request.encoding)
    lines = (line if line.strip(" \n") else "\n" for line in lines)
    if backslashes:
        lines = (line.replace('\\"', '""') for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=True)
    number = 1
    try:
        for cells in reader:
            yield Row(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise request.error(
            f"a quoted text that starts here does not end properly ({error}). The file may be "
            'cut short. A quote inside a quoted text must be doubled, as "".',
            number,
        ) from None


def _quotes_are_literal(request: Request) -> bool:
    """Whether each line is a row, in which a quote is just a character, as is usual with tabs."""
    width, unclosed = 0, None
    for row, below in pairwise(chain(_split_lines(request, str), [Row(0, [])])):
        width = width if width > 1 else len(row.cells)  # A title has no tabs.
        if len(row.cells) != width and row.cells[width:] != [""]:  # A tab may end each row.
            return False
        opens = [cell.startswith('"') and cell.count('"') % 2 == 1 for cell in row.cells]
        if unclosed is None and any(opens):
            unclosed = row, below, opens
    if width < 2 or unclosed is None:
        return width > 1
    with suppress(InputError):
        if {len(row.cells) for row in _parse(request, "\t") if len(row.cells) > 1} == {width}:
            # Both readings fit. If the next line is not shaped like a row, it continues the text.
            row, below, opens = unclosed
            pairs = zip(row.cells, below.cells, opens, strict=False)
            if any(_shape(a) != _shape(b) for a, b, is_open in pairs if not is_open):
                return False
            request.doubt(
                f"took the quote on line {row.number:,} for a plain character. If it opens a text "
                f"of several lines, set {option('format')} to csv."
            )
    return True


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", cell))


def _unquote(cell: str) -> str:
    match = _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell


def _split_lines(request: Request, unquote: Callable[[str], str] = _unquote) -> Iterator[Row]:
    for number, line in enumerate(files.read_lines(request.path, request.encoding), 1):
        if line.strip():
            yield Row(number, [unquote(cell) for cell in line.rstrip("\n").split("\t")])
