"""The tables of the sparse kernel, for one chain."""

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._engine.lda import sparse_kernel
from wordurn._engine.lda.problem import Problem
from wordurn._engine.lda.sparse_kernel import Beta
from wordurn._engine.lda.topic_lists import FIND_WIDTH, STRANDS, Lists, fill


class Sparse:
    def __init__(self, problem: Problem, key: int, z: Array) -> None:
        self.z, self._problem, self._key = z, problem, np.uint64(key)
        n_topics = problem.priors.n_topics
        capacities = -(-np.minimum(problem.term_totals, n_topics) // STRANDS) * STRANDS
        size = capacities.sum() + FIND_WIDTH
        self._lists = Lists(
            starts=np.cumsum(capacities) - capacities,
            lengths=np.zeros(len(capacities), np.int32),
            topics=np.zeros(size, np.uint16),
            counts=np.zeros(size, np.int32),
        )
        self._totals = np.zeros(n_topics, np.int32)
        fill(self._lists, problem.terms, z.reshape(-1), self._totals)

    def set_priors(self, alpha: Floats, beta_scale: Floats) -> None:
        columns, row_of_term = self._problem.beta_columns
        columns = columns * beta_scale[0]
        base = columns.min(axis=1)
        rows, topics = np.nonzero(columns > base[:, None])
        self._alpha = alpha[0].copy()
        self._beta = Beta(
            row_of_term=row_of_term,
            base=base,
            extra_starts=np.searchsorted(rows, np.arange(len(base) + 1)),
            extra_topics=topics.astype(np.uint16),
            extra=columns[rows, topics] - base[rows],
            sums=self._problem.priors.beta_sums * beta_scale[0],
        )

    def run(self, first_sweep: int, sweeps: int, snapshots: Array) -> None:
        sparse_kernel.run(
            self._lists,
            self._problem.terms,
            self._problem.offsets,
            self.z.reshape(-1),
            self._totals,
            self._alpha,
            self._beta,
            self._key,
            first_sweep,
            sweeps,
            snapshots.reshape(len(snapshots), self.z.size),
        )
