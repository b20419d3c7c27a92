"""Corpora from counts and tokens, with their ids and metadata."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from wordurn import Corpus, InputError
from wordurn._corpus import counts as counts_module
from wordurn._corpus import tokens as tokens_module

COUNTS = np.array([[2, 0, 1, 0], [0, 0, 0, 0], [0, 3, 1, 0]])
TERMS = ["ant", "bee", "cow", "never"]
TOKENS = [["ant", "ant", "cow"], [], ["bee", "bee", "bee", "cow"]]

token_lists = st.lists(
    st.lists(st.sampled_from("abcdef"), max_size=9), min_size=1, max_size=9
).filter(any)


@pytest.mark.parametrize(
    "counts",
    [
        COUNTS,
        COUNTS.tolist(),
        COUNTS.astype(float),
        COUNTS.astype(np.uint8),
        COUNTS.astype(np.float16),
        sparse.csr_matrix(COUNTS),
        sparse.csc_array(COUNTS.astype(np.float32)),
        sparse.coo_array(([1, 1, 1, 3, 1], ([0, 0, 0, 2, 2], [2, 0, 0, 1, 2])), (3, 4)),
        [[(2, 1.0), (0, 2.0)], [], [(1, 3), (2, 1)]],
        [Counter(document) for document in TOKENS],
    ],
)
def test_every_kind_of_counts_keeps_empty_documents_and_unused_terms(counts):
    corpus = Corpus.from_counts(counts, vocabulary=TERMS)
    assert corpus.to_tokens() == TOKENS
    assert corpus.vocabulary == tuple(TERMS)
    np.testing.assert_array_equal(corpus.to_counts().toarray(), COUNTS)
    assert (corpus.terms.dtype, corpus.offsets.dtype) == (np.int32, np.int64)


@pytest.mark.parametrize(
    "vocabulary",
    [{3: "never", 0: "ant", 2: "cow", 1: "bee"}, {"never": 3, "bee": 1, "ant": 0, "cow": 2}],
)
def test_a_mapping_numbers_the_terms_in_either_direction(vocabulary):
    assert Corpus.from_counts(COUNTS, vocabulary=vocabulary).to_tokens() == TOKENS


@pytest.mark.parametrize("dtype", ["int64", "Int64", "Sparse[int]", object])
def test_a_frame_brings_its_terms_and_ids(dtype):
    corpus = Corpus.from_counts(pd.DataFrame(COUNTS, list("xyz"), TERMS).astype(dtype))
    assert corpus.to_tokens() == TOKENS
    assert (corpus.ids.tolist(), corpus.ids.name) == (list("xyz"), "document")


def test_a_small_integer_type_does_not_overflow():
    corpus = Corpus.from_counts(np.array([[200, 200], [1, 0]], np.uint8))
    assert corpus.lengths.tolist() == [400, 1]


@pytest.mark.parametrize("kind", [np.array, sparse.csc_array, pd.DataFrame])
@pytest.mark.parametrize(
    ("value", "message"),
    [(-1, "is -1"), (0.25, r"is 0\.25.*tf-idf"), (np.nan, "is nan"), (np.inf, "is inf")],
)
def test_a_bad_count_is_named_with_its_place(kind, value, message):
    counts = COUNTS.astype(float)
    counts[2, 1] = value
    with pytest.raises(InputError, match=rf"counts\[2, 1\] \(the term 'bee'\) {message}"):
        Corpus.from_counts(kind(counts), vocabulary=TERMS)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Corpus.from_counts([]), "no documents"),
        (lambda: Corpus.from_counts(np.zeros((2, 3))), "2 documents hold no words"),
        (lambda: Corpus.from_counts([1, 2]), r"shape is \(2,\)"),
        (lambda: Corpus.from_counts([[1, 2], [1]]), "matrix of numbers"),
        (lambda: Corpus.from_counts([["a"]]), "from_tokens"),
        (lambda: Corpus.from_counts(COUNTS, vocabulary=TERMS[:3]), "Transpose"),
        (lambda: Corpus.from_counts([[1, 1]], vocabulary=["a", "a"]), "'a' twice"),
        (lambda: Corpus.from_counts([[(7, 1)]], vocabulary=TERMS), "the term 7"),
        (lambda: Corpus.from_counts([[2**31]]), "past the limit"),
        (lambda: Corpus.from_counts([[2**30, 2**30]]), "2,147,483,648 tokens"),
        (lambda: Corpus.from_counts(sparse.coo_array((10**12, 2))), "past the limit"),
        (lambda: Corpus.from_tokens(["raw text"]), "Document 0 is one string"),
        (lambda: Corpus.from_tokens([["a"], ["b", 3]]), "Document 1 .* 3 is not a string"),
        (lambda: Corpus.from_tokens([Counter("aab")]), "mapping. Use Corpus.from_counts"),
        (lambda: Corpus.from_counts(np.ma.masked_equal([[1, 9]], 9)), r"counts\[0, 1\] is nan"),
        (lambda: Corpus.from_texts("one text"), "one string"),
        (lambda: Corpus.from_texts([["a"]]), "from_tokens"),
        (lambda: Corpus.from_texts({"a": "text"}), "mapping"),
        (lambda: Corpus.from_tokens(TOKENS, ids="aab"), "ids must be a list"),
        (lambda: Corpus.from_tokens(TOKENS, ids=list("aba")), "0 and 2 have the same id, 'a'"),
        (lambda: Corpus.from_tokens(TOKENS, ids=[1, None, 2]), "Document 1 has no id"),
        (lambda: Corpus.from_tokens(TOKENS, ids=[1]), "1 ids for 3 documents"),
        (lambda: Corpus.from_tokens(TOKENS, metadata={"a": [1]}), "1 rows for 3 documents"),
        (lambda: Corpus.from_tokens(TOKENS, min_df=1.5), "min_df must be"),
    ],
)
def test_mistakes_name_their_cause(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_metadata_with_the_same_ids_is_matched_by_id():
    metadata = pd.DataFrame({"year": [3, 1, 2]}, index=list("zxy"))
    by_ids = Corpus.from_tokens(TOKENS, ids=list("xyz"), metadata=metadata)
    by_index = Corpus.from_tokens(pd.Series(TOKENS, list("xyz")), metadata=metadata)
    assert by_ids.metadata.year.to_dict() == by_index.metadata.year.to_dict()
    assert by_ids.metadata.year.to_dict() == {"x": 1, "y": 2, "z": 3}


def test_a_shuffled_frame_keeps_its_rows_together():
    frame = pd.DataFrame({"words": TOKENS, "key": [2, 0, 1], "size": [3, 0, 4]}).iloc[[2, 0, 1]]
    corpus = Corpus.from_tokens(frame.words, ids=frame.key, metadata=frame[["size"]])
    assert corpus.ids.tolist() == [1, 2, 0]
    assert corpus.metadata["size"].tolist() == corpus.lengths.tolist() == [4, 3, 0]


@pytest.mark.parametrize("which", [[2, 0], slice(None, None, -2), np.array([-1, 0])])
def test_selection_keeps_documents_with_their_ids_and_texts(which):
    texts = ["ant cow", "", "bee"]
    corpus = Corpus.from_texts(texts, ids=list("xyz"), metadata={"year": [1, 2, 3]})
    chosen = corpus[which]
    assert chosen.to_tokens() == [["bee"], ["ant", "cow"]]
    assert chosen.metadata.year.to_dict() == {"z": 3, "x": 1}
    assert (chosen.texts, chosen.vocabulary) == (("bee", "ant cow"), corpus.vocabulary)
    assert corpus[corpus.metadata.year > 1].ids.tolist() == ["y", "z"]


@pytest.mark.parametrize("which", [[3], [True], "x", [0.5], [1, 1]])
def test_a_bad_selection_is_refused(which):
    with pytest.raises(InputError, match=r"(?i)select"):
        Corpus.from_tokens(TOKENS)[which]


@given(token_lists, st.integers(1, 3), st.booleans())
def test_work_in_blocks_equals_work_by_hand(documents, min_df, memory_map):
    found_in = Counter(term for document in documents for term in set(document))
    expected = [[term for term in row if found_in[term] >= min_df] for row in documents]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tokens_module, "BLOCK", 3)
        patch.setattr(counts_module, "BLOCK", 3)
        if not any(expected):
            with pytest.raises(
                InputError, match=f"no vocabulary.*in fewer than {min_df} documents"
            ):
                Corpus.from_tokens(documents, min_df=min_df)
            return
        corpus = Corpus.from_tokens(iter(documents), min_df=min_df, memory_map=memory_map)
        assert corpus.to_tokens() == expected
        assert corpus[::-1].to_tokens() == expected[::-1]
        again = Corpus.from_counts(corpus.to_counts(), vocabulary=corpus.vocabulary)
        assert list(map(Counter, again.to_tokens())) == list(map(Counter, expected))


def test_mapped_tokens_live_in_a_file():
    terms = Corpus.from_tokens(TOKENS, memory_map=True).terms
    assert isinstance(terms.base.base, np.memmap)
    assert not terms.flags.writeable


def test_the_fingerprint_follows_what_a_sampler_sees():
    variants = [[["a", "b"], []], [["a"], ["b"]], [["b", "a"], []], [["a", "b"]], [["a", "a"], []]]
    assert len({Corpus.from_tokens(rows)._fingerprint() for rows in variants}) == len(variants)
    renamed = Corpus.from_tokens(variants[0], ids=["x", "y"])
    assert renamed._fingerprint() == Corpus.from_tokens(variants[0])._fingerprint()
