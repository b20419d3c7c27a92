import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import wordurn as wu

BETA, DIRICHLET = wu.Hierarchical(wu.BetaBinomial), wu.Hierarchical(wu.DirichletMultinomial)
ROWS = np.array([(1, 20), (15, 20), (8, 25), (0, 4), (3, 30), (9, 12), (0, 0), (5, 19)])


def test_rat_tumours(corpora):
    rats = pd.read_csv(corpora / "counts" / "rat_tumours.csv")
    prior = BETA.maximize_evidence(rats)
    assert_allclose([prior.alpha, prior.beta], [2.3416, 14.1148], atol=5e-5)
    assert_allclose(BETA.log_likelihood(prior, rats), -156.5689, atol=5e-5)
    means = BETA.summary(rats)["mean"]
    assert (round(means["alpha"], 3), round(means["beta"], 2)) == (2.403, 14.32)


@pytest.mark.parametrize(
    ("name", "index", "alpha", "log_likelihood"),
    [
        (
            "lange_alleles",
            0,
            [0.1074, 4.6365, 7.3318, 2.9685, 5.3154, 5.2624, 0.2733, 0.0979],
            -87.0874,
        ),
        ("mosimann_pollen", None, [51.8953, 0.9887, 5.3453, 1.9660], -507.8221),
    ],
)
def test_published_dirichlet_estimates(corpora, name, index, alpha, log_likelihood):
    counts = pd.read_csv(corpora / "counts" / f"{name}.csv", index_col=index)
    prior = DIRICHLET.maximize_evidence(counts)
    assert_allclose(prior.alpha, alpha, atol=5e-5)
    assert prior.categories.equals(counts.columns)
    assert_allclose(DIRICHLET.log_likelihood(prior, counts), log_likelihood, atol=5e-5)


@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize("strength", [0.3, 10, 300])
def test_the_maximum_is_the_one_that_scipy_finds(strength, symmetric):
    rng = np.random.default_rng(3)
    p = rng.dirichlet(strength * np.array([0.5, 0.3, 0.2]), 40)
    table = rng.multinomial(rng.integers(1, 900, 40), p)

    def log_likelihood(alpha):
        return stats.dirichlet_multinomial.logpmf(table, alpha * np.ones(3), table.sum(1)).sum()

    start = np.zeros(1 if symmetric else 3)
    best = optimize.fmin(
        lambda x: -log_likelihood(np.exp(x)), start, xtol=1e-6, maxfun=2000, disp=False
    )
    prior = DIRICHLET.maximize_evidence(table, symmetric=symmetric)
    assert_allclose(prior.alpha, np.exp(best) * np.ones(3), rtol=1e-4)
    assert_allclose(DIRICHLET.log_likelihood(prior, table), log_likelihood(prior.alpha))
    assert_allclose(sum(map(prior.log_evidence, table)), log_likelihood(prior.alpha))


def test_a_corpus_has_a_group_for_each_document():
    table = np.array([[9, 0, 1], [0, 7, 2], [0, 0, 0], [3, 3, 8]])
    corpus = wu.Corpus.from_counts(table, vocabulary=["a", "b", "c"])
    prior = DIRICHLET.maximize_evidence(corpus)
    assert_allclose(prior.alpha, DIRICHLET.maximize_evidence(table).alpha)
    reordered = wu.Corpus.from_counts(table[:, ::-1], vocabulary=["c", "b", "a"])
    assert_allclose(
        DIRICHLET.log_likelihood(prior, reordered), DIRICHLET.log_likelihood(prior, table)
    )


def test_the_posterior_matches_a_grid():
    """In these coordinates the hyperprior is flat."""
    bounds = (0.1, 500)
    midpoints = (np.arange(300) + 0.5) / 300
    spreads = bounds[1] ** -0.5 + midpoints * (bounds[0] ** -0.5 - bounds[1] ** -0.5)
    mean, strength = (grid.reshape(-1, 1) for grid in np.meshgrid(midpoints, spreads**-2))
    k, n = ROWS.T
    weights = stats.betabinom.pmf(k, n, mean * strength, (1 - mean) * strength).prod(axis=1)
    weights /= weights.sum()
    p = stats.beta(mean * strength + k, (1 - mean) * strength + n - k)
    summary = wu.Hierarchical(wu.BetaBinomial, concentration_bounds=bounds).summary(ROWS)
    shared = np.hstack([strength, mean, mean * strength, (1 - mean) * strength])
    assert_allclose(summary["mean"], weights @ np.hstack([shared, p.mean()]), rtol=1e-3)
    p_variance = weights @ (p.var() + p.mean() ** 2) - (weights @ p.mean()) ** 2
    assert_allclose(summary["sd"].iloc[4:], np.sqrt(p_variance), rtol=1e-3)


def test_two_categories_are_the_beta_case():
    table = pd.DataFrame({"yes": ROWS[:, 0], "no": ROWS[:, 1] - ROWS[:, 0]})
    as_dirichlet = DIRICHLET.summary(table).loc[["alpha[yes]", "alpha[no]", "p[2, yes]"]]
    assert_allclose(as_dirichlet, BETA.summary(ROWS).loc[["alpha", "beta", "p[2]"]])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: BETA.maximize_evidence([(10, 20), (11, 20), (9, 20)]), "no more than chance"),
        (lambda: BETA.maximize_evidence([(3, 20)]), "no more than chance"),
        (lambda: BETA.maximize_evidence([(0, 20), (20, 20)]), "wholly in one category"),
        (lambda: BETA.maximize_evidence([(0, 1), (1, 1)]), "more than one trial"),
        (lambda: BETA.maximize_evidence([(0, 5), (0, 9)]), "no group has a success"),
        (lambda: BETA.maximize_evidence([]), "no groups"),
        (lambda: BETA.log_likelihood(wu.BetaBernoulli(1, 1), ROWS), "must be a BetaBinomial"),
        (lambda: DIRICHLET.maximize_evidence({"a": [1, 9], "b": [0, 0], "c": [7, 2]}), "'b'"),
        (lambda: DIRICHLET.summary(np.ones((3, 21))), "at most 20 categories"),
        (lambda: wu.Hierarchical(wu.BetaBinomial(1, 1)), "must be the class"),
        (lambda: wu.Hierarchical(wu.BetaBinomial, concentration_bounds=(5, 1)), "smaller one"),
    ],
)
def test_mistakes_name_their_cause(mistake, message):
    with pytest.raises(wu.InputError, match=message):
        mistake()
