"""What a fit says about new documents, as tables."""

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._corpus.matching import Matched, match
from wordurn._posterior.bound import NewDocuments, Predictor
from wordurn._posterior.variable import Estimates
from wordurn._topics.fitted import Fitted, with_metadata
from wordurn._topics.prediction.perplexity import Perplexity
from wordurn._topics.summaries.detail import Detail


def transform(fitted: Fitted, predictor: Predictor, new: NewDocuments) -> pd.DataFrame:
    corpus, unseen = _matched(fitted, new)
    (means,) = predictor.proportions(corpus, None)
    table = pd.DataFrame(means, corpus.ids, fitted.topic_index)
    table.attrs["n_unseen"] = int(unseen.sum())
    return table


def infer(
    fitted: Fitted, predictor: Predictor, new: NewDocuments, top: int | None, detail: Detail
) -> pd.DataFrame:
    top = checks.top(top)
    corpus, unseen = _matched(fitted, new)
    found = predictor.proportions(corpus, detail.prob)
    mean = found[0]
    order = np.tile(np.arange(mean.shape[1]), (len(mean), 1))
    if top is not None:
        order = np.argsort(-mean, axis=1, kind="stable")[:, :top]
    rows, topics = np.repeat(np.arange(len(order)), order.shape[1]), order.ravel()
    columns = {
        **detail.columns("proportion", Estimates(*(part[rows, topics] for part in found))),
        "n_tokens": corpus.lengths[rows],
        "n_unseen": unseen[rows],
        **fitted.topic_columns(topics, corpus.metadata),
    }
    index = pd.MultiIndex.from_arrays([corpus.ids[rows], topics], names=["document", "topic"])
    return with_metadata(corpus.metadata, index, columns, rows)


def perplexity(fitted: Fitted, predictor: Predictor, new: NewDocuments, method: str) -> Perplexity:
    corpus, unseen = _matched(fitted, new)
    if corpus.n_tokens == 0:
        raise InputError(
            f"There is nothing to score: the new documents hold {unseen.sum():,} words, and "
            "none is in the model's vocabulary."
        )
    logs, scored = predictor.log_probabilities(corpus, method)
    columns = {"log_probability": logs, "n_tokens": scored, "n_unseen": unseen}
    return Perplexity(pd.DataFrame(columns, corpus.ids), method)


def _matched(fitted: Fitted, new: NewDocuments) -> Matched:
    matched = new if isinstance(new, Matched) else match(fitted.corpus, new)
    if matched.corpus.n_documents == 0:
        raise InputError("There are no new documents.")
    return matched
