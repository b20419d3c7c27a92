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


def rank_by_frex(phi: Floats, frequencies: Array, top: int | None) -> Array:
    """[topic, rank] by the harmonic mean of a term's ranks in frequency and in exclusivity.

    The score is Bischof and Airoldi's (2012), with equal weights. As in stm, a term's shares of the
    topics are first shrunk toward even ones, by Hausser and Strimmer's (2009) estimator.
    """
    from scipy.stats import rankdata

    seen, even = np.flatnonzero(frequencies), 1 / len(phi)
    totals = phi.sum(axis=0)[seen]
    squares = np.einsum("kw,kw->w", phi, phi)[seen] / totals**2
    noise, signal = 1 - squares, (frequencies[seen] - 1) * (squares - even)
    trust = np.where(signal > np.maximum(noise, 0), 1 - noise / np.maximum(signal, 1e-300), 0)

    def ranked(topic: Floats) -> Array:
        exclusivity = trust * (topic[seen] / totals - even)
        scores = 1 / (1 / rankdata(topic[seen]) + 1 / rankdata(exclusivity))
        best: Array = seen[largest(scores[None], top)[0]]
        return best

    return np.stack([ranked(topic) for topic in phi])


def rank_by_telling(phi: Floats, frequencies: Array, top: int | None) -> tuple[Array, Array]:
    """[topic, rank] of the terms that are likely in a topic, and likelier than in the others.

    After those that tell it apart at all, which the second array marks, come the likeliest.
    A term scores its probability times its exclusivity above an even share. So one that every topic
    uses scores nothing, however common it is, and a rare one little, however exclusive.
    """
    seen, even = np.flatnonzero(frequencies), 1 / len(phi) if len(phi) > 1 else 0
    likely = phi[:, seen]
    scores = likely * (likely / likely.sum(axis=0) - even)
    best = largest(np.where(scores > 0, scores, likely - 1), top)
    return seen[best], np.take_along_axis(scores, best, axis=1) > 0
