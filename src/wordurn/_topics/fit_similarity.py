"""Find documents and terms that are like a given one, or that answer a query."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError, warn
from wordurn._corpus.matching import match
from wordurn._topics.answers_base import AnswersBase, checked_top
from wordurn._topics.intervals import mean_shares
from wordurn._topics.ranking import largest
from wordurn._topics.similarity import DIVERGENCES, divergences, query_log_likelihood


class Similarity(AnswersBase):
    def similar_documents(
        self, document: Hashable, *, top: int | None = 10, divergence: str = "js"
    ) -> pd.DataFrame:
        """The other documents whose topic proportions are nearest, with their metadata.

        Args:
            document: An id.
            top: How many to give. None gives all but the empty ones.
            divergence: "js" for Jensen-Shannon, or "kl" for KL(this ‖ other). Both are in bits.
        """
        theta, filled = self._posterior.theta_mean, self._corpus.lengths > 0
        best, bits = _nearest(theta, self._position(document), filled, top, divergence)
        return self._with_metadata(self._corpus.ids[best], {"divergence": bits}, best)

    def similar_terms(
        self, term: str, *, top: int | None = 10, divergence: str = "js", min_count: int = 5
    ) -> pd.DataFrame:
        """The other terms whose p(topic | term) is nearest, with their counts in the corpus.

        Terms seen fewer than `min_count` times are left out, since little is known of their
        topics. The other options are those of `similar_documents`.
        """
        common = self._frequencies >= checks.whole_number("min_count", min_count, least=1)
        best, bits = _nearest(self._term_topics(), self._term_number(term), common, top, divergence)
        columns = {"divergence": bits, "count": self._frequencies[best]}
        return pd.DataFrame(columns, self._term_index[best])

    def search(
        self,
        query: str | Iterable[str],
        *,
        top: int | None = 10,
        relevant: Iterable[Hashable] | None = None,
    ) -> pd.DataFrame:
        """Documents ranked by the `log_likelihood` of a query under their topics.

        A document need not hold the query's words. Unknown words are skipped, with a warning.

        Args:
            query: A text, or a list of terms.
            top: How many documents to give. None gives all but the empty ones.
            relevant: The ids of the right answers, or a mask over the documents. Each row then
                says whether it is `relevant`, and gives the `precision` and `recall` so far.
        """
        top = checked_top(top)
        if not isinstance(query, Iterable):
            raise InputError(f"query must be a text or a list of terms, not {query!r}.")
        right = None if relevant is None else self._relevant_positions(relevant)
        matched, unseen = match(self._corpus, [query])
        if matched.n_tokens == 0:
            raise InputError(f"No word of the query {query!r} is in the vocabulary.")
        if unseen.any():
            warn(f"Words of the query that are not in the vocabulary, and skipped: {unseen[0]:,}.")
        scores = query_log_likelihood(self._posterior, matched.terms)
        best = _best(scores, self._corpus.lengths > 0, top)
        ranks = np.arange(1, len(best) + 1)
        columns: dict[str, Array] = {"rank": ranks, "log_likelihood": scores[best]}
        if right is not None:
            hits = np.isin(best, right)
            found = hits.cumsum()
            columns |= {"relevant": hits, "precision": found / ranks, "recall": found / len(right)}
        return self._with_metadata(self._corpus.ids[best], columns, best)

    def _term_topics(self) -> Floats:
        """p(topic | term), as terms × topics. A topic with no tokens keeps a trace of weight."""
        weights = np.maximum(mean_shares(self._posterior), 1e-12)
        joint: Floats = self._posterior.phi_mean.T * weights
        joint /= joint.sum(axis=1, keepdims=True)
        return joint

    def _term_number(self, term: str) -> int:
        from difflib import get_close_matches

        from wordurn._corpus.words import normalise

        vocabulary = self._corpus.vocabulary
        if not isinstance(term, str):
            raise InputError(f"term must be a string, not {term!r}.")
        for spelling in (term, normalise(term).replace(" ", "_")):
            if spelling in vocabulary:
                return vocabulary.index(spelling)
        close = get_close_matches(term, vocabulary, 3)
        hint = f" Close to it: {', '.join(map(repr, close))}." if close else ""
        raise InputError(f"The term {term!r} is not in the vocabulary.{hint}")

    def _relevant_positions(self, relevant: Iterable[Hashable]) -> Array:
        given = list(relevant) if isinstance(relevant, Iterable) else []
        if given and all(isinstance(value, bool | np.bool_) for value in given):
            mask = relevant if isinstance(relevant, pd.Series) else given
            positions = np.flatnonzero(self._document_values("relevant", mask))
        else:
            single = isinstance(relevant, str) or not isinstance(relevant, Iterable)
            positions = np.unique(self._positions(relevant if single else given))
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
    best = _best(-bits, allowed & (np.arange(len(rows)) != own), checked_top(top))
    return best, bits[best]
