"""Find a conjugate model's parameters among anyone's draws."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate.pair import Pair
from wordurn._validation.draws import posterior_variables


def variable_draws(
    variables: Mapping[str, xr.DataArray], name: str, axes: Sequence[pd.Index] = ()
) -> Floats:
    """Chain × draw × `axes`. An axis with the same labels in another order is put in ours."""
    if name not in variables:
        raise InputError(f"The draws need a variable named {name!r}, but have {list(variables)}.")
    draws = variables[name]
    shape = tuple(map(len, axes))
    if draws.shape[2:] != shape:
        raise InputError(f"One draw of {name} must have the shape {shape}, not {draws.shape[2:]}.")
    for dim, ours in zip(draws.dims[2:], axes, strict=True):
        theirs = draws.indexes.get(dim)
        if theirs is not None and theirs.is_unique and ours.isin(theirs).all():
            draws = draws.isel({dim: theirs.get_indexer(ours)})
    return np.asarray(draws, np.float64)


def parameter_draws(pair: Pair, result: Any) -> Floats:
    """Chain × draw × element. A lone variable is the parameter, whatever its name."""
    variables = posterior_variables(result)
    if len(variables) == len(pair._variables) == 1:
        variables = {pair._variables[0]: next(iter(variables.values()))}
    axes = list(pair._coords().values())
    parts = [variable_draws(variables, name, axes) for name in pair._variables]
    return parts[0] if axes else np.stack(parts, axis=-1)
