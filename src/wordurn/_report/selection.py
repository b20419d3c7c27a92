"""The picture of a search for the number of topics."""

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from wordurn._report.axes import BLUE, GREEN, PURPLE, RED, axes_or_new

_MOST_TICKS = 12


def draw_selection(
    table: pd.DataFrame, to_predict: int, to_read: int | None, errors: float, ax: Axes | None
) -> Axes:
    """Bars span so many standard `errors` each way."""
    ax = axes_or_new(ax, (7.5, 4.5))
    counts, perplexity = table.index.to_numpy(), table["perplexity"]
    bars = errors * table["difference_se"]
    label = f"Perplexity ± {errors:g} SE of its gap to the lowest"
    shown = [ax.errorbar(counts, perplexity, bars, fmt="o-", color=BLUE, capsize=3, label=label)]
    ax.axhline(perplexity.min(), color=BLUE, linestyle=":", linewidth=1)
    chosen = ax.axvline(to_predict, color="0.5", linewidth=1, zorder=0)
    chosen.set_label(f"For prediction: {to_predict}")
    lines = [chosen]
    if to_read is not None:
        label = f"For interpretation: {to_read}"
        lines.append(ax.axvline(to_read, color=GREEN, linestyle="--", linewidth=1, label=label))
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
        if to_read is not None:
            shares = table["reliable"].to_numpy(float) / counts
            lines += right.plot(counts, shares, "^-", color=GREEN, label="Share that is reliable")
        lines += right.plot(
            counts, table["coherence"], "d:", color=PURPLE, label="Coherence (NPMI)"
        )
        right.set_ylim(min(table["coherence"].fillna(0).min() - 0.05, 0), 1.05)
        right.set_ylabel("Stability, reliability and coherence (higher is better)")
    handles: list[Artist | tuple[Artist, ...]] = [*shown, *lines]
    ax.legend(
        handles=handles,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=3,
        frameon=False,
        fontsize="small",
    )
    return ax
