"""The author-topic model: each token has an author, and each author has their own topics."""

import numpy as np
import pymc as pm

import wordurn as wu


def declare(document, words, wrote, n_topics, n_terms, alpha=0.5, beta=0.5):
    """`wrote` is documents × authors, with 1 for each of a document's authors."""
    wrote = np.asarray(wrote)
    coords = {"document": range(len(wrote)), "author": range(wrote.shape[1])}
    with pm.Model(coords=coords | {"topic": range(n_topics), "term": range(n_terms)}) as model:
        share = wrote / wrote.sum(axis=1, keepdims=True)
        share = pm.Data("share", share, dims=("document", "author"))
        theta = pm.Dirichlet("theta", np.full(n_topics, alpha), dims=("author", "topic"))
        phi = pm.Dirichlet("phi", np.full(n_terms, beta), dims=("topic", "term"))
        x = pm.Categorical("x", share[document])
        z = pm.Categorical("z", theta[x])
        pm.Categorical("w", phi[z], observed=words)
    return model


def main() -> None:
    # Author 0 wrote "a" alone, and another "a" together with author 1.
    sampler = wu.collapse(declare([0, 1], [0, 0], [[1, 0], [1, 1]], n_topics=2, n_terms=2))
    print(sampler)
    result = sampler.sample(draws=10_000, thin=10, cores=1, random_seed=1, progressbar=False)
    same_author, exact = (result.posterior["x"].to_numpy()[..., 1] == 0).mean(), 11 / 21
    print(f"P(author 0 wrote the joint word) = {same_author:.3f}; exactly {exact:.3f}")
    assert abs(same_author - exact) < 4 * np.sqrt(exact * (1 - exact) / 80_000)


if __name__ == "__main__":
    main()
