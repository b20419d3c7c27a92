"""Declared models against tomotopy's own on AP, on one core: a sweep, and the first draw.

python benchmarks/declared_speed.py --corpora DIR [--parts sweep first_draw] [--models NAME ...]
"""

import argparse
import runpy
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import wordurn as wu

N_TOPICS, WARM_UP, SWEEPS, ROUNDS = 20, 100, 50, 3
HDP_BETA = 0.3  # At 0.01, tomotopy's HDP would grow to over a hundred topics.
QUIETLY = {"cores": 1, "random_seed": 1, "progressbar": False}


def case(name):
    return runpy.run_path(str(Path(__file__).parents[1] / f"models/{name}/model.py"))["declare"]


def read_ap(corpora):
    """With a response that its words predict, a time, and sentences of ten tokens."""
    corpus = wu.read_corpus(corpora / "ap/ap.dat", vocabulary=corpora / "ap/vocab.txt")
    rng = np.random.default_rng(1)
    y = corpus.to_counts() @ rng.normal(size=corpus.n_terms) / corpus.lengths
    times = rng.uniform(0.01, 0.99, corpus.n_documents)
    metadata = corpus.metadata.assign(y=(y - y.mean()) / y.std(), time=times)
    return replace(corpus, metadata=metadata, _sentences=np.arange(0, corpus.n_tokens, 10))


def author_topic(corpus):
    """500 random authors, of whom a document has one to four, equally often."""
    rng, wrote = np.random.default_rng(1), np.zeros((corpus.n_documents, 500))
    for row in wrote:
        row[rng.choice(500, rng.integers(1, 5), replace=False)] = 1
    tokens = corpus.token_documents(), corpus.terms
    return case("author_topic")(*tokens, wrote, N_TOPICS, corpus.n_terms, alpha=0.1, beta=0.01)


def keyword_topics(corpus):
    keywords = {"markets": ["stock", "market", "dollar"], "courts": ["court", "judge", "trial"]}
    return case("keyword_topics")(corpus, keywords=keywords, n_topics=N_TOPICS)


def declaration(name):
    own = {"author_topic": author_topic, "keyword_topics": keyword_topics}
    own["hdp"] = partial(case("hdp"), n_topics=N_TOPICS, beta=HDP_BETA)
    return own.get(name) or partial(case(name), n_topics=N_TOPICS)


def peer(name, corpus):
    import tomotopy

    priors = {"alpha": 0.1, "eta": 0.01, "seed": 1}
    if name == "hdp":
        model = tomotopy.HDPModel(initial_k=N_TOPICS, **priors | {"eta": HDP_BETA})
    elif name == "supervised_lda":
        model = tomotopy.SLDAModel(k=N_TOPICS, vars=["l"], **priors)
    else:
        model = tomotopy.LDAModel(k=N_TOPICS, **priors)
    model.optim_interval = 0
    documents = np.split(corpus.terms, corpus.offsets[1:-1])
    for terms, y in zip(documents, corpus.metadata["y"], strict=True):
        model.add_doc(list(map(str, terms)), **{"y": [y]} if name == "supervised_lda" else {})
    return model


def seconds(call):
    started = time.process_time()
    call()
    return time.process_time() - started


def sweep(corpora, names):
    """Both sides warm up, and then take turns. Ours includes keeping a draw in each round."""
    corpus = read_ap(corpora)
    print("model            ours  tomotopy  ratio   (ns a token and sweep)")
    for name in names or ["supervised_lda", "hdp", "author_topic"]:
        run = {"draws": 1, "tune": WARM_UP, "thin": SWEEPS, "chains": 1, "init": "random"}
        fit = wu.TopicModel(declaration(name)).sample(corpus, **run, **QUIETLY)
        theirs = peer(name, corpus)
        theirs.train(WARM_UP + SWEEPS, workers=1)
        calls = (
            partial(fit.extend, 1, cores=1, progressbar=False),
            partial(theirs.train, SWEEPS, workers=1),
        )
        times = np.median([list(map(seconds, calls)) for _ in range(ROUNDS)], axis=0)
        ours, other = times * 1e9 / (SWEEPS * corpus.n_tokens)
        topics = getattr(theirs, "live_k", N_TOPICS)
        about = f"{type(theirs).__name__} at {topics} topics"
        print(f"{name:15} {ours:5.0f} {other:9.0f} {ours / other:6.2f}   {about}", flush=True)


def pairs(corpus):
    """The first 20 tokens of each document make about as many pairs as AP has tokens."""
    short = [terms[:20].astype(str) for terms in np.split(corpus.terms, corpus.offsets[1:-1])]
    return case("biterm")(wu.Corpus.from_tokens(short), N_TOPICS)


OTHER_MODELS = {
    "biterm": pairs,
    "poisson_mixture": lambda corpus: case("poisson_mixture")(corpus.terms % 50, N_TOPICS),
    "block_model": lambda corpus: case("block_model")(
        corpus.terms[: 650**2].reshape(650, 650) % 2, N_TOPICS
    ),
}


def one_first_draw(corpora, names):
    (name,), corpus, started = names, read_ap(corpora), time.perf_counter()
    run = {"draws": 1, "tune": 0, "thin": 1, "chains": 1} | QUIETLY
    if name in OTHER_MODELS:
        wu.collapse(OTHER_MODELS[name](corpus)).sample(**run)
    else:
        wu.TopicModel(declaration(name), theta=None).sample(corpus, init="random", **run)
    print(f"{name:17} {time.perf_counter() - started:5.1f} s", flush=True)


def first_draw(corpora, names):
    """In a new process each time, with the import of PyMC."""
    every = "author_topic supervised_lda hdp sentence_lda hidden_markov keyword_topics"
    for name in names or [*every.split(), "topics_over_time", *OTHER_MODELS]:
        options = ["--corpora", corpora, "--parts", "one_first_draw", "--models", name]
        subprocess.run([sys.executable, __file__, *options], check=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (sweep, first_draw, one_first_draw)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True, help="holds ap/ap.dat, ap/vocab.txt")
    parser.add_argument("--parts", nargs="+", choices=parts, default=["sweep", "first_draw"])
    parser.add_argument("--models", nargs="+", help="folders of models/")
    arguments = parser.parse_args()
    for part in arguments.parts:
        parts[part](arguments.corpora, arguments.models)
