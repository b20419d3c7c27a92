"""From a CSV file of short texts to a report, with each step's time and memory.

    python benchmarks/scale.py 100000 --short

The texts are simulated: 12 words each, from 100 topics over 30,000 words with Zipf's frequencies.
Alpha and beta are fixed, since a few sweeps cannot learn them. Time is CPU seconds on one core.
Memory is the step's peak, of what the system cannot take back and, in the last column, with the
pages of mapped files too. A small corpus goes through first, so that no timed step compiles.
"""

import argparse
import gc
import os
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import wordurn as wu
from wordurn._engine import bulk

TOPICS, WORDS, LENGTH = 100, 30_000, 12
SHORT = {"init": "random", "tune": 10, "draws": 4, "thin": 1}


def write_texts(path: Path, n_documents: int) -> None:
    rng = np.random.default_rng(0)
    frequencies = 1 / (np.arange(WORDS) + 50)
    topics = rng.dirichlet(500 * frequencies / frequencies.sum(), TOPICS)
    # A document mixes three topics, unevenly.
    own = rng.integers(TOPICS, size=(n_documents, 3))
    z = np.take_along_axis(own, rng.choice(3, (n_documents, LENGTH), p=[0.6, 0.25, 0.15]), 1)
    terms = np.empty(z.shape, np.int32)
    for topic, chances in enumerate(topics):
        terms[z == topic] = rng.choice(WORDS, np.count_nonzero(z == topic), p=chances)
    words = np.array(["q" + str(n).translate(str.maketrans("0123456789", "abcdefghij"))
                      for n in range(WORDS)], object)  # fmt: skip
    texts = [" ".join(row) for row in words[terms]]
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=n_documents), "D")
    party = rng.choice(["red", "green", "blue"], n_documents)
    pd.DataFrame({"day": days, "party": party, "text": texts}).to_csv(path, index=False)


@contextmanager
def measured(name: str, rows: list[tuple[str, float, float, float]]):
    gc.collect()
    done, peak, process = threading.Event(), np.zeros(2), psutil.Process()

    def watch() -> None:
        while True:
            last, memory = done.wait(0.05), process.memory_info()
            np.maximum(peak, [memory.rss - getattr(memory, "shared", 0), memory.rss], out=peak)
            if last:
                return

    watcher, began = threading.Thread(target=watch), time.process_time()
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    rows.append((name, time.process_time() - began, *peak / 1e9))


def run(n_documents: int, sampling: dict, format: str) -> tuple[list, str]:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_texts(folder / "texts.csv", n_documents)
        with measured("read_corpus", rows):
            corpus = wu.read_corpus(folder / "texts.csv")
        with measured("sample", rows):
            fit = wu.LDA(TOPICS, alpha=0.1, beta=0.01).sample(
                corpus, random_seed=1, progressbar=False, **sampling
            )
        steps = {
            "topics": fit.topics,
            "diagnostics": fit.diagnostics,
            "one document": lambda: fit.document_topics(n_documents - 1),
            "save": lambda: fit.save(folder / "fit.nc"),
            "export": lambda: fit.export(folder / "tables", format=format),
            "report": lambda: fit.report(folder / "page.html"),
            "load": lambda: wu.load(folder / "fit.nc"),
        }
        for step, action in steps.items():
            with measured(step, rows):
                action()
        size, draws = (folder / "fit.nc").stat().st_size, len(fit._posterior.trace.packed)
        tables = sum(path.stat().st_size for path in (folder / "tables").iterdir())
    return rows, (
        f"{corpus.n_documents:,} documents, {corpus.n_terms:,} terms, {fit.n_chains} chains of "
        f"{fit.n_draws} draws. The draws take {draws / 1e6:,.0f} MB in memory, the whole file "
        f"{size / 1e6:,.0f} MB, and the tables {tables / 1e6:,.0f} MB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("documents", type=int, nargs="+")
    parser.add_argument("--short", action="store_true", help=f"Sample with {SHORT}.")
    parser.add_argument("--format", default="csv", help="Of the export: csv or parquet.")
    options = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    usual, bulk.SMALLEST_AS_SERIES = bulk.SMALLEST_AS_SERIES, 0
    run(900, SHORT if options.short else SHORT | {"init": "search", "chains": 1}, options.format)
    bulk.SMALLEST_AS_SERIES = usual
    for n_documents in options.documents:
        rows, facts = run(n_documents, SHORT if options.short else {}, options.format)
        print(f"{facts}\n\n| step | seconds | GB | GB with mapped files |\n{'| --- ' * 4}|")
        for name, seconds, own, mapped in rows:
            print(f"| {name} | {seconds:.2f} | {own:.2f} | {mapped:.2f} |")
        seconds = {name: seconds for name, seconds, *_ in rows}
        after = sum(seconds[name] for name in ("topics", "diagnostics", "save", "export", "report"))
        print(f"\nWhat follows takes {after / seconds['sample']:.0%} of sampling.\n", flush=True)


if __name__ == "__main__":
    main()
