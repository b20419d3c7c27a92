"""Draws from anywhere, and the named quantities that witnesses are compared on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._models.lda.model import LDA
from wordurn._topics.fit import Fit

QUANTILES = (0.05, 0.5, 0.95)
_TOY_SIZE = 600  # draws, tokens or terms

# A mapping's arrays are (chain, draw, ...).
type Sampled = Fit | xr.DataTree | xr.Dataset | Mapping[str, ArrayLike]
type Quantities = dict[str, Array]


class SamplerFunction(Protocol):
    """Returns `draws` posterior draws from each of `chains` chains."""

    def __call__(
        self, model: Any, data: Any, /, *, draws: int, chains: int, random_seed: int
    ) -> Sampled: ...


@dataclass(frozen=True, eq=False)
class Witness:
    """Each quantity is chain × draw. `independent` vouches for no autocorrelation."""

    source: str
    values: Quantities
    divergences: int = 0
    independent: bool = False

    def stacked(self, names: Sequence[str]) -> Array:
        """Quantity × chain × draw."""
        values = np.array([self.values[name] for name in names], np.float64)
        if not (finite := np.isfinite(values)).all():
            quantity, chain, draw = map(int, np.unravel_index(np.argmin(finite), finite.shape))
            raise InputError(
                f"{self.source} gives {values[quantity, chain, draw]} for {names[quantity]} "
                f"in chain {chain}, draw {draw}."
            )
        return values


class ExactSummary(NamedTuple):
    """A quantity's exact summaries. One that is infinite or NaN is not compared."""

    mean: float
    sd: float
    kurtosis: float = 3.0  # keeps the test of spread honest under long tails
    quantiles: Sequence[float] = (np.nan,) * len(QUANTILES)


@dataclass(frozen=True, eq=False)
class Exact:
    """Independent `draws` stand in for a quantity that `values` lacks.

    They also give the spread and the quantiles of one whose summary has no quantiles.
    """

    source: str
    values: Mapping[str, ExactSummary]
    draws: Witness | None = None


def posterior_variables(result: object) -> dict[str, xr.DataArray]:
    """The variables of a DataTree, a Dataset or a mapping of arrays, chain and draw first."""
    if isinstance(result, Fit):
        result = _draws_of_fit(result)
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


def _draws_of_fit(fit: Fit) -> xr.DataTree | dict[str, xr.DataArray]:
    """The suite makes thousands of short toy fits, whose trees would take most of its time.

    Its quantities need no labels, so these are not aligned. Other fits are read as users read them.
    """
    corpus, posterior = fit._on_one_machine("compare").corpus, fit._posterior.unaligned()
    size = max(fit.n_chains * fit.n_draws, corpus.n_tokens, corpus.n_terms)
    if not isinstance(fit.model, LDA) or size > _TOY_SIZE:
        return fit.to_datatree()
    labels, found = {"document": corpus.ids, "term": list(corpus.vocabulary)}, {}
    for name in (name for name, variable in posterior.variables.items() if variable.is_shown):
        own = posterior[name]
        values = own.draws(*map(np.arange, (fit.n_chains, fit.n_draws, *own.shape)))
        coords = {dim: labels[dim] for dim in own.dims if dim in labels}
        found[name] = xr.DataArray(values, coords, ("chain", "draw", *own.dims))
    return found


def arranged(
    variables: Mapping[str, xr.DataArray], name: str, axes: Mapping[str, pd.Index]
) -> xr.DataArray:
    """Chain × draw × `axes`: by our names and labels where the draws use them, or by position."""
    if name not in variables:
        raise InputError(
            f"The draws lack {name}: they need a variable named {name!r}, but have "
            f"{list(variables)}."
        )
    draws, shape = variables[name], tuple(map(len, axes.values()))
    if draws.dims[2:] != tuple(axes) and set(draws.dims[2:]) == set(axes):
        draws = draws.transpose("chain", "draw", *axes)
    if draws.shape[2:] != shape:
        raise InputError(
            f"Each draw of {name} must have the shape {shape} "
            f"({' × '.join(axes) or 'a number'}), not {draws.shape[2:]}."
        )
    for dim, (our_dim, ours) in zip(draws.dims[2:], axes.items(), strict=True):
        theirs = draws.indexes.get(dim)
        if theirs is None or theirs.equals(ours) or not (theirs.is_unique and ours.is_unique):
            continue
        merely_numbered = dim != our_dim and theirs.equals(pd.RangeIndex(len(ours)))
        if not merely_numbered and ours.isin(theirs).all():
            draws = draws.isel({dim: theirs.get_indexer(ours)})
    return draws


def count_divergences(result: object) -> int:
    """The divergent transitions that a DataTree records. Other results record none."""
    if not isinstance(result, xr.DataTree) or "sample_stats" not in result.children:
        return 0
    stats = result["sample_stats"].to_dataset()
    return int(stats["diverging"].sum()) if "diverging" in stats else 0
