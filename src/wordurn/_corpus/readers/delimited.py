"""CSV and its relatives. The csv module splits them, as pandas would pad a row that is cut."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from wordurn._core.errors import InputError
from wordurn._corpus import limits
from wordurn._corpus.readers.columns import names_text
from wordurn._corpus.readers.request import Request, Row
from wordurn._corpus.wording import option

R_HEADER = re.compile(r'"[^"]*"( "[^"]*")+\n')
_SEPARATORS = "\t;|,"  # On a tie, the one least likely to be punctuation wins.
_NO_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?\s*', re.I)
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def delimited_rows(request: Request) -> Iterator[Row]:
    # The limit is global, and stops at 131,072 characters unless raised.
    csv.field_size_limit(max(csv.field_size_limit(), limits.DOCUMENT_CHARACTERS))
    head = request.head() or [""]
    hint = _EXCEL_HINT.fullmatch(head[0])
    separator = request.separator or (hint[1] if hint else _find_separator(request, head))
    separator = request.separator = _SEPARATOR_NAMES.get(separator, separator)
    if not isinstance(separator, str) or len(separator) != 1 or separator in '"\r\n':
        raise request.error(f"separator must be one character, such as ';', not {separator!r}.")
    # R's write.table quotes every name, and puts a backslash before a quote inside a text.
    is_r = all(map(_QUOTED.fullmatch, head[0].strip().split(separator)))
    backslashes = is_r and bool(re.search(rf'\\"[^"\n{re.escape(separator)}]', "".join(head)))
    rows: Iterator[Row]
    if separator == "\t" and not is_r and _quotes_are_literal(request):
        rows = (Row(n, [_unquoted(cell) for cell in cells]) for n, cells in _split_lines(request))
    else:
        rows = _parse(request, backslashes)
    rows = (row for row in rows if row.cells and not (hint and row.number == 1))
    start = list(islice(rows, 100))
    # It also starts each row with its name, and leaves that column out of the header.
    if len(start) > 1 and {len(row.cells) for row in start[1:]} == {len(start[0].cells) + 1}:
        is_numbered = separator == "\t" and len(start[0].cells) > 1 and start[1].cells[0] == "1"
        if is_numbered or (is_r and head[1:2] and head[1].startswith('"')):
            start[0].cells.insert(0, "")
            request.header_row = 1 if request.header_row is None else request.header_row
    return chain(start, rows)


def _find_separator(request: Request, head: list[str]) -> str:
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

    if R_HEADER.fullmatch(head[0]):
        return " "
    best = max(_SEPARATORS, key=score)
    if score(best) > (False, 0.5):
        return best
    if names_text(request, [head[0]]):  # Below a lone column name, commas are punctuation.
        return _NO_SEPARATOR
    return "\t" if request.format == "tsv" or {".tsv", ".tab"} & {*request.path.suffixes} else ","


def _parse(request: Request, backslashes: bool = False) -> Iterator[Row]:
    # The reader would take a line of spaces for an empty field.
    lines = (line if line.strip(" \n") else "\n" for _, line in request.lines())
    if backslashes:
        lines = (line.replace('\\"', '""') for line in lines)
    separator, number = str(request.separator), 1
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=True)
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
    width, unclosed = 0, 0
    for number, cells in _split_lines(request):
        width = width if width > 1 else len(cells)  # A title has no tabs.
        if request.format == "csv" or (len(cells) != width and cells[width:] != [""]):
            return False
        if any(cell.startswith('"') and cell.count('"') % 2 for cell in cells):
            unclosed = unclosed or number
    widths = set()
    with suppress(InputError):
        if unclosed and width > 1 and request.format is None:
            widths = {len(row.cells) for row in _parse(request) if len(row.cells) > 1}
    if widths == {width}:
        choice = "csv if this quote opens a text of several lines, and otherwise to tsv"
        raise request.error(f"set {option('format')} to {choice}.", unclosed)
    return width > 1


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _split_lines(request: Request) -> Iterator[Row]:
    return (Row(n, line.rstrip("\n").split("\t")) for n, line in request.lines() if line.strip())
