"""For each term, the list of topics in which it has a count, and the vector code that reads it."""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wordurn._core.arrays import Array
from wordurn._core.jit import compiled
from wordurn._engine.simd import F64, I32, I64, Simd, Value

STRANDS = 4  # Lists are padded to a multiple of this with zero counts.
FIND_WIDTH = 16  # `find` may read this far past a list.

u = np.uint64  # Unsigned indices spare Numba's check for negative ones.


class Lists(NamedTuple):
    """Each term's topics, with their counts."""

    starts: Array  # [term]
    lengths: Array  # [term]
    topics: Array  # [entry] uint16
    counts: Array  # [entry] int32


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
    _: Value,
    topics: Value,
    counts: Value,
    start: Value,
    rows: Value,
    own: Value,
    c: Value,
    sums: Value,
) -> Value:
    """Store the running sums of count * c[topic] in strands, and return the strands' totals.

    The count at the place `own` is taken as one less.
    """

    def generate(context: Value, b: Value, signature: Value, values: Value) -> Value:
        simd = Simd(b)
        topics, counts, start, rows, own, c, sums = _data(context, b, signature, values)
        running = cgutils.alloca_once_value(b, simd.constant(F64, [0.0] * STRANDS))
        with cgutils.for_range(b, rows) as loop:
            row = b.mul(loop.index, I64(STRANDS))
            at = b.add(start, row)
            places = [b.zext(simd.load(topics, b.add(at, I64(j))), I64) for j in range(STRANDS)]
            weights = simd.gather(c, places)
            strand = simd.splat(b.trunc(b.sub(own, at), I32), STRANDS)
            is_own = b.icmp_signed("==", strand, simd.constant(I32, range(STRANDS)))
            others = b.add(simd.load(counts, at, STRANDS), b.sext(is_own, strand.type))
            products = b.fmul(b.sitofp(others, weights.type), weights)
            total = b.fadd(b.load(running), products)
            b.store(total, running)
            simd.store(total, sums, row)
        totals = [b.extract_element(b.load(running), I32(j)) for j in range(STRANDS)]
        return context.make_tuple(b, signature.return_type, totals)

    returns = types.UniTuple(types.float64, STRANDS)
    return returns(topics, counts, *[types.int64] * 3, c, sums), generate


def _define_scan(_: Value, sums: Value, rows: Value, share: Value, found: Value) -> Value:
    """For each strand, store the first row whose running sum exceeds that share of its total."""

    def generate(context: Value, b: Value, signature: Value, values: Value) -> None:
        simd = Simd(b)
        sums, rows, share, found = _data(context, b, signature, values)
        totals = simd.load(sums, b.mul(b.sub(rows, I64(1)), I64(STRANDS)), STRANDS)
        targets, zeros = (
            b.fmul(totals, simd.splat(share, STRANDS)),
            simd.constant(I64, [0] * STRANDS),
        )
        passed = cgutils.alloca_once_value(b, zeros)
        with cgutils.for_range(b, rows) as loop:
            running = simd.load(sums, b.mul(loop.index, I64(STRANDS)), STRANDS)
            hit = b.sext(b.fcmp_ordered("<=", running, targets), zeros.type)
            b.store(b.sub(b.load(passed), hit), passed)
        simd.store(b.load(passed), found, 0)

    return types.void(sums, types.int64, types.float64, found), generate


find, weigh, scan = intrinsic(_define_find), intrinsic(_define_weigh), intrinsic(_define_scan)


@compiled
def fill(lists: Lists, terms: Array, z: Array, totals: Array) -> None:
    for token in range(len(terms)):
        term, topic = terms[token], z[token]
        start = lists.starts[term]
        stop = start + lists.lengths[term]
        place = min(find(lists.topics, start, stop, topic), stop)
        lists.lengths[term] += place == stop
        lists.topics[place] = topic
        lists.counts[place] += 1
        totals[topic] += 1


@compiled
def sort(lists: Lists) -> None:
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
