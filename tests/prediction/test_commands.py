"""`wordurn infer` and `wordurn select`."""

import json

import numpy as np
import pandas as pd
import pytest
from prediction import known

import wordurn as wu
from wordurn._cli import main

SHORT = ["--draws", 3, "--tune", 60, "--chains", 3, "--seed", 1, "--stop-words", "none"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    texts = ["cat dog pet cat vet dog", "bond stock fund bond bank fund"] * 20
    (folder / "texts.txt").write_text("\n".join(texts))
    corpus = wu.Corpus.from_texts(texts)
    wu.LDA(2).sample(corpus, draws=5, tune=20, random_seed=1, **known.QUIET).save(folder / "fit.nc")
    new = {
        "id": ["p", "=1+1", "r"],
        "year": [1990, 1991, 1992],
        "text": ["The CAT met a zebra.", "Bond, stock, fund.", ""],
    }
    pd.DataFrame(new).to_csv(folder / "new.csv", index=False)
    return folder


@pytest.fixture
def run(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)

    def run(*arguments, status=0):
        assert main([*map(str, arguments), "--no-progressbar"]) == status
        return capsys.readouterr()

    return run


def test_infer_gives_the_answer_of_python(run):
    printed = run("infer", "fit.nc", "new.csv", "--json", "--prob", 0.5)
    table = pd.DataFrame(json.loads(printed.out))
    expected = wu.load("fit.nc").infer(["cat met zebra", "bond stock fund", ""], prob=0.5)
    np.testing.assert_array_equal(table[expected.columns], expected)
    assert table["document"].tolist() == ["p", "p", "=1+1", "=1+1", "r", "r"]
    assert table["year"].tolist() == [1990, 1990, 1991, 1991, 1992, 1992]
    assert "4 known tokens and 2 unseen" in printed.err
    lines = run("infer", "fit.nc", "new.csv", "--top", 1).out.splitlines()
    assert lines[0].split() == ["document", "topic", *expected.columns]
    assert lines[3].split()[:3] == [
        "r",
        str(expected.loc[2, "proportion"].idxmax()),
        f"{expected.loc[2, 'proportion'].max():.3f}",
    ]


def test_infer_writes_tables_in_which_text_stays_text(run):
    assert run("infer", "fit.nc", "new.csv", "--out", "out.csv").out == ""
    run("infer", "fit.nc", "new.csv", "--out", "out.parquet")
    text, typed = pd.read_csv("out.csv"), pd.read_parquet("out.parquet")
    assert (text["document"][2], typed["document"][2]) == ("'=1+1", "=1+1")
    np.testing.assert_allclose(text["proportion"], typed["proportion"], rtol=1e-5)
    assert len(text) == 6


def test_infer_scores_documents(run):
    arguments = "infer", "fit.nc", "new.csv", "--perplexity", "left_to_right"
    expected = wu.load("fit.nc").perplexity(["cat", "bond stock fund"], method="left_to_right")
    score = json.loads(run(*arguments, "--json").out)
    assert (score["perplexity"], score["n_tokens"], score["n_unseen"]) == (expected, 4, 2)
    assert f"{expected:.2f} ± {expected.standard_error:.2f}" in run(*arguments).out


def test_select_prints_a_table_and_saves_a_picture(run, folder):
    printed = run("select", "texts.txt", "--topics", "3,1,2", "--plot", "select.PNG", *SHORT)
    assert [line.split()[0] for line in printed.out.splitlines()[:4]] == ["n_topics", "1", "2", "3"]
    assert "Chosen: 2, for prediction" in printed.out
    assert (folder / "select.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "arguments",
    [("infer", "fit.nc", "new.csv"), ("select", "texts.txt", "--topics", "1,2", *SHORT)],
    ids=["infer", "select"],
)
def test_a_scheduler_gives_the_local_result(run, arguments, dask_client):
    remote = run(*arguments, "--json", "--scheduler", dask_client.scheduler.address)
    assert json.loads(remote.out) == json.loads(run(*arguments, "--json").out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("infer", "fit.nc", "new.csv", "--out", "new.csv"), "would overwrite the input"),
        (("infer", "fit.nc", "new.csv", "--out", "out.xls"), ".csv"),
        (("infer", "fit.nc", "new.csv", "--perplexity", "completion", "--top", 1), "leave out"),
        (("infer", "fit.nc", "absent.csv"), "absent.csv"),
        (("select", "texts.txt", "--topics", "2-5"), "as 10,20,40"),
        (("select", "texts.txt", "--topics", "2"), "from 2 to"),
        (("select", "texts.txt", "--topics", "2,3", "--plot", "a.gif"), "must end in"),
    ],
)
def test_mistakes_are_named(run, arguments, message):
    assert message in run(*arguments, status=2).err
