"""The sampler that suits a PyMC model. Each takes any data in place of the model's own."""

import threading
import uuid
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, ClassVar

import pymc as pm
import pytensor
from pymc.exceptions import SamplingError

from wordurn._core.errors import InputError
from wordurn._core.interrupts import whole_results_only
from wordurn._core.seeds import child_seed
from wordurn._engine.options import RunOptions
from wordurn._models.declared.collapsed import CollapsedModel, sample_mapped
from wordurn._models.declared.sampling.result import KeptVariables
from wordurn._models.graphs.density import ModelDensity, labelled_like
from wordurn._validation.draws import Quantities, Sampled, count_divergences
from wordurn._validation.pymc_sampling import PymcSampler, describe_steps, step_methods

_TUNE, _THIN, _NUTS_THIN = 200, 10, 3
_LONG = 100  # draws, beyond which a chain is judged by its ESS, and needs little thinning
_ATTEMPTS = (0.9, 200), (0.99, 500), (0.999, 1000)  # NUTS's target acceptance, and its tuning
_NO_START = "The sampler found no start at which the data are possible. Give the model initvals."
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Collapsed:
    collapsed: CollapsedModel
    name: ClassVar = "The collapsed sampler"
    description: ClassVar = (
        f"The collapsed sampler that wu.collapse derives. It discards {_TUNE} sweeps, and then "
        f"keeps one in {_THIN}."
    )

    def __call__(
        self, model: pm.Model, data: Quantities, /, *, draws: int, chains: int, random_seed: int
    ) -> Sampled:
        plan = self.collapsed._read({model[name]: values for name, values in data.items()})
        options = RunOptions(draws, chains, _TUNE, _THIN, cores=1, random_seed=random_seed)
        kept = KeptVariables(plan, [variable.name for variable in model.free_RVs])
        with whole_results_only():
            return kept.complete(sample_mapped(plan, kept.free, options))


@dataclass(frozen=True)
class PymcSteps:
    """PyMC's own samplers. A run with divergences is made again, with shorter steps.

    Compiled code cannot travel to Dask's workers, so each process keeps its own, by `key`.
    """

    model: pm.Model = field(compare=False)
    key: uuid.UUID = field(default_factory=uuid.uuid4)

    @cached_property
    def is_nuts(self) -> bool:
        return set(step_methods(self.model)) == {pm.NUTS}

    @property
    def name(self) -> str:
        return "NUTS" if self.is_nuts else "PyMC"

    @property
    def description(self) -> str:
        target_accept, tune = _ATTEMPTS[0]
        text = describe_steps(step_methods(self.model), tune, target_accept)
        return f"{text} A run that diverges is made again, with shorter steps and more tuning."

    def __call__(
        self, model: pm.Model, data: Quantities, /, *, draws: int, chains: int, random_seed: int
    ) -> Sampled:
        thin = _NUTS_THIN if self.is_nuts else _THIN
        with _ONE_AT_A_TIME:
            compiled, shared = _with_shared_data(self)
            for name, values in data.items():
                shared[name].set_value(values.astype(shared[name].dtype))
            for target_accept, tune in _ATTEMPTS:
                try:
                    result = compiled.sample(
                        draws=draws,
                        tune=tune,
                        chains=chains,
                        random_seed=child_seed(random_seed, "attempt", tune),
                        thin=2 if draws > _LONG else thin,
                        target_accept=target_accept,
                    )
                except SamplingError:
                    raise InputError(_NO_START) from None
                if not count_divergences(result):
                    break
        return result


@lru_cache(maxsize=1)
def _with_shared_data(sampler: PymcSteps) -> tuple[PymcSampler, dict[str, Any]]:
    model, data, shared = sampler.model, ModelDensity(sampler.model).data, {}
    for variable in model.observed_RVs:
        values, name = data[variable.name], f"{variable.name} {sampler.key}"
        shared[variable.name] = pytensor.shared(values, name=name, shape=values.shape)
    observed = {model[name]: labelled_like(own, model[name]) for name, own in shared.items()}
    return PymcSampler(pm.observe(model, observed)), shared
