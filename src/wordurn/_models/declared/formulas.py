"""What was collapsed, and each full conditional, as text."""

from dataclasses import dataclass, replace

import numpy as np
import pymc as pm
from pytensor import scalar
from pytensor.graph import Constant
from pytensor.tensor import basic, subtensor

from wordurn._models.declared import graph
from wordurn._models.declared.families import DIRICHLET, TABLES, UNIFORM, family, parameters
from wordurn._models.declared.reading import Plan
from wordurn._models.declared.refusal import Variable

_READS = (subtensor.Subtensor, subtensor.AdvancedSubtensor)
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
_LEGEND = (
    "n_x counts the other draws from the rows of x, a_x is x's concentration,",
    "· is the sum over categories, and i is a position that the data fix.",
)
_RISING = (
    "m_y counts an element's children in y that draw from the row, by value,",
    "and rise(x, m) = x (x + 1) … (x + m - 1).",
)
_SHARED = ("Factors that use the same row are taken in turn, each counted before the next.",)


@dataclass(frozen=True)
class _Row:
    table: str
    counted: bool
    indices: tuple[str, ...] = ()
    reversed: bool = False
    n_axes: int | None = None  # More indices than this only pick from broadcast copies.

    def cell(self, prefix: str, value: str) -> str:
        value = f"1 - {value}" if self.reversed and value != "·" else value
        matched = ["i"] * ((self.n_axes or 0) - len(self.indices))
        return f"{prefix}{self.table}[{', '.join((*self.indices, *matched, value))}]"

    def pseudo_count(self, value: str) -> str:
        return f"{self.cell('n_', value)} + {self.cell('a_', value)}"


@dataclass(frozen=True)
class _Choice:
    condition: str
    yes: "_Row | _Choice"
    no: "_Row | _Choice"


class _Writer:
    """Writes expressions with the latent variable `target` set to k."""

    def __init__(self, model: pm.Model, target: Variable) -> None:
        self.model, self.target = model, target
        self.sources = graph.Sources(model.basic_RVs)

    def _is_named(self, variable: Variable) -> bool:
        return self.model.named_vars.get(variable.name) is variable

    def index(self, variable: Variable, unnamed: str = "i") -> str:
        if variable is self.target:
            return "k"
        if self._is_named(variable) and self.target not in self.sources(variable):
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
        if isinstance(op, _READS) and not self._is_layout(variable):
            return f"{self.index(inputs[0], 'data')}[{', '.join(self._indices(variable))}]"
        random = [part for part in inputs if self.sources(part)]
        if self.target in self.sources(variable):
            return self.index(next(p for p in random if self.target in self.sources(p)))
        return self.index((random or inputs)[0], unnamed)

    def _is_layout(self, read: Variable) -> bool:
        """Whether an indexing only matches elements to one another, as in z[document]."""
        array, *indices = read.owner.inputs
        latent = self.sources(array) - set(self.model.observed_RVs)
        return bool(latent) and not self.sources(*indices)

    def _indices(self, read: Variable) -> tuple[str, ...]:
        array, *inputs = read.owner.inputs
        dims = self.model.named_vars_to_dims.get(array.name, ())
        indices = subtensor.unflatten_index_variables(inputs, read.owner.op.idx_list)
        return tuple(
            self.index(index, str(dims[axis] or "i") if axis < len(dims) else "i")
            for axis, index in enumerate(indices)
            if not isinstance(index, slice) and index.dtype != "bool"
        )

    def row(self, variable: Variable, child: str) -> _Row | _Choice:
        counted = any(family(v) in TABLES for v in self.sources(variable) - {self.target})
        node = variable.owner
        if variable in self.model.basic_RVs or node is None:
            n_axes = variable.ndim - variable.owner.op.ndim_supp if counted else None
            return _Row(variable.name or f"p_{child}", counted, n_axes=n_axes)
        if isinstance(graph.scalar_op(variable), scalar.Switch):
            yes, no = (self.row(part, child) for part in node.inputs[1:])
            return _Choice(self.index(node.inputs[0]), yes, no)
        if isinstance(graph.scalar_op(variable), scalar.Sub) and counted:
            return _changed(self.row(node.inputs[1], child), (), flip=True)
        if isinstance(node.op, _READS):
            return _changed(self.row(node.inputs[0], child), self._indices(variable))
        if not self.sources(variable) and variable.name:
            return _Row(variable.name, False)
        is_write = getattr(node.op, "set_instead_of_inc", False)
        if is_write or isinstance(node.op, basic.Join | basic.MakeVector):
            parts = (self.row(part, child) for part in node.inputs[: 2 if is_write else None])
            return _Row("{" + ", ".join(dict.fromkeys(map(_name, parts))) + "}", counted)
        if self.sources(variable) or len(node.inputs) == 1:
            return self.row(node.inputs[0], child)
        return _Row(f"p_{child}", False)

    def factor(self, variable: Variable, *, many: bool = False) -> str:
        if family(variable) == UNIFORM:
            return "[lower ≤ k ≤ upper]"
        row = self.row(parameters(variable)[0], variable.name)
        value = "k" if variable is self.target else variable.name
        return _factor(row, value, many, own=variable is self.target)


def _name(row: _Row | _Choice) -> str:
    if isinstance(row, _Choice):
        return f"{_name(row.yes)} if {row.condition} else {_name(row.no)}"
    return f"{row.table}[{', '.join(row.indices)}]" if row.indices else row.table


def _changed(row: _Row | _Choice, indices: tuple[str, ...], flip: bool = False) -> _Row | _Choice:
    if isinstance(row, _Choice):
        return _Choice(
            row.condition, _changed(row.yes, indices, flip), _changed(row.no, indices, flip)
        )
    return replace(
        row, indices=(row.indices + indices)[: row.n_axes], reversed=row.reversed != flip
    )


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


def _conditional(model: pm.Model, plan: Plan, number: int) -> tuple[str, tuple[str, ...]]:
    network, variable = plan.network, plan.latent[number]
    writer, sites = _Writer(model, variable), network.sites(number)
    factors, notes = [writer.factor(variable)], list[str]()
    seen = network.tables_of(network.latent[number]) & set(plan.collapsed)
    for child, discrete in zip(plan.discrete, network.variables, strict=True):
        mine = discrete.parents[(discrete.parents >= sites.start) & (discrete.parents < sites.stop)]
        if len(mine):
            many = bool(np.bincount(mine).max() > 1)
            factors.append(writer.factor(child, many=many))
            tables = network.tables_of(discrete) & set(plan.collapsed)
            notes += _RISING * (many and bool(tables)) + _SHARED * bool(seen & tables)
            seen |= tables
    return f"  P({variable.name} = k | rest)\n    ∝ " + "\n    × ".join(factors), tuple(notes)


def describe(model: pm.Model, plan: Plan, kernel: str) -> str:
    shapes = plan.shapes

    def declared(variable: Variable) -> str:
        dims = model.named_vars_to_dims.get(variable.name) or [None] * len(shapes[variable])
        axes = [
            f"{d}: {n:,}" if d else f"{n:,}" for d, n in zip(dims, shapes[variable], strict=True)
        ]
        return f"  {variable.name} ~ {family(variable)}" + f" ({', '.join(axes)})" * bool(axes)

    tables = [variable for variable in model.free_RVs if family(variable) in TABLES]
    conditionals = [_conditional(model, plan, number) for number in range(len(plan.latent))]
    lines = ["Integrated out:", *map(declared, tables)]
    if plan.latent:
        lines += [f"Sampled, on {kernel}:", *map(declared, plan.latent)]
    lines += ["Full conditionals:", *(text for text, _ in conditionals)]
    for variable in tables:
        name = variable.name
        if family(variable) == DIRICHLET:
            lines.append(f"  {name} | rest ~ Dirichlet(n_{name} + a_{name})")
        else:
            lines.append(
                f"  {name} | rest ~ Beta(n_{name}[1] + a_{name}[1], n_{name}[0] + a_{name}[0])"
            )
    notes = dict.fromkeys([*_LEGEND, *(note for _, own in conditionals for note in own)])
    return "\n".join([*lines, *notes])
