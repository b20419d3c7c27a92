"""Give every draw of every chain the same topic labels."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.blas import one_blas_thread
from wordurn._core.jit import compiled
from wordurn._core.memory import require_memory
from wordurn._core.parallel import resolve_cores, run_tasks
from wordurn._core.progress import slow_step
from wordurn._engine.packing import get_cell, skip
from wordurn._posterior.consensus import Links, are_same, best_matches, n_voters, overlaps
from wordurn._posterior.tables import CountTable

_PILOT_DRAWS = 16
_STRAY_DISTANCE, _STRAY_FACTOR = 0.1, 3
_BATCH_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Alignment:
    labels: Array  # [chain, draw, the sampler's label] -> topic
    overlap: Floats  # [chain, topic]: of the reference version with its counterpart in the chain
    recurs: Array  # [chain, topic]: the counterpart is the same topic
    pooled: Array  # [chain, topic]: it also has the same label, so that averages may include it
    reference: Array  # [topic]: the chain with its most typical version

    @classmethod
    def identity(cls, chains: int, draws: int, n_topics: int) -> Self:
        """The sampler's own labels."""
        labels = np.tile(np.arange(n_topics, dtype=np.int32), (chains, draws, 1))
        everywhere = np.ones((chains, n_topics), bool)
        return cls(
            labels,
            np.full(everywhere.shape, np.nan),
            everywhere,
            everywhere,
            np.zeros(n_topics, int),
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape

    @property
    def n_chains(self) -> int:
        return self.shape[0]

    @property
    def n_draws(self) -> int:
        return self.shape[1]

    @property
    def weights(self) -> Floats:
        """[chain, topic]: averages over chains leave out those where the topic does not recur."""
        return np.asarray(self.pooled / self.pooled.sum(axis=0))

    def apply(self, values: Array) -> Array:
        """values[chain, draw, the sampler's label] as [chain, draw, topic]."""
        aligned = np.empty_like(values)
        np.put_along_axis(aligned, self.labels, values, axis=2)
        return aligned


def alignment_bytes(n_topics: int, threads: int) -> int:
    """The most that the tables of topics × topics take, with the copies that matching makes."""
    return 28 * threads * n_topics**2


@one_blas_thread()
def align(
    table: CountTable, tokens: Array, classes: Array, n_named: int, cores: int | None
) -> Alignment:
    """Match draws within each chain, then every chain to the topics that most chains found.

    The `table` is terms × labels, and `tokens` are its sums as [chain, draw, label]. Labels stay
    within `classes`. The first topics have names, and recur only under those.
    """
    chains, _, n_topics = tokens.shape
    classes, topics = classes.astype(np.int64), np.arange(n_topics)
    within = partial(_align_draws, table, tokens, classes=classes)
    voters = range(n_voters(chains, table.n_rows, n_topics))
    threads = 1 if len(table.trace.packed) < 1e6 else min(resolve_cores(cores), len(voters))
    job, remedy = f"Aligning {n_topics:,} topics", "Use fewer cores or topics, or a larger machine."
    require_memory(alignment_bytes(n_topics, threads), job, remedy)
    with slow_step("Aligning", len(voters), "chains") as advance:
        found = run_tasks(within, voters, cores=threads, advance=advance)
    reference, own_label = _typical_versions([profile for _, profile in found], classes, n_named)
    versions = zip(reference, own_label, strict=True)
    target = np.column_stack([found[chain][1][:, label] for chain, label in versions])

    labels = np.empty(tokens.shape, np.int32)
    overlap, sizes = np.empty((2, chains, n_topics))
    recurs, pooled = np.empty((2, chains, n_topics), bool)
    for chain in range(chains):
        own, profile = found[chain] if chain in voters else within(chain)
        scores, here = overlaps(profile, target), reference == chain
        scores[own_label[here], topics[here]] = 1
        favoured = scores.copy()
        favoured[own_label[here], topics[here]] = n_topics  # A reference version keeps its place.
        allowed = best_matches(favoured, classes)
        labels[chain], pooled[chain, allowed] = allowed[own], are_same(scores, allowed)
        sizes[chain] = np.bincount(labels[chain].ravel(), tokens[chain].ravel())
        # Topics whose priors differ never swap, but one may still recur under another label.
        free = best_matches(favoured) if classes.any() else allowed
        overlap[chain, free], recurs[chain, free] = scores[topics, free], are_same(scores, free)
        overlap[chain, :n_named] = scores.diagonal()[:n_named]
    recurs |= pooled
    recurs[:, :n_named] = pooled[:, :n_named]
    alike = ~_strays(overlap, recurs & (np.arange(chains)[:, None] != reference))
    recurs, pooled = recurs & alike, pooled & alike

    order = _largest_first(np.average(sizes, axis=0, weights=pooled), classes)
    by_topic = overlap[:, order], recurs[:, order], pooled[:, order], reference[order]
    return Alignment(np.argsort(order).astype(np.int32)[labels], *by_topic)


def _strays(overlap: Floats, others: Array) -> Array:
    """Versions much further from the reference than the `others` are, as a merged one is."""
    distances = np.ma.masked_array(1 - overlap, ~others)
    usual = np.ma.median(distances, axis=0)
    return np.asarray((distances > _STRAY_DISTANCE + _STRAY_FACTOR * usual).filled(False))


def _typical_versions(profiles: list[Array], classes: Array, n_named: int) -> tuple[Array, Array]:
    """For each topic, a chain and a label in it, of that topic's own class."""
    shared = Links.between(profiles).gather(classes, n_named=n_named)
    chains, labels = np.array([(topic.chain, topic.label) for topic in shared]).T
    order = np.empty(len(classes), np.int64)
    order[np.argsort(classes, kind="stable")] = np.argsort(classes[labels], kind="stable")
    return chains[order], labels[order]


def _align_draws(
    table: CountTable, all_tokens: Array, chain: int, classes: Array
) -> tuple[Array, Array]:
    """One chain's labels, and its average topics. A pilot pass finds what to match draws to."""
    spans, tokens = table.spans[chain], all_tokens[chain]
    n_terms, n_topics, packed = table.n_rows, len(classes), table.trace.packed

    def profile(draws: slice, labels: Array) -> Array:
        counts = np.zeros((n_terms, n_topics))
        table.add_up(chain, draws, labels, np.ones(labels.shape), counts)
        counts /= np.maximum(counts.sum(axis=0), 1)
        return np.sqrt(counts, dtype=np.float32)

    def matched(draws: slice, target: Array) -> Array:
        some_spans, some_tokens = spans[draws].copy(), tokens[draws].copy()
        labels = np.empty(some_tokens.shape, np.int32)
        step = max(_BATCH_CELLS // n_topics**2, 1)
        for start in range(0, len(labels), step):
            batch = slice(start, start + step)
            scores = _draw_overlaps(packed, some_spans[batch], some_tokens[batch], target)
            labels[batch] = best_matches(scores, classes)
        return labels

    pilot, everything = slice(None, None, -max(len(spans) // _PILOT_DRAWS, 1)), slice(None)
    last = profile(slice(-1, None), np.arange(n_topics, dtype=np.int32)[None])
    labels = matched(everything, profile(pilot, matched(pilot, last)))
    return labels, profile(everything, labels)


def _largest_first(sizes: Array, classes: Array) -> Array:
    """Which topic takes each place. Topics move only among the places of their class."""
    order = np.empty(len(sizes), np.int64)
    order[np.argsort(classes, kind="stable")] = np.lexsort((-sizes, classes))
    return order


@compiled
def _draw_overlaps(packed: Array, spans: Array, tokens: Array, target: Array) -> Array:
    n_terms, n_topics = target.shape
    scores = np.zeros((len(spans), n_topics, n_topics), np.float32)
    for draw in range(len(spans)):
        at, stop, term, topic = spans[draw, 0], spans[draw, 1], 0, -1
        while at < stop:
            gap, count, at = get_cell(packed, at, stop)
            term, topic = skip(term, topic, gap, n_topics)
            if term >= n_terms:
                break
            root = np.float32(np.sqrt(count / tokens[draw, topic]))
            for other in range(n_topics):
                scores[draw, topic, other] += root * target[term, other]
    return scores
