"""Regress a fit's topic proportions on metadata, after the fit.

The estimate is least squares on the posterior means. Its variance has two parts. One is across
clusters, or across documents if there are none: the CR2 sandwich, with the degrees of freedom of
Bell and McCaffrey (2002). The other is across the draws and the chains.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse, special

from wordurn._core.arrays import Array, Floats
from wordurn._covariates.design import Design
from wordurn._covariates.terms import require_independent
from wordurn._posterior.posterior import Posterior
from wordurn._topics.effects.clusters import indicator, is_nested, shared_variance

_STATES = 96
_CORRECTED = 1000  # Clusters. Any further one has too little leverage to need a correction.
_LONE_SHARE = 0.05  # The part of an estimate's variance that may be beyond measuring.


class Sandwich(NamedTuple):
    """One way of clustering, in coordinates where the design is orthonormal."""

    covariance: Floats  # [topic, column, column]
    leverages: Floats  # [cluster, column, column]: its part of the identity
    corrections: Floats  # The same shape: the inverse root of the rest of the identity.
    lone: Floats  # [column, column]: projects on what one cluster alone decides
    n_clusters: int

    @classmethod
    def of(cls, basis: Floats, residuals: Floats, clusters: Array) -> Self:
        members, width = indicator(clusters), basis.shape[1]
        largest = np.argsort(-(members @ (basis**2).sum(axis=1)), kind="stable")[:_CORRECTED]
        rows = np.split(members.indices, members.indptr[1:-1])
        leverages = np.array([basis[rows[one]].T @ basis[rows[one]] for one in largest])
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
        return cls(covariance, leverages, corrections, lone, members.shape[0])

    def freedom(self, direction: Floats) -> float:
        """Satterthwaite's degrees of freedom, or NaN if one cluster decides the estimate."""
        whole, lone = direction @ direction, direction @ self.lone @ direction
        if lone > _LONE_SHARE * whole:
            return np.nan
        corrected = self.corrections @ direction
        pulled = np.einsum("gij,gj->gi", self.leverages, corrected)
        own = (corrected * pulled).sum(axis=1)
        squares = own @ (own - 2 * (pulled**2).sum(axis=1)) + ((pulled.T @ pulled) ** 2).sum()
        found = (whole - lone) ** 2 / squares if squares > 0 else np.inf
        return float(np.clip(found, 1, self.n_clusters - 1))


@dataclass(frozen=True, eq=False)
class LinearEffects:
    design: Design
    triangle: Floats  # [column, column]: from the design's coordinates to orthonormal ones
    coefficients: Floats  # [column, topic]
    covariance: Floats  # [topic, column, column]
    sandwiches: list[Sandwich]

    @classmethod
    def of(cls, posterior: Posterior, lengths: Array, design: Design) -> Self:
        used = np.flatnonzero(lengths)  # An empty document's proportions are the prior's.
        x, theta = design.matrix[used], posterior.theta.mean[used]
        require_independent(x, design.fixed.labels)
        ways = _coarsest([term.codes[used] for term in design.groups]) or [np.arange(len(used))]
        weigh = _Weighting(ways[0], 0.0)
        if len(ways) == 1 and design.groups:
            residuals = theta - x @ np.linalg.lstsq(x, theta)[0]
            weigh = _Weighting(ways[0], shared_variance(residuals, ways[0]))
        basis, triangle = np.linalg.qr(weigh(x))
        coefficients = basis.T @ (weighed := weigh(theta))
        # Crossed clusters add up, which errs on the wide side.
        sandwiches = [Sandwich.of(basis, weighed - basis @ coefficients, way) for way in ways]
        between = _between_states(posterior, used, weigh(basis))
        covariance = sum((sandwich.covariance for sandwich in sandwiches), between)
        return cls(design, triangle, coefficients, covariance, sandwiches)

    def summarise(self, rows: Floats, prob: float) -> Floats:
        """[estimate, lower or upper, row, topic] for weights[row, column] on the coefficients."""
        directions = np.linalg.solve(self.triangle.T, rows.T).T
        estimates = directions @ self.coefficients
        variances = ((directions @ self.covariance) * directions).sum(axis=2).T
        freedom = np.min([[way.freedom(one) for one in directions] for way in self.sandwiches], 0)
        reach = special.stdtrit(freedom, (1 + prob) / 2)[:, None] * np.sqrt(variances.clip(0))
        return np.stack([estimates, estimates - reach, estimates + reach])


class _Weighting:
    """Makes errors independent that have a correlation within each cluster, as a mixed model does.

    A cluster with many documents then counts for little more than one with few.
    """

    def __init__(self, clusters: Array, correlation: float) -> None:
        sizes = np.bincount(clusters)
        removed = 1 - np.sqrt((1 - correlation) / (1 - correlation + sizes * correlation))
        self._clusters = clusters
        self._removed = sparse.diags_array(removed / sizes) @ indicator(clusters)

    def __call__(self, values: Floats) -> Floats:
        return np.asarray(values - (self._removed @ values)[self._clusters])


def _coarsest(groupings: list[Array]) -> list[Array]:
    """Those that lie within no other, numbered without gaps."""
    kept: list[Array] = []
    dense = [np.unique(codes, return_inverse=True)[1] for codes in groupings]
    for codes in sorted(dense, key=np.max):
        if not any(is_nested(codes, other) for other in kept):
            kept.append(codes)
    return kept


def _between_states(posterior: Posterior, used: Array, weights: Floats) -> Floats:
    """[topic, column, column]: how the coefficients vary over the chains that have each topic."""
    states = posterior.spaced_states(_STATES)
    found = np.array([posterior.theta.expected(*state)[used].T @ weights for state in states])
    shares = posterior.alignment.weights[[chain for chain, _ in states]]
    shares /= shares.sum(axis=0)
    found -= np.einsum("sk,ski->ki", shares, found)
    return np.asarray(np.einsum("sk,ski,skj->kij", shares, found, found))
