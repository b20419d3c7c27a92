"""Effects, clusters and seeds in the page, against the fit's own tables."""

import numpy as np
import pandas as pd
import pytest
from answers.samples import sample
from effects.studies import authors, topic_of
from numpy.testing import assert_allclose
from page.reader import PAGES, data_of, figures, pick, saved_table, saved_words, texts, visit

import wordurn as wu
from wordurn._cli import main

BRIEF = {"chains": 2, "tune": 40, "draws": 10, "thin": 1, "init": "random"}
BOUNDS = ["lower", "upper"]


@pytest.fixture(scope="module")
def personal():
    """No effect of party, and six authors who differ much. One of them is a wing alone."""
    corpus = authors(2, spread=1.0, n_authors=6, each=60)
    wings = corpus.metadata["author"].map({"a0": "lone", "a1": "left", "a2": "left"})
    metadata = corpus.metadata.assign(wing=wings.fillna("right"))
    return sample(3, wu.Corpus.from_tokens(corpus.to_tokens(), metadata=metadata), **BRIEF)


def assert_same(saved, expected, columns):
    assert_allclose(saved.loc[expected.index, columns], expected[columns], atol=1e-5)


# Effects


def test_a_joint_fit_shows_its_own_contrasts_and_trends(page, tmp_path):
    model = wu.LDA(3, prevalence="party * date + (1|author)")
    fit = sample(model, authors(1, effect=1.5), **BRIEF)
    effects, raised = fit.effects(), topic_of(fit, 0)
    path = fit.report(tmp_path / "page.html", by=[])
    visit(page, path, "effects")
    assert texts(page, "#regression li") == list(effects.notes)
    for level, baseline in "DR", "RD":
        pick(page, "Compare", f"{level} less {baseline}")
        expected = effects.contrast("party", level, baseline)
        saved = saved_table(page, "#contrast", index_col="topic")
        assert_same(saved, expected, ["difference", *BOUNDS])
        assert set(saved["note"]) == {" ".join(effects.notes)}
    drawn = texts(page, "#contrast .entry title")[-1]
    assert drawn.startswith(str(raised))
    assert_allclose(figures(drawn), 100 * expected.loc[raised].iloc[:3].astype(float), atol=0.06)
    assert effects.notes[0] in saved_words(page, "#contrast")

    pick(page, "Effect of", "date")
    saved = saved_table(page, "#contrast", index_col="topic")
    expected = effects.contrast("date", *saved[["level", "baseline"]].iloc[0])
    assert_same(saved, expected, ["difference", *BOUNDS])
    visit(page, path, "topics/2?effect=date")
    for option, columns in ("each party", ["date", "party"]), ("all documents", ["date"]):
        pick(page, "Curves for", option)
        assert page.locator("#expected .band").count() == len(columns)
        saved = saved_table(page, "#expected")
        expected = effects.predict(saved[columns]).xs(2, level="topic")
        assert_same(saved, expected, ["proportion", *BOUNDS])
    assert {"2005", "2010", "2015"} <= set(texts(page, "#expected svg text"))


def test_any_fit_shows_a_formula_with_its_warnings(personal, page, tmp_path, capsys):
    personal.save(tmp_path / "fit.nc")
    command = ["report", str(tmp_path / "fit.nc"), "--out", str(path := tmp_path / "page.html")]
    assert main([*command, "--effects", "party + year"]) == 0
    assert "'author'" in capsys.readouterr().err
    for address, section in ("effects", "#contrast"), ("topics/0", "#expected"):
        visit(page, path, address)
        for words in page.inner_text(section), saved_words(page, section):
            assert "6 clusters" in words

    assert main([*command, "--effects", "wing + (1|author)"]) == 0
    page.reload()
    visit(page, path, "effects")
    assert page.input_value("[data-control=Compare]") == "left less right"
    pick(page, "Compare", "left less lone")
    assert page.locator("#contrast p.warning").count() == 1
    assert "rests on a single 'author'" in page.inner_text("#contrast p.warning")
    assert saved_table(page, "#contrast")[BOUNDS].isna().all(axis=None)
    assert page.locator("#contrast .curve").count() == 0
    pick(page, "Compare", "right less left")
    assert page.locator("#contrast p.warning").count() == 0
    expected = personal.effects("wing + (1|author)").contrast("wing", "right", "left")
    assert_same(saved_table(page, "#contrast", index_col="topic"), expected, BOUNDS)


def test_columns_are_compared_to_suit_their_values(tmp_path):
    numbers = np.arange(400)
    metadata = {
        "flag": numbers % 7 < 3,
        "year": 1900 + numbers % 50,
        "rare": (numbers < 9) * numbers,
    }
    fit = sample(2, wu.Corpus.from_counts(np.ones((400, 2)), metadata=metadata), **BRIEF)
    assert data_of(fit.report(tmp_path / "a.html", by=[]))["effects"] is None
    path = fit.report(tmp_path / "a.html", by=[], effects="flag + C(year) + rare")
    flag, year, rare = data_of(path)["effects"]["columns"]
    assert [one["ends"] for one in flag["contrasts"] + rare["contrasts"]] == [
        ["False", "True"],
        ["8", "0"],
    ]
    assert (year["kind"], year["leftOut"], len(year["contrasts"])) == ("levels", 10, 39)


@pytest.mark.parametrize(
    ("formula", "message"), [("prty", "Is it 'party'?"), ("(1|author)", "no column to compare")]
)
def test_a_wrong_formula_is_refused_before_sampling(formula, message, tmp_path, capsys):
    table = pd.DataFrame({"text": "ship sail", "party": [*"DR" * 3], "author": [*"abcdef"]})
    table.to_csv(source := tmp_path / "texts.csv", index=False)
    files = [str(source), "--out", str(tmp_path / "a.html"), "--save", str(tmp_path / "fit.nc")]
    assert main(["report", *files, "--topics", "2", "--effects", formula]) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [source]


# Clusters


def test_prevalence_allows_for_a_nested_column_unless_told_not_to(personal, page, tmp_path):
    path = personal.report(tmp_path / "page.html", by=["year", "party", "wing"])
    visit(page, path, "groups")
    assert page.locator("p.warning").count() == 0
    pick(page, "By", "party")
    views = ("topics/0", "#prevalence"), ("groups", "#group-chart"), ("groups", "#group-table")
    expected = personal.prevalence("party")
    for address, section in views:
        visit(page, path, f"{address}?{page.url.partition('?')[2]}")
        saved = saved_table(page, section, index_col=["party", "topic"])
        assert_same(expected, saved, ["prevalence", *BOUNDS])
        assert set(saved["interval_of"]) == {"clusters of author"}

    pick(page, "Intervals of", "their population")
    for address, section in views:
        visit(page, path, f"{address}?{page.url.partition('?')[2]}")
        warning = page.inner_text(f"{section} p.warning")
        assert "they are no finding about party" in warning
        assert set(saved_table(page, section)["note"]) == {warning}
    assert warning in saved_words(page, "#group-chart")

    pick(page, "By", "wing")
    pick(page, "Intervals of", "clusters of author")
    assert "has no interval: lone." in page.inner_text("p.warning")
    assert page.locator("#group-chart .entry .curve").count() == 2 * 3
    assert set(texts(page, "td[data-column=lone] small")) == {"no interval"}


def test_a_band_stops_at_a_period_of_one_cluster(page, tmp_path):
    terms = np.repeat([0, 0, 1, 1, 2, 3, 3, 4, 5, 5, 6, 6], 25)
    corpus = authors(2, spread=1.0)
    corpus = wu.Corpus.from_tokens(corpus.to_tokens(), metadata=corpus.metadata.assign(term=terms))
    visit(page, sample(3, corpus, **BRIEF).report(tmp_path / "a.html", by="term"), "topics/0")
    assert "has no interval: 2, 4." in page.inner_text("#prevalence p.warning")
    bands = page.locator("#prevalence polygon").all()
    assert [len(band.get_attribute("points").split()) for band in bands] == [4, 2, 4]


def test_export_takes_clusters(personal, tmp_path, capsys):
    personal.save(tmp_path / "fit.nc")
    command = ["export", str(tmp_path / "fit.nc"), "--out", str(tmp_path), "--table", "topics"]
    assert main([*command, "--by", "party", "--cluster", "author"]) == 0
    assert "Warning" not in capsys.readouterr().err
    saved = pd.read_csv(tmp_path / "prevalence.csv", index_col=["party", "topic"])
    assert_same(saved, personal.prevalence("party", cluster="author"), [*BOUNDS, "clusters"])
    assert main([*command, "--cluster", "author"]) == 2
    assert "need --by" in capsys.readouterr().err


# Seeds

# Where a name shows without its caveat: cut off by its box, or never given.
BARE = """(name) => [...document.querySelectorAll("main :is(span, option, text, title):not(:has(*))")]
    .filter((one) => one.textContent.includes(name))
    .filter((one) => one.scrollWidth > one.clientWidth + 1 && one.tagName === "SPAN" || !/†|did not take/.test(one.textContent))
    .map((one) => one.outerHTML)"""  # noqa: E501


def test_seeds_that_did_not_take_say_so_wherever_the_name_is(page, tmp_path):
    rng, weights = np.random.default_rng(1), 1 / np.arange(5, 105)
    documents = [
        [f"w{number % 3}_{term}" for term in rng.choice(100, 40, p=weights / weights.sum())]
        + ["stray"] * (number < 29)
        for number in range(240)
    ]
    name = "Straying far and wide from what the documents say"
    model = wu.LDA(3, seed_words={name: ["stray"], "first": ["w0_0", "w0_1"]}, seed_strength=300)
    corpus = wu.Corpus.from_tokens(documents, metadata={"party": [*"DR" * 120]})
    fit = sample(model, corpus, **BRIEF | {"init": "search"})
    path, best = fit.report(tmp_path / "a.html", effects="party"), fit.theta[0].idxmax()
    page.set_viewport_size({"width": 360, "height": 740})
    for address in [*PAGES, "topics/0", f"document/{best}", "term/stray"]:
        visit(page, path, address)
        assert page.evaluate(BARE, name[:6]) == [], address
        assert "did not take" in page.text_content("main") or address == "document/0"

    visit(page, path, "topics/0")
    assert page.inner_text(".detail p.warning") == fit.diagnostics().findings[1]
    assert "the prior's doing" in saved_words(page, "#terms")
    assert set(saved_table(page, "#terms")["name"]) == {f"{name} [seeds did not take]"}
    assert texts(page, "#terms a")[0] == "stray"
    page.get_by_label("Name of topic 0", exact=True).fill("other")
    page.keyboard.press("Enter")
    assert page.inner_text(".title [data-label]").startswith("other: w")
    visit(page, path, "topics/1")
    assert "did not take" not in page.inner_text(".title") + page.inner_text("#terms")
    expected = fit.diagnostics().seeds.loc[1]
    saved = saved_table(page, "#seeds", index_col="term")
    assert_allclose(saved[expected.columns], expected)
