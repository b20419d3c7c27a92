"""Counts of terms in documents, laid out for the search's kernel."""

from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.jit import compiled

BLOCK = 8


class Bags(NamedTuple):
    """A sparse matrix by rows. Zero counts fill each row to whole blocks, and one block follows."""

    starts: Array  # [row + 1] int64
    columns: Array  # [cell] int32
    counts: Array  # [cell] float32


@compiled
def document_frequencies(terms: Array, offsets: Array, n_terms: int) -> Array:
    frequencies, last_seen = np.zeros(n_terms, np.int64), np.full(n_terms, -1)
    for document in range(len(offsets) - 1):
        for token in range(offsets[document], offsets[document + 1]):
            frequencies[terms[token]] += last_seen[terms[token]] != document
            last_seen[terms[token]] = document
    return frequencies


@compiled
def by_document(terms: Array, offsets: Array, documents: Array, column_of_term: Array) -> Bags:
    """A row for each of `documents`. Terms whose column is negative are left out."""
    size = BLOCK
    for document in documents:
        size += min(offsets[document + 1] - offsets[document], len(column_of_term)) + BLOCK
    starts = np.zeros(len(documents) + 1, np.int64)
    columns, counts = np.zeros(size, np.int32), np.zeros(size, np.float32)
    cell_of_term = np.full(len(column_of_term), -1)
    for row, document in enumerate(documents):
        free = starts[row]
        for token in range(offsets[document], offsets[document + 1]):
            term = terms[token]
            if column_of_term[term] < 0:
                continue
            if cell_of_term[term] < starts[row]:
                cell_of_term[term], columns[free] = free, column_of_term[term]
                free += 1
            counts[cell_of_term[term]] += 1
        starts[row + 1] = free + -free % BLOCK
    return Bags(starts, columns, counts)


@compiled
def transposed(bags: Bags, n_columns: int) -> Bags:
    starts = np.zeros(n_columns + 1, np.int64)
    for cell in range(bags.starts[-1]):
        starts[bags.columns[cell] + 1] += bags.counts[cell] > 0
    for column in range(n_columns):
        starts[column + 1] += starts[column] + -starts[column + 1] % BLOCK
    rows, counts = np.zeros(starts[-1] + BLOCK, np.int32), np.zeros(starts[-1] + BLOCK, np.float32)
    free = starts.copy()
    for row in range(len(bags.starts) - 1):
        for cell in range(bags.starts[row], bags.starts[row + 1]):
            if bags.counts[cell] > 0:
                column = bags.columns[cell]
                rows[free[column]], counts[free[column]] = row, bags.counts[cell]
                free[column] += 1
    return Bags(starts, rows, counts)
