"""Prevalence and effects by the local estimator, from sums that the workers make.

The client holds the columns of the regression, and no table of documents × topics.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NoReturn, cast

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._corpus.shards.corpus import Shard
from wordurn._models.lda.sharded.measuring import ShardedMeasure
from wordurn._models.lda.sharded.sampler import BoundShardedLDA
from wordurn._topics.effects.cases import distinct
from wordurn._topics.effects.clusters import ClusterChoice, Clusters, indicator
from wordurn._topics.effects.effects import Effects
from wordurn._topics.effects.prevalence import Grouped
from wordurn._topics.effects.regression import (
    ENDLESS,
    ColumnSpace,
    Regression,
    Sandwich,
    ShareEstimate,
)
from wordurn._topics.fitted import Fitted


def outline(
    fitted: Fitted, job: str, names: Sequence[Any], cluster: ClusterChoice, population: bool
) -> Fitted:
    """The fit with every document's length and named columns, and without its tokens.

    If clusters are to be looked for, the other columns come too, as numbers for their values.
    """
    bound, sample = cast(BoundShardedLDA, fitted.bound), fitted.corpus.metadata
    shards = bound.sharded._held(job)
    names = [*names, *([] if cluster is None or cluster is False else [cluster])]
    if not all(isinstance(name, str) for name in names):
        raise InputError("For a sharded corpus, by and cluster must name metadata columns.")
    named = [name for name in sample if name in names]
    row = sample[named].memory_usage(deep=True).sum() / len(sample) + 9 * sample.shape[1] + 100
    remedy = "Fit a sample of the documents on one machine."
    require_memory(2 * row * bound.sharded.n_documents, f"The columns of {job}", remedy)
    calls = ((shard, named, cluster is None and bool(population)) for shard in shards.futures)
    tables, lengths = zip(*shards.cluster.map(_columns, calls), strict=True)
    offsets = np.append(0, np.concatenate(lengths).cumsum())
    corpus = replace(fitted.corpus, offsets=offsets, metadata=pd.concat(tables), texts=None)
    whole = replace(fitted, bound=replace(bound, corpus=corpus))
    vars(whole).update(stability=fitted.stability, seeding=fitted.seeding)
    return whole


def _columns(shard: Shard, named: list[str], hashed: bool) -> tuple[pd.DataFrame, Array]:
    table = shard.metadata.copy(deep=False)
    for name in table.columns.difference(named):
        if hashed:
            codes = pd.util.hash_pandas_object(table[name], index=False)
            table[name] = codes.astype("UInt64").where(table[name].notna())
        else:
            table[name] = False
    return table, np.diff(shard.offsets)


def _measure(fitted: Fitted, cells: Array, rows: Any) -> ShardedMeasure:
    shards = cast(BoundShardedLDA, fitted.bound).sharded._held("A regression")
    return ShardedMeasure(fitted.posterior, shards, fitted.corpus.lengths, cells, rows)


@dataclass(frozen=True, eq=False)
class ShardedGroups(Grouped):
    """Each group is a cell."""

    @cached_property
    def _sums(self) -> ShardedMeasure:
        sizes = self._means.sizes
        return _measure(
            self.fitted, self._groups, indicator(np.arange(len(sizes))) / np.sqrt(sizes)
        )

    def _residuals(self) -> Callable[[Array | None], Floats]:
        return self._sums.explained

    def _estimate(self, clusters: Clusters | None, *, population: bool) -> ShareEstimate:
        sums, sizes = self._sums, self._means.sizes[:, None]
        if not population:
            spread = sums.noise / sizes, np.full(sizes.shape, ENDLESS)
        elif clusters is None:
            others = np.where(sizes > 1, sizes - 1, np.nan)
            spread = sums.squares / others, others
        else:
            spread = self._means.across(clusters.codes, sums.residual_sums)
        pooled = self.fitted.posterior.alignment.pooled
        return ShareEstimate.of(sums.fitted, *spread, np.array(sums.departures), pooled)


class ShardedEffects(Effects):
    def _measure(self, basis: ColumnSpace) -> Callable[[Array | None], Floats]:
        self._cells, firsts = distinct(self._cases.frame)
        self._sums = _measure(self._fitted, self._cells, basis.columns[firsts])
        return self._sums.explained

    def _regress(self, basis: ColumnSpace, ways: Sequence[Array]) -> Regression:
        """A row times the root of its documents counts in every sum as they do together."""
        sums, regression = self._sums, self._sums.regression
        nothing = np.empty((len(self._cells), 0))
        sandwiches = [Sandwich.of(basis.columns, nothing, way) for way in ways]
        if self._ways:
            covariance = np.sum([*map(partial(self._clustered, basis), ways)], axis=0)
        else:
            rests = np.maximum(1 - regression.leverages, 1e-8)[:, None]
            variances = (sums.squares / rests if ways else sums.noise).T * regression.sizes
            covariance = np.array([regression.rows.T * own @ regression.rows for own in variances])
        by_chain = np.array([*map(regression.coefficients, sums.departures)])
        estimates = regression.coefficients(sums.fitted), by_chain
        pooled = self._fitted.posterior.alignment.pooled
        del self._sums  # The workers may now drop the residuals.
        return Regression(basis, nothing, *estimates, pooled, covariance, sandwiches)

    def _clustered(self, basis: ColumnSpace, clusters: Array) -> Floats:
        pairs = self._cells.astype(np.int64) * (clusters.max() + 1) + clusters
        _, firsts, parts, sizes = np.unique(pairs, True, True, True)
        roots = np.sqrt(sizes)[:, None]
        residuals = self._sums.residual_sums(parts) / roots
        return Sandwich.of(basis.columns[firsts] * roots, residuals, clusters[firsts]).covariance

    def _comparison(self, *_: object) -> NoReturn:
        raise InputError("permutation_test and leave_one_out cannot be done for a sharded corpus.")
