"""Posterior predictive checks: where LDA itself fits a corpus badly.

Given a draw of phi and z, LDA says that each token's term is a fresh draw from its topic. The
checks set the real terms beside such fresh ones (Mimno and Blei, 2011).
"""

from functools import partial

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.progress import progress
from wordurn._core.seeds import stream
from wordurn._topics.fit import Fit
from wordurn._validation.check import Check, PendingCheck, gaps, judge, student_limit, visible
from wordurn._validation.lda.draws import draw_topics
from wordurn._validation.lda.small import sizes
from wordurn._validation.run import ValidationRun

_REPLICATES, _LEAST_REPLICATES = 30, 10


def predictive_checks(fit: Fit, run: ValidationRun) -> list[PendingCheck]:
    corpus, n_topics = fit.corpus, fit.model.n_topics
    run.tried(sizes(corpus, n_topics))
    # Chains differ on real text, so use the one that shares the most topics with the others.
    chain = int(np.argmax(fit._posterior.alignment.weights.reshape(fit.n_chains, -1).sum(axis=1)))
    draws = np.unique(np.linspace(0, fit.n_draws - 1, _REPLICATES).round().astype(int))
    posterior = fit.to_datatree(var_names=["theta", "phi"])["posterior"].to_dataset()
    thetas, phis = (
        posterior[name].isel(chain=[chain], draw=draws).to_numpy()[0] for name in ("theta", "phi")
    )
    documents, rng = corpus.token_documents().astype(np.int64), stream(run.seed, "predictive")
    repeats = np.empty((len(draws), 2, 1))
    information = np.empty((len(draws), 2, n_topics))
    with progress("Replicas", len(draws), "corpora", shown=run.progressbar) as advance:
        for row, (theta, phi) in enumerate(zip(thetas, phis, strict=True)):
            z = draw_topics(theta, phi, corpus, rng).astype(np.int64)
            for side, terms in enumerate([corpus.terms, _fresh_terms(phi, z, rng)]):
                repeats[row, side] = repeated_share(documents, terms)
                information[row, side] = mutual_information(documents, terms, z, n_topics)
            advance(1)
    top_terms = np.argsort(-phis.mean(axis=0), axis=1)[:, :3]
    topics = [
        f"topic {topic}: {', '.join(corpus.vocabulary[term] for term in terms)}"
        for topic, terms in enumerate(top_terms)
    ]
    run.notes.append(f"The replicas come from {len(draws)} draws of chain {chain}.")
    repeated = ["tokens that repeat a term in a document"]
    return [
        partial(_check, "Burstiness", repeated, "of all tokens", repeats),
        partial(_check, "Terms and documents within a topic", topics, "bits", information),
    ]


def repeated_share(documents: Array, terms: Array) -> float:
    return 1 - len(np.unique(documents.astype(np.int64) << 32 | terms)) / len(terms)


def mutual_information(documents: Array, terms: Array, z: Array, n_topics: int) -> Floats:
    """Between a token's term and its document, in bits, among the tokens of each topic."""

    def n_log_n(key: Array) -> Floats:
        cells, counts = np.unique(key * n_topics + z, return_counts=True)
        return np.bincount(cells % n_topics, counts * np.log2(counts), n_topics).astype(float)

    documents, terms = documents.astype(np.int64), terms.astype(np.int64)
    pairs = np.unique(documents << 32 | terms, return_inverse=True)[1]
    total = n_log_n(pairs) - n_log_n(documents) - n_log_n(terms) + n_log_n(np.zeros_like(terms))
    return np.asarray(total / np.maximum(np.bincount(z, minlength=n_topics), 1))


def _fresh_terms(phi: Floats, z: Array, rng: np.random.Generator) -> Array:
    terms = np.empty(len(z), np.int64)
    totals = np.bincount(z, minlength=len(phi))
    drawn = [rng.choice(phi.shape[1], size, p=row) for size, row in zip(totals, phi, strict=True)]
    terms[np.argsort(z, kind="stable")] = np.concatenate(drawn)
    return terms


def _check(name: str, quantities: list[str], unit: str, values: Floats, share: float) -> Check:
    """`values` is replica × (real, fresh) × quantity. The scale is one replica's spread."""
    count = len(values)
    if count < _LEAST_REPLICATES:
        reason = f"The fit has {count} draws a chain, and {_LEAST_REPLICATES} are needed."
        return Check(name, "inconclusive", reason, share, kind="predictive")
    real, fresh = values.mean(axis=0)
    error = (values[:, 0] - values[:, 1]).std(axis=0, ddof=1) * np.sqrt(1 + 1 / count)
    error = np.hypot(error, 1e-9)
    limit = student_limit(count - 1, share, len(quantities))
    table = gaps(quantities, unit, real, fresh, error, limit)
    smallest = float(np.median(visible(error, limit)))
    basis = f"{count} replicas of the corpus, each from its own draw."
    return Check(name, *judge(table), share, smallest, unit, "predictive", table, basis=basis)
