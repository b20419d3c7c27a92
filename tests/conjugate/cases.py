"""One row for each pair. A new pair adds its row, and inherits every test that uses `every_pair`.

The densities are SciPy's, written from each model's definition.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

import wordurn as wu


@dataclass
class Case:
    prior: object
    data: list
    more: list  # one more observation
    log_prior: Callable  # of points × elements
    log_likelihood: Callable  # of one observation, at points × elements
    value: object
    outside: list  # data outside the support


def _dirichlet(p):
    return stats.dirichlet([2, 3.5, 1]).logpdf(p.T)


def _beta(p):
    return stats.beta(2, 3.5).logpdf(p[:, 0])


def _gamma(rate):
    return stats.gamma(2.5, scale=1 / 1.5).logpdf(rate[:, 0])


def _normal_inverse_gamma(x):
    variance = stats.invgamma(4.5, scale=2.5).logpdf(x[:, 1])
    return variance + stats.norm(1, np.sqrt(x[:, 1] / 1.5)).logpdf(x[:, 0])


CASES = [
    Case(
        wu.BetaBernoulli(2, 3.5), [1, 0, 1, 1, 0, 1, 1], [1],
        _beta, lambda w, p: stats.bernoulli.logpmf(w, p[:, 0]), 0.3, [0, 2],
    ),
    Case(
        wu.BetaBinomial(2, 3.5), [(3, 5), (0, 2), (7, 9)], [(2, 6)],
        _beta, lambda w, p: stats.binom.logpmf(*w, p[:, 0]), 0.3, [(1, 2), (4, 3)],
    ),
    Case(
        wu.BetaNegativeBinomial(2, 3.5, successes=3), [4, 0, 2, 7], [5],
        _beta, lambda w, p: stats.nbinom.logpmf(w, 3, p[:, 0]), 0.3, [1, -1],
    ),
    Case(
        wu.BetaGeometric(2, 3.5), [1, 4, 2, 1, 6], [3],
        _beta, lambda w, p: stats.geom.logpmf(w, p[:, 0]), 0.3, [1, 0],
    ),
    Case(
        wu.DirichletMultinomial([2, 3.5, 1]), [[4, 1, 2], [0, 3, 1], [2, 0, 0]], [[1, 2, 1]],
        _dirichlet, lambda w, p: stats.multinomial.logpmf(w, sum(w), p), [0.2, 0.5, 0.3],
        [[1, 2, 3], [1, 0.5, 1]],
    ),
    Case(
        wu.DirichletCategorical([2, 3.5, 1]), [0, 2, 0, 1, 0, 2, 2], [1],
        _dirichlet, lambda w, p: np.log(p[:, w]), [0.2, 0.5, 0.3], [0, 3],
    ),
    Case(
        wu.GammaPoisson(2.5, 1.5), [3, 0, 5, 2], [4],
        _gamma, lambda w, x: stats.poisson.logpmf(w, x[:, 0]), 1.7, [1, 2.5],
    ),
    Case(
        wu.GammaExponential(2.5, 1.5), [0.3, 1.9, 0.05, 0.8], [1.1],
        _gamma, lambda w, x: stats.expon.logpdf(w, scale=1 / x[:, 0]), 1.7, [1, -0.1],
    ),
    Case(
        wu.NormalKnownVariance(1, 2, noise_sigma=0.7), [2.1, 3.3, 1.8], [2.9],
        lambda x: stats.norm(1, 2).logpdf(x[:, 0]),
        lambda w, x: stats.norm.logpdf(w, x[:, 0], 0.7), 1.7, [1, np.inf],
    ),
    Case(
        wu.NormalInverseGamma(1, 1.5, 4.5, 2.5), [2.1, 3.3, 1.8, 0.4, 2.6], [2.9],
        _normal_inverse_gamma, lambda w, x: stats.norm.logpdf(w, x[:, 0], np.sqrt(x[:, 1])),
        [1.7, 0.6], [1, -np.inf],
    ),
]  # fmt: skip

every_pair = pytest.mark.parametrize("case", CASES, ids=lambda case: type(case.prior).__name__)


def log_likelihood(case, data, points):
    return sum(case.log_likelihood(w, points) for w in data)


def quadrature(case):
    """Points over the whole parameter space, with their weights. The ends get more points."""
    t, weight = np.polynomial.legendre.leggauss(200)
    angle = np.pi * (t + 1) / 4
    u, du = np.sin(angle) ** 2, np.sin(2 * angle) * np.pi / 4 * weight
    unit, half = (u, du), (u / (1 - u), du / (1 - u) ** 2)
    line = (2 + np.tan(np.pi * t / 2), np.pi / 2 * weight / np.cos(np.pi * t / 2) ** 2)
    name = type(case.prior).__name__
    if name.startswith("Dirichlet"):
        (a, b), weights = _product(unit, unit)
        return np.column_stack([a, (1 - a) * b, (1 - a) * (1 - b)]), weights * (1 - a)
    if name == "NormalInverseGamma":
        (z, variance), weights = _product(line, half)
        sd = np.sqrt(variance)
        return np.column_stack([2 + (z - 2) * sd, variance]), weights * sd
    x, dx = unit if name.startswith("Beta") else half if name.startswith("Gamma") else line
    return x[:, None], dx


def _product(first, second):
    grids = np.meshgrid(first[0], second[0], indexing="ij")
    return [grid.ravel() for grid in grids], np.outer(first[1], second[1]).ravel()


def vector(value):
    return np.array(value, float, ndmin=1)


def assert_within_error(draws, expected, errors=4.5):
    """The mean of independent draws, in Monte Carlo standard errors."""
    error = np.std(draws, axis=0) / np.sqrt(len(draws))
    np.testing.assert_array_less(np.abs(np.mean(draws, axis=0) - expected), errors * error + 1e-12)
