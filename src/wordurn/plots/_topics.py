"""Pictures of a fit's topics, with credible intervals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import PercentFormatter

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._covariates.groups import Bins
from wordurn._models.lda.selection import Selection
from wordurn._report.axes import COLOURS, SKY, axes_or_new, plain
from wordurn._topics.effects.clusters import ClusterChoice
from wordurn._topics.fit import Fit
from wordurn._topics.fitted import DocumentValues, Relevance, Topics
from wordurn.plots._labels import captions, checked_fit, in_doubt, stability

_STYLES = ("-", "--", ":", "-.")


def topics(
    fit: Fit, *, top: int = 5, prob: float = 0.9, notes: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw each topic's share of the tokens, with its interval and its stability.

    Parameters
    ----------
    fit : Fit
        The fit to draw.
    top : int
        How many terms label a topic that has no name. They are those that tell it from the others.
    prob : float
        The mass of each interval.
    notes : bool
        False leaves out the working notes, for a figure whose caption gives them.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        Topics that are not reliable are grey.
    """
    table = checked_fit(fit).topics(top=top, prob=prob)
    doubtful = in_doubt(fit._fitted)
    ax = axes_or_new(ax, (9, 1.2 + 0.26 * len(table)))
    colours = ["0.85" if doubt else SKY for doubt in doubtful]
    _bars(ax, captions(fit._fitted, top, notes=notes), table, "share", colours)
    grey = "\nGrey: another seed may not find it" if doubtful.any() and notes else ""
    ax.set_xlabel(f"Share of tokens, with {_interval(prob)}{grey}")
    return ax


def terms(
    fit: Fit,
    topic: int | str,
    *,
    top: int = 15,
    relevance: Relevance = 1.0,
    prob: float = 0.9,
    notes: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the probabilities of one topic's top terms, with their intervals.

    Parameters
    ----------
    fit : Fit
        The fit to draw.
    topic : int or str
        Its number or name.
    top, relevance, prob
        As in `Fit.topic_terms`.
    notes : bool
        False leaves out the working notes, for a figure whose caption gives them.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The title gives the topic's stability.
    """
    table = checked_fit(fit).topic_terms([topic], top=top, relevance=relevance, prob=prob)
    number = table.index[0][0]
    ax = axes_or_new(ax, (6, 1.2 + 0.26 * len(table)))
    labels = [plain(term) for term in table.index.get_level_values("term")]
    _bars(ax, labels, table, "probability", [SKY])
    title = f"Topic {number} {fit._fitted.shown_name(number)}".strip()
    ax.set_title(plain(f"{title} ({stability(fit._fitted, number)})" if notes else title))
    ax.set_xlabel(f"Probability, with {_interval(prob)}")
    return ax


def prevalence(
    fit: Fit,
    by: DocumentValues,
    topics: Topics = None,
    *,
    bins: Bins = None,
    population: bool = True,
    cluster: ClusterChoice = None,
    prob: float = 0.9,
    notes: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw topics' prevalence: curves over numbers or dates, and otherwise dots for each group.

    Parameters
    ----------
    fit : Fit
        The fit to draw.
    by, bins, population, cluster, prob
        As in `Fit.prevalence`.
    topics : int, str or iterable of them, optional
        By default, the five that vary most.
    notes : bool
        False leaves out the working notes, for a figure whose caption gives them.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The legend gives each topic's stability.
    """
    table = checked_fit(fit).prevalence(
        by, bins=bins, population=population, cluster=cluster, prob=prob
    )
    n_topics, labels = fit.model.n_topics, captions(fit._fitted, 3, notes=notes)
    groups = table.index.get_level_values(0)[::n_topics]
    values = table[["prevalence", "lower", "upper"]].to_numpy().reshape(-1, n_topics, 3)
    varying = np.sort(np.argsort(-values[..., 0].std(axis=0), kind="stable")[:5])
    chosen = varying if topics is None else fit._fitted.topic_numbers(topics)
    if not len(chosen):
        raise InputError("topics is empty, so there is nothing to draw.")
    if bins is not None and not isinstance(bins, str):
        groups = pd.Index([getattr(group, "mid", np.nan) for group in groups])
    elif isinstance(groups, pd.PeriodIndex):
        groups = groups.start_time
    labelled = [(labels[topic], values[:, topic]) for topic in chosen]
    along: Axis
    across: Axis
    if groups.dtype.kind in "iufM":
        ax = axes_or_new(ax, (8, 4.8))
        along, across = ax.xaxis, ax.yaxis
        _curves(ax, groups, labelled)
    else:
        ax = axes_or_new(ax, (8, 2 + len(groups) * (0.15 + 0.06 * len(chosen))))
        along, across = ax.yaxis, ax.xaxis
        _dots(ax, groups, labelled)
    along.set_label_text(plain(table.index.names[0]))
    scope = (
        f"across {plain(table.attrs['cluster'] or 'documents')}"
        if population
        else "of these documents"
    )
    across.set_label_text(
        f"Prevalence, with {100 * prob:g}% interval {scope}" if notes else "Prevalence"
    )
    across.set_major_formatter(PercentFormatter(1))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize="small")
    return ax


def selection(result: Selection, *, ax: Axes | None = None) -> Axes:
    """Draw the perplexity and the stability of each number of topics.

    Parameters
    ----------
    result : Selection
        What `select_topics` returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        As from `Selection.plot`.
    """
    if not isinstance(result, Selection):
        raise InputError(f"This picture needs select_topics' result, not {type(result).__name__}.")
    return result.plot(ax=ax)


def _interval(prob: float) -> str:
    return f"{100 * prob:g}% credible interval"


def _bars(
    ax: Axes, labels: list[str], table: pd.DataFrame, column: str, colours: Sequence[str]
) -> None:
    places = np.arange(len(table))
    ax.barh(places, table[column], color=colours)
    # Not error bars: the mean of a skewed posterior can lie outside its interval.
    ax.hlines(places, table["lower"], table["upper"], color="black", linewidth=1.2)
    ax.set_yticks(places, labels)
    ax.set_ylim(len(table) - 0.4, -0.6)
    ax.xaxis.set_major_formatter(PercentFormatter(1))


def _curves(ax: Axes, groups: pd.Index, labelled: list[tuple[str, Floats]]) -> None:
    present = groups.notna()
    places = groups[present].to_numpy()
    for number, (label, values) in enumerate(labelled):
        mean, lower, upper = values[present].T
        colour, style = COLOURS[number % len(COLOURS)], _STYLES[number // len(COLOURS) % 4]
        ax.plot(places, mean, color=colour, linestyle=style, marker=".", label=label)
        ax.fill_between(places, lower, upper, color=colour, alpha=0.2, linewidth=0)
    ax.set_ylim(bottom=0)


def _dots(ax: Axes, groups: pd.Index, labelled: list[tuple[str, Floats]]) -> None:
    for number, (label, values) in enumerate(labelled):
        mean, lower, upper = values.T
        places = np.arange(len(groups)) + 0.7 * ((number + 0.5) / len(labelled) - 0.5)
        colour, marker = COLOURS[number % len(COLOURS)], "osD^"[number // len(COLOURS) % 4]
        ax.plot(mean, places, marker, color=colour, markersize=4, label=label)
        ax.hlines(places, lower, upper, color=colour)
    names = ["(missing)" if pd.isna(group) else plain(group) for group in groups]
    ax.set_yticks(range(len(groups)), names)
    ax.set_ylim(len(groups) - 0.5, -0.5)
    ax.set_xlim(left=0)
