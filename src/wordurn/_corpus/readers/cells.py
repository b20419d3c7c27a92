"""Metadata that arrives as text: numbers, dates and truth values get their types.

A column whose meaning is in doubt stays text, with a warning. No value is guessed or lost.
"""

import datetime
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from wordurn._corpus.metadata import storable_column
from wordurn._corpus.readers.request import Request
from wordurn._corpus.texts import is_missing
from wordurn._corpus.wording import quoted
from wordurn._corpus.words import encodable

NUMBER = re.compile(r"[-+]?(?!0[0-9])([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
DATE = re.compile(
    r"([0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{2,4}|[0-9]{4}/[0-9]{1,2}/[0-9]"
    r"|[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{4}|[A-Za-z]{3,9} [0-9]{1,2}, [0-9]{4})"
    r"([ T][0-9]{1,2}:[0-9:.]+( ?[AP]M)?( ?(Z|UTC|[-+][0-9:]{2,5}))?)?"
)
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "nat", "-", "."}
_GROUPED = re.compile(r"-?[0-9]{1,3}([.,'\s][0-9]{3})+([.,][0-9]+)?|-?[0-9]+,[0-9]+")
_DECIMAL_POINT = re.compile(r"-?([0-9]+|[1-9][0-9]{0,2}([,' ][0-9]{3})+)(\.[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"-?([0-9]+|[1-9][0-9]{0,2}([.' ][0-9]{3})+)(,[0-9]+)?")
_EITHER_WAY = re.compile(r"0|-?[1-9][0-9]{0,2}([.,][0-9]{3})?")
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.])([0-9]{1,2})[-/.]([0-9]+)(.*)")
_OFFSET = r" ?(Z|UTC|[-+][0-9:]{2,5})"
_ZONE = re.compile(rf":.*{_OFFSET}$")
_CODE = re.compile(r"0[0-9]+|\+[0-9]{8,}")  # such as a postcode or a telephone number
_SERIAL_DATES = (10_000, 80_000)


class _DoubtError(Exception):
    """Why a column that looks like numbers or dates stays text."""


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))


def is_value(cell: object) -> bool:
    """Whether a cell is a number or a date."""
    if isinstance(cell, str):
        text = cell.strip()
        return len(text) < 50 and bool(NUMBER.fullmatch(text) or DATE.fullmatch(text))
    return isinstance(cell, int | float | datetime.date)


def is_datum(cell: object) -> bool:
    """Whether a cell is hardly a column's name: a value, however spelled, or a missing one."""
    text = str(cell).strip().lower()[:50]
    if is_value(cell) or text in _MISSING or text in ("true", "false"):
        return cell is not None
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


def cell_name(row: int, column: int) -> str:
    """As a spreadsheet has it. The row counts from 1, and the column from 0."""
    letters = ""
    while column >= 0:
        column, letter = divmod(column, 26)
        column, letters = column - 1, chr(65 + letter) + letters
    return f"{letters}{row}"


def typed_table(
    request: Request, columns: Mapping[str, Sequence[Any]], id_name: str | None
) -> pd.DataFrame | None:
    if not columns:
        return None
    typed = {
        name: _ids(values) if name == id_name else _typed(request, name, values)
        for name, values in columns.items()
    }
    return with_ids(request, pd.DataFrame(typed), id_name)


def with_ids(request: Request, table: pd.DataFrame, id_name: str | None) -> pd.DataFrame:
    if id_name is None:
        return table
    ids = storable_column(table[id_name])
    if ids.hasnans:
        problem = f"is empty for document {ids.isna().argmax()}"
    elif not ids.is_unique:
        problem = f"holds {quoted(ids[ids.duplicated()].iloc[0])} twice"
    else:
        request.has_ids = True
        return table.drop(columns=id_name).set_axis(pd.Index(ids))
    if request.id_column is not None:
        raise request.error(f"ids must be unique, but the column {id_name!r} {problem}.")
    request.notes.append(f"The column {id_name!r} {problem}, so it is metadata, not the ids.")
    return table


def _cleaned(values: Sequence[Any]) -> pd.Series:
    def clean(value: Any) -> Any:
        if isinstance(value, str):
            return unicodedata.normalize("NFC", encodable(value).strip()) or None
        return None if is_missing(value) else value

    return storable_column(pd.Series([clean(value) for value in values], dtype=object))


def _ids(values: Sequence[Any]) -> pd.Series:
    ids = _cleaned(values)
    if ids.dtype == "str" and not ids.hasnans and ids.str.fullmatch("0|-?[1-9][0-9]{0,17}").all():
        return ids.astype("int64")
    return ids


def _typed(request: Request, name: str, values: Sequence[Any]) -> pd.Series:
    column = _parsed(request, name, values)
    if column.dtype.kind not in "if" or column.isna().all():
        return column
    numbers = column.dropna().astype(float)
    if re.search("(?i)date|day$", name) and numbers.between(*_SERIAL_DATES).all():
        request.doubt(
            f"the column {name!r} stays numbers, though {numbers.iloc[0]:g} may be a "
            "spreadsheet's count of days. Write dates as 2024-01-31."
        )
    return with_whole_numbers(column)


def with_whole_numbers(column: pd.Series) -> pd.Series:
    """Spreadsheets, Stata and SPSS store ids and years as floats."""
    if column.dtype.kind == "f" and all(n.is_integer() and abs(n) < 2**53 for n in column.dropna()):
        return column.astype("Int64" if column.hasnans else "int64")
    return column


def _parsed(request: Request, name: str, values: Sequence[Any]) -> pd.Series:
    column = _cleaned(values)
    if column.dtype != "str":
        return column
    distinct = column.dropna().unique().tolist()
    filled = [value for value in distinct if value.lower() not in _MISSING]
    if not filled:
        return column
    try:
        parsed = _parse(request, name, filled)
    except _DoubtError as reason:
        if not request.quiet_types:
            request.doubt(f"the column {name!r} stays text, because {reason}.")
        return column
    if parsed is None:
        has_groups = len(filled) <= max(len(column) / 2, min(len(column) - 1, 20))
        if has_groups and not request.quiet_types:
            check_spellings(request, name, filled)
        return column
    meaning = dict(zip(filled, parsed, strict=True))
    return storable_column(pd.Series([meaning.get(value) for value in column], dtype=object))


def check_spellings(request: Request, name: str, labels: list[str]) -> None:
    seen: dict[str, str] = {}
    for label in labels:
        first = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if first != label:
            request.doubt(f"the column {name!r} keeps {quoted(first)} and {quoted(label)} apart.")
            return


def _parse(request: Request, name: str, values: list[str]) -> list[Any] | None:
    """The values as one type, or None if they are plain text."""
    if all(value.lower() in ("true", "false") for value in values):
        return [value.lower() == "true" for value in values]
    if any(len(value) > 100 for value in values):
        return None
    values = [unicodedata.normalize("NFKC", value).replace("\u2212", "-") for value in values]
    if any(map(_CODE.fullmatch, values)):
        return None
    if all(map(DATE.fullmatch, values)):
        return _dates(request, name, values)
    if all(NUMBER.fullmatch(value) or _GROUPED.fullmatch(value) for value in values):
        return _numbers(request, name, values)
    for kind, pattern in (("number", NUMBER), ("date", DATE)):
        misfits = [value for value in values if not pattern.fullmatch(value)]
        if len(misfits) <= len(values) / 3:
            raise _DoubtError(f"{quoted(misfits[0])} is not a {kind}")
    return None


def _numbers(request: Request, name: str, values: list[str]) -> list[Any] | None:
    marked = next((value for value in values if "," in value or "." in value), None)
    if marked and all(map(_EITHER_WAY.fullmatch, values)):
        if request.separator == ";" or any("," in value for value in values):
            raise _DoubtError(f"the mark in {quoted(marked)} could be for decimals or thousands")
        if request.separator != ",":  # Nothing shows which country the file is from.
            request.doubt(f"took the points in {name!r} for decimals, not for thousands.")
    if all(map(_DECIMAL_POINT.fullmatch, values)):
        values = [re.sub("[,' ]", "", value) for value in values]
    elif all(map(_DECIMAL_COMMA.fullmatch, values)):
        values = [re.sub("[.' ]", "", value).replace(",", ".") for value in values]
    if misfit := next((value for value in values if not NUMBER.fullmatch(value)), None):
        raise _DoubtError(f"{quoted(misfit)} is not a plain number")
    if marked is None and not any("e" in value.lower() for value in values):
        return [int(value) for value in values]
    seen = set(values)
    if twin := next((v for v in values if v.endswith(".10") and v[:-1] in seen), None):
        raise _DoubtError(f"{quoted(twin)} and {quoted(twin[:-1])} may be different sections")
    return [float(value) for value in values]


def _dates(request: Request, name: str, values: list[str]) -> list[Any]:
    year_last = [match for match in map(_YEAR_LAST.fullmatch, values) if match]
    if year_last:
        if short := next((match[0] for match in year_last if len(match[4]) != 4), None):
            raise _DoubtError(f"{quoted(short)} has no four-digit year")
        day_first = any(int(match[1]) > 12 or match[2] == "." for match in year_last)
        month_first = any(int(match[3]) > 12 for match in year_last)
        if day_first == month_first:
            raise _DoubtError(
                f"{quoted(year_last[0][0])} could have the day or the month first. "
                "Write dates as 2024-01-31"
            )
        order = r"\4-\3-\1\5" if day_first else r"\4-\1-\3\5"
        rewritten = {match[0]: match.expand(order) for match in year_last}
        values = [rewritten.get(value, value) for value in values]
    zones = {match and match[1] for match in map(_ZONE.search, values)}
    if len(zones) > 1:
        if None in zones:
            raise _DoubtError("only some of its times have a time zone")
        # A column has one time zone, and in any one of them some dates would change their day.
        request.notes.append(f"The column {name!r} has several time zones. It holds local times.")
        values = [re.sub(f"{_OFFSET}$", "", value) for value in values]
    for spelling in ("ISO8601", "mixed"):
        dates = pd.to_datetime(values, format=spelling, errors="coerce")
        if not dates.hasnans:
            return list(dates)
    raise _DoubtError(f"{quoted(values[dates.isna().argmax()])} is not a date")
