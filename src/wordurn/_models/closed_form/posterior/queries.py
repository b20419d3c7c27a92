"""Distributions of a solved model's variables, by name."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.traversal import graph_inputs

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.text import listed, printable
from wordurn._models.closed_form.posterior.joints import MixedJoints, joint_of
from wordurn._models.closed_form.posterior.marginals import (
    LAW,
    SOURCE,
    Law,
    MixedMarginals,
    laws_of,
)
from wordurn._models.closed_form.refusal import NoClosedForm
from wordurn._models.closed_form.solution import SolvedModel
from wordurn._models.closed_form.symbolic.algebra import Algebra
from wordurn._models.closed_form.symbolic.expression import Expression
from wordurn._models.graphs.variables import is_generator, shape_of

_PART = re.compile(r"(.+)\[(\s*-?\d+\s*(?:,\s*-?\d+\s*)*)\]", re.DOTALL)
_MOST_JOINTS = 5000
_USE_DRAWS = "to_datatree() gives exact draws of it."


class Variables:
    """The free variables and the Deterministics, as `graphs` of the model's stand-ins."""

    def __init__(self, solution: SolvedModel) -> None:
        self.solution, density = solution, solution.density
        model = density.model
        self.free = [variable.name for variable in model.free_RVs]
        self.graphs = {name: density.values[name] for name in self.free}
        for variable, graph in zip(
            model.deterministics, density.plain(model.deterministics), strict=True
        ):
            if not any(map(is_generator, graph_inputs([graph]))):
                self.graphs[variable.name] = graph

    def graph(self, name: str) -> Any:
        """Of a variable or, as in "phi[0]", part of one."""
        if not isinstance(name, str):
            raise InputError(f"A variable's name must be text, not {type(name).__name__}.")
        if name in self.graphs:
            return self.graphs[name]
        if (part := _PART.fullmatch(name)) and part[1] in self.graphs:
            place, shape = tuple(map(int, part[2].split(","))), shape_of(self.graphs[part[1]])
            ends = zip(place, shape, strict=False)
            if len(place) > len(shape) or not all(-size <= n < size for n, size in ends):
                raise InputError(f"There is no {printable(name)}: its shape is {shape}.")
            return self.graphs[part[1]][place]
        nearest = difflib.get_close_matches(name, self.graphs, n=8, cutoff=0)
        raise InputError(
            f"{name!r} is no free variable or Deterministic. The model has "
            f"{listed([repr(each) for each in nearest])}."
        )

    def _batches(
        self, name: str, graph: Any, only: Array | None = None
    ) -> Iterator[tuple[Algebra, Expression, Array, Floats]]:
        solution = self.solution
        remaining = np.arange(len(solution.log_probabilities)) if only is None else only
        states = {each: values[remaining] for each, values in solution.states.items()}
        try:
            for algebra, found in solution.evaluate({name: graph}, states):
                own, remaining = np.split(remaining, [found[name].shape[0]])
                table = laws_of(algebra, found[name], solution.conditionals, own)
                if (table[..., LAW] == Law.NONE).any():
                    raise NoClosedForm
                yield algebra, found[name], own, table
        except NoClosedForm:
            message = f"The distribution of {printable(name)} has no name. {_USE_DRAWS}"
            raise NoClosedForm(message) from None

    def laws(self, name: str, only: Array | None = None) -> Floats:
        """State × the variable's axes × column."""
        graph = self.graph(name)
        tables = [
            table.reshape(*found.shape, table.shape[-1])
            for _, found, _, table in self._batches(name, graph, only)
        ]
        return np.concatenate(tables)

    def marginals(self, name: str) -> MixedMarginals:
        return MixedMarginals.of(self.laws(name), self.solution.log_probabilities)

    def joint(self, names: Sequence[str]) -> Any:
        graphs, title = list(map(self.graph, names)), listed(names)
        if len(graphs) == 1 and not graphs[0].ndim:
            return self.marginals(title).simplest()
        vector, known = (
            pt.concatenate([each.ravel() for each in graphs]),
            self.solution.conditionals,
        )
        log_weights, parts, tables = self.solution.log_probabilities, [], []
        for algebra, found, states, table in self._batches(title, vector):
            tables.append(table)
            for row, state in enumerate(states if len(log_weights) <= _MOST_JOINTS else ()):
                flat = found.take(found.places[row])
                parts.append(joint_of(algebra, flat, known, state, table[row]))
        table = np.concatenate(tables)
        if parts and None not in parts:
            marginals = MixedMarginals.of(table, log_weights)
            return parts[0] if len(parts) == 1 else MixedJoints(parts, log_weights, marginals)
        if len(graphs) == 1 and (table == table[0]).all() and _are_independent(table[0]):
            return self.marginals(title).simplest()
        raise InputError(
            f"The joint distribution of {printable(title)} has no name. marginal() gives each "
            'element by itself, and a name such as "phi[0]" gives one row. Put a variance or '
            f"precision after the values that it scales. {_USE_DRAWS}"
        )


def _are_independent(table: Floats) -> bool:
    sources = table[table[:, LAW] != Law.POINT, SOURCE]
    return len(np.unique(sources)) == len(sources)
