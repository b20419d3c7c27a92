"""Groups that each draw their own p from one Dirichlet(alpha): the evidence, and its maximum."""

import numpy as np
from scipy import optimize, sparse

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._models.conjugate.exact.special import digamma_difference, log_multichoose

_LOG_CONCENTRATIONS = np.log(10) * np.arange(-8, 12.1, 0.5)
_MOST_MEAN_STEPS = 2000


class GroupCounts:
    """A groups × categories table, reduced to how often each count occurs in each column."""

    def __init__(self, table: sparse.csr_array) -> None:
        cells = table.tocoo()
        filled = cells.data > 0
        pairs = np.column_stack([cells.col[filled], cells.data[filled]])
        distinct, self.repeats = np.unique(pairs, axis=0, return_counts=True)
        self.columns, self.counts = distinct[:, 0].astype(np.intp), distinct[:, 1]
        sizes = table.sum(axis=1)
        self.sizes, self.size_repeats = np.unique(sizes[sizes > 0], return_counts=True)
        self.totals: Floats = table.sum(axis=0)

    def log_evidence(self, alpha: Floats) -> Floats:
        """Of the counts, with their coefficients. `alpha` may have leading axes."""
        cells = log_multichoose(alpha[..., self.columns], self.counts)
        rows = log_multichoose(alpha.sum(axis=-1, keepdims=True), self.sizes)
        return np.asarray(cells @ self.repeats - rows @ self.size_repeats)

    def best_alpha(self, *, symmetric: bool) -> Floats:
        """Maximise the evidence over the concentration, with the best mean at each one."""
        if self.sizes.max(initial=0) < 2:
            raise InputError(
                "The concentration cannot be estimated: no group has more than one trial."
            )
        if self.repeats.sum() == self.size_repeats.sum():
            raise InputError(
                "The evidence has no maximum: each group falls wholly in one category, so it "
                "keeps rising as the concentration nears 0."
            )
        mean = np.ones_like(self.totals) if symmetric else self.totals.copy()
        mean /= mean.sum()

        def alpha_at(log_concentration: float) -> Floats:
            if not symmetric:
                mean[:] = self._best_mean(np.exp(log_concentration), mean)
            return np.asarray(np.exp(log_concentration) * mean)

        def slope(log_concentration: float) -> float:
            alpha = alpha_at(log_concentration)
            rows = digamma_difference(alpha.sum(), self.sizes) @ self.size_repeats
            cells = self._tables(alpha).sum()
            # Anything smaller than this is rounding error on the plateau at infinity.
            return float(cells - alpha.sum() * rows + 1e-14 * cells)

        rising = np.array([slope(point) > 0 for point in _LOG_CONCENTRATIONS])
        peaks = [
            alpha_at(optimize.brentq(slope, *_LOG_CONCENTRATIONS[i : i + 2], xtol=1e-11))
            for i in np.flatnonzero(rising[:-1] & ~rising[1:])
        ]
        limit = [alpha_at(_LOG_CONCENTRATIONS[-1])] if rising[-1] else []
        heights = [self.log_evidence(alpha) for alpha in peaks + limit]
        best = int(np.argmax(heights)) if heights else 0
        if best == len(peaks):
            raise InputError(
                "The evidence has no maximum: the groups differ no more than chance would make "
                "them, so it keeps rising with the concentration. One p fits them all: use update."
            )
        return peaks[best]

    def _tables(self, alpha: Floats) -> Floats:
        """For each category, the expected number of trials that the urn took from the prior."""
        terms = self.repeats * digamma_difference(alpha[self.columns], self.counts)
        return alpha * np.bincount(self.columns, terms, len(alpha))

    def _best_mean(self, concentration: float, mean: Floats) -> Floats:
        for _ in range(_MOST_MEAN_STEPS):
            tables = self._tables(concentration * mean)
            previous, mean = mean, tables / tables.sum()
            if np.abs(mean / previous - 1).max() < 1e-11:
                break
        return mean
