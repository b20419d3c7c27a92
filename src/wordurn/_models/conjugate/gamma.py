"""A Gamma prior on a rate. The data tell of events, and of the exposure in which they came."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.exact.beliefs import GammaBelief
from wordurn._models.conjugate.pair import Pair


@dataclass(frozen=True, eq=False, repr=False)
class GammaPair(Pair):
    alpha: float
    beta: float

    _variables = ("rate",)

    def __post_init__(self) -> None:
        self._keep_positive("alpha", "beta")

    @abstractmethod
    def _events_and_exposure(self, observed: Floats) -> tuple[float, float]: ...

    @property
    def _belief(self) -> GammaBelief:
        return GammaBelief(self.alpha, self.beta)

    def _check_value(self, name: str, value: Any) -> Floats:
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
