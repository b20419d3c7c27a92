"""A corpus on local Dask workers: memory, time and traffic as it grows, and the gain of a worker.

    python benchmarks/shards.py growth 10 100        # millions of tokens
    python benchmarks/shards.py workers 10
    python benchmarks/shards.py perplexity --corpora DIR
    python benchmarks/shards.py kills 1

The texts are simulated: 200 words each, from 20 topics over 20,000 words with Zipf's frequencies,
in Parquet parts of a million words. Each measurement has a client and a scheduler in processes of
their own, and workers of one thread. Memory is what the system cannot take back.
"""

import argparse
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster

import wordurn as wu
from wordurn._engine.placement import LocalChains

TOPICS, WORDS, LENGTH, PART = 20, 20_000, 200, 5_000
RUN = {"init": "random", "draws": 2, "thin": 1, "random_seed": 1, "progressbar": False}


def write_parts(folder: Path, count: int) -> None:
    rng, frequencies = np.random.default_rng(0), 1 / (np.arange(WORDS) + 50)
    topics = rng.dirichlet(2000 * frequencies / frequencies.sum(), TOPICS)
    urns = np.array([rng.choice(WORDS, 2**18, p=chances) for chances in topics])
    letters = str.maketrans("0123456789", "abcdefghij")
    words = np.array([f"q{number}".translate(letters) for number in range(WORDS)], object)
    for part in range(count):
        own = rng.integers(TOPICS, size=(PART, 3))  # A document mixes three topics, unevenly.
        z = np.take_along_axis(own, rng.choice(3, (PART, LENGTH), p=[0.6, 0.25, 0.15]), 1)
        texts = [*map(" ".join, words[urns[z, rng.integers(2**18, size=z.shape)]])]
        table = pd.DataFrame({"party": rng.choice(["red", "blue"], PART), "text": texts})
        table.to_parquet(folder / f"{part:05}.parquet")


@contextmanager
def peaks(processes: list[psutil.Process]):
    done, peak = threading.Event(), np.zeros(len(processes))

    def watch() -> None:
        while not done.wait(0.1):
            now = [(memory := each.memory_info()).rss - memory.shared for each in processes]
            np.maximum(peak, np.array(now) / 1e6, out=peak)

    (watcher := threading.Thread(target=watch)).start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def bytes_sent(dask_worker) -> int:
    return dask_worker.transfer_outgoing_bytes_total


def measure(address: str, folder: Path, chains: int, sweeps: int) -> dict[str, float]:
    """The sweeps are timed apart from the start, and with them all the data that workers send."""
    marks, advance = [], LocalChains.advance

    def marked(self, sweep, stop):
        recorded = advance(self, sweep, stop)
        sent = sum(client.run(bytes_sent).values())
        marks.append(
            (stop, time.perf_counter(), sent, sum(sum(w.cpu_times()[:2]) for w in workers))
        )
        return recorded

    with Client(address) as client:
        workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
        first = wu.read_corpus(folder / "00000.parquet", client=client)
        wu.LDA(TOPICS).sample(first, chains=2, tune=2, **RUN).topics()  # Load the compiled code.
        del first
        LocalChains.advance = marked
        with peaks([psutil.Process(), *workers]) as peak:
            began = time.perf_counter()
            corpus = wu.read_corpus(folder, client=client)
            reading = time.perf_counter() - began
            wu.LDA(TOPICS).sample(corpus, chains=chains, tune=sweeps - 2, **RUN).topics()
    done, seconds, sent, cpu = np.subtract(marks[-1], marks[0])
    return {
        "tokens": corpus.n_tokens,
        "workers": len(workers),
        "reading, s": reading,
        "a chain's sweep, s": seconds / done / chains,
        "workers' CPU, ns a token": cpu / done / chains / corpus.n_tokens * 1e9,
        "MB sent a chain's sweep": sent / done / chains / 1e6,
        "client, MB": peak[0],
        "workers, MB": peak[1:].sum(),
    }


def cluster(n_workers: int) -> LocalCluster:
    quiet = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    return LocalCluster(n_workers=n_workers, threads_per_worker=1, **quiet)


def perplexity(corpora: Path, chains: int) -> dict[str, float]:
    """Default fits of 20 topics to nine tenths of NIPS, scored on the rest."""
    documents = wu.read_corpus(corpora / "nips/docword.nips-min21.txt.gz").to_tokens()
    training = pd.DataFrame({"tokens": [own for n, own in enumerate(documents) if n % 10]})
    options = {"chains": chains, "random_seed": 1, "progressbar": False}
    with tempfile.TemporaryDirectory() as folder, cluster(2) as workers, Client(workers) as client:
        for first in range(0, len(training), 350):
            training[first : first + 350].to_parquet(f"{folder}/{first:05}.parquet", index=False)
        sources = wu.read_corpus(folder, client=client), wu.read_corpus(folder)
        fits = [wu.LDA(TOPICS).sample(corpus, **options) for corpus in sources]
    sharded, local = (fit.perplexity(documents[::10]) for fit in fits)
    seconds = {f"{fit.kernel}, s": fit._posterior.trace.seconds for fit in fits}
    return {"sharded": sharded, "local": local, **sharded.difference(local), **seconds}


def kills(folder: Path, chains: int, sweeps: int) -> dict[str, float]:
    """The command runs unbroken, and then with it or a worker killed at random moments."""
    rng, killed = np.random.default_rng(), {"workers killed": 0, "clients killed": 0}
    with tempfile.TemporaryDirectory() as scratch, cluster(2) as workers, Client(workers) as client:

        def start(name: str) -> subprocess.Popen:
            options = f"--topics {TOPICS} --chains {chains} --tune {sweeps} --draws {sweeps}"
            options += f" --thin 1 --init random --seed 1 --out {name}.nc --checkpoint {name}"
            options += f" --checkpoint-every 2 --scheduler {workers.scheduler_address}"
            command = [sys.executable, "-m", "wordurn", "fit", folder, *options.split()]
            return subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL)

        def last_saved() -> set[Path]:
            return set(Path(scratch).glob("broken/shards-*"))

        start("unbroken").wait()
        run = start("broken")
        while True:
            before = last_saved()
            while last_saved() == before and run.poll() is None:  # It makes some progress.
                time.sleep(0.1)
            time.sleep(rng.uniform(0, 4))
            if run.poll() is not None:
                assert run.returncode == 0, "The command failed."
                break
            if killed["workers killed"] <= killed["clients killed"]:
                client.wait_for_workers(2)
                os.kill(rng.choice([*client.run(os.getpid).values()]), signal.SIGKILL)
                killed["workers killed"] += 1
            else:
                run.kill()
                run.wait()
                run = start("broken")
                killed["clients killed"] += 1
        one, other = (wu.load(f"{scratch}/{name}.nc") for name in ("unbroken", "broken"))
        same = one.to_datatree()["posterior"].equals(other.to_datatree()["posterior"])
    return {**killed, "same draws": same}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", choices=["growth", "workers", "perplexity", "kills"])
    parser.add_argument("millions", type=int, nargs="*")
    parser.add_argument("--corpora", type=Path, help="holds nips/")
    parser.add_argument("--chains", type=int, default=2)
    parser.add_argument("--sweeps", type=int, default=6)
    options = parser.parse_args()
    if options.study == "perplexity":
        print(pd.Series(perplexity(options.corpora, options.chains)).to_string())
    for millions in options.millions:
        with tempfile.TemporaryDirectory() as folder:
            write_parts(Path(folder), millions)
            if options.study == "kills":
                print(kills(Path(folder), options.chains, options.sweeps))
                continue
            for n_workers in (1, 2) if options.study == "workers" else (2,):
                apart = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
                with cluster(n_workers) as workers, apart:
                    given = workers.scheduler_address, Path(folder), options.chains, options.sweeps
                    row = apart.submit(measure, *given).result()
                print(pd.Series(row).to_json(double_precision=3), flush=True)


if __name__ == "__main__":
    main()
