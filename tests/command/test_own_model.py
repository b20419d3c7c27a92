"""`--model FILE.py:NAME` in `fit`, `infer` and `report`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wordurn as wu
from wordurn._cli import main

THEMES = [["ship", "harbour", "sail", "anchor"], ["wheat", "plough", "barn", "harvest"]]
BRIEF = ["--draws", "5", "--tune", "30", "--chains", "2", "--cores", "1", "--seed", "1"]
SOURCE = """\
import numpy as np, pymc as pm, wordurn as wu

def declare(corpus):
    with pm.Model(coords={"topic": range(2), "port": ["in", "out"]}) as model:
        theta = pm.Dirichlet("theta", np.ones(2), dims=("port", "topic"))
        phi = pm.Dirichlet("phi", np.full(corpus.n_terms, 0.1), shape=(2, corpus.n_terms))
        port = (corpus.metadata["port"] == "out").to_numpy(int)
        z = pm.Categorical("z", theta[port], shape=corpus.n_documents)
        pm.Categorical("w", phi[z[corpus.token_documents()]], observed=corpus.terms)
    return model

model, number = wu.TopicModel(declare, theta=None), 3

def broken(corpus):
    return corpus.metadata["harbour"]
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(THEMES[row % 2], 12)) for row in range(20)]
    pd.DataFrame({"port": ["in", "out"] * 10, "text": texts}).to_csv("texts.csv", index=False)
    Path("new.csv").write_text("port,text\nin,wheat barn plough oats\nin,sail ship anchor\n")
    Path("mine.py").write_text(SOURCE)


def test_a_model_from_a_file_is_fitted_and_applied(capsys):
    assert main(["fit", "texts.csv", "--model", "mine.py:declare", "--out", "fit.nc", *BRIEF]) == 0
    phi = wu.load("fit.nc").phi
    assert sorted(sorted(row.nlargest(4).index) for _, row in phi.iterrows()) == sorted(
        map(sorted, THEMES)
    )
    assert main(["methods", "fit.nc"]) == 0
    assert "declared in PyMC by the function declare" in capsys.readouterr().out

    assert main(["infer", "fit.nc", "new.csv"]) == 2
    assert "give the command --model" in capsys.readouterr().err
    infer = ["infer", "fit.nc", "new.csv", "--model", "mine.py:model", "--json"]
    assert main([*infer, "--top", "1"]) == 0
    topics = [row["topic"] for row in json.loads(capsys.readouterr().out)]
    assert topics == [phi["wheat"].idxmax(), phi["ship"].idxmax()]
    assert main([*infer, "--perplexity", "completion"]) == 0
    assert json.loads(capsys.readouterr().out)["perplexity"] == pytest.approx(4, rel=0.2)


def test_a_report_fits_it_first():
    assert main(["report", "texts.csv", "--model", "mine.py:model", *BRIEF]) == 0
    assert "TopicModel(declare" in Path("texts.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--topics, or a --model"),
        (["--model", "mine.py:model", "--topics", "2"], "Leave out --topics"),
        (["--model", "mine.py:model", "--beta", "1"], "Leave out --beta"),
        (["--model", "mine.py:number"], "mine.py:number is of type int"),
        (["--model", "mine.py:broken"], "mine.py, line 15: KeyError: 'harbour'"),
        (["--model", "mine.py:model", "--out", "mine.py"], "would overwrite the input"),
    ],
)
def test_mistakes_are_named(options, message, capsys):
    assert main(["fit", "texts.csv", "--out", "fit.nc", *options]) == 2
    assert message in capsys.readouterr().err
    assert Path("mine.py").read_text() == SOURCE
