"""The exact posterior where topics have versions, by listing every assignment of topics.

Given its parent p, a version gives its draws the probability prod_w (c p_w)^(n_w) / c^(n), in
rising powers. That is a polynomial in p, so the versions are integrated out from the bottom up.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.polynomial import polynomial
from scipy import special

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.priors import Priors

MOST_TOKENS, MOST_ASSIGNMENTS = 12, 2**20

type SharePolynomial = dict[tuple[int, ...], float]  # Each product of shares, by its sorted terms.
type Words = tuple[int, tuple[int, ...]]  # A document's version, and its terms in one topic.


def most_tokens(n_topics: int) -> int:
    return max(n for n in range(MOST_TOKENS + 1) if n_topics**n <= MOST_ASSIGNMENTS)


@dataclass(frozen=True, eq=False)
class NestedEnumeration:
    priors: Priors
    corpus: Corpus

    def __post_init__(self) -> None:
        if self.priors.are_sampled:
            raise InputError(
                "Enumeration needs fixed alpha, beta and concentration, and no prevalence. Give "
                f"numbers, as in LDA({self.priors.n_topics}, alpha=0.1, beta=0.01, bursty=True, "
                "concentration=100)."
            )
        if self.corpus.n_tokens > (most := most_tokens(self.priors.n_topics)):
            raise InputError(
                f"With {self.priors.n_topics:,} topics that have versions, enumeration takes at "
                f"most {most} tokens, and not {self.corpus.n_tokens:,}."
            )

    @cached_property
    def assignments(self) -> Array:
        """Assignment × token."""
        n_tokens = self.corpus.n_tokens
        return np.indices([self.priors.n_topics] * n_tokens, np.int32).reshape(n_tokens, -1).T

    @cached_property
    def _log_joints(self) -> Floats:
        alpha, documents = self.priors.alpha, self.corpus.token_documents()
        total = np.full(len(self.assignments), 0.0)
        for topic, prior in enumerate(alpha):
            total += self._log_words(topic, self.assignments == topic)
            for document in np.unique(documents):
                count = (self.assignments[:, documents == document] == topic).sum(axis=1)
                total += np.log(special.poch(prior, count))
        return np.asarray(total - np.log(special.poch(alpha.sum(), self.corpus.lengths)).sum())

    @property
    def log_evidence(self) -> float:
        return float(special.logsumexp(self._log_joints))

    @property
    def probabilities(self) -> Floats:
        return np.asarray(special.softmax(self._log_joints))

    def share_moment(self, token: int, version: int, term: int, power: int) -> float:
        """Of a term's share, in a version of a token's topic: that new documents would draw it."""
        moment, further = 0.0, [(version, (term,))] * power
        for topic in range(self.priors.n_topics):
            rows = self.assignments[:, token] == topic
            held = self.assignments[rows] == topic
            gains = self._log_words(topic, held, further) - self._log_words(topic, held)
            moment += self.probabilities[rows] @ np.exp(gains)
        return float(moment)

    def _log_words(self, topic: int, held: Array, further: Iterable[Words] = ()) -> Floats:
        """For each row of the tokens that a topic holds, their log-probability."""
        assert self.priors.nesting is not None
        documents, terms = self.corpus.token_documents(), self.corpus.terms
        subsets, subset_of = np.unique(held @ 2 ** np.arange(len(terms)), return_inverse=True)
        logs = []
        for subset in subsets:
            own = subset >> np.arange(len(terms)) & 1 == 1
            words = [
                (version, tuple(sorted(terms[own & (documents == document)].tolist())))
                for document, version in enumerate(self.priors.nesting.of_document)
            ]
            logs.append(math.log(self._probability(topic, [*words, *further])))
        return np.array(logs)[subset_of]

    def _probability(self, topic: int, words: list[Words]) -> float:
        nesting, beta = self.priors.nesting, self.priors.beta[topic]
        assert nesting is not None
        below: dict[int, SharePolynomial] = defaultdict(lambda: {(): 1.0})
        for version, terms in words:
            below[version] = _product(below[version], _integrated(terms, nesting.concentration[-1]))
        while version := max(below):
            whole = nesting.concentration[nesting.levels[version]]
            passed: SharePolynomial = defaultdict(float)
            for terms, factor in below.pop(version).items():
                for fewer, coefficient in _integrated(terms, whole).items():
                    passed[fewer] += factor * coefficient
            below[nesting.parents[version]] = _product(below[nesting.parents[version]], passed)
        return float(
            sum(
                factor
                * math.prod(special.poch(beta[term], n) for term, n in Counter(terms).items())
                / special.poch(beta.sum(), len(terms))
                for terms, factor in below[0].items()
            )
        )


def _product(one: SharePolynomial, other: SharePolynomial) -> SharePolynomial:
    product: SharePolynomial = defaultdict(float)
    for (first, x), (second, y) in itertools.product(one.items(), other.items()):
        product[tuple(sorted(first + second))] += x * y
    return product


@cache
def _integrated(terms: tuple[int, ...], whole: float) -> SharePolynomial:
    """The mean of a product of a version's shares, as a polynomial in its parent's."""
    found: SharePolynomial = {(): 1 / special.poch(whole, len(terms))}
    for term, count in Counter(terms).items():
        rising = polynomial.polyfromroots(-np.arange(count))
        found = _product(found, {(term,) * n: rising[n] * whole**n for n in range(1, count + 1)})
    return found
