"""The log-likelihood of a declared model's words, with their latent values summed out."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus
from wordurn._engine.general.chain import Chain
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.summing import children, log_forward, log_marginals
from wordurn._models.declared.declaration.families import DISCRETE, family
from wordurn._models.declared.topics.holding import holding, words_alone
from wordurn._models.declared.topics.parts import Declaration, TopicParts, declared
from wordurn._posterior.variable import DOCUMENT, TOKEN, Derived, NamedVariable

_MOST_SUMMED = 8


def log_likelihood(
    declare: Declaration,
    parts: TopicParts,
    corpus: Corpus,
    free_values: Callable[[Iterable[str], int, int], dict[str, Array]],
    unit: str,
) -> NamedVariable:
    """Words that share a latent value are not independent, so they are scored together."""
    name = parts.topics.name
    plain = words_alone(declared(declare, corpus), name, given_lengths=True)
    names = [variable.name for variable in plain.free if family(variable) not in DISCRETE]
    mapped = holding(plain, free_values(names, 0, 0))
    layout, network = mapped.layout, mapped.network
    summed, scored, units = _independent_units(layout, name)
    is_chain = bool(plain.earlier) and len(network.latent) == 1
    too_many = np.diff(summed.indptr).max(initial=0) > _MOST_SUMMED and not is_chain
    if network.terms or too_many:
        raise InputError(
            f"The log-likelihood of {name} is out of reach: too many latent values depend on one "
            "another to be summed out. Compare models by their perplexity."
        )
    documents = np.zeros(scored.shape[0], int)
    documents[units] = parts.documents
    if unit == DOCUMENT and (documents[units] != parts.documents).any():
        raise InputError("Documents share latent values, so none has a log-likelihood of its own.")

    def scores(chain: int, draw: int) -> Floats:
        state, own = Chain(layout, np.zeros(network.n_latent, int)), free_values(names, chain, draw)
        mapped.set_inputs(state, {plain.variables[name]: value for name, value in own.items()})
        if is_chain:
            logs = summed @ log_forward(state.arrays, network.latent[0])
        else:
            logs = log_marginals(state.arrays, summed, scored)
        return np.bincount(documents, logs, corpus.n_documents) if unit == DOCUMENT else logs

    if unit == DOCUMENT:
        return Derived((DOCUMENT,), (corpus.n_documents,), scores)
    by_token = scored.shape[0] == corpus.n_tokens and name not in plain.origins
    return Derived((TOKEN if by_token else "unit",), scored.shape[:1], scores)


def _independent_units(
    layout: Layout, words: str
) -> tuple[sparse.csr_array, sparse.csr_array, Array]:
    """The latent sites and the words of each group that shares no latent value, and each word's."""
    network, below = layout.network, children(layout)
    below.resize((below.shape[1],) * 2)
    groups = connected_components(below, directed=False)[1]
    sites = network.sites([variable.name for variable in network.variables].index(words))
    found, firsts, own = np.unique(groups[sites], return_index=True, return_inverse=True)
    marks = np.ones(len(groups), bool), (groups, np.arange(len(groups)))
    members = sparse.csr_array(marks)[found[order := np.argsort(firsts)]]
    is_word = np.zeros(len(groups), bool)
    is_word[sites] = True
    scored = sparse.csr_array(members.multiply(is_word))
    scored.eliminate_zeros()
    return members[:, : network.n_latent], scored, np.argsort(order)[own]
