"""Ctrl-C as a request to stop at the next safe point."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_partial_results_wanted = ContextVar("partial_results_wanted", default=True)


@contextmanager
def whole_results_only() -> Iterator[None]:
    """Within this, Ctrl-C raises as usual. For jobs that a shortened run would falsify."""
    token = _partial_results_wanted.set(False)
    try:
        yield
    finally:
        _partial_results_wanted.reset(token)


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C sets the event, and a second one raises."""
    requested = threading.Event()
    if not (
        _partial_results_wanted.get()
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    ):
        yield requested
        return

    def request_stop(*_: object) -> None:
        requested.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, request_stop)
    try:
        yield requested
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
