"""A model as the general sampler sees it: tables, and discrete variables that draw from their rows.

Rows are numbered through all tables in order. Each element of a discrete variable is a *site*;
latent sites are numbered through all latent variables in order.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array, Floats

NO_PARENT = -1


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of Dirichlet concentrations if `collapsed`, and otherwise of probabilities.

    `weights` has a single row if all rows are equal. If `varies`, other weights of the same shape
    may take their place between sweeps.
    """

    name: str
    n_rows: int
    weights: Floats
    collapsed: bool
    varies: bool = False

    @property
    def width(self) -> int:
        return int(self.weights.shape[1])


@dataclass(frozen=True, eq=False)
class Discrete:
    """Element `e` draws from row `rows[pattern[e], value of parents[0, e], ...]`.

    A negative entry `~r` is row `r` with its categories reversed. Under `NO_PARENT`, the row does
    not depend on that parent.
    """

    name: str
    shape: tuple[int, ...]
    width: int
    rows: Array
    pattern: Array
    parents: Array
    observed: Array | None

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def unreversed(rows: Array) -> Array:
    return np.where(rows < 0, ~rows, rows)


@dataclass(frozen=True, eq=False)
class Network:
    tables: tuple[Table, ...]
    latent: tuple[Discrete, ...]
    observed: tuple[Discrete, ...]

    @property
    def variables(self) -> tuple[Discrete, ...]:
        return self.latent + self.observed

    @cached_property
    def first_rows(self) -> Array:
        """Each table's first row, and then the number of rows."""
        return np.cumsum([0, *(table.n_rows for table in self.tables)])

    @cached_property
    def first_sites(self) -> Array:
        """Each variable's first site, and then the number of sites."""
        return np.cumsum([0, *(variable.size for variable in self.variables)])

    @property
    def n_latent(self) -> int:
        return int(self.first_sites[len(self.latent)])

    def sites(self, number: int) -> slice:
        return slice(*self.first_sites[number : number + 2])

    def table_of(self, rows: Array) -> Array:
        return np.searchsorted(self.first_rows, unreversed(rows), side="right") - 1

    def tables_of(self, variable: Discrete) -> set[int]:
        return set(np.unique(self.table_of(variable.rows)).tolist())

    def current_rows(self, variable: Discrete, state: Array) -> Array:
        """The row of each element, given the values of the latent sites."""
        values = (np.where(sites == NO_PARENT, 0, state[sites]) for sites in variable.parents)
        return np.asarray(variable.rows[(variable.pattern, *values)])

    def cells(self, tables: list[Floats], rows: Array, values: Array) -> Floats:
        """Look up `values` in `rows` of one array for each table."""
        rows, values = np.broadcast_arrays(rows, values)
        numbers, found = self.table_of(rows), np.zeros(rows.shape)
        for number in np.unique(numbers):
            table, here = self.tables[number], numbers == number
            columns = np.where(rows[here] < 0, table.width - 1 - values[here], values[here])
            whole = np.broadcast_to(tables[number], (table.n_rows, table.width))
            found[here] = whole[unreversed(rows[here]) - self.first_rows[number], columns]
        return found
