"""What other programs export is known by its signature."""

import io
import sys
import warnings
from contextlib import nullcontext

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from wordurn import InputError, WordurnWarning, read_corpus

TOKENS = [
    ["ships", "nets", "cod", "boats"],
    [],
    ["café", "owners", "brew", "coffee", "daily"],
    ["judges", "hear", "tax", "appeals"],
]
FRAME = pd.DataFrame({"year": [1990, 1991, 1992, 1993], "text": [*map(" ".join, TOKENS)]})


@pytest.mark.parametrize(
    ("name", "n_documents"),
    [
        ("r_write_table.tsv", 2),
        ("twarc_pages.jsonl", 4),
        ("survey.dta", 2),
        ("mallet_words.svmlight", 2),
        ("records.ris", 2),
        ("records.bib", 2),
        ("records_pubmed.txt", 2),
    ],
)
def test_under_its_own_name_or_any_other(files, read, name, n_documents):
    corpus = read_corpus(files / name)
    assert corpus.n_documents == n_documents
    if name != "survey.dta":  # An old Stata file has no signature.
        windows = b"\xef\xbb\xbf" + (files / name).read_bytes().replace(b"\n", b"\r\n")
        assert read(windows, "export.txt").to_tokens() == corpus.to_tokens()


@pytest.mark.parametrize("name", ["r_spaces.txt", "r_no_row_names.tsv", "r_write_csv2.csv"])
def test_tables_that_r_wrote(files, name):
    corpus = read_corpus(files / name)
    assert corpus.to_tokens() == TOKENS
    assert corpus.metadata.score.dropna().to_dict() == {"a": 1.5, "b": 2.25, "d": 4}


def test_qualtrics(files, tmp_path):
    pd.read_csv(files / "qualtrics.csv").drop(1).to_excel(tmp_path / "a.xlsx", index=False)
    (tmp_path / "a.csv").write_text("Library survey\n\n" + (files / "qualtrics.csv").read_text())
    for path in (files / "qualtrics.csv", tmp_path / "a.xlsx", tmp_path / "a.csv"):
        metadata = read_corpus(path).metadata
        assert metadata.Q1.tolist() == [34, 51, 29]
        assert metadata.StartDate.dt.day.tolist() == [1, 2, 3]
    corpus = read_corpus(files / "qualtrics_one_response.csv", text_column="Q2")
    assert corpus.to_tokens() == [["noisy"]]


@pytest.mark.parametrize(
    "headers",
    [
        "V1,Q1\nResponseID,What do you think of the port?\n",
        "StartDate,Q1\nStart Date,What do you think of the port?\n",
        "Respondent ID,What do you think of the port?\n,Open-Ended Response\n",
    ],
)
def test_other_surveys_with_a_second_header(read, headers):
    corpus = read(headers + "1,ships carry cod\n2,farmers sell wheat daily\n")
    assert corpus.lengths.tolist() == [3, 4]


WOS = """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Hale, A
   Moss, B
TI Cod in northern
   ports
AB Ships carry cod.
PY 2020
ER

PT J
TI Wheat markets
PY 2021
ER

EF
"""
REFERENCES = {
    "savedrecs.txt": WOS,
    "tabs.txt": "PT\tAU\tBA\tTI\tAB\tPY\n"
    'J\tHale, A; Moss, B\t\t"Cod" in northern ports\tShips carry cod.\t2020\t\n'
    "J\t\t\tWheat markets\t\t2021\t\n",
    "a.ris": "Provider: a library\n\nTY  - JOUR\nAU  - Hale, A\nAU  - Moss, B\n"
    "T1  - Cod in northern\nports\nN2  - Ships carry\nN2  - cod.\nY1  - 2020///\nER  -\n"
    "TY  - BOOK\nTI  - Wheat markets\nPY  - 2021\nER  - \n",
    "a.nbib": "\nPMID- 1\nDP  - 2020 Mar\nTI  - Cod in northern\n      ports\n"
    "AB  - Ships carry cod.\nAU  - Hale, A\nAU  - Moss, B\n\n"
    "PMID- 2\nDP  - 2021\nBTI - Wheat markets\n",
    "a.bib": "% exported\n@string{c = {Ships carry cod.}}\n@Article{k,\n Title = {{C}od in\n"
    " \\emph{northern} 5% ports}, authors = {Hale, A; Moss, B}, abstract = c, year = 2020}\n"
    '@book{k, title = "Wheat markets", date = {2021-03}}\n',
}


@pytest.mark.parametrize("name", REFERENCES)
def test_a_reference_is_its_title_and_abstract(read, name):
    corpus = read(REFERENCES[name], name)
    assert corpus.to_tokens() == [
        ["cod", "northern", "ports", "ships", "carry", "cod"],
        ["wheat", "markets"],
    ]
    assert read(REFERENCES[name].replace("  - ", "\xa0\xa0-\xa0"), name).texts == corpus.texts
    assert corpus.metadata.year.tolist() == [2020, 2021]
    assert corpus.metadata.authors.iloc[0] == "Hale, A; Moss, B"
    assert read(REFERENCES[name], name, text_column="abstract").lengths.tolist() == [3, 0]


@pytest.mark.parametrize("name", ["savedrecs.txt", "savedrecs.tsv"])
def test_web_of_science_with_tabs_is_also_a_plain_table(read, name):
    corpus = read(REFERENCES["tabs.txt"], name, text_column="AB")
    assert (corpus.lengths.tolist(), corpus.metadata.PY.tolist()) == ([3, 0], [2020, 2021])


def test_a_line_of_an_abstract_is_no_tag_and_a_web_page_may_drop_a_space(read):
    content = "TY  - JOUR\nAB  - Ships\nHIV - free cod\nUK - based\nER  - \n"
    assert read(content, "a.ris").texts == ("Ships HIV - free cod UK - based",)
    assert read("TY - JOUR\nTI - Cod\nER -\n", "a.txt").texts == ("Cod",)


def test_bibtex_accents(read):
    content = r"@misc{a, title={Caf{\'e}s \& {\"u}ber-gro{\ss}e $\alpha$ costs}}"
    assert read(content, "a.bib").texts == ("Cafés & über-große α costs",)


def test_a_folder_of_exports_is_one_bibliography(tmp_path):
    for name, content in REFERENCES.items():
        (tmp_path / name).write_text(content)
    assert read_corpus(tmp_path).lengths.tolist() == [6, 2] * 5


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("savedrecs.txt", "record 2 has no ER"),
        ("a.ris", "record 2 has no ER"),
        ("a.bib", "line 6: the entry '@book"),
    ],
)
def test_a_bibliography_that_is_cut_short_is_refused(read, name, message):
    with pytest.raises(InputError, match=message):
        read(REFERENCES[name][:-12], name)


def test_stata_and_spss_keep_their_labels(read, tmp_path):
    import pyreadstat

    frame = FRAME.assign(party=[1, 2, 2, 1])
    labels = {"party": {1: "left", 2: "right"}}
    frame.to_stata(tmp_path / "a.dta", version=118, write_index=False, value_labels=labels)
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    for name in ("a.dta", "a.sav"):
        corpus = read((tmp_path / name).read_bytes(), "no suffix")
        assert corpus.to_tokens() == TOKENS
        assert corpus.metadata.party.tolist() == ["left", "right", "right", "left"]
        assert corpus.metadata.year.dtype.kind == "i"


def test_an_old_stata_file_does_not_give_its_encoding(files):
    with pytest.warns(WordurnWarning, match="Latin-1"):
        read_corpus(files / "r_foreign.dta")
    assert read_corpus(files / "r_foreign.dta", encoding="utf-8").to_tokens() == TOKENS


def test_a_missing_extra_is_named(read, monkeypatch):
    for module in ("pyreadstat", "simplemma"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"wordurn\[spss\]"):
        read("$FL2", "a.sav")
    with pytest.raises(InputError, match=r"wordurn\[lemmas\]"):
        read("ships", "a.txt", base_forms="lemmas")


def test_merged_cells_and_line_breaks(files):
    corpus = read_corpus(files / "merged_cells.xlsx")
    assert corpus.to_tokens()[0] == ["ships", "carry", "cod", "prices", "rose"]
    assert corpus.metadata.party.tolist() == list("AAABBB")


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "xls"])
def test_workbooks_that_libreoffice_wrote(files, suffix):
    named = pytest.warns(WordurnWarning, match="empty, in rows '5'")
    with nullcontext() if suffix == "xls" else named:  # There, an error reads as an empty cell.
        corpus = read_corpus(files / f"debates.{suffix}")
    assert corpus.lengths.tolist() == [4, 0, 4, 4]
    assert corpus.metadata.to_dict("list") == {"party": list("AABB"), "year": list(FRAME.year)}


def saved(cells):
    book = openpyxl.Workbook()
    for name, value in {"A1": "text", "B1": "n", "A2": "ships carry cod", **cells}.items():
        book.active[name] = value
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_a_cell_without_a_value_is_named(read):
    with pytest.warns(WordurnWarning, match="no stored value.*in rows '2'"):
        read(saved({"B2": "=1+1"}), "a.xlsx")
    with pytest.warns(WordurnWarning, match=r"in rows '3'"):
        assert read("n,text\n1,ships carry cod\n2,#NAME?\n").lengths.tolist() == [3, 0]


def test_large_integers_with_gaps_stay_exact(read):
    table = pa.table({"text": ["ships", "cod"], "reply": [1234567890123456789, None]})
    pq.write_table(table, file := io.BytesIO())
    lines = '{"text": "ships", "reply": 1234567890123456789}\n{"text": "cod", "reply": null}\n'
    for corpus in (read(file.getvalue(), "a.parquet"), read(lines, "a.jsonl")):
        assert corpus.metadata.reply.tolist() == [1234567890123456789, pd.NA]


def test_parquet_folders(tmp_path):
    FRAME.to_parquet(tmp_path / "hive", partition_cols=["year"])
    (spark := tmp_path / "spark").mkdir()
    (spark / "_SUCCESS").touch()
    FRAME[:2].to_parquet(spark / "part-2")
    FRAME[2:].assign(late=True).to_parquet(spark / "part-10")
    for name in ("hive", "spark"):
        corpus = read_corpus(tmp_path / name)
        assert (corpus.to_tokens(), corpus.metadata.year.tolist()) == (TOKENS, list(FRAME.year))
    assert corpus.metadata.late.isna().tolist() == [True, True, False, False]


def test_twarc_pages_may_be_empty_and_other_data_is_no_page(read):
    pages = '{"data": [{"id": "1", "text": "cod"}]}\n{"meta": {"result_count": 0}}\n'
    assert read(pages, "a.jsonl").to_tokens() == [["cod"]]
    page = '{"data": [{"id": "1", "text": "cod"}], "errors": [{"title": "Not Found"}]}'
    assert read(page, "a.jsonl").texts == read(f"[{page}]", "a.json").texts == ("cod",)
    assert read('{"text": "cod", "data": [{"n": 1}]}\n' * 2, "a.jsonl").n_documents == 2


def test_mallet_ids_may_hold_commas(files, read):
    labels = read_corpus(files / "comma_ids.mallet").metadata.label
    assert labels.to_dict() == {"Smith,J": "sport", "Jones,K": "farm"}
    labels = read("a, sport, ships\nb,farm,sell wheat\n", "a.mallet").metadata.label
    assert labels.to_dict() == {"a": "sport", "b": "farm"}


def test_svmlight_with_words(files):
    corpus = read_corpus(files / "mallet_words.svmlight")
    assert corpus.to_tokens()[0] == ["ship", "ship", "cod"]
    assert corpus.metadata.label.tolist() == ["fishing", "farming"]


@pytest.mark.parametrize("zero_based", [True, False])
def test_scikit_learn_s_header_says_how_terms_are_numbered(read, zero_based):
    from sklearn.datasets import dump_svmlight_file

    dump_svmlight_file([[0, 2, 0]], [1], file := io.BytesIO(), zero_based=zero_based, comment="a")
    corpus = read(file.getvalue(), "a.svm", vocabulary=["ant", "bee", "cow"])
    assert corpus.to_tokens() == [["bee", "bee"]]


def test_a_library_warning_is_not_taken_for_damage(files, monkeypatch):
    def deprecated(*arguments, **options):
        warnings.warn("this default will change", DeprecationWarning, stacklevel=1)

    monkeypatch.setattr(pd, "read_stata", deprecated)
    with pytest.raises(DeprecationWarning, match="default will change"):
        read_corpus(files / "survey.dta")
