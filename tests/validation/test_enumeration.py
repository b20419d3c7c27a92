"""Enumeration against a brute force that uses no symmetry, and against the prior itself."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln, logsumexp

import wordurn as wu
from wordurn._models.lda.exact.enumeration import count_assignments, enumerate_lda, most_tokens
from wordurn._validation.lda.quantities import LabelFree

CORPUS = wu.Corpus.from_tokens([["a", "b", "a"], [], ["b", "c"]])


def log_beta(x):
    return (gammaln(x).sum(axis=-1) - gammaln(x.sum(axis=-1))).sum()


def brute_force(priors, corpus):
    states = np.array(list(itertools.product(range(priors.n_topics), repeat=corpus.n_tokens)))
    alpha, log_joint = np.tile(priors.alpha, (corpus.n_documents, 1)), []
    for z in states:
        a, b = alpha.copy(), priors.beta.copy()
        np.add.at(a, (corpus.token_documents(), z), 1)
        np.add.at(b, (z, corpus.terms), 1)
        log_joint.append(log_beta(a) - log_beta(alpha) + log_beta(b) - log_beta(priors.beta))
    return states, np.array(log_joint)


@given(
    alpha=st.lists(st.sampled_from([0.01, 0.7]), min_size=1, max_size=4),
    seeded=st.booleans(),
    documents=st.lists(st.lists(st.sampled_from("abc"), max_size=2), max_size=2),
)
def test_matches_brute_force(alpha, seeded, documents):
    corpus = wu.Corpus.from_tokens([["a"], *documents])
    model = wu.LDA(len(alpha), alpha=alpha, beta=0.05, seed_words={"x": ["a"]} if seeded else None)
    priors = model._priors(corpus.vocabulary)
    exact = enumerate_lda(priors, corpus)
    states, log_joint = brute_force(priors, corpus)

    def shared(z):
        return 1.0 * (z == z[:, :1])

    assert exact.log_evidence == pytest.approx(logsumexp(log_joint), abs=1e-9)
    weights = np.exp(log_joint - logsumexp(log_joint))
    np.testing.assert_allclose(exact.expect(shared), weights @ shared(states), atol=1e-9)
    assert len(exact.assignments) == count_assignments(priors, corpus.n_tokens)


def test_the_evidence_sums_to_one_over_all_texts():
    model = wu.LDA(7, alpha=[0.1] * 5 + [2, 3], beta=[0.02, 1.5])
    texts = itertools.product(range(2), repeat=4)
    evidences = [model.log_evidence(wu.Corpus._from_arrays(w, [0, 3, 4], "ab")) for w in texts]
    assert logsumexp(evidences) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("alpha", [[0.4, 0.4, 1.5], [0.3] * 7])
def test_moments_and_draws_match_importance_sampling_from_the_prior(alpha):
    rng, size = np.random.default_rng(0), 60_000
    priors = wu.LDA(len(alpha), alpha=alpha, beta=[0.5, 1, 2])._priors(CORPUS.vocabulary)
    quantities = LabelFree.choose(priors, CORPUS, rng)
    exact = quantities.exact(enumerate_lda(priors, CORPUS), rng)

    theta, phi = rng.dirichlet(alpha, (size, 3)), rng.dirichlet([0.5, 1, 2], (size, len(alpha)))
    cumulative = theta[:, CORPUS.token_documents()].cumsum(axis=-1)
    z = (cumulative[..., :-1] < rng.random((size, CORPUS.n_tokens, 1))).sum(axis=-1)
    weights = phi[np.arange(size)[:, None], z, CORPUS.terms].prod(axis=1)
    weights /= weights.sum()
    found = quantities.evaluate({"theta": theta, "phi": phi, "z": z})
    values, draws = np.column_stack(list(found.values())), exact.draws.stacked(list(found))[:, 0].T
    means, sds = np.array([exact.values[name][:2] for name in found]).T
    for power, known in [(1, means), (2, means**2 + sds**2)]:
        mean, drawn = weights @ values**power, draws**power
        variance = weights**2 @ (values**power - mean) ** 2
        assert np.abs((known - mean) / np.sqrt(variance))[:-1].max() < 4
        error = np.sqrt(variance + drawn.var(axis=0) / len(drawn))
        assert np.abs((drawn.mean(axis=0) - mean) / error).max() < 4


def test_symmetry_reaches_twelve_tokens_with_any_number_of_topics():
    priors = wu.LDA(1000)._priors("ab")
    assert (most_tokens(priors), count_assignments(priors, 12)) == (12, 4_213_597)  # Bell's number
    assert most_tokens(wu.LDA(2)._priors("ab")) == 23


def test_one_topic_is_the_unigram_model_at_any_length():
    corpus = wu.Corpus.from_counts([[30_000, 1], [5, 70_000]])
    expected = log_beta(np.array([30_005.5, 70_001.5])) - log_beta(np.array([0.5, 0.5]))
    assert wu.LDA(1, alpha=1, beta=0.5).log_evidence(corpus) == pytest.approx(expected, rel=1e-10)


def test_refuses_what_would_not_finish():
    with pytest.raises(wu.InputError, match="the limit is 12 tokens"):
        wu.LDA(20, alpha=0.1, beta=0.01).log_evidence(wu.Corpus.from_counts([[100_000, 5]]))
    with pytest.raises(wu.InputError, match="Give numbers"):
        wu.LDA(2).log_evidence(CORPUS)
