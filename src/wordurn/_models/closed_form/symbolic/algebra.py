"""Arithmetic on expressions. An element whose result has no such form becomes an obstacle."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from wordurn._core.arrays import Array, Floats
from wordurn._models.closed_form.symbolic.expression import (
    Entries,
    Expression,
    Factor,
    aligned,
    either,
    key_of,
    require_room,
)
from wordurn._models.closed_form.symbolic.monomials import Monomial, Monomials
from wordurn._models.closed_form.unknowns import Unknowns

_BRANCH = "has a bound or a branch that depends on {}"


class Obstacle(NamedTuple):
    names: list[str]  # of the variables to blame
    deed: str  # as in "the density of y ..."


class LinearForms(NamedTuple):
    slopes: Any  # form × real unknown, sparse
    offsets: Floats

    @classmethod
    def joined(cls, parts: list["LinearForms"]) -> "LinearForms":
        slopes, offsets = zip(*parts, strict=True)
        return cls(sparse.vstack(slopes, format="csr"), np.concatenate(offsets))

    def apart(self, states: Array, n_states: int) -> "LinearForms":
        """With unknowns of its own for each state, given the state of each form."""
        if n_states == 1:
            return self
        slopes, (count, size) = self.slopes, self.slopes.shape
        columns = slopes.indices + size * np.repeat(states, np.diff(slopes.indptr))
        cells = slopes.data, columns, slopes.indptr
        return LinearForms(sparse.csr_array(cells, shape=(count, size * n_states)), self.offsets)


class Algebra:
    """Holds what the keys of expressions refer to.

    A product of linear forms is kept as its two factors. Multiplied out, a residual's square would
    lose its digits to data that lie far from zero.
    """

    def __init__(self, unknowns: Unknowns) -> None:
        self.unknowns, self.monomials = unknowns, Monomials(unknowns)
        self.obstacles: list[Obstacle] = []
        self.products: list[tuple[LinearForms, LinearForms]] = []
        self._n_products = 0
        # Real variables that were written in units of a scale, with its inverse: see `Unknowns`.
        self.standardised: dict[str, Monomial] = {}

    def variables(self) -> dict[str, Expression]:
        """Each continuous variable, in terms of the unknowns."""
        found = dict(self.unknowns.expressions)
        for name in self.unknowns.scalings:
            found[name] = self.multiply(found[name], self._scaling(name))
        return found

    def log_jacobian(self, name: str) -> Expression:
        if name not in self.unknowns.scalings:
            return Expression.of(0)
        return self.log(self._scaling(name)).scaled(len(self.unknowns.reals[name]))

    def _scaling(self, name: str) -> Expression:
        keys = key_of([self.monomials.number(self.unknowns.scalings[name])], Factor.ONE, 0)
        return Expression.build(np.zeros(()), np.zeros(1, int), keys, 1.0)

    def names(self, entries: Entries) -> list[str]:
        """The variables that these features depend on."""

        def numbers(factor: Factor) -> Array:
            return np.unique(entries.number[entries.factor == factor])

        reals = [numbers(Factor.REAL)]
        if len(products := numbers(Factor.PRODUCT)):
            reals += [side.slopes.indices for side in self.sides_of(products)]
        return [
            *self.unknowns.real_names(np.concatenate(reals)),
            *self.monomials.names(entries.monomial),
            *self.unknowns.positive_names(numbers(Factor.LOG)),
        ]

    def sides_of(self, numbers: Array) -> tuple[LinearForms, LinearForms]:
        """The left and the right factors of products. Those of squares are one object."""

        def gathered(side: int) -> LinearForms:
            parts = [LinearForms(sparse.csr_array((0, self.unknowns.n_real)), np.zeros(0))]
            slopes, offsets = LinearForms.joined(parts + [each[side] for each in self.products])
            return LinearForms(slopes[numbers], offsets[numbers])

        left = gathered(0)
        return left, left if all(one is other for one, other in self.products) else gathered(1)

    def obstacle_in(self, *given: Expression) -> Obstacle | None:
        """The most telling of any that they hold."""
        found = np.concatenate(
            [e.entries.number[e.entries.factor == Factor.OBSTACLE] for e in given]
        )
        # Whatever breaks a density often leaves its checks undecided too.
        held = [self.obstacles[number] for number in np.unique(found)]
        return min(held, key=lambda obstacle: obstacle.deed == _BRANCH, default=None)

    def blocked(
        self, result: Expression, failed: Array, deed: str, *operands: Expression
    ) -> Expression:
        """`result`, but for an obstacle in each element that failed. An earlier one is kept."""
        failed = np.broadcast_to(failed, result.shape)
        if not failed.any():
            return result
        culprits = [each.broadcast(result.shape).only(failed) for each in operands]
        numbers = np.full(result.constant.size, len(self.obstacles))
        for each in culprits:
            earlier = each.entries.where(each.entries.factor == Factor.OBSTACLE)
            np.minimum.at(numbers, earlier.element, earlier.number)
        is_new = numbers == len(self.obstacles)
        causes = (each.entries.where(is_new[each.entries.element]) for each in culprits)
        self.obstacles.append(Obstacle([name for c in causes for name in self.names(c)], deed))
        keys = key_of(0, Factor.OBSTACLE, numbers[failed.ravel()])
        marks = Expression.build(np.zeros(result.shape), np.flatnonzero(failed), keys, np.nan)
        return either(failed, marks, result)

    def add(self, one: Expression, other: Expression) -> Expression:
        return self.monomials.simplified(one + other)

    def multiply(self, one: Expression, other: Expression) -> Expression:
        if not one.weights.nnz or not other.weights.nnz:
            return one.scaled(other.constant) if one.weights.nnz else other.scaled(one.constant)
        one, other = aligned(one, other)
        both = (one.counts > 0) & (other.counts > 0)
        clash = both & _has_factors(one) & _has_factors(other)
        clash |= both & (_has_obstacle(one) | _has_obstacle(other))
        quadratic = clash & self.is_scaled_linear(one) & self.is_scaled_linear(other)
        a, b = one.only(~clash), other.only(~clash)
        result = a.scaled(b.constant) + b.with_constant(0).scaled(a.constant).with_constant(0)
        if (both & ~clash).any():
            result = self.monomials.simplified(result + self._multiplied_out(a, b))
        if quadratic.any():
            result += self._quadratic(one, other, quadratic)
        if (clash & ~quadratic).any():
            for each in (one,) if one is other else (one, other):
                self._note_standardised(each.only(clash & ~quadratic).entries, one is other)
        deed = "has a product of terms in {} that no conjugate family has"
        return self.blocked(result, clash & ~quadratic, deed, one, other)

    def _note_standardised(self, entries: Entries, is_square: bool) -> None:
        """In the square of (y - sd z) / sd, only z lacks a factor. In y - sd z, only z has one."""
        scales = np.unique(entries.monomial[entries.monomial > 0])
        if len(scales) == 1 and len(scale := self.monomials[int(scales[0])]) == 1:
            ((unknown, power),) = scale
            is_odd = (entries.factor == Factor.REAL) & ((entries.monomial == 0) == is_square)
            for name in self.unknowns.real_names(entries.number[is_odd]):
                self.standardised.setdefault(name, ((unknown, power if is_square else -power),))

    def is_scaled_linear(self, given: Expression) -> Array:
        """Whether each element is one monomial times a linear form."""
        entries, monomial = given.entries, given.first(given.entries.monomial)
        strays = (entries.factor > Factor.REAL) | (
            entries.monomial != monomial.ravel()[entries.element]
        )
        return np.asarray(~given.has(strays) & ((monomial == 0) | (given.constant == 0)))

    def linear_forms(self, given: Expression) -> LinearForms:
        """Of elements that are scaled linear, without their monomials."""
        entries, size = given.entries, given.constant.size
        is_real = entries.factor == Factor.REAL
        starts = np.append(0, np.cumsum(np.bincount(entries.element[is_real], minlength=size)))
        cells = entries.weight[is_real], entries.number[is_real], starts
        offsets = np.bincount(entries.element[~is_real], entries.weight[~is_real], size)
        slopes = sparse.csr_array(cells, shape=(size, self.unknowns.n_real))
        return LinearForms(slopes, offsets + given.constant.ravel())

    def _quadratic(self, one: Expression, other: Expression, chosen: Array) -> Expression:
        elements = np.flatnonzero(chosen)
        left = self.linear_forms(one if chosen.all() else one.take(elements))
        right = left if one is other else self.linear_forms(other.take(elements))
        self.products.append((left, right))
        numbers = self._n_products + np.arange(len(elements))
        self._n_products += len(elements)
        scales = (each.first(each.entries.monomial).ravel()[elements] for each in (one, other))
        keys = key_of(self.monomials.times(*scales), Factor.PRODUCT, numbers)
        return Expression.build(np.zeros(one.shape), elements, keys, 1.0)

    def _multiplied_out(self, one: Expression, other: Expression) -> Expression:
        """Each feature of an element of one, times each of the other's. One has no factor."""
        repeats = other.counts.ravel()[one.entries.element]
        require_room(repeats.sum())
        left = one.entries.where(np.repeat(np.arange(len(repeats)), repeats))
        within = np.arange(len(left.element)) - np.repeat(np.cumsum(repeats) - repeats, repeats)
        right = other.entries.where(other.weights.indptr[left.element] + within)
        monomials = self.monomials.times(left.monomial, right.monomial)
        keys = key_of(monomials, left.factor + right.factor, left.number + right.number)
        return _collected(one.shape, left.element, keys, left.weight * right.weight)

    def is_monomial(self, given: Expression) -> Array:
        """Whether each element is a positive multiple of one."""
        is_single = (given.counts == 1) & (given.constant == 0) & ~_has_factors(given)
        return np.asarray(is_single & (given.first(given.entries.weight) > 0))

    def power(self, base: Expression, exponent: Floats) -> Expression:
        if np.all(exponent == 2):
            whole = base.broadcast(np.broadcast_shapes(base.shape, exponent.shape))
            return self.multiply(whole, whole)
        base = base.broadcast(np.broadcast_shapes(base.shape, exponent.shape))
        exponent, varies = np.broadcast_to(exponent, base.shape), base.counts > 0
        chosen = self.is_monomial(base) & np.isfinite(exponent)
        entries, powers = base.only(chosen).entries, exponent[chosen]
        keys = key_of(self.monomials.raised(entries.monomial, powers), Factor.ONE, 0)
        result = _collected(base.shape, entries.element, keys, entries.weight**powers)
        result += Expression.of(np.where(chosen, 0, base.constant**exponent))
        result = either(exponent == 1, base, result)
        failed = varies & ~chosen & (exponent != 1) & (exponent != 0)
        deed = "divides by" if np.all(exponent == -1) else "has a power of"
        return self.blocked(result, failed, deed + " a term in {}", base)

    def log(self, given: Expression) -> Expression:
        chosen = self.is_monomial(given)
        entries = given.only(chosen).entries
        powers = self.monomials.powers(entries.monomial).tocoo()
        constant = np.log(np.where(chosen, given.first(given.entries.weight), given.constant))
        keys = key_of(0, Factor.LOG, powers.col)
        result = Expression.build(
            np.asarray(constant), entries.element[powers.row], keys, powers.data
        )
        deed = "has the logarithm of a term in {} that is no plain multiple or power"
        return self.blocked(result, (given.counts > 0) & ~chosen, deed, given)

    def exp(self, given: Expression) -> Expression:
        failed = given.has((given.entries.factor != Factor.LOG) | (given.entries.monomial != 0))
        chosen = (given.counts > 0) & ~failed
        passed = given.only(chosen)
        entries, starts = passed.entries, passed.weights.indptr
        logs = list(zip(entries.number.tolist(), entries.weight.tolist(), strict=True))
        elements = np.flatnonzero(chosen)
        numbers = [self.monomials.number(tuple(logs[starts[n] : starts[n + 1]])) for n in elements]
        values = np.exp(given.constant)
        keys = key_of(np.array(numbers, np.int64), Factor.ONE, 0)
        result = Expression.build(np.where(chosen, 0, values), elements, keys, values[chosen])
        return self.blocked(result, failed, "has an exponential of {}", given)

    def sign(self, given: Expression) -> Expression:
        """The sign that each element has over the unknowns' whole range.

        A test for one value stays undecided, though it has probability 0: it may mark a spike.
        """
        entries, size = given.entries, given.constant.size
        is_plain = entries.factor == Factor.ONE
        is_log = (entries.factor == Factor.LOG) & (entries.monomial == 0)
        is_log[is_log] = self.unknowns.simplex_of[entries.number[is_log]] >= 0
        is_small = is_plain & self.monomials.is_below_one(entries.monomial)
        low = np.where(is_plain, 0, -np.inf)
        high = np.where(is_small, 1, np.where(is_log, 0, np.inf))
        ends = np.sort([low * entries.weight, high * entries.weight], axis=0)
        lower, upper = (
            given.constant + np.bincount(entries.element, end, size).reshape(given.shape)
            for end in ends
        )
        is_above, is_below = lower >= 0, upper <= 0
        is_fixed = (given.counts == 0) | (np.isinf(given.constant) & ~_has_obstacle(given))
        signs = np.where(is_fixed, np.sign(given.constant), np.where(is_above, 1, -1))
        return self.blocked(Expression.of(signs), ~(is_fixed | is_above | is_below), _BRANCH, given)


def _has_factors(given: Expression) -> Array:
    return given.has(given.entries.factor != Factor.ONE)


def _has_obstacle(given: Expression) -> Array:
    return given.has(given.entries.factor == Factor.OBSTACLE)


def _collected(shape: tuple[int, ...], elements: Array, keys: Array, weights: Floats) -> Expression:
    """Powers may have cancelled, and left constants."""
    fixed = keys == 0
    constant = np.bincount(elements[fixed], weights[fixed], int(np.prod(shape))).astype(float)
    return Expression.build(
        constant.reshape(shape), elements[~fixed], keys[~fixed], weights[~fixed]
    )
