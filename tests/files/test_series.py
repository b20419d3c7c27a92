"""Draws stored as series come back byte for byte."""

import h5py
import numpy as np
import pytest
import xarray as xr

import wordurn as wu
from wordurn._core.arrays import frozen_bytes
from wordurn._core.seals import seal
from wordurn._engine import bulk, series
from wordurn._engine.packing import pack_tables


@pytest.fixture(autouse=True)
def always_as_series(monkeypatch):
    monkeypatch.setattr(bulk, "SMALLEST_AS_SERIES", 0)


@pytest.mark.parametrize(
    ("draws", "cells", "density", "largest"),
    [(1, 1, 1, 1), (128, 50, 1, 300), (128, 40, 0.01, 2**31 - 1), (3, 400_000, 1e-4, 9),
     (5, 140_000, 0.5, 3), (4, 9, 0, 1)],
)  # fmt: skip
def test_any_tables_come_back(draws, cells, density, largest):
    rng, shape = np.random.default_rng(0), (draws, 1, cells)
    tables = (rng.random(shape) < density) * rng.integers(1, largest, shape, endpoint=True)
    spans, packed = pack_tables(tables)
    pieces, restored = list(series.table_pieces(frozen_bytes(packed), spans)), np.zeros_like(packed)
    series.restore_table(pieces, spans, restored)
    np.testing.assert_array_equal(restored, packed)
    if pieces:
        with pytest.raises(ValueError, match="do not fill"):
            series.restore_table(pieces[:-1], spans, restored)
        with pytest.raises(ValueError, match="do not fit"):
            series.restore_table(pieces, spans // 2, restored)


@pytest.mark.parametrize("in_memory", [2**29, 0])
def test_a_fit_comes_back(sample, monkeypatch, in_memory):
    monkeypatch.setattr(bulk, "LARGEST_IN_MEMORY", in_memory)
    fit = sample(draws=130, thin=1, store_assignments=True)
    loaded = wu.load(fit.save("fit.nc"))
    np.testing.assert_array_equal(loaded._posterior.trace.packed, fit._posterior.trace.packed)
    assert loaded.theta.equals(fit.theta)
    with xr.open_datatree("fit.nc", engine="h5netcdf") as tree:
        assert set(tree["bulk"].data_vars) == {"series", "pieces"}


def test_garbled_series_are_refused(fit):
    with h5py.File(path := fit.save("fit.nc"), "r+") as file:
        file["bulk/series"][8:40] = 255
    seal(path)
    with pytest.raises(wu.InputError, match="damaged"):
        wu.load(path)
