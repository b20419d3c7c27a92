from typing import Any

import numpy as np
from scipy import stats

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.beta import BetaPair


class BetaBernoulli(BetaPair):
    """`p ~ Beta(alpha, beta)`, and each observation is 1 with probability p, or else 0.

    The evidence is by default that of the sequence.

    Parameters
    ----------
    alpha, beta : float
        The prior's pseudo-counts of successes and of failures.

    Examples
    --------
    >>> import wordurn as wu
    >>> wu.BetaBernoulli(1, 1).update([1, 0, 1])
    BetaBernoulli(alpha=3, beta=2)
    """

    _forms = ("sequence", "counts")
    _takes_trials = True

    def _read(self, data: Any) -> Floats:
        flips = reading.observations(data)
        checks.require("data", flips, (flips == 0) | (flips == 1), "0 or 1")
        return flips

    def _table(self, observed: Floats) -> Floats:
        return np.array([[observed.sum(), len(observed) - observed.sum()]])

    def _predictive(self, trials: int | None) -> Any:
        if trials == 1:
            return stats.bernoulli(self.mean())
        return stats.betabinom(trials, self.alpha, self.beta)

    def _sampling(self, value: Floats, trials: Any) -> Any:
        return stats.bernoulli(*value) if trials == 1 else stats.binom(trials, *value)

    def _simulate(self, value: Floats, size: int, trials: Any, rng: np.random.Generator) -> Array:
        if trials not in (None, 1):
            raise InputError("A Bernoulli observation is one trial. Use size, or BetaBinomial.")
        return super()._simulate(value, size, 1, rng)

    def _observe(self, pm: Any, observed: Floats, *parameters: Any) -> None:
        pm.Bernoulli("w", p=parameters[0], observed=observed.astype(int), dims="observation")
