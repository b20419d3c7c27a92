"""The command. It holds no statistics.

Its modules import only Typer and the standard library at the top, so that `--help` is quick.
"""

import atexit
import gc
import io
import sys
import warnings
from collections.abc import Sequence

from wordurn._cli.app import build_app
from wordurn._cli.output import note, note_error, output_errors
from wordurn._core.errors import InputError, WordurnWarning
from wordurn._core.interrupts import signals_as_ctrl_c
from wordurn._core.streams import Lenient

MISTAKE, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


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
        output_errors.clear()
        try:
            with signals_as_ctrl_c():
                return _run(arguments)
        except KeyboardInterrupt:
            return INTERRUPTED
        except BrokenPipeError:
            return CLOSED_PIPE
        except (InputError, MemoryError, OSError) as error:
            note_error(error)
            Lenient(sys.stdout).flush()
    return MISTAKE


def _run(arguments: Sequence[str] | None) -> int:
    status = 0
    try:
        build_app()(args=arguments, prog_name="wordurn")
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # Typer's status for it is 1.
            return CLOSED_PIPE
        status = int(stop.code or 0)
    if output_errors:
        raise output_errors[0]
    return status
