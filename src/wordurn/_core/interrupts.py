"""Ctrl-C as a request to stop at the next safe point.

A scheduler's SIGTERM and a closed terminal's SIGHUP wait for that point too, and then end the
process as they would have. A signal that the user's program handles or ignores is left to it.
"""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass

_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]

_partial_results_wanted = ContextVar("partial_results_wanted", default=True)
_requested = ContextVar[threading.Event | None]("requested", default=None)


@dataclass
class _Stop:
    """A signal handler that sets an event, or raises if it has none.

    Only Ctrl-C repeats it in earnest: a scheduler may signal both the process and its group.
    """

    requested: threading.Event | None = None
    message: str = ""
    used: bool = False
    fatal: int | None = None  # The signal that asked the process to end.

    def __call__(self, number: int, _: object) -> None:
        if number != signal.SIGINT:
            self.fatal = number
        if self.requested is None or (self.used and number == signal.SIGINT):
            raise KeyboardInterrupt
        self.used = True
        self.requested.set()
        with suppress(OSError):  # Not `print`, which the signal may have cut into.
            os.write(2, self.message.encode())


@contextmanager
def _handled_by(handler: _Stop, *, passed_on: bool = True) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    before = {
        number: old
        for number in (_SIGNALS if is_main else ())
        if isinstance(old := signal.getsignal(number), _Stop)
        or old in (signal.SIG_DFL, signal.default_int_handler)
    }
    try:
        for number in before:
            signal.signal(number, handler)
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
        if passed_on and handler.fatal is not None:
            signal.raise_signal(handler.fatal)
            if signal.getsignal(handler.fatal) == signal.SIG_DFL:
                raise SystemExit(128 + handler.fatal)  # A container's first process is immune.


def signals_as_ctrl_c() -> AbstractContextManager[None]:
    """For the command, which ends the process itself once it has cleaned up."""
    return _handled_by(_Stop(), passed_on=False)


def raising_interrupts() -> AbstractContextManager[None]:
    """Within this, SIGTERM raises as Ctrl-C does, so that clean-up runs before the process ends."""
    return nullcontext() if _requested.get() else _handled_by(_Stop())


@contextmanager
def whole_results_only() -> Iterator[None]:
    """Within this, Ctrl-C raises as usual. For jobs that a shortened run would falsify."""
    token = _partial_results_wanted.set(False)
    try:
        yield
    finally:
        _partial_results_wanted.reset(token)


@contextmanager
def _deferred(message: str = "") -> Iterator[threading.Event]:
    """Nested blocks share one event, and each of them takes one Ctrl-C without raising."""
    requested = _requested.get() or threading.Event()
    token = _requested.set(requested)
    try:
        with _handled_by(_Stop(requested, message)):
            yield requested
    finally:
        _requested.reset(token)


def deferred_interrupt() -> AbstractContextManager[threading.Event]:
    """The first Ctrl-C sets the event, and a second one raises."""
    return _deferred() if _partial_results_wanted.get() else nullcontext(threading.Event())


@contextmanager
def finishing(message: str = "") -> Iterator[None]:
    """Ctrl-C shows the message, and is raised once the block is done or it is pressed again."""
    with _deferred(message and f"{message}\n") as requested:
        yield
    if requested.is_set() and _requested.get() is None:
        raise KeyboardInterrupt
