"""The mean of theta over each group of documents.

Given a state, that mean is a sum of independent Beta variables, whose mean and variance are exact
and cost only the state's non-zero counts. Each state gives one draw from the Beta distribution
with those two moments, which is exact for one document and again in the limit of many.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import warn
from wordurn._core.progress import Advance, slow_step
from wordurn._core.seeds import stream
from wordurn._corpus.wording import listed
from wordurn._covariates.groups import Bins, group_documents, warn_of_respellings
from wordurn._posterior.intervals import cover_rescaling, draw_share, pooled_interval
from wordurn._posterior.posterior import Posterior
from wordurn._topics.effects.clusters import cluster_codes, cluster_reach, hidden_cluster
from wordurn._topics.fitted import DocumentValues, Fitted

_BLOCK_CELLS = 2**24


def prevalence(
    fitted: Fitted,
    by: DocumentValues,
    bins: Bins,
    population: bool,
    cluster: DocumentValues | None,
    prob: float,
) -> pd.DataFrame:
    prob, population = checks.probability("prob", prob), checks.flag("population", population)
    values = fitted.document_values("by", by)
    codes, groups = group_documents(values, bins)
    warn_of_respellings(groups)
    name = "group" if values.name is None else str(values.name)
    populations = [population] if cluster is None else [False, True]
    means, unclustered = group_prevalence(fitted.posterior, codes, prob, populations)
    bounds, counted = unclustered[-1], {}
    if cluster is not None:
        clusters = cluster_codes(fitted, cluster)
        reach, counts = cluster_reach(fitted.posterior.theta.mean, codes, clusters, prob)
        bounds = clustered_bounds(means, unclustered, reach)
        counted = {"clusters": np.repeat(counts, means.shape[1])}
        if (counts == 1).any():
            warn(
                f"There are too few clusters for an interval of {listed(groups[counts == 1])}: "
                "a group of one cluster cannot show how much another would differ."
            )
    elif hidden := hidden_cluster(fitted.posterior.theta.mean, fitted.corpus.metadata, name, codes):
        warn(f"{hidden.words} Pass cluster={hidden.column!r}.")
    columns = {
        "prevalence": means.ravel(),
        "lower": bounds[0].ravel(),
        "upper": bounds[1].ravel(),
        "documents": np.repeat(np.bincount(codes), means.shape[1]),
        **counted,
        **fitted.topic_columns(np.tile(fitted.topic_index, len(groups)), [values.name]),
    }
    if name == "topic" or name in columns:
        name = f"metadata_{name}"
    index = pd.MultiIndex.from_product([groups, fitted.topic_index], names=[name, "topic"])
    return pd.DataFrame(columns, index)


def clustered_bounds(means: Floats, unclustered: Floats, reach: Floats) -> Floats:
    """Widen the documents' own bounds by the clusters' reach, and to the population's at least.

    Clusters that happen to be alike must not make an interval narrower.
    """
    own, bounds = unclustered
    reach = np.hypot(own - means, reach)
    lower, upper = np.minimum(bounds[0], means - reach[0]), np.maximum(bounds[1], means + reach[1])
    return np.stack([lower, upper]).clip(0, 1)


def group_prevalence(
    posterior: Posterior, groups: Array, prob: float, populations: Sequence[bool], thin: int = 1
) -> tuple[Floats, Floats]:
    """Means[group, topic], and bounds[each of populations, lower or upper, group, topic].

    For a population, the documents also get Dirichlet(1, ..., 1) weights: the Bayesian bootstrap.
    """
    sizes = np.bincount(groups)
    means = np.zeros((len(sizes), posterior.n_topics))
    np.add.at(means, groups, posterior.theta.mean)
    means /= sizes[:, None]
    bounds = np.empty((len(populations), 2, *means.shape))
    kept = range(0, posterior.n_draws, thin)
    step = max(_BLOCK_CELLS // (posterior.n_chains * len(kept) * posterior.n_topics), 1)
    for start in range(0, len(sizes), step):
        block = slice(start, start + step)
        with slow_step("Prevalence", posterior.n_chains * len(kept), "states") as advance:
            own = groups - start, sizes[block]
            draws, unscaled = _draw(posterior, *own, kept, populations, advance)
        for place, some in enumerate(draws):
            found = pooled_interval(some, posterior.alignment.pooled, prob)
            if not posterior.alignment.pooled.all():
                found = cover_rescaling(found, means[block] / unscaled)
            bounds[place, :, block] = found
    return means, bounds


def _draw(
    posterior: Posterior,
    groups: Array,
    sizes: Array,
    kept: range,
    populations: Sequence[bool],
    advance: Advance,
) -> tuple[Array, Floats]:
    """Draws[population, chain, draw, group, topic] of groups 0 to len(sizes), and their mean."""
    n, shape = sizes[:, None], (len(sizes), posterior.n_topics)
    draws = np.empty((len(populations), posterior.n_chains, len(kept), *shape), np.float32)
    unscaled = np.zeros(shape)
    for chain, weights in enumerate(posterior.alignment.weights):
        path = chain, int(-groups.min())
        generators = [stream(posterior.seed, "prevalence", *path) for _ in populations]
        for place, draw in enumerate(kept):
            mean, square, within = posterior.theta.group_moments(chain, draw, groups, len(n)) / n
            unscaled += mean * weights / len(kept)
            for out, rng, population in zip(draws, generators, populations, strict=True):
                variance = (square - mean**2 + 2 * within) / (n + 1) if population else within / n
                spread = np.maximum(mean * (1 - mean), 0)
                whole = np.clip(spread / np.maximum(variance, 1e-300) - 1, 1e-12, 1e15)
                out[chain, place] = draw_share(rng, mean * whole, whole)
            advance(1)
    return draws, unscaled
