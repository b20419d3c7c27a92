"""How often the quick suite says "disagree" of a correct sampler.

    python benchmarks/false_alarms.py plain --seeds 0 200   # a user's sampler, which is quickest
    python benchmarks/false_alarms.py gibbs --seeds 0 200   # ours, without the check of PyMC
    python benchmarks/false_alarms.py pymc --seeds 0 200    # NUTS against enumeration

Seeds run from the first number up to the second, so a long run can be split. They take the models
in turn.
"""

import argparse
import runpy
from collections import Counter
from pathlib import Path

import wordurn as wu
from wordurn._validation.check import overall
from wordurn._validation.comparison import compare_draws
from wordurn._validation.lda.case import Gibbs, LdaCase
from wordurn._validation.lda.small import toy
from wordurn._validation.run import ValidationRun

SYMMETRIC = [wu.LDA(3), wu.LDA(5), wu.LDA(2, alpha=1, beta=0.3), wu.LDA(4, alpha=0.05, beta=0.05)]
MODELS = [*SYMMETRIC, wu.LDA(3, alpha=[0.1, 0.4, 1.0], beta=0.2)]


def suite(model, sampler, seed):
    return wu.validate(model, sampler=sampler, random_seed=seed, progressbar=False).checks


def plain(seeds):
    """The sampler in which the tests plant bugs, with none planted."""
    sampler = runpy.run_path(str(Path(__file__).parents[1] / "tests/validation/planted.py"))
    for seed in seeds:
        model = SYMMETRIC[seed % len(SYMMETRIC)]
        yield seed, suite(model, sampler["Planted"](), seed)


def gibbs(seeds):
    """With the whole allowance, where the suite keeps a share of it for PyMC."""
    for seed in seeds:
        yield seed, suite(MODELS[seed % len(MODELS)], Gibbs(), seed)


def pymc(seeds):
    """With the whole allowance, on priors that one short run settles, compiled once."""
    from wordurn._validation.pymc_sampling import PymcSampler

    model, corpus = toy(wu.LDA(3, alpha=0.5, beta=0.5)._priors("abcde"))
    sampler = PymcSampler(model.to_pymc(corpus))
    for seed in seeds:
        result = sampler.sample(draws=300, tune=150, chains=4, random_seed=seed, target_accept=0.95)
        case = LdaCase(model, corpus, ValidationRun(seed))
        yield seed, [compare_draws("PyMC", case.read("PyMC", result), case.exact)]


def main():
    runs = {"plain": plain, "gibbs": gibbs, "pymc": pymc}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sampler", choices=runs)
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 200], metavar=("FIRST", "STOP"))
    options = parser.parse_args()
    tally = Counter()
    for seed, checks in runs[options.sampler](range(*options.seeds)):
        tally[overall(checks)] += 1
        print(f"seed {seed}: {overall(checks)}", flush=True)
        for check in checks:
            if check.verdict != "agree":
                print(f"  {check.name}: {check.reason}", flush=True)
    print(dict(tally))


if __name__ == "__main__":
    main()
