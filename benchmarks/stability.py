"""Whether a default fit has settled, repeats and is quick: the table of docs/search.md.

    python benchmarks/stability.py --corpora DIR --results DIR [--runs NAME ...]

Each run is saved under --results and not made again, so the work can be done in parts, and the
table covers whatever is there. Everything runs on one core, and time is CPU time. "long" is an
independent fit with ten times the sweeps, and "race" is a default fit that is timed, and then one
chain of tomotopy, so give it a seed that "default" does not have. MALLET must be on the PATH.
"""

import argparse
import itertools
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import wordurn as wu

FILES = {
    "KOS": "kos/docword.kos.txt",
    "AP": "ap/ap.dat",
    "NIPS": "nips/docword.nips-min21.txt.gz",
    "Chinese": "chinese/csl_abstracts.csv",
}
CORPORA = [*FILES, "Union"]
QUIET = {"cores": 1, "progressbar": False}
DOCUMENTS, CANDIDATES = 200, 40  # Whose proportions are checked; terms kept of each long topic.
LONG = {"tune": 2400, "draws": 20, "thin": 100}

type Result = dict[str, Any]


@cache
def read(folder: Path, name: str) -> wu.Corpus:
    from wordurn._cli.demo import addresses

    corpus = addresses() if name == "Union" else wu.read_corpus(folder / FILES[name])
    return wu.Corpus.from_counts(corpus.to_counts()[np.flatnonzero(corpus.lengths)])


def checked_documents(corpus: wu.Corpus) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(corpus.n_documents, DOCUMENTS, replace=False))


def default(corpus: wu.Corpus, n_topics: int, seed: int) -> Result:
    return described(wu.LDA(n_topics).sample(corpus, random_seed=seed, **QUIET), corpus)


def described(fit: wu.Fit, corpus: wu.Corpus) -> Result:
    n_topics = len(fit.phi)
    topics, terms, checks = fit.topics(), fit.topic_terms(), fit.diagnostics()
    documents, ends = fit.document_topics(checked_documents(corpus)), ["lower", "upper"]
    return {
        "phi": fit.phi.to_numpy("f4"),
        "is reliable": topics["reliable"].to_numpy(bool),
        "shares": topics[ends].to_numpy(),
        "top": fit.phi.columns.get_indexer(terms.index.get_level_values("term")).reshape(-1, 10),
        "terms": terms[ends].to_numpy().reshape(n_topics, 10, 2),
        "documents": documents[ends].to_numpy().reshape(DOCUMENTS, n_topics, 2),
        "reliable": topics["reliable"].sum(),
        "settled": checks.settled,
        "nested R-hat": checks.nested_rhat,
        "tuning": checks.chains["tuning"].max(),
        "NPMI": fit.coherence().mean(),
    }


def long(corpus: wu.Corpus, n_topics: int, seed: int) -> Result:
    fit = wu.LDA(n_topics).sample(corpus, random_seed=1000 + seed, **LONG, **QUIET)
    phi, tree = fit.phi.to_numpy("f4"), fit.to_datatree()
    top = np.unique(np.argsort(-phi, axis=1)[:, :CANDIDATES])
    return {
        "phi": phi,
        "pooled": tree["stability/pooled"].to_numpy(),
        "shares": fit._posterior.shares.values,
        "top": top,
        "terms": tree["posterior/phi"].isel(term=top).to_numpy(),
        "documents": tree["posterior/theta"].isel(document=checked_documents(corpus)).to_numpy(),
    }


def mallet(corpus: wu.Corpus, n_topics: int, seed: int) -> Result:
    """One chain of 1,000 sweeps, which optimises its priors."""
    with tempfile.TemporaryDirectory() as folder:
        rows = enumerate(np.split(corpus.terms, corpus.offsets[1:-1]))
        lines = (f"{number} none {' '.join(map(str, row))}\n" for number, row in rows)
        Path(folder, "corpus.txt").write_text("".join(lines))
        for command in (
            "import-file --input corpus.txt --output corpus --keep-sequence --token-regex [0-9]+",
            f"train-topics --input corpus --num-topics {n_topics} --optimize-interval 10 "
            f"--random-seed {seed} --num-top-words 10 --output-topic-keys keys.txt",
        ):
            subprocess.run(
                ["mallet", *command.split()], cwd=folder, check=True, capture_output=True
            )
        keys = [line.split()[2:] for line in Path(folder, "keys.txt").read_text().splitlines()]
    top = [[corpus.vocabulary[int(term)] for term in row] for row in keys]
    return {"MALLET's NPMI": wu.coherence(top, corpus).mean()}


def race(corpus: wu.Corpus, n_topics: int, seed: int) -> Result:
    """tomotopy has its defaults. Ours is timed until it can list its topics."""
    import tomotopy

    counts = corpus.to_counts()  # Which code runs depends on whether documents outnumber terms.
    small = counts[:1000, :500] if corpus.n_documents > corpus.n_terms else counts[:50]
    options = {"draws": 2, "tune": 10, "init": "search", **QUIET}
    wu.LDA(n_topics).sample(wu.Corpus.from_counts(small), **options).topics()
    start = time.process_time()
    fit = wu.LDA(n_topics).sample(corpus, random_seed=seed, **QUIET)
    fit.topics()
    ours, peer = time.process_time() - start, tomotopy.LDAModel(k=n_topics, seed=seed)
    for document in corpus.to_tokens():
        peer.add_doc(document)
    start = time.process_time()
    peer.train(1000, workers=1)
    times = {"seconds": ours, "of tomotopy's": ours / (time.process_time() - start)}
    return described(fit, corpus) | times


RUNS: dict[str, Callable[[wu.Corpus, int, int], Result]] = {
    run.__name__: run for run in (default, long, mallet, race)
}


def matched(one: Result, other: Result) -> tuple[np.ndarray, np.ndarray]:
    overlaps = np.sqrt(one["phi"]) @ np.sqrt(other["phi"]).T
    topics, matches = linear_sum_assignment(overlaps, maximize=True)
    return matches, overlaps[topics, matches]


def coverage(fit: Result, longer: Result) -> np.ndarray:
    """[reliable topic, kind]. A term that is far down in the longer run counts as a miss."""

    def inside(draws: np.ndarray, ends: np.ndarray) -> float:
        return float(((ends[..., 0] <= draws) & (draws <= ends[..., 1])).mean())

    found = []
    for topic in np.flatnonzero(fit["is reliable"]):
        match = matched(fit, longer)[0][topic]
        chains = longer["pooled"][:, match]
        places = pd.Index(longer["top"]).get_indexer(fit["top"][topic])
        terms = np.where(places < 0, np.nan, longer["terms"][chains, :, match][..., places])
        shares = inside(longer["shares"][chains, :, match], fit["shares"][topic])
        documents = inside(longer["documents"][chains][..., match], fit["documents"][:, topic])
        found.append((shares, inside(terms, fit["terms"][topic]), documents))
    return np.array(found)


def summary(results: Path, name: str, n_topics: int) -> Result:
    saved = {
        run: [dict(np.load(path)) for path in sorted(results.glob(f"{name}-{n_topics}-{run}-*"))]
        for run in RUNS
    }
    figures = (
        {k: float(v) for k, v in one.items() if not v.ndim}
        for one in itertools.chain(*saved.values())
    )
    row = pd.DataFrame(figures).mean().to_dict()
    fits = saved["default"] + saved["race"]
    if pairs := list(itertools.combinations(fits, 2)):
        row["overlap"] = np.mean([matched(*pair)[1].mean() for pair in pairs])
    if pairs := list(itertools.product(fits, saved["long"])):
        found = np.vstack([coverage(*pair) for pair in pairs]).mean(axis=0)
        row |= dict(zip(("shares", "top terms", "documents"), found, strict=True))
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--runs", nargs="*", default=[], choices=RUNS)
    parser.add_argument("--only", nargs="+", choices=CORPORA, default=CORPORA)
    parser.add_argument("--topics", nargs="+", type=int, default=[20, 40])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2])
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    cells = list(itertools.product(options.only, options.topics))
    for (name, n_topics), seed, run in itertools.product(cells, options.seeds, options.runs):
        path = options.results / f"{name}-{n_topics}-{run}-{seed}.npz"
        if not path.exists():
            np.savez(path, **RUNS[run](read(options.corpora, name), n_topics, seed))
    rows = {cell: summary(options.results, *cell) for cell in cells}
    print(pd.DataFrame.from_dict(rows, orient="index").round(3).to_string())


if __name__ == "__main__":
    main()
