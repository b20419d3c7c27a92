"""In a true draw, each latent site follows its conditional given all the others.

So any function of its value and the rest, less that function's mean under the conditional, has mean
zero. The counting here is plain, one draw at a time, and shares nothing with the kernel's.
"""

import math

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled
from wordurn._engine.general.chain import Chain
from wordurn._engine.general.replay import term_gains
from wordurn._models.declared.reading.mapped import MappedNetwork
from wordurn._models.declared.topics.holding import holding
from wordurn._validation.lda.breakdown import Line

type FreeValues = dict[str, Array]  # Of every free variable, by name.

_PARTS = 4
_LOG = "log-probability of its value"


class LatentResiduals:
    """The functions are the log-probability, and its derivative in each table's concentration."""

    name, unit = "Each token's topic given the rest", "nats a token"

    def __init__(self, mapped: MappedNetwork, values: FreeValues) -> None:
        self._parameters = [variable.name for variable in (*mapped.parameters, *mapped.by_gradient)]
        self._held = held = holding(mapped.model, {name: values[name] for name in self._parameters})
        tables, self.lines = held.network.tables, list[Line]()
        slopes = [f"its derivative in {tables[n].name}'s log concentration" for n in held.collapsed]
        for own in held.network.latent:
            self.lines += [Line(f"all of {own.name}", each, own.size) for each in (_LOG, *slopes)]
            parts = enumerate(_parts(own.size), start=1)
            self.lines += [Line(f"part {n} of {own.name}", _LOG, len(part)) for n, part in parts]
            self.lines += [Line(f"{own.name} = {k}", "share", own.size) for k in range(own.width)]

    def __call__(self, values: FreeValues) -> Floats:
        held, network, links = self._held, self._held.network, self._held.layout.links
        found: list[Floats] = []
        z = np.concatenate([values[own.name].ravel() for own in network.latent])
        chain, variables = Chain(held.layout, z), held.model.variables
        held.set_inputs(chain, {variables[name]: values[name] for name in self._parameters})
        lookup = np.concatenate([own.rows.ravel() for own in network.variables])
        draws = lookup, links.positions(z), chain.arrays.state, held.layout.amounts
        for number, own in enumerate(network.latent):
            sites, gains = network.sites(number), np.zeros((own.size, own.width))
            if network.terms:
                gains = term_gains(chain.tape, z[sites], sites.start, own.width)
            by_site, by_value = np.zeros((own.size, 1 + len(held.collapsed))), np.zeros(own.width)
            family = links.first_edges, links.edges
            _add_residuals(self._rows(chain), draws, family, sites.start, gains, by_site, by_value)
            by_part = np.array([by_site[part, 0].sum() for part in _parts(own.size)])
            found += [by_site.sum(axis=0), by_part, by_value]
        return np.concatenate(found)

    def _rows(self, chain: Chain) -> tuple[Array, ...]:
        """Each row's first cell, width, sum, and statistic if it is counted; then the weights."""
        held, tables = self._held, self._held.network.tables
        weights = [
            np.broadcast_to(held.layout.weights_in(n, chain.arrays.priors), (t.n_rows, t.width))
            for n, t in enumerate(tables)
        ]
        sizes, places = [table.n_rows for table in tables], np.zeros(len(tables), int)
        places[list(held.collapsed)] = 1 + np.arange(len(held.collapsed))
        widths = np.repeat([table.width for table in tables], sizes)
        sums = np.concatenate([own.sum(axis=1) for own in weights])
        cells = np.concatenate([own.ravel() for own in weights])
        return np.cumsum(widths) - widths, widths, sums, np.repeat(places, sizes), cells


def _parts(size: int) -> list[Array]:
    return np.array_split(np.arange(size), _PARTS) if size >= 100 * _PARTS else []


@compiled
def _add_residuals(
    rows: tuple[Array, ...],
    draws: tuple[Array, ...],
    family: tuple[Array, Array],
    first: int,
    gains: Floats,
    by_site: Floats,
    by_value: Floats,
) -> None:
    """`gains` are the log-densities that each site's values add, besides those of their draws."""
    (starts, widths, sums, statistics, weights), (first_edges, edges) = rows, family
    lookup, positions, state, amounts = draws
    counts, totals = np.zeros(len(weights)), np.zeros(len(sums))
    found = np.zeros((len(by_value), by_site.shape[1]))

    def count(element: int, shift: int, value: int, change: int, scores: Floats) -> None:
        row = lookup[positions[element] + shift]
        if row < 0:
            row, value = ~row, widths[~row] - 1 - value
        cell, statistic = starts[row] + value, statistics[row]
        for _ in range(amounts[element]):
            if change > 0:
                above, below = counts[cell] + weights[cell], totals[row] + sums[row]
                scores[0] += math.log(above / below)
                if statistic and above:
                    scores[statistic] += weights[cell] / above - sums[row] / below
            if statistic:
                counts[cell] += change
                totals[row] += change

    def count_family(site: int, value: int, change: int, scores: Floats) -> None:
        count(site, 0, value, change, scores)
        for edge in range(first_edges[site], first_edges[site + 1]):
            child = edges[edge, 0]
            count(child, edges[edge, 1] * (value - state[site]), state[child], change, scores)

    for element in range(len(state)):
        count(element, 0, state[element], 1, found[0])
    for place in range(len(gains)):
        site, own = first + place, state[first + place]
        count_family(site, own, -1, found[0])
        found[:] = 0
        for value in range(len(by_value)):
            found[value, 0] = gains[place, value]
            count_family(site, value, 1, found[value])
            count_family(site, value, -1, found[value])
        chances = np.exp(found[:, 0] - found[:, 0].max())
        chances /= chances.sum()
        for value in range(len(by_value)):
            by_value[value] -= chances[value]
            for column in range(found.shape[1] if chances[value] else 0):
                by_site[place, column] += chances[value] * (
                    found[own, column] - found[value, column]
                )
        by_value[own] += 1
        count_family(site, own, 1, found[0])
