"""Pieces of the log-gamma function that can be combined without cancellation.

`gammaln(1e12)` is 2.7e13 with an error of 0.004, so a difference of two such values keeps few
digits. Here `log Γ(x)` is split into `x log x - x` and a remainder of the size of `log x`. The
leading parts of a formula then collect into deviances, which are never negative.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, gammaln, xlogy

from wordurn._core.arrays import Floats

_STIRLING_FROM = 15.0
_STIRLING_SERIES = (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_DEVIANCE_SERIES = 1 / np.arange(19, 1, -2)
_ASYMPTOTIC_FROM = 1024


def gamma_remainder(x: ArrayLike) -> Floats:
    """`log Γ(x) - x log x + x`, for x > 0."""
    small, large = np.minimum(x, _STIRLING_FROM), np.maximum(x, _STIRLING_FROM)
    direct = gammaln(small) - xlogy(small, small) + small
    series = 0.5 * np.log(2 * np.pi / large) + np.polyval(_STIRLING_SERIES, large**-2.0) / large
    return np.where(np.less(x, _STIRLING_FROM), direct, series)


def factorial_remainder(n: ArrayLike) -> Floats:
    """`log n! - n log n + n`, for whole n."""
    positive = np.maximum(n, 1.0)
    return np.where(np.greater(n, 0), gamma_remainder(positive) + np.log(positive), 0.0)


def deviance(x: ArrayLike, mean: ArrayLike) -> Floats:
    """`x log(x / mean) + mean - x`, by a series where the two are close."""
    x, mean = np.asarray(x, np.float64), np.asarray(mean, np.float64)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        gap = (x - mean) / (x + mean)
        series = (x - mean) * gap + 2 * x * gap**3 * np.polyval(_DEVIANCE_SERIES, gap**2)
        direct = x * np.log(x / mean) + mean - x
    return np.where(x == 0, mean, np.where(np.abs(gap) < 0.1, series, direct))


def log_rising(a: float, n: float) -> float:
    """`log Γ(a + n) - log Γ(a)`."""
    remainder = gamma_remainder(a + n) - gamma_remainder(a)
    return float(n * np.log(a + n) + a * np.log1p(n / a) - n + remainder)


def log_multichoose(a: Floats, n: Floats) -> Floats:
    """`log Γ(a + n) - log Γ(a) - log n!`, for n ≥ 1."""
    remainder = gamma_remainder(a + n) - gamma_remainder(a) - factorial_remainder(n)
    return np.asarray(a * np.log1p(n / a) + n * np.log1p(a / n) + remainder)


def log_rising_ratio(a: float, b: float, n: float) -> float:
    """`log_rising(a + b, n) - log_rising(a, n)`, to full relative accuracy even near zero."""
    shifted = a + np.arange(_ASYMPTOTIC_FROM + 1)
    # Raising a by one lowers the ratio by one of these steps.
    steps = np.log1p(b / shifted * (n / (shifted + b + n)))
    a = shifted[-1]
    leading = b * np.log1p(n / (a + b)) + n * np.log1p(b / (a + n)) - (a - 0.5) * steps[-1]
    correction = b / (a + b) * n / (a + n) * (1 / a + 1 / (a + b + n)) / 12
    return float(steps[:-1].sum() + leading + correction)


def digamma_difference(a: Floats | float, n: Floats) -> Floats:
    """`ψ(a + n) - ψ(a)`."""
    share = n / (a + n)
    series = np.log1p(n / a) + share / (2 * a) + share * (2 - share) / (12 * a * a)
    return np.where(np.less(a, _ASYMPTOTIC_FROM), digamma(a + n) - digamma(a), series)


def sum_of_others(values: Floats) -> Floats:
    """For each value, the sum of the rest. Subtraction would lose it beside a dominant value."""
    others: Floats = values.sum() - values
    largest = values.argmax()
    others[largest] = np.delete(values, largest).sum()
    return others


def log_shares(values: Floats) -> Floats:
    """`log(values / values.sum())`, accurate for a share near 1 too."""
    with np.errstate(divide="ignore", over="ignore"):
        return -np.log1p(sum_of_others(values) / values)
