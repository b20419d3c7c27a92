"""Runs a PyTensor graph on expressions in place of numbers."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import DeepCopyOp, TypeCastingOp
from pytensor.conditional.op import IfElse
from pytensor.graph import vectorize_graph
from pytensor.graph.traversal import toposort
from pytensor.raise_op import CheckAndRaise
from pytensor.scan.op import Scan
from pytensor.sparse.math import Dot as SparseDot
from pytensor.sparse.math import StructuredDot
from pytensor.tensor import basic, extra_ops, linalg, subtensor
from pytensor.tensor import math as tensor_math
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.reshape import JoinDims, SplitDims
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape
from pytensor.tensor.signal.conv import Convolve1d
from scipy import sparse

from wordurn._models.closed_form.symbolic.algebra import Algebra, Obstacle
from wordurn._models.closed_form.symbolic.elementwise import apply_elementwise
from wordurn._models.closed_form.symbolic.expression import Expression, either, require_room
from wordurn._models.closed_form.symbolic.matrices import multiply_matrices, split_scale
from wordurn._models.closed_form.symbolic.numbers import in_double, perform

_SETTERS = subtensor.IncSubtensor, subtensor.AdvancedIncSubtensor
# Operations that only rearrange elements, with the number of their inputs that hold elements.
_REARRANGERS: dict[tuple[type, ...], int | None] = {
    (basic.Join, basic.MakeVector): None,
    _SETTERS: 2,
    (
        *(DimShuffle, subtensor.Subtensor, subtensor.AdvancedSubtensor, extra_ops.Repeat),
        *(Reshape, SpecifyShape, JoinDims, SplitDims),
        *(basic.Alloc, basic.ExtractDiag, basic.Split),
    ): 1,
}
_IDENTITIES = TypeCastingOp, DeepCopyOp, basic.ScalarFromTensor, basic.TensorFromScalar
_SOLVERS = linalg.Solve, linalg.SolveTriangular, linalg.CholeskySolve


class Obstructed(Exception):
    def __init__(self, obstacle: Obstacle) -> None:
        self.obstacle = obstacle


class Interpreter:
    """A value is an `Expression` if it depends on an unknown, and otherwise a plain array."""

    def __init__(self, algebra: Algebra, given: dict[Any, Any]) -> None:
        self.algebra = algebra
        self.values = {each: _plainest(in_double(value), each) for each, value in given.items()}

    def __call__(self, graph: Any) -> Any:
        with np.errstate(all="ignore"):
            for node in toposort([graph], blockers=self.values):
                results = self._apply(node, [self._value(each) for each in node.inputs])
                for output, result in zip(node.outputs, results, strict=True):
                    self.values[output] = _plainest(result, output)
                    if len(getattr(result, "shape", ())) != getattr(output.type, "ndim", 0):
                        raise ValueError(f"{node.op} gave a result of the wrong shape")
        return self._value(graph)

    def _value(self, variable: Any) -> Any:
        return self.values[variable] if variable in self.values else in_double(variable.data)

    def _apply(self, node: Any, inputs: list[Any]) -> Sequence[Any]:
        op = node.op.core_op if isinstance(node.op, Blockwise) else node.op
        varying = [n for n, value in enumerate(inputs) if isinstance(value, Expression)]
        if isinstance(op, OpFromGraph):
            return self._inline(node, op, inputs)
        if isinstance(op, _IDENTITIES) or (
            isinstance(op, tensor_math.Sum) and not node.inputs[0].ndim
        ):
            return inputs
        if isinstance(op, Scan) and op is node.op and not op.info.as_while:
            return self._loop(op, inputs)
        if isinstance(op, CheckAndRaise) and varying in ([], [0]):
            if not all(map(np.all, inputs[1:])):
                raise ValueError(op.msg)
            return inputs[:1]
        if isinstance(op, tensor_math.Dot):
            return [self._dot(*inputs)]
        if not varying or isinstance(op, Shape | Shape_i):
            return perform(node, [_constant(value) for value in inputs])
        results = self._symbolic(node, op, inputs, varying)
        if results is None:
            operands = [inputs[n] for n in varying]
            names = [name for each in operands for name in self.algebra.names(each.entries)]
            deed = f"applies {type(op).__name__.removesuffix('Op').lower()} to {{}}"
            raise Obstructed(self.algebra.obstacle_in(*operands) or Obstacle(names, deed))
        return results

    def _symbolic(
        self, node: Any, op: Any, inputs: list[Any], varying: list[int]
    ) -> list[Any] | None:
        algebra = self.algebra
        if isinstance(op, Elemwise) and len(node.outputs) == 1:
            operands = list(map(Expression.of, inputs))
            return [apply_elementwise(algebra, node, operands, lambda *x: perform(node, [*x])[0])]
        if isinstance(op, IfElse) and varying[0] > 0:
            test, *branches = inputs
            pairs = zip(branches[: op.n_outs], branches[op.n_outs :], node.outputs, strict=True)
            return [
                either(_padded(test != 0, output.ndim), Expression.of(yes), Expression.of(no))
                for yes, no, output in pairs
            ]
        if isinstance(node.op, SparseDot | StructuredDot) and varying == [1]:
            known, (right,) = sparse.csr_array(inputs[0]), inputs[1:]
            combinations = sparse.kron(known, sparse.eye_array(right.constant[0].size), "csr")
            return [right.combined(combinations, known @ right.constant)]
        if isinstance(op, tensor_math.Sum):
            return [algebra.monomials.simplified(inputs[0].summed(op.axis))]
        if isinstance(
            op, tensor_math.All | tensor_math.Any
        ):  # Where a truth is no constant, it is an obstacle.
            (truth,) = perform(node, [inputs[0].constant.astype(node.inputs[0].dtype)])
            obstacles = algebra.sign(inputs[0]).summed(op.axis)
            return [obstacles.with_constant(truth)]
        if isinstance(op, tensor_math.Prod):
            return [algebra.exp(algebra.log(inputs[0]).summed(op.axis))]
        if not node.outputs[0].dtype.startswith("float"):
            return None
        if isinstance(op, _SETTERS) and not op.set_instead_of_inc:
            return [self._linear(node, inputs, [0, 1])] if varying[-1] < 2 else None
        if (isinstance(op, extra_ops.CumOp) and op.mode == "add") or (
            isinstance(op, Convolve1d) and varying in ([0], [1])
        ):
            return [self._linear(node, inputs, varying)]
        if isinstance(op, extra_ops.CumOp):
            logs = algebra.log(inputs[0])
            sums = pt.cumsum(node.inputs[0], op.axis).owner
            return [algebra.exp(self._linear(sums, [logs], [0]))]
        for kinds, count in _REARRANGERS.items():
            if isinstance(op, kinds) and varying[-1] < (count or len(inputs)):
                return _rearranged(node, inputs, count or len(inputs))
        return self._of_matrix(node, op, inputs)

    def _dot(self, left: Any, right: Any) -> Any:
        if isinstance(left, Expression) or isinstance(right, Expression):
            return multiply_matrices(self.algebra, Expression.of(left), Expression.of(right))
        return left @ right

    def _linear(self, node: Any, inputs: list[Any], arguments: list[int]) -> Expression:
        """An operation that is linear in some arguments acts on each feature's weights alone."""
        parts = [Expression.of(inputs[n]) for n in arguments]
        whole, ends = Expression.joined(parts), np.cumsum([part.constant.size for part in parts])

        def on(values: Any) -> Any:
            pieces = zip(arguments, parts, np.split(values, ends[:-1]), strict=True)
            own = {n: piece.reshape(part.shape) for n, part, piece in pieces}
            return np.asarray(perform(node, [own.get(n, x) for n, x in enumerate(inputs)])[0])

        matrix, keys = whole.compact()
        constant, features = on(whole.constant), matrix.T.tocsr()
        require_room(constant.size * len(keys) / 10)
        columns = [on(features[[n]].toarray()[0]).ravel() for n in range(len(keys))]
        weights = sparse.csr_array(np.reshape(columns, (len(keys), constant.size)).T)
        return self.algebra.monomials.simplified(Expression.from_compact(constant, weights, keys))

    def _of_matrix(self, node: Any, op: Any, inputs: list[Any]) -> list[Any] | None:
        """These operations pass a power of their matrix's scale through."""
        kinds = linalg.Cholesky, linalg.MatrixInverse, linalg.Det, linalg.SLogDet, *_SOLVERS
        if not isinstance(op, kinds) or not (split := split_scale(Expression.of(inputs[0]))):
            return None
        algebra, (scale, known) = self.algebra, split
        if isinstance(op, _SOLVERS):
            solver = Blockwise(type(op)(**op._props_dict() | {"b_ndim": 2}))
            arguments = [known, np.broadcast_to(np.eye(known.shape[-1]), known.shape)]
            types = (pt.tensor(shape=each.shape) for each in arguments)
            (inverse,) = perform(solver.make_node(*types), arguments)
            right = Expression.of(inputs[1])
            right = right if op.b_ndim == 2 else right.reshaped((*right.shape, 1))
            solved = multiply_matrices(algebra, Expression.of(inverse), right)
            degree = -2 if isinstance(op, linalg.CholeskySolve) else -1
            solved = algebra.multiply(algebra.power(scale, np.array(degree)), solved)
            return [solved if op.b_ndim == 2 else solved.reshaped(solved.shape[:-1])]
        results = perform(node, [known])
        if isinstance(op, linalg.Cholesky | linalg.MatrixInverse):
            exponent = 0.5 if isinstance(op, linalg.Cholesky) else -1
            return [algebra.power(scale, np.array(exponent)).scaled(results[0])]
        volume = algebra.power(scale.reshaped(scale.shape[:-2]), np.array(known.shape[-1]))
        if isinstance(op, linalg.Det):
            return [volume.scaled(results[0])]
        return [results[0], algebra.log(volume) + Expression.of(results[1])]

    def _inner(self, inputs: Sequence[Any], values: Sequence[Any]) -> Callable[[Any], Any]:
        return Interpreter(self.algebra, dict(zip(inputs, values, strict=True)))

    def _inline(self, node: Any, op: Any, values: list[Any]) -> list[Any]:
        inputs, outputs = op.inner_inputs, op.inner_outputs
        if op is not node.op:
            inputs = [each.type() for each in node.inputs]
            outputs = vectorize_graph(outputs, dict(zip(op.inner_inputs, inputs, strict=True)))
        try:
            return list(map(self._inner(inputs, values), outputs))
        except Obstructed as error:
            deed = f"applies {type(op).__name__.removesuffix('Op').lower()} to {{}}"
            raise Obstructed(error.obstacle._replace(deed=deed)) from None

    def _loop(self, op: Scan, inputs: list[Any]) -> list[Any]:
        """Unroll a scan. Each traced output comes with a buffer, which holds its first values."""
        info, steps = op.info, int(inputs[0])
        if info.n_mit_mot or info.n_untraced_sit_sot:
            raise ValueError("its scan keeps a state that it does not return")
        taps = info.mit_sot_in_slices + info.sit_sot_in_slices
        buffers = op.outer_mitsot(inputs) + op.outer_sitsot(inputs)
        starts = [-min(own) for own in taps]
        histories = [[_row(b, n) for n in range(k)] for b, k in zip(buffers, starts, strict=True)]
        histories += [[] for _ in range(info.n_nit_sot)]
        for step in range(steps):
            given = [_row(sequence, step) for sequence in op.outer_seqs(inputs)]
            given += [past[tap] for past, own in zip(histories, taps, strict=False) for tap in own]
            inner = self._inner(op.inner_inputs, given + op.outer_non_seqs(inputs))
            for past, output in zip(histories, op.inner_outputs, strict=True):
                past.append(inner(output))
        stacks = ([Expression.of(value) for value in past] for past in histories)
        return [Expression.joined(past).reshaped((len(past), *past[0].shape)) for past in stacks]


def _plainest(value: Any, variable: Any) -> Any:
    if not isinstance(value, Expression) or value.weights.nnz:
        return value
    is_float = variable.dtype.startswith("float")
    return value.constant if is_float else value.constant.astype(variable.dtype)


def _constant(value: Any) -> Any:
    return value.constant if isinstance(value, Expression) else value


def _padded(values: Any, ndim: int) -> Any:
    return np.reshape(values, np.shape(values) + (1,) * (ndim - np.ndim(values)))


def _row(value: Any, number: int) -> Any:
    if isinstance(value, Expression):
        return value.take(np.asarray(value.places[number]))
    return np.asarray(value[number])


def _rearranged(node: Any, inputs: list[Any], count: int) -> list[Expression]:
    """The operation itself says where each element goes, when it is run on their numbers."""
    require_room(math.prod(length or 1 for length in node.outputs[0].type.shape))
    parts = list(map(Expression.of, inputs[:count]))
    starts = np.cumsum([0, *(part.constant.size for part in parts)], dtype=float)
    numbers = [np.asarray(part.places + start) for part, start in zip(parts, starts, strict=False)]
    whole = Expression.joined(parts) if count > 1 else parts[0]
    return [whole.take(np.asarray(x, int)) for x in perform(node, numbers + inputs[count:])]
