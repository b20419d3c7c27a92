"""Unroll a PyMC model's plates into a graph with a node for every member.

Each tensor is mirrored by an array of node numbers, which goes through the same indexing and
broadcasting. An operation that is not understood makes every output depend on every input, so the
graph may hold too many edges, but never too few.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
import pymc as pm
from numpy.lib.array_utils import normalize_axis_tuple
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV
from pytensor.compile.ops import ViewOp
from pytensor.graph import rewrite_graph
from pytensor.graph.traversal import ancestors
from pytensor.raise_op import CheckAndRaise
from pytensor.scalar import ScalarOp
from pytensor.tensor.basic import Alloc, Join, MakeVector, ScalarFromTensor, TensorFromScalar
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.math import Dot
from pytensor.tensor.reshape import JoinDims, SplitDims
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape
from pytensor.tensor.special import LogAddExp, LogSoftmax, LogSumExp, Softmax
from pytensor.tensor.subtensor import AdvancedSubtensor, Subtensor, indices_from_subtensor
from pytensor.tensor.type import TensorType

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._models.graphs.variables import evaluate, generators, is_generator, shape_of

MOST_EDGES = 300_000
_CONSTANT = -1
_UNCHANGED = (ViewOp, CheckAndRaise, SpecifyShape, ScalarFromTensor, TensorFromScalar)
_CUSTOM = (CustomDistRV, CustomSymbolicDistRV)
_ELEMENTWISE = (Elemwise, ScalarOp, LogAddExp)

type Members = Array | None  # None where no element is random


class Unrolled:
    """Grows `graph` as variables are asked for. A node is `random` unless its parents fix it."""

    def __init__(self, model: pm.Model) -> None:
        self.graph = nx.DiGraph()
        self._variables = _as_tensors(model)
        self._named = {self._variables[v.name] for v in (*model.basic_RVs, *model.deterministics)}
        self._factors = {self._variables[v.name] for v in model.potentials}
        self._known: dict[Any, Members] = {}
        self._edges = 0
        # Draws that use one generator are tied, as are the outputs of one draw.
        tensors = list(self._variables.values())
        live = {noise for variable in tensors for noise in generators(variable)}
        drawn = (v for v in ancestors(tensors) if v.owner and not is_generator(v))
        uses = Counter(noise for v in drawn for noise in v.owner.inputs if noise in live)
        for noise, count in uses.items():
            self._known[noise] = self._children([], (), random=True) if count > 1 else None

    def members(self, name: str) -> Array:
        """The node of each element. Those of a data variable are negative."""
        return self._filled(self._variables[name])

    def _filled(self, variable: Any) -> Array:
        sources = self._sources(variable)
        return np.broadcast_to(_CONSTANT, shape_of(variable)) if sources is None else sources

    def _sources(self, variable: Any) -> Members:
        if variable not in self._known:
            sources = self._trace(variable)
            if (is_factor := variable in self._factors) or variable in self._named:
                parents = [] if sources is None else [sources]
                sources = self._children(parents, shape_of(variable), random=is_factor)
            self._known[variable] = sources
        return self._known[variable]

    def _trace(self, variable: Any) -> Members:
        node = variable.owner
        if node is None or isinstance(node.op, Shape | Shape_i):
            return None
        if is_generator(variable):
            return None
        op, inputs = node.op, [self._sources(value) for value in node.inputs]
        has_generator = any(map(is_generator, node.inputs))
        if has_generator or isinstance(op, pm.SymbolicRandomVariable):
            return self._drawn(variable)
        live = [sources for sources in inputs if sources is not None]
        if not live or isinstance(op, _UNCHANGED):
            return inputs[0] if live else None
        shape, first = shape_of(variable), live[0]
        self._spend(0, math.prod(shape))
        only_first = len(live) == 1 and first is inputs[0]
        if isinstance(op, _ELEMENTWISE) or (isinstance(op, Alloc) and only_first):
            return self._merged(live, shape)
        if isinstance(op, DimShuffle):
            return first.transpose([*op.shuffle, *op.drop]).reshape(shape)
        if isinstance(op, Reshape | JoinDims | SplitDims) and only_first:
            return first.reshape(shape)
        if isinstance(op, MakeVector):
            return np.array([self._filled(value) for value in node.inputs])
        if isinstance(op, Join):
            return np.concatenate([self._filled(value) for value in node.inputs], axis=op.axis)
        if isinstance(op, CAReduce | LogSumExp):
            return self._pooled(first, op.axis).reshape(shape)
        if isinstance(op, Softmax | LogSoftmax):
            return np.broadcast_to(self._pooled(first, op.axis), shape)
        if isinstance(op.core_op if isinstance(op, Blockwise) else op, Dot):
            sides = zip(inputs, (-1, -2), strict=True)
            return self._merged(
                [self._pooled(s, axis) for s, axis in sides if s is not None], shape
            )
        if isinstance(op, Subtensor | AdvancedSubtensor):
            indexed = self._indexed(node, shape)
            if indexed is not None:
                return indexed
        return np.broadcast_to(self._children([self._whole(s) for s in live], ()), shape)

    def _drawn(self, variable: Any) -> Array:
        """A random node for each draw. The elements of one draw share theirs."""
        node, shape = variable.owner, shape_of(variable)
        ndims = getattr(node.op, "ndims_params", None)
        batch: tuple[int, ...] = ()
        by_draw = {}
        # A CustomDist may tie its elements, whatever its signature says.
        is_custom = isinstance(getattr(node.op, "base_rv_op", node.op), _CUSTOM)
        if ndims is not None and hasattr(node.op, "dist_params") and not is_custom:
            batch = shape[: len(shape) - node.op.ndim_supp]
            by_draw = dict(zip(node.op.dist_params(node), ndims, strict=True))
        parents = []
        for value in node.inputs:
            if (sources := self._sources(value)) is None:
                continue
            if value in by_draw and node.inputs.count(value) == 1:
                outer = sources.ndim - by_draw[value]
                pooled = self._pooled(sources, tuple(range(outer, sources.ndim)))
                parents.append(pooled.reshape(sources.shape[:outer]))
            else:
                parents.append(self._whole(sources))
        draws = self._children(parents, batch, random=True)
        return np.broadcast_to(draws.reshape(batch + (1,) * (len(shape) - len(batch))), shape)

    def _indexed(self, node: Any, shape: tuple[int, ...]) -> Members:
        table, *variables = node.inputs
        pickers = {v: sources for v in variables if (sources := self._sources(v)) is not None}
        symbolic = indices_from_subtensor(variables, node.op.idx_list)
        axes = {axis: pickers[i] for axis, i in enumerate(symbolic) if _among(i, pickers)}
        in_slices = len(axes) < sum(v in pickers for v in variables)
        if in_slices or (axes and any(v.type.dtype == "bool" for v in variables)):
            return None
        values = [
            np.zeros(pickers[v].shape, int) if v in pickers else evaluate([v])[0] for v in variables
        ]
        index = list(indices_from_subtensor(values, node.op.idx_list))
        # A random index may pick anything along its axis, and the result depends on it too.
        pooled = self._pooled(self._filled(table), tuple(axes))
        parents = [np.asarray(pooled[tuple(index)])]
        for axis, picker in axes.items():
            along = picker.reshape([-1 if a == axis else 1 for a in range(pooled.ndim)])
            probe = np.broadcast_to(along, np.broadcast_shapes(along.shape, pooled.shape))
            own = np.arange(picker.size).reshape(picker.shape)
            parents.append(np.asarray(probe[(*index[:axis], own, *index[axis + 1 :])]))
        return self._merged(parents, shape)

    def _whole(self, sources: Array) -> Array:
        return self._pooled(sources, None).reshape(())

    def _pooled(self, sources: Array, axes: int | Sequence[int] | None) -> Array:
        """A node for each slice along `axes`, which stay, with length 1."""
        pooled = normalize_axis_tuple(range(sources.ndim) if axes is None else axes, sources.ndim)
        shape = tuple(1 if axis in pooled else n for axis, n in enumerate(sources.shape))
        return sources if shape == sources.shape else self._children([sources], shape)

    def _merged(self, parents: Sequence[Array], shape: tuple[int, ...]) -> Array:
        if len(parents) == 1:
            return np.broadcast_to(parents[0], shape)
        return self._children(parents, shape)

    def _children(
        self, parents: Sequence[Array], shape: tuple[int, ...], *, random: bool = False
    ) -> Array:
        sizes = [math.prod(np.broadcast_shapes(parent.shape, shape)) for parent in parents]
        self._spend(max(sum(sizes), math.prod(shape)))
        children = len(self.graph) + np.arange(math.prod(shape))
        self.graph.add_nodes_from(children.tolist(), random=random)
        for parent in parents:
            tails, heads = np.broadcast_arrays(parent, children.reshape(shape))
            live = tails != _CONSTANT
            self.graph.add_edges_from(zip(tails[live].tolist(), heads[live].tolist(), strict=True))
        return children.reshape(shape)

    def _spend(self, edges: int, coming: int = 0) -> None:
        self._edges += edges
        if self._edges + coming > MOST_EDGES:
            raise InputError(
                f"A question about members of plates needs over {MOST_EDGES:,} edges in this "
                "model. Ask about whole variables, or build the network from less data."
            )


def _as_tensors(model: pm.Model) -> dict[str, Any]:
    """The model's variables, with those of `pymc.dims` rewritten as plain tensors."""
    variables = list(model.named_vars.values())
    if not all(isinstance(variable.type, TensorType) for variable in variables):
        plain = [v if isinstance(v.type, TensorType) else v.values for v in variables]
        variables = rewrite_graph(plain, include=("lower_xtensor",), clone=True)
    return dict(zip(model.named_vars, variables, strict=True))


def _among(index: Any, variables: dict[Any, Array]) -> bool:
    return not isinstance(index, slice) and index in variables
