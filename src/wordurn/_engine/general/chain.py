"""One chain of the general sampler."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._engine.general import kernel
from wordurn._engine.general.layout import Layout

# Weights evaluated in one call of the kernel: some tens of milliseconds, so that Ctrl-C is heard.
_WORK_PER_CALL = 4_000_000


class Batch(NamedTuple):
    """What one call of the kernel kept: (draw, site), (draw, cell) and (draw,)."""

    sweeps: int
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
        return Batch(sweeps, states, counts, lp)

    def run(self, *, tune: int, draws: int, thin: int) -> Iterator[Batch]:
        """The whole chain in short calls, whose lengths depend on the model and `thin` alone."""
        work = len(self.arrays.state) * self.layout.widest + self.layout.n_cells
        most = max(1, _WORK_PER_CALL // work)

        def skip(sweeps: int) -> Iterator[Batch]:
            for done in range(0, sweeps, most):
                yield self.advance(min(most, sweeps - done))

        yield from skip(tune)
        per_call = max(1, most // thin)
        for done in range(0, draws, per_call):
            keep = min(per_call, draws - done)
            sweeps = min(keep * thin, most)
            yield from skip(keep * thin - sweeps)
            yield self.advance(sweeps, keep=keep)
