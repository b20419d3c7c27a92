"""Find the Dirichlets whose only children are tables of the form Dirichlet(c * their rows)."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from pytensor import scalar

from wordurn._core.arrays import Array
from wordurn._engine.general.network import ParentRows, Table
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.families import (
    DIRICHLET,
    family,
    keeps_support,
    parameters,
)
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.reading.densities import Densities
from wordurn._models.declared.reading.tables import TableSource


def find_parents(
    densities: Densities, sources: Sequence[TableSource], tables: Sequence[Table]
) -> Iterator[ParentRows]:
    """Among the parameters on the tape, once every table is read."""
    plain, depends = densities.plain, densities.sources
    table_of = {s.variable: (s, t) for s, t in zip(sources, tables, strict=True) if t.collapsed}
    for parent, free in densities.free.items():
        if family(parent) != DIRICHLET or free.shape[-1] < 2:
            continue
        if not keeps_support(parent, plain.transforms.get(parent.name)):
            continue
        if any(parent in depends(each, user=name) for name, each in plain.potentials.items()):
            continue
        children = [v for v in plain.variables.values() if parent in depends.parents(v)]
        known = (table_of[child] for child in children if child in table_of)
        links = (_links(parent, *own, depends, densities.values) for own in known)
        if (found := [own for own in links if own is not None]) and len(found) == len(children):
            priors = np.broadcast_to(densities.arithmetic.slots(parameters(parent)[0]), free.shape)
            rows = (each.reshape(-1, free.shape[-1]) for each in (free, priors))
            yield ParentRows(parent.name, next(rows), next(rows), np.hstack(found))


def _links(
    parent: Variable,
    source: TableSource,
    table: Table,
    depends: graph.Sources,
    values: dict[Variable, Any],
) -> Array | None:
    """Each concentration's slot, and its place in the parent, if the child has that form."""
    if family(source.variable) != DIRICHLET or table.slots is None or source.subset is not None:
        return None
    factors = list(_factors(source.expressions[0]))
    means = [factor for factor in factors if parent in depends(factor)]
    scales = [graph.evaluate(factor, values) for factor in factors if factor not in means]
    if len(means) != 1 or any(np.shape(scale)[-1:] not in ((), (1,)) for scale in scales):
        return None
    own = np.arange(np.size(values[parent]), dtype=float).reshape(np.shape(values[parent]))
    places, width = _moved(means[0], parent, own, depends, values), own.shape[-1]
    if places is None or places.shape[-1] != width or (places % width != np.arange(width)).any():
        return None
    if (np.diff(places) != 1).any():  # A row is put together from several.
        return None
    rows = np.broadcast_to(places, (*source.shape, width)).reshape(-1, width)
    return np.array([table.slots.ravel(), rows[: len(table.slots)].ravel()], np.int64)


def _factors(expression: Variable) -> Iterator[Variable]:
    expression = graph.through_views(expression)
    is_padded = expression.owner and getattr(expression.owner.op, "is_left_expand_dims", False)
    if is_padded or isinstance(graph.scalar_op(expression), scalar.Mul):
        for factor in expression.owner.inputs:
            yield from _factors(factor)
    else:
        yield expression


def _moved(
    expression: Variable,
    parent: Variable,
    numbers: Array,
    depends: graph.Sources,
    values: dict[Variable, Any],
) -> Array | None:
    """The same of these numbers, if the expression only selects from the parent as data say."""
    if expression is parent:
        return numbers
    node = expression.owner
    if not isinstance(node.op, graph.MOVES) or any(map(depends, node.inputs[1:])):
        return None
    if (moved := _moved(node.inputs[0], parent, numbers, depends, values)) is None:
        return None
    others = (graph.evaluate(each, values) for each in node.inputs[1:])
    return np.asarray(graph.perform(node, [moved, *others])[0])
