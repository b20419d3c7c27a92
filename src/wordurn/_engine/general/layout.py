"""Lay a network out in the flat arrays that the kernel reads."""

import math
from dataclasses import dataclass

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._engine.general import kernel
from wordurn._engine.general.network import NO_PARENT, Network, Table
from wordurn._engine.general.quads import QUAD
from wordurn._engine.general.schedule import choose_methods, column_major_tables

_INDEX_LIMIT = 2**31 - 1


@dataclass(frozen=True)
class _Place:
    """Where a table's counts and weights start, and whether its columns are contiguous."""

    cell: int
    prior: int
    by_column: bool


class Layout:
    """The arrays that all chains of a network share."""

    def __init__(self, network: Network) -> None:
        self.network = network
        by_column = column_major_tables(network)
        self.widest = max((variable.width for variable in network.latent), default=0) + QUAD
        self.places: list[_Place] = []
        # The first cells stay zero: they are the counts of every fixed row.
        cell, prior = self.widest, 0
        for number, table in enumerate(network.tables):
            self.places.append(_Place(cell if table.collapsed else 0, prior, number in by_column))
            cell += table.n_rows * table.width * table.collapsed
            prior += table.weights.size
        self.n_cells, self.n_rows = cell + QUAD, int(network.first_rows[-1])
        n_lookups = sum(variable.rows.size for variable in network.variables)
        n_edges = sum(variable.parents.size for variable in network.variables)
        sizes = (self.n_cells, prior, n_lookups, n_edges, network.first_sites[-1])
        if max(sizes) > _INDEX_LIMIT:
            raise InputError(
                f"The model has {max(sizes):,} cells or values, and the limit is {_INDEX_LIMIT:,}."
            )
        self.priors, self.prior_totals = np.zeros(prior + QUAD), np.ones(self.n_rows + QUAD)
        self.set_weights([table.weights for table in network.tables])
        self._index_rows()
        self._link_sites()
        self.methods = choose_methods(network, by_column)

    def set_weights(self, weights: list[Floats]) -> None:
        self.weights = weights
        least, most = 1.0, 1.0
        for number, (table, place) in enumerate(zip(self.network.tables, self.places, strict=True)):
            values, rows = weights[number], slice(*self.network.first_rows[number : number + 2])
            flat = values.ravel("F" if place.by_column else "C")
            self.priors[place.prior : place.prior + len(flat)] = flat
            self.prior_totals[rows] = values.sum(axis=1) if table.collapsed else 1
            least = min(least, flat.min(where=flat > 0, initial=1))
            most = self.prior_totals[rows].max(initial=most)
        digits = math.log10(most + self.network.first_sites[-1] + 1) - math.log10(least)
        self.safe_factors = int(280 / digits)

    def _index_rows(self) -> None:
        records = np.zeros((self.n_rows, kernel.FIELDS), np.int32)
        records[:, kernel.TOTAL] = np.arange(self.n_rows)
        widths = np.zeros(self.n_rows, np.int32)
        supports, n_support = [np.arange(self.widest)], self.widest
        drawn_from = set().union(*map(self.network.tables_of, self.network.latent))
        for number, (table, place) in enumerate(zip(self.network.tables, self.places, strict=True)):
            rows = slice(*self.network.first_rows[number : number + 2])
            _address(records[rows], table, place)
            records[rows, kernel.SUPPORT_STOP] = widths[rows] = table.width
            if number in drawn_from and not table.varies and not table.weights.all():
                lengths = np.count_nonzero(table.weights, axis=1)
                records[rows, kernel.SUPPORT_STOP] = n_support + np.cumsum(lengths)
                records[rows, kernel.SUPPORT_START] = records[rows, kernel.SUPPORT_STOP] - lengths
                supports.append(np.nonzero(table.weights)[1])
                n_support += len(supports[-1])
        lookup = np.concatenate([[], *(v.rows.ravel() for v in self.network.variables)])
        if (lookup < 0).any():
            mirrored = records.copy()
            for field, step in ((kernel.CELL, kernel.CELL_STEP), (kernel.PRIOR, kernel.PRIOR_STEP)):
                mirrored[:, field] += (widths - 1) * records[:, step]
                mirrored[:, step] *= -1
            mirrored[:, kernel.SUPPORT_START], mirrored[:, kernel.SUPPORT_STOP] = 0, widths
            records = np.concatenate([records, mirrored])
            lookup = np.where(lookup < 0, self.n_rows - 1 - lookup, lookup)
        self.rows, self.lookup = records, lookup.astype(np.int32)
        self.support = np.concatenate(supports).astype(np.int32)

    def _link_sites(self) -> None:
        """List each latent site's children, once each however often it indexes their row."""
        n_sites = int(self.network.first_sites[-1])
        self.origins = np.zeros(n_sites, np.int32)
        keys, strides, start = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], 0
        for number, variable in enumerate(self.network.variables):
            shape, sites = variable.rows.shape, self.network.sites(number)
            self.origins[sites] = start + variable.pattern * math.prod(shape[1:])
            start += variable.rows.size
            for axis, parents in enumerate(variable.parents, start=1):
                children = np.flatnonzero(parents != NO_PARENT)
                keys.append(parents[children].astype(np.int64) * n_sites + sites.start + children)
                strides.append(np.full(len(children), math.prod(shape[axis + 1 :])))
        pairs, which = np.unique(np.concatenate(keys), return_inverse=True)
        self.edge_parents, children = np.divmod(pairs, n_sites)
        summed = np.bincount(which, np.concatenate(strides))
        self.edges = np.column_stack([children, summed]).astype(np.int32)
        firsts = np.searchsorted(self.edge_parents, np.arange(self.network.n_latent + 1))
        self.first_edges = firsts.astype(np.int32)

    def arrays(self, latent: Array) -> kernel.Arrays:
        """A chain whose latent sites have the given values. Its counts await `kernel.recount`."""
        observed = (variable.observed for variable in self.network.observed)
        state = np.concatenate([latent, *(v for v in observed if v is not None)]).astype(np.int32)
        moves = self.edges[:, 1] * state[self.edge_parents]
        positions = self.origins + np.bincount(self.edges[:, 0], moves, minlength=len(state))
        return kernel.Arrays(
            rows=self.rows,
            lookup=self.lookup,
            support=self.support,
            first_edges=self.first_edges,
            edges=self.edges,
            methods=self.methods,
            priors=self.priors,
            prior_totals=self.prior_totals,
            widest=np.array([self.widest]),
            masks=np.repeat([1.0, 0.0], [self.widest, QUAD]),
            state=state,
            positions=positions.astype(np.int32),
            counts=np.zeros(self.n_cells, np.int32),
            totals=np.zeros(self.n_rows + QUAD, np.int32),
            weights=np.zeros(self.widest),
            logs=np.zeros(self.widest),
            repeats=np.zeros(2 * np.diff(self.first_edges).max(initial=0), np.int32),
        )

    def concentration(self, number: int, counts: Array) -> Floats:
        """A collapsed table's conditional."""
        return self.table(number, counts) + self.weights[number]

    def table(self, number: int, counts: Array) -> Array:
        """A collapsed table, as (..., row, category), from (..., cell) counts."""
        table, place = self.network.tables[number], self.places[number]
        cells = counts[..., place.cell : place.cell + table.n_rows * table.width]
        if place.by_column:
            cells = cells.reshape(*counts.shape[:-1], table.width, table.n_rows).swapaxes(-1, -2)
        return cells.reshape(*counts.shape[:-1], table.n_rows, table.width)


def _address(records: Array, table: Table, place: _Place) -> None:
    row_step, value_step = (1, table.n_rows) if place.by_column else (table.width, 1)
    offsets = np.arange(table.n_rows) * row_step
    if table.collapsed:
        records[:, kernel.CELL], records[:, kernel.CELL_STEP] = place.cell + offsets, value_step
        records[:, kernel.COUNTED] = 1
    if len(table.weights) > 1:
        records[:, kernel.PRIOR], records[:, kernel.PRIOR_STEP] = place.prior + offsets, value_step
    else:
        # Reading a symmetric prior from one place keeps it in the cache.
        symmetric = place.by_column and not table.varies and np.ptp(table.weights) == 0
        records[:, kernel.PRIOR], records[:, kernel.PRIOR_STEP] = place.prior, not symmetric
