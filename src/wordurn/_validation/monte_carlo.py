"""Monte Carlo estimates of means, with errors that stay honest for rare events."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from wordurn._core.arrays import Floats
from wordurn._validation.check import gaps, student_limit, visible

LEAST_ESS = 200
WORST_RHAT = 1.05  # the largest of hundreds of R-hats, so looser than the 1.01 usual for one
_RARE_EVENTS = 25
_DRAWS_PER_DEGREE = 8  # an ESS sums autocorrelations over several times the correlation time


@dataclass(frozen=True)
class Estimate:
    """One value for each series. `drift` is how fast the variance would move with the mean."""

    mean: Floats
    variance: Floats
    drift: Floats
    ess: Floats
    degrees: Floats
    rhat: Floats
    size: int

    def variance_at(self, mean: Floats) -> Floats:
        """The variance, or what it would be about `mean` if that is more.

        A run that misses rare large values understates the mean and the variance together. For
        an indicator, this correction gives the score test in place of Wald's.
        """
        return self.variance + np.maximum(0, (mean - self.mean) * self.drift)


def estimate(series: Floats, *, independent: bool) -> Estimate:
    """Summarise series × chain × draw."""
    count, chains, length = series.shape
    size = chains * length
    flat = series.reshape(count, size)
    mean = flat.mean(axis=1)
    varies = np.ptp(flat, axis=1) > 0
    centred = flat - mean[:, None]
    # Standardised, since ArviZ takes any series that spans under 1e-15 for a constant.
    scale = np.where(varies, np.abs(centred).max(axis=1), 1.0)
    unit = centred / scale[:, None]
    squares = unit * unit
    second = np.where(varies, squares.mean(axis=1), 1.0)
    variance = np.where(varies, second * scale**2 * size / (size - 1), 0.0)
    drift = np.where(varies, (squares * unit).mean(axis=1) / second * scale, 0.0)
    ess, rhat = np.full(count, float(size)), np.ones(count)
    if independent:
        return Estimate(mean, variance, drift, ess, ess - 1, rhat, size)

    if varies.any():
        by_chain = unit[varies].reshape(-1, chains, length)
        ess[varies] = np.minimum(array_stats.ess(by_chain, method="mean"), size)
        if chains == 1:
            by_chain = by_chain[:, 0, : length // 2 * 2].reshape(-1, 2, length // 2)
        with np.errstate(divide="ignore", invalid="ignore"):  # chains stuck at different values
            rhat[varies] = array_stats.rhat(by_chain, method="split")
        # A few excursions say nothing of how long one lasts, so assume the slowest mixing seen.
        kurtosis = (squares * squares).mean(axis=1) / second**2
        ess[~varies | (ess < _RARE_EVENTS * kurtosis)] = ess.min()
    return Estimate(mean, variance, drift, ess, ess / _DRAWS_PER_DEGREE, rhat, size)


def doubts(source: str, labels: Sequence[str], found: Estimate) -> list[str]:
    """Why these draws can neither confirm nor refute, if they cannot."""
    if (rhat := np.nan_to_num(found.rhat, nan=1.0, posinf=np.inf)).max() > WORST_RHAT:
        return [
            f"The chains of {source} have not mixed: R-hat is {rhat.max():.2f} for "
            f"{labels[int(rhat.argmax())]}, and at most {WORST_RHAT} is needed."
        ]
    if found.ess.min() < LEAST_ESS:
        return [
            f"{source} has too few draws: {found.ess.min():.0f} effective ones, and {LEAST_ESS} "
            "are needed."
        ]
    return []


def paired_means(
    quantities: Sequence[str], values: Floats, references: Floats, false_alarm: float
) -> tuple[pd.DataFrame, Floats]:
    """Student's test that independent replicate × quantity `values` average as `references` do.

    Also returns each quantity's smallest visible difference.
    """
    found = estimate((values - references).T[:, None], independent=True)
    reference = references.mean(axis=0)
    error = np.sqrt(found.variance_at(np.zeros(len(quantities))) / found.size)
    error = np.hypot(error, 1e-6)  # below this, two statistics differ by rounding alone
    limit = student_limit(found.degrees, false_alarm, len(quantities))
    table = gaps(quantities, "mean", reference + found.mean, reference, error, limit)
    return table, visible(error, limit)
