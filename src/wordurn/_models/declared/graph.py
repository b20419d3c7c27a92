"""Questions about a PyTensor graph, answered without compiling it."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.compile import SharedVariable
from pytensor.compile.ops import ViewOp
from pytensor.graph import Constant, clone_replace, rewrite_graph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.shape import Shape, Shape_i
from pytensor.tensor.subtensor import AdvancedSubtensor

from wordurn._core.arrays import Array
from wordurn._models.declared.refusal import Refusal, Variable


def scalar_op(variable: Variable) -> Any:
    op = variable.owner.op if variable.owner else None
    return op.scalar_op if isinstance(op, Elemwise) else None


def through_views(variable: Variable) -> Variable:
    """Skip the identity that a Deterministic wraps around its expression."""
    while variable.owner and isinstance(variable.owner.op, ViewOp):
        variable = variable.owner.inputs[0]
    return variable


def perform(node: Any, inputs: list[Any]) -> list[Any]:
    if isinstance(scalar_op(node.outputs[0]), scalar.Cast):  # PyTensor's own is a Python loop.
        return [np.asarray(inputs[0]).astype(node.outputs[0].dtype)]
    storage: list[list[Any]] = [[None] for _ in node.outputs]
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
        self._random = set(random)
        self._known: dict[Variable, frozenset[Variable]] = {v: frozenset([v]) for v in self._random}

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
        return frozenset(v for v in ancestors(inputs, blockers=self._random) if v in self._random)

    def _inputs(self, variable: Variable) -> list[Variable]:
        if variable.owner is None:
            return []
        inputs = list(variable.owner.inputs)
        only_for_shape = isinstance(variable.owner.op, Shape | Shape_i) or isinstance(
            scalar_op(variable), scalar.Second
        )
        return inputs[1:] if only_for_shape and self._has_fixed_shape(inputs[0]) else inputs

    def _has_fixed_shape(self, variable: Variable) -> bool:
        variable = through_views(variable)
        if variable in self._random or variable.owner is None:
            return True
        node = variable.owner
        if isinstance(node.op, Elemwise | DimShuffle):
            return all(map(self._has_fixed_shape, node.inputs))
        if isinstance(node.op, AdvancedSubtensor) and all(
            part.ndim and part.dtype != "bool" for part in node.inputs[1:]
        ):
            return all(map(self._has_fixed_shape, node.inputs))
        return not self(variable)


def listed(variables: Iterable[Variable]) -> str:
    *others, last = sorted(str(variable.name) for variable in variables)
    return f"{', '.join(others)} and {last}" if others else last
