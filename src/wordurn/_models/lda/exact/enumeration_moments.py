"""Exact posterior means and variances of LDA's label-free quantities.

Given the assignments, the rows of theta and phi are independent Dirichlets, whose moments are
known. Each function averages those over the enumeration, and returns (mean, variance).
"""

from collections.abc import Callable, Iterator

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._models.lda.exact.enumeration import Enumeration

type Moments = tuple[Floats, Floats]


def word_probability(exact: Enumeration, documents: Array, terms: Array) -> Moments:
    """Of sum_k theta[d, k] phi[k, w], for each pair of `documents` and `terms`."""
    priors = exact.priors
    of_term = 1.0 * (exact.corpus.terms[:, None] == terms)

    def weights(topic: int, has: Floats) -> Moments:
        b = has @ of_term + priors.beta[topic, terms]
        total = has.sum(axis=1, keepdims=True) + priors.beta_sums[topic]
        return b / total, b * (b + 1) / (total * (total + 1))

    return _weighted_theta(exact, documents, weights, np.ones(len(documents)))


def similarity(exact: Enumeration, documents: Array, others: Array) -> Moments:
    """Of sum_k theta[d, k] theta[e, k], for each pair of distinct `documents` and `others`."""
    in_other = 1.0 * (exact.corpus.token_documents()[:, None] == others)
    total = exact.corpus.lengths[others] + exact.priors.alpha.sum()

    def weights(topic: int, has: Floats) -> Moments:
        b = has @ in_other + exact.priors.alpha[topic]
        return b / total, b * (b + 1) / (total * (total + 1))

    return _weighted_theta(exact, documents, weights, total / (total + 1))


def class_share(exact: Enumeration, documents: Array, labels: Array) -> Moments:
    """Of theta[d] summed over one symmetry class, for each pair of `documents` and `labels`."""
    classes = exact.priors.symmetry_classes()

    def weights(topic: int, has: Floats) -> Moments:
        member = 1.0 * (labels == classes[topic])
        return member, member

    return _weighted_theta(exact, documents, weights, np.ones(len(documents)))


def _weighted_theta(
    exact: Enumeration, documents: Array, weights: Callable[[int, Floats], Moments], cross: Floats
) -> Moments:
    """Moments of sum_k theta[d, k] x_k, given E[x_k], E[x_k^2] and E[x_k x_l] / (E[x_k] E[x_l])."""
    alpha = exact.priors.alpha
    in_document = 1.0 * (exact.corpus.token_documents()[:, None] == documents)
    total = exact.corpus.lengths[documents] + alpha.sum()

    def given(z: Array) -> Floats:
        linear, diagonal = np.zeros((2, len(z), len(documents)))
        for topic, copies in _distinct_topics(exact):
            has = 1.0 * (z == topic)
            a = has @ in_document + alpha[topic]
            first, second = weights(topic, has)
            linear += copies * a * first
            diagonal += copies * (a * (a + 1) * second - cross * (a * first) ** 2)
        return np.hstack([linear / total, (cross * linear**2 + diagonal) / (total * (total + 1))])

    mean, square = np.split(exact.expect(given), 2)
    return mean, np.maximum(square - mean**2, 0)


def _distinct_topics(exact: Enumeration) -> Iterator[tuple[int, int]]:
    """Each topic that a token can reach, then one that stands for the rest of its class."""
    classes, reach = exact.priors.symmetry_classes(), exact.corpus.n_tokens
    for label in np.unique(classes):
        members = np.flatnonzero(classes == label).tolist()
        yield from ((topic, 1) for topic in members[:reach])
        if len(members) > reach:
            yield members[reach], len(members) - reach
