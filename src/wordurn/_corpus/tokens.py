"""Flat token arrays, and the ways to build and walk them without a second copy."""

import tempfile
from array import array
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, NamedTuple

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._corpus import limits
from wordurn._corpus.words import encodable

BLOCK = 1 << 20  # tokens handled at a time, which bounds every temporary array


class Tokens(NamedTuple):
    terms: Array
    offsets: Array
    vocabulary: tuple[str, ...]


class TokenStore:
    """A growing int32 array, in memory or in a temporary file."""

    def __init__(self, file: BinaryIO | None) -> None:
        self._file = file
        self._memory = bytearray()
        self.size = 0

    def append(self, terms: Array) -> None:
        self.size += len(terms)
        limits.require_within(self.size, limits.TOKENS, "tokens or more", "The corpus")
        data = np.ascontiguousarray(terms, np.int32).data
        if self._file is None:
            self._memory += data
        else:
            self._file.write(data)

    def finish(self) -> Array:
        if self._file is None or not self.size:
            return np.frombuffer(self._memory, np.int32)
        self._file.flush()
        return np.asarray(np.memmap(self._file, np.int32, "r+"))


@contextmanager
def token_store(memory_map: bool) -> Iterator[TokenStore]:
    """The file has no name, so it lasts exactly as long as the array that maps it."""
    with ExitStack() as stack:
        yield TokenStore(stack.enter_context(tempfile.TemporaryFile()) if memory_map else None)


class _Numbers(dict[str, int]):
    def __missing__(self, term: str) -> int:
        if not isinstance(term, str):
            raise TypeError(f"{term!r} is not a string")
        return self.setdefault(encodable(str(term)), len(self))


def number_tokens(documents: Iterable[Iterable[str]], *, memory_map: bool = False) -> Tokens:
    """Number the terms in order of first appearance, one document at a time."""
    numbers = _Numbers()
    offsets, pending = array("q", [0]), array("i")
    with token_store(memory_map) as store:
        for position, document in enumerate(documents):
            if isinstance(document, str | bytes):
                raise InputError(
                    f"Document {position} is one string, not a list of tokens. "
                    "Use Corpus.from_texts for raw text."
                )
            if isinstance(document, dict):
                raise InputError(f"Document {position} is a mapping. Use Corpus.from_counts.")
            try:
                pending.extend(map(numbers.__getitem__, document))
            except TypeError as error:
                raise InputError(
                    f"Document {position} must be a list of strings: {error}."
                ) from None
            offsets.append(store.size + len(pending))
            if len(pending) >= BLOCK or len(offsets) % BLOCK == 0:
                store.append(np.array(pending))
                del pending[:]
                limits.require_within(len(numbers), limits.TERMS, "terms or more", "The corpus")
                limits.require_within(position, limits.DOCUMENTS, "documents or more", "The corpus")
        store.append(np.array(pending))
        return Tokens(store.finish(), np.frombuffer(offsets, np.int64), tuple(numbers))


def document_blocks(offsets: Array) -> Iterator[tuple[int, int]]:
    """Ranges of whole documents, each with about `BLOCK` tokens or one long document."""
    first, n_documents = 0, len(offsets) - 1
    while first < n_documents:
        last = max(int(np.searchsorted(offsets, offsets[first] + BLOCK, "right")) - 1, first + 1)
        yield first, last
        first = last


def term_frequencies(terms: Array, n_terms: int) -> Array:
    totals = np.zeros(n_terms, np.int64)
    for start in range(0, len(terms), BLOCK):
        totals += np.bincount(terms[start : start + BLOCK], minlength=n_terms)
    return totals


def document_frequencies(tokens: Tokens) -> Array:
    """The number of documents that hold each term."""
    terms, offsets, n_terms = tokens.terms, tokens.offsets, len(tokens.vocabulary)
    totals = np.zeros(n_terms, np.int64)
    for first, last in document_blocks(offsets):
        block = terms[offsets[first] : offsets[last]]
        if last == first + 1:
            totals += term_frequencies(block, n_terms) > 0
        elif len(block):
            pairs = np.repeat(np.arange(last - first) * n_terms, np.diff(offsets[first : last + 1]))
            pairs += block
            pairs.sort()
            distinct = pairs[np.append(True, pairs[1:] != pairs[:-1])]
            totals += np.bincount(distinct % n_terms, minlength=n_terms)
    return totals


def renumber(tokens: Tokens, numbers: Array, *, in_place: bool) -> tuple[Array, Array]:
    """Terms and offsets once term `t` becomes `numbers[t]`, or is dropped if that is negative."""
    terms, offsets = tokens.terms, tokens.offsets
    new_terms = terms if in_place else np.empty_like(terms)
    new_offsets = np.zeros_like(offsets)
    size = 0
    for start in range(0, len(terms), BLOCK):
        block = numbers[terms[start : start + BLOCK]]
        kept = np.flatnonzero(block >= 0)
        ends = slice(*np.searchsorted(offsets, [start, start + len(block)], "right"))
        new_offsets[ends] = size + np.searchsorted(kept, offsets[ends] - start)
        new_terms[size : size + len(kept)] = block[kept]
        size += len(kept)
    return new_terms[:size], new_offsets


def select_documents(terms: Array, offsets: Array, positions: Array) -> tuple[Array, Array]:
    starts = offsets[positions]
    lengths = offsets[positions + 1] - starts
    new_offsets = np.append(0, np.cumsum(lengths))
    new_terms = np.empty(new_offsets[-1], np.int32)
    for first, last in document_blocks(new_offsets):
        low, high = new_offsets[first], new_offsets[last]
        shifts = np.repeat(starts[first:last] - new_offsets[first:last], lengths[first:last])
        new_terms[low:high] = terms[np.arange(low, high) + shifts]
    return new_terms, new_offsets
