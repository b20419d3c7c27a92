"""Where packed draws collect: in memory, or in a temporary file when they would not fit."""

import mmap
import shutil
import tempfile
from contextlib import suppress
from typing import IO

import numpy as np

from wordurn._core.arrays import Array, frozen_bytes, label_dtype
from wordurn._core.errors import InputError, warn
from wordurn._core.memory import available_bytes, in_words, require_memory
from wordurn._engine.sampler import Sampler

_SHARE_OF_MEMORY = 0.25  # Draws that could take more of what is left go to disk.
_MOST_IN_MEMORY = 2**30  # So do any that grow past this, if the disk has room.


def packed_bytes(sampler: Sampler, draws: int, tables: int) -> int:
    """An upper bound. Real text takes about a tenth of it."""
    settings, extent = sampler.settings, sampler.extent
    z = extent.n_sites * label_dtype(extent.n_labels).itemsize
    return settings.chains * draws * (tables + z * settings.store_assignments)


class ByteStore:
    def __init__(self, sampler: Sampler, draws: int, cores: int) -> None:
        """Refuse, before any sampling, a run that there is no room for."""
        working, tables, remedy = sampler.room(draws, cores)
        job = f"Keeping {sampler.settings.chains:,} chains of {draws:,} draws"
        require_memory(working, job, remedy)
        packed = packed_bytes(sampler, draws, tables)
        self.size, self._may_move = 0, packed > _MOST_IN_MEMORY
        self._memory = bytearray()
        self._file: IO[bytes] | None = None
        must_move = packed > 1e7 and packed > _SHARE_OF_MEMORY * (available_bytes() - working)
        if must_move or self._may_move:
            folder = tempfile.gettempdir()
            self._may_move = packed <= (free := shutil.disk_usage(folder).free)
            if must_move and not self._may_move:
                raise InputError(
                    f"The draws of this run need up to {in_words(packed)}, which is too much for "
                    f"memory, and {folder} has {in_words(free)} free. {remedy} Or set TMPDIR to a "
                    "larger disk."
                )
        if must_move:
            self._move_to_disk()

    def _move_to_disk(self) -> None:
        held, self._memory, self.size, self._may_move = self.view(), bytearray(), 0, False
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self.append(held)

    def append(self, packed: Array) -> int:
        """Add bytes, and return where they start."""
        if self._may_move and self.size + len(packed) > _MOST_IN_MEMORY:
            self._move_to_disk()
        if self._file is not None:
            try:
                self._file.write(packed.data)
                self._file.flush()
            except OSError as error:
                self._memory = bytearray(self.view().data)
                self.close()
                self._file = None
                warn(f"{error.strerror} in {tempfile.gettempdir()}. The draws now stay in memory.")
        if self._file is None:
            try:
                self._memory += packed.data
            except BufferError:  # An earlier view is still alive, so it cannot grow in place.
                self._memory = self._memory + packed.data
        self.size += len(packed)
        return self.size - len(packed)

    def view(self) -> Array:
        if self._file is None or self.size == 0:
            return frozen_bytes(np.frombuffer(self._memory, np.uint8))
        mapped = mmap.mmap(self._file.fileno(), self.size, access=mmap.ACCESS_READ)
        return np.frombuffer(mapped, np.uint8)

    def close(self) -> None:
        """Views stay valid: a mapping outlives its file."""
        if self._file is not None:
            with suppress(OSError):  # What a full disk refused is still in its buffer.
                self._file.close()
