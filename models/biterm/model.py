"""The biterm model for short texts: each pair of words in a document has one topic."""

import numpy as np
import pymc as pm

import wordurn as wu


def declare(corpus, n_topics=20, alpha=1.0, beta=0.01):
    documents = np.split(corpus.terms, corpus.offsets[1:-1])
    pairs = np.concatenate(
        [words[np.transpose(np.triu_indices(len(words), 1))] for words in documents]
    )
    with pm.Model(coords={"topic": range(n_topics), "term": corpus.vocabulary}) as model:
        share = pm.Dirichlet("share", np.full(n_topics, alpha), dims="topic")
        phi = pm.Dirichlet("phi", np.full(corpus.n_terms, beta), dims=("topic", "term"))
        z = pm.Categorical("z", share, shape=len(pairs))
        pm.Categorical("w", phi[z[:, None]], observed=pairs)
    return model


def main() -> None:
    corpus = wu.Corpus.from_counts(np.array([[2, 0], [2, 0]]), vocabulary=["a", "b"])
    sampler = wu.collapse(declare(corpus, n_topics=2, beta=1.0))
    print(sampler)
    result = sampler.sample(draws=2000, thin=10, cores=1, random_seed=1, progressbar=False)
    z = result.posterior["z"].to_numpy()
    found, exact = (z[..., 0] == z[..., 1]).mean(), 18 / 23
    print(f"P(the pairs share a topic) = {found:.3f}; exactly {exact:.3f}")
    assert abs(found - exact) < 4 * np.sqrt(exact * (1 - exact) / 16_000)


if __name__ == "__main__":
    main()
