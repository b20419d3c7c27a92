"""A truncated hierarchical Dirichlet process, which learns how many topics it needs."""

import numpy as np
import pymc as pm
from scipy import stats

import wordurn as wu


def declare(corpus, n_topics=50, beta=0.01):
    """`n_topics` is an upper limit. The topics that are not needed get next to no weight."""
    coords = {"document": corpus.ids, "topic": range(n_topics), "term": corpus.vocabulary}
    with pm.Model(coords=coords) as model:
        gamma = pm.Gamma("gamma", 2, 0.5)
        weights = pm.Dirichlet("weights", gamma * np.full(n_topics, 1 / n_topics), dims="topic")
        alpha = pm.Gamma("alpha", 1, 1)
        theta = pm.Dirichlet("theta", alpha * weights, dims=("document", "topic"))
        phi = pm.Dirichlet("phi", np.full(corpus.n_terms, beta), dims=("topic", "term"))
        z = pm.Categorical("z", theta[corpus.token_documents()])
        pm.Categorical("w", phi[z], observed=corpus.terms)
    return model


def topics_in_use():
    """Offer twelve topics to a corpus that four made."""
    own_terms = np.kron(np.eye(4), np.ones(10)) + 1e-3
    corpus = wu.LDA(4, alpha=0.3, beta=5 * own_terms).simulate(150, 40, random_seed=1).corpus
    model = wu.TopicModel(lambda corpus: declare(corpus, n_topics=12, beta=0.5))
    fit = model.sample(corpus, tune=3000, draws=20, chains=2, random_seed=1, progressbar=False)
    return int((fit.theta.mean() > 0.02).sum())


def main() -> None:
    sampler = wu.collapse(declare(wu.Corpus.from_tokens([["a"], ["b"]]), n_topics=3, beta=1.0))
    prior = stats.gamma.expect(lambda gamma: (gamma / 3 + 1) / (gamma + 1), (2,), scale=2)
    same, apart = prior / 6, (1 - prior) / 4
    print(sampler)
    result = sampler.sample(draws=2000, thin=10, cores=1, random_seed=1, progressbar=False)
    z = result.posterior["z"].to_numpy()
    found, exact = (z[..., 0] == z[..., 1]).mean(), same / (same + apart)
    print(f"P(the words share a topic) = {found:.3f}; exactly {exact:.3f}")
    assert abs(found - exact) < 4 * np.sqrt(exact * (1 - exact) / 16_000)
    print(f"Topics in use: {(used := topics_in_use())}; the truth is 4")
    assert used == 4


if __name__ == "__main__":
    main()
