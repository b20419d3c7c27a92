"""Vector code that weighs all topics at once, and picks one. Rows are padded to whole blocks."""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wordurn._engine.simd import F32, I32, I64, Simd, Value

BLOCK = 16


def _data(context: Value, builder: Value, signature: Value, values: Value) -> list[Value]:
    """The arguments, with a pointer in place of each array, and then the first array's size."""
    made = [
        context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else None
        for kind, value in zip(signature.args, values, strict=True)
    ]
    plain = [value if own is None else own.data for own, value in zip(made, values, strict=True)]
    return [*plain, next(own.nitems for own in made if own is not None)]


def _weigh(
    _: Value,
    out: Value,
    source: Value,
    counts: Value,
    row: Value,
    alpha: Value,
    alpha_row: Value,
    concentration: Value,
    seated: Value,
    factor: Value,
    left_out: Value,
) -> Value:
    """out = source * factor * (n + alpha) / (n + concentration), where n = counts + seated.

    The topic `left_out` gets zero. It returns the sum.
    """

    def generate(context: Value, b: Value, signature: Value, values: Value) -> Value:
        simd = Simd(b)
        (
            out,
            source,
            counts,
            row,
            alpha,
            alpha_row,
            concentration,
            seated,
            factor,
            left_out,
            size,
        ) = _data(context, b, signature, values)
        zeros, places = simd.constant(F32, [0.0] * BLOCK), simd.constant(I32, range(BLOCK))
        sums = cgutils.alloca_once_value(b, zeros)
        with simd.short_loop(size, BLOCK) as at:
            n = b.add(simd.load(counts, b.add(row, at), BLOCK), simd.splat(seated, BLOCK))
            n = b.sitofp(n, zeros.type)
            above = b.fadd(n, simd.load(alpha, b.add(alpha_row, at), BLOCK))
            ratios = b.fdiv(above, b.fadd(n, simd.load(concentration, at, BLOCK)))
            masses = b.fmul(simd.load(source, at, BLOCK), b.fmul(ratios, simd.splat(factor, BLOCK)))
            place = simd.splat(b.trunc(b.sub(left_out, at), I32), BLOCK)
            masses = b.select(b.icmp_signed("==", places, place), zeros, masses)
            simd.store(masses, out, at)
            b.store(b.fadd(b.load(sums), masses), sums)
        total = b.load(sums)
        while total.type.count > 1:
            total = b.fadd(*simd.split(total, 2))
        return b.extract_element(total, I32(0))

    whole, single = types.int64, types.float32
    kinds = out, source, counts, whole, alpha, whole, concentration, types.int32, single, whole
    return single(*kinds), generate


def _pick(_: Value, masses: Value, target: Value) -> Value:
    """Where a running sum passes the target: first a place in the blocks, and then a block.

    Rounding can make it a topic with no mass, or one past the end.
    """

    def generate(context: Value, b: Value, signature: Value, values: Value) -> Value:
        simd = Simd(b)
        masses, target, size = _data(context, b, signature, values)
        zeros, target = simd.constant(F32, [0.0] * BLOCK), simd.splat(target, BLOCK)

        def shifted(vector: Value, by: int) -> Value:
            return simd.shuffle(zeros, range(BLOCK - by, 2 * BLOCK - by), vector)

        running = cgutils.alloca_once_value(b, zeros)
        with simd.short_loop(size, BLOCK) as at:
            b.store(b.fadd(b.load(running), simd.load(masses, at, BLOCK)), running)
        prefixes = b.load(running)
        for power in range(BLOCK.bit_length() - 1):
            prefixes = b.fadd(prefixes, shifted(prefixes, 2**power))
        passes = b.zext(b.bitcast(b.fcmp_ordered(">", prefixes, target), ir.IntType(BLOCK)), I32)
        place = b.cttz(b.or_(passes, I32(1 << (BLOCK - 1))), cgutils.true_bit)
        rests = b.fsub(target, shifted(prefixes, 1))
        topics = cgutils.alloca_once_value(b, simd.constant(I32, range(BLOCK)))
        b.store(zeros, running)
        with simd.short_loop(size, BLOCK) as at:
            b.store(b.fadd(b.load(running), simd.load(masses, at, BLOCK)), running)
            later = b.add(b.load(topics), simd.constant(I32, [BLOCK] * BLOCK))
            is_short = b.fcmp_ordered("<=", b.load(running), rests)
            b.store(b.select(is_short, later, b.load(topics)), topics)
        return b.zext(b.extract_element(b.load(topics), place), I64)

    return types.int64(masses, types.float32), generate


weigh, pick = intrinsic(_weigh), intrinsic(_pick)
