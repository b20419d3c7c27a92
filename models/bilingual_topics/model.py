"""Bilingual topics: a document and its translation share their topic proportions."""

import numpy as np
import pymc as pm

import wordurn as wu


def declare(texts, n_pairs, n_topics, alpha=0.5, beta=0.5):
    """`texts` maps a language to each token's pair, each token's term and the number of terms."""
    with pm.Model(coords={"pair": range(n_pairs), "topic": range(n_topics)}) as model:
        theta = pm.Dirichlet("theta", np.full(n_topics, alpha), dims=("pair", "topic"))
        for language, (pair, words, n_terms) in texts.items():
            model.add_coord(f"term_{language}", range(n_terms))
            dims = ("topic", f"term_{language}")
            phi = pm.Dirichlet(f"phi_{language}", np.full(n_terms, beta), dims=dims)
            z = pm.Categorical(f"z_{language}", theta[pair])
            pm.Categorical(f"w_{language}", phi[z], observed=words)
    return model


def main() -> None:
    # One pair: "a b" in English, and one word in French.
    texts = {"en": ([0, 0], [0, 1], 2), "fr": ([0], [0], 3)}
    sampler = wu.collapse(declare(texts, n_pairs=1, n_topics=2))
    print(sampler)
    result = sampler.sample(draws=5000, thin=10, cores=1, random_seed=1, progressbar=False)
    english, french = (result.posterior[name].to_numpy()[..., 0] for name in ("z_en", "z_fr"))
    together, exact = (english == french).mean(), 7 / 10
    print(f'P("a" and the French word share a topic) = {together:.3f}; exactly {exact:.3f}')
    assert abs(together - exact) < 4 * np.sqrt(exact * (1 - exact) / 40_000)


if __name__ == "__main__":
    main()
