"""Build the DataTrees that ArviZ reads. Large variables are worked out only as they are read."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import DTypeLike
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from wordurn._core.arrays import Array
from wordurn._core.memory import require_memory
from wordurn._core.version import __version__

SAMPLE = "chain", "draw"
PROVENANCE = {"inference_library": "wordurn", "inference_library_version": __version__}
_EAGER_CELLS = 2**22


@dataclass(frozen=True)
class Recipe:
    """`compute` takes ascending, distinct positions along each dimension."""

    dims: tuple[str, ...]
    dtype: DTypeLike
    compute: Callable[..., Array]


type Values = Recipe | tuple[tuple[str, ...], Array]  # The latter: dimensions, and an array.


class _OnDemand(BackendArray):
    def __init__(self, name: str, recipe: Recipe, shape: tuple[int, ...]) -> None:
        self.name, self.recipe, self.shape, self.dtype = name, recipe, shape, np.dtype(recipe.dtype)

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> Array:
        asked = [np.arange(size)[index] for size, index in zip(self.shape, key, strict=True)]
        size = math.prod(positions.size for positions in asked) * self.dtype.itemsize
        require_memory(size, f"Reading {self.name}", "Select part of it first, with sel or isel.")
        shape = [positions.size for positions in asked if positions.ndim]
        if size == 0:
            return np.empty(shape, self.dtype)
        distinct = [np.unique(positions) for positions in asked]
        values = self.recipe.compute(*distinct)
        for axis, (positions, known) in enumerate(zip(asked, distinct, strict=True)):
            if not np.array_equal(positions.ravel(), known):
                values = values.take(np.searchsorted(known, positions), axis)
        return values.reshape(shape)


class _Backend(BackendEntrypoint):
    """Going through `open_dataset` makes xarray keep a variable once it is read whole."""

    def open_dataset(self, filename_or_obj: Any, *, drop_variables: Any = None) -> xr.Dataset:
        dataset: xr.Dataset = filename_or_obj[0]
        return dataset


def build_tree(
    groups: Mapping[str, Mapping[str, Values]],
    coords: Mapping[str, Any],
    attrs: Mapping[str, object],
) -> xr.DataTree:
    """Empty groups are left out. A dimension without `coords` is numbered from 0.

    A `Recipe` has no shape of its own, so `coords` must hold all of its dimensions.
    """
    attrs = {**PROVENANCE, **attrs}
    datasets = {
        name: _dataset(variables, coords).assign_attrs(attrs, sample_dims=list(SAMPLE))
        for name, variables in groups.items()
        if variables
    }
    return xr.DataTree.from_dict({"/": xr.Dataset(attrs=attrs), **datasets})


def _dataset(given: Mapping[str, Values], coords: Mapping[str, Any]) -> xr.Dataset:
    variables, any_lazy = {}, False
    for name, values in given.items():
        if not isinstance(values, Recipe):
            variables[name] = xr.Variable(*values)
            continue
        shape = tuple(len(coords[dim]) for dim in values.dims)
        if math.prod(shape) <= _EAGER_CELLS:
            variables[name] = xr.Variable(values.dims, values.compute(*map(np.arange, shape)))
        else:
            lazy = indexing.LazilyIndexedArray(_OnDemand(name, values, shape))
            variables[name], any_lazy = xr.Variable(values.dims, lazy), True
    sizes = {str(dim): size for each in variables.values() for dim, size in each.sizes.items()}
    used = {dim: coords.get(dim, pd.RangeIndex(size)) for dim, size in sizes.items()}
    dataset = xr.Dataset(variables, used)
    return xr.open_dataset((dataset,), engine=_Backend) if any_lazy else dataset
