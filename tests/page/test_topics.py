"""What the page says of topics: which are reliable, their best documents and their correlations."""

import signal
from dataclasses import replace

import numpy as np
import pytest
from answers.samples import sample, themed_corpus
from numpy.testing import assert_allclose
from page.reader import (
    PAGES,
    data_of,
    figures,
    follow,
    numbers,
    pick,
    saved_table,
    saved_words,
    texts,
    visit,
)

import wordurn as wu
from wordurn._topics.page import correlations

NUMBERS = "main .chip, .bubble .number, #group-chart a, #contrast a, #correlations a"


def test_an_unreliable_topic_that_every_chain_found_is_marked_alike(page, tmp_path):
    fit = sample(3, themed_corpus(), chains=4, draws=5, init="search")
    stability = fit._fitted.stability
    assert (stability.chains.tolist(), stability.reliable.all()) == ([4, 4, 4], True)
    vars(fit._fitted)["stability"] = replace(stability, reliable=np.array([True, False, True]))
    path, marked = fit.report(tmp_path / "a.html", effects="theme"), set()
    for address in [*PAGES, "search/common", "term/common", "correlations/0"]:
        visit(page, path, address)
        shown = {text.split()[0] for text in texts(page, NUMBERS)}
        assert shown <= {"0", "1?", "2"}, address
        if "1?" in shown:
            marked.add(address)
    assert marked >= {"topics", "map", "groups", "effects", "documents", "names", "diagnostics"}
    visit(page, path, "map")
    assert texts(page, ".bubble.doubtful .number") == ["1?"]
    assert "A topic with ? is not reliable" in saved_words(page, ".map")
    for topic, warnings in (0, []), (1, ["Not reliable"]):
        visit(page, path, f"topics/{topic}")
        assert [text[:12] for text in texts(page, ".detail > section p.warning")] == warnings


def test_a_run_that_was_cut_short_says_so_on_every_view(page, tmp_path, before_each_round):
    before_each_round(lambda sweep: sweep == 20 and signal.raise_signal(signal.SIGINT))
    with pytest.warns(wu.WordurnWarning, match="Interrupted"):
        path = sample(3, themed_corpus(), chains=2).report(tmp_path / "a.html")
    for address in "map", "diagnostics", "topics/0":
        visit(page, path, address)
        assert "cut short after 21 of 100 tuning sweeps" in page.inner_text("header .warning")
    assert texts(page, ".list .chip") == ["0?", "1?", "2?"]
    assert "cut short" in saved_words(page, "#terms")


def test_a_topics_best_documents_are_each_there_once(desks, desks_report, page):
    topic = desks.phi["rugby"].idxmax()
    ranked = desks.theta[topic].sort_values(ascending=False, kind="stable").index
    assert all(name.startswith("wire") for name in ranked[:25])
    visit(page, desks_report, f"topics/{topic}")
    best = saved_table(page, "section:has(h2:text('Best documents'))")["document"]
    assert best.tolist() == [ranked[0], *ranked[25:34]]


def test_correlations_are_the_fits(desks, desks_report, page):
    expected = desks.correlations().sort_values("correlation", ascending=False)
    columns = ["correlation", "lower", "upper", "unrelated"]
    visit(page, desks_report, "correlations")
    saved = saved_table(page, "#correlations", index_col=["topic", "other"])
    assert saved.index.equals(expected.index)
    assert_allclose(saved[columns], expected[columns], atol=5e-4)
    pick(page, "First", "lowest")
    drawn = figures(texts(page, ".entry title")[0])
    assert_allclose(drawn, expected[columns[:3]].iloc[-1], atol=6e-3)
    first, second = expected.index[0]
    visit(page, desks_report, f"topics/{second}")
    assert numbers(page, "#correlated")[0] == first
    follow(page, "#correlated .more a")
    assert saved_table(page, "#correlations")["other"].tolist()[0] == first


def test_a_larger_fits_correlations_take_fewer_draws(news, report, page, tmp_path, monkeypatch):
    """Under independent draws, a 90% interval is 3.3 standard deviations wide.

    A sample of half the documents adds twice the variance of a draw.
    """
    expected = news.correlations()
    spread = (expected["upper"] - expected["lower"]).to_numpy() / 3.3
    monkeypatch.setattr(correlations, "_LARGE", 0)
    monkeypatch.setattr(correlations, "_LEAST_SAMPLE", 1305 // 2)
    large = news.report(tmp_path / "a.html", by=[], max_characters=0)
    for path, n_draws in (report, 40), (large, 8 / 3):
        pairs = np.array(data_of(path)["correlations"], float)
        assert (abs(pairs[:, 2] - expected["correlation"]) < 5 * spread / n_draws**0.5 + 5e-4).all()
    visit(page, large, "correlations")
    assert page.locator(".entry .curve").count() == 0
    assert "the page has too few draws for" in page.inner_text("figcaption")


def test_every_topics_trend_is_drawn_with_its_band(news, report, page):
    visit(page, report, "groups?by=year")
    assert page.locator(".panel .band").count() == 12
    drawn = [figures(text) for text in texts(page, ".panel >> nth=3 >> title")]
    assert_allclose(
        drawn, 100 * news.prevalence("year").xs(3, level="topic").iloc[:, :3], atol=0.06
    )
