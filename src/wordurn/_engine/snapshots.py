"""On a small corpus, one call of a kernel covers many draws, and keeps a copy of z for each."""

from wordurn._core.arrays import Array
from wordurn._core.jit import inlined


@inlined
def take_snapshot(z: Array, done: int, sweeps: int, snapshots: Array) -> None:
    """Fill the next snapshot if it is due after `done` of the `sweeps`."""
    if len(snapshots) and done % (sweeps // len(snapshots)) == 0:
        row = done // (sweeps // len(snapshots)) - 1
        for place in range(len(z)):
            snapshots[row, place] = z[place]
