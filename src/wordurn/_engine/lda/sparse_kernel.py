"""The sparse kernel: exact chains in float64, at a cost that follows the non-zero counts.

Tokens come in the corpus's order. With c[k] = (n_dk + alpha_k) / (n_k + Σ_v beta_kv),

    p(k) ∝ n_wk * c[k]  +  extra_kw * c[k]  +  base_w * c[k],    beta_kw = base_w + extra_kw.

The first part walks the term's list of topics, the second is empty but for seed words, and the
third has a running total.

A step waits on the one before, and the end of a list is a branch that no CPU can foresee. So 1, 2
or 4 chains take each token together. A chain's arithmetic is the same whatever runs beside it.
"""

from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import borrowing, inlined
from wordurn._engine.generator import uniform
from wordurn._engine.lda.sparse_steps import Step, draw, find, lowest_bit, pick
from wordurn._engine.lda.topic_lists import Lists, tidy
from wordurn._engine.simd import prefetch
from wordurn._engine.snapshots import take_snapshot

BLOCK_BITS = 5
BLOCKS = 2**BLOCK_BITS  # c is summed in so many blocks, for a search in two steps.
IN_DOCUMENT, IN_ALL, ALPHA, BETA_SUM = range(4)
TOTAL, PEAK = BLOCKS, BLOCKS + 1
SUMS = BLOCKS + 8  # Whole cache lines.

# A running total keeps the rounding errors of its largest value, so one that has shrunk by this
# factor is summed afresh.
_SHRUNK = 1e-3
_REFRESH_EVERY = 256  # Documents.
_UNIFORMS = 5  # The most that a step takes.

u = np.uint64  # Unsigned indices spare Numba's check for negative ones.


class TopicLists(NamedTuple):
    """Flat arrays. Topics are padded with zero weights to whole blocks."""

    cells: Floats  # [chain, topic, IN_DOCUMENT to BETA_SUM], which share a cache line
    c: Floats  # [chain, topic]
    sums: Floats  # [chain, each block of c and then TOTAL and PEAK]
    padded: int
    shift: int  # A block has 2**shift topics.


class SplitBeta(NamedTuple):
    """Terms with the same column of beta share a row here."""

    row_of_term: Array
    base: Floats  # [row, chain]
    extra_starts: Array  # [row + 1]
    extra_topics: Array
    extra: Floats  # [entry, chain]


@borrowing
def _sum_afresh(topics: TopicLists, lane: int) -> None:
    cells, c, sums, padded, shift = topics
    first, own = lane * padded, sums[lane * SUMS : (lane + 1) * SUMS]
    for slot in range(u(first), u(first + padded)):
        at = u(4) * slot
        above = cells[at + u(IN_DOCUMENT)] + cells[at + u(ALPHA)]
        c[slot] = above / (cells[at + u(IN_ALL)] + cells[at + u(BETA_SUM)])
    total = 0.0
    for block in range(padded >> shift):
        even, odd = 0.0, 0.0
        for slot in range(first + (block << shift), first + (block + 1 << shift), 2):
            even, odd = even + c[u(slot)], odd + c[u(slot + 1)]
        own[block] = even + odd
        total += even + odd
    own[TOTAL] = own[PEAK] = total


@borrowing
def _set_alpha(topics: TopicLists, lane: int, alpha: Floats) -> None:
    for topic in range(len(alpha)):
        topics.cells[u(4 * (lane * topics.padded + topic) + ALPHA)] = alpha[topic]
    _sum_afresh(topics, lane)


@inlined
def _has_shrunk(sums: Floats, lane: int) -> bool:
    return bool(sums[u(lane * SUMS + TOTAL)] < sums[u(lane * SUMS + PEAK)] * _SHRUNK)


@inlined
def _any_shrunk(sums: Floats, lanes: int) -> bool:
    found = False
    for lane in range(lanes):
        found |= _has_shrunk(sums, lane)
    return found


@borrowing
def _sum_shrunk(topics: TopicLists) -> None:
    for lane in range(len(topics.sums) // SUMS):
        if _has_shrunk(topics.sums, lane):
            _sum_afresh(topics, lane)


@inlined
def _count(topics: TopicLists, step: Step, token: int, in_document: float, in_all: float) -> None:
    """Add to the counts of a token's topic in each chain. Adding -0.0 compiles to nothing."""
    cells, c, sums, padded, shift = topics
    for lane in range(len(step.lanes)):
        topic = np.int64(step.z[u(token * len(step.lanes) + lane)])
        slot = u(lane * padded + topic)
        at, own = u(4) * slot, u(lane * SUMS)
        above, below = cells[at + u(IN_DOCUMENT)] + in_document, cells[at + u(IN_ALL)] + in_all
        cells[at + u(IN_DOCUMENT)], cells[at + u(IN_ALL)] = above, below
        fresh = (above + cells[at + u(ALPHA)]) / (below + cells[at + u(BETA_SUM)])
        change, c[slot] = fresh - c[slot], fresh
        sums[own + u(topic >> shift)] += change
        sums[own + u(TOTAL)] = total = sums[own + u(TOTAL)] + change
        sums[own + u(PEAK)] = max(sums[own + u(PEAK)], total)


@inlined
def _seeded(
    beta: SplitBeta, row: int, c: Floats, first: int, lane: int, target: float
) -> tuple[float, int]:
    """The mass of the extras up to the one that passes `target`, and its topic."""
    mass, topic = 0.0, 0
    for entry in range(beta.extra_starts[u(row)], beta.extra_starts[u(row + 1)]):
        topic = beta.extra_topics[u(entry)]
        mass += beta.extra[u(entry), lane] * c[u(first + topic)]
        if mass > target:
            break
    return mass, topic


@borrowing
def run(
    step: Step,
    lists: Lists,
    topics: TopicLists,
    terms: Array,
    offsets: Array,
    alpha_rows: tuple[Floats, ...],
    row_of_document: Array,
    beta: SplitBeta,
    first_sweep: int,
    sweeps: int,
    snapshots: Array,
) -> None:
    """Run the sweeps, copying z to each snapshot at equal steps. An alpha is [row, topic]."""
    _, keys, entries, z, c, _, unlisted, places = step
    starts, rows, _ = lists
    _, _, sums, padded, shift = topics
    lanes, n_topics, last = len(step.lanes), alpha_rows[0].shape[1], len(terms) - 1
    half, loaded = u(4 * entries.itemsize), -1
    beta_varies = len(beta.base) > 1 or len(beta.extra) > 0

    for sweep in range(sweeps):
        tidy(lists, lanes)
        for document in range(len(offsets) - 1):
            first, stop = offsets[document], offsets[document + 1]
            if row_of_document[document] != loaded or document % _REFRESH_EVERY == 0:
                loaded = row_of_document[document]
                for lane, own in enumerate(alpha_rows):
                    _set_alpha(topics, lane, own[loaded])
            for token in range(first, stop):
                _count(topics, step, token, 1.0, -0.0)

            for token in range(first, stop):
                later = terms[u(min(token + 6, last))]
                prefetch(starts, later)
                prefetch(rows, later)
                soon = starts[u(terms[u(min(token + 2, last))])]
                for line in range(lanes + 2):
                    prefetch(entries, soon + line * 16)
                term = u(terms[u(token)])
                start, row = starts[term], beta.row_of_term[term] if beta_varies else 0
                _count(topics, step, token, -1.0, -1.0)
                if _any_shrunk(sums, lanes):
                    _sum_shrunk(topics)
                for lane in range(lanes):
                    unlisted[lane] = beta.base[u(row), lane] * sums[lane * SUMS + TOTAL]
                for lane in range(len(keys) if beta_varies else 0):
                    unlisted[lane] += _seeded(beta, row, c, lane * padded, lane, np.inf)[0]

                counter = _UNIFORMS * ((first_sweep + sweep) * len(terms) + token)
                waiting = unplaced = draw(step, token, start, rows[term], counter)
                while waiting:
                    lane, waiting = lowest_bit(waiting), waiting & (waiting - 1)
                    key, seeded, target, new = keys[u(lane)], 0.0, 0.0, 0
                    if beta_varies:
                        target = uniform(key, counter + 2) * unlisted[u(lane)]
                        seeded, new = _seeded(beta, row, c, lane * padded, lane, target)
                    if seeded <= target:
                        block = pick(sums, lane * SUMS, BLOCK_BITS, uniform(key, counter + 3))
                        new = min(block << shift, padded - (1 << shift))
                        new += pick(c, lane * padded + new, shift, uniform(key, counter + 4))
                    z[u(token * lanes + lane)] = min(new, n_topics - 1)
                _count(topics, step, token, 1.0, 1.0)
                if unplaced:
                    rows[term] = find(step, token, start, rows[term])
                for lane in range(lanes):
                    count = entries[u(places[lane])] & ((u(1) << half) - u(1))
                    entries[u(places[lane])] = u(z[u(token * lanes + lane)]) << half | count + u(1)

            for token in range(first, stop):
                _count(topics, step, token, -1.0, -0.0)
        take_snapshot(z, sweep + 1, sweeps, snapshots)
