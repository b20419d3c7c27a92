"""Count tables in half the bytes, for a saved fit.

A cell changes little from draw to draw. So each cell's counts are written together, as a *series*,
and series with as many non-zero counts side by side, where a general compressor learns their odds.

A *track* is up to 128 consecutive draws of one chain and one name in `spans`. Tracks are numbered
by name, then chain, then draw. A row of `pieces` gives a track, and where one of its pieces starts
and stops in `series`. The attribute `tables` names the count tables, one a line, and `packed_bytes`
is the size of the whole. A piece of any other name is one array: up to 4 MiB of a draw's bytes. A
piece of a count table is the number of its first cell, and four arrays about the 65,536 cells from
there:

1. For each cell, the number of draws in which it is not zero.
2. For each cell that has any such draw, its least count in them.
3. For each such draw, `2 * skipped + (count > least)`, where `skipped` counts the draws since the
   last. Cells with fewer such draws come first, and are otherwise in order.
4. In that order, `count - least` where it is not zero.

An array is its length, its width in bytes, and then all its lowest bytes, all its next, and so on.
Each of these planes is cut into Zstandard frames of 32,768 bytes, with each frame's compressed size
before it. Those numbers are 64-bit, little-endian.
"""

import io
import struct
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from wordurn._core.arrays import Array
from wordurn._core.jit import compiled
from wordurn._engine.packing import cursors_for, get_cell, put_cell

MOST_DRAWS = 128  # In one series, so that a gap between draws and a flag fit a byte.

_CELLS = 2**16  # In one piece.
_FRAME = 2**15  # Bytes that are compressed together. Few, since the odds change along a piece.
_VERBATIM = 2**22
_NUMBER = struct.Struct("<Q")


def table_pieces(packed: Array, spans: Array) -> Iterator[bytes]:
    """The series of some draws of one table, for a stretch of its cells at a time."""
    cursors = cursors_for(spans)
    while (first := _next_cell(packed, cursors)) >= 0:
        yield _NUMBER.pack(first) + b"".join(map(_compress, _to_series(packed, cursors, first)))


def restore_table(pieces: Iterable[bytes], spans: Array, packed: Array) -> None:
    """Write the packed tables into their spans."""
    cursors = cursors_for(spans)
    for piece in map(io.BytesIO, pieces):
        first = _number(piece)
        sizes, least, codes, excess = (_expand(piece, kind) for kind in ("u1", "u4", "u1", "u4"))
        counted = np.count_nonzero(sizes), sizes.sum(), np.count_nonzero(codes & 1)
        if not np.array_equal(counted, (len(least), len(codes), len(excess))) or not _from_series(
            first % 2**62, sizes, least, codes, excess, cursors, packed
        ):
            raise ValueError("its series do not fit its draws")
    if (cursors[:, 0] != cursors[:, 1]).any():
        raise ValueError("its series do not fill its draws")


def verbatim_pieces(packed: Array, spans: Array) -> Iterator[bytes]:
    """For bytes that are no table."""
    return (_compress(packed[part]) for part in _parts(spans))


def restore_verbatim(pieces: Iterable[bytes], spans: Array, packed: Array) -> None:
    for piece, part in zip(pieces, _parts(spans), strict=True):
        packed[part] = _expand(io.BytesIO(piece), "u1")


def _parts(spans: Array) -> Iterator[slice]:
    for start, stop in spans.tolist():
        for first in range(start, stop, _VERBATIM):
            yield slice(first, min(first + _VERBATIM, stop))


def _compress(numbers: Array) -> bytes:
    """All the lowest bytes, then the next, as far as the largest number has any."""
    codec, width = pa.Codec("zstd", 1), -(-int(numbers.max(initial=1)).bit_length() // 8)
    parts = [_NUMBER.pack(len(numbers)), _NUMBER.pack(width)]
    for byte in range(width):
        plane = (numbers >> 8 * byte if byte else numbers).astype(np.uint8)
        for start in range(0, len(plane), _FRAME):
            frame = codec.compress(plane[start : start + _FRAME], asbytes=True)
            parts += _NUMBER.pack(len(frame)), frame
    return b"".join(parts)


def _expand(piece: io.BytesIO, kind: str) -> Array:
    codec, size, width = pa.Codec("zstd"), _number(piece), _number(piece)
    if size > _CELLS * MOST_DRAWS:
        raise ValueError("a piece of its draws is too long")
    planes = np.zeros((size, np.dtype(kind).itemsize), np.uint8)
    for byte in range(width):
        plane = planes[:, byte]
        for part in (plane[start : start + _FRAME] for start in range(0, size, _FRAME)):
            frame = codec.decompress(piece.read(_number(piece)), len(part))
            part[:] = np.frombuffer(frame, np.uint8)
    return planes.view(f"<{kind}").ravel()


def _number(piece: io.BytesIO) -> int:
    return int.from_bytes(piece.read(_NUMBER.size), "little")


@compiled
def _next_cell(packed: Array, cursors: Array) -> int:
    """The first that any draw has left, or -1."""
    first = -1
    for draw in range(len(cursors)):
        at, stop, passed = cursors[draw]
        if at < stop:
            cell = passed + get_cell(packed, at, stop)[0]
            first = cell if first < 0 else min(first, cell)
    return first


@compiled
def _starts(sizes: Array) -> Array:
    """Where each series starts, when the shorter come first."""
    taken, starts = np.zeros(257, np.uint32), np.empty(len(sizes), np.uint32)
    for size in sizes:
        taken[size + 1] += size
    for size in range(256):
        taken[size + 1] += taken[size]
    for cell in range(len(sizes)):
        starts[cell] = taken[sizes[cell]]
        taken[sizes[cell]] += sizes[cell]
    return starts


@compiled
def _to_series(packed: Array, cursors: Array, first: int) -> tuple[Array, Array, Array, Array]:
    u = np.uint64
    sizes, least = np.zeros(_CELLS, np.uint8), np.full(_CELLS, 2**32 - 1, np.uint32)
    ends = cursors.copy()
    for draw in range(len(cursors)):
        at, stop, passed = cursors[draw]
        while at < stop:
            gap, count, after = get_cell(packed, at, stop)
            cell = u(passed + gap - first)
            if cell >= _CELLS:
                break
            sizes[cell] += 1
            least[cell] = min(least[cell], count)
            at, passed = after, passed + gap + 1
        ends[draw, 0], ends[draw, 2] = at, passed

    places, next_draw = _starts(sizes), np.zeros(_CELLS, np.uint8)
    total = np.int64(sizes.sum())
    codes, excess = np.empty(total, np.uint8), np.empty(total, np.uint32)
    for draw in range(len(cursors)):
        at, stop, passed = cursors[draw]
        while at < ends[draw, 0]:
            gap, count, at = get_cell(packed, at, stop)
            cell, passed = u(passed + gap - first), passed + gap + 1
            place, more = places[cell], count - least[cell]
            codes[place], excess[place] = 2 * (draw - next_draw[cell]) + (more > 0), more
            places[cell], next_draw[cell] = place + 1, draw + 1
        cursors[draw, 0], cursors[draw, 2] = at, passed

    n_excess = n_used = 0
    for place in range(total):
        excess[u(n_excess)] = excess[place]
        n_excess += codes[place] & 1
    for place in range(_CELLS):
        least[u(n_used)] = least[place]
        n_used += sizes[place] > 0
    return sizes, least[:n_used], codes, excess[:n_excess]


@compiled
def _from_series(
    first: int, sizes: Array, least: Array, codes: Array, excess: Array, cursors: Array, out: Array
) -> bool:
    """False if the series would leave their draws or spans."""
    u, more, used = np.uint64, np.zeros(len(codes), np.uint32), 0
    for place in range(len(codes) if len(excess) else 0):
        more[place] = excess[u(min(used, len(excess) - 1))] * (codes[place] & 1)
        used += codes[place] & 1
    starts, scratch, series = _starts(sizes), np.empty(32, np.uint8), 0
    for cell in range(len(sizes)):
        draw = -1
        for place in range(starts[cell], starts[cell] + sizes[cell]):
            draw += (codes[u(place)] >> 1) + 1
            if draw >= len(cursors):
                return False
            at, stop = cursors[u(draw), 0], cursors[u(draw), 1]
            gap = first + cell - cursors[u(draw), 2]
            count = int(np.int64(least[series] + more[u(place)]))
            if 0 <= (2 * gap | count) < 128 and at + 1 < stop:
                out[u(at)], out[u(at + 1)], size = 2 * gap + (count > 1), count, 1 + (count > 1)
            else:
                size = put_cell(scratch, 0, gap, count)
                if at + size > stop:
                    return False
                for byte in range(size):
                    out[at + byte] = scratch[byte]
            cursors[u(draw), 0], cursors[u(draw), 2] = at + size, first + cell + 1
        series += sizes[cell] > 0
    return True
