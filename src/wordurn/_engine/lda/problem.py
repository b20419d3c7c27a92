"""A corpus and its priors, arranged for a kernel."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from wordurn._core.arrays import Array, Floats, Named, frozen_bytes
from wordurn._core.jit import compiled
from wordurn._core.priors import Concentrations, Covariates


@dataclass(frozen=True, eq=False)
class Problem:
    """Tokens are grouped by an outer entity, term or document, and `ids` names the other one."""

    terms: Array
    offsets: Array
    beta: Concentrations  # Topics × terms. A chain's own beta is this times its "beta_scale".
    by_term: bool
    covariates: Covariates | None = None  # Of a regression that gives each document its alpha.

    @classmethod
    def arrange(
        cls,
        terms: Array,
        offsets: Array,
        beta: Concentrations,
        kernel: str,
        covariates: Covariates | None = None,
    ) -> Self:
        """Saved states are in this order, so the rule is part of the file format.

        The lanes reach the inner table at random, so it should be the smaller one. Their inner
        prior cannot vary by entity, so a beta that does makes terms the outer entity, and an
        alpha that does makes it documents.
        """
        prefers_terms = len(offsets) - 1 <= beta.n_columns or beta.compact.shape[1] > 1
        by_term = kernel == "lanes" and prefers_terms and covariates is None
        return cls(frozen_bytes(terms), frozen_bytes(offsets), beta, by_term, covariates)

    def alpha_rows(self, values: Named, lane: int) -> Floats:
        """A chain's distinct priors of a document, as [row, topic]."""
        if self.covariates is None:
            return values["alpha"][lane : lane + 1].copy()
        return self.covariates.distinct[0].alpha(values["coefficients"][lane])

    @cached_property
    def row_of_document(self) -> Array:
        if self.covariates is None:
            return np.zeros(self.n_documents, np.int32)
        return self.covariates.distinct[1]

    @property
    def n_topics(self) -> int:
        return self.beta.n_rows

    @property
    def n_terms(self) -> int:
        return self.beta.n_columns

    @property
    def n_tokens(self) -> int:
        return len(self.terms)

    @property
    def n_documents(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_inner(self) -> int:
        return self.n_documents if self.by_term else self.n_terms

    @cached_property
    def term_totals(self) -> Array:
        return _count(self.terms, self.n_terms)

    @cached_property
    def starts(self) -> Array:
        """Where each group of tokens starts, and where the last one stops."""
        if not self.by_term:
            return self.offsets
        return frozen_bytes(np.append(0, np.cumsum(self.term_totals)))

    @cached_property
    def ids(self) -> Array:
        if not self.by_term:
            return self.terms
        return frozen_bytes(_documents_by_term(self.terms, self.offsets, self.starts))

    @cached_property
    def largest_inner_count(self) -> int:
        return int((np.diff(self.offsets) if self.by_term else self.term_totals).max())

    @cached_property
    def _corpus_positions(self) -> Array:
        return np.argsort(self.terms, kind="stable")

    @cached_property
    def tokens_by_term(self) -> tuple[Array | slice, Array, Array]:
        """The places in z of the tokens sorted by term, their documents, and each term's start."""
        if self.by_term:
            return slice(None), self.ids, self.starts
        sorted_by_term = replace(self, by_term=True)
        return self._corpus_positions, sorted_by_term.ids, sorted_by_term.starts

    def to_kernel_order(self, z: Array) -> Array:
        return z[..., self._corpus_positions] if self.by_term else z

    def to_corpus_order(self, z: Array) -> Array:
        if not self.by_term:
            return z
        ordered = np.empty(z.shape, z.dtype)
        ordered[..., self._corpus_positions] = z
        return ordered


@compiled
def _count(values: Array, size: int) -> Array:
    """`np.bincount` would first copy the values to 64 bits."""
    totals = np.zeros(size, np.int64)
    for value in values:
        totals[value] += 1
    return totals


@compiled
def _documents_by_term(terms: Array, offsets: Array, starts: Array) -> Array:
    documents, free = np.empty(len(terms), np.int32), starts.copy()
    for document in range(len(offsets) - 1):
        for token in range(offsets[document], offsets[document + 1]):
            documents[free[terms[token]]] = document
            free[terms[token]] += 1
    return documents
