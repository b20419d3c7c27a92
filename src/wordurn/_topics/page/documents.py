"""The report's documents: which are listed, which carry their text, and each word's topic."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.preparation.duplicates import find_duplicates
from wordurn._corpus.preprocessing import GIVEN
from wordurn._corpus.tokens import document_blocks, select_documents
from wordurn._topics.fitted import Fitted
from wordurn._topics.page.columns import Columns
from wordurn._topics.summaries.ranking import largest

MOST_LISTED = 200_000
# Finding words in a text is most of the page's cost. Past this, the page looks for them itself.
LOCATED_CHARACTERS = 1_000_000
_BEST, _DEEPEST, _TOPICS_EACH, _CELL_WIDTH = 10, 2_000, 8, 200
_SHORTEST_OPENING, _LONGEST_OPENING = 1_000, 50_000
_BLOCK_CELLS = 2**22
_TITLES = ("title", "headline", "subject", "name", "标题", "题目")


def document_data(
    fitted: Fitted, columns: Columns, page_terms: Array, max_characters: int
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The documents, and the tokens of the text that they carry, numbered as in `page_terms`."""
    corpus, theta = fitted.corpus, fitted.posterior.theta.mean
    best = _best_documents(fitted)
    # Every topic's best document, then every topic's second best; then the rest, evenly spread.
    rest = np.random.default_rng(0).permutation(corpus.n_documents)
    by_rank = np.argsort(np.concatenate([np.arange(len(row)) for row in best]), kind="stable")
    leading = pd.unique(np.concatenate(best)[by_rank])
    by_need = pd.unique(np.concatenate([leading, rest]))[: max(MOST_LISTED, len(leading))]
    listed = np.sort(by_need)
    topics = largest(theta[listed], _TOPICS_EACH)
    titles = [name for title in _TITLES for name in columns.cells if name.lower() == title][:1]
    ids = pd.Series(listed) if columns.ids is None else columns.ids.iloc[listed]

    whole = _characters(fitted)
    if corpus.texts is None and corpus._preprocessing.rules != GIVEN:
        max_characters = 0  # The texts were turned off, and their tokens say nearly as much.
    shown = _shown_characters(whole, by_need, len(leading), max_characters)
    # A text that is cut takes as large a share of its tokens along.
    sizes = np.where(shown == whole, corpus.lengths, corpus.lengths * shown // np.maximum(whole, 1))
    held = by_need[shown[by_need] > 0]
    located = held[np.cumsum(whole[held]) <= LOCATED_CHARACTERS].tolist()
    spans = {} if corpus.texts is None else {d: _spans(corpus, d, shown[d]) for d in located}
    sizes[list(spans)] = [len(steps) // 2 for steps in spans.values()]
    rows, terms = _first_terms(corpus, listed, sizes[listed])
    if corpus.texts is None:
        terms, texts = _as_bags(corpus, rows, terms, shown[listed])
    else:
        texts = [corpus.texts[d][: shown[d]] for d in listed.tolist()]
    documents = {
        "ids": ids.astype("str").tolist(),
        "lengths": corpus.lengths[listed].tolist(),
        "columns": [
            [name, _cells(columns.cells[name].iloc[listed])]
            for name in dict.fromkeys([*titles, *columns.cells])
        ],
        "hasTitles": bool(titles),
        "hasWordOrder": corpus.texts is not None,
        "topics": topics.tolist(),
        "proportions": theta[listed[:, None], topics].round(3).tolist(),
        "texts": texts,
        "leftOut": (whole - shown)[listed].tolist(),
        "offsets": np.append(0, np.cumsum(sizes[listed])).tolist(),
        "spans": [spans.get(position) for position in listed.tolist()],
        "baseForms": list(corpus._preprocessing.forms.items()) if len(held) else [],
        "best": [
            [np.searchsorted(listed, row).tolist(), theta[row, topic].round(3).tolist()]
            for topic, row in enumerate(best)
        ],
    }
    return documents, _tokens(fitted, listed, rows, terms, page_terms)


def _best_documents(fitted: Fitted) -> list[Array]:
    """For each topic. Of a document and its copies or near copies, only the best counts."""
    corpus, best = fitted.corpus, dict[int, Array]()
    topics, depth = np.arange(fitted.posterior.n_topics), 2 * _BEST
    while len(topics):
        ranked = fitted.best_documents(topics, depth)
        positions, places = np.unique(ranked, return_inverse=True)
        originals = find_duplicates(*select_documents(corpus.terms, corpus.offsets, positions))[0]
        firsts = np.where(originals < 0, np.arange(len(positions)), originals)
        while (firsts[firsts] != firsts).any():  # A copy of a near copy.
            firsts = firsts[firsts]
        for topic, row, stories in zip(topics.tolist(), ranked, firsts[places], strict=True):
            best[topic] = row[~pd.Index(stories).duplicated()][:_BEST]
        is_deep_enough = ranked.shape[1] < depth or depth >= _DEEPEST
        topics = topics[[len(best[k]) < _BEST and not is_deep_enough for k in topics.tolist()]]
        depth *= 10
    return list(best.values())


def _cells(column: "pd.Series[Any]") -> list[str]:
    return column.astype("str").fillna("").str.slice(0, _CELL_WIDTH).tolist()


def _first_terms(corpus: Corpus, positions: Array, sizes: Array) -> tuple[Array, Array]:
    """The first tokens of each document: its place among `positions`, and their terms."""
    rows = np.repeat(np.arange(len(positions)), sizes)
    shifts = corpus.offsets[positions] - (np.cumsum(sizes) - sizes)
    return rows, corpus.terms[np.arange(len(rows)) + shifts[rows]]


def _as_bags(corpus: Corpus, rows: Array, terms: Array, shown: Array) -> tuple[Array, list[str]]:
    """Each document's terms in alphabetical order, so that tokens make no running text."""
    vocabulary = np.array(corpus.vocabulary, object)
    alphabet = np.argsort(vocabulary)
    terms = alphabet[np.sort(rows * len(alphabet) + np.argsort(alphabet)[terms]) % len(alphabet)]
    words, edges = vocabulary[terms].tolist(), np.searchsorted(rows, np.arange(len(shown) + 1))
    bags = zip(pairwise(edges.tolist()), shown.tolist(), strict=True)
    return terms, [" ".join(words[start:end])[:most] for (start, end), most in bags]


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


def _spans(corpus: Corpus, position: int, characters: int) -> list[int]:
    """The start and end of each token in the text's opening, as steps from the number before."""
    spans = corpus._spans(position)[1]
    spans = spans[np.maximum.accumulate(spans[:, 1]) <= characters]
    return list(np.diff(spans.ravel(), prepend=0).tolist())


def _tokens(
    fitted: Fitted, positions: Array, rows: Array, terms: Array, page_terms: Array
) -> dict[str, Array]:
    """The term and the likeliest topic of each token, whose document is `positions[row]`."""
    corpus, posterior = fitted.corpus, fitted.posterior
    theta = posterior.theta.mean[positions].astype(np.float32)
    phi = posterior.phi.mean.T.astype(np.float32, order="C")
    topics = np.empty(len(terms), np.uint16)
    step = _BLOCK_CELLS // posterior.n_topics
    for start in range(0, len(terms), step):
        block = slice(start, start + step)
        topics[block] = (theta[rows[block]] * phi[terms[block]]).argmax(axis=1)
    numbers = np.full(corpus.n_terms, len(page_terms))
    numbers[page_terms] = np.arange(len(page_terms))
    return {"terms": numbers[terms], "topics": topics}
