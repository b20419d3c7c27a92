"""A count table that every state of a run holds, packed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._engine.packing import add_cells, unpack_cells, unpack_rows
from wordurn._engine.rows import Stretch, find_marks, marks_name, stretches
from wordurn._engine.trace import Trace

_BLOCK_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class CountTable:
    """Rows × the sampler's labels. Methods that take `labels` give topics in their place."""

    trace: Trace
    name: str
    n_rows: int
    n_labels: int

    @property
    def spans(self) -> Array:
        """[chain, draw, start or stop]"""
        return self.trace.draws.spans[self.name]

    def packed(self, chain: int, draw: int) -> Array:
        return np.asarray(self.trace.packed_table(self.name, chain, draw))

    def cells(self, chain: int, draw: int) -> tuple[Array, Array, Array]:
        """The rows, labels and counts of one state's non-zero cells."""
        packed = self.trace.packed_table(self.name, chain, draw)
        return unpack_cells(packed, self.n_rows, self.n_labels)

    def add_up(
        self, chain: int, draws: slice, labels: Array, divisors: Floats, out: Floats
    ) -> None:
        """Add the draws' counts to out[row, topic], each divided by divisors[draw, topic]."""
        spans = self.spans[chain, draws].copy()
        add_cells(self.trace.packed, spans, labels, divisors, out)

    @cached_property
    def _marks(self) -> Array:
        if (recorded := self.trace.draws.values.get(marks_name(self.name))) is not None:
            return recorded
        return find_marks(self.trace.packed, self.spans, self.n_rows, self.n_labels)

    def stretches(self, rows: Array) -> Iterator[Stretch]:
        """Ascending, distinct rows, in parts that can be read apart."""
        return stretches(self.spans, self._marks, np.asarray(rows))

    def blocks(self, rows: Array, labels: Array) -> Iterator[tuple[slice, Array]]:
        """Places among ascending, distinct rows, with their counts[chain, draw, row, topic]."""
        flat = labels.reshape(-1, self.n_labels)
        step = max(_BLOCK_CELLS // flat.size, 1)
        for places, some, cursors in self.stretches(rows):
            for start in range(0, len(some), step):
                block, first = some[start : start + step], places.start + start
                counts = np.zeros((len(flat), len(block), self.n_labels), np.int32)
                unpack_rows(self.trace.packed, cursors, block, self.n_labels, flat, counts)
                shape = *labels.shape[:2], *counts.shape[1:]
                yield slice(first, first + len(block)), counts.reshape(shape)
