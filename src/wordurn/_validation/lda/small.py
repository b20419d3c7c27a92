"""Small problems that keep a model's priors: slices of a real corpus, and toys."""

from collections.abc import Sequence
from dataclasses import replace
from string import ascii_lowercase

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.arguments import SCALED, SIMULATED_STRENGTH
from wordurn._models.lda.exact.enumeration import most_tokens
from wordurn._models.lda.model import LDA
from wordurn._models.lda.priors import Priors

CHEAP_ENUMERATION = 300_000  # assignments; about two seconds with the moments
_SMALL_TOKENS = 9
# Document and term of each token. Terms recur within and between documents, and every prefix
# of four tokens or more has two documents.
_TOY = np.array([(0, 0), (0, 1), (1, 1), (1, 2), (0, 0), (2, 2), (2, 0), (1, 2), (2, 3)])


def sizes(corpus: Corpus, n_topics: int) -> dict[str, int]:
    return {
        "tokens": corpus.n_tokens,
        "documents": corpus.n_documents,
        "terms": corpus.n_terms,
        "topics": n_topics,
        "tokens in a document": corpus.lengths.max(),
    }


def small_size(priors: Priors) -> int:
    """Few enough tokens to enumerate in a moment, and for NUTS to mix."""
    return int(np.clip(most_tokens(priors, CHEAP_ENUMERATION), 2, _SMALL_TOKENS))


def stand_in_formula(*, has_groups: bool) -> str:
    """A user's formula needs the user's metadata, so other corpora get one with the same priors."""
    return "x + (1|group)" if has_groups else "x"


def stand_in_metadata(n_documents: int, n_groups: int = 3) -> pd.DataFrame:
    numbers = pd.RangeIndex(n_documents, name="document")
    return pd.DataFrame({"x": numbers, "group": (numbers % n_groups).astype(str)}, numbers)


def on_terms(priors: Priors, terms: Array, names: Sequence[str] = ascii_lowercase) -> LDA:
    """The model with the same priors, on these terms alone, and without any formula.

    Seeds that a hyperprior leaves alone go to the first topics, under the terms' new `names`.
    """
    scaled, seeds = priors.term_prior.parts
    added = seeds.full[:, terms] if seeds.compact.any() else np.zeros((0, 0))
    words = [[names[place] for place in np.flatnonzero(row).tolist()] for row in added if row.any()]
    is_even = np.allclose(scaled.compact, priors.term_prior.unit, rtol=1e-6, atol=0)
    return LDA(
        priors.n_topics,
        alpha=priors.alpha[0] if np.ptp(priors.alpha) == 0 else priors.alpha,
        beta=scaled.compact[0, 0] if is_even else scaled.full[:, terms],
        alpha_hyperprior=priors.alpha_hyperprior,
        beta_hyperprior=priors.beta_hyperprior,
        seed_words={f"seeded {topic}": own for topic, own in enumerate(words)},
        seed_strength=min(np.median(added[added > 0]), SIMULATED_STRENGTH) if words else SCALED,
    )


def held_fixed(priors: Priors) -> Priors:
    """At the values where sampling starts, so that the posterior can be enumerated."""
    return Priors(priors.alpha, priors.compact_beta, priors.n_terms)


def on_few_terms(priors: Priors, count: int) -> tuple[LDA, int]:
    """The model on about `count` terms, which span the range of its beta, and their number."""
    count += count == priors.n_topics  # so that mistaking one size for the other shows
    if priors.compact_beta.size == 1:
        return on_terms(priors, np.arange(count)), count
    order = np.argsort(-priors.beta.max(axis=0), kind="stable")
    terms = order[np.unique(np.linspace(0, len(order) - 1, count).round().astype(int))]
    return on_terms(priors, terms), len(terms)


def toy(priors: Priors, *, unused_term: bool = True) -> tuple[LDA, Corpus]:
    """A fixed corpus with an ambiguous posterior."""
    model, n_terms = on_few_terms(priors, 5)
    tokens = _TOY[: small_size(priors)]
    documents, terms = tokens[np.argsort(tokens[:, 0], kind="stable")].T
    offsets, terms = np.append(0, np.cumsum(np.bincount(documents))), terms % n_terms
    if not unused_term:
        used, terms = np.unique(terms, return_inverse=True)
        model, n_terms = on_terms(model._priors("abcdef"[:n_terms]), used), len(used)
    return model, Corpus._from_arrays(terms, offsets, "abcdef"[:n_terms])


def take_slice(
    priors: Priors, corpus: Corpus, n_tokens: int, rng: np.random.Generator
) -> tuple[LDA, Corpus]:
    """A few documents, cut down to at most `n_tokens` tokens of the terms that they share most."""
    filled = np.flatnonzero(corpus.lengths)
    n_documents = min(max(round(n_tokens**0.5), 2), len(filled), n_tokens)
    part = corpus[np.sort(rng.choice(filled, n_documents, replace=False))]
    documents = part.token_documents()
    counts = part.to_counts()
    order = np.lexsort((-counts.sum(axis=0), -(counts > 0).sum(axis=0)))
    rank = np.argsort(order)[part.terms]
    # Each document gives its share, from the commonest terms where it has enough of them.
    priority = np.where(rank < max(n_tokens // 2, 2), 0, rank) + rng.random(len(rank))
    by_document = np.lexsort((priority, documents))
    turn = np.arange(len(rank)) - part.offsets[documents]
    kept = np.sort(by_document[np.argsort(turn, kind="stable")[:n_tokens]])
    terms, renumbered = np.unique(part.terms[kept], return_inverse=True)
    offsets = np.append(0, np.cumsum(np.bincount(documents[kept], minlength=n_documents)))
    small = Corpus._from_arrays(renumbered, offsets, [corpus.vocabulary[term] for term in terms])
    return on_terms(priors, terms, small.vocabulary), replace(small, metadata=part.metadata[[]])


def quote_documents(corpus: Corpus) -> str:
    documents = np.split(corpus.terms, corpus.offsets[1:-1])
    return "; ".join(f'"{" ".join(corpus.vocabulary[t] for t in terms)}"' for terms in documents)


def describe_slice(small: Corpus, corpus: Corpus) -> str:
    listed = f": {quote_documents(small)}" if small.n_tokens <= 25 else ""
    return (
        f"The slice holds {small.n_tokens:,} of the corpus's {corpus.n_tokens:,} tokens, from "
        f"{small.n_documents:,} documents{listed}. It tests the samplers under these priors, and "
        "says nothing of the whole corpus."
    )
