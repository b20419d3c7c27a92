"""One chain of the general kernel, and that kernel as a move."""

from collections.abc import Callable

import numpy as np

from wordurn._core.arrays import Array, Floats, Named
from wordurn._engine.general.counting import count_by_weight
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.network import SMALLEST_LEARNED
from wordurn._engine.general.replay import replay_all
from wordurn._engine.general.sweeping import Kept, Timing, refresh, sweep
from wordurn._engine.moves import Cells, Move, State, Sweeps
from wordurn._engine.packing import pack_tables
from wordurn._engine.trace import NUMBERS, Draws

# A chain's parameters are their free coordinates and the steps of their slices. A draw also keeps
# the sums of any Gamma and Normal tables.
FREE, STEPS, SUMS = "free", "steps", "sums"
_MOST_DOUBLES = 2**16  # The draws of a larger array are kept in single precision.


class Chain:
    def __init__(self, layout: Layout, latent: Array, free: Floats | None = None) -> None:
        self.layout, self.program = layout, layout.network.program
        self.arrays = layout.arrays(latent)
        self.tape = layout.continuous.tape_arrays(latent)
        self.slices = layout.continuous.slice_arrays()
        if free is not None:
            self.tape.values[self.program.free] = free
        self._extremes: dict[int, tuple[float, float]] = {}
        self.initial_lp = self.refresh()

    @property
    def latent(self) -> Array:
        return np.asarray(self.arrays.state[: self.layout.network.n_latent])

    def refresh(self) -> float:
        """Catch up with inputs that were set on the tape. Returns the log-density."""
        return refresh(self.arrays, self.tape, self.slices)

    def replay(self) -> None:
        """As `refresh`, where the counts are known to be right."""
        replay_all(self.tape)

    def set_weights(self, number: int, weights: Floats) -> None:
        """Those of a `given` table. A concentration of zero stays so."""
        network, arrays = self.layout.network, self.arrays
        table = network.tables[number]
        weights = weights.reshape(table.weights.shape)
        least, most = float(weights.min(initial=1)), 1.0
        if not least >= SMALLEST_LEARNED:
            possible = (table.weights if table.collapsed else weights) > 0
            weights = np.where(possible, np.maximum(weights, SMALLEST_LEARNED), 0)
            least = weights.min(where=possible, initial=1)
        self.layout.weights_in(number, arrays.priors)[:] = weights
        if table.collapsed:
            rows = slice(*network.first_rows[number : number + 2])
            arrays.prior_totals[rows] = totals = weights.sum(axis=1)
            most = totals.max()
        self._extremes[number] = least, most
        lows, highs = zip(self.layout.extremes, *self._extremes.values(), strict=True)
        arrays.extremes[:] = min(lows), max(highs)

    def counts(self, number: int) -> Floats:
        """A table's draws, as (row, category). Fixed probabilities must have a row for each."""
        layout, network = self.layout, self.layout.network
        if network.tables[number].collapsed:
            return layout.table(number, self.arrays.counts).astype(float)
        found = np.zeros(len(layout.priors))
        for variable, tables in enumerate(layout.users):
            if number in tables:
                sites = network.sites(variable)
                count_by_weight(self.arrays, sites.start, sites.stop, found)
        return layout.weights_in(number, found)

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
        return self.counts(number) + self.layout.weights_in(number, self.arrays.priors)

    def current(self) -> Kept:
        """The present state, as one draw."""
        lp, reported = self.refresh(), self.tape.values[self.program.reported]
        return Kept(self.latent[None], self.arrays.counts[None], reported[None], np.array([lp]))


def lane(values: Named) -> Named:
    """The general kernel's states hold one chain."""
    return {name: array[0] for name, array in values.items()}


def kept_bytes(size: int) -> int:
    """Of one draw of so many numbers."""
    return size * (4 if size > _MOST_DOUBLES else 8)


def random_keys(rng: np.random.Generator, sweeps: int) -> Array:
    return rng.integers(2**64, size=sweeps, dtype=np.uint64)


def table_name(number: int) -> str:
    """Users' own names may hold characters that a file cannot."""
    return f"table_{number}"


# More count tables and values, by draw, from the draws and the chain's present parameters.
type Summary = Callable[[Kept, Named], tuple[Named, Named]]


class GeneralKernel(Move):
    """Sweeps one chain of any network. It holds the counts, so it is also their `CountTables`.

    The parameters move inside the compiled sweep, since a sweep of a toy takes a microsecond.
    """

    def __init__(
        self, layout: Layout, rng: np.random.Generator, tune: int, summary: Summary
    ) -> None:
        """Sweep n takes the nth number that `rng` has yet to give."""
        self._layout, self._rng, self._origin = layout, rng, rng.bit_generator.state
        self._tune, self._summary = tune, summary
        tables = enumerate(layout.network.tables)
        self._numbers = {table_name(number): number for number, table in tables if table.collapsed}

    def chain(self, state: State) -> Chain:
        """The counts and weights of a state. A move that writes to them keeps them true."""
        if state.changed:
            self._chain = self._new_chain(state.z[:, 0], lane(state.values))
            state.changed.clear()
        return self._chain

    def _new_chain(self, z: Array, values: Named) -> Chain:
        chain = Chain(self._layout, z, values.get(FREE))
        chain.slices.widths[:] = values.get(STEPS, 1)
        return chain

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        values, chain = state.values, self.chain(state)
        self._rng.bit_generator.state = self._origin
        self._rng.bit_generator.advance(sweeps.first)  # type: ignore[attr-defined]
        keys, keep = random_keys(self._rng, sweeps.length), len(sweeps.snapshots)
        self._kept = chain.advance(keys, keep=keep, done=sweeps.first, tune=self._tune)
        sweeps.snapshots[:, :, 0], state.z[:, 0] = self._kept.states, chain.latent
        if FREE in values:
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
        more_tables, more_values = self._summary(kept, lane(values))
        own |= more_values
        pieces = {name: pack_tables(counts) for name, counts in (tables | more_tables).items()}
        pieces |= {name: _as_bytes(own.pop(name)) for name in list(own) if name.startswith(NUMBERS)}
        spans, packed = {}, [np.empty(0, np.uint8)]
        for name, (own_spans, own_bytes) in pieces.items():
            spans[name] = own_spans[None] + sum(map(len, packed))
            packed.append(own_bytes)
        by_chain = {name: array[None].copy() for name, array in own.items()}
        return Draws(spans, by_chain, {"lp": kept.lp[None]}), np.concatenate(packed)


def _as_bytes(draws: Floats) -> tuple[Array, Array]:
    """Each draw's span, and the bytes. They can then be kept on disk, as the counts can."""
    draws = np.ascontiguousarray(draws, np.float32 if draws[0].size > _MOST_DOUBLES else float)
    edges = draws.nbytes // len(draws) * np.arange(len(draws) + 1)
    return np.column_stack([edges[:-1], edges[1:]]), draws.reshape(-1).view(np.uint8)
