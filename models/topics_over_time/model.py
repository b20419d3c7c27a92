"""Topics over time: each topic also has a distribution over the dates of its words."""

import numpy as np
import pymc as pm
from scipy import stats

import wordurn as wu


def declare(corpus, time="time", n_topics=20, alpha=0.1, beta=0.01):
    """`time` names a column of metadata that lies strictly between 0 and 1."""
    document = corpus.token_documents()
    coords = {"document": corpus.ids, "topic": range(n_topics), "term": corpus.vocabulary}
    with pm.Model(coords=coords) as model:
        theta = pm.Dirichlet("theta", np.full(n_topics, alpha), dims=("document", "topic"))
        phi = pm.Dirichlet("phi", np.full(corpus.n_terms, beta), dims=("topic", "term"))
        z = pm.Categorical("z", theta[document])
        pm.Categorical("w", phi[z], observed=corpus.terms)
        a, b = (pm.Gamma(name, 2, 0.5, dims="topic") for name in "ab")
        pm.Beta("t", a[z], b[z], observed=corpus.metadata[time].to_numpy()[document])
    return model


def main() -> None:
    corpus = wu.Corpus.from_tokens([["a"], ["b"]], metadata={"time": [0.1, 0.2]})
    sampler = wu.collapse(declare(corpus, n_topics=2, beta=1.0))
    grid = stats.gamma.ppf((np.arange(400) + 0.5) / 400, 2, scale=2)
    one, other = (stats.beta.pdf(time, grid[:, None], grid) for time in (0.1, 0.2))
    same, apart = np.mean(one * other) / 6, one.mean() * other.mean() / 4
    print(sampler)
    result = sampler.sample(draws=2000, thin=10, cores=1, random_seed=1, progressbar=False)
    z = result.posterior["z"].to_numpy()
    found, exact = (z[..., 0] == z[..., 1]).mean(), same / (same + apart)
    print(f"P(the words share a topic) = {found:.3f}; exactly {exact:.3f}")
    assert abs(found - exact) < 4 * np.sqrt(exact * (1 - exact) / 16_000)


if __name__ == "__main__":
    main()
