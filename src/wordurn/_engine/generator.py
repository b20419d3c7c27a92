"""SplitMix64 (Steele, Lea and Flood), used as a counter-based generator.

A value depends on a key and a counter alone, so a chain has no generator state to save.
"""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import borrowing, compiled, inlined

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_SMALLEST = 1e-300
# Given a plain constant, Numba would compile a helper once more.
int64 = cast(Callable[[int], int], np.int64)


@inlined
def mix(x: np.uint64) -> np.uint64:
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def uniform(key: np.uint64, counter: int) -> float:
    """A 53-bit uniform on [0, 1)."""
    return float(np.int64(mix(key + np.uint64(counter) * GOLDEN) >> np.uint64(11))) * 2.0**-53


@inlined
def log_gamma(shape: float, key: np.uint64, counter: int) -> tuple[float, int]:
    """The logarithm of a Gamma(shape) draw, which cannot underflow, and the next counter.

    By Marsaglia and Tsang (2000), with Gamma(a) = Gamma(a + 1) * U^(1/a) below 1.
    """
    boost = 0.0
    if shape < 1:
        boost, shape, counter = math.log1p(-uniform(key, counter)) / shape, shape + 1, counter + 1
    d = shape - 1 / 3
    root = math.sqrt(9 * d)
    while True:
        x, y = 2 * uniform(key, counter) - 1, 2 * uniform(key, counter + 1) - 1
        radius, u, counter = x * x + y * y, uniform(key, counter + 2), counter + 3
        if not 0 < radius < 1:
            continue
        normal = x * math.sqrt(-2 * math.log(radius) / radius)
        step = normal / root
        if step <= -1.0:
            continue
        log_v, squared = 3 * math.log1p(step), normal * normal
        is_sure = u < 1 - 0.0331 * squared * squared
        if is_sure or math.log(u) < squared / 2 + d * (log_v - step * (3 + step * (3 + step))):
            return math.log(d) + log_v + boost, counter


@inlined
def _gamma(shape: float, normal: float, u: float) -> float:
    """One attempt of the same method, for a shape of 1 or more. It is zero if it is rejected."""
    d, squared = shape - 1 / 3, normal * normal
    step = normal / math.sqrt(9 * d)
    growth = step * (3 + step * (3 + step))
    is_sure = u < 1 - 0.0331 * squared * squared
    if step > -1 and (is_sure or math.log(u) < squared / 2 + d * (3 * math.log1p(step) - growth)):
        return d * (1 + step) ** 3
    return 0.0


@borrowing
def beta(part: float, rest: float, key: np.uint64) -> float:
    """A Beta(part, rest) draw, which uses up its key. Only a shape below 1 needs logarithms."""
    counter = int64(0)
    if min(part, rest) < 1:
        first, counter = log_gamma(max(part, _SMALLEST), key, counter)
        second, _ = log_gamma(max(rest, _SMALLEST), key, counter)
        return 1 / (1 + math.exp(second - first))
    while True:
        x, y = 2 * uniform(key, counter) - 1, 2 * uniform(key, counter + 1) - 1
        radius, counter = x * x + y * y, counter + 4
        if 0 < radius < 1:
            scale = math.sqrt(-2 * math.log(radius) / radius)
            first = _gamma(part, x * scale, uniform(key, counter - 2))
            second = _gamma(rest, y * scale, uniform(key, counter - 1))
            if first and second:
                return first / (first + second)


def dirichlet_rows(table: Floats, key: int, chain: int, draw: int, rows: Array) -> Floats:
    """Replace each row of concentrations by a draw, which depends on its own number alone."""
    table = np.ascontiguousarray(table, np.float64)
    _dirichlet_rows(table, np.uint64(key), chain << 32 | draw, np.array(rows, np.int64))
    return table


@compiled
def _dirichlet_rows(table: Floats, key: np.uint64, state: int, rows: Array) -> None:
    """A concentration of zero gives zero, and any other a share whose logarithm is finite."""
    key = mix(key + np.uint64(state) * GOLDEN)
    for place, row in enumerate(table):
        own, counter, largest = mix(key ^ mix(np.uint64(rows[place] + 1) * GOLDEN)), 0, -np.inf
        for k in range(len(row)):
            if row[k] > 0:
                row[k], counter = log_gamma(row[k], own, counter)
                largest = max(largest, row[k])
            else:
                row[k] = -np.inf
        total = 0.0
        for k in range(len(row)):
            row[k] = max(np.exp(row[k] - largest), _SMALLEST) if row[k] > -np.inf else 0.0
            total += row[k]
        for k in range(len(row)):
            row[k] /= total
