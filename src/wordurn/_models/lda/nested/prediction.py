"""New documents, each with its own version of topics that a fit holds fixed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched, chain
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import borrowing, compiled, inlined
from wordurn._engine.generator import GOLDEN, int64, mix, uniform
from wordurn._engine.nested import kernel
from wordurn._engine.nested.kernel import UNIT, Place, Seating
from wordurn._models.lda.prediction.documents import Documents
from wordurn._models.lda.prediction.fold_in import WARM_UP, FoldInPlan, Visit
from wordurn._models.lda.prediction.swaps import LONGEST
from wordurn._models.lda.prediction.topics import HeldPriors
from wordurn._models.lda.prediction.urns import CHAINS, PARTICLES
from wordurn._posterior.versions import VersionState


@dataclass(frozen=True, eq=False)
class HeldVersions(HeldPriors):
    state: VersionState
    labels: Array  # [the sampler's label] -> topic


class PairedTokens(NamedTuple):
    """A *pair* is a term under a version. Those of a document's seen tokens are sorted."""

    pairs: Array  # [token]
    offsets: Array
    seen: Array  # [document]
    terms: Array  # [pair]
    versions: Array  # [pair]


def _tokens(documents: Documents, seen: Array) -> PairedTokens:
    assert documents.versions is not None
    owners, width = np.repeat(np.arange(len(seen)), documents.lengths), documents.versions.max() + 1
    terms = documents.terms[documents.tokens].astype(np.int64)
    distinct, pairs = np.unique(terms * width + documents.versions[owners], return_inverse=True)
    is_seen = np.arange(len(pairs)) < (documents.offsets[:-1] + seen)[owners]
    order = np.lexsort((np.where(is_seen, pairs, len(distinct)), owners))
    return PairedTokens(
        pairs[order], documents.offsets, seen.astype(np.int64), *divmod(distinct, width)
    )


def _under(
    held: HeldVersions, documents: Documents, tokens: PairedTokens, n_rows: int
) -> tuple[Seating, Array]:
    """The documents' side of one state, and its weights[pair, topic]."""
    alpha, order = held.alpha_for(documents.covariates), np.argsort(held.labels)
    seating = Seating.empty(n_rows, len(alpha), len(order), int(tokens.seen.max()))
    seating.alpha.reshape(len(alpha), -1)[:, : len(order)] = alpha
    concentration = seating.concentration[: len(order)] = held.state.concentration[-1, order]
    weights = np.zeros((len(tokens.terms), len(seating.weights)), np.float32)
    chances = held.state.chances(tokens.terms, tokens.versions)
    weights[:, : len(order)] = chances[:, order] * (concentration * UNIT)
    return seating, weights


@dataclass(frozen=True, eq=False)
class NestedPlan(FoldInPlan):
    def visits(self, documents: Documents, lengths: Array) -> Iterator[Visit]:
        tokens = _tokens(documents, lengths)
        z, seats = np.zeros((2, CHAINS, len(tokens.pairs)), np.int32)
        counts = np.empty((CHAINS, len(lengths), self.kept_sweeps, self.n_topics), np.int32)
        for group, tracks in enumerate(batched(self.tracks, CHAINS)):
            for step, states in enumerate(zip(*tracks, strict=True)):
                chances = np.zeros((CHAINS, len(tokens.pairs) - lengths.sum()))
                sweeps = self.sweeps if step else WARM_UP * self.sweeps
                for lane, state in enumerate(states):
                    keys = documents.keys_for((group * CHAINS + lane) << 32 | step)
                    own = z[lane], seats[lane], counts[lane], chances[lane]
                    given = _under(state, documents, tokens, 1)
                    _sample(*given, tokens, keys, step == 0, sweeps, *own)
                alpha = np.stack([state.alpha_for(documents.covariates) for state in states], 2)
                lanes = slice(group * CHAINS, (group + 1) * CHAINS)
                yield Visit(lanes, step, alpha, np.moveaxis(counts, 0, 3), chances.T.copy)


def left_to_right(plan: FoldInPlan, documents: Documents) -> tuple[Floats, Array]:
    """By weighted particles, as for plain LDA. The probability is the same in any order."""
    lengths = documents.lengths
    tokens, total = _tokens(documents, lengths), np.full(len(lengths), -np.inf)
    for run, state in enumerate(chain.from_iterable(plan.tracks)):
        given = _under(state, documents, tokens, PARTICLES)
        logs = _filter(*given, tokens, documents.keys_for(run), plan.sweeps)
        total = np.logaddexp(total, logs)
    return np.where(lengths > 0, total - np.log(plan.n_states), 0.0), lengths


@inlined
def _load(seating: Seating, weights: Array, pair: int) -> None:
    for topic in range(len(seating.weights)):
        seating.weights[topic] = weights[pair, topic]


@inlined
def _place(seating: Seating, document: int, row: int) -> tuple[Place, float]:
    """And the sum of its alpha."""
    width = len(seating.weights)
    first = document * width if len(seating.alpha) > width else 0
    total = 0.0
    for topic in range(width):
        total += seating.alpha[first + topic]
    return Place(row * width, first, int64(0)), total


@inlined
def _recount(seating: Seating, place: Place, z: Array) -> None:
    seating.counts[place.row : place.row + len(seating.weights)] = 0
    for topic in z:
        seating.counts[place.row + topic] += 1


@borrowing
def _sweep(
    seating: Seating,
    weights: Array,
    place: Place,
    pairs: Array,
    z: Array,
    seats: Array,
    key: np.uint64,
) -> None:
    first = int64(0)
    for stop in range(1, len(z) + 1):
        if stop == len(z) or pairs[stop] != pairs[first]:
            _load(seating, weights, pairs[first])
            kernel.resample_cell(seating, None, place, z, seats, first, stop, key)
            first = stop
    if 0 < len(z) <= LONGEST:
        _swap_topics(seating, weights, place, pairs, z, seats, mix(key))


@inlined
def _swap_topics(
    seating: Seating,
    weights: Array,
    place: Place,
    pairs: Array,
    z: Array,
    seats: Array,
    key: np.uint64,
) -> None:
    """Try to exchange a random token's topic with one drawn by its weights, in every table."""
    chosen = int(uniform(key, 0) * len(z))
    own, one, other, total = weights[pairs[chosen]], int64(z[chosen]), 0, 0.0
    for weight in own:
        total += weight
    left = uniform(key, 1) * total - own[0]
    while left >= 0 and other < len(own) - 1:
        other += 1
        left -= own[other]
    if other == one or own[other] == 0:
        return
    ratio, logs, ones, others = float(own[one]) / own[other], 0.0, 0, 0
    for token, old in enumerate(z):
        if old in (one, other):
            new, seen = (other, ones) if old == one else (one, others)
            ones, others = ones + (old == one), others + (old == other)
            ratio *= kernel.share(seating, place, new, seen - seating.counts[place.row + new])
            ratio /= kernel.share(seating, place, old, seen - seating.counts[place.row + old])
            if seats[token] == 0:
                ratio *= float(weights[pairs[token], new]) / weights[pairs[token], old]
            if not 1e-30 < ratio < 1e30:
                logs, ratio = logs + math.log(ratio), 1.0
    if uniform(key, 2) < math.exp(logs) * ratio:
        for token, old in enumerate(z):
            z[token] = one + other - old if old in (one, other) else old
        _recount(seating, place, z)


@inlined
def _masses(
    seating: Seating, weights: Array, place: Place, pairs: Array, z: Array, pair: int
) -> tuple[float, float, int]:
    """Of one more token: that of the old tables, that of a new one, and where its cell starts."""
    first, stop = 0, len(z)
    while first < stop:
        middle = (first + stop) // 2
        first, stop = (middle + 1, stop) if pairs[middle] < pair else (first, middle)
    repeating = 0.0
    while stop < len(z) and pairs[stop] == pair:
        repeating += UNIT * kernel.share(seating, place, z[stop], 0)
        seating.running[stop - first], stop = repeating, stop + 1
    _load(seating, weights, pair)
    return repeating, kernel.weigh_others(seating, place, seating.weights, 0, 1.0, -1), first


@borrowing
def _sample(
    seating: Seating,
    weights: Array,
    tokens: PairedTokens,
    keys: Array,
    fresh: bool,
    sweeps: int,
    all_z: Array,
    all_seats: Array,
    counts: Array,
    chances: Floats,
) -> None:
    """Keep the last sweeps' counts, and add up the chances of the tokens that were not seen."""
    n_kept, scored = counts.shape[1], 0
    for document, key in enumerate(keys):
        start, stop = tokens.offsets[document], tokens.offsets[document + 1]
        seen = slice(start, start + tokens.seen[document])
        pairs, z, seats = tokens.pairs[seen], all_z[seen], all_seats[seen]
        (place, alpha_sum), unseen = _place(seating, document, 0), tokens.pairs[seen.stop : stop]
        _recount(seating, place, z[:0])
        for token in range(len(z) if fresh else 0):  # Each on its own, so that none leads the rest.
            mass = _masses(seating, weights, place, pairs, z[:0], pairs[token])[1]
            z[token], seats[token] = kernel.other_topic(seating, uniform(key, token) * mass, 0), 0
        _recount(seating, place, z)
        for number in range(sweeps):
            own = mix(key ^ mix(np.uint64(number + 1) * GOLDEN))
            _sweep(seating, weights, place, pairs, z, seats, own)
            if number < sweeps - n_kept:
                continue
            for topic in range(counts.shape[2]):
                counts[document, number - sweeps + n_kept, topic] = seating.counts[topic]
            for token, pair in enumerate(unseen):
                old, new, _ = _masses(seating, weights, place, pairs, z, pair)
                chances[scored + token] += (old + new) / (UNIT * (len(z) + alpha_sum) * n_kept)
        scored += len(unseen)


@compiled
def _filter(
    seating: Seating,
    weights: Array,
    tokens: PairedTokens,
    keys: Array,
    sweeps: int,
) -> Floats:
    logs, shares = np.zeros(len(keys)), np.empty(PARTICLES)
    for document, key in enumerate(keys):
        pairs, due = tokens.pairs[tokens.offsets[document] : tokens.offsets[document + 1]], 2
        z, seats = np.zeros((2, PARTICLES, len(pairs)), np.int32)
        seating.counts[:], shares[:] = 0, 1.0
        for token, pair in enumerate(pairs):
            if token == due:
                steps = np.arange(PARTICLES) + uniform(key, token)
                parents = np.searchsorted(shares.cumsum()[:-1], steps, side="right")
                z, seats, shares[:] = z[parents], seats[parents], 1.0
            for particle in range(PARTICLES):
                place, alpha_sum = _place(seating, document, particle)
                own = mix(key ^ mix(np.uint64(token * PARTICLES + particle + 1) * GOLDEN))
                earlier, own_seats = z[particle][:token], seats[particle]
                if token == due:
                    _recount(seating, place, earlier)
                    _sweep(seating, weights, place, pairs, earlier, own_seats, mix(own))
                old, new, table = _masses(seating, weights, place, pairs, earlier, pair)
                shares[particle] *= (old + new) / (UNIT * (token + alpha_sum))
                target = uniform(own, 1) * (old + new)
                if target < old:
                    running = seating.running[: token - table]
                    table += int(np.searchsorted(running, target, side="right"))
                    topic, own_seats[token] = earlier[table], token - table + own_seats[table]
                else:
                    topic, own_seats[token] = kernel.other_topic(seating, target - old, 0), 0
                z[particle, token] = topic
                seating.counts[place.row + topic] += 1
            if token == due:
                due += 1 + due // sweeps
            mean = shares.mean()
            shares /= mean
            logs[document] += math.log(mean)
    return logs
