"""Products of powers of the positive unknowns, and what follows from shares that sum to 1."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy import sparse

from wordurn._core.arrays import Array, Floats
from wordurn._models.closed_form.refusal import prevented
from wordurn._models.closed_form.symbolic.expression import Expression, Factor, either, key_of
from wordurn._models.closed_form.unknowns import Unknowns

type Monomial = tuple[tuple[int, float], ...]  # unknowns with their powers
type Polynomial = dict[Monomial, float]

_MOST_MONOMIALS = 1_000_000
_MOST_TERMS = 20_000  # of polynomials to simplify one at a time
_MOST_EXPANDED = 500


def _times(*monomials: Iterable[tuple[int, float]]) -> Monomial:
    powers: dict[int, float] = defaultdict(float)
    for monomial in monomials:
        for unknown, power in monomial:
            powers[unknown] += power
    # A cube root, cubed, must be the first power again.
    tidy = ((k, round(p) if abs(p - round(p)) < 1e-14 else p) for k, p in sorted(powers.items()))
    return tuple((unknown, power) for unknown, power in tidy if power)


class Monomials:
    """Number 0 is the constant 1, and the positive unknowns themselves come next."""

    def __init__(self, unknowns: Unknowns) -> None:
        self.unknowns, self._first = unknowns, 1 + len(unknowns.simplex_of)
        self._listed: list[Monomial] = []
        self._numbers: dict[Monomial, int] = {}

    def __getitem__(self, number: int) -> Monomial:
        if number >= self._first:
            return self._listed[number - self._first]
        return ((number - 1, 1),) if number else ()

    def number(self, monomial: Monomial) -> int:
        if not monomial:
            return 0
        if len(monomial) == 1 and monomial[0][1] == 1:
            return monomial[0][0] + 1
        if monomial not in self._numbers:
            self._numbers[monomial] = self._first + len(self._listed)
            self._listed.append(monomial)
        return self._numbers[monomial]

    def _for_pairs(self, one: Array, other: Array, make: Callable[..., Monomial]) -> Array:
        inverse, pairs = pd.factorize(one.ravel() + 1j * other.ravel())
        if len(pairs) > _MOST_MONOMIALS:
            raise prevented(self.names(one), "the density has too many products of its elements.")
        made = [self.number(make(int(pair.real), pair.imag)) for pair in pairs.tolist()]
        return np.array(made, np.int64)[inverse].reshape(one.shape)

    def times(self, one: Array, other: Array) -> Array:
        product, both = np.asarray(one + other), np.asarray((one > 0) & (other > 0))
        product[both] = self._for_pairs(
            one[both], other[both], lambda a, b: _times(self[a], self[int(b)])
        )
        return product

    def raised(self, numbers: Array, exponents: Floats) -> Array:
        return self._for_pairs(
            numbers, exponents, lambda a, e: _times((k, power * e) for k, power in self[a])
        )

    def powers(self, numbers: Array) -> sparse.csr_array:
        """Monomial × positive unknown."""
        inverse, distinct = pd.factorize(numbers.ravel())
        plain = np.flatnonzero((distinct > 0) & (distinct < self._first))
        listed = np.flatnonzero(distinct >= self._first).tolist()
        others = np.reshape([(n, *each) for n in listed for each in self[distinct[n]]], (-1, 3))
        rows = np.append(plain, others[:, 0].astype(int))
        columns = np.append(distinct[plain] - 1, others[:, 1].astype(int))
        cells = np.append(np.ones(len(plain)), others[:, 2]), (rows, columns)
        return sparse.csr_array(cells, shape=(len(distinct), self._first - 1))[inverse]

    def single(self, numbers: Array) -> tuple[Array, Floats]:
        """The unknown and the power of each that has just one, and otherwise -1 and 0."""
        powers = self.powers(numbers)
        at = np.where(np.diff(powers.indptr) == 1, powers.indptr[:-1], powers.nnz)
        return np.append(powers.indices, -1)[at], np.append(powers.data, 0)[at]

    def is_below_one(self, numbers: Array) -> Array:
        powers = self.powers(numbers)
        powers.data = np.where(self.unknowns.simplex_of[powers.indices] < 0, 1, powers.data < 0)
        return np.asarray(powers.sum(axis=1) == 0)

    def names(self, numbers: Array) -> list[str]:
        return self.unknowns.positive_names(self.powers(np.unique(numbers)).indices)

    def simplified(self, given: Expression) -> Expression:
        """Write as one term each sum that equals one, as 1 - p equals the other share."""
        simplex_of = self.unknowns.simplex_of
        n_terms = given.counts + (given.constant != 0)
        if not (simplex_of >= 0).any() or n_terms.max(initial=0) < 2:
            return given
        entries = given.entries
        is_sum = (n_terms > 1) & ~given.has(entries.factor != Factor.ONE)
        if not is_sum.any():
            return given
        is_plain = entries.monomial < self._first
        simplex = np.append(simplex_of, -1)[np.where(is_plain, entries.monomial - 1, -1)]
        own, weight = given.first(simplex), given.first(entries.weight)
        differs = (simplex < 0) | (simplex != own.ravel()[entries.element])
        in_one = is_sum & ~given.has(differs)
        is_even = in_one & ~given.has(entries.weight != weight.ravel()[entries.element])
        start, size = (ends[np.where(in_one, own, 0)] for ends in self.unknowns.simplex_spans)
        is_whole = is_even & (given.counts == size)
        is_rest = is_even & (given.counts == size - 1) & (given.constant == -weight)
        present = np.bincount(entries.element, entries.monomial - 1, given.constant.size)
        missing = size * start + size * (size - 1) // 2 - present.reshape(given.shape)
        rest = Expression.build(
            np.where(is_whole, given.constant + weight, 0),
            np.flatnonzero(is_rest),
            key_of(missing[is_rest] + 1, Factor.ONE, 0),
            given.constant[is_rest],
        )
        result = either(is_whole | is_rest, rest, given)
        others = is_sum & ~is_whole & ~is_rest
        return self._one_at_a_time(result, others) if others.any() else result

    def _one_at_a_time(self, given: Expression, chosen: Array) -> Expression:
        if given.counts[chosen].sum() > _MOST_TERMS:
            return given
        entries, starts, found = given.entries, given.weights.indptr, {}
        for element in np.flatnonzero(chosen).tolist():
            own = slice(starts[element], starts[element + 1])
            monomials = map(self.__getitem__, entries.monomial[own].tolist())
            polynomial = dict(zip(monomials, entries.weight[own].tolist(), strict=True))
            if given.constant.flat[element]:
                polynomial[()] = given.constant.flat[element]
            if (term := self._as_one_term(polynomial)) is not None:
                found[element] = self.number(term[0]), term[1]
        if not found:
            return given
        elements = np.array(list(found))
        numbers, weights = map(np.array, zip(*found.values(), strict=True))
        constant, varies = np.zeros(given.shape), numbers > 0
        constant.flat[elements[~varies]] = weights[~varies]
        keys = key_of(numbers[varies], Factor.ONE, 0)
        terms = Expression.build(constant, elements[varies], keys, weights[varies])
        return either(np.isin(given.places, elements), terms, given)

    def _as_one_term(self, polynomial: Polynomial) -> tuple[Monomial, float] | None:
        """Once its terms have one degree, it must be a monomial times powers of sums of shares."""
        degrees = [self._degrees(monomial) for monomial in polynomial]
        simplexes = {simplex for each in degrees for simplex in each}
        highest = {simplex: max(each[simplex] for each in degrees) for simplex in simplexes}
        if (even := self._padded(polynomial, highest)) is None:
            return None
        if not even:
            return (), 0.0
        present = {unknown for monomial in even for unknown, _ in monomial}
        common = _times((k, min(dict(monomial).get(k, 0) for monomial in even)) for k in present)
        if (expected := self._padded({common: 1.0}, highest)) is None:
            return None
        if expected.keys() != even.keys():
            return None
        ratios = [even[monomial] / weight for monomial, weight in expected.items()]
        return (common, ratios[0]) if np.allclose(ratios, ratios[0], 1e-15, 0) else None

    def _degrees(self, monomial: Monomial) -> dict[int, float]:
        degrees: dict[int, float] = defaultdict(float)
        for unknown, power in monomial:
            if (simplex := int(self.unknowns.simplex_of[unknown])) >= 0:
                degrees[simplex] += power
        return degrees

    def _padded(self, polynomial: Polynomial, degrees: dict[int, float]) -> Polynomial | None:
        """Multiply each term by sums of shares, until it has these degrees."""
        total: Polynomial = defaultdict(float)
        for monomial, weight in polynomial.items():
            terms = {monomial: weight}
            own = self._degrees(monomial)
            for simplex, degree in degrees.items():
                start, size = (int(ends[simplex]) for ends in self.unknowns.simplex_spans)
                if (lacking := degree - own[simplex]) % 1:
                    return None
                for _ in range(int(lacking)):
                    if len(terms) * size > _MOST_EXPANDED:
                        return None
                    before, terms = terms, defaultdict(float)
                    for term, value in before.items():
                        for share in range(start, start + size):
                            terms[_times(term, [(share, 1)])] += value
            for term, value in terms.items():
                total[term] += value
        return {term: value for term, value in total.items() if value}
