"""One chain of the general kernel, and that kernel as a move."""

from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats, Named
from wordurn._engine.general import kernel
from wordurn._engine.general.layout import Layout
from wordurn._engine.moves import Cells, Move, State, Sweeps
from wordurn._engine.packing import pack_tables
from wordurn._engine.trace import Draws


class Batch(NamedTuple):
    """What one call of the kernel kept: (draw, site), (draw, cell) and (draw,)."""

    states: Array
    counts: Array
    lp: Floats


class Chain:
    def __init__(self, layout: Layout, state: Array, rng: np.random.Generator) -> None:
        self.layout, self.rng = layout, rng
        self.arrays = layout.arrays(state)
        self.initial_lp = kernel.recount(self.arrays)

    def advance(self, sweeps: int, *, keep: int = 0) -> Batch:
        """Sweep, and keep `keep` evenly spaced draws, which end with the last sweep."""
        n_latent = self.layout.network.n_latent
        states = np.empty((keep, n_latent), np.int32)
        counts = np.empty((keep, self.layout.n_cells), np.int32)
        lp, keys = np.empty(keep), self.rng.integers(2**64, size=sweeps, dtype=np.uint64)
        kernel.sweep(self.arrays, self.layout.safe_factors, keys, states, counts, lp)
        return Batch(states, counts, lp)


def table_name(number: int) -> str:
    """Users' own names may hold characters that a file cannot."""
    return f"table_{number}"


class GeneralKernel(Move):
    """Sweeps one chain of any network. It holds the counts, so it is also their `CountTables`."""

    def __init__(self, layout: Layout, rng: np.random.Generator) -> None:
        """Sweep n takes the nth number that `rng` has yet to give."""
        self._layout, self._rng, self._origin = layout, rng, rng.bit_generator.state
        tables = enumerate(layout.network.tables)
        self._numbers = {table_name(number): number for number, table in tables if table.collapsed}

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        if "z" in state.changed:
            self._chain = Chain(self._layout, state.z[:, 0], self._rng)
        self._rng.bit_generator.state = self._origin
        self._rng.bit_generator.advance(sweeps.first)  # type: ignore[attr-defined]
        self._kept = self._chain.advance(sweeps.length, keep=len(sweeps.snapshots))
        sweeps.snapshots[:, :, 0] = self._kept.states
        state.z[:, 0] = self._chain.arrays.state[: len(state.z)]
        return {}

    def cells(self, name: str, z: Array) -> Cells:
        counts = Chain(self._layout, z, self._rng).arrays.counts
        table = self._layout.table(self._numbers[name], counts)
        rows, columns = np.nonzero(table)
        return Cells(rows, columns, table[rows, columns])

    def record(self, z: Array, values: Named) -> tuple[Draws, Array]:
        """Follows `advance`, which has already counted any snapshots."""
        _, counts, lp = self._kept
        if not len(lp):
            lp = np.array([kernel.recount(self._chain.arrays)])
            counts = self._chain.arrays.counts[None]
        spans, parts = {}, [np.empty(0, np.uint8)]
        for name, number in self._numbers.items():
            own_spans, packed = pack_tables(self._layout.table(number, counts))
            spans[name] = own_spans[None] + sum(map(len, parts))
            parts.append(packed)
        return Draws(spans, {}, {"lp": lp[None]}), np.concatenate(parts)
