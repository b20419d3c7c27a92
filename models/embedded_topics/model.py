"""Embedded topics: a topic is a point among given vectors of the terms."""

from functools import partial

import numpy as np
import pymc as pm
from scipy import special

import wordurn as wu


def declare(corpus, vectors, n_topics=20, scale=3.0):
    """`vectors` has a row for each term. `scale` suits rows with a length near 1."""
    coords = {"document": corpus.ids, "topic": range(n_topics), "term": corpus.vocabulary}
    with pm.Model(coords=coords | {"direction": range(vectors.shape[1])}) as model:
        alpha = pm.Normal("alpha", 0, scale, dims=("topic", "direction"))
        phi = pm.math.softmax(alpha @ vectors.T, axis=-1)
        phi = pm.Deterministic("phi", phi, dims=("topic", "term"))
        delta = pm.Normal("delta", 0, 1, dims=("document", "topic"))
        theta = pm.math.softmax(delta, axis=-1)
        theta = pm.Deterministic("theta", theta, dims=("document", "topic"))
        z = pm.Categorical("z", theta[corpus.token_documents()])
        pm.Categorical("w", phi[z], observed=corpus.terms)
    return model


def main() -> None:
    rng, truth = np.random.default_rng(1), 4 * np.eye(3, 8)
    vectors, theta = rng.normal(0, 8**-0.5, (300, 8)), special.softmax(rng.normal(size=(400, 3)), 1)
    p = theta @ special.softmax(truth @ vectors.T, axis=1)
    model = wu.TopicModel(partial(declare, vectors=vectors, n_topics=3))
    corpus = wu.Corpus.from_counts(rng.multinomial(60, p))
    fit = model.sample(corpus, tune=300, draws=60, chains=2, random_seed=1, progressbar=False)
    alpha = fit.to_datatree(var_names="alpha").posterior["alpha"].to_numpy().reshape(-1, 3, 8)
    alpha = alpha[:, alpha.mean(axis=0)[:, :3].argmax(axis=0)]
    print(f"Each topic lies truly at 4 along one direction:\n{alpha.mean(0).round(1)}")
    assert (abs(alpha.mean(axis=0) - truth) < 4 * alpha.std(axis=0)).all()
    assert alpha.std(axis=0).max() < 0.25


if __name__ == "__main__":
    main()
