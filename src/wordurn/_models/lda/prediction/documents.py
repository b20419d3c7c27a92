"""New documents in a form that depends on each one's bag of words alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.jit import compiled
from wordurn._core.priors import Covariates
from wordurn._engine.generator import GOLDEN, mix, uniform


@dataclass(frozen=True, eq=False)
class Documents:
    """Each document has a random key, made from its words, and its tokens in a random order."""

    terms: Array  # The distinct terms, ascending.
    tokens: Array  # [token] -> a place in `terms`
    offsets: Array
    keys: Array  # [document]
    covariates: Covariates | None
    versions: Array | None = None  # [document], if topics have them

    @classmethod
    def arrange(cls, terms: Array, offsets: Array, covariates: Covariates | None, key: int) -> Self:
        lengths = np.diff(offsets)
        tagged = np.repeat(np.arange(len(lengths)) << 32, lengths) | terms
        tokens, offsets = np.sort(tagged).astype(np.int32), np.array(offsets, np.int64)
        keys = _shuffle(tokens, offsets, np.uint64(key))
        distinct, places = np.unique(tokens, return_inverse=True)
        return cls(distinct, places.astype(np.int32), offsets, keys, covariates)

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def keys_for(self, run: int) -> Array:
        """Independent keys for each run of a kernel."""
        return _derive(self.keys, run)


@compiled
def _shuffle(tokens: Array, offsets: Array, seed: np.uint64) -> Array:
    keys = np.empty(len(offsets) - 1, np.uint64)
    for document in range(len(keys)):
        start, stop, key = offsets[document], offsets[document + 1], seed
        for token in range(start, stop):
            key = mix(key + GOLDEN) ^ np.uint64(tokens[token])
        keys[document] = key = mix(key)
        for place in range(1, stop - start):
            one, other = start + place, start + int(uniform(key, place) * (place + 1))
            tokens[one], tokens[other] = tokens[other], tokens[one]
    return keys


@compiled
def _derive(keys: Array, run: int) -> Array:
    derived = np.empty(len(keys), np.uint64)
    for document in range(len(keys)):
        derived[document] = mix(keys[document] ^ mix(np.uint64(run + 1) * GOLDEN))
    return derived
