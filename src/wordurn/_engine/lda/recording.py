"""LDA's two count tables, as cells for a move, or packed with the log joint for a draw."""

import math
from dataclasses import dataclass

import numpy as np

from wordurn._core.arrays import Array, Floats, Named, frozen_bytes
from wordurn._core.jit import compiled, inlined
from wordurn._engine.lda.problem import Problem
from wordurn._engine.moves import Cells
from wordurn._engine.packing import get_cell, most_packed_bytes, put_cell, skip
from wordurn._engine.rows import find_marks, marks_name, n_marks
from wordurn._engine.trace import Draws

DOCUMENT_TOPIC, TERM_TOPIC = "document_topic", "term_topic"
_REMEMBERED_COUNTS = 32
_MULTIPLIED_COUNTS = 8  # So many factors cost less than lgamma, and no prior makes them overflow.


@dataclass(frozen=True)
class TopicCounts:
    problem: Problem

    @property
    def most_bytes(self) -> int:
        """An upper bound on the packed tables of one draw."""
        problem = self.problem
        sizes = problem.n_documents * problem.n_topics, problem.n_terms * problem.n_topics
        return sum(most_packed_bytes(problem.n_tokens, size) for size in sizes)

    @property
    def _outer_and_inner(self) -> tuple[str, str]:
        by_term = self.problem.by_term
        return (TERM_TOPIC, DOCUMENT_TOPIC) if by_term else (DOCUMENT_TOPIC, TERM_TOPIC)

    def cells(self, name: str, z: Array) -> Cells:
        problem, z = self.problem, np.ascontiguousarray(z)
        if self._outer_and_inner.index(name) == 0:
            return Cells(*_outer_cells(z, problem.starts, problem.n_topics))
        table = _inner_table(z, problem.ids, problem.n_inner, problem.n_topics)
        places = np.flatnonzero(table != 0)
        return Cells(*np.divmod(places, problem.n_topics), table[places].astype(np.int64))

    def record(self, z: Array, values: Named) -> tuple[Draws, Array]:
        problem, sample = self.problem, (z.shape[2], len(z))
        spans = {name: np.zeros((*sample, 2), np.int64) for name in self._outer_and_inner}
        tokens, lp = np.zeros((*sample, problem.n_topics), np.int64), np.zeros(sample)
        out = np.empty(math.prod(sample) * self.most_bytes, np.uint8)
        outer, inner = spans.values()
        used = _pack(z, problem.starts, problem.ids, problem.n_inner, out, outer, inner, tokens)
        packed, tables = frozen_bytes(out[:used]), (spans[DOCUMENT_TOPIC], spans[TERM_TOPIC])
        rows = np.array([problem.alpha_rows(values, lane) for lane in range(len(lp))])
        alpha = rows, problem.row_of_document
        scales = values["beta_scale"]
        beta = problem.beta.kinds_at(scales), problem.beta.kinds[2], problem.beta.sums_at(scales)
        _log_joint(packed, *tables, tokens, problem.offsets, *alpha, *beta, lp)
        kept = {"topic_tokens": tokens}
        for name, n_rows in (DOCUMENT_TOPIC, problem.n_documents), (TERM_TOPIC, problem.n_terms):
            if n_marks(n_rows):
                kept[marks_name(name)] = find_marks(packed, spans[name], n_rows, problem.n_topics)
        return Draws(spans, kept, {"lp": lp}), packed.copy()


@compiled
def _outer_cells(z: Array, starts: Array, n_topics: int) -> Array:
    cells = np.empty((3, min(len(z), (len(starts) - 1) * n_topics)), np.int64)
    row, n_cells = np.zeros(n_topics, np.int64), 0
    for group in range(len(starts) - 1):
        for token in range(starts[group], starts[group + 1]):
            row[z[token]] += 1
        for topic in range(n_topics):
            if row[topic]:
                cells[0, n_cells], cells[1, n_cells], cells[2, n_cells] = group, topic, row[topic]
                row[topic], n_cells = 0, n_cells + 1
    return cells[:, :n_cells]


@compiled
def _inner_table(z: Array, ids: Array, n_inner: int, n_topics: int) -> Array:
    table = np.zeros(n_inner * n_topics, np.int32)
    for token in range(len(z)):
        table[ids[token] * n_topics + z[token]] += 1
    return table


@inlined
def _drain(table: Array, zeros: int, found: Array, out: Array, at: int) -> tuple[int, int]:
    """Pack a stretch of cells that follows `zeros` empty ones, and clear it. `found` is scratch."""
    u, last = np.uint64, -1 - zeros
    for first in range(0, len(table), len(found)):
        n_found = 0
        for cell in range(first, min(first + len(found), len(table))):
            found[u(n_found)] = cell  # A branch on the count would often be mispredicted.
            n_found += table[u(cell)] != 0
        for place in range(n_found):
            cell = found[place]
            at = put_cell(out, at, cell - last - 1, table[u(cell)])
            table[u(cell)], last = 0, cell
    return len(table) - last - 1, at


@compiled
def _pack(
    z: Array,
    starts: Array,
    ids: Array,
    n_inner: int,
    out: Array,
    outer_spans: Array,
    inner_spans: Array,
    topic_tokens: Array,
) -> int:
    u, n_topics = np.uint64, topic_tokens.shape[2]
    outer, inner = np.zeros(n_topics, np.int32), np.zeros(n_inner * n_topics, np.int32)
    found, at = np.empty(1024, np.int64), 0
    for chain in range(z.shape[2]):
        for draw in range(len(z)):
            totals, zeros = topic_tokens[chain, draw], 0
            outer_spans[chain, draw, 0] = at
            for group in range(len(starts) - 1):
                for token in range(starts[group], starts[group + 1]):
                    topic = z[draw, u(token), chain]
                    outer[topic] += 1
                    inner[u(ids[u(token)] * n_topics + topic)] += 1
                for topic in range(n_topics):
                    totals[topic] += outer[topic]
                zeros, at = _drain(outer, zeros, found, out, at)
            outer_spans[chain, draw, 1] = inner_spans[chain, draw, 0] = at
            zeros, at = _drain(inner, 0, found, out, at)
            inner_spans[chain, draw, 1] = at
    return at


@inlined
def log_rising(prior: float, count: int) -> float:
    """log Γ(prior + count) - log Γ(prior). Stirling's series where the difference would cancel."""
    if count <= _MULTIPLIED_COUNTS:
        product = 1.0
        for seen in range(count):
            product *= prior + seen
        return math.log(product)
    if prior < 1e6:
        return math.lgamma(prior + count) - math.lgamma(prior)
    growth = (prior + count - 0.5) * math.log1p(count / prior) - count
    return growth + count * math.log(prior) - count / (12 * prior * (prior + count))


@compiled
def _sum_log_rising(packed: Array, priors: Floats, row_of: Array, known: Floats) -> float:
    """The sum over one table's cells. `known` remembers the commonest terms: small counts."""
    n_topics = priors.shape[1]
    total, at, row, topic = 0.0, 0, 0, -1
    while at < len(packed):
        gap, count, at = get_cell(packed, at, len(packed))
        row, topic = skip(row, topic, gap, n_topics)
        if len(priors) > 1 or count >= _REMEMBERED_COUNTS:
            total += log_rising(priors[row_of[row] if len(priors) > 1 else 0, topic], count)
            continue
        if math.isnan(known[topic, count]):
            known[topic, count] = log_rising(priors[0, topic], count)
        total += known[topic, count]
    return total


@compiled
def _log_joint(
    packed: Array,
    document_spans: Array,
    term_spans: Array,
    topic_tokens: Array,
    offsets: Array,
    alpha_rows: Floats,
    row_of_document: Array,
    beta_rows: Floats,
    row_of_term: Array,
    beta_sums: Floats,
    out: Floats,
) -> None:
    """log p(w, z | alpha, beta) for the sequence of tokens, with theta and phi integrated out."""
    for chain in range(len(out)):
        known = np.full((2, beta_sums.shape[1], _REMEMBERED_COUNTS), np.nan)
        alpha, fixed = alpha_rows[chain], 0.0
        alpha_sums = alpha.sum(axis=1)
        for document in range(len(offsets) - 1):
            length = offsets[document + 1] - offsets[document]
            fixed -= log_rising(alpha_sums[row_of_document[document]], length)
        for draw in range(out.shape[1]):
            documents = packed[document_spans[chain, draw, 0] : document_spans[chain, draw, 1]]
            terms = packed[term_spans[chain, draw, 0] : term_spans[chain, draw, 1]]
            total = _sum_log_rising(documents, alpha, row_of_document, known[0])
            total += _sum_log_rising(terms, beta_rows[chain], row_of_term, known[1])
            for topic in range(beta_sums.shape[1]):
                total -= log_rising(beta_sums[chain, topic], topic_tokens[chain, draw, topic])
            out[chain, draw] = fixed + total
