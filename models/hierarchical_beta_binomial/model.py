"""Sixty groups with their own rates, which borrow strength through one shared Beta."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_less
from scipy import optimize, stats

import wordurn as wu

ALPHA, BETA = 3, 12


def main() -> None:
    rng = np.random.default_rng(1)
    rates, trials = rng.beta(ALPHA, BETA, 60), rng.integers(5, 40, 60)
    successes = rng.binomial(trials, rates)
    data = {"successes": successes, "trials": trials}

    model = wu.Hierarchical(wu.BetaBinomial)
    shared = model.maximize_evidence(data)
    print(f"The evidence is highest under {shared!r}.")
    search = optimize.fmin(
        lambda logs: -stats.betabinom.logpmf(successes, trials, *np.exp(logs)).sum(),
        [0, 0],
        xtol=1e-7,
        disp=False,
    )
    assert_allclose([shared.alpha, shared.beta], np.exp(search), rtol=1e-5)

    summary = model.summary(data)
    print(summary.head(8))
    mean, sd = summary.loc["mean"]
    assert_array_less(abs(mean - ALPHA / (ALPHA + BETA)), 3 * sd)

    pooled = summary.filter(like="p[", axis=0)["mean"]
    pooled_error, raw_error = (
        np.sqrt(np.mean((x - rates) ** 2)) for x in (pooled, successes / trials)
    )
    print(f"Error in the groups' rates: {pooled_error:.3f} pooled, {raw_error:.3f} one by one.")
    assert pooled_error < raw_error

    run = {"draws": 600, "tune": 200, "chains": 2, "cores": 1, "random_seed": 1}
    result = wu.compare(model, data, **run, progressbar=False)
    print(result)
    assert result.passed


if __name__ == "__main__":
    main()
