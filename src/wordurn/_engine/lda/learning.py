"""Learn alpha and the scale of beta from a chain's counts."""

from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled
from wordurn._core.priors import SMALLEST_PRIOR, Gamma

_FIXED_POINT_STEPS = 50
# An unused topic's estimate tends to zero, and one from which no topics emerge to infinity.
_ESTIMATE_RANGE = 1e-6, 1e6


class Urns(NamedTuple):
    """Dirichlet-multinomial data. A cell's pseudo-count is `weight * parameter[label]`."""

    labels: Array  # [non-zero cell]
    weights: Floats  # [non-zero cell]
    counts: Array  # [non-zero cell]
    sizes: Array  # [urn]: its tokens
    masses: Floats  # [urn]: its pseudo-counts add up to `mass * parameter.sum()`


def maximise_evidence(urns: Urns, start: Floats) -> Floats:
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


def draw_parameter(urns: Urns, current: Floats, prior: Gamma, rng: np.random.Generator) -> Floats:
    """An exact Gibbs step under independent Gamma priors, by auxiliary variables.

    Given the tables of a Chinese restaurant for each cell, and q ~ Beta(total, size) for each urn,
    the conditional is Gamma(shape + tables, rate - Σ mass * log q). See Teh et al. (2006).
    """
    tables = _count_tables(rng, urns.labels, urns.weights, urns.counts, current)
    used = urns.sizes > 0
    masses = urns.masses[used]
    totals = masses * current.sum()
    # In logs, since q itself underflows when the total is small.
    first = np.log(rng.gamma(totals + 1)) - rng.exponential(size=len(totals)) / totals
    log_q = first - np.logaddexp(first, np.log(rng.gamma(urns.sizes[used])))
    rate = prior.rate - masses @ log_q
    return np.maximum(rng.gamma(prior.shape + tables) / rate, SMALLEST_PRIOR)


@compiled
def _count_tables(
    rng: np.random.Generator, labels: Array, weights: Floats, counts: Array, parameter: Floats
) -> Array:
    tables = np.zeros(len(parameter), np.int64)
    for cell in range(len(labels)):
        concentration, opened = weights[cell] * parameter[labels[cell]], 1
        for seated in range(1, counts[cell]):
            opened += rng.random() * (concentration + seated) < concentration
        tables[labels[cell]] += opened
    return tables
