"""Mixtures of priors, and Bayes factors between priors."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.base import ConjugateModel, require_one_likelihood
from wordurn._models.conjugate.exact.mixtures import Blend, MixedDistribution, log_mean_exp
from wordurn._models.conjugate.likelihood import Form, Likelihood, ObservedData
from wordurn._models.conjugate.pair import Pair


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Mixture(ConjugateModel):
    """A weighted sum of priors that share one likelihood.

    An update multiplies each weight by its component's evidence.

    Parameters
    ----------
    components : sequence of ConjugateModel
        Pairs, point masses or other mixtures.
    weights : array_like, optional
        They must sum to 1, and are equal by default.

    Attributes
    ----------
    log_weights : ndarray
        The logs of `weights`, which keep a weight that is too small for a float.

    References
    ----------
    Dalal and Hall (1983), Approximating priors by mixtures of natural conjugate priors,
    Journal of the Royal Statistical Society B 45.

    Examples
    --------
    >>> import wordurn as wu
    >>> coin = wu.BetaBernoulli(1, 1)
    >>> wu.Mixture([coin.at(0.5), coin]).update([1, 1, 1]).weights.round(3)
    array([0.333, 0.667])
    """

    components: tuple[ConjugateModel, ...]
    log_weights: Floats

    def __init__(
        self, components: Sequence[ConjugateModel], weights: ArrayLike | None = None
    ) -> None:
        if not isinstance(components, Sequence) or not components:
            raise InputError("components must be a list of at least one conjugate model.")
        require_one_likelihood("The components", components)
        size = len(components)
        shares = np.full(size, 1 / size) if weights is None else reading.finite("weights", weights)
        if shares.shape != (size,):
            raise InputError(f"weights must hold {size} numbers, not the shape {shares.shape}.")
        checks.require("weights", shares, shares >= 0, "0 or more")
        if abs(shares.sum() - 1) > 1e-6:
            raise InputError(f"weights must sum to 1, but sum to {shares.sum():.10g}.")
        known = [part for part in components if part._pair._is_sized()]
        require_one_likelihood("The components", known)
        if known and len(known) < size:
            example = known[0].mean()
            components = [
                part._sized_by_value(example) if isinstance(part, Pair) else part
                for part in components
            ]
        with np.errstate(divide="ignore"):
            self._set(components, np.log(shares))

    def _set(self, components: Sequence[ConjugateModel], log_weights: Floats) -> Self:
        normalised = log_softmax(log_weights)
        normalised.flags.writeable = False
        object.__setattr__(self, "components", tuple(components))
        object.__setattr__(self, "log_weights", normalised)
        return self

    @property
    def weights(self) -> Floats:
        """The probability of each component."""
        return np.exp(self.log_weights)

    def _distribution(self) -> MixedDistribution:
        parts, log_weights = self._live()
        return MixedDistribution([part.distribution() for part in parts], log_weights)

    def _live(self) -> tuple[list[ConjugateModel], Floats]:
        live = np.flatnonzero(self.log_weights > -np.inf)
        return [self.components[i] for i in live], self.log_weights[live]

    @property
    def _pair(self) -> Likelihood:
        return self.components[0]._pair

    @property
    def _belief(self) -> Blend:
        parts, log_weights = self._live()
        return Blend.of([part._belief for part in parts], log_weights)

    def _arguments(self) -> dict[str, Any]:
        return {"components": self.components, "weights": self.weights}

    def _sized(self, data: Any) -> Self:
        parts = [part._sized(data) for part in self.components]
        unchanged = all(new is old for new, old in zip(parts, self.components, strict=True))
        return self if unchanged else copy(self)._set(parts, self.log_weights)

    def _evidences(self, observed: Floats, of: str) -> Floats:
        return np.array([part._log_evidence(observed, of) for part in self.components])

    def _posterior(self, observed: Floats) -> Self:
        evidences = self._evidences(observed, self._pair._form(None))
        if np.all(evidences + self.log_weights == -np.inf):
            raise InputError("There is no posterior: the data are impossible in every component.")
        parts = [
            part._posterior(observed) if evidence > -np.inf else part
            for part, evidence in zip(self.components, evidences, strict=True)
        ]
        return copy(self)._set(parts, self.log_weights + (evidences - evidences.max()))

    def _log_evidence(self, observed: Floats, of: str) -> float:
        return log_mean_exp(self._evidences(observed, of), self.log_weights)

    def _predictive(self, trials: int | None) -> MixedDistribution:
        parts, log_weights = self._live()
        return MixedDistribution([part._predictive(trials) for part in parts], log_weights)

    def _declare(self, pm: Any, suffix: str) -> list[Any]:
        from wordurn._models.conjugate.twin import one_of

        priors = [part._declare for part in self.components]
        pair = self._pair
        return one_of(priors, self.weights, pair._variables, suffix, tuple(pair._coords()))


def log_bayes_factor(first: ConjugateModel, second: ConjugateModel, data: ObservedData) -> float:
    """The log of the evidence of data under one prior, over that under another.

    The priors share one likelihood, so the sequence and the counts give the same ratio.

    Parameters
    ----------
    first, second : ConjugateModel
        Priors that share one likelihood.
    data : array_like, mapping, DataFrame or Corpus
        Observations, in a form that their class describes.

    Returns
    -------
    float
        Positive if the data favour `first`.
    """
    role = "The priors of a Bayes factor"
    require_one_likelihood(role, [first, second])
    require_one_likelihood(role, [first._sized(data), second._sized(data)])
    # The counts have the smaller logs, so their difference keeps more digits.
    of: Form | None = "counts" if "counts" in first._pair._forms else None
    evidences = first.log_evidence(data, of=of), second.log_evidence(data, of=of)
    if max(evidences) == -np.inf:
        raise InputError("There is no Bayes factor: the data are impossible under both priors.")
    return evidences[0] - evidences[1]


def bayes_factor(first: ConjugateModel, second: ConjugateModel, data: ObservedData) -> float:
    """How many times better one prior predicts data than another does.

    Parameters
    ----------
    first, second : ConjugateModel
        Priors that share one likelihood.
    data : array_like, mapping, DataFrame or Corpus
        Observations, in a form that their class describes.

    Returns
    -------
    float
        Above 1 if the data favour `first`. It may overflow, which `log_bayes_factor` does not.

    References
    ----------
    Kass and Raftery (1995), Bayes factors, Journal of the American Statistical Association 90.

    Examples
    --------
    >>> import wordurn as wu
    >>> coin = wu.BetaBernoulli(1, 1)
    >>> round(wu.bayes_factor(coin, coin.at(0.5), [1, 1, 1]), 6)
    2.0
    """
    with np.errstate(over="ignore"):
        return float(np.exp(log_bayes_factor(first, second, data)))
