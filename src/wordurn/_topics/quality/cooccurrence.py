"""How often a topic's terms occur together."""

from collections.abc import Sequence

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.tokens import document_blocks

MEASURES = ("npmi", "umass")


def count_together(
    corpus: Corpus, topics: Sequence[Array], window: int | None
) -> tuple[list[Floats], int]:
    """For each topic, the windows that hold each pair of its terms; and the number of windows.

    A window is a whole document, or each run of `window` tokens in it. Empty documents have none.
    The term -1 occurs nowhere.
    """
    together = [np.zeros((len(terms), len(terms))) for terms in topics]
    wanted = np.zeros(corpus.n_terms + 1, bool)
    wanted[np.concatenate(topics)] = True
    total = 0
    for first, last in document_blocks(corpus.offsets):
        offsets = corpus.offsets[first : last + 1]
        tokens, offsets = corpus.terms[offsets[0] : offsets[-1]], offsets - offsets[0]
        places = np.flatnonzero(wanted[tokens])
        places = places[np.argsort(tokens[places], kind="stable")]
        spans, n_windows = _windows_over(places, offsets, window)
        total += n_windows
        ascending = tokens[places]
        for counts, terms in zip(together, topics, strict=True):
            edges = np.searchsorted(ascending, np.column_stack([terms, terms + 1]))
            counts += _shared_lengths([spans[:, start:stop] for start, stop in edges])
    return together, total


def _windows_over(places: Array, offsets: Array, window: int | None) -> tuple[Array, int]:
    """For each token, the first window that holds it and the one after the last."""
    lengths = np.diff(offsets)
    size = min(window or offsets[-1], offsets[-1])
    windows = np.where(lengths > 0, np.maximum(lengths - size + 1, 1), 0)
    documents = np.searchsorted(offsets, places, side="right") - 1
    inside, before = places - offsets[documents], (np.cumsum(windows) - windows)[documents]
    spans = np.maximum(inside - size + 1, 0), np.minimum(inside + 1, windows[documents])
    return before + np.stack(spans), int(windows.sum())


def _shared_lengths(spans: list[Array]) -> Floats:
    """[i, j]: the length covered both by some of spans[i] and by some of spans[j]."""
    cuts = np.sort(np.concatenate(spans, axis=1), axis=None)
    cuts = cuts[np.diff(cuts, prepend=-1) > 0]  # `unique` would hash them, which is slower.
    covered = np.empty((len(spans), max(len(cuts) - 1, 0)))
    for row, (starts, stops) in zip(covered, spans, strict=True):
        opened, closed = (np.searchsorted(ends, cuts[:-1], "right") for ends in (starts, stops))
        row[:] = opened > closed
    shared: Floats = (covered * np.diff(cuts)) @ covered.T
    return shared


def umass(together: Floats, total: int) -> float:
    """The mean of log((D(i, j) + 1) / D(j)) over pairs in which j ranks above i.

    If j occurs nowhere, the pair gets the lowest score that any pair could.
    """
    later, earlier = np.tril_indices(len(together), -1)
    alone = together[earlier, earlier]
    alone[alone == 0] = total
    return float(np.log((together[later, earlier] + 1) / alone).mean())


def npmi(together: Floats, total: int) -> float:
    """The mean of log(p(i, j) / p(i) p(j)) / -log p(i, j), with its limits of -1 and 1."""
    one, other = np.tril_indices(len(together), -1)
    shares = together / total
    both = shares[one, other]
    scores = np.where(both > 0, 1.0, -1.0)
    inner = (both > 0) & (both < 1)
    apart = shares[one, one] * shares[other, other]
    scores[inner] = np.log(apart[inner]) / np.log(both[inner]) - 1
    return float(scores.mean())
