"""Whether a seeded topic is about its seed words, judged by tokens and never by the prior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._corpus.corpus import Corpus
from wordurn._topics.intervals import mean_shares
from wordurn._topics.posterior import Posterior
from wordurn._topics.ranking import largest

NOT_TAKEN = "seeds did not take"
_TOP_DOCUMENTS, _TOP_TERMS = 20, 30
_DENSER = 1.5  # The least factor by which seeds are commoner in the top documents than elsewhere.


@dataclass(frozen=True, eq=False)
class Seeding:
    words: pd.DataFrame  # A row for each seeded topic and seed word.
    took: Array  # [seeded topic]
    n_top_documents: Array  # [seeded topic]


def assess_seeds(posterior: Posterior, corpus: Corpus) -> Seeding:
    """A topic took if its seeds together would be among its top terms by the tokens that it holds,
    and if its top documents use them more than others do.
    """
    rows, took, sizes = [], [], []
    for topic, seeds in enumerate(posterior.roles.seeds):
        held, top = _held_tokens(posterior, topic, seeds), _top_documents(posterior, topic)
        places = np.flatnonzero(np.isin(corpus.terms, seeds))
        terms, documents = (
            corpus.terms[places],
            np.searchsorted(corpus.offsets, places, "right") - 1,
        )
        inside, top_tokens = np.isin(documents, top), posterior.lengths[top].sum()
        elsewhere = (~inside).sum() / max(corpus.n_tokens - top_tokens, 1)
        rivals = (np.delete(held, seeds) > held[seeds].sum()).sum()
        is_prominent = held[seeds].sum() >= 1 and rivals < min(_TOP_TERMS, corpus.n_terms / 4)
        took.append(bool(is_prominent and inside.sum() / top_tokens > _DENSER * elsewhere))
        sizes.append(len(top))
        for term in seeds:
            own, rank = terms == term, 1 + int((held > held[term]).sum())
            in_top = len(np.unique(documents[own & inside]))
            rows.append((topic, corpus.vocabulary[term], own.sum(), held[term], rank, in_top))
    words = pd.DataFrame(rows, columns=["topic", "term", "count", "held", "rank", "top_documents"])
    return Seeding(words.set_index(["topic", "term"]), np.array(took, bool), np.array(sizes, int))


def _held_tokens(posterior: Posterior, topic: int, seeds: Array) -> Array:
    """[term]: the mean number of its tokens in the topic. Exact for the seeds."""
    weights = posterior.chain_weights[:, topic]
    mass = posterior.topic_masses[:, :, topic].mean(axis=1) @ weights
    prior = posterior.beta[topic] * (posterior.beta_scale.mean(axis=1) @ weights)
    held: Array = np.maximum(posterior.phi_mean[topic] * mass - prior, 0)
    for block, counts in posterior.term_count_blocks(np.sort(seeds)):
        held[block] = weights @ counts[..., topic].mean(axis=1)
    return held


def _top_documents(posterior: Posterior, topic: int) -> Array:
    """Fewer in a small corpus, where the topic cannot fill so many."""
    filled = np.flatnonzero(posterior.lengths)
    count = int(np.clip(len(filled) * mean_shares(posterior)[topic] / 2, 1, _TOP_DOCUMENTS))
    return np.asarray(filled[largest(posterior.theta_mean[filled, topic][None], count)[0]])
