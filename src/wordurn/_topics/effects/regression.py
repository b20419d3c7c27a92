"""Least squares of documents' proportions on columns or on groups, with one account of error.

An estimate's variance has two parts. One is across clusters, or across documents if there are none:
the CR2 sandwich of Bell and McCaffrey (2002). For these very documents it is instead the
uncertainty of their own proportions. The other is across the chains.

The degrees of freedom are the fewer of those that hold if a cluster's documents are independent,
and if they are all alike (Imbens and Kolesár, 2016).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._posterior.intervals import chain_variance
from wordurn._posterior.variable import Measured
from wordurn._topics.effects.clusters import indicator

_CORRECTED = 1000  # Clusters. Any further one has too little leverage to need a correction.
_LONE_SHARE = 0.05  # The part of an estimate's variance that may be beyond measuring.
ENDLESS = 1e9  # Degrees of freedom.
_AMPLE = 5  # Degrees of freedom for each row of a joint test.


class ShareEstimate(NamedTuple):
    """Each is [case, topic]. Where one cluster decides the value, the last two are NaN."""

    value: Floats
    error: Floats
    freedom: Floats
    monte_carlo: Floats  # The part of the error that more chains would take away.

    @classmethod
    def of(
        cls, value: Floats, variance: Floats, freedom: Floats, by_chain: Floats, pooled: Array
    ) -> Self:
        """Add the variance of by_chain[chain, case, topic], by Satterthwaite's rule."""
        count = pooled.sum(axis=0)
        spread = chain_variance(by_chain, pooled[:, None])
        between = np.nan_to_num(spread) * (1 + 1 / count)
        whole = np.maximum(variance + between, 1e-300)
        unsure = (variance / whole) ** 2 / freedom + (between / whole) ** 2 / np.maximum(
            count - 1, 1
        )
        freedom = 1 / np.maximum(unsure, 1 / ENDLESS)
        error = np.where(np.isnan(freedom), np.nan, np.sqrt(whole))
        return cls(value, error, freedom, np.sqrt(spread / count))

    def bounds(self, prob: float) -> Floats:
        reach = special.stdtrit(self.freedom, (1 + prob) / 2) * self.error
        return np.stack([self.value - reach, self.value + reach])

    def as_difference(self, prob: float, ends: Floats) -> Floats:
        """[estimate, lower or upper, case, topic], where the line is at ends[side, topic].

        Where an end is no share, the estimate moves to the shares' difference, and the interval
        holds both its old place and its new one.
        """
        value = -np.diff(_nearest_shares(ends), axis=0)
        (lower, upper), shift = self.bounds(prob), value - self.value
        return np.stack([value, lower + shift.clip(max=0), upper + shift.clip(min=0)]).clip(-1, 1)

    def as_shares(self, prob: float) -> Floats:
        """The same of shares."""
        shares = _nearest_shares(self.value)
        lower, upper = self.bounds(prob)
        upper = np.maximum(upper, upper - self.value + shares)
        return np.stack([shares, np.minimum(lower, shares), upper]).clip(0, 1)

    @property
    def p_value(self) -> Floats:
        return np.asarray(2 * special.stdtr(self.freedom, -np.abs(self.value / self.error)))


def _nearest_shares(values: Floats) -> Floats:
    """A line can run below zero, and a share cannot."""
    shares = values.clip(0)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


class ColumnSpace:
    """Orthonormal columns that span a design's. Those that others determine are passed over."""

    def __init__(self, matrix: Floats) -> None:
        self.sizes = np.maximum(np.linalg.norm(matrix, axis=0), 1e-300)
        left, values, right = np.linalg.svd(matrix / self.sizes, full_matrices=False)
        kept = values > 1e-7 * values[0]
        if len(matrix) <= kept.sum():
            raise InputError(
                f"The formula has {matrix.shape[1]} columns, so it needs more than {len(matrix)} "
                "documents that are not empty."
            )
        self.columns, self._values, self._right = left[:, kept], values[kept], right[kept]

    @cached_property
    def leverages(self) -> Floats:
        return np.asarray((self.columns**2).sum(axis=1))

    def fitted(self, values: Floats) -> Floats:
        return np.asarray(self.columns @ (self.columns.T @ values))

    def with_aliases_dropped(self, rows: Floats) -> Floats:
        """Weights that give each coefficient once any column that earlier ones make is left out."""
        known, kept = np.zeros((0, len(self._values))), list[int]()
        for column, vector in enumerate(self._right.T * self._values):
            rest = vector - known.T @ (known @ vector)
            if (size := np.linalg.norm(rest)) > 1e-6:
                known, kept = np.vstack([known, rest / size]), [*kept, column]
        whole = self._right * self._values[:, None] * self.sizes
        return np.asarray(rows[:, kept] @ np.linalg.solve(whole[:, kept], whole))

    def directions(self, rows: Floats) -> Floats:
        """Weights on the design's coefficients as weights on the basis's, or NaN.

        That marks a row which no documents decide, such as one for two levels that never meet.
        """
        scaled = rows / np.where(self.sizes > 1e-300, self.sizes, 1)
        turned = scaled @ self._right.T
        lost = np.linalg.norm(scaled - turned @ self._right, axis=1)
        is_known = lost <= 1e-6 * np.linalg.norm(scaled, axis=1)
        return np.where(is_known[:, None], turned / self._values, np.nan)


class Sandwich(NamedTuple):
    """One way of clustering, in coordinates where the design is orthonormal."""

    covariance: Floats  # [topic, column, column]
    leverages: Floats  # [cluster, column, column]: its part of the identity
    corrections: Floats  # The same shape: the inverse root of the rest of the identity.
    lone: Floats  # [column, column]: projects on what one cluster alone decides
    sums: Floats  # [cluster, column]: of its rows
    n_clusters: int

    @classmethod
    def of(cls, basis: Floats, residuals: Floats, clusters: Array) -> Self:
        members, width = indicator(clusters), basis.shape[1]
        count = min(_CORRECTED, 2**22 // width**2)
        largest = np.argsort(-(members @ (basis**2).sum(axis=1)), kind="stable")[:count]
        rows = (members.indices[members.indptr[one] : members.indptr[one + 1]] for one in largest)
        leverages = np.array([basis[own].T @ basis[own] for own in rows])
        values, vectors = np.linalg.eigh(leverages)
        is_lone = values > 1 - 1e-8
        roots = np.where(is_lone, 0, np.maximum(1 - values, 1e-8) ** -0.5)
        corrections = vectors * roots[:, None] @ vectors.mT
        covariance = np.empty((residuals.shape[1], width, width))
        for topic, errors in enumerate(residuals.T):
            scores = members @ (basis * errors[:, None])
            scores[largest] = np.einsum("gij,gj->gi", corrections, scores[largest])
            covariance[topic] = scores.T @ scores
        lone = (vectors * is_lone[:, None] @ vectors.mT).sum(axis=0)
        return cls(
            covariance, leverages, corrections, lone, members[largest] @ basis, members.shape[0]
        )

    def freedom(self, direction: Floats) -> float:
        """Satterthwaite's degrees of freedom, or NaN if one cluster decides the estimate."""
        whole, lone = direction @ direction, direction @ self.lone @ direction
        if not lone <= _LONE_SHARE * whole:
            return np.nan
        corrected = self.corrections @ direction
        pulled = np.einsum("gij,gj->gi", self.leverages, corrected)
        own = (corrected * pulled).sum(axis=1)
        squares = own @ (own - 2 * (pulled**2).sum(axis=1)) + ((pulled.T @ pulled) ** 2).sum()
        if others := self.n_clusters - len(own):
            squares += max(whole - lone - (direction @ pulled.sum(axis=0)), 0) ** 2 / others
        found = (whole - lone) ** 2 / squares if squares > 0 else np.inf
        if not others:
            # The eigenvalues of M M', where M is diag(own) less a matrix of low rank.
            own = (corrected * self.sums).sum(axis=1)
            ends = np.hstack([self.sums * own[:, None], pulled])
            minus = -np.eye(len(direction))
            middle = np.block([[0 * minus, minus], [minus, self.sums.T @ self.sums]])
            turned = middle @ (ends.T @ ends)
            squares = (own**4).sum() + (turned * turned.T).sum()
            squares += 2 * own**2 @ (ends @ middle * ends).sum(axis=1)
            if (total := own @ own + turned.trace()) > 1e-9 * whole:
                found = min(found, total**2 / squares)
        return float(np.clip(found, 1, self.n_clusters - 1))


@dataclass(frozen=True, eq=False)
class Regression:
    basis: ColumnSpace
    values: Floats  # [document, topic]
    coefficients: Floats  # [column of the basis, topic]
    by_chain: Floats  # [chain, column of the basis, topic]: each one's departure from them
    pooled: Array
    covariance: Floats  # [topic, column, column]
    sandwiches: list[Sandwich]

    @classmethod
    def of(
        cls, basis: ColumnSpace, measured: Measured, pooled: Array, ways: Sequence[Array]
    ) -> Self:
        """`ways` are clusterings. With none, the estimates are of these very documents."""
        columns, values = basis.columns, measured.values
        # Crossed clusters add up, which errs on the wide side.
        sandwiches = [Sandwich.of(columns, values - basis.fitted(values), way) for way in ways]
        parts = [sandwich.covariance for sandwich in sandwiches]
        parts = parts or [np.array([columns.T * noise @ columns for noise in measured.noise.T])]
        by_chain = np.array([columns.T @ own for own in measured.departures])
        covariance = np.sum(parts, axis=0)
        return cls(basis, values, columns.T @ values, by_chain, pooled, covariance, sandwiches)

    def freedom(self, directions: Floats) -> Floats:
        by_way = [[way.freedom(one) for one in directions] for way in self.sandwiches]
        return np.asarray(np.min([*by_way, [ENDLESS] * len(directions)], axis=0))

    def means(self, rows: Floats) -> Floats:
        return np.asarray(self.basis.directions(rows) @ self.coefficients)

    def estimate(self, rows: Floats) -> ShareEstimate:
        """For weights[case, column] on the design's coefficients."""
        directions = self.basis.directions(rows)
        variances = ((directions @ self.covariance) * directions).sum(axis=2).T.clip(0)
        parts = variances, self.freedom(directions)[:, None], directions @ self.by_chain
        return ShareEstimate.of(directions @ self.coefficients, *parts, self.pooled)

    def joint_test(self, rows: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """[topic]: F, its two degrees of freedom and the p-value, that all the rows are zero.

        This is Hotelling's test, as in Tipton and Pustejovsky (2015). Few clusters cannot estimate
        the covariance that it inverts, and it then never rejects. Box's approximation (Brunner,
        Dette and Munk, 1997) needs only the trace. The design alone decides between them.
        """
        directions, count = np.linalg.qr(self.basis.directions(rows).T).Q.T, self.pooled.sum(axis=0)
        size, departures = len(directions), directions @ self.by_chain * self.pooled[:, None]
        between = np.einsum("cik,cjk->kij", departures, departures)
        between *= ((1 + 1 / count) / np.maximum(count - 1, 1))[:, None, None]
        values = (directions @ self.coefficients).T[..., None]
        covariance = directions @ self.covariance @ directions.T + between
        own, ones = self.freedom(directions), np.ones(len(values))
        if (whole := 1 / np.mean(1 / own)) >= _AMPLE * size:
            first, second = size * ones, (whole - size + 1) * ones
            squares = (values.mT @ np.linalg.pinv(covariance) @ values).ravel()
            statistic = squares * second / (whole * size)
        else:
            trace = np.maximum(np.einsum("kii->k", covariance), 1e-150)
            first = trace**2 / np.maximum((covariance**2).sum(axis=(1, 2)), 1e-300)
            second = np.mean(own**-0.5) ** -2 * ones
            statistic = (values**2).sum(axis=(1, 2)) / trace
        return statistic, first, second, special.fdtrc(first, second, statistic)


class GroupMeans:
    """The regression on one column for each group. Its sums need no such columns."""

    def __init__(self, groups: Array) -> None:
        self._groups, self._members = groups, indicator(groups)
        self.sizes = np.bincount(groups)

    @property
    def leverages(self) -> Floats:
        return np.asarray(1 / self.sizes[self._groups])

    def _means(self, values: Floats) -> Floats:
        return np.asarray(self._members @ values / self.sizes[:, None])

    def fitted(self, values: Floats) -> Floats:
        return self._means(values)[self._groups]

    def _cells(self, clusters: Array) -> tuple[Array, Array]:
        """Each document's part of a cluster within its group, and the group of each part."""
        width = clusters.max() + 1
        pairs, cells = np.unique(self._groups * width + clusters, return_inverse=True)
        return cells, pairs // width

    def count(self, clusters: Array) -> Array:
        return np.bincount(self._cells(clusters)[1])

    def estimate(self, measured: Measured, pooled: Array, clusters: Array | None) -> ShareEstimate:
        """Without `clusters`, of these very documents."""
        means, sizes = self._means(measured.values), self.sizes[:, None]
        by_chain = np.array([self._means(own) for own in measured.departures])
        if clusters is None:
            freedom = np.full(sizes.shape, ENDLESS)
            return ShareEstimate.of(
                means, self._means(measured.noise) / sizes, freedom, by_chain, pooled
            )
        residuals = measured.values - means[self._groups]
        spread = self.across(clusters, lambda cells: indicator(cells) @ residuals)
        return ShareEstimate.of(means, *spread, by_chain, pooled)

    def across(self, clusters: Array, sums: Callable[[Array], Floats]) -> tuple[Floats, Floats]:
        """The means' variances and degrees of freedom, from `sums` of residuals by any codes."""
        cells, group_of = self._cells(clusters)
        shares, of_groups = np.bincount(cells) / self.sizes[group_of], indicator(group_of)
        rest = np.where(shares < 1, 1 - shares, np.nan)
        scores = sums(cells) / self.sizes[group_of, None]
        own, pulled = shares / rest, shares**2 / rest
        squares = of_groups @ (own * (own - 2 * pulled)) + (of_groups @ pulled) ** 2
        variances = of_groups @ (scores**2 / rest[:, None])
        gaps = (of_groups @ shares**2)[group_of] / 2 - shares
        first, second, third = (of_groups @ (pulled * gaps**power) for power in range(3))
        if_alike = of_groups @ (pulled**2 * (1 + 4 * gaps)) + 2 * first * third + 2 * second**2
        freedom = np.minimum(1 / squares, (first + 2 * second) ** 2 / if_alike)
        return variances, np.maximum(freedom, 1)[:, None]
