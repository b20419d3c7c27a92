"""Metadata that arrives as text: numbers, dates, durations and truth values get their types.

A column whose meaning is in doubt stays text, with a warning. No value is guessed or lost.
"""

import datetime
import re
import unicodedata
from collections.abc import Mapping, Sequence, Set
from decimal import Decimal
from typing import Any

import pandas as pd

from wordurn._corpus.cleaning import NO_VALUE, mended
from wordurn._corpus.metadata import storable_column
from wordurn._corpus.readers.dates import DATE, DURATION, DoubtError, parse_dates
from wordurn._corpus.readers.request import Origin, Request
from wordurn._corpus.texts import is_missing
from wordurn._corpus.wording import quoted
from wordurn._corpus.words import encodable

NUMBER = re.compile(r"[-+]?(?!0[0-9])([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_NO_NUMBER = {"na", "n/a", "#n/a", "nan", "null", "none", "nat", "-", "."}
_GROUPED = re.compile(r"-?[0-9]{1,3}([.,'\s][0-9]{3})+([.,][0-9]+)?|-?[0-9]+,[0-9]+")
_DECIMAL_POINT = re.compile(r"-?([0-9]+|[1-9][0-9]{0,2}([,' ][0-9]{3})+)(\.[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"-?([0-9]+|[1-9][0-9]{0,2}([.' ][0-9]{3})+)(,[0-9]+)?")
_EITHER_WAY = re.compile(r"0|-?[1-9][0-9]{0,2}([.,][0-9]{3})?")
_CODE = re.compile(r"0[0-9]+|\+[0-9]{8,}")  # such as a postcode or a telephone number
# ISO 3166, with the European Union's UK, EL and XK.
_COUNTRY = re.compile(
    "A[DEFGILMOQRSTUWXZ]|B[ABD-JL-OQ-TVWYZ]|C[ACDF-IK-ORU-Z]|D[EJKMOZ]|E[CEGHLRSTU]|F[IJKMOR]|"
    "G[ABD-ILMNP-UWY]|H[KMNRTU]|I[DEL-OQ-T]|J[EMOP]|K[EGHIMNPRWYZ]|L[ABCIKR-VY]|M[AC-HK-Z]|"
    "N[CEFGILOPRUZ]|OM|P[AE-HK-NRSTWY]|QA|R[EOSUW]|S[A-EG-ORSTVXYZ]|T[CDFGHJ-ORTVWZ]|U[AGKMSYZ]|"
    "V[ACEGINU]|W[FS]|XK|Y[ET]|Z[AMW]"
)


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))


def is_datum(cell: object) -> bool:
    """Whether a cell is hardly a column's name: a value, however spelled, or a missing one."""
    if not isinstance(cell, str):
        return isinstance(cell, int | float | datetime.date | datetime.time | datetime.timedelta)
    text = cell[:100].strip()
    if text.lower() in (*_NO_NUMBER, "true", "false") or NUMBER.fullmatch(text):
        return True
    has_digits = any(map(str.isdigit, text))
    return has_digits and bool(DATE.fullmatch(text) or not any(map(str.isalpha, text)))


def typed_table(
    request: Request, columns: Mapping[Any, Sequence[Any]], id_name: str | None
) -> pd.DataFrame | None:
    typed = {
        name: _ids(values) if name == id_name else typed_column(request, name, values)
        for name, values in columns.items()
    }
    return with_ids(request, pd.DataFrame(typed), id_name) if typed else None


def column_from(
    request: Request, origin: Origin, name: str, column: pd.Series, id_name: str | None
) -> pd.Series:
    """A column of objects, typed. Text is parsed if no source typed it, or only some parts did."""
    if origin == "table":
        return storable_column(column)
    values = column.tolist()
    if origin == "parts":
        values = [float(v) if isinstance(v, Decimal) else v for v in values]
        if len({isinstance(value, str) for value in column.dropna()}) < 2:
            return storable_column(pd.Series(values, dtype=object))
        # If the column stays text, 1900 and 1900.0 must be one label.
        values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
    typed = _ids(values) if name == id_name else typed_column(request, name, values)
    if origin == "parts" and typed.dtype == "str":
        request.doubt(f"the column {name!r} has different types in different parts, and is text.")
    return typed


def common_separator(separators: Set[str | None]) -> str | None:
    """The one by which to read the numbers of several files. A semicolon asks the most care."""
    if ";" in separators:
        return ";"
    return next(iter(separators)) if len(separators) == 1 else None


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
    tell = request.doubt if 0 < ids.isna().sum() < len(ids) / 2 else request.notes.append
    tell(f"The column {id_name!r} {problem}, so it is metadata, not the ids.")
    return table


def _cleaned(values: Sequence[Any]) -> pd.Series:
    def clean(value: Any) -> Any:
        if isinstance(value, str):
            return unicodedata.normalize("NFC", mended(encodable(value)).strip()) or None
        return None if is_missing(value) else value

    return storable_column(pd.Series([clean(value) for value in values], dtype=object))


def _ids(values: Sequence[Any]) -> pd.Series:
    ids = _cleaned(values)
    if ids.dtype == "str" and not ids.hasnans:
        plain = ids.str.normalize("NFKC").str.replace(r"(?i)(\.0|e\+00)$", "", regex=True)
        if plain.str.fullmatch("0|-?[1-9][0-9]{0,17}").all():
            return plain.astype("int64")
    return with_whole_numbers(ids)


def typed_column(request: Request, name: str, values: Sequence[Any]) -> pd.Series:
    column = _cleaned(values)
    if column.dtype == "str":
        column = _parsed(request, name, _without_markers(request, name, column))
    is_days = column.dtype.kind in "if" and re.search("(?i)date|day$", name) and column.count()
    if is_days and column.dropna().between(10_000, 80_000).all():  # as a spreadsheet counts them
        request.doubt(f"{name!r} stays numbers, but may count days. Write dates as 2024-01-31.")
    return with_whole_numbers(column)


def with_whole_numbers(column: pd.Series) -> pd.Series:
    """Spreadsheets, Stata and SPSS store ids and years as floats."""
    if column.dtype.kind == "f" and all(n.is_integer() and abs(n) < 2**53 for n in column.dropna()):
        return column.astype("Int64" if column.hasnans else "int64")
    return column


def _without_markers(request: Request, name: str, column: pd.Series) -> pd.Series:
    """R's NA and its like are missing, but among countries NA is Namibia, or North America."""
    marked = column.isin(NO_VALUE)
    others = column[~marked].dropna().unique()
    is_place = re.search("(?i)country|continent|region|iso", name)
    is_coded = len(others) > 0 and all(re.fullmatch("[A-Z]{2,5}", value) for value in others)
    if is_coded and (is_place or all(map(_COUNTRY.fullmatch, others))):
        marked &= column != "NA"
    if marked.any():
        request.notes.append(f"In the column {name!r}, {column[marked].iloc[0]} is missing.")
    return column.mask(marked)


def _parsed(request: Request, name: str, column: pd.Series) -> pd.Series:
    filled = [value for value in column.dropna().unique() if value.lower() not in _NO_NUMBER]
    try:
        parsed = _parse(request, name, filled) if filled else None
    except DoubtError as reason:
        if name == "date" or not request.is_prose:  # Fields such as pages are known to mix kinds.
            request.doubt(f"the column {name!r} stays text, because {reason}.")
        return column
    if parsed is None:
        if len(filled) <= max(len(column) / 2, 20) and not request.is_prose:
            check_spellings(request, name, filled)
        return column
    meaning = dict(zip(filled, parsed, strict=True))
    return storable_column(pd.Series([meaning.get(v) for v in column.tolist()], dtype=object))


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
    if (dates := parse_dates(request, name, values)) or any(map(_CODE.fullmatch, values)):
        return dates
    if all(NUMBER.fullmatch(value) or _GROUPED.fullmatch(value) for value in values):
        return _numbers(request, name, values)
    for kind, pattern in (("number", NUMBER), ("date", DATE), ("duration", DURATION)):
        misfits = [value for value in values if not pattern.fullmatch(value)]
        if 0 < len(misfits) <= len(values) / 3:
            raise DoubtError(f"{quoted(misfits[0])} is not a {kind}")
    return None


def _numbers(request: Request, name: str, values: list[str]) -> list[Any] | None:
    marked = next((value for value in values if "," in value or "." in value), None)
    if marked and all(map(_EITHER_WAY.fullmatch, values)):
        if request.separator == ";" or any("," in value for value in values):
            raise DoubtError(f"the mark in {quoted(marked)} could be for decimals or thousands")
        if request.separator != ",":  # Nothing shows which country the file is from.
            request.doubt(f"took the points in {name!r} for decimals, not for thousands.")
    if all(map(_DECIMAL_POINT.fullmatch, values)):
        values = [re.sub("[,' ]", "", value) for value in values]
    elif all(map(_DECIMAL_COMMA.fullmatch, values)):
        values = [re.sub("[.' ]", "", value).replace(",", ".") for value in values]
    if misfit := next((value for value in values if not NUMBER.fullmatch(value)), None):
        raise DoubtError(f"{quoted(misfit)} is not a plain number")
    if marked is None and not any("e" in value.lower() for value in values):
        return [int(value) for value in values]
    seen = set(values)
    if twin := next((v for v in values if v.endswith(".10") and v[:-1] in seen), None):
        raise DoubtError(f"{quoted(twin)} and {quoted(twin[:-1])} may be different sections")
    return [float(value) for value in values]
