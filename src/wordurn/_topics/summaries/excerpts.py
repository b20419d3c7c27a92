"""The passage of a document that shows a topic best."""

import re

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._topics.fitted import Fitted

_SENTENCE_END = re.compile(r"[.!?][\"'”’)]*\s+|[。！？\n]\s*")


def excerpts(fitted: Fitted, positions: Array, topics: Array, characters: int) -> list[str]:
    """For each document and its topic, the stretch with the most of that topic's tokens."""
    corpus, posterior = fitted.corpus, fitted.posterior
    found = [""] * len(positions)
    order = np.argsort(positions, kind="stable")
    distinct, firsts = np.unique(positions[order], return_index=True)
    # A long document can head many topics, and is split into words only once.
    for position, rows in zip(distinct.tolist(), np.split(order, firsts)[1:], strict=True):
        text, spans = corpus._spans(position)
        tokens = corpus.terms[corpus.offsets[position] : corpus.offsets[position + 1]]
        terms, term_of = np.unique(tokens, return_inverse=True)
        joint = posterior.phi.mean[:, terms] * posterior.theta.mean[position, :, None]
        joint /= joint.sum(axis=0)
        for row in rows:
            found[row] = _passage(text, spans, joint[topics[row], term_of], characters)
    return found


def _passage(text: str, spans: Array, weights: Floats, characters: int) -> str:
    start, stop = 0, len(text)
    if stop > characters:
        start, stop = _window(text, spans, weights, characters)
    before, after = ("…" * bool(rest.strip()) for rest in (text[:start], text[stop:]))
    return before + " ".join(text[start:stop].split()) + after


def _window(text: str, spans: Array, weights: Floats, characters: int) -> tuple[int, int]:
    """It ends at a word's end, and starts with a sentence where that loses little."""
    starts, ends = np.maximum.accumulate(spans).T
    sentences = [0, *(match.end() for match in _SENTENCE_END.finditer(text))]
    candidates = np.concatenate([sentences, starts])
    first = np.searchsorted(starts, candidates)
    last = np.maximum(np.searchsorted(ends, candidates + characters, "right"), first)
    sums = np.append(0, np.cumsum(weights))
    scores = sums[last] - sums[first]
    scores[: len(sentences)] *= 1.5
    best = int(scores.argmax())
    start = int(candidates[best])
    stop = start + characters
    if stop >= len(text):
        return start, len(text)
    last_word = int(ends[last[best] - 1]) if last[best] > first[best] else start
    cut = max(text.rfind(" ", start, stop + 1), last_word)
    return start, cut if cut > start else stop
