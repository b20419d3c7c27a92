"""What a model gives the driver."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from wordurn._core.arrays import Array, Named, label_dtype
from wordurn._core.errors import InputError
from wordurn._core.parallel import Workers
from wordurn._engine.moves import Schedule, State
from wordurn._engine.trace import Settings, Trace


class Extent(NamedTuple):
    n_sites: int  # The length of z.
    n_labels: int  # Every value of z is below this.
    n_cells: int  # Counts that one draw is recorded from, beyond those that grow with the sites.


class Room(NamedTuple):
    """The memory of a run, in bytes."""

    working: int  # For the chains and for what is made from their draws.
    packed: int  # At most, for the tables of one draw of one chain.
    remedy: str  # How to need less.


@dataclass(frozen=True, eq=False)
class Sampler(ABC):
    """A model with its data and settings. Its fields travel to Dask workers."""

    settings: Settings

    @property
    @abstractmethod
    def extent(self) -> Extent: ...

    @abstractmethod
    def room(self, draws: int, cores: int) -> Room: ...

    @abstractmethod
    def begin(self, chain: int, known: Named) -> Named:
        """A chain's "z" and parameters, from what is `known` of it.

        That is nothing, the user's start, a saved state, or what any number of start steps left.
        """

    @abstractmethod
    def schedule(self, state: State, workers: Workers | None) -> Schedule:
        """The moves of one group of chains. There are no `workers` inside a remote task."""

    @property
    def n_start_steps(self) -> int:
        """Steps that each chain takes alone before its first sweep, unless it is given a z."""
        return 0

    def start_step(self, chain: int, step: int, known: Named) -> Named:
        """A pure function of a few seconds. After it, all chains' arrays have the same shapes."""
        return known

    @property
    def spreads_chains(self) -> bool:
        """Whether the kernel itself spreads a chain over the threads, so that chains take turns."""
        return False

    def groups(self, cores: int) -> list[range]:
        """The chains that share a state. The draws must not depend on this."""
        return [range(chain, chain + 1) for chain in range(self.settings.chains)]

    def to_model_order(self, z: Array) -> Array:
        """z[..., site], if the kernel keeps the sites in another order than the model."""
        return z

    def check_states(self, trace: Trace) -> None:
        """Compiled code trusts z as an index, and a file may hold anything."""
        n_sites, n_labels, _ = self.extent
        for z in (state["z"] for state in trace.states if "z" in state):
            fits = z.shape == (n_sites,) and z.dtype == label_dtype(n_labels)
            if not fits or z.max(initial=0) >= max(n_labels, 1):
                raise InputError("The saved run is damaged: its states do not fit its model.")
