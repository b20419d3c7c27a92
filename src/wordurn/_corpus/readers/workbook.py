"""Excel workbooks, through openpyxl."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

from wordurn._core.errors import InputError
from wordurn._corpus import limits
from wordurn._corpus.readers.cells import is_blank
from wordurn._corpus.readers.columns import names_text
from wordurn._corpus.readers.request import Request, Row, listed, option

_SHEET_ROWS = 1_048_576  # Excel's own limit
_BATCH = 1_000


@contextmanager
def _openpyxl_faults(request: Request) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # It warns about styles and extensions, which no reader of values needs.
            warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # A damaged workbook can raise almost anything.
        raise request.error(
            f"this is not a readable .xlsx workbook ({error}). "
            "It may be damaged or have a password."
        ) from None


def workbook_rows(request: Request) -> Iterator[Row]:
    import openpyxl

    with request.path.open("rb") as file:
        with _openpyxl_faults(request):
            with zipfile.ZipFile(file) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            limits.require_expansion(unpacked, request.path.stat().st_size, str(request.path))
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            yield from _rows(request, _choose_sheet(request, book.worksheets))


def _rows(request: Request, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some writers declare a wrong size.
    rows = enumerate(sheet.iter_rows(values_only=True), 1)
    while True:
        with _openpyxl_faults(request):
            batch = list(islice(rows, _BATCH))
        if not batch:
            return
        limits.require_within(batch[-1][0], _SHEET_ROWS, "rows or more", str(request.path))
        yield from (Row(n, list(cells)) for n, cells in batch if not all(map(is_blank, cells)))


def _choose_sheet(request: Request, sheets: list[Any]) -> Any:
    titles = listed(sheet.title for sheet in sheets)
    if request.sheet is not None:
        for sheet in sheets:
            if sheet.title.strip().casefold() == str(request.sheet).strip().casefold():
                return sheet
        raise request.error(f"there is no sheet {request.sheet!r}. The sheets are {titles}.")
    if len(sheets) == 1:
        return sheets[0]
    heads = {s: list(islice(_rows(request, s), 30)) for s in sheets if s.sheet_state == "visible"}
    filled = [sheet for sheet, head in heads.items() if head]
    tables = [sheet for sheet in filled if len(heads[sheet]) > 2]
    named = [s for s in filled if any(names_text(request, row.cells) for row in heads[s])]
    candidates = named or tables or filled
    if not candidates:
        raise request.error("every sheet is empty.")
    if len(candidates) > 1:
        raise request.error(
            f"the documents could be on any of the sheets {listed(s.title for s in candidates)}. "
            f"Choose with {option('sheet')}."
        )
    request.notes.append(f"Read the sheet {candidates[0].title!r}, of {titles}.")
    return candidates[0]
