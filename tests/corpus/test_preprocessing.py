"""Raw text to tokens, and new documents to a known vocabulary."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from wordurn import Corpus, InputError, WordurnWarning
from wordurn._corpus import splitting, texts
from wordurn._corpus.matching import match
from wordurn._corpus.words import normalise


def words(text, **options):
    return Corpus.from_texts([text], **options).to_tokens()[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Nation’s well-being, in 1984!", "nation well"),
        ("They won, but won't win", "won win"),
        (unicodedata.normalize("NFD", "Café Größe ÉCOLE"), "café größe école"),
        ("ｆｕｌｌ ﬁnal hy\u00adphen", "full final hyphen"),
        ("İstanbul l'homme", "istanbul homme"),
        ("हिन्दी भाषा। தமிழ் மொழி", "हिन्दी भाषा தமிழ் மொழி"),
        ("м’ясо שָׁלוֹם", "м'ясо שלום"),
        ("co2 3.14 covid19 snake_case", "co2 covid19 snake_case"),
        ("我们研究了人工智能的方法，使用GPU计算。", "研究 人工智能 方法 使用 gpu 计算"),
        ("half \ud83d pair", "half pair"),
    ],
)
def test_words_in_many_scripts(text, expected):
    assert words(text) == expected.split()


def test_the_default_stop_words_spare_content():
    content = "world work state research system computer interest fire bill"
    assert words(f"the {content} of it") == content.split()


def test_the_language_is_detected():
    text = "Die Regierung hat sich mit der Wirtschaft und dem Volk nicht auf ein Gesetz geeinigt."
    corpus = Corpus.from_texts([text])
    assert corpus.to_tokens() == [["regierung", "wirtschaft", "volk", "gesetz", "geeinigt"]]
    assert "stop words (de)" in repr(corpus)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"stop_words": None}, "the cat und der hund"),
        ({"stop_words": "German"}, "the cat hund"),
        ({"stop_words": "en, de"}, "cat hund"),
        ({"stop_words": ["CAT"]}, "the und der hund"),
        ({"extra_stop_words": ["Hund"]}, "cat und der"),
        ({"lowercase": False}, "Cat und der Hund"),
        ({"min_length": 4}, "hund"),
    ],
)
def test_word_options(options, expected):
    assert words("The Cat und der Hund", **options) == expected.split()


def test_an_unknown_language_lists_the_known_ones():
    with pytest.raises(InputError, match=r"'klingon'.* de, "):
        words("text", stop_words="klingon")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"min_df": 2}, "aa bb"),
        ({"min_df": 0.5}, "aa bb"),
        ({"max_df": 2}, "bb cc"),
        ({"max_df": 0.5}, "bb cc"),
        ({"max_df": 1.0}, "aa bb cc"),
        ({"max_terms": 2}, "aa cc"),
    ],
)
def test_frequency_cuts(options, expected):
    corpus = Corpus.from_texts(["aa bb", "aa bb", "aa cc cc cc", "aa"], **options)
    assert corpus.vocabulary == tuple(expected.split())


def test_one_line_accounts_for_every_dropped_token():
    corpus = Corpus.from_texts(["the cat 7 x"] * 49 + ["a dog"])
    assert corpus.notes[1:] == (
        "Dropped 149 of 198 tokens and 5 of 6 terms: 50 stop words (en), 49 numbers, "
        "49 shorter than 2 characters, 1 in fewer than 2 documents.",
        "The commonest words dropped: 'the', '7', 'x', 'a', 'dog'.",
        "Empty documents, kept in place: 1. The first is 49.",
    )


def test_filtering_everything_explains_itself():
    with pytest.raises(InputError, match=r"no vocabulary.*2 stop words.*1 in fewer than 5 doc"):
        Corpus.from_texts(["the cat", "a"], min_df=5)


def test_missing_texts_keep_their_rows():
    corpus = Corpus.from_texts(pd.Series(["cat", None, "", "dog"], list("abcd")))
    assert dict(zip(corpus.ids, corpus.lengths, strict=True)) == {"a": 1, "b": 0, "c": 0, "d": 1}


def test_phrases_take_the_longest_match_and_stop_at_punctuation():
    phrases = ["New York", "new_york_times", "bill of rights", "机器学习"]
    text = "The New York Times in New-York is new. York has a Bill of\nRights. 机器学习"
    expected = "new_york_times new_york new york bill_of_rights 机器学习"
    assert words(text, phrases=phrases) == expected.split()


def test_phrases_are_learned_from_pairs_that_keep_together():
    rng = np.random.default_rng(0)
    filler = [f"word{number}" for number in range(12)]
    documents = [" ".join([*rng.choice(filler, 9), "of the Supreme Court"]) for _ in range(200)]
    corpus = Corpus.from_texts(iter(documents), phrases="auto")
    assert set(corpus.vocabulary) == {*filler, "supreme_court"}


def test_a_long_text_splits_as_a_short_one_does(monkeypatch):
    text = "alpha  beta,\ngamma\u3000delta " * 20
    monkeypatch.setattr(splitting, "_BATCH_CHARACTERS", 7)
    monkeypatch.setattr(splitting, "_CACHED_RUNS", 2)
    assert words(text) == ["alpha", "beta", "gamma", "delta"] * 20


def test_texts_are_kept_only_while_they_are_few(monkeypatch):
    monkeypatch.setattr(texts, "KEPT_CHARACTERS", 5)
    assert Corpus.from_texts(["cat"]).texts == ("cat",)
    assert Corpus.from_texts(["cat"], keep_texts=False).texts is None
    assert Corpus.from_texts(["cat", "dog"]).texts is None
    assert Corpus.from_texts(["cat", "dog"], keep_texts=True).texts == ("cat", "dog")


@given(st.lists(st.sampled_from([*"aBé İß'’.-\n7\u0301\u00adﬁ😀", "New ", "York", "研究", "方法"])))
def test_each_span_holds_its_token(pieces):
    corpus = Corpus.from_texts(["".join(pieces) + " end"], phrases=["new york"], min_length=1)
    text, spans = corpus._spans(0)
    found = ["_".join(normalise(text[a:b]).replace("-", " ").split()) for a, b in spans]
    assert found == corpus.to_tokens()[0]
    assert (np.diff(spans.ravel()) >= 0).all()


def test_spans_for_a_users_tokeniser_and_for_counts():
    def lemmas(text):
        return [{"mice": "mouse"}.get(word, word) for word in text.lower().split()]

    text, spans = Corpus.from_texts(["The Cat ate mice today"], tokenizer=lemmas)._spans(0)
    assert [text[a:b] for a, b in spans] == ["Cat", "ate", "", "today"]
    text, spans = Corpus.from_counts([[2, 1]], vocabulary=["ox", "hen"])._spans(0)
    assert (text, spans.tolist()) == ("ox ox hen", [[0, 2], [3, 5], [6, 9]])


@pytest.fixture(scope="module")
def training():
    return Corpus.from_texts(["New York has cats", "dogs like New York"], phrases=["new york"])


@pytest.mark.parametrize(
    "new",
    [
        ["The NEW YORK zebra, 7 dogs", None],
        iter(["The NEW YORK zebra, 7 dogs", ""]),
        [["the", "New", "York", "zebra", "dogs"], []],
        pd.DataFrame({"new_york": [1, 0], "zebra": [1, 0], "dogs": [1, 0]}),
        [{"new_york": 1, "zebra": 1, "dogs": 1}, {}],
        Corpus.from_tokens([["new", "york", "zebra", "dogs"], []]),
        Corpus.from_texts(["The New York zebra dogs", ""], extra_stop_words=["dogs"]),
    ],
)
def test_new_documents_are_treated_alike_and_unseen_words_counted(training, new):
    corpus, unseen = match(training, new)
    assert corpus.to_tokens() == [["new_york", "dogs"], []]
    assert corpus.vocabulary == training.vocabulary
    assert unseen.tolist() == [1, 0]


@pytest.mark.parametrize(
    "new", [[[0, 2, 0, 0]], np.array([[0, 2, 0, 0]]), sparse.csr_array([[0, 2, 0, 0]]), [[(1, 2)]]]
)
def test_counts_without_names_match_by_position(training, new):
    assert match(training, new).corpus.to_tokens() == [["cats", "cats"]]


def test_counts_of_another_width_are_refused(training):
    with pytest.raises(InputError, match="3 columns, but the model has 4 terms"):
        match(training, np.ones((1, 3)))
    with pytest.raises(InputError, match="no vocabulary"):
        match(training, Corpus.from_counts([[1, 1]]))


def test_words_lost_to_another_corpus_s_filters_get_a_warning(training):
    new = Corpus.from_texts(["cats dogs", "dogs"], min_df=2, keep_texts=False)
    with pytest.warns(WordurnWarning, match="lost 1 terms that the model knows, such as 'cats'"):
        match(training, new)


def test_raw_text_meets_a_vocabulary_that_came_with_counts():
    training = Corpus.from_counts([[1, 1, 1]], vocabulary=["u.s.", "tax", "NASA"])
    corpus, unseen = match(training, pd.Series(["U.S. tax, NASA rockets"], ["x"]))
    assert corpus.to_tokens() == [["u.s.", "tax", "NASA"]]
    assert (corpus.ids.tolist(), unseen.tolist()) == (["x"], [1])
