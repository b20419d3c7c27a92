"""Gamma and Normal tables: rates of Poisson or exponential children, and means of Normal ones.

As a function of an entry x, a child's likelihood is x^u exp(-v x) for a Gamma table and
exp(u x - v x² / 2) for a Normal one. The prior has that form too, so an entry's conditional adds
up the u and v of the children that chose it. The tape keeps those sums, and the integral over x.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pytensor import scalar

from wordurn._core.arrays import Array, Floats
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.families import (
    EXPONENTIAL,
    GAMMA,
    NORMAL,
    POISSON,
    SCALAR_TABLES,
    family,
    parameters,
)
from wordurn._models.declared.declaration.refusal import Variable

_ARITHMETIC = (scalar.Add, scalar.Sub, scalar.Mul, scalar.TrueDiv, scalar.Reciprocal)


@dataclass(frozen=True, eq=False)
class EntryUse:
    """A parameter of the form scale × entries^power + offset."""

    entries: Variable
    scale: Variable = 1.0
    offset: Variable = None
    power: int = 1


@dataclass(frozen=True, eq=False)
class ScalarTable:
    """`places` says where among a draw's sums each entry has its two, which include the prior's.

    A Normal's are taken about `centre`, so that data far from zero keep their digits.
    """

    is_normal: bool
    places: Array
    centre: float

    def conditional(self, sums: Floats) -> tuple[Floats, Floats]:
        """A Gamma's shape and rate, or a Normal's mean and standard deviation."""
        u, v = (sums[..., places] for places in self.places)
        return (self.centre + u / v, v**-0.5) if self.is_normal else (u, v)

    def draw(self, rng: np.random.Generator, sums: Floats) -> Floats:
        first, second = self.conditional(sums)
        if self.is_normal:
            return np.asarray(rng.normal(first, second))
        return np.asarray(np.maximum(rng.gamma(first) / second, np.finfo(float).tiny))


def is_conjugate_child(table: Variable, child: Variable, sources: graph.Sources) -> bool:
    wanted = (NORMAL,) if family(table) == NORMAL else (POISSON, EXPONENTIAL)
    return family(child) in wanted and table not in sources(*parameters(child)[1:])


def _only_selects(expression: Variable, sources: graph.Sources, tables: set[Variable]) -> bool:
    if expression in tables:
        return True
    op, inputs = (expression.owner.op, expression.owner.inputs) if expression.owner else (None, [])
    if isinstance(graph.scalar_op(expression), scalar.Switch):
        selected = inputs[1:]
    elif isinstance(op, graph.JOINS):
        selected = inputs
    elif isinstance(op, graph.MOVES):
        selected = inputs[:1]
    else:
        return False
    others = (part for part in inputs if part not in selected)
    return not sources(*others) & tables and all(
        _only_selects(part, sources, tables) for part in selected
    )


def _use(
    expression: Variable, sources: graph.Sources, block: Collection[Variable]
) -> EntryUse | None:
    expression, tables = graph.through_views(expression), set[Variable]()
    tables.update(variable for variable in block if family(variable) in SCALAR_TABLES)
    if expression.owner and getattr(expression.owner.op, "is_left_expand_dims", False):
        return _use(expression.owner.inputs[0], sources, block)  # Broadcasting restores the axes.
    if not isinstance(op := graph.scalar_op(expression), _ARITHMETIC):
        return EntryUse(expression) if _only_selects(expression, sources, tables) else None
    inputs = expression.owner.inputs
    inside = [place for place, part in enumerate(inputs) if sources(part).intersection(block)]
    if len(inside) != 1 or (use := _use(inputs[inside[0]], sources, block)) is None:
        return None
    others = [part for place, part in enumerate(inputs) if place != inside[0]]
    offset = 0.0 if use.offset is None else use.offset
    if isinstance(op, scalar.Add):
        return EntryUse(use.entries, use.scale, pt.add(offset, *others), use.power)
    if isinstance(op, scalar.Sub):
        sign = -1 if inside[0] else 1
        return EntryUse(use.entries, sign * use.scale, sign * (offset - others[0]), use.power)
    if isinstance(op, scalar.Mul) or (others and inside == [0]):
        factor = pt.mul(1.0, *others) if isinstance(op, scalar.Mul) else 1 / others[0].astype(float)
        scaled = None if use.offset is None else use.offset * factor
        return EntryUse(use.entries, use.scale * factor, scaled, use.power)
    above = others[0].astype(float) if others else 1.0
    return (
        EntryUse(use.entries, above / use.scale, None, -use.power) if use.offset is None else None
    )


def conjugate_use(child: Variable, sources: graph.Sources, block: set[Variable]) -> EntryUse | None:
    """How a child's first parameter uses entries of tables, if it leaves them conjugate."""
    first, *others = parameters(child)
    if sources(*others) & block or (use := _use(first, sources, block)) is None:
        return None
    fits = use.power == (-1 if family(child) == EXPONENTIAL else 1)  # PyTensor takes the scale.
    return use if fits and (use.offset is None or family(child) == NORMAL) else None


def statistics(child: Variable, use: EntryUse, y: Variable, centre: float) -> tuple[Variable, ...]:
    """A child's u and v, and the rest of its log-likelihood."""
    scale = pt.as_tensor_variable(use.scale).astype(float)
    if family(child) == POISSON:
        rest = pt.where(y > 0, y * pt.log(scale), 0) - pt.gammaln(y + 1)
        return y, scale, check_parameters(rest, scale >= 0, msg="the rate is not negative")
    if family(child) == EXPONENTIAL:
        return pt.constant(1.0), y / scale, -pt.log(scale) * pt.ones_like(y)
    sigma = parameters(child)[1].astype(float)
    residual = (y - scale * centre - (0.0 if use.offset is None else use.offset)) / sigma
    rest = -(residual**2) / 2 - pt.log(sigma) - np.log(2 * np.pi) / 2
    return residual * scale / sigma, (scale / sigma) ** 2, rest


def prior_statistics(table: Variable, centre: float) -> tuple[Variable, Variable]:
    first, *second = (parameter.astype(float) for parameter in parameters(table))
    if family(table) == NORMAL:
        sigma = check_parameters(second[0], second[0] > 0, msg="sigma > 0")
        return (first - centre) / sigma**2, 1 / sigma**2
    shape, scale = (first, second[0]) if family(table) == GAMMA else (pt.constant(1.0), first)
    return check_parameters(shape, shape > 0, msg="alpha > 0"), 1 / scale


def log_integral(table: Variable, u: Variable, v: Variable) -> Variable:
    """The logarithm of the integral over an entry, less a constant."""
    if family(table) == NORMAL:
        return (u * u / v - pt.log(v)) / 2
    return pt.gammaln(u) - u * pt.log(v)
