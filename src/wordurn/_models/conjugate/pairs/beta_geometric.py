from typing import Any

import numpy as np
from scipy import stats

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.beta import BetaPair


class BetaGeometric(BetaPair):
    """`p ~ Beta(alpha, beta)`, and each observation is the trial of the first success, from 1.

    Such a count fixes the order of its trials, so the two evidences are equal.

    Parameters
    ----------
    alpha, beta : float
        The prior's pseudo-counts of successes and of failures.

    Examples
    --------
    >>> import wordurn as wu
    >>> wu.BetaGeometric(1, 1).update([4, 1])
    BetaGeometric(alpha=3, beta=4)
    """

    def _read(self, data: Any) -> Floats:
        trials = reading.counts("data", reading.observations(data))
        checks.require("data", trials, trials >= 1, "at least 1 (the success counts as a trial)")
        return trials

    def _table(self, observed: Floats) -> Floats:
        return np.column_stack([np.ones_like(observed), observed - 1])

    def _log_share_of_orders(self, table: Floats) -> float:
        return float(-np.log1p(table[:, 1]).sum())

    def _predictive(self, trials: int | None) -> Any:
        return stats.betanbinom(1, self.alpha, self.beta, loc=1)

    def _sampling(self, value: Floats, trials: Any) -> Any:
        return stats.geom(*value)

    def _observe(self, pm: Any, observed: Floats, *parameters: Any) -> None:
        pm.Geometric("w", p=parameters[0], observed=observed.astype(int), dims="observation")
