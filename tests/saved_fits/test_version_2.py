"""Fits of format version 2 open whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from formulae import design_matrices
from formulae.transforms import ThinPlateRegressionSpline
from saved_fits import make_version_2 as made

import wordurn as wu
from wordurn._covariates.format_2 import possible_designs

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "version_2.json").read_text())


def assert_as_recorded(fit, name):
    found = made.answers(fit)
    assert found.pop("names") == RECORDED[name]["names"]
    for key, values in found.items():
        np.testing.assert_allclose(values, RECORDED[name][key], rtol=1e-8, err_msg=key)


@pytest.mark.parametrize("name", ["joint", "named", "declared"])
def test_a_fit_has_its_topics_names_and_means_and_goes_on(name, tmp_path):
    fit = wu.load(HERE / f"version_2_{name}.nc", declare=made.declare)
    assert_as_recorded(fit, name)
    assert_as_recorded(wu.load(fit.save(tmp_path / "newest.nc")), name)
    longer = fit.extend(2, progressbar=False)
    assert wu.match_topics(fit, longer)["overlap"].min() > 0.99


def test_declared_runs_go_on_from_their_checkpoints(tmp_path):
    for name in "declared", "collapsed":
        shutil.copy(HERE / f"version_2_{name}.nc", tmp_path / name)
    saved, more = wu.load(tmp_path / "declared"), made.BRIEF | {"draws": made.BRIEF["draws"] + 2}
    fit = wu.TopicModel(made.declare).sample(saved.corpus, **more, checkpoint=tmp_path / "declared")
    sampler = wu.collapse(made.declare(saved.corpus))
    tree = sampler.sample(**more, checkpoint=tmp_path / "collapsed")
    for found in fit.to_datatree().sample_stats["lp"], tree.sample_stats["lp"]:
        assert found.shape[1] == more["draws"]
        assert abs(found[:, -2:].mean() - found[:, :-2].mean()) < 4 * found.std()


def test_a_joint_fit_has_its_effects():
    table = wu.load(HERE / "version_2_joint.nc").effects().contrast("party", "D", "R")
    # Version 2 had another estimator, which shrank them.
    recorded = np.transpose(RECORDED["contrast"])[0]
    assert table["difference"].argsort().tolist() == recorded.argsort().tolist()
    assert np.ptp(table["difference"]) > np.ptp(recorded)


def test_a_joint_fit_does_not_depend_on_the_signs_of_this_cpus_eigenvectors(monkeypatch):
    usual = ThinPlateRegressionSpline._truncated_eigendecomposition

    def turned(matrix, rank):
        values, vectors = usual(matrix, rank)
        return values, vectors * np.resize([-1, 1, -1, -1], rank)

    name = "_truncated_eigendecomposition"
    monkeypatch.setattr(ThinPlateRegressionSpline, name, staticmethod(turned))
    assert_as_recorded(wu.load(HERE / "version_2_joint.nc"), "joint")


def test_a_joint_checkpoint_resumes_under_its_own_columns(tmp_path):
    path = shutil.copy(HERE / "version_2_joint.nc", tmp_path)
    model, options = wu.load(path).model, made.BRIEF | {"draws": 12}
    resumed = model.sample(made.corpus(), checkpoint=path, **options)
    extended = wu.load(HERE / "version_2_joint.nc").extend(2, progressbar=False)
    pd.testing.assert_frame_equal(resumed.theta, extended.theta)


@pytest.mark.parametrize(
    "formula",
    [
        "party + bs(age, df=5) + cr(x, df=3) + cc(age, 7, df=3)",
        "party:sex + party:x + C(author)",
        "party:sex:region",
        "T(party, 'R') * S(sex) + poly(x, 3) + poly(age, 2, raw=True)",
        "log(age) + center(x) : scale(age) + I(party == 'R') + np.sqrt(age / 3)",
        "exp(-(age/40)**2) + I(x*(age+1)) + I(x*age+1)",
        "tp(x, df=6) + bs(age, df=2, degree=1)",
    ],
)
def test_the_columns_are_those_that_formulae_made(formula):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {name: rng.choice(["D", "R", "X"], 200) for name in ("party", "sex", "region")}
    )
    table = table.assign(age=rng.integers(20, 80, 200) * 1.0, x=rng.normal(size=200))
    table["author"] = rng.integers(3, size=200) * 1.0
    terms = next(possible_designs(formula, table)).fixed
    functions = {"log": np.log, "exp": np.exp}
    expected = design_matrices(formula, table, extra_namespace=functions).common.design_matrix
    np.testing.assert_allclose(terms.at(table) * terms.scale + terms.centre, expected, atol=1e-7)
