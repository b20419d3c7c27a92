"""The report's documents: which are listed, which carry their text, and each word's topic."""

from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._topics.fitted import Fitted
from wordurn._topics.ranking import largest

MOST_LISTED = 50_000
_BEST, _TOPICS_EACH, _MOST_COLUMNS, _CELL_WIDTH = 10, 5, 12, 200
_SHORTEST_EXCERPT, _LONGEST_EXCERPT = 1_000, 50_000
_TITLES = ("title", "headline", "subject", "name", "标题", "题目")


def document_data(fitted: Fitted, max_characters: int) -> dict[str, Any]:
    corpus, theta = fitted.corpus, fitted.posterior.theta_mean
    best = fitted.best_documents(np.arange(theta.shape[1]), _BEST)
    # Every topic's best document, then every topic's second best; then the rest, evenly spread.
    rest = np.random.default_rng(0).permutation(corpus.n_documents)
    by_need = pd.unique(np.concatenate([best.T.ravel(), rest]))[: max(MOST_LISTED, best.size)]
    listed = np.sort(by_need)
    topics = largest(theta[listed], _TOPICS_EACH)
    metadata = corpus.metadata.iloc[listed]
    titles = [name for title in _TITLES for name in metadata.columns if name.lower() == title][:1]
    names = list(dict.fromkeys([*titles, *metadata.columns]))[:_MOST_COLUMNS]
    texts = _texts(fitted, by_need, len(np.unique(best)), max_characters)
    return {
        "ids": metadata.index.astype("str").tolist(),
        "lengths": corpus.lengths[listed].tolist(),
        "columns": [[name, _cells(metadata[name])] for name in names],
        "hasTitles": bool(titles),
        "hasWordOrder": corpus.texts is not None,
        "topics": topics.tolist(),
        "proportions": theta[listed[:, None], topics].round(3).tolist(),
        "texts": [texts.get(position) for position in listed.tolist()],
        "best": [
            [np.searchsorted(listed, row).tolist(), theta[row, topic].round(3).tolist()]
            for topic, row in enumerate(best)
        ],
    }


def _cells(column: "pd.Series[Any]") -> list[str]:
    return column.astype("str").fillna("").str.slice(0, _CELL_WIDTH).tolist()


def _texts(fitted: Fitted, by_need: Array, n_best: int, budget: int) -> dict[int, Any]:
    """Whole texts if all fit the budget. If not, openings short enough for the best to fit."""
    corpus = fitted.corpus
    if corpus.texts is None:
        size = int(fitted.frequencies @ np.array([len(term) + 1 for term in corpus.vocabulary]))
    else:
        size = sum(map(len, corpus.texts))
    excerpt = min(max(budget // n_best, _SHORTEST_EXCERPT), _LONGEST_EXCERPT)
    limit = budget if size <= budget else excerpt
    texts = {}
    for position in by_need.tolist():
        if budget <= 0:
            break
        text, spans = corpus._spans(position)
        shown = text[: min(limit, budget)]
        budget -= len(shown)
        marks = _marks(fitted, position, spans, len(shown))
        texts[position] = [shown, marks, len(text) - len(shown)]
    return texts


def _marks(fitted: Fitted, position: int, spans: Array, end: int) -> list[int]:
    """For each word: the characters since the last one, its length, and its likeliest topic."""
    visible = np.flatnonzero((spans[:, 0] < spans[:, 1]) & (spans[:, 1] <= end))
    starts, stops = spans[visible].T
    terms = fitted.corpus.terms[fitted.corpus.offsets[position] + visible]
    distinct, term_of = np.unique(terms, return_inverse=True)
    posterior = fitted.posterior
    weights = posterior.phi_mean[:, distinct] * posterior.theta_mean[position, :, None]
    gaps = starts - np.append(0, stops)[:-1]
    marks = np.column_stack([gaps, stops - starts, weights.argmax(axis=0)[term_of]])
    return list(marks.ravel().tolist())
