"""Metadata has the types that a formula needs."""

import datetime

import pandas as pd
import pytest

from wordurn import WordurnWarning, read_corpus
from wordurn._corpus import saving

TEXT = "ships carry cod"


def test_r_s_missing_values_are_as_blank_cells(files, read):
    blank = read((files / "r_missing.csv").read_text().replace("NA", "")).metadata
    pd.testing.assert_frame_equal(read_corpus(files / "r_missing.csv").metadata, blank)
    assert blank.isna().sum().to_dict() == {"party": 12, "author": 20}


@pytest.mark.parametrize(
    ("name", "cells", "missing"),
    [
        ("party", "left NULL None", ["NULL"]),
        ("state", "TX CA NA", ["NA"]),
        ("origin", "ZA NA UK NULL", ["NULL"]),
        ("continent", "EU OC NA", []),
    ],
)
def test_namibia_is_not_missing(read, name, cells, missing):
    column = read(f"{name},text\n" + "".join(f"{c},{TEXT}\n" for c in cells.split())).metadata[name]
    assert column.isna().tolist() == [cell in missing for cell in cells.split()]


def test_numbers_with_a_few_labels_are_numbers(files):
    age = read_corpus(files / "topcoded.dta").metadata.age
    assert (age.dtype.kind, age.min(), age.max()) == ("i", 20, 80)


def test_a_code_for_no_answer_is_missing_and_any_other_is_named(tmp_path):
    import pyreadstat

    frame = pd.DataFrame({"age": [20, 30, 40, 99], "hours": [1, 2, 3, -8], "text": TEXT})
    labels = {"age": {99: "Don't know"}, "hours": {-8: "Weiss nicht"}}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    with pytest.warns(WordurnWarning, match="-8 in 'hours' is a number"):
        assert read_corpus(tmp_path / "a.sav").metadata.age.tolist() == [20, 30, 40, pd.NA]


def test_months_are_dates(files):
    months = read_corpus(files / "months.csv").metadata.month
    assert (months.dtype.kind, months.iloc[3]) == ("M", pd.Timestamp("2019-02-01"))


def test_durations_survive_every_route_and_saving(read, tmp_path):
    import openpyxl

    lengths = [datetime.timedelta(seconds=90), None, datetime.timedelta(hours=30)]
    frame = pd.DataFrame({"length": lengths, "text": TEXT})
    book = openpyxl.Workbook()
    for row in [("length", "text"), *((length, TEXT) for length in lengths)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    sources = [frame, frame.astype(object), tmp_path / "a.xlsx"]
    for corpus in [*map(read_corpus, sources), read(frame.to_csv())]:
        loaded = saving.from_datatree(saving.to_datatree(corpus))
        assert loaded.metadata.length.dt.total_seconds().fillna(0).tolist() == [90, 0, 108_000]


def test_an_option_settles_unclear_dates(read):
    content = f"day,text\n01/02/24,{TEXT}\n"
    with pytest.warns(WordurnWarning, match="date_format"):
        read(content)
    assert read(content, date_format="%d/%m/%y").metadata.day[0] == pd.Timestamp("2024-02-01")
