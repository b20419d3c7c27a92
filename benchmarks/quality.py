"""Held-out perplexity and coherence of wordurn and its peers, all scored by one function.

    python benchmarks/quality.py --corpora DIR --results DIR [--corpus kos] [--runs NAME ...]

Each run is saved under --results and not repeated, so the work can be done in parts. A run that is
given our time needs "wordurn" first, and "topica-timed" needs "topica". Everything runs on one
core, and time is CPU time.
"""

import argparse
import json
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
from threadpoolctl import threadpool_limits

import wordurn as wu

FILES = {"kos": "kos/docword.kos.txt", "ap": "ap/ap.dat"}
TRAINING_DOCUMENTS = {"kos": 3000, "ap": 2000}
TOPICS, ALPHA, BETA, SEED = 40, 0.1, 0.01, 1
CHAINS, STATES = 8, 10
DROPPED_SWEEPS, KEPT_SWEEPS, FEWEST_FOLD_INS = 25, 25, 16


class Data(NamedTuple):
    """The vocabulary is that of the training documents, so every package knows every term."""

    training: wu.Corpus
    test: wu.Corpus
    observed: list[np.ndarray]
    scored: list[np.ndarray]


class Table(NamedTuple):
    phi: np.ndarray  # Topics × terms.
    alpha: np.ndarray


class Model(NamedTuple):
    """Predictions are averaged over `tables`. Coherence is that of `shown`, or the last table."""

    label: str
    tables: list[Table]
    seconds: float
    transform: Callable[[], object] | None = None  # The package's own, on the test documents.
    shown: np.ndarray | None = None


type Results = dict[str, list[dict]]


def load(folder: Path, name: str) -> Data:
    corpus, rng = wu.read_corpus(folder / FILES[name]), np.random.default_rng(SEED)
    counts = corpus.to_counts()[rng.permutation(corpus.n_documents)]
    size = TRAINING_DOCUMENTS[name]
    known = np.flatnonzero(counts[:size].sum(axis=0))
    counts, vocabulary = counts[:, known], np.array(corpus.vocabulary)[known].tolist()
    test = wu.Corpus.from_counts(counts[size:], vocabulary=vocabulary)
    documents = [rng.permutation(terms) for terms in np.split(test.terms, test.offsets[1:-1])]
    return Data(
        wu.Corpus.from_counts(counts[:size], vocabulary=vocabulary),
        test,
        [terms[: len(terms) // 2] for terms in documents],
        [terms[len(terms) // 2 :] for terms in documents],
    )


def completion(tables: list[Table], data: Data) -> np.ndarray:
    """Each test document's log-probability of its second half, given its first.

    This is the one scorer. It shares no code with any package, wordurn included.
    """
    rng, repeats = np.random.default_rng(SEED), -(-FEWEST_FOLD_INS // len(tables))
    sums = [np.zeros(len(terms)) for terms in data.scored]
    for phi, alpha in tables:
        phi, alpha = np.array(phi, float), np.broadcast_to(alpha, len(phi)).astype(float)
        by_term = np.ascontiguousarray(phi.T / phi.sum(axis=1))
        for observed, scored, total in zip(data.observed, data.scored, sums, strict=True):
            theta = np.mean([_fold_in(rng, by_term[observed], alpha) for _ in range(repeats)], 0)
            total += by_term[scored] @ theta
    return np.array([np.log(total / len(tables)).sum() for total in sums])


@numba.njit
def _fold_in(rng: np.random.Generator, likelihoods: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """E[theta | tokens] by plain Gibbs sampling, from likelihoods[token, topic]."""
    n_tokens, n_topics = likelihoods.shape
    z, counts = rng.integers(0, n_topics, n_tokens), np.zeros(n_topics)
    running, kept = np.empty(n_topics), np.zeros(n_topics)
    for topic in z:
        counts[topic] += 1
    for sweep in range(DROPPED_SWEEPS + KEPT_SWEEPS):
        for token in range(n_tokens):
            counts[z[token]] -= 1
            total = 0.0
            for topic in range(n_topics):
                total += (counts[topic] + alpha[topic]) * likelihoods[token, topic]
                running[topic] = total
            z[token] = np.searchsorted(running, rng.random() * total)
            counts[z[token]] += 1
        if sweep >= DROPPED_SWEEPS:
            kept += counts
    return (kept / KEPT_SWEEPS + alpha) / (n_tokens + alpha.sum())


def summarise(model: Model, data: Data) -> dict:
    phi = model.tables[-1].phi if model.shown is None else model.shown
    top = np.array(data.training.vocabulary)[np.argsort(-phi, axis=1)[:, :10]].tolist()
    transform_seconds = np.nan
    if model.transform is not None:
        model.transform()  # Compiles and warms up.
        elapsed = stopwatch()
        model.transform()
        transform_seconds = elapsed()
    return {
        "label": model.label,
        "seconds": model.seconds,
        "transform_seconds": transform_seconds,
        "top_terms": top,
        "logs": completion(model.tables, data).tolist(),
        "tokens": [len(terms) for terms in data.scored],
    }


def stopwatch() -> Callable[[], float]:
    start = time.process_time()
    return lambda: time.process_time() - start


@contextmanager
def cut_off(seconds: float) -> Iterator[None]:
    """Stop a training loop that is written in Python after this much CPU time."""

    def stop(*_: object) -> None:
        raise TimeoutError

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    with suppress(TimeoutError):
        yield
    signal.setitimer(signal.ITIMER_PROF, 0)


def our_seconds(results: Results) -> float:
    return results["wordurn"][0]["seconds"]


def in_our_order(phi: np.ndarray, terms: list[str], data: Data) -> np.ndarray:
    places = {term: place for place, term in enumerate(terms)}
    return np.asarray(phi)[:, [places[term] for term in data.training.vocabulary]]


def wordurn(data: Data, _: Results) -> Iterator[Model]:
    options = {"cores": 1, "random_seed": SEED, "progressbar": False}
    sample = partial(wu.LDA(TOPICS).sample, data.training, **options)
    sample(draws=2, tune=1, thin=1).phi.to_numpy()  # Compiles.
    elapsed = stopwatch()
    fit = sample()
    shown, seconds = fit.phi.to_numpy(), elapsed()
    draws = range(fit.n_draws // STATES - 1, fit.n_draws, fit.n_draws // STATES)
    tables = [
        Table(fit._posterior.phi.expected(chain, draw), fit._posterior["alpha"].draw(chain, draw))
        for chain in range(fit.n_chains)
        for draw in draws
    ]
    transform = partial(fit.transform, data.test, cores=1)
    yield Model("wordurn, default fit", tables, seconds, transform, shown)
    yield Model("wordurn, ten states of one of its chains", tables[:STATES], np.nan)
    yield Model("wordurn, that chain's last state", [tables[STATES - 1]], np.nan)


def _tomotopy_model(documents: list[list[str]], seed: int, *, learn_alpha: bool):
    import tomotopy

    model = tomotopy.LDAModel(k=TOPICS, alpha=ALPHA, eta=BETA, seed=seed)  # Its default priors.
    if not learn_alpha:
        model.optim_interval = 0
    for words in documents:
        model.add_doc(words)
    return model


def _tomotopy_table(model, data: Data) -> Table:
    phi = [model.get_topic_word_dist(topic) for topic in range(TOPICS)]
    return Table(in_our_order(phi, list(model.used_vocabs), data), np.array(model.alpha))


def _train_for(model, seconds: float) -> None:
    elapsed = stopwatch()
    while elapsed() < seconds:
        model.train(5, workers=1)


def tomotopy(data: Data, _: Results) -> Iterator[Model]:
    """Its default of ten sweeps is meant to be called in a loop, so it gets as many as we do."""
    model = _tomotopy_model(data.training.to_tokens(), SEED, learn_alpha=True)
    elapsed = stopwatch()
    model.train(1000, workers=1)
    seconds = elapsed()
    tables, new = [_tomotopy_table(model, data)], data.test.to_tokens()

    def transform() -> object:
        return model.infer([model.make_doc(words) for words in new], workers=1)

    yield Model("tomotopy, defaults, 1,000 sweeps", tables, seconds, transform)


def tomotopy_timed(data: Data, results: Results) -> Iterator[Model]:
    model = _tomotopy_model(data.training.to_tokens(), SEED, learn_alpha=False)
    elapsed = stopwatch()
    _train_for(model, our_seconds(results))
    seconds = elapsed()
    yield Model("tomotopy, our time and fixed priors", [_tomotopy_table(model, data)], seconds)


def tomotopy_averaged(data: Data, results: Results) -> Iterator[Model]:
    """Our recipe, carried out with a peer's sampler. Reading out its tables is not timed."""
    documents, share = data.training.to_tokens(), our_seconds(results) / CHAINS
    tables, seconds = [], 0.0
    for chain in range(CHAINS):
        model, spent = _tomotopy_model(documents, SEED + chain, learn_alpha=False), 0.0
        for state in range(1, STATES + 1):
            elapsed = stopwatch()
            _train_for(model, share * (1 + state / STATES) / 2 - spent)
            spent += elapsed()
            tables.append(_tomotopy_table(model, data))
        seconds += spent
    yield Model("tomotopy, our time and fixed priors, 8 chains averaged by script", tables, seconds)


def _topica(label: str, data: Data, settings: dict, options: dict) -> Iterator[Model]:
    import topica

    model, documents = topica.LDA(TOPICS, seed=SEED, **settings), data.training.to_tokens()
    elapsed = stopwatch()
    model.fit(documents, **options)
    seconds = elapsed()
    phi = in_our_order(model.topic_word, model.vocabulary, data)
    transform = None if settings else partial(model.transform, data.test.to_tokens())
    yield Model(label, [Table(phi, model.alpha)], seconds, transform)


def topica(data: Data, _: Results) -> Iterator[Model]:
    return _topica("topica, defaults", data, {}, {})


def topica_timed(data: Data, results: Results) -> Iterator[Model]:
    """It cannot be stopped, so its default run sets the pace. It averages the second half."""
    sweeps = int((1000 + 5 * 25) * our_seconds(results) / results["topica"][0]["seconds"])
    settings = {"alpha_sum": ALPHA * TOPICS, "beta": BETA, "optimize_interval": 0}
    options = {"iters": sweeps // 2, "num_samples": max(sweeps // 50, 1), "sample_interval": 25}
    return _topica("topica, our time and fixed priors", data, settings, options)


def _bags(corpus: wu.Corpus) -> tuple[list, dict[int, str]]:
    from gensim.matutils import Sparse2Corpus

    bags = Sparse2Corpus(corpus.to_counts(), documents_columns=False)
    return [list(bag) for bag in bags], dict(enumerate(corpus.vocabulary))


def gensim(data: Data, _: Results) -> Iterator[Model]:
    from gensim.models import LdaModel

    bags, names = _bags(data.training)
    elapsed = stopwatch()
    model = LdaModel(bags, TOPICS, names, random_state=SEED)
    seconds, transform = elapsed(), partial(model.inference, _bags(data.test)[0])
    yield Model("gensim, defaults", [Table(model.get_topics(), model.alpha)], seconds, transform)


def gensim_timed(data: Data, results: Results) -> Iterator[Model]:
    from gensim.models import LdaModel

    bags, names = _bags(data.training)
    model = LdaModel(None, TOPICS, names, alpha=ALPHA, eta=BETA, eval_every=None, random_state=SEED)
    elapsed = stopwatch()
    with cut_off(our_seconds(results)):
        model.update(bags, passes=10**6)
    yield Model("gensim, our time and fixed priors", [Table(model.get_topics(), ALPHA)], elapsed())


def sklearn(data: Data, _: Results) -> Iterator[Model]:
    from sklearn.decomposition import LatentDirichletAllocation

    counts, elapsed = data.training.to_counts(), stopwatch()
    model = LatentDirichletAllocation(TOPICS, random_state=SEED).fit(counts)
    table = Table(model.components_, model.doc_topic_prior_)
    seconds, transform = elapsed(), partial(model.transform, data.test.to_counts())
    yield Model("scikit-learn, defaults", [table], seconds, transform)


def sklearn_timed(data: Data, results: Results) -> Iterator[Model]:
    from sklearn.decomposition import LatentDirichletAllocation

    priors = {"doc_topic_prior": ALPHA, "topic_word_prior": BETA}
    model = LatentDirichletAllocation(TOPICS, max_iter=10**6, random_state=SEED, **priors)
    counts, elapsed = data.training.to_counts(), stopwatch()
    with cut_off(our_seconds(results)):
        model.fit(counts)
    yield Model(
        "scikit-learn, our time and fixed priors", [Table(model.components_, ALPHA)], elapsed()
    )


RUNS = {
    run.__name__.replace("_", "-"): run
    for run in (
        *(wordurn, tomotopy, topica, gensim, sklearn),
        *(tomotopy_timed, topica_timed, gensim_timed, sklearn_timed, tomotopy_averaged),
    )
}


def print_table(name: str, data: Data, results: Results) -> None:
    """Errors are by the delta method over test documents, paired for the gap."""
    ours = results["wordurn"][0]
    tokens = np.array(ours["tokens"])

    def mean_and_error(losses: np.ndarray) -> tuple[float, float]:
        mean = losses.sum() / tokens.sum()
        return mean, np.std(losses - mean * tokens, ddof=1) / tokens.mean() / len(tokens) ** 0.5

    print(f"\n| {name.upper()} | fit, s | perplexity | default is lower by | NPMI | transform, s |")
    print("| --- | --: | --: | --: | --: | --: |")
    for row in (row for run in RUNS for row in results.get(run, [])):
        loss, error = mean_and_error(-np.array(row["logs"]))
        gap, gap_error = mean_and_error(np.subtract(row["logs"], ours["logs"]))
        cells = [
            row["label"],
            f"{row['seconds']:.0f}".replace("nan", ""),
            f"{np.exp(loss):,.0f} ± {np.exp(loss) * error:.0f}",
            "" if row is ours else f"{-np.expm1(gap):.1%} ± {100 * np.exp(gap) * gap_error:.1f}",
            f"{np.mean(wu.coherence(row['top_terms'], data.training, measure='npmi')):.3f}",
            f"{row['transform_seconds']:.2f}".replace("nan", ""),
        ]
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--corpora", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--corpus", nargs="+", choices=FILES, default=list(FILES))
    parser.add_argument("--runs", nargs="*", choices=RUNS, default=list(RUNS))
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    for name in arguments.corpus:
        paths = {run: arguments.results / f"{name}-{run}.json" for run in RUNS}
        results = {
            run: json.loads(path.read_text()) for run, path in paths.items() if path.exists()
        }
        data = load(arguments.corpora, name)
        for run in (run for run in RUNS if run in arguments.runs and run not in results):
            with threadpool_limits(1):
                results[run] = [summarise(model, data) for model in RUNS[run](data, results)]
            paths[run].write_text(json.dumps(results[run]))
        if "wordurn" in results:
            print_table(name, data, results)


if __name__ == "__main__":
    main()
