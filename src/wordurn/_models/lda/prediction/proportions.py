"""Topic proportions of new documents. A topic draws only on the tracks where it is `pooled`."""

import math

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._models.lda.prediction.documents import Documents
from wordurn._models.lda.prediction.fold_in import FoldInPlan, mean_theta
from wordurn._models.lda.prediction.urns import CHAINS
from wordurn._posterior.intervals import summarise_shares

_DRAWS_IN_A_TAIL, _FEWEST_DRAWS, _MOST_DRAWS = 20, 400, 20_000
_BLOCK_CELLS = 2**20


def proportions(
    plan: FoldInPlan, documents: Documents, *, pooled: Array, prob: float | None
) -> tuple[Floats, ...]:
    """The means as documents × topics and, given `prob`, the bounds and the means' errors.

    `pooled` is [track, topic].
    """
    lengths, weights = documents.lengths, (pooled / pooled.sum(axis=0) / plan.n_steps).T
    sums = np.zeros((len(lengths), plan.n_topics, CHAINS))
    shape = len(lengths), len(plan.tracks), plan.n_steps, plan.kept_sweeps, plan.n_topics
    counts = np.empty(0 if prob is None else shape, np.int32)
    for visit in plan.visits(documents, lengths):
        sums += mean_theta(visit.counts, visit.alpha, lengths) * weights[:, visit.tracks]
        if prob is not None:
            counts[:, visit.tracks, visit.step] = np.moveaxis(visit.counts, 3, 1)
    means = sums.sum(axis=2)
    totals = means.sum(axis=1, keepdims=True)
    if prob is None:
        return (means / totals,)
    return means / totals, *_bounds(plan, counts, documents, pooled, prob)


def _bounds(
    plan: FoldInPlan, counts: Array, documents: Documents, pooled: Array, prob: float
) -> Floats:
    """Quantiles of true draws, theta ~ Dirichlet(counts + alpha), equally many from each sweep."""
    wanted = min(max(2 * _DRAWS_IN_A_TAIL / (1 - prob), _FEWEST_DRAWS), _MOST_DRAWS)
    repeats = math.ceil(wanted / (plan.n_states * plan.kept_sweeps))
    keys, covariates = documents.keys, documents.covariates
    bounds = np.empty((3, len(keys), plan.n_topics))
    step = max(_BLOCK_CELLS // (repeats * counts[0].size), 1)
    for start in range(0, len(keys), step):
        block = slice(start, start + step)
        own = covariates.of(block) if covariates else None
        alpha = np.array([[state.alpha_for(own) for state in track] for track in plan.tracks])
        theta = np.repeat(counts[block], repeats, axis=3) + np.moveaxis(alpha, 2, 0)[..., None, :]
        for place, key in enumerate(keys[block]):
            theta[place] = draw_dirichlet(np.random.default_rng(key), theta[place])
        draws = theta.reshape(*theta.shape[:2], -1, plan.n_topics)
        bounds[:, block] = summarise_shares(np.moveaxis(draws, 0, 2), pooled, prob)[1:]
    return bounds
