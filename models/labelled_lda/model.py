"""Labelled LDA: a topic for each label, and a document may use only its own labels' topics."""

import numpy as np
import pymc as pm

import wordurn as wu


def declare(document, words, labels, n_terms, alpha=1.0, beta=1.0):
    """`labels` holds a list of label numbers for each document."""
    # A short list repeats its labels to fill the slots, and the copies split the label's alpha.
    # Parts of a Dirichlet add up to a Dirichlet, so the model is unchanged.
    slots = np.array([np.resize(own, max(map(len, labels))) for own in labels])
    copies = (slots[:, :, None] == slots[:, None, :]).sum(axis=2)
    coords = {"document": range(len(labels)), "slot": range(slots.shape[1])}
    with pm.Model(
        coords=coords | {"label": range(slots.max() + 1), "term": range(n_terms)}
    ) as model:
        label = pm.Data("label_in", slots, dims=("document", "slot"))
        theta = pm.Dirichlet("theta", alpha / copies, dims=("document", "slot"))
        phi = pm.Dirichlet("phi", np.full(n_terms, beta), dims=("label", "term"))
        pick = pm.Categorical("pick", theta[document])
        z = pm.Deterministic("z", label[document, pick])
        pm.Categorical("w", phi[z], observed=words)
    return model


def main() -> None:
    # "a a" has label 0, "b" has label 1, and a third document, "a", has both.
    sampler = wu.collapse(declare([0, 0, 1, 2], [0, 0, 1, 0], [[0], [1], [0, 1]], n_terms=2))
    print(sampler)
    result = sampler.sample(draws=1000, cores=1, random_seed=1, progressbar=False)
    first_label, exact = (result.posterior["z"].to_numpy()[..., 3] == 0).mean(), 9 / 13
    print(f"P(the last word comes from label 0) = {first_label:.3f}; exactly {exact:.3f}")
    assert abs(first_label - exact) < 4 * np.sqrt(exact * (1 - exact) / 8000)


if __name__ == "__main__":
    main()
