"""A coin that is probably fair: a point mass and a flat prior, mixed."""

from numpy.testing import assert_allclose

import wordurn as wu


def main() -> None:
    flips = [1] * 9 + [0]
    fair = wu.BetaBernoulli.from_mean(0.5, strength=float("inf"))
    unknown = wu.BetaBernoulli(alpha=1, beta=1)
    prior = wu.Mixture([fair, unknown], weights=[0.9, 0.1])
    posterior = prior.update(flips)
    print(posterior)
    print(f"The chance that the coin is fair falls from 0.9 to {posterior.weights[0]:.4f}.")

    assert_allclose(wu.bayes_factor(unknown, fair, flips), 1024 / 110)
    assert_allclose(posterior.weights, [495 / 1007, 512 / 1007])
    assert_allclose(posterior.predictive().pmf(1), 495 / 1007 * 1 / 2 + 512 / 1007 * 10 / 12)

    result = wu.compare(prior, flips, cores=1, random_seed=1, progressbar=False)
    print(result)
    assert result.passed


if __name__ == "__main__":
    main()
