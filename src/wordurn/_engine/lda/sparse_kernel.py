"""The sparse kernel: one exact chain in float64, at a cost that follows the non-zero counts.

Tokens come in the corpus's order. With c[k] = (n_dk + alpha_k) / (n_k + Σ_v beta_kv),

    p(k) ∝ n_wk * c[k]  +  extra_kw * c[k]  +  base_w * c[k],    beta_kw = base_w + extra_kw.

The first part walks the term's list of topics, the second is empty but for seed words, and the
third has a running total. Lists are sorted before each sweep, so their order depends on z alone.
"""

from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled, inlined
from wordurn._engine.generator import uniform
from wordurn._engine.lda.topic_lists import STRANDS, Lists, find, scan, sort, weigh
from wordurn._engine.simd import prefetch
from wordurn._engine.snapshots import take_snapshot

BLOCK = 32  # c is summed in blocks, for a search in two steps.

# A running total keeps the rounding errors of its largest value, so one that has shrunk by this
# factor is summed afresh.
_SHRUNK = 1e-3

u = np.uint64  # Unsigned indices spare Numba's check for negative ones.


class SplitBeta(NamedTuple):
    """Terms with the same column of beta share a row here."""

    row_of_term: Array
    base: Floats  # [row]
    extra_starts: Array  # [row + 1]
    extra_topics: Array
    extra: Floats
    sums: Floats  # [topic]


@compiled
def _sum_blocks(c: Floats, blocks: Floats) -> float:
    total = 0.0
    for block in range(len(blocks)):
        even, odd = 0.0, 0.0
        for topic in range(block * BLOCK, (block + 1) * BLOCK, 2):
            even, odd = even + c[u(topic)], odd + c[u(topic + 1)]
        blocks[block] = even + odd
        total += even + odd
    return total


@inlined
def _walk(values: Floats, at: int, last: int, target: float) -> tuple[int, float]:
    while at < last and target >= values[u(at)]:
        target -= values[u(at)]
        at += 1
    return at, target


@compiled
def run(
    lists: Lists,
    terms: Array,
    offsets: Array,
    z: Array,
    totals: Array,
    alpha_rows: Floats,
    row_of_document: Array,
    beta: SplitBeta,
    key: np.uint64,
    first_sweep: int,
    sweeps: int,
    snapshots: Array,
) -> None:
    """Run the sweeps, copying z to each snapshot at equal steps."""
    alpha, loaded = alpha_rows[0].copy(), 0
    n_topics, n_tokens = len(alpha), len(terms)
    starts, lengths, topics, counts = lists
    row_of_term, bases, extra_starts, extra_topics, extra, beta_sums = beta
    blocks = np.zeros(-(-n_topics // BLOCK))
    c, sums = np.zeros(len(blocks) * BLOCK), np.zeros(n_topics + 2 * STRANDS)
    in_document, found = np.zeros(n_topics, np.int32), np.zeros(STRANDS, np.int64)
    raised = np.zeros(n_topics)  # c after one more token, so that no draw waits for a division.

    def weight(k: np.uint64, added: int) -> float:
        return float((in_document[k] + added + alpha[k]) / (totals[k] + added + beta_sums[k]))

    def reweigh(k: np.uint64, fresh: float, fresh_raised: float) -> float:
        change: float = fresh - c[k]
        c[k], raised[k] = fresh, fresh_raised
        blocks[k // u(BLOCK)] += change
        return change

    for sweep in range(sweeps):
        sort(lists)
        total, peak, before = 0.0, 0.0, 0
        for document in range(len(offsets) - 1):
            first, stop = offsets[document], offsets[document + 1]
            for token in range(before, first):
                in_document[z[u(token)]] = 0
            for token in range(first, stop):
                in_document[z[u(token)]] += 1
            has_new_prior = row_of_document[document] != loaded
            if has_new_prior:
                loaded = row_of_document[document]
                for topic in range(n_topics):
                    alpha[topic] = alpha_rows[loaded, topic]
            # Refresh every topic, or only those of this document and the last if they are fewer.
            # A full refresh now and then also clears the rounding errors of the running sums.
            if has_new_prior or document % 64 == 0 or 4 * (stop - before) > n_topics:
                for topic in range(n_topics):
                    c[topic], raised[topic] = weight(u(topic), 0), weight(u(topic), 1)
                total = peak = _sum_blocks(c, blocks)
            else:
                for token in range(before, stop):
                    used = u(z[u(token)])
                    total += reweigh(used, weight(used, 0), weight(used, 1))
                    peak = max(peak, total)
            before = first

            for token in range(first, stop):
                prefetch(starts, terms[u(min(token + 7, n_tokens - 1))])
                soon = terms[u(min(token + 3, n_tokens - 1))]
                ahead = starts[u(soon)]
                prefetch(lengths, soon)
                prefetch(topics, ahead)
                prefetch(counts, ahead)
                prefetch(counts, ahead + 16)
                term, old = u(terms[u(token)]), u(z[u(token)])
                start, length = starts[term], np.int64(lengths[term])
                own = find(topics, start, start + length, old)
                in_document[old] -= 1
                totals[old] -= 1
                total += reweigh(old, weight(old, 0), c[old])
                if total < peak * _SHRUNK:
                    total = peak = _sum_blocks(c, blocks)
                peak = max(peak, total)

                rows = (length + STRANDS - 1) >> 2
                s0, s1, s2, s3 = weigh(topics, counts, start, rows, own, c, sums)
                counts[u(own)] -= 1  # Any sooner, and `weigh` would wait for this store.
                half = s0 + s1
                third, listed = half + s2, half + (s2 + s3)
                row, seeded = u(row_of_term[term] if len(bases) > 1 else 0), 0.0
                for entry in range(extra_starts[row], extra_starts[row + u(1)]):
                    seeded += extra[u(entry)] * c[extra_topics[u(entry)]]
                counter = 2 * ((first_sweep + sweep) * n_tokens + token)
                target = uniform(key, counter) * (listed + (seeded + bases[row] * total))
                share = uniform(key, counter + 1)

                if target < listed:
                    at = (target >= s0) + (target >= half) + (target >= third)
                    scan(sums, rows, share, found)
                    place = start + at + STRANDS * found[u(at)]
                    new = u(topics[u(place)])
                else:
                    if target - listed < seeded:
                        entry, target = extra_starts[row], share * seeded
                        while entry + 1 < extra_starts[row + u(1)]:
                            target -= extra[u(entry)] * c[extra_topics[u(entry)]]
                            if target < 0:
                                break
                            entry += 1
                        new = u(extra_topics[u(entry)])
                    else:
                        block, target = _walk(blocks, 0, len(blocks) - 1, share * total)
                        last = min((block + 1) * BLOCK, n_topics) - 1
                        new = u(_walk(c, block * BLOCK, last, target)[0])
                    place = find(topics, start, start + length, new)
                    if place >= start + length:
                        place = own if counts[u(own)] == 0 else start + length
                        length += place != own
                        topics[u(place)] = new
                counts[u(place)] += 1
                if counts[u(own)] == 0:
                    length -= 1
                    end = u(start + length)
                    topics[u(own)], counts[u(own)] = topics[end], counts[end]
                    counts[end] = 0
                lengths[term] = length
                z[u(token)] = new
                in_document[new] += 1
                totals[new] += 1
                total += reweigh(new, raised[new], weight(new, 1))
                peak = max(peak, total)
        in_document[:] = 0
        take_snapshot(z, sweep + 1, sweeps, snapshots)
