"""A declared model's free variables, drawn from the trace of its run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._core.parallel import run_tasks
from wordurn._core.seeds import stream
from wordurn._engine.general.chain import FREE, SUMS, table_name
from wordurn._engine.trace import Trace
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.reading.mapped import MappedNetwork, stored_prior
from wordurn._models.declared.sampling.result import Samples

_BLOCK_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Run:
    mapped: MappedNetwork
    trace: Trace

    def assignments(self, chain: int) -> Array:
        return self.trace.assignments(chain, slice(None))

    def counts(self, number: int, chain: int, draws: slice) -> Array:
        table = self.mapped.network.tables[number]
        return self.trace.tables(table_name(number), chain, draws, (table.n_rows, table.width))

    def samples(self, wanted: Collection[Variable], cores: int | None) -> Samples:
        mapped, size = self.mapped, (self.trace.settings.chains, self.trace.n_draws)
        values: dict[Variable, Array] = {
            v: np.empty((*size, *mapped.shapes[v]), np.int32 if v in mapped.latent else float)
            for v in wanted
        }
        run_tasks(lambda chain: self._fill(chain, values), range(size[0]), cores=cores)
        return Samples(values, self.trace)

    def _fill(self, chain: int, values: Mapping[Variable, Array]) -> None:
        """Write one chain's draws, with each collapsed table drawn from its conditional."""
        mapped, trace = self.mapped, self.trace
        network, seed = mapped.network, trace.settings.random_seed
        for number, variable in enumerate(mapped.latent):
            if variable in values:
                z = self.assignments(chain)[:, network.sites(number)]
                values[variable][chain] = z.reshape(len(z), *network.latent[number].shape)
        kept, nothing = trace.draws.values, np.zeros((trace.n_draws, 0))
        free, sums = (kept[name][chain] if name in kept else nothing for name in (FREE, SUMS))
        for variable, slots in mapped.parameters.items():
            if variable in values:
                values[variable][chain] = mapped.layout.continuous.values_at(free, slots)
        for number, (variable, scalars) in enumerate(mapped.scalars.items()):
            if variable in values:
                values[variable][chain] = scalars.draw(stream(seed, "entries", chain, number), sums)
        for variable in filter(values.__contains__, mapped.by_gradient):
            name, shape = mapped.stored_value(variable), mapped.shapes[variable]
            for draw in range(trace.n_draws):
                values[variable][chain, draw] = trace.numbers(name, chain, draw, shape)
        for number, source in mapped.collapsed.items():
            if source.variable not in values:
                continue
            table, rng = (
                network.tables[number],
                stream(seed, f"table {source.variable.name}", chain),
            )
            step = max(_BLOCK_CELLS // max(table.n_rows * table.width, 1), 1)
            for first in range(0, trace.n_draws, step):
                draws = slice(first, first + step)
                posterior = self.counts(number, chain, draws) + self._weights(number, chain, draws)
                values[source.variable][chain, draws] = source.value(draw_dirichlet(rng, posterior))

    def _weights(self, number: int, chain: int, draws: slice) -> Floats:
        """A table's weights, as [draw, row, category] if they depend on parameters."""
        mapped, trace, table = self.mapped, self.trace, self.mapped.network.tables[number]
        if table.slots is not None:
            free = trace.draws.values[FREE][chain, draws]
            return mapped.layout.continuous.values_at(free, table.slots)
        if not table.given:
            return table.weights
        name, shape = stored_prior(number), table.weights.shape
        return np.array([trace.numbers(name, chain, n, shape) for n in range(trace.n_draws)[draws]])
