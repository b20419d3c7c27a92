"""Base forms, duplicates, boilerplate, parts and sentences."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordurn import Corpus, InputError, WordurnWarning
from wordurn._corpus import saving, splitting, tokens
from wordurn._corpus.matching import match
from wordurn._corpus.preparation import duplicates, parts


def reloaded(corpus):
    return saving.from_datatree(saving.to_datatree(corpus))


def test_a_stem_is_shown_by_its_commonest_spelling():
    corpus = Corpus.from_texts(["taxes tax taxes studies", "studying studies"], base_forms="stems")
    assert corpus.to_tokens() == [["taxes"] * 3 + ["studies"], ["studies"] * 2]
    assert corpus.notes[0].startswith("Changed 2 words to their stems (en), leaving 2 of 4 terms")
    for new in (["the taxing tax studied zebras"], [["The", "taxing", "tax", "studied", "zebras"]]):
        matched, unseen = match(reloaded(corpus), new)
        assert (matched.to_tokens(), unseen.tolist()) == ([["taxes", "taxes", "studies"]], [1])


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("the mice ran to the mines", {}, "mouse run mines"),
        ("mice said says", {"extra_stop_words": ["say"]}, "mouse"),
        ("los gobiernos y las ciudades", {"stop_words": "es"}, "gobierno ciudad"),
        (
            "Gebühr Gebühren Schule Schulen steigen",
            {"stop_words": "de"},
            "gebühr gebühr schule schule steigen",
        ),
        ("किताब किताबें किसानों", {"stop_words": "hi"}, "किताब किताब किसान"),
        ("die Häuser", {"stop_words": "de"}, "haus"),
    ],
)
def test_lemmas(text, options, expected):
    corpus = Corpus.from_texts([text], base_forms="lemmas", **options)
    assert corpus.to_tokens() == [expected.split()]
    for new in ([text], corpus.to_tokens()):
        assert match(reloaded(corpus), new).corpus.to_tokens() == corpus.to_tokens()


def test_forms_merge_before_rare_terms_are_cut():
    corpus = Corpus.from_texts(["mouse ant", "mice"], base_forms="lemmas", min_df=2)
    assert corpus.vocabulary == ("mouse",)


def test_another_corpus_s_stems_get_a_warning():
    training = Corpus.from_texts(["tax tax taxes"], base_forms="stems")
    with pytest.warns(WordurnWarning, match="stems of its own"):
        match(
            training, Corpus.from_texts(["taxes taxes tax"], base_forms="stems", keep_texts=False)
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base_forms": True}, "base_forms must be one of"),
        ({"base_forms": "stems", "stop_words": "ko"}, "no stems for the language 'ko'"),
        ({"base_forms": "lemmas", "stop_words": "th"}, "no lemmas for the language 'th'"),
        ({"drop_duplicates": "no"}, "True or False"),
        ({"split": "pages"}, "'paragraphs' or a number"),
        ({"split": 0}, "at least 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        Corpus.from_texts(["ships"], **options)


LONG = " ".join(f"word{number}" for number in range(40))


def test_duplicates_are_counted_and_dropped_on_request():
    texts = [LONG, "", "ships carry cod", f"RT {LONG}", "Ships carry cod!", "", "cod carry ships"]
    options = {"ids": list("abcdefg"), "metadata": {"n": range(7)}}
    corpus = Corpus.from_texts(texts, **options)
    assert corpus.n_documents == 7
    assert "kept: 1 exact and 1 near, such as 'd', which repeats 'a'" in repr(corpus)
    corpus = Corpus.from_texts(texts, drop_duplicates=True, memory_map=True, **options)
    assert corpus.metadata.n.to_dict() == {"a": 0, "b": 1, "c": 2, "f": 5, "g": 6}
    assert corpus.texts == tuple(texts[n] for n in corpus.metadata.n)
    assert (corpus.lengths.tolist(), corpus.n_terms) == ([40, 0, 3, 0, 3], 43)


def test_duplicates_against_every_pair_compared_by_hand(monkeypatch):
    monkeypatch.setattr(duplicates, "_BLOCK", 500)
    rng = np.random.default_rng(0)
    documents = [rng.zipf(1.3, rng.integers(1, 120)) % 5000 for _ in range(150)]
    for original in documents[:150]:
        changed = rng.random(len(original)) < rng.uniform(0, 0.1)
        documents.append(np.where(changed, rng.integers(5000, size=len(original)), original))
    sets = [set(pairwise([-1, *document])) for document in documents]
    index = np.array([[len(a & b) / len(a | b) for b in sets] for a in sets])
    best = np.tril(index, -1).max(axis=1)
    offsets = np.cumsum([0, *map(len, documents)])
    originals, _ = duplicates.find_duplicates(np.concatenate(documents).astype(np.int32), offsets)
    found = np.flatnonzero(originals >= 0)
    assert (originals[found] < found).all()
    assert (index[found, originals[found]] >= 0.8).all()
    # Each pair is missed with a known probability.
    misses = (1 - best[best >= 0.8] ** 4) ** 8
    assert len(misses) > 60
    assert len(misses) - len(found) <= misses.sum() + 4 * np.sqrt(misses.sum())


FOOTER = "Copyright Harbour Press, all rights reserved"
ARTICLES = [f"Story{n} tells of ships{n}.\n  {FOOTER} \nEnd." for n in range(6)]


def test_boilerplate_is_counted_and_dropped_on_request():
    corpus = Corpus.from_texts(ARTICLES)
    assert "copyright" in corpus.vocabulary
    assert "kept: passages that many documents repeat, such as 'Copyright" in repr(corpus)
    corpus = Corpus.from_texts(iter([*ARTICLES, "harbour ships"]), drop_boilerplate=True)
    assert corpus.to_tokens()[0] == ["story0", "tells", "ships0", "end"]
    assert corpus.texts[0] == ARTICLES[0]
    matched, unseen = match(reloaded(corpus), [f"{FOOTER}\nships"])
    assert (matched.to_tokens(), unseen.tolist()) == ([["ships"]], [0])


def test_copies_of_one_document_are_no_boilerplate():
    assert "Boilerplate" not in repr(Corpus.from_texts(ARTICLES[:1] * 9))


def own_words(number, size=12):
    return " ".join(f"own{number}x{place}" for place in range(size))


def test_a_passage_is_boilerplate_within_a_line():
    header = "FOR IMMEDIATE RELEASE Contact: Pat Sample, Harbour Office, 555 0100"
    texts = [f"{header} {own_words(n)}" if n < 166 else own_words(n) for n in range(200)]
    corpus = reloaded(Corpus.from_texts(texts, drop_boilerplate=True, min_df=1))
    assert corpus.lengths.tolist() == [12] * 200
    assert "Sample" not in str(corpus._preprocessing)
    assert match(corpus, [f"own0x0 {header} own0x1"]).unseen.tolist() == [0]
    text, spans = corpus._spans(0)
    assert text[slice(*spans[0])] == "own0x0"


def test_one_story_under_five_bylines_leaves_one_whole_copy():
    texts = [f"By Pat{n} Sample{n}\n{LONG}\n{FOOTER}" for n in range(5)]
    texts += [f"{own_words(n)}\n{FOOTER}" for n in range(5)]
    corpus = Corpus.from_texts(texts, drop_boilerplate=True, drop_duplicates=True)
    assert corpus.lengths.tolist() == [42] + [12] * 5


def test_a_menu_that_outweighs_its_pages_is_boilerplate():
    texts = [f"{LONG} {own_words(n, 3)}" for n in range(30)]
    corpus = Corpus.from_texts(texts, drop_boilerplate=True, drop_duplicates=True)
    assert corpus.lengths.tolist() == [3] * 30


def test_parts_keep_their_parent_s_id_and_metadata():
    texts = ["Ships carry\ncod.\n \nPrices <b>rose</b>.", "", "Wheat grew.\nBarley failed.\nOats."]
    metadata = {"year": [1, 2, 3], "part": list("xyz")}
    corpus = reloaded(
        Corpus.from_texts(texts, ids=[7, 8, 9], metadata=metadata, split="paragraphs")
    )
    assert corpus.ids.tolist() == ["7#1", "7#2", "8#1", "9#1", "9#2", "9#3"]
    assert corpus.metadata.to_dict("list") == {
        "year": [1, 1, 2, 3, 3, 3],
        "part": list("xxyzzz"),
        "parent": [7, 7, 8, 9, 9, 9],
        "part_": [1, 2, 1, 1, 2, 3],
    }
    assert corpus.texts[:2] == ("Ships carry\ncod.", "Prices rose.")
    assert "Split 3 documents into 6 paragraphs." in corpus.notes


def test_duplicates_are_dropped_whole_before_they_are_split():
    corpus = Corpus.from_texts([LONG, f"RT {LONG}", "cod"], split=15, drop_duplicates=True)
    assert corpus.lengths.tolist() == [14, 13, 13, 1]
    assert corpus.metadata.parent.tolist() == [0, 0, 0, 2]


def test_chunks_end_with_a_sentence_where_they_can():
    assert parts.split_text("Aa bb cc. Dd ee ff gg hh.", 5) == ["Aa bb cc.", "Dd ee ff gg hh."]
    assert parts.split_text("经济发展需要政策", 2) == ["经济发展", "需要政策"]


@given(st.lists(st.sampled_from(["Cod", "ships.", "Go!\n\n"])), st.integers(1, 6))
def test_chunks_lose_nothing_and_keep_to_their_size(words, most):
    chunks = [chunk.split() for chunk in parts.split_text(" ".join(words), most)]
    assert [word for chunk in chunks for word in chunk] == " ".join(words).split()
    assert max(map(len, chunks)) <= most


def sentences(corpus):
    numbers, words = corpus.token_sentences(), np.array(corpus.vocabulary)[corpus.terms]
    return [" ".join(words[numbers == number]) for number in range(numbers.max() + 1)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Dr. Hale met J. Moss. "Cod rose!" Why? It is. Ships', "dr hale met moss|cod rose|ships"),
        ("The U.S. Senate paid 3.5 approx. dollars. Cod", "senate paid approx dollars|cod"),
        ("Harbour news\n\nships carry\ncod etc.\n\nnets", "harbour news|ships carry cod|nets"),
        ("ships sail. cod rose", "ships sail|cod rose"),
        ("经济发展。政策支持！", "经济 发展|政策 支持"),
        ("<p>Ships</p><p>Cod</p>", "ships|cod"),
    ],
)
def test_sentences(text, expected):
    assert sentences(Corpus.from_texts([text])) == expected.split("|")


@pytest.mark.parametrize("options", [{}, {"phrases": ["aa bb"]}, {"base_forms": "stems"}])
def test_sentences_outlast_filters_selection_and_saving(monkeypatch, options):
    monkeypatch.setattr(tokens, "BLOCK", 3)
    monkeypatch.setattr(splitting, "_BATCH_CHARACTERS", 9)
    texts = ["Cod rose again and again. Rare. The cod fell", "", "Ships fell. Cod rose. Ships"]
    texts += [texts[0], "Ships"]
    corpus = Corpus.from_texts(texts, min_df=2, keep_texts=False, drop_duplicates=True, **options)
    first, third = ["cod rose", "cod fell"], ["ships fell", "cod rose", "ships"]
    assert sentences(corpus) == [*first, *third, "ships"]
    assert sentences(reloaded(corpus[[2, 1, 0]])) == [*third, *first]
    assert sentences(match(corpus, ["Zebra. Cod zebra fell. Ships"]).corpus) == [
        "cod fell",
        "ships",
    ]


def test_sentences_of_a_user_s_tokeniser_come_from_the_texts():
    texts = ["Ships sail. Cod rose", "", "Nets"]
    assert sentences(Corpus.from_texts(texts, tokenizer=str.split)) == [
        "Ships sail.",
        "Cod rose",
        "Nets",
    ]
    with pytest.raises(InputError, match="no sentences"):
        Corpus.from_tokens([["cod"]]).token_sentences()
