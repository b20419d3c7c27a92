"""One operation of a PyTensor graph, on plain arrays and in double precision."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.scalar import Cast
from pytensor.tensor.basic import MakeVector
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import Elemwise


def in_double(value: Any) -> Any:
    is_short = isinstance(value, np.ndarray | np.generic) and value.dtype in (
        np.float16,
        np.float32,
    )
    return value.astype(np.float64) if is_short else value


def perform(node: Any, inputs: list[Any]) -> list[Any]:
    """Where the graph has single precision, the operation is made again for double."""
    op = node.op
    if isinstance(op, Blockwise):
        return _perform_on_each(node, inputs)
    if isinstance(op, MakeVector):
        return [in_double(np.array(inputs, None if inputs else op.dtype))]
    if isinstance(op, Elemwise) and node.outputs[0].dtype in ("float16", "float32"):
        inputs = [np.asarray(value, np.float64) for value in inputs]
        if isinstance(op.scalar_op, Cast):
            return inputs
    typed = [_typed_for(given, value) for given, value in zip(node.inputs, inputs, strict=True)]
    if any(new is not old for new, old in zip(typed, node.inputs, strict=True)):
        node = op.make_node(*typed)
    outputs: list[list[Any]] = [[None] for _ in node.outputs]
    node.op.perform(node, inputs, outputs)
    return [in_double(output[0]) for output in outputs]


def _typed_for(variable: Any, value: Any) -> Any:
    is_tensor = isinstance(variable.type, pt.TensorType)
    if is_tensor and np.result_type(value) == np.float64 and variable.dtype != "float64":
        return variable.type.clone(dtype="float64")()
    return variable


def _perform_on_each(node: Any, inputs: list[Any]) -> list[Any]:
    """Blockwise itself would compile its operation."""
    n_batch = node.op.batch_ndim(node)
    batch = np.broadcast_shapes(*(np.shape(value)[:n_batch] for value in inputs))
    cores = [pt.tensor(dtype=v.dtype, shape=v.type.shape[n_batch:]) for v in node.inputs]
    core = node.op.core_op.make_node(*cores)
    whole = [np.broadcast_to(value, batch + np.shape(value)[n_batch:]) for value in inputs]
    results = [perform(core, [x[(*place, ...)] for x in whole]) for place in np.ndindex(batch)]
    stacks = (np.stack(each) for each in zip(*results, strict=True))
    return [stack.reshape(batch + stack.shape[1:]) for stack in stacks]
