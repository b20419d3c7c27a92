"""A Dirichlet prior on the probabilities of categories, which may have labels."""

import numbers
from abc import abstractmethod
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from scipy.special import xlog1py, xlogy

from wordurn._core import checks
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._corpus.corpus import Corpus
from wordurn._models.conjugate import reading
from wordurn._models.conjugate.beta import shares
from wordurn._models.conjugate.exact import counts
from wordurn._models.conjugate.exact.beliefs import DirichletBelief
from wordurn._models.conjugate.likelihood import ObservedData, Parameter
from wordurn._models.conjugate.pair import Pair


def labels_of(values: Any) -> pd.Index | None:
    """The categories that a vector or table names. Pandas's default numbering names none."""
    if isinstance(values, Corpus):
        return pd.Index(values.vocabulary)
    if isinstance(values, Mapping):
        return cast(pd.Index, pd.Index(list(values), tupleize_cols=False))
    if not isinstance(values, pd.Series | pd.DataFrame):
        return None
    labels = values.axes[-1]
    return None if isinstance(labels, pd.RangeIndex) and labels.start == 0 else labels


def numbers_of(values: Any) -> Any:
    if isinstance(values, Corpus):
        return np.bincount(values.terms, minlength=values.n_terms)
    if isinstance(values, Mapping):
        return checks.floats("A mapping of categories", list(values.values())).T
    return values


def _distinct(labels: pd.Index) -> pd.Index:
    if not labels.is_unique:
        repeated = labels[labels.duplicated()].tolist()[0]
        raise InputError(f"The category {repeated!r} appears more than once.")
    return labels


@dataclass(frozen=True, eq=False, repr=False, init=False)
class DirichletPair(Pair):
    alpha: Any  # a vector, or one number while the categories are not known
    categories: pd.Index | None = field(default=None, kw_only=True)

    _variables = ("p",)

    def __init__(
        self, alpha: ObservedData, *, categories: int | Collection[Hashable] | None = None
    ) -> None:
        values, size = reading.positive("alpha", numbers_of(alpha)), None
        labels, named = None, labels_of(alpha)
        if isinstance(categories, numbers.Number | int):
            size = checks.whole_number("categories", categories, least=2)
            require_memory(100 * size, f"A model of {size:,} categories", "Use fewer.")
        elif categories is not None:
            if isinstance(categories, str | set | frozenset):
                raise InputError("categories must be a number, or a list of labels in order.")
            labels = pd.Index(cast(Any, categories), tupleize_cols=False)
            size = len(labels)
        if labels is not None and named is not None and not labels.equals(named):
            raise InputError("alpha has labels, and they differ from categories. Give them once.")
        labels = named if labels is None else labels
        if values.ndim == 0 and size is not None:
            values = np.full(size, values)
        if values.ndim > 1 or (values.ndim == 1 and len(values) < 2):
            raise InputError(
                "alpha must be one number, or one for each of at least 2 categories, "
                f"but has the shape {values.shape}."
            )
        if size is not None and size != len(values):
            raise InputError(
                f"alpha has {len(values):,} values, but there are {size:,} categories."
            )
        values.flags.writeable = False
        object.__setattr__(self, "alpha", values if values.ndim else float(values))
        object.__setattr__(self, "categories", None if labels is None else _distinct(labels))

    @abstractmethod
    def _table(self, observed: Floats) -> Floats:
        """Counts, a row for each set of trials whose order is not known."""

    def _is_sized(self) -> bool:
        return not isinstance(self.alpha, float)

    def _size(self) -> int:
        if not self._is_sized():
            raise InputError(
                "The categories are not known. Pass their number or their labels, as in "
                f"{type(self).__name__}({self.alpha:g}, categories=6)."
            )
        return len(self.alpha)

    def _sized(self, data: Any) -> Self:
        return self._sized_by_value(data)

    def _sized_by_value(self, values: Any) -> Self:
        if self.categories is not None:
            return self
        labels = labels_of(values)
        if labels is not None and len(labels):
            if self._is_sized() and pd.api.types.is_integer_dtype(labels):
                return self  # These are positions, as from value_counts of numbered categories.
            is_tally = isinstance(values, Counter) or (
                isinstance(values, pd.Series) and values.name == "count"
            )
            if self._is_sized() and is_tally:
                raise InputError(
                    "The model's categories have no labels, and a tally lists them in no fixed "
                    "order. Give the model their labels, as categories=[...]."
                )
            return replace(self, categories=labels)
        if self._is_sized():
            return self
        shape = checks.floats("data", numbers_of(values)).shape
        return type(self)(self.alpha, categories=shape[-1]) if shape and shape[-1] > 1 else self

    def _aligned(self, name: str, array: Floats, labels: pd.Index | None) -> Floats:
        """Put the last axis in the model's order of categories."""
        if labels is None:
            if array.shape[-1:] != (self._size(),):
                raise InputError(
                    f"{name} must have one value for each of the {self._size():,} categories, "
                    f"but has the shape {array.shape}."
                )
            return array
        places = self._elements().get_indexer(_distinct(labels))
        unknown = (places < 0) & np.atleast_2d(array).any(axis=0)
        if unknown.any():
            raise InputError(
                f"{name} holds {labels[unknown].tolist()[0]!r}, which is not among the model's "
                f"categories ({unknown.sum():,} such in all). Add it to categories, or drop it."
            )
        aligned = np.zeros((*array.shape[:-1], self._size()))
        aligned[..., places[places >= 0]] = array[..., places >= 0]
        return aligned

    def _known(self) -> dict[str, Any]:
        return {"categories": self._elements()}

    def _elements(self) -> pd.Index:
        return pd.RangeIndex(self._size()) if self.categories is None else self.categories

    def _coords(self) -> dict[str, pd.Index]:
        return {"category": self._elements().rename("category")}

    def _split(self, values: Floats) -> dict[str, Floats]:
        return {"p": values}

    def _wrap(self, value: Floats) -> Parameter:
        return value if self.categories is None else pd.Series(value, self.categories, name="p")

    @property
    def _belief(self) -> DirichletBelief:
        return DirichletBelief(self.alpha, self._elements())

    def _check_value(self, name: str, value: Any) -> Floats:
        p = reading.finite(name, numbers_of(value))
        if p.ndim != 1:
            raise InputError(f"{name} must be a vector of probabilities, one for each category.")
        checks.require(name, p, p >= 0, "0 or more")
        if abs(p.sum() - 1) > 1e-6:
            raise InputError(f"{name} must sum to 1, but sums to {p.sum():.10g}.")
        return self._aligned(name, p / p.sum(), labels_of(value))

    def _centred(self, value: Floats, strength: float, *, at_mode: bool) -> Self:
        return replace(self, alpha=at_mode + strength * value)

    def _posterior(self, observed: Floats) -> Self:
        return replace(self, alpha=self.alpha + self._table(observed).sum(axis=0))

    def _mle(self, observed: Floats) -> Floats:
        return shares(self._table(observed))

    def _log_evidence(self, observed: Floats, of: str) -> float:
        return counts.log_evidence(self.alpha, self._table(observed), ordered=of == "sequence")

    def _log_likelihood(self, value: Floats, observed: Floats, of: str) -> float:
        return counts.log_likelihood(value, self._table(observed), ordered=of == "sequence")

    def _log_profile(self, observed: Floats, element: int, grid: Floats) -> Floats:
        totals = self._table(observed).sum(axis=0)
        own = totals[element]
        return np.asarray(xlogy(own, grid) + xlog1py(totals.sum() - own, -grid))

    def _declare(self, pm: Any, suffix: str) -> list[Any]:
        return [pm.Dirichlet("p" + suffix, a=np.array(self.alpha), dims="category")]
