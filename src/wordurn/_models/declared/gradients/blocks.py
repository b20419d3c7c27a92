"""Share the parameters out among blocks: rows that are independent given the rest, and the rest."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytensor.tensor as pt

from wordurn._core.arrays import Array, Floats
from wordurn._engine.general.hamiltonian import Rows
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.gradients.dependence import NONE, groups
from wordurn._models.declared.gradients.formula import GraphFormula, Inputs

MOST_JOINTLY = 200  # So few coordinates go to NUTS together, whatever their rows.
_WIDEST_SHARED = 256  # A variable joins the rows of a larger one if they then stay this narrow.


@dataclass(frozen=True, eq=False)
class LogFactor:
    """Elements that add up to a part of the log-density, given the counts.

    The kernel's own log-density holds those that are `in_kernel`. The rows of a softmax can be
    written `apart`, with the logarithm of a Gamma variable for each row as the input `shift`.
    """

    expression: Variable
    in_kernel: bool
    apart: "Apart | None" = None


@dataclass(frozen=True, eq=False)
class Apart:
    """Given u ~ Gamma(a row's count, sum of exp(logits)), counts are Poisson(u exp(logits))."""

    expression: Variable
    logits: Variable
    counts: Variable
    shift: Variable


@dataclass(frozen=True, eq=False)
class ParameterBlock:
    """Variables that move together, with their coordinates laid end to end.

    `density` gives the part of the log-density that only this block reports, then with `rows` the
    elements of each factor, and then the whole. `shifts` give the logits and counts of any `Apart`.
    """

    shapes: dict[str, tuple[int, ...]]
    density: GraphFormula
    work: int
    rows: Rows | None = None
    rows_of_factors: Sequence[Array] = ()
    shifts: Sequence[tuple[Hashable, GraphFormula]] = ()

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    def split(self, flat: Floats) -> dict[Hashable, Floats]:
        parts, start = dict[Hashable, Floats](), 0
        for name, shape in self.shapes.items():
            parts[name] = flat[start : (start := start + math.prod(shape))].reshape(shape)
        return parts

    def joined(self, parts: Inputs) -> Floats:
        return np.concatenate([np.ravel(parts[name]) for name in self.shapes])


@dataclass(eq=False)
class Partition:
    """`coordinates` are inputs without values, by name. `keys` names all the factors' inputs."""

    coordinates: Mapping[str, Variable]
    factors: Sequence[LogFactor]
    keys: Mapping[Variable, Hashable]
    sources: graph.Sources
    values: dict[Variable, Any]

    def __post_init__(self) -> None:
        self._unreported = [factor for factor in self.factors if not factor.in_kernel]

    def blocks(self, component: Sequence[str]) -> list[ParameterBlock]:
        """The names are those of parameters that share no factor with any others."""
        names = sorted(component, key=self._size, reverse=True)
        if sum(map(self._size, names)) <= MOST_JOINTLY:
            return [self._block(names, self._touching(names))]
        factors = self._touching(names)
        apart = self._apart(names, factors)
        in_rows, limit = list[str](), self._size(names[0]) // 2
        for name in names:
            if (widest := self._widest([*in_rows, name], apart)) <= limit:
                limit = min(limit, max(widest, _WIDEST_SHARED))
                in_rows.append(name)
        rest = [name for name in names if name not in in_rows]
        blocks = [self._rows(in_rows, factors, apart)] if in_rows else []
        return [*blocks, self._block(rest, self._touching(rest))] if rest else blocks

    def _apart(self, names: list[str], factors: list[LogFactor]) -> list[LogFactor]:
        """The factors with their softmaxes written apart, where that makes rows narrower."""
        chosen = [replace(factor, apart=None) for factor in factors]
        for place, factor in enumerate(factors):
            if factor.apart is not None:
                largest = [next(name for name in names if self._uses([name])(factor))]
                trial = [*chosen]
                trial[place] = replace(factor, expression=factor.apart.expression)
                if self._widest(largest, trial) < self._widest(largest, chosen):
                    chosen = trial
        return chosen

    def _size(self, name: str) -> int:
        return int(np.size(self.values[self.coordinates[name]]))

    def _uses(self, names: Sequence[str]) -> Callable[[LogFactor], bool]:
        owners = self.sources(*(self.coordinates[name] for name in names))
        return lambda factor: bool(self.sources(factor.expression) & owners)

    def _touching(self, names: Sequence[str]) -> list[LogFactor]:
        return list(filter(self._uses(names), self.factors))

    def _groups(
        self, names: Sequence[str], factors: Sequence[LogFactor]
    ) -> tuple[Array, list[Array]]:
        inputs = [self.coordinates[name] for name in names]
        own, theirs = groups(inputs, [f.expression for f in factors], self.sources, self.values)
        return np.concatenate([rows.ravel() for rows in own]), theirs

    def _widest(self, names: Sequence[str], factors: Sequence[LogFactor]) -> int:
        return int(np.bincount(self._groups(names, factors)[0]).max())

    def _formula(self, *outputs: Variable) -> GraphFormula:
        return GraphFormula.of(outputs, self.keys, self.sources, self.values)

    def _block(
        self, names: Sequence[str], factors: Sequence[LogFactor], *parts: Variable
    ) -> ParameterBlock:
        own = [factor for factor in factors if factor in self._unreported]
        self._unreported = [factor for factor in self._unreported if factor not in own]
        density = self._formula(_total(own), *parts, _total(factors))
        shapes = {name: np.shape(self.values[self.coordinates[name]]) for name in names}
        sizes = (np.size(self.values[v]) for v, key in self.keys.items() if key in density.keys)
        return ParameterBlock(shapes, density, int(sum(sizes)))

    def _rows(
        self, names: list[str], whole: list[LogFactor], apart: list[LogFactor]
    ) -> ParameterBlock:
        uses = self._uses(names)
        factors = [new if new.apart else old for old, new in zip(whole, apart, strict=True)]
        aparts = [new.apart for new in apart if new.apart and uses(new)]
        factors = list(filter(uses, factors))
        of, theirs = self._groups(names, factors)
        rows = Rows(of, int(of.max()) + 1)
        return replace(
            self._block(names, factors, *(factor.expression for factor in factors)),
            rows=rows,
            rows_of_factors=[np.where(own == NONE, rows.count, own).ravel() for own in theirs],
            shifts=[(self.keys[a.shift], self._formula(a.logits, a.counts)) for a in aparts],
        )


def _total(factors: Sequence[LogFactor]) -> Variable:
    return pt.add(np.float64(0), *(factor.expression.sum() for factor in factors))
