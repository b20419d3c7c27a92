"""A PyTensor graph, written back as the Python that would build it."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.compile.ops import DeepCopyOp, TypeCastingOp
from pytensor.graph import graph_replace
from pytensor.graph.traversal import ancestors, walk
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import basic, extra_ops, linalg, math, special, subtensor
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.einsum import Einsum
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape

from wordurn._core.arrays import Array
from wordurn._models.graphs.variables import evaluate, is_generator

_ATOM, _POWER, _SIGN, _PRODUCT, _SUM, _COMPARISON = range(6)  # from the tightest binding
_INFIX = {
    "Add": ("+", _SUM),
    "Sub": ("-", _SUM),
    "Mul": ("*", _PRODUCT),
    "TrueDiv": ("/", _PRODUCT),
    "IntDiv": ("//", _PRODUCT),
    "Mod": ("%", _PRODUCT),
    "Pow": ("**", _POWER),
    "LT": ("<", _COMPARISON),
    "LE": ("<=", _COMPARISON),
    "GT": (">", _COMPARISON),
    "GE": (">=", _COMPARISON),
}
_FUNCTIONS = {"AND": "and_", "OR": "or_", "RoundHalfToEven": "round"}
_REDUCTIONS = {
    math.Sum: "sum",
    math.Prod: "prod",
    math.Max: "max",
    math.Min: "min",
    math.All: "all",
    math.Any: "any",
    special.Softmax: "special.softmax",
    special.LogSoftmax: "special.log_softmax",
    special.LogSumExp: "logsumexp",
}
_PLAIN_CALLS = {
    special.LogAddExp: "logaddexp",
    special.XLogY: "special.xlogy",
    linalg.MatrixInverse: "linalg.inv",
    basic.Alloc: "alloc",
}
_UNSEEN = TypeCastingOp, DeepCopyOp, CheckAndRaise, SpecifyShape, basic.ScalarFromTensor
_LONGEST = 2000


class Unwritable(Exception):
    """Says what could not be written as Python."""


class Code(NamedTuple):
    text: str
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding <= binding else f"({self.text})"


class ExpressionWriter:
    """`named` variables go by those names. `array` writes each value that depends on none."""

    def __init__(
        self, named: Mapping[Any, str], array: Callable[[Array], str], module: str
    ) -> None:
        self.named, self.array, self.module = dict(named), array, module
        self._written: dict[Any, Code] = {}

    def __call__(self, variable: Any) -> str:
        return self.code(variable).text

    def sources(self, variable: Any) -> list[Any]:
        """The named variables and the generators that its value depends on."""

        def inputs(each: Any) -> list[Any]:
            is_end = each in self.named or each.owner is None
            return [] if is_end or isinstance(each.owner.op, Shape | Shape_i) else each.owner.inputs

        return [
            each for each in walk([variable], inputs) if each in self.named or is_generator(each)
        ]

    def code(self, variable: Any) -> Code:
        if variable in self.named:
            return Code(self.named[variable])
        if variable not in self._written:
            if self.sources(variable):
                code = self._operation(variable)
            elif variable.name and not self.module and variable.owner is None:
                code = Code(variable.name)
            else:
                text = self.array(_known(variable))
                code = Code(text, _SIGN if text.startswith("-") else _ATOM)
            if len(code.text) > _LONGEST:
                raise Unwritable("a very long expression")
            self._written[variable] = code
        return self._written[variable]

    def _call(self, function: str, *arguments: Any, **options: object) -> Code:
        texts = [x if isinstance(x, str) else self(x) for x in arguments]
        texts += [f"{name}={value!r}" for name, value in options.items()]
        return Code(f"{self.module}{function}({', '.join(texts)})")

    def _tensor(self, variable: Any) -> str:
        """NumPy's arrays cannot be indexed by a variable."""
        if self.sources(variable) or not self.module:
            return self.code(variable).within(_ATOM)
        return self._call("as_tensor", variable).text

    def _operation(self, variable: Any) -> Code:
        if variable.owner is None:
            raise Unwritable("a distribution that is no variable of the model")
        op, inputs = variable.owner.op, variable.owner.inputs
        core = op.core_op if isinstance(op, Blockwise) else op
        if isinstance(op, Elemwise):
            return self._elementwise(op.scalar_op, inputs, variable)
        if isinstance(op, _UNSEEN):
            return self.code(inputs[0])
        if isinstance(op, DimShuffle):
            return self._shuffled(op, inputs[0])
        if isinstance(core, math.Dot):
            return self._infix("@", _PRODUCT, inputs)
        if isinstance(op, subtensor.Subtensor | subtensor.AdvancedSubtensor):
            return Code(self._indexed(op, inputs[0], inputs[1:]))
        if isinstance(op, subtensor.IncSubtensor | subtensor.AdvancedIncSubtensor):
            verb = "set" if op.set_instead_of_inc else "inc"
            return Code(f"{self._indexed(op, inputs[0], inputs[2:])}.{verb}({self(inputs[1])})")
        if type(op) in _REDUCTIONS:
            axis = op.axis[0] if np.shape(op.axis) == (1,) else op.axis
            return self._call(_REDUCTIONS[type(op)], inputs[0], axis=axis)
        if isinstance(op, extra_ops.CumOp):
            return self._call("cumsum" if op.mode == "add" else "cumprod", *inputs, axis=op.axis)
        if isinstance(op, basic.MakeVector | basic.Join):
            items = f"[{', '.join(map(self, inputs))}]"
            if isinstance(op, basic.MakeVector):
                return self._call("stack", items)
            return self._call("concatenate", items, axis=op.axis)
        if isinstance(op, Einsum):
            return self._call("einsum", repr(op.subscripts), *inputs)
        if isinstance(op, Reshape):
            return self._call("reshape", inputs[0], str(tuple(evaluate([inputs[1]])[0].tolist())))
        if isinstance(core, linalg.Cholesky):
            return self._call("linalg.cholesky", *inputs, lower=core.lower)
        if isinstance(core, linalg.Solve) and core.assume_a == "gen":
            return self._call("linalg.solve", *inputs, b_ndim=core.b_ndim)
        if type(op) in _PLAIN_CALLS or isinstance(core, linalg.MatrixInverse):
            return self._call(_PLAIN_CALLS[type(core)], *inputs)
        raise Unwritable(f"the operation {type(core).__name__}")

    def _elementwise(self, scalar: Any, inputs: list[Any], variable: Any) -> Code:
        name, bare = type(scalar).__name__, list(map(without_leading_axes, inputs))
        if any(each.ndim == variable.ndim for each in bare):
            inputs = bare
        if name == "Identity":
            return self.code(inputs[0])
        if name == "Cast":
            return self._call("cast", inputs[0], repr(variable.dtype))
        if name == "Neg":
            return Code(f"-{self.code(inputs[0]).within(_POWER)}", _SIGN)
        if name in _INFIX:
            return self._infix(*_INFIX[name], inputs)
        function = _FUNCTIONS.get(name, name.lower())
        if not type(scalar).__module__.startswith("pytensor.") or not hasattr(pt, function):
            raise Unwritable(f"the operation {name}")
        return self._call(function, *inputs)

    def _infix(self, sign: str, binding: int, operands: list[Any]) -> Code:
        first, *rest = map(self.code, operands)
        from_left = binding in (_SUM, _PRODUCT)
        texts = [first.within(binding if from_left else binding - 1)]
        texts += [each.within(binding - 1) for each in rest]
        return Code(f" {sign} ".join(texts), binding)

    def _shuffled(self, op: Any, inner: Any) -> Code:
        order, kept = op.new_order, list(range(inner.ndim))
        if inner.owner and isinstance(getattr(inner.owner.op, "core_op", inner.owner.op), math.Dot):
            # A vector enters a product as a matrix of one column or row.
            left, right = inner.owner.inputs
            if order == (0,) and _is_shuffle(right, (0, "x")):
                return self._infix("@", _PRODUCT, [left, right.owner.inputs[0]])
            if order == (1,) and _is_shuffle(left, ("x", 0)):
                return self._infix("@", _PRODUCT, [left.owner.inputs[0], right])
        text = self.code(inner).within(_ATOM)
        if list(order) == kept:
            return self.code(inner)
        if list(order) == kept[::-1]:
            return Code(f"{text}.T")
        if [axis for axis in order if axis != "x"] == kept:
            return Code(f"{text}[{', '.join('None' if axis == 'x' else ':' for axis in order)}]")
        return Code(f"{text}.dimshuffle({list(order)})")

    def _indexed(self, op: Any, array: Any, inputs: list[Any]) -> str:
        def written(index: Any) -> str:
            if not isinstance(index, slice):
                return self(index)
            ends = (index.start, index.stop, index.step)
            return ":".join("" if end is None else self(end) for end in ends).removesuffix(":")

        indices = subtensor.unflatten_index_variables(inputs, op.idx_list)
        return f"{self._tensor(array)}[{', '.join(map(written, indices))}]"


def _known(variable: Any) -> Array:
    """With zeros where the graph leaves memory as it finds it."""
    empty = (v for v in ancestors([variable]) if v.owner and type(v.owner.op) is basic.AllocEmpty)
    zeros = {each: pt.zeros(each.owner.inputs, each.dtype) for each in empty}
    return np.asarray(evaluate([graph_replace(variable, zeros) if zeros else variable])[0])


def _is_shuffle(variable: Any, order: tuple[int | str, ...]) -> bool:
    op = variable.owner and variable.owner.op
    return isinstance(op, DimShuffle) and op.new_order == order and op.input_ndim == 1


def without_leading_axes(variable: Any) -> Any:
    """Undo what PyTensor adds for broadcasting."""
    op = variable.owner and variable.owner.op
    is_padded = isinstance(op, DimShuffle) and op.is_left_expand_dims
    return variable.owner.inputs[0] if is_padded else variable
