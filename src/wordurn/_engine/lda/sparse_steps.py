"""The vector code of the sparse kernel. A vector is a row of the lists, as [strand, chain]."""

from functools import partial
from typing import NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wordurn._core.arrays import Array, Floats
from wordurn._engine.generator import GOLDEN
from wordurn._engine.lda.topic_lists import STRANDS
from wordurn._engine.simd import F64, I32, I64, Simd, Value

_PICK_BITS = 3
PICK_WIDTH = 2**_PICK_BITS


class Step(NamedTuple):
    """What a draw reads and writes."""

    lanes: tuple[int, ...]  # The code is compiled for its length.
    keys: Array  # [chain]
    entries: Array
    z: Array  # [token, chain]
    c: Floats  # [chain, topic]
    sums: Floats  # [row, strand, chain], scratch
    unlisted: Floats  # [chain]: the mass that is not in the list
    places: Array  # [chain]: the entry that was drawn


class _GroupEmitter(Simd):
    def __init__(self, context: Value, builder: Value, kind: Value, value: Value) -> None:
        super().__init__(builder)
        fields = zip(Step._fields, kind, cgutils.unpack_tuple(builder, value), strict=True)
        arrays = {n: context.make_array(k)(context, builder, v) for n, k, v in [*fields][1:]}
        self.t: Value = Step((), **{name: array.data for name, array in arrays.items()})
        self.lanes, self.entry = len(kind[0]), arrays["entries"].data.type.pointee
        self.width = STRANDS * self.lanes
        self.padded = builder.udiv(arrays["c"].nitems, I64(self.lanes))

    def each(self, kind: Value, number: float, width: int | None = None) -> Value:
        return self.constant(kind, [number] * (width or self.width))

    def spread(self, topics: Value) -> Value:
        return self.tile(self.b.zext(topics, ir.VectorType(self.entry, self.lanes)), STRANDS)

    def holds(self, entries: Value, topics: Value) -> Value:
        """Which entries have a count of their `topics`."""
        b, half = self.b, self.entry.width // 2
        least = b.or_(b.shl(topics, self.each(self.entry, half)), self.each(self.entry, 1))
        return b.icmp_unsigned("<", b.sub(entries, least), self.each(self.entry, 2**half - 1))

    def counts(self, entries: Value) -> Value:
        return self.b.and_(entries, self.each(self.entry, 2 ** (self.entry.width // 2) - 1))

    def topic_at(self, place: Value) -> Value:
        """Loaded by itself, which spares a shift. The CPU must be little-endian."""
        half = ir.IntType(self.entry.width // 2)
        halves = self.b.bitcast(self.at(self.t.entries, place, 0), half.as_pointer())
        return self.b.zext(self.load(halves, 1), I64)

    def draw(self, token: Value, start: Value, rows: Value, counter: Value) -> Value:
        """The prefix sums never fall under rounding, so an empty strand is never picked."""
        b, lanes = self.b, self.lanes
        for_strand, for_row = self.split(self.uniforms(counter), 2)
        size, first = b.mul(rows, I64(self.width)), b.mul(token, I64(lanes))
        totals = self.weigh(self.spread(self.load(self.t.z, first, lanes)), start, size)
        s0, s1, s2, s3 = self.split(totals, STRANDS)
        half = b.fadd(s0, s1)
        prefixes = s0, half, b.fadd(half, s2), b.fadd(half, b.fadd(s2, s3))
        unlisted = self.gather(self.t.unlisted, [*map(I64, range(lanes))])
        target = b.fmul(b.fadd(prefixes[3], unlisted), for_strand)
        past = [b.fcmp_ordered(">=", target, prefix) for prefix in prefixes]
        picks = self.split(self.scan(b.fmul(totals, self.tile(for_row, STRANDS)), size), STRANDS)
        early, late = b.select(past[0], picks[1], picks[0]), b.select(past[2], picks[3], picks[2])
        drawn = b.select(past[1], late, early)
        for lane in range(lanes):
            place = b.add(start, b.extract_element(drawn, I32(lane)))
            self.store(place, self.t.places, lane)
            topic = b.trunc(self.topic_at(place), self.t.z.type.pointee)
            self.store(topic, self.t.z, b.add(first, I64(lane)))
        return b.zext(b.bitcast(past[3], ir.IntType(lanes)), I64)

    def weigh(self, old: Value, start: Value, size: Value) -> Value:
        """Count the token out, store the running sums of count * c, and return their totals."""
        b, width = self.b, self.width
        c = [self.at(self.t.c, b.mul(self.padded, I64(lane)), 0) for lane in range(self.lanes)]
        running = cgutils.alloca_once_value(b, self.each(F64, 0.0))
        with self.short_loop(size, width) as row:
            at, weights = b.add(start, row), self.each(F64, 0.0)
            for slot in range(width):
                weight = self.load(c[slot % self.lanes], self.topic_at(b.add(at, I64(slot))))
                weights = b.insert_element(weights, weight, I32(slot))
            entries = self.load(self.t.entries, at, width)
            entries = b.add(entries, b.sext(self.holds(entries, old), entries.type))
            self.store(entries, self.t.entries, at)
            counts = b.trunc(self.counts(entries), ir.VectorType(I32, width))
            total = b.fadd(b.load(running), b.fmul(b.sitofp(counts, weights.type), weights))
            b.store(total, running)
            self.store(total, self.t.sums, row)
        return b.load(running)

    def scan(self, targets: Value, size: Value) -> Value:
        """The place that each strand would give: the first whose running sum passes its target."""
        b, width = self.b, self.width
        places = cgutils.alloca_once_value(b, self.constant(I64, range(width)))
        with self.short_loop(size, width) as row:
            below = b.fcmp_ordered("<", self.load(self.t.sums, row, width), targets)
            here = b.load(places)
            b.store(b.select(below, b.add(here, self.each(I64, width)), here), places)
        return b.load(places)

    def uniforms(self, counter: Value) -> Value:
        """Two for each chain, as `generator.uniform` makes them, but odd multiples of 2⁻⁵³."""
        b, width = self.b, 2 * self.lanes
        second = self.constant(I64, [0] * self.lanes + [int(GOLDEN)] * self.lanes)
        each = partial(self.each, I64, width=width)
        x = b.add(self.tile(self.load(self.t.keys, 0, self.lanes), 2), second)
        x = b.add(x, self.splat(b.mul(counter, I64(int(GOLDEN))), width))
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
            x = b.mul(b.xor(x, b.lshr(x, each(shift))), each(factor))
        from_one_to_two = b.or_(b.lshr(x, each(12)), each(0x3FF << 52))
        almost_one = self.each(F64, 1 - 2**-53, width)
        return b.fsub(b.bitcast(from_one_to_two, almost_one.type), almost_one)

    def find(self, token: Value, start: Value, rows: Value) -> Value:
        """The least rank wins. A place's rank is its number, plus `free` if it is free."""
        b, width, lanes, free = self.b, self.width, self.lanes, 2**30
        size, first = b.mul(rows, I64(width)), b.mul(token, I64(lanes))
        topics = self.spread(self.gather(self.t.z, [b.add(first, I64(n)) for n in range(lanes)]))

        def least(x: Value, y: Value) -> Value:
            return self.call(f"llvm.umin.v{x.type.count}i32", x.type, x, y)

        def ranks(row: Value) -> Value:
            return b.add(self.splat(b.trunc(row, I32), width), self.constant(I32, range(width)))

        best = cgutils.alloca_once_value(b, b.add(ranks(size), self.each(I32, free)))
        with self.short_loop(size, width) as row:
            entries, here = self.load(self.t.entries, b.add(start, row), width), ranks(row)
            is_free = b.icmp_unsigned("==", self.counts(entries), self.each(self.entry, 0))
            rank = b.select(is_free, b.add(here, self.each(I32, free)), self.each(I32, -1))
            b.store(least(b.select(self.holds(entries, topics), here, rank), b.load(best)), best)
        found = least(*self.split(least(*self.split(b.load(best), 2)), 2))
        found = b.zext(b.and_(found, self.each(I32, free - 1, lanes)), ir.VectorType(I64, lanes))
        self.store(b.add(found, self.splat(start, lanes)), self.t.places, 0)
        is_past = b.bitcast(b.icmp_signed(">=", found, self.splat(size, lanes)), ir.IntType(lanes))
        return b.add(rows, b.zext(b.icmp_unsigned("!=", is_past, is_past.type(0)), I64))


def _define_draw(
    _: Value, step: Value, token: Value, start: Value, rows: Value, counter: Value
) -> Value:
    """Count a token out of its list, and draw an entry and its topic.

    The result has a bit for each chain whose draw fell in the unlisted mass instead.
    """

    def generate(context: Value, builder: Value, _: Value, values: Value) -> Value:
        return _GroupEmitter(context, builder, step, values[0]).draw(*values[1:])

    return types.int64(step, *[types.int64] * 4), generate


def _define_find(_: Value, step: Value, token: Value, start: Value, rows: Value) -> Value:
    """Store the place of the token's topic in each list, or else its first free place.

    That may begin a row, so the result is the number of rows.
    """

    def generate(context: Value, builder: Value, _: Value, values: Value) -> Value:
        return _GroupEmitter(context, builder, step, values[0]).find(*values[1:])

    return types.int64(step, *[types.int64] * 3), generate


def _define_pick(_: Value, weights: Value, start: Value, shift: Value, share: Value) -> Value:
    """Draw one of the 2**shift weights from `start` on, strand by strand and without a branch."""

    def generate(context: Value, b: Value, _: Value, values: Value) -> Value:
        simd, (array, start, shift, share) = Simd(b), values
        data = simd.at(context.make_array(weights)(context, b, array).data, start, 0)
        size, zeros = b.shl(I64(1), shift), simd.constant(F64, [0.0] * PICK_WIDTH)
        running, passed = cgutils.alloca_once_value(b, zeros), cgutils.alloca_once_value(b, I64(0))

        def add(row: Value) -> Value:
            b.store(total := b.fadd(b.load(running), simd.load(data, row, PICK_WIDTH)), running)
            return total

        def moved(vector: Value, by: int) -> Value:
            return simd.shuffle(zeros, range(PICK_WIDTH - by, 2 * PICK_WIDTH - by), vector)

        with simd.short_loop(size, PICK_WIDTH) as row:
            prefixes = add(row)
        for bit in range(_PICK_BITS):
            prefixes = b.fadd(prefixes, moved(prefixes, 2**bit))
        total = simd.shuffle(prefixes, [PICK_WIDTH - 1] * PICK_WIDTH)
        targets = b.fsub(b.fmul(total, simd.splat(share, PICK_WIDTH)), moved(prefixes, 1))
        b.store(zeros, running)
        with simd.short_loop(size, PICK_WIDTH) as row:
            bits = b.bitcast(b.fcmp_ordered("<=", add(row), targets), ir.IntType(PICK_WIDTH))
            b.store(b.add(b.load(passed), b.ctpop(b.zext(bits, I64))), passed)
        number, last = b.load(passed), b.sub(size, I64(1))
        number = b.select(b.icmp_signed("<", number, last), number, last)
        row = b.and_(b.mul(number, I64(PICK_WIDTH)), last)
        return b.add(row, b.lshr(number, b.sub(shift, I64(_PICK_BITS))))

    return types.int64(weights, types.int64, types.int64, types.float64), generate


def _define_lowest_bit(_: Value, bits: Value) -> Value:
    def generate(context: Value, builder: Value, _: Value, values: Value) -> Value:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), generate


draw, find, pick = map(intrinsic, (_define_draw, _define_find, _define_pick))
lowest_bit = intrinsic(_define_lowest_bit)
