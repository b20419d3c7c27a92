"""A PyMC model as PyMC itself evaluates it. Nothing here knows how `collapse` reads a graph."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.basic import conditional_logp
from pymc.logprob.utils import local_check_parameter_to_ninf_switch, local_remove_check_parameter
from pymc.pytensorf import rvs_in_graph
from pytensor.compile.mode import Mode
from pytensor.graph import clone_replace, rewrite_graph, vectorize_graph
from pytensor.graph.rewriting.basic import in2out

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._models.graphs.variables import may_be_constrained, shape_of
from wordurn._validation.draws import Quantities

# These graphs are small and run on whole batches, so compiling them would not pay.
_INTERPRETED = Mode(linker="py", optimizer=None)
_BATCH_CELLS = 4_000_000


def family(variable: Any) -> str:
    return str(getattr(variable.owner.op, "name", ""))


class Declared:
    """Evaluates the model on values that have one leading axis, of draws."""

    def __init__(self, model: pm.Model) -> None:
        if not model.free_RVs:
            raise InputError("The model has no free variables, so there is nothing to sample.")
        self.model = model
        self.observed = [variable.name for variable in model.observed_RVs]
        self.unknown = [variable.name for variable in model.free_RVs]
        self.latent = [v.name for v in model.free_RVs if not v.dtype.startswith("float")]
        self.continuous = [name for name in self.unknown if name not in self.latent]
        self.tables = [v.name for v in model.free_RVs if family(v) in ("dirichlet", "beta")]
        self.constrained = [v.name for v in model.free_RVs if may_be_constrained(model, v)]
        self.names = [variable.name for variable in model.basic_RVs]
        self.shapes = {variable.name: shape_of(variable) for variable in model.basic_RVs}
        data = [model.rvs_to_values[variable] for variable in model.observed_RVs]
        self.data = dict(zip(self.observed, _interpret([], data)(), strict=True))
        widest = max(max(self.shapes[name], default=1) for name in self.unknown)
        self._batch = max(1, _BATCH_CELLS // max(widest * self.size(self.names), 1))

    def size(self, names: list[str]) -> int:
        return sum(math.prod(self.shapes[name]) for name in names)

    def is_beta(self, name: str) -> bool:
        return family(self.model[name]) == "beta"

    def prior_draws(self, count: int, *, seed: int) -> Quantities:
        """Of every variable, the observed ones included."""
        advice = "Without simulated data there is no calibration, but wu.compare(model) needs none."
        for potential in self.model.potentials:
            raise InputError(f"Simulation would ignore the Potential {potential.name}. {advice}")
        try:
            with np.errstate(all="ignore"):
                drawn = pm.draw(
                    self.model.basic_RVs, count + 1, random_seed=seed, mode=_INTERPRETED
                )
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
        own = self._placeholders[variable]
        again = transform.backward(transform.forward(own, *parameters), *parameters)
        again = clone_replace([again], self._placeholders, rebuild_strict=False)
        (back,) = self._run(_batched(list(self._placeholders.values()), again), values)
        has_underflowed = ((values[name] == 0) | (values[name] == 1)).reshape(len(back), -1)
        differs = ~np.isclose(back, values[name]).reshape(len(back), -1)
        return bool((differs.any(axis=1) & ~has_underflowed.any(axis=1)).any())

    @cached_property
    def _placeholders(self) -> dict[Any, Any]:
        return {
            v: pt.tensor(dtype=v.dtype, shape=self.shapes[v.name]) for v in self.model.basic_RVs
        }

    @cached_property
    def _terms(self) -> Callable[..., list[Array]]:
        values = self._placeholders
        try:
            by_value = conditional_logp(values, warn_rvs=False)
        except (NotImplementedError, RuntimeError) as error:
            raise InputError(f"PyMC cannot give this model's density: {error}") from None
        potentials = clone_replace(list(self.model.potentials), values, rebuild_strict=False)
        terms = [*(by_value[value] for value in values.values()), *potentials]
        if rvs_in_graph(terms):
            raise InputError(
                "This model's density is itself random, as with a Simulator or a .dist() that is "
                "no variable of the model."
            )
        terms = rewrite_graph(terms, (), in2out(local_remove_check_parameter))
        return _batched(list(values.values()), terms)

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
        shapes = self.model.eval_rv_shapes()
        return [tuple(map(int, shapes[value.name])) for value in self.model.value_vars]

    @property
    def n_free(self) -> int:
        """The coordinates that remain once PyMC's transforms have removed every constraint."""
        return sum(map(math.prod, self._free_shapes))

    @cached_property
    def _from_free(self) -> Callable[..., list[Array]]:
        model = self.model
        free = {
            value: pt.tensor(dtype=value.dtype, shape=shape)
            for value, shape in zip(model.value_vars, self._free_shapes, strict=True)
        }
        outputs = [model.logp(), *model.replace_rvs_by_values(model.free_RVs)]
        outputs = clone_replace(outputs, free, rebuild_strict=False)
        outputs = rewrite_graph(outputs, (), in2out(local_check_parameter_to_ninf_switch))
        return _batched(list(free.values()), outputs)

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


def _interpret(inputs: list[Any], outputs: list[Any]) -> Any:
    return pytensor.function(inputs, outputs, mode=_INTERPRETED, on_unused_input="ignore")


def _batched(inputs: list[Any], outputs: list[Any]) -> Callable[..., list[Array]]:
    """The outputs as a function of inputs that have a leading axis."""
    batched = {v: pt.tensor(dtype=v.dtype, shape=(None, *v.type.shape)) for v in inputs}
    function = _interpret(list(batched.values()), vectorize_graph(outputs, batched))

    def run(*arrays: Array) -> list[Array]:
        with np.errstate(all="ignore"):
            results = function(*arrays)
        return [
            np.broadcast_to(x, (len(arrays[0]), *x.shape[x.ndim - output.ndim :]))
            for x, output in zip(results, outputs, strict=True)
        ]

    return run
