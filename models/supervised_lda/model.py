"""Supervised LDA: a document's response depends on the topics of its words."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import stats

import wordurn as wu


def declare(corpus, response="y", n_topics=20, alpha=0.1, beta=0.01, sigma=None):
    """`response` names a column of metadata, on a scale near 1. By default, sigma is learned."""
    document = corpus.token_documents()
    coords = {"document": corpus.ids, "topic": range(n_topics), "term": corpus.vocabulary}
    with pm.Model(coords=coords) as model:
        theta = pm.Dirichlet("theta", np.full(n_topics, alpha), dims=("document", "topic"))
        phi = pm.Dirichlet("phi", np.full(corpus.n_terms, beta), dims=("topic", "term"))
        z = pm.Categorical("z", theta[document])
        pm.Categorical("w", phi[z], observed=corpus.terms)
        eta = pm.Normal("eta", 0, 1, dims="topic")
        mean = pt.zeros(corpus.n_documents)[document].inc(eta[z]) / np.maximum(corpus.lengths, 1)
        noise = sigma or pm.HalfNormal("sigma", 1)
        pm.Normal("y", mean, noise, observed=corpus.metadata[response].to_numpy())
    return model


def main() -> None:
    corpus = wu.Corpus.from_tokens([["a", "b"]], metadata={"y": [3.0]})
    sampler = wu.collapse(declare(corpus, n_topics=2, alpha=1.0, beta=1.0, sigma=0.5))
    same, apart = stats.norm.pdf(3, scale=np.sqrt([1.25, 0.75])) * [1 / 9, 1 / 12]
    print(sampler)
    result = sampler.sample(draws=2000, thin=10, cores=1, random_seed=1, progressbar=False)
    z = result.posterior["z"].to_numpy()
    found, exact = (z[..., 0] == z[..., 1]).mean(), same / (same + apart)
    print(f"P(the words share a topic) = {found:.3f}; exactly {exact:.3f}")
    assert abs(found - exact) < 4 * np.sqrt(exact * (1 - exact) / 16_000)


if __name__ == "__main__":
    main()
