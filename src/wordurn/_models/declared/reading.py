"""Read a PyMC model into a network for the general sampler."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph.traversal import toposort
from pytensor.tensor import as_tensor_variable

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._engine.general.network import Discrete, Network, Table
from wordurn._models.declared import graph
from wordurn._models.declared.families import (
    BETA,
    CATEGORICAL,
    DIRICHLET,
    DISCRETE,
    TABLES,
    UNIFORM,
    check_children,
    family,
    parameters,
)
from wordurn._models.declared.indexing import BadIndex
from wordurn._models.declared.refusal import Refusal, Variable
from wordurn._models.declared.symbolic import Symbolic, tabulate
from wordurn._models.declared.tables import Source, check_used_rows
from wordurn._models.declared.tracing import CHANCE, INDEX, VECTOR, Traced, Tracer


@dataclass(frozen=True, eq=False)
class Plan:
    """A network, and where its parts come from.

    `sources` runs parallel to the tables, and `discrete` to the network's variables. `data` holds
    the values that the observed variables had when the model was read.
    """

    network: Network
    sources: tuple[Source, ...]
    discrete: tuple[Variable, ...]
    data: dict[Variable, Any]

    @property
    def collapsed(self) -> dict[int, Source]:
        """The Dirichlet and Beta variables, by their tables' numbers."""
        return {n: source for n, source in enumerate(self.sources) if source.variable is not None}

    @property
    def latent(self) -> tuple[Variable, ...]:
        return self.discrete[: len(self.network.latent)]

    @cached_property
    def shapes(self) -> dict[Variable, tuple[int, ...]]:
        """Of the collapsed and the latent variables."""
        shapes = {
            source.variable: source.value_shape(self.network.tables[number].width)
            for number, source in self.collapsed.items()
        }
        return shapes | {v: d.shape for v, d in zip(self.latent, self.network.latent, strict=True)}

    def stand_ins(self) -> dict[Variable, Any]:
        """The data, and zeros for expressions that read only the shapes of the block."""
        zeros = {v: np.broadcast_to(np.zeros((), v.dtype), s) for v, s in self.shapes.items()}
        return self.data | zeros


def read(
    model: pm.Model, block: set[Variable], given: Mapping[Variable, Array] | None = None
) -> Plan:
    """`given` holds the value of each free variable outside `block`, and may replace the data."""
    return _Reader(model, block, dict(given or {})).plan()


class _Reader:
    def __init__(self, model: pm.Model, block: set[Variable], given: dict[Variable, Array]) -> None:
        self.model, self.block = model, block
        self.outside = set(model.free_RVs) - block
        self.depends = graph.Sources(model.basic_RVs)
        check_children(model, block, self.depends)
        self.values: dict[Variable, Any] = given
        for variable in model.observed_RVs:
            if variable not in given:
                given[variable] = np.asarray(graph.evaluate(model.rvs_to_values[variable], given))
        self.tables: list[Table] = []
        self.sources: list[Source] = []
        self.leaves: dict[Variable, Traced] = {}
        self.n_rows = self.n_sites = 0
        self.tracer = Tracer(self.depends, block, self.outside, given, self._leaf, self._fixed)

    def plan(self) -> Plan:
        latent, observed = {}, {}
        declared = set(self.model.basic_RVs)
        ordered = (out for node in toposort(self.model.basic_RVs[::-1]) for out in node.outputs)
        for variable in filter(declared.__contains__, ordered):
            self.tracer.child = variable
            try:
                if variable in self.block and family(variable) in TABLES:
                    self._read_table(variable)
                elif variable in self.block:
                    latent[variable] = self._read_discrete(variable, None)
                elif family(variable) in DISCRETE and self.depends.parents(variable) & self.block:
                    observed[variable] = self._read_discrete(variable, self.values[variable])
            except BadIndex as error:
                raise Refusal(f"an index in {variable.name} {error}.") from None
            except InputError:
                raise
            except (ValueError, IndexError) as error:  # NumPy's, from shapes that do not fit
                raise Refusal(f"{variable.name} cannot be evaluated: {error}") from error
        network = Network(tuple(self.tables), tuple(latent.values()), tuple(observed.values()))
        check_used_rows(network)
        data = {variable: self.values[variable] for variable in self.model.observed_RVs}
        return Plan(network, tuple(self.sources), (*latent, *observed), data)

    def _shape(self, variable: Variable, implied: tuple[int, ...]) -> tuple[int, ...]:
        """The batch shape that `variable` declares, which its parameters must broadcast to."""
        size = variable.owner.op.size_param(variable.owner)
        if random := self.depends(size) & (self.block | self.outside):
            raise Refusal(
                f"the shape of {variable.name} depends on {graph.listed(random)}.", variable
            )
        declared = graph.evaluate(size, self.values)
        shape = implied if declared is None else tuple(map(int, declared))
        if any(n not in (1, m) for n, m in zip(implied[::-1], shape[::-1], strict=False)):
            raise Refusal(f"{variable.name} has shape {shape}, but its parameters have {implied}.")
        return shape

    def _add(self, source: Source, name: str, role: str) -> Traced:
        varies = bool(self.depends(*source.expressions) & self.outside)
        weights = source.weights(self.values, compact=not varies)
        n_rows = int(np.prod(source.shape))
        self.tables.append(Table(name, n_rows, weights, source.variable is not None, varies))
        self.sources.append(source)
        rows = np.arange(self.n_rows, self.n_rows + n_rows).reshape(source.shape)
        self.n_rows += n_rows
        if role == VECTOR:
            return Traced(Symbolic.known(rows[..., None]), weights.shape[1])
        return Traced(Symbolic.known(rows))

    def _read_table(self, variable: Variable) -> None:
        expressions = tuple(parameters(variable))
        role = VECTOR if family(variable) == DIRICHLET else CHANCE
        source = Source.of(expressions, role, self.values, variable=variable)
        source = source.with_shape(self._shape(variable, source.shape))
        self.leaves[variable] = traced = self._add(source, variable.name, role)
        # A stand-in, for expressions that read only its shape.
        self.values[variable] = np.broadcast_to(np.nan, source.value_shape(traced.width or 2))

    def _fixed(self, expression: Variable, role: str) -> Traced:
        return self._add(Source.of((expression,), role, self.values), self.tracer.child.name, role)

    def _leaf(self, variable: Variable, role: str) -> Traced:
        expected = {DIRICHLET: VECTOR, BETA: CHANCE}.get(family(variable) or "", INDEX)
        if role != expected:
            use = {
                INDEX: "in an index or a condition",
                CHANCE: "as the probability",
                VECTOR: "as the vector of probabilities",
            }[role]
            raise Refusal(
                f"{variable.name} is a {family(variable)} variable, and is used {use} of "
                f"{self.tracer.child.name}. A Categorical takes whole rows of a Dirichlet, a "
                "Bernoulli takes a Beta, and discrete variables choose among them.",
                variable,
            )
        return self.leaves[variable]

    def _uniform_rows(self, variable: Variable) -> Traced:
        """A DiscreteUniform is a Categorical with a fixed row for each pair of bounds."""
        if random := self.depends.parents(variable) & self.outside:
            raise Refusal(
                f"the bounds of {variable.name} depend on {graph.listed(random)}.", variable
            )
        bounds = np.broadcast_arrays(
            *(graph.evaluate(p, self.values) for p in parameters(variable))
        )
        pairs, which = np.unique(np.reshape(bounds, (2, -1)), axis=1, return_inverse=True)
        lower, upper = pairs[:, :, None]
        if (lower < 0).any() or (upper < lower).any():
            raise Refusal(f"the bounds of {variable.name} must be 0 <= lower <= upper.", variable)
        steps = np.arange(upper.max(initial=0) + 1)
        weights = ((lower <= steps) & (steps <= upper)) / (upper - lower + 1)
        rows = self._fixed(as_tensor_variable(weights), VECTOR)
        places = which.reshape(bounds[0].shape)
        return Traced(rows.array.moved(lambda numbers: numbers[places]), rows.width)

    def _read_discrete(self, variable: Variable, data: Array | None) -> Discrete:
        if family(variable) == UNIFORM:
            traced = self._uniform_rows(variable)
        else:
            role = VECTOR if family(variable) == CATEGORICAL else CHANCE
            traced = self.tracer.trace(parameters(variable)[0], role)
        array = traced.array if traced.width is None else traced.array.moved(lambda a: a[..., 0])
        name, width, shape = variable.name, traced.width or 2, self._shape(variable, array.shape)
        rows, pattern, parents = tabulate(array.moved(lambda a: np.broadcast_to(a, shape)), name)
        if data is None:
            sites = self.n_sites + np.arange(len(pattern)).reshape(shape)
            self.n_sites += sites.size
            self.leaves[variable] = Traced(Symbolic.latent(sites, width))
            self.values[variable] = np.broadcast_to(np.zeros((), variable.dtype), shape)
            return Discrete(name, shape, width, rows, pattern, parents, None)
        if data.shape != shape:
            raise Refusal(f"{name} has shape {shape}, but its data have {data.shape}.")
        checks.require(name, data, (data >= 0) & (data < width), f"from 0 to {width - 1:,}")
        return Discrete(name, shape, width, rows, pattern, parents, data.astype(np.int64).ravel())
