"""Follow a probability back through the graph to the rows of tables.

Only operations that pick or move whole rows are understood. Anything else is refused.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.compile.ops import ViewOp
from pytensor.tensor import basic, subtensor
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.extra_ops import Repeat
from pytensor.tensor.shape import Reshape, SpecifyShape

from wordurn._core.arrays import Array
from wordurn._models.declared import graph
from wordurn._models.declared.indexing import Index, take, without_masks
from wordurn._models.declared.refusal import Refusal, Variable
from wordurn._models.declared.symbolic import Symbolic, assemble, elementwise

_IDENTITIES = (ViewOp, SpecifyShape, basic.ScalarFromTensor, basic.TensorFromScalar)
_READS = (subtensor.Subtensor, subtensor.AdvancedSubtensor)
_WRITES = (subtensor.IncSubtensor, subtensor.AdvancedIncSubtensor)

# What an expression stands for: integers, Bernoulli probabilities, or vectors of probabilities.
INDEX, CHANCE, VECTOR = "index", "chance", "vector"


@dataclass(frozen=True)
class Traced:
    """Integers, or row numbers. Vectors of `width` probabilities have a last axis of length 1."""

    array: Symbolic
    width: int | None = None


class _Unsupported(Exception):
    """Completes the sentence "the expression ..."."""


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
        self._sources, self._block, self._outside = sources, block, outside
        self._values, self._leaf, self._fixed = values, leaf, fixed
        self._traced: dict[tuple[Variable, str], Traced] = {}
        self.child: Variable = None

    def trace(self, variable: Variable, role: str) -> Traced:
        if (variable, role) not in self._traced:
            self._traced[variable, role] = self._trace(variable, role)
        return self._traced[variable, role]

    def _trace(self, variable: Variable, role: str) -> Traced:
        if variable in self._block:
            return self._leaf(variable, role)
        if inside := self._sources(variable) & self._block:
            try:
                return self._follow(variable, role)
            except _Unsupported as error:
                part = "an index" if role == INDEX else "the probabilities"
                raise Refusal(
                    f"on the way from {graph.listed(inside)} to {part} of {self.child.name}, "
                    f"{error}. Rows can be indexed, stacked, reshaped or chosen with pt.where, "
                    "but must reach a Categorical or Bernoulli unchanged.",
                    *inside,
                ) from None
        if role == INDEX:
            return Traced(Symbolic.known(np.asarray(self._constant(variable))))
        # Following a constant's indexing spares a copy of its row for every element.
        is_view = variable.owner and isinstance(variable.owner.op, (*_READS, ViewOp, DimShuffle))
        if role == VECTOR and is_view:
            try:
                return self._follow(variable, role)
            except (_Unsupported, Refusal):
                pass
        return self._fixed(variable, role)

    def _constant(self, variable: Variable) -> Any:
        if random := self._sources(variable) & (self._block | self._outside):
            raise Refusal(
                f"an index or a shape in {self.child.name} depends on {graph.listed(random)}. "
                "Indices must come from data or from Categorical and Bernoulli variables, and "
                "slices, masks and shapes from data.",
                self.child,
                *self._sources.parents(self.child),
            )
        return graph.evaluate(variable, self._values)

    def _follow(self, variable: Variable, role: str) -> Traced:
        op, inputs = variable.owner.op, variable.owner.inputs
        if isinstance(op, _IDENTITIES):
            return self.trace(inputs[0], role)
        if graph.scalar_op(variable) is not None:
            return self._elementwise(variable, role)
        if isinstance(op, basic.Join | basic.MakeVector):
            return self._join(op, inputs, role)
        if isinstance(op, _WRITES) and op.set_instead_of_inc:
            return self._write(op, inputs, role)
        if not isinstance(op, (*_READS, DimShuffle, Reshape, basic.Alloc, Repeat)):
            raise _Unsupported(f"the values pass through {str(op).split('{')[0]}")
        source = self.trace(inputs[0], role)
        if isinstance(op, _READS):
            return Traced(take(source.array, self._indices(op, inputs[1:], source)), source.width)
        return Traced(source.array.moved(self._move(op, inputs, source)), source.width)

    def _move(self, op: Any, inputs: list[Variable], source: Traced) -> Callable[[Array], Array]:
        last = len(source.array.shape) - 1
        if isinstance(op, DimShuffle):
            _keep_categories(source, op.new_order[-1:] == (last,))
            order = [axis for axis in op.new_order if axis != "x"]
            order += [axis for axis in range(last + 1) if axis not in order]
            shape = [1 if axis == "x" else source.array.shape[axis] for axis in op.new_order]
            return lambda values: values.transpose(order).reshape(shape)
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

    def _indices(self, op: Any, inputs: list[Variable], source: Traced) -> list[Index]:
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
        *indices, last = without_masks(indices, (*source.array.shape[:-1], source.width))
        everything = range(source.width)
        _keep_categories(source, isinstance(last, slice) and everything[last] == everything)
        return [*indices, slice(None)]

    def _join(self, op: Any, inputs: list[Variable], role: str) -> Traced:
        if isinstance(op, basic.MakeVector):
            if role == VECTOR:
                raise _Unsupported("a vector is built from separate probabilities")
            arrange: Callable[[Any], Array] = np.array
        elif role == VECTOR and op.axis % inputs[0].ndim == inputs[0].ndim - 1:
            raise _Unsupported("a vector is built from separate probabilities")
        else:
            arrange = partial(np.concatenate, axis=op.axis)
        parts = [self.trace(part, role) for part in inputs]
        array = assemble([part.array for part in parts], lambda *arrays: arrange(arrays))
        return Traced(array, _common_width(parts))

    def _write(self, op: Any, inputs: list[Variable], role: str) -> Traced:
        target, source = (self.trace(part, role) for part in inputs[:2])
        for part in inputs[2:]:
            self._constant(part)
        indices = self._indices(op, inputs[2:], target)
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
        if role == CHANCE and isinstance(op, scalar.Sub) and not self._sources(inputs[0]):
            ones = np.asarray(self._constant(inputs[0]))
            if (ones == 1).all():
                rows, shaped = self.trace(inputs[1], role).array, Symbolic.known(ones)
                return Traced(elementwise(lambda row, _: ~row, rows, shaped))
        raise _Unsupported(f"the values pass through {type(op).__name__}")


def _keep_categories(source: Traced, kept: bool) -> None:
    if source.width is not None and not kept:
        raise _Unsupported("the axis of the categories is cut, moved or mixed")


def _common_width(parts: list[Traced]) -> int | None:
    if len({part.width for part in parts}) > 1:
        raise _Unsupported("rows of different lengths are combined")
    return parts[0].width
