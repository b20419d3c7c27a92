from typing import Any, Self

import numpy as np
from scipy import sparse, special, stats

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.dirichlet import DirichletPair, labels_of, numbers_of


class DirichletMultinomial(DirichletPair):
    """`p ~ Dirichlet(alpha)`, and each observation is a vector of counts.

    Data are a vector of counts, or rows of such vectors. A Series, DataFrame or mapping is matched
    by label. A `Corpus` is one vector, the counts of its terms, which makes this the unigram
    language model. The evidence is by default that of the counts.

    Parameters
    ----------
    alpha : float, array_like or mapping
        The prior's pseudo-count of each category, or one number for all.
    categories : int or sequence, optional
        Their number or their labels. By default they come from `alpha`, or from the first data.

    Examples
    --------
    >>> import wordurn as wu
    >>> wu.DirichletMultinomial(1).update([4, 0, 3]).mean()
    array([0.5, 0.1, 0.4])
    """

    _forms = ("counts", "sequence")
    _takes_trials = True

    def _sized(self, data: Any) -> Self:
        if sparse.issparse(data):
            raise InputError("data is a sparse matrix. Pass wordurn.Corpus.from_counts(data).")
        return super()._sized(data)

    def _read(self, data: Any) -> Floats:
        table = reading.counts("data", numbers_of(data))
        if not table.size:
            return np.zeros((0, np.size(self.alpha)))
        if table.ndim > 2:
            raise InputError(f"data must be a vector or a table, but has the shape {table.shape}.")
        return np.atleast_2d(self._aligned("data", table, labels_of(data)))

    def _table(self, observed: Floats) -> Floats:
        return observed

    def _log_pointwise(self, values: Floats, observed: Floats) -> Floats:
        orders = special.gammaln(observed.sum(axis=1) + 1) - special.gammaln(observed + 1).sum(
            axis=1
        )
        return np.asarray(orders + np.log(np.maximum(values, np.finfo(float).tiny)) @ observed.T)

    def _replicate(self, values: Floats, observed: Floats, rng: np.random.Generator) -> Array:
        return rng.multinomial(self._trials_in(observed), values[:, None])

    def _outcomes(self, observed: Floats) -> Floats:
        return observed

    def _predictive(self, trials: int | None) -> Any:
        return stats.dirichlet_multinomial(self._belief.alpha, trials)

    def _sampling(self, value: Floats, trials: Any) -> Any:
        return stats.multinomial(trials, value)

    def _width(self) -> int:
        return self._size()

    def _trials_in(self, observed: Floats) -> Array:
        return np.asarray(observed.sum(axis=1), int)

    def _simulate(self, value: Floats, size: int, trials: Any, rng: np.random.Generator) -> Array:
        return rng.multinomial(trials, value, size)

    def _observe(self, pm: Any, observed: Floats, *parameters: Any) -> None:
        rows = (observed[0] if len(observed) == 1 else observed).astype(int)
        dims = ("observation", "category")[-rows.ndim :]
        pm.Multinomial("w", n=rows.sum(axis=-1), p=parameters[0], observed=rows, dims=dims)
