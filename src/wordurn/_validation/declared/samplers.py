"""The sampler that suits a PyMC model. Each takes any data in place of the model's own."""

import threading
import uuid
import warnings
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
import pymc as pm
import pytensor
import xarray as xr
from pymc.initial_point import make_initial_point_fn
from pymc.sampling.mcmc import assign_step_methods, instantiate_steppers

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.interrupts import whole_results_only
from wordurn._core.parallel import Execution
from wordurn._core.seeds import child_seed, stream
from wordurn._core.trees import SAMPLE
from wordurn._engine.trace import Settings
from wordurn._models.declared.collapsed import CollapsedModel, sample_mapped
from wordurn._models.declared.sampling.result import KeptVariables, RunOptions
from wordurn._validation.draws import Quantities, Sampled

_THIN = 10
_LONG = 100  # draws, beyond which a chain is judged by its ESS, and needs little thinning
_ATTEMPTS = (0.9, 400), (0.99, 1000), (0.999, 2000)  # NUTS's target acceptance, and its tuning
_STARTS = 100
_NO_START = "The sampler found no start at which the data are possible. Give the model initvals."
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Collapsed:
    collapsed: CollapsedModel
    name: ClassVar = "The collapsed sampler"
    description: ClassVar = "the one that wu.collapse derives"

    def __call__(
        self, model: pm.Model, data: Quantities, /, *, draws: int, chains: int, random_seed: int
    ) -> Sampled:
        plan = self.collapsed._read({model[name]: values for name, values in data.items()})
        options = RunOptions(draws, Settings(chains, 200, _THIN, random_seed), Execution(cores=1))
        kept = KeptVariables(plan, [variable.name for variable in model.free_RVs])
        with whole_results_only():
            return kept.complete(sample_mapped(plan, kept.free, options))


@dataclass(frozen=True)
class _CompiledOnce:
    """Compiled code cannot travel to Dask's workers, so each process keeps its own, by `key`."""

    model: pm.Model = field(compare=False)
    key: uuid.UUID = field(default_factory=uuid.uuid4)

    def with_shared_data(self) -> pm.Model:
        shared = {}
        for variable in self.model.observed_RVs:
            values = self.model.rvs_to_values[variable].eval(mode="FAST_COMPILE")
            name = self.shared_name(variable.name)
            shared[variable] = pytensor.shared(values, name=name, shape=values.shape)
        return pm.observe(self.model, shared)

    def shared_name(self, name: str) -> str:
        return f"{name} {self.key}"


class Nuts(_CompiledOnce):
    """nutpie's. A run with divergences is made again, with shorter steps."""

    name: ClassVar = "NUTS"
    description: ClassVar = "nutpie's NUTS, with shorter steps after any divergence"

    def __call__(
        self, model: pm.Model, data: Quantities, /, *, draws: int, chains: int, random_seed: int
    ) -> Sampled:
        import nutpie

        shared = {self.shared_name(name): values for name, values in data.items()}
        compiled, thin = _compile_nuts(self).with_data(**shared), _thinning(draws)
        for target_accept, tune in _ATTEMPTS:
            try:
                result = nutpie.sample(
                    compiled,
                    draws=draws * thin,
                    tune=tune,
                    chains=chains,
                    cores=1,
                    seed=child_seed(random_seed, "nuts", tune),
                    target_accept=target_accept,
                    save_warmup=False,
                    progress_bar=False,
                    blocking=False,  # A blocking call would swallow Ctrl-C.
                ).wait()
            except RuntimeError as error:
                raise InputError(_NO_START) from error
            diverging = result["sample_stats"]["diverging"].to_numpy()
            if not diverging.any():
                break
        values = {v.name: result["posterior"][v.name].to_numpy() for v in model.free_RVs}
        return _thinned(values, diverging, thin)


@lru_cache(maxsize=1)
def _compile_nuts(sampler: Nuts) -> Any:
    import nutpie

    model = sampler.with_shared_data()
    return nutpie.compile_pymc_model(model, var_names=[v.name for v in model.free_RVs])


class Steps(_CompiledOnce):
    """The step methods that `pm.sample` would choose. It would compile again at every call."""

    name: ClassVar = "PyMC"
    description: ClassVar = "the step methods that pm.sample chooses"

    def __call__(
        self, model: pm.Model, data: Quantities, /, *, draws: int, chains: int, random_seed: int
    ) -> Sampled:
        thin = _thinning(draws)
        with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            compiled = _compile_steps(self)
            for name, values in data.items():
                shared = compiled.model.rvs_to_values[compiled.model[name]]
                shared.set_value(values.astype(shared.dtype))
            rngs = (stream(random_seed, "steps", chain) for chain in range(chains))
            runs = [compiled.chain(draws * thin, rng) for rng in rngs]
        *drawn, diverging = map(np.array, zip(*runs, strict=True))
        names = [variable.name for variable in model.free_RVs]
        return _thinned(dict(zip(names, drawn, strict=True)), diverging, thin)


class _CompiledSteps:
    tune = 300

    def __init__(self, model: pm.Model) -> None:
        _, chosen = assign_step_methods(model)
        tuning = {"nuts": {"target_accept": 0.95}} if pm.NUTS in chosen else {}
        steps = instantiate_steppers(model, [], chosen, step_kwargs=tuning)
        self.model, self.step = (
            model,
            pm.step_methods.CompoundStep(steps if isinstance(steps, list) else [steps]),
        )
        self.fresh = self.step.sampling_state
        discrete = [v for v in model.free_RVs if not v.dtype.startswith("float")]
        self.start = make_initial_point_fn(
            model=model,
            overrides={v: "prior" for v in discrete if model.rvs_to_initial_values[v] is None},
            jitter_rvs=set(model.free_RVs) - set(discrete),
        )
        outputs = [model.logp(), *model.replace_rvs_by_values(model.free_RVs)]
        self.read = model.compile_fn(outputs, inputs=model.value_vars)

    def chain(self, draws: int, rng: np.random.Generator) -> list[Array]:
        """The draws of each free variable, and then whether each diverged."""
        starts = map(self.start, rng.integers(2**30, size=_STARTS).tolist())
        if (point := next((p for p in starts if np.isfinite(self.read(p)[0])), None)) is None:
            raise InputError(_NO_START)
        self.step.sampling_state = self.fresh
        self.step.setup_chain(rng, self.tune, draws)
        rows = []
        for number in range(self.tune + draws):
            if number == self.tune:
                self.step.stop_tuning()
            point, stats = self.step.step(point)
            if number >= self.tune:
                diverged = any(each.get("diverging") for each in stats)
                rows.append([*map(np.array, self.read(point)[1:]), diverged])
        return list(map(np.array, zip(*rows, strict=True)))


@lru_cache(maxsize=1)
def _compile_steps(sampler: Steps) -> _CompiledSteps:
    return _CompiledSteps(sampler.with_shared_data())


def uncollapsed(model: pm.Model) -> Nuts | Steps:
    return Nuts(model) if set(assign_step_methods(model)[1]) == {pm.NUTS} else Steps(model)


def _thinning(draws: int) -> int:
    return 2 if draws > _LONG else _THIN


def _thinned(values: Quantities, diverging: Array, thin: int) -> xr.DataTree:
    posterior = {
        name: ((*SAMPLE, *(f"{name}_dim_{axis}" for axis in range(x.ndim - 2))), x[:, ::thin])
        for name, x in values.items()
    }
    stats = {"diverging": (SAMPLE, diverging.reshape(len(diverging), -1, thin).any(axis=-1))}
    groups = {"posterior": xr.Dataset(posterior), "sample_stats": xr.Dataset(stats)}
    return xr.DataTree.from_dict(groups)
