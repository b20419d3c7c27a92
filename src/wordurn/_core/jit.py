"""The one way in which wordurn compiles a function.

Numba's cache notices a change in a function's own file only. After editing a compiled helper that
another file calls, delete the `__pycache__` folders.
"""

from collections.abc import Callable
from typing import cast

import numba


def compiled[F: Callable[..., object]](function: F) -> F:
    """Compile on first call, without the GIL, and cache on disk where any folder is writable."""
    try:
        return cast(F, numba.njit(function, nogil=True, error_model="numpy", cache=True))
    except RuntimeError:  # Numba found no writable cache folder.
        return cast(F, numba.njit(function, nogil=True, error_model="numpy"))


def inlined[F: Callable[..., object]](function: F) -> F:
    """A helper whose body is compiled into each caller."""
    return cast(F, numba.njit(function, inline="always", error_model="numpy"))
