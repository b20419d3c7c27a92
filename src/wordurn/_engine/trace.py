"""What a run of the LDA sampler leaves behind: its settings, its draws and its last state."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from wordurn._core.arrays import Array, Floats

# The parts of a draw, as they are numbered in `Draws.spans`.
DOCUMENT_COUNTS, TERM_COUNTS, ASSIGNMENTS = range(3)


def topic_dtype(n_topics: int) -> np.dtype:
    return np.dtype("u1" if n_topics <= 256 else "<u2")


@dataclass(frozen=True)
class Settings:
    """With the model and the corpus, these fix every draw."""

    chains: int
    tune: int
    thin: int
    random_seed: int
    kernel: str
    optimize_priors: bool
    store_assignments: bool

    def sweeps_for(self, draws: int) -> int:
        return self.tune + draws * self.thin

    def draws_after(self, sweeps: int) -> int:
        return max(sweeps - self.tune, 0) // self.thin


@dataclass(frozen=True, eq=False)
class ChainState:
    """All that a chain needs to go on."""

    z: Array  # [token], in the kernel's order
    alpha: Floats
    beta_scale: float  # The factor on the model's beta: 1 unless beta is learned.


@dataclass(frozen=True, eq=False)
class Draws:
    """Arrays that start with (chain, draw), in the sampler's own topic labels."""

    spans: Array  # [chain, draw, part, start or stop], into the packed bytes
    topic_tokens: Array  # [chain, draw, topic]
    log_joint: Floats  # [chain, draw]: log p(w, z | alpha, beta)
    alpha: Floats  # [chain, draw, topic]
    beta_scale: Floats  # [chain, draw]

    @classmethod
    def blank(cls, chains: int, draws: int, n_topics: int) -> Self:
        return cls(
            spans=np.zeros((chains, draws, 3, 2), np.int64),
            topic_tokens=np.zeros((chains, draws, n_topics), np.int64),
            log_joint=np.zeros((chains, draws)),
            alpha=np.zeros((chains, draws, n_topics)),
            beta_scale=np.zeros((chains, draws)),
        )

    @classmethod
    def join(cls, parts: Sequence[Self], *, axis: int) -> Self:
        columns = ([getattr(part, field.name) for part in parts] for field in fields(cls))
        return cls(*(np.concatenate(column, axis) for column in columns))


@dataclass(frozen=True, eq=False)
class Trace:
    settings: Settings
    draws: Draws
    packed: Array  # uint8, perhaps memory-mapped; see `packing`
    states: Sequence[ChainState]
    sweeps: int  # Done so far.
    seconds: float

    @property
    def n_draws(self) -> int:
        return int(self.draws.log_joint.shape[1])

    def part(self, chain: int, draw: int, part: int) -> Array:
        start, stop = self.draws.spans[chain, draw, part]
        return self.packed[start:stop]


def frozen_bytes(array: Array) -> Array:
    """One array type for memory and disk alike, so that Numba compiles each reader once."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
