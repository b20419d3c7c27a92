import csv
import io

import numpy as np
import pandas as pd
import pytest
from answers.samples import sample
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist

import wordurn as wu
from wordurn import plots
from wordurn._cli import main

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "a;=1", "a\r=1", "＝1", "$x^$"]


@pytest.fixture(scope="module")
def awkward():
    metadata = {"=name": FORMULAS, "kind": pd.Categorical(FORMULAS), "score": -np.arange(10.0)}
    corpus = wu.Corpus.from_tokens([[text] for text in FORMULAS], ids=FORMULAS, metadata=metadata)
    return sample(wu.LDA(2, seed_words={"=seed": ["=1+1"]}), corpus, draws=5)


@pytest.mark.parametrize(("format", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet)])
def test_a_topic_has_one_number_in_every_table(fit, tmp_path, format, read):
    topics, terms, documents, tidy = map(read, fit.export(tmp_path / "new", format=format))
    assert_allclose(topics["share"], fit.topics()["share"])
    assert topics["terms"].str.split().tolist() == fit.topics()["terms"].tolist()
    assert_allclose(
        terms["probability"], fit.phi.stack().loc[zip(terms.topic, terms.term, strict=True)]
    )
    assert_allclose(documents[["topic_0", "topic_1", "topic_2"]], fit.theta)
    assert documents["document"].tolist() == fit.corpus.ids.tolist()
    assert documents["topic"].isna().tolist() == [number == 5 for number in range(60)]
    assert_allclose(tidy["proportion"], fit.theta.stack())
    assert tidy["theme"][::3].tolist() == fit.corpus.metadata["theme"].tolist()


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_text_cannot_become_a_formula(awkward, tmp_path, separator):
    for path in awkward.export(tmp_path):
        text = io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")
        for row in csv.reader(text, delimiter=separator):
            for cell in row:
                if cell.strip().startswith(tuple("=+-@＝")):
                    assert float(cell) <= 0
    assert pd.read_csv(tmp_path / "documents.csv")["score"].tolist() == list(range(0, -10, -1))


def test_parquet_keeps_text_as_it_is(awkward, tmp_path):
    documents = pd.read_parquet(awkward.export(tmp_path, format="parquet")[2])
    assert documents["=name"].tolist() == documents["document"].tolist() == FORMULAS


def test_pyldavis_is_told_to_keep_the_numbers(fit):
    arguments = fit.to_pyldavis()
    assert arguments["sort_topics"] is False
    assert_allclose(arguments["topic_term_dists"], fit.phi.loc[[1, 2, 0], arguments["vocab"]])
    assert_allclose(arguments["doc_topic_dists"], fit.theta[[1, 2, 0]])
    assert_allclose(arguments["term_frequency"], fit.corpus.to_counts().sum(axis=0))
    points = arguments["mds"](fit.phi)
    assert points.dtype == float
    assert_allclose(pdist(points), pdist(fit.phi, "jensenshannon") ** 2)


def test_the_commands(fit, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fit.save("fit.nc")
    options = ["--by", "year", "--bins", "1990,2000,2010", "--format", "parquet"]
    assert main(["export", "fit.nc", "--out", "tables", "--table", "topics", *options]) == 0
    assert capsys.readouterr().out.split() == ["tables/topics.parquet", "tables/prevalence.parquet"]
    table = pd.read_parquet("tables/prevalence.parquet")
    assert table["year"].unique().tolist() == ["[1990, 2000)", "[2000, 2010)"]
    assert main(["report", "fit.nc", "--by", "theme"]) == 0
    assert capsys.readouterr().out == "fit.html\n"

    (tmp_path / "texts.txt").write_text("\n".join(filter(None, fit.corpus.texts)))
    sampling = ["--topics", "3", "--draws", "5", "--cores", "1", "--no-progressbar"]
    assert main(["report", "texts.txt", *sampling, "--save", "new.nc"]) == 0
    assert wu.load("new.nc").n_draws == 5
    assert "harbour" in (tmp_path / "texts.html").read_text()
    for arguments, message in [
        (["report", "texts.txt"], "give --topics"),
        (["report", "fit.nc", "--topics", "3"], "leave out --topics"),
        (["report", "fit.nc", "--draws", "3"], "need --topics"),
        (["report", "fit.nc", "--out", "fit.nc"], "would overwrite the input"),
        (["report", "fit.nc", "--by", "nothing"], "one of 'theme'"),
        (["export", "fit.nc", "--out", "fit.nc"], "it is a file"),
        (["export", "fit.nc", "--out", "tables", "--bins", "3"], "need --by"),
    ]:
        assert main(arguments) == 2
        assert message in capsys.readouterr().err


def test_plots_show_the_tables(fit):
    table = fit.topic_terms(1, top=4)
    ax = plots.terms(fit, 1, top=4)
    assert_allclose([bar.get_width() for bar in ax.patches], table["probability"])
    assert_allclose(np.array(ax.collections[0].get_segments())[:, :, 0], table[["lower", "upper"]])
    assert_allclose([bar.get_width() for bar in plots.topics(fit).patches], fit.topics()["share"])
    for by, bins in [("year", None), ("year", 3), ("date", "month")]:
        expected = fit.prevalence(by, bins=bins).xs(2, level="topic")["prevalence"]
        assert_allclose(plots.prevalence(fit, by, 2, bins=bins).lines[0].get_ydata(), expected)
    pyplot.close("all")


def test_plots_do_not_read_text_as_mathematics():
    corpus = wu.Corpus.from_tokens([["$x^$", "b"], ["b"]], metadata={"$y^$": ["$z^$", None]})
    fit = sample(2, corpus, draws=2)
    for ax in (
        plots.terms(fit, 0),
        plots.topics(fit),
        plots.prevalence(fit, "$y^$", population=False),
    ):
        ax.figure.canvas.draw()
        assert any("^" in label.get_text() for label in ax.get_yticklabels())
    pyplot.close("all")
