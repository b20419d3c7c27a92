"""The quick suite, with its calibration, on each kind of model that `wu.collapse` takes.

    python benchmarks/declared_calibration.py [NAME ...]

It covers the worked models, the tests' kinds, and their random models. `step` is
`wu.CollapsedGibbs` beside NUTS.
"""

import argparse
import runpy
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pymc as pm
from scipy import special

import wordurn as wu
from wordurn._validation.calibration import Replicate, rank_check
from wordurn._validation.declared.evaluation import Declared

ROOT = Path(__file__).parents[1]
TEXT = wu.Corpus.from_texts(
    ["Tax bank. War tax.", "War war. Bank.", "Tax war."],
    metadata={"y": [1.0, -0.5, 0.2], "time": [0.2, 0.7, 0.5]},
    min_df=1,
    max_df=1.0,
)
SMALL = {"n_topics": 2, "beta": 0.5}
WORKED = {
    "biterm": (TEXT[1:], SMALL),
    "sentence_lda": (TEXT, SMALL | {"alpha": 0.5}),
    "hidden_markov": (TEXT, SMALL),
    "keyword_topics": (TEXT, SMALL | {"alpha": 0.5, "keywords": {"money": ["tax", "bank"]}}),
    "supervised_lda": (TEXT, SMALL | {"alpha": 0.5}),
    "topics_over_time": (TEXT, SMALL | {"alpha": 0.5}),
    "hdp": (TEXT, SMALL | {"n_topics": 3}),
    "poisson_mixture": ([0, 3, 1, 7, 5], {}),
    "block_model": ([[0, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 1], [0, 1, 1, 0]], {}),
}


def worked(name: str) -> pm.Model:
    data, options = WORKED[name]
    return runpy.run_path(str(ROOT / f"models/{name}/model.py"))["declare"](data, **options)


def models() -> dict[str, Callable[[], pm.Model]]:
    sys.path[0] = str(ROOT / "tests")  # In place of this folder, which has a collapse.py.
    from collapse.random_kinds import random_kind
    from collapse.random_models import random_model
    from collapse.test_cases import NAMES, toy
    from collapse.test_kinds import CASES, declared

    return (
        {name: partial(worked, name) for name in WORKED}
        | {name: partial(toy, name) for name in NAMES}
        | {f"tables_{seed}": partial(random_model, seed) for seed in range(40)}
        | {f"random_{seed}": lambda seed=seed: random_kind(seed)[0] for seed in range(18)}
        | {f"kind_{name}": lambda name=name: declared(name)[0] for name in CASES}
    )


def calibrate_step() -> None:
    from collapse.test_step import NAMES, declare, named, quantities

    with declare() as model:
        nuts = pm.NUTS([model["alpha"]], target_accept=0.95)
        step = pm.step_methods.CompoundStep([wu.CollapsedGibbs(), nuts])
    truth, start, replicates = Declared(model).prior_draws(100, seed=1), model.initial_point(), []
    for number, words in enumerate(truth["w"]):
        pm.set_data({"words": words}, model)
        step.setup_chain(np.random.default_rng(number), 0, 0)
        nuts.step_size = 0.3
        step.stop_tuning()
        point = start
        points = [point := step.step(point)[0] for _ in range(130)][30:]
        alpha, theta, z = (
            np.array([point[name] for point in points])
            for name in ("alpha_log__", "theta_simplex__", "z")
        )
        drawn = quantities(np.exp(alpha), special.softmax(np.dstack([theta, -theta]), axis=-1), z)
        true = quantities(*(truth[name][number] for name in ("alpha", "theta", "z")))
        replicates.append(Replicate(named(true, NAMES), named(drawn[None], NAMES)))
    check = rank_check("Calibration", replicates, seed=1)
    print(f"step: {check.verdict}. {check.reason}", flush=True)


def main() -> None:
    known, tally = models(), Counter()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join([*known, "step"]))
    for name in parser.parse_args().names or [*known, "step"]:
        if name == "step":
            calibrate_step()
            continue
        try:
            result = wu.validate(known[name](), random_seed=1, cores=1, progressbar=False)
        except wu.InputError as error:
            tally["refused"] += 1
            print(f"{name}: refused. {error}", flush=True)
            continue
        tally[result.verdict] += 1
        print(f"{name}: {result.verdict} in {result.seconds:.0f} s", flush=True)
        for check in result.checks:
            if check.verdict != "agree":
                print(f"  {check.name}: {check.reason}", flush=True)
    print(dict(tally))


if __name__ == "__main__":
    main()
