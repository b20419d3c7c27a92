"""The script in a report: it rebuilds what was checked, and gives the same result."""

import json
import re
import runpy
import subprocess
import sys
from contextlib import nullcontext
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pymc.dims as pmd
import pytest
from closed_form.oracle import model_of
from closed_form.test_spellings import CLOSED, NEAR_MISSES
from conjugate.cases import every_pair
from markdown_it import MarkdownIt
from scipy import stats

import wordurn as wu
from wordurn._cli import main
from wordurn._models.graphs import declarations
from wordurn._models.graphs.density import ModelDensity, interpreted
from wordurn._validation.record.pymc_source import declare
from wordurn._validation.record.python import CannotWrite, Script

QUIET = {"random_seed": 1, "progressbar": False}
X = np.column_stack([np.ones(20), np.linspace(-1, 1, 20)])
Y = X @ [1.2, -0.8] + np.random.default_rng(0).normal(size=20)
SECRET = "a key"


def covariance():
    return np.linalg.inv(X.T @ X + np.eye(2))


def sampler_of(spread):
    def sampler(model, data, *, draws, chains, random_seed):
        law = stats.multivariate_normal(covariance() @ X.T @ data["y"], spread * covariance())
        return {"b": law.rvs((chains, draws), random_state=np.random.default_rng(random_seed))}

    return sampler


def regression():
    return model_of(lambda: pm.Normal("y", X @ pm.Normal("b", shape=2), observed=Y))


def outcomes(result):
    return [
        (check.name, check.verdict, check.table["z"].round(6).tolist()) for check in result.checks
    ]


@pytest.fixture
def assert_repeats(tmp_path, monkeypatch):
    def check(result):
        result.export(tmp_path / "run")
        monkeypatch.chdir(tmp_path / "run")
        assert outcomes(runpy.run_path("repeat.py")["result"]) == outcomes(result)

    return check


def test_the_script_in_a_report_repeats_it_in_a_fresh_process(tmp_path):
    result = wu.validate(regression(), sampler=sampler_of(0.5), progressbar=False)
    blocks = [t.content for t in MarkdownIt().parse(result.to_markdown()) if t.type == "code_block"]
    assert blocks[0].startswith("b ~ Normal(mu=0, sigma=1), shape (2)\ny ~ Normal(mu=c1 @ b,")
    (tmp_path / "copied.py").write_text(blocks[-1])
    again = subprocess.run(
        [sys.executable, "copied.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.verdict, again.stdout) == ("disagree", f"{result}\n")


@every_pair
def test_conjugate_models_with_given_draws(case, assert_repeats):
    prior = wu.Mixture([case.prior, case.prior.at(case.prior.mean())], [0.9, 0.1])
    draws = prior.update(case.data).to_datatree(draws=300, random_seed=2)
    assert_repeats(wu.compare(prior, case.data, posterior=draws, **QUIET))


def test_exposures_labels_and_a_partial_function(assert_repeats):
    def sampler(model, data, *, draws, chains, random_seed, name):
        drawn = model.update(data).draw(chains * draws, random_seed=random_seed)
        return {name: drawn.reshape(chains, draws, *drawn.shape[1:])}

    claims = pd.DataFrame({"counts": [3, 0], "exposure": [2.5, 0.4]})
    options = {"sampler": partial(sampler, name="rate"), **QUIET}
    assert_repeats(wu.validate(wu.GammaPoisson(2, 1), claims, **options))
    die, rolls = wu.DirichletCategorical({"ann": 1, "bob": 2, "cy": 3}), ["cy", "ann", "cy"]
    draws = die.update(rolls).to_datatree(draws=300, random_seed=2).posterior.to_dataset()
    result = wu.compare(die, rolls, posterior=draws.isel(category=[2, 0, 1]), **QUIET)
    assert "bob" not in result.script
    assert_repeats(result)


def test_a_small_corpus_keeps_its_order_and_its_unused_terms(assert_repeats):
    corpus = wu.Corpus.from_tokens([["zed", "it's"], ["b", "a", "b"], [], ["it's", "a"]])[1:]
    model = wu.LDA(2, alpha=[0.5, 1], beta=0.3, seed_words={"first": ["a"]}, seed_strength=2)
    fit = model.sample(corpus, draws=300, cores=1, store_assignments=True, **QUIET)
    assert_repeats(wu.compare(model, corpus, posterior=fit, **QUIET))


def test_a_large_corpus_has_numbers_for_words_and_a_fit_has_a_file(assert_repeats):
    model = wu.LDA(2, alpha=0.5, beta=0.5)
    made = model.simulate(60, 30, 20, random_seed=0).corpus
    words = np.split(np.char.add("private", made.terms.astype(str)), made.offsets[1:-1])
    corpus = wu.Corpus.from_tokens([each.tolist() for each in words])
    fit = model.sample(corpus, draws=10, tune=100, cores=1, **QUIET)
    result = wu.compare(model, corpus, posterior=fit.to_datatree(), **QUIET)
    assert "private" not in result.to_html() + result.to_json()
    assert_repeats(result)
    result = wu.validate(fit, **QUIET)
    assert "It reads fit.nc" in result.to_markdown()
    assert "We ran 8 independent chains" in result.to_markdown()
    assert_repeats(result)


def test_data_can_be_left_out(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "times.csv").write_text("time\n0.731942\n2.5\n")
    wu.GammaExponential(3, 4.231942).to_datatree(random_seed=1).to_netcdf("p.nc", engine="h5netcdf")
    words = "compare times.csv --model gamma-exponential --posterior p.nc --seed 1 --json --out"
    for flag in "--data", "--no-data":
        main([*words.split(), "a.html", "--export", "run", flag, "--prior", "alpha=1 beta=1"])
        printed = capsys.readouterr().out
        for text in printed, (tmp_path / "a.html").read_text():
            assert ("0.731942" in text) == (flag == "--data")
        assert json.loads(printed)["verdict"] == "agree"
        assert (tmp_path / "run" / "repeat.py").exists() == (flag == "--data")
        assert (tmp_path / "run" / "1-your-draws-against-the-closed-form.svg").exists()


def test_what_cannot_be_written_is_named_and_no_text_of_the_program_is():
    def sampler(model, data, *, draws, chains, random_seed):
        return {SECRET: model.update(data).draw(chains * draws).reshape(chains, draws)}

    result = wu.validate(wu.BetaBernoulli(1, 1), sampler=sampler, **QUIET)
    assert "sampler = ...  # Supply this. No script can hold the text SECRET." in result.script
    assert "you must supply" in result.to_html()
    assert SECRET not in result.script


def assert_written_back(model):
    script, namespace = Script(), {}
    name = declare(script, model, "model")
    exec(script.text(), namespace)
    point = {v.name: np.asarray(x) for v, x in zip(model.free_RVs, _point(model), strict=True)}
    logs = []
    for density in map(ModelDensity, (model, namespace[name])):
        terms = interpreted(list(density.values.values()), list(density.terms.values()))
        with np.errstate(all="ignore"):
            found = terms(*({**point, **density.data}[each] for each in density.values))
        logs.append({name: x.sum() for name, x in zip(density.terms, found, strict=True)})
    assert logs[1] == pytest.approx(logs[0], rel=1e-6, nan_ok=True), script.text()


def _point(model):
    """Inside every support, and different in every element."""
    rng = np.random.default_rng(0)
    for variable, shape in zip(model.free_RVs, ModelDensity(model).shapes.values(), strict=False):
        values, transform = rng.uniform(0.2, 0.8, shape), model.rvs_to_transforms[variable]
        if variable.dtype.startswith("int"):
            values = rng.integers(2, size=shape)
        elif getattr(transform, "name", "") == "simplex":
            values /= values.sum(axis=-1, keepdims=True)
        for axis in getattr(transform, "zerosum_axes", ()):
            values -= values.mean(axis=axis, keepdims=True)
        yield values


UNWRITTEN = "a custom density", "a convolution", "a scan", "a density by scan"
UNWRITTEN += "a sparse design", "a lazy branch"


@pytest.mark.parametrize("name", [*CLOSED, "an order", "a kink far out", "a cast", "a softmax"])
def test_a_model_is_written_back_with_the_same_density(name):
    model = model_of(CLOSED.get(name) or NEAR_MISSES[name][1])
    with pytest.raises(CannotWrite) if name in UNWRITTEN else nullcontext():
        assert_written_back(model)


def test_every_listed_distribution_is_written_back():
    values = {"n": 5, "p": 0.3, "lower": 0, "c": 0.5, "upper": 2, "K": 3, "m": 0.1, "a": 1.7}
    special = (
        "Categorical Censored Dirichlet Matrix Mixture Multinomial Mv RandomWalk AR ZeroSum Stick"
    )
    with pm.Model() as model:
        for name, keywords in declarations._KEYWORDS.items():
            if not re.match(special.replace(" ", "|"), name):
                given = keywords.replace("-", "").replace("alpha scale", "alpha beta").split()
                getattr(pm, name)(name, **{k: values.get(k, 1.5 + n) for n, k in enumerate(given)})
        pm.MvStudentT("t", 4, mu=[1, 2], scale=np.eye(2) + 1, observed=[0, 1])
        pm.StickBreakingWeights("sticks", alpha=2.5, K=2, observed=[0.2, 0.3, 0.5])
        pm.DirichletMultinomial("urn", 3, [1, 2], observed=[1, 2])
    assert_written_back(model)


def test_labelled_dimensions_and_awkward_names_are_written_back():
    with pm.Model(coords={"row": range(20), "column": ["level", "slope"]}) as model:
        x, b = pmd.Data("np", X, dims=("row", "column")), pmd.Normal("lambda", dims="column")
        mean = pmd.Deterministic("a'\n#", x.dot(b) + pmd.Normal("1"))
        pmd.Normal("model", mean, pmd.HalfNormal("sd"), observed=pmd.as_xtensor(Y, dims=("row",)))
    assert_written_back(model)
