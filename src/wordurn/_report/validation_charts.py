"""Where the marks of the validation report go, in percent of a chart's width or height."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_MOST_ROWS, _MOST_PANELS = 12, 12
_WIDEST_GAP = 12.0  # standard errors; a mark beyond it sits on the edge
_MARGIN = 3.0


@dataclass(frozen=True)
class Strip:
    """One quantity: its worst comparison, that one's allowed range, and a mark for every one."""

    worst: dict[Any, Any]
    left: float
    centre: float
    right: float
    marks: list[dict[str, Any]]


@dataclass(frozen=True)
class Strips:
    rows: list[Strip]
    ticks: list[tuple[float, str]]
    n_hidden: int


@dataclass(frozen=True)
class Curve:
    """`line` and `band` are SVG points, with the uniform ECDF at half height."""

    quantity: str
    line: str
    band: str
    reach: float
    failed: bool


def strips(table: pd.DataFrame, kind: str) -> Strips:
    """Gaps in standard errors or, where all rows share one unit, the values themselves."""
    table = table.copy()
    if kind in ("coverage", "predictive"):
        shown = table[["estimate", "lower", "reference", "upper"]].to_numpy(float)
        low, high = shown.min(), max(shown.max(), shown.min() + 1e-9)
        ticks = np.linspace(low, high, 3)
    else:
        z, gap = table["z"].to_numpy(float), (table["estimate"] - table["reference"]).to_numpy()
        # A comparison with no gap does not show its error; it has the usual limit.
        known = np.abs(z) > 1e-6
        allowed = (table["reference"] - table["lower"]).to_numpy()
        limit = np.divide(allowed * z, gap, out=np.zeros(len(z)), where=known)
        limit[~known] = np.median(limit[known]) if known.any() else 1.0
        upper = np.where(np.isfinite(table["upper"]), limit, np.inf)
        shown = np.column_stack([z, -limit, np.zeros(len(z)), upper])
        high = min(2 * np.ceil(max(np.abs(z).max(), limit.max(), 3) / 2 + 0.1), _WIDEST_GAP)
        low, ticks = -high, np.linspace(-high, high, 5)

    def place(values: Any) -> Any:
        share = (np.clip(values, low, high) - low) / (high - low)
        return np.round(_MARGIN + (100 - 2 * _MARGIN) * share, 1)

    table[["x", "left", "centre", "right"]] = place(shown)
    groups = _worst_first(table)
    rows = []
    for group in groups[:_MOST_ROWS]:
        marks: list[Any] = group.to_dict("records")
        worst = marks[0]
        rows.append(Strip(worst, worst["left"], worst["centre"], worst["right"], marks[::-1]))
    labels = [(float(place(tick)), f"{tick:.3g}") for tick in ticks]
    return Strips(rows, labels, len(groups) - len(rows))


def curves(table: pd.DataFrame) -> tuple[list[Curve], int]:
    """The worst quantities' ECDFs of ranks less the uniform one, and how many are not shown."""
    groups = _worst_first(table)
    panels = []
    for unsorted in groups[:_MOST_PANELS]:
        group = unsorted.sort_values("reference")
        x = group["reference"].to_numpy(float)
        gaps = group[["estimate", "lower", "upper"]].to_numpy(float).T - x
        reach = float(np.ceil(np.abs(gaps).max() * 20 + 0.1) / 20)
        line, lower, upper = (
            [f"{100 * a:.1f},{50 - 50 * b / reach:.1f}" for a, b in zip(x, gap, strict=True)]
            for gap in gaps
        )
        panels.append(
            Curve(
                str(group["quantity"].iloc[0]),
                " ".join(["0,50", *line, "100,50"]),
                " ".join(["0,50", *upper, "100,50", *lower[::-1]]),
                reach,
                bool(group["failed"].any()),
            )
        )
    return panels, len(groups) - len(panels)


def _worst_first(table: pd.DataFrame) -> list[pd.DataFrame]:
    order = np.lexsort((-table["z"].abs(), ~table["failed"]))
    return [group for _, group in table.iloc[order].groupby("quantity", sort=False)]
