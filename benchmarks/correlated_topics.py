"""Correlated topics against tomotopy's and topica's on AP: perplexity by time, on one core.

    python benchmarks/correlated_topics.py --corpora DIR [--packages NAME ...]

Each package gives its topics and its Normal, and one scorer that shares no code with any of them
completes the test documents. Compilation is not timed.
"""

import argparse
import runpy
import time
from functools import partial
from pathlib import Path

import numba
import numpy as np
from quality import in_our_order, load
from threadpoolctl import threadpool_limits

import wordurn as wu

TOPICS, SEED, SLICES = 20, 1, 1500
CASE = Path(__file__).parents[1] / "models/correlated_topics/model.py"


def perplexity(data, phi, mean, covariance):
    variances, directions = np.linalg.eigh(np.array(covariance, float))
    root, rng = directions * np.sqrt(np.maximum(variances, 0)), np.random.default_rng(SEED)
    by_term, total = np.ascontiguousarray(np.array(phi, float).T / np.sum(phi, axis=1)), 0.0
    for observed, scored in zip(data.observed, data.scored, strict=True):
        theta = _fold_in(rng, by_term[observed], np.array(mean, float), root)
        total += np.log(by_term[scored] @ theta).sum()
    return np.exp(-total / sum(map(len, data.scored)))


@numba.njit
def _softmax(logits):
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


@numba.njit
def _height(likelihoods, logits):
    return np.log(likelihoods @ _softmax(logits)).sum()


@numba.njit
def _slice(rng, likelihoods, mean, x, other):
    level = _height(likelihoods, mean + x) + np.log(rng.random())
    angle = 2 * np.pi * rng.random()
    low, high = angle - 2 * np.pi, angle
    while _height(likelihoods, mean + x * np.cos(angle) + other * np.sin(angle)) < level:
        if angle < 0:
            low = angle
        else:
            high = angle
        angle = low + (high - low) * rng.random()
    return x * np.cos(angle) + other * np.sin(angle)


@numba.njit
def _fold_in(rng, likelihoods, mean, root):
    """E[theta | tokens] by elliptical slice sampling, of which the first third is dropped."""
    x, kept = np.zeros(len(mean)), np.zeros(len(mean))
    for step in range(SLICES):
        x = _slice(rng, likelihoods, mean, x, root @ rng.standard_normal(len(mean)))
        if step >= SLICES // 3:
            kept += _softmax(mean + x)
    return kept / kept.sum()


def documents(corpus):
    terms = np.array(corpus.vocabulary)[corpus.terms]
    return [list(own) for own in np.split(terms, corpus.offsets[1:-1])]


def wordurn(data):
    model = wu.TopicModel(partial(runpy.run_path(str(CASE))["declare"], n_topics=TOPICS))
    run = {"chains": 1, "cores": 1, "random_seed": SEED, "progressbar": False}
    model.sample(data.training, tune=1, draws=1, **run)
    for tune, draws in (20, 4), (50, 10), (150, 20):
        started = time.process_time()
        fit = model.sample(data.training, tune=tune, draws=draws, **run)
        drawn = fit.to_datatree(var_names=["mu", "correlation", "cov_stds"]).posterior.isel(chain=0)
        mu, correlation, sizes = (drawn[name].to_numpy() for name in drawn.data_vars)
        covariance = (correlation * sizes[:, None] * sizes[..., None]).mean(axis=0)
        found = fit.phi.to_numpy(), mu.mean(axis=0), covariance
        yield f"{tune + 5 * draws} sweeps", time.process_time() - started, found


def tomotopy(data):
    """Its topics are averaged over the later half of each stretch, as ours are over the draws.

    Its prior on terms is near the one that ours learns, since the default is far too small.
    """
    import tomotopy

    model, seconds = tomotopy.CTModel(k=TOPICS, eta=0.05, seed=SEED), 0.0
    for document in documents(data.training):
        model.add_doc(document)
    for total in 50, 100, 200:
        started, tables = time.process_time(), []
        while model.global_step < total:
            model.train(5, workers=1)
            tables.append([model.get_topic_word_dist(k) for k in range(TOPICS)])
        seconds += time.process_time() - started
        phi = in_our_order(np.mean(tables[len(tables) // 2 :], axis=0), model.used_vocabs, data)
        yield f"{total} sweeps", seconds, (phi, model.prior_mean, model.prior_cov)


def topica(data):
    """Its last logit is zero."""
    import topica

    for most in 10, 500:
        model, texts = topica.CTM(TOPICS, seed=SEED), documents(data.training)
        started = time.process_time()
        model.fit(texts, iters=most, num_threads=1, progress=False)
        seconds = time.process_time() - started
        mean, covariance = np.mean(model.eta_mean, axis=0), np.array(model.topic_covariance)
        found = (
            np.pad(mean, (0, TOPICS - len(mean))),
            np.pad(covariance, (0, TOPICS - len(covariance))),
        )
        phi = in_our_order(model.topic_word, model.vocabulary, data)
        yield f"{len(model.bound_history)} iterations", seconds, (phi, *found)


PACKAGES = {"wordurn": wordurn, "topica": topica, "tomotopy": tomotopy}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True, help="holds ap/ap.dat")
    parser.add_argument("--packages", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    arguments = parser.parse_args()
    data = load(arguments.corpora, "ap")
    with threadpool_limits(1):
        for name in arguments.packages:
            for label, seconds, found in PACKAGES[name](data):
                print(
                    f"{name:18} {label:15} {seconds:6.1f} s {perplexity(data, *found):7.0f}",
                    flush=True,
                )
