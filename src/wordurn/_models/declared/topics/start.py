"""Start a declared model's chains from the topics that LDA's search finds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from wordurn._core.arrays import Array
from wordurn._corpus.corpus import Corpus
from wordurn._engine.general.start import possible_values
from wordurn._models.declared.topics.parts import TopicParts
from wordurn._models.lda.arguments import SCALED_SHARE
from wordurn._models.lda.priors import Priors

_ALPHA, _BETA = 0.1, 0.05  # The second is for topics that have no fixed Dirichlet prior.
_FAVOURED = 3  # A topic whose prior gives a term so many times another's has it as a seed.


@dataclass(frozen=True, eq=False)
class AsLDA:
    """The corpus and priors that LDA's search sees, and the site that takes each token's topic."""

    terms: Array
    offsets: Array
    priors: Priors
    sites: Array
    allowed: Array | None  # Token × topic, if zeros limit them.
    seeds: Array  # Topic × term: those that a topic's priors favour.

    @classmethod
    def of(cls, parts: TopicParts, corpus: Corpus) -> Self:
        assert parts.chooser is not None
        network, sites = parts.mapped.network, parts.sites_by_token
        chooser, terms, offsets = network.latent[parts.chooser], corpus.terms, corpus.offsets
        if len(parts.shape) > 2 and not len(chooser.parents):
            # Translations share no term, so only their common proportions can match their topics.
            rows = chooser.current_rows(np.zeros(0, int))[
                sites - network.first_sites[parts.chooser]
            ]
            if len(np.unique(rows)) > corpus.n_documents // 10:
                order = np.argsort(rows, kind="stable")
                sites, terms = sites[order], terms[order]
                offsets = np.append(np.unique(rows[order], return_index=True)[1], len(terms))
        allowed = possible_values(parts.mapped.layout, parts.chooser)
        own = None if allowed is None else allowed[sites - network.first_sites[parts.chooser]]
        seeds, beta = _seeds(parts), np.full((1, 1), _BETA)
        if parts.phi_table is not None and (given := network.tables[parts.phi_table].weights).all():
            beta = given.min(axis=0, keepdims=True) if np.ptp(given) else given[:1, :1]
        if seeds.any():
            beta = beta + SCALED_SHARE * seeds * np.bincount(terms, minlength=corpus.n_terms)
        priors = Priors(np.full(parts.n_topics, _ALPHA), beta, corpus.n_terms)
        return cls(terms, offsets, priors, sites, own, seeds)

    def _placed(self, topics: Array) -> Array:
        """Give each of the model's topics the found one that best suits its labels and its seeds.

        Seeds draw their own tokens to any topic, so the documents that hold them decide.
        """
        n_topics, lengths = self.priors.n_topics, np.diff(self.offsets)
        documents, ones = np.repeat(np.arange(len(lengths)), lengths), np.ones(len(topics))
        scores = np.zeros((n_topics, n_topics))
        if self.allowed is not None:
            members = (ones, (topics, np.arange(len(topics)))), (n_topics, len(topics))
            scores += sparse.csr_array(*members) @ self.allowed
        if self.seeds.any():
            by_topic = sparse.csr_array((ones, (topics, documents)), (n_topics, len(lengths)))
            by_term = sparse.csr_array(
                (ones, (documents, self.terms)), (len(lengths), self.priors.n_terms)
            )
            rates = by_term @ self.seeds.T / np.maximum(lengths, 1)[:, None]
            scores += by_topic @ (rates - lengths @ rates / len(topics))
        return np.asarray(linear_sum_assignment(scores, maximize=True)[1][topics])

    def vote(self, topics: Array, z: Array, rng: np.random.Generator) -> None:
        """Give each site the commonest allowed topic of its tokens, and break ties at random."""
        n_topics, sites = self.priors.n_topics, self.sites
        if self.allowed is not None or self.seeds.any():
            topics = self._placed(topics)
        if self.allowed is not None:
            is_allowed = self.allowed[np.arange(len(topics)), topics]
            sites, topics = sites[is_allowed], topics[is_allowed]
        cells, votes = np.unique(sites.astype(np.int64) * n_topics + topics, return_counts=True)
        ranked = cells[np.lexsort((-votes - rng.random(len(votes)), cells // n_topics))]
        sites, winners = np.unique(ranked // n_topics, return_index=True)
        z[sites] = ranked[winners] % n_topics


def _seeds(parts: TopicParts) -> Array:
    network, favours = parts.mapped.network, np.zeros(parts.shape[-2:])
    for topic, favour in enumerate(favours):
        for row in np.unique(network.variables[parts.words].rows[parts.topics.rows == topic]):
            number = int(network.table_of(row))
            table = network.tables[number].weights
            weights = table[(row - network.first_rows[number]) % len(table)]
            np.maximum(favour, weights / max(np.median(weights), 1e-300), out=favour)
    return np.asarray(favours > _FAVOURED * favours.min(axis=0))
