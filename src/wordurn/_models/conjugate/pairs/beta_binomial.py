from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.beta import BetaPair


def _names_other_columns(data: Any) -> bool:
    """Whether a frame's names belie the order successes, trials."""
    names = [str(name).lower() for name in data] if isinstance(data, pd.DataFrame) else []
    return bool({"failures", "tails"} & set(names) or {"trials", "n"} & set(names[:1]))


class BetaBinomial(BetaPair):
    """`p ~ Beta(alpha, beta)`, and each observation is the successes in so many trials.

    Data are one pair `(successes, trials)`, rows of such pairs, or a DataFrame or mapping with
    those two columns. The evidence is by default that of the counts.

    Parameters
    ----------
    alpha, beta : float
        The prior's pseudo-counts of successes and of failures.

    Examples
    --------
    >>> import wordurn as wu
    >>> wu.BetaBinomial(1, 1).update((12, 20))
    BetaBinomial(alpha=13, beta=9)
    """

    _takes_trials = True

    def _read(self, data: Any) -> Floats:
        if isinstance(data, Mapping | pd.DataFrame) and {"successes", "trials"} <= set(data):
            columns = [reading.counts(name, data[name]) for name in ("successes", "trials")]
            if columns[1].ndim and columns[0].shape != columns[1].shape:
                raise InputError("successes and trials must have the same length.")
            data = np.column_stack(np.broadcast_arrays(*map(np.atleast_1d, columns)))
        elif isinstance(data, Mapping) or _names_other_columns(data):
            raise InputError(f"data needs the columns 'successes' and 'trials', not {list(data)}.")
        rows = reading.counts("data", data)
        if isinstance(data, tuple) and rows.shape == (2, 2) and not isinstance(data[0], tuple):
            raise InputError(
                "data could be two rows or two columns. Pass a list of (successes, trials) "
                "rows, or {'successes': ..., 'trials': ...}."
            )
        if rows.size and (rows.ndim > 2 or rows.shape[-1:] != (2,)):
            raise InputError(
                "data must be (successes, trials), rows of such pairs, or {'successes': ..., "
                f"'trials': ...}}, but has the shape {rows.shape}."
            )
        rows = rows.reshape(-1, 2)
        for row in np.flatnonzero(rows[:, 0] > rows[:, 1])[:1]:
            raise InputError(
                f"data[{row}] has {rows[row, 0]:.0f} successes in only {rows[row, 1]:.0f} trials."
            )
        return rows

    def _table(self, observed: Floats) -> Floats:
        return np.column_stack([observed[:, 0], observed[:, 1] - observed[:, 0]])

    def _predictive(self, trials: int | None) -> Any:
        return stats.betabinom(trials, self.alpha, self.beta)

    def _sampling(self, value: Floats, trials: Any) -> Any:
        return stats.binom(trials, *value)

    def _trials_in(self, observed: Floats) -> Array:
        return observed[:, 1].astype(int)

    def _simulate(self, value: Floats, size: int, trials: Any, rng: np.random.Generator) -> Array:
        successes = super()._simulate(value, size, trials, rng)
        return np.column_stack(np.broadcast_arrays(successes, trials))

    def _observe(self, pm: Any, observed: Floats, *parameters: Any) -> None:
        successes, trials = observed.astype(int).T
        pm.Binomial("w", n=trials, p=parameters[0], observed=successes, dims="observation")
