from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from scipy import stats

from wordurn._core.arrays import Floats
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.base import PointMass
from wordurn._models.conjugate.exact.beliefs import NormalBelief
from wordurn._models.conjugate.exact.normal import offset_and_scatter
from wordurn._models.conjugate.pair import Pair


@dataclass(frozen=True, eq=False, repr=False)
class NormalKnownVariance(Pair):
    """Normal observations whose mean is unknown and whose spread is known.

    Parameters
    ----------
    mu, sigma : float
        The mean's prior is `Normal(mu, sigma)`.
    noise_sigma : float
        The standard deviation of an observation about the mean.

    Examples
    --------
    >>> import wordurn as wu
    >>> wu.NormalKnownVariance(0, 1, noise_sigma=1).update([2.0, 2.0, 4.0])
    NormalKnownVariance(mu=2, sigma=0.5, noise_sigma=1)
    """

    mu: float
    sigma: float
    noise_sigma: float = field(kw_only=True)

    _variables = ("mu",)

    def __post_init__(self) -> None:
        object.__setattr__(self, "mu", float(self._check_value("mu", self.mu)[0]))
        self._keep_positive("sigma", "noise_sigma")

    @classmethod
    def from_mean(cls, mean: float, strength: float, *, noise_sigma: float) -> Self | PointMass:  # type: ignore[override]
        """The prior with this mean that is worth `strength` observations.

        Parameters
        ----------
        mean : float
            A value of the parameter.
        strength : float
            The number of observations.
        noise_sigma : float
            As for the class.

        Returns
        -------
        NormalKnownVariance or PointMass
            The latter if `strength` is infinite.
        """
        return cls(0, 1, noise_sigma=noise_sigma)._from("mean", mean, strength)

    @classmethod
    def from_mode(cls, mode: float, strength: float, *, noise_sigma: float) -> Self | PointMass:  # type: ignore[override]
        """The prior with this mode that is worth `strength` observations.

        Parameters
        ----------
        mode : float
            A value of the parameter.
        strength : float
            The number of observations.
        noise_sigma : float
            As for the class.

        Returns
        -------
        NormalKnownVariance or PointMass
            The latter if `strength` is infinite.
        """
        return cls(0, 1, noise_sigma=noise_sigma)._from("mode", mode, strength)

    @property
    def _belief(self) -> NormalBelief:
        return NormalBelief(self.mu, self.sigma)

    def _known(self) -> dict[str, Any]:
        return {"noise_sigma": self.noise_sigma}

    def _read(self, data: Any) -> Floats:
        return reading.observations(data)

    def _check_value(self, name: str, value: Any) -> Floats:
        return np.array([reading.single(name, reading.finite(name, value))])

    def _centred(self, value: Floats, strength: float, *, at_mode: bool) -> Self:
        return replace(self, mu=value[0], sigma=self.noise_sigma / strength**0.5)

    def _posterior(self, observed: Floats) -> Self:
        n, strength = len(observed), (self.noise_sigma / self.sigma) ** 2
        mu = np.average([self.mu, observed.mean()], weights=[strength, n])
        return replace(self, mu=float(mu), sigma=self.noise_sigma / (strength + n) ** 0.5)

    def _mle(self, observed: Floats) -> Floats:
        return np.array([observed.mean()])

    def _log_likelihood(self, value: Floats, observed: Floats, of: str) -> float:
        return float(stats.norm.logpdf(observed, value[0], self.noise_sigma).sum())

    def _log_evidence(self, observed: Floats, of: str) -> float:
        n, noise = len(observed), self.noise_sigma**2
        offset, scatter = offset_and_scatter(observed, self.mu)
        squares = scatter / noise + offset**2 / (self.sigma**2 + noise / n)
        log_determinant = n * np.log(2 * np.pi * noise) + np.log1p(n * self.sigma**2 / noise)
        return float(-(log_determinant + squares) / 2)

    def _predictive(self, trials: int | None) -> Any:
        return stats.norm(self.mu, np.hypot(self.sigma, self.noise_sigma))

    def _sampling(self, value: Floats, trials: Any) -> Any:
        return stats.norm(value[0], self.noise_sigma)

    def _declare(self, pm: Any, suffix: str) -> list[Any]:
        return [pm.Normal("mu" + suffix, mu=self.mu, sigma=self.sigma)]

    def _observe(self, pm: Any, observed: Floats, *parameters: Any) -> None:
        pm.Normal("w", parameters[0], self.noise_sigma, observed=observed, dims="observation")
