"""A network, and the way from its parts back to the variables that were declared."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array
from wordurn._engine.general.chain import Chain
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.network import Network
from wordurn._engine.trace import NUMBERS
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.plain import PlainModel
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.declaration.roles import VariableRoles
from wordurn._models.declared.declaration.scalars import ScalarTable
from wordurn._models.declared.gradients.formula import GraphFormula
from wordurn._models.declared.gradients.parameters import BlockParameters
from wordurn._models.declared.reading.tables import TableSource


def stored_prior(table: int) -> str:
    return f"{NUMBERS}prior_{table}"


@dataclass(frozen=True, eq=False)
class MappedNetwork:
    """A network, and where its parts come from."""

    network: Network
    model: PlainModel
    roles: VariableRoles
    sources: tuple[TableSource, ...]  # one for each table
    discrete: tuple[Variable, ...]  # one for each of the network's variables
    scalars: dict[Variable, ScalarTable]
    parameters: dict[Variable, Array]  # the slots of their values
    free: dict[Variable, Array]  # the slots of the parameters' free coordinates
    gradients: BlockParameters  # and whatever else the kernel is given from outside
    formula: Callable[[Variable], GraphFormula]  # of an expression of the parameters
    start: dict[Variable, Array]  # outside variables, parameters and coordinates, as declared
    densities: tuple[Variable, ...]  # those on the tape, as PyMC gave them

    @property
    def collapsed(self) -> dict[int, TableSource]:
        """The Dirichlet and Beta tables, by their numbers."""
        return {n: source for n, source in enumerate(self.sources) if source.variable is not None}

    @property
    def latent(self) -> tuple[Variable, ...]:
        return self.discrete[: len(self.network.latent)]

    @property
    def by_gradient(self) -> list[Variable]:
        return [self.model.variables[name] for name in self.gradients.values]

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.network)

    @cached_property
    def shapes(self) -> dict[Variable, tuple[int, ...]]:
        """Of the tables, the latents and the parameters."""
        shapes = {
            source.variable: source.value_shape(self.network.tables[number].width)
            for number, source in self.collapsed.items()
        }
        shapes |= {v: table.places.shape[1:] for v, table in self.scalars.items()}
        shapes |= {v: np.shape(self.start[v]) for v in (*self.parameters, *self.by_gradient)}
        return shapes | {v: d.shape for v, d in zip(self.latent, self.network.latent, strict=True)}

    def shape_of(self, expression: Variable) -> tuple[int, ...]:
        """Without its value, which may be too large to hold."""
        if expression in self.shapes:
            return self.shapes[expression]
        return graph.infer_shape(expression, self.stand_ins())

    def stored_value(self, variable: Variable) -> str:
        """The name under which each draw keeps a parameter that moves by gradients."""
        return f"{NUMBERS}parameter_{list(self.gradients.values).index(variable.name)}"

    @property
    def stored(self) -> dict[str, GraphFormula]:
        """What each draw keeps of the blocks: their values, and the concentrations that follow."""
        values = {self.stored_value(v): self.gradients.values[v.name] for v in self.by_gradient}
        given = self.gradients.given.tables
        return values | {stored_prior(n): given[n] for n in self.collapsed if n in given}

    def random_values(self, rng: np.random.Generator) -> dict[Variable, Array]:
        """A value for every variable, at which no two expressions agree by chance."""
        values, layout, network = self.stand_ins(), self.layout, self.network
        for number, source in self.collapsed.items():
            table = network.tables[number]
            rows = rng.uniform(1, 2, (table.n_rows, table.width)) * (table.weights > 0)
            values[source.variable] = source.value(rows / rows.sum(axis=1, keepdims=True))
        values |= {variable: rng.uniform(1, 2, self.shapes[variable]) for variable in self.scalars}
        free = layout.continuous.declared_start + rng.uniform(0, 0.3, len(network.program.free))
        for variable, slots in self.parameters.items():
            values[variable] = layout.continuous.values_at(free[None], slots)[0]
        inputs = dict(self.gradients.known)
        for name in self.gradients.values:
            inputs[name] = inputs[name] + rng.uniform(0, 0.3, inputs[name].shape)
        values |= {v: self.gradients.values[v.name](inputs)[0] for v in self.by_gradient}
        for variable, own in zip(self.latent, network.latent, strict=True):
            values[variable] = rng.integers(own.width, size=own.shape).astype(variable.dtype)
        return values

    def set_inputs(self, chain: Chain, outside: Mapping[Variable, Array]) -> None:
        """Give a chain new values of the outside variables."""
        named = {variable.name: value for variable, value in outside.items()}
        self.gradients.given.inform(chain, self.gradients.known | named)
        chain.refresh()

    def stand_ins(self) -> dict[Variable, Array]:
        """The data, and zeros for expressions that read only the shapes of the free variables."""
        zeros = {v: np.broadcast_to(np.zeros((), v.dtype), s) for v, s in self.shapes.items()}
        return self.model.known() | zeros | {v: self.start[v] for v in self.roles.outside}
