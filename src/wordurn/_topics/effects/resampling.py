"""Checks of a contrast that rests on few clusters. They keep each document's measured shares."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._topics.effects.cases import Cases, distinct
from wordurn._topics.effects.clusters import Clusters, indicator, is_nested
from wordurn._topics.effects.regression import ColumnSpace


@dataclass(frozen=True, eq=False)
class Comparison:
    cases: Cases
    values: Floats  # [document, topic]
    clusters: Clusters
    pair: pd.DataFrame  # The level and the baseline, in the first column, with what is held.

    @property
    def _weights(self) -> Floats:
        """[level or baseline, column]"""
        return self.cases.averaged(self.pair, together=True)[0]

    def _sides(self) -> Array:
        """[cluster]: 0 if all its documents have the level, 1 if the baseline, and otherwise -1."""
        column, members = self.cases.frame[self.pair.columns[0]], indicator(self.clusters.codes)
        sizes, sides = np.bincount(self.clusters.codes), np.full(self.clusters.size, -1)
        for side, value in enumerate(self.pair.iloc[:, 0]):
            sides[members @ (column == value).to_numpy(float) == sizes] = side
        return sides

    def by_cluster(self) -> tuple[Array, Floats, Floats]:
        """Each cluster's side, its own point and the difference without it, as [cluster, topic].

        A point is the expected share of its side plus its mean residual, less the baseline's share.
        """
        basis, codes, sides = ColumnSpace(self.cases.matrix), self.clusters.codes, self._sides()
        ends, columns = basis.directions(self._weights), basis.columns
        direction, coefficients = ends[0] - ends[1], columns.T @ self.values
        residuals, members = self.values - columns @ coefficients, indicator(codes)
        points = members @ residuals / np.bincount(codes)[:, None]
        points[sides == 0] += direction @ coefficients
        points[sides < 0] = np.nan
        without = np.full(points.shape, np.nan)
        for cluster, rows in enumerate(np.split(members.indices, members.indptr[1:-1])):
            rest = np.eye(len(direction)) - columns[rows].T @ columns[rows]
            pulled = np.linalg.lstsq(rest, direction, rcond=1e-9)[0]
            if np.allclose(rest @ pulled, direction, atol=1e-7 * np.linalg.norm(direction)):
                without[cluster] = (
                    direction @ coefficients - columns[rows] @ pulled @ residuals[rows]
                )
        return sides, points, without

    def permutation_test(self, most: int, rng: np.random.Generator) -> tuple[Floats, Floats, int]:
        """Each topic's p-value, alone and adjusted by the largest statistic, and the arrangements.

        The statistic is the difference over its clustered error, which keeps the test's size where
        other columns go with the one that is shuffled.
        """
        name, frame, codes = str(self.pair.columns[0]), self.cases.frame, self.clusters.codes
        sides = self._sides()
        if not is_nested(codes, pd.factorize(frame[name])[0]) or not {0, 1} <= set(sides):
            raise InputError(
                f"A permutation test needs two values of {name!r} that whole clusters have, and it "
                f"varies within some {self.clusters.name!r}. Give cluster a finer column."
            )
        # Documents of one cluster with the same predictors are one row.
        kinds, firsts = distinct(frame.assign(**{"": codes}))
        roots, owners = np.sqrt(np.bincount(kinds))[:, None], codes[firsts]
        sums, members = indicator(kinds) @ self.values / roots, indicator(owners)
        own, moved = self.cases.rows(frame.iloc[firsts]), np.flatnonzero(sides >= 0)
        as_side = [self.cases.rows(frame.iloc[firsts].assign(**{name: v})) for v in self.pair[name]]
        contrast = -np.diff(self._weights, axis=0)[0]

        def statistics(chosen: Array) -> Floats:
            shuffled = np.where(sides >= 0, 1, -1)
            shuffled[moved[chosen]] = 0
            side = shuffled[owners, None]
            matrix = np.where(side == 0, as_side[0], np.where(side == 1, as_side[1], own)) * roots
            inverse = np.linalg.pinv(matrix.T @ matrix, rcond=1e-12, hermitian=True)
            coefficients = inverse @ (matrix.T @ sums)
            scores = members @ (
                (matrix @ (inverse @ contrast))[:, None] * (sums - matrix @ coefficients)
            )
            return np.asarray(
                np.abs(contrast @ coefficients) / np.sqrt((scores**2).sum(axis=0) + 1e-24)
            )

        observed = statistics(np.flatnonzero(sides[moved] == 0))
        found = np.array([*map(statistics, _arrangements(sides[moved], most, rng))]) * (1 + 1e-9)
        alone = (found >= observed).mean(axis=0)
        return alone, (found.max(axis=1)[:, None] >= observed).mean(axis=0), len(found)


def _arrangements(sides: Array, most: int, rng: np.random.Generator) -> Iterator[Array]:
    """Which clusters have the level: every choice, or the true one and random ones."""
    count = int(np.count_nonzero(sides == 0))
    if math.comb(len(sides), count) <= most:
        yield from map(np.array, combinations(range(len(sides)), count))
        return
    yield np.flatnonzero(sides == 0)
    for _ in range(most - 1):
        yield rng.permutation(len(sides))[:count]
