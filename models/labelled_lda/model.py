"""Labelled LDA: a topic for each label, and a document may use only its own labels' topics."""

import numpy as np
import pymc as pm

import wordurn as wu


def declare(corpus, labels, alpha=0.1, beta=0.05):
    """Each of the `labels` names a column of metadata, which says whether a document has it."""
    has = corpus.metadata[labels].to_numpy(bool)
    coords = {"document": corpus.ids, "topic": labels, "term": corpus.vocabulary}
    with pm.Model(coords=coords) as model:
        theta = pm.Dirichlet("theta", alpha * has, dims=("document", "topic"))
        phi = pm.Dirichlet("phi", np.full(corpus.n_terms, beta), dims=("topic", "term"))
        z = pm.Categorical("z", theta[corpus.token_documents()])
        pm.Categorical("w", phi[z], observed=corpus.terms)
    return model


def main() -> None:
    labels = {"sport": [True, False, True], "money": [False, True, True]}
    corpus = wu.Corpus.from_tokens([["a", "a"], ["b"], ["a"]], metadata=labels)
    model = wu.TopicModel(lambda corpus: declare(corpus, list(labels), alpha=1.0, beta=1.0))
    fit = model.sample(corpus, draws=1000, store_assignments=True, random_seed=1, progressbar=False)
    print(fit.topics())
    z = fit.to_datatree().posterior["z"].to_numpy()
    found, exact = (z[..., 3] == 0).mean(), 9 / 13
    print(f"P(the last word is about sport) = {found:.3f}; exactly {exact:.3f}")
    assert abs(found - exact) < 4 * np.sqrt(exact * (1 - exact) / 8000)


if __name__ == "__main__":
    main()
