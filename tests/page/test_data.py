"""What goes into a report."""

import numpy as np
import pandas as pd
from answers.samples import sample
from page.reader import data_of, documents_of

import wordurn as wu
from wordurn._topics.page import documents as page_documents
from wordurn._topics.page.topic_map import topic_map


def test_the_map_puts_like_topics_together():
    phi = np.random.default_rng(0).dirichlet(np.ones(30), 12) * 0.05
    phi += np.kron(np.eye(3), np.ones((4, 10))) * 0.095
    centres = topic_map(phi, np.full(12, 1 / 12)).centres.reshape(3, 4, 2)
    distances = np.linalg.norm(centres[:, :, None] - centres.mean(axis=1), axis=3)
    assert (distances.argmin(axis=2) == np.arange(3)[:, None]).all()


def test_the_page_is_bounded_and_keeps_the_best_documents(news, tmp_path, monkeypatch):
    monkeypatch.setattr(page_documents, "MOST_LISTED", 200)
    documents = documents_of(news.report(tmp_path / "page.html", by=[], max_characters=12_500))
    assert len(documents["ids"]) == 200
    assert sum(map(len, documents["texts"])) == 12_500
    for topic, document in news.top_documents(top=1, excerpt=0).index:
        place = documents["best"][topic][0][0]
        assert documents["ids"][place] == document
        assert documents["texts"][place]
    bare = documents_of(news.report(tmp_path / "bare.html", by=[], max_characters=0))
    assert not any(bare["texts"])
    assert bare["offsets"][-1] == 0


def test_columns_are_grouped_to_suit_their_values(tmp_path):
    numbers = np.arange(200)
    metadata = {
        "title": [f"t{number}" for number in numbers],
        "constant": 1,
        "row": numbers,
        "year": pd.array([None, *(1801 + numbers[1:])], "Int64"),
        "day": pd.date_range("2020-01-01", periods=200, tz="Asia/Tokyo"),
        "flag": pd.array([True, False, None, True] * 50),
        "author": [f"a{number % 60}" for number in numbers],
    }
    fit = sample(2, wu.Corpus.from_counts(np.ones((200, 2)), metadata=metadata), draws=2)

    def ends(**options):
        charts = data_of(fit.report(tmp_path / "a.html", **options))["groups"]
        assert all(sum(chart["sizes"]) == 200 for chart in charts)
        return {chart["name"]: (chart["labels"][0], chart["labels"][-1]) for chart in charts}

    assert ends() == {
        "year": ("1800–1804", "(missing)"),
        "day": ("week of 2019-12-30", "week of 2020-07-13"),
        "flag": ("False", "(missing)"),
    }
    assert dict(documents_of(tmp_path / "a.html")["columns"])["year"][:2] == ["", "1802"]
    assert ends(by=["author", "row"]) == {
        "author": ("a0", "(20 others)"),
        "row": ("0–4", "195–199"),
    }
