"""The report's wording of each topic by group, and its rising and falling terms."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.errors import InputError
from wordurn._core.progress import slow_step
from wordurn._topics.effects.trends import trends
from wordurn._topics.effects.wording import wording
from wordurn._topics.fitted import Fitted
from wordurn._topics.page.columns import Columns
from wordurn._topics.summaries.detail import Detail

_MOST_GROUPS, _WORDING_TERMS, _TREND_TERMS = 12, 5, 4


def version_data(fitted: Fitted, columns: Columns, prob: float) -> dict[str, Any]:
    """Groups are named only if the page holds their names anyway."""
    worded = [
        name
        for name, own in fitted.posterior.by_column.items()
        if own.starts is None and len(own.labels) <= _MOST_GROUPS and name in columns.cells
        if set(map(str, own.labels)) <= set(map(str, columns.cells[name].unique()))
    ]
    return {
        "wording": [_wording(fitted, name, prob) for name in worded],
        "trends": _trends(fitted, prob) if fitted.drift_column else None,
    }


def _short(table: pd.DataFrame) -> list[list[float | None]]:
    rows = table.to_numpy(float)
    return [[float(f"{x:.3g}") if np.isfinite(x) else None for x in row] for row in rows]


def _wording(fitted: Fitted, name: str, prob: float) -> dict[str, Any]:
    topics, cluster = [list[Any]() for _ in fitted.topic_index], None
    with slow_step("Wording", len(topics), "topics") as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "There are too few")  # The page says "no interval".
        for topic, rows in enumerate(topics):
            advance(1)
            try:
                table = wording(fitted, topic, name, None, None, _WORDING_TERMS, Detail(prob))
            except InputError:  # The topic is all but empty.
                continue
            cluster, figures = table.attrs["cluster"], _short(table[["ratio", "lower", "upper"]])
            others = table[["clear", "used_by", "out_of"]].to_numpy(object).tolist()
            for (group, term), own, more in zip(table.index, figures, others, strict=True):
                rows.append(["(missing)" if pd.isna(group) else str(group), term, *own, *more])
    return {"name": name, "cluster": cluster, "topics": topics}


def _trends(fitted: Fitted, prob: float) -> dict[str, Any]:
    periods, topics = fitted.posterior.by_column[fitted.drift_column], fitted.topic_index
    lines: dict[Any, list[Any]] = {topic: [] for topic in topics}
    table = trends(fitted, None, _TREND_TERMS, prob)
    for (topic, term), rows in table.groupby(level=[0, 1], sort=False):
        figures = _short(rows[["probability", "lower", "upper"]])
        lines[topic].append([term, rows["direction"].iloc[0], figures, bool(rows["clear"].iloc[0])])
    return {
        "name": fitted.drift_column,
        "labels": list(map(str, periods.labels)),
        "places": np.asarray(periods.starts).tolist(),
        "topics": list(lines.values()),
    }
