"""One factor of a latent's full conditional, as text."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pytensor import scalar
from pytensor.graph import Constant
from pytensor.tensor.elemwise import DimShuffle
from pytensor.tensor.subtensor import unflatten_index_variables

from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.families import CATEGORICAL, UNIFORM, family, parameters
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.reading.mapped import MappedNetwork

_INFIX = {
    "Add": "+",
    "Sub": "-",
    "Mul": "*",
    "IntDiv": "//",
    "Mod": "%",
    "AND": "&",
    "OR": "|",
    "EQ": "==",
    "NEQ": "!=",
    "LT": "<",
    "LE": "<=",
    "GT": ">",
    "GE": ">=",
}
_BREAK = "\n       "


@dataclass(frozen=True)
class _Row:
    """`axes` says which of the table's indices each axis of an expression still runs over."""

    table: str
    counted: bool
    indices: tuple[str, ...]
    axes: tuple[int | None, ...]
    reversed: bool = False

    def cell(self, prefix: str, value: str) -> str:
        value = f"1 - {value}" if self.reversed and value != "·" else value
        return f"{prefix}{self.table}[{', '.join((*self.indices, value))}]"

    def pseudo_count(self, value: str) -> str:
        return f"{self.cell('n_', value)} + {self.cell('a_', value)}"


@dataclass(frozen=True)
class _Choice:
    condition: str
    yes: "_Row | _Choice"
    no: "_Row | _Choice"


class TooIntricate(Exception):
    """The notation cannot say which row is meant."""


class FactorWriter:
    """Writes the factor of `child`, with the latent variable `target` set to k.

    `several` says how many elements of a latent an element of the child looks at, where that is
    more than one. They are told apart by primes, and k is the one at `place`.
    """

    def __init__(
        self,
        mapped: MappedNetwork,
        child: Variable,
        target: Variable,
        several: Mapping[str, int],
        place: int,
    ) -> None:
        self.mapped, self.child, self.target = mapped, child, target
        self.sources, self.several, self.place = mapped.model.sources(), several, place
        self.seen, self.is_vector = Counter[str](), family(child) == CATEGORICAL

    def factor(self, *, own: bool, many: bool = False) -> str:
        if family(self.child) == UNIFORM:
            return "[lower ≤ k ≤ upper]"
        p, name = parameters(self.child)[0], self.child.name
        if name in self.mapped.model.earlier and self.child is self.target:
            return self._chain_factor(p, own)
        row = self.row(p)
        if any(self.seen[latent] != count for latent, count in self.several.items()):
            raise TooIntricate
        return _factor(row, "k" if own else name, many, own)

    def _chain_factor(self, p: Variable, own: bool) -> str:
        name, (start, onward) = self.child.name, p.owner.inputs[0].owner.inputs
        rows = self.row(onward.owner.inputs[0])
        if not own:
            after = _factor(_indexed(rows, ["k"]), f"{name}_after", many=False, own=False)
            return f"[1 if last else {after}]"
        choice = _Choice("first", self.row(start), _indexed(rows, [f"{name}_before"]))
        return _factor(choice, "k", many=False, own=True)

    def _latent(self, name: str) -> str:
        occurrence = self.seen[name] if name in self.several else 0
        self.seen[name] += 1
        if name != self.target.name:
            return name + "′" * occurrence
        if occurrence == self.place:
            return "k"
        return name + "′" * (occurrence + 1 if occurrence < self.place else occurrence)

    def index(self, variable: Variable, unnamed: str = "i") -> str:
        latent = self.sources(variable) & self.mapped.roles.latent
        if variable in latent:
            return self._latent(variable.name)
        if variable.name in self.mapped.model.names and not latent:
            return str(variable.name)
        if variable.owner is None:
            is_number = isinstance(variable, Constant) and np.size(variable.data) == 1
            is_number = is_number and (unnamed == "i" or variable.ndim == 0)
            return str(np.ravel(variable.data)[0]) if is_number else variable.name or unnamed
        op, inputs = variable.owner.op, variable.owner.inputs
        if (function := graph.scalar_op(variable)) and not isinstance(function, scalar.Cast):
            parts, name = [self.index(part) for part in inputs], type(function).__name__
            if name in _INFIX:
                return "(" + f" {_INFIX[name]} ".join(parts) + ")"
            return f"{'where' if name == 'Switch' else name.lower()}({', '.join(parts)})"
        if isinstance(op, graph.READS) and not self._is_layout(variable):
            array, indices = self.index(inputs[0], "data"), self._indices(variable)
            return f"{array}[{', '.join(index or 'i' for index in indices)}]"
        random = [part for part in inputs if self.sources(part)]
        with_target = [part for part in random if self.target in self.sources(part)]
        return self.index((with_target or random or inputs)[0], unnamed)

    def _is_layout(self, read: Variable) -> bool:
        """Whether an indexing only matches elements to one another, as in z[document]."""
        array, *indices = read.owner.inputs
        latent = self.mapped.roles.latent
        return bool(self.sources(array) & latent) and not self.sources(*indices) & latent

    def _indices(self, read: Variable) -> list[str | None]:
        array, *inputs = read.owner.inputs
        dims = dict(enumerate(self.mapped.model.dims.get(array.name, ())))
        return [
            None
            if isinstance(index, slice) or index.dtype == "bool"
            else self.index(index, dims.get(axis) or "i")
            for axis, index in enumerate(unflatten_index_variables(inputs, read.owner.op.idx_list))
        ]

    def _table(self, name: str, variable: Variable, counted: bool) -> _Row:
        categories = (None,) if self.is_vector else ()
        n_axes = max(variable.ndim - len(categories), 0)
        return _Row(name, counted, ("i",) * n_axes, (*range(n_axes), *categories))

    def row(self, variable: Variable) -> _Row | _Choice:
        sources, node = self.sources(variable), variable.owner
        tables, latent = sources & self.mapped.roles.tables, sources & self.mapped.roles.latent
        if variable in tables or (not tables and not latent and (variable.name or node is None)):
            return self._table(variable.name or f"p_{self.child.name}", variable, bool(tables))
        if isinstance(graph.scalar_op(variable), scalar.Switch) and (tables or latent):
            condition = self.index(node.inputs[0])
            return _Choice(condition, self.row(node.inputs[1]), self.row(node.inputs[2]))
        if isinstance(graph.scalar_op(variable), scalar.Sub) and (tables or latent):
            return _each(self.row(node.inputs[1]), lambda r: replace(r, reversed=not r.reversed))
        if isinstance(node.op, graph.READS):
            return self._read_variable(variable)
        if isinstance(node.op, DimShuffle):
            order = node.op.new_order
            return _each(self.row(node.inputs[0]), lambda row: _shuffled(row, order))
        if isinstance(node.op, graph.IDENTITIES) or (
            graph.scalar_op(variable) and (tables or latent)
        ):
            return self.row(node.inputs[0])
        if not latent:  # Stacked, reshaped or computed: a table of its own.
            names = sorted(table.name for table in tables) or [f"p_{self.child.name}"]
            name = names[0] if len(names) == 1 else "{" + ", ".join(names) + "}"
            return self._table(name, variable, bool(tables))
        if isinstance(node.op, graph.MOVES):
            free = (None,) * variable.ndim
            return _each(self.row(node.inputs[0]), lambda row: replace(row, axes=free))
        raise TooIntricate

    def _read_variable(self, variable: Variable) -> _Row | _Choice:
        array, *inputs = variable.owner.inputs
        row, texts = self.row(array), self._indices(variable)
        indices = unflatten_index_variables(inputs, variable.owner.op.idx_list)
        texts += [None] * (array.ndim - len(texts))
        used = [axis for axis, text in enumerate(texts) if text is not None]
        latent = [axis for axis in used if self.sources(indices[axis]) & self.mapped.roles.latent]
        if latent and isinstance(row, _Choice):
            raise TooIntricate
        # The index arrays' common axes go where they stood if they are adjacent, or else first.
        place = used[0] if used and used[-1] - used[0] < len(used) else 0

        def read(one: _Row) -> _Row:
            if any(one.axes[axis] is None for axis in latent):
                raise TooIntricate
            kept = [own for own, text in zip(one.axes, texts, strict=True) if text is None]
            kept[place:place] = [None] * (variable.ndim - len(kept))
            return replace(_indexed(one, texts), axes=tuple(kept))

        return _each(row, read)


def _each(row: _Row | _Choice, change: Callable[[_Row], _Row]) -> _Row | _Choice:
    if isinstance(row, _Choice):
        return _Choice(row.condition, _each(row.yes, change), _each(row.no, change))
    return change(row)


def _indexed(rows: _Row | _Choice, texts: Sequence[str | None]) -> _Row:
    if isinstance(rows, _Choice):
        raise TooIntricate
    indices = list(rows.indices)
    for own, text in zip(rows.axes, texts, strict=False):
        if own is not None and text is not None:
            indices[own] = text
    return replace(rows, indices=tuple(indices))


def _shuffled(row: _Row, order: tuple[int | str, ...]) -> _Row:
    return replace(row, axes=tuple(row.axes[n] if isinstance(n, int) else None for n in order))


def _factor(row: _Row | _Choice, value: str, many: bool, own: bool) -> str:
    if isinstance(row, _Choice):
        yes, no = (_factor(branch, value, many, own) for branch in (row.yes, row.no))
        return f"[{yes}{_BREAK}if {row.condition} else {no}]"
    if not row.counted:
        return f"∏_{value} {row.cell('', value)}" if many else row.cell("", value)
    if own:
        return f"({row.pseudo_count(value)})"
    if not many:
        above, below = row.pseudo_count(value), row.pseudo_count("·")
        return f"({above}){' ' if len(above) < 40 else _BREAK}/ ({below})"
    return (
        f"∏_rows ∏_v rise({row.pseudo_count('v')}, m_{value}[v]){_BREAK}"
        f"/ rise({row.pseudo_count('·')}, m_{value}[·])"
    )
