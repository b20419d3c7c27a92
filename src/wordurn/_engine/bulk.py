"""The group `bulk` of a saved run, which holds the packed draws, as they are or as series."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import h5netcdf
import h5py
import numpy as np

from wordurn._core.arrays import Array, Named, frozen_bytes
from wordurn._core.memory import require_memory
from wordurn._core.parallel import open_workers, run_tasks
from wordurn._core.progress import slow_step
from wordurn._engine import series
from wordurn._engine.trace import Trace

SMALLEST_AS_SERIES = 2**22  # Below this, loading the compiled code would cost more than it saves.
LARGEST_IN_MEMORY = 2**29  # Larger draws are mapped from a file.
MAPPED_FILES_CAN_BE_REPLACED = os.name != "nt"

_CHUNK = 2**20


class _Track(NamedTuple):
    """Consecutive draws of one chain, of one name."""

    name: str
    spans: Array


def _tracks(spans: Named) -> list[_Track]:
    return [
        _Track(name, chain[first : first + series.MOST_DRAWS])
        for name in sorted(spans)
        for chain in spans[name]
        for first in range(0, len(chain), series.MOST_DRAWS)
    ]


def write_bulk(
    group: h5netcdf.Group, trace: Trace, tables: Collection[str], check: Callable[[], None]
) -> None:
    """The named count `tables` become series. `check` raises if the disk has failed."""
    packed = frozen_bytes(trace.packed)
    if tables and len(packed) >= SMALLEST_AS_SERIES:
        _write_series(group, packed, _tracks(trace.draws.spans), tables, check)
        return
    group.dimensions["byte"] = len(packed)
    gzip = {"chunks": (min(len(packed), _CHUNK),), "compression": "gzip", "compression_opts": 1}
    options = gzip if 0 < len(packed) <= LARGEST_IN_MEMORY else {}
    group.create_variable("packed", ("byte",), np.uint8, **options)[:] = packed


def _write_series(
    group: h5netcdf.Group,
    packed: Array,
    tracks: list[_Track],
    tables: Collection[str],
    check: Callable[[], None],
) -> None:
    group.dimensions["byte"] = None
    stream = group.create_variable("series", ("byte",), np.uint8, chunks=(2**16,))
    index, size = list[tuple[int, int, int]](), 0
    for pieces in _rounds_of_pieces(packed, tracks, tables):
        start = size
        for track, piece in pieces:
            index.append((track, size, size := size + len(piece)))
        group.resize_dimension("byte", size)
        stream[start:size] = np.frombuffer(b"".join(piece for _, piece in pieces), np.uint8)
        check()
    group.dimensions.update({"piece": len(index), "field": 3})
    group.create_variable("pieces", ("piece", "field"), np.int64)[:] = np.reshape(index, (-1, 3))
    group.attrs.update(packed_bytes=len(packed), tables="\n".join(tables))


def _rounds_of_pieces(
    packed: Array, tracks: list[_Track], tables: Collection[str]
) -> Iterator[list[tuple[int, bytes]]]:
    """A few pieces of each of eight tracks at a time, so that the cores do not change the file."""

    def some_pieces(number: int) -> list[tuple[int, bytes]]:
        return [(number, piece) for _, piece in zip(range(4), left[number], strict=False)]

    left = {
        number: (series.table_pieces if name in tables else series.verbatim_pieces)(packed, spans)
        for number, (name, spans) in enumerate(tracks)
    }
    with open_workers(None) as workers, slow_step("Saving", len(tracks), "parts") as advance:
        while numbers := list(left)[:8]:
            found = list(workers.map(some_pieces, ((number,) for number in numbers)))
            for number, pieces in zip(numbers, found, strict=True):
                if len(pieces) < 4:
                    del left[number]
                    advance(1)
            if any(found):
                yield [piece for pieces in found for piece in pieces]


def read_bulk(source: Path, file: h5py.File) -> Array:
    if "series" in file["bulk"]:
        return _read_series(source, file)
    dataset = file["bulk/packed"]
    if (offset := dataset.id.get_offset()) is None:
        require_memory(dataset.nbytes, f"Loading {source}", "Use a larger machine.")
        return frozen_bytes(dataset[()])
    if MAPPED_FILES_CAN_BE_REPLACED:
        return frozen_bytes(np.memmap(source, np.uint8, "r", offset, dataset.shape))
    with source.open("rb") as original, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(original, copy)
        copy.flush()
        return frozen_bytes(np.memmap(copy, np.uint8, "r", offset, dataset.shape))


def _read_series(source: Path, file: h5py.File) -> Array:
    bulk = file["bulk"]
    size, tables = int(np.asarray(bulk.attrs["packed_bytes"]).item()), bulk.attrs["tables"]
    spans = {name: array[()] for name, array in file["spans"].items() if array.ndim == 3}
    if any(((array < 0) | (array > size)).any() or array.shape[2] != 2 for array in spans.values()):
        raise ValueError("its draws do not fit its model")
    packed, tracks = _room_for(size, source), _tracks(spans)
    stream, index = bulk["series"], bulk["pieces"][()]

    def restore(number: int) -> None:
        name, own = tracks[number]
        pieces = (stream[a:b].tobytes() for _, a, b in index[index[:, 0] == number].tolist())
        is_table = name in tables.split("\n")
        (series.restore_table if is_table else series.restore_verbatim)(pieces, own, packed)

    with slow_step("Loading", len(tracks), "parts") as advance:
        run_tasks(restore, range(len(tracks)), advance=advance)
    return frozen_bytes(packed)


def _room_for(size: int, source: Path) -> Array:
    folder = tempfile.gettempdir()
    if size <= LARGEST_IN_MEMORY or size > shutil.disk_usage(folder).free:
        require_memory(size, f"Loading {source}", "Set TMPDIR to a disk with that much room.")
        return np.zeros(size, np.uint8)
    with tempfile.TemporaryFile() as file:
        if hasattr(os, "posix_fallocate"):  # A mapping that meets a full disk kills its process.
            os.posix_fallocate(file.fileno(), 0, size)
        return np.asarray(np.memmap(file, np.uint8, "w+", shape=size))
