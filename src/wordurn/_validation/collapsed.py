"""Check the sampler that `collapse` derives, or any other, against the PyMC model itself."""

import itertools
import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pymc.exceptions import SamplingError

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.interrupts import whole_results_only
from wordurn._core.parallel import Execution, run_tasks
from wordurn._core.progress import progress
from wordurn._core.seeds import child_seed, stream
from wordurn._engine import trace
from wordurn._models.declared.collapsed import CollapsedModel, sample_plan
from wordurn._models.declared.result import Options
from wordurn._validation.calibration import Replicate, rank_check
from wordurn._validation.check import Check
from wordurn._validation.comparison import compare_draws
from wordurn._validation.declared import Declared, Values, enumerate_states
from wordurn._validation.draws import Draws, count_divergences, posterior_variables
from wordurn._validation.pymc_sampling import sample_pymc
from wordurn._validation.settings import Sampler, Settings

_MOST_CELLS = 200_000
_MOST_SITES_FOR_PYMC = 200
_ELEMENTS = 8  # of each variable
_TUNE, _THIN = 200, 10


def label_free(declared: Declared, values: Values) -> tuple[list[str], Floats]:
    """Draw × quantity, for quantities that no relabelling of latent values changes."""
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
    return list(found), np.column_stack(list(found.values())).astype(np.float32).astype(float)


def _some_elements(name: str, shape: tuple[int, ...]) -> dict[int, str]:
    size = math.prod(shape)
    chosen = np.unique(np.linspace(0, size - 1, min(size, _ELEMENTS)).astype(int)).tolist()
    places = {n: ", ".join(map(str, np.unravel_index(n, shape))) for n in chosen}
    return {n: f"{name}[{place}]" if shape else name for n, place in places.items()}


def _free_values(declared: Declared, source: str, result: Any) -> Values:
    """(chain, draw, ...) arrays of the free variables, checked against the model."""
    variables, values = posterior_variables(result), {}
    for name in declared.tables + declared.latent:
        if name not in variables:
            raise InputError(f"The draws of {source} lack {name}; every free variable is needed.")
        variable, dims = variables[name], declared.model.named_vars_to_dims.get(name, ())
        if set(dims) == set(variable.dims[2:]):
            variable = variable.transpose("chain", "draw", *dims)
        if variable.shape[2:] != declared.shapes[name]:
            raise InputError(
                f"In the draws of {source}, {name} has shape {variable.shape[2:]}, "
                f"and in the model {declared.shapes[name]}."
            )
        values[name] = variable.to_numpy()
    return values


@dataclass(frozen=True)
class _Fitter:
    """Samples the posterior given `data`, with the user's sampler or ours."""

    collapsed: CollapsedModel
    sampler: Sampler | None

    def __call__(self, data: Values, draws: int, chains: int, seed: int) -> Any:
        model = self.collapsed.model
        if self.sampler is not None:
            return self.sampler(model, data, draws=draws, chains=chains, random_seed=seed)
        plan = self.collapsed._plan({model[name]: values for name, values in data.items()})
        options = Options(draws, trace.Settings(chains, _TUNE, _THIN, seed), Execution(cores=1))
        with whole_results_only():
            samples = sample_plan(plan, frozenset(plan.shapes), options)
        return {variable.name: values for variable, values in samples.values.items()}


class _Suite:
    def __init__(self, model: Any, settings: Settings, sampler: Sampler | None = None) -> None:
        collapsed = model if isinstance(model, CollapsedModel) else CollapsedModel(model)
        self.network = network = collapsed._plan().network
        cells = sum(table.n_rows * table.width for table in network.tables)
        cells += sum(variable.size * variable.width for variable in network.variables)
        if cells > _MOST_CELLS:
            raise InputError(
                f"This model has {cells:,} probabilities to evaluate at each draw, and validation "
                f"takes at most {_MOST_CELLS:,}. Declare it on a small part of the data."
            )
        self.settings, self.declared = settings, Declared(collapsed.model)
        self.fit = _Fitter(collapsed, sampler)
        self.names = label_free(self.declared, self.declared.prior_draws(1, seed=0))[0]
        self.source = "The collapsed sampler" if sampler is None else "Your sampler"

    def draws(self, source: str, result: Any, data: Values | None = None) -> Draws:
        """`data` has a leading axis of length 1, and replaces the model's own."""
        values = _free_values(self.declared, source, result)
        size = values[self.declared.tables[0]].shape[:2]
        flat = {name: a.reshape(math.prod(size), *a.shape[2:]) for name, a in values.items()}
        quantities = label_free(self.declared, flat | (data or {}))[1].reshape(*size, -1)
        return Draws(source, quantities, count_divergences(result))

    def sampled(self) -> Draws:
        draws, seed = 4000 if self.settings.thorough else 1000, self.settings.seed
        return self.draws(
            self.source, self.fit(self.declared.data, draws, 8, child_seed(seed, "fit"))
        )

    def exact(self) -> Draws | None:
        widths = {variable.name: variable.width for variable in self.network.latent}
        if (enumeration := enumerate_states(self.declared, widths)) is None:
            self.settings.notes.append("The model is too large or too sparse to enumerate.")
            return None
        count = 64_000 if self.settings.thorough else 16_000
        values = enumeration.draw(count, stream(self.settings.seed, "enumeration"))
        return Draws("Enumeration", label_free(self.declared, values)[1][None], independent=True)

    def from_pymc(self) -> Draws | None:
        settings = self.settings
        if self.network.n_latent > _MOST_SITES_FOR_PYMC:
            settings.notes.append(
                f"PyMC's samplers were left out: the model has {self.network.n_latent:,} latent "
                f"values, and they are too slow above {_MOST_SITES_FOR_PYMC}."
            )
            return None
        try:
            result = sample_pymc(
                self.declared.model,
                draws=settings.draws or 1500,
                tune=500 if settings.tune is None else settings.tune,
                chains=settings.chains,
                random_seed=child_seed(settings.seed, "pymc"),
                progressbar=settings.progressbar,
                var_names=self.declared.tables + self.declared.latent,
            )
        except SamplingError:
            settings.notes.append("PyMC's samplers were left out: they found no possible start.")
            return None
        return self.draws("PyMC", result)

    def compare(self, draws: Draws, reference: Draws, false_alarm: float) -> Check:
        other = reference.source if reference.source == "PyMC" else reference.source.lower()
        name = f"{draws.source} against {other}"
        return compare_draws(name, self.names, draws, reference, false_alarm=false_alarm)

    def calibration(self, false_alarm: float) -> Check:
        declared, settings = self.declared, self.settings
        count = 1000 if settings.thorough else 200
        truth = declared.prior_draws(count, seed=child_seed(settings.seed, "prior"))
        data = {name: truth[name] for name in declared.observed}
        replicate = partial(_fit_simulated, self.fit, data, settings.seed)
        with progress("Calibration", count, "fits", shown=settings.progressbar) as advance:
            fits = run_tasks(
                replicate, range(count), cores=1, client=settings.client, advance=advance
            )
        true_quantities, replicates = label_free(declared, truth)[1], []
        for number, fit in enumerate(fits):
            draws = self.draws(self.source, fit, {name: a[[number]] for name, a in data.items()})
            replicates.append(Replicate(true_quantities[number], draws.values, draws.divergences))
        seed = settings.seed
        return rank_check("Calibration", self.names, replicates, seed=seed, false_alarm=false_alarm)


def _fit_simulated(fit: _Fitter, data: Values, seed: int, number: int) -> Any:
    simulated = {name: np.asarray(values[number]) for name, values in data.items()}
    return fit(simulated, 5, 8, child_seed(seed, "calibration", number))


def compare_collapsed(model: Any, settings: Settings, *, posterior: Any = None) -> list[Check]:
    """Our sampler and PyMC's against enumeration and each other, or else the user's draws."""
    suite = _Suite(model, settings)
    if posterior is not None:
        yours = suite.draws("Your posterior", posterior)
        return [suite.compare(yours, suite.exact() or suite.sampled(), settings.false_alarm)]
    witnesses = [found for found in (suite.sampled(), suite.from_pymc(), suite.exact()) if found]
    pairs = list(itertools.combinations(witnesses, 2))
    if not pairs:
        reason = "No other witness reaches this model. Use a smaller data set, or wu.validate."
        return [Check("Comparison", "inconclusive", reason, settings.false_alarm)]
    return [suite.compare(*pair, settings.false_alarm / len(pairs)) for pair in pairs]


def validate_collapsed(
    model: Any, settings: Settings, *, sampler: Sampler | None = None
) -> list[Check]:
    """Enumeration, calibration from the prior predictive and, if thorough, PyMC's samplers."""
    suite = _Suite(model, settings, sampler)
    references = [suite.exact(), suite.from_pymc() if settings.thorough else None]
    found = [reference for reference in references if reference]
    false_alarm = settings.false_alarm / (len(found) + 1)
    sampled = [suite.sampled()] if found else []
    checks = [suite.compare(draws, other, false_alarm) for draws in sampled for other in found]
    return [*checks, suite.calibration(false_alarm)]
