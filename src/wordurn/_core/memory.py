"""Refuse a job that cannot fit in memory, or on its disk, before it starts."""

import mmap
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError, warn

_CGROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")

# By version of Linux's control groups: their folder, the file with the limit, and the statistics
# of the memory that cannot be given back. Pages of mapped files can.
_V2 = "", "memory.max", ("anon", "shmem")
_V1 = "memory", "memory.limit_in_bytes", ("total_rss", "total_shmem")

_SMALLEST_FIT = 60_000


def available_bytes() -> int:
    """Free memory, capped by the limit of a container or a cluster's job, which psutil misses."""
    return min([int(psutil.virtual_memory().available), *_room_under_limits()])


def _room_under_limits() -> Iterator[int]:
    for line in _lines(_MEMBERSHIP):
        _, controllers, group = line.split(":", 2)
        if controllers not in ("", "memory"):
            continue
        root, limit_file, held = _V1 if controllers else _V2
        own = Path(group.lstrip("/"))
        for folder in (_CGROUPS / root / part for part in (own, *own.parents)):
            if (limit := "".join(_lines(folder / limit_file))).isdigit():
                sizes = dict(map(str.split, _lines(folder / "memory.stat")))
                yield int(limit) - sum(int(sizes.get(name, 0)) for name in held)


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text().splitlines()
    except OSError:
        return []


def in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def require_memory(size: float, job: str, remedy: str) -> None:
    if size > 1e7 and size > (free := available_bytes()):
        raise InputError(
            f"{job} needs about {in_words(size)} of memory, and {in_words(free)} is free. {remedy}"
        )


def require_disk(target: Path, most: float) -> None:
    """Check the room for a run whose draws take `most` bytes at the very most.

    Real text takes between a half and a fiftieth of that.
    """
    free = shutil.disk_usage(target.parent).free
    facts = (
        f"{target} will take up to {in_words(most + _SMALLEST_FIT)}, "
        f"and its disk has {in_words(free)} free."
    )
    if free < most / 100 + _SMALLEST_FIT:
        raise InputError(f"{facts} Make room, give another path, or ask for fewer draws.")
    if free < most:
        warn(f"{facts} The run goes on, since most take far less.")


def release_mapped(array: Array) -> None:
    """If the array maps a file, give back the pages that were read. They come again if needed."""
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        owner.madvise(mmap.MADV_DONTNEED)
