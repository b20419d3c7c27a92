"""The lanes kernel: 1, 2, 4 or 8 exact chains in one pass, one in each SIMD lane.

Tokens come grouped by an *outer* entity (term or document); the other is the *inner* one. Then

    p(k) ∝ weight[k] * (inner_count[k] + inner_prior[k])
    weight[k] = (outer_count[k] + outer_prior[k]) / (topic_total[k] + beta_sum[k])

and a step changes only two weights a chain. Tables are laid out [..., topic, chain], with topics
padded to a multiple of 8 by zero weights.

Topics fall into 8 strands, by k mod 8, each with its own running sum, so that no addition waits for
the one before. One uniform picks the strand and another the topic within it. The arithmetic of a
chain is the same at every width, so its draws do not depend on what runs beside it.

A token's sums do not wait for the draw before it either. They are formed while the previous token
is still counted out. Counting it in raises the mass of one topic, and that gain is offered as a
ninth strand. The nine together are exactly the full conditional.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wordurn._core.arrays import Array
from wordurn._core.jit import borrowing
from wordurn._engine.generator import GOLDEN, mix
from wordurn._engine.simd import F32, F64, I32, I64, Simd, Value
from wordurn._engine.snapshots import take_snapshot

STRANDS = 8
_CACHE_LINE = 64
_TOKEN_COST = 3  # Of refreshing one token's weight, in topics of a full pass.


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
    add_late: bool  # Allowed only if counting a token in cannot lower a weight.
    prefetch_distance: int  # In tokens.


class _Emitter(Simd):
    """Writes the code that resamples one group of tokens."""

    def __init__(self, builder: Value, tables: Any, lanes: int, slots: Value) -> None:
        super().__init__(builder)
        self.t, self.lanes, self.slots = tables, lanes, slots
        self.width = STRANDS * lanes
        self.rows = builder.udiv(slots, I64(self.width))
        self.prior_varies = isinstance(tables.inner_prior.type, ir.PointerType)

    def resample(self, first: Value, stop: Value, last_token: Value) -> None:
        b, no_gain = self.b, self.constant(F32, [0.0] * self.lanes)
        gain = cgutils.alloca_once(b, no_gain.type)
        drawn = cgutils.alloca_once_value(b, self.constant(I32, [0] * self.lanes))
        add_is_due = cgutils.alloca_once_value(b, cgutils.false_bit)
        self.update(first, -1)
        with cgutils.for_range_slice(b, first, stop, I64(1)) as (token, _):
            ahead = b.add(token, self.t.prefetch_distance)
            ahead = b.select(b.icmp_signed("<", ahead, last_token), ahead, last_token)
            row, uniforms = self.row_of(token), self.next_uniforms()
            totals = self.accumulate(row, self.row_of(ahead))
            b.store(no_gain, gain)
            with b.if_then(b.load(add_is_due), likely=True):
                b.store(self.add_late(b.sub(token, I64(1)), row), gain)
            following = b.add(token, I64(1))
            more = b.icmp_signed("<", following, stop)
            with b.if_then(more, likely=True):
                self.update(following, -1)
            topics = self.draw(totals, b.load(gain), b.load(drawn), uniforms)
            b.store(topics, drawn)
            narrow = b.trunc(topics, ir.VectorType(self.t.z.type.pointee, self.lanes))
            self.store(narrow, self.t.z, self.slot(token, 0))
            b.store(b.and_(more, self.t.add_late), add_is_due)
            with b.if_then(b.not_(b.load(add_is_due)), likely=False):
                self.update(token, +1)

    def slot(self, index: Value, lane: int) -> Value:
        return self.b.add(self.b.mul(index, I64(self.lanes)), I64(lane))

    def slots_of(self, token: Value) -> list[Value]:
        topics = (self.load(self.t.z, self.slot(token, lane)) for lane in range(self.lanes))
        return [self.slot(self.b.zext(topic, I64), lane) for lane, topic in enumerate(topics)]

    def row_of(self, token: Value) -> Value:
        entity = self.b.zext(self.load(self.t.ids, token), I64)
        return self.b.gep(self.t.inner, [self.b.mul(entity, self.slots)])

    def update(self, token: Value, change: int) -> Value:
        """Count a token in or out, and return the new weights of its topics.

        Counts stay integers and weights are worked out afresh, so no error builds up.
        """
        b, width = self.b, 2 * self.lanes
        row, slots = self.row_of(token), self.slots_of(token)
        count_pairs = b.bitcast(self.t.counts, F64.as_pointer())
        prior_pairs = b.bitcast(self.t.priors, F64.as_pointer())
        pairs = self.gather(count_pairs, slots)
        counts = b.bitcast(pairs, ir.VectorType(I32, width))
        counts = b.add(counts, self.constant(I32, [change] * width))
        self.scatter(b.bitcast(counts, pairs.type), count_pairs, slots)
        priors = b.bitcast(self.gather(prior_pairs, slots), ir.VectorType(F32, width))
        smoothed = b.fadd(self.to_floats(counts), priors)
        weights = b.fdiv(*(self.shuffle(smoothed, range(side, width, 2)) for side in (0, 1)))
        self.scatter(weights, self.t.weights, slots)
        for slot in slots:
            count = self.load(row, slot)
            self.store(b.add(count, count.type(change)), row, slot)
        return weights

    def add_late(self, token: Value, row: Value) -> Value:
        """Count a token in, and return the mass that its topics gain in `row`."""
        b, slots, prior = self.b, self.slots_of(token), self.t.inner_prior
        priors = self.gather(prior, slots) if self.prior_varies else self.splat(prior, self.lanes)
        smoothed = b.fadd(self.to_floats(self.gather(row, slots)), priors)
        before = b.fmul(smoothed, self.gather(self.t.weights, slots))
        same_row = b.uitofp(b.icmp_unsigned("==", self.row_of(token), row), F32)
        after = b.fmul(b.fadd(smoothed, self.splat(same_row, self.lanes)), self.update(token, +1))
        return b.fsub(after, before)

    def accumulate(self, row: Value, row_ahead: Value) -> Value:
        """Store the running sums of every strand, and return their totals."""
        b, width, prior = self.b, self.width, self.t.inner_prior
        running = cgutils.alloca_once_value(b, self.constant(F32, [0.0] * width))
        with cgutils.for_range(b, self.rows) as loop:
            at = b.mul(loop.index, I64(width))
            for line in range(0, width, _CACHE_LINE * 8 // row.type.pointee.width):
                self.prefetch(row_ahead, b.add(at, I64(line)))
            priors = self.load(prior, at, width) if self.prior_varies else self.splat(prior, width)
            smoothed = b.fadd(self.to_floats(self.load(row, at, width)), priors)
            weights = self.load(self.t.weights, at, width)
            total = self.multiply_add(smoothed, weights, b.load(running))
            b.store(total, running)
            self.store(total, self.t.sums, at)
        return b.load(running)

    def draw(self, totals: Value, gain: Value, previous: Value, uniforms: Value) -> Value:
        """Pick among the even strands, then the odd ones, then the previous topic's gain.

        The prefix sums never fall under rounding, so an empty strand is never picked.
        """
        b, lanes = self.b, self.lanes
        for_strand, for_topic = self.split(uniforms, 2)
        picks = self.split(self.scan(b.fmul(totals, self.tile(for_topic, STRANDS))), 4)
        first, second, third, fourth = self.split(totals, 4)  # Each is an even and an odd strand.
        half = b.fadd(first, second)
        prefixes = first, half, b.fadd(half, third), b.fadd(half, b.fadd(third, fourth))
        evens, odds = self.split(prefixes[3], 2)
        offsets = self.shuffle(self.constant(F32, [0.0] * lanes), range(2 * lanes), evens)
        target = self.tile(b.fmul(b.fadd(b.fadd(evens, odds), gain), for_strand), 2)
        past = [b.fcmp_ordered("<", b.fadd(prefix, offsets), target) for prefix in prefixes]
        early, late = b.select(past[0], picks[1], picks[0]), b.select(past[2], picks[3], picks[2])
        even, odd = self.split(b.select(past[1], late, early), 2)
        past_evens, past_odds = self.split(past[3], 2)
        return b.select(past_evens, b.select(past_odds, previous, odd), even)

    def scan(self, targets: Value) -> Value:
        """The topic that each strand would give: count its running sums below its target."""
        b, width = self.b, self.width
        integers = ir.VectorType(I32, width)
        targets = b.bitcast(targets, integers)  # Positive floats sort as their bits do.
        below = cgutils.alloca_once_value(b, self.constant(I32, [0] * width))
        with cgutils.for_range(b, b.sub(self.rows, I64(1))) as loop:
            sums = self.load(self.t.sums, b.mul(loop.index, I64(width)), width)
            hit = b.icmp_signed("<", b.bitcast(sums, integers), targets)
            b.store(b.sub(b.load(below), b.sext(hit, integers)), below)
        strands = self.constant(I32, [place // self.lanes for place in range(width)])
        return b.add(b.mul(b.load(below), self.constant(I32, [STRANDS] * width)), strands)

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
        return b.fmul(odd, self.constant(F32, [2.0**-31] * width))


def _define_resample(_: Value, tables: Value, keys: Value, first: Value, stop: Value) -> Value:
    def generate(context: Value, builder: Value, _: Value, values: Value) -> None:
        fields = dict(zip(Tables._fields, cgutils.unpack_tuple(builder, values[0]), strict=True))
        sizes = {}
        for name, kind in zip(Tables._fields, tables, strict=True):
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, fields[name])
                fields[name], sizes[name] = array.data, array.nitems
        emitter = _Emitter(builder, Tables(**fields), len(keys), sizes["weights"])
        emitter.resample(values[2], values[3], builder.sub(sizes["ids"], I64(1)))

    return types.void(tables, keys, types.int64, types.int64), generate


_resample = intrinsic(_define_resample)


@borrowing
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
    n_slots, loaded = u(len(weights)), -1

    def reweigh(slot: np.uint64) -> None:
        outer, total = u(2) * slot, u(2) * slot + u(1)
        above = np.float32(counts[outer]) + priors[outer]
        weights[slot] = above / (np.float32(counts[total]) + priors[total])

    def slot_of(token: int, lane: int) -> np.uint64:
        return u(z[u(token * lanes + lane)] * lanes + lane)

    for sweep in range(sweeps):
        for word in range(8):
            for lane in range(lanes):
                bits = mix(keys[lane] + u(8 * (first_sweep + sweep) + word + 1) * GOLDEN)
                tables.random[word * lanes + lane] = bits >> u(32)
        before = -1
        for group in range(len(starts) - 1):
            first, stop = starts[group], starts[group + 1]
            if first == stop:
                continue
            # Only this group's topics and the last one's change weight, so few tokens spare a pass.
            few = before >= 0 and _TOKEN_COST * (stop - before) * lanes < len(weights)
            if prior_of_group[group] != loaded:
                loaded, few = prior_of_group[group], False
                for slot in range(n_slots):
                    priors[u(2) * slot] = outer_priors[loaded, slot]
            if few:
                for token in range(before, first):
                    for lane in range(lanes):
                        counts[u(2) * slot_of(token, lane)] = 0
            else:
                for slot in range(n_slots):
                    counts[u(2) * slot] = 0
            for token in range(first, stop):
                for lane in range(lanes):
                    counts[u(2) * slot_of(token, lane)] += 1
            if few:
                for token in range(before, stop):
                    for lane in range(lanes):
                        reweigh(slot_of(token, lane))
            else:
                for slot in range(n_slots):
                    reweigh(u(slot))
            _resample(tables, keys, first, stop)
            before = first
        take_snapshot(z, sweep + 1, sweeps, snapshots)
