from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import stats

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.exact.special import log_rising
from wordurn._models.conjugate.gamma import GammaPair


class GammaExponential(GammaPair):
    """`rate ~ Gamma(alpha, beta)`, and each observation is a waiting time.

    Parameters
    ----------
    alpha, beta : float
        The prior's shape and rate, so its mean is `alpha / beta`.

    Examples
    --------
    >>> import wordurn as wu
    >>> wu.GammaExponential(1, 1).update([0.5, 2.5])
    GammaExponential(alpha=3, beta=4)
    """

    def _read(self, data: Any) -> Floats:
        times = reading.observations(data)
        checks.require("data", times, times >= 0, "0 or more")
        return times

    def _check_value(self, name: str, value: Any) -> Floats:
        return np.array([reading.positive_number(name, value)])

    def _events_and_exposure(self, observed: Floats) -> tuple[float, float]:
        return len(observed), observed.sum()

    def _centred(self, value: Floats, strength: float, *, at_mode: bool) -> Self:
        return replace(self, alpha=at_mode + strength, beta=strength / value[0])

    def _log_likelihood(self, value: Floats, observed: Floats, of: str) -> float:
        return float(len(observed) * np.log(value[0]) - value[0] * observed.sum())

    def _log_evidence(self, observed: Floats, of: str) -> float:
        n, total = self._events_and_exposure(observed)
        rates = self.alpha * np.log1p(total / self.beta) + n * np.log(self.beta + total)
        return float(log_rising(self.alpha, n) - rates)

    def _predictive(self, trials: int | None) -> Any:
        return stats.lomax(self.alpha, scale=self.beta)

    def _sampling(self, value: Floats, trials: Any) -> Any:
        return stats.expon(scale=1 / value[0])

    def _observe(self, pm: Any, observed: Floats, *parameters: Any) -> None:
        pm.Exponential("w", lam=parameters[0], observed=observed, dims="observation")
