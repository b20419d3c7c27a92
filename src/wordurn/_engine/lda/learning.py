"""Moves that learn alpha and the scale of beta from a chain's counts."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats, Named
from wordurn._core.jit import compiled
from wordurn._core.priors import SMALLEST_PRIOR, Gamma
from wordurn._core.seeds import stream
from wordurn._engine.lda.problem import Problem
from wordurn._engine.lda.recording import DOCUMENT_TOPIC, TERM_TOPIC
from wordurn._engine.moves import Move, State, Sweeps

_FIXED_POINT_STEPS = 50
# An unused topic's estimate tends to zero, and one from which no topics emerge to infinity.
_ESTIMATE_RANGE = 1e-6, 1e6


class UrnCounts(NamedTuple):
    """Dirichlet-multinomial data. A cell's pseudo-count is `weight * parameter[label]`."""

    labels: Array  # [non-zero cell]
    weights: Floats  # [non-zero cell]
    counts: Array  # [non-zero cell]
    sizes: Array  # [urn]: its tokens
    masses: Floats  # [urn]: its pseudo-counts add up to `mass * parameter.sum()`


@dataclass(frozen=True)
class OptimizePriors(Move):
    """Set alpha and the scale of beta to the values that make the counts likeliest."""

    problem: Problem

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        alpha, scale = state.values["alpha"], state.values["beta_scale"]
        unit = self.problem.beta.compact.min()
        for lane in range(len(state.chains)):
            alpha[lane] = maximise_evidence(_documents(self.problem, state, lane), alpha[lane])
            beta = maximise_evidence(_topics(self.problem, state, lane), scale[[lane]] * unit)
            scale[lane] = beta[0] / unit
        state.changed |= {"alpha", "beta_scale"}
        return {}


@dataclass(frozen=True)
class SamplePriors(Move):
    """Draw alpha, beta or both from their conditionals under Gamma hyperpriors."""

    problem: Problem
    seed: int
    alpha_prior: Gamma | None
    beta_prior: Gamma | None

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        alpha, scale = state.values["alpha"], state.values["beta_scale"]
        unit = self.problem.beta.compact.min()
        for lane, chain in enumerate(state.chains):
            rng = stream(self.seed, "priors", chain, sweeps.first)
            if self.alpha_prior is not None:
                urns = _documents(self.problem, state, lane)
                alpha[lane] = draw_parameter(urns, alpha[lane], self.alpha_prior, rng)
            if self.beta_prior is not None:
                urns, beta = _topics(self.problem, state, lane), scale[[lane]] * unit
                scale[lane] = draw_parameter(urns, beta, self.beta_prior, rng)[0] / unit
        state.changed |= {"alpha", "beta_scale"}
        return {}


def _documents(problem: Problem, state: State, lane: int) -> UrnCounts:
    _, topics, counts = state.table(DOCUMENT_TOPIC, lane)
    lengths = np.diff(problem.offsets)
    return UrnCounts(topics, np.ones(len(topics)), counts, lengths, np.ones(len(lengths)))


def _topics(problem: Problem, state: State, lane: int) -> UrnCounts:
    """Their parameter is the smallest beta and not the bare scale, so a Gamma prior applies."""
    terms, topics, counts = state.table(TERM_TOPIC, lane)
    beta, sizes = problem.beta, np.bincount(topics, counts, problem.n_topics)
    unit = beta.compact.min()
    return UrnCounts(0 * terms, beta.full[topics, terms] / unit, counts, sizes, beta.sums / unit)


def maximise_evidence(urns: UrnCounts, start: Floats) -> Floats:
    """Minka's fixed point, from "Estimating a Dirichlet distribution" (2000)."""
    from scipy.special import digamma

    (labels, weights, counts), repeats = _distinct(urns.labels, urns.weights, urns.counts)
    (sizes, masses), urn_repeats = _distinct(urns.sizes, urns.masses)
    parameter = start
    for _ in range(_FIXED_POINT_STEPS):
        cells, totals = weights * parameter[labels], masses * parameter.sum()
        gains = repeats * weights * (digamma(counts + cells) - digamma(cells))
        cost = urn_repeats * masses @ (digamma(sizes + totals) - digamma(totals))
        ratio = np.bincount(labels, gains, len(parameter)) / cost
        parameter = np.clip(parameter * ratio, *_ESTIMATE_RANGE)
    return parameter


def _distinct(*columns: Array) -> tuple[list[Array], Array]:
    """The distinct rows, as columns, and how often each occurs."""
    order = np.lexsort(columns)
    changes = np.any([np.diff(column[order]) != 0 for column in columns], axis=0)
    firsts = np.append(0, np.flatnonzero(changes) + 1)
    return [column[order[firsts]] for column in columns], np.diff(firsts, append=len(order))


def draw_parameter(
    urns: UrnCounts, current: Floats, prior: Gamma, rng: np.random.Generator
) -> Floats:
    """An exact Gibbs step under independent Gamma priors, by auxiliary variables.

    Given the tables of a Chinese restaurant for each cell, and q ~ Beta(total, size) for each urn,
    the conditional is Gamma(shape + tables, rate - Σ mass * log q). See Teh et al. (2006).
    """
    tables = count_tables(rng, urns.labels, urns.weights, urns.counts, current)
    used = urns.sizes > 0
    masses = urns.masses[used]
    rate = prior.rate - masses @ draw_log_shares(rng, masses * current.sum(), urns.sizes[used])
    return np.maximum(rng.gamma(prior.shape + tables) / rate, SMALLEST_PRIOR)


def draw_log_shares(rng: np.random.Generator, totals: Floats, sizes: Array) -> Floats:
    """log q for q ~ Beta(total, size), since q itself underflows when the total is small."""
    first = np.log(rng.gamma(totals + 1)) - rng.exponential(size=len(totals)) / totals
    return np.asarray(first - np.logaddexp(first, np.log(rng.gamma(sizes))))


@compiled
def count_tables(
    rng: np.random.Generator, labels: Array, weights: Floats, counts: Array, parameter: Floats
) -> Array:
    tables = np.zeros(len(parameter), np.int64)
    for cell in range(len(labels)):
        concentration, opened = weights[cell] * parameter[labels[cell]], 1
        for seated in range(1, counts[cell]):
            opened += rng.random() * (concentration + seated) < concentration
        tables[labels[cell]] += opened
    return tables
