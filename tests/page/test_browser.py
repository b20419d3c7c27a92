"""The report, as a reader uses it in Chromium."""

import io
import re
from itertools import combinations
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from answers.samples import THEMES, sample, themed_corpus, topic_of
from matplotlib.image import imread
from numpy.testing import assert_allclose
from page.reader import (
    DOCUMENT,
    PAGES,
    data_of,
    figures,
    follow,
    numbers,
    pick,
    save,
    saved_table,
    search,
    settle,
    texts,
    type_name,
    visit,
)

import wordurn as wu
from wordurn._cli import main

# Topics and documents


def test_a_reader_goes_from_a_topic_to_a_coloured_document(news, report, page):
    visit(page, report, "map")
    follow(page, ".map a[href='#topics/2']")
    table = news.topic_terms(2, top=15, relevance=0.6)
    assert texts(page, "#terms a") == list(table.loc[2].index)
    assert_allclose(figures(texts(page, "#terms title")[0]), 100 * table.iloc[0, 1:4], atol=0.06)
    page.fill("#terms [type=range]", "0")
    assert texts(page, "#terms a") == news.topics(top=15, relevance=0).terms[2]
    page.check("#terms [type=checkbox]")
    assert texts(page, "#terms a") == news.topics(top=15, relevance="frex").terms[2]

    desks = news.prevalence("desk").xs(2, level="topic")
    assert texts(page, "#prevalence .entry title")[0].split()[0] == desks["prevalence"].idxmax()
    pick(page, "By", "year")
    assert page.locator("#prevalence circle").count() == 12

    follow(page, DOCUMENT)
    best = news.top_documents(2, excerpt=0).index[0][1]
    assert page.text_content(".text") == news.corpus.texts[news.corpus.ids.get_loc(best)]
    page.click("mark[data-topic='2']")
    assert numbers(page, ".picked") == [2]


def test_labels_tell_topics_apart(news, report, page):
    assert sum("said" in terms for terms in news.topics(top=8)["terms"]) >= 10
    visit(page, report, "topics")
    labels = [label.split(" · ") for label in texts(page, ".list [data-label]")]
    assert not any("said" in label[:5] for label in labels)
    assert len({label[0] for label in labels}) == 12


def test_five_million_characters_are_searchable_and_readable(news, report, page):
    assert list(search(page, report, "nevertheless")) == ["1,300 documents"]
    assert page.locator("p.warning").count() == 0
    assert search(page, report, "n1299end") == {"1 document": ["s1299"]}
    ways = set()
    for place in [news.corpus.ids.get_loc(news.top_documents(0, excerpt=0).index[0][1]), 7, 1299]:
        visit(page, report, f"document/{place}")
        assert page.text_content(".text") == news.corpus.texts[place]
        tokens = news.corpus.to_tokens()[place]
        assert texts(page, "mark") == tokens
        likeliest = (news.phi[tokens].T * news.theta.iloc[place]).idxmax(axis=1)
        shown = page.locator("mark").evaluate_all("all => all.map(one => +one.dataset.topic)")
        assert shown == likeliest.tolist()
        ways.add("spelled otherwise" in page.inner_text("main"))
    assert ways == {True, False}


def test_words_that_the_page_finds_itself_keep_their_tokens(page, tmp_path, monkeypatch):
    text = "😀 Ships sailed to New York; the ship's 治疗患者 sails."
    corpus = wu.Corpus.from_texts([text], phrases=["New York"], base_forms="stems")
    fit, marks = sample(2, corpus, chains=1, draws=2), []
    for characters in 99, 0:
        monkeypatch.setattr("wordurn._topics.page.documents.LOCATED_CHARACTERS", characters)
        visit(page, fit.report(tmp_path / f"{characters}.html"), "document/0")
        marks.append(texts(page, "mark"))
    assert marks[0] == marks[1] == ["Ships", "sailed", "New York", "ship", "治疗", "患者", "sails"]


def test_two_topics_in_a_document_have_distinct_colours(news, report, page):
    """Even those that have the same colour elsewhere, and in both of the page's schemes."""
    first, second = np.argsort(-news.theta.to_numpy(), axis=1)[:, :2].T
    place = np.flatnonzero((abs(first - second) == 8) & (np.sort(news.theta)[:, -2] > 0.2))[0]
    for scheme in "dark", "light":
        page.emulate_media(color_scheme=scheme)
        visit(page, report, f"document/{place}")
        colours = page.evaluate("""() => {
            const lab = (tag) => {
              tag.style.color = `lab(from ${getComputedStyle(tag).backgroundColor} l a b)`;
              return getComputedStyle(tag).color.match(/-?[\\d.]+/g).map(Number);
            };
            const marks = [...document.querySelectorAll("mark:not(.minor)")];
            const used = Object.fromEntries(marks.map((mark) => [mark.dataset.topic, lab(mark)]));
            const all = [0, 1, 2, 3, 4, 5, 6, 7].map((n) => (marks[0].className = `c${n}`, lab(marks[0])));
            return [used, all];
        }""")  # noqa: E501
        assert {str(first[place]), str(second[place])} <= set(colours[0])
        for some in colours[0].values(), colours[1]:
            assert min(np.linalg.norm(np.subtract(*pair)) for pair in combinations(some, 2)) > 20
        page.reload()


def test_a_term_leads_to_the_documents_that_hold_it(news, report, page):
    visit(page, report, "topics/3")
    term = texts(page, "#terms a")[1]
    follow(page, "#terms a >> nth=1")
    counts = pd.Series([tokens.count(term) for tokens in news.corpus.to_tokens()], news.corpus.ids)
    listed = saved_table(page, ".results", index_col="document")
    assert listed["count"].to_dict() == counts[counts > 0].to_dict()
    assert listed["topic"].iloc[0] == 3
    assert set(texts(page, ".found")) == {term}
    follow(page, DOCUMENT)
    assert texts(page, ".text .found") == [term] * listed["count"].iloc[0]


def test_a_declared_model_has_every_view(page, tmp_path):
    """A mixture of unigrams, whose documents have no proportions of their own."""
    import pymc as pm

    def declare(corpus):
        with pm.Model(coords={"topic": range(3), "term": corpus.vocabulary}) as model:
            share = pm.Dirichlet("share", np.ones(3), dims="topic")
            phi = pm.Dirichlet("phi", np.full(corpus.n_terms, 0.1), dims=("topic", "term"))
            z = pm.Categorical("z", share, shape=corpus.n_documents)
            pm.Categorical("w", phi[z[corpus.token_documents()]], observed=corpus.terms)
        return model

    model = wu.TopicModel(declare, theta="share", phi="phi")
    fit = sample(model, themed_corpus(), chains=2, tune=10, draws=4)
    path, sea = fit.report(tmp_path / "page.html", effects="theme"), topic_of(fit, "sea")
    for address in [*PAGES, "document/5"]:
        visit(page, path, address)
        assert "Not found" not in texts(page, "main h2")
    visit(page, path, f"topics/{sea}")
    assert set(texts(page, "#terms a")[:6]) == set(THEMES["sea"])
    assert saved_table(page, "#expected", index_col="theme").loc["sea", "proportion"] > 0.99
    follow(page, DOCUMENT)
    assert page.locator("mark").count() == page.locator(f"mark[data-topic='{sea}']").count() == 21


# Addresses and memory


@pytest.mark.parametrize(
    "address", ["topics/99", "topics/1.5", "documents/12", "document/1305", "term/x", "x", "%E0%A"]
)
def test_a_wrong_address_is_not_found(address, report, page):
    visit(page, report, address)
    assert texts(page, "main h2") == ["Not found"]


def test_back_and_reload_return_to_the_place_in_a_long_list(report, page):
    visit(page, report, "documents")
    for _ in range(2):
        page.click("button.more")
    row = page.locator(DOCUMENT).nth(75)
    row.scroll_into_view_if_needed()
    box = row.bounding_box()
    row.click()
    settle(page)
    for step in page.go_back, page.reload:
        step()
        settle(page)
        assert page.locator(DOCUMENT).count() == 90
        assert row.bounding_box() == box


# Groups and diagnostics


def test_groups_are_sortable_and_drawn_with_intervals(news, report, page):
    visit(page, report, "groups")
    pick(page, "Intervals of", "their population")
    expected = news.prevalence("desk", population=True).loc["dro"]
    order = expected.sort_values("prevalence", ascending=False)
    chart = page.text_content("#group-chart")
    page.click("#group-table button:has-text('dro')")
    assert numbers(page, "#group-table")[:2] == list(order.index[:2])
    assert page.text_content("#group-chart") == chart
    pick(page, "Group", f"dro ({order['documents'].iloc[0]})")
    drawn = [figures(text.split(": ")[1]) for text in texts(page, "#group-chart .entry title")]
    assert_allclose(drawn[:2], 100 * order.iloc[:2, :3], atol=0.06)
    assert page.locator("#group-chart .interval").count() == 12
    assert figures(page.inner_text("#group-table td[data-column=dro]")) == drawn[0]
    page.click("#group-table button:has-text('dro')")
    assert numbers(page, "#group-table")[-1] == order.index[0]

    pick(page, "By", "edition")
    assert page.locator("#group-chart .entry .curve").count() == 2 * 12
    saved = saved_table(page, "#group-table", index_col=["edition", "topic"])
    expected = news.prevalence("edition", population=True).iloc[:, :4]
    assert_allclose(saved.loc[expected.index, expected.columns], expected, atol=1e-5)


def test_diagnostics_give_the_answer_first_and_explain_their_words(news, report, page):
    visit(page, report, "diagnostics")
    assert re.match(r"(Every|No|\d+ of 12) topics? (is|are) reliable", page.inner_text("main p"))
    assert {"Chain", "NPMI (coherence)", "R-hat", "Log joint"} <= set(texts(page, "dt"))
    assert page.inner_text("#methods") == news.effects("desk + edition * year").methods()
    visit(page, report, "topics/0")
    assert "A chain is one independent run" in page.inner_text(".facts")
    assert "(NPMI): how much its top terms occur together" in page.inner_text(".facts")


# Names and saving


def test_names_go_from_the_page_to_the_fit(page, tmp_path):
    fit = sample(4, themed_corpus(), chains=1, draws=2).rename({2: "old", 3: "stays"})
    path = tmp_path / "page.html"
    visit(page, fit.report(path, by=[], max_characters=0), "topics/0")
    type_name(page, 0, " Seefahrt ⚓ ")
    assert page.inner_text(".list [data-label='0']").startswith("Seefahrt ⚓: ")
    follow(page, "nav [href='#names']")
    type_name(page, 2, "")
    for refused in "stays", "12", "x" * 101:
        type_name(page, 1, refused)
        assert "Not kept" in "".join(texts(page, "[role=alert]"))
    page.reload()
    settle(page)
    names = save(page, "main", "Save the names")
    fit.save(tmp_path / "fit.nc")
    assert main(["rename", str(tmp_path / "fit.nc"), "--names", str(names)]) == 0
    renamed = wu.load(tmp_path / "fit.nc")
    assert renamed.topics()["name"].tolist()[:4] == ["Seefahrt ⚓", "", "", "stays"]

    renamed.rename({0: "newer"}).report(path, by=[], max_characters=0)
    page.reload()
    settle(page)
    assert page.get_by_label("Name of topic 0", exact=True).input_value() == "newer"


def test_a_figure_is_saved_whole_and_with_its_numbers(news, report, page):
    visit(page, report, "topics/4")
    expected = news.topic_terms(4, top=15, relevance=0.6).loc[4]
    saved = saved_table(page, "#terms", index_col="term")
    assert_allclose(saved[expected.columns[:4]], expected.iloc[:, :4], rtol=1e-3)
    picture = ElementTree.parse(save(page, "#terms", "SVG")).getroot()
    words = [text.text for text in picture.findall(".//{*}text")]
    assert set(expected.index) < set(words)
    assert words[0].startswith("Terms of topic 4")
    assert "90% credible interval" in words[-1]
    bars = picture.findall(".//{*}rect[@class='bar']")
    widths = np.array([float(bar.get("width")) for bar in bars])
    assert_allclose(widths / widths[0], saved["probability"] / saved["probability"].iloc[0])
    pixels = imread(io.BytesIO(save(page, "#terms", "PNG").read_bytes()))
    fill = np.array(re.findall(r"\d+", bars[0].get("fill")), int)
    assert pixels.shape[1] == 3 * int(picture.get("width"))
    assert ((255 * pixels[..., :3]).round() == fill).all(axis=2).sum() > 9 * 10 * widths.sum()


def test_every_figure_and_table_can_be_saved(report, page):
    def saved_by(button):
        page.wait_for_timeout(110)  # Chromium drops downloads past ten a second.
        with page.expect_download() as download:
            button.dispatch_event("click")
        return download.value.path()

    for address in PAGES[1:]:  # The first has nothing that the second lacks.
        visit(page, report, address)
        for section in page.locator("section:has(.chart, table, .row)").all():
            kinds = set(section.locator(".save button").all_text_contents())
            assert kinds >= (
                {"SVG", "PNG", "CSV"} if section.locator(".chart").count() else {"CSV"}
            )
        for button in page.get_by_role("button", name="CSV").all():
            assert len(pd.read_csv(saved_by(button), index_col=False)), address
        for chart in page.locator("figure").all():
            picture = ElementTree.parse(saved_by(chart.get_by_role("button", name="SVG")))
            words = "".join(picture.getroot().itertext())
            assert chart.locator("figcaption").text_content() in words, address


def test_text_stays_text(page, tmp_path):
    markup, formula = "</script><!--<b id=made>&amp;{{7*7}}'\"", '=1+1;@SUM(A1)\x01,"x"'
    texts_ = [f"😀𠮷 {markup} apple pear", "pear 😀 apple -2+3"] * 2
    metadata = {markup: [markup, formula] * 2, "+note": formula, "side": [markup, formula] * 2}
    ids = [markup, formula, "c", "d"]
    corpus = wu.Corpus.from_texts(texts_, ids=ids, metadata=metadata, tokenizer=str.split)
    fit = sample(wu.LDA(2, seed_words={markup: ["apple"]}), corpus, draws=3).rename({1: "=A1"})
    path = fit.report(tmp_path / "page.html", title=markup, effects="side", show=metadata)
    for address in [*PAGES, "search/%3Cb%20id%3Dmade%3E", "term/id%3Dmade%3E", "document/0"]:
        visit(page, path, address)
        assert page.locator("#made").count() == 0
    assert page.inner_text("h1") == markup
    assert page.title().endswith(f" – {markup}")
    assert page.text_content(".text") == texts_[0]
    assert texts(page, "mark") == corpus.to_tokens()[0]

    visit(page, path, "documents")
    saved = saved_table(page, "main")
    assert saved["document"].tolist()[:2] == [markup, "'=1+1;'@SUM(A1)\x01,\"x\""]
    assert "'+note" in saved
    visit(page, path, "topics/1")
    assert {"'=A1", "'-2+3"} <= set(saved_table(page, "#terms").to_numpy().ravel())
    for section in "#prevalence", "#expected":
        picture = ElementTree.parse(save(page, section, "SVG")).getroot()
        assert markup in "".join(picture.itertext())
        assert not picture.findall(".//*[@id]")


# Phones and paper

OFF_SCREEN = """() => [...document.querySelectorAll("nav a, td, circle, svg text, .figure, button")]
    .filter((one) => { const box = one.getBoundingClientRect(); return box.left < -1 || box.right > innerWidth + 1; })
    .map((one) => one.outerHTML)"""  # noqa: E501

# Words that a box hides, that run over two lines, or that a chart has shortened.
NOT_WHOLE = """() => {
  const found = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = texts.nextNode()); ) {
    const box = node.parentElement.closest(":not(span, b, mark, a), .grow");
    if (!node.parentElement.checkVisibility()) continue;
    if (box instanceof SVGElement && node.data.includes("…")) found.push(node.data);
    if (box instanceof SVGElement) continue;
    if (box.clientWidth && box.scrollWidth > box.clientWidth + 1) found.push(node.data);
    for (const { 0: word, index } of node.data.slice(0, 200).matchAll(/[a-z]{2,}/gi)) {
      const range = new Range();
      range.setStart(node, index);
      range.setEnd(node, index + word.length);
      if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1) found.push(word);
    }
  }
  return found;
}"""


def test_long_words_and_names_stay_whole(page, tmp_path):
    corpus, long = themed_corpus(), "Donaudampfschifffahrt"
    texts_ = [text.replace("a", "aaaaa") for text in corpus.texts]
    metadata = {"side": [f"{long} number {row % 6}" for row in range(60)]}
    fit = sample(3, wu.Corpus.from_texts(texts_, metadata=metadata), chains=1, draws=2)
    names = {topic: f"{long} and the long years after it, part {topic}" for topic in (0, 1)}
    path = fit.rename(names).report(tmp_path / "a.html", effects="side")
    for media, width in ("screen", 360), ("print", 700):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 740})
        for address in PAGES:
            visit(page, path, address)
            assert page.evaluate(NOT_WHOLE) + page.evaluate(OFF_SCREEN) == [], (media, address)
    page.emulate_media(media="screen")
    visit(page, path, "map")
    drawn = ElementTree.parse(save(page, ".map", "SVG")).getroot().findall(".//{*}text")
    assert all(name in "".join(text.text for text in drawn) for name in names.values())
    visit(page, path, "documents")
    words = {word for text in texts_ for word in text.replace(".", "").split()}
    assert {one.rstrip("….").split()[-1] for one in texts(page, ".quotation") if one} <= words


def test_a_phone_and_paper_show_everything(report, page):
    for media, width in ("screen", 360), ("print", 700):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 740})
        for address in PAGES:
            visit(page, report, address)
            assert page.evaluate(OFF_SCREEN) == [], (media, address)
            assert page.evaluate("document.documentElement.scrollWidth") <= width, (media, address)
    # Browsers leave backgrounds out of a print unless told, and print no more than a box shows.
    visit(page, report, "topics")
    assert page.is_visible("#terms .bar")
    assert page.eval_on_selector(".track i", "i => getComputedStyle(i).printColorAdjust") == "exact"
    assert page.eval_on_selector(".list", "list => list.scrollHeight === list.clientHeight")


def test_two_hundred_topics_on_a_phone(page, tmp_path):
    model = wu.LDA(200)
    counts = model.simulate(600, 20, 500, random_seed=1).corpus.to_counts()
    metadata = {"kind " * 20: ["a" * 300, "b"] * 300}
    fit = sample(model, wu.Corpus.from_counts(counts, metadata=metadata), chains=2, draws=2, tune=9)
    path = fit.report(tmp_path / "page.html")
    page.set_viewport_size({"width": 360, "height": 740})
    for address in "map", "groups", "document/0", "topics":
        visit(page, path, address)
        assert page.evaluate(OFF_SCREEN) == [], address
    assert not page.is_visible(".detail")
    follow(page, ".list a[href='#topics/199']")
    assert numbers(page, ".detail")[0] == 199
    assert not page.is_visible(".list")
    x, y, radius = np.array([topic["circle"] for topic in data_of(path)["topics"]]).T
    room = np.hypot(x - x[:, None], y - y[:, None]) - radius - radius[:, None]
    assert room[np.triu_indices(200, 1)].min() > 0


def test_one_command_takes_chinese_abstracts_to_a_report(corpora, page, tmp_path):
    source, path = corpora / "chinese" / "csl_abstracts.csv", tmp_path / "page.html"
    quick = ["--tune", "100", "--draws", "5", "--seed", "1", "--init", "random", "--chains", "4"]
    quick += ["--cores", "1", "--no-progressbar"]
    assert main(["report", str(source), "--topics", "13", "--out", str(path), *quick]) == 0
    visit(page, path, f"search/{quote('治疗患者')}")
    assert {"治疗", "患者"} <= set(texts(page, ".found"))
    follow(page, "#match-topics a")
    assert {"治疗", "患者", "临床"} <= set(texts(page, "#terms a"))
    assert texts(page, "#prevalence .entry title")[0].startswith("医学")
    follow(page, DOCUMENT)
    assert "治疗" in texts(page, "mark")
