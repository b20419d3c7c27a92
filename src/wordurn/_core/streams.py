"""A message that cannot be shown must not end a run."""

import os
from contextlib import suppress
from typing import Any, TextIO


def discard(stream: TextIO) -> None:
    """Send a broken stream nowhere. Python would otherwise try again at exit, and fail."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class Lenient:
    """A stream that goes quiet when its pipe is closed, its terminal gone or its disk full."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> None:
        try:
            self._stream.write(text)
        except OSError:
            discard(self._stream)

    def flush(self) -> None:
        try:
            self._stream.flush()
        except OSError:
            discard(self._stream)
