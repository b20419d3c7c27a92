"""The report's effects: which contrasts and trends of a regression to show."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import pandas as pd

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._core.plain import to_plain
from wordurn._core.progress import slow_step
from wordurn._core.text import listed
from wordurn._covariates.columns import Column
from wordurn._covariates.design import Design
from wordurn._topics.effects import notes
from wordurn._topics.effects.effects import Effects
from wordurn._topics.fitted import Fitted

_FEW_LEVELS, _MOST_LEVELS = 6, 40


def require_predictors(design: Design) -> None:
    if not design.predictors:
        raise InputError(
            f"The formula {design.formula!r} has no column to compare. Add one outside (1|...)."
        )


def page_effects(fitted: Fitted, formula: str | None) -> Effects | None:
    """Without a formula, those that were fitted with the topics, if any were."""
    own = fitted.bound.design
    if formula is None and (own is None or not own.predictors):
        return None
    effects = Effects(fitted, formula)
    require_predictors(effects._design)
    return effects


def effects_data(effects: Effects, prob: float) -> dict[str, Any]:
    design, columns = effects._design, []
    with slow_step("Working out effects", len(design.predictors), "columns") as advance:
        for name in design.predictors:
            columns.append(
                _column(
                    effects, replace(design.columns[name], values=effects._cases.frame[name]), prob
                )
            )
            advance(1)
    clusters, found = effects.clusters, [way.why for way in effects._ways if way.inflation]
    return {
        "formula": effects.formula,
        "clusters": listed(clusters) if clusters else "",
        "warnings": found,
        "notes": effects.notes[len(found) :],
        "lone": notes.on_lone_clusters(effects._ways),
        "columns": columns,
    }


def _column(effects: Effects, column: Column, prob: float) -> dict[str, Any]:
    name, counts = column.name, column.values.value_counts()
    if effects._cases.has_levels(name):
        levels = counts.index[:_MOST_LEVELS].sort_values()
        pairs = [*combinations(levels, 2)]
        if len(levels) > _FEW_LEVELS:
            pairs = [(level, counts.index[0]) for level in levels if level != counts.index[0]]
        pairs.sort(key=lambda pair: -counts.loc[list(pair)].min())  # The best known first.
        expected = [_expected(effects, pd.DataFrame({name: levels}), name, None, prob)]
        about = {"kind": "levels", "leftOut": len(counts) - len(levels)}
    else:
        ends = column.values.quantile([0.75, 0.25], interpolation="nearest").tolist()
        pairs = [tuple(ends) if ends[0] > ends[1] else (column.levels[-1], column.levels[0])]
        expected = [
            _expected(effects, effects._read(effects._grid(name, by)), name, by, prob)
            for by in [*_moderators(effects, name), None]
        ]
        about = {"kind": column.kind, "quartiles": ends[0] > ends[1]}
    contrasts = [_contrast(effects, pd.DataFrame({name: pair}), name, prob) for pair in pairs]
    return {"name": name, **about, "contrasts": contrasts, "expected": expected}


def _contrast(effects: Effects, pair: pd.DataFrame, name: str, prob: float) -> dict[str, Any]:
    estimate, ends = effects._difference(pair, quiet=True)
    return {
        "ends": _labels(effects, name, pair),
        "estimates": _plain(estimate.as_difference(prob, ends)),
    }


def _moderators(effects: Effects, name: str) -> list[str]:
    """The columns with a few levels, for each of which the trend has a shape of its own."""
    return [
        other
        for other, column in effects._design.columns.items()
        if any({name, other} <= columns for columns in effects._design.interactions)
        and effects._cases.has_levels(other)
        and len(column.levels) <= _FEW_LEVELS
    ]


def _expected(
    effects: Effects, cases: pd.DataFrame, over: str, by: str | None, prob: float
) -> dict[str, Any]:
    """Expected proportions along one column, for each level of another."""
    return {
        "by": by,
        "series": [""] * len(cases) if by is None else _labels(effects, by, cases),
        "labels": _labels(effects, over, cases),
        "places": cases[over].tolist(),
        "estimates": _plain(effects._estimate(cases, quiet=True).as_shares(prob)),
    }


def _labels(effects: Effects, name: str, cases: pd.DataFrame) -> list[str]:
    column = effects._design.columns[name]
    if effects._fitted.corpus.metadata[name].dtype.kind == "b":
        return [str(bool(value)) for value in cases[name]]
    if column.kind == "number":
        return [f"{value:.10g}" for value in cases[name]]
    return column.shown(pd.Index(cases[name])).astype("str").tolist()


def _plain(estimates: Floats) -> object:
    """[estimate, lower or upper, case, topic]"""
    return to_plain(estimates.round(5))
