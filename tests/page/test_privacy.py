"""A page holds what it shows, and shows what was asked for."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from answers.samples import THEMES, sample
from page.reader import data_of, documents_of

import wordurn as wu
from wordurn._cli import main

BRIEF = {"chains": 1, "tune": 5, "draws": 2, "init": "random"}
ROWS = np.arange(60)
ANSWERS = [" ".join(np.roll(THEMES[["sea", "farm"][row % 2]], row)) + "." for row in ROWS]
SURVEY = pd.DataFrame(
    {
        "ResponseId": [f"R_{row}" for row in ROWS],
        "StartDate": pd.date_range("2024-01-01 09:41:07", periods=60, freq="25h"),
        "IPAddress": [f"192.0.2.{row % 4}" for row in ROWS],
        "RecipientEmail": [f"secret{row}@example.org" for row in ROWS],
        "interviewer": [f"secret{row % 3}@example.org" for row in ROWS],
        "upload": [rf"C:\Users\secret\{row % 2}.docx" for row in ROWS],
        "name": [f"Secret Person {row}" for row in ROWS],
        "income": 77_000.25 + ROWS,
        "party": ["left", "right"] * 29 + ["my secret club", None],
        "other": [None] * 55 + [f"secret answer {row}" for row in range(5)],
        "text": ANSWERS,
    }
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def survey():
    return sample(2, wu.read_corpus(SURVEY, text_column="text", id_column="ResponseId"), **BRIEF)


def everything(page):
    return page.read_text() + json.dumps(documents_of(page), ensure_ascii=False)


def all_bytes(path):
    """Of every array in a saved fit, unpacked."""
    parts = [path.read_bytes()]

    def unpack(_, item):
        if isinstance(item, h5py.Dataset):
            parts.append(np.asarray(item[()]).tobytes())

    with h5py.File(path) as file:
        file.visititems(unpack)
    return b"".join(parts)


def columns(page):
    return dict(documents_of(page)["columns"])


def test_a_survey_gives_only_the_columns_that_are_named(survey):
    for options in {"by": "party"}, {"effects": "income"}, {"by": [], "show": "name"}:
        page = survey.report("a.html", max_characters=0, **options)
        (named,) = filter(None, options.values())
        assert list(columns(page)) == [named]
        assert not any(documents_of(page)["texts"])
        for word in "@example.org", "192.0.2", ".docx", "secret answer", "09:41":
            assert word not in everything(page)
    assert columns(survey.report("a.html", by="upload"))["upload"][:2] == ["0.docx", "1.docx"]


def test_unasked_it_charts_dates_and_a_few_groups_and_nothing_finer(survey):
    page = survey.report("a.html")
    assert [chart["name"] for chart in data_of(page)["groups"]] == ["StartDate", "party"]
    assert {name: cells[-3:] for name, cells in columns(page).items()} == {
        "StartDate": ["week of 2024-02-26"] * 3,
        "party": ["right", "(others)", ""],
    }
    for word in "secret", "192.0.2", "77000", ":41:07":
        assert word not in everything(page).lower()


def test_the_parts_of_one_interview_make_no_group():
    texts = ["\n\n".join(ANSWERS[start::6]) for start in range(6)]
    metadata = {"name": [f"Secret {letter}" for letter in "ABCDEF"], "site": [*"ab" * 3]}
    corpus = wu.Corpus.from_texts(texts, metadata=metadata, split="paragraphs")
    assert set(columns(sample(2, corpus, **BRIEF).report("a.html"))) == {"site", "part"}


@pytest.mark.parametrize(
    ("pattern", "options", "first"),
    [
        ("notes/{}.txt", {}, "notes/0.txt"),
        ("secret {}", {"ids": False}, "0"),
        ("secret{}@example.org", {}, "0"),
        ("192.0.2.{}", {}, "0"),
        ("2001:db8::{}", {}, "0"),
        ("+44 7700 9001{:02}", {}, "0"),
        ("/home/secret/{}.txt", {}, "0.txt"),
        (r"C:\Users\secret\{}.txt", {}, "0.txt"),
        ("~/secret/{}.txt", {}, "0.txt"),
    ],
)
def test_ids_give_away_no_address_and_no_folder(pattern, options, first):
    corpus = wu.Corpus.from_texts(ANSWERS, ids=[pattern.format(row) for row in ROWS])
    page = sample(2, corpus, **BRIEF).report("a.html", **options)
    assert documents_of(page)["ids"][0] == first
    assert "secret" not in everything(page)
    assert ("the documents' ids" in data_of(page)["contents"]) == (first != "0")


def test_attachments_notes_and_folders_stay_behind(tmp_path):
    entry = (
        "@article{{k{0}, title={{{1}}}, annote={{secret note}}, file={{:/home/hidden/{0}.pdf}}}}"
    )
    Path("papers.bib").write_text("\n".join(entry.format(*pair) for pair in enumerate(ANSWERS)))
    (more := tmp_path / "hidden" / "more.csv").parent.mkdir()
    pd.DataFrame({"id": [f"k{row}" for row in ROWS], "side": [*"ab" * 30]}).to_csv(
        more, index=False
    )
    fit = sample(2, wu.read_corpus(tmp_path / "papers.bib", metadata=more), **BRIEF)
    page, saved = everything(fit.report("a.html")), all_bytes(fit.save("fit.nc"))
    assert "side" in columns(Path("a.html"))
    assert "secret" not in page
    assert b"Joined" in saved
    for word in "/hidden/", str(tmp_path):
        assert word not in page
        assert word.encode() not in saved


def test_dropped_boilerplate_is_not_quoted():
    texts = [
        f"{answer} n{row}x\nPlease write to Ottilie Secret today"
        for row, answer in enumerate(ANSWERS)
    ]
    fit = sample(2, wu.Corpus.from_texts(texts, drop_boilerplate=True), **BRIEF)
    assert "Ottilie" in str(fit.corpus)
    assert "ottilie" not in everything(fit.report("a.html", max_characters=0)).lower()
    corpus = wu.Corpus.from_texts(texts, drop_boilerplate=True, keep_texts=False)
    assert b"ottilie" not in all_bytes(sample(2, corpus, **BRIEF).save("fit.nc")).lower()


def test_without_kept_texts_there_is_no_running_text():
    fit = sample(2, wu.Corpus.from_texts(ANSWERS, keep_texts=False), **BRIEF)
    documents = documents_of(fit.report("a.html"))
    assert not any(documents["texts"])
    assert documents["offsets"][-1] == 0
    tokens = fit.corpus.to_tokens()
    fit = sample(2, wu.Corpus.from_tokens(tokens), **BRIEF)
    assert documents_of(fit.report("a.html"))["texts"] == [" ".join(sorted(t)) for t in tokens]


def test_a_page_without_texts_gives_no_value_of_a_column_that_it_chose(survey):
    assert set(columns(survey.report("a.html"))) == {"StartDate", "party"}
    assert columns(survey.report("a.html", max_characters=0)) == {}


def test_a_page_does_not_replace_a_fit(survey):
    survey.save("fit.nc")
    with pytest.raises(wu.InputError, match="is a saved fit"):
        survey.report("fit.nc")
    assert wu.load("fit.nc").n_draws == 2


def test_an_exported_validation_holds_no_texts_ids_or_columns(survey):
    wu.validate(survey, random_seed=1, progressbar=False).export("run")
    (path,) = Path("run").glob("*.nc")
    corpus = wu.load(path).corpus
    assert (corpus.texts, corpus.metadata.shape) == (None, (60, 0))
    assert b"secret" not in all_bytes(path)
    assert b"R_59" not in all_bytes(path)


def test_the_command_says_what_went_into_the_page(survey, capsys):
    survey.save("fit.nc")
    assert main(["report", "fit.nc", "--by=party", "--max-characters=0", "--no-ids"]) == 0
    holds, leaves = capsys.readouterr().err.splitlines()
    assert holds == (
        "The page holds the vocabulary, and the metadata 'party'. It has no document's text."
    )
    assert leaves.startswith("It leaves out 'StartDate', 'IPAddress', 'RecipientEmail'")
    assert main(["report", "fit.nc", "--show=name"]) == 0
    assert capsys.readouterr().err.splitlines()[0] == (
        "The page holds the text of all 60 documents, the vocabulary, the documents' ids, "
        "and the metadata 'name', 'StartDate' and 'party'."
    )
