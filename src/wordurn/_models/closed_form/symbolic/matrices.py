"""Linear algebra on expressions. The last two axes are those of a matrix."""

import math

import numpy as np
from scipy import sparse

from wordurn._core.arrays import Floats
from wordurn._models.closed_form.symbolic.algebra import Algebra
from wordurn._models.closed_form.symbolic.expression import (
    Expression,
    Factor,
    as_sparse,
    key_of,
    require_room,
)


def split_scale(given: Expression) -> tuple[Expression, Floats] | None:
    """Each matrix as a monomial times known numbers, if it is one."""
    batch, entries = given.shape[:-2], given.entries
    matrix = entries.element // max(given.shape[-2] * given.shape[-1], 1)
    scales = np.zeros(int(np.prod(batch)), np.int64)
    scales[matrix] = entries.monomial
    is_scaled = (scales > 0).reshape(*batch, 1, 1)
    if (
        (entries.factor != Factor.ONE).any()
        or (entries.monomial != scales[matrix]).any()
        or (is_scaled & (given.constant != 0)).any()
    ):
        return None
    keys = key_of(scales[scales > 0], Factor.ONE, 0)
    scale = Expression.build(np.where(is_scaled, 0.0, 1.0), np.flatnonzero(scales), keys, 1.0)
    return scale, given.constant + given.first(entries.weight)


def transposed(given: Expression) -> Expression:
    if not given.weights.nnz:
        return Expression.of(given.constant.mT)
    return given.take(given.places.mT)


def multiply_matrices(algebra: Algebra, left: Expression, right: Expression) -> Expression:
    if split := split_scale(left):
        return algebra.multiply(split[0], _known_times(algebra, split[1], right))
    if split_scale(right):
        return transposed(multiply_matrices(algebra, transposed(right), transposed(left)))
    rows = left.reshaped((*left.shape, 1))
    columns = right.reshaped((*right.shape[:-2], 1, *right.shape[-2:]))
    return algebra.monomials.simplified(algebra.multiply(rows, columns).summed((-2,)))


def _known_times(algebra: Algebra, known: Floats, right: Expression) -> Expression:
    if split := split_scale(right):
        return split[0].scaled(known @ split[1])
    constant = known @ right.constant
    *batch, height, width = constant.shape
    depth, count = known.shape[-1], math.prod(batch)
    # Each column of each product is one copy of `known`, over the elements of a column of `right`.
    rows = as_sparse(known.reshape(-1, depth))
    if count * width > 1:
        require_room(rows.nnz * width * count / math.prod(known.shape[:-2]))
        own = np.arange(rows.shape[0]).reshape(*known.shape[:-1], 1)
        rows = rows[np.broadcast_to(own, constant.shape).ravel()]
    first = np.broadcast_to(right.places[..., :1, :], (*batch, height, width)).ravel()
    columns = width * rows.indices + np.repeat(first, np.diff(rows.indptr))
    shape = constant.size, right.constant.size
    combinations = sparse.csr_array((rows.data, columns, rows.indptr), shape=shape)
    return algebra.monomials.simplified(right.combined(combinations, constant))
