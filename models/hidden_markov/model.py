"""A hidden Markov model: each word's state depends on the state before it."""

import numpy as np
import pymc as pm

import wordurn as wu


def declare(corpus, n_topics=10, alpha=1.0, beta=0.01):
    coords = {"topic": range(n_topics), "next": range(n_topics), "term": corpus.vocabulary}
    with pm.Model(coords=coords) as model:
        start = pm.Dirichlet("start", np.full(n_topics, alpha), dims="topic")
        move = pm.Dirichlet("move", np.full(n_topics, alpha), dims=("topic", "next"))
        phi = pm.Dirichlet("phi", np.full(corpus.n_terms, beta), dims=("topic", "term"))
        z = wu.MarkovChain("z", start, move, corpus.lengths)
        pm.Categorical("w", phi[z], observed=corpus.terms)
    return model


def main() -> None:
    sampler = wu.collapse(declare(wu.Corpus.from_tokens([["a", "a", "b"]]), n_topics=2, beta=1.0))
    print(sampler)
    result = sampler.sample(draws=2000, thin=10, cores=1, random_seed=1, progressbar=False)
    z = result.posterior["z"].to_numpy()
    found, exact = (z[..., 0] == z[..., 1]).mean(), 4 / 7
    print(f"P(the first two states are equal) = {found:.3f}; exactly {exact:.3f}")
    assert abs(found - exact) < 4 * np.sqrt(exact * (1 - exact) / 16_000)


if __name__ == "__main__":
    main()
