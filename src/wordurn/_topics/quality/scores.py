"""Scores for the quality of a fit's topics."""

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._corpus.matching import match
from wordurn._posterior.bound import NewDocuments
from wordurn._topics.fitted import DocumentValues, Fitted
from wordurn._topics.quality.coherence import coherence
from wordurn._topics.summaries.similarity import variation_of_information


def topic_coherence(
    fitted: Fitted, reference: NewDocuments | None, measure: str, top: int, window: int | None
) -> "pd.Series[float]":
    corpus = fitted.corpus if reference is None else match(fitted.corpus, reference).corpus
    topics = fitted.vocabulary[fitted.ranked_terms(top)]
    return coherence(topics, corpus, measure=measure, window=window)


def exclusivity(fitted: Fitted, top: int) -> "pd.Series[float]":
    phi, terms = fitted.posterior.phi.mean, fitted.ranked_terms(top)
    shares = np.take_along_axis(phi, terms, axis=1) / phi.sum(axis=0)[terms]
    return pd.Series(shares.mean(axis=1), fitted.topic_index, name="exclusivity")


def diversity(fitted: Fitted, top: int) -> float:
    terms = fitted.ranked_terms(top)
    return len(np.unique(terms)) / terms.size


def distance_to_labels(fitted: Fitted, labels: DocumentValues, hard: bool) -> float:
    codes, _ = pd.factorize(fitted.document_values("labels", labels))
    usable = (codes >= 0) & (fitted.corpus.lengths > 0)
    if not usable.any():
        raise InputError("No document has both a label and some tokens.")
    theta = fitted.posterior.theta.mean[usable]
    if checks.flag("hard", hard):
        theta = 1.0 * (theta.argmax(axis=1)[:, None] == np.arange(theta.shape[1]))
    return variation_of_information(codes[usable], theta)
