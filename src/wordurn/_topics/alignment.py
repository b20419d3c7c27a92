"""Give every draw of every chain the same topic labels.

Topics are compared by their Bhattacharyya overlap, Σ_w √(p_w q_w): 1 for equal distributions over
the terms and 0 for disjoint ones.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled
from wordurn._core.parallel import run_tasks
from wordurn._engine.packing import add_cells, get_cell, skip

# Two topics are the same if each is the other's closest and they overlap by SAME_TOPIC, or if they
# overlap by NEARLY_EQUAL, where which of several is the closest is down to noise.
SAME_TOPIC, NEARLY_EQUAL = 0.7, 0.95

_PILOT_DRAWS = 16
_CANDIDATE_CHAINS = 8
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
    overlap: Floats  # [chain, topic]: of the reference topic with its counterpart in the chain
    recurs: Array  # [chain, topic]: the counterpart is the same topic
    pooled: Array  # [chain, topic]: it also has the same label, so that averages may include it
    reference: int  # The chain that agrees best with the others. Its topics are the fit's topics.

    @classmethod
    def identity(cls, chains: int, draws: int, n_topics: int) -> Self:
        """The sampler's own labels."""
        labels = np.tile(np.arange(n_topics, dtype=np.int32), (chains, draws, 1))
        everywhere = np.ones((chains, n_topics), bool)
        return cls(labels, np.full(everywhere.shape, np.nan), everywhere, everywhere, 0)

    def apply(self, values: Array) -> Array:
        """values[chain, draw, the sampler's label] as [chain, draw, topic]."""
        aligned = np.empty_like(values)
        np.put_along_axis(aligned, self.labels, values, axis=2)
        return aligned


def align(tables: TermTables, classes: Array, cores: int | None) -> Alignment:
    """Match draws within each chain, then chains to each other. Labels stay within `classes`."""
    chains, _, n_topics = tables.tokens.shape
    classes = classes.astype(np.int64)
    small = len(tables.packed) < 1e6

    def within(chain: int) -> tuple[Array, Array]:
        return _align_draws(tables, chain, classes)

    first = range(min(chains, _CANDIDATE_CHAINS))
    candidates = run_tasks(within, first, cores=1 if small else cores)
    reference = _most_typical([profile for _, profile in candidates])
    target = candidates[reference][1]

    def between(chain: int) -> tuple[Array, Array]:
        labels, profile = candidates[chain] if chain in first else within(chain)
        return labels, _overlaps(profile, target)

    labels = np.empty(tables.tokens.shape, np.int32)
    overlap = np.empty((chains, n_topics))
    recurs, pooled = np.empty((2, chains, n_topics), bool)
    topics = np.arange(n_topics)
    for chain, (own, overlaps) in enumerate(run_tasks(between, range(chains), cores=1)):
        allowed = topics if chain == reference else _match(overlaps, classes)
        labels[chain] = allowed[own]
        pooled[chain, allowed] = _same(overlaps, allowed)
        # Topics whose priors differ never swap, but one may still recur under another label.
        free = allowed if chain == reference else _match(overlaps, 0 * classes)
        overlap[chain, free], recurs[chain, free] = overlaps[topics, free], _same(overlaps, free)
    recurs |= pooled

    tokens = tables.tokens[reference]
    order = _largest_first(np.bincount(labels[reference].ravel(), tokens.ravel()), classes)
    relabel = np.argsort(order).astype(np.int32)
    return Alignment(
        relabel[labels], overlap[:, order], recurs[:, order], pooled[:, order], reference
    )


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
            overlaps = _draw_overlaps(tables.packed, some_spans[batch], some_tokens[batch], target)
            _match_all(overlaps, classes, labels[batch])
        return labels

    pilot, everything = slice(None, None, -max(len(spans) // _PILOT_DRAWS, 1)), slice(None)
    last = profile(slice(-1, None), np.arange(n_topics, dtype=np.int32)[None])
    labels = matched(everything, profile(pilot, matched(pilot, last)))
    return labels, profile(everything, labels)


def _overlaps(profile: Array, target: Array) -> Array:
    overlaps: Array = np.minimum(profile.T @ target, 1)
    overlaps[np.ix_(~profile.any(axis=0), ~target.any(axis=0))] = 1  # Both are never used.
    return overlaps


def _most_typical(profiles: list[Array]) -> int:
    scores = np.zeros(len(profiles))
    for one in range(len(profiles)):
        for other in range(one):
            overlaps = _overlaps(profiles[one], profiles[other])
            match = _match(overlaps, np.zeros(len(overlaps), np.int64))
            scores[[one, other]] += overlaps[np.arange(len(match)), match].sum()
    return int(np.argmax(scores))


def _same(overlaps: Array, match: Array) -> Array:
    matched = overlaps[np.arange(len(match)), match]
    closest = (matched >= overlaps.max(axis=1)) & (matched >= overlaps.max(axis=0)[match])
    same: Array = (closest & (matched >= SAME_TOPIC)) | (matched >= NEARLY_EQUAL)
    return same


def _largest_first(sizes: Array, classes: Array) -> Array:
    """Which topic takes each place. Topics move only among the places of their class."""
    order = np.empty(len(sizes), np.int64)
    order[np.argsort(classes, kind="stable")] = np.lexsort((-sizes, classes))
    return order


def _match(overlaps: Array, classes: Array) -> Array:
    labels = np.empty((1, len(classes)), np.int32)
    _match_all(overlaps[None], classes, labels)
    return labels.ravel()


def _match_all(overlaps: Array, classes: Array, labels: Array) -> None:
    """For each matrix, the assignment of rows to columns with the largest total overlap."""
    allowed = np.where(classes[:, None] == classes, overlaps, -np.inf)
    labels[:] = allowed.argmax(axis=2)
    # Where no two rows want the same column, that is already the best assignment.
    contested = (np.sort(labels, axis=1) != np.arange(len(classes))).any(axis=1)
    for index in np.flatnonzero(contested):
        from scipy.optimize import linear_sum_assignment  # Slow to import, and often not needed.

        labels[index] = linear_sum_assignment(allowed[index], maximize=True)[1]


@compiled
def _draw_overlaps(packed: Array, spans: Array, tokens: Array, target: Array) -> Array:
    n_terms, n_topics = target.shape
    overlaps = np.zeros((len(spans), n_topics, n_topics), np.float32)
    for draw in range(len(spans)):
        at, stop, term, topic = spans[draw, 0], spans[draw, 1], 0, -1
        while at < stop:
            gap, count, at = get_cell(packed, at, stop)
            term, topic = skip(term, topic, gap, n_topics)
            if term >= n_terms:
                break
            root = np.float32(np.sqrt(count / tokens[draw, topic]))
            for other in range(n_topics):
                overlaps[draw, topic, other] += root * target[term, other]
    return overlaps
