"""Pure tasks for the workers. What they send back is no larger than a table of topics × terms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats, frozen_bytes, label_dtype
from wordurn._core.jit import compiled
from wordurn._core.priors import Concentrations, Gamma
from wordurn._corpus.shards.corpus import Shard, histogram
from wordurn._corpus.tokens import document_blocks
from wordurn._engine.generator import uniform
from wordurn._engine.lda import learning
from wordurn._engine.lda.learning import TALLIED, Scaling, Tally
from wordurn._engine.lda.partial import TokenRange, draw_phi
from wordurn._engine.lda.problem import Problem
from wordurn._engine.lda.recording import log_rising
from wordurn._engine.packing import pack_tables

# From all terms, the offsets of some documents and a generator: z. It takes a uniform a token.
type FirstTopics = Callable[[Array, Array, np.random.Generator], Array]


class TermTable(NamedTuple):
    packed: Array
    topic_tokens: Array
    log_evidence: float


def cut(span: tuple[int, int], firsts: list[int], *shards: Shard) -> TokenRange:
    """The documents that start within a span of the corpus's tokens, but for the empty ones."""
    terms, edges = [np.empty(0, np.int32)], []
    for first, shard in zip(firsts, shards, strict=True):
        offsets = np.unique(shard.offsets)
        start, stop = np.searchsorted(offsets[:-1] + first, span)
        terms.append(shard.terms[offsets[start] : offsets[stop]])
        edges.append(offsets[start : stop + 1] + first)
    offsets = np.unique(np.concatenate([own for own in edges if len(own) > 1] or [[span[1]]]))
    return TokenRange(np.concatenate(terms), offsets - offsets[0], int(offsets[0]))


def some_documents(tokens: TokenRange, key: int, share: float) -> tuple[Array, Array]:
    """The terms and the lengths of a random share of them, whichever way the corpus is cut."""
    chosen = _uniforms(np.uint64(key), tokens.offsets[:-1] + tokens.first_token) < share
    lengths = np.diff(tokens.offsets)
    return tokens.terms[np.repeat(chosen, lengths)], lengths[chosen]


@compiled
def _uniforms(key: np.uint64, counters: Array) -> Floats:
    values = np.empty(len(counters))
    for place, counter in enumerate(counters):
        values[place] = uniform(key, counter)
    return values


def begin(tokens: TokenRange, first_topics: FirstTopics, seed: int, n_topics: int) -> Array:
    rng = np.random.Generator(np.random.PCG64(seed).advance(tokens.first_token))
    terms, z = frozen_bytes(tokens.terms), np.empty(len(tokens.terms), label_dtype(n_topics))
    for first, last in document_blocks(tokens.offsets, 2**28 // (n_topics + 256)):
        offsets = frozen_bytes(tokens.offsets[first : last + 1])
        z[offsets[0] : offsets[-1]] = first_topics(terms, offsets, rng)
    return z


def topics(key: int, sweep: int, counts: Array, beta: Concentrations, scale: float) -> Floats:
    return draw_phi(key, sweep, counts, beta.at(scale).compact)


def add(first: Array, *others: Array) -> Array:
    """No term has 2³¹ tokens, so no cell outgrows 32 bits."""
    return np.asarray(sum(others, first))


def watch(tokens: TokenRange, z: Array, places: Array) -> Array:
    """The topics at those of some ascending places in the corpus that are here."""
    start, stop = np.searchsorted(places, [tokens.first_token, tokens.first_token + len(z)])
    return np.asarray(z[places[start:stop] - tokens.first_token])


def document_cells(tokens: TokenRange, z: Array, n_topics: int) -> Array:
    """The histogram of count × topics + topic, over the non-zero cells of documents × topics."""
    if not len(z):
        return np.zeros((2, 0), np.int64)
    problem = Problem.arrange(*tokens[:2], Concentrations(np.ones((1, 1)), n_topics, 1), "partial")
    ((small, classes, counts),) = learning.tallies(problem, z[:, None].copy(), of_terms=False)
    topics, below = np.nonzero(small[:, 1:-1])
    cells = np.append((below + 1) * n_topics + topics, counts * n_topics + classes)
    return histogram(cells, np.append(small[topics, below + 1], np.ones_like(counts)))


def tally(classes: Array, counts: Array, times: Array, n_classes: int, width: int) -> Tally:
    """Of cells that each stand for so many `times`. Counts from `width` on are listed."""
    places = classes * (width + 1) + np.minimum(counts, width)
    small = np.bincount(places, times, n_classes * (width + 1)).astype(np.int64)
    large = counts >= width
    listed = (np.repeat(a[large].astype(np.int64), times[large]) for a in (classes, counts))
    return Tally(small.reshape(n_classes, -1), *listed)


def _term_cells(counts: Array, beta: Concentrations) -> tuple[Array, Array, Array]:
    """The class of prior and the count of each kind of non-zero cell, and how many there are."""
    n_classes, found = beta.kinds[0].size, []
    for topic, row in enumerate(counts):
        terms = np.flatnonzero(row)
        classes = beta.kinds[2][terms] * len(counts) + topic
        found.append(histogram(row[terms].astype(np.int64) * n_classes + classes))
    cells, times = np.hstack(found)
    return cells % n_classes, cells // n_classes, times


def draw_scale(
    rng: np.random.Generator, counts: Array, beta: Concentrations, prior: Gamma, scale: float
) -> float:
    cells = tally(*_term_cells(counts, beta), beta.kinds[0].size, TALLIED)
    return learning.draw_scale(rng, *cells, *Scaling.of(beta), *prior, scale)


def term_table(counts: Array, beta: Concentrations, scale: float) -> TermTable:
    classes, sizes, times = _term_cells(counts, beta)
    tokens, scales = counts.sum(axis=1, dtype=np.int64), np.array(scale)
    cells = sum_log_rising(beta.kinds_at(scales).ravel()[classes], sizes, times)
    urns = sum_log_rising(beta.sums_at(scales), tokens, np.ones_like(tokens))
    return TermTable(pack_tables(counts.T[None])[1].copy(), tokens, cells - urns)


@compiled
def sum_log_rising(priors: Floats, counts: Array, times: Array) -> float:
    total = 0.0
    for cell in range(len(counts)):
        total += times[cell] * log_rising(priors[cell], counts[cell])
    return total
