"""The release's fits and checkpoints open whole and go on, and its seeds give its draws."""

import platform
import shutil
import tarfile
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features
from released import cases

import wordurn as wu

FUSES = platform.machine() in {"aarch64", "arm64"} or get_host_cpu_features().get("fma", False)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).with_name("version_1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


def skip_if_rounding_differs(case):
    if case.kernel == "lanes" and not FUSES:
        pytest.skip("the lanes' draws were recorded with fused multiply-add, which this CPU lacks")


def assert_as_recorded(found, path):
    """Whatever was recorded must be there. Later additions are welcome."""
    with np.load(path) as recorded:
        for name, expected in recorded.items():
            assert found[name].shape == expected.shape, name
            if expected.dtype.kind == "f":
                np.testing.assert_allclose(found[name], expected, rtol=1e-9, err_msg=name)
            else:
                np.testing.assert_array_equal(found[name], expected, err_msg=name)


@pytest.mark.parametrize("name", cases.SAVED)
def test_a_saved_fit_gives_its_answers(name, recorded):
    fit = wu.load(recorded / name / "fit.nc")
    assert fit.model == wu.LDA(3, **cases.SAVED[name].model)
    assert_as_recorded(cases.answers(fit), recorded / name / "fit.npz")


@pytest.mark.parametrize(("kernel", "prior"), list(zip(cycle(cases.KERNELS), cases.PRIORS)))
def test_a_saved_fit_loses_nothing_in_the_newest_format(kernel, prior, recorded, tmp_path):
    folder = recorded / f"{kernel}-{prior}"
    wu.load(folder / "fit.nc").save(tmp_path / "fit.nc")
    fit = wu.load(tmp_path / "fit.nc")
    assert_as_recorded(cases.answers(fit), folder / "fit.npz")
    skip_if_rounding_differs(cases.SAVED[folder.name])
    assert_as_recorded(cases.draws(fit.extend(2, progressbar=False)), folder / "extended.npz")


@pytest.mark.parametrize("name", cases.SAVED)
def test_a_saved_fit_is_extended(name, recorded):
    skip_if_rounding_differs(cases.SAVED[name])
    longer = wu.load(recorded / name / "fit.nc").extend(2, progressbar=False)
    assert_as_recorded(cases.draws(longer), recorded / name / "extended.npz")


@pytest.mark.parametrize("stage", ["tuning", "drawing"])
@pytest.mark.parametrize("name", [*cases.SAVED, "defaults"])
def test_the_call_that_made_a_checkpoint_resumes_it(name, stage, recorded, tmp_path):
    case = cases.SAVED.get(name, cases.DEFAULTS)
    skip_if_rounding_differs(case)
    fit = case.sample(checkpoint=shutil.copy(recorded / name / f"{stage}.nc", tmp_path))
    assert_as_recorded(cases.draws(fit), recorded / name / f"{stage}.npz")


@pytest.mark.parametrize("name", ["lanes_by_term-hyperpriors", "sparse-seed_words"])
def test_a_checkpoint_with_draws_opens_as_a_fit(name, recorded):
    lp = cases.draws(wu.load(recorded / name / "drawing.nc"))["lp"]
    with np.load(recorded / name / "drawing.npz") as whole_run:
        np.testing.assert_allclose(lp, whole_run["lp"][:, :2], rtol=1e-9)


@pytest.mark.parametrize("name", cases.SEEDED)
def test_a_seed_gives_the_released_draws(name, recorded):
    skip_if_rounding_differs(case := cases.SEEDED[name])
    fit = case.sample_from_a_random_start()
    assert fit.kernel == case.kernel
    assert_as_recorded(cases.draws(fit), recorded / name / "seeded.npz")


def test_a_given_start_gives_the_released_draws(recorded):
    skip_if_rounding_differs(cases.GIVEN_START)
    fit = cases.GIVEN_START.sample()
    assert_as_recorded(cases.draws(fit), recorded / "given_start" / "seeded.npz")
