"""Documents that resemble each other, such as one author's, and how to find them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from wordurn._core.arrays import Array, Floats
from wordurn._covariates.columns import complete
from wordurn._covariates.groups import warn_of_respellings
from wordurn._topics.fitted import DocumentValues, Fitted

type ClusterChoice = DocumentValues | Literal[False] | None
# Or `_explained` of ones held elsewhere.
type Residuals = Floats | Callable[[Array | None], Floats]

_NESTED = 0.75  # The least share of a predictor's variance that must lie between the clusters.
# A column is used if clustering by it raises some topic's variance so much, and by no accident.
_INFLATION, _ACCIDENT = 1.5, 1e-3
_SHUFFLES = 9
_FEWEST_SAMPLED = 10  # Fewer groups that each hold every value are strata, such as parties.


class Clusters(NamedTuple):
    name: str
    codes: Array  # [document], numbered without gaps
    labels: pd.Index
    inflation: float = 0.0  # If we found them: the most that they multiply a variance by.

    @property
    def size(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def why(self) -> str:
        """What a reader should know of clusters that we found."""
        return (
            f"Documents with the same {self.name!r} resemble each other, so the intervals take its "
            f"{self.size:,} clusters as the sample. Those that ignore it (cluster=False) are up to "
            f"{np.sqrt(self.inflation):.1f} times too narrow."
        )


def numbered(name: str, codes: Array, levels: pd.MultiIndex) -> Clusters:
    used, dense = np.unique(codes, return_inverse=True)
    labels = levels.to_flat_index() if levels.nlevels > 1 else levels.get_level_values(0)
    return Clusters(name, dense, labels[used])


def named_clusters(fitted: Fitted, cluster: DocumentValues, documents: Array) -> Clusters:
    values = fitted.document_values("cluster", cluster).iloc[documents]
    values = complete(values.rename(str(values.name or "cluster")), "document")
    codes, levels = pd.factorize(values)
    warn_of_respellings(levels)
    return Clusters(str(values.name), codes, pd.Index(levels))


def indicator(codes: Array) -> sparse.csr_array:
    """Groups × documents, so that a product with it sums over each group."""
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def is_nested(inner: Array, outer: Array) -> bool:
    """Whether each inner group lies in one outer group."""
    last = np.empty(inner.max() + 1, outer.dtype)
    last[inner] = outer
    return bool((last[inner] == outer).all())


def coarsest(ways: Sequence[Clusters]) -> list[Clusters]:
    """Those that lie within no other."""
    kept: list[Clusters] = []
    for way in sorted(ways, key=lambda each: each.size):
        if not any(is_nested(way.codes, other.codes) for other in kept):
            kept.append(way)
    return kept


def _explained(values: Floats, codes: Array | None) -> Floats:
    """[column]: the sum of squares of the fitted values, when each group is given its mean."""
    if codes is None:
        return np.asarray((values**2).sum(axis=0))
    return np.asarray(((indicator(codes) @ values) ** 2 / np.bincount(codes)[:, None]).sum(axis=0))


def share_between(clusters: Array, predictor: Array) -> float:
    """Of the variance of numbers, or of the codes of levels: Goodman and Kruskal's tau.

    So one author who changed party hides nothing.
    """
    if predictor.dtype.kind == "f":
        centred = (predictor / max(np.abs(predictor).max(), 1e-300))[:, None]
        centred = centred - centred.mean()
        return float(_explained(centred, clusters)[0] / max((centred**2).sum(), 1e-300))
    cells, sizes = indicator(clusters) @ indicator(predictor).T, np.bincount(predictor)
    by_chance = sizes @ sizes / len(predictor)
    by_cluster = (cells**2).sum(axis=1) @ (1 / np.bincount(clusters))
    return float((by_cluster - by_chance) / max(len(predictor) - by_chance, 1e-9))


def _groupings(metadata: pd.DataFrame) -> Iterator[Clusters]:
    """A document whose value is missing is a cluster of its own."""
    for column in metadata:
        codes, levels = pd.factorize(metadata[column])
        if 3 <= len(levels) <= np.count_nonzero(codes >= 0) / 2:
            labels = pd.Index([*levels, *metadata.index[codes < 0]], tupleize_cols=False)
            codes[codes < 0] = np.arange(len(levels), len(labels))
            yield Clusters(str(column), codes, labels)


def possible_clusters(metadata: pd.DataFrame, predictors: Sequence[Array]) -> Iterator[Clusters]:
    """The columns within whose values some predictor seldom or never varies."""
    for clusters in _groupings(metadata):
        if any(share_between(clusters.codes, predictor) >= _NESTED for predictor in predictors):
            yield clusters


class Contest(NamedTuple):
    """Sums of squares[topic] between clusters and in all, and each part's degrees of freedom."""

    between: Floats
    whole: Floats
    across: float
    inside: float

    @property
    def factors(self) -> Floats:
        """[topic]: what the clusters multiply a variance by."""
        within = np.maximum(self.whole - self.between, 1e-12) / self.inside
        return np.asarray(self.between / self.across / within)

    def inflation(self) -> Floats:
        """The factors, or zeros if they may be chance."""
        if self.across < 0.5 or self.inside < 1:
            return np.zeros(1)
        factors = self.factors
        is_real = special.fdtrc(self.across, self.inside, factors) < _ACCIDENT / len(factors)
        return factors if (is_real & (factors >= _INFLATION)).any() else np.zeros(1)


def _inflation_of_effects(
    codes: Array, predictor: Array, explained: Callable[[Array | None], Floats]
) -> Floats:
    """As `Contest.inflation`, where a predictor has another effect in each cluster.

    A topic may vary in a few clusters only, which deceives the F test. So it must also beat the
    predictor's shuffles within the clusters.
    """
    if predictor.dtype.kind == "f":
        predictor = (predictor > predictor.mean()).astype(np.int64)
    levels = explained(codes)
    whole = explained(None) - levels

    def contest(values: Array) -> Contest:
        cells = pd.factorize(codes * (values.max() + 1) + values)[0]
        across = cells.max() - codes.max() - values.max()
        return Contest(explained(cells) - levels, whole, across, len(codes) - cells.max() - 1)

    found = contest(predictor).inflation()
    rng, shuffled = np.random.default_rng(0), predictor.copy()
    for _ in range(_SHUFFLES if found.any() else 0):
        shuffled[np.argsort(codes)] = predictor[np.lexsort((rng.random(len(codes)), codes))]
        if found.max() < _INFLATION * contest(shuffled).factors.max():
            return np.zeros(1)
    return found


def find_clusters(
    metadata: pd.DataFrame,
    predictors: Sequence[Array],
    residuals: Residuals,
    taken_up: Callable[[Array], float],
    known: Sequence[Clusters] = (),
) -> Clusters | None:
    """The column whose clusters differ the most beyond what the regression explains.

    `taken_up` gives the degrees of freedom between clusters that the regression has used. Those
    that lie within `known` ones are allowed for already, and those around them are judged by them.
    """
    best, most = None, 0.0
    explained = residuals if callable(residuals) else partial(_explained, residuals)
    for clusters in _groupings(metadata):
        codes, inflations = clusters.codes, []
        if any(share_between(codes, way.codes) >= _NESTED for way in known):
            continue
        varying = [each for each in predictors if share_between(codes, each) < _NESTED]
        if len(varying) < len(predictors):
            units = next((w.codes for w in known if share_between(w.codes, codes) >= _NESTED), None)
            inside = (len(codes) if units is None else units.max() + 1) - clusters.size
            across = clusters.size - taken_up(codes)
            contest = Contest(explained(codes), explained(units), across, inside)
            inflations.append(contest.inflation())
        if clusters.size >= _FEWEST_SAMPLED and not known:
            inflations += [_inflation_of_effects(codes, each, explained) for each in varying]
        for factors in inflations:
            if factors.sum() > most:
                best, most = clusters._replace(inflation=factors.max()), factors.sum()
    return best


def used_by_columns(basis: Floats, clusters: Array) -> float:
    return float(_explained(basis, clusters).sum())


def used_by_groups(groups: Array, clusters: Array) -> float:
    cells = indicator(clusters) @ indicator(groups).T
    return float((1 / np.bincount(clusters)) @ cells**2 @ (1 / np.bincount(groups)))
