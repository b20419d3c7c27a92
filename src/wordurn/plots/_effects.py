"""Pictures of how metadata bears on the topics."""

from collections.abc import Iterable, Mapping
from typing import overload

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._covariates.groups import Bins
from wordurn._report.axes import BLUE, COLOURS, axes_or_new, plain
from wordurn._topics.effects.clusters import ClusterChoice
from wordurn._topics.effects.effects import Effects
from wordurn._topics.fit import Fit
from wordurn._topics.fitted import DocumentValues, Topics
from wordurn.plots._labels import captions, checked_fit, in_doubt

_STYLES = "-", "--", ":", "-."
_MOST_TICKS = 7
_MOST_CURVES, _MOST_TERMS, _MOST_POINTS, _MOST_PANELS = 12, 200, 30, 60


def contrast(
    effects: Effects,
    column: str,
    level: object,
    baseline: object,
    *,
    topics: Topics = None,
    at: Mapping[str, object] | None = None,
    prob: float = 0.9,
    notes: bool = True,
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
    notes : bool
        False leaves out the working notes, for a figure whose caption gives them.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Topics that are not reliable are grey. With up to 30 clusters, a mark shows each one's own
        point: above the line for the level, and below it for the baseline.
    """
    fitted = _checked(effects)._fitted
    table = effects.contrast(column, level, baseline, at=at, prob=prob)
    table = table.loc[fitted.topic_numbers(topics)].sort_values("difference", ascending=False)
    ax, labels = axes_or_new(ax, (9, 1.8 + 0.26 * len(table))), captions(fitted, 3, notes=notes)
    colours = np.where(in_doubt(fitted)[table.index], "0.65", BLUE).tolist()
    _dots(ax, [labels[topic] for topic in table.index], table, "difference", colours, 0)
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}".replace("-", "−"))
    held = "".join(f", at {name} {value}" for name, value in (at or {}).items())
    ax.set_title(plain(f"{column}: {level} less {baseline}{held}"))
    label = _noted("Percentage points of a document", effects, prob, notes)
    ax.set_xlabel(label)
    if effects._ways and effects._ways[0].size <= _MOST_POINTS:
        points = effects.leave_one_out(column, level, baseline, at=at).dropna(subset="point")
        rows = table.index.get_indexer(points.index.get_level_values("topic"))
        for side, marker, shift in (level, "v", -0.22), (baseline, "^", 0.22):
            if (own := (points["side"] == side).to_numpy() & (rows >= 0)).any():
                x, y = points["point"][own], rows[own] + shift
                name = plain(f"one {effects.clusters[0]}: {side}")
                ax.scatter(x, y, 12, "0.35", marker=marker, linewidths=0, alpha=0.7, label=name)
        if len(points):
            ax.set_ylim(bottom=len(table) + 0.7)  # A row of its own, where it hides no point.
            ax.legend(fontsize="small", loc="lower center", ncols=2, framealpha=1)
    return ax


@overload
def trend(
    effects: Effects,
    topic: int | str,
    over: str,
    *,
    by: str | None = None,
    prob: float = 0.9,
    notes: bool = True,
    ax: Axes | None = None,
) -> Axes: ...


@overload
def trend(
    effects: Effects,
    topic: list[int] | list[str] | list[int | str] | range,
    over: str,
    *,
    by: str | None = None,
    prob: float = 0.9,
    notes: bool = True,
) -> list[Axes]: ...


def trend(
    effects: Effects,
    topic: int | str | Iterable[int | str],
    over: str,
    *,
    by: str | None = None,
    prob: float = 0.9,
    notes: bool = True,
    ax: Axes | None = None,
) -> Axes | list[Axes]:
    """Draw a topic's expected proportion along a number or a date, for each group.

    Parameters
    ----------
    effects : Effects
        What `Fit.effects` returned.
    topic : int, str or list of them
        Its number or name. A list gets a panel for each, in a new figure.
    over : str
        A column of the formula that holds numbers or dates.
    by : str, optional
        A factor of the formula. Curves differ in shape only if it interacts with `over`.
    prob : float
        The mass of each band.
    notes : bool
        False leaves out the working notes, for a figure whose caption gives them.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes or list of them
        Each curve spans its own group's documents.
    """
    fitted, grid = _checked(effects)._fitted, effects._grid(over, by)
    numbers, is_one = fitted.topic_numbers(topic), isinstance(topic, str) or not np.iterable(topic)
    checks.whole_number("The number of panels", len(numbers), least=1, most=_MOST_PANELS)
    if effects._design.columns[over].kind == "factor":
        raise InputError(f"over needs numbers or dates, and {over!r} has levels. Use contrast.")
    groups = grid.groupby(by, sort=False).indices if by else {"": grid.index}
    if len(groups) > _MOST_CURVES:
        raise InputError(f"{by!r} has {len(groups):,} levels, and {_MOST_CURVES} can be drawn.")
    if ax is not None and not is_one:
        raise InputError("Several topics are drawn in a new figure, so leave out ax.")
    table, titles = effects.predict(grid, prob=prob), captions(fitted, 3, notes=notes)
    axes = [axes_or_new(ax, (8, 4.5))] if is_one else _panels(len(numbers))
    for panel, number in zip(axes, numbers, strict=True):
        for place, (group, rows) in enumerate(groups.items()):
            x, own = grid[over].to_numpy()[rows], table.xs(number, level="topic").iloc[rows]
            colour, style = COLOURS[place % len(COLOURS)], _STYLES[place % len(_STYLES)]
            panel.plot(x, own["proportion"], color=colour, linestyle=style, label=plain(group))
            panel.fill_between(x, own["lower"], own["upper"], color=colour, alpha=0.18, linewidth=0)
        panel.set_ylim(bottom=0)
        panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.set_title(titles[number], fontsize=None if is_one else "medium", wrap=True)
    first, labels = (
        axes[0],
        (_noted(plain(over), effects, prob, notes), "Expected share of a document"),
    )
    if by:
        first.legend(
            first.lines[-len(groups) :], map(plain, groups), title=plain(by), frameon=False
        )
    if is_one:
        first.set(xlabel=labels[0], ylabel=labels[1])
        return first
    first.figure.supxlabel(labels[0], fontsize="medium")
    first.figure.supylabel(labels[1], fontsize="medium")
    return axes


def _panels(count: int) -> list[Axes]:
    import matplotlib.pyplot as plt

    width = min(count, 2 if count <= 4 else 3)
    height = -(-count // width)
    figure = plt.figure(figsize=(1 + 4.2 * width, 0.8 + 2.6 * height), layout="constrained")
    return [figure.add_subplot(height, width, place + 1) for place in range(count)]


def wording(
    fit: Fit,
    topic: int | str,
    by: DocumentValues,
    *,
    bins: Bins = None,
    cluster: ClusterChoice = None,
    top: int = 10,
    prob: float = 0.9,
    notes: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the terms by which each group words one topic differently.

    Parameters
    ----------
    fit : Fit
        The fit to draw.
    topic, by, bins, cluster, top, prob
        As in `Fit.wording`.
    notes : bool
        False leaves out the working notes, for a figure whose caption gives them.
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
    if notes:
        uses = zip(labels, table["used_by"], table["out_of"], strict=True)
        labels = [f"{term} ({users:,} of {units:,})" for term, users, units in uses]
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
    ax.set_title(captions(fitted, 3, notes=notes)[fitted.topic_number(topic)])
    unit = plain(table.attrs["cluster"] or "document")
    ax.set_xlabel(
        f"Use in the group against the others, with {100 * prob:g}% interval"
        + (f"\nHollow: may lead by chance. In brackets: use by {unit}" if notes else "")
    )
    return ax


def term_trends(
    fit: Fit,
    topic: int | str,
    *,
    top: int = 3,
    prob: float = 0.9,
    notes: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the terms that rose and fell most within one topic, for a model with `drift`.

    Parameters
    ----------
    fit : Fit
        The fit to draw.
    topic : int or str
        Its number or name.
    top, prob
        As in `Fit.trends`.
    notes : bool
        False leaves out the working notes, for a figure whose caption gives them.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Rising terms have solid lines, and falling ones dashed.
    """
    fitted = checked_fit(fit)._fitted
    number = fitted.topic_number(topic)
    top = checks.whole_number("top", top, least=1, most=_MOST_CURVES // 2)
    table, ax = fit.trends(number, top=top, prob=prob), axes_or_new(ax, (8, 4.5))
    name = str(table.index.names[2])
    periods = fitted.posterior.by_column[fitted.drift_column]
    are_numbers = periods.labels.dtype.kind in "iuf"
    x = np.asarray(periods.labels if are_numbers else periods.starts)
    for place, (term, rows) in enumerate(table.groupby("term", sort=False)):
        colour, rises = COLOURS[place % len(COLOURS)], rows["direction"].iloc[0] == "rising"
        label = plain(term if rows["clear"].iloc[0] else f"{term}?")
        ax.plot(x, rows["probability"], "-" if rises else "--", color=colour, label=label)
        ax.fill_between(x, rows["lower"], rows["upper"], color=colour, alpha=0.15, linewidth=0)
    if not are_numbers:
        marked = slice(None, None, -(-len(x) // _MOST_TICKS))
        ax.set_xticks(x[marked], [plain(label) for label in periods.labels[marked]])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylim(bottom=0)
    ax.set_title(captions(fitted, 3, notes=notes)[number])
    ax.set_xlabel(plain(name))
    ax.set_ylabel(f"Share of the topic, with {100 * prob:g}% interval")
    if lines := ax.get_lines():  # Named outright, since Matplotlib hides a label such as "_id".
        ax.legend(lines, [str(line.get_label()) for line in lines], frameon=False)
    return ax


def _checked(effects: Effects) -> Effects:
    if not isinstance(effects, Effects):
        raise InputError(f"This picture needs Fit.effects' result, not {type(effects).__name__}.")
    return effects


def _noted(label: str, effects: Effects, prob: float, notes: bool) -> str:
    across = f"across {plain(' and '.join(effects.clusters)) or 'documents'}"
    scope = across if effects._population else "of these documents"
    return f"{label}\n{100 * prob:g}% intervals {scope}" if notes else label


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
