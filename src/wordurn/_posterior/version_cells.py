"""Read the versions' shares of terms off one state's packed tables and repeats."""

from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled, inlined
from wordurn._engine.generator import GOLDEN, mix
from wordurn._engine.packing import get_cell, skip
from wordurn._posterior.version_shares import TermUrns, draw_shares


class Tree(NamedTuple):
    parents: Array
    ends: Array
    wholes: Floats  # [version, label]
    totals: Array  # [version, label]


@inlined
def _unpack_term(packed: Array, cursor: Array, term: int, out: Array) -> None:
    """Into out[version, label]. The cursor is a byte, and the cells that come before it."""
    out[:] = 0
    n_labels, first, at, passed = out.shape[1], term * out.size, cursor[0], cursor[1]
    while at < len(packed):
        gap, count, after = get_cell(packed, at, len(packed))
        column = passed + gap - first
        if column >= out.size:
            break
        at, passed = after, passed + gap + 1
        if column >= 0:
            out[column // n_labels, column % n_labels] = count
    cursor[0], cursor[1] = at, passed


@inlined
def _count_term(
    tables: Array, repeats: Array, cursors: Array, term: int, parents: Array, out: Array
) -> None:
    """Fill out[own tables, repeats or counts; version; label], for terms that ascend."""
    _unpack_term(tables, cursors[0], term, out[0])
    _unpack_term(repeats, cursors[1], term, out[1])
    for version in range(len(parents)):
        for label in range(out.shape[2]):
            out[2, version, label] = out[0, version, label]
    for version in range(len(parents) - 1, 0, -1):
        for label in range(out.shape[2]):
            out[2, parents[version], label] += out[2, version, label] - out[1, version, label]


@compiled
def chances(
    tables: Array,
    repeats: Array,
    terms: Array,
    versions: Array,
    base: Floats,
    tree: Tree,
) -> Floats:
    parents, _, wholes, totals = tree
    found, cursors = np.empty((3, *totals.shape), np.int32), np.zeros((2, 2), np.int64)
    out, shares = np.zeros(base.shape), np.empty(base.shape[1])
    for pair, term in enumerate(terms):
        if pair == 0 or term != terms[pair - 1]:
            _count_term(tables, repeats, cursors, term, parents, found)
        version, shares[:] = versions[pair], 1.0
        while version >= 0:
            for label in range(len(shares)):
                shares[label] /= totals[version, label] + wholes[version, label]
                out[pair, label] += shares[label] * found[2, version, label]
                shares[label] *= wholes[version, label]
            version = parents[version]
        for label in range(len(shares)):
            out[pair, label] += shares[label] * base[pair, label]
    return out


@compiled
def coefficients(weights: Floats, tree: Tree) -> tuple[Floats, Floats, Floats]:
    """What a table, a repeat and the base each add to a weighted sum of the versions' means."""
    parents, _, wholes, totals = tree
    of_tables, of_repeats = np.empty(weights.shape), np.zeros(weights.shape)
    of_base = np.empty(weights.shape[1])
    for label in range(weights.shape[1]):
        for version in range(len(parents) - 1, -1, -1):
            whole = wholes[version, label]
            own = of_tables[version, label] = weights[version, label] / (
                totals[version, label] + whole
            )
            if version:
                weights[parents[version], label] += own * whole
            else:
                of_base[label] = own * whole
        for version in range(1, len(parents)):
            of_repeats[version, label] = -of_tables[parents[version], label]
            of_tables[version, label] += of_tables[parents[version], label]
    return of_tables, of_repeats, of_base


@compiled
def add_cells(packed: Array, factors: Floats, topics: Array, out: Floats) -> None:
    u, at, term, column = np.uint64, 0, 0, -1
    while at < len(packed):
        gap, count, at = get_cell(packed, at, len(packed))
        term, column = skip(term, column, gap, len(factors))
        if term >= len(out):
            break
        out[u(term), u(topics[u(column)])] += count * factors[u(column)]


@compiled
def draw_cells(
    tables: Array,
    repeats: Array,
    terms: Array,
    labels: Array,
    base: Floats,
    tree: Tree,
    exceptions: float,
    weights: Floats,
    part_of: Array,
    key: np.uint64,
    out: Floats,
) -> None:
    """Add to out[figure, part, cell], by weights[version, label]. The terms ascend.

    The figures are a draw, its mean, and its mean without exceptions.
    """
    parents, size = tree.parents, len(tree.parents) + 1
    is_wanted, is_loose = np.zeros((2, size), np.bool_)
    rests, wholes, plain, drawn, means, chance_loose = np.zeros((6, size))
    own, counts = np.zeros((2, size), np.int64)
    urns = TermUrns(
        parents, tree.ends, own, counts, rests, wholes, drawn, means, chance_loose, is_loose
    )
    found, cursors = np.empty((3, *tree.totals.shape), np.int32), np.zeros((2, 2), np.int64)
    for version in range(len(parents) - 1, -1, -1):
        is_wanted[version] |= weights[version, 0] > 0
        is_wanted[parents[version]] |= is_wanted[version]
    for cell, label in enumerate(labels):
        if cell == 0 or terms[cell] != terms[cell - 1]:
            _count_term(tables, repeats, cursors, terms[cell], parents, found)
        drawn[-1] = means[-1] = plain[-1] = base[cell]
        for version, parent in enumerate(parents):
            own[version], count = found[0, version, label], found[2, version, label]
            total, whole = tree.totals[version, label], tree.wholes[version, label]
            counts[version], rests[version], wholes[version] = count, total - count, whole
            plain[version] = (count + whole * plain[parent]) / (total + whole)
        number = np.uint64(terms[cell] * found.shape[2] + label)
        draw_shares(urns, is_wanted, exceptions, mix(mix(key * GOLDEN) + number * GOLDEN))
        for version, weight in enumerate(weights[:, label]):
            if weight > 0:
                for figure, shares in enumerate((drawn, means, plain)):
                    out[figure, part_of[version], cell] += weight * shares[version]
