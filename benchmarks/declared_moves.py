"""Slices against gradients: the same parameters' effective draws a second, on one core.

    python benchmarks/declared_moves.py --corpora DIR

The regression is in the concentration of 500 documents of AP, at 10 topics.
Compilation is not timed.
"""

import argparse
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pymc as pm
from arviz_stats.base import array_stats

import wordurn as wu
from wordurn._models.declared.reading import densities, reader

TOPICS = 10


def declare(corpus, n_columns):
    """With no columns, alpha is one number."""
    x = np.random.default_rng(1).normal(size=(corpus.n_documents, n_columns))
    with pm.Model() as model:
        b = pm.Normal("b", 0, 0.5, shape=(n_columns, TOPICS) if n_columns else 1)
        alpha = 0.1 * pm.math.exp(x @ b if n_columns else b * np.ones(TOPICS))
        theta = pm.Dirichlet("theta", alpha, shape=(corpus.n_documents, TOPICS))
        phi = pm.Dirichlet("phi", np.full(corpus.n_terms, 0.05), shape=(TOPICS, corpus.n_terms))
        z = pm.Categorical("z", theta[corpus.token_documents()])
        pm.Categorical("w", phi[z], observed=corpus.terms)
    return model


def rate(model, most_sliced, draws):
    run = {"chains": 1, "cores": 1, "random_seed": 1, "progressbar": False, "var_names": "b"}
    with (
        patch.object(densities, "MOST_SLICED", most_sliced),
        patch.object(reader, "MOST_WORK", np.inf),
    ):
        sampler = wu.collapse(model)
        sampler.sample(draws=1, tune=20, **run)
        started = time.process_time()
        b = sampler.sample(draws=draws, tune=200, thin=5, **run).posterior["b"].to_numpy()
    effective = array_stats.ess(b.reshape(1, draws, -1), chain_axis=0, draw_axis=1)
    return np.median(effective) / (time.process_time() - started)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", type=Path, required=True, help="holds ap/ap.dat")
    corpus = wu.read_corpus(parser.parse_args().corpora / "ap/ap.dat")[:500]
    toy = wu.Corpus.from_tokens([["a", "b", "a"], ["c", "b"]])
    print("corpus  parameters    slices  gradients  ratio")
    for label, own, n_columns in ("toy", toy, 0), *(("AP", corpus, n) for n in (0, 2, 10, 40)):
        model = declare(own, n_columns)
        slices, gradients = (rate(model, most, 2000 if own is toy else 200) for most in (np.inf, 0))
        size = n_columns * TOPICS or 1
        print(
            f"{label:7} {size:10} {slices:9.1f} {gradients:10.1f} {slices / gradients:6.2f}",
            flush=True,
        )
