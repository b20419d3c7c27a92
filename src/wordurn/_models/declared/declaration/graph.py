"""Questions about a PyTensor graph, answered without compiling it."""

import threading
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.compile import SharedVariable
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import ViewOp
from pytensor.graph import Apply, Constant, clone_replace, rewrite_graph
from pytensor.graph.op import HasInnerGraph
from pytensor.graph.traversal import ancestors
from pytensor.tensor import basic, subtensor
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.extra_ops import CumOp, Repeat
from pytensor.tensor.math import Dot
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape

from wordurn._core.arrays import Array
from wordurn._models.declared.declaration.refusal import Refusal, Variable

IDENTITIES = (ViewOp, SpecifyShape, basic.ScalarFromTensor, basic.TensorFromScalar)
READS = (subtensor.Subtensor, subtensor.AdvancedSubtensor)
WRITES = (subtensor.IncSubtensor, subtensor.AdvancedIncSubtensor)
JOINS = (basic.Join, basic.MakeVector)
# These select, repeat or reorder the elements of their first input.
MOVES = (*IDENTITIES, *READS, DimShuffle, Reshape, basic.Alloc, Repeat)
_ONE_AT_A_TIME = threading.RLock()


def is_product(op: object) -> bool:
    return isinstance(getattr(op, "core_op", op), Dot)


def scalar_op(variable: Variable) -> Any:
    op = variable.owner.op if variable.owner else None
    return op.scalar_op if isinstance(op, Elemwise) else None


def through_views(variable: Variable) -> Variable:
    """Skip the identity that a Deterministic wraps around its expression."""
    while variable.owner and isinstance(variable.owner.op, ViewOp):
        variable = variable.owner.inputs[0]
    return variable


def rebuilt(variable: Variable, done: dict[Variable, Variable]) -> Variable:
    """`variable` with replacements. `done` holds them, and gains all that follow from them."""
    pending = [variable]
    while pending:
        current = pending.pop()
        if current in done:
            continue
        if (node := current.owner) is None:
            done[current] = current
        elif missing := [part for part in node.inputs if part not in done]:
            pending += [current, *missing]
        else:
            inputs = [done[part] for part in node.inputs]
            if not isinstance(node, Apply):  # The nodes of an inner graph are frozen.
                new = node.op.make_node(*inputs)
            elif inputs != node.inputs:
                new = node.clone_with_new_inputs(inputs, strict=False)
            else:
                new = node
            for old, output in zip(node.outputs, new.outputs, strict=True):
                output.name = old.name
                done.setdefault(old, output)
    return done[variable]


def inlined(variable: Variable) -> Variable:
    """The graph inside the operation that makes `variable`, such as a softmax."""
    op = variable.owner.op
    inputs = dict(zip(op.inner_inputs, variable.owner.inputs, strict=True))
    return rebuilt(op.inner_outputs[variable.index], inputs)


def perform(node: Any, inputs: list[Any]) -> list[Any]:
    if isinstance(scalar_op(node.outputs[0]), scalar.Cast):  # PyTensor's own is a Python loop.
        return [np.asarray(inputs[0]).astype(node.outputs[0].dtype)]
    if isinstance(node.op, CAReduce) and not np.ndim(inputs[0]):  # Its own may ask for an axis.
        return [np.asarray(inputs[0], node.outputs[0].dtype)]
    if is_product(node.op):
        return [np.asarray(np.matmul(*inputs), node.outputs[0].dtype)]
    if isinstance(node.op, OpFromGraph):  # PyTensor's own would compile it.
        inner = dict(zip(node.op.inner_inputs, inputs, strict=True))
        return [evaluate(output, inner) for output in node.op.inner_outputs]
    if isinstance(node.op, Elemwise) and node.outputs[0].dtype.startswith("float"):
        inputs = [np.asarray(part, float) for part in inputs]  # NumPy's reciprocal of 2 is 0.
    storage: list[list[Any]] = [[None] for _ in node.outputs]
    keeps_state = isinstance(node.op, Blockwise | HasInnerGraph)  # Threads would share it.
    with _ONE_AT_A_TIME if keeps_state else nullcontext():
        node.op.perform(node, inputs, storage)
    return [cell[0] for cell in storage]


def apply_elementwise(variable: Variable) -> Callable[..., Array]:
    """The operation that makes `variable`, for arguments of any shapes that broadcast."""
    op = variable.owner.op
    node = op.make_node(*(part.type.clone(shape=(None,))() for part in variable.owner.inputs))

    def function(*arguments: Array) -> Array:
        arrays = np.broadcast_arrays(*arguments)
        flat = [a.astype(part.dtype).ravel() for a, part in zip(arrays, node.inputs, strict=True)]
        return np.reshape(perform(node, flat)[variable.index], arrays[0].shape)

    return function


def evaluate(variable: Variable, values: dict[Variable, Any]) -> Any:
    """The value of `variable`. `values` holds those of the inputs, and gains all that follow."""
    pending = [variable]
    while pending:
        current = pending.pop()
        if current in values:
            continue
        if isinstance(current, Constant):
            values[current] = current.data
        elif isinstance(current, SharedVariable):
            values[current] = current.get_value()
        elif missing := [part for part in current.owner.inputs if part not in values]:
            pending += [current, *missing]
        else:
            results = perform(current.owner, [values[part] for part in current.owner.inputs])
            values.update(zip(current.owner.outputs, results, strict=True))
    return values[variable]


def infer_shape(variable: Variable, values: dict[Variable, Any]) -> tuple[int, ...]:
    """The shape of `variable`, without its value wherever PyTensor's rules allow."""
    known = [v for v in ancestors([variable], blockers=values) if v in values]
    inputs = [v.type() for v in known]
    alone = clone_replace(variable.shape, dict(zip(known, inputs, strict=True)))
    shape = rewrite_graph(alone, include=("ShapeOpt", "canonicalize"), clone=False)
    stand_ins = {new: values[old] for new, old in zip(inputs, known, strict=True)}
    return tuple(map(int, evaluate(shape, stand_ins)))


class Sources:
    """The model's random variables whose values an expression depends on directly."""

    def __init__(self, random: Iterable[Variable]) -> None:
        self.variables = set(random)
        self._known: dict[Variable, frozenset[Variable]] = {
            v: frozenset([v]) for v in self.variables
        }
        self._fixed_shapes: dict[Variable, bool] = {}

    def alias(self, stand_in: Variable, variable: Variable) -> None:
        """Let an input without a value count as a use of `variable`, which may be itself."""
        self._known[stand_in] = frozenset([variable])

    def __call__(self, *variables: Variable, user: str = "a Deterministic") -> frozenset[Variable]:
        pending = list(variables)
        while pending:
            current = pending.pop()
            if current in self._known:
                continue
            if isinstance(current.type, RandomType):
                raise Refusal(
                    f"{user} holds a random quantity that is not a variable of the model, such as "
                    "a .dist() or a Minibatch."
                )
            if current.owner is None and not isinstance(current, Constant | SharedVariable):
                raise Refusal(f"the input {current} has no value.")
            parts = self._inputs(current)
            if missing := [part for part in parts if part not in self._known]:
                pending += [current, *missing]
            else:
                self._known[current] = frozenset().union(*(self._known[part] for part in parts))
        return frozenset().union(*(self._known[variable] for variable in variables))

    def parents(self, variable: Variable) -> frozenset[Variable]:
        """The sources of a random variable's parameters, looking through any that it wraps."""
        inputs = [part for part in variable.owner.inputs if not isinstance(part.type, RandomType)]
        if isinstance(variable.owner.op, RandomVariable):
            return self(*inputs, user=variable.name)
        return frozenset(
            v for v in ancestors(inputs, blockers=self.variables) if v in self.variables
        )

    def _inputs(self, variable: Variable) -> list[Variable]:
        if variable.owner is None:
            return []
        inputs = list(variable.owner.inputs)
        only_for_shape = isinstance(variable.owner.op, Shape | Shape_i) or isinstance(
            scalar_op(variable), scalar.Second
        )
        return inputs[1:] if only_for_shape and self._has_fixed_shape(inputs[0]) else inputs

    def _has_fixed_shape(self, variable: Variable) -> bool:
        if variable in self.variables or (node := variable.owner) is None:
            return True
        if variable not in self._fixed_shapes:
            op, inputs = node.op, node.inputs
            by_shapes = (Elemwise, CAReduce, CumOp, OpFromGraph, *JOINS, *WRITES)
            if isinstance(op, by_shapes) or is_product(op):
                fixed = all(map(self._has_fixed_shape, inputs))
            elif isinstance(op, MOVES):
                # The shape follows the values of a mask or a slice, but not of an integer index.
                plain = isinstance(op, READS) and all(
                    index == slice(None) for index in op.idx_list if isinstance(index, slice)
                )
                fixed = self._has_fixed_shape(inputs[0]) and all(
                    self._has_fixed_shape(part)
                    if plain and part.dtype != "bool"
                    else not self(part)
                    for part in inputs[1:]
                )
            else:
                fixed = not self(variable)
            self._fixed_shapes[variable] = fixed
        return self._fixed_shapes[variable]


def listed(variables: Iterable[Variable]) -> str:
    *others, last = sorted(str(variable.name) for variable in variables)
    return f"{', '.join(others)} and {last}" if others else last
