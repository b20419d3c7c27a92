"""What only a fit of many topics meets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment

import wordurn as wu
from wordurn._core import memory
from wordurn._posterior.consensus import best_matches


def test_topics_too_many_to_align_are_refused_before_sampling(sample, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    with pytest.raises(wu.InputError, match="fewer chains, draws or topics"):
        sample(20_000, init="random")


@pytest.mark.parametrize("n_classes", [1, 3])
def test_unused_topics_leave_the_best_matching_as_good(n_classes):
    rng = np.random.default_rng(0)
    scores = rng.random((20, 30, 30)) * (rng.random((20, 30, 1)) < np.linspace(0, 1, 30)[:, None])
    scores[0], classes = 0, rng.integers(n_classes, size=30)
    for table, match in zip(scores, best_matches(scores, classes), strict=True):
        assert sorted(match) == list(range(30))
        assert (classes[match] == classes).all()
        best = linear_sum_assignment(table - 100 * (classes[:, None] != classes), maximize=True)
        assert table[np.arange(30), match].sum() == pytest.approx(table[best].sum())


@pytest.mark.filterwarnings("error")
def test_over_a_hundred_topics_are_exported_without_a_warning(sample):
    (path,) = sample(120, init="random").export("tables", tables="documents")
    assert pd.read_csv(path).filter(regex=r"topic_\d").shape == (20, 120)


@pytest.mark.parametrize(
    "call",
    [
        lambda fit: fit.topics(prob=2),
        lambda fit: fit.topics(relevance=2),
        lambda fit: fit.topic_terms(top=0),
        lambda fit: fit.top_documents(excerpt=-1),
        lambda fit: fit.word_topics(0, top=0),
        lambda fit: fit.document_topics(prob=2),
        lambda fit: fit.export("tables", format="xls"),
        lambda fit: fit.report("page.html", by=["year", "month"]),
    ],
)
def test_options_are_checked_before_any_draw_is_read(fit, call):
    bound, unreadable = fit._fitted.bound, replace(fit._posterior.trace, packed=None)
    fresh = wu.Fit(bound, bound.posterior(unreadable).unaligned())
    with pytest.raises(wu.InputError):
        call(fresh)
