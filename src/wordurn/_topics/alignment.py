"""Give every draw of every chain the same topic labels."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled
from wordurn._core.memory import require_memory
from wordurn._core.parallel import resolve_cores, run_tasks
from wordurn._core.progress import slow_step
from wordurn._engine.packing import add_cells, get_cell, skip
from wordurn._topics.consensus import Links, are_same, best_matches, n_voters, overlaps

_PILOT_DRAWS = 16
_STRAY_DISTANCE, _STRAY_FACTOR = 0.1, 3
_BATCH_CELLS = 2**20


class TermTables(NamedTuple):
    """Each state's packed counts, as terms × the sampler's labels."""

    packed: Array
    spans: Array  # [chain, draw, start or stop]
    tokens: Array  # [chain, draw, label]
    n_terms: int


@dataclass(frozen=True, eq=False)
class Alignment:
    labels: Array  # [chain, draw, the sampler's label] -> topic
    overlap: Floats  # [chain, topic]: of the reference version with its counterpart in the chain
    recurs: Array  # [chain, topic]: the counterpart is the same topic
    pooled: Array  # [chain, topic]: it also has the same label, so that averages may include it
    # [topic]: the chain with its most typical version. Version 1 files have one chain for all.
    reference: Array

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

    def apply(self, values: Array) -> Array:
        """values[chain, draw, the sampler's label] as [chain, draw, topic]."""
        aligned = np.empty_like(values)
        np.put_along_axis(aligned, self.labels, values, axis=2)
        return aligned


def alignment_bytes(n_topics: int, threads: int) -> int:
    """The most that the tables of topics × topics take, with the copies that matching makes."""
    return 28 * threads * n_topics**2


def align(tables: TermTables, classes: Array, cores: int | None) -> Alignment:
    """Match draws within each chain, then every chain to the topics that most chains found.

    Labels stay within `classes`.
    """
    chains, _, n_topics = tables.tokens.shape
    classes, topics = classes.astype(np.int64), np.arange(n_topics)
    within = partial(_align_draws, tables, classes=classes)
    voters = range(n_voters(chains, tables.n_terms, n_topics))
    threads = 1 if len(tables.packed) < 1e6 else min(resolve_cores(cores), len(voters))
    job, remedy = f"Aligning {n_topics:,} topics", "Use fewer cores or topics, or a larger machine."
    require_memory(alignment_bytes(n_topics, threads), job, remedy)
    with slow_step("Aligning", len(voters), "chains") as advance:
        found = run_tasks(within, voters, cores=threads, advance=advance)
    reference, own_label = _typical_versions([profile for _, profile in found], classes)
    versions = zip(reference, own_label, strict=True)
    target = np.column_stack([found[chain][1][:, label] for chain, label in versions])

    labels = np.empty(tables.tokens.shape, np.int32)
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
        sizes[chain] = np.bincount(labels[chain].ravel(), tables.tokens[chain].ravel())
        # Topics whose priors differ never swap, but one may still recur under another label.
        free = best_matches(favoured) if classes.any() else allowed
        overlap[chain, free], recurs[chain, free] = scores[topics, free], are_same(scores, free)
    recurs |= pooled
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


def _typical_versions(profiles: list[Array], classes: Array) -> tuple[Array, Array]:
    """For each topic, a chain and a label in it, of that topic's own class."""
    shared = Links.between(profiles).gather(classes)
    chains, labels = np.array([(topic.chain, topic.label) for topic in shared]).T
    order = np.empty(len(classes), np.int64)
    order[np.argsort(classes, kind="stable")] = np.argsort(classes[labels], kind="stable")
    return chains[order], labels[order]


def _align_draws(tables: TermTables, chain: int, classes: Array) -> tuple[Array, Array]:
    """One chain's labels, and its average topics. A pilot pass finds what to match draws to."""
    spans = np.ascontiguousarray(tables.spans[chain])
    tokens = tables.tokens[chain]
    n_terms, n_topics = tables.n_terms, len(classes)

    def profile(draws: slice, labels: Array) -> Array:
        counts = np.zeros((n_terms, n_topics))
        undivided = np.ones(n_terms), np.zeros(labels.shape)
        add_cells(tables.packed, spans[draws].copy(), labels, *undivided, counts)
        counts /= np.maximum(counts.sum(axis=0), 1)
        return np.sqrt(counts, dtype=np.float32)

    def matched(draws: slice, target: Array) -> Array:
        some_spans, some_tokens = spans[draws].copy(), tokens[draws].copy()
        labels = np.empty(some_tokens.shape, np.int32)
        step = max(_BATCH_CELLS // n_topics**2, 1)
        for start in range(0, len(labels), step):
            batch = slice(start, start + step)
            scores = _draw_overlaps(tables.packed, some_spans[batch], some_tokens[batch], target)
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
