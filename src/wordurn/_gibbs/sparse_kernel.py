"""The sparse kernel: one exact chain in float64, at a cost that follows the non-zero counts.

Tokens come in the corpus's order. With c[k] = (n_dk + alpha_k) / (n_k + Σ_v beta_kv),

    p(k) ∝ n_wk * c[k]  +  extra_kw * c[k]  +  base_w * c[k],    beta_kw = base_w + extra_kw.

The first part walks the term's list of topics, the second is empty but for seed words, and the
third has a running total. Lists are sorted before each sweep, so their order depends on z alone.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled, inlined
from wordurn._gibbs.generator import uniform
from wordurn._gibbs.simd import F64, I32, I64, Simd, Value, prefetch
from wordurn._gibbs.snapshots import take_snapshot

STRANDS = 4  # Lists are padded to a multiple of this with zero counts.
FIND_WIDTH = 16  # `_find` may read this far past a list.
BLOCK = 32  # c is summed in blocks, for a search in two steps.

# A running total keeps the rounding errors of its largest value, so one that has shrunk by this
# factor is summed afresh.
_SHRUNK = 1e-3

u = np.uint64  # Unsigned indices spare Numba's check for negative ones.


class Lists(NamedTuple):
    """Each term's topics, with their counts."""

    starts: Array  # [term]
    lengths: Array  # [term]
    topics: Array  # [entry] uint16
    counts: Array  # [entry] int32


class Beta(NamedTuple):
    """Terms with the same column of beta share a row here."""

    row_of_term: Array
    base: Floats  # [row]
    extra_starts: Array  # [row + 1]
    extra_topics: Array
    extra: Floats
    sums: Floats  # [topic]


def _data(context: Value, builder: Value, signature: Value, values: Value) -> list[Value]:
    return [
        context.make_array(kind)(context, builder, value).data
        if isinstance(kind, types.Array)
        else value
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _define_find(_: Value, topics: Value, start: Value, stop: Value, topic: Value) -> Value:
    """The first place of `topic` from `start` on, or a place at or past `stop`."""

    def generate(context: Value, b: Value, signature: Value, values: Value) -> Value:
        simd = Simd(b)
        topics, start, stop, topic = _data(context, b, signature, values)
        wanted = simd.splat(b.trunc(topic, topics.type.pointee), FIND_WIDTH)
        place = cgutils.alloca_once_value(b, start)
        look, done = b.append_basic_block("look"), b.append_basic_block("found")
        b.branch(look)
        b.position_at_end(look)
        at = b.load(place)
        hits = b.icmp_unsigned("==", simd.load(topics, at, FIND_WIDTH), wanted)
        bits = b.bitcast(hits, ir.IntType(FIND_WIDTH))
        following = b.add(at, I64(FIND_WIDTH))
        b.store(following, place)
        missed = b.icmp_unsigned("==", bits, bits.type(0))
        b.cbranch(b.and_(missed, b.icmp_signed("<", following, stop)), look, done)
        b.position_at_end(done)
        return b.add(at, b.zext(b.cttz(bits, cgutils.false_bit), I64))

    return types.int64(topics, types.int64, types.int64, types.int64), generate


def _define_weigh(
    _: Value, topics: Value, counts: Value, start: Value, rows: Value, c: Value, sums: Value
) -> Value:
    """Store the running sums of count * c[topic] in strands, and return the strands' totals."""

    def generate(context: Value, b: Value, signature: Value, values: Value) -> Value:
        simd = Simd(b)
        topics, counts, start, rows, c, sums = _data(context, b, signature, values)
        running = cgutils.alloca_once_value(b, simd.constant(F64, [0.0] * STRANDS))
        with cgutils.for_range(b, rows) as loop:
            row = b.mul(loop.index, I64(STRANDS))
            at = b.add(start, row)
            places = [b.zext(simd.load(topics, b.add(at, I64(j))), I64) for j in range(STRANDS)]
            weights = simd.gather(c, places)
            products = b.fmul(b.sitofp(simd.load(counts, at, STRANDS), weights.type), weights)
            total = b.fadd(b.load(running), products)
            b.store(total, running)
            simd.store(total, sums, row)
        totals = [b.extract_element(b.load(running), I32(j)) for j in range(STRANDS)]
        return context.make_tuple(b, signature.return_type, totals)

    returns = types.UniTuple(types.float64, STRANDS)
    return returns(topics, counts, types.int64, types.int64, c, sums), generate


_find, _weigh = intrinsic(_define_find), intrinsic(_define_weigh)


@compiled
def fill(lists: Lists, terms: Array, z: Array, totals: Array) -> None:
    for token in range(len(terms)):
        term, topic = terms[token], z[token]
        start = lists.starts[term]
        stop = start + lists.lengths[term]
        place = min(_find(lists.topics, start, stop, topic), stop)
        lists.lengths[term] += place == stop
        lists.topics[place] = topic
        lists.counts[place] += 1
        totals[topic] += 1


@compiled
def _sort(lists: Lists) -> None:
    """Largest counts first, which ends most searches early. Shell's sort suits a settled list."""
    topics, counts = lists.topics, lists.counts
    for term in range(len(lists.lengths)):
        start, length = lists.starts[term], lists.lengths[term]
        gap = length // 128 + 1
        while gap:
            for place in range(start + gap, start + length):
                topic, count, at = topics[u(place)], counts[u(place)], place
                key = (np.int64(count) << 16) - topic
                while at >= start + gap:
                    before = u(at - gap)
                    if (np.int64(counts[before]) << 16) - topics[before] > key:
                        break
                    topics[u(at)], counts[u(at)] = topics[before], counts[before]
                    at -= gap
                topics[u(at)], counts[u(at)] = topic, count
            gap = 0 if gap == 1 else max(gap // 3, 1)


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
    alpha: Floats,
    beta: Beta,
    key: np.uint64,
    first_sweep: int,
    sweeps: int,
    snapshots: Array,
) -> None:
    """Run the sweeps, copying z to each snapshot at equal steps."""
    n_topics, n_tokens = len(alpha), len(terms)
    starts, lengths, topics, counts = lists
    row_of_term, bases, extra_starts, extra_topics, extra, beta_sums = beta
    blocks = np.zeros(-(-n_topics // BLOCK))
    c, sums = np.zeros(len(blocks) * BLOCK), np.zeros(n_topics + 2 * STRANDS)
    in_document = np.zeros(n_topics, np.int32)

    def reweigh(k: np.uint64) -> float:
        fresh = (in_document[k] + alpha[k]) / (totals[k] + beta_sums[k])
        change: float = fresh - c[k]
        c[k] = fresh
        blocks[k // u(BLOCK)] += change
        return change

    for sweep in range(sweeps):
        _sort(lists)
        total, peak, before = 0.0, 0.0, 0
        for document in range(len(offsets) - 1):
            first, stop = offsets[document], offsets[document + 1]
            for token in range(before, first):
                in_document[z[u(token)]] = 0
            for token in range(first, stop):
                in_document[z[u(token)]] += 1
            # Either every topic, or only those of this document and the last: whichever is fewer.
            if document % 64 == 0 or 4 * (stop - before) > n_topics:
                for topic in range(n_topics):
                    c[topic] = (in_document[topic] + alpha[topic]) / (
                        totals[topic] + beta_sums[topic]
                    )
                total = peak = _sum_blocks(c, blocks)
            else:
                for token in range(before, stop):
                    total += reweigh(u(z[u(token)]))
                    peak = max(peak, total)
            before = first

            for token in range(first, stop):
                ahead = starts[u(terms[u(min(token + 3, n_tokens - 1))])]
                prefetch(topics, ahead)
                prefetch(counts, ahead)
                prefetch(counts, ahead + 16)
                term, old = u(terms[u(token)]), u(z[u(token)])
                start, length = starts[term], np.int64(lengths[term])
                own = _find(topics, start, start + length, old)
                counts[u(own)] -= 1
                in_document[old] -= 1
                totals[old] -= 1
                total += reweigh(old)
                if total < peak * _SHRUNK:
                    total = peak = _sum_blocks(c, blocks)
                peak = max(peak, total)

                rows = (length + STRANDS - 1) >> 2
                s0, s1, s2, s3 = _weigh(topics, counts, start, rows, c, sums)
                half = s0 + s1
                third, listed = half + s2, half + (s2 + s3)
                row, seeded = u(row_of_term[term]), 0.0
                for entry in range(extra_starts[row], extra_starts[row + u(1)]):
                    seeded += extra[u(entry)] * c[extra_topics[u(entry)]]
                counter = 2 * ((first_sweep + sweep) * n_tokens + token)
                target = uniform(key, counter) * (listed + (seeded + bases[row] * total))
                share = uniform(key, counter + 1)

                if target < listed:
                    at = (target >= s0) + (target >= half) + (target >= third)
                    target = share * sums[u((rows - 1) * STRANDS + at)]
                    while sums[u(at)] <= target and at < length - STRANDS:
                        at += STRANDS
                    place = start + at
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
                    place = _find(topics, start, start + length, new)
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
                total += reweigh(new)
                peak = max(peak, total)
        in_document[:] = 0
        take_snapshot(z, sweep + 1, sweeps, snapshots)
