"""Sentence LDA: all the words of a sentence share one topic."""

import numpy as np
import pymc as pm

import wordurn as wu


def declare(corpus, n_topics=20, alpha=0.1, beta=0.01):
    sentence = corpus.token_sentences()
    firsts = np.unique(sentence, return_index=True)[1]
    coords = {"document": corpus.ids, "topic": range(n_topics), "term": corpus.vocabulary}
    with pm.Model(coords=coords) as model:
        theta = pm.Dirichlet("theta", np.full(n_topics, alpha), dims=("document", "topic"))
        phi = pm.Dirichlet("phi", np.full(corpus.n_terms, beta), dims=("topic", "term"))
        z = pm.Categorical("z", theta[corpus.token_documents()[firsts]])
        pm.Categorical("w", phi[z[sentence]], observed=corpus.terms)
    return model


def main() -> None:
    corpus = wu.Corpus.from_texts(["Tax tax. War war."], min_df=1, max_df=1.0)
    sampler = wu.collapse(declare(corpus, n_topics=2, alpha=1.0, beta=1.0))
    print(sampler)
    result = sampler.sample(draws=2000, thin=10, cores=1, random_seed=1, progressbar=False)
    z = result.posterior["z"].to_numpy()
    found, exact = (z[..., 0] == z[..., 1]).mean(), 3 / 8
    print(f"P(the sentences share a topic) = {found:.3f}; exactly {exact:.3f}")
    assert abs(found - exact) < 4 * np.sqrt(exact * (1 - exact) / 16_000)


if __name__ == "__main__":
    main()
