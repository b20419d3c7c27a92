"""Refuse a job that cannot fit in memory before it starts."""

from pathlib import Path

import psutil

from wordurn._core.errors import InputError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def available_bytes() -> int:
    """Free memory, capped by a container's limit, which psutil does not see."""
    free = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    if limit.isdigit():
        return min(free, int(limit) - int(psutil.Process().memory_info().rss))
    return free


def in_words(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"


def require_memory(size: float, job: str, remedy: str) -> None:
    if size > 1e7 and size > (free := available_bytes()):
        raise InputError(
            f"{job} needs about {in_words(size)} of memory, and {in_words(free)} is free. {remedy}"
        )
