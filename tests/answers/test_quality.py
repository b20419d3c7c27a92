from itertools import combinations
from math import log

import numpy as np
import pandas as pd
import pytest
from answers.samples import THEMES, topic_of
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy

import wordurn as wu


def plain_coherence(terms, documents, measure, window):
    windows = [
        set(words[start : start + (window or len(words))])
        for words in filter(None, documents)
        for start in range(max(len(words) - (window or len(words)) + 1, 1))
    ]
    scores = []
    for first, second in combinations(terms, 2):
        a, b, both = (
            sum(wanted <= held for held in windows)
            for wanted in ({first}, {second}, {first, second})
        )
        n = len(windows)
        if measure == "umass":
            scores.append(log((both + 1) / a))
        elif both in (0, n):
            scores.append(1 if both else -1)
        else:
            scores.append(log(both * n / (a * b)) / -log(both / n))
    return np.mean(scores)


@given(
    documents=st.lists(st.lists(st.sampled_from("abcdef"), max_size=12), max_size=8),
    measure=st.sampled_from(["npmi", "umass"]),
    window=st.sampled_from([None, 2, 3, 7, 100]),
)
def test_coherence_equals_a_plain_count(documents, measure, window):
    documents = [*documents, list("abcde")]
    topics = [list("cab"), list("edba")]
    found = wu.coherence(topics, wu.Corpus.from_tokens(documents), measure=measure, window=window)
    expected = [plain_coherence(terms, documents, measure, window) for terms in topics]
    assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(("measure", "worst"), [("npmi", -1), ("umass", log(1 / 3))])
def test_a_missing_word_lowers_coherence_and_is_not_nan(measure, worst):
    corpus = wu.Corpus.from_tokens([["a", "b"], ["a", "b"], ["c"]])
    with pytest.warns(wu.WordurnWarning, match="lacks 2 of the terms, such as 'x'"):
        scores = wu.coherence([["a", "b"], ["x", "a", "b"], ["x", "y"]], corpus, measure=measure)
    assert scores[0] > scores[1] > scores[2] == pytest.approx(worst)


def test_a_fit_is_scored_on_a_reference_that_lacks_its_words(fit):
    with pytest.warns(wu.WordurnWarning, match="lacks"):
        scores = fit.coherence([" ".join(THEMES["sea"]), "barn"], top=4)
    assert scores.pop(topic_of(fit, "sea")) == pytest.approx(1)
    assert (scores == -1).all()


@pytest.mark.parametrize("window", [None, 5])
@pytest.mark.parametrize("measure", ["npmi", "umass"])
def test_coherence_does_not_change_with_the_other_topics(fit, measure, window):
    together = fit.coherence(measure=measure, window=window)
    for topic, terms in fit.topics()["terms"].items():
        alone = wu.coherence([terms], fit.corpus, measure=measure, window=window)
        assert alone[0] == together[topic]


def test_windows_are_refused_for_counts():
    corpus = wu.Corpus.from_counts(np.ones((40, 40)))
    with pytest.raises(wu.InputError, match="order of words"):
        wu.coherence([["1", "2"]], corpus, window=10)


def test_exclusivity_and_diversity(fit):
    shares = fit.phi / fit.phi.sum()
    expected = [shares.loc[k, terms].mean() for k, terms in fit.topics(top=8)["terms"].items()]
    assert_allclose(fit.exclusivity(top=8), expected)
    assert fit.diversity(top=4) == 1
    assert fit.diversity(top=19) == pytest.approx(1 / 3)


def test_variation_of_information(fit):
    from sklearn.metrics import mutual_info_score

    assert fit.variation_of_information("theme", hard=True) == pytest.approx(0, abs=1e-12)
    years, theta = fit.corpus.metadata["year"].drop("d5"), fit.theta.drop("d5")
    topics = theta.idxmax(axis=1)
    nats = sum(entropy(labels.value_counts()) for labels in (years, topics))
    nats -= 2 * mutual_info_score(years, topics)
    assert fit.variation_of_information("year", hard=True) == pytest.approx(nats / log(2))
    joint = theta.groupby(years).sum().to_numpy() / len(theta)
    bits = joint.sum(1) @ entropy(joint, base=2, axis=1) + joint.sum(0) @ entropy(joint, base=2)
    assert fit.variation_of_information("year") == pytest.approx(bits)


@pytest.mark.parametrize(
    ("name", "oracle"),
    [("js", lambda p, q: jensenshannon(p, q, 2) ** 2), ("kl", lambda p, q: entropy(p, q, 2))],
)
def test_divergences_are_those_of_scipy(fit, name, oracle):
    near = fit.similar_documents("d0", top=None, divergence=name)
    assert len(near) == 58
    assert set(near["theme"][:19]) == {"sea"}
    expected = [oracle(fit.theta.loc["d0"], fit.theta.loc[other]) for other in near.index]
    assert_allclose(near["divergence"], expected, atol=1e-12)

    terms = fit.similar_terms("Ship", top=None, divergence=name)
    assert set(terms.index[:5]) == set(THEMES["sea"][1:])
    joint = fit.phi.mul(fit.topics()["share"], axis=0)
    expected = [oracle(joint["ship"], joint[other]) for other in terms.index]
    assert_allclose(terms["divergence"], expected, atol=1e-12)


def test_search_gives_precision_and_recall(fit):
    at_sea = fit.corpus.metadata["theme"] == "sea"
    with pytest.warns(wu.WordurnWarning, match="skipped: 1"):
        found = fit.search("Ship, tide and", top=25, relevant=at_sea[::-1])
    assert_allclose(found["precision"].iloc[[0, 19, 24]], [1, 1, 20 / 25])
    assert_allclose(found["recall"].iloc[[0, 19, 24]], [1 / 20, 1, 1])
    by_ids = fit.search(["ship", "tide"], top=25, relevant=at_sea.index[at_sea])
    pd.testing.assert_frame_equal(by_ids, found)
