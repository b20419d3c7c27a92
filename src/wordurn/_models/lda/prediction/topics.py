"""Retained states of a fit, and their topics as tables over a few terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordurn._core.arrays import Array, Floats, frozen_bytes
from wordurn._core.jit import compiled
from wordurn._core.memory import require_memory
from wordurn._core.priors import Concentrations, Covariates
from wordurn._engine.packing import get_cell, skip


@dataclass(frozen=True, eq=False)
class HeldPriors:
    """Of one state, in the fit's aligned labels."""

    alpha: Floats  # [topic]
    coefficients: Floats | None  # [coefficient, topic]

    def alpha_for(self, covariates: Covariates | None) -> Floats:
        """[document, topic], with a single row if all documents share it."""
        if covariates is None or self.coefficients is None:
            return self.alpha[None]
        return covariates.alpha(self.coefficients)


@dataclass(frozen=True, eq=False)
class HeldTopics(HeldPriors):
    term_counts: Array  # Packed, terms × the sampler's labels.
    labels: Array  # [the sampler's label] -> topic
    masses: Floats  # [topic]: its tokens and pseudo-counts
    beta_scale: float


class TopicTables:
    """E[phi | state] for some ascending terms, as [term, topic, state]."""

    def __init__(self, beta: Concentrations, terms: Array, n_states: int) -> None:
        shape = len(terms), beta.n_rows, n_states
        require_memory(
            8 * shape[0] * shape[1] * (n_states + 1),
            f"A document with {len(terms):,} distinct terms",
            "Split it into shorter ones.",
        )
        self._beta, self._kinds = beta, beta.kinds[2][terms]
        self._rows = np.full(terms.max(initial=-1) + 1, -1, np.int32)
        self._rows[terms] = np.arange(len(terms))
        self._table = np.empty(shape)

    def of(self, states: Sequence[HeldTopics]) -> Floats:
        """The table is overwritten by the next call."""
        inverses = 1 / np.column_stack([state.masses for state in states])
        priors = self._beta.kinds_at(np.array([state.beta_scale for state in states]))
        _fill(self._table, self._kinds, np.multiply(np.moveaxis(priors, 0, 2), inverses, order="C"))
        for lane, state in enumerate(states):
            packed, labels = frozen_bytes(state.term_counts), np.array(state.labels, np.int32)
            _add_counts(self._table, lane, packed, labels, self._rows, inverses)
        return self._table


@compiled
def _fill(table: Floats, kinds: Array, priors: Floats) -> None:
    for row in range(table.shape[0]):
        for topic in range(table.shape[1]):
            for lane in range(table.shape[2]):
                table[row, topic, lane] = priors[kinds[row], topic, lane]


@compiled
def _add_counts(
    table: Floats, lane: int, packed: Array, labels: Array, rows: Array, inverses: Floats
) -> None:
    at, term, own = 0, 0, -1
    while at < len(packed):
        gap, count, at = get_cell(packed, at, len(packed))
        term, own = skip(term, own, gap, len(labels))
        if term >= len(rows):
            break
        if rows[term] >= 0:
            table[rows[term], labels[own], lane] += count * inverses[labels[own], lane]
