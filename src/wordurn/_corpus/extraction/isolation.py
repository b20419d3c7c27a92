"""Run a parser in a second process, which is stopped if it takes more than its file could need.

A few kilobytes can ask a parser for gigabytes or hours, and one in C or Rust cannot be interrupted.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import psutil

from wordurn._core.errors import InputError
from wordurn._core.memory import available_bytes
from wordurn._corpus import limits

_TURN = threading.Lock()


def isolated[T](parse: Callable[..., T], *arguments: Any, size: int, where: object) -> T:
    """`parse(*arguments)`, for a file of `size` bytes. What it raises is raised here."""
    with _TURN:
        if _worker(os.getpid()).poll() is not None:
            _worker.cache_clear()
        worker, done = _worker(os.getpid()), threading.Event()
        process = psutil.Process(worker.pid)
        watcher = threading.Thread(target=_watch, args=(process, size, done))
        watcher.start()
        try:
            assert worker.stdin is not None
            assert worker.stdout is not None
            pickle.dump((parse, arguments), worker.stdin)
            worker.stdin.flush()
            answer: T | Exception = pickle.load(worker.stdout)
        except BaseException as error:
            _stop(worker)
            if not isinstance(error, EOFError | OSError | pickle.UnpicklingError):
                raise
            answer = MemoryError()
        finally:
            done.set()
            watcher.join()
        if worker.poll() is None and process.memory_info().rss > limits.PARSER_BYTES / 4:
            _stop(worker)  # It may never give that memory back.
    if isinstance(answer, MemoryError):
        raise InputError(
            f"{where} takes far more time or memory to read than its size allows, which is past "
            "the limit. Save it as plain text or CSV."
        )
    if isinstance(answer, Exception):
        raise answer
    return answer


@cache
def _worker(owner: int) -> subprocess.Popen[bytes]:
    """One for each process, since a fork must not share its parent's pipes."""
    path = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))}
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    worker = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=path)
    atexit.register(_stop, worker)
    return worker


def _stop(worker: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), worker:
        worker.kill()


def _watch(process: psutil.Process, size: int, done: threading.Event) -> None:
    with suppress(psutil.Error):
        seconds = limits.PARSER_SECONDS + sum(process.cpu_times()[:2])
        seconds += limits.PARSER_SECONDS_PER_BYTE * max(0, size - limits.PARSER_SMALL_FILE)
        most = limits.PARSER_BYTES + limits.PARSER_GROWTH * size
        while not done.wait(0.02):
            used = process.memory_info().rss
            is_too_large = used > min(most, 0.9 * (used + available_bytes()))
            if is_too_large or sum(process.cpu_times()[:2]) > seconds:
                process.kill()


def _serve() -> None:
    warnings.simplefilter("ignore")
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not reach the pipe.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        parse, arguments = pickle.load(sys.stdin.buffer)
        try:
            answer = parse(*arguments)
        except (InputError, MemoryError) as error:
            answer = error
        except BaseException as error:  # A library's own class may not cross the pipe.
            answer = ValueError(str(error))
        pickle.dump(answer, answers)
        answers.flush()
        del answer, arguments


if __name__ == "__main__":
    _serve()
