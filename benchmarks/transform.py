"""The time that `transform` and tomotopy's `infer` take to come as close to a long run.

    python benchmarks/transform.py --corpora DIR

Each package fits AP and answers for held-out documents, on one core. The error is the total
variation distance of a document's proportions from those of that package's own long run, averaged
over some of the documents. tomotopy answers from its last sweep, so it gains accuracy only when a
script averages several runs.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tomotopy

import wordurn as wu

HELD_OUT, SCORED, SWEEPS = 200, 40, 150

type Answer = Callable[..., np.ndarray]


def ours(train: wu.Corpus, n_topics: int) -> Answer:
    brief = {"init": "random", "tune": SWEEPS, "draws": 40, "thin": 1, "progressbar": False}
    fit = wu.LDA(n_topics, alpha=0.1, beta=0.01).sample(train, cores=1, random_seed=1, **brief)

    def answer(documents: list[list[str]], seed: int, draws: int, sweeps: int) -> np.ndarray:
        options = {"draws": draws, "sweeps": sweeps, "cores": 1, "random_seed": seed}
        return fit.transform(documents, **options).to_numpy()

    return answer


def theirs(train: wu.Corpus, n_topics: int) -> Answer:
    model = tomotopy.LDAModel(k=n_topics, alpha=0.1, eta=0.01, seed=1)
    model.optim_interval = 0
    for document in train.to_tokens():
        model.add_doc(document)
    model.train(SWEEPS, workers=1)

    def answer(documents: list[list[str]], seed: int, runs: int, sweeps: int) -> np.ndarray:
        """`infer` takes no seed. Taken together, documents in another order draw other numbers."""
        rng, found = np.random.default_rng(seed), []
        for _ in range(runs):
            order = rng.permutation(len(documents))
            made = [model.make_doc(documents[i]) for i in order]
            shares = model.infer(made, iterations=sweeps, workers=1, together=True)[0]
            found.append(np.array(shares)[np.argsort(order)])
        return np.mean(found, axis=0)

    return answer


def rows(answer: Answer, new: list[list[str]], efforts: list, longest: tuple) -> Iterator[tuple]:
    truth = answer(new[:SCORED], 0, *longest)
    for effort in efforts:
        began = time.process_time()
        found = answer(new, 1, *effort)
        seconds = time.process_time() - began
        yield *effort, seconds, np.abs(found[:SCORED] - truth).sum(axis=1).mean() / 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpora", type=Path, required=True, help="holds ap/")
    parser.add_argument("--topics", type=int, default=50)
    options = parser.parse_args()
    corpus = wu.read_corpus(options.corpora / "ap/ap.dat")
    train, new = corpus[HELD_OUT:], corpus[:HELD_OUT].to_tokens()
    plans = {
        "wordurn": (ours, [(1, 1), (1, 4), (3, 4), (10, 6)], (120, 12)),
        "tomotopy": (theirs, [(1, 10), (1, 30), (1, 100), (4, 30), (12, 30)], (100, 100)),
    }
    print("| package | `draws`, or runs | sweeps | seconds | error |\n| --- " + "| --: " * 4 + "|")
    for name, (engine, efforts, longest) in plans.items():
        answer = engine(train, options.topics)
        for repeats, sweeps, seconds, error in rows(answer, new, efforts, longest):
            print(f"| {name} | {repeats} | {sweeps} | {seconds:.2f} | {error:.3f} |", flush=True)


if __name__ == "__main__":
    main()
