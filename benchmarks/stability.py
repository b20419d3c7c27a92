"""Whether another seed finds the same topics: the tables of docs/search.md.

    python benchmarks/stability.py --corpora DIR --results DIR [--engines NAME ...]

The corpora and each fit are saved under --results and not made again, so the work can be done in
parts. The tables then cover whatever is there. Everything runs on one core, and time is CPU time.
The engine "released" is this script run with release 0.1.0 on the PYTHONPATH, "longer" searches
four times as long, and "race" times single chains.
"""

import argparse
import itertools
import time
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from speed import engines
from threadpoolctl import threadpool_limits

import wordurn as wu

FILES = {
    "KOS": "kos/docword.kos.txt",
    "AP": "ap/ap.dat",
    "NIPS": "nips/docword.nips-min21.txt.gz",
    "Chinese": "chinese/csl_abstracts.csv",
}
CORPORA = [*FILES, "Union"]
OURS = {"wordurn": {}, "released": {}, "longer": {"search_effort": 4}}
QUIET = {"cores": 1, "progressbar": False}
HELD_OUT = 10  # One document in so many.
FOUND_AGAIN = 0.85
RACE_SWEEPS = 10, 30, 60, 100, 200, 400, 800

type Result = dict[str, Any]


class Data(NamedTuple):
    training: wu.Corpus
    test: wu.Corpus


def read(folder: Path, name: str) -> wu.Corpus:
    if name != "Union":
        return wu.read_corpus(folder / FILES[name])
    from wordurn._cli.demo import addresses

    return addresses()


@cache
def load(folder: Path, results: Path, name: str) -> Data:
    """The counts are saved, so that every engine and release sees the same tokens."""
    path = results / f"{name}.npz"
    if not path.exists():
        corpus = read(folder, name)
        sparse.save_npz(path, corpus.to_counts()[np.flatnonzero(corpus.lengths)])
    counts = sparse.load_npz(path)
    held_out = np.random.default_rng(0).permutation(counts.shape[0]) % HELD_OUT == 0
    known = np.flatnonzero(counts[~held_out].sum(axis=0))
    counts, vocabulary = counts[:, known], [f"w{term}" for term in known]
    parts = counts[~held_out], counts[held_out]
    return Data(*(wu.Corpus.from_counts(part, vocabulary=vocabulary) for part in parts))


def reordered(corpus: wu.Corpus, seed: int) -> tuple[wu.Corpus, np.ndarray]:
    """The documents and the terms in another order, and the new place of each term."""
    rng = np.random.default_rng(seed)
    documents, terms = rng.permutation(corpus.n_documents), rng.permutation(corpus.n_terms)
    counts = corpus.to_counts()[documents][:, terms].sorted_indices()
    vocabulary = np.array(corpus.vocabulary)[terms].tolist()
    return wu.Corpus.from_counts(counts, vocabulary=vocabulary), np.argsort(terms)


def compile_for(corpus: wu.Corpus, n_topics: int, **options: Any) -> None:
    """Which code runs depends on whether there are more documents than terms."""
    counts = corpus.to_counts()
    small = counts[:1000, :500] if corpus.n_documents > corpus.n_terms else counts[:50]
    options |= {"draws": 2, "tune": 10, "thin": 1, **QUIET}
    wu.LDA(n_topics).sample(wu.Corpus.from_counts(small), **options).phi.to_numpy()


def our_fit(engine: str, corpus: wu.Corpus, test: wu.Corpus, n_topics: int, seed: int) -> Result:
    compile_for(corpus, n_topics, **{} if engine == "released" else {"init": "search"})
    start = time.process_time()
    fit = wu.LDA(n_topics).sample(corpus, random_seed=seed, **QUIET, **OURS[engine])
    result = {"phi": fit.phi.to_numpy(), "seconds": time.process_time() - start}
    result["log joint"] = fit._posterior.log_joint[:, -1].mean() / corpus.n_tokens
    if seed == 1:  # It is slow, and varies little.
        result["perplexity"] = float(fit.perplexity(test, cores=1))
    if engine != "released":
        result["reliable"] = fit.topics()["reliable"].to_numpy(bool)
    return result


def peer_fit(peer: str, corpus: wu.Corpus, n_topics: int, seed: int) -> Result:
    """A peer reports the topics of its one chain's last state."""
    seconds, (z,) = engines.PEERS[peer](corpus, n_topics, 1000, seed)
    counts = np.full((n_topics, corpus.n_terms), engines.BETA)
    np.add.at(counts, (z, corpus.terms), 1)
    return {
        "phi": counts / counts.sum(axis=1, keepdims=True),
        "seconds": seconds,
        "log joint": engines.log_joint(corpus, z, n_topics),
    }


def race(corpus: wu.Corpus, n_topics: int, seed: int, target: float) -> Result:
    """A whole call for one chain, search included, with ever more sweeps until it has `target`."""
    options = {"chains": 1, "random_seed": seed, "store_assignments": True}
    compile_for(corpus, n_topics, init="search", **options)
    for sweeps in RACE_SWEEPS:
        start = time.process_time()
        fit = wu.LDA(n_topics).sample(corpus, tune=sweeps - 1, draws=1, thin=1, **options, **QUIET)
        seconds = time.process_time() - start
        z = fit.to_datatree(var_names=["z"])["posterior/z"].to_numpy()[0, 0]
        if engines.log_joint(corpus, z, n_topics) >= target:
            return {"seconds": seconds, "sweeps": sweeps}
    return {"seconds": np.inf, "sweeps": np.inf}


def run(
    engine: str, data: Data, n_topics: int, seed: int, known: dict[str, list[Result]]
) -> Result:
    corpus, places = reordered(data.training, seed)
    if engine == "race":
        return race(corpus, n_topics, seed, mean(known[fastest_peer(known)], "log joint"))
    if engine in OURS:
        result = our_fit(engine, corpus, data.test, n_topics, seed)
    else:
        result = peer_fit(engine, corpus, n_topics, seed)
    phi = result["phi"][:, places]
    top = np.array(data.training.vocabulary)[np.argsort(-phi, axis=1)[:, :10]].tolist()
    return result | {"phi": phi.astype("f4"), "NPMI": wu.coherence(top, data.training).mean()}


def saved(results: Path, name: str, n_topics: int) -> dict[str, list[Result]]:
    """Each engine's fits."""
    fits: dict[str, list[Result]] = {}
    for path in sorted(results.glob(f"{name}-{n_topics}-*.npz")):
        fits.setdefault(path.stem.split("-")[2], []).append(dict(np.load(path)))
    return fits


def mean(fits: list[Result], figure: str) -> float:
    return float(pd.Series([float(fit.get(figure, np.nan)) for fit in fits]).mean())


def fastest_peer(known: dict[str, list[Result]]) -> str:
    return min(known.keys() & engines.PEERS, key=lambda peer: mean(known[peer], "seconds"))


def summary(fits: list[Result]) -> Result:
    """A reliable topic is looked for in the table of each other seed."""
    matched, found = [], []
    for one, other in itertools.permutations(fits, 2):
        overlaps = np.sqrt(one["phi"]) @ np.sqrt(other["phi"]).T
        matched.append(overlaps[linear_sum_assignment(-overlaps)].mean())
        if "reliable" in one:
            found.extend(overlaps.max(axis=1)[one["reliable"]] >= FOUND_AGAIN)
    row = {"seeds": len(fits), "overlap": pd.Series(matched).mean()}
    row["reliable"] = pd.Series([fit["reliable"].sum() for fit in fits if "reliable" in fit]).mean()
    row["found again"] = pd.Series(found).mean()
    return row | {name: mean(fits, name) for name in ("NPMI", "log joint", "perplexity", "seconds")}


def print_tables(results: Path, cells: list[tuple[int, str]]) -> None:
    rows, races = {}, {}
    for n_topics, name in cells:
        known = saved(results, name, n_topics)
        if runs := known.pop("race", None):
            peer = fastest_peer(known)
            seconds = np.array([run["seconds"] for run in runs])
            races[name, n_topics] = {
                "peer": peer,
                "its seconds": mean(known[peer], "seconds"),
                "our sweeps": [float(run["sweeps"]) for run in runs],
                "our share of its time": (seconds / mean(known[peer], "seconds")).round(2).tolist(),
            }
        rows |= {(name, n_topics, engine): summary(fits) for engine, fits in known.items()}
    for table in rows, races:
        print(pd.DataFrame.from_dict(table, orient="index").round(4).to_string(), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--engines", nargs="*", default=[], choices=[*OURS, *engines.PEERS, "race"])
    parser.add_argument("--only", nargs="+", choices=CORPORA, default=CORPORA)
    parser.add_argument("--topics", nargs="+", type=int, default=[20, 40])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    cells = list(itertools.product(options.topics, options.only))
    for (n_topics, name), seed, engine in itertools.product(cells, options.seeds, options.engines):
        path = options.results / f"{name}-{n_topics}-{engine}-{seed}.npz"
        if not path.exists():
            data = load(options.corpora, options.results, name)
            with threadpool_limits(1):
                result = run(engine, data, n_topics, seed, saved(options.results, name, n_topics))
            np.savez(path, **result)
    print_tables(options.results, cells)


if __name__ == "__main__":
    main()
