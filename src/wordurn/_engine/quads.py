"""Raw pointers, and arithmetic on four doubles at a time, for compiled code.

Numba counts references to an array at every call and checks each index for a sign. In a loop of a
few dozen nanoseconds that would be most of the cost.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from wordurn._engine.simd import I32, I64, Simd, Value

QUAD = 4
_DOUBLES = ir.VectorType(ir.DoubleType(), QUAD)


class _QuadType(types.Type):  # type: ignore[misc]
    pass


class _QuadModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Value, kind: Value) -> None:
        super().__init__(manager, kind, _DOUBLES)


register_model(_QuadType)(_QuadModel)
_quad = _QuadType("Quad")


def _pointers(_: Value, arrays: Value) -> Value:
    """A named tuple with a pointer in place of each array. The caller keeps the arrays alive."""
    kinds = [types.CPointer(own.dtype) if isinstance(own, types.Array) else own for own in arrays]
    result = types.BaseTuple.from_types(kinds, arrays.instance_class)

    def generate(context: Value, builder: Value, _: Value, values: Value) -> Value:
        data = [
            context.make_array(own)(context, builder, value).data
            if isinstance(own, types.Array)
            else value
            for own, value in zip(arrays, cgutils.unpack_tuple(builder, values[0]), strict=True)
        ]
        return context.make_tuple(builder, result, data)

    return result(arrays), generate


def _load(_: Value, pointer: Value, index: Value) -> Value:
    """Four numbers from `index` on, as doubles."""

    def generate(context: Value, builder: Value, _: Value, values: Value) -> Value:
        loaded = Simd(builder).load(values[0], values[1], QUAD)
        if isinstance(pointer.dtype, types.Integer):
            return builder.sitofp(loaded, _DOUBLES)
        return builder.fpext(loaded, _DOUBLES)

    return _quad(pointer, types.int64), generate


def _store(_: Value, pointer: Value, index: Value, quad: Value) -> Value:
    """As the pointer's own kind of number."""

    def generate(context: Value, builder: Value, _: Value, values: Value) -> None:
        quad, kind = values[2], ir.VectorType(values[0].type.pointee, QUAD)
        if isinstance(pointer.dtype, types.Integer):
            quad = builder.fptosi(quad, kind)
        elif pointer.dtype == types.float32:
            quad = builder.fptrunc(quad, kind)
        Simd(builder).store(quad, values[0], values[1])

    return types.void(pointer, types.int64, quad), generate


def _prefetch(_: Value, pointer: Value, index: Value) -> Value:
    def generate(context: Value, builder: Value, _: Value, values: Value) -> None:
        Simd(builder).prefetch(*values)

    return types.void(pointer, types.int64), generate


def _splat(_: Value, number: Value) -> Value:
    def generate(context: Value, builder: Value, _: Value, values: Value) -> Value:
        return Simd(builder).splat(values[0], QUAD)

    return _quad(types.float64), generate


def _sums_before(_: Value, quad: Value) -> Value:
    """(0, a, a + b, a + b + c) from (a, b, c, d), and the whole sum, all added left to right."""
    result = types.Tuple([_quad, types.float64])

    def generate(context: Value, builder: Value, _: Value, values: Value) -> Value:
        before, total = ir.Constant(_DOUBLES, None), builder.extract_element(values[0], I32(0))
        for lane in map(I32, range(1, QUAD)):
            before = builder.insert_element(before, total, lane)
            total = builder.fadd(total, builder.extract_element(values[0], lane))
        return context.make_tuple(builder, result, [before, total])

    return result(_quad), generate


def _count_below(_: Value, left: Value, right: Value) -> Value:
    def generate(context: Value, builder: Value, _: Value, values: Value) -> Value:
        bits = builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(QUAD))
        return builder.ctpop(builder.zext(bits, I64))

    return types.int64(_quad, _quad), generate


def _define(function: Any, instruction: str) -> None:
    def typed(_: Value, left: Value, right: Value) -> Value:
        def generate(context: Value, builder: Value, _: Value, values: Value) -> Value:
            return getattr(builder, instruction)(*values)

        return _quad(_quad, _quad), generate

    apply = intrinsic(typed)
    overload(function)(
        lambda left, right: (lambda left, right: apply(left, right)) if left is _quad else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

pointers = intrinsic(_pointers)
load = intrinsic(_load)
store = intrinsic(_store)
prefetch = intrinsic(_prefetch)
splat = intrinsic(_splat)
sums_before = intrinsic(_sums_before)
count_below = intrinsic(_count_below)
