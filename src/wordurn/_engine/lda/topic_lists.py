"""For each term and chain, the list of topics in which it has a count.

An *entry* holds a topic in its upper half and a count in its lower. One with no count is free. The
lists of a group of chains are interleaved in *rows*, as [row, strand, chain].
"""

from typing import NamedTuple, Self

import numpy as np

from wordurn._core.arrays import Array, aligned_zeros
from wordurn._core.jit import borrowing

STRANDS = 4  # Each has its own running sum, so that no addition waits for the one before.

u = np.uint64  # Unsigned indices spare Numba's check for negative ones.


class Lists(NamedTuple):
    starts: Array  # [term + 1]
    rows: Array  # [term]: how many are in use, and at least one
    entries: Array  # uint32, or uint64 if a count could pass 16 bits

    @classmethod
    def empty(cls, term_totals: Array, n_topics: int, lanes: int) -> Self:
        rows = -(-np.clip(term_totals, 1, n_topics) // STRANDS)
        starts = np.append(0, np.cumsum(rows)) * STRANDS * lanes
        kind = np.uint32 if term_totals.max() < 2**16 else np.uint64
        return cls(starts, rows.astype(np.int32), aligned_zeros(starts[-1], kind))


@borrowing
def fill(lists: Lists, terms: Array, z: Array, n_topics: int) -> None:
    """Each list's whole room serves as a hash table, which `tidy` then closes up."""
    starts, rows, entries = lists
    lanes, half = z.shape[1], u(4 * entries.itemsize)
    entries[:] = 0
    for term in range(len(rows)):
        rows[term] = (starts[term + 1] - starts[term]) // (STRANDS * lanes)
    for token in range(len(terms)):
        start, room = starts[terms[token]], rows[terms[token]] * STRANDS
        scale = room / n_topics
        for lane in range(lanes):
            topic = u(z[token, lane])
            at, stop = start + int(topic * scale) * lanes + lane, start + room * lanes
            while entries[u(at)] != 0 and entries[u(at)] >> half != topic:
                at = at + lanes if at + lanes < stop else start + lane
            entries[u(at)] = (entries[u(at)] | topic << half) + u(1)


@borrowing
def tidy(lists: Lists, lanes: int) -> None:
    """Sort by topic and drop what is free, so that the lists depend on z alone."""
    starts, rows, entries = lists
    count_bits = (u(1) << u(4 * entries.itemsize)) - u(1)
    for term in range(len(rows)):
        longest = 1
        for first in range(starts[term], starts[term] + lanes):
            stop = first
            for place in range(rows[term] * STRANDS):
                entry, entries[u(first + place * lanes)] = entries[u(first + place * lanes)], 0
                entry = entry if entry & count_bits else u(0)
                entries[u(stop)] = entry
                stop += lanes if entry else 0
            for place in range(first + lanes, stop, lanes):
                entry, at = entries[u(place)], place
                while at > first and entries[u(at - lanes)] > entry:
                    entries[u(at)] = entries[u(at - lanes)]
                    at -= lanes
                entries[u(at)] = entry
            longest = max(longest, stop - first)
        rows[term] = -(-longest // (STRANDS * lanes))
