"""Nine digits at the extremes, against the textbook formulas in 80-digit arithmetic."""

from collections import Counter
from itertools import product

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import log, loggamma, mpf

import wordurn as wu

CONCENTRATIONS = [1e-6, 0.5, 14.9, 1e3, 1e12]
COUNTS = [0, 1, 17, 10**6, 10**12]


@pytest.fixture(autouse=True, scope="module")
def _precision():
    with mpmath.workdps(80):
        yield


def assert_nine_digits(found, expected):
    assert abs(found - expected) <= 1e-9 * abs(expected) + 1e-60, (found, float(expected))


def sequence_evidence(alpha, counts):
    cells = Counter(zip(alpha, map(int, counts), strict=True))
    strength = sum(mpf(a) * repeats for (a, _), repeats in cells.items())
    trials = sum(n * repeats for (_, n), repeats in cells.items())
    rising = sum(r * (loggamma(mpf(a) + n) - loggamma(a)) for (a, n), r in cells.items())
    return rising - loggamma(strength + trials) + loggamma(strength)


def coefficient(counts):
    cells = Counter(map(int, counts))
    total = sum(n * repeats for n, repeats in cells.items())
    return loggamma(total + 1) - sum(repeats * loggamma(n + 1) for n, repeats in cells.items())


def check_dirichlet(alpha, counts):
    prior, sequence = wu.DirichletMultinomial(alpha), sequence_evidence(alpha, counts)
    assert_nine_digits(prior.log_evidence(counts, of="sequence"), sequence)
    assert_nine_digits(prior.log_evidence(counts, of="counts"), sequence + coefficient(counts))


def test_beta_pairs():
    for a, b, k, m in product(CONCENTRATIONS, CONCENTRATIONS, COUNTS, COUNTS):
        sequence, prior = sequence_evidence([a, b], [k, m]), wu.BetaBinomial(a, b)
        assert_nine_digits(prior.log_evidence((k, k + m), of="sequence"), sequence)
        assert_nine_digits(prior.log_evidence((k, k + m)), sequence + coefficient([k, m]))
        if k:
            found = wu.BetaNegativeBinomial(a, b, successes=k).log_evidence([m])
            assert_nine_digits(found, sequence + coefficient([k - 1, m]))
        if k == 1:
            assert_nine_digits(wu.BetaGeometric(a, b).log_evidence([m + 1]), sequence)
        if k + m < 100:
            assert_nine_digits(wu.BetaBernoulli(a, b).log_evidence([1] * k + [0] * m), sequence)


def test_huge_rows_that_differ_only_by_chance():
    rows = [(3 * 10**11 + shift, 7 * 10**11 - shift) for shift in (400_001, -250_003, 90_007)]
    for strength in CONCENTRATIONS:
        alpha = [0.3 * strength, 0.7 * strength]
        expected = sequence_evidence(alpha, np.sum(rows, axis=0)) + sum(map(coefficient, rows))
        assert_nine_digits(wu.DirichletMultinomial(alpha).log_evidence(rows), expected)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.floats(-6, 12), st.floats(-3, 12)), min_size=2, max_size=5))
def test_any_dirichlet(exponents):
    check_dirichlet([10**a for a, _ in exponents], [int(10**n) for _, n in exponents])


@pytest.mark.parametrize(
    ("concentrations", "counts"),
    [([1e-6], [0, 0, 3]), ([1e12], [1, 10**12]), ([1e-6, 1, 1e12], [0, 1, 10**12, 5])],
)
def test_a_million_categories(concentrations, counts):
    alpha, data = (np.resize(values, 10**6) for values in (concentrations, counts))
    check_dirichlet(alpha.tolist(), data.tolist())
    summary = wu.DirichletMultinomial(alpha).update(data).summary()
    assert np.isfinite(summary).all(axis=None)
    assert summary["mean"].sum() == pytest.approx(1, rel=1e-12)


def test_gamma_pairs():
    samples = [[0], [0, 0, 1], [17, 3], [10**12], [10**12, 10**12 - 10**6], [0, 10**12]]
    for a, b, data in product(map(mpf, CONCENTRATIONS), map(mpf, CONCENTRATIONS), samples):

        def normaliser(events, exposure, a=a, b=b):
            return (
                loggamma(a + events) - loggamma(a) + a * log(b) - (a + events) * log(b + exposure)
            )

        poisson = normaliser(sum(data), len(data)) - sum(loggamma(x + 1) for x in data)
        assert_nine_digits(wu.GammaPoisson(a, b).log_evidence(data), poisson)
        # A density of 1 has no relative accuracy in its log, so the times are not whole.
        times = [x + 0.25 for x in data]
        exponential = normaliser(len(times), sum(map(mpf, times)))
        assert_nine_digits(wu.GammaExponential(a, b).log_evidence(times), exponential)


@pytest.mark.parametrize("centre", [0, 1e12])
def test_normal_pairs(centre):
    data, mu = [centre + x for x in (0.25, -1.5, 2.125)], centre + 1
    n, offset = len(data), sum(mpf(x) - mu for x in data) / len(data)
    scatter = sum((mpf(x) - mu - offset) ** 2 for x in data)
    for nu, a, b in product(map(mpf, CONCENTRATIONS), repeat=3):
        after = b + (scatter + nu * n / (nu + n) * offset**2) / 2
        expected = loggamma(a + n / 2) - loggamma(a) + a * log(b) - (a + n / 2) * log(after)
        expected += log(nu / (nu + n)) / 2 - n * log(2 * mpmath.pi) / 2
        assert_nine_digits(wu.NormalInverseGamma(mu, nu, a, b).log_evidence(data), expected)
    for sigma, noise in product(map(mpf, CONCENTRATIONS), repeat=2):
        covariance = noise**2 * mpmath.eye(n) + sigma**2 * mpmath.ones(n)
        x = mpmath.matrix([mpf(x) - mu for x in data])
        squares = (x.T * mpmath.lu_solve(covariance, x))[0]
        expected = -(log(mpmath.det(2 * mpmath.pi * covariance)) + squares) / 2
        prior = wu.NormalKnownVariance(mu, sigma, noise_sigma=noise)
        assert_nine_digits(prior.log_evidence(data), expected)


def test_point_masses_and_mixtures():
    for p, k, m in product([1e-18, 0.3, 0.5, 1 - 1e-12], COUNTS, COUNTS):
        null, spread = wu.BetaBinomial(1, 1).at(p), wu.BetaBinomial(1e12, 1e-6)
        point = k * log(p) + m * log(1 - mpf(p)) + coefficient([k, m])
        assert_nine_digits(null.log_evidence((k, k + m)), point)
        other = sequence_evidence([1e12, 1e-6], [k, m]) + coefficient([k, m])
        mixed = log(mpmath.exp(point) / 4 + 3 * mpmath.exp(other) / 4)
        assert_nine_digits(wu.Mixture([null, spread], [0.25, 0.75]).log_evidence((k, k + m)), mixed)


def test_summaries_and_draws_stay_finite():
    for a, b in product([1e-6, 1e12], repeat=2):
        for model in (
            wu.BetaBernoulli(a, b),
            wu.DirichletMultinomial([a, a, b]),
            wu.GammaPoisson(a, b),
        ):
            assert np.isfinite(model.summary(kind="hdi")).all(axis=None)
            assert np.isfinite(model.draw(200, random_seed=1)).all()
        total = mpf(a) + b
        assert_nine_digits(wu.BetaBernoulli(a, b).var(), a * mpf(b) / total**2 / (total + 1))
    corners = wu.DirichletMultinomial([1e-6, 1e-6, 2e-6]).draw(4000, random_seed=1)
    assert np.allclose(corners.sum(axis=1), 1)
    assert abs(corners[:, 2].mean() - 0.5) < 4.5 * 0.5 / np.sqrt(4000)
