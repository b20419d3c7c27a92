"""The runs that version_1.tar.xz holds, which 230e4f7 saved, and the answers that are compared."""

import random
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

import wordurn as wu

THEMES = (
    "wheat barley harvest plough meadow cattle orchard granary",
    "anchor harbour sailor compass voyage island rudder lantern",
    "violin chorus melody trumpet rhythm ballad café piano",
)
WORDS = " ".join(THEMES).split()


def documents(count, length, seed=0):
    """Each leans toward one theme. The last is empty."""
    rng = random.Random(seed)
    themed = [WORDS + 6 * THEMES[number % 3].split() for number in range(count - 1)]
    return [rng.choices(words, k=length + number % 5) for number, words in enumerate(themed)] + [[]]


def from_texts():
    texts = [f"The {' '.join(words)}." for words in documents(12, 20)]
    metadata = pd.DataFrame(
        {
            "shelf": ["farm", "sea", "music"] * 4,
            "year": range(1990, 2002),
            "date": pd.date_range("2020-01-31", periods=12),
        }
    )
    return wu.Corpus.from_texts(texts, ids=[f"note {n}" for n in range(12)], metadata=metadata)


# The lanes kernel goes term by term unless there are more documents than terms.
CORPORA = {
    "few": lambda: wu.Corpus.from_tokens(documents(12, 20)),
    "many": lambda: wu.Corpus.from_tokens(documents(30, 8)),
    "large": lambda: wu.Corpus.from_tokens(documents(60, 200)),
    "texts": from_texts,
}
SAMPLER = {"chains": 3, "tune": 32, "thin": 2, "draws": 5}


@dataclass(frozen=True)
class Case:
    corpus: str
    kernel: str
    model: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)

    @property
    def lda(self):
        """With the priors that were the releases' defaults."""
        return wu.LDA(3, **{"alpha": 0.1, "beta": 0.01} | self.model)

    def sample(self, **more):
        options = self.options | more
        return self.lda.sample(CORPORA[self.corpus](), random_seed=7, progressbar=False, **options)


PRIORS = {
    "symmetric": ({}, {}),
    "asymmetric_alpha": ({"alpha": [0.05, 0.2, 0.6]}, {"store_assignments": True}),
    "beta_by_term": ({"beta": np.linspace(0.01, 0.2, len(WORDS))}, {}),
    "seed_words": ({"seed_words": {"sea": ["anchor", "sailor"]}, "seed_strength": 3}, {}),
    "optimized": ({}, {"optimize_priors": True}),
    "hyperpriors": (
        {"alpha_hyperprior": (2, 4), "beta_hyperprior": (2, 40)},
        {"store_assignments": True},
    ),
}
KERNELS = {
    "lanes_by_term": ("few", "lanes"),
    "lanes_by_document": ("many", "lanes"),
    "sparse": ("texts", "sparse"),
    "partial": ("few", "partial"),
}

SAVED = {
    f"{name}-{prior}": Case(corpus, kernel, model, SAMPLER | {"kernel": kernel} | options)
    for name, (corpus, kernel) in KERNELS.items()
    for prior, (model, options) in PRIORS.items()
}
SAVED["lanes_by_term-texts"] = Case("texts", "lanes", {}, SAMPLER | {"store_assignments": True})


def log_joint(fit):
    return fit.to_datatree(var_names=[], aligned=False)["sample_stats/lp"].to_numpy()


def answers(fit):
    """What a saved fit says without a random draw, as arrays by name."""
    corpus = fit.corpus
    tables = {
        "topics": fit.topics()[["share", "chains", "overlap"]],
        "topic_terms": fit.topic_terms(top=4, relevance=1)[["rank", "probability"]],
        "document_topics": fit.document_topics(top=1)[["proportion"]],
        "metadata": corpus.metadata,
    }
    found = {
        "settings": [fit.kernel, fit.n_chains, fit.n_draws, fit.random_seed],
        "documents": [" ".join(tokens) for tokens in corpus.to_tokens()],
        "vocabulary": corpus.vocabulary,
        "theta": fit.theta,
        "phi": fit.phi,
        "alpha": fit.alpha,
        "beta": fit.beta,
        "draws.lp": log_joint(fit),
    }
    for name, table in tables.items():
        columns = table.reset_index().items()
        found |= {f"{name}.{column}": values.tolist() for column, values in columns}
    arrays = {name: np.asarray(values) for name, values in found.items()}
    return {name: a.astype(str) if a.dtype == object else a for name, a in arrays.items()}
