"""Documents' topic proportions that follow from each state's counts."""

from collections.abc import Callable
from functools import cached_property
from itertools import batched

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.parallel import open_workers
from wordurn._core.progress import slow_step
from wordurn._core.seeds import child_seed
from wordurn._engine.generator import dirichlet_rows
from wordurn._engine.rows import STRIDE, Stretch, add_rows
from wordurn._posterior.beta_mixtures import LARGEST_CONCENTRATION, mixture_bounds, new_memo
from wordurn._posterior.reweighing import Reweighing
from wordurn._posterior.tables import CountTable
from wordurn._posterior.variable import (
    DOCUMENT,
    TOPIC,
    CellIndex,
    LeastSquares,
    Measured,
    NamedVariable,
    Stored,
)

type DocumentPriors = Callable[[int, int, Array], Floats]

_PRIOR_CELLS = 2**22
_NO_PRIOR = 1e-12


class DirichletProportions(NamedVariable):
    """Given a state, each document's are Dirichlet(its prior + its counts)."""

    adds_up = True

    def __init__(
        self, table: CountTable, lengths: Array, alpha: Floats, priors: DocumentPriors | None = None
    ) -> None:
        """`lengths` are the sums of the table's rows, and `alpha` is [chain, draw, label].

        Where documents differ in their prior, `priors(chain, draw, documents)` gives theirs as
        [document, label], and `alpha` is a typical one.
        """
        super().__init__((DOCUMENT, TOPIC), (table.n_rows, table.n_labels))
        self.table, self.lengths, self._alpha, self._priors = table, lengths, alpha, priors
        self._key = child_seed(table.trace.settings.random_seed, "theta")
        self.concentration = Stored((TOPIC,), alpha)

    def own_prior(self, chain: int, draw: int, documents: Array | None = None) -> Floats:
        """[document, label], with a single row if all documents share it."""
        if self._priors is None:
            return np.asarray(self._alpha[chain, draw][None])
        rows = np.arange(self.shape[0]) if documents is None else documents
        return self._priors(chain, draw, rows)

    def prior(self, chain: int, draw: int, documents: Array | None = None) -> Floats:
        return self._relabelled(self.own_prior(chain, draw, documents), chain, draw)

    def _all_priors(self, documents: Array) -> Floats:
        """[chain, draw, document or all, topic]"""
        if self._priors is None:
            return np.asarray(self._aligned_alpha[:, :, None])
        priors = [self.prior(c, d, documents) for c, d in np.ndindex(self._alpha.shape[:2])]
        return np.reshape(priors, (*self._alpha.shape[:2], len(documents), -1))

    @cached_property
    def _aligned_alpha(self) -> Floats:
        return self.alignment.apply(self._alpha)

    def _own_posterior(self, chain: int, draw: int) -> Floats:
        documents, labels, counts = self.table.cells(chain, draw)
        table = np.broadcast_to(self.own_prior(chain, draw), self.shape).copy()
        table[documents, labels] += counts
        return table

    def own_expected(self, chain: int, draw: int) -> Array:
        table = self._own_posterior(chain, draw)
        table /= table.sum(axis=1, keepdims=True)
        return table

    def _drawn(self, table: Floats, chain: int, draw: int, documents: Array) -> Floats:
        return dirichlet_rows(table, self._key, chain, draw, documents)

    def own_draw(self, chain: int, draw: int) -> Array:
        return self._drawn(self._own_posterior(chain, draw), chain, draw, np.arange(self.shape[0]))

    def draw_of(self, chain: int, draw: int, rows: Array) -> Array:
        own = self._drawn(self._own_posterior(chain, draw)[rows], chain, draw, rows)
        return self._relabelled(own, chain, draw)

    def draws(self, chains: Array, draws: Array, *positions: Array) -> Array:
        documents, topics = positions
        out = np.empty((len(chains), len(draws), len(documents), len(topics)))
        own = np.broadcast_to(np.arange(self.shape[1], dtype=np.int32), self.alignment.shape).copy()
        orders = np.argsort(self.alignment.labels)[:, :, topics]
        for places, counts in self.table.blocks(documents, own):
            for row, column in np.ndindex(out.shape[:2]):
                state, block = (int(chains[row]), int(draws[column])), documents[places]
                table = counts[state] + self.own_prior(*state, block)
                out[row, column, places] = self._drawn(table, *state, block)[:, orders[state]]
        return out

    def cell_draws(self, cells: CellIndex) -> tuple[Floats, Floats]:
        documents, row_of = np.unique(cells[0], return_inverse=True)
        everything = map(np.arange, self.alignment.shape[:2])
        drawn = self.draws(*everything, documents, np.arange(self.shape[1]))
        return drawn[:, :, row_of, cells[1]], self._chain_rows(documents)[:, row_of, cells[1]]

    def _over(self, task: Callable[[Stretch], None], documents: Array, label: str) -> None:
        """Run a task on each stretch of ascending, distinct documents, on all cores."""
        with open_workers(self.cores) as workers, slow_step(label, len(documents), "rows") as step:
            for batch in batched(self.table.stretches(documents), 8 * workers.count):
                list(workers.map(task, ((stretch,) for stretch in batch)))
                step(sum(len(stretch.rows) for stretch in batch))

    def _stretch_means(self, stretch: Stretch, only: int | None = None) -> Floats:
        """[chain, document, topic], for all chains or `only` one."""
        (n_chains, n_draws, n_topics), rows = self.alignment.shape, stretch.rows
        means, lengths = np.zeros((n_chains, len(rows), n_topics)), self.lengths[rows]
        weights, cursors = np.full((n_draws, n_topics), 1 / n_draws), stretch.cursors
        for chain, own in enumerate(np.split(cursors, n_chains)):
            if only not in (None, chain):
                continue
            # Not `@`, whose rounding would depend on the other documents.
            if self._priors is None:
                alpha = self._aligned_alpha[chain]
                masses = alpha.sum(axis=1)[:, None] + lengths
                _, firsts, like = np.unique(lengths, return_index=True, return_inverse=True)
                inverses = np.ascontiguousarray(1 / masses[:, firsts].T)
                means[chain] = np.einsum("ds,sk->dk", inverses, alpha)[like] / n_draws
            else:
                masses = np.empty((n_draws, len(rows)))
                for draw in range(n_draws):
                    prior = self.prior(chain, draw, rows)
                    masses[draw] = prior.sum(axis=1) + lengths
                    means[chain] += prior / (n_draws * masses[draw, :, None])
            labels = self.alignment.labels[chain]
            add_rows(self.table.trace.packed, own, rows, labels, weights, masses, means[chain])
        return means

    def _chain_rows(self, documents: Array) -> Floats:
        means = np.empty((self.alignment.n_chains, len(documents), self.shape[1]))

        def fill(stretch: Stretch) -> None:
            means[:, stretch.places] = self._stretch_means(stretch)

        self._over(fill, documents, "Averaging documents")
        return means

    def chain_mean(self, chain: int) -> Floats:
        stretches = self.table.stretches(np.arange(self.shape[0]))
        return np.vstack([self._stretch_means(stretch, chain)[chain] for stretch in stretches])

    @cached_property
    def _pooled_mean(self) -> Floats:
        return self._pooled_rows(np.arange(self.shape[0]))

    def _pooled_rows(self, rows: Array) -> Floats:
        if "_pooled_mean" in vars(self):
            return self._pooled_mean[rows]
        documents, row_of = np.unique(rows, return_inverse=True)
        means, weights = np.empty((len(documents), self.shape[1])), self.alignment.weights[:, None]

        def fill(stretch: Stretch) -> None:
            means[stretch.places] = (self._stretch_means(stretch) * weights).sum(axis=0)

        self._over(fill, documents, "Averaging documents")
        return means if np.array_equal(documents, rows) else means[row_of]

    @cached_property
    def _reweighing(self) -> Reweighing:
        return Reweighing(self.table, self.alignment, self.lengths, self.own_prior, self.cores)

    def measured(self, documents: Array, regression: LeastSquares) -> Measured:
        return self._reweighing.measure(documents, self.mean[documents], regression)

    def _bounds(self, cells: CellIndex, pooled: Array, prob: float) -> tuple[Floats, Floats]:
        """Those of a mixture of Beta distributions, without a random draw."""
        if self._alpha.max() > LARGEST_CONCENTRATION:
            return super()._bounds(cells, pooled, prob)
        documents, row_of = np.unique(cells[0], return_inverse=True)
        wanted = np.zeros((len(documents), self.shape[1]), bool)
        wanted[row_of, cells[1]] = True
        labels = self.alignment.labels.reshape(-1, self.shape[1])
        by_state = np.repeat(self.alignment.pooled, self.alignment.n_draws, axis=0)
        step = STRIDE if self._priors is None else max(_PRIOR_CELLS // labels.size, 1)
        bounds, means, memo = (
            np.empty((2, len(row_of))),
            np.empty(pooled.shape),
            new_memo(len(row_of)),
        )

        def fill(stretch: Stretch) -> None:
            first = stretch.places.start
            inside = slice(*np.searchsorted(row_of, [first, stretch.places.stop]))
            own = row_of[inside] - first, cells[1][inside]
            means[:, inside] = self._stretch_means(stretch)[:, *own]
            found = []
            for start in range(0, len(stretch.rows), step):
                rows = stretch.rows[start : start + step]
                priors = self._all_priors(rows).reshape(len(labels), -1, self.shape[1])
                table = self.table.trace.packed, stretch.cursors, rows, labels
                sizes, priors = self.lengths[rows].astype(np.int64), priors.swapaxes(0, 1).copy()
                asked = wanted[first + start :][: len(rows)]
                found.append(mixture_bounds(*table, sizes, priors, by_state, asked, prob, memo))
            bounds[:, inside] = np.concatenate(found, axis=1)[:, *own]

        self._over(fill, documents, "Intervals")
        return bounds, means


class TokenShares(DirichletProportions):
    """The shares of each document's tokens, for a model that gives it no proportions of its own."""

    def __init__(self, table: CountTable, lengths: Array) -> None:
        shape = *table.spans.shape[:2], table.n_labels
        super().__init__(table, lengths, np.full(shape, _NO_PRIOR))
        self.concentration = None

    def _drawn(self, table: Floats, chain: int, draw: int, documents: Array) -> Floats:
        return np.asarray(table / table.sum(axis=1, keepdims=True))

    measured = NamedVariable.measured

    def _bounds(self, cells: CellIndex, pooled: Array, prob: float) -> tuple[Floats, Floats]:
        return NamedVariable._bounds(self, cells, pooled, prob)
