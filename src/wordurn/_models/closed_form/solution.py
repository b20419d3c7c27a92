"""Solve a model: derive its log-density in each discrete state, and integrate it."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import vectorize_graph
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._models.closed_form.posterior.integration import (
    GivenStates,
    check_features,
    integrate,
    obstructed,
)
from wordurn._models.closed_form.refusal import prevented
from wordurn._models.closed_form.states import DiscretePart
from wordurn._models.closed_form.symbolic.algebra import Algebra
from wordurn._models.closed_form.symbolic.expression import Expression, require_room
from wordurn._models.closed_form.symbolic.interpreter import Interpreter, Obstructed
from wordurn._models.closed_form.symbolic.monomials import Monomial
from wordurn._models.closed_form.unknowns import Unknowns
from wordurn._models.graphs.density import ModelDensity

_BATCH_CELLS = 2_000_000

type StateValues = dict[str, Array]


class _Standardised(Exception):
    """Asks for a change of variables, which leaves the posterior as it is."""

    def __init__(self, scalings: dict[str, Monomial]) -> None:
        self.scalings = scalings


class SolvedModel:
    """Raises `NoClosedForm` if there is none.

    Attributes
    ----------
    states
        Each discrete variable in each possible state. A model without any has one state.
    conditionals
        The continuous unknowns' posterior given each.
    """

    def __init__(self, density: ModelDensity) -> None:
        require_room(sum(map(math.prod, density.shapes.values())) / 2)
        self.density, self.unknowns = density, Unknowns(density)
        self.discrete = DiscretePart(density)
        states = self.discrete.listed()
        n_unknowns = self.unknowns.n_real + len(self.unknowns.simplex_of)
        require_room(_count(states) * n_unknowns / 2)
        while True:
            try:
                self._solve(states)
                break
            except _Standardised as found:
                self.unknowns.scalings |= found.scalings

    def _solve(self, states: StateValues) -> None:
        parts, kept, ruled_out = [], [], list[str]()
        for algebra, terms in self.log_densities(states):
            if algebra.standardised.keys() - self.unknowns.scalings.keys():
                raise _Standardised(algebra.standardised | self.unknowns.scalings)
            impossible = {name: term.constant == -np.inf for name, term in terms.items()}
            ruled_out += [name for name, each in impossible.items() if each.any()]
            kept.append(~np.any(list(impossible.values()), axis=0))
            if len(possible := np.flatnonzero(kept[-1])):
                terms = {name: term.take(possible) for name, term in terms.items()}
                for name, term in terms.items():
                    check_features(algebra, name, term)
                parts.append(integrate(algebra, reduce(add, terms.values())))
        if not parts:
            raise prevented(ruled_out, "the data or a parameter are impossible under the model.")
        self.states = {name: each[np.concatenate(kept)] for name, each in states.items()}
        self.conditionals = GivenStates.joined(parts)

    def log_densities(self, states: StateValues) -> Iterator[tuple[Algebra, dict[str, Expression]]]:
        """Of each variable and Potential in each state, as densities of the unknowns."""
        sums = {name: term.sum() for name, term in self.discrete.terms.items()}
        for algebra, terms in self.evaluate(sums, states):
            yield algebra, {name: x + algebra.log_jacobian(name) for name, x in terms.items()}

    def evaluate(
        self, graphs: Mapping[str, Any], states: StateValues
    ) -> Iterator[tuple[Algebra, dict[str, Expression]]]:
        """The graphs, with a leading axis of states, for one batch of those after another."""
        density, values = self.density, self.discrete.values
        longer = {v: pt.tensor(dtype=v.dtype, shape=(None, *v.type.shape)) for v in values.values()}
        outputs = vectorize_graph(list(graphs.values()), longer) if longer else graphs.values()
        known = {density.values[name]: x for name, x in density.data.items()}
        shapes = density.shapes.values()
        widest = max(max(density.shapes[v.name], default=1) for v in density.model.free_RVs)
        step = max(1, _BATCH_CELLS // max(widest * sum(map(math.prod, shapes)), 1))
        for start in range(0, _count(states), step):
            batch = {longer[values[name]]: x[start : start + step] for name, x in states.items()}
            algebra, found = Algebra(self.unknowns), {}
            unknown = {density.values[name]: x for name, x in algebra.variables().items()}
            interpreter = Interpreter(algebra, known | unknown | batch)
            for (name, graph), output in zip(graphs.items(), outputs, strict=True):
                result = _interpret(interpreter, name, output)
                shape = result.shape[len(result.shape) - graph.ndim :]
                found[name] = result.broadcast((_count(batch), *shape))
            yield algebra, found

    @cached_property
    def log_probabilities(self) -> Floats:
        return np.asarray(special.log_softmax(self.conditionals.log_joint))

    def draw(self, count: int, rng: np.random.Generator) -> StateValues:
        """Independent draws of every free variable."""
        chosen = rng.choice(len(self.log_probabilities), count, p=np.exp(self.log_probabilities))
        values = {name: each[chosen] for name, each in self.states.items()}
        values |= self.unknowns.values(*self.conditionals.draw(self.unknowns, chosen, rng))
        return {variable.name: values[variable.name] for variable in self.density.model.free_RVs}


def _count(states: Mapping[Any, Array]) -> int:
    return max(map(len, states.values()), default=1)


def _interpret(interpreter: Interpreter, name: str, graph: Any) -> Expression:
    try:
        return Expression.of(interpreter(graph))
    except Obstructed as error:
        raise obstructed(name, *error.obstacle) from None
    except (ValueError, IndexError, NotImplementedError, AssertionError) as error:
        if isinstance(error, InputError):
            raise
        cause = str(error).partition("\n")[0].rstrip(".")
        raise prevented([name], f"it cannot be evaluated: {cause}.") from error
