"""Dates and durations, as people and programs spell them."""

import re
from contextlib import suppress
from typing import Any

import pandas as pd

from wordurn._corpus.readers.request import Request
from wordurn._corpus.wording import option, quoted

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\.?"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*"
_DAY, _YEAR = r"[0-9]{1,2}(?:st|nd|rd|th)?", r"[12][0-9]{3}"
_OFFSET = r" ?(Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)"
_TIME = rf"[0-9]{{1,2}}:[0-9:.]+(?: ?[AP]M)?(?:{_OFFSET})?"
DAY = (
    rf"[0-9]{{1,4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,4}}|{_DAY}[- ]?{_MONTH},?[- ]?{_YEAR}"
    rf"|{_MONTH} {_DAY},? (?:{_TIME} )?{_YEAR}"
)
_PERIOD = rf"{_YEAR}(?:[-/M](?:0?[1-9]|1[0-2])|[- ]?Q[1-4])|(?:{_MONTH}[- ]?|[01]?[0-9]/){_YEAR}"
DATE = re.compile(rf"(?i)(?:{_WEEKDAY},? )?(?:{DAY})(?:,? {_WEEKDAY})?(?:,?[ T]{_TIME})?|{_PERIOD}")
DURATION = re.compile(
    r"(-?[0-9]+ days?,? \+?)?[0-9]{1,6}:[0-5][0-9]:[0-5][0-9](\.[0-9]+)?|-?[0-9]+ days?"
    r"|P(?=.*[DHMS]$)([0-9]+D)?(T([0-9]+H)?([0-9]+M)?([0-9]+S)?)?"
)
_YEAR_LAST = re.compile(r"([0-9]{1,2})([-/.])([0-9]{1,2})[-/.]([0-9]+),?(.*)")
_NUMBERED_PERIOD = re.compile(r"(?i)^([0-9]{4})[- ]?([MQ])([0-9]+)$")
_ZONE = re.compile(rf"(?<=:[0-9]{{2}})((?:\.[0-9]+)?(?: ?[AP]M)?){_OFFSET}")


class DoubtError(Exception):
    """Why a column that looks like numbers or dates stays text."""


def parse_dates(request: Request, name: str, values: list[str]) -> list[Any] | None:
    """Dates or durations, or None if the values are neither."""
    if request.date_format is not None:
        with suppress(ValueError, re.error):
            return list(pd.to_datetime(values, format=request.date_format))
    values = [re.sub(r" GMT[-+][0-9:]+$", "", value) for value in values]  # Google Forms' zone
    if all(map(DURATION.fullmatch, values)):
        durations = pd.to_timedelta(values, errors="coerce")
        return None if durations.hasnans else list(durations)
    if not all(map(DATE.fullmatch, values)):
        return None
    if all(re.fullmatch(r"..(..)[-/](..)", v) and int(v[2:4]) + 1 == int(v[5:]) for v in values):
        return None  # seasons, such as 2010-11
    if short := next((v for v in values if not re.search("[0-9]{4}", v)), None):
        raise DoubtError(f"{quoted(short)} has no four-digit year. Set {option('date_format')}")
    if year_last := [match for match in map(_YEAR_LAST.fullmatch, values) if match]:
        day_first = any(int(match[1]) > 12 or match[2] == "." for match in year_last)
        if day_first == any(int(match[3]) > 12 for match in year_last):
            raise DoubtError(
                f"{quoted(year_last[0][0])} could have the day or the month first. "
                f"Set {option('date_format')}, as to '%d/%m/%Y'"
            )
        order = r"\4-\3-\1\5" if day_first else r"\4-\1-\3\5"
        rewritten = {match[0]: match.expand(order) for match in year_last}
        values = [rewritten.get(value, value) for value in values]
    zones = {match and match[2] for match in map(_ZONE.search, values)}
    if len(zones) > 1:
        if None in zones:
            raise DoubtError("only some of its times have a time zone")
        # A column has one time zone, and in any one of them some dates would change their day.
        request.notes.append(f"The column {name!r} has several time zones. It holds local times.")
        values = [_ZONE.sub(r"\1", value) for value in values]
    values = [_NUMBERED_PERIOD.sub(_first_month, value) for value in values]
    for spelling in ("ISO8601", "mixed"):
        dates = pd.to_datetime(values, format=spelling, errors="coerce")
        if not dates.hasnans:
            return list(dates)
    raise DoubtError(f"{quoted(values[dates.isna().argmax()])} is not a date")


def _first_month(match: re.Match[str]) -> str:
    number = int(match[3])
    return f"{match[1]}-{3 * number - 2 if match[2] in 'Qq' else number:02}"
