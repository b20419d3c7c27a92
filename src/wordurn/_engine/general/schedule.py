"""Choose the fastest exact update for each latent site.

`GENERAL` is right for any site. The others need the site's own table to differ from its
children's, so that its own count cannot change theirs, and no child's row to be reversed:

- `ONE_CHILD`: it has exactly one child.
- `ONE_RUN`: as the site runs through its values, that child also stays put, or runs through
  consecutive rows of a table that is stored by column.
- `MANY_RUNS`: each child has such a run, and any two runs are equal or disjoint.

Of these, only `ONE_RUN` takes a site that has terms, and none a child that stands for many draws.
"""

import numpy as np

from wordurn._core.arrays import Array
from wordurn._engine.general.kernel import GENERAL, MANY_RUNS, ONE_CHILD, ONE_RUN, SKIP
from wordurn._engine.general.network import NO_PARENT, Discrete, Network
from wordurn._engine.quads import QUAD


def column_major_tables(network: Network) -> set[int]:
    """The tables that latent values index and that no latent variable draws from."""
    indexed = (
        network.tables_of(variable) for variable in network.observed if len(variable.parents)
    )
    return set().union(*indexed).difference(*map(network.tables_of, network.latent))


def _lines(
    network: Network, child: Discrete, axis: int, by_column: set[int]
) -> tuple[Array, Array]:
    """For each pattern: does this parent always pick from a run? Or else leave the row alone?"""
    rows = np.moveaxis(child.rows, axis, -1)
    width = rows.shape[-1]
    rows = rows.reshape(len(rows), -1, width)
    table, first = network.table_of(rows[..., 0]), rows[..., 0]
    runs = (np.diff(rows) == 1).all(axis=-1) & (first >= 0) & np.isin(table, list(by_column))
    runs &= table == network.table_of(rows[..., -1])
    aligned = (first - network.first_rows[table]) % width == 0
    still = (np.diff(rows) == 0).all(axis=-1)
    return (runs & aligned).all(axis=1), (runs | still).all(axis=1)


def _is_dense(network: Network, variable: Discrete) -> bool:
    """Whether a pass over all of the values is worth it."""
    tables = [network.tables[number].weights for number in network.tables_of(variable)]
    mostly_possible = all(QUAD * np.count_nonzero(table) > table.size for table in tables)
    return variable.width > 1 and mostly_possible and bool((variable.rows >= 0).all())


def choose_methods(network: Network, by_column: set[int]) -> Array:
    """Runs of latent sites: start, stop, method and number of values."""
    n = network.n_latent
    owners = np.repeat(np.arange(len(network.latent)), [v.size for v in network.latent])
    widths = np.array([variable.width for variable in network.latent], int)[owners]
    counted = [
        {number for number in network.tables_of(variable) if network.tables[number].collapsed}
        for variable in network.variables
    ]
    n_children = np.zeros(n, int)
    entangled, not_a_run, irregular = np.zeros((3, n), bool)
    for child, tables in zip(network.variables, counted, strict=True):
        shares_a_table = np.array([bool(tables & own) for own in counted])
        for axis, parents in enumerate(child.parents, start=1):
            present = parents != NO_PARENT
            sites, patterns = parents[present], child.pattern[present]
            if not len(sites):
                continue
            runs, regular = _lines(network, child, axis, by_column)
            n_children += np.bincount(sites, minlength=n)
            again = (child.parents[: axis - 1, present] == sites).any(axis=0)
            unusual = (child.rows < 0).any() | (
                child.amounts is not None and child.amounts[present] != 1
            )
            entangled[sites[shares_a_table[owners[sites]] | again | unusual]] = True
            not_a_run[sites[~runs[patterns] | (widths[sites] != child.rows.shape[axis])]] = True
            irregular[sites[~regular[patterns]]] = True
    dense = np.array([_is_dense(network, variable) for variable in network.latent], bool)[owners]
    with_one = np.where(dense & ~irregular, ONE_RUN, ONE_CHILD)
    with_many = np.where(dense & ~not_a_run, MANY_RUNS, GENERAL)
    methods = np.where(entangled, GENERAL, np.where(n_children == 1, with_one, with_many))
    for term in network.terms:
        sites = term.parents[term.parents != NO_PARENT]
        methods[sites[methods[sites] != ONE_RUN]] = GENERAL
    for number, variable in enumerate(network.latent):
        if variable.amounts is not None:
            methods[network.sites(number)][variable.amounts == 0] = SKIP
    starts = np.flatnonzero(np.diff(methods, prepend=-1) | np.diff(widths, prepend=-1))
    stops = np.append(starts, n)[1:]
    return np.column_stack([starts, stops, methods[starts], widths[starts]]).astype(np.int64)
