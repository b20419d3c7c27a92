"""Turn assignments into a retained draw: packed count tables and the log joint."""

import math

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled, inlined
from wordurn._engine.lda.problem import Problem
from wordurn._engine.packing import get_cell, most_packed_bytes, put_cell, skip
from wordurn._engine.trace import ASSIGNMENTS, DOCUMENT_COUNTS, TERM_COUNTS, Draws, frozen_bytes

_REMEMBERED_COUNTS = 32


def most_count_bytes(problem: Problem) -> int:
    """An upper bound on the packed tables of one draw."""
    n_topics = problem.priors.n_topics
    rows = problem.n_documents, problem.priors.n_terms
    return sum(most_packed_bytes(problem.n_tokens, n_rows * n_topics) for n_rows in rows)


def record(
    problem: Problem, z: Array, alpha: Floats, beta_scale: Floats, *, keep_assignments: bool
) -> tuple[Draws, Array]:
    """Draws and their bytes, from z[draw, token, chain] and each chain's priors."""
    n_draws, _, chains = z.shape
    draws = Draws.blank(chains, n_draws, problem.priors.n_topics)
    draws.alpha[:], draws.beta_scale[:] = alpha[:, None], beta_scale[:, None]
    out = np.empty(chains * n_draws * most_count_bytes(problem), np.uint8)
    outer, inner = (
        (TERM_COUNTS, DOCUMENT_COUNTS) if problem.by_term else (DOCUMENT_COUNTS, TERM_COUNTS)
    )
    arranged = problem.starts, problem.ids, problem.n_inner
    used = _pack(z, *arranged, outer, inner, out, draws.spans, draws.topic_tokens)
    packed = frozen_bytes(out[:used])
    priors = alpha, beta_scale, *problem.beta_columns, problem.priors.beta_sums
    _log_joint(packed, draws.spans, draws.topic_tokens, problem.offsets, *priors, draws.log_joint)
    if not keep_assignments:
        return draws, packed.copy()
    assignments = np.ascontiguousarray(problem.to_corpus_order(z.transpose(2, 0, 1)))
    size = problem.n_tokens * z.itemsize
    starts = used + size * np.arange(chains * n_draws).reshape(chains, n_draws)
    draws.spans[:, :, ASSIGNMENTS] = starts[..., None] + [0, size]
    return draws, np.concatenate([packed, assignments.reshape(-1).view(np.uint8)])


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
    outer_part: int,
    inner_part: int,
    out: Array,
    spans: Array,
    topic_tokens: Array,
) -> int:
    u, n_topics = np.uint64, topic_tokens.shape[2]
    outer, inner = np.zeros(n_topics, np.int32), np.zeros(n_inner * n_topics, np.int32)
    found, at = np.empty(1024, np.int64), 0
    for chain in range(z.shape[2]):
        for draw in range(len(z)):
            span, totals, zeros = spans[chain, draw], topic_tokens[chain, draw], 0
            span[outer_part, 0] = at
            for group in range(len(starts) - 1):
                for token in range(starts[group], starts[group + 1]):
                    topic = z[draw, u(token), chain]
                    outer[topic] += 1
                    inner[u(ids[u(token)] * n_topics + topic)] += 1
                for topic in range(n_topics):
                    totals[topic] += outer[topic]
                zeros, at = _drain(outer, zeros, found, out, at)
            span[outer_part, 1] = span[inner_part, 0] = at
            zeros, at = _drain(inner, 0, found, out, at)
            span[inner_part, 1] = at
    return at


@inlined
def _log_rising(prior: float, count: int) -> float:
    """log Γ(prior + count) - log Γ(prior). Stirling's series where the difference would cancel."""
    if prior < 1e6:
        return math.lgamma(prior + count) - math.lgamma(prior)
    growth = (prior + count - 0.5) * math.log1p(count / prior) - count
    return growth + count * math.log(prior) - count / (12 * prior * (prior + count))


@compiled
def _sum_log_rising(
    packed: Array, priors: Floats, scale: float, row_of: Array, known: Floats
) -> float:
    """The sum over one table's cells. `known` remembers the commonest terms: small counts."""
    n_topics = priors.shape[1]
    total, at, row, topic = 0.0, 0, 0, -1
    while at < len(packed):
        gap, count, at = get_cell(packed, at, len(packed))
        row, topic = skip(row, topic, gap, n_topics)
        if len(priors) > 1 or count >= _REMEMBERED_COUNTS:
            total += _log_rising(
                priors[row_of[row] if len(priors) > 1 else 0, topic] * scale, count
            )
            continue
        if math.isnan(known[topic, count]):
            known[topic, count] = _log_rising(priors[0, topic] * scale, count)
        total += known[topic, count]
    return total


@compiled
def _log_joint(
    packed: Array,
    spans: Array,
    topic_tokens: Array,
    offsets: Array,
    alpha: Floats,
    beta_scale: Floats,
    beta_rows: Floats,
    row_of_term: Array,
    beta_sums: Floats,
    out: Floats,
) -> None:
    """log p(w, z | alpha, beta) for the sequence of tokens, with theta and phi integrated out."""
    for chain in range(len(spans)):
        known = np.full((2, len(beta_sums), _REMEMBERED_COUNTS), np.nan)
        scale, alpha_sum, fixed = beta_scale[chain], alpha[chain].sum(), 0.0
        for document in range(len(offsets) - 1):
            fixed -= _log_rising(alpha_sum, offsets[document + 1] - offsets[document])
        for draw in range(spans.shape[1]):
            span = spans[chain, draw]
            documents = packed[span[DOCUMENT_COUNTS, 0] : span[DOCUMENT_COUNTS, 1]]
            terms = packed[span[TERM_COUNTS, 0] : span[TERM_COUNTS, 1]]
            total = _sum_log_rising(documents, alpha[chain : chain + 1], 1.0, row_of_term, known[0])
            total += _sum_log_rising(terms, beta_rows, scale, row_of_term, known[1])
            for topic in range(len(beta_sums)):
                total -= _log_rising(beta_sums[topic] * scale, topic_tokens[chain, draw, topic])
            out[chain, draw] = fixed + total
