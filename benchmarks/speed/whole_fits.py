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


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    """So that the peak of memory is the job's own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def memory(field: str) -> int:
    """Bytes resident now (VmRSS) or at the peak (VmHWM)."""
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def default_fit(path: Path, n_topics: int) -> dict[str, float]:
    """A default fit, with its alignment and means, on one core and two, and its sweeps alone."""
    corpus, model = wu.read_corpus(path), wu.LDA(n_topics)

    def timed(**options: int) -> tuple[float, wu.Fit]:
        _ = model.sample(corpus[:10], tune=1, draws=2, cores=options["cores"], **QUIET).phi
        start = time.perf_counter()
        fit = model.sample(corpus, **options, **QUIET)
        _ = fit.theta, fit.phi
        return time.perf_counter() - start, fit

    two, fit = timed(cores=2)
    fit.topics(), fit.diagnostics(), fit.to_datatree()
    with tempfile.TemporaryDirectory() as folder:
        fit.save(saved := Path(folder, "fit.nc"))
        size, peak = saved.stat().st_size, memory("VmHWM")
    one, sweeps_alone = timed(cores=1)[0], timed(cores=2, tune=995, draws=1)[0]
    return {
        "seconds, 1 core": one,
        "seconds, 2 cores": two,
        "gain from 2 cores": one / two,
        "added by recording and aligning": two / sweeps_alone - 1,
        "peak MB": peak / 1e6,
        "file MB": size / 1e6,
    }


def large_corpus(n_tokens: int) -> dict[str, float]:
    """Eight chains at 50 topics, on documents of 200 tokens over 20,000 terms."""
    model, n_terms, chains = wu.LDA(50), 20_000, 8
    options = {"draws": 1, "thin": 1, "chains": chains, "cores": 2, **QUIET}
    model.sample(model.simulate(10, 200, n_terms, random_seed=1).corpus, tune=1, **options)
    before = memory("VmRSS")
    corpus = model.simulate(n_tokens // 200, 200, n_terms, random_seed=1).corpus
    model.sample(corpus, tune=0, **options)  # Compile for this corpus's count type.
    Path("/proc/self/clear_refs").write_text("5")  # Forget the simulation's peak.
    sweeps, seconds = int(np.clip(4e8 // n_tokens, 4, 100)), []
    for tune in (0, sweeps):
        start = time.perf_counter()
        model.sample(corpus, tune=tune, **options)
        seconds.append(time.perf_counter() - start)
    return {
        "ns a token and chain, on each core": np.diff(seconds)[0]
        * 2e9
        / sweeps
        / n_tokens
        / chains,
        "bytes a token, tables included": (memory("VmHWM") - before) / n_tokens,
    }


def one_chain(corpus: wu.Corpus, kernel: str, cores: int) -> dict[str, float]:
    """Effective draws a second of one chain, for the predictive probability of 200 tokens."""
    from arviz_stats.base import array_stats

    model, draws = wu.LDA(20), 500
    options = {"chains": 1, "kernel": kernel, "cores": cores, "thin": 2, **QUIET}
    settled = model.sample(corpus, chains=1, tune=1000, draws=1, store_assignments=True, **QUIET)
    z = settled.to_datatree(var_names=["z"])["posterior/z"].to_numpy()[0, 0]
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
        "median ESS a second": np.median(ess) / seconds,
        "10th percentile of ESS a second": np.quantile(ess, 0.1) / seconds,
    }
