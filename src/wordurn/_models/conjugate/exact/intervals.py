"""Credible intervals for each element of a parameter. The result is (lower, upper) × elements."""

import numpy as np

from wordurn._core.arrays import Floats
from wordurn._models.conjugate.exact.beliefs import Marginals

_BISECTIONS = 40


def equal_tailed(marginals: Marginals, size: int, prob: float) -> Floats:
    return _leaving_below(marginals, np.full(size, (1 - prob) / 2), prob)


def shortest(marginals: Marginals, size: int, prob: float, *, grid: int = 2) -> Floats:
    """Slide the interval towards its denser end until both ends are equally dense.

    A density with several peaks needs a finer `grid` of tail masses to start near the best one.
    """
    tails = np.linspace(0, 1 - prob, grid)
    on_grid = _leaving_below(marginals, np.tile(tails[:, None], size), prob)
    best = _widths(on_grid).argmin(axis=0)
    low, high = tails[np.maximum(best - 1, 0)], tails[np.minimum(best + 1, grid - 1)]
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        at_lower, at_upper = marginals.logpdf(_leaving_below(marginals, middle, prob))
        rising = at_lower < at_upper
        low, high = np.where(rising, middle, low), np.where(rising, high, middle)
    refined = _leaving_below(marginals, np.array([low, high]), prob)
    candidates = np.concatenate([on_grid, refined], axis=1)
    return candidates[:, _widths(candidates).argmin(axis=0), np.arange(size)]


def _leaving_below(marginals: Marginals, tail: Floats, prob: float) -> Floats:
    return marginals.ppf(np.array([tail, np.minimum(tail + prob, 1)]))


def _widths(ends: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nan_to_num(ends[1] - ends[0], nan=np.inf, posinf=np.inf))
