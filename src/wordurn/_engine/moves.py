"""The state of some chains, and the moves that advance it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from wordurn._core.arrays import Array, Named
from wordurn._engine.trace import Draws

FOR_EVER = 2**62  # The end of the range of sweeps of a move that never stops.


class Cells(NamedTuple):
    """The non-zero counts of a table, row by row."""

    rows: Array
    columns: Array
    counts: Array


class CountTables(Protocol):
    """The named count tables that a model's assignments imply."""

    def cells(self, name: str, z: Array) -> Cells:
        """One table, under one chain's z[site]."""

    def record(self, z: Array, values: Named) -> tuple[Draws, Array]:
        """The tables and the "lp" of z[draw, site, lane], and the bytes that the tables are in."""


@dataclass(eq=False)
class State:
    """Chains that advance together, each in a *lane*.

    A move that writes to `z` or to one of the `values` adds its name to `changed`. The kernel then
    brings its own copies up to date. A value whose name starts with "_" lasts only while tuning.
    """

    chains: range
    z: Array  # [site, lane]: the discrete latent values, such as each token's topic
    values: Named  # [lane, ...]: parameters, and the last statistics of each move
    changed: set[str]
    tables: CountTables = field(init=False)

    def table(self, name: str, lane: int) -> Cells:
        return self.tables.cells(name, self.z[:, lane])

    def of_lane(self, lane: int) -> Named:
        """Views of all that one chain needs to go on."""
        return {name: array[lane, ...] for name, array in {"z": self.z.T, **self.values}.items()}


class Sweeps(NamedTuple):
    """The sweeps that a move is asked for. Only the kernel gets more than one.

    On a small problem one call covers many draws, and the kernel copies z to each of the
    `snapshots`, at equal steps that end with the last sweep.
    """

    first: int
    length: int = 1
    snapshots: Array = np.empty((0, 0, 0))


class Move(ABC):
    """An update that leaves the posterior unchanged, or that is made only while tuning.

    Its random numbers must follow from the seed, the chain and the sweep alone. A run then gives
    the same draws however it is cut up, grouped or resumed.
    """

    statistics: tuple[str, ...] = ()

    @abstractmethod
    def advance(self, state: State, sweeps: Sweeps) -> Named:
        """Update the state in place, and return a number a lane for each of `statistics`."""


class Schedule(NamedTuple):
    """The kernel makes every sweep. Each other move comes before the sweeps in its range."""

    kernel: Move
    tables: CountTables
    others: Sequence[tuple[Move, range]] = ()
    unkept: Sequence[str] = ()  # Values of the state that are not copied into each draw.
