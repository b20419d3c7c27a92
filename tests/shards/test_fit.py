"""A sharded fit answers for all its documents, or refuses. A local fit is the oracle."""

import json

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import wordurn as wu
from wordurn._cli import main
from wordurn._models.lda.sharded import measuring

RUN = {"chains": 2, "tune": 30, "draws": 8, "random_seed": 1, "progressbar": False}


def named(fit):
    return fit.rename({fit.phi[f"{name}a"].idxmax(): name for name in ("sea", "farm", "bank")})


def by_name(table):
    return table.reset_index().sort_values("name", kind="stable")


@pytest.fixture(scope="module")
def fit(corpus):
    return named(wu.LDA(3).sample(corpus, **RUN))


@pytest.fixture(scope="module")
def local(table):
    return named(wu.LDA(3).sample(wu.read_corpus(table), **RUN | {"draws": 50}))


@pytest.fixture(scope="module")
def saved(fit, dask_client, tmp_path_factory):
    with dask.config.set(scheduler=dask_client):  # As a user's client is, by default.
        return fit.save(tmp_path_factory.mktemp("saved") / "fit.nc")


def test_topics_need_no_cluster_and_count_the_whole_corpus(fit, local, saved, table, tmp_path):
    loaded = wu.load(saved)
    assert isinstance(loaded, wu.Fit)
    pd.testing.assert_frame_equal(loaded.topics(), fit.topics())
    np.testing.assert_allclose(
        by_name(fit.topics())["share"], by_name(local.topics())["share"], atol=0.01
    )
    assert loaded.perplexity(table[:99]) == pytest.approx(local.perplexity(table[:99]), rel=0.01)
    counts = (each.similar_terms("seaa", top=None)["count"].to_dict() for each in (loaded, local))
    assert next(counts) == next(counts)
    assert f"600 documents (1 empty), {local.corpus.n_tokens:,} tokens" in loaded.methods()
    assert "600 documents" in repr(loaded)
    assert "a random sample of 200" in loaded.report(tmp_path / "page.html").read_text()
    for job in (
        lambda: loaded.theta,
        lambda: loaded.export(tmp_path),
        lambda: loaded.prevalence("place"),
    ):
        with pytest.raises(wu.InputError, match="no cluster holds"):
            job()


def test_no_answer_comes_from_the_sample_unasked(fit):
    for name in "top_documents", "search", "wording", "correlations", "extend", "to_pyldavis":
        with pytest.raises(wu.InputError, match=f"{name} cannot be done for a sharded corpus"):
            getattr(fit, name)()
    with pytest.raises(wu.InputError, match="validate cannot be done"):
        wu.validate(fit)
    tree = fit.to_datatree()
    assert set(tree["posterior"].data_vars) == {"phi", "alpha", "beta"}
    assert "observed_data" not in tree.children


def test_workers_give_and_write_every_document(
    fit, local, saved, corpus, table, dask_client, tmp_path
):
    fit = wu.load(saved, corpus=corpus)
    assert isinstance(fit.theta, dd.DataFrame)
    theta, order = fit.theta.compute(scheduler=dask_client), by_name(fit.topics())["topic"]
    np.testing.assert_array_equal(theta, fit.transform(table))
    assert theta.index.tolist() == table["id"].tolist()
    assert (
        np.abs(theta[order].to_numpy() - local.theta[by_name(local.topics())["topic"]]).max(
            axis=None
        )
        < 0.06
    )
    files = fit.export(tmp_path, format="parquet")
    wide, long = (
        pd.read_parquet([path for path in files if path.name.startswith(start)])
        for start in ("documents-", "document_topics-")
    )
    np.testing.assert_array_equal(wide.filter(like="topic_"), theta)
    assert list(long) == list(local.document_topics("d1").reset_index())
    some = fit.document_topics(["d500", "d3"])
    pd.testing.assert_frame_equal(some, long.set_index(["document", "topic"]).loc[["d500", "d3"]])
    best = fit.document_topics(top=1).compute(scheduler=dask_client)
    np.testing.assert_array_equal(best["topic"], theta.idxmax(axis=1))


def test_prevalence_lies_within_the_narrowest_intervals_of_a_local_fit(fit, local):
    ours, theirs = (by_name(each.prevalence("place", population=False)) for each in (fit, local))
    assert ours["prevalence"].between(theirs["lower"].array, theirs["upper"].array).all()


@pytest.mark.parametrize("options", [{}, {"cluster": False}, {"population": False}])
def test_the_workers_sums_give_what_the_documents_would(fit, local, options, monkeypatch):
    """The local estimator is given the very states that the workers sample."""
    posterior, whole = fit._posterior, local.corpus
    plan = measuring.make_plan(posterior, measuring._EFFORT)
    (block,) = measuring._folded(whole, plan, posterior.alignment.pooled)
    plain = fit.transform(whole).to_numpy()[whole.lengths > 0]

    def measured(_, regression):
        return block.reweighing().measure(np.arange(len(plain)), plain, regression)

    monkeypatch.setattr(local._posterior.theta, "measured", measured)
    ours, theirs = (each.prevalence("place", **options) for each in (fit, local))
    columns = ["prevalence", "lower", "upper", "documents"]
    np.testing.assert_allclose(ours[columns], theirs[columns], atol=2e-4)
    assert ours.attrs["cluster"] == theirs.attrs["cluster"] == (None if options else "author")
    ours, theirs = (each.effects("place + year", **options).summary() for each in (fit, local))
    np.testing.assert_allclose(ours["estimate"], theirs["estimate"], atol=2e-4)
    np.testing.assert_allclose(ours[["se", "df"]], theirs[["se", "df"]], rtol=0.01)


def test_the_command_does_the_same(parts, dask_client, tmp_path, capsys):
    path, cluster = str(tmp_path / "fit.nc"), ["--scheduler", dask_client.scheduler.address]
    brief = ["--topics", "3", "--chains", "1", "--tune", "2", "--draws", "2", "--init", "random"]
    command = ["fit", str(parts), "--out", path, "--json", *brief, *cluster, "--checkpoint"]
    assert main([*command, str(parts / "run")]) != 0
    assert "lies among the parts" in capsys.readouterr().err
    (tmp_path / "run").mkdir()  # As a killed run leaves it.
    assert main([*command, str(tmp_path / "run")]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["kernel"], printed["n_documents"]) == ("partial", 600)
    export = ["export", path, "--out", str(tmp_path), "--table", "documents", "--by", "place"]
    assert main([*export, "--documents", str(parts), *cluster]) == 0
    assert sum(len(pd.read_csv(part)) for part in tmp_path.glob("documents-*.csv")) == 600
    assert len(pd.read_csv(tmp_path / "prevalence.csv")) == 6
    assert main([*export, "--documents", str(parts / "part-0.parquet"), *cluster]) != 0
    assert "not the fit's" in capsys.readouterr().err
