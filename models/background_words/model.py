"""LDA with a switch that sends each token to its topic or to one background distribution."""

import numpy as np
import pymc as pm

import wordurn as wu


def declare(document, words, n_topics, n_terms, alpha=0.5, beta=0.5):
    coords = {"document": range(max(document) + 1), "token": range(len(words))}
    with pm.Model(coords=coords | {"topic": range(n_topics), "term": range(n_terms)}) as model:
        theta = pm.Dirichlet("theta", np.full(n_topics, alpha), dims=("document", "topic"))
        phi = pm.Dirichlet("phi", np.full(n_terms, beta), dims=("topic", "term"))
        background = pm.Dirichlet("background", np.full(n_terms, beta), dims="term")
        rate = pm.Beta("rate", 1, 1)
        s = pm.Bernoulli("s", rate, dims="token")
        z = pm.Categorical("z", theta[document], dims="token")
        p = pm.math.where(s[:, None], background, phi[z])
        pm.Categorical("w", p, observed=words, dims="token")
    return model


def main() -> None:
    # Two documents that hold the same one word.
    sampler = wu.collapse(declare([0, 1], [0, 0], n_topics=2, n_terms=2))
    print(sampler)
    result = sampler.sample(draws=5000, thin=10, cores=1, random_seed=1, progressbar=False)
    both, exact = float(result.posterior["s"].all("token").mean()), 2 / 5
    print(f"P(both are background words) = {both:.3f}; exactly {exact:.3f}")
    assert abs(both - exact) < 4 * np.sqrt(exact * (1 - exact) / 40_000)


if __name__ == "__main__":
    main()
