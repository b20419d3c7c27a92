"""Columns of metadata as a regression reads them: text, or numbers in years or days."""

import difflib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._corpus.wording import listed
from wordurn._covariates.groups import as_dates, warn_of_respellings

_EPOCH, _YEAR = pd.Timestamp("2000-01-01"), pd.Timedelta(days=365.2425)
_DAY = pd.Timedelta(days=1)
_ISO_DATE = r"\d{4}-(0[1-9]|1[0-2])(-\d\d([T ]\d\d:\d\d\S*)?)?"
KINDS = "factor", "number", "date", "duration"


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: str  # One of KINDS.
    values: "pd.Series[Any]"  # The corpus's own, already read.

    @classmethod
    def of(cls, metadata: pd.DataFrame, name: str, kind: str | None = None) -> Self:
        values = complete(find(metadata, name), "document")
        kind = _kind_of(values) if kind is None else checks.one_of("A column's kind", kind, KINDS)
        return cls(name, kind, cls(name, kind, values).read(values, "document"))

    @property
    def levels(self) -> pd.Index:
        levels: pd.Index = pd.Index(self.values.unique())
        return levels.sort_values()

    def warn_of_respellings(self) -> None:
        if self.kind == "factor":
            warn_of_respellings(self.levels)

    def read(self, values: "pd.Series[Any]", noun: str) -> "pd.Series[Any]":
        """Any values as this column's kind. `noun` is what a row is to the user."""
        values = complete(values.rename(self.name), noun)
        if self.kind == "factor":
            return values.astype("str")
        if self.kind == "date":
            return in_years(values)
        if self.kind == "duration" and values.dtype.kind not in "iuf":
            days = pd.to_timedelta(values, errors="coerce") / _DAY
            is_bare = values.astype("str").str.fullmatch(r"[-+.0-9]+")  # Days, not nanoseconds.
            values = days.astype(object).mask(is_bare | days.isna(), values)
        values = values.replace({"True": 1, "False": 0})  # As the command receives them.
        numbers = pd.to_numeric(values, errors="coerce").astype(float)
        if not (finite := np.isfinite(numbers)).all():
            raise InputError(
                f"{self.name!r} must hold finite numbers, not {values[~finite].tolist()[0]!r}."
            )
        return numbers

    def require_known(self, values: "pd.Series[Any]") -> None:
        if self.kind == "factor" and not (known := values.isin(self.levels)).all():
            raise InputError(
                f"No document that was fitted has the {self.name!r} {values[~known].iloc[0]!r}. "
                f"The levels are {listed(self.levels)}."
            )

    def shown(self, values: pd.Index) -> pd.Index:
        """Values that were read, as a user would write them."""
        if self.kind == "date":
            seconds = np.round((values.to_numpy() - 2000) * _YEAR.total_seconds())
            values = pd.Index(np.datetime64(_EPOCH, "s") + seconds.astype("m8[s]"))
        if self.kind == "duration":
            values = pd.to_timedelta(values, unit="D").round("ms")
        return values.rename(self.name)

    def spread(self, count: int) -> pd.Index:
        """The levels, or `count` values that span the column if it has more numbers or dates."""
        if self.kind == "factor" or len(self.levels) <= count:
            return self.shown(self.levels)
        return self.shown(pd.Index(np.linspace(self.values.min(), self.values.max(), count)))


def _kind_of(values: "pd.Series[Any]") -> str:
    if values.dtype.kind in "iufb":
        return "number"
    if values.dtype.kind == "m":
        return "duration"
    if values.dtype.kind == "M" or isinstance(values.dtype, pd.PeriodDtype):
        return "date"
    is_iso = pd.Index(values.unique()).astype("str").str.fullmatch(_ISO_DATE).all()
    return "date" if is_iso else "factor"


def in_years(values: "pd.Series[Any]") -> "pd.Series[Any]":
    dates = values.dt.start_time if isinstance(values.dtype, pd.PeriodDtype) else as_dates(values)
    return 2000 + (dates.astype("M8[ms]") - _EPOCH.as_unit("ms")) / _YEAR


def find(table: pd.DataFrame, name: str, what: str = "The metadata") -> "pd.Series[Any]":
    if name in table.columns:
        return table[name]
    names = [str(column) for column in table.columns]
    alike = [each for each in names if each.casefold() == str(name).casefold()]
    alike = alike or difflib.get_close_matches(str(name), names, 1)
    hint = f" Is it {alike[0]!r}?" if alike else ""
    has = f"It has {listed(names)}" if names else "It has no columns at all"
    raise InputError(f"{what} has no column {name!r}.{hint} {has}.")


def complete(values: "pd.Series[Any]", noun: str) -> "pd.Series[Any]":
    missing = values.isna()
    if values.dtype.kind == "O":
        missing |= values.astype("str").str.strip() == ""
    if missing.any():
        raise InputError(
            f"{values.name!r} is missing for {missing.sum():,} of {len(values):,} {noun}s, first "
            f"for {noun} {values.index[missing].tolist()[0]!r}. Fill it in, or leave those "
            f"{noun}s out."
        )
    return values
