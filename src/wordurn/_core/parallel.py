"""Run pure tasks on threads or on Dask workers. Either way the results are the same."""

import os
import secrets
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from typing import Any

from wordurn._core.checks import flag, whole_number
from wordurn._core.errors import InputError
from wordurn._core.interrupts import whole_results_only
from wordurn._core.progress import Advance

_FAN_IN = 4


@dataclass(frozen=True)
class Execution:
    """The options that say where work runs and what it shows. No result depends on them."""

    cores: int | None = None
    client: object = None
    progressbar: bool = False

    def __post_init__(self) -> None:
        flag("progressbar", self.progressbar)


def resolve_cores(cores: int | None) -> int:
    if cores is not None:
        return whole_number("cores", cores, least=1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def is_dask_frame(value: object) -> bool:
    """A Dask DataFrame or Series, told without importing Dask."""
    return type(value).__module__.startswith(("dask.dataframe", "dask_expr"))


def in_turn[R](function: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> Iterator[R]:
    return (function(*arguments) for arguments in calls)


class Threads:
    remote = False

    def __init__(self, count: int, pool: ThreadPoolExecutor) -> None:
        self.count, self._pool = count, pool

    def share(self, value: object) -> Any:
        return value

    def map[R](self, function: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> Iterator[R]:
        pending = list(calls)
        if self.count == 1 or len(pending) == 1:
            return in_turn(function, pending)
        return self._pool.map(lambda arguments: function(*arguments), pending)


class Cluster:
    """The scheduler keeps every input, so it can repeat the tasks of a worker that is lost."""

    remote = True

    def __init__(self, client: Any) -> None:
        if not (hasattr(client, "submit") and hasattr(client, "nthreads")):
            raise InputError(f"client must be a dask.distributed.Client, not {client!r}.")
        self.count, self.client = max(sum(client.nthreads().values()), 1), client

    def share(self, value: object) -> Any:
        """Send a value once, for use as an argument of many tasks."""
        return self.submit_large(_identity, value)

    def map[R](self, function: Callable[..., R], calls: Iterable[tuple[Any, ...]]) -> Iterator[R]:
        futures = [self.submit_large(function, *arguments) for arguments in calls]
        return (future.result() for future in futures)

    def submit(
        self, function: Callable[..., object], *arguments: Any, on: str | None = None
    ) -> Any:
        """A future, from small arguments and other futures. It prefers to run `on` that worker."""
        name = getattr(function, "__name__", "task").strip("_")
        place = {"workers": [on], "allow_other_workers": True} if on else {}
        key = f"wordurn_{name}-{secrets.token_hex(16)}"
        return self.client.submit(function, *arguments, key=key, **place)

    def reduce(self, join: Callable[..., object], futures: list[Any]) -> Any:
        """A future of them all joined, a few neighbours at a time."""
        while len(futures) > 1:
            futures = [self.submit(join, *some) for some in batched(futures, _FAN_IN)]
        return futures[0]

    def submit_large(self, function: Callable[..., object], *arguments: Any) -> Any:
        """For one thread at a time."""
        with warnings.catch_warnings():
            # Dask suggests `scatter` instead, but scattered data dies with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.submit(function, *arguments)


type Workers = Threads | Cluster


def _identity[T](value: T) -> T:
    return value


@contextmanager
def open_workers(cores: int | None, client: object = None) -> Iterator[Workers]:
    count = resolve_cores(cores)
    if client is not None:
        yield Cluster(client)
        return
    pool = ThreadPoolExecutor(count)
    try:
        yield Threads(count, pool)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _apply[T, R](function: Callable[[T], R], item: T) -> R:
    with whole_results_only():
        return function(item)


def run_tasks[T, R](
    function: Callable[[T], R],
    items: Iterable[T],
    *,
    cores: int | None = None,
    client: object = None,
    advance: Advance | None = None,
) -> list[R]:
    """`function` of each item, in order. It travels to a cluster once, with all that it holds."""
    results: list[R] = []
    with open_workers(cores, client) as workers:
        shared = workers.share(function)
        for result in workers.map(_apply, ((shared, item) for item in items)):
            results.append(result)
            if advance is not None:
                advance(1)
    return results
