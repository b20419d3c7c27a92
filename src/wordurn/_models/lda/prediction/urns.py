"""One document's Gibbs update under fixed topics, for several assignments at once.

The assignments sit in SIMD lanes. With a table of [term, topic, lane], each of CHAINS lanes has its
own topics. With one of [term, topic], PARTICLES lanes share them. Doubles hold any allowed prior,
and no operation is fused, so every CPU gives the same draws.
"""

from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import borrowing, inlined
from wordurn._engine.generator import uniform
from wordurn._engine.simd import I32, I64, Simd, Value

CHAINS, PARTICLES = 8, 16


class Urns(NamedTuple):
    """The first four are [topic, lane], and the last two [lane]."""

    alpha: Floats
    counts: Array
    weights: Floats  # alpha + counts
    running: Floats  # The last draw's running sums of weights × phi.
    uniforms: Floats
    picks: Array

    @classmethod
    def empty(cls, alpha: Floats) -> "Urns":
        alpha, lanes = np.array(alpha, order="C"), alpha.shape[1]
        counts, picks = np.zeros(alpha.shape, np.int32), np.zeros(lanes, np.int32)
        return cls(alpha, counts, alpha.copy(), alpha.copy(), np.zeros(lanes), picks)


def _draw(
    _: Value,
    table: Value,
    term: Value,
    weights: Value,
    uniforms: Value,
    running: Value,
    picks: Value,
) -> Value:
    """In each lane, pick a topic in proportion to weights × table[term]."""
    kinds = table, types.int64, weights, uniforms, running, picks
    shared = table.ndim == 2
    width = PARTICLES if shared else CHAINS

    def generate(context: Value, b: Value, _: Value, values: Value) -> None:
        simd = Simd(b)
        table, weights, uniforms, running, picks = (
            context.make_array(kinds[i])(context, b, values[i]) for i in (0, 2, 3, 4, 5)
        )
        n_topics = b.extract_value(weights.shape, 0)
        row = b.mul(values[1], n_topics)
        total = cgutils.alloca_once_value(b, simd.constant(ir.DoubleType(), [0.0] * width))
        with cgutils.for_range(b, n_topics) as loop:
            cell, at = b.add(row, loop.index), b.mul(loop.index, I64(width))
            if shared:
                phi = simd.splat(simd.load(table.data, cell), width)
            else:
                phi = simd.load(table.data, b.mul(cell, I64(width)), width)
            b.store(b.fadd(b.load(total), b.fmul(phi, simd.load(weights.data, at, width))), total)
            simd.store(b.load(total), running.data, at)
        target = b.fmul(b.load(total), simd.load(uniforms.data, 0, width))
        passed = cgutils.alloca_once_value(b, simd.constant(I64, [0] * width))
        with cgutils.for_range(b, b.sub(n_topics, I64(1))) as loop:
            sums = simd.load(running.data, b.mul(loop.index, I64(width)), width)
            below = b.zext(b.fcmp_ordered("<=", sums, target), ir.VectorType(I64, width))
            b.store(b.add(b.load(passed), below), passed)
        simd.store(b.trunc(b.load(passed), ir.VectorType(I32, width)), picks.data, 0)

    return types.void(*kinds), generate


draw = intrinsic(_draw)


@borrowing
def set_prior(urns: Urns, alpha: Floats, document: int) -> None:
    """From alpha[document, topic, lane or all], unless all documents share the urns' first."""
    for topic in range(len(urns.alpha) if len(alpha) > 1 else 0):
        for lane in range(urns.alpha.shape[1]):
            urns.alpha[topic, lane] = alpha[document, topic, min(lane, alpha.shape[2] - 1)]


@borrowing
def refill(urns: Urns, z: Array, start: int, stop: int) -> None:
    """Count z[token, lane] from `start` to `stop`, and nothing else."""
    alpha, counts, weights = urns.alpha, urns.counts, urns.weights
    counts.fill(0)
    for token in range(start, stop):
        for lane in range(z.shape[1]):
            counts[z[token, lane], lane] += 1
    for topic in range(len(counts)):
        for lane in range(z.shape[1]):
            weights[topic, lane] = alpha[topic, lane] + counts[topic, lane]


@inlined
def sweep(
    urns: Urns,
    table: Floats,
    tokens: Array,
    z: Array,
    span: tuple[int, int],
    key: np.uint64,
    counter: int,
    leaving: int,
    entering: int,
) -> int:
    """Draw the topics of a span of tokens, and return the generator's next counter.

    Each token takes `leaving` from its old topic's count, and adds `entering` to its new one's.
    """
    alpha, counts, weights, running, uniforms, picks = urns
    lanes = PARTICLES if table.ndim == 2 else CHAINS
    for token in range(span[0], span[1]):
        for lane in range(lanes):
            topic = z[token, lane]
            counts[topic, lane] -= leaving
            weights[topic, lane] = alpha[topic, lane] + counts[topic, lane]
            uniforms[lane] = uniform(key, counter + lane)
        draw(table, tokens[token], weights, uniforms, running, picks)
        for lane in range(lanes):
            z[token, lane] = topic = np.uint16(picks[lane])
            counts[topic, lane] += entering
            weights[topic, lane] = alpha[topic, lane] + counts[topic, lane]
        counter += lanes
    return counter
