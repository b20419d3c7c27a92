"""The thorough suite, for every built-in model or for those named.

python benchmarks/thorough_suite.py [NAME ...]
"""

import argparse

import wordurn as wu

MODELS = {
    "lda": wu.LDA(20, alpha=0.1, beta=0.01),
    "beta-bernoulli": wu.BetaBernoulli(5, 5),
    "beta-binomial": wu.BetaBinomial(2, 3.5),
    "beta-geometric": wu.BetaGeometric(2, 3.5),
    "beta-negative-binomial": wu.BetaNegativeBinomial(2, 3.5, successes=3),
    "dirichlet-categorical": wu.DirichletCategorical([2, 3.5, 1]),
    "dirichlet-multinomial": wu.DirichletMultinomial([2, 3.5, 1]),
    "gamma-exponential": wu.GammaExponential(2.5, 1.5),
    "gamma-poisson": wu.GammaPoisson(2.5, 1.5),
    "normal-known-variance": wu.NormalKnownVariance(1, 2, noise_sigma=0.7),
    "normal-inverse-gamma": wu.NormalInverseGamma(1, 1.5, 4.5, 2.5),
    "mixture": wu.Mixture([wu.BetaBernoulli(20, 20), wu.BetaBernoulli(1, 1)], [0.7, 0.3]),
    "hierarchical-beta-binomial": wu.Hierarchical(wu.BetaBinomial),
    "hierarchical-dirichlet-multinomial": wu.Hierarchical(wu.DirichletMultinomial),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MODELS))
    for name in parser.parse_args().names or MODELS:
        result = wu.validate(MODELS[name], size="thorough", random_seed=1, progressbar=False)
        print(f"{name}: {result.verdict} in {result.seconds:.0f} s", flush=True)
        if not result.passed:
            print(result, flush=True)


if __name__ == "__main__":
    main()
