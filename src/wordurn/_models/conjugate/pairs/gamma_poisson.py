from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import stats

from wordurn._core.arrays import Floats
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.exact.special import deviance, factorial_remainder, gamma_remainder
from wordurn._models.conjugate.gamma import GammaPair


class GammaPoisson(GammaPair):
    """`rate ~ Gamma(alpha, beta)`, and each observation is a Poisson count.

    Parameters
    ----------
    alpha, beta : float
        The prior's shape and rate, so its mean is `alpha / beta`.

    Examples
    --------
    >>> import wordurn as wu
    >>> wu.GammaPoisson(1, 1).update([3, 0, 4])
    GammaPoisson(alpha=8, beta=4)
    """

    _forms = ("counts",)

    def _read(self, data: Any) -> Floats:
        return reading.counts("data", reading.observations(data))

    def _events_and_exposure(self, observed: Floats) -> tuple[float, float]:
        return observed.sum(), len(observed)

    def _centred(self, value: Floats, strength: float, *, at_mode: bool) -> Self:
        return replace(self, alpha=at_mode + strength * value[0], beta=strength)

    def _log_likelihood(self, value: Floats, observed: Floats, of: str) -> float:
        return float(-(deviance(observed, value) + factorial_remainder(observed)).sum())

    def _log_evidence(self, observed: Floats, of: str) -> float:
        if not observed.any():
            return float(-self.alpha * np.log1p(len(observed) / self.beta))
        # Likelihood × prior / posterior, all at the posterior mean.
        after = self._posterior(observed)
        rate = after.alpha / after.beta
        remainder = gamma_remainder(after.alpha) - gamma_remainder(self.alpha)
        ratio = float(remainder - deviance(self.alpha, self.beta * rate))
        return self._log_likelihood(np.array([rate]), observed, of) + ratio

    def _predictive(self, trials: int | None) -> Any:
        return stats.nbinom(self.alpha, self.beta / (self.beta + 1))

    def _sampling(self, value: Floats, trials: Any) -> Any:
        return stats.poisson(*value)

    def _observe(self, pm: Any, observed: Floats, *parameters: Any) -> None:
        pm.Poisson("w", mu=parameters[0], observed=observed.astype(int), dims="observation")
