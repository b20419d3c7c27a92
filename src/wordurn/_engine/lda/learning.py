"""An exact move on alpha and the scale of beta, under Gamma hyperpriors.

Give each cell of a count table the tables of a Chinese restaurant, and each urn a share
q ~ Beta(its prior's total, its size). A parameter's conditional is then Gamma(shape + tables,
rate - Σ log q), as in Teh et al. (2006). Cells with equal counts and priors are drawn together, so
the move costs little more than counting them.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from wordurn._core.arrays import Array, Floats, Named
from wordurn._core.jit import compiled, inlined
from wordurn._core.priors import SMALLEST_PRIOR, Concentrations, Gamma
from wordurn._core.seeds import stream
from wordurn._engine.lda.problem import Problem
from wordurn._engine.moves import Move, State, Sweeps

TALLIED = 24  # Larger counts are listed one by one.
_ROUNDS = 3  # Of the auxiliaries and the parameter, on one set of counts.


class Tally(NamedTuple):
    """One chain's table, by each cell's class of prior: a kind of row and a topic."""

    small: Array  # [class, count]: how many cells have it, where the last stands for any larger
    classes: Array  # [larger cell]
    counts: Array

    @classmethod
    def of(cls, classes: Array, counts: Array, n_classes: int) -> Self:
        """From each non-zero cell's."""
        places, large = classes * (TALLIED + 1) + counts.clip(max=TALLIED), counts >= TALLIED
        small = np.bincount(places, minlength=n_classes * (TALLIED + 1)).reshape(n_classes, -1)
        return cls(small, classes[large], counts[large])


def tallies(problem: Problem, z: Array, *, of_terms: bool) -> list[Tally]:
    """For each lane, of the table of terms or of documents."""
    n_topics, lanes = problem.n_topics, z.shape[1]
    kinds = problem.beta.kinds[2] if of_terms else np.zeros(problem.n_documents, np.int32)
    small = np.zeros((lanes, (kinds.max() + 1) * n_topics, TALLIED + 1), np.int64)
    large = np.empty((lanes, 2, len(z) // TALLIED + 1), np.int64)
    if of_terms == problem.by_term:
        _tally_outer(z, problem.starts, kinds, n_topics, small, large)
    else:
        _tally_inner(z, problem.ids, kinds, n_topics, small, large)
    return [
        Tally(small[lane], *large[lane, :, :listed])
        for lane, listed in enumerate(small[..., -1].sum(axis=1))
    ]


@inlined
def _note(small: Array, large: Array, listed: Array, lane: int, kind: int, count: int) -> None:
    small[np.uint64(lane), np.uint64(kind), np.uint64(min(count, TALLIED))] += 1
    if count >= TALLIED:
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


class UrnSizes(NamedTuple):
    """Of urns that share one prior. One of the two is empty."""

    sizes: Array  # Each urn's, if it has any.
    longer: Array  # [place]: how many urns reach it

    @classmethod
    def of(cls, sizes: Array, times: Array | int = 1) -> Self:
        """Each size stands for so many urns."""
        times = np.broadcast_to(times, sizes.shape)[sizes > 0]
        sizes = sizes[sizes > 0].astype(np.int64)
        if sizes.max(initial=0) < times.sum():
            urns = np.bincount(sizes, times).astype(np.int64)
            return cls(sizes[:0], urns[:0:-1].cumsum()[::-1].copy())
        return cls(sizes.repeat(times), sizes[:0])


class Scaling(NamedTuple):
    """The part of a prior that scales, and the part that is held."""

    cells: Floats  # [scaled or held, class]
    sums: Floats  # [scaled or held, urn]
    unit: float

    @classmethod
    def of(cls, beta: Concentrations) -> Self:
        cells = np.array([part.ravel() for part in beta.kinds[:2]])
        return cls(cells, np.array([part.sums for part in beta.parts]), beta.unit)


@dataclass(frozen=True)
class SamplePriors(Move):
    problem: Problem
    seed: int
    alpha_prior: Gamma | None
    beta_prior: Gamma | None

    @cached_property
    def _lengths(self) -> UrnSizes:
        return UrnSizes.of(np.diff(self.problem.offsets))

    @cached_property
    def _scaling(self) -> Scaling:
        return Scaling.of(self.problem.beta)

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        alpha, scale = state.values["alpha"], state.values["beta_scale"]
        rngs = [stream(self.seed, "priors", chain, sweeps.first) for chain in state.chains]
        if self.alpha_prior is not None:
            for lane, tally in enumerate(tallies(self.problem, state.z, of_terms=False)):
                draw_alpha(rngs[lane], *tally, *self._lengths, *self.alpha_prior, alpha[lane])
        if self.beta_prior is not None:
            for lane, tally in enumerate(tallies(self.problem, state.z, of_terms=True)):
                given = *tally, *self._scaling, *self.beta_prior
                scale[lane] = draw_scale(rngs[lane], *given, scale[lane])
        state.changed |= {"alpha", "beta_scale"}
        return {}


@compiled
def draw_alpha(
    rng: np.random.Generator,
    small: Array,
    classes: Array,
    counts: Array,
    sizes: Array,
    longer: Array,
    shape: float,
    rate: float,
    alpha: Floats,
) -> None:
    """An urn's -log q is also a sum of Exponential(total + j), over its places j."""
    for _ in range(_ROUNDS):
        tables, total = _draw_tables(rng, small, classes, counts, alpha), alpha.sum()
        exposure = rate
        for size in sizes:
            exposure -= _draw_log_share(rng, total, size)
        for place, urns in enumerate(longer):
            exposure += rng.standard_gamma(float(urns)) / (total + place)
        for topic in range(len(alpha)):
            alpha[topic] = max(rng.standard_gamma(shape + tables[topic]) / exposure, SMALLEST_PRIOR)


@compiled
def draw_scale(
    rng: np.random.Generator,
    small: Array,
    classes: Array,
    counts: Array,
    cells: Floats,
    sums: Floats,
    unit: float,
    shape: float,
    rate: float,
    scale: float,
) -> float:
    """A table belongs to the part of its cell's prior that scales, or to the part that is held."""
    sizes, priors = np.zeros(sums.shape[1], np.int64), np.empty(len(small))
    for kind in range(len(small)):
        for count in range(1, TALLIED):
            sizes[kind % len(sizes)] += count * small[kind, count]
    for cell in range(len(classes)):
        sizes[classes[cell] % len(sizes)] += counts[cell]
    for _ in range(_ROUNDS):
        for kind in range(len(small)):
            priors[kind] = scale * cells[0, kind] + cells[1, kind]
        own, exposure = shape, rate * unit
        for kind, tables in enumerate(_draw_tables(rng, small, classes, counts, priors)):
            share = scale * cells[0, kind] / priors[kind]
            own += rng.binomial(tables, share) if share < 1 else tables
        for urn in range(len(sizes)):
            if sizes[urn]:
                total = scale * sums[0, urn] + sums[1, urn]
                exposure -= sums[0, urn] * _draw_log_share(rng, total, sizes[urn])
        scale = max(rng.standard_gamma(own) / exposure, SMALLEST_PRIOR / unit)
    return scale


@compiled
def _draw_log_share(rng: np.random.Generator, total: float, size: int) -> float:
    """log q for q ~ Beta(total, size), since q itself underflows when the total is small."""
    first = math.log(rng.standard_gamma(total + 1)) - rng.standard_exponential() / total
    gap = math.log(rng.standard_gamma(float(size))) - first
    return -max(gap, 0.0) - math.log1p(math.exp(-abs(gap)))


@compiled
def draw_log_shares(rng: np.random.Generator, totals: Floats, sizes: Array) -> Floats:
    logs = np.empty(len(totals))
    for urn in range(len(totals)):
        logs[urn] = _draw_log_share(rng, totals[urn], sizes[urn])
    return logs


@compiled
def _draw_tables(
    rng: np.random.Generator, small: Array, classes: Array, counts: Array, priors: Floats
) -> Array:
    """For each class. The customer after j others opens a table with chance a / (a + j)."""
    tallied = small.shape[1] - 1
    tables = count_tables(rng, classes, counts, priors, tallied)
    for kind, prior in enumerate(priors):
        waiting = 0
        for seated in range(tallied - 1, -1, -1):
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
