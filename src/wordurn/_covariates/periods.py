"""Periods of time, and the longer spans that they lie in."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._covariates.groups import PERIODS, Bins, as_dates

MOST_PERIODS = 2000
_MOST_PARTS, _FEW_PERIODS = 7, 3


@dataclass(frozen=True, eq=False)
class Periods:
    """Time is cut into a few equal spans, and each of those again, down to the periods."""

    starts: Floats  # [period that has documents]
    unit: str | None = None  # Of dates.
    edges: Floats | None = None  # Of bins of numbers.
    categories: pd.Index | None = None  # That have an order and no numbers.

    @classmethod
    def of(cls, values: "pd.Series[Any]", bins: Bins) -> Self:
        periods = cls(np.empty(0), bins if isinstance(bins, str) else None)
        if bins is None and isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
            periods = replace(periods, categories=values.cat.categories)
        elif bins is not None and not isinstance(bins, str):
            periods = replace(periods, edges=_edges(periods._times(values), bins, values.name))
        starts = np.unique(periods._times(values))
        if not 2 <= len(starts) <= MOST_PERIODS:
            raise InputError(
                f"drift takes from 2 to {MOST_PERIODS:,} periods, but {values.name!r} gives "
                f"{len(starts):,}. Pass other bins."
            )
        return replace(periods, starts=starts)

    @property
    def labels(self) -> pd.Index:
        is_whole = (self.starts % 1 == 0).all() and np.abs(self.starts).max() < 2**53
        numbers = pd.Index(self.starts.astype(np.int64) if is_whole else self.starts)
        if self.unit is None:
            return numbers if self.categories is None else self.categories[numbers]
        periods = pd.PeriodIndex.from_ordinals(numbers, freq=PERIODS[self.unit])
        return periods.year if PERIODS[self.unit] == "Y" else periods.astype("str")

    @property
    def n_spans(self) -> list[int]:
        """At each level above the periods."""
        count = len(self.starts)
        depth = max(math.ceil(math.log(count, _MOST_PARTS) - 1e-9), 1 + (count > _FEW_PERIODS))
        return [math.ceil(count ** (1 / depth) - 1e-9) ** level for level in range(1, depth)]

    def codes(self, values: "pd.Series[Any]") -> Array:
        """[document, level]: the nearest period's spans, and then its own period or -1."""
        times, starts = self._times(values), self.starts
        nearest = np.searchsorted((starts[:-1] + starts[1:]) / 2, times)
        step = np.median(np.diff(starts))
        shares = (starts[nearest] - starts[0] + step / 2) / (np.ptp(starts) + step)
        finest = (shares * max(self.n_spans, default=1)).astype(np.int64)
        spans = [finest * count // self.n_spans[-1] for count in self.n_spans]
        return np.column_stack([*spans, np.where(starts[nearest] == times, nearest, -1)])

    def holding(self, time: object) -> object:
        """The label of the period that holds this time or, if none does, the time itself."""
        try:
            place = self.codes(pd.Series([time]))[0, -1]
        except InputError:
            return time
        return time if place < 0 else self.labels[place]

    def _times(self, values: "pd.Series[Any]") -> Floats:
        """Where each one's period starts. Text is never sorted, which would put April first."""
        if values.isna().any():
            first = values.index[values.isna()].tolist()[0]
            raise InputError(f"drift needs every {values.name!r}, but document {first!r} has none.")
        if self.unit is not None:
            periods = pd.DatetimeIndex(as_dates(values)).to_period(PERIODS[self.unit])
            if self.unit == "decade":
                periods -= np.asarray(periods.year) % 10
            times = np.where(periods.isna(), np.nan, periods.astype("int64"))
        elif self.categories is not None:
            places = self.categories.get_indexer(pd.Index(values))
            times = np.where(places < 0, np.nan, places)
        else:
            plain = values.astype("str" if values.dtype.kind in "mM" else object)
            times = pd.to_numeric(plain, errors="coerce").to_numpy(float)
        if not (known := np.isfinite(times)).all():
            advice = (
                "It takes numbers, an ordered pandas.Categorical, or dates with bins that name a "
                f"unit: {', '.join(map(repr, PERIODS))}."
            )
            if self.categories is not None:
                advice = "It is none of the fitted column's categories, so list it among those."
            stranger = str(values[~known].iloc[0])
            raise InputError(
                f"drift cannot place the {values.name!r} {stranger!r} in time. {advice}"
            )
        if self.edges is not None:
            places = np.searchsorted(self.edges, times, side="right") - 1
            times = np.where((places < 0) | (times >= self.edges[-1]), times, self.edges[places])
        return np.asarray(times, float)


def _edges(times: Floats, bins: Any, name: object) -> Floats:
    if isinstance(bins, int):
        edges = np.linspace(times.min(), times.max(), bins + 1)
        return np.append(edges[:-1], np.nextafter(edges[-1], np.inf))
    if (outside := (times < bins[0]) | (times >= bins[-1])).any():
        raise InputError(
            f"The {name!r} {times[outside][0]:g} lies outside the bins. A bin holds its lower edge "
            "and not its upper one."
        )
    return np.array(bins, float)
