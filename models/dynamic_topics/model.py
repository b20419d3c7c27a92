"""Dynamic topics: the logits of topics and of their shares are Gaussian random walks."""

from functools import partial

import numpy as np
import pymc as pm
from scipy import special

import wordurn as wu


def declare(corpus, periods, background, time="period", n_topics=20, sigma=0.3):
    """`time` names a column that holds the `periods`, and `sigma` is the step between two.

    `background` is the logarithm of each term's frequency in the fitted corpus.
    """
    period = np.array(list(map(periods.index, corpus.metadata[time])))
    coords = {"document": corpus.ids, "topic": range(n_topics), "term": corpus.vocabulary}
    with pm.Model(coords=coords | {time: periods}) as model:
        first = pm.Normal.dist(background, 2, shape=(n_topics, corpus.n_terms))
        beta = pm.GaussianRandomWalk(
            "beta", 0, sigma, init_dist=first, dims=("topic", "term", time)
        )
        phi = pm.math.softmax(beta.transpose(2, 0, 1), axis=-1)
        phi = pm.Deterministic("phi", phi, dims=(time, "topic", "term"))
        first = pm.Normal.dist(0, 1, shape=n_topics)
        alpha = pm.GaussianRandomWalk("alpha", 0, 0.5, init_dist=first, dims=("topic", time))
        eta = pm.Normal("eta", alpha.T[period], pm.Gamma("a", 2, 1), dims=("document", "topic"))
        theta = pm.Deterministic("theta", pm.math.softmax(eta, axis=-1), dims=("document", "topic"))
        document = corpus.token_documents()
        z = pm.Categorical("z", theta[document])
        pm.Categorical("w", phi[period[document], z], observed=corpus.terms)
    return model


def main() -> None:
    rng, logits = np.random.default_rng(1), np.tile(np.kron(5 * np.eye(3), np.ones(10)), (5, 1, 1))
    logits[:, 0, 0] += 0.25 * np.arange(5)
    period = np.arange(400) % 5
    theta = special.softmax(np.outer(period, [0, 0.5, 0]) + rng.normal(0, 1.5, (400, 3)), axis=1)
    p = np.einsum("dk,dkv->dv", theta, special.softmax(logits, axis=-1)[period])
    corpus = wu.Corpus.from_counts(rng.multinomial(100, p), metadata={"period": period})
    model = wu.TopicModel(partial(declare, periods=list(range(5)), background=0.0, n_topics=3))
    fit = model.sample(corpus, tune=200, draws=40, chains=2, random_seed=1, progressbar=False)
    order = fit.phi.to_numpy().reshape(3, 3, 10).sum(axis=2).argmax(axis=0)
    drawn = fit.to_datatree(var_names=["alpha", "phi"]).posterior.isel(topic=order)
    words, alpha = np.log(drawn["phi"].to_numpy()[..., 0, :10]), drawn["alpha"].to_numpy()
    for name, odds, truth in (
        ("The first topic's first term", words[..., 0] - words[..., 1:].mean(axis=-1), 1),
        ("The second topic", alpha[:, :, 1] - alpha[:, :, [0, 2]].mean(axis=2), 2),
    ):
        rise = odds[..., -1] - odds[..., 0]
        print(f"{name} gains {rise.mean():.2f} ± {rise.std():.2f} in log odds; truly {truth}")
        assert abs(rise.mean() - truth) < 3 * rise.std() < truth / 2


if __name__ == "__main__":
    main()
