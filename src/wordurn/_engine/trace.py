"""What a run leaves behind: its settings, its draws and each chain's last state."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np

from wordurn._core.arrays import Array, Floats, Named
from wordurn._core.memory import release_mapped
from wordurn._engine.packing import cursors_for, unpack_rows

DURING_THE_SEARCH = "during the search"
TUNING_SWEEPS = "tuning_sweeps"  # Of a chain that decides for itself; 0 until it has.

_LARGE_DRAW = 2**18  # Bytes. A pass over all such draws would leave gigabytes mapped.
NUMBERS = "numbers_"  # A span whose name starts so holds an array's own bytes, and no counts.


@dataclass(frozen=True)
class Settings:
    """With the model and its data, these fix every draw.

    A file that lacks a setting takes its default, so a default says how older runs behaved.
    """

    chains: int
    tune: int
    thin: int
    random_seed: int
    kernel: str = "general"
    optimize_priors: bool = False
    store_assignments: bool = False
    init: str = "random"  # Or "search".
    search_effort: int = 1
    initvals: str | None = None  # A digest of the given start, "none", or None if unknown.
    least_tune: int | None = None  # If given, chains decide for themselves, up to `tune` sweeps.
    unknown: Mapping[str, object] = field(default_factory=dict)  # Saved by a later release.

    def as_dict(self) -> dict[str, object]:
        named = asdict(self)
        return {**named.pop("unknown"), **named}

    @property
    def sure_tune(self) -> int:
        return self.tune if self.least_tune is None else self.least_tune

    def sweeps_for(self, draws: int) -> int:
        return self.tune + draws * self.thin

    def draws_after(self, sweeps: int) -> int:
        return max(sweeps - self.tune, 0) // self.thin


@dataclass(frozen=True, eq=False)
class Draws:
    """Named arrays that start with [chain, draw], in the sampler's own labels."""

    spans: Named = field(default_factory=dict)  # Where each table's bytes start and stop.
    values: Named = field(default_factory=dict)  # Parameters, and tables too small to pack.
    stats: Named = field(default_factory=dict)  # "lp", and what the moves report.

    @classmethod
    def join(cls, parts: Sequence[Self], *, axis: int) -> Self:
        """Only what all parts have is kept, as a run that an older release began may lack some."""

        def joined(kind: list[Named]) -> Named:
            shared = [name for name in kind[0] if all(name in named for named in kind)]
            return {name: np.concatenate([named[name] for named in kind], axis) for name in shared}

        kinds = zip(*(vars(part).values() for part in parts if part.stats), strict=True)
        return cls(*(joined(list(kind)) for kind in kinds))

    def shifted(self, by: int) -> Self:
        """The same draws, once `by` bytes stand before theirs."""
        spans = {name: spans + by for name, spans in self.spans.items()}
        return type(self)(spans, self.values, self.stats)


@dataclass(frozen=True, eq=False)
class Trace:
    """A run so far. With only its settings, it is a run that has yet to begin."""

    settings: Settings
    states: Sequence[Named] = ()  # For each chain, all that it needs to go on.
    draws: Draws = field(default_factory=Draws)
    packed: Array = field(default_factory=lambda: np.empty(0, np.uint8))  # Perhaps memory-mapped.
    start_steps: int = 0  # Done so far, as are the sweeps.
    sweeps: int = 0
    seconds: float = 0.0
    software: tuple[str, ...] = ()  # What made the sweeps: several, if an upgrade went on.
    planned_draws: int = 0  # With fewer, the run is unfinished.
    cut_start: str = ""  # When its search or tuning was cut short, which no later draw mends.
    interrupted: bool = False  # Ctrl-C stopped the call that returned it. This is not saved.

    @property
    def n_draws(self) -> int:
        return self.settings.draws_after(self.sweeps)

    @property
    def tuning_sweeps(self) -> Array:
        """[chain]"""
        stopped = self.draws.stats.get(TUNING_SWEEPS, np.zeros((self.settings.chains, 1), int))
        return np.where(stopped[:, 0], stopped[:, 0], self.settings.tune)

    @property
    def cut_short(self) -> str:
        """When the run was stopped, as in "during the search", or "" if it was finished."""
        if self.cut_start or self.n_draws >= self.planned_draws:
            return self.cut_start
        return f"after {self.n_draws:,} of {self.planned_draws:,} draws"

    def first(self, n_draws: int) -> Self:
        """The draws that the run held earlier. Its states stay the last, so it cannot go on."""
        kinds = vars(self.draws).values()
        draws = Draws(*({name: a[:, :n_draws] for name, a in kind.items()} for kind in kinds))
        return replace(self, draws=draws, sweeps=self.settings.sweeps_for(n_draws))

    def packed_table(self, name: str, chain: int, draw: int) -> Array:
        start, stop = self.draws.spans[name][chain, draw]
        return self.packed[start:stop]

    def tables(self, name: str, chain: int, draws: slice, shape: tuple[int, int]) -> Array:
        """Counts[draw, row, column] of one table."""
        cursors = cursors_for(self.draws.spans[name][chain, draws])
        columns = np.tile(np.arange(shape[1], dtype=np.int32), (len(cursors), 1))
        counts = np.zeros((len(cursors), *shape), np.int32)
        unpack_rows(self.packed, cursors, np.arange(shape[0]), shape[1], columns, counts)
        return counts

    def numbers(self, name: str, chain: int, draw: int, shape: tuple[int, ...]) -> Floats:
        """One draw of an array that was kept in single or double precision."""
        own = self.packed_table(name, chain, draw)
        is_single = len(own) == 4 * math.prod(shape)
        found = own.view(np.float32 if is_single else float).astype(float).reshape(shape)
        if len(own) > _LARGE_DRAW:
            release_mapped(self.packed)
        return found

    def assignments(self, chain: int, draws: Array | slice) -> Array:
        """z[draw, site] of one chain, in the model's order. They must have been stored."""
        z, starts = self.states[chain]["z"], self.draws.spans["z"][chain, draws, 0]
        return np.lib.stride_tricks.sliding_window_view(self.packed, z.nbytes)[starts].view(z.dtype)

    def provenance(self) -> dict[str, object]:
        """Attributes for netCDF, which has no booleans and no None."""
        settings = {
            name: int(value) if isinstance(value, bool) else value
            for name, value in self.settings.as_dict().items()
            if isinstance(value, int | float | str)
        }
        if self.cut_short:
            settings["cut_short"] = self.cut_short
        most = int(self.tuning_sweeps.max())
        return {"sampling_time": self.seconds, "tuning_steps": most, **settings}
