"""Polylingual topics: translations share their proportions, and each language words the topics."""

from functools import partial

import numpy as np
import pandas as pd
import pymc as pm

import wordurn as wu


def declare(corpus, vocabularies, n_topics=20, alpha=0.1, beta=0.05):
    """`vocabularies` maps each language to its terms. The metadata give `language` and `tuple`."""
    language = np.array(list(map(list(vocabularies).index, corpus.metadata["language"])))
    member, tuples = pd.factorize(corpus.metadata["tuple"])
    has = np.array([pd.Index(corpus.vocabulary).isin(own) for own in vocabularies.values()])
    coords = {"language": list(vocabularies), "topic": range(n_topics), "term": corpus.vocabulary}
    with pm.Model(coords=coords | {"tuple": tuples}) as model:
        theta = pm.Dirichlet("theta", np.full(n_topics, alpha), dims=("tuple", "topic"))
        phi = pm.Dirichlet("phi", beta * has[:, None], dims=("language", "topic", "term"))
        document = corpus.token_documents()
        z = pm.Categorical("z", theta[member[document]])
        pm.Categorical("w", phi[language[document], z], observed=corpus.terms)
    return model


def main() -> None:
    rng, terms = np.random.default_rng(1), [f"{own}{n}" for own in "ef" for n in range(40)]
    p = np.repeat(rng.dirichlet(np.full(4, 0.2), 150), 10, axis=1) / 10
    counts = np.zeros((300, 80), int)
    counts[:150, :40], counts[150:, 40:] = rng.multinomial(40, p), rng.multinomial(40, p)
    metadata = {"language": np.repeat(["en", "fr"], 150), "tuple": np.tile(np.arange(150), 2)}
    corpus = wu.Corpus.from_counts(counts, vocabulary=terms, metadata=metadata)
    vocabularies = {"en": terms[:40], "fr": terms[40:]}
    model = wu.TopicModel(partial(declare, vocabularies=vocabularies, n_topics=4))
    fit = model.sample(corpus, tune=50, draws=10, chains=2, random_seed=1, progressbar=False)
    phi = fit.to_datatree(var_names="phi").posterior["phi"].mean(("chain", "draw")).to_numpy()
    english, french = phi[0, :, :40].reshape(4, 4, 10), phi[1, :, 40:].reshape(4, 4, 10)
    print(*(fit.topic_terms(0, at={"language": own}) for own in vocabularies), sep="\n")
    assert (english.sum(axis=2).max(axis=1) > 0.95).all()
    assert (abs(english.sum(axis=2) - french.sum(axis=2)) < 0.05).all()


if __name__ == "__main__":
    main()
