"""In a true draw, the parameters obey Stein's identity under PyMC's density, given the counts."""

import numpy as np
import pytensor.tensor as pt

from wordurn._core.arrays import Array, Floats
from wordurn._engine.general.network import Network, unreversed
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.coordinates import log_density
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.reading.mapped import MappedNetwork
from wordurn._validation.declared.residuals import FreeValues
from wordurn._validation.lda.breakdown import Line

_STEP = 1e-5


class ParameterScores:
    """The slope g of the log-density has mean zero, and so has 1 + x g."""

    name, unit = "Parameters against PyMC's density", "Stein residual"

    def __init__(self, mapped: MappedNetwork) -> None:
        self._mapped, plain, sources = mapped, mapped.model, mapped.model.sources()
        self._parameters = [v for v in plain.free if v in (*mapped.parameters, *mapped.by_gradient)]
        self._counts = {
            n: pt.tensor(shape=(*s.shape, t.width))
            for n, (s, t) in enumerate(zip(mapped.sources, mapped.network.tables, strict=True))
            if t.varies
        }
        self._densities = [(p, sources(p)) for p in plain.potentials.values()]
        for variable in plain.variables.values():
            is_counted = variable in mapped.discrete or any(
                variable is s.variable for s in mapped.sources
            )
            if not is_counted and (own := sources.parents(variable) | {variable}) & {
                *self._parameters
            }:
                density = log_density(variable, variable, sources) * plain.amounts.get(
                    variable.name, 1
                )
                self._densities.append((density, own))
        for number, n in self._counts.items():
            table = mapped.network.tables[number]
            a = mapped.sources[number].expression(table)
            self._densities.append((_of_counts(a, n, table.collapsed), sources(a)))
        self.lines = [
            Line(variable.name, statistic, max(int(np.prod(mapped.shapes[variable])), 1))
            for variable in self._parameters
            for statistic in ("location", "spread")
        ]

    def __call__(self, values: FreeValues) -> Floats:
        mapped, network = self._mapped, self._mapped.network
        known = mapped.model.known() | {mapped.model.variables[n]: v for n, v in values.items()}
        z = np.concatenate([values[own.name].ravel() for own in network.latent])
        known |= {
            n: _counted(network, number, z).reshape(n.type.shape)
            for number, n in self._counts.items()
        }
        return np.concatenate([self._scores(variable, known) for variable in self._parameters])

    def _scores(self, variable: Variable, known: dict[Variable, Array]) -> list[float]:
        """By central differences, in PyMC's own unbounded coordinates."""
        transform, inputs = self._mapped.model.transforms.get(variable.name), variable.owner.inputs
        start = known[variable]
        if transform is not None:
            start = graph.evaluate(transform.forward(pt.constant(start), *inputs), dict(known))
        x = pt.tensor(shape=np.shape(start))
        value = x if transform is None else transform.backward(x, *inputs)
        densities = [density for density, own in self._densities if variable in own]
        if transform is not None:
            densities.append(transform.log_jac_det(x, *inputs))

        def height(place: Floats) -> float:
            point = known | {x: np.asarray(place)}
            point[variable] = graph.evaluate(value, point)
            with np.errstate(all="ignore"):
                return float(sum(np.sum(graph.evaluate(density, point)) for density in densities))

        location, spread = (
            (height(start + _STEP * way) - height(start - _STEP * way)) / (2 * _STEP)
            for way in (1, start)
        )
        return [location, spread + np.size(start)]


def _of_counts(weights: Variable, n: Variable, is_collapsed: bool) -> Variable:
    """The log-probability of a table's counts, under its concentration or its probabilities."""
    used = pt.where(n > 0, weights, 1)
    if not is_collapsed:
        return n * pt.log(used)
    total = weights.sum(axis=-1)
    cells = (pt.gammaln(used + n) - pt.gammaln(used)).sum(axis=-1)
    return cells - pt.gammaln(total + n.sum(axis=-1)) + pt.gammaln(total)


def _counted(network: Network, number: int, z: Array) -> Floats:
    table, first = network.tables[number], network.first_rows[number]
    counts = np.zeros(table.n_rows * table.width)
    for place, own in enumerate(network.variables):
        rows = own.current_rows(z)
        values = z[network.sites(place)] if own.observed is None else own.observed
        cells = (unreversed(rows) - first) * table.width + np.where(
            rows < 0, table.width - 1 - values, values
        )
        inside = network.table_of(rows) == number
        amounts = None if own.amounts is None else own.amounts[inside]
        counts += np.bincount(cells[inside], amounts, len(counts))
    return counts
