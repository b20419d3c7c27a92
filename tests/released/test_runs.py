"""Fits and checkpoints of format version 1 open whole, and go on."""

import shutil
import tarfile
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from released import cases

import wordurn as wu


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("version_1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


def assert_as_recorded(fit, path):
    with np.load(path) as recorded:
        for name, found in cases.answers(fit).items():
            if recorded[name].dtype.kind == "f":
                np.testing.assert_allclose(found, recorded[name], rtol=1e-9, err_msg=name)
            else:
                np.testing.assert_array_equal(found, recorded[name], err_msg=name)


@pytest.mark.parametrize("name", cases.SAVED)
def test_a_saved_fit_gives_its_answers_and_is_extended(name, recorded):
    fit = wu.load(recorded / name / "fit.nc")
    assert fit.model == cases.SAVED[name].lda
    assert_as_recorded(fit, recorded / name / "fit.npz")
    longer = cases.log_joint(fit.extend(2, progressbar=False))
    np.testing.assert_array_equal(longer[:, :-2], cases.log_joint(fit))
    with np.load(recorded / name / "fit.npz") as answers:
        # A state that was read in another order would be as unlikely as a random one.
        assert longer[:, -2].min() > answers["draws.lp"].min() - 3 * np.ptp(answers["draws.lp"])


@pytest.mark.parametrize(("kernel", "prior"), list(zip(cycle(cases.KERNELS), cases.PRIORS)))
def test_a_saved_fit_loses_nothing_in_the_newest_format(kernel, prior, recorded, tmp_path):
    folder = recorded / f"{kernel}-{prior}"
    (old := wu.load(folder / "fit.nc")).save(tmp_path / "fit.nc")
    fit = wu.load(tmp_path / "fit.nc")
    assert_as_recorded(fit, folder / "fit.npz")
    extended = [cases.log_joint(each.extend(2, progressbar=False)) for each in (fit, old)]
    np.testing.assert_array_equal(*extended)


@pytest.mark.parametrize("name", cases.SAVED)
def test_the_call_that_made_a_checkpoint_resumes_it(name, recorded, tmp_path):
    case, folder = cases.SAVED[name], recorded / name
    assert case.sample(checkpoint=shutil.copy(folder / "tuning.nc", tmp_path)).n_draws == 5
    resumed = case.sample(checkpoint=shutil.copy(folder / "drawing.nc", tmp_path))
    with np.load(folder / "drawing.npz") as whole_run:
        for fit in resumed, wu.load(folder / "drawing.nc"):
            np.testing.assert_allclose(cases.log_joint(fit)[:, :2], whole_run["lp"][:, :2], 1e-9)
