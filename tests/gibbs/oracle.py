"""Slow, plain answers that share no code with the samplers."""

import itertools

import numpy as np
from scipy.special import gammaln

import wordurn as wu


def corpus_of(documents, n_terms):
    offsets = np.cumsum([0, *map(len, documents)])
    return wu.Corpus._from_arrays(np.concatenate(documents), offsets, map(str, range(n_terms)))


def spelled_out(model, corpus):
    alpha = np.broadcast_to(model.alpha, model.n_topics)
    return alpha, np.broadcast_to(model.beta, (model.n_topics, corpus.n_terms))


def counts(corpus, z, n_topics):
    """n[..., document, topic] and n[..., topic, term] for z[..., token]."""
    chosen = np.eye(n_topics)[z]
    documents = np.eye(corpus.n_documents)[corpus.token_documents()]
    return documents.T @ chosen, chosen.swapaxes(-1, -2) @ np.eye(corpus.n_terms)[corpus.terms]


def log_joint(corpus, z, alpha, beta):
    def urns(n, prior):
        cells = (gammaln(n + prior) - gammaln(prior)).sum(-1)
        return (cells - gammaln((n + prior).sum(-1)) + gammaln(prior.sum(-1))).sum(-1)

    by_document, by_topic = counts(corpus, z, len(alpha))
    return urns(by_document, alpha) + urns(by_topic, beta)


def every_assignment(corpus, n_topics):
    return np.array(list(itertools.product(range(n_topics), repeat=corpus.n_tokens)))


def features(z):
    """Whether each pair of tokens shares a topic."""
    first, second = np.triu_indices(z.shape[-1], 1)
    return z[..., first] == z[..., second]


def exact_features(model, corpus):
    z = every_assignment(corpus, model.n_topics)
    log_p = log_joint(corpus, z, *spelled_out(model, corpus))
    p = np.exp(log_p - log_p.max())
    return p @ features(z) / p.sum()


def errors_in_mcse(values, expected):
    """values[chain, draw, ...]. The spread of independent chains gives the standard error."""
    means = values.mean(axis=1)
    return np.abs(means.mean(axis=0) - expected) / (means.std(axis=0, ddof=1) / len(means) ** 0.5)


def sample(model, corpus, **options):
    defaults = {"draws": 10, "tune": 10, "thin": 1, "cores": 1, "random_seed": 1}
    defaults |= {"progressbar": False, "store_assignments": True}
    return model.sample(corpus, **defaults | options)


def raw_z(fit):
    return fit.to_datatree(var_names=["z"], aligned=False)["posterior/z"].to_numpy()


def assert_same_draws(one, other):
    for group in ("posterior", "sample_stats"):
        trees = (fit.to_datatree()[group].to_dataset() for fit in (one, other))
        assert next(trees).equals(next(trees)), group
