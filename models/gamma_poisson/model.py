"""Gamma-Poisson factorisation: the counts are Poisson about a product of two Gamma matrices."""

from functools import partial

import numpy as np
import pymc as pm

import wordurn as wu


def declare(corpus, n_topics=20, theta_prior=(0.1, 0.01), beta_prior=(0.05, 500.0)):
    """Each prior is a Gamma's shape and rate."""
    coords = {"document": corpus.ids, "topic": range(n_topics), "term": corpus.vocabulary}
    with pm.Model(coords=coords) as model:
        theta = pm.Gamma("theta", *theta_prior, dims=("document", "topic"))
        beta = pm.Gamma("beta", *beta_prior, dims=("topic", "term"))
        pm.Deterministic("phi", beta / beta.sum(axis=1, keepdims=True), dims=("topic", "term"))
        pm.Poisson("w", theta @ beta, observed=corpus.to_counts().toarray())
    return model


def main() -> None:
    rng, priors = np.random.default_rng(1), {"theta_prior": (0.3, 0.02), "beta_prior": (0.1, 6.0)}
    rates = rng.gamma(0.3, 1 / 0.02, (300, 3)) @ rng.gamma(0.1, 1 / 6, (3, 60))
    corpus = wu.Corpus.from_counts(rng.poisson(rates))
    model = wu.TopicModel(partial(declare, n_topics=3, **priors))
    fit = model.sample(corpus, tune=200, draws=50, chains=4, random_seed=1, progressbar=False)
    drawn = fit.to_datatree(var_names=["theta", "beta"]).posterior
    found = drawn["theta"].to_numpy() @ drawn["beta"].to_numpy()
    lower, upper = np.quantile(found, [0.05, 0.95], axis=(0, 1))
    covered = np.mean((lower < rates) & (rates < upper))
    print(f"90% intervals hold {covered:.0%} of the planted rates")
    assert abs(covered - 0.9) < 0.05  # The rates follow from only about 1,000 factors.
    assert np.corrcoef(found.mean(axis=(0, 1)).ravel(), rates.ravel())[0, 1] > 0.95


if __name__ == "__main__":
    main()
