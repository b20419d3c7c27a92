"""Tables as people save them give the clean table's corpus, or a message."""

import bz2
import gzip
import json
import lzma

import openpyxl
import pandas as pd
import pytest

from wordurn import InputError, WordurnWarning, read_corpus

TEXTS = [
    'Ships, nets; and "cod" boats',
    "",
    "Café owners\nbrew coffee daily",
    "Judges hear tax appeals",
]
TOKENS = [
    ["ships", "nets", "cod", "boats"],
    [],
    ["café", "owners", "brew", "coffee", "daily"],
    ["judges", "hear", "tax", "appeals"],
]
FRAME = pd.DataFrame({"id": list("abcd"), "year": [1990, 1991, 1992, 1993], "text": TEXTS})
CSV = FRAME.to_csv(index=False, lineterminator="\n")


def assert_clean(corpus):
    assert corpus.to_tokens() == TOKENS
    assert corpus.ids.tolist() == list("abcd")
    assert corpus.metadata.rename(columns=str.lower).to_dict("list") == {"year": list(FRAME.year)}


SAVED = {
    "clean.csv": CSV,
    "bom.CSV": "\ufeff" + CSV,
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": FRAME.to_csv(index=False, sep=";"),
    "bars.csv": FRAME.to_csv(index=False, sep="|"),
    "tabs.csv": FRAME.to_csv(index=False, sep="\t"),
    "tabs.txt": FRAME.to_csv(index=False, sep="\t"),
    "commas.txt": CSV,
    "hint.csv": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "capitals.csv": CSV.replace("id,year,text", "ID ,YEAR, Text"),
    "title.csv": "Survey of 1993,,\n,,\n" + CSV,
    "comments.csv": "# Exported: today, at noon\n# Source: archive\n" + CSV,
    "groups.csv": "Details,,Values\n" + CSV,
    "gaps.csv": CSV.replace("\nb,", "\n\n   \n,,\nb,") + ",,\n\n",
    "total.csv": CSV + "Total,7966,\n",
    "joined.csv": CSV.replace("\nd,", "\nid,year,text\nd,"),
    "fence.csv": f"```csv\n{CSV}```\n",
    "reversed.csv": FRAME.iloc[:, ::-1].to_csv(index=False),
    "index.csv": FRAME.set_index("id").rename_axis(None).to_csv(),
    "other-name.csv": "Survey\n" + CSV.replace("text", "What would you like to tell us?"),
    "table.csv.gz": gzip.compress(CSV.encode()),
    "table.csv.bz2": bz2.compress(CSV.encode()),
    "table.csv.xz": lzma.compress(CSV.encode()),
    "records.json": FRAME.to_json(orient="records", indent=2),
    "wrapped.json": json.dumps({"count": 4, "data": FRAME.to_dict("records")}),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    **{
        f"{orient}.json": FRAME.set_index("id").to_json(orient=orient)
        for orient in ("columns", "index", "split")
    },
    "lines.jsonl": FRAME.to_json(orient="records", lines=True) + "\n\n",
    "lines.json": FRAME.to_json(orient="records", lines=True),
    "lines.txt": FRAME.to_json(orient="records", lines=True),
    "column.parquet": FRAME.to_parquet(),
    "index.parquet": FRAME.set_index("id").to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_ordinary_ways_to_save_a_table(read, name):
    assert_clean(read(SAVED[name], name))


def test_a_frame_keeps_its_types():
    assert_clean(read_corpus(FRAME))
    frame = FRAME.set_index("id").astype({"year": "category"})
    pd.testing.assert_series_equal(read_corpus(frame).metadata.year, frame.year, check_names=False)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_another_encoding_is_read_and_named(read, encoding):
    with pytest.warns(WordurnWarning, match=f"Read it as {encoding}"):
        assert_clean(read(CSV.encode(encoding)))
    assert_clean(read(CSV.encode(encoding), encoding=encoding))


def test_chinese_in_gb18030(read):
    content = "编号,摘要\n1,我们研究了人工智能的方法\n2,经济发展需要政策支持\n".encode("gb18030")
    with pytest.warns(WordurnWarning, match="gb18030"):
        assert read(content).to_tokens()[0] == ["研究", "人工智能", "方法"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_with_notes_a_title_and_a_margin(tmp_path):
    rows = [[None, *row] for row in [["Survey"], [], list(FRAME), *FRAME.to_numpy().tolist()]]
    assert_clean(read_corpus(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=rows)))
    path = workbook(tmp_path / "b.xlsx", first=rows[:4], second=rows)
    with pytest.raises(InputError, match="sheets 'first', 'second'"):
        read_corpus(path)
    assert_clean(read_corpus(path, sheet="Second"))


def test_an_ambiguous_text_column_lists_the_candidates(read):
    content = "year,question,answer\n1,why do cats purr loudly,happy cats purr often\n"
    with pytest.raises(InputError, match=r"'question', 'answer'.*--text-column"):
        read(content)
    corpus = read(content, text_column="ANSWER")
    assert corpus.to_tokens() == [["happy", "cats", "purr"]]
    assert list(corpus.metadata) == ["year", "question"]
    assert read(content, text_column=["question", "answer"]).n_tokens == 6


def test_a_cell_may_hold_a_book(read):
    assert read(f'id,text\n1,"{"word, " * 300_000}"\n2,end\n').lengths.tolist() == [300_000, 1]


def test_one_column_keeps_empty_texts_and_bare_commas(read):
    corpus = read('text\ncats, dogs, hens\n""\n  \n\nNA\nnull\n')
    assert corpus.to_tokens() == [["cats", "dogs", "hens"], [], [], ["null"]]


def test_a_stray_quote_between_tabs_swallows_no_rows(read):
    rows = ['a\tpets\t"Cats purr all day long', "b\tfarm\tHens lay eggs daily", 'c\tfarm\tA 12"']
    corpus = read("\n".join(rows), "mallet.tsv", format="tsv")
    assert corpus.metadata.label.to_dict() == {"a": "pets", "b": "farm", "c": "farm"}
    assert corpus.lengths.tolist() == [4, 4, 0]


def test_a_table_without_a_header_loses_no_row(read):
    content = "1,Ships carry nets and cod\n2,Judges hear the tax appeals\n"
    with pytest.warns(WordurnWarning, match="first row looks like data"):
        assert read(content).n_documents == 2
    assert read(content, header_row=0, text_column="2", id_column="1").ids.tolist() == [1, 2]
    assert read(content, header_row=1).n_documents == 1


def test_a_header_may_hold_numbers(read):
    corpus = read("text,2020\nShips carry nets and cod,1\nJudges hear the tax appeals,0\n")
    assert corpus.metadata.to_dict("list") == {"2020": [1, 0]}


def test_lists_of_tokens_are_taken_as_they_are(read):
    content = '{"tokens": ["The", "a b"], "meta": {"source": "x"}}\n{"tokens": []}\n'
    corpus = read(content, "a.jsonl")
    assert corpus.to_tokens() == [["The", "a b"], []]
    assert corpus.metadata["meta.source"].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    "value",
    [
        ["cats purr", "dogs"],
        {"a": "cats purr", "b": "dogs"},
        {"texts": ["cats purr", "dogs"], "version": 1},
        {"documents": ["cats purr", "dogs"], "source": "zoo"},
        [["cats", "purr"], ["dogs"]],
    ],
)
def test_json_without_records(read, value):
    assert read(json.dumps(value), "a.json").to_tokens() == [["cats", "purr"], ["dogs"]]


def test_a_table_of_counts(read):
    with pytest.warns(WordurnWarning, match="counts of 3 terms"):
        corpus = read("name,cat,dog,id\nx,2,0,1\ny,0,0,0\nz,0,1.0,0\n")
    assert corpus.to_tokens() == [["cat", "cat", "id"], [], ["dog"]]
    assert corpus.ids.tolist() == ["x", "y", "z"]


def column(read, cells):
    rows = "".join(f"{cell};some words of text\n" for cell in cells)
    return read("value;text\n" + rows).metadata.value.tolist()


DATES = [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")]
MONTHS = [pd.Timestamp("2024-01-01"), pd.Timestamp("2024-02-01")]
DURATIONS = [pd.Timedelta(seconds=330), pd.Timedelta(hours=26)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12.0", "1e2"], [12, 100]),
        (["1,5", "1.234,25"], [1.5, 1234.25]),
        (["1.5", "1,234.25"], [1.5, 1234.25]),
        (["9007199254740993", "n/a"], [9007199254740993, pd.NA]),
        (["007", "12"], ["007", "12"]),
        (["NA", "DE"], ["NA", "DE"]),
        (["2024-01", "2024-02"], MONTHS),
        (["Jan 2024", "February 2024"], MONTHS),
        (["2024m1", "2024M02"], MONTHS),
        (["01/2024", "2/2024"], MONTHS),
        (["2024Q1", "2024-Q2"], [MONTHS[0], pd.Timestamp("2024-04-01")]),
        (["2009-10", "2010-11"], ["2009-10", "2010-11"]),
        (["31Jan2024", "1Feb2024"], DATES),
        (["January 31, 2024 Wednesday", "Thu, 1st February 2024"], DATES),
        (["Wed Jan 31 00:00:00 +0100 2024", "Thu, 01 Feb 2024 00:00:00 GMT"], DATES),
        (["2024/01/31 12:00:00 AM GMT+1", "2024/02/01 12:00:00 AM GMT+1"], DATES),
        (["0:05:30", "26:00:00"], DURATIONS),
        (["0 days 00:05:30", "1 day, 2:00:00"], DURATIONS),
        (["PT5M30S", "P1DT2H"], DURATIONS),
        (["TRUE", "false"], [True, False]),
        (["2024-01-31", "2024-02-01"], DATES),
        (["31/01/2024", "01/02/2024"], DATES),
        (["1/31/2024", "2/1/2024"], DATES),
        (["31.01.2024", "01.02.2024"], DATES),
        (["31 Jan 2024", "1 Feb 2024"], DATES),
        (["2024-01-31T00:00Z", "2024-02-01T00:00Z"], [d.tz_localize("UTC") for d in DATES]),
        (["2024-01-31T00:00+05:30", "2024-02-01T00:00Z"], DATES),
        (["+441632960001", "+441632960002"], ["+441632960001", "+441632960002"]),
    ],
)
def test_metadata_gets_its_type(read, cells, expected):
    assert column(read, cells) == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "day or the month first"),
        (["1.1", "1.2", "1.10"], "different sections"),
        (["1,234", "5"], "decimals or thousands"),
        (["1", "2", "about 3"], "'about 3' is not a number"),
        (["2024-01-31", "2024-02-31"], "'2024-02-31' is not a date"),
        (["left", "left", "Left", "left"], "'left' and 'Left' apart"),
    ],
)
def test_doubtful_metadata_stays_as_typed_with_a_warning(read, cells, message):
    with pytest.warns(WordurnWarning, match=message):
        assert column(read, cells) == cells


def test_repeated_ids_stay_as_metadata_unless_they_were_asked_for(read):
    content = CSV.replace("\nb,", "\na,")
    corpus = read(content)
    assert corpus.metadata.id.tolist() == list("aacd")
    assert "holds 'a' twice" in repr(corpus)
    with pytest.raises(InputError, match="holds 'a' twice"):
        read(content, id_column="id")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CSV + "e,1994,cats, dogs\n", {}, "line 7: expected 3 fields, but found 4"),
        (CSV + "e,19", {}, "line 7: expected 3 fields, but found 2"),
        (CSV + 'e,1994,"cut sho', {}, "line 7: a quoted text .* does not end"),
        ("id,text\n", {}, "a header but no rows"),
        ("", {}, "empty"),
        ("id,year\na,1\nb,2\n", {}, "none of the columns 'id', 'year'"),
        ("text,text\ncats,dogs\n", {}, "both named 'text'"),
        (CSV, {"text_column": "body"}, "no column 'body'. The columns are 'id', 'year', 'text'"),
        (CSV, {"sheet": "one"}, "sheet .* does not apply"),
        (CSV, {"format": "xml"}, "format must be one of"),
        (CSV, {"encoding": "ascii"}, "is not ascii"),
        (CSV, {"encoding": "zlib"}, "no text encoding named 'zlib'"),
        (CSV, {"separator": "::"}, "one character"),
        (gzip.compress(CSV.encode())[:-20], {}, "cut short"),
        ('{"text": "a"}\n\n{"text": "b",}\n', {"format": "jsonl"}, "line 3: this is not valid"),
        ("[" * 200_000, {"format": "json"}, "nested too deeply|not valid"),
        ("[1, 2]", {"format": "json"}, "document 0 is '1'"),
        (FRAME.to_parquet()[:-9], {}, "not a readable Parquet file"),
        (b"PK\x03\x04 and no more", {}, "not a readable .xlsx"),
    ],
    ids=lambda value: "" if len(value) > 60 else None,
)
def test_faults_name_their_cause_and_place(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_points_that_could_mark_thousands_get_a_warning(read):
    with pytest.warns(WordurnWarning, match="decimals or thousands"):
        assert column(read, ["0", "1.400"]) == ["0", "1.400"]
    with pytest.warns(WordurnWarning, match="for decimals, not for thousands"):
        assert read("n\ttext\n3\tcod\n1.400\tships\n").metadata.n.tolist() == [3, 1.4]


def test_a_folder_of_tables_is_one_table_on_request(tmp_path):
    FRAME[:2].to_csv(tmp_path / "1.csv", index=False)
    FRAME[2:].to_csv(tmp_path / "2.csv", index=False, sep=";")
    with (
        pytest.warns(WordurnWarning, match="skipped"),
        pytest.raises(InputError, match="For tables, set format"),
    ):
        read_corpus(tmp_path)
    corpus = read_corpus(tmp_path, format="csv")
    assert (corpus.to_tokens(), corpus.metadata.file["c"]) == (TOKENS, "2.csv")


def test_short_texts_in_json_are_no_labels_of_counts(read):
    assert read('{"query": "red shoes", "a": 0, "b": 1}\n' * 2, "a.jsonl").n_tokens == 4
