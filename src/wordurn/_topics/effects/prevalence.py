"""Each topic's mean share in each group of documents: the regression on the groups alone."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError, warn
from wordurn._corpus.wording import listed
from wordurn._covariates.groups import Bins, group_documents, warn_of_respellings
from wordurn._posterior.variable import Measured
from wordurn._topics.effects.clusters import (
    ClusterChoice,
    Clusters,
    Residuals,
    find_clusters,
    named_clusters,
    used_by_groups,
)
from wordurn._topics.effects.notes import on_cut_short
from wordurn._topics.effects.regression import GroupMeans, ShareEstimate
from wordurn._topics.fitted import DocumentValues, Fitted


@dataclass(frozen=True, eq=False)
class Grouped:
    """Empty documents count for nothing, so a group of only those has no estimate."""

    fitted: Fitted
    codes: Array  # [document]

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes[self.fitted.filled], minlength=self.codes.max() + 1)

    @cached_property
    def _groups(self) -> Array:
        return np.asarray((np.cumsum(self.sizes > 0) - 1)[self.codes[self.fitted.filled]])

    @cached_property
    def _means(self) -> GroupMeans:
        return GroupMeans(self._groups)

    @cached_property
    def _measured(self) -> Measured:
        return self.fitted.posterior.theta.measured(self.fitted.filled, self._means)

    def _residuals(self) -> Residuals:
        return self._measured.values - self._means.fitted(self._measured.values)

    def hidden_clusters(self) -> Clusters | None:
        metadata = self.fitted.corpus.metadata.iloc[self.fitted.filled]
        taken_up = partial(used_by_groups, self._groups)
        return find_clusters(metadata, [self._groups], self._residuals(), taken_up)

    def count(self, clusters: Clusters) -> Array:
        counts = np.zeros(len(self.sizes), int)
        counts[self.sizes > 0] = self._means.count(clusters.codes)
        return counts

    def _estimate(self, clusters: Clusters | None, *, population: bool) -> ShareEstimate:
        units = np.arange(len(self._groups)) if clusters is None else clusters.codes
        pooled = self.fitted.posterior.alignment.pooled
        return self._means.estimate(self._measured, pooled, units if population else None)

    def estimate(self, clusters: Clusters | None, *, population: bool) -> ShareEstimate:
        found = np.full((4, len(self.sizes), self.fitted.posterior.n_topics), np.nan)
        found[:, self.sizes > 0] = self._estimate(clusters, population=population)
        return ShareEstimate(*found)


def require_one_scope(population: bool, cluster: ClusterChoice) -> bool:
    if not checks.flag("population", population) and cluster is not None and cluster is not False:
        raise InputError(
            "Clusters are a sample of a population, and population=False describes only these "
            "documents. Leave one of the two out."
        )
    return bool(population)


def prevalence(
    fitted: Fitted,
    by: DocumentValues,
    bins: Bins,
    population: bool,
    cluster: ClusterChoice,
    prob: float,
    mcse: bool = False,
    grouping: type[Grouped] = Grouped,
) -> pd.DataFrame:
    prob, population = checks.probability("prob", prob), require_one_scope(population, cluster)
    values = fitted.document_values("by", by)
    codes, groups = group_documents(values, bins)
    warn_of_respellings(groups)
    name = "group" if values.name is None else str(values.name)
    grouped, clusters, notes = grouping(fitted, codes), None, on_cut_short(fitted)
    if cluster is not None and cluster is not False:
        clusters = named_clusters(fitted, cluster, fitted.filled)
    elif cluster is None and population and (clusters := grouped.hidden_clusters()):
        notes.append(clusters.why)
    estimate, n_topics = grouped.estimate(clusters, population=population), len(fitted.topic_index)
    shares: Floats = estimate.as_shares(prob).reshape(3, -1)
    columns = dict(zip(("prevalence", "lower", "upper"), shares, strict=True))
    if checks.flag("mcse", mcse):
        columns["mcse"] = estimate.monte_carlo.ravel()
    columns["documents"] = grouped.sizes.repeat(n_topics)
    units = grouped.sizes if clusters is None else grouped.count(clusters)
    if clusters is not None:
        columns["clusters"] = units.repeat(n_topics)
    if population and (units == 1).any():
        unit = "document" if clusters is None else repr(clusters.name)
        warn(
            f"There are too few clusters for an interval of {listed(groups[units == 1])}: one "
            f"{unit} cannot show how much another would differ. population=False describes these "
            "documents."
        )
    columns |= fitted.topic_columns(np.tile(fitted.topic_index, len(groups)), [values.name])
    if name == "topic" or name in columns:
        name = f"metadata_{name}"
    index = pd.MultiIndex.from_product([groups, fitted.topic_index], names=[name, "topic"])
    table = pd.DataFrame(columns, index)
    table.attrs = {"notes": notes, "cluster": clusters.name if clusters else None}
    return table
