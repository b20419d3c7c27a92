from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.exact.beliefs import NormalInverseGammaBelief
from wordurn._models.conjugate.exact.normal import offset_and_scatter
from wordurn._models.conjugate.exact.special import log_rising
from wordurn._models.conjugate.pair import Pair


@dataclass(frozen=True, eq=False, repr=False)
class NormalInverseGamma(Pair):
    """Normal observations whose mean and variance are both unknown.

    The parameter is the pair (mu, variance).

    Parameters
    ----------
    mu, nu : float
        Given the variance, the mean is normal about `mu`, with variance `variance / nu`.
    alpha, beta : float
        `variance ~ InverseGamma(alpha, beta)`.

    Examples
    --------
    >>> import wordurn as wu
    >>> wu.NormalInverseGamma(0, 1, 2, 2).update([1.0, 2.0])
    NormalInverseGamma(mu=1, nu=3, alpha=3, beta=3)
    """

    mu: float
    nu: float
    alpha: float
    beta: float

    _variables = ("mu", "variance")

    def __post_init__(self) -> None:
        object.__setattr__(self, "mu", reading.single("mu", reading.finite("mu", self.mu)))
        self._keep_positive("nu", "alpha", "beta")

    @property
    def _belief(self) -> NormalInverseGammaBelief:
        return NormalInverseGammaBelief(self.mu, self.nu, self.alpha, self.beta)

    def _read(self, data: Any) -> Floats:
        return reading.observations(data)

    def _check_value(self, name: str, value: Any) -> Floats:
        if isinstance(value, Mapping | pd.Series) and set(value.keys()) == set(self._variables):
            value = [value[variable] for variable in self._variables]
        pair = reading.finite(name, value)
        if pair.shape != (2,) or pair[1] <= 0:
            raise InputError(f"{name} must be (mu, variance), with a positive variance: {value!r}.")
        return pair

    def _centred(self, value: Floats, strength: float, *, at_mode: bool) -> Self:
        half = strength / 2
        alpha, divisor = (half, half + 1.5) if at_mode else (half + 1, half)
        return type(self)(value[0], strength, alpha, value[1] * divisor)

    def _gain_in_beta(self, observed: Floats) -> float:
        offset, scatter = offset_and_scatter(observed, self.mu)
        return (scatter + offset**2 / (1 / self.nu + 1 / len(observed))) / 2

    def _posterior(self, observed: Floats) -> Self:
        n, beta = len(observed), self.beta + self._gain_in_beta(observed)
        mu = np.average([self.mu, observed.mean()], weights=[self.nu, n])
        return type(self)(float(mu), self.nu + n, self.alpha + n / 2, beta)

    def _mle(self, observed: Floats) -> Floats:
        if np.ptp(observed) == 0:
            raise InputError(
                "The maximum-likelihood estimate does not exist: the data do not vary, so the "
                "likelihood grows without bound as the variance nears 0."
            )
        return np.array([observed.mean(), offset_and_scatter(observed, 0)[1] / len(observed)])

    def _log_likelihood(self, value: Floats, observed: Floats, of: str) -> float:
        return float(stats.norm.logpdf(observed, value[0], np.sqrt(value[1])).sum())

    def _log_profile(self, observed: Floats, element: int, grid: Floats) -> Floats:
        mean, variance = self._mle(observed)
        if element == 0:
            return np.asarray(-len(observed) / 2 * np.log(variance + (grid - mean) ** 2))
        return np.asarray(-len(observed) / 2 * (np.log(grid) + variance / grid))

    def _log_evidence(self, observed: Floats, of: str) -> float:
        n, gain = len(observed), self._gain_in_beta(observed)
        scales = self.alpha * np.log1p(gain / self.beta)
        scales += n / 2 * np.log(2 * np.pi * (self.beta + gain))
        return float(log_rising(self.alpha, n / 2) - scales - np.log1p(n / self.nu) / 2)

    def _predictive(self, trials: int | None) -> Any:
        return stats.t(2 * self.alpha, self.mu, np.sqrt(self.beta / self.alpha * (1 + 1 / self.nu)))

    def _sampling(self, value: Floats, trials: Any) -> Any:
        return stats.norm(value[0], np.sqrt(value[1]))

    def _declare(self, pm: Any, suffix: str) -> list[Any]:
        variance = pm.InverseGamma("variance" + suffix, alpha=self.alpha, beta=self.beta)
        return [pm.Normal("mu" + suffix, self.mu, pm.math.sqrt(variance / self.nu)), variance]

    def _observe(self, pm: Any, observed: Floats, *parameters: Any) -> None:
        mu, variance = parameters
        pm.Normal("w", mu, pm.math.sqrt(variance), observed=observed, dims="observation")
