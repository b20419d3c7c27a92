"""Distributions over a model's parameter. A parameter is always a vector, if only of length 1."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import gammaln, xlogy

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate.exact.special import sum_of_others


class Marginals(Protocol):
    """One distribution for each position on the last axis, as a frozen SciPy one has."""

    def cdf(self, x: Floats, /) -> Floats: ...
    def ppf(self, q: Floats, /) -> Floats: ...
    def logpdf(self, x: Floats, /) -> Floats: ...


class Belief(ABC):
    @abstractmethod
    def mean(self) -> Floats: ...

    @abstractmethod
    def var(self) -> Floats: ...

    @abstractmethod
    def mode(self) -> Floats: ...

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        """Draws × elements."""

    @abstractmethod
    def marginals(self, elements: Array) -> Marginals: ...

    def distinct_elements(self) -> tuple[Array, Array]:
        """Elements with different marginals, and for every element, which of those it has."""
        elements = np.arange(len(self.mean()))
        return elements, elements


class Density(Belief):
    """A belief in an exponential family."""

    @abstractmethod
    def scipy(self) -> Any: ...

    @classmethod
    @abstractmethod
    def pooled(cls, parts: Sequence[Self], weights: Floats) -> Self:
        """The member of the family whose log density is the weighted mean of theirs."""

    def log_density(self, value: Floats) -> float:
        return float(self.scipy().logpdf(*value))

    def require_bounded(self) -> None:
        """Refuse a density that has no maximum because it grows without bound."""

    def mean(self) -> Floats:
        return np.array(self.scipy().mean(), np.float64, ndmin=1)

    def var(self) -> Floats:
        return np.array(self.scipy().var(), np.float64, ndmin=1)

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return np.asarray(self.scipy().rvs(size=(size, 1), random_state=rng))

    def marginals(self, elements: Array) -> Marginals:
        marginals: Marginals = self.scipy()
        return marginals


def _unbounded(name: str, value: float, where: str) -> InputError:
    return InputError(
        f"The mode (MAP) does not exist: {name} is {value:.6g}, below 1, so the density grows "
        f"without bound as {where}. Use the mean, or a prior with pseudo-counts of at least 1."
    )


@dataclass(frozen=True, eq=False)
class DirichletBelief(Density):
    alpha: Floats
    labels: pd.Index | None = None  # for messages

    def scipy(self) -> Any:
        return stats.dirichlet(self.alpha)

    @classmethod
    def pooled(cls, parts: Sequence[Self], weights: Floats) -> Self:
        return cls(1 + weights @ np.array([part.alpha - 1 for part in parts]))

    def log_density(self, value: Floats) -> float:
        terms = xlogy(self.alpha - 1, value) - gammaln(self.alpha)
        return float(gammaln(self.alpha.sum()) + terms.sum())

    def require_bounded(self) -> None:
        k = int(self.alpha.argmin())
        if self.alpha[k] < 1:
            raise self._unbounded(k)

    def _unbounded(self, k: int) -> InputError:
        label = k if self.labels is None else self.labels[k : k + 1].tolist()[0]
        return _unbounded(f"the pseudo-count of category {label!r}", self.alpha[k], "its p nears 0")

    def mean(self) -> Floats:
        return self.alpha / self.alpha.sum()

    def var(self) -> Floats:
        total = self.alpha.sum()
        return self.alpha / total * (sum_of_others(self.alpha) / total) / (total + 1)

    def mode(self) -> Floats:
        self.require_bounded()
        excess = self.alpha - 1
        if not excess.any():
            raise InputError(
                "The mode (MAP) is not unique: every pseudo-count is 1, so the density is flat."
            )
        return excess / excess.sum()

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        # NumPy switches to stick-breaking where normalised Gamma draws would all underflow.
        return rng.dirichlet(self.alpha, size)

    def marginals(self, elements: Array) -> Marginals:
        marginals: Marginals = stats.beta(self.alpha[elements], sum_of_others(self.alpha)[elements])
        return marginals

    def distinct_elements(self) -> tuple[Array, Array]:
        return np.unique(self.alpha, return_index=True, return_inverse=True)[1:]


class BetaBelief(DirichletBelief):
    """The first element of a Dirichlet with two categories."""

    def scipy(self) -> Any:
        return stats.beta(*self.alpha)

    def log_density(self, value: Floats) -> float:
        return float(self.scipy().logpdf(*value))

    def _unbounded(self, k: int) -> InputError:
        return _unbounded(("alpha", "beta")[k], self.alpha[k], f"p nears {k}")

    def mean(self) -> Floats:
        return super().mean()[:1]

    def var(self) -> Floats:
        return super().var()[:1]

    def mode(self) -> Floats:
        return super().mode()[:1]

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.beta(self.alpha[0], self.alpha[1], (size, 1))

    def distinct_elements(self) -> tuple[Array, Array]:
        return Belief.distinct_elements(self)


@dataclass(frozen=True)
class GammaBelief(Density):
    shape: float
    rate: float

    def scipy(self) -> Any:
        return stats.gamma(self.shape, scale=1 / self.rate)

    @classmethod
    def pooled(cls, parts: Sequence[Self], weights: Floats) -> Self:
        excess, rate = weights @ np.array([(part.shape - 1, part.rate) for part in parts])
        return cls(1 + excess, rate)

    def require_bounded(self) -> None:
        if self.shape < 1:
            raise _unbounded("alpha", self.shape, "the rate nears 0")

    def mode(self) -> Floats:
        self.require_bounded()
        return np.array([(self.shape - 1) / self.rate])


@dataclass(frozen=True)
class NormalBelief(Density):
    mu: float
    sigma: float

    def scipy(self) -> Any:
        return stats.norm(self.mu, self.sigma)

    @classmethod
    def pooled(cls, parts: Sequence[Self], weights: Floats) -> Self:
        precisions = weights / np.square([part.sigma for part in parts])
        mu = np.average([part.mu for part in parts], weights=precisions)
        return cls(float(mu), precisions.sum() ** -0.5)

    def mode(self) -> Floats:
        return np.array([self.mu])


@dataclass(frozen=True)
class NormalInverseGammaBelief(Density):
    """Over (mu, variance)."""

    mu: float
    nu: float
    alpha: float
    beta: float

    def scipy(self) -> Any:
        return stats.normal_inverse_gamma(self.mu, self.nu, self.alpha, self.beta)

    @classmethod
    def pooled(cls, parts: Sequence[Self], weights: Floats) -> Self:
        mu, nu, alpha, beta = np.array([(p.mu, p.nu, p.alpha, p.beta) for p in parts]).T
        centre = float(np.average(mu, weights=weights * nu))
        scatter = beta + nu * (mu - centre) ** 2 / 2
        return cls(centre, float(weights @ nu), float(weights @ alpha), float(weights @ scatter))

    def _parts(self) -> tuple[Any, Any]:
        scale = np.sqrt(self.beta / (self.alpha * self.nu))
        return stats.t(2 * self.alpha, self.mu, scale), stats.invgamma(self.alpha, scale=self.beta)

    def mean(self) -> Floats:
        variance = self.beta / (self.alpha - 1) if self.alpha > 1 else np.inf
        return np.array([self.mu if self.alpha > 0.5 else np.nan, variance])

    def var(self) -> Floats:
        variance = self.mean()[1]
        spread = variance**2 / (self.alpha - 2) if self.alpha > 2 else np.inf
        return np.array([variance / self.nu, spread])

    def mode(self) -> Floats:
        return np.array([self.mu, self.beta / (self.alpha + 1.5)])

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        with np.errstate(divide="ignore", over="ignore"):  # a tiny alpha passes the largest float
            variance = self.beta / rng.gamma(self.alpha, size=size)
            return np.column_stack([rng.normal(self.mu, np.sqrt(variance / self.nu)), variance])

    def marginals(self, elements: Array) -> Marginals:
        return _SideBySide([self._parts()[element] for element in elements])


@dataclass(frozen=True)
class _SideBySide:
    parts: Sequence[Any]

    def _each(self, method: str, x: Floats) -> Floats:
        columns = np.moveaxis(x + np.zeros(len(self.parts)), -1, 0)
        pairs = zip(self.parts, columns, strict=True)
        with np.errstate(divide="ignore", over="ignore"):
            return np.stack([getattr(part, method)(column) for part, column in pairs], axis=-1)

    def cdf(self, x: Floats) -> Floats:
        return self._each("cdf", x)

    def ppf(self, q: Floats) -> Floats:
        return self._each("ppf", q)

    def logpdf(self, x: Floats) -> Floats:
        return self._each("logpdf", x)
