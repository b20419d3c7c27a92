"""The picture of a search for the number of topics."""

from matplotlib.artist import Artist
from matplotlib.axes import Axes

from wordurn._core.errors import InputError
from wordurn._models.lda.selection import TIE, Selection
from wordurn._report.axes import BLUE, RED, axes_or_new

_MOST_TICKS = 12


def selection(result: Selection, *, ax: Axes | None = None) -> Axes:
    """Held-out perplexity and stability of each candidate of `select_topics`.

    Bars span two standard errors each way. Those of perplexity are paired with the lowest, so a
    bar that reaches the dotted line marks a tie.
    """
    if not isinstance(result, Selection):
        raise InputError(f"This picture needs select_topics' result, not {type(result).__name__}.")
    ax, table = axes_or_new(ax), result.table
    counts, perplexity = table.index.to_numpy(), table["perplexity"]
    bars = TIE * table["difference_se"]
    label = f"Perplexity ± {TIE:g} SE of its gap to the lowest"
    shown = [ax.errorbar(counts, perplexity, bars, fmt="o-", color=BLUE, capsize=3, label=label)]
    ax.axhline(perplexity.min(), color=BLUE, linestyle=":", linewidth=1)
    chosen = ax.axvline(result.n_topics, color="0.5", linewidth=1, zorder=0)
    chosen.set_label(f"Chosen: {result.n_topics}")
    ax.set_xlabel("Number of topics")
    ax.set_ylabel("Held-out perplexity (lower is better)", color=BLUE)
    if counts[-1] >= 8 * counts[0]:
        ax.set_xscale("log")
        ax.minorticks_off()
    ticks = counts[:: -(-len(counts) // _MOST_TICKS)]
    ax.set_xticks(ticks, [str(count) for count in ticks])
    if table["stability"].notna().all():
        right, label = ax.twinx(), f"Stability ± {TIE:g} SE"
        values = counts, table["stability"], TIE * table["stability_se"].fillna(0)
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
