"""Approximate topics, and the ways to change them: refit, split, pool and merge."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from wordurn._core.arrays import Array, aligned_zeros
from wordurn._core.jit import compiled
from wordurn._models.lda.search.bags import BLOCK, Bags
from wordurn._models.lda.search.kernel import Side, refit

_MOMENTUM = 0.9
_FOLD_IN_PASSES = 15
_LEARN_EVERY, _LEARNING_DOCUMENTS = 3, 1000
# The posterior moves common words to the topics that most documents use, further than smoothed
# counts do, and sweeps take long to get there. On real text, these push a solution about as far.
_STRETCH, _LAST_SCALE, _LAST_THRESHOLD, _LARGEST_ALPHA = 0.5, 2.0, 0.3, 1e4
_NEGLIGIBLE = 0.05  # Evidence that the comparison of two topics ignores.


class Solution(NamedTuple):
    """Evidence, in tokens, as float32."""

    documents: Array  # [document, topic]
    terms: Array  # [term, topic]


class Smoothing(NamedTuple):
    alpha: Array  # [1, topic]
    beta: Array  # [term, topic], or one row for all
    threshold: float = 0.0  # On the evidence of the terms; see `refit`.
    learns_from: int | None = None  # The pass from which each topic's alpha follows the evidence.
    holds_total: bool = False  # Only their ratios then do.


def refitted(solution: Solution, bags: tuple[Bags, Bags], by: Smoothing, passes: int) -> Solution:
    n_topics = solution.terms.shape[1]
    documents, terms = _side(solution.documents, by.alpha), _side(solution.terms, by.beta)
    alpha, learning = (
        by.alpha[0],
        range(passes if by.learns_from is None else by.learns_from, passes),
    )
    threshold = _LAST_THRESHOLD if learning and not by.holds_total else 0.0
    for number in range(passes):
        if number in learning[::_LEARN_EVERY]:
            alpha = learned_alpha(documents.evidence[:, :n_topics], alpha)
            stretched = alpha * (alpha / np.median(alpha)) ** _STRETCH
            scale = by.alpha.sum() / stretched.sum() if by.holds_total else _LAST_SCALE
            documents.priors[0, :n_topics] = np.minimum(stretched * scale, _LARGEST_ALPHA)
        momentum, scales = _momentum(number), _scales(terms, n_topics)
        refit(bags[0], documents, terms.factors, scales, momentum, threshold)
        refit(bags[1], terms, documents.factors, scales, momentum, by.threshold)
    return Solution(documents.evidence[:, :n_topics], terms.evidence[:, :n_topics])


def learned_alpha(evidence: Array, alpha: Array) -> Array:
    """Some steps toward the alpha that makes the documents' evidence likeliest."""
    some = evidence[:: max(len(evidence) // _LEARNING_DOCUMENTS, 1)]
    tables, lengths = _expected_tables(np.ascontiguousarray(some), alpha.astype(np.float32))
    for _ in range(3):
        total = alpha.sum()  # The digamma function of x is near log(x - 1 / 2).
        exposure = np.log(lengths + total - 0.5).sum() - len(lengths) * special.digamma(total)
        alpha = (tables + 1) / (exposure + 10)
    return alpha


@compiled
def _expected_tables(evidence: Array, alpha: Array) -> tuple[Array, Array]:
    """Of each topic, where a count is about Poisson. And the length of each document."""
    tables, lengths = np.zeros(len(alpha)), np.ones(len(evidence))
    for row in range(len(evidence)):
        for topic, prior in enumerate(alpha):
            count = evidence[row, topic]
            lengths[row] += count
            if count < _NEGLIGIBLE:
                tables[topic] += count
                continue
            used = 1 - 1 / (1 + count * (1 + count * (0.5 + count / 4)))  # About 1 - exp(-count).
            later = math.log(np.float32((count / used + prior - 0.5) / (prior + 0.5)))
            tables[topic] += used * (1 + prior * later)
    return tables, lengths


def folded_in(evidence: Array, bags: Bags, by: Smoothing) -> tuple[Array, Array]:
    """Weights of [document, topic] and of [term, topic], given the `evidence` of the terms."""
    n_topics = evidence.shape[1]
    documents = _side(np.ones((len(bags.starts) - 1, n_topics), np.float32), by.alpha)
    terms = _side(evidence, by.beta)
    scales = _scales(terms, n_topics)
    for number in range(_FOLD_IN_PASSES):
        refit(bags, documents, terms.factors, scales, _momentum(number), 0.0)
    theta = (documents.evidence + documents.priors)[:, :n_topics]
    return theta.copy(), terms.factors[:, :n_topics] * scales[:n_topics]


def _momentum(number: int) -> float:
    return _MOMENTUM if number else 0.0


def _side(evidence: Array, priors: Array) -> Side:
    n_topics = evidence.shape[1]
    width = n_topics + -n_topics % BLOCK
    shapes = len(evidence), len(evidence), len(priors), 1, 3
    padded, factors, prior_rows, totals, scratch = (
        aligned_zeros(rows * width, np.float32).reshape(rows, width) for rows in shapes
    )
    padded[:, :n_topics], prior_rows[:, :n_topics], prior_rows[:, n_topics:] = evidence, priors, 1
    np.add(padded, prior_rows, out=factors)
    factors.sum(axis=0, out=totals[0])
    return Side(padded, factors, prior_rows, totals[0], scratch)


def _scales(terms: Side, n_topics: int) -> Array:
    """These make each topic's factors add up to 1, and give the padding no share."""
    scales = 1 / terms.totals
    scales[n_topics:] = 0
    return scales


def noise(n_documents: int, n_terms: int, n_topics: int, rng: np.random.Generator) -> Solution:
    shapes = (n_documents, n_topics), (n_terms, n_topics)
    return Solution(*(2 * rng.standard_exponential(shape, np.float32) for shape in shapes))


def split(solution: Solution, rng: np.random.Generator) -> Solution:
    """Share each topic between two at random. Refitting then pulls them apart."""
    parts = [table * rng.random(table.shape, np.float32) for table in solution]
    pairs = zip(parts, solution, strict=True)
    return Solution(*(np.hstack([part, table - part]) for part, table in pairs))


def pooled(one: Solution, other: Solution) -> Solution:
    return Solution(*(np.hstack(tables) / 2 for tables in zip(one, other, strict=True)))


def merged(solution: Solution, n_topics: int, n_pinned: int) -> Solution:
    """Merge the cheapest disjoint pairs until `n_topics` are left.

    The cost is the product of two squared Hellinger distances, between the topics' terms and
    between their documents, and of the root of Ward's weight, so that small topics go first.
    The first `n_pinned` topics keep their places.
    """
    (apart_in_documents, _), (apart_in_terms, sizes) = map(_distances, solution)
    costs = apart_in_documents * apart_in_terms / np.sqrt(1 / sizes[:, None] + 1 / sizes)
    costs[:n_pinned, :n_pinned] = np.inf
    first, second = np.triu_indices(len(costs), 1)
    order = np.argsort(costs[first, second], kind="stable")
    places = _places(first[order], second[order], len(costs), n_topics)
    return Solution(*(_add_columns(table, places, n_topics) for table in solution))


def _distances(evidence: Array) -> tuple[Array, Array]:
    products = _root_products(evidence)
    sizes = products.diagonal() + _NEGLIGIBLE
    return 1 - products / np.sqrt(sizes[:, None] * sizes), sizes


@compiled
def _root_products(evidence: Array) -> Array:
    """The upper triangle of R'R, where R holds the roots of the evidence. Rows are sparse."""
    n_topics = evidence.shape[1]
    products = np.zeros((n_topics, n_topics))
    topics, roots = np.empty(n_topics, np.uint64), np.empty(n_topics)
    for row in range(len(evidence)):
        found = 0
        for topic in range(n_topics):
            topics[found] = topic
            found += evidence[row, topic] > _NEGLIGIBLE
        for one in range(found):
            roots[one] = np.sqrt(evidence[row, topics[one]])
        for one in range(found):
            for other in range(one, found):
                products[topics[one], topics[other]] += roots[one] * roots[other]
    return products


@compiled
def _places(first: Array, second: Array, before: int, after: int) -> Array:
    """Each topic's new place, when the pairs are merged in turn and none takes a topic twice."""
    partner, left = np.full(before, -1), before
    for pair in range(len(first)):
        if left > after and partner[first[pair]] < 0 and partner[second[pair]] < 0:
            partner[first[pair]], partner[second[pair]] = second[pair], first[pair]
            left -= 1
    places, free = np.empty(before, np.uint64), 0
    for topic in range(before):
        if 0 <= partner[topic] < topic:
            places[topic] = places[partner[topic]]
        else:
            places[topic] = free
            free += 1
    return places


@compiled
def _add_columns(table: Array, places: Array, n_columns: int) -> Array:
    sums = np.zeros((len(table), n_columns), np.float32)
    for row in range(len(table)):
        for column in range(len(places)):
            sums[row, places[column]] += table[row, column]
    return sums
