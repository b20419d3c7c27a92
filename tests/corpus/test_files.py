"""Folders, lines and files of counts, and the limits on all of them."""

import gzip
import io
import tracemalloc

import numpy as np
import pytest
from scipy import io as scipy_io
from scipy import sparse

from wordurn import InputError, WordurnWarning, read_corpus
from wordurn._corpus import limits
from wordurn._corpus.readers import sparse as sparse_files

TERMS = ["ant", "bee", "cow", "elk"]
COUNTS = [[2, 0, 1, 0], [0, 0, 0, 0], [0, 3, 0, 1]]
ENTRIES = "1 1 2\n1 3 1\n3 2 3\n3 4 1\n"
BANNER = "%%MatrixMarket matrix coordinate real general\n"
FORMATS = {
    "ldac": "2 2:1 0:2.0\n0\n2 1:3 3:1\n",
    "uci": "3   \n4\n4\n" + ENTRIES,
    "mm": BANNER + "% a comment\n3 4 4\n" + ENTRIES,
    "svmlight": "# a comment\n1 1:2 3:1\n-1\n1 2:3 4:1 # another\n",
}


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / next(iter(files))


def test_a_folder_skips_hidden_files_and_counts_naturally(tmp_path):
    hidden = ["._2.txt", ".DS_Store", "Thumbs.db", ".git/HEAD", "__MACOSX/a.txt", "2.txt~"]
    write(tmp_path, dict.fromkeys(hidden, b"\0\5\x16\7 junk"))
    write(
        tmp_path, {"10.TXT": "ten", "2.txt": "two", "3.txt": "", "news/51": gzip.compress(b"cat")}
    )
    (tmp_path / "news" / "loop").symlink_to(tmp_path)
    corpus = read_corpus(tmp_path)
    assert corpus.ids.tolist() == ["2.txt", "3.txt", "10.TXT", "news/51"]
    assert corpus.to_tokens() == [["two"], [], ["ten"], ["cat"]]
    assert corpus.metadata.folder.iloc[-1] == "news"


def test_a_folder_names_what_it_skips_and_what_is_not_utf8(tmp_path):
    write(tmp_path, {"a.txt": "café crème".encode("utf-16"), "b.txt": "thé", "c.png": "image"})
    with pytest.warns(WordurnWarning) as caught:
        assert read_corpus(tmp_path).to_tokens() == [["café", "crème"], ["thé"]]
    decoded, skipped = (str(warning.message) for warning in caught)
    assert "'c.png'" in skipped
    assert "'a.txt': it is not UTF-8. Read it as utf-16" in decoded


def test_only_line_ends_end_a_document_and_blank_lines_shift_nothing(tmp_path):
    path = write(tmp_path, {"a.txt": "ant\x0cbee\u2028cow\r\n\nelk\rfox\n\n \n"})
    with pytest.warns(WordurnWarning, match="empty documents: 1, from line 2"):
        assert read_corpus(path).to_tokens() == [["ant", "bee", "cow"], [], ["elk"], ["fox"]]


def test_an_accent_far_into_a_file_decides_its_encoding(tmp_path):
    path = write(tmp_path, {"a.txt": ("plain words here " * 70_000 + "\ncafé").encode("cp1252")})
    with pytest.warns(WordurnWarning, match="cp1252"):
        assert read_corpus(path).vocabulary[-1] == "café"


def test_mallet_lines(tmp_path):
    path = write(tmp_path, {"a.mallet": "x1 pets Cats purr\nx2,farm\nx3\tbig farm\tHens\n"})
    corpus = read_corpus(path)
    assert corpus.to_tokens() == [["cats", "purr"], [], ["hens"]]
    assert corpus.metadata.label.to_dict() == {"x1": "pets", "x2": "farm", "x3": "big farm"}


def test_mallet_lines_under_another_name_get_a_warning(tmp_path):
    path = write(tmp_path, {"a.txt": "1 pets cats\n2 pets dogs\n3 pets mice\n"})
    with pytest.warns(WordurnWarning, match="an id and a label"):
        read_corpus(path)
    assert read_corpus(path, format="mallet").vocabulary == ("cats", "dogs", "mice")


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    "save",
    [str.encode, lambda text: gzip.compress(f"\ufeff{text}\n \n".replace("\n", "\r\n").encode())],
)
def test_count_formats_are_recognised_by_content(tmp_path, monkeypatch, name, save):
    monkeypatch.setattr(sparse_files, "_BATCH_CHARACTERS", 8)
    path = write(tmp_path, {"a.dat": save(FORMATS[name]), "a.vocab": "\n".join(TERMS)})
    for corpus in (read_corpus(path), read_corpus(tmp_path, format=name, memory_map=True)):
        assert corpus.to_counts().toarray().tolist() == COUNTS
        assert corpus.vocabulary == tuple(TERMS)


@pytest.mark.parametrize(
    "matrix",
    [
        sparse.csc_array(COUNTS),
        np.array(COUNTS),
        sparse.coo_array([[1, 2], [2, 0]]),
        np.array([[1, 2, 3], [2, 0, 4], [3, 4, 5]]),
    ],
)
def test_matrix_market_as_scipy_writes_it(tmp_path, monkeypatch, matrix):
    monkeypatch.setattr(sparse_files, "_BATCH_CHARACTERS", 8)
    scipy_io.mmwrite(buffer := io.BytesIO(), matrix)
    corpus = read_corpus(write(tmp_path, {"a.mtx": buffer.getvalue()}))
    np.testing.assert_array_equal(corpus.to_counts().toarray(), sparse.coo_array(matrix).toarray())


def test_svmlight_is_numbered_from_0_or_1_as_the_vocabulary_shows(tmp_path):
    from_zero = read_corpus(write(tmp_path, {"a.svm": "7 0:1 3:1\n"}), vocabulary=TERMS)
    assert (from_zero.to_tokens(), from_zero.metadata.label.tolist()) == ([["ant", "elk"]], [7])
    with pytest.warns(WordurnWarning, match="numbering is unclear"):
        unclear = read_corpus(write(tmp_path, {"b.svm": "7 2:1\n"}), vocabulary=TERMS)
    assert unclear.to_tokens() == [["bee"]]


def test_counts_are_filtered_only_if_asked(tmp_path):
    path, terms = write(tmp_path, {"a.ldac": FORMATS["ldac"]}), ["the", "x", "7", "elk"]
    assert read_corpus(path, vocabulary=terms).vocabulary == tuple(terms)
    assert read_corpus(path, vocabulary=terms, stop_words="en", min_length=2).vocabulary == ("elk",)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ldac", "1 0:1\n3 0:1 1:1\n", "line 2: .* declares 3 terms, but has 2"),
        ("a.ldac", "1 0:1\n\n1 0:x\n", "line 3: '1 0:x' is not LDA-C"),
        ("a.ldac", "1 0:1\n1 4:1\n", "line 2: the term 4 is outside 0 to 3"),
        ("a.ldac", "1 0:1\n1 2:-1\n", "on line 2 of .* is -1"),
        ("a.svm", "1 1:1\n1 2:0.5\n", r"line 2 of .* is 0\.5.*tf-idf"),
        ("a.svm", "1 1:1\n1 2:1\n1 two\n", "line 3: '1 two' is not SVMlight"),
        ("a.uci", "3\n4\n5\n" + ENTRIES, "declares 5 entries, but the file ends after 4"),
        ("a.uci", "3\n4\n3\n" + ENTRIES, "line 7: the header declares 3 entries"),
        ("a.uci", "2\n4\n4\n" + ENTRIES, "line 6: the document 3 is outside 1 to 2"),
        ("a.uci", "3\n4\n4\n" + ENTRIES[:-3], "line 7: '3 4' is not an entry"),
        ("a.uci", "3\n9\n4\n" + ENTRIES, "9 terms, but the vocabulary has 4"),
        ("a.txt", ENTRIES, "line 1: a UCI file starts with.*suggest the format uci"),
        ("a.mm", BANNER + "3 4 5\n" + ENTRIES, "ends after 4"),
        ("a.mm", BANNER + "3 4 1\n1 1 nan\n", "line 3 of .* is nan"),
        ("a.mm", "3 4 4\n" + ENTRIES, "not a valid Matrix Market"),
        ("a.numbers", "", "Save it as .xlsx"),
        ("a.txt", bytes(range(256)) * 9, "is not text"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_faults_name_their_cause_and_place(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write(tmp_path, {name: content, "vocab.txt": "\n".join(TERMS)}))


@pytest.mark.parametrize(
    ("terms", "message"),
    [("ant\n\ncow\nelk", "line 2: the line is blank"), ("word\nant\nbee\ncow\nelk", "has 5")],
)
def test_a_vocabulary_that_would_shift_the_terms_is_refused(tmp_path, terms, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write(tmp_path, {"docword.a.txt": FORMATS["uci"], "vocab.a.txt": terms}))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.uci", "999999999999\n4\n1\n1 1 1\n"),
        ("a.uci", "100000000\n4\n1\n1 1 1\n"),
        ("a.uci", "100000000\n10000000\n2000000000\n1 1 1\n"),
        ("a.uci", "1\n2\n2\n1 1 2000000000\n1 2 2000000000\n"),
        ("a.mm", BANNER + "3 99999999999999999999999 1\n1 1 1\n"),
        ("a.mm", BANNER.replace("coordinate", "array") + "40000 40000\n1\n"),
        ("a.ldac", "1 19000000:1\n"),
        ("a.ldac", "1 0:1e300\n"),
        ("a.svm", "1 99999999999999:1\n"),
    ],
)
def test_absurd_sizes_are_refused_before_memory_is_spent(tmp_path, name, content):

    path = write(tmp_path, {name: content})
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"limit|ends after|not a valid|is outside 0 to"):
            read_corpus(path)
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


def test_a_decompression_bomb_is_refused_long_before_its_end(tmp_path):
    path = write(tmp_path, {"a.txt.gz": gzip.compress(b"spam " * 2_000_000) * 30})
    with pytest.raises(InputError, match="expands more than 200 times"):
        read_corpus(path)


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("DOCUMENT_CHARACTERS", "line 1: it is past the limit of 3"),
        ("TOKENS", "5 tokens or more"),
        ("DECOMPRESSED_BYTES", "once decompressed"),
    ],
)
def test_each_limit_is_enforced(tmp_path, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=message):
        read_corpus(write(tmp_path, {"a.gz": gzip.compress(b"ant bee cow\nelk fox\n")}))


@pytest.mark.parametrize(
    ("name", "documents", "terms", "tokens"),
    [
        ("ap/ap.dat", 2246, 10473, 435838),
        ("kos/docword.kos.txt", 3430, 6906, 467714),
        ("nips/docword.nips-min21.txt.gz", 1500, 7605, 1870706),
        *(
            (f"formats/gensim/testcorpus.{kind}", 9, 12, 29)
            for kind in ("blei", "mallet", "mm", "uci")
        ),
    ],
)
def test_public_counts_have_their_published_sizes(corpora, name, documents, terms, tokens):
    corpus = read_corpus(corpora / name)
    assert (corpus.n_documents, corpus.n_terms, corpus.n_tokens) == (documents, terms, tokens)


@pytest.mark.parametrize(
    ("name", "documents", "columns"),
    [
        ("formats/mallet/training.tsv", 200, ["id", "label"]),
        ("formats/inaugCorpus.csv", 5, ["Year", "President", "FirstName"]),
        ("formats/news_headlines.jsonl", 200, ["meta.source"]),
        ("chinese/csl_abstracts.csv", 2000, ["category", "discipline", "title"]),
    ],
)
def test_public_texts_need_no_options(corpora, name, documents, columns):
    corpus = read_corpus(corpora / name)
    assert (corpus.n_documents, list(corpus.metadata)) == (documents, columns)


def test_public_latin_1(corpora):
    with pytest.warns(WordurnWarning, match="cp1252"):
        assert "£3,000" in " ".join(
            read_corpus(corpora / "formats/gensim/lee.cor", format="lines").texts
        )


def test_page_breaks_and_colour_codes_are_no_other_encoding(read):
    assert read("\x1b[31merror\x1b[0m\x0cships", "a.txt").to_tokens() == [["error", "ships"]]
