"""The move of whole terms is exact, with no sweep to hide behind."""

import numpy as np
import pytest
from gibbs import oracle

import wordurn as wu
from wordurn._engine.lda import regrouping
from wordurn._engine.lda.problem import Problem
from wordurn._engine.moves import State, Sweeps

LIMIT = 4.5  # Standard errors, for the largest of about 50.
DOCUMENTS = [[0, 0, 1], [1, 0], [], [2, 0]]
MODELS = {
    "sparse priors": wu.LDA(3, alpha=0.2, beta=0.05),
    "by topic": wu.LDA(3, alpha=[0.3, 1, 2], beta=[[0.1, 1, 0.4], [2, 0.1, 0.3], [0.3, 0.3, 0.1]]),
}


def regrouped(model, corpus, z, times, kernel="lanes", seed=0):
    """z[chain, token] after the move alone. The chains' beta is learned, at twice the problem's."""
    halved = wu.LDA(model.n_topics, beta=np.asarray(model.beta) / 2)._priors_for(corpus).term_prior
    problem = Problem.arrange(corpus.terms, corpus.offsets, halved, kernel)
    values = {"alpha": np.full((len(z), 3), model.alpha), "beta_scale": np.full(len(z), 2.0)}
    state = State(range(len(z)), problem.to_kernel_order(z).T.astype("u1", "C"), values, set())
    for sweep in range(times):
        regrouping.RegroupTerms(problem, seed).advance(state, Sweeps(sweep))
    return problem.to_corpus_order(state.z.T)


def features(z):
    return np.concatenate([oracle.features(z), z == 0, z == 1], axis=-1)


def largest_error(model, kernel):
    """Exact draws must stay exact."""
    corpus = oracle.corpus_of(DOCUMENTS, 3)
    every = oracle.every_assignment(corpus, 3)
    p = np.exp(oracle.log_joint(corpus, every, *oracle.spelled_out(model, corpus)))
    p /= p.sum()
    before = np.random.default_rng(1).choice(every, 1500, p=p)
    after = regrouped(model, corpus, before, 6, kernel)
    assert (after != before).any(axis=1).mean() > 0.5
    return oracle.errors_in_mcse(features(after)[:, None], p @ features(every)).max()


@pytest.mark.parametrize(("name", "kernel"), [("sparse priors", "lanes"), ("by topic", "sparse")])
def test_it_keeps_the_enumerated_posterior(name, kernel):
    assert largest_error(MODELS[name], kernel) < LIMIT


def test_a_planted_bug_is_found(monkeypatch):
    regroup = regrouping._regroup

    def with_wrong_sizes(*arguments):
        return regroup(*arguments[:-1], np.ones(3))

    monkeypatch.setattr(regrouping, "_regroup", with_wrong_sizes)
    assert largest_error(MODELS["by topic"], "sparse") > LIMIT


@pytest.mark.parametrize("beta_error", [1, 2])
def test_gewekes_joint_distribution(beta_error):
    """Alternate the move with new words given z. The pair must keep the model's distribution."""
    moving, rng = wu.LDA(3, alpha=0.5, beta=0.1 * beta_error), np.random.default_rng(2)

    def words_given(z):
        phi = rng.dirichlet(np.full(4, 0.1), 3)
        return (phi.cumsum(axis=1)[z, :-1] < rng.random((len(z), 1))).sum(axis=1)

    def summary(z, words):
        table = np.bincount(4 * z + words, minlength=12).reshape(3, 4)
        same = [(part[:, None] == part).mean() for part in (z[:10], z)]
        return [(table > 0).sum(), (table**2).sum(), *same, (z == 0).mean()]

    changes = []
    for chain in range(400):
        z = np.concatenate([rng.choice(3, 10, p=p) for p in rng.dirichlet(np.full(3, 0.5), 4)])
        words = words_given(z)
        from_the_model = summary(z, words)
        for step in range(3):
            corpus = oracle.corpus_of(np.split(words := words_given(z), 4), 4)
            z = regrouped(moving, corpus, z[None], 4, seed=3 * chain + step)[0].astype(int)
        changes.append(np.subtract(summary(z, words), from_the_model))
    assert (oracle.errors_in_mcse(np.array(changes)[:, None], 0).max() < 3.5) == (beta_error == 1)
