"""Time a token takes on one core, beside the peers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import engines
import numpy as np
import pandas as pd

import wordurn as wu

OURS = {
    "wordurn, 8 chains": partial(engines.wordurn, chains=8),
    "wordurn, 1 chain": partial(engines.wordurn, chains=1),
}


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def measure(
    corpus: wu.Corpus, n_topics: int, sweeps: int, rounds: int, peers: list[str]
) -> dict[str, float]:
    """Nanoseconds a token and chain, ratios to the fastest peer, and the log joints reached."""
    entrants = OURS | {peer: engines.PEERS[peer] for peer in peers}
    runs, log_joints = {name: [] for name in entrants}, {}
    with one_core():
        for name, engine in [*entrants.items()] * rounds:
            seconds, z = engine(corpus, n_topics, sweeps)
            runs[name].append(seconds / sweeps / corpus.n_tokens * 1e9)
            log_joints[name] = [engines.log_joint(corpus, chain, n_topics) for chain in z]
    times = {name: float(np.median(each)) for name, each in runs.items()}
    fastest, ours = min(times[peer] for peer in peers), log_joints["wordurn, 8 chains"]
    return {
        **times,
        "ratio, 8 chains": fastest / times["wordurn, 8 chains"],
        "ratio, 1 chain": fastest / times["wordurn, 1 chain"],
        "log joint, our mean": np.mean(ours),
        "log joint, our sd": np.std(ours, ddof=1),
        **{f"log joint, {peer}": log_joints[peer][0] for peer in peers},
    }


def times_and_log_joints(table: pd.DataFrame) -> list[pd.DataFrame]:
    scores = table.filter(like="log joint").columns
    return [table.drop(columns=scores), table[["corpus", "topics", *scores]]]


def plot(table: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    groups = table.groupby("corpus")
    figure = Figure(figsize=(1.5 + 4 * len(groups), 3.6), layout="constrained")
    panels = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    for axes, (name, rows) in zip(panels, groups, strict=True):
        for engine in [column for column in [*OURS, *engines.PEERS] if column in rows]:
            style = "o-" if engine in OURS else ".--"
            axes.loglog(rows["topics"], rows[engine], style, label=engine)
        axes.set(title=name, xlabel="topics")
        axes.set_xticks(rows["topics"], map(str, rows["topics"]))
        axes.set_yticks(ticks := [10, 30, 100, 300, 1000], map(str, ticks))
        axes.minorticks_off()
    panels[0].set_ylabel("nanoseconds a token and chain")
    panels[-1].legend(frameon=False, fontsize="small")
    figure.savefig(path, dpi=110)
