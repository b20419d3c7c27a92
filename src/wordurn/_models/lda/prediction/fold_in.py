"""Gibbs sampling of new documents' topics, as the fit's chains step through their states."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Any, NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import borrowing, compiled
from wordurn._core.priors import Concentrations
from wordurn._models.lda.prediction.documents import Documents
from wordurn._models.lda.prediction.swaps import LONGEST, UNIFORMS, swap_topics
from wordurn._models.lda.prediction.topics import TopicTables
from wordurn._models.lda.prediction.urns import CHAINS, Urns, draw, refill, set_prior, sweep

# A track's first state gets this many times the sweeps of the others, to forget the start.
WARM_UP = 6


@dataclass(frozen=True, eq=False)
class FoldInPlan:
    """A track is a list of states of one chain. Their number is a multiple of CHAINS."""

    tracks: Sequence[Sequence[Any]]  # Of `HeldTopics`, unless a subclass visits other states.
    sweeps: int
    key: int
    beta: Concentrations

    @property
    def n_topics(self) -> int:
        return len(self.tracks[0][0].alpha)

    @property
    def n_steps(self) -> int:
        return len(self.tracks[0])

    @property
    def n_states(self) -> int:
        return len(self.tracks) * self.n_steps

    @property
    def kept_sweeps(self) -> int:
        return (self.sweeps + 1) // 2

    def tables(self, documents: Documents, n_states: int) -> TopicTables:
        return TopicTables(self.beta, documents.terms, n_states)

    def visits(self, documents: Documents, lengths: Array) -> Iterator["Visit"]:
        """Sample the topics of each document's first `lengths` tokens."""
        return _visits(self, documents, lengths)


class Visit(NamedTuple):
    """The draws under one state of each of CHAINS tracks. Good until the next visit."""

    tracks: slice
    step: int
    alpha: Floats  # [document or all, topic, lane]
    counts: Array  # [document, kept sweep, topic, lane]
    chances: Callable[[], Floats]  # [token, lane], of those that were not sampled


def mean_theta(counts: Array, alpha: Floats, lengths: Array) -> Floats:
    """The mean over a visit's sweeps of E[theta | z], as [document, topic, lane]."""
    theta: Floats = counts.sum(axis=1) / counts.shape[1] + alpha
    theta /= lengths[:, None, None] + alpha.sum(axis=1, keepdims=True)
    return theta


def _visits(plan: FoldInPlan, documents: Documents, lengths: Array) -> Iterator[Visit]:
    def chances() -> Floats:
        theta = mean_theta(counts, alpha, lengths)
        return _predict(theta, table, documents.tokens, documents.offsets, lengths)

    tables, starts = plan.tables(documents, CHAINS), documents.offsets[:-1]
    z = np.zeros((len(documents.tokens), CHAINS), np.uint16)
    counts = np.empty((len(lengths), plan.kept_sweeps, plan.n_topics, CHAINS), np.int32)
    for group, tracks in enumerate(batched(plan.tracks, CHAINS)):
        for step, states in enumerate(zip(*tracks, strict=True)):
            alpha = np.stack([state.alpha_for(documents.covariates) for state in states], axis=2)
            urns, tokens = Urns.empty(alpha[0]), documents.tokens
            table, keys = tables.of(states), documents.keys_for(group << 32 | step)
            sweeps, fresh = (plan.sweeps, False) if step else (WARM_UP * plan.sweeps, True)
            _sample(urns, alpha, table, tokens, z, starts, lengths, keys, fresh, sweeps, counts)
            lanes = slice(group * CHAINS, (group + 1) * CHAINS)
            yield Visit(lanes, step, alpha, counts, chances)


def complete_by_track(plan: FoldInPlan, documents: Documents) -> tuple[Floats, Array]:
    """The probabilities of a random half of each document given the rest, and each half's size.

    They are [scored token, track], document after document.
    """
    lengths, observed = documents.lengths, documents.lengths // 2
    sums = np.zeros((len(documents.tokens) - observed.sum(), len(plan.tracks)))
    for visit in plan.visits(documents, observed):
        sums[:, visit.tracks] += visit.chances()
    return sums / plan.n_steps, lengths - observed


def complete(plan: FoldInPlan, documents: Documents) -> tuple[Floats, Array]:
    """Each document's summed log-probability of a random half given the rest, and its size."""
    chances, sizes = complete_by_track(plan, documents)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return np.bincount(owners, np.log(chances.mean(axis=1)), len(sizes)).astype(float), sizes


@borrowing
def _sample(
    urns: Urns,
    alpha: Floats,
    table: Floats,
    tokens: Array,
    z: Array,
    starts: Array,
    lengths: Array,
    keys: Array,
    fresh: bool,
    sweeps: int,
    out: Array,
) -> None:
    first_kept = sweeps - out.shape[1]
    for document in range(len(starts)):
        start, stop, counter = starts[document], starts[document] + lengths[document], 0
        set_prior(urns, alpha, document)
        refill(urns, z, start, start if fresh else stop)
        for number in range(-1 if fresh else 0, sweeps):
            # Sweep -1 draws each token on its own. Were they counted, a small alpha would tie
            # the whole document to the topic of its first token.
            moved = int(number >= 0)
            span, key = (start, stop), keys[document]
            counter = sweep(urns, table, tokens, z, span, key, counter, moved, moved)
            recount = number < 0
            if moved and 0 < stop - start <= LONGEST:
                recount = swap_topics(urns.alpha, table, tokens, z, span, key, counter)
                counter += UNIFORMS * CHAINS
            if recount:
                refill(urns, z, start, stop)
            if number >= first_kept:
                for topic in range(out.shape[2]):
                    for lane in range(CHAINS):
                        out[document, number - first_kept, topic, lane] = urns.counts[topic, lane]


@compiled
def _predict(
    theta: Floats, table: Floats, tokens: Array, offsets: Array, observed: Array
) -> Floats:
    """Each lane's probability of each token that was not observed."""
    chances, row = np.empty((len(tokens) - observed.sum(), CHAINS)), 0
    running, unused = np.empty((table.shape[1], CHAINS)), np.zeros(CHAINS)
    picks = np.empty(CHAINS, np.int32)
    for document in range(len(observed)):
        weights = theta[document]
        for token in range(offsets[document] + observed[document], offsets[document + 1]):
            draw(table, tokens[token], weights, unused, running, picks)
            for lane in range(CHAINS):
                chances[row, lane] = running[-1, lane]
            row += 1
    return chances
