"""Closed forms of random models against SciPy and NUTS, and the time of a large regression.

python benchmarks/closed_forms.py random --seeds 500
python benchmarks/closed_forms.py nuts --seeds 10
python benchmarks/closed_forms.py regression
"""

import argparse
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pymc as pm

from wordurn import InputError, closed_form, compare

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from closed_form.random_models import conjugate, linear_gaussian


def random(seeds):
    for build in conjugate, linear_gaussian:
        gaps, accepted = [], []
        for seed in seeds:
            model, evidence = build(seed)
            gaps.append(abs(closed_form(model).log_evidence - evidence))
            with suppress(InputError):
                closed_form(build(seed, miss=True)[0])
                accepted.append(seed)
        print(f"{build.__name__}: widest gap {max(gaps):.1e}; near misses accepted: {accepted}")


def nuts(seeds):
    for build in conjugate, linear_gaussian:
        results = (compare(build(seed)[0], random_seed=seed, progressbar=False) for seed in seeds)
        verdicts = Counter((c.name, c.verdict) for result in results for c in result.checks)
        print(build.__name__, *verdicts.items(), sep="\n  ", flush=True)


def regression(_):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100_000, 50))
    y = rng.normal(x @ rng.normal(size=50))
    with pm.Model() as model:
        pm.Normal("y", x @ pm.Normal("b", shape=50), observed=y)
    start = time.perf_counter()
    mean = closed_form(model).distribution("b").mean
    middle = time.perf_counter()
    solved = np.linalg.lstsq(np.vstack([x, np.eye(50)]), np.append(y, np.zeros(50)))[0]
    end = time.perf_counter()
    print(f"{middle - start:.2f} s, and {end - middle:.2f} s for NumPy's least squares")
    print(f"The means differ by at most {np.abs(mean - solved).max():.1e}")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (random, nuts, regression)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--seeds", type=int, default=100)
    arguments = parser.parse_args()
    studies[arguments.study](range(arguments.seeds))
