from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus
from wordurn._models.conjugate.dirichlet import DirichletPair


class DirichletCategorical(DirichletPair):
    """`p ~ Dirichlet(alpha)`, and each observation is one category.

    Data are labels or, where the model has none, numbers from 0. A `Corpus` gives its tokens. Only
    a `Corpus` or a pandas categorical can supply the categories, since other data do not show the
    unseen ones. The evidence is by default that of the sequence. The predictive distribution is
    over the categories' positions.

    Parameters
    ----------
    alpha : float, array_like or mapping
        The prior's pseudo-count of each category, or one number for all.
    categories : int or sequence, optional
        Their number or their labels. By default they come from `alpha`, or from the first data.

    Examples
    --------
    >>> import wordurn as wu
    >>> wu.DirichletCategorical(1, categories=["red", "blue"]).update(["red", "red"]).mean()
    red     0.75
    blue    0.25
    Name: p, dtype: float64
    """

    _forms = ("sequence", "counts")

    def _sized(self, data: Any) -> Self:
        if isinstance(data, Corpus):
            return self._sized_by_value(data)
        if isinstance(getattr(data, "dtype", None), pd.CategoricalDtype):
            return self._sized_by_value(dict.fromkeys(data.dtype.categories, 1))
        return self

    def _read(self, data: Any) -> Floats:
        if isinstance(data, Mapping):
            raise InputError("data must list the observations. DirichletMultinomial takes counts.")
        if isinstance(data, Iterator):
            raise InputError("data must be a list or an array, since an iterator is soon spent.")
        if isinstance(data, Corpus):
            data = pd.Categorical.from_codes(data.terms, categories=pd.Index(data.vocabulary))
        if isinstance(data, pd.DataFrame | np.ndarray) and data.ndim > 1:
            if data.shape[1:] != (1,):
                raise InputError(f"data must be flat, but has the shape {data.shape}.")
            data = np.ravel(data)
        labels = pd.Index(data if pd.api.types.is_list_like(data) else [data], tupleize_cols=False)
        if not len(labels):
            return np.zeros(0)
        try:
            places = self._elements().get_indexer(labels)
        except TypeError:
            raise InputError("data must be a flat sequence of categories.") from None
        for row in np.flatnonzero(places < 0)[:1]:
            known = "categories" if self.categories is not None else f"0 to {self._size() - 1}"
            raise InputError(
                f"data[{row}] is {labels[row : row + 1].tolist()[0]!r}, "
                f"which is not among the model's {known}."
            )
        return places.astype(np.float64)

    def _table(self, observed: Floats) -> Floats:
        return np.bincount(observed.astype(int), minlength=self._size())[None].astype(np.float64)

    def _log_pointwise(self, values: Floats, observed: Floats) -> Floats:
        return np.log(values[:, observed.astype(int)])

    def _replicate(self, values: Floats, observed: Floats, rng: np.random.Generator) -> Array:
        return np.array([rng.choice(len(p), len(observed), p=p) for p in values])

    def _predictive(self, trials: int | None) -> Any:
        return self._sampling(self._belief.mean(), trials)

    def _sampling(self, value: Floats, trials: Any) -> Any:
        return stats.rv_discrete(values=(np.arange(len(value)), value))

    def _simulate(self, value: Floats, size: int, trials: Any, rng: np.random.Generator) -> Array:
        return np.asarray(self._elements()[rng.choice(len(value), size, p=value)])

    def _observe(self, pm: Any, observed: Floats, *parameters: Any) -> None:
        pm.Categorical("w", p=parameters[0], observed=observed.astype(int), dims="observation")
