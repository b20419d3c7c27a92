"""Documents that resemble each other, such as one author's, and what that does to an interval."""

from collections.abc import Container
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from wordurn._core.arrays import Array, Floats
from wordurn._topics.effects.columns import complete
from wordurn._topics.fitted import DocumentValues, Fitted
from wordurn._topics.groups import warn_of_respellings

_HIGHEST_CORRELATION = 0.99
# A column is named if clustering by it would double an error, and that is no accident.
_INFLATION, _ACCIDENT, _APART = 4, 1e-4, 0.01


class HiddenCluster(NamedTuple):
    column: str
    words: str


def cluster_codes(fitted: Fitted, cluster: DocumentValues) -> Array:
    values = fitted.document_values("cluster", cluster)
    codes, levels = pd.factorize(complete(values.rename(str(values.name or "cluster")), "document"))
    warn_of_respellings(levels)
    return codes


def indicator(codes: Array) -> sparse.csr_array:
    """Groups × documents, so that a product with it sums over each group."""
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def is_nested(inner: Array, outer: Array) -> bool:
    """Whether each inner group lies in one outer group."""
    last = np.empty(inner.max() + 1, outer.dtype)
    last[inner] = outer
    return bool((last[inner] == outer).all())


def _explained(values: Floats, codes: Array) -> Floats:
    """[topic]: the sum of squares of the fitted values, when each group is given its mean."""
    return np.asarray(((indicator(codes) @ values) ** 2 / np.bincount(codes)[:, None]).sum(axis=0))


def shared_variance(residuals: Floats, clusters: Array) -> float:
    """The correlation within a cluster, by analysis of variance, as a mean over the topics."""
    sizes, n = np.bincount(clusters), len(clusters)
    if not 1 < len(sizes) < n:
        return 0.0
    explained = _explained(residuals, clusters)
    within = ((residuals**2).sum(axis=0) - explained) / (n - len(sizes))
    typical_size = (n - sizes @ sizes / n) / (len(sizes) - 1)
    shared = np.maximum(explained / (len(sizes) - 1) - within, 0) / typical_size
    return float(min(np.mean(shared / np.maximum(shared + within, 1e-300)), _HIGHEST_CORRELATION))


def cluster_reach(
    theta: Floats, groups: Array, clusters: Array, prob: float
) -> tuple[Floats, Array]:
    """Half the interval of each group's mean as [group, topic], and each group's clusters.

    It comes from leaving out a cluster at a time, so it is NaN for a group of one. Clusters of
    unequal size count as fewer.
    """
    pairs, cells = np.unique(groups * (clusters.max() + 1) + clusters, return_inverse=True)
    group_of, sizes = pairs // (clusters.max() + 1), np.bincount(cells)
    in_group, sums = indicator(group_of), indicator(cells) @ theta
    counts, totals, group_sums = np.bincount(group_of), in_group @ sizes, in_group @ sums
    others = np.maximum(totals[group_of] - sizes, 1)[:, None]
    shifts = (group_sums[group_of] - sums) / others - (group_sums / totals[:, None])[group_of]
    errors = np.sqrt(in_group @ shifts**2 * ((counts - 1) / counts)[:, None])
    effective = totals**2 / (in_group @ sizes**2)
    freedom = np.where(counts > 1, np.maximum(effective - 1, 1), np.nan)
    return special.stdtrit(freedom, (1 + prob) / 2)[:, None] * errors, counts


def hidden_cluster(
    theta: Floats, metadata: pd.DataFrame, name: str, groups: Array, skip: Container[str] = ()
) -> HiddenCluster | None:
    """The column within the groups that most undermines their differences, and words on it."""
    n, n_groups, worst, most = len(groups), groups.max() + 1, None, 0.0
    if n_groups < 2:
        return None
    total, by_group = (theta**2).sum(axis=0), _explained(theta, groups)
    between = (by_group - theta.sum(axis=0) ** 2 / n) / (n_groups - 1)
    for column in (column for column in metadata if column != name and column not in skip):
        clusters = pd.factorize(metadata[column], use_na_sentinel=False)[0]
        n_clusters = clusters.max() + 1
        if not n_groups < n_clusters <= n / 2 or not is_nested(clusters, groups):
            continue
        by_cluster = _explained(theta, clusters)
        within = np.maximum(total - by_cluster, 1e-12) / (n - n_clusters)
        inflation = (by_cluster - by_group) / (n_clusters - n_groups) / within
        real = special.fdtrc(n_clusters - n_groups, n - n_clusters, inflation) < _ACCIDENT
        apart = special.fdtrc(n_groups - 1, n - n_clusters, between / within) < _APART
        affected = apart & real & (inflation >= _INFLATION)
        if affected.any() and inflation[affected].sum() > most:
            most, count = inflation[affected].sum(), int(affected.sum())
            worst = HiddenCluster(
                str(column),
                f"Each {column!r} lies within one {name!r}, and documents with the same {column!r} "
                f"resemble each other. For {count} topic{'s' * (count > 1)}, a difference by "
                f"{name!r} may be that of a few of these {n_clusters:,} clusters: as a finding "
                f"about {name!r}, its interval is up to {np.sqrt(inflation[affected].max()):.1f} "
                "times too narrow.",
            )
    return worst
