"""One pass over a state: its totals, its packed tables and the log-probability of its terms."""

import math

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import borrowing, compiled
from wordurn._engine.lda.recording import log_rising
from wordurn._engine.nested.problem import CellLayout
from wordurn._engine.nested.urns import NONE, NestedUrns, count_term, forget_term, token_span
from wordurn._engine.packing import put_cell


@borrowing
def survey(
    urns: NestedUrns,
    layout: CellLayout,
    beta: Floats,
    kind_of_term: Array,
    z: Array,
    seats: Array,
    repeats: Array,
    out: Array,
    roots: Array,
) -> tuple[int, int, int, float]:
    """Count the urns' totals, and pack the documents' tables and the repeats in the rows of `out`.

    Both are terms × (version, topic). `roots` gets the first version's non-zero counts, each under
    kind * topics + topic. It returns how much of the three was used, and the cells' part of the log
    joint, which is NaN if the repeats are impossible. Within a count, tables are opened first.
    """
    u, n_topics, n_roots, total = np.uint64, len(urns.topics), 0, 0.0
    of_tables, of_repeats, at, repeat_at, last, last_repeat = out[0], out[1], 0, 0, -1, -1
    urns.totals[:] = urns.total_repeats[:] = 0
    for term in range(len(kind_of_term)):
        n_versions, n_used = count_term(urns, layout, term, z, seats, repeats)
        first, stop = token_span(layout, layout.first_runs[term], layout.first_runs[term + 1])
        unexplained = 0
        for place in range(first, min(stop, len(repeats))):
            unexplained += repeats[place] != NONE
        for place in range(n_versions):
            version = urns.versions[place]
            for used in range(n_used):
                topic = urns.topics[used]
                own = u(version), u(topic)
                count, tables, repeated = urns.counts[own], urns.tables[own], urns.repeats[own]
                cell = (term * len(urns.parents) + version) * n_topics + topic
                urns.totals[own] += count
                if tables:
                    at, last = put_cell(of_tables, at, cell - last - 1, tables), cell
                if repeated and version and repeated < count:
                    repeat_at = put_cell(of_repeats, repeat_at, cell - last_repeat - 1, repeated)
                    last_repeat, unexplained = cell, unexplained - repeated
                    total += log_rising(float(count - repeated), repeated)
                if version == 0:
                    kind = kind_of_term[term]
                    roots[0, n_roots], roots[1, n_roots] = kind * n_topics + topic, count
                    total += log_rising(beta[kind, topic] * urns.concentrations[own], count)
                    n_roots += 1
        forget_term(urns, n_versions)
        if unexplained:
            return at, repeat_at, n_roots, math.nan
    return at, repeat_at, n_roots, total


@compiled
def log_seating(
    counts: Array, alpha: Floats, row_of_document: Array, concentration: Floats, seats: Array
) -> float:
    """The documents' part of the log joint, but for the factor c of each table."""
    total, product, sizes = 0.0, 1.0, np.empty(len(seats), np.int32)
    for token in range(len(seats)):
        sizes[token] = 0
        first = np.uint64(token - seats[token])
        product *= max(sizes[first], 1)
        sizes[first] += 1
        if product > 1e250:
            total, product = total + math.log(product), 1.0
    alpha_sums = alpha.sum(axis=1)
    for document, row in enumerate(row_of_document):
        length = 0
        for topic in range(len(concentration)):
            count = counts[document, topic]
            if count:
                total += log_rising(alpha[row, topic], count)
                total, length = total - log_rising(concentration[topic], count), length + count
        total -= log_rising(alpha_sums[row], length)
    return total + math.log(product)


@borrowing
def count_documents(
    documents: Array, z: Array, counts: Array, version_of: Array, tokens: Array
) -> None:
    """Fill counts[document, topic] given any `z`, and then tokens[version, topic]."""
    if len(z):
        counts[:] = 0
    for token in range(len(z)):
        counts[documents[token], z[token]] += 1
    tokens[:] = 0
    for document, version in enumerate(version_of):
        for topic in range(tokens.shape[1]):
            tokens[version, topic] += counts[document, topic]
