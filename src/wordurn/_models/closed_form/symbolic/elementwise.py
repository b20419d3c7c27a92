"""PyTensor's elementwise operations, on expressions."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from wordurn._core.arrays import Array
from wordurn._models.closed_form.symbolic.algebra import Algebra
from wordurn._models.closed_form.symbolic.expression import Expression, Factor, aligned, either

_ONE = Expression.of(1.0)


def _compare(test: Any, algebra: Algebra, one: Expression, other: Expression) -> Expression:
    sign = algebra.sign(one - other)
    # Two equal infinities have no difference.
    is_fixed = (one.counts == 0) & (other.counts == 0)
    truth = np.where(is_fixed, test(one.constant, other.constant), test(sign.constant, 0))
    return sign.with_constant(truth)


def _switch(algebra: Algebra, test: Expression, yes: Expression, no: Expression) -> Expression:
    test = algebra.sign(test) if test.weights.nnz else test
    if not test.weights.nnz:
        return either(test.constant != 0, yes, no)
    # An undecided test keeps the obstacles of both branches, beside its own.
    both = (yes + no).with_constant(0) + test.with_constant(0)
    return either(test.counts > 0, both, either(test.constant != 0, yes, no))


def _extreme(test: Any, algebra: Algebra, *operands: Expression) -> Expression:
    return reduce(lambda a, b: _switch(algebra, _compare(test, algebra, a, b), a, b), operands)


def _logic(decisive: bool, algebra: Algebra, *operands: Expression) -> Expression:
    """One false operand decides "and", whatever the others are. One true one decides "or"."""
    operands = tuple(aligned(*operands))
    is_decided = np.any([(x.counts == 0) & ((x.constant != 0) == decisive) for x in operands], 0)
    is_open = ~is_decided & np.any([x.counts > 0 for x in operands], axis=0)
    return algebra.blocked(Expression.of(is_decided == decisive), is_open, "", *operands)


def _is_special(test: Any, algebra: Algebra, given: Expression) -> Expression:
    is_open = given.has(given.entries.factor == Factor.OBSTACLE)
    return algebra.blocked(Expression.of(test(given.constant)), is_open, "", given)


def _power(algebra: Algebra, base: Expression, exponent: Expression) -> Expression:
    if exponent.weights.nnz:
        return algebra.exp(algebra.multiply(algebra.log(base), exponent))
    return algebra.power(base, exponent.constant)


def _raised(exponent: float, algebra: Algebra, base: Expression) -> Expression:
    return algebra.power(base, np.array(exponent))


def _divide(algebra: Algebra, above: Expression, below: Expression) -> Expression:
    return algebra.multiply(above, _raised(-1, algebra, below))


def _log1p(algebra: Algebra, given: Expression) -> Expression:
    logs = algebra.log(algebra.add(_ONE, given))
    return logs.with_constant(np.where(given.counts > 0, logs.constant, np.log1p(given.constant)))


def _sigmoid(algebra: Algebra, given: Expression) -> Expression:
    return _raised(-1, algebra, algebra.add(_ONE, algebra.exp(given.scaled(-1))))


_RULES: dict[str, Callable[..., Expression]] = {
    "Identity": lambda _, x: x,
    "Second": lambda _, like, x: aligned(Expression.of(like.constant), x)[1],
    "Neg": lambda _, x: x.scaled(-1),
    "Add": lambda algebra, *xs: reduce(algebra.add, xs),
    "Sub": lambda algebra, x, y: algebra.add(x, y.scaled(-1)),
    "Mul": lambda algebra, *xs: reduce(algebra.multiply, xs),
    "TrueDiv": _divide,
    "Pow": _power,
    "Sqr": partial(_raised, 2),
    "Sqrt": partial(_raised, 0.5),
    "Reciprocal": partial(_raised, -1),
    "Exp": Algebra.exp,
    "Expm1": lambda algebra, x: algebra.add(algebra.exp(x), _ONE.scaled(-1)),
    "Log": Algebra.log,
    "Log2": lambda algebra, x: algebra.log(x).scaled(1 / np.log(2)),
    "Log10": lambda algebra, x: algebra.log(x).scaled(1 / np.log(10)),
    "Log1p": _log1p,
    "Log1mexp": lambda algebra, x: _log1p(algebra, algebra.exp(x).scaled(-1)),
    "Softplus": lambda algebra, x: _log1p(algebra, algebra.exp(x)),
    "Sigmoid": _sigmoid,
    "Sign": Algebra.sign,
    "Abs": lambda algebra, x: algebra.multiply(x, algebra.sign(x)),
    "Switch": _switch,
    "Maximum": partial(_extreme, np.greater_equal),
    "Minimum": partial(_extreme, np.less_equal),
    "Clip": lambda algebra, x, low, high: _extreme(
        np.less_equal, algebra, _extreme(np.greater_equal, algebra, x, low), high
    ),
    "LT": partial(_compare, np.less),
    "LE": partial(_compare, np.less_equal),
    "GT": partial(_compare, np.greater),
    "GE": partial(_compare, np.greater_equal),
    "EQ": partial(_compare, np.equal),
    "NEQ": partial(_compare, np.not_equal),
    "IsNan": partial(_is_special, np.isnan),
    "IsInf": partial(_is_special, np.isinf),
}
_LOGIC = {"AND": partial(_logic, False), "OR": partial(_logic, True)}


def apply_elementwise(
    algebra: Algebra, node: Any, operands: list[Expression], on_numbers: Callable[..., Array]
) -> Expression:
    """`on_numbers` is the operation itself, for the elements that hold no unknown."""
    scalar, dtype = node.op.scalar_op, node.outputs[0].dtype
    name = type(scalar).__name__
    # Another library's operation may share a name with one of PyTensor's.
    if type(scalar).__module__.startswith("pytensor.scalar."):
        if name == "Cast" and dtype.startswith("float"):
            return operands[0]
        if name in _LOGIC and dtype == "bool":
            return _LOGIC[name](algebra, *operands)
        if name in _RULES:
            return _RULES[name](algebra, *operands)
    typed = zip(operands, node.inputs, strict=True)
    result = Expression.of(on_numbers(*(x.constant.astype(given.dtype) for x, given in typed)))
    varies = reduce(np.logical_or, (x.counts > 0 for x in operands))
    return algebra.blocked(result, varies, f"applies {name.lower()} to {{}}", *operands)
