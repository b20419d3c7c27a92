"""xarray variables whose values are worked out when, and only as far as, they are read."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import DTypeLike
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from wordurn._core.arrays import Array
from wordurn._core.memory import require_memory

_EAGER_CELLS = 2**22


@dataclass(frozen=True)
class Recipe:
    """`compute` takes ascending, distinct positions along each dimension."""

    dims: tuple[str, ...]
    dtype: DTypeLike
    compute: Callable[..., Array]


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


def lazy_dataset(recipes: Mapping[str, Recipe], coords: Mapping[str, Any]) -> xr.Dataset:
    """Small variables are computed at once."""
    variables: dict[str, Any] = {}
    for name, recipe in recipes.items():
        shape = tuple(len(coords[dim]) for dim in recipe.dims)
        if math.prod(shape) <= _EAGER_CELLS:
            variables[name] = recipe.dims, recipe.compute(*map(np.arange, shape))
        else:
            lazy = indexing.LazilyIndexedArray(_OnDemand(name, recipe, shape))
            variables[name] = xr.Variable(recipe.dims, lazy)
    used = {dim: coords[dim] for recipe in recipes.values() for dim in recipe.dims}
    dataset = xr.Dataset(variables, used)
    if all(isinstance(variable, tuple) for variable in variables.values()):
        return dataset
    return xr.open_dataset((dataset,), engine=_Backend)
