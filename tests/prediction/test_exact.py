"""New documents against enumeration. Errors are in standard errors over independent seeds."""

import itertools

import numpy as np
import pytest
from prediction import known
from scipy import special, stats

import wordurn as wu

DOCUMENTS = [list("d"), list("ab"), list("abcd"), list("aadcdb"), list("cccbdaa")]


def pooled_mean(fit, values):
    """The mean of values[state, ..., topic] over the chains in which each topic recurs."""
    pooled = np.repeat(fit._posterior.alignment.pooled, fit.n_draws, axis=0)
    return np.einsum("s...k,sk->...k", values, pooled / pooled.sum(axis=0))


@pytest.mark.parametrize("learned", [False, True])
def test_proportions_match_enumeration(learned):
    fit = known.toy(learned)
    each = [
        [known.exact_theta(alpha, phi, known.numbers(fit, words)) for words in DOCUMENTS]
        for _, alpha, phi in known.states(fit)
    ]
    exact = pooled_mean(fit, np.array(each))
    exact /= exact.sum(axis=1, keepdims=True)
    runs = [fit.transform(DOCUMENTS, cores=1, random_seed=seed) for seed in range(150)]
    assert np.abs(known.z_scores(runs, exact)).max() < 4


def test_short_documents_move_between_topics_under_a_small_alpha():
    alpha = np.array([0.02, 0.01, 0.005])
    model = wu.LDA(3, alpha=alpha, beta=1e6 * known.toy().model.beta)  # Topics that cannot move.
    fit = model.sample(known.toy().corpus, draws=1, tune=0, random_seed=1, **known.QUIET)
    exact = [known.exact_theta(alpha, fit.phi.to_numpy(), known.numbers(fit, w)) for w in DOCUMENTS]
    runs = [fit.transform(DOCUMENTS, cores=1, random_seed=seed) for seed in range(100)]
    assert np.abs(known.z_scores(runs, exact)).max() < 4
    assert np.std(runs, axis=0).max() < 0.12  # Eight chains that never moved would give 0.18.


def test_interval_bounds_cut_the_exact_posterior_at_its_tails():
    fit, words = known.toy(), DOCUMENTS[3]
    assert fit._posterior.alignment.pooled.all()
    runs = [fit.infer([words], prob=0.8, cores=1, random_seed=seed) for seed in range(60)]
    bounds = np.array([run[["lower", "upper"]].to_numpy().T for run in runs])
    below = np.zeros(bounds.shape)
    for _, alpha, phi in known.states(fit):
        _, chances, shapes = known.enumerate_document(alpha, phi, known.numbers(fit, words))
        shapes, which = np.unique(shapes, axis=0, return_inverse=True)
        rest = shapes.sum(axis=1, keepdims=True) - shapes
        tails = stats.beta.cdf(bounds[:, :, None], shapes, rest)
        below += np.bincount(which, chances) @ tails / (fit.n_chains * fit.n_draws)
    assert np.abs(known.z_scores(below, [[0.1], [0.9]])).max() < 4


def test_intervals_cover_the_simulated_truth():
    fit, truth = known.fit(), known.simulation()
    match = (np.sqrt(fit.phi.to_numpy()) @ np.sqrt(truth.phi.to_numpy()).T).argmax(axis=1)
    assert sorted(match) == [0, 1, 2, 3]
    # Fresh documents from the true topics, under the prior that the fit assumes.
    rng = np.random.default_rng(3)
    theta = rng.dirichlet([0.3] * 4, 500)
    table = fit.infer(rng.multinomial(40, theta @ truth.phi.to_numpy()[match]), cores=1)
    inside = (table["lower"] <= theta.ravel()) & (theta.ravel() <= table["upper"])
    assert abs(known.z_scores(inside.groupby("document").mean(), 0.9)) < 3


@pytest.mark.parametrize("learned", [False, True])
def test_left_to_right_is_unbiased_for_the_enumerated_probability(learned):
    fit = known.toy(learned)
    logs = [
        [known.enumerate_document(alpha, phi, known.numbers(fit, w))[0] for w in DOCUMENTS]
        for _, alpha, phi in known.states(fit)
    ]
    exact = special.logsumexp(logs, axis=0) - np.log(len(logs))
    runs = [
        fit.perplexity(DOCUMENTS, method="left_to_right", cores=1, random_seed=seed).documents
        for seed in range(80)
    ]
    ratios = np.exp([run["log_probability"] - exact for run in runs])
    np.testing.assert_allclose(ratios[:, 0], 1)  # One token needs no sampling.
    assert np.abs(known.z_scores(ratios[:, 1:], 1)).max() < 4
    assert ratios.std(axis=0).max() < 0.05


def test_a_long_document_matches_quadrature():
    simulation = wu.LDA(2, alpha=1.0, beta=0.5).simulate(31, 400, 12, random_seed=4)
    model, new = wu.LDA(2, alpha=[2.0, 1.0], beta=0.5), simulation.corpus[30]
    fit = model.sample(simulation.corpus[:30], draws=2, tune=50, random_seed=1, **known.QUIET)
    share, weights = special.roots_sh_legendre(400)
    logs, means = [], []
    for _, alpha, phi in known.states(fit):
        likelihood = np.log(np.column_stack([share, 1 - share]) @ phi[:, new.terms]).sum(axis=1)
        joint = likelihood + stats.beta.logpdf(share, *alpha) + np.log(weights)
        logs.append(special.logsumexp(joint))
        means.append(special.softmax(joint) @ np.column_stack([share, 1 - share]))
    theta = pooled_mean(fit, np.array(means))
    runs = [fit.transform(new, draws=2, sweeps=30, cores=1, random_seed=seed) for seed in range(60)]
    assert np.abs(known.z_scores(runs, theta / theta.sum())).max() < 4

    exact = special.logsumexp(logs) - np.log(len(logs))
    runs = [
        fit.perplexity(new, method="left_to_right", draws=2, cores=1, random_seed=seed)
        for seed in range(60)
    ]
    ratios = np.exp([run.log_probability - exact for run in runs])
    assert abs(known.z_scores(ratios, 1)) < 4
    assert ratios.std() < 0.3


@pytest.mark.parametrize("learned", [False, True])
def test_completion_matches_enumeration_over_random_halves(learned):
    fit, words = known.toy(learned), list("aabdd")
    terms, by_half = known.numbers(fit, words), []
    for observed in itertools.combinations(range(5), 2):
        seen, rest = np.take(terms, observed), np.delete(terms, observed)
        each = [known.exact_theta(a, phi, seen) @ phi[:, rest] for _, a, phi in known.states(fit)]
        by_half.append(np.log(np.mean(each, axis=0)).sum())
    runs = np.array(
        [fit.perplexity([words], cores=1, random_seed=seed).log_probability for seed in range(200)]
    )
    assert abs(known.z_scores(runs, np.mean(by_half))) < 4
    # Most of that spread is the choice of half. Each run must also lie by one half's exact value.
    gaps = runs[:, None] - by_half
    nearest = gaps[np.arange(len(runs)), np.abs(gaps).argmin(axis=1)]
    assert nearest.std() < 0.1 * np.std(by_half)
    assert abs(known.z_scores(nearest, 0)) < 4


@pytest.mark.parametrize("method", ["completion", "left_to_right"])
def test_one_topic_gives_the_unigram_model(method):
    corpus = wu.Corpus.from_counts([[3, 1, 0], [1, 1, 0]])
    fit = wu.LDA(1, beta=0.5).sample(corpus, draws=2, tune=0, chains=3, **known.QUIET)
    score = fit.perplexity([[4, 0, 0], [0, 0, 2]], method=method)
    assert score == pytest.approx((4.5 / 7.5) ** (-2 / 3) * (0.5 / 7.5) ** (-1 / 3))
    table = fit.infer([[4, 0, 0]])
    np.testing.assert_allclose(table[["proportion", "lower", "upper"]], 1)


def test_the_standard_error_matches_the_spread_over_fresh_samples():
    truth, rng = known.simulation(), np.random.default_rng(5)
    theta = rng.dirichlet(truth.alpha, 4000)
    counts = rng.multinomial(rng.integers(2, 30, 4000), theta @ truth.phi.to_numpy())
    documents = known.fit().perplexity(counts, draws=1, cores=1).documents
    scores = [wu.Perplexity(documents[i : i + 40], "completion") for i in range(0, 4000, 40)]
    ratio = np.std(scores, ddof=1) / np.sqrt(np.mean([s.standard_error**2 for s in scores]))
    assert abs(ratio - 1) < 3 / np.sqrt(2 * len(scores))
