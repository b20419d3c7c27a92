"""The derived author-topic sampler against NUTS, on one core.

python benchmarks/collapse.py
"""

import runpy
from pathlib import Path

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from arviz_stats.base import array_stats

import wordurn as wu

declare = runpy.run_path(str(Path(__file__).parents[1] / "models/author_topic/model.py"))["declare"]
QUIETLY = {"cores": 1, "random_seed": 1, "progressbar": False}


def random_authors(n_documents, n_authors, rng):
    """One to four authors a document, equally often."""
    wrote = np.zeros((n_documents, n_authors))
    for row in wrote:
        row[rng.choice(n_authors, rng.integers(1, 5), replace=False)] = 1
    return wrote


def nuts(n_documents=40, length=50, n_authors=10, n_topics=4, n_terms=200):
    """Text simulated from the model. NUTS gets x and z summed out, and no compilation is timed."""
    print("alpha  beta  sampler    seconds  median ESS/s  least ESS/s  largest R-hat  divergences")
    for alpha, beta in ((0.1, 0.01), (0.5, 0.1), (1.0, 1.0)):
        rng = np.random.default_rng(1)
        wrote = random_authors(n_documents, n_authors, rng)
        share = wrote / wrote.sum(axis=1, keepdims=True)
        theta = rng.dirichlet(np.full(n_topics, alpha), n_authors)
        phi = rng.dirichlet(np.full(n_terms, beta), n_topics)
        counts = rng.multinomial(length, share @ theta @ phi)
        rows, columns = np.nonzero(counts)
        repeats = counts[rows, columns]
        tokens = np.repeat(rows, repeats), np.repeat(columns, repeats)

        sampler = wu.collapse(declare(*tokens, wrote, n_topics, n_terms, alpha, beta))
        sampler.sample(draws=1, tune=0, **QUIETLY)
        names = ["theta", "phi"]
        ours = sampler.sample(draws=1000, tune=500, thin=5, chains=2, var_names=names, **QUIETLY)
        with pm.Model():
            theta = pm.Dirichlet("theta", np.full(n_topics, alpha), shape=(n_authors, n_topics))
            phi = pm.Dirichlet("phi", np.full(n_terms, beta), shape=(n_topics, n_terms))
            pm.Potential("w", repeats * pt.log((share @ theta @ phi)[rows, columns]))
            options = {"nuts_sampler": "pymc", "compute_convergence_checks": False, "quiet": True}
            theirs = pm.sample(500, tune=500, chains=2, cores=1, random_seed=1, **options)

        rates = []
        for name, result in (("collapsed", ours), ("NUTS", theirs)):
            theta, phi = (result.posterior[variable].to_numpy() for variable in names)
            # Label-free: the probability of each word that a document holds.
            words = np.moveaxis((share @ theta @ phi)[..., rows, columns], -1, 0)
            seconds = result.posterior.attrs["sampling_time"]
            ess = array_stats.ess(words, method="bulk") / seconds
            rates.append(np.array([np.median(ess), ess.min()]))
            diverged = int(np.sum(result.sample_stats.get("diverging", 0)))
            print(
                f"{alpha:5} {beta:5}  {name:9} {seconds:8.2f} {rates[-1][0]:13.1f} "
                f"{rates[-1][1]:12.1f} {array_stats.rhat(words).max():14.3f} {diverged:12}"
            )
        median, least = rates[0] / rates[1]
        print(f"{'':13}{'ratio':18} {median:13.1f} {least:12.1f}", flush=True)


if __name__ == "__main__":
    nuts()
