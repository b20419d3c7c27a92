"""Array types."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Named = dict[str, Array]

_CACHE_LINE = 64


def label_dtype(n_labels: int) -> np.dtype:
    """The narrowest type that holds the numbers below `n_labels`."""
    return np.min_scalar_type(max(n_labels - 1, 0))


def aligned_zeros(size: int, dtype: DTypeLike) -> Array:
    """Whole cache lines, so that no vector straddles two and no two threads share one."""
    length = size * np.dtype(dtype).itemsize
    raw = np.zeros(length + 2 * _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + length].view(dtype)


def frozen_bytes(array: Array) -> Array:
    """One array type for memory and disk alike, so that Numba compiles each reader once."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
