"""Each engine runs sweeps with fixed priors. It returns CPU seconds a chain and z[chain, token]."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import gammaln

import wordurn as wu

ALPHA, BETA = 0.1, 0.01

type Run = tuple[float, np.ndarray]


def log_joint(corpus: wu.Corpus, z: np.ndarray, n_topics: int) -> float:
    """log p(w, z) a token, worked out here so that every engine is scored alike."""

    def rising(prior: float, counts: np.ndarray) -> float:
        return float((gammaln(prior + counts) - gammaln(prior)).sum())

    def cells(rows: np.ndarray) -> np.ndarray:
        return np.unique(rows.astype(np.int64) * n_topics + z, return_counts=True)[1]

    documents = rising(ALPHA, cells(corpus.token_documents()))
    documents -= rising(n_topics * ALPHA, corpus.lengths)
    topics = rising(BETA, cells(corpus.terms)) - rising(corpus.n_terms * BETA, np.bincount(z))
    return (documents + topics) / corpus.n_tokens


def wordurn(corpus: wu.Corpus, n_topics: int, sweeps: int, chains: int) -> Run:
    """The whole of `sample` is timed: its set-up and one recorded draw count against it."""
    model = wu.LDA(n_topics, alpha=ALPHA, beta=BETA)
    options = {"draws": 1, "thin": 1, "chains": chains, "cores": 1, "random_seed": 1}
    options |= {"progressbar": False, "store_assignments": True, "init": "random"}
    model.sample(corpus[:10], tune=1, **options)  # Compile.
    start = time.process_time()
    fit = model.sample(corpus, tune=sweeps - 1, **options)
    seconds = time.process_time() - start
    z = fit.to_datatree(var_names=["z"], aligned=False)["posterior/z"].to_numpy()[:, 0]
    return seconds / chains, z


def tomotopy(corpus: wu.Corpus, n_topics: int, sweeps: int, seed: int = 1) -> Run:
    import tomotopy

    model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA, eta=BETA, seed=seed)
    model.optim_interval = 0
    for document in corpus.to_tokens():
        model.add_doc(document)
    model.train(0, workers=1)
    start = time.process_time()
    model.train(sweeps, workers=1)
    seconds = time.process_time() - start
    return seconds, np.concatenate([document.topics for document in model.docs])[None]


def topica(corpus: wu.Corpus, n_topics: int, sweeps: int, seed: int = 1) -> Run:
    """It has no call for sweeps alone, so the time of a fit with none is taken off."""
    import topica

    documents = topica.Corpus.from_documents(corpus.to_tokens())
    priors = {"alpha_sum": n_topics * ALPHA, "beta": BETA, "optimize_interval": 0}
    no_extras = {"num_samples": 1, "sample_interval": 1, "keep_theta_draws": False}
    seconds = []
    for iterations in (0, sweeps):
        model = topica.LDA(n_topics, seed=seed, num_threads=1, **priors)
        start = time.process_time()
        model.fit(documents, iters=iterations, check_every=sweeps, progress=False, **no_extras)
        seconds.append(time.process_time() - start)
    with tempfile.TemporaryDirectory() as folder:
        model.save_state(f"{folder}/state.gz")
        state = pd.read_csv(f"{folder}/state.gz", sep=" ", skiprows=3, header=None, usecols=[5])
    return seconds[1] - seconds[0], state.to_numpy().T


def mallet(corpus: wu.Corpus, n_topics: int, sweeps: int, seed: int = 1) -> Run:
    command = shutil.which("mallet")
    if command is None:
        raise SystemExit("MALLET is not on the PATH. Install it from conda-forge, or use --peers.")
    jars = Path(command).resolve().parents[1] / "dist" / "*"
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "corpus.txt")
        rows = np.split(corpus.terms, corpus.offsets[1:-1])
        text.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows if len(row)))
        driver = Path(__file__).with_name("MalletSweeps.java")
        arguments = ["java", "-cp", jars, driver, text, n_topics, ALPHA, BETA, sweeps, seed]
        output = subprocess.check_output(list(map(str, arguments)), text=True).split()
    return float(output[0]), np.array(output[1:], int)[None]


PEERS = {"tomotopy": tomotopy, "topica": topica, "MALLET": mallet}
