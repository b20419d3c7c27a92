"""The client's side of a sharded run. Each chain is a graph of futures, which grows by the sweep.

The graph leads back to the files of the corpus and of the last checkpoint. From those, Dask works
out again whatever a lost worker held.
"""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from wordurn._core.arrays import Array, Named
from wordurn._core.priors import Concentrations
from wordurn._core.seeds import stream
from wordurn._corpus.shards.corpus import HeldShards, joined_histograms
from wordurn._engine.lda import partial
from wordurn._engine.lda.learning import SamplePriors, UrnSizes, draw_alpha
from wordurn._engine.lda.recording import DOCUMENT_TOPIC, TERM_TOPIC, TopicCounts
from wordurn._engine.moves import Cells, Move, State, Sweeps
from wordurn._engine.rows import find_marks, marks_name
from wordurn._engine.shards import tasks
from wordurn._engine.trace import Draws

_WIDEST_TALLY = 2048


class Spread:
    """The corpus in ranges of tokens, each with a home. No draw depends on how it is cut.

    Every range sends a table a sweep, so there are only as many as keep all threads busy.
    """

    def __init__(self, shards: HeldShards, beta: Concentrations, chains: int) -> None:
        self.cluster, self.lengths, firsts = shards.cluster, shards.lengths, shards.first_tokens
        self.n_tokens, self.shape = int(firsts[-1]), (beta.n_rows, beta.n_columns)
        self.cluster.client.wait_for_workers(1)
        homes, shares = list[str](), [0.0]
        for worker, threads in sorted(self.cluster.client.nthreads().items()):
            count = -(-threads // chains)
            homes += [worker] * count
            shares += [threads / count] * count
        edges = np.round(np.cumsum(shares) / np.cumsum(shares)[-1] * self.n_tokens).astype(np.int64)
        self.ranges, self._homes, self._lock = [], [], threading.Lock()
        for home, span in zip(homes, pairwise(np.unique(edges).tolist()), strict=False):
            own = np.flatnonzero((firsts[:-1] < span[1]) & (firsts[1:] > span[0]))
            parts = firsts[own].tolist(), *(shards.futures[shard] for shard in own.tolist())
            self.ranges.append(self.cluster.submit(tasks.cut, span, *parts, on=home))
            self._homes.append(home)
        self.beta, self.sampled = map(self.cluster.share, (beta, shards.sampled_tokens))

    def rehome(self) -> None:
        """Once workers have come or gone, none keeps more than its share of the ranges."""
        with self._lock:
            loads = Counter(dict.fromkeys(self.cluster.client.nthreads(), 0))
            if not loads or set(loads) == set(self._homes):
                return
            homeless, most = [], -(-len(self._homes) // len(loads))
            for place, home in enumerate(self._homes):
                if home in loads and loads[home] < most:
                    loads[home] += 1
                else:
                    homeless.append(place)
            for place in homeless:
                self._homes[place] = min(loads, key=loads.__getitem__)
                loads[self._homes[place]] += 1

    def each(
        self, task: Callable[..., object], *arguments: Any, z: Sequence[Any] | None = None
    ) -> list[Any]:
        """A future for each range, of the task on its tokens, any `z` of theirs, and the rest."""
        own = zip(self.ranges) if z is None else zip(self.ranges, z, strict=True)
        return [
            self.cluster.submit(task, *first, *arguments, on=home)
            for first, home in zip(own, self._homes, strict=True)
        ]


class ShardedChain(Move):
    """The kernel of one chain, and its tables. The state's own z is that of the corpus's sample."""

    def __init__(self, spread: Spread, sample: TopicCounts, key: int, z: list[Any]) -> None:
        self.spread, self._sample, self._key = spread, sample, key
        self.hold(z)

    def hold(self, z: list[Any]) -> None:
        spread = self.spread
        tables = spread.each(partial.count, *spread.shape, z=z)
        self.z, self.counts = z, spread.cluster.reduce(tasks.add, tables)

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        spread, alpha = self.spread, state.values["alpha"][0].copy()
        beta = spread.beta, float(state.values["beta_scale"][0])
        spread.rehome()
        for sweep in range(sweeps.first, sweeps.first + sweeps.length):
            phi = spread.cluster.submit(tasks.topics, self._key, sweep, self.counts, *beta)
            given = phi, alpha, self._key, sweep * spread.n_tokens
            self.hold(spread.each(partial.resample, *given, z=self.z))
        watched = spread.each(tasks.watch, spread.sampled, z=self.z)
        state.z[:, 0] = np.concatenate(spread.cluster.client.gather(watched))
        return {}

    def document_cells(self) -> tuple[Array, Array, Array]:
        """The topic and the count of each kind of non-zero cell, and how many there are."""
        spread, n_topics = self.spread, self.spread.shape[0]
        parts = spread.each(tasks.document_cells, n_topics, z=self.z)
        cells, times = spread.cluster.reduce(joined_histograms, parts).result()
        return cells % n_topics, cells // n_topics, times.copy()

    def cells(self, name: str, z: Array) -> Cells:
        raise NotImplementedError("The workers hold the cells.")

    def record(self, z: Array, values: Named) -> tuple[Draws, Array]:
        """The table of terms and the log joint are the corpus's, and the documents its sample's."""
        spread, alpha, scale = self.spread, values["alpha"][0], float(values["beta_scale"][0])
        asked = spread.cluster.submit(tasks.term_table, self.counts, spread.beta, scale)
        topics, counts, times = self.document_cells()
        lengths, documents = np.array(spread.lengths)
        lp = tasks.sum_log_rising(alpha[topics], counts, times)
        lp -= tasks.sum_log_rising(np.full(len(lengths), alpha.sum()), lengths, documents)
        own, packed = self._sample.record(z, values)
        terms, sampled = asked.result(), packed[slice(*own.spans[DOCUMENT_TOPIC][0, 0])]
        packed = np.concatenate([sampled, terms.packed])
        spans = {
            DOCUMENT_TOPIC: np.array([[[0, len(sampled)]]]),
            TERM_TOPIC: np.array([[[len(sampled), len(packed)]]]),
        }
        kept = own.values | {"topic_tokens": terms.topic_tokens[None, None]}
        if (name := marks_name(TERM_TOPIC)) in kept:
            kept[name] = find_marks(packed, spans[TERM_TOPIC], *spread.shape[::-1])
        return Draws(spans, kept, {"lp": np.array([[lp + terms.log_evidence]])}), packed


@dataclass(frozen=True)
class SampleShardedPriors(Move):
    """The same move as `local`, from histograms of the counts."""

    chain: ShardedChain
    local: SamplePriors

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        spread, local, path = self.chain.spread, self.local, (state.chains[0], sweeps.first)
        alpha, scale, drawn = state.values["alpha"][0], state.values["beta_scale"], None
        if local.beta_prior is not None:
            given = self.chain.counts, spread.beta, local.beta_prior, float(scale[0])
            rng = stream(local.seed, "beta", *path)
            drawn = spread.cluster.submit(tasks.draw_scale, rng, *given)
        if local.alpha_prior is not None:
            topics, counts, times = self.chain.document_cells()
            cells = tasks.tally(topics, counts, times, len(alpha), min(counts.max(), _WIDEST_TALLY))
            urns, rng = UrnSizes.of(*spread.lengths), stream(local.seed, "alpha", *path)
            draw_alpha(rng, *cells, *urns, *local.alpha_prior, alpha)
        if drawn is not None:
            scale[0] = drawn.result()
        state.changed |= {"alpha", "beta_scale"}
        return {}
