"""The steps from a model to its posterior, with the numbers filled in."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import add

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._models.closed_form.notation import Equation, Notation, Section
from wordurn._models.closed_form.posterior.integration import logarithm_weights, quadratic_part
from wordurn._models.closed_form.posterior.marginals import FIRST, LAW, LOC, SCALE, SECOND, Law
from wordurn._models.closed_form.posterior.queries import Variables
from wordurn._models.closed_form.symbolic.algebra import Algebra
from wordurn._models.closed_form.symbolic.expression import Expression, Factor
from wordurn._models.graphs.statement import ModelStatement

_MOST_STATES, _MOST_WRITTEN = 4, 3  # to list; and real unknowns whose matrix is written out


class Derivation:
    """Where there are discrete variables, it shows the steps for their likeliest state."""

    def __init__(
        self, variables: Variables, statement: ModelStatement, log_evidence: float | None
    ) -> None:
        self.solution, self.statement = variables.solution, statement
        self._has_long_quadratic = False
        self.log_evidence, self.unknowns = log_evidence, self.solution.unknowns
        self.shown = np.argsort(-self.solution.log_probabilities, kind="stable")[:_MOST_STATES]
        self.laws = {name: variables.laws(name, self.shown) for name in self.unknowns.expressions}
        best = {name: values[self.shown[:1]] for name, values in self.solution.states.items()}
        ((self.algebra, self.terms),) = self.solution.log_densities(best)

    def written(self, n: Notation) -> str:
        lines = self.statement.lines
        model = [(n.name(x.name), x.relation, n.name(x.definition + x.remark)) for x in lines]
        sections: list[Section] = [("The model:", model)]
        if changes := list(self._changes(n)):
            sections.append(("In new variables:", changes))
        has_states = bool(self.solution.states)
        if self.unknowns.expressions:
            kernels = {
                name: self._kernel(n.rougher(), term, name) for name, term in self.terms.items()
            }
            factors = [(n.symbols("p({} | …)", n.name(k)), "∝", v) for k, v in kernels.items() if v]
            given = " in the likeliest state" if has_states else ""
            product = self._kernel(n.rougher(), reduce(add, self.terms.values()), "") or "1"
            if self._has_long_quadratic:
                given += ", where each Q is a quadratic"
            sections += [
                (f"Each density, as a function of the unknowns{given}:", factors),
                ("Their product:", [("", "∝", product)]),
            ]
        count = len(self.solution.log_probabilities)
        title = "The posterior, in closed form:"
        if has_states:
            title = f"The posterior, in closed form, is a mixture over {count:,} states:"
        if count > len(self.shown):
            title = f"{title[:-1]}. The likeliest are:"
        posterior = [line for row in range(len(self.shown)) for line in self._posterior(n, row)]
        if self.log_evidence is not None:
            evidence = n.symbols("log p({})", n.name("data")), "=", n.number(self.log_evidence)
            posterior.append(evidence)
        return n.page([*sections, (title, posterior)])

    def _changes(self, n: Notation) -> Iterator[Equation]:
        for name, ((unknown, power),) in self.unknowns.scalings.items():
            (scale,) = self.unknowns.positive_names(np.array([unknown]))
            product = n.symbols("{} {}", n.name(name), _raised(n, n.name(scale), -power))
            yield n.name(f"{name}'"), "=", product

    def _kernel(self, n: Notation, term: Expression, owner: str) -> str:
        exponents, factors = logarithm_weights(self.algebra, term)[0], []
        for name, numbers in self.unknowns.positives.items():
            own, base = exponents[numbers], n.name(name)
            powers = [(base, own)]
            if self.unknowns.supports[name] == "unit":
                powers = [(base, own[..., 0]), (n.symbols("(1 − {})", base), own[..., 1])]
            for each, exponent in powers:
                if exponent.any():
                    power = _raised(n, each, exponent)
                    factors.append(n.symbols("∏ {}", power) if exponent.ndim else power)
            factors += self._decays(n, term, base, numbers)
        factors += self._gaussian(n, term, owner)
        return n.symbols(" ").join(factors)

    def _decays(self, n: Notation, term: Expression, base: str, numbers: Array) -> Iterator[str]:
        entries = term.entries.where(term.entries.factor == Factor.ONE)
        unknown, power = self.algebra.monomials.single(entries.monomial)
        for exponent in np.unique(power[np.isin(unknown, numbers)]):
            rates = np.zeros(len(self.unknowns.simplex_of))
            rates[unknown[power == exponent]] = -entries.weight[power == exponent]
            template = "exp(−Σ {} {})" if numbers.ndim else "exp(−{} {})"
            yield n.symbols(template, n.numbers(rates[numbers]), _raised(n, base, exponent))

    def _gaussian(self, n: Notation, term: Expression, owner: str) -> Iterator[str]:
        """exp(-½ scale (xᵀ Λ x - 2 hᵀ x + c)), for the products that share each scale."""
        entries, monomials = term.entries, self.algebra.monomials
        scales = np.unique(entries.monomial[np.isin(entries.factor, [Factor.REAL, Factor.PRODUCT])])
        groups = [[scale] for scale in scales] if len(scales) <= 2 else [scales]
        for group in groups:
            names, numbers = _reals_in(self.algebra, term, group)
            names = [f"{name}'" if name in self.unknowns.scalings else name for name in names]
            x = n.name(names[0] if len(names) == 1 else f"({', '.join(names)})")
            scale = ""
            if group[-1]:
                ((unknown, power),) = monomials[int(group[-1])]
                (name,) = self.unknowns.positive_names(np.array([unknown]))
                is_whole = len(group) == 1 and not self.unknowns.positives[name].ndim
                scale = _raised(n, n.name(name if is_whole else f"{name}[i]"), power)
            if len(numbers) > _MOST_WRITTEN or len(group) > 1:
                self._has_long_quadratic = True
                own = n.name(f"Q_{owner}" if owner else "Q")
                quadratic = n.symbols("{}({})", own, n.name(", ".join(names)))
            else:
                quadratic = _quadratic(n, x, *_expanded(self.algebra, term, group[0], numbers))
            yield n.symbols("exp(−½ {})", n.symbols(" ").join(filter(None, [scale, quadratic])))

    def _posterior(self, n: Notation, row: int) -> Iterator[Equation]:
        solution, state, given = self.solution, self.shown[row], n.name("data")
        if solution.states:
            values = (f"{n.name(k)} = {n.numbers(x[state])}" for k, x in solution.states.items())
            chance = n.number(np.exp(solution.log_probabilities[state]))
            yield n.symbols("P({} | {})", ", ".join(values), given), "=", chance
            given = n.name("that, data")
        for name, laws in self.laws.items():
            left = n.symbols("{} | {}", n.name(name), given)
            yield left, "~", self._law(n, name, laws[row], state)

    def _law(self, n: Notation, name: str, table: Floats, state: int) -> str:
        known = self.solution.conditionals
        law, *others = np.unique(table[..., LAW]) if table.size else [Law.POINT]
        first, second, loc, scale = (table[..., column] for column in (FIRST, SECOND, LOC, SCALE))
        if self.unknowns.supports[name] == "simplex":
            return _call(n, "Dirichlet", [known.shapes[state][self.unknowns.positives[name]]])
        if others or law in (Law.POINT, Law.NORMAL_PLUS_ROOT):
            return n.name("as marginal() gives it")
        family, arguments = {
            Law.NORMAL: ("Normal", [loc, scale]),
            Law.STUDENT: ("StudentT", [first, loc, scale]),
            Law.BETA: ("Beta", [first, second]),
            Law.GAMMA: ("Gamma", [first, 1 / scale]),
            Law.INVERSE_GAMMA: ("InverseGamma", [first, scale]),
            Law.POWER_OF_GAMMA: ("GeneralizedGamma", [first, second, scale]),
        }[Law(law)]
        text = _call(n, family, arguments)
        if name in self.unknowns.reals and loc.ndim:
            own, root = self.unknowns.reals[name], known.root(state)
            rows = root[own.start : own.stop]
            if len(np.unique(rows.indices)) == rows.nnz and law == Law.NORMAL:
                return text  # Its elements are independent.
            if loc.shape == (len(own),) and len(own) <= _MOST_WRITTEN and law == Law.NORMAL:
                return _call(n, "MvNormal", [loc, (rows @ rows.T).toarray()])
            text += n.name(", element by element")
        return text


def _call(n: Notation, family: str, arguments: Sequence[Floats]) -> str:
    return f"{n.name(family)}({', '.join(map(n.numbers, arguments))})"


def _raised(n: Notation, base: str, exponent: Floats | float) -> str:
    return base if np.all(exponent == 1) else n.power(base, n.numbers(exponent))


def _reals_in(
    algebra: Algebra, term: Expression, scales: Sequence[int] | Array
) -> tuple[list[str], Array]:
    """The real variables in the products with these scales, and all their unknowns."""
    unknowns, entries = algebra.unknowns, term.entries
    found = algebra.names(entries.where(np.isin(entries.monomial, scales)))
    names = [name for name in unknowns.reals if name in found]
    return names, np.concatenate([unknowns.reals[name] for name in names])


def _expanded(
    algebra: Algebra, term: Expression, scale: int, numbers: Array
) -> tuple[Floats, Floats, float]:
    """Λ, h and c."""
    form, used = quadratic_part(algebra, term)
    form.weights[used.monomial != scale] = 0
    origin = np.zeros(algebra.unknowns.n_real)
    precision = form.precision()[numbers][:, numbers].toarray()
    sizes = np.sqrt(np.abs(np.diag(precision)))
    precision[np.abs(precision) < 1e-14 * np.outer(sizes, sizes)] = 0  # rounding alone
    return precision, form.gradient(origin)[numbers], -2 * form.heights(origin).sum()


def _quadratic(n: Notation, x: str, precision: Floats, pull: Floats, constant: float) -> str:
    if len(pull) == 1:
        text = n.symbols("{} {}", n.number(precision[0, 0]), n.power(x, "2"))
        sign = "−" if pull[0] > 0 else "+"
        linear = n.symbols(f" {sign} {{}} {{}}", n.number(abs(2 * pull[0])), x)
    else:
        text = n.symbols("{}ᵀ {} {}", x, n.numbers(precision), x)
        linear = n.symbols(" + {} {}", n.numbers(-2 * pull), x)
    if pull.any():
        text += linear
    if constant:
        text += n.symbols(" + {}" if constant > 0 else " − {}", n.number(abs(constant)))
    return f"({text})"
