"""PyTensor's scalar operations, in terms of the tape's."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from wordurn._core.arrays import Array
from wordurn._engine.general import tape as op
from wordurn._engine.general.tape import Tape

_DIRECT = {
    "Sub": op.SUBTRACT,
    "TrueDiv": op.DIVIDE,
    "Pow": op.POWER,
    "LT": op.LESS,
    "LE": op.AT_MOST,
    "EQ": op.EQUAL,
    "Switch": op.SWITCH,
    "Exp": op.EXP,
    "Log": op.LOG,
    "Log1p": op.LOG1P,
    "Expm1": op.EXPM1,
    "Sqrt": op.SQRT,
    "Abs": op.ABS,
    "GammaLn": op.LOG_GAMMA,
    "Softplus": op.SOFTPLUS,
    "Sigmoid": op.SIGMOID,
    "Tanh": op.TANH,
    "Erf": op.ERF,
    "Erfc": op.ERFC,
    "Erfcx": op.ERFCX,
    "Sin": op.SIN,
    "Cos": op.COS,
}
# These take any number of operands. Truth values are 0 and 1.
FOLDS = {
    "Add": op.ADD,
    "Mul": op.MULTIPLY,
    "Maximum": op.MAXIMUM,
    "Minimum": op.MINIMUM,
    "AND": op.MINIMUM,
    "OR": op.MAXIMUM,
}


def recorder(tape: Tape, name: str) -> Callable[..., Array] | None:
    """A function that records the operation of this name on arrays of slots, if one is known."""
    do, number = tape.apply, tape.constants
    if name in _DIRECT:
        return partial(do, _DIRECT[name])
    if name in FOLDS:
        return lambda *parts: reduce(partial(do, FOLDS[name]), parts)

    def negative(x: Array) -> Array:
        return do(op.SUBTRACT, number(0), x)

    def untrue(x: Array) -> Array:
        return do(op.EQUAL, x, number(0))

    composed: dict[str, Callable[..., Array]] = {
        "Neg": negative,
        "Reciprocal": lambda x: do(op.DIVIDE, number(1), x),
        "Sqr": lambda x: do(op.MULTIPLY, x, x),
        "GT": lambda x, y: do(op.LESS, y, x),
        "GE": lambda x, y: do(op.AT_MOST, y, x),
        "NEQ": lambda x, y: untrue(do(op.EQUAL, x, y)),
        "Invert": untrue,
        "IsNan": lambda x: untrue(do(op.EQUAL, x, x)),
        "IsInf": lambda x: do(op.EQUAL, do(op.ABS, x), number(np.inf)),
        "Clip": lambda x, low, high: do(op.MINIMUM, do(op.MAXIMUM, x, low), high),
        "Sign": lambda x: do(op.SUBTRACT, do(op.LESS, number(0), x), do(op.LESS, x, number(0))),
        "Log1mexp": lambda x: do(op.LOG, negative(do(op.EXPM1, x))),
    }
    return composed.get(name)
