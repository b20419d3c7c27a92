"""Excel and OpenDocument workbooks, through calamine."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import IO, Any
from xml.etree import ElementTree

from wordurn._core.memory import require_memory
from wordurn._corpus import limits
from wordurn._corpus.readers import files
from wordurn._corpus.readers.cells import cell_name, is_blank
from wordurn._corpus.readers.columns import names_text
from wordurn._corpus.readers.request import Request, Row
from wordurn._corpus.wording import listed, option

type Place = tuple[int, int]  # a row and a column, from 0

_CELL_BYTES = 48  # Calamine allocates the whole rectangle, and cannot survive a lack of memory.
_REFERENCE = re.compile(r"([A-Z]+)([0-9]+)")


@dataclass
class _Unreported:
    """What calamine does not tell of a sheet."""

    errors: dict[Place, str] = field(default_factory=dict)
    unstored: list[Place] = field(default_factory=list)  # formulas that were never computed
    merged: list[tuple[Place, Place]] = field(default_factory=list)
    has_merged: bool = False  # Calamine gives the merged cells of all but OpenDocument.
    height: int = 0
    width: int = 0


def workbook_rows(request: Request) -> Iterator[Row]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with request.faults("a readable .xlsx, .xls or .ods workbook"), ExitStack() as stack:
        archive = None
        if zipfile.is_zipfile(request.path):
            archive = stack.enter_context(files.open_archive(request.path))
        book = CalamineWorkbook.from_filelike(stack.enter_context(request.path.open("rb")))
        sheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        titles = [sheet.name for sheet in sheets]
        if request.sheet is None:
            wanted = [s.name for s in sheets if s.visible == SheetVisibleEnum.Visible]
        else:
            key = str(request.sheet).strip().casefold()
            wanted = [title for title in titles if title.strip().casefold() == key][:1]
            if not wanted:
                raise request.error(
                    f"there is no sheet {request.sheet!r}. The sheets are {listed(titles)}."
                )
        facts = {title: _scan(request, archive, title) for title in wanted}
        rows = {title: _rows(book, title, facts[title]) for title in wanted}
    title = _choose_sheet(request, rows)
    if len(titles) > 1 and request.sheet is None:
        request.notes.append(f"Read the sheet {title!r}, of {listed(titles)}.")
    if unstored := facts[title].unstored:
        request.doubt(
            f"these cells are read as empty, because their formulas have no stored value: "
            f"{listed(cell_name(row + 1, column) for row, column in unstored)}. "
            "Open the workbook in a spreadsheet, and save it."
        )
    if tall := sum(first[0] < last[0] for first, last in facts[title].merged):
        request.notes.append(f"Cells merged down a column give each row their value: {tall:,}.")
    return iter(rows[title])


def _rows(book: Any, title: str, facts: _Unreported) -> list[Row]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=not facts.has_merged)
    cells = sheet.to_python(skip_empty_area=False) if sheet.end else []
    if not facts.has_merged:
        facts.merged = sheet.merged_cell_ranges
    for (row, column), error in facts.errors.items():
        if row < len(cells) and column < len(cells[row]):
            cells[row][column] = error
    for (top, column), (bottom, _) in facts.merged:
        for row in cells[top + 1 : bottom + 1]:
            if column < len(row) and not all(map(is_blank, row)):
                row[column] = cells[top][column]
    return [
        Row(
            number,
            [
                int(c) if isinstance(c, float) and c.is_integer() and abs(c) < 2**53 else c
                for c in row
            ],
        )
        for number, row in enumerate(cells, 1)
        if not all(map(is_blank, row))
    ]


def _choose_sheet(request: Request, rows: dict[str, list[Row]]) -> str:
    filled = [title for title in rows if rows[title]]
    tables = [title for title in filled if len(rows[title]) > 2]
    named = [t for t in filled if any(names_text(request, row.cells) for row in rows[t][:30])]
    candidates = named or tables or filled
    if not candidates:
        raise request.error("there is no sheet with anything on it.")
    if len(candidates) > 1:
        raise request.error(
            f"the data could be on any of the sheets {listed(candidates)}. "
            f"Choose with {option('sheet')}."
        )
    return candidates[0]


def _scan(request: Request, archive: zipfile.ZipFile | None, title: str) -> _Unreported:
    facts = _Unreported()
    if archive is None:
        return facts
    if "content.xml" in archive.namelist():
        with archive.open("content.xml") as file:
            _scan_ods(file, title, facts)
    elif "xl/workbook.xml" in archive.namelist():
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        link = next(_attributes(sheet)["id"] for sheet in sheets if sheet.get("name") == title)
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(item.attrib["Target"] for item in links if item.get("Id") == link)
        with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as file:
            _scan_xlsx(file, facts)
    size, what = facts.height * facts.width, f"The sheet {title!r} of {request.path}"
    limits.require_within(size, limits.SHEET_CELLS, "cells up to its last filled one", what)
    require_memory(_CELL_BYTES * size, f"Reading {size:,} cells", "Save the sheet as CSV.")
    return facts


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}


def _scan_xlsx(file: IO[bytes], facts: _Unreported) -> None:
    row = -1
    for _, element in ElementTree.iterparse(file):
        if not element.tag.endswith("}row"):
            continue
        namespace = element.tag.removesuffix("row")
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element:
            column += 1
            if reference := _REFERENCE.fullmatch(cell.get("r", "")):
                letters = enumerate(reversed(reference[1]))
                column = sum((ord(letter) - 64) * 26**power for power, letter in letters) - 1
                row = int(reference[2]) - 1
            if len(cell):
                facts.height, facts.width = max(facts.height, row + 1), max(facts.width, column + 1)
                value = cell.findtext(f"{namespace}v")
                if cell.get("t") == "e":
                    facts.errors[row, column] = value or "#N/A"
                elif (
                    not value and cell.find(f"{namespace}f") is not None and cell.get("t") != "str"
                ):
                    facts.unstored.append((row, column))
        element.clear()


def _scan_ods(file: IO[bytes], title: str, facts: _Unreported) -> None:
    tables = ElementTree.parse(file).iterfind(".//{*}table")
    table = next(table for table in tables if _attributes(table).get("name") == title)
    row, facts.has_merged = 0, True
    for element in table.iterfind(".//{*}table-row"):
        column, height = 0, int(_attributes(element).get("number-rows-repeated", 1))
        for cell in element:
            given = _attributes(cell)
            width = int(given.get("number-columns-repeated", 1))
            if len(cell) or "value-type" in given:
                facts.height, facts.width = row + height, max(facts.width, column + width)
            if (span := int(given.get("number-rows-spanned", 1))) > 1:
                facts.merged.append(((row, column), (row + span - 1, column)))
            if given.get("value-type") == "error":
                facts.errors[row, column] = "".join(cell.itertext())
            elif "formula" in given and "value-type" not in given and not len(cell):
                facts.unstored.append((row, column))
            column += width
        row += height
