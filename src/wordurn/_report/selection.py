"""The picture of a search for the number of topics."""

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from wordurn._report.axes import BLUE, RED, axes_or_new

_MOST_TICKS = 12


def draw_selection(table: pd.DataFrame, n_topics: int, errors: float, ax: Axes | None) -> Axes:
    """Bars span so many standard `errors` each way."""
    ax = axes_or_new(ax)
    counts, perplexity = table.index.to_numpy(), table["perplexity"]
    bars = errors * table["difference_se"]
    label = f"Perplexity ± {errors:g} SE of its gap to the lowest"
    shown = [ax.errorbar(counts, perplexity, bars, fmt="o-", color=BLUE, capsize=3, label=label)]
    ax.axhline(perplexity.min(), color=BLUE, linestyle=":", linewidth=1)
    chosen = ax.axvline(n_topics, color="0.5", linewidth=1, zorder=0)
    chosen.set_label(f"Chosen: {n_topics}")
    ax.set_xlabel("Number of topics")
    ax.set_ylabel("Held-out perplexity (lower is better)", color=BLUE)
    if counts[-1] >= 8 * counts[0]:
        ax.set_xscale("log")
        ax.minorticks_off()
    ticks = counts[:: -(-len(counts) // _MOST_TICKS)]
    ax.set_xticks(ticks, [str(count) for count in ticks])
    if table["stability"].notna().all():
        right, label = ax.twinx(), f"Stability ± {errors:g} SE"
        values = counts, table["stability"], errors * table["stability_se"].fillna(0)
        shown.append(right.errorbar(*values, fmt="s--", color=RED, capsize=3, label=label))
        right.set_ylim(0, 1.05)
        right.set_ylabel("Overlap of topics between chains", color=RED)
    handles: list[Artist | tuple[Artist, ...]] = [*shown, chosen]
    ax.legend(
        handles=handles,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        frameon=False,
        fontsize="small",
    )
    return ax
