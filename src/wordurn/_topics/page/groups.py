"""The report's prevalence charts: the groups of a column, and each topic's mean in them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.plain import to_plain
from wordurn._covariates.groups import as_dates, group_documents
from wordurn._topics.effects.clusters import Clusters
from wordurn._topics.effects.prevalence import Grouped
from wordurn._topics.fitted import Fitted

_MOST_CATEGORIES, _MOST_POINTS, _LEAST_POINTS = 40, 40, 6
_PERIODS: dict[str, tuple[int, Callable[[pd.Timestamp], str]]] = {
    "day": (1, lambda day: f"{day:%Y-%m-%d}"),
    "week": (7, lambda day: f"week of {day:%Y-%m-%d}"),
    "month": (30, lambda day: f"{day:%Y-%m}"),
    "quarter": (91, lambda day: f"{day:%Y} Q{day.quarter}"),
    "year": (365, lambda day: f"{day:%Y}"),
}
OTHERS, _MISSING = "(others)", "(missing)"


class ChartGroups(NamedTuple):
    codes: Array
    labels: list[str]
    places: list[float | None] | None = None  # On an axis, if the groups are ordered.
    numbers: "pd.Series[float] | None" = None  # The documents' own, if the groups are bins.

    @property
    def cells(self) -> "pd.Series[Any]":
        """Each document's group or, in bins of several years, its year."""
        if self.numbers is not None:
            return self.numbers.map("{:.12g}".format, na_action="ignore")
        return pd.Series(np.array(self.labels, object)[self.codes]).replace(_MISSING, "")


def prevalence_chart(fitted: Fitted, name: str, groups: ChartGroups, prob: float) -> dict[str, Any]:
    grouped = Grouped(fitted, groups.codes)

    def shares(clusters: Clusters | None, *, population: bool) -> Any:
        """[estimate, lower or upper, topic, group]"""
        found = grouped.estimate(clusters, population=population).as_shares(prob)
        return to_plain(found.mT.round(5))

    wide, own, about = shares(None, population=True), shares(None, population=False), None
    if clusters := grouped.hidden_clusters():
        about = {
            "column": clusters.name,
            "words": clusters.why,
            "counts": grouped.count(clusters).tolist(),
            "bounds": shares(clusters, population=True)[1:],
        }
    return {
        "name": name,
        "labels": groups.labels,
        "places": groups.places,
        "sizes": grouped.sizes.tolist(),
        "means": wide[0],
        "bounds": [wide[1:], own[1:]],
        "clusters": about,
    }


def dates_in(values: "pd.Series[Any]") -> "pd.Series[Any] | None":
    if values.dtype.kind in "biuf" or not values.notna().any():
        return None
    try:
        as_dates(values.dropna().iloc[:1])
        dates = as_dates(values)
    except InputError:
        return None
    return dates if dates.notna().any() else None


def chart_groups(values: "pd.Series[Any]") -> ChartGroups:
    if (dates := dates_in(values)) is not None:
        days = (dates.max() - dates.min()).days
        for period, (length, label) in _PERIODS.items():
            if days <= length * _MOST_POINTS:
                codes, starts = group_documents(dates, period)
                return _ordered(codes, starts, lambda day, f=label: (f(day), day.toordinal()))
        values = dates.dt.year
    if values.dtype.kind in "iuf":
        return _numeric_groups(values.astype(float).replace([np.inf, -np.inf], np.nan))
    return _categories(values)


def _numeric_groups(values: "pd.Series[float]") -> ChartGroups:
    if values.nunique() <= _MOST_POINTS:
        return _ordered(*group_documents(values, None), lambda x: (f"{x:.12g}", x))
    rough = (values.max() - values.min()) / _MOST_POINTS
    power = 10.0 ** math.floor(math.log10(rough))
    width = power * next(step for step in (1, 2, 5, 10) if step * power >= rough)
    whole = width >= 1 and (values.dropna() % 1 == 0).all()

    def describe(start: float) -> tuple[str, float]:
        if whole and width == 1:
            return f"{start:.12g}", start
        end = f"–{start + width - 1:.12g}" if whole else f" to {start + width:.12g}"
        return f"{start:.12g}{end}", start

    bins = group_documents((values / width).round(9) // 1 * width, None)
    return _ordered(*bins, describe)._replace(numbers=values)


def _ordered(codes: Array, groups: pd.Index, describe: Any) -> ChartGroups:
    described = [(_MISSING, None) if pd.isna(group) else describe(group) for group in groups]
    labels, places = map(list, zip(*described, strict=True))
    return ChartGroups(codes, labels, places if len(groups) >= _LEAST_POINTS else None)


def _categories(values: "pd.Series[Any]") -> ChartGroups:
    """The commonest values, then all the others as one group, then the missing ones."""
    codes, names = pd.factorize(values, sort=True)
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    most = _MOST_CATEGORIES if len(names) > _MOST_CATEGORIES + 10 else len(names)
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    places = np.append(np.full(len(names), len(kept)), len(kept) + 1)
    places[kept] = np.arange(len(kept))
    labels = [*(str(names[i]) for i in kept), f"({len(names) - most:,} others)", _MISSING]
    used, codes = np.unique(places[codes], return_inverse=True)
    return ChartGroups(codes, [labels[i] for i in used])
