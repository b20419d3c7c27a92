"""Priors beyond a single family member: point masses and mixtures. Bayes factors between priors."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy import stats
from scipy.special import log_softmax

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.base import ConjugateModel, Form, Value
from wordurn._models.conjugate.exact.mixtures import Blend, MixedDistribution, Point, log_mean_exp
from wordurn._models.conjugate.pair import Pair


def _require_one_likelihood(role: str, models: Sequence[ConjugateModel]) -> None:
    for model in models:
        if not isinstance(model, ConjugateModel):
            raise InputError(f"{role} must be conjugate models, not {type(model).__name__}.")
        first, other = models[0]._pair, model._pair
        if type(first) is not type(other):
            raise InputError(
                f"{role} must share one likelihood, but one is a {type(first).__name__} "
                f"and another a {type(other).__name__}."
            )
        if not (first._is_sized() and other._is_sized()):
            continue
        for name, value in first._known().items():
            if not np.array_equal(value, other._known()[name]):
                raise InputError(f"{role} must share one likelihood, but differ in {name}.")


@dataclass(frozen=True, eq=False, repr=False)
class PointMass(ConjugateModel):
    """The likelihood of `model` with its parameter fixed at `value`: a prior that no data move.

    `model.at(value)` builds one. Its evidence is the likelihood at `value`, and its predictive
    distribution is the plug-in one.
    """

    model: Pair
    value: Value
    _point: Floats = field(init=False)

    def __post_init__(self) -> None:
        _require_one_likelihood("The models of point masses", [self.model])
        pair = self.model._pair._sized_by_value(self.value)
        point = pair._check_value("value", self.value)
        point.flags.writeable = False
        object.__setattr__(self, "model", pair)
        object.__setattr__(self, "value", pair._wrap(point))
        object.__setattr__(self, "_point", point)

    def distribution(self) -> Any:
        """A SciPy distribution with all its mass at the value, which must be one number."""
        if len(self._point) > 1:
            raise InputError("SciPy has no point mass at a vector. Use value or draw.")
        return stats.rv_discrete(values=(self._point, [1.0]))()

    @property
    def _pair(self) -> Pair:
        return self.model

    @property
    def _belief(self) -> Point:
        return Point(self._point)

    def _arguments(self) -> dict[str, Any]:
        return {"model": type(self.model), "value": self.value, **self.model._known()}

    def _sized(self, data: Any) -> Self:
        pair = self.model._sized(data)
        return self if pair is self.model else type(self)(pair, self._point)

    def _posterior(self, observed: Floats) -> Self:
        if self._log_evidence(observed, self.model._form(None)) == -np.inf:
            raise InputError(f"There is no posterior: the data are impossible under {self!r}.")
        return self

    def _log_evidence(self, observed: Floats, of: str) -> float:
        return self.model._log_likelihood(self._point, observed, of)

    def _predictive(self, trials: int | None) -> Any:
        return self.model._sampling(self._point, trials)

    def _declare(self, pm: Any, suffix: str) -> list[Any]:
        from wordurn._models.conjugate.twin import fixed

        return fixed(self.model._split(self._point), suffix, tuple(self.model._coords()))


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Mixture(ConjugateModel):
    """A weighted sum of priors that share one likelihood. Point masses may be among them.

    `weights` are equal unless given, and must sum to 1. An update multiplies each weight by its
    component's evidence. `log_weights` keeps a weight that is too small for a float.
    """

    components: tuple[ConjugateModel, ...]
    log_weights: Floats

    def __init__(self, components: Sequence[ConjugateModel], weights: Any = None) -> None:
        if not isinstance(components, Sequence) or not components:
            raise InputError("components must be a list of at least one conjugate model.")
        _require_one_likelihood("The components", components)
        size = len(components)
        shares = np.full(size, 1 / size) if weights is None else reading.finite("weights", weights)
        if shares.shape != (size,):
            raise InputError(f"weights must hold {size} numbers, not the shape {shares.shape}.")
        checks.require("weights", shares, shares >= 0, "0 or more")
        if abs(shares.sum() - 1) > 1e-6:
            raise InputError(f"weights must sum to 1, but sum to {shares.sum():.10g}.")
        known = [part._pair for part in components if part._pair._is_sized()]
        _require_one_likelihood("The components", known)
        if known and len(known) < size:
            example = known[0]._wrap(known[0]._belief.mean())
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

    def distribution(self) -> MixedDistribution:
        """The mixture of the components' SciPy distributions, with the same methods."""
        parts, log_weights = self._live()
        return MixedDistribution([part.distribution() for part in parts], log_weights)

    def _live(self) -> tuple[list[ConjugateModel], Floats]:
        live = np.flatnonzero(self.log_weights > -np.inf)
        return [self.components[i] for i in live], self.log_weights[live]

    @property
    def _pair(self) -> Pair:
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


def log_bayes_factor(first: ConjugateModel, second: ConjugateModel, data: Any) -> float:
    """The log of the evidence of `data` under `first`, over that under `second`.

    The priors share one likelihood, so the sequence and the counts give the same ratio.
    """
    role = "The priors of a Bayes factor"
    _require_one_likelihood(role, [first, second])
    _require_one_likelihood(role, [first._sized(data), second._sized(data)])
    # The counts have the smaller logs, so their difference keeps more digits.
    of: Form | None = "counts" if "counts" in first._pair._forms else None
    evidences = first.log_evidence(data, of=of), second.log_evidence(data, of=of)
    if max(evidences) == -np.inf:
        raise InputError("There is no Bayes factor: the data are impossible under both priors.")
    return evidences[0] - evidences[1]


def bayes_factor(first: ConjugateModel, second: ConjugateModel, data: Any) -> float:
    """How many times better `first` predicts `data` than `second` does. May overflow to inf."""
    with np.errstate(over="ignore"):
        return float(np.exp(log_bayes_factor(first, second, data)))
