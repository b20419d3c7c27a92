"""Texts to numbered words, quickly.

Runs between spaces repeat, so the tokeniser sees each distinct run once.
"""

import re
import string
from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wordurn._core.arrays import Array
from wordurn._corpus import limits
from wordurn._corpus.tokens import TermNumbers, Tokens, token_store

PUNCTUATION = string.punctuation + "“”‘’"

_BATCH_CHARACTERS = 1 << 21
_CACHED_RUNS = 500_000
_CACHED_LENGTH = 40
_SPACE = re.compile(r"\s")


class RunCache[T](dict[str, tuple[T, ...]]):
    def __init__(self, split: Callable[[str], tuple[T, ...]]) -> None:
        self._split = split

    def __missing__(self, run: str) -> tuple[T, ...]:
        words = self._split(run)
        if len(run) <= _CACHED_LENGTH:
            if len(self) >= _CACHED_RUNS:
                self.clear()
            self[run] = words
        return words


def slices(text: str) -> list[str]:
    """`text` cut at spaces, where a list of all its words would be large."""
    cuts = [0]
    while space := _SPACE.search(text, cuts[-1] + _BATCH_CHARACTERS):
        cuts.append(space.start())
    return [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]


def number_words(
    texts: Iterable[str], split: Callable[[str], tuple[str, ...]], memory_map: bool
) -> Tokens:
    """`split` gives the words of one run. Terms are numbered in order of first appearance."""
    numbers = TermNumbers()
    cache = RunCache(lambda run: tuple(map(numbers.__getitem__, split(run))))
    offsets = [np.zeros(1, np.int64)]
    with token_store(memory_map) as store:
        for batch, ends_text in _batches(texts):
            terms, ends = _number_batch(batch, cache)
            offsets.append(store.size + (ends if ends_text else ends[:-1]))
            store.append(terms)
            limits.require_within(len(numbers), limits.TERMS, "terms or more", "The corpus")
        return Tokens(store.finish(), np.concatenate(offsets), tuple(numbers))


def _batches(texts: Iterable[str]) -> Iterator[tuple[list[str], bool]]:
    """Lists of texts, each with whether its last text is complete."""
    batch: list[str] = []
    size = 0
    for text in texts:
        if len(text) > _BATCH_CHARACTERS:
            *parts, text = slices(text)
            for part in parts:
                yield [*batch, part], False
                batch, size = [], 0
        batch.append(text)
        size += len(text) + 8
        if size >= _BATCH_CHARACTERS:
            yield batch, True
            batch, size = [], 0
    if batch:
        yield batch, True


def _number_batch(batch: list[str], cache: RunCache[int]) -> tuple[Array, Array]:
    """The term of each word, and where each text ends among them."""
    runs = pc.utf8_split_whitespace(pa.array(batch, pa.large_string()))
    encoded = runs.values.dictionary_encode()
    words = list(map(cache.__getitem__, encoded.dictionary.to_pylist()))
    sizes = np.fromiter(map(len, words), np.int32, len(words))
    distinct = np.fromiter(chain.from_iterable(words), np.int32)
    # Run i of the batch copies its sizes[which[i]] words from `distinct`.
    which = encoded.indices.to_numpy()
    counts = sizes[which]
    ends = np.zeros(len(which) + 1, np.int32)
    np.cumsum(counts, out=ends[1:])
    shifts = (np.cumsum(sizes, dtype=np.int32) - sizes)[which] - ends[:-1]
    places = np.repeat(shifts, counts) + np.arange(ends[-1], dtype=np.int32)
    return distinct[places], ends[runs.offsets.to_numpy()[1:]].astype(np.int64)
