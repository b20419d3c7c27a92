"""The numbers in a table, and the way from its rows back to the variable that was declared."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pytensor.tensor as pt
from pytensor import scalar

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._engine.general import tape as op
from wordurn._engine.general.network import SMALLEST_LEARNED, Network, Table, unreversed
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.refusal import Refusal, Variable
from wordurn._models.declared.reading.arithmetic import Arithmetic
from wordurn._models.declared.reading.tracing import VECTOR


@dataclass(frozen=True, eq=False)
class TableSource:
    """The expressions behind a table whose rows form an array of `shape`.

    They are a Dirichlet's concentration, a Beta's two, or probabilities if `variable` is None.
    """

    expressions: tuple[Variable, ...]
    role: str
    shape: tuple[int, ...]
    variable: Variable
    subset: Array | None = None  # The categories that each row has, if not all.

    @classmethod
    def of(
        cls,
        expressions: tuple[Variable, ...],
        role: str,
        values: dict[Variable, Any],
        variable: Variable = None,
    ) -> Self:
        shape = np.broadcast_shapes(*(np.shape(graph.evaluate(e, values)) for e in expressions))
        return cls(expressions, role, shape[:-1] if role == VECTOR else shape, variable)

    def weights(self, values: dict[Variable, Any], *, compact: bool = False) -> Floats:
        """Row × category. One row stands for all if it is broadcast or, if `compact`, repeated."""
        arrays = [np.asarray(graph.evaluate(e, values), np.float64) for e in self.expressions]
        if self.variable is not None:
            for array in arrays:
                valid = (array >= 1e-300) & (array <= 1e290)
                valid |= False if self.subset is None else ~self.subset
                name = f"{self.variable.name}'s concentration"
                checks.require(name, array, valid, "positive, from 1e-300 to 1e290")
        if self.role == VECTOR:
            weights = arrays[0]
        else:
            one, zero = arrays if self.variable is not None else (arrays[0], 1 - arrays[0])
            weights = np.stack(np.broadcast_arrays(zero, one), axis=-1)
        return self._as_rows(weights, compact)

    def expression(self, table: Table) -> Variable:
        """The weights, with the categories last."""
        if self.role == VECTOR:
            weights = self.expressions[0]
        else:
            one, *zero = self.expressions
            weights = pt.stack(pt.broadcast_arrays(zero[0] if zero else 1 - one, one), axis=-1)
        if self.variable is None or len(table.weights) == 1:
            return weights
        return pt.broadcast_to(weights, (*self.shape, table.width))

    def floored(self, weights: Variable) -> Variable:
        """A learned concentration is kept above zero, unless the data make it so."""
        if self.variable is None:
            return weights
        floored = pt.maximum(weights, SMALLEST_LEARNED)
        return floored if self.subset is None else floored * self.subset

    def slots(self, arithmetic: Arithmetic) -> tuple[Array, Array]:
        """The slots of the weights, and of each row's sum or of each probability's logarithm."""
        tape, arrays = arithmetic.tape, [arithmetic.slots(e) for e in self.expressions]
        if self.role == VECTOR:
            slots = arrays[0]
        else:
            rest = arrays[1:] or [arithmetic.slots(arithmetic.stable(1 - self.expressions[0]))]
            slots = np.stack(np.broadcast_arrays(rest[0], arrays[0]), axis=-1)
        slots, zero = self._as_rows(slots, compact=False), tape.constants(0)
        valid = tape.apply(op.AT_MOST, zero, np.unique(slots))
        tape.add_density(tape.apply(op.SWITCH, valid, zero, tape.constants(-np.inf)))
        if self.variable is None:
            return slots, tape.apply(op.LOG, slots)
        floored = tape.apply(op.MAXIMUM, slots, tape.constants(SMALLEST_LEARNED))
        if self.subset is not None:
            floored = np.where(self._as_rows(self.subset, compact=len(floored) == 1), floored, zero)
        return floored, tape.fold(op.ADD, floored)

    def _as_rows(self, weights: Array, compact: bool) -> Array:
        width = weights.shape[-1]
        if width == 0:
            raise Refusal("one of its probability vectors has no categories.")
        rows = weights.reshape(-1, width)
        if len(rows) == 1 or (compact and len(rows) and (rows == rows[0]).all()):
            return rows[:1].copy()
        return np.broadcast_to(weights, (*self.shape, width)).reshape(-1, width).copy()

    def value_shape(self, width: int) -> tuple[int, ...]:
        return (*self.shape, width) if self.role == VECTOR else self.shape

    def value(self, rows: Floats) -> Floats:
        """(..., row, category) probabilities, in the shape of the declared variable."""
        shaped = rows.reshape(*rows.shape[:-2], *self.shape, rows.shape[-1])
        if self.role == VECTOR:
            return shaped if self.subset is None else shaped * self.subset
        # A Beta of exactly 1 would have no finite density.
        return np.asarray(np.minimum(shaped[..., 1], np.nextafter(1, 0)))


def fixed_zeros(expression: Variable, sources: graph.Sources, values: dict[Variable, Any]) -> Array:
    """The elements that the data make zero, whatever the parameters are."""
    value = np.asarray(graph.evaluate(expression, values))
    if not sources(expression) or value.all():
        return np.asarray(value == 0)
    node, op = expression.owner, graph.scalar_op(expression)
    zeros = [np.zeros(value.shape, bool)]
    if isinstance(op, scalar.Mul | scalar.TrueDiv) or isinstance(node.op, graph.IDENTITIES):
        factors = node.inputs if isinstance(op, scalar.Mul) else node.inputs[:1]
        zeros += [fixed_zeros(factor, sources, values) for factor in factors]
    elif isinstance(op, scalar.Switch) and not sources(node.inputs[0]):
        branches = (fixed_zeros(branch, sources, values) for branch in node.inputs[1:])
        zeros.append(np.where(graph.evaluate(node.inputs[0], values), *branches))
    return np.asarray(np.any(np.broadcast_arrays(*zeros), axis=0))


def check_used_rows(network: Network) -> None:
    """Fixed rows that a variable can reach must be probabilities, as PyMC requires."""
    for variable in network.variables:
        rows = np.unique(unreversed(variable.rows))
        numbers = network.table_of(rows)
        for number in np.unique(numbers):
            table = network.tables[number]
            if table.collapsed:
                continue
            used = (rows[numbers == number] - network.first_rows[number]) % len(table.weights)
            weights = table.weights[used]
            valid = (weights >= 0).all(axis=1) & np.isclose(weights.sum(axis=1), 1)
            if not valid.all():
                row = np.array2string(weights[np.argmin(valid)], threshold=8)
                raise Refusal(
                    f"{variable.name} can draw from {row}, which are not probabilities with sum 1."
                )
