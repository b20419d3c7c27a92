"""Every estimate and interval, against a sum over all assignments of a tiny corpus."""

from itertools import product

import numpy as np
import pytest
from answers.samples import sample
from scipy import special, stats

import wordurn as wu

DOCUMENTS = [[0, 0, 1], [1, 2], [2, 2, 0]]
ALPHA, BETA = np.array([0.4, 0.9]), np.array([[1.2, 0.3, 0.2], [0.2, 0.5, 0.8]])
TAILS = np.array([0.1, 0.9])
RUNS, LIMIT = 16, 4.5  # Student's t with 15 degrees passes 4.5 once in 2,400 times.


class Exact:
    def __init__(self):
        documents = np.repeat(range(3), [len(words) for words in DOCUMENTS])
        terms = np.concatenate(DOCUMENTS)
        self.z = np.array(list(product(range(2), repeat=len(terms))))
        chosen = np.eye(2)[self.z]
        self.theta = ALPHA + np.einsum("sik,id->sdk", chosen, np.eye(3)[documents])
        self.phi = BETA + np.einsum("sik,iw->skw", chosen, np.eye(3)[terms])
        logs = sum(
            (special.gammaln(table).sum(2) - special.gammaln(table.sum(2))).sum(1)
            for table in (self.theta, self.phi)
        )
        self.weights = special.softmax(logs)

    def mean(self, table):
        return np.tensordot(self.weights, table / table.sum(2, keepdims=True), 1)

    def below(self, table, bounds):
        rest = table.sum(2, keepdims=True) - table
        return np.tensordot(self.weights, stats.beta.cdf(bounds, table, rest), 1)

    def draws(self, size=200_000):
        rng = np.random.default_rng(0)
        states = rng.choice(len(self.weights), size, p=self.weights)
        gammas = rng.gamma(self.theta[states]), rng.gamma(self.phi[states])
        return [table / table.sum(2, keepdims=True) for table in gammas]


EXACT = Exact()


@pytest.fixture(scope="module")
def runs():
    words = [["abc"[term] for term in document] for document in DOCUMENTS]
    corpus = wu.Corpus.from_tokens(words)
    model = wu.LDA(2, alpha=ALPHA, beta=BETA)
    return [sample(model, corpus, chains=4, draws=150, random_seed=seed) for seed in range(RUNS)]


def assert_unbiased(estimates, truth):
    estimates = np.array(estimates)
    error = estimates.std(axis=0, ddof=1) / np.sqrt(len(estimates))
    np.testing.assert_array_less(np.abs(estimates.mean(axis=0) - truth), LIMIT * error)


def assert_matches(tables, column, concentrations):
    values = np.array([table[[column, "lower", "upper"]].to_numpy().T for table in tables])
    values = values.reshape(RUNS, 3, *concentrations.shape[1:])
    assert_unbiased(values[:, 0], EXACT.mean(concentrations))
    for bounds, tail in zip((values[:, 1], values[:, 2]), TAILS, strict=True):
        assert_unbiased([EXACT.below(concentrations, run) for run in bounds], tail)


def test_document_topics(runs):
    assert_matches([fit.document_topics(prob=0.8) for fit in runs], "proportion", EXACT.theta)


def test_topic_terms(runs):
    tables = [fit.topic_terms(top=None, prob=0.8).sort_index() for fit in runs]
    assert_matches(tables, "probability", EXACT.phi)


def test_shares(runs):
    assert_unbiased([fit.topics()["share"][1] for fit in runs], EXACT.weights @ EXACT.z.mean(1))


def test_word_topics(runs):
    tables = [fit.word_topics(2, top=None, prob=0.8).query("topic == 1") for fit in runs]
    assert_unbiased([table["probability"] for table in tables], EXACT.weights @ EXACT.z[:, 5:])
    theta, phi = EXACT.draws()
    weights = theta[:, 2, :, None] * phi[:, :, DOCUMENTS[2]]
    chances = weights[:, 1] / weights.sum(axis=1)
    for column, tail in zip(("lower", "upper"), TAILS, strict=True):
        below = [(chances <= table[column].to_numpy()).mean(axis=0) for table in tables]
        assert_unbiased(below, tail)


def test_query_likelihood(runs):
    theta, phi = (table / table.sum(2, keepdims=True) for table in (EXACT.theta, EXACT.phi))
    chances = np.tensordot(EXACT.weights, theta @ phi, 1)
    found = [fit.search(["a", "c", "a"])["log_likelihood"].sort_index() for fit in runs]
    assert_unbiased(found, np.log(chances[:, [0, 2, 0]]).sum(axis=1))
