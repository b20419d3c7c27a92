"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from wordurn._corpus import limits
from wordurn._corpus.readers import files
from wordurn._corpus.readers.columns import names_text
from wordurn._corpus.readers.request import Request, Row

_SEPARATORS = "\t;|,"  # On a tie, the one least likely to be punctuation wins.
_NO_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?\s*', re.I)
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
    literal = separator == "\t" and _one_row_a_line(request)
    rows = _split_lines(request) if literal else _parse(request, separator)
    return (row for row in rows if not (hint and row.number == 1))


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

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] > (False, 0.5):
        return best
    # Below a lone column name, commas are punctuation, with or without quotes.
    return _NO_SEPARATOR if head and names_text(request, [head[0]]) else default


def _parse(request: Request, separator: str) -> Iterator[Row]:
    # The reader would take a line of spaces for an empty field.
    lines = files.read_lines(request.path, request.encoding)
    lines = (line if line.strip(" \n") else "\n" for line in lines)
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


def _one_row_a_line(request: Request) -> bool:
    """Whether all lines below any title have as many tabs. A quote is then just a character."""
    expected = 0
    for line in files.read_lines(request.path, request.encoding):
        if line.strip():
            expected = expected or line.count("\t")
            if line.count("\t") != expected:
                return False
    return expected > 0


def _split_lines(request: Request) -> Iterator[Row]:
    def unquote(cell: str) -> str:
        match = _QUOTED.fullmatch(cell)
        return match[1].replace('""', '"') if match else cell

    for number, line in enumerate(files.read_lines(request.path, request.encoding), 1):
        if line.strip():
            yield Row(number, [unquote(cell) for cell in line.rstrip("\n").split("\t")])
