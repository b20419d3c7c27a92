"""One pass over a state: its totals, its packed tables and the log-probability of its terms."""

import math

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import borrowing, compiled
from wordurn._engine.lda.recording import log_rising
from wordurn._engine.nested.problem import CellLayout
from wordurn._engine.nested.urns import NestedUrns, Seated, count_term
from wordurn._engine.packing import put_cell
from wordurn._engine.quads import pointers


@borrowing
def survey(
    all_urns: NestedUrns,
    arranged: CellLayout,
    beta: Floats,
    kind_of_term: Array,
    seated: Seated,
    out: Array,
    roots: Array,
) -> tuple[int, int, int, float]:
    """Count the urns' totals, and pack the documents' tables and the repeats in the rows of `out`.

    Both are terms × (version, topic). `roots` gets the first version's non-zero counts, each under
    kind * topics + topic. It returns how much of the three was used, and the cells' part of the log
    joint, which is NaN if the repeats are impossible. Within a count, tables are opened first.
    """
    urns, layout, n_roots, total = pointers(all_urns), pointers(arranged), 0, 0.0
    of_tables, of_repeats, at, repeat_at, last, last_repeat = out[0], out[1], 0, 0, -1, -1
    n_topics, n_versions = urns.n_topics, len(all_urns.totals) // urns.width - 1
    tables, repeats = urns.old_counts, urns.tops  # Neither is needed between sweeps.
    all_urns.totals[:] = all_urns.total_repeats[:] = all_urns.old_counts[:] = all_urns.tops[:] = 0
    for term in range(len(kind_of_term)):
        n_tables, n_draws = count_term(urns, layout, term, pointers(seated))
        for place in range(1, n_tables):
            tables[urns.draws[place]] += 1
        for place in range(n_tables, n_draws):
            repeats[urns.draws[place]] += 1
        unexplained = n_draws - n_tables
        for place in range(layout.first_listed[term], layout.first_listed[term + 1]):
            version, n_used = layout.listed[place], 0
            for topic in range(n_topics):  # A branch on the count would often be mispredicted.
                urns.draws[n_used] = topic
                n_used += urns.counts[version * urns.width + topic] != 0
            for used in range(n_used):
                topic = urns.draws[used]
                urn, cell = version * urns.width + topic, (term * n_versions + version) * n_topics
                count, repeated, cell = urns.counts[urn], repeats[urn], cell + topic
                urns.totals[urn] += count
                if tables[urn]:
                    at, last = put_cell(of_tables, at, cell - last - 1, tables[urn]), cell
                if repeated and version and repeated < count:
                    repeat_at = put_cell(of_repeats, repeat_at, cell - last_repeat - 1, repeated)
                    last_repeat, unexplained = cell, unexplained - repeated
                    total += log_rising(float(count - repeated), repeated)
                    urns.total_repeats[urn] += repeated
                if version == 0:
                    kind = kind_of_term[term]
                    roots[0, n_roots], roots[1, n_roots] = kind * n_topics + topic, count
                    total += log_rising(beta[kind, topic] * urns.concentrations[urn], count)
                    n_roots += 1
                tables[urn] = repeats[urn] = urns.counts[urn] = 0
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
