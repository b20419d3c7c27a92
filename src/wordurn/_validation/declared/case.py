"""A model that the user declared in PyMC, which is then its own twin."""

import copy
import itertools
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pymc as pm

from wordurn._core.errors import InputError
from wordurn._core.seeds import child_seed
from wordurn._models.declared.collapsed import CollapsedModel
from wordurn._models.graphs.variables import family
from wordurn._validation.calibration import Replicate
from wordurn._validation.case import Case
from wordurn._validation.check import PendingCheck
from wordurn._validation.declared.evaluation import Declared
from wordurn._validation.declared.exact import exact_witness
from wordurn._validation.declared.quantities import Comparables
from wordurn._validation.declared.samplers import Collapsed, PymcSteps
from wordurn._validation.draws import (
    Exact,
    Quantities,
    Sampled,
    SamplerFunction,
    Witness,
    arranged,
    count_divergences,
    posterior_variables,
)
from wordurn._validation.run import ValidationRun
from wordurn._validation.suite import against

_MOST_CELLS = 200_000
_MOST_SITES_FOR_PYMC = 200
_EDGES = {"beta": (0, 1), "dirichlet": (0,), "gamma": (0,)}
_ROUNDED = "has a value rounded to the edge of its range, where there is no density"


class DeclaredCase(Case):
    model: pm.Model
    sampler: Collapsed | PymcSteps
    pymc_draws: tuple[int, ...] = (1500,)
    chains, pymc_is_reference = 8, True
    your_draws = "Your posterior"

    def __init__(self, model: pm.Model | CollapsedModel, run: ValidationRun) -> None:
        self.model = model.model if isinstance(model, CollapsedModel) else model
        self.run, self.declared = run, Declared(self.model)
        self.data = self.declared.data
        _require_small(self.declared.size(self.declared.names))
        try:
            collapsed = model if isinstance(model, CollapsedModel) else CollapsedModel(model)
            network = collapsed._read().network
        except InputError:
            self.sampler = PymcSteps(self.model)
        else:
            cells = sum(table.n_rows * table.width for table in network.tables)
            _require_small(cells + sum(each.size * each.width for each in network.variables))
            self.sampler = Collapsed(collapsed)
        self.our_sampler, self.label_free = self.sampler.name, Comparables(self.declared)

    def sizes(self) -> dict[str, int]:
        declared = self.declared
        return {
            "observations": declared.size(declared.observed),
            "unknown values": declared.size(declared.unknown),
        }

    def arrays(self, result: Sampled) -> Quantities:
        variables, found = posterior_variables(result), {}
        for name in self.declared.unknown:
            shape, dims = self.declared.shapes[name], self.model.named_vars_to_dims.get(name, ())
            axes = {
                dim or f"axis {axis}": pd.Index(self.model.coords.get(dim) or range(length))
                for axis, (dim, length) in enumerate(itertools.zip_longest(dims, shape))
            }
            found[name] = arranged(variables, name, axes).to_numpy()
            if not np.isfinite(found[name]).all():
                raise InputError(f"The draws of {name} are not all finite.")
        return found

    def quantities(
        self, source: str, result: Sampled, data: Quantities | None = None
    ) -> Quantities:
        """`data` has a leading axis of length 1, and replaces the model's own."""
        arrays = self.arrays(result)
        chains, draws = arrays[self.declared.unknown[0]].shape[:2]
        flat = {name: x.reshape(chains * draws, *x.shape[2:]) for name, x in arrays.items()}
        found = self.label_free(flat | (data or {}))
        return {name: values.reshape(chains, draws) for name, values in found.items()}

    def describe_sampler(self) -> str:
        return self.sampler.description

    def _exact(self) -> Exact | Witness | None:
        return exact_witness(self.label_free, self.run)

    def twins(self) -> dict[str, pm.Model]:
        if isinstance(self.sampler, PymcSteps):
            return {}
        if (sites := self.declared.size(self.declared.latent)) <= _MOST_SITES_FOR_PYMC:
            return {"PyMC": self.model}
        self.run.notes.append(
            f"PyMC's samplers were left out: the model has {sites:,} latent "
            f"values, and they are too slow above {_MOST_SITES_FOR_PYMC}."
        )
        return {}

    def require_simulation(self) -> None:
        _ = self._simulated

    @cached_property
    def _simulated(self) -> Quantities:
        count, seed = self._count(self.sampler), child_seed(self.run.seed, "prior")
        return self.declared.prior_draws(count, seed=seed)

    def companions(self) -> list[Case]:
        """The user's data may lack what a fault needs, such as a repeated word."""
        if not (self.declared.latent and self.declared.observed and self.exact):
            return []
        data = [self._simulated[name] for name in self.declared.observed]
        flat = np.hstack([values.reshape(len(values), -1) for values in data])
        repeats = (flat[:, 1:] == flat[:, :-1]).sum(axis=1)
        repeats[0] = -1
        chosen = {", on simulated data": 0, ", on simulated repeats": int(repeats.argmax())}
        return [self._on_simulated(number, where) for where, number in chosen.items()]

    def _on_simulated(self, number: int, where: str) -> "DeclaredCase":
        case = copy.copy(self)
        case.data = {name: np.asarray(self._simulated[name][number]) for name in self.data}
        case.declared, case.label_free = self.declared.given(case.data), copy.copy(self.label_free)
        case.label_free.declared, case.where = case.declared, where
        case.run = replace(self.run, notes=[])  # They would repeat this case's.
        del case.exact
        return case

    def _count(self, sampler: SamplerFunction | None) -> int:
        is_slow = sampler is None and isinstance(self.sampler, PymcSteps)
        return 1000 if self.run.thorough else 100 if is_slow else 200

    def replicates(self, sampler: SamplerFunction | None) -> list[Replicate]:
        count, seed = self._count(sampler), self.run.seed
        truth = self._without_rounded_data({n: x[:count] for n, x in self._simulated.items()})
        count = len(truth[self.declared.unknown[0]])
        data = {name: truth[name] for name in self.declared.observed}
        # Tuning is most of the work of PyMC's samplers, so they run fewer chains.
        chains = 8 if sampler or isinstance(self.sampler, Collapsed) else 2
        fit = partial(_fit_simulated, sampler or self.sampler, self.model, data, seed, chains)
        true, replicates = self.label_free(truth), []
        for number, result in enumerate(self.run.each("Calibration", fit, range(count))):
            drawn = self.quantities("", result, {name: x[[number]] for name, x in data.items()})
            own = {name: values[number] for name, values in true.items()}
            replicates.append(Replicate(own, drawn, count_divergences(result)))
        if sampler is None:
            self.run.witnesses[self.our_sampler] = self.describe_sampler()
        return replicates

    def _without_rounded_data(self, truth: Quantities) -> Quantities:
        """Choosing by the data alone leaves every posterior, and so the ranks, right."""
        rounded = np.zeros(len(truth[self.declared.unknown[0]]), bool)
        for name in self.declared.observed:
            edges = _EDGES.get(family(self.declared.model[name]), ())
            rounded |= np.isin(truth[name], edges).reshape(len(rounded), -1).any(axis=1)
        if rounded.all():
            raise InputError(f"The priors are so vague that every simulated data set {_ROUNDED}.")
        if rounded.any():
            self.run.notes.append(
                f"Of {len(rounded):,} simulated data sets, calibration left out each of the "
                f"{rounded.sum():,} that {_ROUNDED}."
            )
        return {name: values[~rounded] for name, values in truth.items()}

    def further_checks(self, sampler: SamplerFunction | None) -> list[PendingCheck]:
        """Calibration is slow to see a wrong prior, so ours stands in for an exact answer."""
        if sampler is None or self.exact is not None:
            return []
        theirs, ours = self.sample(sampler), self.sample()
        return [against(self, theirs, ours)] if theirs and ours else []


def _require_small(cells: int) -> None:
    if cells > _MOST_CELLS:
        raise InputError(
            f"This model has {cells:,} values to evaluate at each draw, and validation takes at "
            f"most {_MOST_CELLS:,}. Declare it on a small part of the data."
        )


def _fit_simulated(
    sampler: SamplerFunction, model: pm.Model, data: Quantities, seed: int, chains: int, number: int
) -> Sampled:
    simulated = {name: np.asarray(values[number]) for name, values in data.items()}
    seed = child_seed(seed, "calibration", number)
    return sampler(model, simulated, draws=40 // chains, chains=chains, random_seed=seed)
