"""One chain of the general kernel, and that kernel as a move."""

from collections.abc import Callable

import numpy as np

from wordurn._core.arrays import Array, Floats, Named
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.sweeping import Kept, Timing, refresh, sweep
from wordurn._engine.moves import Cells, Move, State, Sweeps
from wordurn._engine.packing import pack_tables
from wordurn._engine.trace import Draws

# A chain's parameters are their free coordinates and the steps of their slices. A draw also keeps
# the sums of any Gamma and Normal tables.
FREE, STEPS, SUMS = "free", "steps", "sums"


class Chain:
    def __init__(self, layout: Layout, latent: Array, free: Floats | None = None) -> None:
        self.layout, self.program = layout, layout.network.program
        self.arrays = layout.arrays(latent)
        self.tape = layout.continuous.tape_arrays(latent)
        self.slices = layout.continuous.slice_arrays()
        if free is not None:
            self.tape.values[self.program.free] = free
        self.initial_lp = self.refresh()

    @property
    def latent(self) -> Array:
        return np.asarray(self.arrays.state[: self.layout.network.n_latent])

    def refresh(self) -> float:
        """Catch up with inputs that were set on the tape. Returns the log-density."""
        return refresh(self.arrays, self.tape, self.slices)

    def advance(self, keys: Array, *, keep: int = 0, done: int = 0, tune: int = 0) -> Kept:
        """Sweep once for each key, and keep `keep` evenly spaced draws that end with the last."""
        layout, reported = self.layout, self.program.reported
        kept = Kept(
            np.empty((keep, layout.network.n_latent), np.int32),
            np.empty((keep, layout.n_cells), np.int32),
            np.empty((keep, len(reported))),
            np.empty(keep),
        )
        timing = Timing(layout.continuous.period(layout.work), tune)
        sweep(self.arrays, self.tape, self.slices, timing, done, keys, reported, kept)
        return kept

    def concentration(self, number: int) -> Floats:
        """A collapsed table's conditional, as (row, category)."""
        table = self.layout.network.tables[number]
        weights = table.weights if table.slots is None else self.tape.values[table.slots]
        return np.asarray(self.layout.table(number, self.arrays.counts) + weights)

    def current(self) -> Kept:
        """The present state, as one draw."""
        lp, reported = self.refresh(), self.tape.values[self.program.reported]
        return Kept(self.latent[None], self.arrays.counts[None], reported[None], np.array([lp]))


def random_keys(rng: np.random.Generator, sweeps: int) -> Array:
    return rng.integers(2**64, size=sweeps, dtype=np.uint64)


def table_name(number: int) -> str:
    """Users' own names may hold characters that a file cannot."""
    return f"table_{number}"


type Summary = Callable[[Kept], tuple[Named, Named]]  # More count tables and values, by draw.


class GeneralKernel(Move):
    """Sweeps one chain of any network. It holds the counts, so it is also their `CountTables`.

    The parameters move inside the compiled sweep, since a sweep of a toy takes a microsecond.
    """

    def __init__(
        self, layout: Layout, rng: np.random.Generator, tune: int, summary: Summary | None = None
    ) -> None:
        """Sweep n takes the nth number that `rng` has yet to give."""
        self._layout, self._rng, self._origin = layout, rng, rng.bit_generator.state
        self._tune, self._summary = tune, summary
        tables = enumerate(layout.network.tables)
        self._numbers = {table_name(number): number for number, table in tables if table.collapsed}

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        values = state.values
        if state.changed:
            self._chain = Chain(self._layout, state.z[:, 0], values[FREE][0] if values else None)
            self._chain.slices.widths[:] = values[STEPS][0] if values else 1
        chain = self._chain
        self._rng.bit_generator.state = self._origin
        self._rng.bit_generator.advance(sweeps.first)  # type: ignore[attr-defined]
        keys, keep = random_keys(self._rng, sweeps.length), len(sweeps.snapshots)
        self._kept = chain.advance(keys, keep=keep, done=sweeps.first, tune=self._tune)
        sweeps.snapshots[:, :, 0], state.z[:, 0] = self._kept.states, chain.latent
        if values:
            values[FREE][0] = chain.tape.values[chain.program.free]
            values[STEPS][0] = chain.slices.widths
        return {}

    def cells(self, name: str, z: Array) -> Cells:
        table = self._layout.table(self._numbers[name], Chain(self._layout, z).arrays.counts)
        rows, columns = np.nonzero(table)
        return Cells(rows, columns, table[rows, columns])

    def record(self, z: Array, values: Named) -> tuple[Draws, Array]:
        """Follows `advance`, which has already counted any snapshots."""
        kept = self._kept if len(self._kept.lp) else self._chain.current()
        tables = {name: self._layout.table(n, kept.counts) for name, n in self._numbers.items()}
        parts = np.split(kept.reported, [len(self._chain.program.free)], axis=1)
        own = {name: part for name, part in zip((FREE, SUMS), parts, strict=True) if part.size}
        if self._summary is not None:
            more_tables, more_values = self._summary(kept)
            tables, own = tables | more_tables, own | more_values
        spans, packed = {}, [np.empty(0, np.uint8)]
        for name, counts in tables.items():
            own_spans, own_bytes = pack_tables(counts)
            spans[name] = own_spans[None] + sum(map(len, packed))
            packed.append(own_bytes)
        by_chain = {name: array[None].copy() for name, array in own.items()}
        return Draws(spans, by_chain, {"lp": kept.lp[None]}), np.concatenate(packed)
