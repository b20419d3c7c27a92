"""A corpus arranged for nested urns: by term, then by version, then by document."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, frozen_bytes
from wordurn._core.nesting import Nesting
from wordurn._engine.lda.problem import Problem


class CellLayout(NamedTuple):
    """A *cell* is one term's tokens in one document, and a *run* its cells under one version."""

    first_runs: Array  # [term], and the end
    versions: Array  # [run]
    first_cells: Array  # [run], and the end
    documents: Array  # [cell]
    first_tokens: Array  # [cell], and the end
    token_versions: Array
    first_listed: Array  # [term], and the end
    listed: Array  # Each term's versions, in order: those with its tokens at or below them.


@dataclass(frozen=True, eq=False)
class NestedProblem(Problem):
    """Saved states are in this order. Cells go by size, so that a CPU can foresee their loops."""

    nesting: Nesting = field(kw_only=True)

    @cached_property
    def _documents(self) -> Array:
        return np.repeat(np.arange(self.n_documents, dtype=np.int32), np.diff(self.offsets))

    @cached_property
    def _corpus_positions(self) -> Array:
        order = np.argsort(self.terms, kind="stable")
        documents, terms = self._documents[order], self.terms[order].astype(np.int64)
        sizes = np.diff(_firsts(terms, documents))
        runs = terms * self.nesting.n_versions + self.nesting.of_document[documents]
        return np.asarray(order[np.lexsort((sizes.repeat(sizes), runs))])

    @cached_property
    def ids(self) -> Array:
        return frozen_bytes(self._documents[self._corpus_positions])

    @cached_property
    def layout(self) -> CellLayout:
        terms = self.terms[self._corpus_positions]
        tokens = _firsts(terms, self.ids)
        terms, documents = terms[tokens[:-1]], self.ids[tokens[:-1]]
        versions = self.nesting.of_document[documents]
        cells = _firsts(terms, versions)
        runs = np.searchsorted(terms[cells[:-1]], np.arange(self.n_terms + 1))
        own = terms[cells[:-1]], versions[cells[:-1]]
        parts = runs, own[1], cells, documents, tokens, self.nesting.of_document[self.ids]
        return CellLayout(*(part.astype(np.int32) for part in (*parts, *self._listed(*own))))

    def _listed(self, terms: Array, versions: Array) -> tuple[Array, Array]:
        n_versions, pairs = self.nesting.n_versions, []
        while len(terms):
            pairs.append(terms.astype(np.int64) * n_versions + versions)
            terms, versions = terms[versions > 0], self.nesting.parents[versions[versions > 0]]
        terms, versions = np.divmod(np.unique(np.concatenate(pairs)), n_versions)
        return np.searchsorted(terms, np.arange(self.n_terms + 1)), versions


def _firsts(one: Array, other: Array) -> Array:
    """Where each stretch of equal pairs starts, and where the last one stops."""
    changes = (one[1:] != one[:-1]) | (other[1:] != other[:-1])
    return np.flatnonzero(np.concatenate([[True], changes, [True]]))
