"""The ways in which wordurn compiles a function.

Numba counts references to an array wherever it gets a new name, as it does in a helper. The count
is atomic, and costs several times a small helper's work. So a function that neither makes an array
nor returns one is compiled without counts: its caller keeps the arrays alive.
"""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import IndexDataCacheFile

from wordurn._core.errors import InputError

_IMPORT = re.compile(r"^from (wordurn\S*) import ([\w, ]*)", re.MULTILINE)


def compiled[F: Callable[..., object]](function: F) -> F:
    """Compile on first call, without the GIL, and cache on disk where any folder is writable."""
    return _cached(function, counts_references=True)


def borrowing[F: Callable[..., object]](function: F) -> F:
    """As `compiled`, for a function that neither makes an array nor returns one."""
    return _cached(function, counts_references=False)


def inlined[F: Callable[..., object]](function: F) -> F:
    """A helper that is compiled into each caller. It may neither make an array nor return one.

    It has no entry from Python, and a call from there crashes.
    """
    no_wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    options = {"forceinline": True, "_nrt": False, "error_model": "numpy", **no_wrappers}
    return cast(F, numba.njit(function, **options))


def _cached[F: Callable[..., object]](function: F, *, counts_references: bool) -> F:
    if numba.config.DISABLE_JIT:
        return cast(F, _refuse_to_interpret)
    # An option that is not given is taken from whichever function calls this one first.
    options = {"forceinline": False, "_nrt": counts_references, "error_model": "numpy"}
    try:
        dispatcher = numba.njit(function, nogil=True, cache=True, **options)
    except RuntimeError:  # Numba found no writable cache folder.
        return cast(F, numba.njit(function, nogil=True, **options))
    stamp = numba.__version__, _fingerprint(function.__module__)
    name = dispatcher._cache._impl.filename_base
    dispatcher._cache._cache_file = _FilesByKey(dispatcher.stats.cache_path, name, stamp)
    return cast(F, dispatcher)


def _refuse_to_interpret(*_: object) -> None:
    """The kernels hold vector instructions and wrap their integers, which Python does not."""
    raise InputError("wordurn's samplers run only as compiled code. Unset NUMBA_DISABLE_JIT.")


@cache
def _fingerprint(module: str) -> str:
    """A digest of a module and all that it imports from wordurn.

    Numba watches only a function's own file, but helpers from others are compiled into it.
    """
    sources, waiting = dict[str, bytes](), [module]
    while waiting:
        name = waiting.pop()
        path = Path(__file__).parents[2].joinpath(*name.split(".")).with_suffix(".py")
        if name not in sources and path.is_file():
            sources[name] = path.read_bytes()
            for origin, names in _IMPORT.findall(sources[name].decode()):
                waiting += [origin, *(f"{origin}.{each}" for each in names.split(", "))]
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()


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
