"""Which check of the quick suite catches which planted bug, and in how many seeds.

python benchmarks/planted_bugs.py --seeds 3
"""

import argparse
import runpy
from pathlib import Path

import numpy as np

import wordurn as wu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    planted = runpy.run_path(str(Path(__file__).parents[1] / "tests/validation/planted.py"))
    print("| bug | suite | enumeration | calibration | coverage | Geweke | recovery |")
    print("| --- " * 7 + "|")
    for bug, description in {None: "none", **planted["BUGS"]}.items():
        sampler = planted["Planted"](bug)
        results = [
            wu.validate(wu.LDA(3), sampler=sampler, random_seed=seed, progressbar=False)
            for seed in seeds
        ]
        verdicts = np.array([[r.verdict, *(check.verdict for check in r.checks)] for r in results])
        caught = (verdicts == "disagree").sum(axis=0)
        print(f"| {description} | {' | '.join(str(n or '') for n in caught)} |", flush=True)


if __name__ == "__main__":
    main()
