"""Take the softmax of each distinct row once: softmax(m + b[z]) becomes softmax(m + b)[z]."""

from collections.abc import Hashable

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor.special import Softmax
from pytensor.tensor.subtensor import unflatten_index_variables

from wordurn._core.memory import require_memory
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.families import CATEGORICAL, family, parameters
from wordurn._models.declared.declaration.plain import PlainModel
from wordurn._models.declared.declaration.refusal import Variable


def is_softmax(expression: Variable) -> bool:
    """Whether it is a softmax over its last axis."""
    expression = graph.through_views(expression)
    op = expression.owner and expression.owner.op
    return isinstance(op, Softmax) and op.axis == (expression.ndim - 1,)


def index_last(plain: PlainModel, variable: Variable) -> bool:
    if family(variable) != CATEGORICAL or plain.as_format_2:
        return False
    p = graph.through_views(parameters(variable)[0])
    if p.ndim != 2 or not is_softmax(p):
        return False
    rows = _Rows(plain)
    if not rows.find(p.owner.inputs[0]) or not rows.indices:
        return False
    n_elements, width = graph.infer_shape(p, plain.known())
    n_rows = int(np.prod(list(rows.lengths.values())))
    if n_rows >= n_elements and not any(isinstance(key, pt.TensorVariable) for key in rows.indices):
        return False
    job = f"Listing the rows that {variable.name} can draw from"
    require_memory(200 * n_rows * width, job, "Let its logits depend on fewer indices.")
    table = pt.special.softmax(rows.table(p.owner.inputs[0]), axis=-1)
    node = variable.owner.clone_with_new_inputs(
        [*variable.owner.inputs[:-1], table[tuple(rows.indices.values())]], strict=False
    )
    (new := node.outputs[variable.index]).name = variable.name
    plain.substitute({variable: new}, new)
    return True


class _Rows:
    """The vectors that index some logits. Each gets an axis of the table."""

    def __init__(self, plain: PlainModel) -> None:
        self._plain, self._sources = plain, plain.sources()
        self.indices: dict[Hashable, Variable] = {}
        self.lengths: dict[Hashable, int] = {}

    def _key(self, index: Variable) -> Hashable:
        if self._sources(index):
            return index  # type: ignore[no-any-return]
        return np.asarray(graph.evaluate(index, {}), np.int64).tobytes()

    def _indices(self, read: Variable) -> list[Variable]:
        found = unflatten_index_variables(read.owner.inputs[1:], read.owner.op.idx_list)
        return list(found[:-1] if found[-1] == slice(None) else found)

    def find(self, logits: Variable) -> bool:
        """Whether they are elementwise in indexed rows, and in vectors that all elements share."""
        logits = graph.through_views(logits)
        if logits.type.broadcastable[0]:
            return True
        if graph.scalar_op(logits) is not None:
            return all(map(self.find, logits.owner.inputs))
        if not (logits.owner and isinstance(logits.owner.op, graph.READS)):
            return False
        array, indices = logits.owner.inputs[0], self._indices(logits)
        if len(indices) != array.ndim - 1 or not all(
            getattr(index, "ndim", 0) == 1 and "int" in index.dtype for index in indices
        ):
            return False
        for index, n in zip(indices, graph.infer_shape(array, self._plain.known()), strict=False):
            self.indices.setdefault(key := self._key(index), index)
            if self.lengths.setdefault(key, n) != n:
                return False
        return True

    def table(self, logits: Variable) -> Variable:
        logits = graph.through_views(logits)
        if logits.type.broadcastable[0]:
            return logits[0]
        if graph.scalar_op(logits) is not None:
            return logits.owner.op(*map(self.table, logits.owner.inputs))
        grid = np.indices(tuple(self.lengths.values()), sparse=True)
        axes = dict(zip(self.lengths, grid, strict=True))
        return logits.owner.inputs[0][tuple(axes[self._key(i)] for i in self._indices(logits))]
