"""Search, in Chromium."""

import numpy as np
import pandas as pd
import pytest
from page.reader import (
    DOCUMENT,
    follow,
    numbers,
    saved_table,
    search,
    texts,
    type_name,
    visit,
)

PHRASE, APART = "1 document with the phrase", "1 document with the words apart"


@pytest.mark.parametrize(
    ("query", "results", "highlighted"),
    [
        ("art", {"1 document": ["gallery"]}, ["Art"]),
        ("(art?)", {"1 document": ["gallery"]}, ["Art"]),
        ('"six nations"', {"1 document": ["match"]}, ["Six Nations"]),
        ("six-nations", {"1 document": ["match"]}, ["Six Nations"]),
        ("“red card” decided", {"1 document": ["match"]}, ["red\ncard", "decided"]),
        ("part*", {"1 document": ["politics"]}, ["party", "part"]),
        ("started, in part.", {PHRASE: ["politics"]}, ["started, in part"]),
        ("final café isn't", {PHRASE: ["print"]}, ["ﬁnal CAFE\u0301 isn’t"]),
        ("red card", {PHRASE: ["match"], APART: ["greeting"]}, ["red\ncard", "card", "red"]),
    ],
)
def test_search_finds_whole_words_and_phrases(query, results, highlighted, report, page):
    assert search(page, report, query) == results
    assert texts(page, ".found") == highlighted
    follow(page, DOCUMENT)
    assert texts(page, ".text .found")[0] == highlighted[0]


def test_search_says_when_nothing_matches(report, page):
    for query in "arty", '"card red"', "(*[", "*":
        assert search(page, report, query) == {}
        assert texts(page, "main h2") == ["Nothing matches"]
    page.fill("#search", "SAID")
    page.wait_for_selector(".results")
    assert texts(page, "main h2") == ["Topics of the matches", "1,300 documents", "1 term"]


@pytest.mark.parametrize(
    ("query", "subject"),
    [
        ('"six nations"', "rugby"),
        ("red card", "rugby"),
        ("rugby?", "rugby"),
        ('"it is what it is"', "rugby"),
        ("e-mail", "credit"),
        ("nations", "treaty"),
    ],
)
def test_search_gives_the_topics_of_the_matches(query, subject, desks, desks_report, page):
    search(page, desks_report, query)
    assert numbers(page, "#match-topics")[0] == desks.phi[subject].idxmax()


def test_the_shares_of_the_matches_are_those_of_their_passages(desks, desks_report, page):
    search(page, desks_report, "card")
    passages = []
    for place, tokens in enumerate(desks.corpus.to_tokens()):
        likeliest = (desks.phi[tokens].T * desks.theta.iloc[place]).idxmax(axis=1)
        near = (
            likeliest[max(n - 10, 0) : n + 11] for n in np.flatnonzero(likeliest.index == "card")
        )
        passages += [topics.value_counts(normalize=True) for topics in near]
    expected = pd.concat(passages).groupby(level=0).sum() / len(passages)
    saved = saved_table(page, "#match-topics", index_col="topic")["share"]
    assert saved.to_dict() == pytest.approx(expected.to_dict(), abs=1e-4)
    assert len(saved) > 1


def test_hits_in_texts_in_ids_and_in_names_are_told_apart(desks_report, page):
    visit(page, desks_report, "names")
    type_name(page, 2, "Winter sport")
    found = search(page, desks_report, "sport")
    assert list(found) == ["1 document", "20 documents by id or metadata"]
    assert found["1 document"] == ["world/0"]
    assert numbers(page, "#named") == [2]
    assert list(search(page, desks_report, "sport card")) == ["8 documents by id or metadata"]


def test_a_page_with_cut_text_says_what_it_cannot_see(desks, page, tmp_path):
    best = desks.corpus.ids.get_loc(desks.theta[0].idxmax())
    path = desks.report(tmp_path / "a.html", max_characters=100)
    assert search(page, path, "mortgage ceasefire") == {}
    assert (
        "whole text of 0 of the 85 documents, and the opening of 1" in texts(page, "p.warning")[0]
    )
    visit(page, path, f"document/{best}")
    text = desks.corpus.texts[best]
    assert page.text_content(".text") == text[:100]
    assert f"the last {len(text) - 100} characters" in page.inner_text("p.warning")
    marks = texts(page, "mark")
    assert marks == desks.corpus.to_tokens()[best][: len(marks)]
    assert len(marks) >= len(text[:100].split()) - 1
    visit(page, path, f"document/{(best + 1) % 85}")
    assert "does not hold the document's text" in page.inner_text("main")
