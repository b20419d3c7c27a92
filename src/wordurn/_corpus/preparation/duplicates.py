"""Exact and near duplicates, in time that grows with the number of tokens.

Two documents are near duplicates if they share `SIMILARITY` of their pairs of adjacent words (the
Jaccard index). MinHash proposes candidates, and each candidate's index is then computed exactly.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._corpus.tokens import document_blocks, select_documents

SIMILARITY = 0.8

# A pair at 0.8 shares a band with probability 1 - (1 - 0.8**4)**8 = 0.985, and at 0.9 with 0.9998.
_BANDS, _ROWS = 8, 4
_BLOCK = 1 << 16  # tokens, whose hashes then fit in the processor's cache
_MIX = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIERS = np.random.PCG64(0).random_raw((_BANDS, _ROWS)).astype(np.uint32) | np.uint32(1)


class Duplicates(NamedTuple):
    originals: Array  # for each document, an earlier one that it repeats, or -1
    n_exact: int  # those with the very words of an earlier one


def find_duplicates(terms: Array, offsets: Array) -> Duplicates:
    lengths = np.diff(offsets)
    filled = np.flatnonzero(lengths)
    originals = np.full(len(lengths), -1)
    wholes, bands = _signatures(terms, np.append(offsets[filled], offsets[-1]))
    firsts = filled[_first_alike(wholes)]
    copies = firsts != filled
    originals[filled[copies]] = firsts[copies]
    rest = filled[~copies]
    tried: list[Array] = []
    for band in bands:
        # Comparing each document with only the first of its bucket keeps the work linear.
        partners = rest[_first_alike(band[~copies])]
        wanted = (partners != rest) & (originals[rest] < 0)
        for earlier in tried:
            wanted &= partners != earlier
        tried.append(partners)
        later, earlier = rest[wanted], partners[wanted]
        alike = _similarities(terms, offsets, later, earlier) >= SIMILARITY
        originals[later[alike]] = earlier[alike]
    return Duplicates(originals, int(copies.sum()))


def _first_alike(keys: Array) -> Array:
    """The position at which each key first occurs."""
    codes = pd.factorize(keys)[0]  # numbered in order of first appearance
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))[codes]


def _mixed(values: Array) -> Array:
    values = (values + _MIX) * _MIX  # A 0 would stay 0, and be the least of every hash.
    values ^= values >> np.uint64(32)
    values *= _MIX
    return values


def _pair_hashes(terms: Array, starts: Array) -> Array:
    """A 64-bit hash of each token with the one before it in its document."""
    pairs = terms.astype(np.uint64)
    before = np.roll(pairs + np.uint64(1), 1)
    before[starts] = 0
    return _mixed(pairs | before << np.uint64(32))


def _signatures(terms: Array, offsets: Array) -> tuple[Array, Array]:
    """A hash of each whole document, and its key in each band. No document is empty."""
    wholes = np.zeros(len(offsets) - 1, np.uint64)
    bands = np.zeros((_BANDS, len(wholes)), np.uint64)
    for first, last in document_blocks(offsets, _BLOCK):
        edges = offsets[first : last + 1] - offsets[first]
        starts = edges[:-1]
        hashes = _pair_hashes(terms[offsets[first] : offsets[last]], starts)
        places = np.arange(edges[-1]) - np.repeat(starts, np.diff(edges))
        wholes[first:last] = np.add.reduceat(_mixed(hashes + places.view(np.uint64)), starts)
        short = (hashes >> np.uint64(32)).astype(np.uint32)
        for band, multipliers in zip(bands[:, first:last], _MULTIPLIERS, strict=True):
            for multiplier in multipliers:
                band *= _MIX
                band += np.minimum.reduceat(short * multiplier, starts)
    return wholes, bands


def _similarities(terms: Array, offsets: Array, left: Array, right: Array) -> Array:
    """The Jaccard index of each pair of documents."""
    sizes = offsets[left + 1] - offsets[left] + offsets[right + 1] - offsets[right]
    result = np.zeros(len(left))
    for first, last in document_blocks(np.append(0, np.cumsum(sizes)), _BLOCK):
        sets = []
        for documents in (left[first:last], right[first:last]):
            words, edges = select_documents(terms, offsets, documents)
            owners = np.repeat(np.arange(last - first, dtype=np.uint64), np.diff(edges))
            # The pair's number goes in the top 16 bits, so that one sort serves the whole block.
            keys = np.sort(
                owners << np.uint64(48) | _pair_hashes(words, edges[:-1]) >> np.uint64(16)
            )
            sets.append(keys[np.append(True, keys[1:] != keys[:-1])])
        both = np.sort(np.concatenate(sets))
        owners = (both >> np.uint64(48)).astype(np.int64)
        shared = np.bincount(owners[1:][both[1:] == both[:-1]], minlength=last - first)
        result[first:last] = shared / (np.bincount(owners) - shared)
    return result
