"""The one way in which wordurn compiles a function."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import IndexDataCacheFile


def compiled[F: Callable[..., object]](function: F) -> F:
    """Compile on first call, without the GIL, and cache on disk where any folder is writable."""
    try:
        dispatcher = numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # Numba found no writable cache folder.
        return cast(F, numba.njit(function, nogil=True, error_model="numpy"))
    package = ".".join(function.__module__.split(".")[:2])
    stamp = numba.__version__, _fingerprint("wordurn._core"), _fingerprint(package)
    name = dispatcher._cache._impl.filename_base
    dispatcher._cache._cache_file = _FilesByKey(dispatcher.stats.cache_path, name, stamp)
    return cast(F, dispatcher)


def inlined[F: Callable[..., object]](function: F) -> F:
    """A helper whose body is compiled into each caller."""
    return cast(F, numba.njit(function, inline="always", error_model="numpy"))


@cache
def _fingerprint(package: str) -> str:
    """Numba watches only a function's own file, but helpers from others are compiled into it."""
    folder = Path(__file__).parents[2].joinpath(*package.split("."))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.rglob("*.py"))))).hexdigest()


class _FilesByKey(IndexDataCacheFile):  # type: ignore[misc]
    """Each compiled version is a file named after its signature, CPU and source.

    Numba numbers the files through a shared index. Two processes that compile at once, such as Dask
    workers, can take the same number, and one signature then loads the other's code for good.
    """

    def _name(self, key: object) -> str:
        digest = hashlib.sha256(repr((self._source_stamp, key)).encode()).hexdigest()
        return str(Path(self._index_name).with_suffix(f".{digest[:24]}.nbc"))

    def save(self, key: object, data: object) -> None:
        with suppress(OSError):  # A full disk costs only the cache.
            self._save_data(self._name(key), data)

    def load(self, key: object) -> Any:
        with suppress(OSError):
            return self._load_data(self._name(key))
        return None
