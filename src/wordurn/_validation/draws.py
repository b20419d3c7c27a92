"""Draws of named scalar quantities, and how far they can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError


@dataclass(frozen=True, eq=False)
class Draws:
    """`values` is chain × draw × quantity. `independent` vouches for no autocorrelation."""

    source: str
    values: Array
    divergences: int = 0
    independent: bool = False


@dataclass(frozen=True, eq=False)
class Exact:
    """Known moments of each quantity. An infinite or NaN moment is not compared.

    `quantiles` maps a probability to each quantity's quantile, NaN where it is discrete.
    `kurtosis` (3 for a normal) keeps the test of spread honest under long tails. Where only
    independent `draws` (draw × quantity) are to be had, they stand in for both.
    """

    mean: Floats
    sd: Floats
    quantiles: Mapping[float, Floats] | None = None
    kurtosis: Floats | None = None
    draws: Array | None = None


def posterior_variables(result: Any) -> dict[str, xr.DataArray]:
    """The variables of a DataTree, a Dataset or a mapping of arrays, chain and draw first."""
    if isinstance(result, xr.DataTree):
        result = (result["posterior"] if "posterior" in result.children else result).to_dataset()
    if not isinstance(result, Mapping):
        raise InputError(
            "Draws must be a DataTree, a Dataset or a mapping from names to (chain, draw, ...) "
            f"arrays, not {type(result).__name__}."
        )
    variables = {}
    for name, values in result.items():
        if not isinstance(values, xr.DataArray):
            array = np.asarray(values)
            dims = ("chain", "draw", *(f"{name}_dim_{axis}" for axis in range(array.ndim - 2)))
            values = xr.DataArray(array, dims=dims[: array.ndim])
        if not {"chain", "draw"} <= set(values.dims):
            raise InputError(
                f"The draws of {name} need the dimensions chain and draw, but have {values.dims}."
            )
        in_order = values.dims[:2] == ("chain", "draw")
        variables[str(name)] = values if in_order else values.transpose("chain", "draw", ...)
    sizes = {name: values.shape[:2] for name, values in variables.items()}
    if len(set(sizes.values())) > 1:
        raise InputError(f"The variables differ in their numbers of chains and draws: {sizes}.")
    return variables


def count_divergences(result: Any) -> int:
    """The divergent transitions that a DataTree records. Other results record none."""
    if not isinstance(result, xr.DataTree) or "sample_stats" not in result.children:
        return 0
    stats = result["sample_stats"].to_dataset()
    return int(stats["diverging"].sum()) if "diverging" in stats else 0


def require_finite(names: Sequence[str], draws: Draws) -> None:
    if draws.values.ndim != 3 or draws.values.shape[2] != len(names):
        raise InputError(
            f"The draws of {draws.source} must be chain × draw × {len(names)} quantities, "
            f"but have the shape {draws.values.shape}."
        )
    if not (finite := np.isfinite(draws.values)).all():
        chain, draw, quantity = map(int, np.unravel_index(np.argmin(finite), finite.shape))
        raise InputError(
            f"{draws.source} gives {draws.values[chain, draw, quantity]} for {names[quantity]} "
            f"in chain {chain}, draw {draw}."
        )
