"""Integrate exp(Σ weight × left × right), where left and right are linear forms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from wordurn._core.arrays import Array, Floats
from wordurn._models.closed_form.symbolic.algebra import LinearForms
from wordurn._models.closed_form.symbolic.expression import as_sparse, matrix_product, require_room

MOST_DEPENDENT = 5000
# The factor by which dependence raises a variance. Rounding errors grow in proportion to it, but
# only as its root once a sum of squares has been whitened.
_INFLATION_TO_REFINE, _MOST_INFLATION, _MOST_INFLATION_OF_SQUARES = 1e4, 1e11, 1e20
_NUDGE = 1e-10
_CHUNK_CELLS = 10_000_000


class Unsolvable(Exception):
    def __init__(self, unknowns: Array, reason: str = "") -> None:
        self.unknowns = unknowns
        self.reason = reason or (
            "the posterior is improper, or so nearly flat in one direction that double precision "
            "cannot tell. Use narrower priors, or drop a redundant term."
        )


@dataclass(frozen=True, eq=False)
class QuadraticForm:
    left: LinearForms
    right: LinearForms
    weights: Floats

    def precision(self) -> Any:
        half = matrix_product(self.left.slopes.T, self.right.slopes * -self.weights[:, None])
        return sparse.csr_array(half + half.T)

    def heights(self, point: Floats) -> Floats:
        """Of each product."""
        left, right = self._sides(point)
        return self.weights * left * right

    def gradient(self, point: Floats) -> Floats:
        left, right = self._sides(point)
        pulls = self.left.slopes.T @ (self.weights * right)
        return np.asarray(pulls + self.right.slopes.T @ (self.weights * left))

    def _sides(self, point: Floats) -> list[Floats]:
        return [side.slopes @ point + side.offsets for side in (self.left, self.right)]

    def whitening(self) -> tuple[Any, Floats]:
        """A sparse root of the covariance, and numbers whose sum is the log of its determinant.

        Unknowns that depend on each other form a block, and blocks of one size are solved together.
        """
        precision = self.precision()
        size, diagonal = precision.shape[0], precision.diagonal()
        if not (diagonal > 0).all():
            raise Unsolvable(np.flatnonzero(~(diagonal > 0)))
        labels = connected_components(precision, directed=False)[1]
        order, widths = np.argsort(labels, kind="stable"), np.bincount(labels)[labels]
        cells, logs = [], np.zeros(size)
        for width in np.unique(widths).tolist():
            members = order[widths[order] == width].reshape(-1, width)
            if width > MOST_DEPENDENT:
                limit = f"and the limit is {MOST_DEPENDENT:,}."
                raise Unsolvable(members[0], f"{width:,} values depend on each other, {limit}")
            require_room(members.size * width / 2)
            own = precision[members.ravel()][:, members.ravel()].tocoo()
            blocks = np.zeros((members.size, width))
            blocks[own.row, own.col % width] = own.data
            roots, inflation = _roots(blocks.reshape(-1, width, width), members)
            for number in np.flatnonzero(inflation > _INFLATION_TO_REFINE):
                roots[number] = self._refined(members[number], roots[number], diagonal)
            logs[members] = np.log(np.diagonal(roots, axis1=1, axis2=2))
            rows, columns = np.triu_indices(width)
            cells.append(
                [
                    x.ravel()
                    for x in (roots[:, rows, columns], members[:, rows], members[:, columns])
                ]
            )
        values, rows, columns = map(np.concatenate, zip(*cells, strict=True))
        return sparse.csr_array((values, (rows, columns)), shape=(size, size)), logs

    def _refined(self, members: Array, root: Floats, diagonal: Floats) -> Floats:
        """Form the precision again in whitened coordinates, where little cancels."""
        left, right = self.left.slopes[:, members], self.right.slopes[:, members]
        used = np.flatnonzero((np.diff(left.indptr) > 0) & (np.diff(right.indptr) > 0))
        left, right, weights = left[used], right[used], self.weights[used]
        are_squares = (weights < 0).all() and not (left != right).nnz
        step, dense = max(1, _CHUNK_CELLS // len(members)), as_sparse(root)
        for _ in range(4):
            half = np.zeros_like(root)
            for start in range(0, len(used), step):
                part = slice(start, start + step)
                one = matrix_product(left[part], dense).toarray()
                other = one if are_squares else matrix_product(right[part], dense).toarray()
                half -= one.T @ (weights[part, None] * other)
            correction, left_over = _roots((half + half.T)[None], members[None])
            root = root @ correction[0]
            dense, inflation = as_sparse(root), (root**2).sum(axis=1) * diagonal[members]
            if inflation.max() > (_MOST_INFLATION_OF_SQUARES if are_squares else _MOST_INFLATION):
                break
            if left_over[0] <= _INFLATION_TO_REFINE:
                return np.asarray(root)
        raise Unsolvable(members[inflation > inflation.max() * 1e-6])


def _roots(blocks: Floats, members: Array) -> tuple[Floats, Floats]:
    """Upper triangular roots of the blocks' inverses, and each block's worst inflation."""
    diagonal = np.diagonal(blocks, axis1=1, axis2=2)
    if not (diagonal > 0).all():
        raise Unsolvable(members[~(diagonal > 0)])
    scales, width = diagonal[..., None] ** -0.5, blocks.shape[-1]
    scaled, is_nudged = scales * blocks * scales.mT, False
    try:
        lower = np.linalg.cholesky(scaled)
    except np.linalg.LinAlgError:
        try:
            lower, is_nudged = np.linalg.cholesky(scaled + _NUDGE * np.eye(width)), True
        except np.linalg.LinAlgError:
            raise Unsolvable(members.ravel()) from None
    if width > 100:
        roots = np.array([linalg.lapack.dtrtri(each, lower=True)[0].T for each in lower])
    else:
        roots = np.triu(np.linalg.inv(lower.mT))
    inflation = np.full(len(blocks), np.inf) if is_nudged else (roots**2).sum(axis=2).max(axis=1)
    return scales * roots, inflation
