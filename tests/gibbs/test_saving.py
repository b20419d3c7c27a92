"""Saved fits."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from gibbs import oracle

import wordurn as wu
from wordurn._core.seals import seal
from wordurn._engine import bulk, storage

MODEL = wu.LDA(3, alpha=[0.1, 0.1, 0.3], seed_words={"first": ["w1"]})
CORPUS = wu.LDA(3).simulate(20, 30, 40, random_seed=1).corpus


@pytest.fixture(scope="module")
def fit():
    return oracle.sample(MODEL, CORPUS, optimize_priors=True)


@pytest.fixture
def path(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    return tmp_path / "fit.nc"


def test_a_loaded_fit_gives_identical_answers(fit, path):
    loaded = wu.load(path)
    assert loaded.model == fit.model
    xr.testing.assert_identical(loaded.to_datatree(), fit.to_datatree())
    pd.testing.assert_frame_equal(loaded.topics(), fit.topics(), check_exact=True)
    pd.testing.assert_frame_equal(loaded.theta, fit.theta, check_exact=True)


def test_large_draws_are_mapped_from_the_file_and_can_be_saved_over_it(fit, path, monkeypatch):
    monkeypatch.setattr(bulk, "LARGEST_IN_MEMORY", 0)
    fit.save(path)
    loaded = wu.load(path)
    assert isinstance(loaded._posterior.trace.packed.base.base, np.memmap)
    loaded.save(path)
    oracle.assert_same_draws(loaded, fit)
    oracle.assert_same_draws(wu.load(path), fit)


def test_arviz_opens_the_file(path):
    import arviz as az

    with az.from_netcdf(path) as tree:
        np.testing.assert_allclose(tree["posterior/topic_share"].sum("topic"), 1)
        assert tree["sample_stats/lp"].shape == (8, 10)


@pytest.mark.parametrize("kept", [0.1, 0.6, 0.999])
def test_a_truncated_file_is_refused(path, kept):
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(wu.InputError, match="truncated or damaged"):
        wu.load(path)


def test_a_flipped_bit_anywhere_is_noticed(path):
    whole = path.read_bytes()
    rng = np.random.default_rng(0)
    for place in [*range(8), *rng.integers(len(whole), size=300), *range(-20, 0)]:
        data = bytearray(whole)
        data[place] ^= 1 << rng.integers(8)
        path.write_bytes(data)
        with pytest.raises(wu.InputError, match="truncated or damaged"):
            wu.load(path)


def test_a_file_from_before_a_setting_existed_takes_its_default(fit, path, monkeypatch):
    settings, as_dict = fit._posterior.trace.settings, storage.Settings.as_dict
    with monkeypatch.context() as patch:
        older = {name: value for name, value in as_dict(settings).items() if name != "initvals"}
        patch.setattr(storage.Settings, "as_dict", lambda _: older)
        fit.save(path)
    longer = oracle.sample(MODEL, CORPUS, optimize_priors=True, draws=12)
    resumed = oracle.sample(MODEL, CORPUS, optimize_priors=True, draws=12, checkpoint=path)
    oracle.assert_same_draws(resumed, longer)


def test_a_later_releases_table_and_setting_open_and_are_kept(fit, path):
    saved = storage.read_run(path)
    trace = saved.trace
    trace.draws.spans["sentence_topic"] = trace.draws.spans["document_topic"]
    trace = replace(trace, settings=replace(trace.settings, unknown={"temperature": 2.5}))
    storage.write_run(path, replace(saved, trace=trace))
    loaded = wu.load(path)
    oracle.assert_same_draws(loaded, fit)
    with pytest.raises(wu.InputError, match=r"setting temperature\. Upgrade"):
        loaded.extend(1)
    loaded.save(path)
    again = storage.read_run(path).trace
    assert again.settings.unknown == {"temperature": 2.5}
    assert "sentence_topic" in again.draws.spans


@pytest.mark.parametrize("name", ["alignment/labels", "states/z", "spans/term_topic"])
def test_indices_out_of_range_are_refused(path, name):
    with h5py.File(path, "r+") as file:
        file[name][0] = np.iinfo(file[name].dtype).max
    seal(path)
    with pytest.raises(wu.InputError, match="do not fit its model"):
        wu.load(path)


def test_newer_foreign_and_missing_files_are_told_apart(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 4
    with pytest.raises(wu.InputError, match=r"format version 4.*Upgrade wordurn"):
        wu.load(path)
    xr.Dataset({"x": ("i", [1])}).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(wu.InputError, match=r"not written by Fit\.save"):
        wu.load(path)
    path.write_text("id,text")
    with pytest.raises(wu.InputError, match="not a netCDF-4 file"):
        wu.load(path)
    path.unlink()
    with pytest.raises(wu.InputError, match="no such file"):
        wu.load(path)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_a_full_disk_costs_neither_the_older_file_nor_the_run(path):
    """The limit rises through the file, so that each stage of the save fails once."""
    program = """
import os, resource, sys, warnings, wordurn as wu, wordurn._engine.driver
path = sys.argv[1]
fit, size = wu.load(path), os.path.getsize(path)
longer = fit.extend(30, progressbar=False)
for limit in (1000, size // 2, size - 9000, size - 3000, size - 1):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, -1))
    try:
        fit.save(path)
    except OSError as error:
        print(error.strerror)
resource.setrlimit(resource.RLIMIT_FSIZE, (size // 2, -1))
wu._engine.driver._FIRST_ROUND_SITES = 50_000  # So that saves fail in mid-run too.
with warnings.catch_warnings(record=True) as caught:
    again = fit.model.sample(
        fit.corpus, draws=40, tune=10, thin=1, optimize_priors=True, store_assignments=True,
        progressbar=False, checkpoint=path, checkpoint_every=1e-9,
    )
print(again.theta.equals(longer.theta), str(caught[0].message)[:29])
"""
    before = path.read_bytes()
    output = subprocess.check_output([sys.executable, "-c", program, path], text=True)
    assert output.splitlines() == ["File too large"] * 5 + ["True Could not save the checkpoint"]
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_format_version_1_still_opens():
    """This file must never be rewritten: it stands for those that users have saved."""
    fit = wu.load(Path(__file__).parents[1] / "saved_fits" / "version_1.nc")
    assert fit.model == wu.LDA(
        2, alpha=0.5, beta=0.1, seed_words={"sea": ["ship"]}, seed_strength=100
    )
    assert fit.corpus.ids.tolist() == ["harbour", "blank", "farm", "both"]
    assert fit.corpus.metadata["year"].tolist() == [1801, 1802, 1803, 1804]
    assert fit.corpus.texts[0] == "The ship left the harbour, and the sailors sang."
    z = fit.to_datatree()["posterior/z"].to_numpy()
    assert z.shape == (3, 6, fit.corpus.n_tokens)
    expected = oracle.log_joint(fit.corpus, z, np.full(2, 0.5), fit.beta.to_numpy())
    np.testing.assert_allclose(fit.to_datatree()["sample_stats/lp"], expected)
    n_dk = oracle.counts(fit.corpus, z, 2)[0]
    np.testing.assert_array_equal(
        next(fit._posterior.theta.table.blocks(np.arange(4), fit._posterior.alignment.labels))[1],
        n_dk,
    )
    assert fit.transform(["Sailors on a SHIP"]).iloc[0, 0] > 0.5
    assert fit.extend(2, progressbar=False).n_draws == 8
