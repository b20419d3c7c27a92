"""The Dawid-Skene model: true classes, seen through raters who each have a confusion matrix."""

import numpy as np
import pymc as pm

import wordurn as wu


def declare(item, rater, ratings, n_classes, right=3.0, wrong=1.0):
    """The three arrays have one entry a rating. `right` above `wrong` keeps the classes apart."""
    coords = {"item": range(max(item) + 1), "rater": range(max(rater) + 1)}
    with pm.Model(coords=coords | {"class": range(n_classes), "said": range(n_classes)}) as model:
        share = pm.Dirichlet("share", np.ones(n_classes), dims="class")
        prior = np.where(np.eye(n_classes), right, wrong)
        confusion = pm.Dirichlet("confusion", prior, dims=("rater", "class", "said"))
        truth = pm.Categorical("truth", share, dims="item")
        pm.Categorical("rating", confusion[rater, truth[item]], observed=ratings)
    return model


def main() -> None:
    # One item. Rater 0 says class 0 twice, and rater 1 says class 1.
    sampler = wu.collapse(declare([0, 0, 0], [0, 0, 1], [0, 0, 1], n_classes=2))
    print(sampler)
    result = sampler.sample(draws=5000, cores=1, random_seed=1, progressbar=False)
    first_class, exact = float((result.posterior["truth"] == 0).mean()), 2 / 3
    print(f"P(class 0) = {first_class:.3f}; exactly {exact:.3f}")
    assert abs(first_class - exact) < 4 * np.sqrt(exact * (1 - exact) / 40_000)


if __name__ == "__main__":
    main()
