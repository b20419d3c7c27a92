"""Tables of all documents, which the workers make and write."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.file_sets import file_set
from wordurn._core.files import PathLike
from wordurn._core.parallel import Execution
from wordurn._core.progress import slow_step
from wordurn._core.tables import settled, write_blocks
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.matching import Matched
from wordurn._corpus.shards.corpus import Shard, ShardedCorpus
from wordurn._posterior.bound import DRAWS, SWEEPS, Effort, Predictor
from wordurn._topics import exports
from wordurn._topics.fitted import Fitted
from wordurn._topics.prediction import answers, lazy
from wordurn._topics.summaries.detail import Detail

_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class Tabulator:
    """All that a worker needs of a fit. To a table's maker, it stands for the `Fitted`."""

    corpus: Corpus  # Without documents.
    predictor: Predictor
    topic_index: pd.Index
    about: dict[str, Array]
    top: int | None
    detail: Detail

    @classmethod
    def of(cls, fitted: Fitted, top: int | None, detail: Detail) -> Self:
        predictor = fitted.bound.predictor(fitted.posterior, Effort(DRAWS, SWEEPS, 0), Execution(1))
        about = fitted.topic_columns(beside=fitted.corpus.metadata)
        return cls(fitted.corpus[:0], predictor, fitted.topic_index, about, top, detail)

    def topic_columns(self, topics: Array, beside: Container[object]) -> dict[str, Array]:
        return {name: values[topics] for name, values in self.about.items()}

    def documents(self, corpus: Corpus) -> pd.DataFrame:
        (theta,) = self.predictor.proportions(corpus, None)
        return exports.wide_documents(cast(Fitted, self), theta, corpus.lengths, corpus.metadata)

    def document_topics(self, corpus: Corpus) -> pd.DataFrame:
        known = Matched(corpus, np.zeros(corpus.n_documents, np.int64))
        table = answers.infer(cast(Fitted, self), self.predictor, known, self.top, self.detail)
        return table.drop(columns=["n_tokens", "n_unseen"])

    def by_document(self, shard: Shard) -> pd.DataFrame:
        """Dask has no index of two levels."""
        return pd.concat(map(self.document_topics, self._blocks(shard))).reset_index("topic")

    def _blocks(self, shard: Shard) -> Iterator[Corpus]:
        corpus, step = shard.like(self.corpus), _BLOCK_CELLS // len(self.topic_index) + 1
        return (corpus[first : first + step] for first in range(0, corpus.n_documents, step))

    def write(self, shard: Shard, name: str, path: Path, format: str) -> None:
        if not path.exists():
            raise InputError(f"A worker cannot see {path.parent}. Give a folder that all share.")
        blocks = self._blocks(shard._replace(metadata=settled(shard.metadata, format)))
        write_blocks(map(getattr(self, name), blocks), path, format)

    def named(self, shard: Shard, ids: list[Hashable]) -> pd.DataFrame | None:
        found = shard.metadata.index.isin(ids)
        return self.document_topics(shard.like(self.corpus)[found]) if found.any() else None


def document_topics(
    fitted: Fitted,
    corpus: ShardedCorpus,
    documents: Hashable | Iterable[Hashable] | None,
    top: int | None,
    detail: Detail,
) -> Any:
    shards, tabulator = corpus._held("document_topics"), Tabulator.of(fitted, top, detail)
    if documents is None:
        meta = tabulator.document_topics(corpus.sample[:1]).reset_index("topic")[:0]
        return lazy.of_shards(shards, tabulator.by_document, meta)
    ids, shared = checks.one_or_many(documents), shards.cluster.share(tabulator)
    found = shards.cluster.map(Tabulator.named, ((shared, each, ids) for each in shards.futures))
    parts = [part for part in found if part is not None]
    known = {name for part in parts for name in part.index.unique("document")}
    if missing := [name for name in ids if not isinstance(name, Hashable) or name not in known]:
        raise InputError(f"No document has the id {missing[0]!r}.")
    return pd.concat(parts).loc[ids]


def export(
    fitted: Fitted,
    corpus: ShardedCorpus,
    folder: PathLike,
    tables: str | Iterable[str],
    format: str,
    top: int,
    detail: Detail,
    more: Mapping[str, Callable[[], pd.DataFrame]],
) -> list[Path]:
    """A table of documents has a file for each shard, such as documents-00000.parquet."""
    asked = dict.fromkeys(exports.checked_tables(tables, format, top, detail.prob))
    large = [name for name in asked if name.startswith("document")]
    small = [name for name in asked if name not in large]
    if not large:
        return exports.export(fitted, folder, small, format, top, detail, more)
    shards = corpus._held(f"The table {large[0]!r}")
    target, source = exports.destination(fitted, folder)
    written = exports.export(fitted, target, small, format, top, detail, more)
    parts = [(name, number) for name in large for number in range(len(shards.futures))]
    files = [f"{name}-{number:05}.{format}" for name, number in parts]
    shared = shards.cluster.share(Tabulator.of(fitted, None, detail))
    with (
        file_set(target, files, source) as partials,
        slow_step("Writing", len(files), "files") as step,
    ):
        calls = (
            (shared, shards.futures[number], name, path.absolute(), format)
            for (name, number), path in zip(parts, partials, strict=True)
        )
        for _ in shards.cluster.map(Tabulator.write, calls):
            step(1)
    return [*written, *(target / file for file in files)]
