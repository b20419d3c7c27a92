"""A model that the user declared in PyMC, which is then its own twin."""

import itertools
import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.interrupts import whole_results_only
from wordurn._core.parallel import Execution
from wordurn._core.seeds import child_seed, stream
from wordurn._engine.trace import Settings
from wordurn._models.declared.collapsed import CollapsedModel, sample_plan
from wordurn._models.declared.result import Options
from wordurn._validation.calibration import Replicate
from wordurn._validation.case import Case
from wordurn._validation.declared import Declared, enumerate_states
from wordurn._validation.draws import (
    Quantities,
    Sampled,
    SamplerFunction,
    Witness,
    arranged,
    count_divergences,
    posterior_variables,
)
from wordurn._validation.inquiry import Inquiry

_MOST_CELLS = 200_000
_MOST_SITES_FOR_PYMC = 200
_ELEMENTS = 8  # of each variable
_TUNE, _THIN = 200, 10


def label_free(declared: Declared, values: Quantities) -> Quantities:
    """For each draw, quantities that no relabelling of latent values changes."""
    terms = declared.log_terms(values)
    found: dict[str, Array] = {}
    for name in declared.latent + declared.observed:
        labels = _some_elements(name, declared.shapes[name])
        if name in declared.observed and not declared.model[name].dtype.startswith("int"):
            continue
        for element, label in labels.items():
            found[f"probability of the value of {label}"] = np.exp(terms[name][:, element])
        found[f"log-probability of {name}"] = np.maximum(terms[name].sum(axis=1), -1e30)
        if name in declared.latent:
            flat = values[name].reshape(len(values[name]), -1)
            for one, other in itertools.combinations(labels, 2):
                found[f"{labels[one]} = {labels[other]}"] = flat[:, one] == flat[:, other]
    for name in declared.tables:
        rows = values[name].reshape(len(values[name]), -1)
        squares = rows**2 + (1 - rows) ** 2 if declared.is_beta(name) else rows**2
        found[f"sum of squares of {name}"] = squares.sum(axis=1)
    # Rounding keeps a constant from looking like a quantity with a tiny variance.
    return {name: each.astype(np.float32) for name, each in found.items()}


def _some_elements(name: str, shape: tuple[int, ...]) -> dict[int, str]:
    size = math.prod(shape)
    chosen = np.unique(np.linspace(0, size - 1, min(size, _ELEMENTS)).astype(int)).tolist()
    places = {n: ", ".join(map(str, np.unravel_index(n, shape))) for n in chosen}
    return {n: f"{name}[{place}]" if shape else name for n, place in places.items()}


@dataclass(frozen=True)
class _Collapsed:
    """The sampler that `collapse` derives, on any data in place of the model's own."""

    collapsed: CollapsedModel

    def __call__(
        self, model: pm.Model, data: Quantities, /, *, draws: int, chains: int, random_seed: int
    ) -> Sampled:
        plan = self.collapsed._plan({model[name]: values for name, values in data.items()})
        options = Options(draws, Settings(chains, _TUNE, _THIN, random_seed), Execution(cores=1))
        with whole_results_only():
            samples = sample_plan(plan, frozenset(plan.shapes), options)
        return {variable.name: values for variable, values in samples.values.items()}


class DeclaredCase(Case):
    model: pm.Model
    sampler: SamplerFunction
    chains, pymc_draws, pymc_is_reference = 8, (1500,), True
    our_sampler, your_draws = "The collapsed sampler", "Your posterior"

    def __init__(self, model: pm.Model | CollapsedModel, inquiry: Inquiry) -> None:
        collapsed = model if isinstance(model, CollapsedModel) else CollapsedModel(model)
        self.network = network = collapsed._plan().network
        cells = sum(table.n_rows * table.width for table in network.tables)
        cells += sum(variable.size * variable.width for variable in network.variables)
        if cells > _MOST_CELLS:
            raise InputError(
                f"This model has {cells:,} probabilities to evaluate at each draw, and validation "
                f"takes at most {_MOST_CELLS:,}. Declare it on a small part of the data."
            )
        self.model, self.inquiry, self.sampler = collapsed.model, inquiry, _Collapsed(collapsed)
        self.declared = Declared(self.model)
        self.data = self.declared.data

    def sizes(self) -> dict[str, int]:
        declared = self.declared
        unknown = sum(math.prod(declared.shapes[n]) for n in declared.tables + declared.latent)
        return {"observations": sum(x.size for x in self.data.values()), "unknown values": unknown}

    def quantities(
        self, source: str, result: Sampled, data: Quantities | None = None
    ) -> Quantities:
        """`data` has a leading axis of length 1, and replaces the model's own."""
        variables, flat = posterior_variables(result), {}
        for name in self.declared.tables + self.declared.latent:
            shape, dims = self.declared.shapes[name], self.model.named_vars_to_dims.get(name, ())
            sizes = itertools.zip_longest(dims, shape)
            axes = {d or f"axis {a}": pd.RangeIndex(n) for a, (d, n) in enumerate(sizes)}
            draws = arranged(variables, name, axes).to_numpy()
            flat[name] = draws.reshape(-1, *shape)
        found = label_free(self.declared, flat | (data or {}))
        return {name: values.reshape(draws.shape[:2]) for name, values in found.items()}

    def _exact(self) -> Witness | None:
        widths = {variable.name: variable.width for variable in self.network.latent}
        if (states := enumerate_states(self.declared, widths)) is None:
            self.inquiry.notes.append("The model is too large or too sparse to enumerate.")
            return None
        count = 64_000 if self.inquiry.thorough else 16_000
        drawn = states.draw(count, stream(self.inquiry.seed, "enumeration"))
        values = {name: each[None] for name, each in label_free(self.declared, drawn).items()}
        return Witness("enumeration", values, independent=True)

    def twins(self) -> dict[str, pm.Model]:
        if self.network.n_latent <= _MOST_SITES_FOR_PYMC:
            return {"PyMC": self.model}
        self.inquiry.notes.append(
            f"PyMC's samplers were left out: the model has {self.network.n_latent:,} latent "
            f"values, and they are too slow above {_MOST_SITES_FOR_PYMC}."
        )
        return {}

    def replicates(self, sampler: SamplerFunction | None) -> list[Replicate]:
        count, seed = 1000 if self.inquiry.thorough else 200, self.inquiry.seed
        truth = self.declared.prior_draws(count, seed=child_seed(seed, "prior"))
        data = {name: truth[name] for name in self.declared.observed}
        fit = partial(_fit_simulated, sampler or self.sampler, self.model, data, seed)
        true, replicates = label_free(self.declared, truth), []
        for number, result in enumerate(self.inquiry.each("Calibration", fit, range(count))):
            drawn = self.quantities("", result, {name: x[[number]] for name, x in data.items()})
            own = {name: values[number] for name, values in true.items()}
            replicates.append(Replicate(own, drawn, count_divergences(result), intervals=False))
        return replicates


def _fit_simulated(
    sampler: SamplerFunction, model: pm.Model, data: Quantities, seed: int, number: int
) -> Sampled:
    simulated = {name: np.asarray(values[number]) for name, values in data.items()}
    seed = child_seed(seed, "calibration", number)
    return sampler(model, simulated, draws=5, chains=8, random_seed=seed)
