"""Answers for documents that Dask holds, as Dask DataFrames."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.matching import match, text_column
from wordurn._corpus.shards.corpus import HeldShards, Shard, ShardedCorpus
from wordurn._posterior.bound import Predictor
from wordurn._topics.fitted import Fitted


def transform(fitted: Fitted, predictor: Predictor, new: Any) -> Any:
    """The same partitions and index. The fit travels once, and without its documents."""
    training, topics = fitted.corpus[:0], fitted.topic_index
    if isinstance(new, ShardedCorpus):
        shards, like = new._held("transform"), replace(new.sample[:1], texts=None)
        match(training, like)  # Any warning about its vocabulary is given here.
        meta = pd.DataFrame(index=like.ids[:0], columns=topics, dtype=float)
        return of_shards(shards, partial(_of_shard, training, predictor, topics, like), meta)
    empty = new._meta
    if (
        empty.ndim == 2
        and text_column(empty) is None
        and len(empty.select_dtypes(exclude="number").columns)
    ):
        raise InputError(
            'The Dask DataFrame has no column "text". Give one that name, or pass that column.'
        )
    task = partial(_transform, training, predictor, topics)
    meta = pd.DataFrame(index=empty.index, columns=topics, dtype=float)
    return new.map_partitions(_apply, _travelling(task), meta=meta)


def of_shards(shards: HeldShards, task: Callable[[Shard], pd.DataFrame], meta: pd.DataFrame) -> Any:
    from dask import dataframe, delayed

    shared = _travelling(task)
    parts = [delayed(_apply, pure=False)(shard, shared) for shard in shards.futures]
    return dataframe.from_delayed(parts, meta, verify_meta=False)


def _travelling(task: Callable[..., object]) -> Any:
    """One node of a graph, which all its partitions share."""
    from dask import delayed

    return delayed(partial(_identity, task), pure=False)()


def _identity[T](value: T) -> T:
    return value


def _apply[R](part: object, task: Callable[..., R]) -> R:
    return task(part)


def _of_shard(
    training: Corpus, predictor: Predictor, topics: pd.Index, like: Corpus, shard: Shard
) -> pd.DataFrame:
    (means,) = predictor.proportions(match(training, shard.like(like)).corpus, None)
    return pd.DataFrame(means, shard.metadata.index, topics)


def _transform(
    training: Corpus, predictor: Predictor, topics: pd.Index, part: "pd.DataFrame | pd.Series[Any]"
) -> pd.DataFrame:
    means = np.empty((0, len(topics)))
    if len(part):  # Its index need not be unique, as ids must.
        (means,) = predictor.proportions(match(training, part.reset_index(drop=True)).corpus, None)
    return pd.DataFrame(means, part.index, topics)
