"""A Gamma prior on a rate. The data tell of events, and of the exposure in which they came."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.base import Value
from wordurn._models.conjugate.exact.beliefs import Gamma
from wordurn._models.conjugate.pair import Pair

if TYPE_CHECKING:
    from wordurn._models.conjugate.mixture import PointMass


@dataclass(frozen=True, eq=False, repr=False)
class GammaPair(Pair):
    alpha: float
    beta: float

    _variables = ("rate",)

    def __post_init__(self) -> None:
        self._keep_positive("alpha", "beta")

    @classmethod
    def from_mean(cls, mean: float, strength: float) -> "Self | PointMass":
        """The prior with this mean, worth `strength` observations. Infinity gives a point mass."""
        return cls(1, 1)._from("mean", mean, strength)

    @classmethod
    def from_mode(cls, mode: float, strength: float) -> "Self | PointMass":
        """A flat prior that has seen `strength` observations with the rate `mode`."""
        return cls(1, 1)._from("mode", mode, strength)

    @abstractmethod
    def _events_and_exposure(self, observed: Floats) -> tuple[float, float]: ...

    @property
    def _belief(self) -> Gamma:
        return Gamma(self.alpha, self.beta)

    def _check_value(self, name: str, value: Value) -> Floats:
        rate = reading.finite(name, value)
        checks.require(name, rate, rate >= 0, "0 or more")
        return np.array([reading.single(name, rate)])

    def _posterior(self, observed: Floats) -> Self:
        events, exposure = self._events_and_exposure(observed)
        return replace(self, alpha=self.alpha + events, beta=self.beta + exposure)

    def _mle(self, observed: Floats) -> Floats:
        events, exposure = self._events_and_exposure(observed)
        if exposure == 0:
            raise InputError("The maximum-likelihood rate is infinite: every waiting time is 0.")
        return np.array([events / exposure])

    def _declare(self, pm: Any, suffix: str) -> list[Any]:
        return [pm.Gamma("rate" + suffix, alpha=self.alpha, beta=self.beta)]
