"""Default fits, large corpora and the partially collapsed sampler."""

import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import wordurn as wu

QUIET = {"random_seed": 1, "progressbar": False}
FIXED = {"alpha": 0.1, "beta": 0.01}
SWEEPS_ALONE = {"draws": 1, "thin": 1, "init": "random", **QUIET}


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    """So that the peak of memory is the job's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def memory(field: str) -> int:
    """Bytes resident now (VmRSS) or at the peak (VmHWM)."""
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def seconds_of(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def default_fit(path: Path, n_topics: int) -> dict[str, float]:
    """A default fit on two cores and its answers, and what the second core gains on sweeps."""
    corpus, model = wu.read_corpus(path), wu.LDA(n_topics)

    def fit_and_answer(corpus: wu.Corpus, folder: Path) -> dict[str, float]:
        start = time.perf_counter()
        fit = model.sample(corpus, cores=2, **QUIET)
        _ = fit.theta, fit.phi
        return {
            "fit, s": time.perf_counter() - start,
            "topics and diagnostics, s": seconds_of(lambda: (fit.topics(), fit.diagnostics())),
            "report, s": seconds_of(lambda: fit.report(folder / "fit.html")),
            "document_topics, s": seconds_of(fit.document_topics),
            "save, s": seconds_of(lambda: fit.save(folder / "fit.nc")),
            "file MB": (folder / "fit.nc").stat().st_size / 1e6,
            "peak MB": memory("VmHWM") / 1e6,
        }

    def sweeps(cores: int) -> float:
        model.sample(corpus[:10], tune=1, cores=cores, **SWEEPS_ALONE)  # Compile.
        return seconds_of(lambda: model.sample(corpus, tune=100, cores=cores, **SWEEPS_ALONE))

    with tempfile.TemporaryDirectory() as folder:
        fit_and_answer(corpus[:200], Path(folder))  # Compile, with enough tokens for a search.
        row = fit_and_answer(corpus, Path(folder))
    return row | {"gain from a second core": sweeps(1) / sweeps(2)}


def large_corpus(n_tokens: int) -> dict[str, float]:
    """Eight chains at 50 topics, on documents of 200 tokens over 20,000 terms."""
    model, n_terms, chains = wu.LDA(50, **FIXED), 20_000, 8
    options = {"chains": chains, "cores": 2, **SWEEPS_ALONE}
    model.sample(model.simulate(10, 200, n_terms, random_seed=1).corpus, tune=1, **options)
    before = memory("VmRSS")
    corpus = model.simulate(n_tokens // 200, 200, n_terms, random_seed=1).corpus
    model.sample(corpus, tune=0, **options)  # Compile for this corpus's count type.
    Path("/proc/self/clear_refs").write_text("5")  # Forget the simulation's peak.
    sweeps = int(np.clip(8e7 // n_tokens, 4, 100))
    set_up = seconds_of(lambda: model.sample(corpus, tune=0, **options))
    seconds = seconds_of(lambda: model.sample(corpus, tune=sweeps, **options)) - set_up
    growth = memory("VmHWM") - before
    return {
        "ns a token and chain, on each core": 2e9 * seconds / sweeps / n_tokens / chains,
        "peak MB": growth / 1e6,
        "bytes a token": growth / n_tokens,
    }


def settled_state(corpus: wu.Corpus) -> np.ndarray:
    fit = wu.LDA(20, **FIXED).sample(
        corpus, chains=1, tune=500, store_assignments=True, **SWEEPS_ALONE
    )
    return fit.to_datatree(var_names=["z"])["posterior/z"].to_numpy()[0, 0]


def one_chain(corpus: wu.Corpus, z: np.ndarray, kernel: str, cores: int) -> dict[str, float]:
    """Effective draws a second of one chain, for the predictive probability of 200 tokens."""
    from arviz_stats.base import array_stats

    model, draws = wu.LDA(20, **FIXED), 200
    options = {"chains": 1, "kernel": kernel, "cores": cores, "thin": 2, **QUIET}
    model.sample(corpus[:10], tune=1, draws=1, **options)
    start = time.perf_counter()
    fit = model.sample(corpus, tune=0, draws=draws, initvals=z, **options)
    seconds = time.perf_counter() - start
    tokens = np.random.default_rng(1).choice(corpus.n_tokens, 200, replace=False)
    tree = fit.to_datatree(var_names=["theta"], log_likelihood=True)
    ess = array_stats.ess(tree["log_likelihood/w"][..., tokens].to_numpy(), 0, 1)
    return {
        "sweeps a second": 2 * draws / seconds,
        "median ESS": np.median(ess),
        "ESS a second, median": np.median(ess) / seconds,
        "ESS a second, 10th percentile": np.quantile(ess, 0.1) / seconds,
    }
