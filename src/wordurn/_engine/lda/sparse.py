"""The sparse kernel as a move of one group of chains."""

import numpy as np

from wordurn._core.arrays import Array, Floats, Named, aligned_zeros
from wordurn._core.jit import borrowing
from wordurn._engine.lda import sparse_kernel
from wordurn._engine.lda.problem import Problem
from wordurn._engine.lda.sparse_kernel import BETA_SUM, BLOCKS, IN_ALL, SUMS, SplitBeta, TopicLists
from wordurn._engine.lda.sparse_steps import PICK_WIDTH, Step
from wordurn._engine.lda.topic_lists import STRANDS, Lists, fill
from wordurn._engine.moves import Move, State, Sweeps


class Sparse(Move):
    def __init__(self, problem: Problem, keys: list[int], z: Array) -> None:
        self._problem, n_topics, lanes = problem, problem.n_topics, len(keys)
        self._lists = Lists.empty(problem.term_totals, n_topics, lanes)
        shift = max((n_topics - 1) // BLOCKS, PICK_WIDTH - 1).bit_length()
        padded = -(-n_topics >> shift) << shift
        cells, c, sums = (aligned_zeros(lanes * n, np.float64) for n in (4 * padded, padded, SUMS))
        self._topics = TopicLists(cells, c, sums, padded, shift)
        self._cells = cells.reshape(lanes, padded, 4)
        self._cells[..., BETA_SUM] = 1  # The padding's weights are then 0 / 1.
        self._step = Step(
            lanes=tuple(range(lanes)),
            keys=np.array(keys, np.uint64),
            entries=self._lists.entries,
            z=z.reshape(-1),
            c=c,
            sums=aligned_zeros(lanes * (n_topics + STRANDS), np.float64),
            unlisted=aligned_zeros(lanes, np.float64),
            places=aligned_zeros(lanes, np.int64),
        )

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        problem = self._problem
        if "z" in state.changed:
            fill(self._lists, problem.terms, state.z, problem.n_topics)
            _count_topics(state.z, self._cells)
        if state.changed & {"alpha", "beta_scale"}:
            self._alpha = tuple(problem.alpha_rows(state.values, n) for n in self._step.lanes)
            self._set_beta(state.values["beta_scale"])
        sparse_kernel.run(
            self._step,
            self._lists,
            self._topics,
            problem.terms,
            problem.offsets,
            self._alpha,
            problem.row_of_document,
            self._beta,
            sweeps.first,
            sweeps.length,
            sweeps.snapshots.reshape(len(sweeps.snapshots), state.z.size),
        )
        return {}

    def _set_beta(self, beta_scale: Floats) -> None:
        beta = self._problem.beta
        self._cells[:, : beta.n_rows, BETA_SUM] = beta.sums_at(beta_scale)
        columns = np.moveaxis(beta.kinds_at(beta_scale), 0, 2)
        base = np.ascontiguousarray(columns.min(axis=1))
        rows, topics = np.nonzero((columns > base[:, None]).any(axis=2))
        self._beta = SplitBeta(
            row_of_term=beta.kinds[2],
            base=base,
            extra_starts=np.searchsorted(rows, np.arange(len(base) + 1)),
            extra_topics=topics.astype(np.uint16),
            extra=np.ascontiguousarray(columns[rows, topics] - base[rows]),
        )


@borrowing
def _count_topics(z: Array, cells: Floats) -> None:
    cells[:, :, IN_ALL] = 0
    for token in range(len(z)):
        for lane in range(z.shape[1]):
            cells[lane, z[token, lane], IN_ALL] += 1
