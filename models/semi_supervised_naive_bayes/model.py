"""Naive Bayes in which only some documents have a label."""

import warnings

import numpy as np
import pymc as pm

import wordurn as wu


def declare(document, words, labels, n_classes, n_terms, beta=1.0):
    """`labels` has one entry a document, and -1 where the class is unknown."""
    coords = {"class": range(n_classes), "term": range(n_terms), "document": range(len(labels))}
    with pm.Model(coords=coords) as model, warnings.catch_warnings():
        warnings.simplefilter("ignore", pm.exceptions.ImputationWarning)
        share = pm.Dirichlet("share", np.ones(n_classes), dims="class")
        phi = pm.Dirichlet("phi", np.full(n_terms, beta), dims=("class", "term"))
        y = pm.Categorical("y", share, observed=np.ma.masked_equal(labels, -1), dims="document")
        pm.Categorical("w", phi[y[document]], observed=words)
    return model


def main() -> None:
    # "a a" is in class 0, "b b" in class 1, and a third document, "a a", has no label.
    model = declare([0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 0, 0], [0, 1, -1], n_classes=2, n_terms=2)
    sampler = wu.collapse(model)
    print(sampler)
    result = sampler.sample(draws=1000, cores=1, random_seed=1, progressbar=False)
    first_class, exact = float((result.posterior["y"].sel(document=2) == 0).mean()), 6 / 7
    print(f"P(class 0) = {first_class:.3f}; exactly {exact:.3f}")
    assert abs(first_class - exact) < 4 * np.sqrt(exact * (1 - exact) / 8000)


if __name__ == "__main__":
    main()
