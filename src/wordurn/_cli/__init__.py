"""The command. It holds no statistics.

Its modules import only Typer and the standard library at the top, so that `--help` is quick.
"""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

from wordurn._cli.app import build_app
from wordurn._cli.output import note
from wordurn._core.errors import InputError, WordurnWarning

MISTAKE = 2


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    if arguments is None:
        # Imports make most of a short run's objects, and looking through them for garbage,
        # now and at exit, would take a sixth of its time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A terminal may lack a script.
    with warnings.catch_warnings():
        warnings.simplefilter("default", WordurnWarning)
        warnings.showwarning = lambda message, *_: note(f"Warning: {message}")
        try:
            return _run(arguments)
        except InputError as error:
            note(f"Error: {error}")
        except MemoryError:
            note("Error: there is not enough memory.")
        except OSError as error:
            place = f": {error.filename}" if error.filename else ""
            note(f"Error: {error.strerror or error}{place}.")
            _discard_unwritable_output()
    return MISTAKE


def _run(arguments: Sequence[str] | None) -> int:
    try:
        build_app()(args=arguments, prog_name="wordurn")
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def _discard_unwritable_output() -> None:
    """Python would otherwise try again at exit, and print a traceback."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
