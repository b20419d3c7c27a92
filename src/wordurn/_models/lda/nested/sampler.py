"""LDA with nested urns as the driver sees it. It starts as plain LDA does."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Named, frozen_bytes
from wordurn._core.errors import InputError
from wordurn._core.parallel import Workers
from wordurn._core.seeds import child_seed
from wordurn._engine.lda.learning import SamplePriors
from wordurn._engine.moves import FOR_EVER, Move, Schedule, State
from wordurn._engine.nested import chain as nested
from wordurn._engine.nested.chain import CONCENTRATION, REPEATS, SEATS, NestedChain
from wordurn._engine.nested.kernel import padded
from wordurn._engine.nested.learning import SampleBeta, SampleConcentrations
from wordurn._engine.nested.problem import NestedProblem
from wordurn._engine.sampler import Extent, Room
from wordurn._engine.trace import Trace
from wordurn._models.lda.sampler import LDASampler

KERNEL = "nested"
_SEATING_SWEEPS = 4  # Until then, tables are too many to say what the concentrations are.


@dataclass(frozen=True, eq=False)
class NestedSampler(LDASampler):
    @cached_property
    def problem(self) -> NestedProblem:
        priors = self.priors
        assert priors.nesting is not None
        tokens = frozen_bytes(self.terms), frozen_bytes(self.offsets)
        return NestedProblem(
            *tokens, priors.term_prior, True, priors.covariates, nesting=priors.nesting
        )

    @property
    def extent(self) -> Extent:
        """So many cells that no call of the kernel is asked for snapshots."""
        return super().extent._replace(n_cells=FOR_EVER)

    def begin(self, chain: int, known: Named) -> Named:
        first = self.problem.nesting.concentration[:, None].repeat(self.priors.n_topics, axis=1)
        given = super().begin(chain, known)
        return {CONCENTRATION: first, **nested.first_seats(self.problem), **given}

    def schedule(self, state: State, workers: Workers | None) -> Schedule:
        seed, priors = self.settings.random_seed, self.priors
        kernel = NestedChain(self.problem, child_seed(seed, "sweeps", state.chains[0]))
        moves: list[tuple[Move, range]] = []
        for move, due in self._prior_moves():
            if isinstance(move, SamplePriors) and priors.beta_hyperprior:
                moves.append((SampleBeta(kernel, seed, priors.beta_hyperprior), due))
                move = replace(move, beta_prior=None)
            moves.append((move, due))
        if self.problem.nesting.hyperpriors:
            first = _SEATING_SWEEPS + max((due.start for _, due in moves), default=0)
            every = 1 if self.problem.nesting.n_versions > 1 else min(self.settings.thin, 2)
            key = child_seed(seed, "concentrations", state.chains[0])
            move = SampleConcentrations(kernel, key, 2 * self.settings.sure_tune // 3)
            moves.append((move, range(first, FOR_EVER, every)))
        return Schedule(kernel, kernel, moves, unkept=(SEATS, REPEATS))

    def check_states(self, trace: Trace) -> None:
        """The kernel checks that the repeats are possible, once it knows that they are in range."""
        super().check_states(trace)
        for state in trace.states:
            if state.keys() & {SEATS, REPEATS, CONCENTRATION} and not self._fits(state):
                raise InputError("The saved run is damaged: its states do not fit its model.")

    def _fits(self, state: Named) -> bool:
        problem, wanted = self.problem, self.begin(0, {"z": state["z"]})
        names = wanted.keys() & {SEATS, REPEATS, CONCENTRATION}
        if REPEATS in state.keys() - names or not names <= state.keys():
            return False
        if any(
            (state[n].shape, state[n].dtype) != (wanted[n].shape, wanted[n].dtype) for n in names
        ):
            return False
        edges, seats = problem.layout.first_tokens, state[SEATS]
        firsts, n_cells = (
            np.arange(len(seats)) - seats,
            problem.nesting.n_versions * problem.n_topics,
        )
        repeats = state.get(REPEATS, np.zeros(1))
        return bool(
            (seats >= 0).all()
            and (firsts >= edges[:-1].repeat(np.diff(edges))).all()
            and not seats[firsts].any()
            and (state["z"][firsts] == state["z"]).all()
            and -1 <= repeats.min() <= repeats.max() < n_cells
            and np.isfinite(np.log(state[CONCENTRATION].clip(0))).all()
        )

    def room(self, draws: int, cores: int) -> Room:
        problem, chains, plain = self.problem, self.settings.chains, super().room(draws, cores)
        cells, n_tables = (
            problem.nesting.n_versions * problem.n_topics,
            len(nested.first_seats(problem)),
        )
        own = 4 * n_tables * problem.n_tokens + 16 * nested.most_marks(problem)
        own += (48 + 16 * draws) * cells + 4 * problem.n_documents * padded(problem.n_topics)
        working = plain.working + chains * own + 48 * problem.n_tokens
        return Room(working, plain.packed + n_tables * nested.most_bytes(problem), plain.remedy)
