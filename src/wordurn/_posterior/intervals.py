"""Equal-tailed intervals and Monte Carlo errors, over the chains in which each topic recurs."""

import numpy as np
from scipy import special

from wordurn._core.arrays import Array, Floats

_SMALLEST = 1e-300


def pooled_interval(draws: Array, pooled: Array, prob: float) -> Floats:
    """Bounds[lower or upper, ..., cell] from draws[chain, draw, ..., cell] and pooled[chain, cell].

    A further draw of these chains falls between them with probability `prob`. NumPy's default
    quantiles fall short of that by 2 prob / (n + 1), which shows in short runs.
    """
    bounds, tails = np.empty((2, *draws.shape[2:])), [(1 - prob) / 2, (1 + prob) / 2]
    patterns, pattern_of = np.unique(pooled, axis=1, return_inverse=True)
    by_cell = np.moveaxis(draws, (0, 1), (-2, -1))
    for number, chains in enumerate(patterns.T):
        cells = np.flatnonzero(pattern_of == number)
        some = by_cell[..., cells[:, None], np.flatnonzero(chains), :]
        flat = some.reshape(*some.shape[:-2], some.shape[-2] * some.shape[-1])
        bounds[..., cells] = np.quantile(flat, tails, axis=-1, method="weibull")
    return bounds


def chain_variance(by_chain: Floats, pooled: Array) -> Floats:
    """Of the pooled among the means by_chain[chain, ...]. It is NaN with only one."""
    count = pooled.sum(axis=0)
    centred = (by_chain - (by_chain * pooled).sum(axis=0) / count) * pooled
    return np.asarray((centred**2).sum(axis=0) / np.where(count > 1, count - 1, np.nan))


def with_error_between_chains(
    bounds: Floats, by_chain: Floats, pooled: Array, prob: float
) -> Floats:
    """Widen the bounds of a probability, so that they hold a draw of a further chain.

    Eight slow chains are about eight draws. As in a prediction interval, the variance between
    chains then counts (m + 1) / (m - 1) times what it does in their pooled draws, and has only
    m - 1 degrees of freedom. Chains that mix well change next to nothing.
    """
    lower, upper, means = (special.logit(a.clip(_SMALLEST, 1 - 1e-16)) for a in (*bounds, by_chain))
    count, normal = pooled.sum(axis=0), special.ndtri((1 + prob) / 2)
    between = np.nan_to_num(chain_variance(means, pooled)) / count
    seen = np.maximum(((upper - lower) / (2 * normal)) ** 2, (count - 1) * between) + _SMALLEST
    expected = seen + 2 * between
    unsure = np.maximum((count + 1) * between / expected, 1e-3) ** 2 / np.maximum(count - 1, 1)
    # Interpolated, since Student's quantile takes a microsecond.
    grid = np.linspace(1e-7, 1, 512)
    student = np.interp(unsure, grid, special.stdtrit(1 / grid, (1 + prob) / 2))
    more = (upper - lower) / 2 * (student / normal * np.sqrt(expected / seen) - 1)
    wider = special.expit(np.stack([lower - more, upper + more]))
    return np.where((between > 0) & (bounds > 0) & (bounds < 1), wider, bounds)


def cover_rescaling(bounds: Floats, factor: Floats | float) -> Floats:
    """Widen bounds, so that they hold both before and after their mean is scaled by `factor`.

    Topics that are averaged over different chains are rescaled to add up to 1. Where every topic
    recurs in every chain, the factor is 1.
    """
    lower, upper = bounds[0] * np.minimum(factor, 1), bounds[1] * np.maximum(factor, 1)
    return np.stack([lower, np.minimum(upper, 1)])


def summarise_shares(draws: Floats, pooled: Array, prob: float) -> Floats:
    """[mean, lower, upper or error, ..., topic] of shares[chain, draw, ..., topic]."""
    by_chain = draws.mean(axis=1)
    chains = np.broadcast_to(np.expand_dims(pooled, (*range(1, draws.ndim - 2),)), by_chain.shape)
    means = (by_chain * chains).sum(axis=0) / pooled.sum(axis=0)
    totals = np.maximum(means.sum(axis=-1, keepdims=True), _SMALLEST)
    bounds = with_error_between_chains(pooled_interval(draws, pooled, prob), by_chain, chains, prob)
    errors = np.sqrt(chain_variance(by_chain, chains) / pooled.sum(axis=0))
    return np.stack([means / totals, *cover_rescaling(bounds, 1 / totals), errors])


def draw_share(rng: np.random.Generator, part: Floats, whole: Floats) -> Floats:
    """One coordinate of a Dirichlet variable, which is Beta(part, whole - part)."""
    return rng.beta(np.maximum(part, _SMALLEST), np.maximum(whole - part, _SMALLEST))
