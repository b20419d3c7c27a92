"""Every kernel samples the posterior that enumeration and the plain sampler give."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from gibbs import oracle, plain_sampler
from scipy import stats

import wordurn as wu

KERNELS = ["lanes", "sparse", "partial"]
# Errors follow Student's t on 31 degrees of freedom, which passes this once in 50,000.
LIMIT = 5

FEW_DOCUMENTS = oracle.corpus_of([[0, 0, 1], [1, 2, 2], [], [3, 0]], 5)
MANY_DOCUMENTS = oracle.corpus_of([[0, 0, 1], [1], [1, 1], [0, 1]], 2)
FOUR_TOKENS = oracle.corpus_of([[0, 0], [0, 1]], 2)
BY_TOPIC = [[2, 0.1, 0.1, 0.3, 0.1], [0.1, 0.1, 1, 0.3, 0.1], [0.1, 0.1, 0.1, 0.3, 0.5]]
CASES = {
    "asymmetric": (wu.LDA(3, alpha=[0.2, 1, 3], beta=[0.1, 1, 0.4, 2, 0.3]), FEW_DOCUMENTS),
    "sparse priors": (wu.LDA(3, alpha=0.05, beta=0.01), FEW_DOCUMENTS),
    "beta by topic": (wu.LDA(3, alpha=0.3, beta=BY_TOPIC), FEW_DOCUMENTS),
    "by document": (wu.LDA(3, alpha=[0.1, 0.3, 0.6], beta=0.4), MANY_DOCUMENTS),
    "alpha above all of beta": (wu.LDA(3, alpha=[2, 1, 0.5], beta=0.1), MANY_DOCUMENTS),
    "two rows of topics": (wu.LDA(11, alpha=np.linspace(0.02, 0.5, 11), beta=0.2), FOUR_TOKENS),
}


def sampled_features(model, corpus, kernel):
    draws, thin = (250, 1) if kernel == "partial" else (1500, 4)
    options = {"chains": 32, "tune": 50 * thin, "draws": draws, "thin": thin, "kernel": kernel}
    return oracle.features(oracle.raw_z(oracle.sample(model, corpus, **options)))


@pytest.mark.parametrize(
    ("case", "kernel"),
    # With phi drawn, sparse priors all but freeze a chain on a corpus this small.
    [pair for pair in itertools.product(CASES, KERNELS) if pair != ("sparse priors", "partial")],
)
def test_kernel_matches_enumeration(case, kernel):
    model, corpus = CASES[case]
    exact = oracle.exact_features(model, corpus)
    assert oracle.errors_in_mcse(sampled_features(model, corpus, kernel), exact).max() < LIMIT


def test_the_comparison_sees_a_prior_that_is_a_fifth_off():
    right, wrong = wu.LDA(3, alpha=0.5, beta=0.3), wu.LDA(3, alpha=0.6, beta=0.3)
    exact = oracle.exact_features(right, FEW_DOCUMENTS)
    assert (
        oracle.errors_in_mcse(sampled_features(wrong, FEW_DOCUMENTS, "lanes"), exact).max() > LIMIT
    )


def plain_chains(model, corpus, draws):
    arrays = corpus.token_documents(), corpus.terms, *oracle.spelled_out(model, corpus)
    chains = (plain_sampler.sweeps(*arrays, np.random.default_rng(chain)) for chain in range(32))
    return np.array([list(itertools.islice(chain, 20, 20 + draws)) for chain in chains])


def test_plain_sampler_matches_enumeration():
    model, corpus = CASES["asymmetric"]
    sampled = oracle.features(plain_chains(model, corpus, 200))
    assert oracle.errors_in_mcse(sampled, oracle.exact_features(model, corpus)).max() < LIMIT


def test_lanes_match_the_plain_sampler_beyond_enumeration():
    model = wu.LDA(10, alpha=np.linspace(0.2, 1, 10), beta=0.5)
    corpus = model.simulate(4, 10, 8, random_seed=1).corpus
    tuned = oracle.raw_z(oracle.sample(model, corpus, chains=32, tune=20, draws=60))
    means = [
        oracle.log_joint(corpus, z, *oracle.spelled_out(model, corpus)).mean(axis=1)
        for z in (tuned, plain_chains(model, corpus, 60))
    ]
    assert abs(stats.ttest_ind(*means).statistic) < LIMIT


def replay(model, corpus, z, order):
    """Each step's float64 conditional, with the old, the new and the previous token's topic."""
    alpha, beta = oracle.spelled_out(model, corpus)
    documents, sums, previous = corpus.token_documents(), beta.sum(axis=1), 0
    n_dk, n_kw = oracle.counts(corpus, z[0], model.n_topics)
    for before, after in itertools.pairwise(z):
        for i in order:
            d, w = documents[i], corpus.terms[i]
            n_dk[d, before[i]] -= 1
            n_kw[before[i], w] -= 1
            p = (n_dk[d] + alpha) * (n_kw[:, w] + beta[:, w]) / (n_kw.sum(axis=1) + sums)
            yield p / p.sum(), before[i], after[i], previous
            n_dk[d, after[i]] += 1
            n_kw[after[i], w] += 1
            previous = after[i]


@pytest.mark.parametrize(
    ("kernel", "n_topics", "n_documents", "alpha", "beta"),
    [
        ("lanes", 50, 6, 0.1, 0.05),
        ("lanes", 50, 60, 0.1, 0.05),
        ("lanes", 300, 6, 0.02, 0.05),
        ("sparse", 50, 6, 0.1, 0.05),
        ("sparse", 300, 60, 0.02, 0.05),
        ("sparse", 1100, 6, 0.02, 0.002),
        ("sparse", 40, 240, 1e-40, 1e-30),
    ],
)
def test_each_step_is_drawn_from_its_conditional(kernel, n_topics, n_documents, alpha, beta):
    corpus = wu.LDA(3, beta=0.5).simulate(n_documents, 240 // n_documents, 12, random_seed=1).corpus
    model = wu.LDA(n_topics, alpha=alpha * np.linspace(0.5, 1.5, n_topics), beta=beta)
    z = oracle.raw_z(oracle.sample(model, corpus, chains=1, tune=0, draws=60, kernel=kernel))[0]
    by_term = kernel == "lanes" and n_documents <= corpus.n_terms
    order = np.argsort(corpus.terms, kind="stable") if by_term else range(corpus.n_tokens)
    p, old, new, previous = map(np.array, zip(*replay(model, corpus, z, order), strict=True))
    steps = np.arange(len(p))
    drawn = p[steps, new]
    ranks = p.cumsum(axis=1)[steps, new] - drawn * np.random.default_rng(0).random(len(p))
    assert drawn.min() > 1e-9
    assert stats.kstest(ranks, "uniform").pvalue > 1e-4
    for special in (old, previous):
        chance = p[steps, special]
        assert abs(((new == special) - chance).sum()) < 4.5 * (chance * (1 - chance)).sum() ** 0.5


def test_lanes_make_rare_moves_at_the_right_rate():
    """At the sparsest priors that `auto` gives to float32."""
    model, corpus = wu.LDA(2, alpha=3.2e-4, beta=3.2e-4), oracle.corpus_of([[0, 0]], 2)
    fit = oracle.sample(model, corpus, chains=32, draws=20_000)
    assert fit.kernel == "lanes"
    exact = oracle.exact_features(model, corpus)
    assert oracle.errors_in_mcse(oracle.features(oracle.raw_z(fit)), exact).max() < LIMIT


@pytest.mark.parametrize("kernel", KERNELS)
def test_log_joint_is_that_of_the_stored_assignments(kernel):
    model, corpus = CASES["beta by topic"]
    fit = oracle.sample(model, corpus, kernel=kernel)
    expected = oracle.log_joint(corpus, oracle.raw_z(fit), *oracle.spelled_out(model, corpus))
    np.testing.assert_allclose(fit.to_datatree()["sample_stats/lp"], expected, rtol=1e-12)


@pytest.mark.parametrize("kernel", ["lanes", "sparse"])
def test_hyperpriors_match_quadrature(kernel):
    corpus, gammas = oracle.corpus_of([[0, 0, 0, 0], [1, 1, 1, 1]], 2), ((2, 3), (1.5, 2))
    model = wu.LDA(2, alpha_hyperprior=gammas[0], beta_hyperprior=gammas[1])
    middles = (np.arange(16) + 0.5) / 16
    nodes = [stats.gamma.ppf(middles, shape, scale=1 / rate) for shape, rate in gammas]
    z = oracle.every_assignment(corpus, 2)
    grid = np.array(list(itertools.product(nodes[0], nodes[0], nodes[1])))
    weights = np.array(
        [
            np.exp(oracle.log_joint(corpus, z, row[:2], np.full((2, 2), row[2]))).sum()
            for row in grid
        ]
    )
    medians = [stats.gamma.median(shape, scale=1 / rate) for shape, rate in gammas]
    exact = weights @ (grid[:, 1:] < medians) / weights.sum()
    fit = oracle.sample(model, corpus, chains=32, tune=20, draws=100, kernel=kernel)
    drawn = fit.to_datatree(aligned=False)["posterior"]
    below = np.stack([drawn["alpha"][..., 1], drawn["beta"]], axis=-1) < medians
    assert oracle.errors_in_mcse(below, exact).max() < LIMIT
    assert oracle.errors_in_mcse(below, 0.5).max() > LIMIT, "the data should move the prior"


def test_kernels_are_exact_on_a_generic_cpu_with_bounds_checked(tmp_path):
    settings = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    tests = [__file__, "-q", "-p", "no:cacheprovider", "-k", "kernel_matches and rows"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *tests],
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert "3 passed" in result.stdout, result.stdout
