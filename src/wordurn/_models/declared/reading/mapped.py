"""A network, and the way from its parts back to the variables that were declared."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._engine.general.chain import Chain
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.network import Network
from wordurn._models.declared.declaration.plain import PlainModel
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.declaration.roles import VariableRoles
from wordurn._models.declared.declaration.scalars import ScalarTable
from wordurn._models.declared.gradients.parameters import BlockParameters
from wordurn._models.declared.reading.tables import TableSource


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
    start: dict[Variable, Array]  # the parameters and their coordinates, as declared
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

    def weights(self, number: int, free: Floats) -> Floats:
        """A table's weights, as [draw, row, category] if they depend on free[draw, coordinate]."""
        table = self.network.tables[number]
        if table.slots is None:
            return table.weights
        return self.layout.continuous.values_at(free, table.slots)

    def set_inputs(self, chain: Chain, outside: Mapping[Variable, Array]) -> None:
        """Give a chain new values of the outside variables."""
        named = {variable.name: value for variable, value in outside.items()}
        self.gradients.given.inform(chain, self.gradients.known | named)
        chain.refresh()

    def stand_ins(self) -> dict[Variable, Array]:
        """The data, and zeros for expressions that read only the shapes of the free variables."""
        zeros = {v: np.broadcast_to(np.zeros((), v.dtype), s) for v, s in self.shapes.items()}
        return self.model.known() | zeros
