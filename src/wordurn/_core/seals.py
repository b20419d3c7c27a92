"""A checksum at the end of a file, which covers every byte before it."""

import zlib
from pathlib import Path

_MARK = b"wordurn-crc32:"
_SEAL_BYTES = len(_MARK) + 4
_CHUNK = 2**22


def seal(path: Path) -> None:
    crc = checksum(path, path.stat().st_size)
    with path.open("ab") as file:
        file.write(_MARK + crc)


def is_intact(path: Path) -> bool | None:
    """Whether the file is as it was when sealed. None if it has no seal."""
    size = max(path.stat().st_size - _SEAL_BYTES, 0)
    with path.open("rb") as file:
        file.seek(size)
        ending = file.read()
    return ending == _MARK + checksum(path, size) if ending.startswith(_MARK) else None


def checksum(path: Path, size: int) -> bytes:
    crc = 0
    with path.open("rb") as file:
        for start in range(0, size, _CHUNK):
            crc = zlib.crc32(file.read(min(_CHUNK, size - start)), crc)
    return crc.to_bytes(4, "big")
