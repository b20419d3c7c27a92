"""Correlated topics: a document's proportions are the softmax of a multivariate Normal."""

from functools import partial

import numpy as np
import pymc as pm
from scipy import special

import wordurn as wu


def declare(corpus, n_topics=20, centred=True, beta=None):
    """By default, beta is learned."""
    coords = {"document": corpus.ids, "term": corpus.vocabulary}
    with pm.Model(coords=coords | {"topic": range(n_topics), "other": range(n_topics)}) as model:
        mu = pm.Normal("mu", 0, 1, dims="topic")
        sizes = pm.Gamma.dist(2, 1)
        factor, correlation, _ = pm.LKJCholeskyCov("cov", n=n_topics, eta=2, sd_dist=sizes)
        pm.Deterministic("correlation", correlation, dims=("topic", "other"))
        if centred:
            eta = pm.MvNormal("eta", mu, chol=factor, dims=("document", "topic"))
        else:
            eta = mu + pm.Normal("standard", dims=("document", "topic")) @ factor.T
        theta = pm.Deterministic("theta", pm.math.softmax(eta, axis=-1), dims=("document", "topic"))
        beta = beta or pm.Gamma("beta", 2, 40)
        phi = pm.Dirichlet("phi", beta * np.ones(corpus.n_terms), dims=("topic", "term"))
        z = pm.Categorical("z", theta[corpus.token_documents()])
        pm.Categorical("w", phi[z], observed=corpus.terms)
    return model


def of_centred_logits(covariance):
    """A softmax ignores what all topics share, so these are the correlations that data can show."""
    centring = np.eye(4) - 1 / 4
    covariance = centring @ covariance @ centring
    sizes = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    return covariance / sizes[..., None] / sizes[..., None, :]


def main(centred=True) -> None:
    rng, truth = np.random.default_rng(1), np.kron(np.eye(2), [[1, 0.8], [0.8, 1]])
    theta = special.softmax(rng.multivariate_normal(np.zeros(4), 4 * truth, 400), axis=1)
    corpus = wu.Corpus.from_counts(rng.multinomial(60, np.repeat(theta, 10, axis=1) / 10))
    model = wu.TopicModel(partial(declare, n_topics=4, centred=centred))
    fit = model.sample(corpus, tune=200, draws=40, chains=2, random_seed=1, progressbar=False)
    order = fit.phi.to_numpy().reshape(4, 4, 10).sum(axis=2).argmax(axis=0)
    drawn = fit.to_datatree(var_names=["correlation", "cov_stds"]).posterior.isel(topic=order)
    sizes = drawn["cov_stds"].to_numpy()
    covariance = (
        drawn["correlation"].to_numpy()[..., order] * sizes[..., None] * sizes[..., None, :]
    )
    found, truth = of_centred_logits(covariance), of_centred_logits(truth)
    mean, error = found.mean(axis=(0, 1)), found.std(axis=(0, 1))
    print(f"Correlations:\n{mean.round(2)}\nTruly:\n{truth.round(2)}")
    assert (abs(mean - truth) <= 4 * error + 1e-9).all()
    assert error.max() < 0.08


if __name__ == "__main__":
    main()
