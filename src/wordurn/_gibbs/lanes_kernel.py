"""The lanes kernel: 1, 2, 4 or 8 exact chains in one pass, one in each SIMD lane.

Tokens come grouped by an *outer* entity (term or document); the other is the *inner* one. Then

    p(k) ∝ weight[k] * (inner_count[k] + inner_prior[k])
    weight[k] = (outer_count[k] + outer_prior[k]) / (topic_total[k] + beta_sum[k])

and a step changes only two weights a chain. Tables are laid out [..., topic, chain], with topics
padded to a multiple of 8 by zero weights.

Topics fall into 8 strands, by k mod 8, each with its own running sum, so that no addition waits for
the one before. One uniform picks the strand and another the topic within it. The arithmetic of a
chain is the same at every width, so its draws do not depend on what runs beside it.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wordurn._core.arrays import Array
from wordurn._core.jit import compiled
from wordurn._gibbs.generator import GOLDEN, mix
from wordurn._gibbs.simd import I32, I64, Simd, Value
from wordurn._gibbs.snapshots import take_snapshot

STRANDS = 8
_CACHE_LINE = 64
_PREFETCH_DISTANCE = 2
_LONGEST_SCAN = 20  # Rows of running sums. Past this, a binary search beats a vector scan.


class Tables(NamedTuple):
    """Flat arrays. A slot is topic * lanes + chain."""

    ids: Array  # [token]: the inner entity
    z: Array  # [token, chain]
    inner: Array  # [inner entity, slot] counts
    inner_prior: Any  # [slot] float32, or one float32 for every slot
    counts: Array  # [slot, 2] int32: the outer count and the topic total
    priors: Array  # [slot, 2] float32: the outer prior and the beta sum
    weights: Array  # [slot] float32
    sums: Array  # [slot] float32, scratch
    random: Array  # [4, 2, chain] uint32: two xoshiro128++ generators a chain


class _Emitter(Simd):
    """Writes the code that resamples one group of tokens."""

    def __init__(self, builder: Value, tables: Any, lanes: int, slots: Value, bits: int) -> None:
        super().__init__(builder)
        self.t, self.lanes, self.slots = tables, lanes, slots
        self.width = STRANDS * lanes
        self.rows = builder.udiv(slots, I64(self.width))
        self.counts_per_line = _CACHE_LINE * 8 // bits
        self.found = cgutils.alloca_once(builder, I32, self.width)

    def resample(self, first: Value, stop: Value, last_token: Value) -> None:
        b = self.b
        self.remove(first)
        with cgutils.for_range_slice(b, first, stop, I64(1)) as (token, _):
            ahead = b.add(token, I64(_PREFETCH_DISTANCE))
            ahead = b.select(b.icmp_signed("<", ahead, last_token), ahead, last_token)
            row = self.row_of(token)
            uniforms = self.next_uniforms()
            topics = self.draw(self.accumulate(row, self.row_of(ahead)), uniforms)
            # The two updates commute, and this one need not wait for the draw.
            following = b.add(token, I64(1))
            with b.if_then(b.icmp_signed("<", following, stop), likely=True):
                self.remove(following)
            for lane, topic in enumerate(topics):
                self.store(b.trunc(topic, self.t.z.type.pointee), self.t.z, self.slot(token, lane))
                self.update(row, self.slot(topic, lane), +1)

    def slot(self, index: Value, lane: int) -> Value:
        return self.b.add(self.b.mul(index, I64(self.lanes)), I64(lane))

    def row_of(self, token: Value) -> Value:
        entity = self.b.zext(self.load(self.t.ids, token), I64)
        return self.b.gep(self.t.inner, [self.b.mul(entity, self.slots)])

    def remove(self, token: Value) -> None:
        row = self.row_of(token)
        for lane in range(self.lanes):
            topic = self.b.zext(self.load(self.t.z, self.slot(token, lane)), I64)
            self.update(row, self.slot(topic, lane), -1)

    def update(self, row: Value, slot: Value, change: int) -> None:
        """Counts stay integers and the weight is worked out afresh, so no error builds up."""
        b, pair = self.b, self.b.shl(slot, I64(1))
        counts = b.add(self.load(self.t.counts, pair, 2), self.constant(I32, [change] * 2))
        self.store(counts, self.t.counts, pair)
        smoothed = b.fadd(self.to_floats(counts), self.load(self.t.priors, pair, 2))
        weight = b.fdiv(*(b.extract_element(smoothed, I32(side)) for side in (0, 1)))
        self.store(weight, self.t.weights, slot)
        count = self.load(row, slot)
        self.store(b.add(count, count.type(change)), row, slot)

    def accumulate(self, row: Value, row_ahead: Value) -> Value:
        """Store the running sums of every strand, and return their totals."""
        b, width, prior = self.b, self.width, self.t.inner_prior
        running = cgutils.alloca_once_value(b, self.constant(ir.FloatType(), [0.0] * width))
        with cgutils.for_range(b, self.rows) as loop:
            at = b.mul(loop.index, I64(width))
            for line in range(0, width, self.counts_per_line):
                self.prefetch(row_ahead, b.add(at, I64(line)))
            varies = isinstance(prior.type, ir.PointerType)
            priors = self.load(prior, at, width) if varies else self.splat(prior, width)
            smoothed = b.fadd(self.to_floats(self.load(row, at, width)), priors)
            weights = self.load(self.t.weights, at, width)
            total = self.multiply_add(smoothed, weights, b.load(running))
            b.store(total, running)
            self.store(total, self.t.sums, at)
        return b.load(running)

    def draw(self, totals: Value, uniforms: Value) -> list[Value]:
        b, lanes = self.b, self.lanes
        for_strand, for_row = (
            self.shuffle(uniforms, [half * lanes + i % lanes for i in range(self.width)])
            for half in (0, 1)
        )
        strands = self.pick_strands(totals, for_strand)
        targets = b.fmul(totals, for_row)
        columns = [self.slot(strand, lane) for lane, strand in enumerate(strands)]
        rows = [cgutils.alloca_once(b, I64) for _ in strands]
        is_short = b.icmp_signed("<=", self.rows, I64(_LONGEST_SCAN))
        with b.if_else(is_short) as (short, long):
            with short:
                self.scan(targets, columns, rows)
            with long:
                self.bisect(targets, columns, rows)
        return [
            b.add(b.mul(b.load(row), I64(STRANDS)), strand)
            for row, strand in zip(rows, strands, strict=True)
        ]

    def pick_strands(self, totals: Value, uniforms: Value) -> list[Value]:
        """Sklansky's prefix sums are monotone under rounding, so an empty strand is never picked."""
        b, lanes, width = self.b, self.lanes, self.width
        places = [divmod(i, lanes) for i in range(width)]
        nothing = self.constant(ir.FloatType(), [0.0] * width)
        prefix = totals
        for span in (1, 2, 4):
            before = [
                (strand // span * span - 1) * lanes + lane if strand & span else width + i
                for i, (strand, lane) in enumerate(places)
            ]
            prefix = b.fadd(prefix, self.shuffle(prefix, before, nothing))
        total = self.shuffle(prefix, [width - lanes + lane for _, lane in places])
        below = b.fcmp_ordered("<", prefix, b.fmul(total, uniforms))
        bits = b.zext(b.bitcast(below, ir.IntType(width)), I64)
        first_lane = sum(1 << strand * lanes for strand in range(STRANDS - 1))
        return [b.ctpop(b.and_(bits, I64(first_lane << lane))) for lane in range(lanes)]

    def scan(self, targets: Value, columns: list[Value], rows: list[Value]) -> None:
        """In every strand at once, count the running sums below the target."""
        b, integers = self.b, ir.VectorType(I32, self.width)
        targets = b.bitcast(targets, integers)  # Positive floats sort as their bits do.
        below = cgutils.alloca_once_value(b, self.constant(I32, [0] * self.width))
        with cgutils.for_range(b, b.sub(self.rows, I64(1))) as loop:
            sums = self.load(self.t.sums, b.mul(loop.index, I64(self.width)), self.width)
            hit = b.icmp_signed("<", b.bitcast(sums, integers), targets)
            b.store(b.sub(b.load(below), b.sext(hit, integers)), below)
        self.store(b.load(below), self.found, 0)
        for column, row in zip(columns, rows, strict=True):
            b.store(b.zext(self.load(self.found, column), I64), row)

    def bisect(self, targets: Value, columns: list[Value], rows: list[Value]) -> None:
        """The answer of `scan`, by a branchless binary search of each chain's own strand."""
        b = self.b
        self.store(b.bitcast(targets, ir.VectorType(I32, self.width)), self.found, 0)
        sums = b.bitcast(self.t.sums, I32.as_pointer())
        wanted = [self.load(self.found, column) for column in columns]
        for column, row in zip(columns, rows, strict=True):
            b.store(column, row)
        left = cgutils.alloca_once_value(b, self.rows)
        step, done = b.append_basic_block("bisect"), b.append_basic_block("bisected")
        b.branch(step)
        b.position_at_end(step)
        half = b.lshr(b.load(left), I64(1))
        jump = b.mul(half, I64(self.width))
        probes = b.gep(sums, [b.sub(jump, I64(self.width))])
        for target, row in zip(wanted, rows, strict=True):
            at = b.load(row)
            moved = b.select(b.icmp_signed("<", self.load(probes, at), target), b.add(at, jump), at)
            moved.set_metadata("unpredictable", b.module.add_metadata([]))
            b.store(moved, row)
        b.store(b.sub(b.load(left), half), left)
        b.cbranch(b.icmp_signed(">", b.load(left), I64(1)), step, done)
        b.position_at_end(done)
        for row in rows:
            b.store(b.udiv(b.load(row), I64(self.width)), row)

    def next_uniforms(self) -> Value:
        """Two uniforms on (0, 1] for each chain, from xoshiro128++ (Blackman and Vigna)."""
        b, width = self.b, 2 * self.lanes

        def each(number: int) -> Value:
            return self.constant(I32, [number] * width)

        def rotate(x: Value, by: int) -> Value:
            return b.or_(b.shl(x, each(by)), b.lshr(x, each(32 - by)))

        s0, s1, s2, s3 = (self.load(self.t.random, word * width, width) for word in range(4))
        bits = b.add(rotate(b.add(s0, s3), 7), s0)
        s2, s3 = b.xor(s2, s0), b.xor(s3, s1)
        state = b.xor(s0, s3), b.xor(s1, s2), b.xor(s2, b.shl(s1, each(9))), rotate(s3, 11)
        for word, value in enumerate(state):
            self.store(value, self.t.random, word * width)
        odd = self.to_floats(b.or_(b.lshr(bits, each(1)), each(1)))
        return b.fmul(odd, self.constant(ir.FloatType(), [2.0**-31] * width))


def _define_resample(_: Value, tables: Value, keys: Value, first: Value, stop: Value) -> Value:
    def generate(context: Value, builder: Value, _: Value, values: Value) -> None:
        fields = dict(zip(Tables._fields, cgutils.unpack_tuple(builder, values[0]), strict=True))
        sizes = {}
        for name, kind in zip(Tables._fields, tables, strict=True):
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, fields[name])
                fields[name], sizes[name] = array.data, array.nitems
        bits = fields["inner"].type.pointee.width
        emitter = _Emitter(builder, Tables(**fields), len(keys), sizes["weights"], bits)
        emitter.resample(values[2], values[3], builder.sub(sizes["ids"], I64(1)))

    return types.void(tables, keys, types.int64, types.int64), generate


_resample = intrinsic(_define_resample)


@compiled
def run(
    tables: Tables,
    keys: tuple[np.uint64, ...],
    starts: Array,
    outer_priors: Array,
    prior_of_group: Array,
    first_sweep: int,
    sweeps: int,
    snapshots: Array,
) -> None:
    """Run the sweeps, copying z to each snapshot at equal steps. `keys` has one entry a lane."""
    u = np.uint64  # Unsigned indices spare Numba's check for negative ones.
    lanes = len(keys)
    z, counts, priors, weights = tables.z, tables.counts, tables.priors, tables.weights
    loaded = -1
    for sweep in range(sweeps):
        for word in range(8):
            for lane in range(lanes):
                bits = mix(keys[lane] + u(8 * (first_sweep + sweep) + word + 1) * GOLDEN)
                tables.random[word * lanes + lane] = bits >> u(32)
        for group in range(len(starts) - 1):
            first, stop = starts[group], starts[group + 1]
            if first == stop:
                continue
            if prior_of_group[group] != loaded:
                loaded = prior_of_group[group]
                for slot in range(len(weights)):
                    priors[2 * slot] = outer_priors[loaded, slot]
            for slot in range(len(weights)):
                counts[2 * slot] = 0
            for token in range(first, stop):
                for lane in range(lanes):
                    counts[u(2 * (z[u(token * lanes + lane)] * lanes + lane))] += 1
            for slot in range(len(weights)):
                above = np.float32(counts[2 * slot]) + priors[2 * slot]
                weights[slot] = above / (np.float32(counts[2 * slot + 1]) + priors[2 * slot + 1])
            _resample(tables, keys, first, stop)
        take_snapshot(z, sweep + 1, sweeps, snapshots)
