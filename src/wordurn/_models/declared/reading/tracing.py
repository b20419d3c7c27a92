"""Follow a probability back through the graph to the rows of tables.

Only operations that pick or move whole rows are understood. Anything else is refused.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.compile.ops import ViewOp
from pytensor.tensor import basic, subtensor
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.extra_ops import Repeat
from pytensor.tensor.shape import Reshape

from wordurn._core.arrays import Array
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.families import named
from wordurn._models.declared.declaration.refusal import Refusal, Variable
from wordurn._models.declared.reading.indexing import Index, take, without_masks
from wordurn._models.declared.reading.symbolic import Symbolic, assemble, elementwise

# What an expression stands for: integers, Bernoulli probabilities, vectors of probabilities,
# entries of Gamma or Normal tables, or any numbers.
INDEX, CHANCE, VECTOR, ENTRY, NUMBER = "index", "chance", "vector", "entry", "number"

_REWRITES = {
    "Add": "To mix rows, draw a Categorical k from the weights and take rows[k], or for a switch s "
    "write pt.where(s[:, None], one, other).",
    "Mul": "To keep some of the categories, give the others a concentration of zero, as in "
    "pm.Dirichlet(name, alpha * mask).",
    "Sum": "Write a mixture as weights @ rows.",
}
_REWRITES["TrueDiv"] = _REWRITES["Mul"]
_REWRITES["Softmax"] = (
    "To reweigh a Dirichlet, declare the logits instead, as in softmax(m + pm.Normal(...), axis=-1)"
    ". Let a latent value index the result, as in softmax(m + b, axis=-1)[z]."
)
_IN_WORDS = {
    "Add": "added",
    "Sub": "subtracted",
    "Mul": "multiplied",
    "TrueDiv": "divided",
    "Sum": "summed",
    "Softmax": "put through a softmax",
}


@dataclass(frozen=True)
class Traced:
    """Integers, or numbers of rows, entries or slots.

    Vectors of `width` probabilities have length 1 along `axis`, which counts from the end.
    """

    array: Symbolic
    width: int | None = None
    axis: int = -1


class Unsupported(Exception):
    """Completes the sentence "the expression ..."."""

    def __init__(self, reason: str, rewrite: str | None = None) -> None:
        super().__init__(reason)
        self.rewrite = rewrite or (
            "Index, stack, reshape or choose whole rows, and do any arithmetic before a latent "
            "value indexes the result, as in softmax(b, axis=-1)[z]. For a Dirichlet that must "
            "itself be changed, use pm.sample(step=wu.CollapsedGibbs())."
        )


class Tracer:
    """`leaf` resolves the block's variables, and `fixed` makes a table of any other expression."""

    def __init__(
        self,
        sources: graph.Sources,
        block: set[Variable],
        outside: set[Variable],
        values: dict[Variable, Any],
        leaf: Callable[[Variable, str], Traced],
        fixed: Callable[[Variable, str], Traced],
    ) -> None:
        self.sources, self.block, self.outside = sources, block, outside
        self.values, self._leaf, self._fixed = values, leaf, fixed
        self._traced: dict[tuple[Variable, str], Traced] = {}
        self.child: Variable = None
        self.numbers: Callable[[Variable], Traced]  # Set by the tracer of arithmetic.

    def trace(self, variable: Variable, role: str) -> Traced:
        if (variable, role) not in self._traced:
            self._traced[variable, role] = self._trace(variable, role)
        return self._traced[variable, role]

    def _trace(self, variable: Variable, role: str) -> Traced:
        if role == NUMBER:
            return self.numbers(variable)
        if variable in self.block:
            return self._leaf(variable, role)
        if inside := self.sources(variable) & self.block:
            if variable.owner is None:  # A Markov chain's stand-in for itself.
                return self._leaf(next(iter(inside)), role)
            try:
                return self.follow(variable, role)
            except Unsupported as error:
                part = "an index" if role == INDEX else "the probabilities"
                raise Refusal(
                    f"on the way from {graph.listed(inside)} to {part} of {named(self.child)}, "
                    f"{error}. {error.rewrite}",
                    *inside,
                ) from None
        if role == INDEX:
            return Traced(Symbolic.known(np.asarray(self._constant(variable))))
        # Following a constant's indexing spares a copy of its row for every element.
        is_view = variable.owner and isinstance(
            variable.owner.op, (*graph.READS, ViewOp, DimShuffle)
        )
        if role == VECTOR and is_view:
            with suppress(Unsupported, Refusal):
                if (traced := self.follow(variable, role)).axis == -1 or not self.sources(variable):
                    return traced
        return self._fixed(variable, role)

    def _constant(self, variable: Variable) -> Any:
        if random := self.sources(variable) & (self.block | self.outside):
            raise Refusal(
                f"an index or a shape in {self.child.name} depends on {graph.listed(random)}. "
                "Take indices from data or from discrete variables, and slices, masks and shapes "
                "from data. In place of a mask, use pt.where.",
                self.child,
                *self.sources.parents(self.child),
            )
        return graph.evaluate(variable, self.values)

    def follow(self, variable: Variable, role: str) -> Traced:
        op, inputs = variable.owner.op, variable.owner.inputs
        if isinstance(op, graph.IDENTITIES):
            return self.trace(inputs[0], role)
        if graph.scalar_op(variable) is not None:
            return self._elementwise(variable, role)
        if isinstance(op, graph.JOINS):
            return self._join(op, inputs, role)
        if isinstance(op, graph.WRITES) and op.set_instead_of_inc:
            return self._write(op, inputs, role)
        if not isinstance(op, graph.MOVES):
            raise _changed(type(op).__name__)
        source = self.trace(inputs[0], role)
        if isinstance(op, graph.READS):
            indices = self.indices(op, inputs[1:], source)
            return Traced(take(source.array, indices), source.width, _axis_after(indices, source))
        if isinstance(op, DimShuffle):
            return _shuffled(source, op.new_order)
        _keep_categories(source, source.axis == -1)
        return Traced(source.array.moved(self._move(op, inputs, source)), source.width)

    def _move(self, op: Any, inputs: list[Variable], source: Traced) -> Callable[[Array], Array]:
        last = len(source.array.shape) - 1
        arguments = [self._constant(part) for part in inputs[1:]]
        if isinstance(op, Repeat):
            _keep_categories(source, op.axis != last)
            return lambda values: np.repeat(values, arguments[0], op.axis)
        shape = [int(n) for n in (arguments[0] if isinstance(op, Reshape) else arguments)]
        if source.width is not None:
            if shape[-1] == -1:
                shape[-1] = source.array.size * source.width // int(np.prod(shape[:-1]))
            _keep_categories(source, shape[-1] == source.width)
            shape[-1] = 1
        if isinstance(op, Reshape):
            return lambda values: values.reshape(shape)
        return lambda values: np.broadcast_to(values, shape)

    def indices(self, op: Any, inputs: list[Variable], source: Traced) -> list[Index]:
        indices: list[Index] = []
        for index in subtensor.unflatten_index_variables(inputs, op.idx_list):
            if isinstance(index, slice):
                ends = (index.start, index.stop, index.step)
                indices.append(slice(*(n if n is None else int(self._constant(n)) for n in ends)))
                continue
            if index.dtype == "bool":
                self._constant(index)
            indices.append(self.trace(index, INDEX).array)
        if source.width is None:
            return without_masks(indices, source.array.shape)
        shape, everything = list(source.array.shape), range(source.width)
        shape[source.axis] = source.width
        indices = without_masks(indices, tuple(shape))
        cut = indices[source.axis]
        _keep_categories(source, isinstance(cut, slice) and everything[cut] == everything)
        indices[source.axis] = slice(None)
        return indices

    def _join(self, op: Any, inputs: list[Variable], role: str) -> Traced:
        if isinstance(op, basic.MakeVector):
            if role == VECTOR:
                raise Unsupported("a vector is built from separate probabilities")
            arrange: Callable[[Any], Array] = np.array
        elif role == VECTOR and op.axis % inputs[0].ndim == inputs[0].ndim - 1:
            raise Unsupported("a vector is built from separate probabilities")
        else:
            arrange = partial(np.concatenate, axis=op.axis)
        parts = [self.trace(part, role) for part in inputs]
        array = assemble([part.array for part in parts], lambda *arrays: arrange(arrays))
        return Traced(array, _common_width(parts))

    def _write(self, op: Any, inputs: list[Variable], role: str) -> Traced:
        target, source = (self.trace(part, role) for part in inputs[:2])
        _common_width([target, source])
        for part in inputs[2:]:
            self._constant(part)
        indices = self.indices(op, inputs[2:], target)
        where = tuple(index if isinstance(index, slice) else index.value() for index in indices)

        def write(old: Array, new: Array) -> Array:
            result = np.array(old)
            result[where] = new
            return result

        return Traced(
            assemble([target.array, source.array], write), _common_width([target, source])
        )

    def _elementwise(self, variable: Variable, role: str) -> Traced:
        op, inputs = graph.scalar_op(variable), variable.owner.inputs
        if role == INDEX:
            parts = (self.trace(part, INDEX).array for part in inputs)
            return Traced(elementwise(graph.apply_elementwise(variable), *parts))
        if isinstance(op, scalar.Switch):
            condition = self.trace(inputs[0], INDEX).array
            yes, no = (self.trace(part, role) for part in inputs[1:])
            _keep_categories(yes, condition.shape[-1:] == (1,))
            width = _common_width([yes, no])
            return Traced(elementwise(np.where, condition, yes.array, no.array), width)
        if isinstance(op, scalar.Identity) or (
            isinstance(op, scalar.Cast) and variable.dtype == "float64"
        ):
            return self.trace(inputs[0], role)
        if role == CHANCE and isinstance(op, scalar.Sub) and not self.sources(inputs[0]):
            ones = np.asarray(self._constant(inputs[0]))
            if (ones == 1).all():
                rows, shaped = self.trace(inputs[1], role).array, Symbolic.known(ones)
                return Traced(elementwise(lambda row, _: ~row, rows, shaped))
        raise _changed(type(op).__name__)


def _changed(operation: str) -> Unsupported:
    what = _IN_WORDS.get(operation, "changed by a function")
    return Unsupported(f"the values are {what}", _REWRITES.get(operation))


def _shuffled(source: Traced, new_order: tuple[int | str, ...]) -> Traced:
    old, categories = source.array.shape, len(source.array.shape) + source.axis
    _keep_categories(source, categories in new_order)
    order = [axis for axis in new_order if isinstance(axis, int)]
    order += [axis for axis in range(len(old)) if axis not in order]
    shape = [old[axis] if isinstance(axis, int) else 1 for axis in new_order]
    array = source.array.moved(lambda values: values.transpose(order).reshape(shape))
    axis = -1 if source.width is None else new_order.index(categories) - len(new_order)
    return Traced(array, source.width, axis)


def _axis_after(indices: list[Index], source: Traced) -> int:
    """Where indexing leaves the categories, found by indexing a tiny array."""
    if source.axis == -1:
        return -1
    shape = [1] * len(indices)
    shape[source.axis] = 2
    probe = (
        slice(None) if isinstance(i, slice) else np.zeros([1] * len(i.shape), int) for i in indices
    )
    after = np.empty(shape)[tuple(probe)].shape
    return after.index(2) - len(after)


def _keep_categories(source: Traced, kept: bool) -> None:
    if source.width is not None and not kept:
        raise Unsupported("the axis of the categories is cut, moved or mixed")


def _common_width(parts: list[Traced]) -> int | None:
    for part in parts:
        _keep_categories(part, part.axis == -1)
    if len({part.width for part in parts}) > 1:
        raise Unsupported("rows of different lengths are combined", _REWRITES["Mul"])
    return parts[0].width
