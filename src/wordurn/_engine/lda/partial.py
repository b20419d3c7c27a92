"""The partially collapsed sampler of Magnusson, Jonsson, Villani and Broman (2018).

A sweep draws phi given z, and then z given phi with theta integrated out. Given phi, documents are
independent, so one exact chain can spread over threads or machines. Every random number is tied to
a topic or a token, so the draws do not depend on how the work is cut.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats, Named, frozen_bytes
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._core.jit import compiled
from wordurn._core.parallel import Workers, in_turn
from wordurn._core.seeds import stream
from wordurn._engine.generator import uniform
from wordurn._engine.lda.problem import Problem
from wordurn._engine.moves import Move, State, Sweeps
from wordurn._engine.simd import prefetch

_CELLS_PER_STREAM = 2**15  # Of phi. Each block of topics is a task with its own random stream.
_SMALLEST_RANGE = 20_000


class TokenRange(NamedTuple):
    """Consecutive documents."""

    terms: Array
    offsets: Array  # From 0.
    first_token: int


class Partial(Move):
    def __init__(self, problem: Problem, key: int, threads: Workers | None) -> None:
        self._problem, self._key, offsets = problem, key, problem.offsets
        self._map = threads.map if threads else in_turn
        parts = np.clip(problem.n_tokens // _SMALLEST_RANGE, 1, threads.count if threads else 1)
        cuts = np.unique(np.searchsorted(offsets, np.linspace(0, problem.n_tokens, parts + 1)))
        self._tokens = [slice(offsets[first], offsets[stop]) for first, stop in pairwise(cuts)]
        self._ranges = [
            TokenRange(problem.terms[tokens], offsets[a : b + 1] - offsets[a], int(offsets[a]))
            for tokens, (a, b) in zip(self._tokens, pairwise(cuts), strict=True)
        ]

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        problem, z, snapshots = self._problem, state.z[:, 0], sweeps.snapshots
        if "z" in state.changed:
            everything = TokenRange(problem.terms, problem.offsets, 0)
            self._counts = count(everything, z.copy(), problem.n_topics, problem.n_terms)
        alpha, beta = state.values["alpha"][0], problem.beta.at(state.values["beta_scale"][0])
        for done in range(1, sweeps.length + 1):
            self._sweep(sweeps.first + done - 1, z, alpha, beta.compact)
            if len(snapshots) and done % (every := sweeps.length // len(snapshots)) == 0:
                snapshots[done // every - 1] = state.z
        return {}

    def _sweep(self, sweep: int, z: Array, alpha: Floats, beta: Floats) -> None:
        phi = draw_phi(self._key, sweep, self._counts, beta, self._map)

        def counted(tokens: TokenRange, own: slice) -> Array:
            z[own] = resample(tokens, z[own], phi, alpha, self._key, sweep * len(z))
            return count(tokens, z[own], *self._counts.shape)

        self._counts = reduce(
            np.add, self._map(counted, zip(self._ranges, self._tokens, strict=True))
        )


def draw_phi(
    key: int, sweep: int, counts: Array, beta: Floats, run: Callable[..., Iterable[None]] = in_turn
) -> Floats:
    """[term, topic], from counts[topic, term]."""
    beta, phi = np.broadcast_to(beta, counts.shape), np.empty(counts.shape)
    step = max(_CELLS_PER_STREAM // counts.shape[1], 1)
    blocks = (slice(first, first + step) for first in range(0, len(counts), step))
    list(run(_draw_topics, ((key, sweep, block, counts, beta, phi) for block in blocks)))
    return np.ascontiguousarray(phi.T)


def _draw_topics(
    key: int, sweep: int, block: slice, counts: Array, beta: Floats, phi: Floats
) -> None:
    np.add(counts[block], beta[block], out=phi[block])
    rng = stream(key, "phi", sweep, block.start)
    gammas = rng.standard_gamma(phi[block], out=phi[block])
    totals = gammas.sum(axis=1)
    # Only a topic with no tokens can underflow as a whole. Its counts call for the careful draw.
    empty = ~counts[block].any(axis=1)
    if empty.any():
        gammas[empty], totals[empty] = draw_dirichlet(rng, beta[block][empty]), 1.0
    gammas /= totals[:, None]


def resample(
    tokens: TokenRange, z: Array, phi: Floats, alpha: Floats, key: int, counter: int
) -> Array:
    """A pure task, so that it can be repeated. `counter` is that of the corpus's first token."""
    terms, offsets, phi, alpha = map(frozen_bytes, (tokens.terms, tokens.offsets, phi, alpha))
    z = z.copy()
    _resample_documents(terms, offsets, z, phi, alpha, np.uint64(key), counter + tokens.first_token)
    return z


def count(tokens: TokenRange, z: Array, n_topics: int, n_terms: int) -> Array:
    """[topic, term]"""
    return _count(frozen_bytes(tokens.terms), frozen_bytes(z), n_topics, n_terms)


@compiled
def _count(terms: Array, z: Array, n_topics: int, n_terms: int) -> Array:
    counts = np.zeros((n_topics, n_terms), np.int32)
    for token in range(len(terms)):
        counts[z[token], terms[token]] += 1
    return counts


@compiled
def _resample_documents(
    terms: Array, offsets: Array, z: Array, phi: Floats, alpha: Floats, key: np.uint64, counter: int
) -> None:
    """p(k) ∝ phi[w, k] * n_dk + phi[w, k] * alpha_k. The first part lists the document's topics."""
    u, n_topics, flat = np.uint64, len(alpha), phi.ravel()
    prior_mass = np.zeros(len(phi))
    for term in range(len(phi)):
        for topic in range(n_topics):
            prior_mass[term] += phi[term, topic] * alpha[topic]
    used, counts, sums = np.zeros(n_topics, np.int64), np.zeros(n_topics), np.zeros(n_topics)
    place_of = np.full(n_topics, -1)
    n_used = 0

    def count_in(topic: int, n_used: int) -> int:
        if place_of[u(topic)] < 0:
            used[u(n_used)], counts[u(n_used)], place_of[u(topic)] = topic, 0.0, n_used
            n_used += 1
        counts[u(place_of[u(topic)])] += 1
        return n_used

    for document in range(len(offsets) - 1):
        for place in range(n_used):
            place_of[u(used[place])] = -1
        n_used = 0
        for token in range(offsets[document], offsets[document + 1]):
            n_used = count_in(z[u(token)], n_used)
        for token in range(offsets[document], offsets[document + 1]):
            ahead = terms[u(min(token + 2, len(terms) - 1))] * n_topics
            for line in range(0, min(n_topics, 128), 8):
                prefetch(flat, ahead + line)
            term, old = terms[u(token)], z[u(token)]
            place, row = place_of[old], term * n_topics
            counts[u(place)] -= 1
            if counts[u(place)] == 0:
                n_used -= 1
                used[u(place)], counts[u(place)] = used[u(n_used)], counts[u(n_used)]
                place_of[u(used[u(place)])] = place
                place_of[old] = -1
            listed = 0.0
            for place in range(n_used):
                listed += counts[place] * flat[u(row + used[place])]
                sums[place] = listed
            target = uniform(key, counter + token) * (listed + prior_mass[u(term)])
            new = 0
            if target < listed:
                for place in range(n_used):
                    new += sums[place] <= target
                new = used[u(new)]
            else:
                target -= listed
                while (
                    new < n_topics - 1
                    and (target := target - flat[u(row + new)] * alpha[u(new)]) >= 0
                ):
                    new += 1
            z[u(token)] = new
            n_used = count_in(new, n_used)
