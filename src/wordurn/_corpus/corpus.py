"""A corpus: documents as one flat array of term numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from wordurn._core import checks
from wordurn._core.arrays import Array


@dataclass(frozen=True, eq=False)
class Corpus:
    """Document `d` holds the tokens `terms[offsets[d]:offsets[d + 1]]`."""

    terms: Array  # int32, one a token
    offsets: Array  # int64, one a document and one more
    vocabulary: tuple[str, ...]
    metadata: pd.DataFrame  # one row a document, indexed by its id

    @classmethod
    def _from_arrays(cls, terms: Array, offsets: Array, vocabulary: Iterable[str]) -> Self:
        """Wrap trusted arrays, with documents numbered from 0."""
        metadata = pd.DataFrame(index=pd.RangeIndex(len(offsets) - 1, name="document"))
        return cls(
            np.asarray(terms, np.int32), np.asarray(offsets, np.int64), tuple(vocabulary), metadata
        )

    @classmethod
    def from_counts(cls, counts: Any, *, vocabulary: Iterable[str] | None = None) -> Self:
        matrix = sparse.csr_array(counts)
        repeats = checks.counts("counts", matrix.data).astype(np.int64)
        offsets = np.append(0, np.cumsum(repeats))[matrix.indptr]
        names = map(str, range(matrix.shape[1])) if vocabulary is None else vocabulary
        return cls._from_arrays(np.repeat(matrix.indices, repeats), offsets, names)

    @classmethod
    def from_tokens(cls, documents: Iterable[Iterable[str]]) -> Self:
        numbers: dict[str, int] = {}
        rows = [[numbers.setdefault(token, len(numbers)) for token in row] for row in documents]
        terms = np.array([number for row in rows for number in row])
        return cls._from_arrays(terms, np.cumsum([0, *map(len, rows)]), numbers)

    @property
    def n_documents(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_terms(self) -> int:
        return len(self.vocabulary)

    @property
    def n_tokens(self) -> int:
        return len(self.terms)

    @property
    def ids(self) -> pd.Index:
        return self.metadata.index

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def token_documents(self) -> Array:
        """The position of each token's document."""
        return np.repeat(np.arange(self.n_documents, dtype=np.int32), self.lengths)

    def to_counts(self) -> sparse.csr_array:
        """The documents × terms matrix."""
        ones = np.ones(self.n_tokens, np.int64)
        shape = (self.n_documents, self.n_terms)
        return sparse.coo_array((ones, (self.token_documents(), self.terms)), shape).tocsr()
