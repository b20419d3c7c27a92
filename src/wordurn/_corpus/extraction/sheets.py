"""The cells of Excel and OpenDocument workbooks, through calamine."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring

from wordurn._corpus import limits
from wordurn._corpus.extraction.office import attribute, links, open_archive

type Span = tuple[tuple[int, int], tuple[int, int]]  # the first and last cell, counted from 0
# The filled rows by their numbers from 1, and those with a cell that has no value to read.
type Sheet = tuple[dict[int, list[Any]], list[int]]

# A cell with an error, or with a formula that was never computed. Calamine reads both as empty.
_LOST = re.compile(
    rb"""<c\ r="([A-Z]+)([0-9]+)" (?: [^<>]*\ t="e"
       | (?![^<>]*\ t="str")[^<>]*><f[^<>]*>(?:[^<>]*</f>)?(?:<v\ ?/>|<v></v>)?</c> )""",
    re.VERBOSE,
)


def read_sheets(path: Path, wanted: str | None) -> dict[str, Sheet | None]:
    """Every sheet by its title. Only the wanted one is read, or else those that are visible."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    archive = open_archive(path) if zipfile.is_zipfile(path) else None
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets: dict[str, Sheet | None] = {}
    for about in book.sheets_metadata:
        if wanted is None:
            is_read = about.visible == SheetVisibleEnum.Visible
        else:
            is_read = about.name.strip().casefold() == wanted.strip().casefold()
        if about.typ == SheetTypeEnum.WorkSheet:
            sheets[about.name] = _sheet(path, book, about.name, archive) if is_read else None
    return sheets


def _sheet(path: Path, book: Any, title: str, archive: zipfile.ZipFile | None) -> Sheet:
    parts = archive.namelist() if archive else []
    sheet = book.get_sheet_by_name(title, load_merged_cells="content.xml" not in parts)
    cells = sheet.to_python(skip_empty_area=False) if sheet.end else []
    filled = {number: row for number, row in enumerate(cells, 1) if row.count("") < len(row)}
    # A workbook stores a repeated text or row once, so it can expand without bound.
    size = sum(100 + sum(8 + len(str(cell)) for cell in row) for row in filled.values())
    limits.require_expansion(size, path.stat().st_size, str(path))
    lost: list[int] = []
    if archive and "content.xml" in parts:
        merged = list(_open_document_spans(archive, title, lost))
    else:
        merged = sheet.merged_cell_ranges or []
    if archive and "xl/workbook.xml" in parts:
        listed = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        link = next(attribute(each, "id") for each in listed if each.get("name") == title)
        source = archive.read(links(archive, "xl/workbook.xml", "Id")[str(link)])
        lost = [int(row) for _, row in _LOST.findall(source)]
    for (top, column), (bottom, _) in merged:
        for number in range(top + 2, min(bottom + 1, len(cells)) + 1):
            if column < len(filled.get(number, ())):
                filled[number][column] = cells[top][column]
    return {number: list(map(_whole, row)) for number, row in filled.items()}, lost


def _whole(cell: Any) -> Any:
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 2**53 else cell


def _open_document_spans(archive: zipfile.ZipFile, title: str, lost: list[int]) -> Iterator[Span]:
    """The merged cells, which calamine does not give. It adds to `lost` on the way."""
    tables = fromstring(archive.read("content.xml")).iterfind(".//{*}table")
    table, row = next(table for table in tables if attribute(table, "name") == title), 0
    for element in table.iterfind(".//{*}table-row"):
        column = 0
        for cell in element:
            given = {name.rpartition("}")[2]: value for name, value in cell.items()}
            if (span := int(given.get("number-rows-spanned", 1))) > 1:
                yield (row, column), (row + span - 1, column)
            is_unstored = "formula" in given and "value-type" not in given and not len(cell)
            if is_unstored or given.get("value-type") == "error":
                lost.append(row + 1)
            column += int(given.get("number-columns-repeated", 1))
        row += int(attribute(element, "number-rows-repeated") or 1)
