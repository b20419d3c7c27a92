"""SplitMix64 (Steele, Lea and Flood), used as a counter-based generator.

A value depends on a key and a counter alone, so a chain has no generator state to save.
"""

import numpy as np

from wordurn._core.jit import inlined

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inlined
def mix(x: np.uint64) -> np.uint64:
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@inlined
def uniform(key: np.uint64, counter: int) -> float:
    """A 53-bit uniform on [0, 1)."""
    return float(np.int64(mix(key + np.uint64(counter) * GOLDEN) >> np.uint64(11))) * 2.0**-53
