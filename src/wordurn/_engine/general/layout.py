"""Lay a network out in the flat arrays that the kernel reads."""

from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._engine.general.continuous import TapeLayout
from wordurn._engine.general.counting import (
    CELL,
    CELL_STEP,
    COUNTED,
    FIELDS,
    PRIOR,
    PRIOR_STEP,
    SUPPORT_START,
    SUPPORT_STOP,
    TOTAL,
    Arrays,
)
from wordurn._engine.general.linking import Dependents
from wordurn._engine.general.network import Discrete, Network, Table, TablePlace
from wordurn._engine.general.schedule import choose_methods, column_major_tables
from wordurn._engine.quads import QUAD

_INDEX_LIMIT = 2**31 - 1


class Layout:
    """The arrays that all chains of a network share."""

    def __init__(self, network: Network) -> None:
        self.network = network
        by_column = column_major_tables(network)
        self.widest = max((variable.width for variable in network.latent), default=0) + QUAD
        self.places: list[TablePlace] = []
        # The first cells stay zero: they are the counts of every fixed row.
        cell, prior = self.widest, 0
        for number, table in enumerate(network.tables):
            self.places.append(
                TablePlace(cell if table.collapsed else 0, prior, number in by_column)
            )
            if table.collapsed:
                cell += table.n_rows * table.width
            prior += table.weights.size
        self.n_cells, self.n_rows = cell + QUAD, int(network.first_rows[-1])
        n_lookups = sum(each.rows.size for each in network.variables + network.terms)
        n_edges = sum(each.parents.size for each in network.variables + network.terms)
        n_draws = sum(v.size if v.amounts is None else v.amounts.sum() for v in network.variables)
        sizes = (self.n_cells, prior, n_lookups, n_edges, n_draws)
        if max(sizes) > _INDEX_LIMIT:
            raise InputError(
                f"The model has {max(sizes):,} cells or values, and the limit is {_INDEX_LIMIT:,}."
            )
        self.priors, self.prior_totals = np.zeros(prior + QUAD), np.ones(self.n_rows + QUAD)
        self._set_weights()
        self._index_rows()
        self.links = Dependents(network.variables, network.n_latent)
        self.methods = choose_methods(network, by_column)
        self.continuous = TapeLayout(network, self.places, len(self.priors))
        amounts = (np.ones(v.size) if v.amounts is None else v.amounts for v in network.variables)
        self.amounts = np.concatenate([[], *amounts]).astype(np.int32)
        self.work = int(network.first_sites[-1]) * self.widest

    def _set_weights(self) -> None:
        least, most = 1.0, 1.0
        for number, table in enumerate(self.network.tables):
            rows = slice(*self.network.first_rows[number : number + 2])
            self.weights_in(number, self.priors)[:] = table.weights
            self.prior_totals[rows] = table.weights.sum(axis=1) if table.collapsed else 1
            least = min(least, table.weights.min(where=table.weights > 0, initial=1))
            most = self.prior_totals[rows].max(initial=most)
        self.extremes = np.array([least, most])

    def _index_rows(self) -> None:
        records = np.zeros((self.n_rows, FIELDS), np.int32)
        records[:, TOTAL] = np.arange(self.n_rows)
        widths = np.zeros(self.n_rows, np.int32)
        supports, n_support = [np.arange(self.widest)], self.widest
        drawn_from = set().union(*map(self.network.tables_of, self.network.latent))
        for number, (table, place) in enumerate(zip(self.network.tables, self.places, strict=True)):
            rows = slice(*self.network.first_rows[number : number + 2])
            _address(records[rows], table, place)
            records[rows, SUPPORT_STOP] = widths[rows] = table.width
            if number in drawn_from and not table.varies and not table.weights.all():
                lengths = np.count_nonzero(table.weights, axis=1)
                records[rows, SUPPORT_STOP] = n_support + np.cumsum(lengths)
                records[rows, SUPPORT_START] = records[rows, SUPPORT_STOP] - lengths
                supports.append(np.nonzero(table.weights)[1])
                n_support += len(supports[-1])
        lookup = np.concatenate([[], *(v.rows.ravel() for v in self.network.variables)])
        if (lookup < 0).any():
            mirrored = records.copy()
            for field, step in (
                (CELL, CELL_STEP),
                (PRIOR, PRIOR_STEP),
            ):
                mirrored[:, field] += (widths - 1) * records[:, step]
                mirrored[:, step] *= -1
            mirrored[:, SUPPORT_START], mirrored[:, SUPPORT_STOP] = 0, widths
            records = np.concatenate([records, mirrored])
            lookup = np.where(lookup < 0, self.n_rows - 1 - lookup, lookup)
        self.rows, self.lookup = records, lookup.astype(np.int32)
        self.support = np.concatenate(supports).astype(np.int32)

    @cached_property
    def users(self) -> list[set[int]]:
        """For each variable, the tables that it draws from."""
        return list(map(self.network.tables_of, self.network.variables))

    def weights_in(self, number: int, priors: Floats) -> Floats:
        """A view of a table's rows × categories, in an array that is laid out as the priors are."""
        weights, place = self.network.tables[number].weights, self.places[number]
        flat = priors[place.prior : place.prior + weights.size]
        return flat.reshape(weights.shape, order="F" if place.by_column else "C")

    def knows_support(self, variable: Discrete) -> bool:
        """Whether the rows' records list the values that a latent variable can take."""
        tables = (self.network.tables[n] for n in self.network.tables_of(variable))
        return bool((variable.rows >= 0).all()) and not any(table.varies for table in tables)

    def arrays(self, latent: Array) -> Arrays:
        """A chain whose latent sites have the given values. It awaits `sweeping.refresh`."""
        observed = (variable.observed for variable in self.network.observed)
        state = np.concatenate([latent, *(v for v in observed if v is not None)]).astype(np.int32)
        varies = any(table.varies for table in self.network.tables)
        return Arrays(
            rows=self.rows,
            lookup=self.lookup,
            support=self.support,
            first_edges=self.links.first_edges,
            edges=self.links.edges,
            methods=self.methods,
            amounts=self.amounts,
            extremes=self.extremes.copy(),
            widest=np.array([self.widest]),
            masks=np.repeat([1.0, 0.0], [self.widest, QUAD]),
            holes=np.repeat([1.0, 0.0, 1.0], [self.widest, 1, self.widest]),
            priors=self.priors.copy() if varies else self.priors,
            prior_totals=self.prior_totals.copy() if varies else self.prior_totals,
            state=state,
            positions=self.links.positions(state),
            counts=np.zeros(self.n_cells, np.int32),
            totals=np.zeros(self.n_rows + QUAD, np.int32),
            weights=np.zeros(self.widest),
            logs=np.zeros(self.widest),
            inverses=np.zeros(self.widest),
            candidates=np.zeros(FIELDS * self.widest, np.int32),
            repeats=np.zeros(2 * np.diff(self.links.first_edges).max(initial=0), np.int32),
        )

    def table(self, number: int, counts: Array) -> Array:
        """A collapsed table, as (..., row, category), from (..., cell) counts."""
        table, place = self.network.tables[number], self.places[number]
        cells = counts[..., place.cell : place.cell + table.n_rows * table.width]
        if place.by_column:
            cells = cells.reshape(*counts.shape[:-1], table.width, table.n_rows).swapaxes(-1, -2)
        return cells.reshape(*counts.shape[:-1], table.n_rows, table.width)


def _address(records: Array, table: Table, place: TablePlace) -> None:
    row_step, value_step = (1, table.n_rows) if place.by_column else (table.width, 1)
    offsets = np.arange(table.n_rows) * row_step
    if table.collapsed:
        records[:, CELL], records[:, CELL_STEP] = place.cell + offsets, value_step
        records[:, COUNTED] = 1
    if len(table.weights) > 1:
        records[:, PRIOR], records[:, PRIOR_STEP] = (
            place.prior + offsets,
            value_step,
        )
    else:
        # Reading a symmetric prior from one place keeps it in the cache.
        weights = table.weights if table.slots is None else table.slots
        symmetric = place.by_column and not table.given and np.ptp(weights) == 0
        records[:, PRIOR], records[:, PRIOR_STEP] = place.prior, not symmetric
