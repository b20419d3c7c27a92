"""Pick the largest values, and rank a topic's terms."""

import numpy as np

from wordurn._core.arrays import Array, Floats


def largest(scores: Array, top: int | None) -> Array:
    """The places of the `top` largest scores in each row, largest first. Ties keep their order."""
    width = scores.shape[1]
    if top is None or top >= width or width <= 256:
        return np.argsort(-scores, axis=1, kind="stable")[:, :top]
    places = np.empty((len(scores), top), np.int64)
    for number, row in enumerate(scores):
        candidates = np.flatnonzero(row >= np.partition(row, -top)[-top])
        places[number] = candidates[np.argsort(-row[candidates], kind="stable")[:top]]
    return places


def rank_terms(phi: Floats, frequencies: Array, top: int | None, relevance: float) -> Array:
    """[topic, rank] by λ log phi + (1 - λ) log(phi / p(w)), of Sievert and Shirley (2014).

    A term that never occurs would have an infinite lift, so none is ranked.
    """
    seen = np.flatnonzero(frequencies)
    scores = phi[:, seen] / frequencies[seen] ** (1.0 - relevance)
    return seen[largest(scores, top)]
