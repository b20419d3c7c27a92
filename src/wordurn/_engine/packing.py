"""Count tables as bytes. Saved fits hold this encoding, so it cannot change.

A table is read row by row. Each non-zero cell gives the number `2 * gap + (count > 1)`, where `gap`
counts the zeros since the last one, and then `count` if it is above 1. Numbers are unsigned LEB128.
"""

import math

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled, inlined


def most_packed_bytes(n_tokens: int, n_cells: int) -> int:
    """An upper bound: no number takes more than one byte plus one for each 128 in it."""
    entries = min(n_tokens, n_cells)
    by_sums = 2 * entries + (2 * n_cells + entries + n_tokens) // 128
    return min(by_sums, 12 * entries) + 1


@inlined
def _put(out: Array, at: int, number: int) -> int:
    while number >= 128:
        out[at] = number & 127 | 128
        number >>= 7
        at += 1
    out[at] = number
    return at + 1


@inlined
def put_cell(out: Array, at: int, gap: int, count: int) -> int:
    """Append one cell, and return the next free place."""
    if (2 * gap | count) < 128 and at + 1 < len(out):  # The usual case, without a hard branch.
        out[at], out[at + 1] = 2 * gap + (count > 1), count
        return at + 1 + (count > 1)
    at = _put(out, at, 2 * gap + (count > 1))
    return _put(out, at, count) if count > 1 else at


@inlined
def _get(packed: Array, at: int, stop: int) -> tuple[int, int]:
    number, shift = 0, 0
    while at < stop and shift < 49:
        byte = int(packed[at])
        number |= (byte & 127) << shift
        at += 1
        shift += 7
        if byte < 128:
            break
    return number, at


@inlined
def get_cell(packed: Array, at: int, stop: int) -> tuple[int, int, int]:
    """The gap, the count and the next place."""
    if at + 1 < stop:  # The usual case, without a hard branch.
        first, second = np.int64(packed[np.uint64(at)]), np.int64(packed[np.uint64(at + 1)])
        small = 1 + (first & 1) * (second - 1)
        if (first | small) < 128:
            return int(first >> 1), int(small), int(at + 1 + (first & 1))
    code, at = _get(packed, at, stop)
    count = 1
    if code & 1:
        count, at = _get(packed, at, stop)
    return code >> 1, count, at


@inlined
def skip(row: int, column: int, gap: int, n_columns: int) -> tuple[int, int]:
    """The cell that follows this one after `gap` zeros."""
    column += gap + 1
    wraps = column >= n_columns
    row, column = row + wraps, column - wraps * n_columns
    if column >= n_columns:
        row, column = row + column // n_columns, column % n_columns
    return row, column


@compiled
def add_cells(packed: Array, spans: Array, labels: Array, divisors: Floats, out: Floats) -> None:
    """Add each table `t` to `out[row, label]`, divided by `divisors[t, label]`."""
    u, (n_rows, n_columns) = np.uint64, out.shape
    for table in range(len(spans)):
        at, stop, row, column = spans[table, 0], spans[table, 1], 0, -1
        while at < stop:
            gap, count, at = get_cell(packed, at, stop)
            row, column = skip(row, column, gap, n_columns)
            if row >= n_rows:
                break
            label = u(labels[table, u(column)])
            out[u(row), label] += count / divisors[table, label]


def pack_tables(tables: Array) -> tuple[Array, Array]:
    """The spans and the bytes of counts[table, row, column]."""
    flat = np.ascontiguousarray(tables).reshape(len(tables), math.prod(tables.shape[1:]))
    out = np.empty(
        len(flat) * most_packed_bytes(int(flat.sum(axis=1).max()), flat.shape[1]), np.uint8
    )
    ends = np.zeros(len(flat) + 1, np.int64)
    _pack_flat(flat, out, ends)
    return np.column_stack([ends[:-1], ends[1:]]), out[: ends[-1]]


@compiled
def _pack_flat(tables: Array, out: Array, ends: Array) -> None:
    for table in range(len(tables)):
        at, last = ends[table], -1
        for cell in range(tables.shape[1]):
            if tables[table, cell]:
                at, last = put_cell(out, at, cell - last - 1, tables[table, cell]), cell
        ends[table + 1] = at


@compiled
def unpack_cells(packed: Array, n_rows: int, n_columns: int) -> tuple[Array, Array, Array]:
    """The rows, columns and counts of one table's non-zero cells."""
    cells = np.empty((3, len(packed)), np.int64)
    at, n, row, column = 0, 0, 0, -1
    while at < len(packed):
        gap, count, at = get_cell(packed, at, len(packed))
        row, column = skip(row, column, gap, n_columns)
        if row >= n_rows:
            break
        cells[0, n], cells[1, n], cells[2, n] = row, column, count
        n += 1
    return cells[0, :n], cells[1, :n], cells[2, :n]


def cursors_for(spans: Array) -> Array:
    """Reading positions for `unpack_rows`: next byte, last byte + 1, and cells passed."""
    return np.column_stack([spans, np.zeros(len(spans), np.int64)])


@compiled
def unpack_rows(
    packed: Array, cursors: Array, rows: Array, n_columns: int, destinations: Array, out: Array
) -> None:
    """Read the same ascending rows of many tables, and leave the cursors after the last row.

    Column `k` of table `t` goes to `out[t, :, destinations[t, k]]`, unless that is negative.
    """
    for table in range(len(cursors)):
        at, stop, passed = cursors[table]
        wanted = 0
        while at < stop:
            gap, count, after = get_cell(packed, at, stop)
            cell = passed + gap
            while wanted < len(rows) and cell >= (rows[wanted] + 1) * n_columns:
                wanted += 1
            if wanted == len(rows):
                break
            column = cell - rows[wanted] * n_columns
            if column >= 0 and destinations[table, column] >= 0:
                out[table, wanted, destinations[table, column]] = count
            at, passed = after, cell + 1
        cursors[table, 0], cursors[table, 2] = at, passed
