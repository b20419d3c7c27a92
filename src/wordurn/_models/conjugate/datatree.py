"""A conjugate model's draws and data, as ArviZ reads them."""

import numpy as np
import pandas as pd
import xarray as xr

from wordurn._core.arrays import Array, Floats
from wordurn._core.trees import SAMPLE, Recipe, Values, build_tree
from wordurn._models.conjugate.likelihood import Likelihood


def to_datatree(
    pair: Likelihood, drawn: dict[str, Floats], observed: Floats, seed: int
) -> xr.DataTree:
    """`drawn` holds chain × draw × element, for each group of draws."""
    coords, posterior = pair._coords(), drawn["posterior"]
    groups: dict[str, dict[str, Values]] = {
        group: {name: ((*SAMPLE, *coords), part) for name, part in pair._split(values).items()}
        for group, values in drawn.items()
    }

    def log_likelihood(chains: Array, draws: Array, rows: Array) -> Floats:
        values = posterior[np.ix_(chains, draws)].reshape(-1, posterior.shape[-1])
        with np.errstate(divide="ignore"):
            logs = pair._log_pointwise(values, observed[rows])
        return logs.reshape(len(chains), len(draws), len(rows))

    if observed.size:
        outcomes, dims = pair._outcomes(observed), (*SAMPLE, "observation")
        groups["observed_data"] = {"w": (("observation", *coords)[: outcomes.ndim], outcomes)}
        groups["log_likelihood"] = {"w": Recipe(dims, float, log_likelihood)}
        sizes = *posterior.shape[:2], len(observed)
        coords = coords | {dim: pd.RangeIndex(size) for dim, size in zip(dims, sizes, strict=True)}
    return build_tree(groups, coords, {"random_seed": seed})
