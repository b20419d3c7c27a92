"""What stands for a topic: its ranked terms, its label and its excerpts."""

import re
from statistics import harmonic_mean

import numpy as np
import pytest
from answers.samples import THEMES, sample, topic_of

import wordurn as wu
from wordurn._cli import main
from wordurn._topics.summaries.ranking import rank_by_frex, rank_by_telling


def frex_by_definition(phi, counts):
    """A term at a time, with the James-Stein weight in its published form."""
    even, shrunk = 1 / len(phi), []
    for shares, count in zip((phi / phi.sum(axis=0)).T, counts, strict=True):
        variance = sum(shares * (1 - shares)) / (count - 1) if count > 1 else np.inf
        weight = min(variance / sum((shares - even) ** 2), 1)
        shrunk.append(weight * even + (1 - weight) * shares)

    def rank(values, value):
        return sum(values < value) + (sum(values == value) + 1) / 2

    return np.array(
        [
            [harmonic_mean([rank(row, row[w]), rank(own, own[w])]) for w in range(len(row))]
            for row, own in zip(phi, np.transpose(shrunk), strict=True)
        ]
    )


def test_frex_follows_its_definition():
    rng = np.random.default_rng(1)
    phi, counts = rng.dirichlet(np.full(40, 0.5), 4), rng.integers(1, 12, 40)
    scores = np.take_along_axis(frex_by_definition(phi, counts), rank_by_frex(phi, counts, None), 1)
    assert (np.diff(scores) <= 1e-9).all()
    counts[phi[0].argmax()] = 0
    assert phi[0].argmax() not in rank_by_frex(phi, counts, None)


def test_frex_from_a_fit_and_the_command(fit, tmp_path, capsys):
    terms = fit.topics(top=6, relevance="frex")["terms"]
    assert set(terms[topic_of(fit, "sea")]) == set(THEMES["sea"])
    with pytest.raises(wu.InputError, match='or "frex"'):
        fit.topics(relevance="lift")
    fit.save(path := str(tmp_path / "fit.nc"))
    assert main(["topics", path, "--relevance", "FREX", "--top", "6"]) == 0
    assert " ".join(terms[0]) in capsys.readouterr().out
    assert main(["topics", path, "--relevance", "lift"]) == 2


def test_a_label_has_no_term_that_all_topics_share():
    phi = np.array([[0.5, 0.3, 0.01, 0.19], [0.5, 0.01, 0.3, 0.19]])
    ranked, tells = rank_by_telling(phi, np.ones(4), 3)
    assert ranked[:, :2].tolist() == [[1, 0], [2, 0]]
    assert tells.sum(axis=1).tolist() == [1, 1]
    assert rank_by_telling(phi[:1], np.ones(4), 3)[0].tolist() == [[0, 1, 3]]


@pytest.fixture(scope="module")
def mixed_fit(fit):
    """Its first document has a sentence on each theme."""
    text = " ".join(f"The {' and the '.join(words)} were there." for words in THEMES.values())
    texts = [text, *fit.corpus.texts]
    stop_words, metadata = ["the", "and", "were", "there"], {"excerpt": ["own"] * len(texts)}
    return sample(3, wu.Corpus.from_texts(texts, stop_words=stop_words, metadata=metadata))


@pytest.mark.parametrize("theme", THEMES)
def test_an_excerpt_is_the_passage_on_the_topic(mixed_fit, theme):
    table = mixed_fit.top_documents(topic_of(mixed_fit, theme), top=99, excerpt=85).droplevel(0)
    excerpt = table.loc[0, "topic_excerpt"]
    assert excerpt.lstrip("…").startswith(f"The {' and the '.join(THEMES[theme])}")
    assert excerpt.startswith("…") == (theme != "sea")
    assert set(table["excerpt"]) == {"own"}
    for document, quoted in table["topic_excerpt"].str.strip("…").items():
        assert len(quoted) <= 85
        assert re.search(rf"(?<!\w){re.escape(quoted)}(?!\w)", mixed_fit.corpus.texts[document])


def test_excerpts_of_any_length(fit):
    whole = fit.top_documents(excerpt=999)
    places = fit.corpus.ids.get_indexer(whole.index.get_level_values("document"))
    assert whole["excerpt"].tolist() == [fit.corpus.texts[place] for place in places]
    assert set(fit.top_documents(excerpt=1)["excerpt"].str.strip("…").str.len()) == {1}
    assert "excerpt" not in fit.top_documents(excerpt=0)
    assert fit.top_documents([]).empty
