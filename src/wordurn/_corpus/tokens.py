"""Flat token arrays, and the ways to build and walk them without a second copy."""

import tempfile
from array import array
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, NamedTuple, Self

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
    sentences: Array | None = None  # where each starts among the terms, in order

    def totals(self) -> Array:
        return term_frequencies(self.terms, len(self.vocabulary))

    def documents(self) -> Array:
        return document_frequencies(self)

    def n_filled(self) -> int:
        return int(np.count_nonzero(np.diff(self.offsets)))


class Census(Tokens):
    """Stands for tokens that are elsewhere, by one of each term and by the counts of them all."""

    _counts: tuple[Array, Array, int]

    @classmethod
    def of(cls, vocabulary: tuple[str, ...], totals: Array, documents: Array, filled: int) -> Self:
        size = len(vocabulary)
        census = cls(np.arange(size, dtype=np.int32), np.array([0, size]), vocabulary)
        census._counts = totals, documents, filled
        return census

    def totals(self) -> Array:
        return self._counts[0]

    def documents(self) -> Array:
        return self._counts[1]

    def n_filled(self) -> int:
        return self._counts[2]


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


class TermNumbers(dict[str, int]):
    def __missing__(self, term: str) -> int:
        if not isinstance(term, str):
            raise TypeError(f"{term!r} is not a string")
        return self.setdefault(encodable(str(term)), len(self))


def number_tokens(documents: Iterable[Iterable[str]], *, memory_map: bool = False) -> Tokens:
    """Number the terms in order of first appearance, one document at a time."""
    numbers = TermNumbers()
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


def document_blocks(offsets: Array, size: int | None = None) -> Iterator[tuple[int, int]]:
    """Ranges of whole documents, each with about `size` tokens or one long document."""
    size = size or BLOCK
    first, n_documents = 0, len(offsets) - 1
    while first < n_documents:
        last = max(int(np.searchsorted(offsets, offsets[first] + size, "right")) - 1, first + 1)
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


def renumber(
    tokens: Tokens, numbers: Array, vocabulary: tuple[str, ...], *, in_place: bool
) -> Tokens:
    """The tokens once term `t` becomes `numbers[t]`, or is dropped if that is negative."""
    terms = tokens.terms
    new_terms = terms if in_place else np.empty_like(terms)
    marks = [tokens.offsets, *([] if tokens.sentences is None else [tokens.sentences])]
    new_marks = [np.zeros_like(places) for places in marks]
    size = 0
    for start in range(0, len(terms), BLOCK):
        block = numbers[terms[start : start + BLOCK]]
        kept = np.flatnonzero(block >= 0)
        for old, new in zip(marks, new_marks, strict=True):
            ends = slice(*np.searchsorted(old, [start, start + len(block)], "right"))
            new[ends] = size + np.searchsorted(kept, old[ends] - start)
        new_terms[size : size + len(kept)] = block[kept]
        size += len(kept)
    sentences = None if tokens.sentences is None else new_marks[1]
    return Tokens(new_terms[:size], new_marks[0], vocabulary, sentences)


def subset(tokens: Tokens, positions: Array, memory_map: bool = False) -> Tokens:
    """The documents at some positions, with their sentences."""
    terms, offsets = select_documents(tokens.terms, tokens.offsets, positions, memory_map)
    if tokens.sentences is None:
        return Tokens(terms, offsets, tokens.vocabulary)
    starts = tokens.offsets[positions]
    firsts = np.searchsorted(tokens.sentences, starts)
    counts = np.searchsorted(tokens.sentences, tokens.offsets[positions + 1]) - firsts
    chosen = np.arange(counts.sum()) + np.repeat(firsts - np.cumsum(counts) + counts, counts)
    sentences = tokens.sentences[chosen] + np.repeat(offsets[:-1] - starts, counts)
    return Tokens(terms, offsets, tokens.vocabulary, sentences)


def select_documents(
    terms: Array, offsets: Array, positions: Array, memory_map: bool = False
) -> tuple[Array, Array]:
    starts = offsets[positions]
    lengths = offsets[positions + 1] - starts
    new_offsets = np.append(0, np.cumsum(lengths))
    with token_store(memory_map) as store:
        for first, last in document_blocks(new_offsets):
            shifts = np.repeat(starts[first:last] - new_offsets[first:last], lengths[first:last])
            store.append(terms[np.arange(new_offsets[first], new_offsets[last]) + shifts])
        return store.finish(), new_offsets
