"""Which elements of some inputs meet in the elements of some expressions.

Each element carries the number of an input element that it depends on, or NONE. Where two numbers
meet, their groups become one. An operation that is not known joins all that enters it, so groups
may be too large, but never too small.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.traversal import toposort
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, Elemwise
from pytensor.tensor.extra_ops import CumOp
from pytensor.tensor.shape import Shape, Shape_i
from pytensor.tensor.subtensor import unflatten_index_variables
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from wordurn._core.arrays import Array
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.refusal import Variable

NONE = -1


def groups(
    inputs: Sequence[Variable],
    outputs: Sequence[Variable],
    sources: graph.Sources,
    values: dict[Variable, Any],
) -> tuple[list[Array], list[Array]]:
    """The group of each element of the inputs, and that or NONE for each of the outputs."""
    numbers, n = dict[Variable, Array](), 0
    for variable in inputs:
        size, shape = np.size(values[variable]), np.shape(values[variable])
        numbers[variable], n = np.arange(n, n + size, dtype=np.int32).reshape(shape), n + size
    flow = _Flow(dict(numbers), sources, values)
    ends = [flow.follow(output) for output in outputs]
    pairs = np.concatenate([np.zeros((2, 0), np.int32), *flow.meetings], axis=1)
    links = sparse.coo_array((np.ones(pairs.shape[1], bool), pairs), (n, n))
    group = np.append(connected_components(links, directed=False)[1], np.int32(NONE))
    return [np.asarray(group[own]) for own in numbers.values()], [group[own] for own in ends]


class _Flow:
    def __init__(
        self, numbers: Mapping[Variable, Array], sources: graph.Sources, values: dict[Variable, Any]
    ) -> None:
        self._numbers, self._sources, self._values = dict(numbers), sources, values
        self.meetings: list[Array] = []

    def follow(self, output: Variable) -> Array:
        stops = [*self._numbers, *self._sources.variables]
        for node in toposort([output], blockers=stops):
            reached = any(part in self._numbers for part in node.inputs)
            if reached and not isinstance(node.op, Shape | Shape_i):
                for variable in node.outputs:
                    self._numbers[variable] = self._spread(self._made(variable), variable)
        return self._of(output)

    def _spread(self, numbers: Array, variable: Variable) -> Array:
        return np.broadcast_to(numbers, np.shape(graph.evaluate(variable, self._values)))

    def _of(self, variable: Variable) -> Array:
        return self._spread(self._numbers.get(variable, np.array(NONE, np.int32)), variable)

    def _meet(self, *arrays: Array) -> Array:
        joined = arrays[0]
        for array in arrays[1:]:
            one, other = np.broadcast_arrays(joined, array)
            differ = (one != other) & (one != NONE) & (other != NONE)
            self.meetings.append(np.stack([one[differ], other[differ]]))
            joined = np.maximum(one, other)
        return np.asarray(joined)

    def _along(self, numbers: Array, axes: Any) -> Array:
        """Join the elements along some axes, which are kept with length 1."""
        largest = np.max(numbers, axis=axes, keepdims=True, initial=NONE)
        self._meet(numbers, largest)
        return np.asarray(largest)

    def _made(self, variable: Variable) -> Array:
        op, inputs = variable.owner.op, variable.owner.inputs
        reached = [self._numbers[part] for part in inputs if part in self._numbers]
        if isinstance(op, OpFromGraph):
            return self.follow(graph.inlined(variable))
        if isinstance(op, (Elemwise, CheckAndRaise)):
            return self._meet(*reached)
        if isinstance(op, CAReduce):
            axes = op.axis if inputs[0].ndim else ()
            return np.squeeze(self._along(reached[0], axes), axes)
        if isinstance(op, CumOp):
            return self._along(reached[0], op.axis)
        if graph.is_product(op):
            return self._meet(*map(self._along, map(self._of, inputs), (-1, -2)))
        if isinstance(op, Blockwise):
            batch = op.batch_ndim(variable.owner)
            joined = (self._along(own, tuple(range(batch, own.ndim))) for own in reached)
            return self._meet(*(_with_axes(own, batch, variable.ndim) for own in joined))
        if (placed := self._placed(variable)) is not None:
            return placed
        return self._meet(*(self._along(own, None).reshape(()) for own in reached))

    def _placed(self, variable: Variable) -> Array | None:
        """Through an operation that only selects or places elements, if it is one."""
        op, inputs = variable.owner.op, variable.owner.inputs
        if isinstance(op, graph.IDENTITIES):
            return self._of(inputs[0])
        if isinstance(op, graph.READS) and inputs[0] not in self._numbers:
            return self._by_index(op, inputs)
        n_placed = len(inputs) if isinstance(op, graph.JOINS) else 1
        n_placed = 2 if isinstance(op, graph.WRITES) else n_placed
        is_known = isinstance(op, (*graph.MOVES, *graph.JOINS, *graph.WRITES, pt.basic.Split))
        if not is_known or self._sources(*inputs[n_placed:]):
            return None
        arrays = [self._of(part) for part in inputs[:n_placed]]
        if not isinstance(op, graph.WRITES):
            return np.asarray(self._performed(op, arrays, inputs[n_placed:])[variable.index])
        (old, new), indices = arrays, unflatten_index_variables(inputs[2:], op.idx_list)
        places = pt.constant(np.arange(old.size).reshape(old.shape))[tuple(indices)]
        places, result = graph.evaluate(places, self._values), old.flatten()
        np.maximum.at(result, places, new)
        self._meet(result[places], new)
        return self._meet(result.reshape(old.shape), old)

    def _performed(self, op: Any, arrays: list[Array], others: list[Variable]) -> list[Array]:
        stand_ins = {pt.tensor(dtype="int32", shape=array.shape): array for array in arrays}
        moved = type(op)("int32") if isinstance(op, pt.basic.MakeVector) else op
        values = [*arrays, *(graph.evaluate(part, self._values) for part in others)]
        return graph.perform(moved.make_node(*stand_ins, *others), values)

    def _by_index(self, op: Any, inputs: list[Variable]) -> Array | None:
        """An element of `table[z]` depends on the element of z that chose it."""
        indices = unflatten_index_variables(inputs[1:], op.idx_list)
        if any(isinstance(i, slice) and i != slice(None) for i in indices) or any(
            part.dtype == "bool" for part in inputs[1:]
        ):
            return None
        shape, found = np.shape(graph.evaluate(inputs[0], self._values)), []
        for axis, index in enumerate(indices):
            if not isinstance(index, slice) and index in self._numbers:
                own = self._numbers[index]
                line = np.append(np.arange(own.max() + 1, dtype=np.int32), np.int32(NONE))
                table = np.broadcast_to(line, (*shape[:axis], *shape[axis + 1 :], len(line)))
                where = [i if isinstance(i, slice) else np.zeros_like(self._of(i)) for i in indices]
                where[axis] = own
                found.append(np.moveaxis(table, -1, axis)[tuple(where)])
        return self._meet(*found)


def _with_axes(numbers: Array, batch: int, ndim: int) -> Array:
    return numbers.reshape(*numbers.shape[:batch], *[1] * (ndim - batch))
