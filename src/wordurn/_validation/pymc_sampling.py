"""Run PyMC's own samplers without their chatter."""

import warnings
from typing import Any, cast

import pymc as pm
import xarray as xr

from wordurn._core.progress import progress


def sample_pymc(
    model: pm.Model,
    *,
    draws: int,
    tune: int,
    chains: int,
    random_seed: int,
    progressbar: bool = False,
    target_accept: float = 0.9,
    step: Any = None,
) -> xr.DataTree:
    """`pm.sample` in this process, with our progress bar and no warnings.

    The caller judges convergence from the draws and `sample_stats`. Chains run in turn: a worker
    process would compile the model again, which costs more than these short runs. To compile once
    for several runs, pass a `step` made in the model.
    """
    tuning = {"target_accept": target_accept} if step is None and _has_nuts(model) else {}
    total = chains * (draws + tune)
    with progress("PyMC", total, "draws", shown=progressbar) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # overflow on a rejected trajectory
        warnings.filterwarnings("ignore", "Found chain dimension to be longer")
        result = pm.sample(
            draws,
            tune=tune,
            chains=chains,
            cores=1,
            random_seed=random_seed,
            quiet=True,
            step=step,
            nuts_sampler="pymc",
            compute_convergence_checks=False,
            callback=lambda trace, draw: advance(1),
            model=model,
            **tuning,
        )
    if result["posterior"].sizes["chain"] * result["posterior"].sizes["draw"] < chains * draws:
        raise KeyboardInterrupt  # PyMC swallows it and returns what it has
    return cast(xr.DataTree, result)


def _has_nuts(model: pm.Model) -> bool:
    return bool(model.continuous_value_vars)
