"""Answers for documents that Dask holds, as Dask DataFrames."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.matching import match, text_column
from wordurn._posterior.bound import Predictor
from wordurn._topics.fitted import Fitted


def transform_frame(fitted: Fitted, predictor: Predictor, new: Any) -> Any:
    """The same partitions and index. The fit travels once, and without its documents."""
    empty = new._meta
    if (
        empty.ndim == 2
        and text_column(empty) is None
        and len(empty.select_dtypes(exclude="number").columns)
    ):
        raise InputError(
            'The Dask DataFrame has no column "text". Give one that name, or pass that column.'
        )
    task = partial(_transform, fitted.corpus[:0], predictor, fitted.topic_index)
    meta = pd.DataFrame(index=empty.index, columns=fitted.topic_index, dtype=float)
    return new.map_partitions(apply, travelling(task), meta=meta)


def travelling(task: Callable[..., object]) -> Any:
    """One node of a graph, which all its partitions share."""
    from dask import delayed

    return delayed(partial(_identity, task), pure=False)()


def _identity[T](value: T) -> T:
    return value


def apply[R](part: object, task: Callable[..., R]) -> R:
    return task(part)


def _transform(
    training: Corpus, predictor: Predictor, topics: pd.Index, part: "pd.DataFrame | pd.Series[Any]"
) -> pd.DataFrame:
    means = np.empty((0, len(topics)))
    if len(part):  # Its index need not be unique, as ids must.
        (means,) = predictor.proportions(match(training, part.reset_index(drop=True)).corpus, None)
    return pd.DataFrame(means, part.index, topics)
