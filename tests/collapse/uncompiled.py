"""Run the graph of a density and its gradient as one Python function of NumPy's calls."""

from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

import numpy as np
import pytensor
import scipy
from pytensor.compile import Mode
from pytensor.link.utils import fgraph_to_python
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise

from wordurn._models.declared.declaration import graph
from wordurn._models.declared.gradients import formula

UNFUSED = Mode("py", "fast_run").excluding("fusion", "inplace", "cxx_only", "BlasOpt")


def ufunc_of(op):
    name = (getattr(op.scalar_op, "nfunc_spec", None) or [""])[0]
    return getattr(scipy.special if "." in name else np, name.rpartition(".")[2], None)


def as_function(op, node, **_):
    """The commonest operations skip PyTensor's checks, which would take most of the time."""
    inputs, is_real = node.inputs, node.outputs[0].type.dtype == "float64"
    if isinstance(op, DimShuffle):
        order = [*op.shuffle, *op.drop]
        index = (*(None if axis == "x" else slice(None) for axis in op.new_order), ...)
        index += (0,) * len(op.drop)
        return lambda x: x.transpose(order)[index]
    if isinstance(op, CAReduce) and is_real and inputs[0].ndim and (ufunc := ufunc_of(op)):
        return lambda x: ufunc.reduce(x, op.axis, float)
    if isinstance(op, Elemwise) and (ufunc := ufunc_of(op)):
        if ufunc in (np.add, np.multiply) and len(inputs) > 2:
            return lambda first, *others: [first := ufunc(first, x) for x in others][-1]
        if ufunc is np.where or inputs[0].dtype == "float64" or not is_real:
            return ufunc
    place = 0 if len(node.outputs) == 1 else slice(None)
    return lambda *values: graph.perform(node, list(values))[place]


@cache
def uncompiled(frozen, places):
    parts = formula._with_gradients(frozen, places)
    rewritten = pytensor.function(*parts, UNFUSED, on_unused_input="ignore").maker.fgraph
    function = np.errstate(all="ignore")(fgraph_to_python(rewritten, as_function))
    function.signatures = ["any"]
    return function


@contextmanager
def in_numpy():
    with (
        patch.object(formula, "_compiled", uncompiled),
        pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""),
    ):
        yield
