"""The sparse kernel as a move of one chain."""

import numpy as np

from wordurn._core.arrays import Floats, Named
from wordurn._engine.lda import sparse_kernel
from wordurn._engine.lda.problem import Problem
from wordurn._engine.lda.sparse_kernel import SplitBeta
from wordurn._engine.lda.topic_lists import FIND_WIDTH, STRANDS, Lists, fill
from wordurn._engine.moves import Move, State, Sweeps


class Sparse(Move):
    def __init__(self, problem: Problem, key: int) -> None:
        self._problem, self._key, n_topics = problem, np.uint64(key), problem.n_topics
        capacities = -(-np.minimum(problem.term_totals, n_topics) // STRANDS) * STRANDS
        size = capacities.sum() + FIND_WIDTH
        self._lists = Lists(
            starts=np.cumsum(capacities) - capacities,
            lengths=np.zeros(len(capacities), np.int32),
            topics=np.zeros(size, np.uint16),
            counts=np.zeros(size, np.int32),
        )
        self._totals = np.zeros(n_topics, np.int32)

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        problem, z = self._problem, state.z.reshape(-1)
        if "z" in state.changed:
            self._lists.lengths[:] = self._lists.counts[:] = self._totals[:] = 0
            fill(self._lists, problem.terms, z, self._totals)
        if state.changed & {"alpha", "beta_scale"}:
            self._alpha = problem.alpha_rows(state.values, 0)
            self._set_beta(state.values["beta_scale"])
        sparse_kernel.run(
            self._lists,
            problem.terms,
            problem.offsets,
            z,
            self._totals,
            self._alpha,
            problem.row_of_document,
            self._beta,
            self._key,
            sweeps.first,
            sweeps.length,
            sweeps.snapshots.reshape(len(sweeps.snapshots), len(z)),
        )
        return {}

    def _set_beta(self, beta_scale: Floats) -> None:
        beta = self._problem.beta
        columns, row_of_term = beta.kinds_at(beta_scale[0]), beta.kinds[2]
        base = columns.min(axis=1)
        rows, topics = np.nonzero(columns > base[:, None])
        self._beta = SplitBeta(
            row_of_term=row_of_term,
            base=base,
            extra_starts=np.searchsorted(rows, np.arange(len(base) + 1)),
            extra_topics=topics.astype(np.uint16),
            extra=columns[rows, topics] - base[rows],
            sums=beta.sums_at(beta_scale[0]),
        )
