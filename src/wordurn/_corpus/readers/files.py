"""Files as streams of text, decompressed and decoded within the limits."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import chardet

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
# Those that today's programs write. Among all there are, a few accents are too little to choose by.
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 "
    "cp1255 cp1256 cp1257 cp874 iso8859-2 koi8-r mac-roman cp932 euc_jis_2004 cp949 "
    "gb18030 big5hkscs"
)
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


def find_encoding(data: bytes, where: object) -> str:
    """What chardet makes of the bytes. Its default, Windows-1252, needs no evidence."""
    found = chardet.detect(
        data,
        max_bytes=4 * _BLOCK,
        include_encodings=_ENCODINGS.split(),
        prefer_superset=False,
        compat_names=False,
    )
    if found["encoding"] is None or (found["confidence"] < 0.03 and found["encoding"] != "cp1252"):
        raise InputError(
            f"{where} is not text, or mixes encodings. If it is text, set {option('encoding')}."
        )
    return found["encoding"]


def resolve_encoding(
    path: Path, given: str | None, tell: Callable[[str], None] | None = None
) -> str:
    """The user's encoding, checked, or the detected one, with a warning unless it is UTF-8."""
    if given is not None:
        try:
            "".encode(given)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"There is no text encoding named {given!r}.") from None
        return given
    with open_bytes(path) as file:
        found = find_encoding(file.read(4 * _BLOCK + 1), path)
    if found in ("ascii", "utf-8", UTF8):
        return UTF8
    remark = f"it is not UTF-8. Read it as {found}; {option('encoding')} overrides that."
    (tell or (lambda remark: warn(f"{path}: {remark}")))(remark)
    return found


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


def read_text(path: Path, encoding: str | None) -> str:
    pieces, size = [], 0
    with open_text(path, resolve_encoding(path, encoding)) as text:
        while piece := text.read(_BLOCK):
            pieces.append(piece)
            size += len(piece)
            limits.require_within(size, limits.FILE_CHARACTERS, "characters or more", str(path))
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
