"""Corpora with authors and parties, drawn without any of wordurn's own arithmetic."""

import numpy as np
import pandas as pd

import wordurn as wu

QUIET = {"progressbar": False, "cores": 1, "random_seed": 1}
N_TOPICS, TERMS_EACH = 3, 8


def authors(seed, *, effect=0.0, spread=0.0, n_authors=12, each=25, length=20, dialect=0.0):
    """Topic k has the terms tk_0 to tk_7. Party D adds `effect` to topic 0's log alpha.

    The year raises topic 1. With `dialect`, party D says t0_0 for that share of topic 0's tokens.
    """
    rng, author = np.random.default_rng(seed), np.repeat(np.arange(n_authors), each)
    is_d, year = author % 2 == 0, rng.uniform(2000, 2020, len(author))
    logs = np.log(0.5) + spread * rng.standard_normal((n_authors, N_TOPICS))[author]
    logs[:, 0] += effect * is_d
    logs[:, 1] += (year - 2010) / 20
    documents = []
    for alpha, speaks_dialect in zip(np.exp(logs), is_d, strict=True):
        topics = rng.choice(N_TOPICS, length, p=rng.dirichlet(alpha))
        terms = rng.integers(TERMS_EACH, size=length)
        terms[(topics == 0) & (rng.random(length) < dialect * speaks_dialect)] = 0
        documents.append([f"t{topic}_{term}" for topic, term in zip(topics, terms, strict=True)])
    dates = pd.Timestamp("2000-01-01") + pd.to_timedelta(np.round((year - 2000) * 365.25), "D")
    metadata = {"author": [f"a{a}" for a in author], "party": np.where(is_d, "D", "R")}
    return wu.Corpus.from_tokens(documents, metadata=metadata | {"year": year, "date": dates})


def topic_of(fit, number):
    return fit.phi[f"t{number}_1"].idxmax()


def true_difference(effect):
    """Of topic 0's expected share, between the parties, where authors do not differ."""
    others = 1 + np.exp(np.linspace(-0.5, 0.5, 1001))
    return np.mean(np.exp(effect) / (np.exp(effect) + others) - 1 / (1 + others))
