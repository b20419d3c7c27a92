"""Point masses, and weighted sums of distributions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate.exact.beliefs import Belief, Density, Marginals

_MOST_CLIMBING_STEPS = 2000


def log_mean_exp(logs: Floats, log_weights: Floats) -> float:
    """`log Σ weight exp(log)`, to full relative accuracy when every log is near zero."""
    if np.all(np.abs(logs) < 1):
        return float(np.log1p(np.exp(log_weights) @ np.expm1(logs)))
    return float(logsumexp(logs + log_weights))


@dataclass(frozen=True, eq=False)
class PointBelief(Belief):
    value: Floats

    def mean(self) -> Floats:
        return self.value.copy()

    def var(self) -> Floats:
        return np.zeros_like(self.value)

    def mode(self) -> Floats:
        return self.value.copy()

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        return np.tile(self.value, (size, 1))

    def marginals(self, elements: Array) -> Marginals:
        return PointBelief(self.value[elements])

    def cdf(self, x: Floats) -> Floats:
        return (x >= self.value).astype(np.float64)

    def ppf(self, q: Floats) -> Floats:
        return self.value + np.zeros_like(q)

    def logpdf(self, x: Floats) -> Floats:
        return np.where(x == self.value, np.inf, -np.inf)


@dataclass(frozen=True, eq=False)
class MixedDistribution:
    """A weighted sum of frozen SciPy distributions, with their methods where they have them."""

    components: Sequence[Any]
    log_weights: Floats

    def _each(self, method: str, *arguments: ArrayLike) -> Floats:
        if not all(hasattr(part, method) for part in self.components):
            raise InputError(f"This mixture has no {method}, because a component has none.")
        values = (getattr(part, method)(*arguments) for part in self.components)
        return np.array(np.broadcast_arrays(*values), np.float64)

    def _average(self, values: Floats) -> Any:
        # A weight that underflows is still positive, so an infinite moment stays infinite.
        weights = np.maximum(np.exp(self.log_weights), np.finfo(float).smallest_subnormal)
        return (values.T @ weights).T

    def _log_average(self, logs: Floats) -> Any:
        return np.logaddexp.reduce((logs.T + self.log_weights).T)

    def logpdf(self, *x: ArrayLike) -> Any:
        return self._log_average(self._each("logpdf", *x))

    def logpmf(self, x: ArrayLike) -> Any:
        return self._log_average(self._each("logpmf", x))

    def pdf(self, *x: ArrayLike) -> Any:
        return np.exp(self.logpdf(*x))

    def pmf(self, x: ArrayLike) -> Any:
        return np.exp(self.logpmf(x))

    def cdf(self, x: ArrayLike) -> Any:
        return self._average(self._each("cdf", x))

    def sf(self, x: ArrayLike) -> Any:
        return self._average(self._each("sf", x))

    def ppf(self, q: ArrayLike) -> Any:
        """The smallest float whose cdf reaches q, so a jump is found exactly."""
        ends = self._each("ppf", q)
        ranks = _float_rank(ends.view(np.int64))
        low, high = ranks.min(axis=0), ranks.max(axis=0)
        while np.any(low < high):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            reached = self.cdf(_float_rank(middle).view(np.float64)) >= q
            low = np.where(reached, low, np.minimum(middle + 1, high))
            high = np.where(reached, middle, high)
        return _float_rank(high).view(np.float64)[()]

    def mean(self) -> Any:
        return self._average(self._each("mean"))

    def var(self) -> Any:
        # SciPy's multinomial has a covariance and no variance.
        within = [p.var() if hasattr(p, "var") else np.diag(p.cov()) for p in self.components]
        with np.errstate(invalid="ignore"):
            between = (self._each("mean") - self.mean()) ** 2
        return self._average(within + np.where(np.isnan(between), np.inf, between))

    def std(self) -> Any:
        return np.sqrt(self.var())

    def rvs(self, size: int = 1, random_state: np.random.Generator | int | None = None) -> Array:
        rng = np.random.default_rng(random_state)
        shares = zip(self.components, rng.multinomial(size, softmax(self.log_weights)), strict=True)
        draws = [part.rvs(size=count, random_state=rng) for part, count in shares if count]
        # SciPy's Normal-Inverse-Gamma gives a tuple of columns.
        rows = [np.column_stack(part) if isinstance(part, tuple) else part for part in draws]
        return rng.permutation(np.concatenate(rows))


def _float_rank(bits: Array) -> Array:
    """Map a float's bits to an integer that sorts as the float does, and back again."""
    return np.where(bits < 0, bits ^ np.iinfo(np.int64).max, bits)


@dataclass(frozen=True, eq=False)
class Blend(Belief):
    """A mixture in which every part has a positive weight."""

    parts: Sequence[Belief]
    log_weights: Floats

    @classmethod
    def of(cls, parts: Sequence[Belief], log_weights: Floats) -> "Blend":
        """A mixture of these parts, with any mixture among them opened up."""
        blends = [part if isinstance(part, Blend) else cls([part], np.zeros(1)) for part in parts]
        weights = [own + blend.log_weights for own, blend in zip(log_weights, blends, strict=True)]
        return cls([leaf for blend in blends for leaf in blend.parts], np.concatenate(weights))

    def mean(self) -> Floats:
        return np.asarray(MixedDistribution(self.parts, self.log_weights).mean())

    def var(self) -> Floats:
        return np.asarray(MixedDistribution(self.parts, self.log_weights).var())

    def draw(self, size: int, rng: np.random.Generator) -> Floats:
        shares = zip(self.parts, rng.multinomial(size, softmax(self.log_weights)), strict=True)
        return rng.permutation(np.concatenate([part.draw(count, rng) for part, count in shares]))

    def marginals(self, elements: Array) -> Marginals:
        parts = [part.marginals(elements) for part in self.parts]
        return MixedDistribution(parts, self.log_weights)

    def mode(self) -> Floats:
        densities = [part for part in self.parts if isinstance(part, Density)]
        if not densities:
            values, which = np.unique([p.mode() for p in self.parts], axis=0, return_inverse=True)
            return np.asarray(values[np.bincount(which, softmax(self.log_weights)).argmax()])
        if len(densities) < len(self.parts):
            raise InputError(
                "The mode (MAP) does not exist: the mixture holds both a point mass and a density, "
                "and their heights cannot be compared. Read the weights, or use the mean."
            )
        for part in densities:
            part.require_bounded()
        starts = [part.mean() for part in densities] + [self.mean()]
        starts = [start for start in starts if np.isfinite(start).all()]
        peaks = [self._climb(densities, start) for start in starts or [densities[0].mode()]]
        heights = [logsumexp(self._log_heights(densities, peak)) for peak in peaks]
        return peaks[int(np.argmax(heights))]

    def _log_heights(self, densities: Sequence[Density], value: Floats) -> Floats:
        return np.asarray(self.log_weights + [part.log_density(value) for part in densities])

    def _climb(self, densities: Sequence[Density], value: Floats) -> Floats:
        """Expectation-maximisation, with the component as the hidden variable."""
        for _ in range(_MOST_CLIMBING_STEPS):
            shares = softmax(self._log_heights(densities, value))
            previous, value = value, type(densities[0]).pooled(densities, shares).mode()
            if np.allclose(value, previous, rtol=1e-13, atol=0):
                break
        return value
