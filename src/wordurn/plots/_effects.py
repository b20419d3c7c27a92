"""Pictures of how metadata bears on the topics."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from wordurn._core.errors import InputError
from wordurn._covariates.groups import Bins
from wordurn._report.axes import BLUE, COLOURS, axes_or_new, plain
from wordurn._topics.effects.effects import Effects
from wordurn._topics.fit import Fit
from wordurn._topics.fitted import DocumentValues, Topics
from wordurn.plots._labels import captions, checked_fit, in_doubt

_STYLES = "-", "--", ":", "-."
_MOST_CURVES, _MOST_TERMS = 12, 200


def contrast(
    effects: Effects,
    column: str,
    level: object,
    baseline: object,
    *,
    topics: Topics = None,
    at: Mapping[str, object] | None = None,
    prob: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Draw the difference that one column makes to each topic, largest first.

    Parameters
    ----------
    effects : Effects
        What `Fit.effects` returned.
    column, level, baseline, at, prob
        As in `Effects.contrast`.
    topics : int, str or iterable of them, optional
        By default, all.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Topics that are not reliable are grey.
    """
    fitted = _checked(effects)._fitted
    table = effects.contrast(column, level, baseline, at=at, prob=prob)
    table = table.loc[fitted.topic_numbers(topics)].sort_values("difference", ascending=False)
    ax, labels = axes_or_new(ax, (9, 1.8 + 0.26 * len(table))), captions(fitted, 3)
    colours = np.where(in_doubt(fitted)[table.index], "0.65", BLUE).tolist()
    _dots(ax, [labels[topic] for topic in table.index], table, "difference", colours, 0)
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}".replace("-", "−"))
    held = "".join(f", at {name} {value}" for name, value in (at or {}).items())
    ax.set_title(plain(f"{column}: {level} less {baseline}{held}"))
    ax.set_xlabel(f"Percentage points of a document\n{_method(effects, prob)}")
    return ax


def trend(
    effects: Effects,
    topic: int | str,
    over: str,
    *,
    by: str | None = None,
    prob: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Draw one topic's expected proportion along a number or a date, for each group.

    Parameters
    ----------
    effects : Effects
        What `Fit.effects` returned.
    topic : int or str
        Its number or name.
    over : str
        A column of the formula that holds numbers or dates.
    by : str, optional
        A factor of the formula. Curves differ in shape only if it interacts with `over`.
    prob : float
        The mass of each band.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Each curve spans its own group's documents.
    """
    fitted, grid = _checked(effects)._fitted, effects._grid(over, by)
    number = fitted.topic_number(topic)
    if effects._design.columns[over].kind == "factor":
        raise InputError(f"over needs numbers or dates, and {over!r} has levels. Use contrast.")
    groups = grid.groupby(by, sort=False).indices if by else {"": grid.index}
    if len(groups) > _MOST_CURVES:
        raise InputError(f"{by!r} has {len(groups):,} levels, and {_MOST_CURVES} can be drawn.")
    table, ax = (
        effects.predict(grid, prob=prob).xs(number, level="topic"),
        axes_or_new(ax, (8, 4.5)),
    )
    for place, (group, rows) in enumerate(groups.items()):
        x, own = grid[over].to_numpy()[rows], table.iloc[rows]
        colour, style = COLOURS[place % len(COLOURS)], _STYLES[place % len(_STYLES)]
        ax.plot(x, own["proportion"], color=colour, linestyle=style, label=plain(group))
        ax.fill_between(x, own["lower"], own["upper"], color=colour, alpha=0.18, linewidth=0)
    if by:
        ax.legend(ax.lines[-len(groups) :], map(plain, groups), title=plain(by), frameon=False)
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(title=captions(fitted, 3)[number], ylabel="Expected share of a document")
    ax.set_xlabel(f"{plain(over)}\n{_method(effects, prob)}")
    return ax


def wording(
    fit: Fit,
    topic: int | str,
    by: DocumentValues,
    *,
    bins: Bins = None,
    cluster: DocumentValues | None = None,
    top: int = 10,
    prob: float = 0.9,
    ax: Axes | None = None,
) -> Axes:
    """Draw the terms by which each group words one topic differently.

    Parameters
    ----------
    fit : Fit
        The fit to draw.
    topic, by, bins, cluster, top, prob
        As in `Fit.wording`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        A term that may lead by chance has a hollow dot.
    """
    fitted = checked_fit(fit)._fitted
    table = fit.wording(topic, by, bins=bins, cluster=cluster, top=top, prob=prob)
    if len(table) > _MOST_TERMS:
        raise InputError(f"{len(table):,} terms are too many to draw. Lower top, or pass bins.")
    codes, groups = pd.factorize(table.index.get_level_values(0), use_na_sentinel=False)
    ax = axes_or_new(ax, (7.5, 1.8 + 0.22 * len(table)))
    colours = [COLOURS[code % len(COLOURS)] for code in codes]
    labels = [plain(term) for term in table.index.get_level_values("term")]
    faces = np.where(table["clear"], colours, "white").tolist()
    _dots(ax, labels, table, "ratio", colours, 1, faces)
    for code, group in enumerate(groups):
        rows, name = np.flatnonzero(codes == code), "(missing)" if pd.isna(group) else plain(group)
        name = name.removesuffix(" 00:00:00")
        ax.text(1.01, rows.mean(), name, va="center", transform=ax.get_yaxis_transform())
        ax.axhline(rows[-1] + 0.5, color="0.85", linewidth=0.8)
    ax.set_xscale("log")
    decades = np.log10(np.divide(*ax.get_xlim()[::-1]))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 3 else (1,)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}×"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_title(captions(fitted, 3)[fitted.topic_number(topic)])
    ax.set_xlabel(
        f"Use in the group against the others, with {100 * prob:g}% interval\n"
        "Hollow: may lead by chance"
    )
    return ax


def _checked(effects: Effects) -> Effects:
    if not isinstance(effects, Effects):
        raise InputError(f"This picture needs Fit.effects' result, not {type(effects).__name__}.")
    return effects


def _method(effects: Effects, prob: float) -> str:
    clusters = dict.fromkeys(":".join(term.by) for term in effects._design.groups)
    across = plain(" and ".join(clusters)) or "documents"
    route = "" if effects.joint else ". Fitted afterwards, so understated"
    return f"{100 * prob:g}% intervals across {across}{route}"


def _dots(
    ax: Axes,
    labels: list[str],
    table: pd.DataFrame,
    column: str,
    colours: list[str],
    neutral: float,
    faces: list[str] | None = None,
) -> None:
    places = np.arange(len(table))
    ax.axvline(neutral, color="0.3", linewidth=0.8)
    ax.hlines(places, table["lower"], table["upper"], colors=colours)
    ax.scatter(table[column], places, 28, faces or colours, edgecolors=colours, zorder=3)
    ax.set_yticks(places, labels)
    ax.set_ylim(len(table) - 0.5, -0.5)
