"""One chain's search, cut into steps that the driver can share out, save and stop between."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from wordurn._core.arrays import Array, Named, label_dtype
from wordurn._core.errors import InputError
from wordurn._core.seeds import stream
from wordurn._models.lda.priors import Priors
from wordurn._models.lda.search import plan
from wordurn._models.lda.search.assignment import assign
from wordurn._models.lda.search.bags import by_document, document_frequencies, transposed
from wordurn._models.lda.search.solution import (
    Smoothing,
    Solution,
    learned_alpha,
    merged,
    noise,
    pooled,
    refitted,
    split,
)

_FEWEST_DOCUMENTS = 5  # A term in fewer says little about the topics, and is left to the sampler.
_MOST_ENTRIES = 2**25  # In the tables of a solution: (documents + terms) × topics.
_MOST_CELLS, _MOST_PASS_WORK = 2**23, 2**31  # Work is cells × topics.
_STEP_WORK = 2**30  # About half a second.
_ALPHA, _BETA = 0.15, 0.25  # The search's own priors.
_LEARNED_BETA = 0.1  # With it, smoothed counts resemble those under a beta that is learned.
_FORMING_PASSES = 9
_SWAMPING = 0.5  # The most that either may add up to, as a share of the tokens.
_THRESHOLD_RANGE, _THRESHOLD_SHARE = (1.2, 5), 1 / 50  # Of a mean term's tokens; see `refit`.
_PRIOR_RANGE = 1e-3, 1e4  # Keeps float32 products far from underflow and overflow.


@dataclass(frozen=True, eq=False)
class Search:
    """A chain's state is a stack of solutions, and at the end the topics drawn so far."""

    terms: Array
    offsets: Array
    priors: Priors
    random_seed: int
    effort: int

    @property
    def n_steps(self) -> int:
        return len(self._steps) + len(self._blocks) - 1

    def step(self, chain: int, number: int, known: Named) -> Named:
        """The state after one more step. After the last it is "z", in the corpus's order."""
        rng = stream(self.random_seed, "search", chain, number)
        depth = sum(name.startswith("terms_") for name in known)
        stack = [Solution(known[f"documents_{n}"], known[f"terms_{n}"]) for n in range(depth)]
        if number < len(self._steps):
            self._advance(stack, chain, self._steps[number], rng)
            return {
                f"{name}_{n}": table
                for n, solution in enumerate(stack)
                for name, table in solution._asdict().items()
            }
        first, stop = self._blocks[number - len(self._steps) :][:2]
        drawn = self._assigning(stack[0])(self.terms, self.offsets[first : stop + 1], rng)
        z = np.concatenate([known["drawn"], drawn]) if first else drawn
        return {"z": z} if number == self.n_steps - 1 else {**known, "drawn": z}

    def whole(self, chain: int) -> "partial[Array]":
        """The search in one go, as `assign` for any documents with this vocabulary."""
        stack: list[Solution] = []
        for number, stages in enumerate(self._steps):
            self._advance(stack, chain, stages, stream(self.random_seed, "search", chain, number))
        return self._assigning(stack[0])

    def _assigning(self, solution: Solution) -> "partial[Array]":
        priors, documents = self._own_priors, solution.documents
        if self._learns_alpha:
            alpha = learned_alpha(documents, learned_alpha(documents, priors.alpha[0]))
            priors = priors._replace(alpha=alpha[None])
        return partial(assign, self._column_of_term, solution.terms, priors)

    def check_resumable(self, steps_done: int, states: Iterable[Named]) -> None:
        if not all(self.can_resume(steps_done, state) for state in states):
            raise InputError("The saved run is damaged, or its search is that of another release.")

    def can_resume(self, steps_done: int, known: Named) -> bool:
        """Whether `known` has the arrays that so many steps leave. Kernels trust their shapes."""
        widths: list[int] = []
        for stage in itertools.chain(*self._steps[:steps_done]):
            taken = {"begin": 0, "pool": 2}.get(stage.change, 1)
            widths[len(widths) - taken :] = [stage.n_topics]
        rows = {"documents": self._n_documents, "terms": len(self._kept_terms)}
        shapes: dict[str, tuple[int, ...]] = {
            f"{name}_{n}": (rows[name], width) for n, width in enumerate(widths) for name in rows
        }
        if len(self._steps) < steps_done < self.n_steps:
            shapes["drawn"] = (self.offsets[self._blocks[steps_done - len(self._steps)]],)
        return shapes == {name: array.shape for name, array in known.items()}

    def most_bytes(self, chains: int, cores: int) -> int:
        """Each chain holds its state before a step and after it, and each core has tables."""
        n_topics, rows = self.priors.n_topics, self._n_documents + len(self._kept_terms)
        depth = plan.WIDENING + (2 * self.effort - 1).bit_length()
        state = 4 * rows * n_topics * depth + len(self.terms) * label_dtype(n_topics).itemsize
        working = 16 * rows * plan.WIDENING * n_topics + 24 * self._n_cells
        working += 48 * (plan.WIDENING * n_topics) ** 2  # To compare every pair of topics.
        return 2 * chains * state + min(chains, cores) * working

    def _advance(
        self, stack: list[Solution], chain: int, stages: list[plan.Stage], rng: np.random.Generator
    ) -> None:
        sample = stream(self.random_seed, "search sample", chain).choice(
            len(self.offsets) - 1, self._n_documents, replace=False
        )
        documents = by_document(self.terms, self.offsets, np.sort(sample), self._column_of_term)
        bags = documents, transposed(documents, len(self._kept_terms))
        for stage in stages:
            match stage.change:
                case "begin":
                    solution = noise(len(sample), len(self._kept_terms), stage.n_topics, rng)
                case "split":
                    solution = split(stack.pop(), rng)
                case "pool":
                    solution = pooled(stack.pop(), stack.pop())
                case "merge":
                    solution = merged(stack.pop(), stage.n_topics, len(self._pinned))
                case "place":
                    solution = self._placed(stack.pop())
                case "none":
                    solution = stack.pop()
            smoothing = self._own_priors if stage.last else self._smoothing(stage.n_topics)
            if self._learns_alpha:  # Noise has no topics to learn it from.
                first = _FORMING_PASSES if stage.change == "begin" else 0
                smoothing = smoothing._replace(learns_from=first, holds_total=not stage.last)
            stack.append(refitted(solution, bags, smoothing, stage.passes))

    def _placed(self, solution: Solution) -> Solution:
        """Pinned topics go to their own places. Of the others, the largest gets the most alpha."""
        n_pinned, sizes = len(self._pinned), solution.terms.sum(axis=0)
        free = np.setdiff1d(np.arange(len(sizes)), self._pinned)
        order = np.empty(len(sizes), np.int64)
        order[self._pinned] = np.arange(n_pinned)
        by_alpha = free[np.argsort(-self.priors.alpha[free], kind="stable")]
        order[by_alpha] = n_pinned + np.argsort(-sizes[n_pinned:], kind="stable")
        return Solution(*(table[:, order] for table in solution))

    def _smoothing(self, n_topics: int) -> Smoothing:
        """Smooth priors leave fewer modes, but topics do not form if the priors swamp the data."""
        tokens = self._sampled_share * len(self.terms)
        mass = _SWAMPING * tokens / (plan.WIDENING * self.priors.n_topics)
        alpha = np.clip(mass / self._n_documents, _PRIOR_RANGE[0], _ALPHA)
        beta = np.clip(mass / len(self._kept_terms), _PRIOR_RANGE[0], _BETA)
        betas = np.full((len(self._beta) if len(self._pinned) else 1, n_topics), beta, np.float32)
        betas[:, : len(self._pinned)] += self._favours[: len(betas), self._pinned]
        return Smoothing(np.full((1, n_topics), alpha), betas)

    @property
    def _learns_alpha(self) -> bool:
        """A topic that most documents use then takes the common words, and frees the others."""
        return bool(self.priors.alpha_hyperprior or self.priors.covariates)

    @cached_property
    def _own_priors(self) -> Smoothing:
        """A small beta makes the posterior's topics sparser than smoothed counts are.

        The more tokens a term has, the longer sweeps take to get there, so the more is done here.
        """
        alpha = np.clip(self.priors.alpha, *_PRIOR_RANGE)[None]
        if self.priors.beta_hyperprior:
            smooth = self._smoothing(self.priors.n_topics).beta.min()
            return Smoothing(alpha, self._favours + min(smooth, _LEARNED_BETA))
        tokens = len(self.terms) * self._sampled_share / len(self._kept_terms)
        threshold = float(np.clip(_THRESHOLD_SHARE * tokens, *_THRESHOLD_RANGE))
        threshold *= max(1 - 2 * float(np.median(self._beta)), 0)
        return Smoothing(alpha, self._beta, threshold)

    @cached_property
    def _beta(self) -> Array:
        """[kept term, topic], or one row for all."""
        varies = self.priors.compact_beta.shape[1] > 1
        beta = self.priors.beta[:, self._kept_terms if varies else [0]]
        return np.clip(beta.T, *_PRIOR_RANGE).astype(np.float32)

    @cached_property
    def _favours(self) -> Array:
        """How far each topic's beta for a term is above the least of any topic."""
        favours: Array = self._beta - self._beta.min(axis=1, keepdims=True)
        return favours

    @cached_property
    def _pinned(self) -> Array:
        """The topics whose priors favour terms of their own, as seed words do."""
        return np.flatnonzero(np.ptp(self._favours, axis=0) > 0)

    @cached_property
    def _frequencies(self) -> Array:
        return document_frequencies(self.terms, self.offsets, self.priors.n_terms)

    @property
    def _most_rows(self) -> int:
        return _MOST_ENTRIES // (plan.WIDENING * self.priors.n_topics)

    @cached_property
    def _kept_terms(self) -> Array:
        frequencies, beta = self._frequencies, self.priors.compact_beta
        fewest = min(_FEWEST_DOCUMENTS, 1 + len(self.offsets) // 50, frequencies.max())
        seeds = np.ptp(beta, axis=0) >= 1 if beta.shape[1] > 1 else False
        wanted = (frequencies >= fewest) | (seeds & (frequencies > 0))
        ranked = np.lexsort((-frequencies, ~wanted))
        return np.sort(ranked[: min(wanted.sum(), self._most_rows // 2)])

    @cached_property
    def _column_of_term(self) -> Array:
        columns = np.full(self.priors.n_terms, -1)
        columns[self._kept_terms] = np.arange(len(self._kept_terms))
        return columns

    @cached_property
    def _n_documents(self) -> int:
        """The size of the sample that a chain searches on."""
        n_documents, n_cells = len(self.offsets) - 1, self._frequencies[self._kept_terms].sum()
        most_cells = min(_MOST_CELLS, _MOST_PASS_WORK // (plan.WIDENING * self.priors.n_topics))
        by_cells = -(-n_documents * most_cells // int(n_cells))
        return min(n_documents, by_cells, self._most_rows - len(self._kept_terms))

    @property
    def _sampled_share(self) -> float:
        return self._n_documents / (len(self.offsets) - 1)

    @cached_property
    def _n_cells(self) -> int:
        """About how many the sample has, with a row counted as 16."""
        rows = self._n_documents + len(self._kept_terms)
        return int(self._sampled_share * self._frequencies[self._kept_terms].sum()) + 16 * rows

    @cached_property
    def _steps(self) -> list[list[plan.Stage]]:
        return plan.steps(self.priors.n_topics, self.effort, _STEP_WORK // self._n_cells)

    @cached_property
    def _blocks(self) -> Array:
        """The edges of the runs of documents whose topics one step draws."""
        work = (self.offsets + 16 * np.arange(len(self.offsets))) * (self.priors.n_topics + 16)
        firsts = np.unique(work[:-1] // (_STEP_WORK // 4), return_index=True)[1]
        return np.append(firsts, len(self.offsets) - 1)
