"""A Beta prior on the chance of success. Its pairs differ in how they tell of the trials."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.exact import counts
from wordurn._models.conjugate.exact.beliefs import BetaBelief
from wordurn._models.conjugate.pair import Pair


def shares(table: Floats) -> Floats:
    """The maximum-likelihood p of a table of counts."""
    if not table.any():
        raise InputError("The maximum-likelihood estimate does not exist: there are no trials.")
    return np.asarray(table.sum(axis=0) / table.sum())


@dataclass(frozen=True, eq=False, repr=False)
class BetaPair(Pair):
    alpha: float
    beta: float

    _variables = ("p",)
    _forms: ClassVar[tuple[str, ...]] = ("counts", "sequence")

    def __post_init__(self) -> None:
        self._keep_positive("alpha", "beta")

    @abstractmethod
    def _table(self, observed: Floats) -> Floats:
        """Successes and failures, a row for each set of trials whose order is not known."""

    def _log_share_of_orders(self, table: Floats) -> float:
        """Of all orders of a row's trials, the share that the way of counting allows."""
        return 0.0

    @property
    def _belief(self) -> BetaBelief:
        return BetaBelief(np.array([self.alpha, self.beta]))

    def _check_value(self, name: str, value: Any) -> Floats:
        p = reading.finite(name, value)
        checks.require(name, p, (p >= 0) & (p <= 1), "from 0 to 1")
        return np.array([reading.single(name, p)])

    def _centred(self, value: Floats, strength: float, *, at_mode: bool) -> Self:
        alpha, beta = at_mode + strength * np.append(value, 1 - value)
        return replace(self, alpha=alpha, beta=beta)

    def _posterior(self, observed: Floats) -> Self:
        successes, failures = self._table(observed).sum(axis=0)
        return replace(self, alpha=self.alpha + successes, beta=self.beta + failures)

    def _mle(self, observed: Floats) -> Floats:
        return shares(self._table(observed))[:1]

    def _log_evidence(self, observed: Floats, of: str) -> float:
        table, ordered = self._table(observed), of == "sequence"
        orders = 0.0 if ordered else self._log_share_of_orders(table)
        return counts.log_evidence(self._belief.alpha, table, ordered=ordered) + orders

    def _log_likelihood(self, value: Floats, observed: Floats, of: str) -> float:
        table, ordered = self._table(observed), of == "sequence"
        orders = 0.0 if ordered else self._log_share_of_orders(table)
        return counts.log_likelihood(np.append(value, 1 - value), table, ordered=ordered) + orders

    def _declare(self, pm: Any, suffix: str) -> list[Any]:
        return [pm.Beta("p" + suffix, alpha=self.alpha, beta=self.beta)]
