"""A few helpers for writing portable LLVM vector code. LLVM maps it to the CPU at hand."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

type Value = Any  # An LLVM value or type; llvmlite has no annotations.

I8, I32, I64, F32 = ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()
F64 = ir.DoubleType()


class Simd:
    def __init__(self, builder: Value) -> None:
        self.b = builder

    def at(self, pointer: Value, index: Value, width: int) -> Value:
        element = self.b.gep(pointer, [I64(index) if isinstance(index, int) else index])
        if width == 0:
            return element
        return self.b.bitcast(element, ir.VectorType(pointer.type.pointee, width).as_pointer())

    def load(self, pointer: Value, index: Value, width: int = 0) -> Value:
        """A vector of `width` elements from `index` on, or one scalar."""
        return self.b.load(self.at(pointer, index, width), align=1)

    def store(self, value: Value, pointer: Value, index: Value) -> None:
        self.b.store(value, self.at(pointer, index, getattr(value.type, "count", 0)), align=1)

    def constant(self, kind: Value, values: Iterable[float]) -> Value:
        elements = list(values)
        return ir.Constant(ir.VectorType(kind, len(elements)), elements)

    def shuffle(self, vector: Value, order: Iterable[int], other: Value = None) -> Value:
        second = vector if other is None else other
        return self.b.shuffle_vector(vector, second, self.constant(I32, order))

    def splat(self, scalar: Value, width: int) -> Value:
        one = self.b.insert_element(
            ir.Constant(ir.VectorType(scalar.type, 1), None), scalar, I32(0)
        )
        return self.shuffle(one, [0] * width)

    def gather(self, pointer: Value, places: Sequence[Value]) -> Value:
        """Scalar loads. Unlike a gather instruction, they need not wait for recent stores."""
        vector = ir.Constant(ir.VectorType(pointer.type.pointee, len(places)), None)
        for lane, place in enumerate(places):
            vector = self.b.insert_element(vector, self.load(pointer, place), I32(lane))
        return vector

    def scatter(self, vector: Value, pointer: Value, places: Sequence[Value]) -> None:
        for lane, place in enumerate(places):
            self.store(self.b.extract_element(vector, I32(lane)), pointer, place)

    def split(self, vector: Value, parts: int) -> list[Value]:
        size = vector.type.count // parts
        return [
            self.shuffle(vector, range(part * size, (part + 1) * size)) for part in range(parts)
        ]

    def tile(self, vector: Value, times: int) -> Value:
        return self.shuffle(vector, [*range(vector.type.count)] * times)

    def to_floats(self, counts: Value) -> Value:
        width = counts.type.count
        words = self.b.zext(counts, ir.VectorType(I32, width))
        return self.b.sitofp(words, ir.VectorType(F32, width))

    def multiply_add(self, x: Value, y: Value, z: Value) -> Value:
        """x * y + z, fused where the CPU can."""
        return self.call(f"llvm.fmuladd.v{x.type.count}f32", x.type, x, y, z)

    def prefetch(self, pointer: Value, index: Value) -> None:
        address = self.b.bitcast(self.at(pointer, index, 0), I8.as_pointer())
        read, keep_in_every_cache, data = I32(0), I32(3), I32(1)
        self.call("llvm.prefetch.p0", ir.VoidType(), address, read, keep_in_every_cache, data)

    @contextmanager
    def short_loop(self, stop: Value, step: int) -> Iterator[Value]:
        """A loop from 0 that runs at least once. Unrolling would cost it more than it saves."""
        b, entry = self.b, self.b.block
        body, end = b.append_basic_block("short_loop"), b.append_basic_block("short_loop.end")
        b.branch(body)
        b.position_at_end(body)
        index = b.phi(I64)
        index.add_incoming(I64(0), entry)
        yield index
        following = b.add(index, I64(step))
        index.add_incoming(following, b.block)
        # LLVM knows a loop's options by a node that refers to itself.
        options = ir.MDValue(b.module, [], name=str(len(b.module.metadata)))
        options.operands = options, b.module.add_metadata(["llvm.loop.unroll.disable"])
        latch = b.cbranch(b.icmp_signed("<", following, stop), body, end)
        latch.set_metadata("llvm.loop", options)
        b.position_at_end(end)

    def call(self, name: str, returns: Value, *arguments: Value) -> Value:
        signature = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.b.module, signature, name)
        return self.b.call(function, arguments)


def _prefetch(_: Value, array: Value, index: Value) -> Value:
    """Start loading `array[index]` into the cache. An index out of range is harmless."""

    def generate(context: Value, builder: Value, _: Value, values: Value) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        Simd(builder).prefetch(data, values[1])

    return types.void(array, types.int64), generate


prefetch = intrinsic(_prefetch)
