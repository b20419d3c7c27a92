"""The structural topic model: covariates move how much a topic is used, and how it is worded."""

from functools import partial

import numpy as np
import pymc as pm
from scipy import special

import wordurn as wu


def declare(corpus, prevalence, content, groups, background, n_topics=20, scale=1.0):
    """`prevalence` names numeric columns on a scale near 1, and `content` one that holds `groups`.

    `background` is the logarithm of each term's frequency in the fitted corpus, and `scale` a
    topic's typical deviation from it.
    """
    x = corpus.metadata[prevalence].assign(intercept=1.0)
    group = np.array(list(map(groups.index, corpus.metadata[content])))
    coords = {"document": corpus.ids, "topic": range(n_topics), "term": corpus.vocabulary}
    with pm.Model(coords=coords | {"covariate": x.columns, content: groups}) as model:
        gamma = pm.Normal("gamma", 0, 1, dims=("covariate", "topic"))
        factor, _, _ = pm.LKJCholeskyCov("cov", n=n_topics, eta=2, sd_dist=pm.Gamma.dist(2, 1))
        eta = pm.MvNormal("eta", x.to_numpy() @ gamma, chol=factor, dims=("document", "topic"))
        theta = pm.Deterministic("theta", pm.math.softmax(eta, axis=-1), dims=("document", "topic"))
        of_topic = pm.Laplace("kappa_topic", 0, scale, dims=("topic", "term"))
        of_group = pm.Laplace("kappa_group", 0, 0.2, dims=(content, "term"))
        of_both = pm.Laplace("kappa_both", 0, 0.2, dims=(content, "topic", "term"))
        logits = background + of_topic + of_group[:, None] + of_both
        phi = pm.Deterministic(
            "phi", pm.math.softmax(logits, axis=-1), dims=(content, "topic", "term")
        )
        document = corpus.token_documents()
        z = pm.Categorical("z", theta[document])
        pm.Categorical("w", phi[group[document], z], observed=corpus.terms)
    return model


def main() -> None:
    rng, logits = np.random.default_rng(1), np.tile(np.kron(5 * np.eye(3), np.ones(10)), (2, 1, 1))
    logits[1, 0, 0] += 1
    x, party = rng.normal(size=400), rng.integers(2, size=400)
    theta = special.softmax(np.outer(x, [1, 0, 0]) + rng.normal(size=(400, 3)), axis=1)
    p = np.einsum("dk,dkv->dv", theta, special.softmax(logits, axis=-1)[party])
    corpus = wu.Corpus.from_counts(rng.multinomial(60, p), metadata={"x": x, "party": party})
    given = {"prevalence": ["x"], "content": "party", "groups": [0, 1], "background": 0.0}
    model = wu.TopicModel(partial(declare, **given, n_topics=3, scale=4.0))
    fit = model.sample(corpus, tune=200, draws=40, chains=2, random_seed=1, progressbar=False)
    first, *others = fit.phi.to_numpy().reshape(3, 3, 10).sum(axis=2).argmax(axis=0)
    drawn = fit.to_datatree(var_names=["gamma", "phi"]).posterior
    slopes = drawn["gamma"].sel(covariate="x").to_numpy()
    words = np.log(drawn["phi"].to_numpy()[..., first, :10])
    odds = words[..., 0] - words[..., 1:].mean(axis=-1)
    for name, found in (
        ("x raises the first topic's log odds", slopes[..., first] - slopes[..., others].mean(-1)),
        ("The second party raises its first term's", odds[..., 1] - odds[..., 0]),
    ):
        print(f"{name} by {found.mean():.2f} ± {found.std():.2f}; truly 1")
        assert abs(found.mean() - 1) < 3 * found.std() < 0.4


if __name__ == "__main__":
    main()
