"""Documents that resemble each other, such as one author's, and what that does to an interval."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from wordurn._core.arrays import Array, Floats
from wordurn._covariates.columns import complete
from wordurn._covariates.groups import warn_of_respellings
from wordurn._topics.fitted import DocumentValues, Fitted

_HIGHEST_CORRELATION, _NESTED = 0.99, 0.75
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


def is_nearly_nested(inner: Array, outer: Array) -> bool:
    """By Goodman and Kruskal's tau, so that one author who changed party hides nothing."""
    cells, sizes = indicator(inner) @ indicator(outer).T, np.bincount(outer)
    by_chance, by_inner = (
        sizes @ sizes / len(outer),
        (cells**2).sum(axis=1) @ (1 / np.bincount(inner)),
    )
    return bool(by_inner - by_chance >= _NESTED * (len(outer) - by_chance))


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


def possible_clusters(metadata: pd.DataFrame) -> Iterator[tuple[str, Array]]:
    for column in metadata:
        clusters = pd.factorize(metadata[column], use_na_sentinel=False)[0]
        if 3 <= clusters.max() + 1 <= len(clusters) / 2:
            yield str(column), clusters


def _centred(values: Floats, groups: Array) -> Floats:
    return np.asarray(values - (indicator(groups) @ values / np.bincount(groups)[:, None])[groups])


def _inflation(residuals: Floats, clusters: Array, n_fitted: float) -> tuple[Floats, Floats]:
    """[topic]: the factor by which clusters raise a variance, and the variance within them.

    The factor is 0 if it is small or may be an accident. `n_fitted` parameters took up some of the
    differences between the clusters.
    """
    n_clusters, between = clusters.max() + 1, _explained(residuals, clusters)
    across, inside = n_clusters - n_fitted, len(clusters) - n_clusters
    within = np.maximum((residuals**2).sum(axis=0) - between, 1e-12) / inside
    if across < 0.5:
        return np.zeros_like(within), within
    factor = between / across / within
    is_real = special.fdtrc(across, inside, factor) < _ACCIDENT
    return np.where(is_real & (factor >= _INFLATION), factor, 0), within


def unexplained_inflation(
    theta: Floats, fixed: Floats, around: list[Array], clusters: Array
) -> Floats:
    """The large factors of `_inflation`, after a regression within the groups `around` them."""
    groups = max(around, key=np.max, default=np.zeros(len(theta), np.int64))
    vectors, sizes, _ = np.linalg.svd(_centred(fixed, groups), full_matrices=False)
    basis, residuals = vectors[:, sizes > 1e-8 * np.sqrt(len(theta))], _centred(theta, groups)
    residuals -= basis @ (basis.T @ residuals)
    n_fitted = groups.max() + 1 + _explained(basis, clusters).sum()
    factors = _inflation(residuals, clusters, n_fitted)[0]
    return factors[factors > 0]


def hidden_cluster(
    theta: Floats, metadata: pd.DataFrame, name: str, groups: Array
) -> HiddenCluster | None:
    """The column within the groups that most undermines their differences, and words on it."""
    n_groups, worst, most = groups.max() + 1, None, 0.0
    if n_groups < 2:
        return None
    between = _explained(theta - theta.mean(axis=0), groups) / (n_groups - 1)
    for column, clusters in possible_clusters(metadata):
        if column == name or not is_nearly_nested(clusters, groups):
            continue
        n_clusters = clusters.max() + 1
        inflation, within = _inflation(_centred(theta, groups), clusters, n_groups)
        inflation *= (
            special.fdtrc(n_groups - 1, len(groups) - n_clusters, between / within) < _APART
        )
        if inflation.sum() > most:
            most, count = inflation.sum(), np.count_nonzero(inflation)
            worst = HiddenCluster(
                column,
                f"One {column!r} seldom or never has more than one {name!r}, and its documents "
                f"resemble each other. For {count} topic{'s' * int(count > 1)}, a difference by "
                f"{name!r} may be that of a few of these {n_clusters:,} clusters: as a finding "
                f"about {name!r}, its interval is up to {np.sqrt(inflation.max()):.1f} times too "
                "narrow.",
            )
    return worst
