"""Posterior predictive checks pass LDA's own corpora, and fail bursty ones."""

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

import wordurn as wu
from wordurn._validation.lda.predictive import mutual_information, repeated_share

MODEL = wu.LDA(3, alpha=0.3, beta=0.2)
TRUTH = MODEL.simulate(80, 40, 150, random_seed=0)


def check(corpus, draws=30):
    fit = MODEL.sample(corpus, draws=draws, random_seed=0, cores=1, progressbar=False)
    return wu.check_fit(fit, random_seed=0, progressbar=False)


def test_the_statistics():
    documents, terms, z = TRUTH.corpus.token_documents(), TRUTH.corpus.terms, TRUTH.z
    nats = [mutual_info_score(documents[z == k], terms[z == k]) for k in range(3)]
    found = mutual_information(documents, terms, z, 4)
    np.testing.assert_allclose(found, np.array([*nats, 0]) / np.log(2))
    assert repeated_share(np.array([0, 0, 0, 1]), np.array([5, 2, 5, 5])) == 0.25


def test_a_corpus_from_the_model_fits():
    assert check(TRUTH.corpus).passed


def test_a_bursty_corpus_does_not():
    counts = TRUTH.corpus.to_counts().toarray()
    result = check(wu.Corpus.from_counts(counts * (1 + np.arange(150) % 2)))
    assert [found.verdict for found in result.checks] == ["disagree", "disagree"]
    assert (result.checks[1].table["z"] > 0).all()
    assert "The corpus differs" in result.to_html()


def test_few_draws_are_inconclusive():
    assert check(TRUTH.corpus, draws=3).verdict == "inconclusive"
    with pytest.raises(wu.InputError, match=r"the result of LDA\.sample"):
        wu.check_fit(MODEL)
