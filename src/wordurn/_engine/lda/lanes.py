"""The tables of the lanes kernel, for one group of chains."""

import numpy as np
from numpy.typing import DTypeLike

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled
from wordurn._engine.lda import lanes_kernel
from wordurn._engine.lda.lanes_kernel import STRANDS, Tables
from wordurn._engine.lda.problem import Problem

_CACHE_LINE = 64
_CACHED_BYTES = 2**22  # The rows of a larger table come from memory, so they are asked for sooner.


def padded(n_topics: int) -> int:
    return -(-n_topics // STRANDS) * STRANDS


def _aligned_zeros(size: int, dtype: DTypeLike) -> Array:
    """Whole cache lines, so that no vector straddles two and no two threads share one."""
    length = size * np.dtype(dtype).itemsize
    raw = np.zeros(length + 2 * _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + length].view(dtype)


def _weights_never_fall(problem: Problem) -> bool:
    """(n + a) / (total + B) rises when both counts do, provided that a <= B."""
    priors = problem.priors
    learned = problem.settings.optimize_priors or priors.alpha_hyperprior or priors.beta_hyperprior
    return problem.by_term or (not learned and bool((priors.alpha <= priors.beta_sums).all()))


class Lanes:
    def __init__(self, problem: Problem, keys: list[int], z: Array) -> None:
        self.z, self._problem = z, problem
        self._keys = tuple(np.uint64(key) for key in keys)
        slots = padded(problem.priors.n_topics) * len(keys)
        narrow = problem.largest_inner_count < 2**16
        inner = _aligned_zeros(problem.n_inner * slots, np.uint16 if narrow else np.uint32)
        self._tables = tables = Tables(
            ids=problem.ids,
            z=z.reshape(-1),
            inner=inner,
            inner_prior=None,
            counts=_aligned_zeros(2 * slots, np.int32),
            priors=_aligned_zeros(2 * slots, np.float32),
            weights=_aligned_zeros(slots, np.float32),
            sums=_aligned_zeros(slots, np.float32),
            random=_aligned_zeros(8 * len(keys), np.uint32),
            add_late=_weights_never_fall(problem),
            prefetch_distance=2 if inner.nbytes < _CACHED_BYTES else 6,
        )
        inner = inner.reshape(problem.n_inner, slots)
        _fill(problem.ids, z, inner)
        tables.counts[1::2] = inner.sum(axis=0)

    def set_priors(self, alpha: Floats, beta_scale: Floats) -> None:
        problem = self._problem
        columns, row_of_term = problem.beta_columns
        beta = columns[:, :, None] * beta_scale
        if problem.by_term:
            inner, outer, self._prior_of_group = alpha.T, beta, row_of_term
        else:
            inner, outer = beta[0], alpha.T[None]
            self._prior_of_group = np.zeros(problem.n_documents, np.int32)
        self._outer_priors = self._slots(outer, 0.0)
        self._tables.priors[1::2] = self._slots(np.outer(problem.priors.beta_sums, beta_scale), 1.0)
        # One value stays in a register, which saves a load for each topic.
        constant = (inner == inner[0, 0]).all()
        prior = np.float32(inner[0, 0]) if constant else self._slots(inner, 0.0)
        self._tables = self._tables._replace(inner_prior=prior)

    def _slots(self, values: Floats, padding: float) -> Array:
        """[..., topic, chain] as padded float32 slots."""
        *leading, n_topics, lanes = values.shape
        size = padded(n_topics) * lanes
        slots = _aligned_zeros(size * int(np.prod(leading)), np.float32).reshape(*leading, size)
        slots[..., : n_topics * lanes] = values.reshape(*leading, -1)
        slots[..., n_topics * lanes :] = padding
        return slots

    def run(self, first_sweep: int, sweeps: int, snapshots: Array) -> None:
        lanes_kernel.run(
            self._tables,
            self._keys,
            self._problem.starts,
            self._outer_priors,
            self._prior_of_group,
            first_sweep,
            sweeps,
            snapshots.reshape(len(snapshots), self.z.size),
        )


@compiled
def _fill(ids: Array, z: Array, inner: Array) -> None:
    lanes = z.shape[1]
    for token in range(len(ids)):
        for lane in range(lanes):
            inner[ids[token], z[token, lane] * lanes + lane] += 1
