"""Keyword-assisted topics: a word comes from its topic, or from that topic's keywords."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

import wordurn as wu


def declare(corpus, keywords, n_topics=20, alpha=0.1, beta=0.01, keyword_beta=0.1):
    """`keywords` maps the name of each of the first topics to its words."""
    names = [*keywords, *(f"other {k}" for k in range(len(keywords), n_topics))]
    coords = {"document": corpus.ids, "topic": names, "term": corpus.vocabulary}
    with pm.Model(coords=coords) as model:
        theta = pm.Dirichlet("theta", np.full(n_topics, alpha), dims=("document", "topic"))
        phi = pm.Dirichlet("phi", np.full(corpus.n_terms, beta), dims=("topic", "term"))
        rows = []
        for name, words in keywords.items():
            own = pm.Dirichlet(f"{name}_keywords", np.full(len(words), keyword_beta))
            rows.append(
                pt.zeros(corpus.n_terms)[list(map(corpus.vocabulary.index, words))].set(own)
            )
        special = pt.concatenate([pt.stack(rows), phi[len(rows) :]])
        z = pm.Categorical("z", theta[corpus.token_documents()])
        s = pm.Bernoulli("s", pm.Beta("use", 1, 1, dims="topic")[z])
        pm.Categorical("w", pt.where(s[:, None], special[z], phi[z]), observed=corpus.terms)
    return model


def main() -> None:
    corpus = wu.Corpus.from_tokens([["tax"], ["bank", "war"]])[0]
    keywords = {"money": ["tax", "bank"], "arms": ["war"]}
    sampler = wu.collapse(declare(corpus, keywords, n_topics=2))
    print(sampler)
    result = sampler.sample(draws=2000, thin=10, cores=1, random_seed=1, progressbar=False)
    z = result.posterior["z"].to_numpy()
    found, exact = (z[..., 0] == 0).mean(), 5 / 7
    print(f"P(tax is about money) = {found:.3f}; exactly {exact:.3f}")
    assert abs(found - exact) < 4 * np.sqrt(exact * (1 - exact) / 16_000)


if __name__ == "__main__":
    main()
