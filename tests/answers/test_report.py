"""The report, as a reader uses it in Chromium."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from answers.samples import THEMES, sample, topic_of

import wordurn as wu
from wordurn._cli import main
from wordurn._topics.page import documents as page_documents
from wordurn._topics.page.topic_map import topic_map

PAGES = [
    "topics",
    "topics/1",
    "map",
    "groups",
    "documents",
    "document/0",
    "search/w",
    "diagnostics",
]


@pytest.fixture
def page(browser):
    """A page that fails the test if it logs an error or asks for anything but a local file."""
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
    yield page
    page.close()
    assert faults == []


def visit(page, path, address):
    page.goto(f"{path.as_uri()}#{address}")
    page.wait_for_selector(f"main[data-page={address.split('/')[0]}]")
    assert not re.search(r"\[object |undefined|NaN|null", page.inner_html("main")), address


def data_of(path):
    return json.loads(re.search(r'json">(.*?)</script>', path.read_text(), re.DOTALL)[1])


def test_a_reader_goes_from_a_topic_to_a_coloured_document(fit, page, tmp_path):
    law = topic_of(fit, "law")
    visit(page, fit.report(tmp_path / "page.html"), "map")
    page.click(f".map a[href='#topics/{law}']")
    page.wait_for_selector("#terms")
    table = fit.topic_terms(law, top=15)
    assert page.locator("#terms a").all_inner_texts() == list(table.loc[law].index)
    figures = re.findall(r"[\d.]+", page.get_attribute("#terms .bars > div", "title"))
    assert figures == [f"{100 * value:.1f}" for value in table.iloc[0, 1:4]]

    page.fill("#terms input", "0")
    assert page.locator("#terms a").all_inner_texts() == fit.topics(top=15, relevance=0).terms[law]
    assert page.inner_text("#prevalence .bars .clip") == "law"
    page.select_option("#prevalence select", label="year")
    page.wait_for_selector("#prevalence circle")
    assert page.locator("#prevalence circle").count() == 12

    page.click("a[href^='#document/']")
    page.wait_for_selector(".text")
    best = fit.top_documents(law).index[0][1]
    assert page.inner_text(".text") == fit.corpus.texts[fit.corpus.ids.get_loc(best)]
    marked = page.locator(f"mark[data-topic='{law}']").all_inner_texts()
    assert [word for word in marked if word != "common"] == fit.word_topics(best).term[:20].tolist()
    page.click("mark")
    assert THEMES["law"][0] in page.inner_text(".picked")


def test_search(fit, page, tmp_path):
    visit(page, fit.report(tmp_path / "page.html"), "topics")
    page.fill("#search", "Harbour")
    page.wait_for_selector("main[data-page=search]")
    assert page.inner_text("a[href^='#topics/'] .chip") == str(topic_of(fit, "sea"))
    holding = sum("harbour" in text for text in fit.corpus.texts)
    assert page.locator("main h2").all_inner_texts() == ["1 term", f"{holding} documents"]


def test_text_stays_text(page, tmp_path):
    markup = "</script><!--<b id=made>&amp;{{7*7}}'\""
    texts = [f"😀𠮷 {markup} apple pear", "pear 😀 apple"] * 2
    corpus = wu.Corpus.from_texts(
        texts,
        ids=[markup, "b", "c", "d"],
        metadata={markup: [markup, "x"] * 2},
        tokenizer=str.split,
    )
    fit = sample(wu.LDA(2, seed_words={markup: ["apple"]}), corpus, draws=3)
    path = fit.report(tmp_path / "page.html", title=markup)
    for address in [*PAGES, "search/%3Cb%20id%3Dmade%3E", "document/0"]:
        visit(page, path, address)
        assert page.locator("#made").count() == 0
    assert page.title() == page.inner_text("h1") == markup
    assert page.text_content(".text") == texts[0]
    assert page.locator("mark").all_inner_texts() == corpus.to_tokens()[0]


def test_two_hundred_topics_on_a_phone(page, tmp_path):
    model = wu.LDA(200)
    counts = model.simulate(600, 20, 500, random_seed=1).corpus.to_counts()
    metadata = {"long name " * 9: np.arange(600) % 50, "kind": ["a" * 300, "b"] * 300}
    fit = sample(model, wu.Corpus.from_counts(counts, metadata=metadata), chains=2, draws=2, tune=9)
    path = fit.report(tmp_path / "page.html")
    page.set_viewport_size({"width": 360, "height": 740})
    for address in PAGES:
        visit(page, path, address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
    visit(page, path, "topics")
    assert not page.is_visible(".detail")
    page.click(".list a[href='#topics/199']")
    page.wait_for_selector(".opened")
    assert page.inner_text(".detail .chip") == "199"
    assert not page.is_visible(".list")
    x, y, radius = np.array([topic["circle"] for topic in data_of(path)["topics"]]).T
    room = np.hypot(x - x[:, None], y - y[:, None]) - radius - radius[:, None]
    assert room[np.triu_indices(200, 1)].min() > 0


def test_one_command_takes_chinese_abstracts_to_a_report(corpora, page, tmp_path):
    source, path = corpora / "chinese" / "csl_abstracts.csv", tmp_path / "page.html"
    quick = ["--tune", "100", "--draws", "5", "--seed", "1", "--cores", "1", "--no-progressbar"]
    assert main(["report", str(source), "--topics", "13", "--out", str(path), *quick]) == 0
    visit(page, path, "topics")
    page.fill("#search", "治疗患者")
    page.wait_for_selector("main[data-page=search]")
    assert page.locator("a[href^='#document/']").count() == 15
    page.click("a[href^='#topics/']")
    page.wait_for_selector("#terms")
    assert {"治疗", "患者", "临床"} <= set(page.locator("#terms a").all_inner_texts())
    assert page.inner_text("#prevalence .bars .clip") == "医学"
    page.click("a[href^='#document/']")
    page.wait_for_selector("mark")
    assert "治疗" in page.locator("mark").all_inner_texts()


def test_the_map_puts_like_topics_together():
    phi = np.random.default_rng(0).dirichlet(np.ones(30), 12) * 0.05
    phi += np.kron(np.eye(3), np.ones((4, 10))) * 0.095
    centres = topic_map(phi, np.full(12, 1 / 12)).centres.reshape(3, 4, 2)
    distances = np.linalg.norm(centres[:, :, None] - centres.mean(axis=1), axis=3)
    assert (distances.argmin(axis=2) == np.arange(3)[:, None]).all()


def test_the_page_is_bounded_and_keeps_the_best_documents(fit, tmp_path, monkeypatch):
    monkeypatch.setattr(page_documents, "MOST_LISTED", 40)
    documents = data_of(fit.report(tmp_path / "page.html", max_characters=600))["documents"]
    assert len(documents["ids"]) == 40
    assert sum(len(text[0]) for text in documents["texts"] if text) == 600
    for topic, (places, _) in enumerate(documents["best"]):
        assert documents["ids"][places[0]] == fit.top_documents(topic).index[0][1]
        assert documents["texts"][places[0]]
    assert not any(data_of(fit.report(tmp_path / "a.html", max_characters=0))["documents"]["texts"])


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
    charts = {chart["name"]: chart for chart in data_of(fit.report(tmp_path / "a.html"))["groups"]}
    assert {name: (chart["labels"][0], chart["labels"][-1]) for name, chart in charts.items()} == {
        "year": ("1800–1804", "(missing)"),
        "day": ("2019-12-30", "2020-07-13"),
        "flag": ("False", "(missing)"),
        "author": ("a0", "(20 others)"),
    }
    assert all(sum(chart["sizes"]) == 200 for chart in charts.values())
