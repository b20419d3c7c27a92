"""The LDA object: its arguments, seed words and simulation."""

import dataclasses
import pickle

import numpy as np
import pytest
from gibbs import oracle
from scipy import stats

import wordurn as wu
from wordurn._core.dirichlet import draw_dirichlet


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_topics": 0}, "n_topics must be at least 1, not 0"),
        ({"n_topics": 65_536}, "at most 65,535"),
        ({"alpha": 0}, "alpha must be positive and finite, but alpha is 0"),
        ({"alpha": [1, -2, 1]}, r"alpha\[1\] is -2"),
        ({"alpha": [1, 1]}, "one for each of the 3 topics"),
        ({"alpha": "auto"}, "alpha must hold numbers only"),
        ({"beta": [[1, 1], [1, 1], [1, np.nan]]}, r"beta\[2, 1\] is nan"),
        ({"beta": 1e-200}, "between 1e-100 and 1e"),
        ({"alpha_hyperprior": 2}, r"\(shape, rate\)"),
        ({"seed_words": {"war": "army"}}, "must be a list of words"),
        ({"seed_words": dict.fromkeys("abcd", ("x",))}, "names 4 topics"),
    ],
)
def test_bad_priors_are_named_with_their_place(options, message):
    with pytest.raises(wu.InputError, match=message):
        wu.LDA(**{"n_topics": 3} | options)


@pytest.mark.parametrize(
    ("model", "corpus", "message"),
    [
        (wu.LDA(2), [["a", "b"]], "must be a Corpus, not list"),
        (wu.LDA(2), oracle.corpus_of([[], []], 2), "The corpus is empty"),
        (wu.LDA(2, beta=[1, 1]), oracle.corpus_of([[0]], 3), "2 terms, but there are 3"),
        (wu.LDA(2, seed_words={"a": ["x"]}), oracle.corpus_of([[0]], 3), "No seed word of 'a'"),
    ],
)
def test_a_corpus_that_does_not_suit_the_model_is_refused(model, corpus, message):
    with pytest.raises(wu.InputError, match=message):
        model.sample(corpus)


def test_a_model_is_an_immutable_value():
    alpha = np.array([0.1, 0.2])
    model = wu.LDA(2, alpha=alpha)
    alpha[0] = 5
    assert {model, pickle.loads(pickle.dumps(model))} == {wu.LDA(2, alpha=[0.1, 0.2])}
    assert model != wu.LDA(2)
    assert repr(model) == "LDA(n_topics=2, alpha=[0.1, 0.2])"
    assert repr(wu.LDA(2, alpha=0.1, beta=0.01)) == "LDA(n_topics=2, alpha=0.1, beta=0.01)"
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.beta = 1


def test_seed_words_fix_which_topic_is_which():
    themes = [["army", "navy", "war"], ["tax", "trade", "bank"], ["new_york", "city", "mayor"]]
    rng = np.random.default_rng(0)
    corpus = wu.Corpus.from_tokens([rng.choice(themes[d % 3], 20).tolist() for d in range(30)])
    model = wu.LDA(3, seed_words={"towns": ["New York"], "arms": ["Navy", "zeppelin"]})
    with pytest.warns(wu.WordurnWarning, match="skipped: 'zeppelin'"):
        fit = oracle.sample(model, corpus, tune=100)
    for topic, theme in enumerate([themes[2], themes[0], themes[1]]):
        assert set(fit.phi.loc[topic].nlargest(3).index) == set(theme)


def test_simulation_follows_the_generative_process():
    model = wu.LDA(3, alpha=[0.3, 1, 2], beta=[0.5, 1, 2, 4])
    truth = model.simulate(2000, np.arange(2000) % 7, random_seed=1)
    corpus, theta, phi = truth.corpus, truth.theta.to_numpy(), truth.phi.to_numpy()
    np.testing.assert_array_equal(corpus.lengths, np.arange(2000) % 7)
    assert stats.kstest(theta[:, 0], stats.beta(0.3, 3).cdf).pvalue > 1e-4
    for chances, drawn in (theta[corpus.token_documents()], truth.z), (phi[truth.z], corpus.terms):
        surprises = np.eye(chances.shape[1])[drawn] - chances
        # Weighting by the chance tells each token's own distribution from the average one.
        spread = np.sqrt((chances**3 * (1 - chances)).sum(axis=0))
        assert (np.abs((surprises * chances).sum(axis=0)) < 4.5 * spread).all()
    np.testing.assert_array_equal(model.simulate(2000, corpus.lengths, random_seed=1).z, truth.z)


def test_dirichlet_draws_survive_tiny_concentrations():
    draws = draw_dirichlet(np.random.default_rng(0), np.tile([1e-6, 3e-6], (10_000, 1)))
    assert (draws > 0).all()
    np.testing.assert_allclose(draws.sum(axis=1), 1)
    assert abs(draws[:, 0].mean() - 0.25) < 4.5 * (0.25 * 0.75 / 10_000) ** 0.5
