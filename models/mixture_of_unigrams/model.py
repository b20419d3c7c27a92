"""Mixture of unigrams: each document has one topic, from which all of its words come."""

import numpy as np
import pymc as pm

import wordurn as wu


def declare(document, words, n_topics, n_terms, alpha=1.0, beta=0.5):
    """`document` and `words` hold each token's document and term."""
    coords = {"topic": range(n_topics), "term": range(n_terms)}
    with pm.Model(coords=coords | {"document": range(max(document) + 1)}) as model:
        share = pm.Dirichlet("share", np.full(n_topics, alpha), dims="topic")
        phi = pm.Dirichlet("phi", np.full(n_terms, beta), dims=("topic", "term"))
        z = pm.Categorical("z", share, dims="document")
        pm.Categorical("w", phi[z[document]], observed=words)
    return model


def main() -> None:
    # Two documents, "a a" and "a b".
    sampler = wu.collapse(declare([0, 0, 1, 1], [0, 0, 0, 1], n_topics=2, n_terms=2, beta=1.0))
    print(sampler)
    result = sampler.sample(draws=5000, thin=5, cores=1, random_seed=1, progressbar=False)
    z = result.posterior["z"].to_numpy()
    together, exact = (z[..., 0] == z[..., 1]).mean(), 9 / 14
    print(f"P(same topic) = {together:.3f}; exactly {exact:.3f}")
    assert abs(together - exact) < 4 * np.sqrt(exact * (1 - exact) / 40_000)


if __name__ == "__main__":
    main()
