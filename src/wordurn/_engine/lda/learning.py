"""An exact move on alpha and the scale of beta, under Gamma hyperpriors.

Give each cell of a count table the tables of a Chinese restaurant, and each urn a share
q ~ Beta(its prior's total, its size). A parameter's conditional is then Gamma(shape + tables,
rate - Σ log q), as in Teh et al. (2006). Cells with equal counts and priors are drawn together, so
the move costs little more than counting them.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats, Named
from wordurn._core.jit import compiled, inlined
from wordurn._core.priors import SMALLEST_PRIOR, Concentrations, Gamma
from wordurn._core.seeds import stream
from wordurn._engine.lda.problem import Problem
from wordurn._engine.moves import Move, State, Sweeps

_TALLIED = 24  # Larger counts are listed one by one.
_ROUNDS = 3  # Of the auxiliaries and the parameter, on one set of counts.


class Tally(NamedTuple):
    """One chain's table, by each cell's class of prior: a kind of row and a topic."""

    small: Array  # [class, count]: how many cells have it, where the last stands for any larger
    large: Array  # [class or count, cell]


def tallies(problem: Problem, z: Array, *, of_terms: bool) -> list[Tally]:
    """For each lane, of the table of terms or of documents."""
    n_topics, lanes = problem.n_topics, z.shape[1]
    kinds = problem.beta.kinds[2] if of_terms else np.zeros(problem.n_documents, np.int32)
    small = np.zeros((lanes, (kinds.max() + 1) * n_topics, _TALLIED + 1), np.int64)
    large = np.empty((lanes, 2, len(z) // _TALLIED + 1), np.int64)
    if of_terms == problem.by_term:
        _tally_outer(z, problem.starts, kinds, n_topics, small, large)
    else:
        _tally_inner(z, problem.ids, kinds, n_topics, small, large)
    return [Tally(own, big[:, : own[:, -1].sum()]) for own, big in zip(small, large, strict=True)]


@inlined
def _note(small: Array, large: Array, listed: Array, lane: int, kind: int, count: int) -> None:
    small[np.uint64(lane), np.uint64(kind), np.uint64(min(count, _TALLIED))] += 1
    if count >= _TALLIED:
        large[lane, 0, listed[lane]], large[lane, 1, listed[lane]] = kind, count
        listed[lane] += 1


@compiled
def _tally_outer(
    z: Array, starts: Array, kinds: Array, n_topics: int, small: Array, large: Array
) -> None:
    """A cell is noted at its first token. Later ones note a zero, which nothing reads."""
    u, lanes = np.uint64, z.shape[1]
    row, listed = np.zeros((lanes, n_topics), np.int32), np.zeros(lanes, np.int64)
    for group in range(len(starts) - 1):
        first, stop, kind = starts[group], starts[group + 1], kinds[group] * n_topics
        for token in range(first, stop):
            for lane in range(lanes):
                row[u(lane), z[u(token), u(lane)]] += 1
        for lane in range(lanes):
            for place in range(min(stop - first, n_topics)):
                topic = z[u(first + place), u(lane)] if stop - first < n_topics else place
                _note(small, large, listed, lane, kind + topic, row[u(lane), u(topic)])
                row[u(lane), u(topic)] = 0


@compiled
def _tally_inner(
    z: Array, ids: Array, kinds: Array, n_topics: int, small: Array, large: Array
) -> None:
    u, lanes = np.uint64, z.shape[1]
    table, listed = np.empty(len(kinds) * n_topics, np.int32), np.zeros(lanes, np.int64)
    for lane in range(lanes):
        table[:] = 0
        for token in range(len(ids)):
            table[u(ids[u(token)] * n_topics + z[u(token), u(lane)])] += 1
        for row in range(len(kinds)):
            for topic in range(n_topics):
                count = table[u(row * n_topics + topic)]
                if count:
                    _note(small, large, listed, lane, kinds[row] * n_topics + topic, count)


@dataclass(frozen=True)
class SamplePriors(Move):
    problem: Problem
    seed: int
    alpha_prior: Gamma | None
    beta_prior: Gamma | None

    @cached_property
    def _lengths(self) -> "UrnSizes":
        return UrnSizes(np.diff(self.problem.offsets))

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        alpha, scale = state.values["alpha"], state.values["beta_scale"]
        rngs = [stream(self.seed, "priors", chain, sweeps.first) for chain in state.chains]
        if self.alpha_prior is not None:
            for lane, tally in enumerate(tallies(self.problem, state.z, of_terms=False)):
                alpha[lane] = draw_alpha(
                    rngs[lane], tally, self._lengths, alpha[lane], self.alpha_prior
                )
        if self.beta_prior is not None:
            for lane, tally in enumerate(tallies(self.problem, state.z, of_terms=True)):
                scale[lane] = draw_scale(
                    rngs[lane], tally, self.problem.beta, scale[lane], self.beta_prior
                )
        state.changed |= {"alpha", "beta_scale"}
        return {}


class UrnSizes:
    """Of urns that share one prior."""

    def __init__(self, sizes: Array) -> None:
        self._sizes = sizes[sizes > 0]
        by_place = self._sizes.max(initial=0) < len(self._sizes)
        self._longer = np.bincount(self._sizes)[:0:-1].cumsum()[::-1] if by_place else None

    def draw_exposure(self, rng: np.random.Generator, total: float) -> float:
        """-Σ log q. For one urn that is a sum of Exponential(total + j), over its places j."""
        if self._longer is None:
            return -float(draw_log_shares(rng, np.full(len(self._sizes), total), self._sizes).sum())
        return float((rng.gamma(self._longer) / (total + np.arange(len(self._longer)))).sum())


def draw_alpha(
    rng: np.random.Generator, tally: Tally, lengths: UrnSizes, alpha: Floats, prior: Gamma
) -> Floats:
    for _ in range(_ROUNDS):
        tables = draw_tables(rng, *tally, alpha)
        rate = prior.rate + lengths.draw_exposure(rng, alpha.sum())
        alpha = np.maximum(rng.gamma(prior.shape + tables) / rate, SMALLEST_PRIOR)
    return alpha


def draw_scale(
    rng: np.random.Generator, tally: Tally, beta: Concentrations, scale: float, prior: Gamma
) -> float:
    """A table belongs to the part of its cell's prior that scales, or to the part that is held."""
    sizes = np.bincount(tally.large[0], tally.large[1], len(tally.small))
    sizes = sizes + tally.small[:, :-1] @ np.arange(_TALLIED)
    sizes = sizes.reshape(-1, beta.n_rows).sum(axis=0)
    scaled, used = beta.kinds[0].ravel(), sizes > 0
    for _ in range(_ROUNDS):
        priors = beta.kinds_at(np.array(scale)).ravel()
        shares = np.minimum(scale * scaled / priors, 1)
        tables = rng.binomial(draw_tables(rng, *tally, priors), shares).sum()
        log_q = draw_log_shares(rng, beta.sums_at(np.array(scale))[used], sizes[used])
        rate = prior.rate * beta.unit - (beta.parts[0].sums[used] * log_q).sum()
        scale = max(rng.gamma(prior.shape + tables) / rate, SMALLEST_PRIOR / beta.unit)
    return scale


def draw_log_shares(rng: np.random.Generator, totals: Floats, sizes: Array) -> Floats:
    """log q for q ~ Beta(total, size), since q itself underflows when the total is small."""
    first = np.log(rng.gamma(totals + 1)) - rng.exponential(size=len(totals)) / totals
    return np.asarray(first - np.logaddexp(first, np.log(rng.gamma(sizes))))


def draw_tables(rng: np.random.Generator, small: Array, large: Array, priors: Floats) -> Array:
    """For each class. The customer after j others opens a table with chance a / (a + j)."""
    return _draw_tables(rng, small, large[0].copy(), large[1].copy(), priors)


@compiled
def _draw_tables(
    rng: np.random.Generator, small: Array, classes: Array, counts: Array, priors: Floats
) -> Array:
    tables = count_tables(rng, classes, counts, priors, _TALLIED)
    for kind, prior in enumerate(priors):
        waiting = 0
        for seated in range(_TALLIED - 1, -1, -1):
            waiting += small[kind, seated + 1]
            if waiting:
                tables[kind] += (
                    rng.binomial(waiting, prior / (prior + seated)) if seated else waiting
                )
    return tables


@compiled
def count_tables(
    rng: np.random.Generator, classes: Array, counts: Array, priors: Floats, first: int
) -> Array:
    """For each class, the tables that its cells' customers open from number `first` on.

    The chance only falls, so the wait for the next offer is geometric at the present one.
    """
    tables = np.zeros(len(priors), np.int64)
    for cell in range(len(classes)):
        prior, seated, count = priors[classes[cell]], max(first, 1), counts[cell]
        opened = 1 if first == 0 else 0
        while seated < count:
            if count - seated < 8 or prior > seated:
                opened += rng.random() * (prior + seated) < prior
            else:
                wait = rng.standard_exponential() / math.log1p(prior / seated)
                if wait >= count - seated:
                    break
                opened += rng.random() * (prior + seated + int(wait)) < prior + seated
                seated += int(wait)
            seated += 1
        tables[classes[cell]] += opened
    return tables
