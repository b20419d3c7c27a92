from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy import stats

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.base import PointMass
from wordurn._models.conjugate.beta import BetaPair


@dataclass(frozen=True, eq=False, repr=False)
class BetaNegativeBinomial(BetaPair):
    """`p ~ Beta(alpha, beta)`, and each observation is the failures before so many successes.

    The evidence is by default that of the counts.

    Parameters
    ----------
    alpha, beta : float
        The prior's pseudo-counts of successes and of failures.
    successes : int
        The successes that end each observation.

    Examples
    --------
    >>> import wordurn as wu
    >>> wu.BetaNegativeBinomial(1, 1, successes=3).update([4, 1])
    BetaNegativeBinomial(alpha=7, beta=6, successes=3)
    """

    successes: int = field(kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        count = checks.whole_number("successes", self.successes, least=1, most=2**53)
        object.__setattr__(self, "successes", count)

    @classmethod
    def from_mean(cls, mean: float, strength: float, *, successes: int) -> Self | PointMass:  # type: ignore[override]
        """The prior with this mean that is worth `strength` trials.

        Parameters
        ----------
        mean : float
            A value of the parameter.
        strength : float
            The number of trials.
        successes : int
            As for the class.

        Returns
        -------
        BetaNegativeBinomial or PointMass
            The latter if `strength` is infinite.
        """
        return cls(1, 1, successes=successes)._from("mean", mean, strength)

    @classmethod
    def from_mode(cls, mode: float, strength: float, *, successes: int) -> Self | PointMass:  # type: ignore[override]
        """The prior with this mode that is worth `strength` trials.

        Parameters
        ----------
        mode : float
            A value of the parameter.
        strength : float
            The number of trials.
        successes : int
            As for the class.

        Returns
        -------
        BetaNegativeBinomial or PointMass
            The latter if `strength` is infinite.
        """
        return cls(1, 1, successes=successes)._from("mode", mode, strength)

    def _known(self) -> dict[str, Any]:
        return {"successes": self.successes}

    def _read(self, data: Any) -> Floats:
        return reading.counts("data", reading.observations(data))

    def _table(self, observed: Floats) -> Floats:
        return np.column_stack([np.full_like(observed, self.successes), observed])

    def _log_share_of_orders(self, table: Floats) -> float:
        # The last trial is a success.
        return float(-np.log1p(table[:, 1] / self.successes).sum())

    def _predictive(self, trials: int | None) -> Any:
        return stats.betanbinom(self.successes, self.alpha, self.beta)

    def _sampling(self, value: Floats, trials: Any) -> Any:
        return stats.nbinom(self.successes, *value)

    def _observe(self, pm: Any, observed: Floats, *parameters: Any) -> None:
        failures, p = observed.astype(int), parameters[0]
        pm.NegativeBinomial("w", n=self.successes, p=p, observed=failures, dims="observation")
