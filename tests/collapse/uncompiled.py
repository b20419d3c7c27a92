"""Run the graph of a density and its gradient as one Python function of NumPy's calls."""

from contextlib import contextmanager
from functools import cache, partial
from unittest.mock import patch

import numpy as np
import pytensor
import scipy
from pytensor.compile import Mode
from pytensor.compile.builders import OpFromGraph
from pytensor.graph import FunctionGraph
from pytensor.link.basic import JITLinker
from pytensor.link.utils import fgraph_to_python
from pytensor.scalar import Softplus
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise

from wordurn._models.declared.declaration import graph
from wordurn._models.declared.gradients import formula


def ufunc_of(op):
    if isinstance(op.scalar_op, Softplus):
        return partial(np.logaddexp, 0.0)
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
        if ufunc is np.where or any(x.dtype == "float64" for x in inputs) or not is_real:
            return ufunc
    place = 0 if len(node.outputs) == 1 else slice(None)
    if isinstance(op, OpFromGraph):
        own = [x.type() for x in inputs]
        outputs = [graph.inlined(output) for output in op.make_node(*own).outputs]
        inner = fgraph_to_python(FunctionGraph(own, outputs), as_function)
        return lambda *values: inner(*values)[place]
    return lambda *values: graph.perform(node, list(values))[place]


class NumpyLinker(JITLinker):
    def fgraph_convert(self, fgraph, **_):
        return fgraph_to_python(fgraph, as_function)

    def jit_compile(self, function):
        return np.errstate(all="ignore")(function)

    def create_thunk_inputs(self, storage):
        return [storage[variable] for variable in self.fgraph.inputs]


IN_NUMPY = Mode(NumpyLinker(), "fast_run").excluding("fusion", "inplace", "cxx_only", "BlasOpt")


@cache
def uncompiled(frozen, places):
    parts = formula._with_gradients(frozen, places)
    function = pytensor.function(*parts, IN_NUMPY, on_unused_input="ignore").vm.jit_fn
    function.signatures = ["any"]
    return function


@contextmanager
def in_numpy(mode="FAST_COMPILE"):
    """Any other graph gets the `mode`. IN_NUMPY pays where PyMC samples."""
    with (
        patch.object(formula, "_compiled", uncompiled),
        pytensor.config.change_flags(mode=mode, cxx=""),
    ):
        yield
