"""A model as the general sampler sees it: tables, and discrete variables that draw from their rows.

Rows are numbered through all tables in order. Each element of a discrete variable is a *site*;
latent sites are numbered through all latent variables in order. Whatever else the density holds is
on a tape, which latent sites reach through *terms*.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._engine.general.tape import Program

NO_PARENT = -1
# A weight that depends on parameters is kept above this, so that products cannot underflow.
SMALLEST_LEARNED = 1e-100


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of Dirichlet concentrations if `collapsed`, and otherwise of probabilities.

    `weights` has a single row if all rows are equal. If they depend on parameters, `slots` says
    where the tape computes them, and `derived` where it computes each row's sum or, for
    probabilities, each logarithm. Weights that are `given` are set from outside instead.
    A concentration of zero leaves its category out of the row.
    """

    name: str
    n_rows: int
    weights: Floats
    collapsed: bool
    slots: Array | None = None
    derived: Array | None = None
    given: bool = False

    @property
    def varies(self) -> bool:
        return self.given or self.slots is not None

    @property
    def width(self) -> int:
        return int(self.weights.shape[1])


@dataclass(frozen=True)
class TablePlace:
    """Where a table's counts and weights start, and whether its columns are contiguous."""

    cell: int
    prior: int
    by_column: bool

    def offsets(self, n_rows: int, width: int) -> Array:
        """Row × category: how far each entry lies from the start."""
        return np.arange(n_rows * width).reshape(
            n_rows, width, order="F" if self.by_column else "C"
        )


@dataclass(frozen=True, eq=False)
class Lookup:
    """Element `e` takes the entry `rows[pattern[e], value of parents[0, e], ...]`.

    Under `NO_PARENT`, the entry does not depend on that parent. A term's entry is a pair of the
    tape.
    """

    name: str
    rows: Array
    pattern: Array
    parents: Array

    @property
    def size(self) -> int:
        return len(self.pattern)

    def current_rows(self, state: Array) -> Array:
        """The entry of each element, given the values of the latent sites."""
        values = (np.where(sites == NO_PARENT, 0, state[sites]) for sites in self.parents)
        return np.asarray(self.rows[(self.pattern, *values)])


@dataclass(frozen=True, eq=False)
class Discrete(Lookup):
    """Each element draws from the row that is its entry, or `~r` for row `r` in reverse.

    An element stands for `amounts` equal draws, or for one. A latent one that stands for none is
    left out of the model.
    """

    shape: tuple[int, ...]
    width: int
    observed: Array | None = None
    amounts: Array | None = None


def unreversed(rows: Array) -> Array:
    return np.where(rows < 0, ~rows, rows)


@dataclass(frozen=True, eq=False)
class ParentRows:
    """A Dirichlet on the tape that is only the mean of some tables. Its *shares* are its cells."""

    name: str
    free: Array  # [row, category]: the slots of its coordinates
    priors: Array  # Likewise, of its concentration.
    links: Array  # [the slot of a table's concentration or the share in it, link]


@dataclass(frozen=True, eq=False)
class Network:
    tables: tuple[Table, ...]
    latent: tuple[Discrete, ...]
    observed: tuple[Discrete, ...]
    terms: tuple[Lookup, ...]
    program: Program
    parents: tuple[ParentRows, ...] = ()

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
