"""Scores for the quality of a fit's topics."""

from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.errors import InputError
from wordurn._corpus.matching import match
from wordurn._topics.answers_base import AnswersBase
from wordurn._topics.coherence import coherence
from wordurn._topics.similarity import variation_of_information


class Quality(AnswersBase):
    def coherence(
        self,
        reference: Any = None,
        *,
        measure: str = "npmi",
        top: int = 10,
        window: int | None = None,
    ) -> "pd.Series[float]":
        """How often each topic's `top` terms occur together. Higher is better.

        `reference` is any text or counts that `transform` takes, and by default the fit's own
        corpus. `measure` and `window` are those of `wordurn.coherence`.
        """
        corpus = self._corpus if reference is None else match(self._corpus, reference).corpus
        topics = self._vocabulary[self._ranked_terms(top)]
        return coherence(topics, corpus, measure=measure, window=window)

    def exclusivity(self, *, top: int = 10) -> "pd.Series[float]":
        """The mean of phi_kw / Σ_j phi_jw over each topic's top terms: 1 if no other uses them."""
        phi, terms = self._posterior.phi_mean, self._ranked_terms(top)
        shares = np.take_along_axis(phi, terms, axis=1) / phi.sum(axis=0)[terms]
        return pd.Series(shares.mean(axis=1), self._topic_index, name="exclusivity")

    def diversity(self, *, top: int = 25) -> float:
        """The share of distinct terms among all topics' top terms: 1 if no two topics share one."""
        terms = self._ranked_terms(top)
        return len(np.unique(terms)) / terms.size

    def variation_of_information(self, labels: Any, *, hard: bool = False) -> float:
        """The distance in bits between the topics and known labels. 0 is a perfect match.

        Documents that are empty or have no label are left out.

        Args:
            labels: A metadata column's name, or one label a document.
            hard: Give each document wholly to its largest topic, and not in proportion.
        """
        codes, _ = pd.factorize(self._document_values("labels", labels))
        usable = (codes >= 0) & (self._corpus.lengths > 0)
        if not usable.any():
            raise InputError("No document has both a label and some tokens.")
        theta = self._posterior.theta_mean[usable]
        if hard:
            theta = 1.0 * (theta.argmax(axis=1)[:, None] == np.arange(theta.shape[1]))
        return variation_of_information(codes[usable], theta)
