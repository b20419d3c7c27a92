"""Score any lists of terms for coherence."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError, warn
from wordurn._corpus.corpus import Corpus
from wordurn._topics.quality.cooccurrence import MEASURES, count_together, npmi, umass

_MOST_TERMS = 200
_CONVINCING_TOKENS = 1000


def coherence(
    topics: Iterable[Iterable[str]],
    corpus: Corpus,
    *,
    measure: str = "npmi",
    window: int | None = None,
) -> "pd.Series[float]":
    """How often each topic's terms occur together in `corpus`. Higher is better.

    A topic's score depends on its own terms alone. A term that is missing from the corpus occurs
    with nothing, which lowers the score and gives a warning.

    Parameters
    ----------
    topics : iterable of iterables of str
        A list of terms for each topic, best first. They may come from any package.
    corpus : Corpus
        The reference text.
    measure : {"npmi", "umass"}
        Normalised pointwise mutual information, from -1 to 1, or the UMass score. Either is a mean
        over the pairs of terms.
    window : int, optional
        Count sliding windows of this many tokens, and not whole documents.

    Returns
    -------
    pandas.Series
        A score for each topic.

    Examples
    --------
    >>> import wordurn as wu
    >>> corpus = wu.Corpus.from_tokens([["ship", "sail"], ["ship", "sail"], ["corn", "farm"]])
    >>> wu.coherence([["ship", "sail"], ["ship", "corn"]], corpus).round(1).tolist()
    [1.0, -1.0]
    """
    score = npmi if checks.one_of("measure", measure, MEASURES) == "npmi" else umass
    if not isinstance(corpus, Corpus):
        raise InputError(f"corpus must be a Corpus, not {type(corpus).__name__}.")
    if corpus.n_tokens == 0:
        raise InputError("The reference text holds none of the terms, so nothing can be scored.")
    if window is not None:
        window = checks.whole_number("window", window, least=2)
        if _has_no_word_order(corpus):
            raise InputError("window needs the order of words, but this corpus holds only counts.")
    lists = [
        _checked_terms(number, terms) for number, terms in enumerate(checks.one_or_many(topics))
    ]
    if not lists:
        raise InputError("There are no topics to score.")
    known = {term: number for number, term in enumerate(corpus.vocabulary)}
    numbers = [np.array([known.get(term, -1) for term in terms]) for terms in lists]
    together, total = count_together(corpus, numbers, window)
    missing = {
        terms[place]
        for terms, counts in zip(lists, together, strict=True)
        for place in np.flatnonzero(counts.diagonal() == 0)
    }
    if missing:
        warn(
            f"The reference text lacks {len(missing):,} of the terms, such as {min(missing)!r}. "
            "They count as occurring with no other term."
        )
    scores = [score(counts, total) for counts in together]
    return pd.Series(scores, pd.RangeIndex(len(scores), name="topic"), name=measure)


def _checked_terms(number: int, given: Iterable[str]) -> list[str]:
    terms = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else None
    if terms is None or not all(isinstance(term, str) for term in terms):
        raise InputError(f"Topic {number} must be a list of terms, not {given!r}.")
    if not 2 <= len(terms) <= _MOST_TERMS:
        raise InputError(
            f"Coherence takes 2 to {_MOST_TERMS} terms, but topic {number} has {len(terms):,}."
        )
    if len(set(terms)) < len(terms):
        raise InputError(f"Topic {number} lists {max(terms, key=terms.count)!r} twice.")
    return terms


def _has_no_word_order(corpus: Corpus) -> bool:
    """Counts become tokens in the order of the vocabulary, as no real text is written."""
    terms = corpus.terms[: 100 * _CONVINCING_TOKENS]
    within = ~np.isin(np.arange(1, len(terms)), corpus.offsets)
    steps = np.diff(terms)[within]
    return bool(np.count_nonzero(steps) >= _CONVINCING_TOKENS and steps.min() >= 0)
