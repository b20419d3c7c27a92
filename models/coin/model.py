"""One coin: three estimates of its bias, and PyMC's check on the posterior."""

from numpy.testing import assert_allclose

import wordurn as wu


def main() -> None:
    flips = [1] * 12 + [0] * 8
    prior = wu.BetaBernoulli(alpha=5, beta=5)
    posterior = prior.update(flips)
    print(posterior)

    # Each belief predicts the next flip by its own estimate, but not the next two.
    beliefs = {
        "ML": prior.at(prior.mle(flips)),
        "MAP": prior.at(prior.map(flips)),
        "posterior": posterior,
    }
    one = [belief.predictive().pmf(1) for belief in beliefs.values()]
    two = [belief.predictive(trials=2).pmf(2) for belief in beliefs.values()]
    for name, head, heads in zip(beliefs, one, two, strict=True):
        print(f"{name:>9}: a head {head:.4f}, two heads {heads:.4f}")
    assert_allclose(one, [12 / 20, 16 / 28, 17 / 30])
    assert_allclose(two, [(12 / 20) ** 2, (16 / 28) ** 2, 17 / 30 * 18 / 31])
    assert_allclose(posterior.var(), 17 * 13 / (30**2 * 31))

    result = wu.compare(prior, flips, cores=1, random_seed=1, progressbar=False)
    print(result)
    assert result.passed


if __name__ == "__main__":
    main()
