"""A fit's topics, terms, documents and words, with credible intervals."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.memory import require_memory
from wordurn._topics import intervals
from wordurn._topics.answers_base import AnswersBase, checked_top
from wordurn._topics.diagnostics import Diagnostics, diagnose, stability
from wordurn._topics.ranking import largest


class Summaries(AnswersBase):
    def topics(self, *, top: int = 10, relevance: float = 1.0, prob: float = 0.9) -> pd.DataFrame:
        """One row a topic: how large it is, how stable, and its top terms.

        The columns are `name`, if there are seed words; `share` of the tokens, with `lower` and
        `upper`; the number of `chains` in which it recurs; its mean `overlap`, from 0 to 1, with
        its counterparts in the other chains; and a list of `terms`.

        Args:
            top: How many terms to list.
            relevance: 1 ranks terms by probability, and 0 by probability over corpus frequency.
                About 0.6 brings out the terms that set a topic apart.
            prob: The mass of each interval.
        """
        terms = self._vocabulary[self._ranked_terms(top, relevance)].tolist()
        mean, lower, upper = intervals.share_summary(self._posterior, _mass(prob))
        names = {"name": self._topic_names} if self._model.seed_words else {}
        shares = {"share": mean, "lower": lower, "upper": upper}
        columns = {**names, **shares, **stability(self._posterior), "terms": terms}
        return pd.DataFrame(columns, self._topic_index)

    def topic_terms(
        self,
        topics: int | str | Iterable[int | str] | None = None,
        *,
        top: int | None = 10,
        relevance: float = 1.0,
        prob: float = 0.9,
    ) -> pd.DataFrame:
        """The top terms of some topics, or of all, with each `probability` and its interval.

        Rows are indexed by topic and term, best first. The options are those of `topics`, and
        `top=None` gives every term that occurs.
        """
        wanted = self._topic_numbers(topics)
        ranked = self._ranked_terms(top, relevance)[wanted]
        rows, terms = np.repeat(wanted, ranked.shape[1]), ranked.ravel()
        lower, upper = intervals.phi_intervals(self._posterior, rows, terms, _mass(prob))
        columns = {
            "rank": np.tile(np.arange(1, ranked.shape[1] + 1), len(wanted)),
            "probability": self._posterior.phi_mean[rows, terms],
            "lower": lower,
            "upper": upper,
        }
        index = pd.MultiIndex.from_arrays([rows, self._term_index[terms]], names=["topic", "term"])
        return pd.DataFrame(columns, index)

    def document_topics(
        self,
        documents: Hashable | Iterable[Hashable] | None = None,
        *,
        top: int | None = None,
        prob: float = 0.9,
    ) -> pd.DataFrame:
        """Each topic's `proportion` of each document, with its interval and the metadata.

        Rows are indexed by document and topic. `fit.theta` holds the same means as a wide table.

        Args:
            documents: One id or several. By default, all.
            top: Keep only each document's largest topics, largest first.
            prob: The mass of each interval.
        """
        n_documents, n_topics = self._posterior.theta_mean.shape
        positions = np.arange(n_documents) if documents is None else self._positions(documents)
        require_memory(96 * len(positions) * n_topics, "This table", "Ask for fewer documents.")
        topics = np.broadcast_to(np.arange(n_topics), (len(positions), n_topics))
        if top is not None:
            topics = largest(self._posterior.theta_mean[positions], checked_top(top))
        return self._proportions(np.repeat(positions, topics.shape[1]), topics.ravel(), prob)

    def top_documents(
        self,
        topics: int | str | Iterable[int | str] | None = None,
        *,
        top: int = 5,
        prob: float = 0.9,
    ) -> pd.DataFrame:
        """The documents with the largest proportion of each topic, indexed by topic and document.

        The columns are those of `document_topics`. Empty documents are left out.
        """
        wanted = self._topic_numbers(topics)
        best = self._best_documents(wanted, checks.whole_number("top", top, least=1))
        return self._proportions(best.ravel(), np.repeat(wanted, best.shape[1]), prob).swaplevel()

    def word_topics(
        self, document: Hashable, *, top: int | None = 1, prob: float = 0.9
    ) -> pd.DataFrame:
        """The likeliest topic of each token of one document, indexed by the token's position.

        The columns are `term`, `topic`, and the `probability` that the token came from that
        topic, with `lower` and `upper`.

        Args:
            document: The document's id.
            top: Rows for each token, likeliest first. None gives every topic.
            prob: The mass of each interval.
        """
        position, offsets = self._position(document), self._corpus.offsets
        terms = self._corpus.terms[offsets[position] : offsets[position + 1]]
        distinct, term_of = np.unique(terms, return_inverse=True)
        summary = intervals.word_topic_summary(self._posterior, position, distinct, _mass(prob))
        ranked = largest(summary[0], checked_top(top))[term_of]
        tokens, topics = np.repeat(np.arange(len(terms)), ranked.shape[1]), ranked.ravel()
        mean, lower, upper = summary[:, term_of[tokens], topics]
        columns = {"term": self._term_index[terms[tokens]], "topic": topics, "probability": mean}
        return pd.DataFrame(
            columns | {"lower": lower, "upper": upper}, pd.Index(tokens, name="token")
        )

    def diagnostics(self) -> Diagnostics:
        """Whether the chains have settled and agree, and what can be relied on, in plain words."""
        return diagnose(self._posterior)

    def _best_documents(self, topics: Array, top: int) -> Array:
        """Positions, as [topic, rank]."""
        filled = np.flatnonzero(self._corpus.lengths)
        return filled[largest(self._posterior.theta_mean[np.ix_(filled, topics)].T, top)]

    def _proportions(self, positions: Array, topics: Array, prob: float) -> pd.DataFrame:
        distinct, places = np.unique(positions, return_inverse=True)
        bounds = intervals.theta_intervals(self._posterior, distinct, _mass(prob))
        lower, upper = bounds[:, places, topics]
        mean = self._posterior.theta_mean[positions, topics]
        index = pd.MultiIndex.from_arrays(
            [self._corpus.ids[positions], topics], names=["document", "topic"]
        )
        columns = {"proportion": mean, "lower": lower, "upper": upper}
        return self._with_metadata(index, columns, positions)


def _mass(prob: float) -> float:
    return checks.probability("prob", prob)
