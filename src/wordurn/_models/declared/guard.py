"""A numerical check that a plan is the declared model, on top of the reader's whitelist."""

import numpy as np

from wordurn._core.arrays import Array
from wordurn._models.declared import graph
from wordurn._models.declared.families import BERNOULLI, UNIFORM, family, parameters
from wordurn._models.declared.reading import Plan
from wordurn._models.declared.refusal import Refusal, Variable

_MOST_CELLS = 1_000_000
_TRIALS = 2


def check_against_graph(plan: Plan, outside: dict[Variable, Array]) -> None:
    """At random states, the plan's rows must be the probabilities that PyTensor computes."""
    network, rng = plan.network, np.random.default_rng(0)
    cells = [table.n_rows * table.width for table in network.tables]
    if sum(cells) + sum(v.size * v.width for v in network.variables) > _MOST_CELLS:
        return
    for _ in range(_TRIALS):
        values = outside | plan.data
        tables = [table.weights for table in network.tables]
        for number, source in plan.collapsed.items():
            table = network.tables[number]
            tables[number] = rng.dirichlet(np.ones(table.width), table.n_rows)
            values[source.variable] = source.value(tables[number])
        state = np.zeros(network.n_latent, np.int64)
        for number, (variable, latent) in enumerate(zip(plan.latent, network.latent, strict=True)):
            state[network.sites(number)] = drawn = rng.integers(latent.width, size=latent.size)
            values[variable] = drawn.reshape(latent.shape).astype(variable.dtype)
        for variable, discrete in zip(plan.discrete, network.variables, strict=True):
            if family(variable) == UNIFORM:
                continue
            rows = network.current_rows(discrete, state).reshape(*discrete.shape, 1)
            planned = network.cells(tables, rows, np.arange(discrete.width))
            if family(variable) == BERNOULLI:
                planned = planned[..., 1]
            if not np.allclose(planned, graph.evaluate(parameters(variable)[0], values)):
                raise Refusal(
                    f"wordurn's reading of {variable.name} differs from PyTensor's. This is a "
                    "fault in wordurn; another spelling of its probabilities may avoid it."
                )
