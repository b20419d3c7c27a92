"""Which check of the quick suite catches which planted bug.

python benchmarks/planted_bugs.py [--seed N]
"""

import argparse
import runpy
from pathlib import Path

import wordurn as wu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", metavar="BUG")
    options = parser.parse_args()
    planted = runpy.run_path(str(Path(__file__).parents[1] / "tests/validation/planted.py"))
    print("| bug | verdict | seconds | checks that disagree |\n| --- | --- | --: | --- |")
    for bug, description in {None: "none", **planted["BUGS_OF_SIZE"], **planted["BUGS"]}.items():
        if options.only and bug not in options.only:
            continue
        sampler = planted["Planted"](bug)
        model = wu.LDA(3, alpha=0.1, beta=0.01)
        result = wu.validate(model, sampler=sampler, random_seed=options.seed, progressbar=False)
        failed = "; ".join(check.name for check in result.checks if check.verdict == "disagree")
        print(f"| {description} | {result.verdict} | {result.seconds:.0f} | {failed} |", flush=True)


if __name__ == "__main__":
    main()
