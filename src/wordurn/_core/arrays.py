"""Array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float64]
type Named = dict[str, Array]


def label_dtype(n_labels: int) -> np.dtype:
    """The narrowest type that holds the numbers below `n_labels`."""
    return np.min_scalar_type(max(n_labels - 1, 0))


def frozen_bytes(array: Array) -> Array:
    """One array type for memory and disk alike, so that Numba compiles each reader once."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
