"""LDA as the driver sees it: how its chains start, and which moves they make."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from wordurn._core import checks
from wordurn._core.arrays import Array, Named, label_dtype
from wordurn._core.errors import InputError
from wordurn._core.parallel import Workers
from wordurn._core.seeds import child_seed, stream
from wordurn._engine.lda.lanes import Lanes, padded
from wordurn._engine.lda.learning import SamplePriors
from wordurn._engine.lda.partial import Partial
from wordurn._engine.lda.problem import Problem
from wordurn._engine.lda.recording import TopicCounts
from wordurn._engine.lda.regression import SampleCoefficients, first_values
from wordurn._engine.lda.regrouping import RegroupTerms
from wordurn._engine.lda.sparse import Sparse
from wordurn._engine.moves import FOR_EVER, Move, Schedule, State
from wordurn._engine.sampler import Extent, Room, Sampler
from wordurn._engine.trace import Trace
from wordurn._models.lda.kernel_choice import group_chains
from wordurn._models.lda.priors import Priors, weak
from wordurn._models.lda.search.chain import Search
from wordurn._posterior.alignment import alignment_bytes

_SMALL_CORPUS, _PRIOR_EVERY = 10_000, 10
_LATE_MASS = 5.0
_FAVOURED = 10  # Times any other topic's beta for the term.
_MOST_THETA = 2**22  # Regrouping holds theta whole.
_FEWEST_TO_REGROUP = 10


@dataclass(frozen=True, eq=False)
class LDASampler(Sampler):
    """A chain's parameters are "alpha", and "beta_scale", the factor on the model's beta.

    A regression adds "coefficients" and any "group_scales". "alpha" is then an average document's.
    """

    terms: Array
    offsets: Array
    priors: Priors

    @cached_property
    def problem(self) -> Problem:
        beta, covariates = self.priors.term_prior, self.priors.covariates
        return Problem.arrange(self.terms, self.offsets, beta, self.settings.kernel, covariates)

    @cached_property
    def search(self) -> Search:
        seed, effort = self.settings.random_seed, self.settings.search_effort
        return Search(self.problem.terms, self.problem.offsets, self.priors, seed, effort)

    @property
    def n_start_steps(self) -> int:
        return self.search.n_steps if self.settings.init == "search" else 0

    def start_step(self, chain: int, step: int, known: Named) -> Named:
        state = self.search.step(chain, step, known)
        return {"z": self.problem.to_kernel_order(state["z"])} if "z" in state else state

    def check_states(self, trace: Trace) -> None:
        super().check_states(trace)
        if 0 < trace.start_steps < self.n_start_steps:
            self.search.check_resumable(trace.start_steps, trace.states)

    @property
    def extent(self) -> Extent:
        return Extent(len(self.terms), self.priors.n_topics, self.priors.n_topics)

    @property
    def spreads_chains(self) -> bool:
        return self.settings.kernel == "partial"

    def groups(self, cores: int) -> list[range]:
        return group_chains(self.settings, self.priors.n_topics, cores)

    def to_model_order(self, z: Array) -> Array:
        return self.problem.to_corpus_order(z)

    def given_starts(self, initvals: ArrayLike) -> list[Named]:
        z, n_topics = checks.counts("initvals", initvals), self.priors.n_topics
        checks.require("initvals", z, z < n_topics, f"topics below {n_topics}")
        shape = self.settings.chains, len(self.terms)
        if z.shape not in {shape, shape[1:]}:
            raise InputError(f"initvals must have shape {shape[1:]} or {shape}, not {z.shape}.")
        ordered = self.problem.to_kernel_order(z.astype(label_dtype(n_topics)))
        return [{"z": row} for row in np.broadcast_to(ordered, shape)]

    def begin(self, chain: int, known: Named) -> Named:
        if "z" not in known:
            rng = stream(self.settings.random_seed, "start", chain)
            known = {"z": self._random_topics(rng)}
        if self.priors.covariates and "coefficients" not in known:
            rng = stream(self.settings.random_seed, "first coefficients", chain)
            known = first_values(self.priors.covariates, self.priors.alpha, rng) | known
        return {"alpha": self.priors.alpha, "beta_scale": np.array(1.0), **known}

    @cached_property
    def favoured(self) -> Array:
        """[term]: the topic whose prior favours it, as a seed's does, where it starts; or -1."""
        beta = self.priors.compact_beta
        if min(beta.shape) == 1:
            return np.full(self.priors.n_terms, -1)
        is_favoured = beta.max(axis=0) > _FAVOURED * np.partition(beta, -2, axis=0)[-2]
        return np.where(is_favoured, beta.argmax(axis=0), -1)

    def _random_topics(self, rng: np.random.Generator) -> Array:
        n_topics, favoured = self.priors.n_topics, self.favoured
        z: Array = rng.integers(n_topics, size=len(self.terms), dtype=label_dtype(n_topics))
        if min(self.priors.compact_beta.shape) == 1:
            return z
        z = np.where((favoured >= 0)[self.terms], favoured.astype(z.dtype)[self.terms], z)
        return self.problem.to_kernel_order(z)

    def schedule(self, state: State, workers: Workers | None) -> Schedule:
        kernel = self._kernel(state, workers)
        return Schedule(kernel, TopicCounts(self.problem), self._prior_moves() + self._term_moves())

    def _kernel(self, state: State, workers: Workers | None) -> Move:
        problem, priors, settings = self.problem, self.priors, self.settings
        keys = [child_seed(settings.random_seed, "sweeps", chain) for chain in state.chains]
        if settings.kernel == "partial":
            return Partial(problem, keys[0], workers)
        if settings.kernel == "sparse":
            return Sparse(problem, keys, state.z)
        # Beside a learned alpha, only a large vocabulary's beta nearly always allows it.
        add_late = (
            problem.by_term or not self._prior_moves() or priors.beta_sums.min() >= _LATE_MASS
        )
        return Lanes(problem, keys, state.z, add_late=bool(add_late))

    def _prior_moves(self) -> list[tuple[Move, range]]:
        """From a random start, the first update waits for topics to form.

        Random assignments call for a huge alpha, under which they never would.
        """
        settings, priors = self.settings, self.priors
        first = 0 if settings.init == "search" else min(settings.sure_tune // 4, 50)
        hyperpriors, stop = (priors.alpha_hyperprior, priors.beta_hyperprior), FOR_EVER
        if settings.optimize_priors:  # A run of format version 1 or 2 holds them after tuning.
            hyperpriors, stop = (weak(priors.alpha), weak(priors.term_prior.unit)), settings.tune
        moves: list[tuple[Move, range]] = []
        if any(hyperpriors):
            is_small = len(self.terms) < _SMALL_CORPUS
            due = range(first, stop, min(settings.thin, _PRIOR_EVERY) if is_small else _PRIOR_EVERY)
            moves.append((SamplePriors(self.problem, settings.random_seed, *hyperpriors), due))
        if covariates := priors.covariates:
            centre, seed = np.log(priors.alpha), settings.random_seed
            move = SampleCoefficients(
                self.problem, covariates, centre, seed, settings.sure_tune // 2
            )
            moves.append((move, range(first, FOR_EVER, min(settings.thin, 5))))
        return moves

    def _term_moves(self) -> list[tuple[Move, range]]:
        """A search only guesses which topics use a term. This move soon puts that right."""
        problem, settings = self.problem, self.settings
        if self.priors.beta_hyperprior:  # It is then large enough for sweeps to do so.
            return []
        if settings.init != "search" or problem.n_documents * problem.n_topics > _MOST_THETA:
            return []
        move = RegroupTerms(problem, settings.random_seed, _FEWEST_TO_REGROUP)
        return [(move, range(5, settings.sure_tune, 20))]

    def room(self, draws: int, cores: int) -> Room:
        problem, chains, n_topics = self.problem, self.settings.chains, self.priors.n_topics
        tokens = problem.n_tokens * (chains * label_dtype(n_topics).itemsize + 4 * problem.by_term)
        tables = problem.n_inner * padded(n_topics) * 4 * (chains + min(chains, cores))
        if self.spreads_chains:
            tables += problem.n_terms * n_topics * 8 * (1 + cores)
        per_topic = problem.n_terms * (4 * min(chains, 8) + 16) + 24 * problem.n_documents
        per_draw = chains * draws * (64 + 32 * n_topics)
        if covariates := self.priors.covariates:
            per_draw += chains * draws * 8 * n_topics * covariates.n_coefficients
            tables += len(covariates.distinct[0].fixed) * n_topics * (24 * chains + 64 * cores)
        answers = n_topics * per_topic + alignment_bytes(n_topics, min(chains, cores))
        working = tokens + max(tables, answers) + 2 * per_draw
        if self.settings.init == "search":
            working = max(working, self.search.most_bytes(chains, cores))
        remedy = "Ask for fewer chains, draws or topics, or cut the vocabulary."
        return Room(working, TopicCounts(problem).most_bytes, remedy)
