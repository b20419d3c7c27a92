"""Trace numbers onto the tape: densities, and anything else that parameters or latents enter.

A traced number is a slot. Where it depends on a few latent sites, it is a slot for each of their
values. A sum over many sites becomes a tally, which the sampler keeps up to date.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from pytensor import scalar
from pytensor.compile.builders import OpFromGraph, SymbolicOp
from pytensor.graph.traversal import ancestors
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import basic, math
from pytensor.tensor.elemwise import CAReduce
from pytensor.tensor.extra_ops import CumOp

from wordurn._core.arrays import Array
from wordurn._engine.general import tape as op
from wordurn._engine.general.network import Lookup
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.refusal import BeyondTheTape, Refusal, Variable
from wordurn._models.declared.declaration.roles import VariableRoles
from wordurn._models.declared.reading.indexing import take
from wordurn._models.declared.reading.operations import FOLDS, recorder
from wordurn._models.declared.reading.stable import stabilised
from wordurn._models.declared.reading.symbolic import Symbolic, elementwise, tabulate
from wordurn._models.declared.reading.tracing import INDEX, NUMBER, Traced, Tracer, Unsupported

_MOST_PRODUCTS = 2**20


class Arithmetic:
    """`inputs` gains each expression that only variables of another sampler enter."""

    def __init__(self, tracer: Tracer, roles: VariableRoles, *, as_format_2: bool) -> None:
        self.tracer, self._latent, self._parameters = tracer, roles.latent, roles.parameters
        self.definitions: dict[Variable, Variable] = {}  # Parameters, from their coordinates.
        self._stabilises, self._stable = not as_format_2, set[Variable]()
        self._most_products = np.inf if as_format_2 else _MOST_PRODUCTS
        self.tape = op.Tape()
        self.terms: list[Lookup] = []
        self.inputs: dict[Variable, Array] = {}
        self.bound: dict[Variable, Array] = {}
        tracer.numbers = self._trace

    def number(self, variable: Variable) -> Symbolic:
        return self.tracer.trace(variable, NUMBER).array

    def slots(self, variable: Variable) -> Array:
        """Of an expression that no single latent site enters."""
        return self.number(variable).value()

    def stable(self, expression: Variable) -> Variable:
        if not self._stabilises or expression in self._stable:
            return expression
        return self._taken_as_stable(stabilised(expression, self.definitions), expression)

    def _taken_as_stable(self, new: Variable, old: Variable) -> Variable:
        self._stable.update(set(ancestors([new])) - set(ancestors([old])))
        return new

    def stand_in(self, slots: Array, owner: Variable, values: Array) -> Variable:
        """A PyTensor variable for slots that belong to `owner`, and start with `values`."""
        variable = basic.as_tensor_variable(np.zeros(slots.shape)).type()
        self.tracer.sources.alias(variable, owner)
        self.bound[variable], self.tracer.values[variable] = slots, values
        return variable

    def add_density(self, expression: Variable) -> None:
        """Add the sum of an expression to the log-density."""
        expression = graph.through_views(expression)
        while expression.owner and isinstance(expression.owner.op, math.Sum):
            expression = expression.owner.inputs[0]
        array = self.number(expression)
        if not array.sites:
            self.tape.add_density(array.value())
            return
        table, pattern, parents = tabulate(array, name := self.tracer.child.name)
        self._refuse_sums_in(table)
        self.terms.append(Lookup(name, self.tape.factor(table), pattern, parents))

    def add_term(self, slots: Array, parents: Array) -> None:
        """Element e adds `slots[e, value of parents[0, e], ...]` to the log-density."""
        pattern, name = np.arange(len(slots)), self.tracer.child.name
        self.terms.append(Lookup(name, self.tape.factor(slots), pattern, parents))

    def tally(self, addends: Symbolic, targets: Symbolic, n_sums: int) -> Array:
        """The slots of `n_sums` sums, to one of which each addend goes."""
        both = elementwise(lambda a, b: b.astype(np.int64) << 32 | a, addends, targets)
        table, pattern, parents = tabulate(both, name := self.tracer.child.name)
        self._refuse_sums_in(table & 0xFFFFFFFF)
        pairs, sums = self.tape.tally(table & 0xFFFFFFFF, table >> 32, n_sums)
        self.terms.append(Lookup(name, pairs, pattern, parents))
        return sums

    def _refuse_sums_in(self, slots: Array) -> None:
        if self.tape.depend_on_sums(slots):
            child = self.tracer.child
            raise Refusal(
                f"{child.name} mixes a sum over latent values with single ones. Put the single "
                "ones in a sum too, as in pt.zeros(n)[pt.arange(n)].inc(b[z]).",
                *self._latent,
            )

    def _trace(self, variable: Variable) -> Traced:
        tracer = self.tracer
        if variable in self.bound:
            return Traced(Symbolic.known(self.bound[variable]))
        unknown = tracer.sources(variable) & (tracer.block | tracer.outside)
        if not unknown & (tracer.block | self._parameters):
            values = graph.evaluate(variable, tracer.values)
            if not unknown:
                return Traced(Symbolic.known(self.tape.constants(values)))
            self.inputs[variable] = self.tape.inputs(values)
            return Traced(Symbolic.known(self.inputs[variable]))
        if unknown <= self._latent:
            try:
                return Traced(elementwise(self.tape.constants, tracer.trace(variable, INDEX).array))
            except Refusal:
                pass  # It holds a sum.
        try:
            array = self._follow(variable)
        except Unsupported:
            raise BeyondTheTape(tracer.child, *unknown & tracer.block) from None
        return Traced(array if array.sites else Symbolic.known(array.value()))

    def _follow(self, variable: Variable) -> Symbolic:
        operation, inputs = variable.owner.op, variable.owner.inputs
        if isinstance(operation, OpFromGraph):
            inner = graph.inlined(variable)
            if isinstance(
                operation, SymbolicOp
            ):  # Such as LogAddExp, which a rewrite would restore.
                self._taken_as_stable(inner, variable)
            return self.number(inner)
        if isinstance(operation, CheckAndRaise):
            return self._checked(inputs[0], inputs[1:])
        is_log = isinstance(graph.scalar_op(variable), scalar.Log | scalar.Log1p)
        if is_log and (stable := self.stable(variable)) is not variable:
            return self.number(stable)
        if graph.scalar_op(variable) is not None:
            return self._elementwise(variable)
        if isinstance(operation, CAReduce):
            name = type(operation.scalar_op).__name__
            return self._reduce(name, self.number(inputs[0]), operation.axis)
        if graph.is_product(operation):
            return self._product(*inputs)
        if isinstance(operation, CumOp):
            return self._accumulate(self.number(inputs[0]), operation)
        if isinstance(operation, graph.WRITES) and not operation.set_instead_of_inc:
            return self._increment(operation, inputs)
        return self.tracer.follow(variable, NUMBER).array

    def _apply(self, operation: int, *parts: Symbolic) -> Symbolic:
        return elementwise(partial(self.tape.apply, operation), *parts)

    def _elementwise(self, variable: Variable) -> Symbolic:
        operation, inputs = graph.scalar_op(variable), variable.owner.inputs
        name = type(operation).__name__
        if isinstance(operation, scalar.Second):
            shape = np.shape(graph.evaluate(variable, self.tracer.values))
            return self.number(inputs[1]).moved(lambda slots: np.broadcast_to(slots, shape))
        is_exact = variable.dtype == "float64" or inputs[0].dtype in ("bool", variable.dtype)
        if isinstance(operation, scalar.Identity) or (name == "Cast" and is_exact):
            return self.number(inputs[0])
        on_bits = name in ("AND", "OR", "Invert") and variable.dtype != "bool"
        if (record := recorder(self.tape, name)) is None or on_bits:
            raise Unsupported("the tape lacks this function")
        return elementwise(record, *map(self.number, inputs))

    def _checked(self, value: Variable, conditions: list[Variable]) -> Symbolic:
        """Minus infinity wherever a condition fails, element by element if the shapes allow."""
        result, waiting = self.number(value), list(conditions)
        while waiting:
            condition = waiting.pop()
            operation = condition.owner and condition.owner.op
            if isinstance(operation, math.All | basic.MakeVector | basic.ScalarFromTensor):
                waiting += condition.owner.inputs
                continue
            if not self.tracer.sources(condition) & (self.tracer.block | self.tracer.outside):
                if np.all(graph.evaluate(condition, self.tracer.values)):
                    continue
                raise Refusal(f"{self.tracer.child.name} has a parameter outside its range.")
            holds = self.number(condition)
            if extra := tuple(range(len(result.shape), len(holds.shape))):
                holds = self._reduce("AND", holds, extra)
            if any(
                n not in (1, m) for n, m in zip(holds.shape[::-1], result.shape[::-1], strict=False)
            ):
                holds = self._reduce("AND", holds, None)
            impossible = Symbolic.known(self.tape.constants(-np.inf))
            result = self._apply(op.SWITCH, holds, result, impossible)
        return result

    def _reduce(self, name: str, array: Symbolic, axes: tuple[int, ...] | None) -> Symbolic:
        axes = tuple(range(len(array.shape))) if axes is None else axes
        kept = tuple(n for axis, n in enumerate(array.shape) if axis not in axes)
        length = int(np.prod([array.shape[axis] for axis in axes]))
        last = range(-len(axes), 0)
        lines = array.moved(lambda a: np.moveaxis(a, axes, last).reshape(*kept, length))
        if not length and name == "Add":
            return Symbolic.known(self.tape.constants(np.zeros(kept)))
        if name not in FOLDS or not length:
            raise Unsupported(f"the values are reduced by {name}")
        if not lines.sites:
            return Symbolic.known(self.tape.fold(FOLDS[name], lines.value()))
        if all((sites == sites[..., :1]).all() for sites in lines.sites):
            columns = [lines.moved(partial(np.take, indices=n, axis=-1)) for n in range(length)]
            return elementwise(recorder(self.tape, name) or np.add, *columns)
        if name != "Add":
            raise Unsupported(f"many latent values are combined by {name}, and not by a sum")
        targets = np.arange(int(np.prod(kept))).reshape(*kept, 1)
        sums = self.tally(lines, Symbolic.known(targets), targets.size)
        return Symbolic.known(sums.reshape(kept))

    def _product(self, left: Variable, right: Variable) -> Symbolic:
        for matrix, other, turn in ((left, right, np.asarray), (right, left, np.transpose)):
            is_fixed = not self.tracer.sources(matrix) & (self.tracer.block | self.tracer.outside)
            if is_fixed and left.ndim == right.ndim == 2 and self.number(other).sites:
                weights = turn(graph.evaluate(matrix, self.tracer.values))
                return self._weighted_sums(weights, self.number(other).moved(turn)).moved(turn)
        rows = self.number(left).moved(lambda a: a[..., :, None, :])
        columns = self.number(right).moved(lambda a: np.swapaxes(a, -1, -2)[..., None, :, :])
        size = np.prod(np.broadcast_shapes(rows.shape, columns.shape))
        if size > self._most_products and not rows.sites and not columns.sites:
            raise Unsupported("a product is large")
        products = self._apply(op.MULTIPLY, rows, columns)
        return self._reduce("Add", products, (len(products.shape) - 1,))

    def _weighted_sums(self, weights: Array, array: Symbolic) -> Symbolic:
        """`weights @ array`, with a term for each weight that is not zero."""
        (rows, inner), width = np.nonzero(weights), array.shape[1]
        factors = Symbolic.known(self.tape.constants(weights[rows, inner, None]))
        addends = self._apply(op.MULTIPLY, factors, array.moved(lambda a: a[inner]))
        targets = Symbolic.known(rows[:, None] * width + np.arange(width))
        return Symbolic.known(self.tally(addends, targets, len(weights) * width).reshape(-1, width))

    def _accumulate(self, array: Symbolic, operation: CumOp) -> Symbolic:
        if array.sites:
            raise Unsupported("latent values are accumulated")
        combine: Callable[..., Array] = partial(
            self.tape.apply, op.ADD if operation.mode == "add" else op.MULTIPLY
        )
        slots = np.moveaxis(array.value(), operation.axis, 0).copy()
        for place in range(1, len(slots)):
            slots[place] = combine(slots[place - 1], slots[place])
        return Symbolic.known(np.moveaxis(slots, 0, operation.axis))

    def _increment(self, operation: object, inputs: list[Variable]) -> Symbolic:
        if getattr(operation, "ignore_duplicates", False):
            raise Unsupported("an increment ignores repeated indices")
        base = self.number(inputs[0])
        numbered = Symbolic.known(np.arange(base.size).reshape(base.shape))
        targets = take(numbered, self.tracer.indices(operation, inputs[2:], Traced(numbered)))
        sums = self.tally(self.number(inputs[1]), targets, base.size).reshape(base.shape)
        return self._apply(op.ADD, base, Symbolic.known(sums))
