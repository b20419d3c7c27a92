"""A group of chains that one kernel moves together: sweeps, prior updates and recording."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.parallel import Workers
from wordurn._core.seeds import child_seed, stream
from wordurn._engine.lda.lanes import Lanes
from wordurn._engine.lda.learning import Urns, draw_parameter, maximise_evidence
from wordurn._engine.lda.partial import Partial
from wordurn._engine.lda.problem import Problem
from wordurn._engine.lda.recording import record
from wordurn._engine.lda.sparse import Sparse
from wordurn._engine.packing import unpack_cells
from wordurn._engine.trace import (
    DOCUMENT_COUNTS,
    TERM_COUNTS,
    ChainState,
    Draws,
    frozen_bytes,
    topic_dtype,
)

_SNAPSHOT_TOKENS = 2**20
_SMALL_CORPUS = 10_000

type Batch = tuple[Draws, Array]


class Kernel(Protocol):
    z: Array  # [token, chain]

    def set_priors(self, alpha: Floats, beta_scale: Floats) -> None:
        """Take alpha[chain, topic] and beta_scale[chain]."""

    def run(self, first_sweep: int, sweeps: int, snapshots: Array) -> None:
        """Run the sweeps, copying z to each of the snapshots at equal steps."""


class Group:
    def __init__(
        self,
        problem: Problem,
        chains: range,
        states: Sequence[ChainState] | None,
        workers: Workers | None = None,
    ) -> None:
        """Without `states`, chains start at random. Only the partial kernel uses `workers`."""
        self._problem, self._chains = problem, chains
        priors, seed = problem.priors, problem.settings.random_seed
        z = np.empty((problem.n_tokens, len(chains)), topic_dtype(priors.n_topics))
        self._alpha, self._beta_scale = (
            np.tile(priors.alpha, (len(chains), 1)),
            np.ones(len(chains)),
        )
        for lane, chain in enumerate(chains):
            if states is None:
                rng = stream(seed, "start", chain)
                z[:, lane] = rng.integers(priors.n_topics, size=len(z), dtype=z.dtype)
            else:
                state = states[lane]
                z[:, lane], self._alpha[lane] = state.z, state.alpha
                self._beta_scale[lane] = state.beta_scale
        keys = [child_seed(seed, "sweeps", chain) for chain in chains]
        self._kernel = _start_kernel(problem, keys, z, workers)
        self._kernel.set_priors(self._alpha, self._beta_scale)
        self._updates = _update_sweeps(problem)

    def states(self) -> list[ChainState]:
        """Views of the live state, good until the next sweep."""
        columns = zip(self._kernel.z.T, self._alpha, self._beta_scale, strict=True)
        return [ChainState(z, alpha, float(scale)) for z, alpha, scale in columns]

    def advance(self, sweep: int, stop: int) -> list[Batch]:
        """Run from `sweep` to `stop`, and return the draws that fall due."""
        problem, kernel, settings = self._problem, self._kernel, self._problem.settings
        batches = []
        while sweep < stop:
            if sweep in self._updates:
                self._update_priors(sweep)
            later = self._updates[max((sweep - self._updates.start) // self._updates.step + 1, 0) :]
            limit = min(stop, later[0]) if later else stop
            due = settings.sweeps_for(settings.draws_after(sweep) + 1)
            end = min(due, limit)
            n_snapshots = 0
            if due - sweep == settings.thin:
                fit_in_memory = _SNAPSHOT_TOKENS // (problem.n_tokens + problem.priors.n_topics)
                n_snapshots = min((limit - sweep) // settings.thin, fit_in_memory)
                end = sweep + n_snapshots * settings.thin if n_snapshots else end
            snapshots = np.empty((n_snapshots, *kernel.z.shape), kernel.z.dtype)
            kernel.run(sweep, end - sweep, snapshots)
            if end >= due:
                z = snapshots if n_snapshots else kernel.z[None]
                batches.append(self._record(z, keep_assignments=settings.store_assignments))
            sweep = end
        return batches

    def _record(self, z: Array, *, keep_assignments: bool) -> Batch:
        priors = self._alpha, self._beta_scale
        return record(self._problem, z, *priors, keep_assignments=keep_assignments)

    def _update_priors(self, sweep: int) -> None:
        problem, priors = self._problem, self._problem.priors
        draws, packed = self._record(self._kernel.z[None], keep_assignments=False)
        packed, lengths = frozen_bytes(packed), np.diff(problem.offsets)
        for lane, chain in enumerate(self._chains):
            tables = [packed[start:stop] for start, stop in draws.spans[lane, 0]]
            _, topics, counts = unpack_cells(tables[DOCUMENT_COUNTS], len(lengths), priors.n_topics)
            documents = Urns(topics, np.ones(len(topics)), counts, lengths, np.ones(len(lengths)))
            terms, topics, counts = unpack_cells(
                tables[TERM_COUNTS], priors.n_terms, priors.n_topics
            )
            # Learn a typical beta rather than the bare scale, so that a Gamma prior applies to it.
            unit = priors.compact_beta.min()
            weights, masses = priors.beta[topics, terms] / unit, priors.beta_sums / unit
            topic_urns = Urns(0 * terms, weights, counts, draws.topic_tokens[lane, 0], masses)
            alpha, beta = self._alpha[lane], np.array([self._beta_scale[lane] * unit])
            if problem.settings.optimize_priors:
                alpha, beta = (
                    maximise_evidence(documents, alpha),
                    maximise_evidence(topic_urns, beta),
                )
            rng = stream(problem.settings.random_seed, "priors", chain, sweep)
            if priors.alpha_hyperprior is not None:
                alpha = draw_parameter(documents, alpha, priors.alpha_hyperprior, rng)
            if priors.beta_hyperprior is not None:
                beta = draw_parameter(topic_urns, beta, priors.beta_hyperprior, rng)
            self._alpha[lane], self._beta_scale[lane] = alpha, beta[0] / unit
        self._kernel.set_priors(self._alpha, self._beta_scale)


def _start_kernel(problem: Problem, keys: list[int], z: Array, workers: Workers | None) -> Kernel:
    if problem.settings.kernel == "partial" and workers is not None:
        return Partial(problem, keys[0], z, workers)
    if problem.settings.kernel == "sparse":
        return Sparse(problem, keys[0], z)
    return Lanes(problem, keys, z)


def _update_sweeps(problem: Problem) -> range:
    """The sweeps before which the priors are updated.

    The first waits for topics to form, since random assignments call for a huge alpha, under which
    they never would.
    """
    priors, settings = problem.priors, problem.settings
    first = min(settings.tune // 4, 50)
    if settings.optimize_priors:
        return range(first, settings.tune, 10)
    if priors.alpha_hyperprior or priors.beta_hyperprior:
        return range(first, 2**62, 1 if problem.n_tokens < _SMALL_CORPUS else 5)
    return range(0)
