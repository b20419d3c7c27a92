"""The distribution of each element of an expression, taken by itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from wordurn._core.arrays import Array, Floats
from wordurn._models.closed_form.posterior.families import generalized_gamma, normal_plus_root
from wordurn._models.closed_form.posterior.integration import GivenStates
from wordurn._models.closed_form.symbolic.algebra import Algebra
from wordurn._models.closed_form.symbolic.expression import Expression, Factor, matrix_product
from wordurn._models.conjugate.exact.mixtures import MixedDistribution


class Law(IntEnum):
    NONE = 0
    POINT = 1
    NORMAL = 2
    STUDENT = 3
    BETA = 4
    GAMMA = 5
    INVERSE_GAMMA = 6
    POWER_OF_GAMMA = 7
    NORMAL_PLUS_ROOT = 8


# Each with its number of shape parameters.
_FAMILIES = {
    Law.NORMAL: (stats.norm, 0),
    Law.STUDENT: (stats.t, 1),
    Law.BETA: (stats.beta, 2),
    Law.GAMMA: (stats.gamma, 1),
    Law.INVERSE_GAMMA: (stats.invgamma, 1),
    Law.POWER_OF_GAMMA: (generalized_gamma, 2),
    Law.NORMAL_PLUS_ROOT: (normal_plus_root, 2),
}
# The last axis of a table of laws. Elements with different sources are independent, but for
# Normal ones, whose source is -1.
LAW, FIRST, SECOND, LOC, SCALE, SOURCE = range(6)


def laws_of(algebra: Algebra, given: Expression, known: GivenStates, states: Array) -> Floats:
    """State × element × column, for an expression whose first axis runs over `states`."""
    flat, unknowns = given.reshaped((given.constant.size,)), algebra.unknowns
    state, entries = np.repeat(states, flat.constant.size // len(states)), flat.entries
    table = np.zeros((len(state), 6))
    table[:, LOC], table[flat.counts == 0, LAW] = flat.constant, Law.POINT

    monomial, weight = flat.first(entries.monomial), flat.first(entries.weight)
    is_lone = (flat.counts == 1) & ~flat.has(entries.factor != Factor.ONE) & (weight > 0)
    unknown, exponent = algebra.monomials.single(monomial)
    simplex = np.append(unknowns.simplex_of, -1)[unknown]
    if len(at := np.flatnonzero(is_lone & (simplex >= 0) & (exponent == 1))):
        sizes = unknowns.simplex_spans[1]
        shares = known.shapes[states][:, unknowns.simplex_of >= 0]
        totals = np.add.reduceat(shares, np.cumsum(sizes) - sizes, axis=1)
        own = known.shapes[state[at], unknown[at]]
        rest = totals[at // (len(state) // len(states)), simplex[at]] - own
        # A Beta's other share is read, since a subtraction would lose a small one.
        start, is_pair = unknowns.simplex_spans[0][simplex[at]], sizes[simplex[at]] == 2
        other = known.shapes[state[at], np.where(is_pair, 2 * start + 1 - unknown[at], start)]
        table[at, LAW], table[at, SOURCE] = Law.BETA, start
        table[at, FIRST], table[at, SECOND] = own, np.where(is_pair, other, rest)
        table[at, SCALE] = weight[at]
    if len(at := np.flatnonzero(is_lone & (unknown >= 0) & (simplex < 0))):
        place = state[at], unknown[at]
        power = known.powers[place] / exponent[at]
        choices = [power == 1, power == -1], [Law.GAMMA, Law.INVERSE_GAMMA]
        table[at, LAW], table[at, SOURCE] = np.select(*choices, Law.POWER_OF_GAMMA), unknown[at]
        table[at, FIRST], table[at, SECOND] = known.shapes[place], power
        table[at, SCALE] = weight[at] * known.rates[place] ** (-1 / power)
    strays = (entries.factor != Factor.REAL) | (entries.monomial != monomial[entries.element])
    is_linear = (flat.counts > 0) & ~flat.has(strays)
    if len(at := np.flatnonzero(is_linear)):
        table[at] = _linear_laws(algebra, flat.take(at), known, state[at])
    return table.reshape(len(states), len(state) // len(states), 6)


def linear_parts(
    algebra: Algebra, flat: Expression, known: GivenStates, state: Array
) -> tuple[Floats, Any]:
    """Each element's mean, and its sparse row of a root of the covariance, less any scale."""
    (distinct, own), size = np.unique(state, return_inverse=True), algebra.unknowns.n_real
    slopes, offsets = algebra.linear_forms(flat).apart(own, len(distinct))
    roots = known.roots[(size * distinct[:, None] + np.arange(size)).ravel()]
    return slopes @ known.means[distinct].ravel() + offsets, matrix_product(slopes, roots)


def _linear_laws(algebra: Algebra, flat: Expression, known: GivenStates, state: Array) -> Floats:
    entries, table = flat.entries, np.zeros((len(state), 6))
    table[:, LOC], roots = linear_parts(algebra, flat, known, state)
    table[:, SCALE] = np.sqrt((roots * roots).sum(axis=1))
    scales = known.scales[state[entries.element], entries.number]
    scale = table[:, SOURCE] = flat.first(scales)
    table[:, LAW] = np.where(scale < 0, Law.NORMAL, Law.STUDENT)
    table[flat.has(scales != scale[entries.element]), LAW] = Law.NONE
    place = state[scale >= 0], scale[scale >= 0]
    table[scale >= 0, FIRST] = 2 * known.shapes[place]
    table[scale >= 0, SCALE] *= np.sqrt(known.rates[place] / known.shapes[place])
    monomial = flat.first(entries.monomial)
    if len(at := np.flatnonzero(monomial)):
        (unknown, exponent), own = algebra.monomials.single(monomial[at]), table[at]
        place = state[at], unknown
        is_root = (own[:, LAW] == Law.STUDENT) & (unknown == scale[at])
        is_root &= 2 * exponent == known.powers[place]
        spread = own[:, SCALE] * np.sqrt(known.shapes[place] / known.rates[place])
        shift = (own[:, LOC] - flat.constant[at]) / spread / np.sqrt(known.rates[place])
        law = np.where(is_root, Law.NORMAL_PLUS_ROOT, Law.NONE)
        table[at, :SOURCE] = np.transpose(
            [law, own[:, FIRST] / 2, shift, flat.constant[at], spread]
        )
    return table


def _arguments(law: Law, table: Floats) -> list[Floats]:
    shapes = (FIRST, SECOND)[: _FAMILIES[law][1]]
    return [table[..., column][()] for column in (*shapes, LOC, SCALE)]


def frozen(law: Law, table: Floats) -> Any:
    *shapes, loc, scale = _arguments(law, table)
    if law == Law.NORMAL:
        return stats.norm(loc, scale)
    moves = {"loc": loc} if np.any(loc) or law == Law.STUDENT else {}
    if law != Law.BETA or np.any(scale != 1):
        moves["scale"] = scale
    return _FAMILIES[law][0](*shapes, **moves)


@dataclass(frozen=True, eq=False)
class MixedMarginals(MixedDistribution):
    """`components` is a table of laws, as component × element × column."""

    components: Any

    @classmethod
    def of(cls, table: Floats, log_weights: Floats) -> "MixedMarginals":
        """With equal components merged."""
        if len(table) == 1:
            return cls(table, log_weights)
        rows = table[..., :SOURCE].reshape(len(table), -1)
        _, first, inverse = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        merged = np.full(len(first), -np.inf)
        np.logaddexp.at(merged, inverse, log_weights)
        return cls(table[first], merged)

    def simplest(self) -> Any:
        """SciPy's own distribution, if it has this one."""
        table, (law, *others) = self.components, np.unique(self.components[..., LAW])
        if not others and law == Law.POINT and table.ndim == 2:
            chances = special.softmax(self.log_weights)
            return stats.rv_discrete(values=(table[:, LOC], chances))()
        return (
            frozen(Law(law), table[0])
            if not others and law != Law.POINT and len(table) == 1
            else self
        )

    def _parts(self, table: Floats) -> Iterator[tuple[Law, Array]]:
        for law in np.unique(self.components[..., LAW]):
            yield Law(law), table[..., LAW] == law

    def _each(self, method: str, *arguments: ArrayLike) -> Floats:
        x = np.asarray(arguments[0] if arguments else 0, float)
        shape = np.broadcast_shapes(x.shape, self.components.shape[1:-1])
        extra = tuple(range(1, 1 + len(shape) - (self.components.ndim - 2)))
        table = np.expand_dims(self.components, extra)
        table = np.broadcast_to(table, (len(table), *shape, 6))
        x, found = np.broadcast_to(x, table.shape[:-1]), np.empty(table.shape[:-1])
        for law, chosen in self._parts(table):
            own, at = table[chosen], x[chosen]
            if law == Law.POINT:
                found[chosen] = _of_point(method, own[:, LOC], at)
            elif method == "logpmf":
                found[chosen] = -np.inf
            else:
                given = [at] if arguments else []
                with np.errstate(all="ignore"):
                    found[chosen] = getattr(_FAMILIES[law][0], method)(
                        *given, *_arguments(law, own)
                    )
        if method in ("mean", "var"):  # A Student's t with one degree of freedom has no mean.
            is_wild = (table[..., LAW] == Law.STUDENT) & (table[..., FIRST] <= 1)
            found[is_wild] = np.nan
        return found

    def ppf(self, q: ArrayLike) -> Any:
        return self._each("ppf", q)[0][()] if len(self.components) == 1 else super().ppf(q)

    def var(self) -> Any:
        with np.errstate(invalid="ignore"):
            spreads = self._each("var") + (self._each("mean") - self.mean()) ** 2
        return self._average(np.where(np.isnan(spreads), np.inf, spreads))

    def has_fourth_moment(self) -> Array:
        law, first, second = (self.components[..., column] for column in (LAW, FIRST, SECOND))
        is_inverse = (
            np.isin(law, [Law.INVERSE_GAMMA, Law.POWER_OF_GAMMA])
            & (second < 0)
            & (first * -second <= 4)
        )
        return np.asarray(~(is_inverse | ((law == Law.STUDENT) & (first <= 4))).any(axis=0))

    def rvs(self, size: int = 1, random_state: np.random.Generator | int | None = None) -> Array:
        rng = np.random.default_rng(random_state)
        chosen = rng.choice(len(self.components), size, p=special.softmax(self.log_weights))
        table = self.components[chosen]
        return np.asarray(
            MixedMarginals(table[None], np.zeros(1)).ppf(rng.random(table.shape[:-1]))
        )


def _of_point(method: str, point: Floats, x: Floats) -> ArrayLike:
    answers: dict[str, ArrayLike] = {
        "cdf": x >= point,
        "sf": x < point,
        "logpdf": np.where(x == point, np.inf, -np.inf),
        "logpmf": np.where(x == point, 0, -np.inf),
        "var": 0,
    }
    return answers.get(method, point)
