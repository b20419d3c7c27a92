"""Arrays whose elements are each a constant plus a weighted sum of features of the unknowns.

A feature is a monomial in the positive unknowns, times one factor. Its key packs both numbers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from wordurn._core.arrays import Array, Floats
from wordurn._core.memory import require_memory

_KEYS, _MONOMIAL_SHIFT, _FACTOR_SHIFT = 2**62, 32, 29
_BYTES_A_CELL = 100  # with the copies that arithmetic makes


class Factor(IntEnum):
    ONE = 0
    REAL = 1  # an unknown that ranges over the whole line
    LOG = 2  # of a positive unknown
    PRODUCT = 3  # of two linear forms in the real unknowns
    OBSTACLE = 4  # anything else. Its weight is NaN, so it never cancels.


def key_of(monomial: ArrayLike, factor: ArrayLike, index: ArrayLike) -> Array:
    high, middle, low = (np.asarray(part, np.int64) for part in (monomial, factor, index))
    return np.asarray(high << _MONOMIAL_SHIFT | middle << _FACTOR_SHIFT | low)


class Entries(NamedTuple):
    """One for each feature of each element, in the order of the elements."""

    element: Array
    monomial: Array
    factor: Array
    number: Array  # of the unknown, product or obstacle
    weight: Floats

    def where(self, chosen: Array) -> "Entries":
        return Entries(*(column[chosen] for column in self))


def require_room(cells: float) -> None:
    require_memory(_BYTES_A_CELL * cells, "Deriving this closed form", "Use fewer data.")


def as_sparse(matrix: Floats) -> Any:
    """With half the copies that SciPy would make."""
    kept = matrix != 0
    columns = np.broadcast_to(np.arange(matrix.shape[1], dtype=np.int32), matrix.shape)[kept]
    starts = np.append(0, np.cumsum(kept.sum(axis=1)))
    return sparse.csr_array((matrix[kept], columns, starts), shape=matrix.shape)


def matrix_product(left: Any, right: Any) -> Any:
    """Of sparse matrices. Sparse arithmetic is a hundred times slower where they are full."""
    if all(each.nnz > 0.05 * math.prod(each.shape) > 100 for each in (left, right)):
        return as_sparse(left.toarray() @ right.toarray())
    return sparse.csr_array(left @ right)


@dataclass(frozen=True, eq=False)
class Expression:
    constant: Floats
    weights: Any  # element × key, sparse, sorted and without zeros

    @classmethod
    def of(cls, value: "Expression | ArrayLike") -> "Expression":
        if isinstance(value, Expression):
            return value
        constant = np.asarray(value, np.float64)
        return cls(constant, sparse.csr_array((constant.size, _KEYS)))

    @classmethod
    def build(
        cls, constant: Floats, elements: Array, keys: Array, weights: ArrayLike
    ) -> "Expression":
        cells = np.broadcast_to(weights, elements.shape).astype(float), (elements, keys)
        matrix = sparse.csr_array(cells, shape=(constant.size, _KEYS))
        matrix.eliminate_zeros()
        return cls(constant, matrix)

    @classmethod
    def joined(cls, parts: Sequence["Expression"]) -> "Expression":
        """All their elements, in one vector."""
        constant = np.concatenate([part.constant.ravel() for part in parts])
        return cls(constant, sparse.vstack([part.weights for part in parts], format="csr"))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.constant.shape

    @cached_property
    def counts(self) -> Array:
        """The number of features in each element."""
        return np.asarray(np.diff(self.weights.indptr).reshape(self.shape))

    @property
    def places(self) -> Array:
        return np.arange(self.constant.size).reshape(self.shape)

    @cached_property
    def entries(self) -> Entries:
        keys, low = self.weights.indices.astype(np.int64), 2**_FACTOR_SHIFT
        elements = np.repeat(np.arange(self.constant.size), self.counts.ravel())
        factors = (keys >> _FACTOR_SHIFT & 7).astype(np.int8)
        return Entries(
            elements, keys >> _MONOMIAL_SHIFT, factors, keys & low - 1, self.weights.data
        )

    def has(self, chosen: Array) -> Array:
        """Whether each element has any of the chosen entries."""
        found = np.zeros(self.constant.size, bool)
        found[self.entries.element[chosen]] = True
        return found.reshape(self.shape)

    def first(self, column: Array) -> Array:
        """For each element, a column of `entries` at its first entry, or 0 if it has none."""
        values = np.append(column, 0)[self.weights.indptr[:-1]].reshape(self.shape)
        return np.where(self.counts > 0, values, 0)

    def take(self, places: Array) -> "Expression":
        require_room(places.size * (1 + self.weights.nnz / max(self.constant.size, 1)))
        return Expression(np.asarray(self.constant.ravel()[places]), self.weights[places.ravel()])

    def reshaped(self, shape: tuple[int, ...]) -> "Expression":
        return Expression(self.constant.reshape(shape), self.weights)

    def broadcast(self, shape: tuple[int, ...]) -> "Expression":
        if shape == self.shape:
            return self
        if not self.weights.nnz:
            return Expression.of(np.broadcast_to(self.constant, shape))
        return self.take(np.broadcast_to(self.places, shape))

    def only(self, chosen: Array) -> "Expression":
        """Zero in the other elements."""
        if chosen.all():
            return self
        kept = np.repeat(chosen.ravel(), self.counts.ravel())
        starts = np.append(0, np.cumsum(np.where(chosen, self.counts, 0)))
        cells = self.weights.data[kept], self.weights.indices[kept], starts
        weights = sparse.csr_array(cells, shape=self.weights.shape)
        return Expression(np.where(chosen, self.constant, 0), weights)

    def with_constant(self, constant: ArrayLike) -> "Expression":
        return Expression(np.broadcast_to(np.asarray(constant, float), self.shape), self.weights)

    def __add__(self, other: "Expression") -> "Expression":
        one, other = aligned(self, other)
        return Expression(np.asarray(one.constant + other.constant), one.weights + other.weights)

    def __sub__(self, other: "Expression") -> "Expression":
        return self + other.scaled(-1.0)

    def scaled(self, by: Floats | float) -> "Expression":
        whole = self.broadcast(np.broadcast_shapes(self.shape, np.shape(by)))
        weights = whole.weights.copy()
        weights.data *= np.repeat(np.broadcast_to(by, whole.shape).ravel(), whole.counts.ravel())
        weights.eliminate_zeros()
        return Expression(np.asarray(whole.constant * by), weights)

    def compact(self) -> tuple[Any, Array]:
        """Element × feature, for the features in use, and their keys."""
        columns, keys = pd.factorize(self.weights.indices, sort=True)
        cells = self.weights.data, columns, self.weights.indptr
        return sparse.csr_array(cells, shape=(self.constant.size, len(keys))), keys

    @classmethod
    def from_compact(cls, constant: Floats, matrix: Any, keys: Array) -> "Expression":
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        cells = matrix.data, keys[matrix.indices], matrix.indptr
        return cls(constant, sparse.csr_array(cells, shape=(constant.size, _KEYS)))

    def combined(self, combinations: Any, constant: Floats) -> "Expression":
        """Sums of elements, weighted by the rows of a sparse matrix."""
        matrix, keys = self.compact()
        if np.isfinite(matrix.data).all():
            return self.from_compact(constant, matrix_product(combinations, matrix), keys)
        return self.from_compact(constant, sparse.csr_array(combinations @ matrix), keys)

    def summed(self, axes: tuple[int, ...] | None) -> "Expression":
        total = self.constant.sum(axis=axes, keepdims=True)
        into = np.broadcast_to(np.arange(total.size).reshape(total.shape), self.shape).ravel()
        cells = np.ones(len(into)), (into, np.arange(len(into)))
        sums = sparse.csr_array(cells, shape=(total.size, len(into)))
        return self.combined(sums, np.asarray(total.squeeze(axes)))


def aligned(*expressions: Expression) -> list[Expression]:
    shape = np.broadcast_shapes(*(each.shape for each in expressions))
    return [each.broadcast(shape) for each in expressions]


def either(chosen: Array, yes: Expression, no: Expression) -> Expression:
    shape = np.broadcast_shapes(chosen.shape, yes.shape, no.shape)
    if chosen.all() or not chosen.any():
        return (yes if chosen.all() else no).broadcast(shape)
    chosen = np.broadcast_to(chosen, shape)
    return yes.broadcast(shape).only(chosen) + no.broadcast(shape).only(~chosen)
