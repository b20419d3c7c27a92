"""A numerical check that a network is the declared model, on top of the reader's whitelist."""

import numpy as np

from wordurn._core.arrays import Array
from wordurn._engine.general.replay import replay_all
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.families import BERNOULLI, UNIFORM, family, parameters
from wordurn._models.declared.declaration.refusal import Refusal, Variable, reading
from wordurn._models.declared.reading.mapped import MappedNetwork

_MOST_CELLS = 1_000_000
_TRIALS = 2


def _misread(what: str) -> Refusal:
    return Refusal(
        f"wordurn's reading of {what} differs from PyTensor's. This is a fault in wordurn; "
        "another spelling of the model may avoid it."
    )


def check_against_graph(mapped: MappedNetwork, outside: dict[Variable, Array]) -> None:
    """At random states, the network's rows and densities must be those that PyTensor computes."""
    network, rng = mapped.network, np.random.default_rng(0)
    cells = [table.n_rows * table.width for table in network.tables]
    cells += [variable.size * variable.width for variable in network.variables]
    if sum(cells) + len(network.program.code) > _MOST_CELLS:
        return
    for _ in range(_TRIALS):
        values = outside | mapped.model.known() | mapped.start
        tables = [table.weights for table in network.tables]
        for number, source in mapped.collapsed.items():
            table = network.tables[number]
            tables[number] = rng.dirichlet(np.ones(table.width), table.n_rows) * (table.weights > 0)
            values[source.variable] = source.value(tables[number])
        state = np.zeros(network.n_latent, np.int64)
        for number, (variable, latent) in enumerate(
            zip(mapped.latent, network.latent, strict=True)
        ):
            state[network.sites(number)] = drawn = rng.integers(latent.width, size=latent.size)
            values[variable] = drawn.reshape(latent.shape).astype(variable.dtype)
            if variable.name in mapped.model.earlier:
                values[mapped.model.earlier[variable.name][0]] = values[variable]
        for variable, discrete in zip(mapped.discrete, network.variables, strict=True):
            if family(variable) == UNIFORM:
                continue
            rows = discrete.current_rows(state).reshape(*discrete.shape, 1)
            found = network.cells(tables, rows, np.arange(discrete.width))
            if family(variable) == BERNOULLI:
                found = found[..., 1]
            if not np.allclose(found, graph.evaluate(parameters(variable)[0], values)):
                raise _misread(variable.name)
        if mapped.densities and not mapped.scalars:
            _check_densities(mapped, state, values)


def _check_densities(mapped: MappedNetwork, state: Array, values: dict[Variable, Array]) -> None:
    taped = replay_all(mapped.layout.continuous.tape_arrays(state)) - mapped.model.log_constant
    if np.isfinite(taped):
        with reading("the model's density"):
            declared = sum(np.sum(graph.evaluate(density, values)) for density in mapped.densities)
        if not np.isclose(taped, declared):
            raise _misread("the continuous densities")
