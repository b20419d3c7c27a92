"""The density of the parameters that move by gradients, given the counts, as a PyTensor graph."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.gradient import disconnected_grad
from pytensor.graph.traversal import ancestors, toposort
from pytensor.scalar import Switch
from pytensor.tensor import basic, math

from wordurn._core.arrays import Array
from wordurn._engine.general.network import NO_PARENT, Table
from wordurn._engine.general.replay import STIRLING_FROM
from wordurn._engine.general.tape import require_room
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.coordinates import Coordinates
from wordurn._models.declared.declaration.families import named
from wordurn._models.declared.declaration.logits import is_softmax
from wordurn._models.declared.declaration.plain import PlainModel
from wordurn._models.declared.declaration.refusal import Refusal, Variable
from wordurn._models.declared.declaration.roles import VariableRoles, components
from wordurn._models.declared.gradients.blocks import Apart, LogFactor, Partition
from wordurn._models.declared.gradients.dependence import groups
from wordurn._models.declared.gradients.formula import GraphFormula
from wordurn._models.declared.gradients.parameters import (
    BlockParameters,
    Given,
    Tabulated,
    counts_key,
)
from wordurn._models.declared.reading.arithmetic import Arithmetic
from wordurn._models.declared.reading.tables import TableSource
from wordurn._models.declared.reading.tracing import INDEX, Tracer

# A narrower softmax keeps its logits together, since parting them slows their common level.
NARROWEST_APART = 200


class Factors:
    def __init__(
        self,
        plain: PlainModel,
        roles: VariableRoles,
        sources: graph.Sources,
        values: dict[Variable, Any],
    ) -> None:
        self._plain, self._roles, self._sources, self._values = plain, roles, sources, values
        self._factors: list[LogFactor] = []
        self._coordinates: dict[str, Variable] = {}
        self._definitions: dict[Variable, Variable] = {}
        others = (v for v in plain.variables.values() if v not in roles.by_gradient)
        self._keys: dict[Variable, Hashable] = {variable: variable.name for variable in others}
        self._tables: dict[int, GraphFormula] = {}
        self._tabulated: list[Tabulated] = []

    def add_parameter(self, variable: Variable) -> Coordinates:
        own = Coordinates.of(self._plain, variable, self._sources, self._values)
        if self._sources(own.value) & self._roles.latent:
            raise Refusal.of_latent_bounds(variable)
        self._coordinates[variable.name], self._keys[own.x] = own.x, variable.name
        self._definitions[variable] = self._in_coordinates(own.value)
        self.add(own.prior)
        if own.jacobian is not None:
            self.add(own.jacobian)
        return own

    def _in_coordinates(self, expression: Variable) -> Variable:
        unchanged = {variable: variable for variable in self._keys}
        return graph.rebuilt(expression, unchanged | self._definitions)

    def formula(self, expression: Variable) -> GraphFormula:
        closed = [self._in_coordinates(expression)]
        return GraphFormula.of(closed, self._keys, self._sources, self._values)

    def add(self, density: Variable) -> None:
        """The kernel has every density that a latent enters."""
        in_kernel = bool(self._sources(density) & self._roles.latent)
        for part in _addends(self._in_coordinates(density), self._sources):
            self._factors.append(LogFactor(part, in_kernel))

    def _input(self, key: Hashable, shape: tuple[int, ...]) -> Variable:
        variable = pt.tensor(dtype="float64", shape=shape)
        self._sources.alias(variable, variable)
        self._keys[variable] = key
        self._values[variable] = 1 + np.arange(np.prod(shape), dtype=float).reshape(shape) % 3
        return variable

    def add_table(self, number: int, source: TableSource, table: Table) -> None:
        """A table whose weights the kernel is given. Its counts weigh any parameters in them."""
        weights = source.expression(table)
        self._tables[number] = self.formula(source.floored(weights))
        if not self._sources(weights) & self._roles.by_gradient:
            return
        weights = graph.through_views(self._in_coordinates(weights))
        n = self._input(counts_key(number), (*source.shape, table.width))
        if table.collapsed:
            a = source.floored(weights) * pt.ones_like(n)
            parts = [_log_rising(a, n), -_log_rising(a.sum(axis=-1), n.sum(axis=-1))]
            parts.append(_required(weights >= 0))
        elif is_softmax(weights):
            logits, apart = weights.owner.inputs[0], None
            if table.width >= NARROWEST_APART:
                shift = self._input(("shift", number), (*source.shape, 1))
                apart = Apart(_times(n, logits) - pt.exp(logits + shift), logits, n, shift)
            self._factors.append(LogFactor(_log_softmax_of_counts(logits, n), True, apart))
            return
        else:
            parts = [n * pt.log(pt.where(n > 0, weights, 1)), _required(weights >= 0)]
        self._factors += [LogFactor(part, in_kernel=True) for part in parts]

    def tabulate(self, density: Variable, arithmetic: Arithmetic) -> None:
        """Give the tape each element of a density, for each value of the latents that it reads."""
        owner, tracer = arithmetic.tracer.child, arithmetic.tracer
        for part in _addends(density, self._sources):
            latents = [v for v in self._plain.free if v in self._sources(part) & self._roles.latent]
            sites = (self._sites(part, latent, tracer) for latent in latents)
            if len(found := [own for own in sites if own is not None]) < len(latents):
                raise Refusal(
                    f"an element of {named(owner)} depends on several elements of "
                    f"{graph.listed(latents)}. Such a density must be that of single numbers, as "
                    "a Normal or a Bernoulli is, and the latent values must enter it through a "
                    "sum, as in pt.zeros(n)[document].inc(b[z])."
                )
            size = np.size(graph.evaluate(part, self._values))
            shape = size, *(tracer.trace(latent, INDEX).array.widths[0] for latent in latents)
            require_room(int(np.prod(shape)))
            shapes = {latent.name: np.shape(self._values[latent]) for latent in latents}
            term = Tabulated(self.formula(part), shapes, np.broadcast_to(0, shape))
            slots = arithmetic.tape.inputs(term.values(self._known()))
            arithmetic.add_term(slots, np.reshape(found, (len(latents), size)).astype(int))
            self._tabulated.append(replace(term, slots=slots))

    def _sites(self, part: Variable, latent: Variable, tracer: Tracer) -> Array | None:
        """The site of a latent that each element depends on, unless one depends on several."""
        (own,), (theirs,) = groups([latent], [part], self._sources, self._values)
        if own.max(initial=-1) + 1 < own.size:
            return None
        sites = np.full(own.size + 1, NO_PARENT)
        sites[own] = tracer.trace(latent, INDEX).array.sites[0]
        return np.asarray(sites[theirs].ravel())

    def _known(self) -> dict[Hashable, Array]:
        return {key: self._values[v] for v, key in self._keys.items() if v in self._values}

    def finish(
        self,
        latent: Sequence[Variable],
        inputs: Mapping[Variable, Array],
        sliced: Mapping[Variable, Array],
    ) -> BlockParameters:
        """`inputs` are the tape's slots for what it is given, and `sliced` for its own values."""
        slots = [(own, self.formula(expression)) for expression, own in inputs.items()]
        partition = Partition(
            self._coordinates, self._factors, self._keys, self._sources, self._values
        )
        blocks = [
            block
            for group in components(self._plain, self._roles)
            if group[0] in self._roles.by_gradient
            for block in partition.blocks([variable.name for variable in group])
        ]
        values = {v.name: self.formula(v) for v in self._definitions}
        formulas = [*values.values(), *self._tables.values(), *(formula for _, formula in slots)]
        formulas += [block.density for block in blocks] + [t.density for t in self._tabulated]
        used = {key for formula in formulas for key in formula.keys} | set(self._plain.data)
        # The memory of all that was computed on the way is let go.
        kept = (*self._keys, *self._definitions)
        self._values = {v: self._values[v] for v in kept if v in self._values}
        return BlockParameters(
            blocks=blocks,
            values=values,
            sliced={variable.name: own for variable, own in sliced.items()},
            latents={v.name: number for number, v in enumerate(latent) if v.name in used},
            known={key: value for key, value in self._known().items() if key in used},
            given=Given(self._tables, slots, self._tabulated),
        )


def _times(counts: Variable, logs: Variable) -> Variable:
    return pt.where(counts > 0, counts * logs, 0)


def _log_softmax_of_counts(logits: Variable, n: Variable) -> Variable:
    """For each row. PyTensor's log_softmax would take every exponential again for its gradient.

    The tiny addend, to a sum of at least 1, keeps PyTensor from rewriting this into that.
    """
    lowered = logits - disconnected_grad(logits.max(axis=-1, keepdims=True))
    normaliser = pt.log(pt.exp(lowered).sum(axis=-1) + 1e-300)
    return _times(n, lowered).sum(axis=-1) - n.sum(axis=-1) * normaliser


def _required(condition: Variable) -> Variable:
    return pt.where(condition, 0.0, -np.inf)


def _log_rising(a: Variable, n: Variable) -> Variable:
    """log(a (a + 1) ... (a + n - 1)), as the kernel computes it."""
    a = pt.where(n > 0, a, 1)
    stirling = (a - 0.5) * pt.log1p(n / a) + n * pt.log(a + n) - n
    return pt.where(a > STIRLING_FROM, stirling, pt.gammaln(a + n) - pt.gammaln(a))


def _addends(density: Variable, sources: graph.Sources) -> Iterator[Variable]:
    """Arrays with the same sum, which keep apart the elements that sums and checks would join."""
    everything = ancestors([density], blockers=sources.variables)
    branches = [v for v in everything if isinstance(graph.scalar_op(v), Switch)]
    checks = [
        variable
        for variable in ancestors([density], blockers=[*branches, *sources.variables])
        if variable.owner and isinstance(variable.owner.op, CheckParameterValue)
    ]
    done = {variable: variable for variable in sources.variables}
    for node in toposort(checks, blockers=sources.variables):
        if node.outputs[0] in checks:
            done[node.outputs[0]] = graph.rebuilt(node.inputs[0], done)
    value = graph.through_views(graph.rebuilt(density, done))
    while value.owner and isinstance(value.owner.op, math.Sum):
        value = value.owner.inputs[0]
    yield value
    waiting = [condition for check in checks for condition in check.owner.inputs[1:]]
    while waiting:
        condition = waiting.pop()
        joins = math.All | basic.MakeVector | basic.ScalarFromTensor
        if condition.owner and isinstance(condition.owner.op, joins):
            waiting += condition.owner.inputs
        else:
            yield _required(graph.rebuilt(condition, done))
