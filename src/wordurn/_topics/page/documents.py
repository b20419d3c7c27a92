"""The report's documents: which are listed, which carry their text, and each word's topic."""

from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._corpus.tokens import document_blocks
from wordurn._topics.fitted import Fitted
from wordurn._topics.ranking import largest

MOST_LISTED = 200_000
# Finding words in a text is most of the page's cost. Past this, the page looks for them itself.
LOCATED_CHARACTERS = 2_000_000
_BEST, _TOPICS_EACH, _MOST_COLUMNS, _CELL_WIDTH = 10, 8, 12, 200
_SHORTEST_OPENING, _LONGEST_OPENING = 1_000, 50_000
_BLOCK_CELLS = 2**22
_TITLES = ("title", "headline", "subject", "name", "标题", "题目")


def document_data(
    fitted: Fitted, page_terms: Array, max_characters: int
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The documents, and the tokens of the text that they carry, numbered as in `page_terms`."""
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

    whole = _characters(fitted)
    shown = _shown_characters(whole, by_need, len(np.unique(best)), max_characters)
    # A text that is cut takes as large a share of its tokens along.
    sizes = np.where(shown == whole, corpus.lengths, corpus.lengths * shown // np.maximum(whole, 1))
    held = by_need[shown[by_need] > 0]
    located = held[np.cumsum(whole[held]) <= LOCATED_CHARACTERS].tolist()
    spans = {position: _spans(fitted, position, sizes[position]) for position in located}
    documents = {
        "ids": metadata.index.astype("str").tolist(),
        "lengths": corpus.lengths[listed].tolist(),
        "columns": [[name, _cells(metadata[name])] for name in names],
        "hasTitles": bool(titles),
        "hasWordOrder": corpus.texts is not None,
        "topics": topics.tolist(),
        "proportions": theta[listed[:, None], topics].round(3).tolist(),
        "texts": [_text(fitted, position, shown[position]) for position in listed.tolist()],
        "leftOut": (whole - shown)[listed].tolist(),
        "offsets": np.append(0, np.cumsum(sizes[listed])).tolist(),
        "spans": [spans.get(position) for position in listed.tolist()],
        "baseForms": list(corpus._preprocessing.forms.items()) if len(spans) < len(held) else [],
        "best": [
            [np.searchsorted(listed, row).tolist(), theta[row, topic].round(3).tolist()]
            for topic, row in enumerate(best)
        ],
    }
    return documents, _tokens(fitted, listed, sizes[listed], page_terms)


def _cells(column: "pd.Series[Any]") -> list[str]:
    return column.astype("str").fillna("").str.slice(0, _CELL_WIDTH).tolist()


def _text(fitted: Fitted, position: int, characters: int) -> str:
    corpus = fitted.corpus
    if not characters:
        return ""
    text = " ".join(corpus._words(position)) if corpus.texts is None else corpus.texts[position]
    return text[:characters]


def _characters(fitted: Fitted) -> Array:
    """Of each document's text or, if that was not kept, of its tokens with spaces between."""
    corpus = fitted.corpus
    if corpus.texts is not None:
        return np.fromiter(map(len, corpus.texts), np.int64, corpus.n_documents)
    widths = np.array([len(term) + 1 for term in corpus.vocabulary], np.int64)
    characters = np.zeros(corpus.n_documents, np.int64)
    for first, last in document_blocks(corpus.offsets):
        edges = corpus.offsets[first : last + 1]
        ends = np.append(0, np.cumsum(widths[corpus.terms[edges[0] : edges[-1]]]))
        characters[first:last] = np.maximum(np.diff(ends[edges - edges[0]]) - 1, 0)
    return characters


def _shown_characters(whole: Array, by_need: Array, n_best: int, budget: int) -> Array:
    """Whole texts if all fit the budget. If not, openings short enough for the best to fit."""
    wanted, shown = whole[by_need], np.zeros_like(whole)
    budget = min(budget, int(wanted.sum()))
    if wanted.sum() > budget:
        wanted = np.minimum(wanted, np.clip(budget // n_best, _SHORTEST_OPENING, _LONGEST_OPENING))
    shown[by_need] = np.diff(np.minimum(np.cumsum(wanted), budget), prepend=0)
    return shown


def _spans(fitted: Fitted, position: int, n_tokens: int) -> list[int]:
    """Each token's start and end, as steps from the number before."""
    spans = fitted.corpus._spans(position)[1][:n_tokens]
    return list(np.diff(spans.ravel(), prepend=0).tolist())


def _tokens(fitted: Fitted, positions: Array, sizes: Array, page_terms: Array) -> dict[str, Array]:
    """The term and the likeliest topic of each document's first tokens."""
    corpus, posterior = fitted.corpus, fitted.posterior
    rows = np.repeat(np.arange(len(positions)), sizes)
    shifts = corpus.offsets[positions] - (np.cumsum(sizes) - sizes)
    terms = corpus.terms[np.arange(len(rows)) + shifts[rows]]
    theta = posterior.theta_mean[positions].astype(np.float32)
    phi = posterior.phi_mean.T.astype(np.float32, order="C")
    topics = np.empty(len(terms), np.uint16)
    step = _BLOCK_CELLS // posterior.n_topics
    for start in range(0, len(terms), step):
        block = slice(start, start + step)
        topics[block] = (theta[rows[block]] * phi[terms[block]]).argmax(axis=1)
    numbers = np.full(corpus.n_terms, len(page_terms))
    numbers[page_terms] = np.arange(len(page_terms))
    return {"terms": numbers[terms], "topics": topics}
