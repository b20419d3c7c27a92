"""A PyMC model's own log-density, as plain tensor graphs of its variables' values."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.basic import conditional_logp
from pymc.pytensorf import rvs_in_graph
from pytensor.compile import SharedVariable
from pytensor.compile.mode import Mode
from pytensor.compile.ops import ViewOp
from pytensor.graph import clone_replace, rewrite_graph, vectorize_graph
from pytensor.graph.rewriting.basic import in2out, node_rewriter
from pytensor.graph.traversal import graph_inputs
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.subtensor import AdvancedSubtensor
from pytensor.xtensor import as_xtensor

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._models.graphs.variables import is_generator, is_labelled, shape_of

# These graphs are small and run on whole batches, so compiling them would not pay.
INTERPRETED = Mode(linker="py", optimizer=None)


class ModelDensity:
    """The model as it stands now: later calls of `pm.set_data` do not reach it.

    `values` holds a stand-in for each free or observed variable, and the graphs are of those.
    """

    def __init__(self, model: pm.Model) -> None:
        if not model.free_RVs:
            raise InputError("The model has no free variables, so there is no posterior.")
        self.model = model
        self.shapes = {variable.name: shape_of(variable) for variable in model.basic_RVs}
        self.values = {
            v.name: pt.tensor(dtype=v.dtype, shape=self.shapes[v.name]) for v in model.basic_RVs
        }
        self._stand_ins = {v: labelled_like(self.values[v.name], v) for v in model.basic_RVs}
        given = (in_order_of(model.rvs_to_values[v], v) for v in model.observed_RVs)
        data = self.plain(list(given))
        for variable, values in zip(model.observed_RVs, data, strict=True):
            if rvs_in_graph([values]):
                raise InputError(f"The data of {variable.name} are random, as a Minibatch is.")
        found = interpreted([], data)()
        self.data = {v.name: values for v, values in zip(model.observed_RVs, found, strict=True)}

    @cached_property
    def terms(self) -> dict[str, Any]:
        """The log-density of each variable, and each Potential."""
        try:
            by_value = conditional_logp(self._stand_ins, warn_rvs=False)
        except (NotImplementedError, RuntimeError) as error:
            raise InputError(f"PyMC cannot give this model's density: {error}") from None
        terms = {v.name: in_order_of(by_value[own], v) for v, own in self._stand_ins.items()}
        terms |= {potential.name: potential for potential in self.model.potentials}
        terms = dict(zip(terms, self.plain(list(terms.values())), strict=True))
        for name, term in terms.items():
            if rvs_in_graph([term]):
                raise InputError(
                    f"The density of {name} is itself random, as with a Simulator or a .dist() "
                    "that is no variable of the model."
                )
        return terms

    def plain(self, graphs: Sequence[Any]) -> list[Any]:
        """Expressions of the model's variables, as expressions of `values`."""
        frozen = {
            each: each.type.make_constant(np.array(each.get_value()))
            for each in graph_inputs(graphs)
            if isinstance(each, SharedVariable) and not is_generator(each)
        }
        tensors = [graph.values if is_labelled(graph) else graph for graph in graphs]
        copies = clone_replace(tensors, self._stand_ins | frozen, rebuild_strict=False)
        return without_labels(self.model, copies)


def without_labels(model: pm.Model, graphs: Sequence[Any]) -> list[Any]:
    """Turn the operations of `pymc.dims` into those of plain tensors."""
    tensors = [graph.values if is_labelled(graph) else graph for graph in graphs]
    if not tensors or not any(map(is_labelled, model.named_vars.values())):
        return tensors
    # A Deterministic's view would keep labels between two plain tensors.
    tensors = rewrite_graph(tensors, (), in2out(_without_view))
    return list(rewrite_graph(tensors, include=("lower_xtensor",)))


@node_rewriter([ViewOp])  # type: ignore[untyped-decorator]
def _without_view(_: object, node: Any) -> list[Any]:
    return list(node.inputs)


def labelled_like(tensor: Any, variable: Any) -> Any:
    return as_xtensor(tensor, dims=variable.type.dims) if is_labelled(variable) else tensor


def in_order_of(graph: Any, variable: Any) -> Any:
    if not (is_labelled(graph) and is_labelled(variable)):
        return graph
    return graph.transpose(*(dim for dim in variable.type.dims if dim in graph.type.dims), ...)


def interpreted(inputs: list[Any], outputs: list[Any]) -> Any:
    # An operation with a graph inside it would still go to the C++ compiler, for seconds a node.
    with pytensor.config.change_flags(cxx=""):
        return pytensor.function(inputs, outputs, mode=INTERPRETED, on_unused_input="ignore")


@node_rewriter([Blockwise])  # type: ignore[untyped-decorator]
def _index_at_once(_: object, node: Any) -> list[Any] | None:
    """PyTensor would look up each draw's `table[z]` in a Python loop."""
    op, (table, *indices) = node.op.core_op, node.inputs
    is_plain = isinstance(op, AdvancedSubtensor) and op.idx_list == tuple(range(len(indices)))
    if not is_plain or node.op.batch_ndim(node) != 1 or any(i.dtype == "bool" for i in indices):
        return None
    ndim, indices = max(index.ndim for index in indices), [pt.arange(table.shape[0]), *indices]
    return [table[tuple(pt.expand_dims(i, tuple(range(1, 1 + ndim - i.ndim))) for i in indices)]]


def batched(
    inputs: list[Any], outputs: list[Any], known: Mapping[Any, Array] | None = None
) -> Callable[..., list[Array]]:
    """The outputs as a function of inputs that have a leading axis. `known` ones have none."""
    longer = {v: pt.tensor(dtype=v.dtype, shape=(None, *v.type.shape)) for v in inputs}
    outputs_at_once = rewrite_graph(vectorize_graph(outputs, longer), (), in2out(_index_at_once))
    function = interpreted([*longer.values(), *(known or {})], outputs_at_once)

    def run(*arrays: Array) -> list[Array]:
        with np.errstate(all="ignore"):
            results = function(*arrays, *(known or {}).values())
        return [
            np.broadcast_to(x, (len(arrays[0]), *x.shape[x.ndim - output.ndim :]))
            for x, output in zip(results, outputs, strict=True)
        ]

    return run
