"""The transformer, in scikit-learn's own checks and in the places of its LDA."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from prediction import known
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import wordurn as wu
from wordurn.sklearn import LatentDirichletAllocation

SHORT = {"draws": 5, "tune": 60, "thin": 1, "chains": 2}
TEXTS = ["cat dog pet cat vet", "bond stock fund bond", "dog vet pet", "fund stock bank"] * 5


@estimator_checks.parametrize_with_checks([LatentDirichletAllocation(3, **SHORT)])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_feeds_a_classifier_in_a_pipeline_and_survives_pickling():
    topics = LatentDirichletAllocation(2, random_state=0, **SHORT)
    pipeline = make_pipeline(CountVectorizer(), topics, LogisticRegression())
    pipeline.fit(TEXTS, ["pets", "money"] * 10)
    new = ["my cat saw the vet", "the bank sold a bond"]
    assert pipeline.predict(new).tolist() == ["pets", "money"]
    copy = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(copy.predict_proba(new), pipeline.predict_proba(new))


def test_a_grid_search_finds_the_true_number_of_topics():
    counts = wu.LDA(4, beta=0.05).simulate(300, 40, 100, random_seed=0).corpus.to_counts()
    estimator = LatentDirichletAllocation(random_state=0, **SHORT)
    search = GridSearchCV(estimator, {"n_components": [2, 4, 30]}, cv=2, refit=False).fit(counts)
    assert search.best_params_ == {"n_components": 4}


def test_attributes_mean_what_they_do_in_the_packages_that_it_replaces():
    counts = known.new(100).to_counts()
    options = {"doc_topic_prior": None, "topic_word_prior": None, "random_state": 1}
    estimator = LatentDirichletAllocation(4, **options, **SHORT | {"chains": 1}).fit(counts)
    fit = wu.LDA(4, alpha=0.25, beta=0.25).sample(
        wu.Corpus.from_counts(counts), random_seed=1, progressbar=False, **SHORT | {"chains": 1}
    )
    components = estimator.components_
    assert components.sum() == pytest.approx(counts.sum() + 0.25 * components.size)
    np.testing.assert_allclose(components / components.sum(axis=1, keepdims=True), fit.phi)
    np.testing.assert_array_equal(estimator.topic_word_, fit.phi)
    np.testing.assert_array_equal(estimator.doc_topic_, fit.theta)
    assert (estimator.topic_word_prior_, estimator.n_iter_) == (0.25, 65)
    assert estimator.perplexity(counts) == fit.perplexity(counts)


def test_frames_keep_their_names():
    frame = pd.DataFrame([[4, 0], [0, 5], [3, 1]], ["x", "y", "z"], ["cat", "dog"])
    estimator = LatentDirichletAllocation(2, **SHORT).set_output(transform="pandas")
    table = estimator.fit_transform(frame)
    assert table.index.tolist() == ["x", "y", "z"]
    assert table.columns[1] == "latentdirichletallocation1"
    assert estimator.fit_.corpus.vocabulary == ("cat", "dog")


def test_weights_are_refused_and_whole_floats_are_not():
    estimator = LatentDirichletAllocation(2, random_state=0, **SHORT)
    counts, weights = CountVectorizer().fit_transform(TEXTS), TfidfVectorizer().fit_transform(TEXTS)
    with pytest.raises(wu.InputError, match="tf-idf"):
        estimator.fit(weights)
    expected = estimator.fit_transform(counts)
    np.testing.assert_array_equal(estimator.fit_transform(sparse.coo_array(counts * 1.0)), expected)
    with pytest.raises(wu.InputError, match="tf-idf"):
        estimator.transform(weights)


def test_without_the_extra_only_the_transformer_is_missing():
    code = """import sys
sys.modules["sklearn"] = None
import wordurn
assert "LDA" in dir(wordurn) and "sklearn" not in dir(wordurn) + wordurn.__all__
import wordurn.sklearn"""
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert error.endswith("needs an extra: pip install 'wordurn[sklearn]'.\n")
