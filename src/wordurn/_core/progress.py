"""A progress bar on standard error, with the rate and the time left."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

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

type Advance = Callable[[float], None]


class _RateColumn(ProgressColumn):
    def render(self, task: Task) -> Text:
        rate = task.completed / task.elapsed if task.finished and task.elapsed else task.speed
        return Text(f"{rate or 0:,.1f} {task.fields['unit']}/s")


@contextmanager
def progress(label: str, total: float, unit: str, *, shown: bool) -> Iterator[Advance]:
    """Yield a function that moves the bar on. Any thread may call it."""
    if not shown:
        yield lambda _: None
        return
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        _RateColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        refresh_per_second=4,
        redirect_stdout=False,
    )
    with bar:
        task = bar.add_task(label, total=total, unit=unit)
        yield lambda steps: bar.advance(task, steps)
