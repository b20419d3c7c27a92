"""SAGE: a topic is a sparse deviation from the logarithms of the terms' frequencies."""

from functools import partial

import numpy as np
import pymc as pm
from scipy import special

import wordurn as wu


def declare(corpus, background, n_topics=20, alpha=0.1, rate=0.5):
    """`background` is the logarithm of each term's frequency in the fitted corpus."""
    coords = {"document": corpus.ids, "topic": range(n_topics), "term": corpus.vocabulary}
    with pm.Model(coords=coords) as model:
        tau = pm.Exponential("tau", rate, dims=("topic", "term"))
        eta = pm.Normal("eta", 0, pm.math.sqrt(tau), dims=("topic", "term"))
        phi = pm.math.softmax(background + eta, axis=-1)
        phi = pm.Deterministic("phi", phi, dims=("topic", "term"))
        theta = pm.Dirichlet("theta", np.full(n_topics, alpha), dims=("document", "topic"))
        z = pm.Categorical("z", theta[corpus.token_documents()])
        pm.Categorical("w", phi[z], observed=corpus.terms)
    return model


def main() -> None:
    rng, truth = np.random.default_rng(1), np.zeros((3, 400))
    background, truth[:, :60] = rng.normal(0, 0.5, 400), np.kron(3 * np.eye(3), np.ones(20))
    p = rng.dirichlet(np.full(3, 0.1), 400) @ special.softmax(background + truth, axis=1)
    corpus = wu.Corpus.from_counts(rng.multinomial(100, p))
    model = wu.TopicModel(partial(declare, background=background, n_topics=3))
    fit = model.sample(corpus, tune=200, draws=40, chains=2, random_seed=1, progressbar=False)
    order = fit.phi.to_numpy()[:, :60].reshape(3, 3, 20).sum(axis=2).argmax(axis=0)
    eta = fit.to_datatree(var_names="eta").posterior["eta"].to_numpy()[:, :, order]
    weights = np.exp(background + eta)
    planted, others = (
        (weights * own).sum(-1) / (np.exp(background) * own).sum(-1)
        for own in (truth > 0, truth == 0)
    )
    gap = np.log(planted / others).mean(axis=-1)
    largest = np.argsort(-eta.mean(axis=(0, 1)), axis=1)[:, :20]
    print(f"The planted terms deviate by {gap.mean():.2f} ± {gap.std():.2f}; truly 3")
    assert (np.take_along_axis(truth, largest, axis=1) == 3).all()
    assert abs(gap.mean() - 3) < 3 * gap.std() < 0.15


if __name__ == "__main__":
    main()
