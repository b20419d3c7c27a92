"""A long run of the tests' fuzzers of formulas and of saved fits. It stops at the first finding.

python benchmarks/fuzz_formulas.py --formulas 100000 --files 2000
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[1] / "tests")  # This folder has an effects.py.
    from effects import fuzzing

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formulas", type=int, default=100_000)
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=2)
    options = parser.parse_args()
    rng = np.random.default_rng(options.seed)
    print("formulas", dict(fuzzing.fuzz_formulas(rng, options.formulas)))
    with tempfile.TemporaryDirectory() as folder:
        print("files", dict(fuzzing.fuzz_saved_fits(rng, options.files, Path(folder))))
