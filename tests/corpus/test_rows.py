"""A row is dropped only on evidence that cannot be anything else."""

import ast
import warnings

import pandas as pd
import pytest

from wordurn import Corpus, InputError, WordurnWarning, read_corpus
from wordurn._corpus import saving
from wordurn._corpus.matching import match

ROWS = "1990,ships carry cod to the port\n1991,farmers sell wheat in town\n"


def test_a_first_row_with_a_missing_value_is_no_header(files):
    with pytest.warns(WordurnWarning, match="first row looks like data"):
        assert read_corpus(files / "no_header.csv").n_documents == 4


@pytest.mark.parametrize(
    "content",
    [
        f"unknown,the tariff protects our farmers\n{ROWS}",
        f"Age,Tell us about it\n{ROWS}",
        f"1989,\n{ROWS}",
        "cats purr loudly\ndogs bark at night\nhens lay eggs\n",
    ],
)
def test_a_row_that_could_be_either_is_asked_about(read, content):
    with pytest.raises(InputError, match=r"row .: this could be the header.*--header-row"):
        read(content)
    with warnings.catch_warnings(action="ignore", category=WordurnWarning):
        assert read(content, header_row=0).n_documents == 3
    assert read(content, header_row=1).n_documents == 2


@pytest.mark.parametrize("name", ["Q7", "Open answer"])
def test_a_short_unknown_name_is_taken_for_a_header_with_a_warning(read, name):
    content = f"{name}\nships carry cod to the port\nfarmers sell wheat in town\n"
    with pytest.warns(WordurnWarning, match="took row 1 for the header"):
        assert read(content).n_documents == 2
    assert read(content, text_column=name).n_documents == 2


def test_a_document_that_resembles_a_name_is_not_dropped_in_silence(read):
    with pytest.warns(WordurnWarning, match="took row 1 for the header"):
        read("1989,Review\n" + ROWS)
    with pytest.warns(WordurnWarning, match="skipped the rows above row 3"):
        read("cats purr all day\n\nSummary\nships carry cod to port\nfarmers sell wheat\n")


@pytest.mark.parametrize("options", [{}, {"header_row": 1}])
def test_rows_that_only_resemble_units_or_totals_are_kept(files, options):
    with pytest.warns(WordurnWarning, match="'unknown' is not a number"):
        assert read_corpus(files / "first_row_empty.csv", **options).n_documents == 4
    assert read_corpus(files / "review_says_total.csv", **options).to_tokens()[1] == ["total"]


@pytest.mark.parametrize(
    ("rows", "n_documents"),
    [
        ("a,ships carry cod to port,2\nb,farmers sell wheat in town,3\nTotal,,5\n", 2),
        ("a,ships carry cod to port,2\nb,farmers sell wheat in town,3\nTotal,,6\n", 3),
        ("a,ships carry cod to port,2\nb,farmers sell wheat in town,3\n,Total,5\n", 3),
        ("a,good,2\nb,very poor,3\n,Total,5\n", 3),
        ("a,good,2\nb,very poor,3\nTotal,awful,5\n", 3),
    ],
)
def test_totals_hold_no_text_and_add_up(read, rows, n_documents):
    corpus = read("shop,text,stars\n" + rows)
    assert corpus.n_documents == n_documents
    assert ("Skipped the totals in row 4" in repr(corpus)) == (n_documents == 2)


def test_a_document_may_be_the_name_of_its_column(read):
    assert read("text\nships carry cod\ntext\nfarmers sell wheat\n").n_documents == 3


@pytest.mark.parametrize(
    "content",
    [
        'id\ttext\n1\t"ships carry\ncod to\tport"\n2\tfarmers sell wheat\n',
        'text\tid\n"ships carry\tcod\nto port"\t1\nfarmers sell wheat\t2\n',
    ],
)
def test_a_quoted_text_may_hold_a_line_break_and_a_tab(read, content):
    corpus = read(content, "a.tsv", format="csv")
    assert (corpus.ids.tolist(), corpus.lengths.tolist()) == ([1, 2], [4, 3])


def test_the_format_csv_settles_what_a_quote_between_tabs_means(read):
    content = 'id\ttext\na\t"ships carry\ncod\tport"\n'
    with pytest.raises(InputError, match="line 2: set format"):
        read(content, "a.tsv")
    assert read(content, "a.tsv", format="tsv").n_documents == 2
    assert read(content, "a.tsv", format="csv").n_documents == 1


def test_times_stay_on_the_day_that_was_written(files, read):
    assert read_corpus(files / "offsets.csv").metadata.date.dt.year.tolist() == [2023, 2023]
    rows = "".join(f"2023-12-31 2{hour}:30-0500,ships carry cod\n" for hour in (2, 3))
    dates = read("date,text\n" + rows).metadata.date
    assert dates.dt.year.tolist() == [2023, 2023]
    assert dates.iloc[1] == pd.Timestamp("2024-01-01T04:30Z")


@pytest.mark.parametrize(
    ("name", "lengths"), [("r_na.csv", [4, 0, 3]), ("scopus_no_abstract.csv", [7, 0])]
)
def test_a_placeholder_is_an_empty_document(files, name, lengths):
    corpus = read_corpus(files / name)
    assert corpus.lengths.tolist() == lengths
    assert "Placeholders read as empty documents: 1" in repr(corpus)


def test_placeholders_among_joined_columns_and_their_lookalikes(read):
    content = "title,selftext\nCod prices,[removed]\n[deleted],[deleted]\nNone,NA was removed\n"
    corpus = read(content, text_column=["title", "selftext"], stop_words=None)
    assert corpus.to_tokens() == [["cod", "prices"], [], ["none", "na", "was", "removed"]]


def test_lists_of_tokens_in_a_cell(files, read):
    assert read_corpus(files / "token_lists.csv").to_tokens() == [
        ["new_york", "harbour", "cod"],
        ["machine_learning", "covid-19", "cod"],
    ]
    cells = ["['a b' 'it\\'s']", '["x", "y"]', 'c("p", "q")', "[]", "NA"]
    corpus = read(pd.DataFrame({"tokens": cells}).to_csv())
    assert corpus.to_tokens() == [["a b", "it's"], ["x", "y"], ["p", "q"], [], []]


def test_a_tokenizer_gets_a_written_list_as_it_stands(files):
    corpus = read_corpus(files / "token_lists.csv", tokenizer=ast.literal_eval)
    assert corpus.to_tokens()[0] == ["new_york", "harbour", "cod"]


def test_a_list_that_was_cut_short_is_named(read):
    with pytest.warns(WordurnWarning, match="'net.*is no list of tokens"):
        read(pd.DataFrame({"tokens": ["['covid-19']", "['cod']", "['net', 'sh"]}).to_csv())


WIDE = [[3, 0, 1], [0, 2, 1], [1, 1, 0]]
FRAME = pd.DataFrame(WIDE, columns=["ship", "cod", "wheat"])


@pytest.mark.parametrize(
    "name", ["dtm_r_write_csv.csv", "dtm_pandas_to_csv.csv", "dtm_term_named_text.csv"]
)
def test_wide_counts_from_r_and_pandas(files, name):
    with pytest.warns(WordurnWarning, match="counts of 3 terms"):
        assert read_corpus(files / name).to_counts().toarray().tolist() == WIDE


@pytest.mark.parametrize(
    "frame",
    [
        FRAME.reset_index(names="Unnamed: 0"),
        FRAME.reset_index(),
        FRAME.set_axis([1, 2, 3]).reset_index(names="X"),
        FRAME.set_axis(["Report of the harbour board", "b", "c"]).reset_index(names="...1"),
    ],
)
def test_saved_row_labels_are_no_term(read, frame):
    with pytest.warns(WordurnWarning, match="counts of 3 terms"):
        corpora = [read_corpus(frame), read(frame.to_csv()), read(frame.to_parquet(), "a.pq")]
    for corpus in [*corpora, Corpus.from_counts(frame)]:
        assert corpus.vocabulary == tuple(FRAME)
        assert corpus.to_counts().toarray().tolist() == WIDE
    assert match(corpus, frame).unseen.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    "content",
    [
        "doc,ship,cod,wheat\na,3,0,1\nb,0,2,1\nc,1,1,0\nTotal,4,3,2\n",
        "speech,ship,cod,wheat,year\na,3,0,1,1990\nb,0,2,1,1990\nc,1,1,0,1991\n",
        ",00,10,cod\n0,3,0,1\n1,0,2,1\n2,1,1,0\n",
    ],
)
def test_totals_and_years_are_no_counts_and_a_term_may_be_a_number(read, content):
    with pytest.warns(WordurnWarning, match="counts of 3 terms"):
        assert read(content).to_counts().toarray().tolist() == WIDE


@pytest.mark.parametrize(
    "content",
    [
        ",doc_id,ship,cod,wheat\n0,101,3,0,1\n1,102,0,2,1\n2,103,1,1,0\n",
        "party,id,ship,cod,wheat\nA,101,3,0,1\nB,102,0,2,1\nA,103,1,1,0\n",
    ],
)
def test_ids_that_are_numbers_are_no_counts(read, content):
    with pytest.warns(WordurnWarning, match="counts of 3 terms"):
        corpus = read(content)
    assert (corpus.to_counts().toarray().tolist(), corpus.ids.tolist()) == (WIDE, [101, 102, 103])
    with pytest.warns(WordurnWarning, match="counts of 3 terms: 'document'"):
        read(FRAME.rename(columns={"ship": "document"}).to_csv())


def test_the_titles_of_a_pivot_table_are_no_documents(read):
    with pytest.raises(InputError, match="'cod' in document 0 is empty, not a number such as 0"):
        read("document,ship,cod\nHarbour Report,3,\nFarm Report,1,2\n")


def test_total_may_be_a_term_and_counts_may_lack_zeros(read):
    content = ",ship,cod,total\n0,3,1,4\n1,1,2,1\n"
    with pytest.raises(InputError, match="'total' may be no terms"):
        read(content)
    assert read(content, metadata_columns=[]).n_tokens == 12


def test_short_texts_beside_numbers_are_no_labels_of_counts(read):
    queries = FRAME.assign(query=["red shoes", "blue hats", "socks"])
    assert read_corpus(queries).lengths.tolist() == [2, 2, 1]
    flags = pd.DataFrame({f"mood {number}": [0, 1] for number in range(30)})
    content = flags.assign(said=["ships carry cod", "farmers sell wheat"]).to_csv(index=False)
    assert read(content).n_tokens == 6


def test_a_term_may_have_the_name_of_an_index():
    assert Corpus.from_counts(FRAME.rename(columns={"ship": "index"})).n_terms == 3


def test_tidy_counts(files, read):
    corpus = read_corpus(files / "tidy_counts.csv")
    assert (corpus.n_documents, corpus.n_terms, corpus.n_tokens) == (2, 3, 10)
    assert corpus.ids.tolist() == ["Harbour Report", "Farm Report"]
    content = ",book,year,word,n,tf\n1,A,1811,cod,2,0.6\n2,B,1813,cod,1,1\n3,A,1811,NA,1,0.3\n"
    with pytest.raises(InputError, match=r"'book', 'year', 'tf' that names the documents"):
        read(content)
    corpus = read(content, id_column="book")
    assert corpus.to_tokens() == [["cod", "cod", "NA"], ["cod"]]
    assert corpus.metadata.to_dict() == {"year": {"A": 1811, "B": 1813}}
    assert "Left out 'tf'" in repr(corpus)
    with pytest.raises(InputError, match=r"in row 1 .* is 0\.5"):
        read("doc,term,count\na,cod,0.5\n")


def test_tidy_counts_that_r_melted(read):
    content = '"","Docs","Terms","value"\n"1","a","cod",2\n"2","b","cod",0\n"3","b","net",1\n'
    assert read(content).to_tokens() == [["cod", "cod"], ["net"]]


def test_texts_beside_a_keyword_and_its_count_are_named(read):
    content = "text,word,n\nships carry cod to port,cod,1\nfresh cod is dear today,cod,1\n"
    with pytest.raises(InputError, match="--text-column"):
        read(content)
    assert read(content, text_column="text").lengths.tolist() == [4, 4]


def test_tidy_counts_sorted_by_term_show_each_title_once(read):
    rows = "".join(f"The report of harbour board {number},cod,2\n" for number in range(30))
    assert read("title,word,n\n" + rows).to_tokens() == [["cod", "cod"]] * 30


def test_tidy_counts_with_two_spellings_of_a_name(read):
    with pytest.warns(WordurnWarning, match="keeps 'Café' and 'CAFÉ' apart"):
        corpus = read("doc,term,n\nCafé,thé,1\nCafe\u0301,the\u0301,1\nCAFÉ,thé,1\n")
    assert corpus.to_counts().toarray().tolist() == [[2], [1]]


def test_examples_beside_words_and_their_frequencies_are_no_ids(read):
    rows = "cod,3,ships carry cod to port\nwheat,2,farmers sell wheat in town\n"
    with pytest.raises(InputError, match="--text-column"):
        read("word,frequency,example\n" + rows)


def test_bags_go_by_the_dictionary_that_the_corpus_was_made_with():
    dictionary = {0: "rare", 1: "bond", 2: "cat"}
    bags = [[(0, 1), (1, 1), (2, 1)], [(1, 1), (2, 2)]]
    corpus = Corpus.from_counts(bags, vocabulary=dictionary, min_df=2)
    for training in (corpus, corpus[1:], saving.from_datatree(saving.to_datatree(corpus))):
        for new in ([[(0, 1), (1, 2)]], [[1, 2, 0]]):
            matched, unseen = match(training, new)
            assert (matched.to_tokens(), unseen.tolist()) == ([["bond", "bond"]], [1])
        assert match(training, [[0, 1]]).corpus.to_tokens() == [["cat"]]


def test_a_list_of_sentences_in_a_cell_is_text(read):
    cells = [["Ships carry cod to port.", "Good."], ["Fine"]]
    assert read(pd.DataFrame({"text": cells}).to_csv()).lengths.tolist() == [5, 1]
