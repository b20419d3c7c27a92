"""The posterior of a shared Dirichlet's alpha, by numerical integration.

The mean of the Dirichlet is uniform on the simplex. Its concentration s has density proportional
to s^(-3/2) between two bounds. The integral runs over the mean's log odds and the logit of log s
within the bounds, on Sobol points spread as a Student t that adapts to the posterior.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats
from scipy.special import expit, log_expit, log_softmax, softmax

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate.exact.groups import GroupCounts

MOST_CATEGORIES = 20
_FREEDOM = 5
_ROUNDS = (11, 11, 11, 12, 12, 15)  # log2 of the number of points
_ROUGH_ROUNDS = (9, 9, 12)
_CELLS_AT_ONCE = 500_000
_LEAST_EFFECTIVE_POINTS = 2000


@dataclass(frozen=True, eq=False)
class WeightedAlphas:
    alpha: Floats  # points × categories
    weights: Floats

    @property
    def effective_points(self) -> float:
        return float(1 / (self.weights @ self.weights))

    def resample(self, size: int, rng: np.random.Generator) -> Floats:
        return rng.choice(self.alpha, size, p=self.weights)

    def moments(self, values: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of functions of alpha, given as points × functions."""
        mean = self.weights @ values
        return mean, self.weights @ (values - mean) ** 2

    def group_moments(self, counts: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of the p of a group with these counts."""
        total = self.alpha.sum(axis=1, keepdims=True) + counts.sum()
        conditional = (self.alpha + counts) / total
        mean, between = self.moments(conditional)
        return mean, between + self.weights @ (conditional * (1 - conditional) / (total + 1))


def integrate(
    groups: GroupCounts, bounds: tuple[float, float], *, rough: bool = False
) -> WeightedAlphas:
    """`rough` is enough for a few dozen draws, and does not check its own accuracy."""
    size = len(groups.totals)
    if size > MOST_CATEGORIES:
        raise InputError(
            f"Numerical integration handles at most {MOST_CATEGORIES} categories, not {size:,}. "
            "Use maximize_evidence, or sample the model from to_pymc."
        )
    low, high = np.log(bounds)

    def alpha_at(points: Floats) -> tuple[Floats, Floats]:
        """Alpha, and the log prior density of the points."""
        log_mean = log_softmax(np.pad(points[:, 1:], ((0, 0), (1, 0))), axis=1)
        log_s = low + (high - low) * expit(points[:, 0])
        jacobian = log_mean.sum(axis=1) + log_expit(points[:, 0]) + log_expit(-points[:, 0])
        return np.exp(np.maximum(log_mean + log_s[:, None], -600)), jacobian - log_s / 2

    def log_posterior(points: Floats) -> Floats:
        alpha, log_prior = alpha_at(points)
        pieces = 1 + len(points) * len(groups.counts) // _CELLS_AT_ONCE
        evidence = [groups.log_evidence(piece) for piece in np.array_split(alpha, pieces)]
        return log_prior + np.concatenate(evidence)

    start = np.log((groups.totals + 1) / (groups.totals[0] + 1))
    peak = optimize.minimize(lambda point: -log_posterior(point[None])[0], start)
    centre, shape = peak.x, _covariance_at(log_posterior, peak.x)
    for power in _ROUGH_ROUNDS if rough else _ROUNDS:
        points, log_proposal = _student_points(centre, shape, power)
        weights = softmax(log_posterior(points) - log_proposal)
        centre = weights @ points
        shape = 0.2 * shape + 0.8 * np.cov(points.T, aweights=weights, bias=True)
    result = WeightedAlphas(alpha_at(points)[0], weights)
    if not rough and result.effective_points < _LEAST_EFFECTIVE_POINTS:
        raise InputError(
            "Numerical integration could not cover this posterior: it found "
            f"{result.effective_points:,.0f} effective points. Sample the model from to_pymc."
        )
    return result


def _covariance_at(log_density: Callable[[Floats], Floats], peak: Floats) -> Floats:
    """Laplace's approximation, by central differences."""
    step, size = 1e-2, len(peak)
    along, across = step * np.eye(size)[:, None], step * np.eye(size)[None]
    curvature = sum(
        -i * j * log_density((peak + i * along + j * across).reshape(-1, size))
        for i in (1, -1)
        for j in (1, -1)
    )
    values, vectors = np.linalg.eigh(np.reshape(curvature, (size, size)) / (2 * step) ** 2)
    return np.asarray(vectors / np.maximum(values, 0.1) @ vectors.T)


def _student_points(centre: Floats, shape: Floats, power: int) -> tuple[Floats, Floats]:
    """Points, and their log density up to a constant."""
    size = len(centre)
    uniform = stats.qmc.Sobol(size + 1, rng=power).random_base2(power) + 2.0**-31
    radius = np.sqrt(_FREEDOM / stats.chi2.ppf(uniform[:, :1], _FREEDOM))
    standard = stats.norm.ppf(uniform[:, 1:]) * radius
    log_density = -(_FREEDOM + size) / 2 * np.log1p((standard**2).sum(axis=1) / _FREEDOM)
    return centre + standard @ np.linalg.cholesky(shape).T, log_density
