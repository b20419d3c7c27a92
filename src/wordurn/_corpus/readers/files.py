"""Files as bytes, decompressed within the limits, and the encoding of those bytes."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import chardet

from wordurn._core.errors import InputError
from wordurn._corpus import limits
from wordurn._corpus.wording import option

SAMPLE_BYTES = 1 << 22  # decide the encoding

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\x00": lzma.open,
}
# Those that today's programs write. Among all there are, a few accents are too little to choose by.
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 cp1250 cp1251 cp1252 cp1253 cp1254 "
    "cp1255 cp1256 cp1257 cp874 iso8859-2 koi8-r mac-roman cp932 euc_jis_2004 cp949 "
    "gb18030 big5hkscs"
)
# Text has page breaks and colour codes, which chardet would take for signs of another encoding.
_CONTROLS = bytes.maketrans(b"\v\f\x1a\x1b\x1c", b"     ")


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
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".gzip", ".bz2", ".xz") else path


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    if not path.is_file():
        raise InputError(f"{path} does not exist, or is not a regular file.")
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        start = file.peek(8)
        opener = next((f for magic, f in _DECOMPRESSORS.items() if start.startswith(magic)), None)
        if opener is None:
            yield file
        else:
            with opener(file) as stream:
                yield io.BufferedReader(_Decompressed(stream, path), 1 << 20)


def find_encoding(data: bytes, where: object) -> str:
    """What chardet makes of the bytes. Its default, Windows-1252, needs no evidence."""
    found = chardet.detect(
        data.translate(_CONTROLS),
        max_bytes=SAMPLE_BYTES,
        include_encodings=_ENCODINGS.split(),
        prefer_superset=False,  # or ASCII would pass for Windows-1252
        compat_names=False,
    )
    if found["encoding"] is None or (found["confidence"] < 0.03 and found["encoding"] != "cp1252"):
        raise InputError(f"{where} is not text, or mixes encodings. Set {option('encoding')}.")
    return found["encoding"]
