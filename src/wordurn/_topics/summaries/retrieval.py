"""Find documents and terms that are like a given one, or that answer a query."""

from collections.abc import Hashable, Iterable
from difflib import get_close_matches

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError, warn
from wordurn._corpus.matching import match
from wordurn._corpus.words import normalise
from wordurn._topics.fitted import Fitted
from wordurn._topics.summaries.ranking import largest
from wordurn._topics.summaries.similarity import DIVERGENCES, divergences, query_log_likelihood


def similar_documents(
    fitted: Fitted, document: Hashable, top: int | None, divergence: str
) -> pd.DataFrame:
    theta, filled = fitted.posterior.theta.mean, fitted.corpus.lengths > 0
    best, bits = _nearest(theta, fitted.position(document), filled, top, divergence)
    return fitted.with_metadata(fitted.corpus.ids[best], {"divergence": bits}, best)


def similar_terms(
    fitted: Fitted, term: str, top: int | None, divergence: str, min_count: int
) -> pd.DataFrame:
    common = fitted.frequencies >= checks.whole_number("min_count", min_count, least=1)
    best, bits = _nearest(fitted.term_topics(), _term_number(fitted, term), common, top, divergence)
    columns = {"divergence": bits, "count": fitted.frequencies[best]}
    return pd.DataFrame(columns, fitted.term_index[best])


def search(
    fitted: Fitted, query: str | Iterable[str], top: int | None, relevant: Iterable[Hashable] | None
) -> pd.DataFrame:
    top = checks.top(top)
    if not isinstance(query, Iterable):
        raise InputError(f"query must be a text or a list of terms, not {query!r}.")
    right = None if relevant is None else _relevant_positions(fitted, relevant)
    matched, unseen = match(fitted.corpus, [query])
    if matched.n_tokens == 0:
        raise InputError(f"No word of the query {query!r} is in the vocabulary.")
    if unseen.any():
        warn(f"Words of the query that are not in the vocabulary, and skipped: {unseen[0]:,}.")
    scores = query_log_likelihood(fitted.posterior, matched.terms)
    best = _best(scores, fitted.corpus.lengths > 0, top)
    ranks = np.arange(1, len(best) + 1)
    columns: dict[str, Array] = {"rank": ranks, "log_likelihood": scores[best]}
    if right is not None:
        hits = np.isin(best, right)
        found = hits.cumsum()
        columns |= {"relevant": hits, "precision": found / ranks, "recall": found / len(right)}
    return fitted.with_metadata(fitted.corpus.ids[best], columns, best)


def _term_number(fitted: Fitted, term: str) -> int:
    vocabulary = fitted.corpus.vocabulary
    if not isinstance(term, str):
        raise InputError(f"term must be a string, not {term!r}.")
    for spelling in (term, normalise(term).replace(" ", "_")):
        if spelling in vocabulary:
            return vocabulary.index(spelling)
    close = get_close_matches(term, vocabulary, 3)
    hint = f" Close to it: {', '.join(map(repr, close))}." if close else ""
    raise InputError(f"The term {term!r} is not in the vocabulary.{hint}")


def _relevant_positions(fitted: Fitted, relevant: Iterable[Hashable]) -> Array:
    given = list(relevant) if isinstance(relevant, Iterable) else []
    if given and all(isinstance(value, bool | np.bool_) for value in given):
        mask = relevant if isinstance(relevant, pd.Series) else given
        positions = np.flatnonzero(fitted.document_values("relevant", mask))
    else:
        single = isinstance(relevant, str) or not isinstance(relevant, Iterable)
        positions = np.unique(fitted.positions(relevant if single else given))
    if not len(positions):
        raise InputError("relevant names no document, so recall is not defined.")
    return positions


def _best(scores: Floats, allowed: Array, top: int | None) -> Array:
    candidates = np.flatnonzero(allowed)
    best: Array = candidates[largest(scores[None, candidates], top)[0]]
    return best


def _nearest(
    rows: Floats, own: int, allowed: Array, top: int | None, divergence: str
) -> tuple[Array, Floats]:
    bits = divergences(rows[own], rows, checks.one_of("divergence", divergence, DIVERGENCES))
    best = _best(-bits, allowed & (np.arange(len(rows)) != own), checks.top(top))
    return best, bits[best]
