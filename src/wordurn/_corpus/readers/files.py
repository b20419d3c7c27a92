"""Files as streams of text, decompressed and decoded within the limits."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from wordurn._core.errors import InputError, warn
from wordurn._corpus import limits
from wordurn._corpus.wording import option

UTF8 = "utf-8-sig"  # with or without a byte-order mark
COMPRESSED_SUFFIXES = (".gz", ".gzip", ".bz2", ".xz")

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
# Among all the encodings there are, a few accents are too little to choose by.
_USUAL_ENCODINGS = ["cp1252", "gb18030", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_CHARSET = re.compile(rb"(?i)<meta [^<>]*charset=[\"']?([\w-]+)")  # A web page names its own.
_BLOCK = 1 << 20


class _Decompressed(io.RawIOBase):
    def __init__(self, stream: Any, path: Path) -> None:
        self._stream, self._path, self._packed = stream, path, path.stat().st_size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            size = int(self._stream.readinto(buffer))
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{self._path} is damaged or cut short: {error}.") from None
        limits.require_expansion(self._stream.tell(), self._packed, str(self._path))
        return size


def plain_name(path: Path) -> Path:
    """The path without a suffix for compression."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def require_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_file():
        raise InputError(f"{path} is not a regular file. Save the data to a file first.")


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    require_file(path)
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        start = file.peek(8)
        opener = next((f for magic, f in _DECOMPRESSORS.items() if start.startswith(magic)), None)
        if opener is None and path.suffix.lower() == ".bz2":
            opener = bz2.open
        if opener is None:
            yield file
        else:
            with opener(file) as stream:
                yield io.BufferedReader(_Decompressed(stream, path), _BLOCK)


def find_encoding(path: Path) -> str:
    """UTF-8 if all of the file is that, or else what charset-normalizer makes of it."""
    sample = _first_foreign_block(path)
    if sample is None:
        return UTF8
    from charset_normalizer import from_bytes

    page = _CHARSET.search(sample)
    choices = [*_USUAL_ENCODINGS, *([page[1].decode()] if page else [])]
    best = from_bytes(sample, cp_isolation=choices, preemptive_behaviour=bool(page)).best()
    if best is None:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16, Windows-1252 or GB18030. "
            f"If it is text, set {option('encoding')}."
        )
    return str(best.encoding)


def _first_foreign_block(path: Path) -> bytes | None:
    decoder = codecs.getincrementaldecoder("utf-8")()
    with open_bytes(path) as file:
        for block in iter(partial(file.read, _BLOCK), b""):
            last = not file.peek(1)
            wide = block.count(0) > len(block) // 4  # UTF-16 or UTF-32
            try:
                decoder.decode(block, last)
            except UnicodeDecodeError:
                pass
            else:
                if not wide:
                    continue
            # Cut between two characters.
            end = len(block) if last or b"\0" in block else block.rfind(b"\n") + 1
            return block[: end or len(block)]
    return None


def resolve_encoding(path: Path, encoding: str | None) -> str:
    """The user's encoding, checked, or the detected one, with a warning unless it is UTF-8."""
    if encoding is None:
        found = find_encoding(path)
        if found != UTF8:
            warn(f"{path} is not UTF-8. Read it as {found}; {option('encoding')} overrides that.")
        return found
    try:
        "".encode(encoding)
    except (LookupError, TypeError, ValueError):
        raise InputError(f"There is no text encoding named {encoding!r}.") from None
    return encoding


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[io.TextIOWrapper]:
    """Text in which every kind of line end is a line feed."""
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding) as text:
        try:
            yield text
        except UnicodeError as error:
            raise InputError(
                f"{path} is not {encoding} throughout ({error}). Set {option('encoding')}."
            ) from None


def read_text(path: Path, encoding: str, limit: int | None = None) -> str:
    limit = limit or limits.DOCUMENT_CHARACTERS
    pieces, size = [], 0
    with open_text(path, encoding) as text:
        while piece := text.read(_BLOCK):
            pieces.append(piece)
            size += len(piece)
            limits.require_within(size, limit, "characters or more", str(path))
    return "".join(pieces).removeprefix("\ufeff")


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Each line, with its line feed."""
    limit = limits.DOCUMENT_CHARACTERS
    with open_text(path, resolve_encoding(path, encoding)) as text:
        for number, line in enumerate(iter(partial(text.readline, limit + 1), ""), 1):
            if len(line) > limit:
                where = f"{path}, line {number:,},"
                limits.require_within(len(line), limit, "characters or more", where)
            yield line.removeprefix("\ufeff")


def first_lines(path: Path, encoding: str | None, characters: int = _BLOCK) -> list[str]:
    """The start of a file. Its last line is dropped if cut, unless it is the only one."""
    with open_text(path, resolve_encoding(path, encoding)) as text:
        head = text.read(characters)
    lines = io.StringIO(head.removeprefix("\ufeff")).readlines()
    return lines[:-1] if len(head) == characters and len(lines) > 1 else lines
