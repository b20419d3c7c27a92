"""A corpus that Dask workers hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.parallel import Cluster
from wordurn._corpus.corpus import Corpus, WholeCorpus


class Shard(NamedTuple):
    """One part's documents."""

    terms: Array
    offsets: Array
    metadata: pd.DataFrame

    def like(self, template: Corpus) -> Corpus:
        """With the vocabulary and the rules of a corpus."""
        own = {"terms": self.terms, "offsets": self.offsets, "metadata": self.metadata}
        return replace(template, **own, texts=None, _sentences=None, _whole=None)  # type: ignore[arg-type]


class HeldShards(NamedTuple):
    cluster: Cluster
    futures: Sequence[Any]  # Of a `Shard` each. Dask reads one again if its worker is lost.
    first_tokens: Array  # [shard + 1]
    sampled_tokens: Array  # The place in the whole corpus of each token of the sample.
    lengths: Array  # [length or documents that have it, distinct length]


@dataclass(frozen=True, eq=False, repr=False)
class ShardedCorpus:
    """Documents that stay on Dask workers. `read_corpus(source, client=client)` makes one.

    `LDA.sample` and `Fit.transform` take it. It lasts as long as its client.
    """

    _sample: Corpus
    _shards: HeldShards | None  # A loaded fit's corpus has none.

    @property
    def _whole(self) -> WholeCorpus:
        assert self._sample._whole is not None
        return self._sample._whole

    @property
    def sample(self) -> Corpus:
        """Up to 10,000 of the documents, chosen at random, with their texts and metadata."""
        return replace(self._sample._snapshot(), notes=(), _whole=None)

    @property
    def n_documents(self) -> int:
        """The number of documents, empty ones included."""
        return self._whole.n_documents

    @property
    def n_tokens(self) -> int:
        """The number of tokens in all documents."""
        return self._whole.n_tokens

    @property
    def n_terms(self) -> int:
        """The number of distinct terms in the vocabulary."""
        return self._sample.n_terms

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The terms, in the order of their numbers."""
        return self._sample.vocabulary

    @property
    def notes(self) -> tuple[str, ...]:
        """What reading dropped or assumed. Printing the corpus shows them."""
        return self._sample.notes

    def __repr__(self) -> str:
        size = f"{self.n_documents:,} documents, {self.n_terms:,} terms, {self.n_tokens:,} tokens"
        shards = f", in {len(self._shards.futures):,} shards" if self._shards else ""
        return "\n".join([f"ShardedCorpus: {size}{shards}", *self.notes])

    def _held(self, job: str) -> HeldShards:
        if self._shards is None or self._shards.cluster.client.status != "running":
            raise InputError(
                f"{job} needs the documents, which no cluster holds now. Read them again, and pass "
                "them to load(path, corpus=...), or give the command --documents and --scheduler."
            )
        return self._shards


def histogram(values: Array, times: Array | None = None) -> Array:
    """[value or how often it occurs, distinct value], where each counts so many `times`."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([distinct, np.bincount(places, times, len(distinct))], np.int64)


def joined_histograms(*parts: Array) -> Array:
    return histogram(*np.hstack(parts))
