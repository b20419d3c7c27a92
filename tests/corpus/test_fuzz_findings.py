"""Inputs on which benchmarks/fuzz_readers.py once crashed a reader."""

from wordurn import read_corpus


def test_a_control_character_that_counts_as_space_in_a_header(tmp_path):
    (tmp_path / "a.uci").write_text("1\n\x1c4\n1\n1 4 2\n")
    assert read_corpus(tmp_path / "a.uci").to_tokens() == [["3", "3"]]


def test_half_a_surrogate_pair_in_a_key_or_a_token(tmp_path):
    (tmp_path / "a.jsonl").write_text(r'{"tokens": ["a\ud801", "a\ud802"], "k\ud801": 1}')
    corpus = read_corpus(tmp_path / "a.jsonl")
    assert (corpus.vocabulary, corpus.n_tokens) == (("a\ufffd",), 2)
    assert list(corpus.metadata) == ["k\ufffd"]
