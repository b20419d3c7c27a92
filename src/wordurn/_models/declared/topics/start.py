"""Start a declared model's chains from the topics that LDA's search finds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from wordurn._core.arrays import Array, Floats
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
        priors = Priors(np.full(parts.n_topics, _ALPHA), _beta(parts, corpus), corpus.n_terms)
        return cls(terms, offsets, priors, sites, own)

    def vote(self, topics: Array, z: Array, rng: np.random.Generator) -> None:
        """Give each site the commonest allowed topic of its tokens, and break ties at random."""
        n_topics, sites, tokens = self.priors.n_topics, self.sites, np.arange(len(topics))
        if self.allowed is not None:
            if len(self.priors.compact_beta) == 1:  # Else the seeds have placed the topics.
                members = sparse.csr_array(
                    (np.ones(len(topics)), (topics, tokens)), (n_topics, len(topics))
                )
                topics = linear_sum_assignment(members @ self.allowed, maximize=True)[1][topics]
            sites, topics = (each[self.allowed[tokens, topics]] for each in (sites, topics))
        cells, votes = np.unique(sites.astype(np.int64) * n_topics + topics, return_counts=True)
        ranked = cells[np.lexsort((-votes - rng.random(len(votes)), cells // n_topics))]
        sites, winners = np.unique(ranked // n_topics, return_index=True)
        z[sites] = ranked[winners] % n_topics


def _beta(parts: TopicParts, corpus: Corpus) -> Floats:
    """The model's own, if it has one. The terms that a topic's priors favour are its seeds."""
    network, beta = parts.mapped.network, np.full((1, 1), _BETA)
    if parts.phi_table is not None and (own := network.tables[parts.phi_table].weights).all():
        beta = own.min(axis=0, keepdims=True) if np.ptp(own) else own[:1, :1]
    favours = np.zeros((parts.n_topics, corpus.n_terms))
    for topic, favour in enumerate(favours):
        for row in np.unique(network.variables[parts.words].rows[parts.topics.rows == topic]):
            number = int(network.table_of(row))
            table = network.tables[number].weights
            weights = table[(row - network.first_rows[number]) % len(table)]
            np.maximum(favour, weights / max(np.median(weights), 1e-300), out=favour)
    if not (seeds := favours > _FAVOURED * favours.min(axis=0)).any():
        return beta
    return np.asarray(
        beta + SCALED_SHARE * seeds * np.bincount(corpus.terms, minlength=corpus.n_terms)
    )
