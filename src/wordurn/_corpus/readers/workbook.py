"""The sheet of a workbook that holds the table."""

from collections.abc import Iterator
from itertools import islice, starmap

from wordurn._corpus.extraction.sheets import read_sheets
from wordurn._corpus.readers.columns import names_text
from wordurn._corpus.readers.request import Request, Row
from wordurn._corpus.wording import listed, option


def workbook_rows(request: Request) -> Iterator[Row]:
    wanted = None if request.sheet is None else str(request.sheet)
    kind = "a readable .xlsx, .xls or .ods workbook"
    every = request.extract(kind, read_sheets, request.path.absolute(), wanted)
    if wanted is not None and not any(every.values()):
        raise request.error(f"there is no sheet {wanted!r}. The sheets are {listed(every)}.")
    sheets = {title: sheet for title, sheet in every.items() if sheet and sheet[0]}
    tops = {title: list(islice(rows.values(), 30)) for title, (rows, _) in sheets.items()}
    named = [title for title in tops if any(names_text(request, row) for row in tops[title])]
    candidates = named or [title for title in tops if len(tops[title]) > 2] or list(sheets)
    if not candidates:
        raise request.error("there is no sheet with anything on it.")
    if len(candidates) > 1:
        raise request.error(f"set {option('sheet')} to one of the sheets {listed(candidates)}.")
    rows, lost = sheets[candidates[0]]
    if len(every) > 1 and wanted is None:
        request.notes.append(f"Read the sheet {candidates[0]!r}, of {listed(every)}.")
    if lost:
        numbers = listed(dict.fromkeys(lost))
        request.doubt(f"errors, and formulas with no stored value, are empty, in rows {numbers}.")
    return starmap(Row, rows.items())
