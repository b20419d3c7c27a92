"""Reach some rows of packed tables without reading all those before them.

A table's *marks* say where every STRIDE-th row begins: the bytes, and the cells, that lie before
its first non-zero cell's gap.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats, frozen_bytes
from wordurn._core.jit import compiled
from wordurn._engine.packing import cursors_for, get_cell

STRIDE = 256  # Saved fits hold marks, so this cannot change.


def marks_name(table: str) -> str:
    """The name of a table's marks among a draw's values."""
    return f"{table}_marks"


def n_marks(n_rows: int) -> int:
    return max(n_rows - 1, 0) // STRIDE


def find_marks(packed: Array, spans: Array, n_rows: int, n_columns: int) -> Array:
    """[..., mark, bytes or cells] for spans[..., start or stop]. Row 0 needs none."""
    flat = np.ascontiguousarray(spans).reshape(-1, 2)
    marks = np.empty((len(flat), n_marks(n_rows), 2), np.int64)
    if marks.size:
        _find_marks(frozen_bytes(packed), flat, STRIDE * n_columns, marks)
    return marks.reshape(*spans.shape[:-1], *marks.shape[1:])


class Stretch(NamedTuple):
    """Rows that follow one mark."""

    places: slice  # Among the rows that were asked for.
    rows: Array
    cursors: Array  # For each table, as `cursors_for` gives them.


def stretches(spans: Array, marks: Array, rows: Array) -> Iterator[Stretch]:
    """Split ascending, distinct rows by the mark that they follow."""
    spans = spans.reshape(-1, 2)
    numbers, firsts = np.unique(rows // STRIDE, return_index=True)
    for number, first, last in zip(numbers, firsts, [*firsts[1:], len(rows)], strict=False):
        cursors = cursors_for(spans)
        if number:
            # Compiled code trusts a cursor as an index, and a file may hold anything.
            skipped, cursors[:, 2] = marks[..., number - 1, :].reshape(-1, 2).T
            cursors[:, 0] += np.clip(skipped, 0, spans[:, 1] - spans[:, 0])
        yield Stretch(slice(first, last), np.array(rows[first:last], np.int64), cursors)


@compiled
def _find_marks(packed: Array, spans: Array, step: int, marks: Array) -> None:
    for table in range(len(spans)):
        at, stop, passed = spans[table, 0], spans[table, 1], 0
        for mark in range(marks.shape[1]):
            while at < stop:
                gap, _, after = get_cell(packed, at, stop)
                if passed + gap >= (mark + 1) * step:
                    break
                at, passed = after, passed + gap + 1
            marks[table, mark, 0], marks[table, mark, 1] = at - spans[table, 0], passed


@compiled
def add_rows(
    packed: Array,
    cursors: Array,
    rows: Array,
    labels: Array,
    weights: Floats,
    divisors: Floats,
    out: Floats,
) -> None:
    """Add each table's counts to `out[place of the row, label]`.

    Those of table `t` are scaled by `weights[t, label] / divisors[t, place of the row]`.
    """
    u, n_columns = np.uint64, out.shape[1]
    for table in range(len(cursors)):
        at, stop, passed = cursors[table]
        for place in range(len(rows)):
            first, factor = rows[place] * n_columns, 1 / divisors[table, place]
            while at < stop:
                gap, count, after = get_cell(packed, at, stop)
                column = passed + gap - first
                if column >= n_columns:
                    break
                if column >= 0:
                    label = u(labels[table, u(column)])
                    out[place, label] += count * factor * weights[table, label]
                at, passed = after, passed + gap + 1
