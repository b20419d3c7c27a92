"""The lanes kernel as a move of one group of chains."""

import numpy as np

from wordurn._core.arrays import Array, Floats, Named, aligned_zeros
from wordurn._core.jit import compiled
from wordurn._engine.lda import lanes_kernel
from wordurn._engine.lda.lanes_kernel import STRANDS, Tables
from wordurn._engine.lda.problem import Problem
from wordurn._engine.moves import Move, State, Sweeps

_CACHED_BYTES = 2**22  # The rows of a larger table come from memory, so they are asked for sooner.


def padded(n_topics: int) -> int:
    return -(-n_topics // STRANDS) * STRANDS


class Lanes(Move):
    def __init__(self, problem: Problem, keys: list[int], z: Array, *, add_late: bool) -> None:
        """With `add_late`, a chain takes the quicker way whenever its priors allow it."""
        self._wants_late = add_late
        self._problem, self._keys = problem, tuple(np.uint64(key) for key in keys)
        slots = padded(problem.n_topics) * len(keys)
        narrow = problem.largest_inner_count < 2**16
        inner = aligned_zeros(problem.n_inner * slots, np.uint16 if narrow else np.uint32)
        self._tables = Tables(
            ids=problem.ids,
            z=z.reshape(-1),
            inner=inner,
            inner_prior=None,
            counts=aligned_zeros(2 * slots, np.int32),
            priors=aligned_zeros(2 * slots, np.float32),
            weights=aligned_zeros(slots, np.float32),
            sums=aligned_zeros(slots, np.float32),
            random=aligned_zeros(8 * len(keys), np.uint32),
            add_late=False,
            prefetch_distance=2 if inner.nbytes < _CACHED_BYTES else 6,
        )

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        if "z" in state.changed:
            self._count(state.z)
        if state.changed & {"alpha", "beta_scale"}:
            rows = [self._problem.alpha_rows(state.values, lane) for lane in range(len(self._keys))]
            self._set_priors(np.stack(rows, axis=2, dtype=np.float32), state.values["beta_scale"])
        if self._late.all() or not self._late.any():
            self._run(state.z, sweeps, add_late=bool(self._late.all()))
            return {}
        # This is rare. Both ways are taken, so that no chain's draws depend on its neighbours.
        before = state.z.copy()
        self._run(state.z, sweeps, add_late=True)
        late, snapshots = state.z[:, self._late], sweeps.snapshots.copy()
        state.z[:] = before
        self._count(state.z)
        self._run(state.z, sweeps, add_late=False)
        state.z[:, self._late] = late
        if len(snapshots):
            sweeps.snapshots[..., self._late] = snapshots[..., self._late]
        self._count(state.z)
        return {}

    def _run(self, z: Array, sweeps: Sweeps, *, add_late: bool) -> None:
        lanes_kernel.run(
            self._tables._replace(add_late=add_late),
            self._keys,
            self._problem.starts,
            self._outer_priors,
            self._prior_of_group,
            sweeps.first,
            sweeps.length,
            sweeps.snapshots.reshape(len(sweeps.snapshots), z.size),
        )

    def _count(self, z: Array) -> None:
        inner = self._tables.inner.reshape(self._problem.n_inner, -1)
        inner[:] = 0
        _fill(self._problem.ids, z, inner)
        self._tables.counts[1::2] = inner.sum(axis=0)

    def _set_priors(self, alpha: Floats, beta_scale: Floats) -> None:
        """`alpha` is [row, topic, chain]."""
        problem = self._problem
        beta = np.moveaxis(problem.beta.kinds_at(beta_scale), 0, 2)
        row_of_term, sums = problem.beta.kinds[2], problem.beta.sums_at(beta_scale).T
        if problem.by_term:
            inner, outer, self._prior_of_group = alpha[0], beta, row_of_term
        else:
            inner, outer, self._prior_of_group = beta[0], alpha, problem.row_of_document
        # A weight (n + a) / (total + B) rises when both counts do, provided that a <= B.
        self._late = (outer <= sums.astype(np.float32)).all(axis=(0, 1)) | problem.by_term
        self._late &= self._wants_late
        self._outer_priors = self._slots(outer, 0.0)
        self._tables.priors[1::2] = self._slots(sums, 1.0)
        # One value stays in a register, which saves a load for each topic.
        constant = (inner == inner[0, 0]).all()
        prior = np.float32(inner[0, 0]) if constant else self._slots(inner, 0.0)
        self._tables = self._tables._replace(inner_prior=prior)

    def _slots(self, values: Floats, padding: float) -> Array:
        """[..., topic, chain] as padded float32 slots."""
        *leading, n_topics, lanes = values.shape
        size = padded(n_topics) * lanes
        slots = aligned_zeros(size * int(np.prod(leading)), np.float32).reshape(*leading, size)
        slots[..., : n_topics * lanes] = values.reshape(*leading, -1)
        slots[..., n_topics * lanes :] = padding
        return slots


@compiled
def _fill(ids: Array, z: Array, inner: Array) -> None:
    lanes = z.shape[1]
    for token in range(len(ids)):
        for lane in range(lanes):
            inner[ids[token], z[token, lane] * lanes + lane] += 1
