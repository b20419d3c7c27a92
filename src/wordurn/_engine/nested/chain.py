"""Nested urns as the kernel and the count tables of one chain.

Besides z, its state has each token's "seats", the "concentration" as [level, topic] and, if topics
have versions above the documents', the "repeats" in those.
"""

import hashlib
from dataclasses import replace

import numpy as np
from scipy import special

from wordurn._core.arrays import Array, Floats, Named
from wordurn._core.errors import InputError
from wordurn._engine.lda.recording import TopicCounts
from wordurn._engine.moves import Cells, Move, State, Sweeps
from wordurn._engine.nested import kernel
from wordurn._engine.nested.kernel import SMALLEST_MASS, Seating
from wordurn._engine.nested.problem import NestedProblem
from wordurn._engine.nested.survey import count_documents, log_seating, survey
from wordurn._engine.nested.urns import NONE, NestedUrns, Seated
from wordurn._engine.packing import most_packed_bytes
from wordurn._engine.quads import QUAD
from wordurn._engine.trace import NUMBERS, Draws

SEATS, REPEATS, CONCENTRATION = "seats", "repeats", "concentration"
VERSION_TOKENS, VERSION_DRAWS = "version_tokens", "version_draws"  # A draw's [version, topic].
_TERM_TABLES = "term_tables"
# They are saved as they are, since a series would pass over versions × topics × terms.
_VERSION_TABLES, VERSION_REPEATS = f"{NUMBERS}version_tables", f"{NUMBERS}version_repeats"


def key_of(seed: int, sweep: int) -> np.uint64:
    """A generator from NumPy would cost a small corpus more than its sweep does."""
    digest = hashlib.blake2b(f"{seed} {sweep}".encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest, "little"))


def tables_name(n_versions: int) -> str:
    """Of the packed counts of the documents' tables."""
    return _TERM_TABLES if n_versions == 1 else _VERSION_TABLES


def first_seats(problem: NestedProblem) -> Named:
    """Every token has a table of its own, at every level."""
    seats = {SEATS: np.zeros(problem.n_tokens, np.int32)}
    if problem.nesting.n_versions > 1:
        seats[REPEATS] = np.full(problem.n_tokens, NONE, np.int32)
    return seats


def most_bytes(problem: NestedProblem) -> int:
    """Of each of a draw's two packed tables."""
    cells = problem.n_terms * problem.nesting.n_versions * problem.n_topics
    return most_packed_bytes(problem.n_tokens, cells)


def most_marks(problem: NestedProblem) -> int:
    """In a turn, each token may be stacked, and move twice, in every version above it."""
    return 3 * problem.nesting.n_levels * int(problem.term_totals.max()) + problem.n_topics + 2


class NestedChain(Move):
    def __init__(self, problem: NestedProblem, key: int) -> None:
        self.problem, self._key = problem, key
        nesting, n_topics = problem.nesting, problem.n_topics
        n_versions, largest = nesting.n_versions, int(np.diff(problem.layout.first_tokens).max())
        n_priors = int(problem.row_of_document.max()) + 1
        self._seating = Seating.empty(problem.n_documents, n_priors, n_topics, largest)
        self.document_counts = self._seating.counts.reshape(problem.n_documents, -1)

        width = n_topics + -n_topics % QUAD
        steps = width * (np.append(n_versions, nesting.parents[1:]) - np.arange(n_versions))

        def table(dtype: type) -> Array:
            return np.zeros((n_versions + 1) * width, dtype)

        self.urns = NestedUrns(
            n_topics=n_topics,
            width=width,
            steps=steps.repeat(width // QUAD),
            concentrations=table(float) + 1,
            totals=table(np.int32),
            total_repeats=table(np.int32),
            counts=table(np.int32),
            old_counts=table(np.int32),
            shares=table(float),
            tops=table(np.int64),
            marks=np.zeros(most_marks(problem), np.int64),
            draws=np.zeros(most_marks(problem), np.int64),
            key=np.zeros(1, np.uint64),
        )
        # Views, as [version, topic].
        self.wholes, self.totals, self._repeats = (
            flat.reshape(-1, width)[:-1, :n_topics]
            for flat in (self.urns.concentrations, self.urns.totals, self.urns.total_repeats)
        )

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        self.catch_up(state)
        fixed = self._seating, self.urns, self.problem.layout, self.problem.row_of_document
        for sweep in range(sweeps.first, sweeps.first + sweeps.length):
            key = key_of(self._key, sweep)
            kernel.sweep(*fixed, *self._beta, self._seated(state.z, state.values), key)
        return {}

    def catch_up(self, state: State) -> None:
        """Bring the kernel's own copies up to date. No other move may change z."""
        problem, values, seating = self.problem, state.values, self._seating
        if state.changed:
            n_topics, scale = problem.n_topics, values["beta_scale"][0]
            self._alpha, sums = problem.alpha_rows(values, 0), problem.beta.sums_at(scale)
            seating.alpha.reshape(len(self._alpha), -1)[:, :n_topics] = self._alpha
            seating.concentration[:n_topics] = values[CONCENTRATION][0, -1]
            self.wholes[:] = problem.nesting.of_versions(values[CONCENTRATION][0], sums)
            self._beta = problem.beta.kinds_at(scale) / sums, problem.beta.kinds[2]
        if "z" in state.changed:
            self._version_tokens(state.z.reshape(-1))
            if np.isnan(self.survey(state.z, values)[2]):
                raise InputError("The saved run is damaged: its states do not fit its model.")
            state.changed.discard("z")

    def _seated(self, z: Array, values: Named) -> Seated:
        repeats = values[REPEATS][0] if REPEATS in values else np.empty(0, np.int32)
        return Seated(z.reshape(-1), values[SEATS][0], repeats)

    def _version_tokens(self, changed_z: Array) -> Array:
        problem = self.problem
        tokens = np.empty((problem.nesting.n_versions, problem.n_topics), np.int32)
        versions = problem.nesting.of_document
        count_documents(problem.ids, changed_z, self.document_counts, versions, tokens)
        return tokens

    def survey(self, z: Array, values: Named) -> tuple[list[Array], Array, float]:
        """The two packed tables, the first version's cells, and the cells' log-probability."""
        problem = self.problem
        out = np.empty((2, most_bytes(problem)), np.uint8)
        roots = np.empty((2, min(problem.n_tokens, problem.n_terms * problem.n_topics)), np.int64)
        *used, n_roots, log_cells = survey(
            self.urns, problem.layout, *self._beta, self._seated(z, values), out, roots
        )
        return [out[0, : used[0]], out[1, : used[1]]], roots[:, :n_roots], log_cells

    @property
    def opened(self) -> Array:
        """[version, topic]: the tables that each passes up, and in the first row the documents'."""
        opened: Array = self.totals - self._repeats
        opened[0] += self._repeats.sum(axis=0)
        return opened

    def cells(self, name: str, z: Array) -> Cells:
        return TopicCounts(self.problem).cells(name, z)

    def record(self, z: Array, values: Named) -> tuple[Draws, Array]:
        """Of the present state, since a snapshot of z would lack its seats."""
        draws, packed = TopicCounts(self.problem).record(z, values)
        (tables, repeats), _, log_cells = self.survey(z, values)
        n_versions, edges = self.problem.nesting.n_versions, np.cumsum([len(packed), len(tables)])
        draws.spans[tables_name(n_versions)] = edges[None, None]
        if n_versions > 1:
            draws.spans[VERSION_REPEATS] = np.array([[[edges[1], edges[1] + len(repeats)]]])
        draws.values[VERSION_DRAWS] = self.totals[None, None].copy()
        draws.values[VERSION_TOKENS] = self._version_tokens(z.reshape(-1)[:0])[None, None]
        self._require_resolution()
        stats = {"lp": np.array([[log_cells + self._log_urns(values)]])}
        return replace(draws, stats=stats), np.concatenate([packed, tables, repeats])

    def _log_urns(self, values: Named) -> float:
        of_documents, opened = values[CONCENTRATION][0, -1], self.opened
        wholes, totals = self.wholes, self.totals
        total = (opened * np.log(np.vstack([of_documents, wholes[1:]]))).sum()
        total -= (special.gammaln(wholes + totals) - special.gammaln(wholes)).sum()
        documents = self.document_counts, self._alpha, self.problem.row_of_document
        return float(total + log_seating(*documents, of_documents, values[SEATS][0]))

    def _require_resolution(self) -> None:
        """A term that is new to every version on its way has the smallest chance."""
        wholes, parents = self.wholes, self.problem.nesting.parents
        logs: Floats = -np.log1p(self.totals / wholes)
        logs[0] += np.log(self._beta[0].min(axis=0))
        for version in range(1, len(logs)):
            logs[version] += logs[parents[version]]
        if (logs + np.log(self._alpha.mean(axis=0))).max(axis=1).min() < np.log(SMALLEST_MASS):
            raise InputError(
                f"Under these priors, the chance of a new term falls below {SMALLEST_MASS:g}, "
                "which the sampler cannot resolve. Raise alpha, beta or concentration, or leave "
                "them to be learned."
            )
