"""Whether a seeded topic is about its seed words, judged by tokens and never by the prior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._corpus.corpus import Corpus
from wordurn._posterior.posterior import Posterior
from wordurn._topics.summaries.ranking import largest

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
    for topic, seeds in enumerate(posterior.seeds):
        held, top = posterior.term_tokens.mean[topic], _top_documents(posterior, corpus, topic)
        places = np.flatnonzero(np.isin(corpus.terms, seeds))
        terms, documents = (
            corpus.terms[places],
            np.searchsorted(corpus.offsets, places, "right") - 1,
        )
        inside, top_tokens = np.isin(documents, top), corpus.lengths[top].sum()
        elsewhere = (~inside).sum() / max(corpus.n_tokens - top_tokens, 1)
        counts = corpus._frequencies()
        rivals = (np.delete(held, seeds) > held[seeds].sum()).sum()
        is_prominent = held[seeds].sum() >= 1 and rivals < min(_TOP_TERMS, corpus.n_terms / 4)
        took.append(bool(is_prominent and inside.sum() / top_tokens > _DENSER * elsewhere))
        sizes.append(len(top))
        for term in seeds:
            own, rank = terms == term, 1 + int((held > held[term]).sum())
            in_top = len(np.unique(documents[own & inside]))
            rows.append((topic, corpus.vocabulary[term], counts[term], held[term], rank, in_top))
    words = pd.DataFrame(rows, columns=["topic", "term", "count", "held", "rank", "top_documents"])
    return Seeding(words.set_index(["topic", "term"]), np.array(took, bool), np.array(sizes, int))


def _top_documents(posterior: Posterior, corpus: Corpus, topic: int) -> Array:
    """Fewer in a small corpus, where the topic cannot fill so many."""
    filled = np.flatnonzero(corpus.lengths)
    count = int(np.clip(len(filled) * posterior.shares.mean[topic] / 2, 1, _TOP_DOCUMENTS))
    return np.asarray(filled[largest(posterior.theta.mean[filled, topic][None], count)[0]])
