"""The step methods that `pm.sample` would choose, compiled once for any number of runs."""

import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import xarray as xr
from arviz_base import from_dict
from pymc.backends.arviz import coords_and_dims_for_inferencedata
from pymc.exceptions import SamplingError
from pymc.initial_point import make_initial_point_fn
from pymc.sampling.mcmc import assign_step_methods, instantiate_steppers

from wordurn._core.arrays import Array
from wordurn._core.progress import progress
from wordurn._core.seeds import stream
from wordurn._core.text import listed

_STARTS = 100


def _exact_rounding() -> Any:
    """Under fast math, fresh and cached code round differently, and a seed would not fix a run."""
    return pytensor.config.change_flags(numba__fastmath=False)


def step_methods(model: pm.Model) -> dict[Any, list[Any]]:
    """Each class of step, with its variables."""
    return dict(assign_step_methods(model)[1])


def describe_steps(methods: Collection[Any], tune: int, target_accept: float) -> str:
    target = f", at a target acceptance of {target_accept:g}" if pm.NUTS in methods else ""
    names = listed([method.__name__ for method in methods])
    return f"PyMC's {names}, after {tune:,} tuning steps{target}."


class PymcSampler:
    """`pm.sample` would compile again at every call, which costs more than these short runs."""

    def __init__(self, model: pm.Model) -> None:
        self.model, self.methods = model, step_methods(model)
        self._steps: dict[float | None, tuple[Any, Any]] = {}
        discrete = [v for v in model.free_RVs if not v.dtype.startswith("float")]
        unset = {v: "prior" for v in discrete if model.rvs_to_initial_values[v] is None}
        jittered = set(model.free_RVs) - set(discrete)
        kept = model.free_RVs + model.deterministics
        self._names = [variable.name for variable in kept]
        self._start = make_initial_point_fn(model=model, overrides=unset, jitter_rvs=jittered)
        # These run seldom beside the steps, so compiling them would not pay.
        self._logp, self._read = (
            model.compile_fn(
                outputs, inputs=model.value_vars, on_unused_input="ignore", mode="FAST_COMPILE"
            )
            for outputs in (model.logp(), model.replace_rvs_by_values(kept))
        )

    def sample(
        self,
        *,
        draws: int,
        tune: int,
        chains: int,
        random_seed: int,
        thin: int = 1,
        target_accept: float = 0.9,
        progressbar: bool = False,
    ) -> xr.DataTree:
        """The caller judges convergence. `SamplingError` means that there is no possible start."""
        total = chains * (tune + draws * thin)
        with (
            progress("PyMC", total, "draws", shown=progressbar) as advance,
            _exact_rounding(),
            # A rejected trajectory may overflow.
            warnings.catch_warnings(action="ignore", category=RuntimeWarning),
        ):
            rngs = (stream(random_seed, "pymc", chain) for chain in range(chains))
            runs = [
                self._chain(self._fresh_step(target_accept), draws, tune, thin, rng, advance)
                for rng in rngs
            ]
        *drawn, diverging = map(np.array, zip(*runs, strict=True))
        groups = {
            "posterior": dict(zip(self._names, drawn, strict=True)),
            "sample_stats": {"diverging": diverging},
        }
        coords, dims = coords_and_dims_for_inferencedata(self.model)
        return from_dict(groups, coords=coords, dims=dims, check_conventions=False)

    def _fresh_step(self, target_accept: float) -> Any:
        target = target_accept if pm.NUTS in self.methods else None
        if target not in self._steps:
            tuning = {} if target is None else {"nuts": {"target_accept": target}}
            steps = instantiate_steppers(self.model, [], self.methods, step_kwargs=tuning)
            step = pm.step_methods.CompoundStep(steps if isinstance(steps, list) else [steps])
            self._steps[target] = step, step.sampling_state
        step, step.sampling_state = self._steps[target]
        return step

    def _chain(
        self,
        step: Any,
        draws: int,
        tune: int,
        thin: int,
        rng: np.random.Generator,
        advance: Callable[[float], None],
    ) -> list[Array]:
        """The draws of each variable, and then whether the steps to each diverged."""
        starts = map(self._start, rng.integers(2**30, size=_STARTS).tolist())
        if (point := next((p for p in starts if np.isfinite(self._logp(p))), None)) is None:
            raise SamplingError("No start was found at which the data are possible.")
        step.setup_chain(rng, tune, draws * thin)
        for _ in range(tune):
            point, _ = step.step(point)
            advance(1)
        step.stop_tuning()
        rows = []
        for _ in range(draws):
            diverged = False
            for _ in range(thin):
                point, stats = step.step(point)
                diverged = diverged or any(each.get("diverging") for each in stats)
            rows.append([*map(np.array, self._read(point)), diverged])
            advance(thin)
        return list(map(np.array, zip(*rows, strict=True)))
