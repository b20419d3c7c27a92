from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.exact.special import deviance, factorial_remainder, gamma_remainder
from wordurn._models.conjugate.gamma import GammaPair


class GammaPoisson(GammaPair):
    """`rate ~ Gamma(alpha, beta)`, and each count is Poisson with the mean `rate * exposure`.

    Data are counts, each with an exposure of 1, or a DataFrame or mapping with the columns `counts`
    and `exposure`. The predictive distribution is for an exposure of 1.

    Parameters
    ----------
    alpha, beta : float
        The prior's shape and rate, so its mean is `alpha / beta`.

    Examples
    --------
    >>> import wordurn as wu
    >>> wu.GammaPoisson(1, 1).update([3, 0, 4])
    GammaPoisson(alpha=8, beta=4)
    >>> wu.GammaPoisson(1, 1).update({"counts": [3, 0, 4], "exposure": [2, 0.5, 10]})
    GammaPoisson(alpha=8, beta=13.5)
    """

    _forms = ("counts",)

    def _read(self, data: Any) -> Floats:
        """Counts or, with exposures, rows of a count and its exposure."""
        is_table = isinstance(data, pd.DataFrame) and data.shape[1] > 1
        if not (is_table or isinstance(data, Mapping)):
            return reading.counts("data", reading.observations(data))
        if not {"counts", "exposure"} <= set(data):
            raise InputError(f"data needs the columns 'counts' and 'exposure', not {list(data)}.")
        counts = np.atleast_1d(reading.counts("counts", data["counts"]))
        exposure = reading.positive("exposure", data["exposure"])
        if counts.ndim > 1 or (exposure.ndim and exposure.shape != counts.shape):
            raise InputError("counts and exposure must be flat, and have the same length.")
        return np.column_stack(np.broadcast_arrays(counts, exposure))

    def _trials_in(self, observed: Floats) -> Array | None:
        return observed[:, 1] if observed.ndim > 1 else None

    def _exposures(self, observed: Floats) -> Floats:
        return observed[:, 1] if observed.ndim > 1 else np.ones(len(observed))

    def _events_and_exposure(self, observed: Floats) -> tuple[float, float]:
        return self._outcomes(observed).sum(), self._exposures(observed).sum()

    def _centred(self, value: Floats, strength: float, *, at_mode: bool) -> Self:
        return replace(self, alpha=at_mode + strength * value[0], beta=strength)

    def _log_likelihood(self, value: Floats, observed: Floats, of: str) -> float:
        counts, means = self._outcomes(observed), value * self._exposures(observed)
        return float(-(deviance(counts, means) + factorial_remainder(counts)).sum())

    def _log_evidence(self, observed: Floats, of: str) -> float:
        events, exposure = self._events_and_exposure(observed)
        if not events:
            return float(-self.alpha * np.log1p(exposure / self.beta))
        # Likelihood × prior / posterior, all at the posterior mean.
        after = self._posterior(observed)
        rate = after.alpha / after.beta
        remainder = gamma_remainder(after.alpha) - gamma_remainder(self.alpha)
        ratio = float(remainder - deviance(self.alpha, self.beta * rate))
        return self._log_likelihood(np.array([rate]), observed, of) + ratio

    def _predictive(self, trials: int | None) -> Any:
        return stats.nbinom(self.alpha, self.beta / (self.beta + 1))

    def _sampling(self, value: Floats, trials: Any) -> Any:
        return stats.poisson(value[0] * (1 if trials is None else trials))

    def _simulate(self, value: Floats, size: int, trials: Any, rng: np.random.Generator) -> Any:
        counts = super()._simulate(value, size, trials, rng)
        return counts if trials is None else {"counts": counts, "exposure": trials}

    def _observe(self, pm: Any, observed: Floats, *parameters: Any) -> None:
        mean = parameters[0] * observed[:, 1] if observed.ndim > 1 else parameters[0]
        pm.Poisson("w", mu=mean, observed=self._outcomes(observed).astype(int), dims="observation")
