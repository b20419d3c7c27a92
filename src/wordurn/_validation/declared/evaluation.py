"""A PyMC model as PyMC itself evaluates it. Nothing here knows how `collapse` reads a graph."""

import copy
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.utils import local_check_parameter_to_ninf_switch, local_remove_check_parameter
from pytensor.compile.mode import Mode
from pytensor.graph import clone_replace, rewrite_graph
from pytensor.graph.rewriting.basic import in2out
from pytensor.graph.rewriting.db import RewriteDatabaseQuery

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._models.graphs.density import (
    INTERPRETED,
    ModelDensity,
    batched,
    in_order_of,
    labelled_like,
    without_labels,
)
from wordurn._models.graphs.variables import family, is_labelled, may_be_constrained, shape_of
from wordurn._validation.draws import Quantities

_LOWERED = Mode(linker="py", optimizer=RewriteDatabaseQuery(include=["lower_xtensor"]))
_BATCH_CELLS = 4_000_000


class Declared:
    """Evaluates the model on values that have one leading axis, of draws."""

    def __init__(self, model: pm.Model) -> None:
        self.model, self.density = model, ModelDensity(model)
        self.shapes, self.data = self.density.shapes, self.density.data
        self.observed = [variable.name for variable in model.observed_RVs]
        self.unknown = [variable.name for variable in model.free_RVs]
        self.latent = [v.name for v in model.free_RVs if not v.dtype.startswith("float")]
        self.continuous = [name for name in self.unknown if name not in self.latent]
        self.tables = [v.name for v in model.free_RVs if family(v) in ("dirichlet", "beta")]
        self.constrained = [v.name for v in model.free_RVs if may_be_constrained(model, v)]
        self.names = [variable.name for variable in model.basic_RVs]
        widest = max(max(self.shapes[name], default=1) for name in self.unknown)
        self._batch = max(1, _BATCH_CELLS // max(widest * self.size(self.names), 1))

    def given(self, data: Quantities) -> Self:
        """The same model, with other observed values."""
        other = copy.copy(self)
        other.density = copy.copy(self.density)
        other.data = other.density.data = dict(data)
        return other

    def size(self, names: list[str]) -> int:
        return sum(math.prod(self.shapes[name]) for name in names)

    def is_beta(self, name: str) -> bool:
        return family(self.model[name]) == "beta"

    def prior_draws(self, count: int, *, seed: int) -> Quantities:
        """Of every variable, the observed ones included."""
        advice = "Without simulated data there is no calibration, but wu.compare(model) needs none."
        for potential in self.model.potentials:
            raise InputError(f"Simulation would ignore the Potential {potential.name}. {advice}")
        mode = _LOWERED if any(map(is_labelled, self.model.named_vars.values())) else INTERPRETED
        try:
            with np.errstate(all="ignore"):
                drawn = pm.draw(self.model.basic_RVs, count + 1, random_seed=seed, mode=mode)
        except (NotImplementedError, ValueError, OverflowError) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(
                f"The model cannot simulate from its prior: {cause}. {advice}"
            ) from None
        values = {name: each[:count] for name, each in zip(self.names, drawn, strict=True)}
        for name, each in values.items():
            if not np.isfinite(each).all():
                raise InputError(f"The priors are so vague that {name} overflows. {advice}")
            if name in self.constrained and self._breaks_transform(name, values):
                raise InputError(
                    f"The transform of {name} constrains it, and simulation would ignore that. "
                    + advice
                )
        return values

    def _breaks_transform(self, name: str, values: Quantities) -> bool:
        variable = self.model[name]
        transform, parameters = self.model.rvs_to_transforms[variable], variable.owner.inputs
        again = transform.backward(transform.forward(variable, *parameters), *parameters)
        graphs = self.density.plain([in_order_of(again, variable)])
        (back,) = self._run(batched(list(self.density.values.values()), graphs), values)
        has_underflowed = ((values[name] == 0) | (values[name] == 1)).reshape(len(back), -1)
        differs = ~np.isclose(back, values[name]).reshape(len(back), -1)
        return bool((differs.any(axis=1) & ~has_underflowed.any(axis=1)).any())

    @cached_property
    def _terms(self) -> Callable[..., list[Array]]:
        terms = clone_replace(list(self.density.terms.values()))
        terms = rewrite_graph(terms, (), in2out(local_remove_check_parameter))
        return batched(list(self.density.values.values()), terms)

    def _run(self, function: Callable[..., list[Array]], values: Quantities) -> list[Array]:
        count = len(values[self.unknown[0]])
        known = {name: np.asarray(data)[None] for name, data in self.data.items()} | values
        return function(
            *(
                np.broadcast_to(known[v.name].astype(v.dtype), (count, *self.shapes[v.name]))
                for v in self.model.basic_RVs
            )
        )

    def batches(self, values: Quantities) -> Iterator[Quantities]:
        """Few enough draws to evaluate at once. Data that all draws share stay whole."""
        for start in range(0, len(values[self.unknown[0]]), self._batch):
            part = slice(start, start + self._batch)
            yield {name: each if len(each) == 1 else each[part] for name, each in values.items()}

    def log_terms(self, batch: Quantities) -> Quantities:
        """Each variable's and Potential's log-density, as draw × element. Data may be left out."""
        names = self.names + [potential.name for potential in self.model.potentials]
        terms = self._run(self._terms, batch)
        return {name: x.reshape(len(x), -1) for name, x in zip(names, terms, strict=True)}

    def log_density(self, values: Quantities) -> Floats:
        with np.errstate(invalid="ignore"):
            totals = [
                np.sum([terms.sum(axis=1) for terms in self.log_terms(batch).values()], axis=0)
                for batch in self.batches(values)
            ]
        return np.concatenate(totals)

    @cached_property
    def _free_shapes(self) -> list[tuple[int, ...]]:
        shapes = []
        for variable in self.model.free_RVs:
            transform, own = self.model.rvs_to_transforms[variable], variable
            if transform is not None:
                own = transform.forward(variable, *variable.owner.inputs)
            shapes.append(shape_of(*self.density.plain([own])))
        return shapes

    @property
    def n_free(self) -> int:
        """The coordinates that remain once PyMC's transforms have removed every constraint."""
        return sum(map(math.prod, self._free_shapes))

    @cached_property
    def _from_free(self) -> Callable[..., list[Array]]:
        model = self.model
        values = [model.rvs_to_values[variable] for variable in model.free_RVs]
        shaped = zip(values, self._free_shapes, strict=True)
        free = [pt.tensor(dtype=value.dtype, shape=shape) for value, shape in shaped]
        variables = map(in_order_of, model.replace_rvs_by_values(model.free_RVs), model.free_RVs)
        stand_ins = dict(zip(values, map(labelled_like, free, values), strict=True))
        outputs = clone_replace([model.logp(), *variables], stand_ins, rebuild_strict=False)
        outputs = without_labels(model, outputs)
        outputs = rewrite_graph(outputs, (), in2out(local_check_parameter_to_ninf_switch))
        return batched(free, outputs)

    def from_free(self, points: Floats) -> tuple[Floats, Quantities]:
        """The log-density of point × free coordinate, and the variables there."""
        ends, batches = np.cumsum(list(map(math.prod, self._free_shapes))), []
        for start in range(0, len(points), self._batch):
            columns = np.split(points[start : start + self._batch], ends[:-1], axis=1)
            shaped = zip(columns, self._free_shapes, self.model.value_vars, strict=True)
            inputs = (x.reshape(len(x), *shape).astype(v.dtype) for x, shape, v in shaped)
            batches.append(self._from_free(*inputs))
        logs, *values = map(np.concatenate, zip(*batches, strict=True))
        possible = np.where(np.isfinite(logs), logs, -np.inf)
        return possible, dict(zip(self.unknown, values, strict=True))
