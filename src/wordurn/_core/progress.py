"""A progress bar on standard error, with the rate and the time left."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO, cast

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    Task,
    TextColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from wordurn._core.streams import Lenient

type Advance = Callable[[float], None]

PATIENCE = 2.0  # Seconds.
_ONE_BAR = threading.Lock()  # A slow step inside another shows none of its own.


class _RateColumn(ProgressColumn):
    def render(self, task: Task) -> Text:
        rate = task.completed / task.elapsed if task.finished and task.elapsed else task.speed
        return Text(f"{rate or 0:,.1f} {task.fields['unit']}/s")


def _bar(*, transient: bool = False) -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        _RateColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(file=cast(TextIO, Lenient(sys.stderr))),
        refresh_per_second=4,
        redirect_stdout=False,
        transient=transient,
    )


@contextmanager
def progress(label: str, total: float, unit: str, *, shown: bool) -> Iterator[Advance]:
    """Yield a function that moves the bar on. Any thread may call it."""
    if not shown:
        yield lambda _: None
        return
    with _bar() as bar:
        task = bar.add_task(label, total=total, unit=unit)
        yield lambda steps: bar.advance(task, steps)


@contextmanager
def slow_step(label: str, total: float, unit: str) -> Iterator[Advance]:
    """Progress that nobody asked for, so only on a terminal or in a notebook, and only for a while.

    The bar appears once the step has taken a few seconds, and goes when it ends.
    """
    began, done, bars = time.monotonic(), 0.0, list[Progress]()

    def advance(steps: float) -> None:
        nonlocal done, began
        done += steps
        if bars:
            bars[0].advance(bars[0].task_ids[0], steps)
        elif time.monotonic() - began > PATIENCE and done < total:
            bar, began = _bar(transient=True), math.inf
            if (bar.console.is_terminal or bar.console.is_jupyter) and _ONE_BAR.acquire(False):
                bars.append(bar)
                bar.add_task(label, total=total, completed=int(done), unit=unit)
                bar.start()

    try:
        yield advance
    finally:
        for bar in bars:
            _ONE_BAR.release()
            bar.stop()
