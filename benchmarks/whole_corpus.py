"""The checks of a whole corpus, on real text: their power, cost and false alarms.

    python benchmarks/whole_corpus.py power --corpora DIR    # or cost, for the right priors alone
    python benchmarks/whole_corpus.py settled --corpora DIR --seeds 0 100
    python benchmarks/whole_corpus.py creeping --corpora DIR --seeds 0 100
    python benchmarks/whole_corpus.py creeping --corpora DIR --seeds 0 12 --documents 0 --topics 20

For false alarms, each seed takes its own documents from KOS or AP, in turn; 0 takes them all.
"""

import argparse
import itertools
import time
from collections import Counter
from pathlib import Path

import numpy as np

import wordurn as wu

FILES = {"KOS": "kos/docword.kos.txt", "AP": "ap/ap.dat"}
QUIET = {"cores": 1, "progressbar": False}
WRONG = [{"alpha": 0.09}, {"alpha": 0.11}, {"beta": 0.009}, {"beta": 0.011}]
# Tuning sweeps and thinning. From a random start, the short ones are far from settled.
PRIORS = {"alpha": 0.1, "beta": 0.01}
SCHEDULES = {
    "settled": [(300, 1), (300, 5)],
    "creeping": list(itertools.product([0, 5, 15, 50], [1, 4])),
}


def widest_gap(result):
    return max(check.table["z"].abs().max() for check in result.checks)


def power(corpora, options):
    print("| corpus | judged with | verdict | widest gap | CPU s | of the fit's |")
    for name, corpus in corpora.items():
        small = wu.LDA(20, **PRIORS).sample(corpus[:50], tune=1, draws=3, random_seed=0, **QUIET)
        wu.validate(small, **QUIET)  # Compile.
        start = time.process_time()
        fit = wu.LDA(20, **PRIORS).sample(corpus, random_seed=1, **QUIET)
        fitting = time.process_time() - start
        for priors in [None, *WRONG * (options.study == "power")]:
            start = time.process_time()
            if priors is None:
                result = wu.validate(fit, random_seed=1, **QUIET)
            else:
                wrong = wu.LDA(20, **PRIORS | priors)
                result = wu.compare(wrong, corpus, posterior=fit, random_seed=1, **QUIET)
            seconds = time.process_time() - start
            row = f"{name} | {priors or 'its own'} | {result.verdict} | {widest_gap(result):.1f}"
            print(f"| {row} | {seconds:.1f} | {seconds / fitting:.0%} |", flush=True)


def false_alarms(corpora, options):
    runs = list(itertools.product(SCHEDULES[options.study], [False, True], corpora))
    tally = Counter()
    for seed in range(*options.seeds):
        (tune, thin), stored, name = runs[7 * seed % len(runs)]
        order = np.random.default_rng(seed).permutation(corpora[name].n_documents)
        corpus = corpora[name][np.sort(order[: options.documents or None])]
        schedule = {"tune": tune, "thin": thin, "store_assignments": stored, "init": options.init}
        fit = wu.LDA(options.topics, **PRIORS).sample(
            corpus, chains=4, draws=6, random_seed=seed, **schedule, **QUIET
        )
        result = wu.validate(fit, random_seed=seed, **QUIET)
        tally[result.verdict] += 1
        print(seed, name, schedule, result.verdict, f"{widest_gap(result):.1f}", flush=True)
        if result.verdict == "disagree":
            print(*(check.reason for check in result.checks), sep="\n")
    print(dict(tally))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["power", "cost", *SCHEDULES])
    parser.add_argument("--corpora", type=Path, required=True)
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 100], metavar=("FIRST", "STOP"))
    parser.add_argument("--documents", type=int, default=300)
    parser.add_argument("--topics", type=int, default=10)
    parser.add_argument("--init", choices=["search", "random"], default="search")
    options = parser.parse_args()
    corpora = {name: wu.read_corpus(options.corpora / file) for name, file in FILES.items()}
    (false_alarms if options.study in SCHEDULES else power)(corpora, options)


if __name__ == "__main__":
    main()
