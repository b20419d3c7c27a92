"""One browser tab and one report serve most tests."""

import numpy as np
import pytest
from answers.samples import sample

import wordurn as wu
from wordurn._topics.page import documents

SUBJECTS = [f"{start}{vowel}" for start in ("b", "dr", "fl", "kn") for vowel in "aeo"]
STORIES = {
    "gallery": "Modern Art is on show.",
    "politics": "The party started, in part.",
    "match": "A red\ncard decided the Six Nations.",
    "greeting": "The card was red, and went to nations numbering six.",
    "print": "İ 😀 The ﬁnal CAFE\u0301 isn’t open.",
}


@pytest.fixture(scope="session")
def news():
    """Five million characters. A story has two of twelve subjects, and "said" is in every one."""
    rng, filler = np.random.default_rng(0), " nevertheless" * 300

    def words(subject, count):
        return [subject + ending for ending in rng.choice(["m", "n", "p", "r", "t", "x"], count)]

    pairs = rng.choice(SUBJECTS, (1300, 2))
    texts = [" ".join([*words(a, 14), *["said"] * 8, *words(b, 6)]) + filler for a, b in pairs]
    texts = [f"{text} n{number}end" for number, text in enumerate(texts)]
    ids = [*(f"s{number}" for number in range(len(texts))), *STORIES]
    metadata = {
        "desk": [*pairs[:, 0], *["ba"] * len(STORIES)],
        "edition": np.resize(["morning", "evening"], len(ids)),
        "year": 1990 + np.arange(len(ids)) % 12,
    }
    corpus = wu.Corpus.from_texts(
        [*texts, *STORIES.values()], ids=ids, metadata=metadata, stop_words=["nevertheless"]
    )
    assert sum(map(len, corpus.texts)) > 5_000_000
    return sample(12, corpus, chains=4, tune=60, draws=10, thin=1)


@pytest.fixture(scope="session")
def report(news, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "LOCATED_CHARACTERS", 200_000)
        return news.report(
            tmp_path_factory.mktemp("page") / "news.html", effects="desk + edition * year"
        )


@pytest.fixture(scope="session")
def desks():
    """Three desks in folders. Each word of "six nations" and "red card" is commoner elsewhere."""
    rng = np.random.default_rng(0)
    words = {
        "sport": "rugby scrum tackle referee pitch lineout",
        "world": "nations treaty summit envoy six red border ceasefire",
        "money": "card credit bank loan mortgage e-mail interest",
    }
    ids = [f"{desk}/{number}" for desk in words for number in range(20)]
    texts = [" ".join(rng.choice(words[name.split("/")[0]].split(), 40)) for name in ids]
    texts = [text.replace("six nations", "six").replace("red card", "red") for text in texts]
    for number in range(8):
        texts[number] += ". A red card in the Six Nations! It is what it is."
    texts[20] += " and sport"
    story = "rugby scrum tackle referee pitch lineout rugby tackle scrum pitch referee " * 9
    story += "lineout pitch rugby referee tackle lineout scrum rugby pitch tackle pitch scrum"
    ids += [f"wire/{number}" for number in range(25)]
    texts += [story + f" {words['sport'].split()[number % 6]}" for number in range(25)]
    return sample(3, wu.Corpus.from_texts(texts, ids=ids), chains=4, draws=5, init="search")


@pytest.fixture(scope="session")
def desks_report(desks, tmp_path_factory):
    return desks.report(tmp_path_factory.mktemp("page") / "desks.html", title="Desks")


@pytest.fixture(scope="module")
def tab(browser):
    page, faults = browser.new_context(offline=True).new_page(), []
    page.set_default_timeout(30_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
    yield page, faults
    page.context.close()


@pytest.fixture
def page(tab):
    """It fails the test if it logs an error or asks for anything but a local file."""
    page, faults = tab
    page.set_viewport_size({"width": 1200, "height": 700})
    page.emulate_media(media="screen")
    yield page
    found, faults[:] = list(faults), []
    if page.url.startswith("file:") and page.evaluate("localStorage.length"):
        page.evaluate("localStorage.clear()")
        page.goto("about:blank")
    assert found == []
