"""Sort documents into groups by a column's values."""

import numbers
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError, warn

type Bins = int | Sequence[float] | str | None

MAX_GROUPS = 10_000
PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y", "decade": "Y"}


def group_documents(values: "pd.Series[Any]", bins: Bins) -> tuple[Array, pd.Index]:
    """Each document's group, and the groups in order. Missing values make a last group."""
    if isinstance(bins, str):
        values = _period_starts(as_dates(values), checks.one_of("bins", bins, PERIODS))
    elif bins is not None:
        values = _binned(values, bins)
    try:
        codes, groups = pd.factorize(values, sort=True, use_na_sentinel=False)
    except TypeError as error:
        raise InputError(f"The values cannot be sorted into groups: {error}.") from None
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f"There are {len(groups):,} distinct values, and the limit is {MAX_GROUPS:,} groups. "
            "Pass bins, or a coarser column."
        )
    return codes.astype(np.int64), pd.Index(groups)


def warn_of_respellings(groups: pd.Index) -> None:
    """Groups stay as written, since "US" and "us" may really differ."""
    seen: dict[str, str] = {}
    for name in (group for group in groups if isinstance(group, str)):
        plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
        if (first := seen.setdefault(plain, name)) != name:
            warn(f"{first!r} and {name!r} are separate groups. If they are one, spell them alike.")
            return


def as_dates(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Local dates and times. Text must be ISO 8601, since 01/02/2020 can be read in two ways."""
    if values.dtype.kind != "M":
        text = values.astype("str")
        # A date's own offset is dropped, so that it stays on the day that was written.
        local = text.str.replace(r"(:\d\d(?:\.\d+)?)\s?(?:Z|[+-]\d\d:?\d\d)$", r"\1", regex=True)
        local = local.str.replace(r"^(\d{4})\.0$", r"\1", regex=True).str.strip()
        dates = pd.to_datetime(local, format="ISO8601", errors="coerce", utc=True)
        unread = dates.isna() & text.notna() & (local != "")
        if unread.any():
            raise InputError(
                f"{text[unread].iloc[0]!r}, of document {values.index[unread].tolist()[0]!r}, is "
                "not a date such as 2020-12-31. Convert the column with pandas.to_datetime and "
                "the format that it uses."
            )
        values = dates
    return pd.Series(pd.DatetimeIndex(values).tz_localize(None), values.index)


def _period_starts(dates: "pd.Series[Any]", period: str) -> "pd.Series[Any]":
    periods = pd.DatetimeIndex(dates).to_period(PERIODS[period])
    if period == "decade":
        periods -= np.asarray(periods.year) % 10
    return pd.Series(periods.start_time)


def _binned(values: "pd.Series[Any]", bins: int | Sequence[float]) -> "pd.Series[Any]":
    if values.dtype.kind not in "iuf":
        raise InputError(
            f"Bins of this kind need numbers, but the values are of type {values.dtype}. For "
            f"dates, bins is one of {', '.join(map(repr, PERIODS))}."
        )
    if isinstance(bins, numbers.Number):
        bins = checks.whole_number("bins", bins, least=1, most=MAX_GROUPS)
    try:
        binned: pd.Series[Any] = pd.cut(values.astype(float), bins, right=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot cut the values into these bins: {error}.") from None
    if (outside := binned.isna() & values.notna()).any():
        raise InputError(
            f"The value {values[outside].tolist()[0]!r} lies outside the bins. A bin holds its "
            "lower edge and not its upper one."
        )
    return binned
