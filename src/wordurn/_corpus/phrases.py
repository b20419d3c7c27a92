"""Phrases: runs of words that count as one term."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from wordurn._core.arrays import Array
from wordurn._corpus.tokens import Tokens, document_blocks, term_frequencies
from wordurn._corpus.words import has_han

type Phrase = tuple[str, ...]

MIN_COUNT = 10
MIN_NPMI = 0.5


def phrase_term(phrase: Phrase) -> str:
    return ("" if all(map(has_han, phrase)) else "_").join(filter(None, phrase))


class PhraseTable:
    """Finds phrases from left to right, the longest first."""

    def __init__(self, phrases: Iterable[Phrase]) -> None:
        self._terms = {phrase: phrase_term(phrase) for phrase in phrases}
        lengths: dict[str, set[int]] = {}
        for phrase in self._terms:
            lengths.setdefault(phrase[0], set()).add(len(phrase))
        self._lengths = {word: sorted(sizes, reverse=True) for word, sizes in lengths.items()}

    def find(self, words: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """The start, end and term of each phrase in `words`."""
        end = 0
        for start in [i for i, word in enumerate(words) if word in self._lengths]:
            if start < end:
                continue
            for length in self._lengths[words[start]]:
                candidate = tuple(words[start : start + length])
                if candidate in self._terms:
                    end = start + len(candidate)
                    yield start, end, self._terms[candidate]
                    break

    def join(self, words: list[str]) -> list[str]:
        joined: list[str] = []
        done = 0
        for start, end, term in self.find(words):
            joined += words[done:start]
            joined.append(term)
            done = end
        return joined + words[done:]


def learn_phrases(tokens: Tokens, eligible: Array) -> tuple[Phrase, ...]:
    """Pairs of adjacent `eligible` terms that meet far more often than chance.

    The score is normalised pointwise mutual information, log(p(ab) / p(a)p(b)) / -log p(ab).
    """
    terms, offsets, vocabulary, _ = tokens
    n_terms = len(vocabulary)
    totals = term_frequencies(terms, n_terms)
    usable = eligible & (totals >= MIN_COUNT)
    keys, tallies = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    for first, last in document_blocks(offsets):
        block = terms[offsets[first] : offsets[last]].astype(np.int64)
        owners = np.repeat(np.arange(first, last), np.diff(offsets[first : last + 1]))
        left, right = block[:-1], block[1:]
        paired = usable[left] & usable[right] & (left != right) & (owners[:-1] == owners[1:])
        found, times = np.unique((left * n_terms + right)[paired], return_counts=True)
        keys.append(found)
        tallies.append(times)
    pairs, inverse = np.unique(np.concatenate(keys), return_inverse=True)
    counts = np.bincount(inverse, np.concatenate(tallies))
    left, right = np.divmod(pairs, max(n_terms, 1))
    lift = np.log(counts * len(terms) / (totals[left] * totals[right]))
    chosen = (counts >= MIN_COUNT) & (lift >= MIN_NPMI * np.log(len(terms) / counts))
    chosen_pairs = zip(left[chosen], right[chosen], strict=True)
    return tuple(sorted((vocabulary[a], vocabulary[b]) for a, b in chosen_pairs))
