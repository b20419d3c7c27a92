"""Documents' proportions with the pull of their prior taken out, for a regression on them.

A posterior mean leans toward the prior's, so groups of short documents look more alike than they
are. Under a prior whose mean is the regression's own fit, it leans toward the right place. The
stored states become draws under that prior by importance weights, so no token is sampled again.

A posterior mean moves by only a share w of what its document's truth does. So
    fit + (posterior mean - fit) / w
has the regression's mean, and the spread that an estimate's error needs. Regressing it again is a
Newton step toward the prior that agrees with its own posteriors. If every token's topic were known,
it would be the document's share of tokens.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled, inlined
from wordurn._core.memory import require_memory
from wordurn._core.parallel import open_workers
from wordurn._posterior.alignment import Alignment
from wordurn._posterior.tables import CountTable
from wordurn._posterior.variable import LeastSquares, Measured

_MOST_DRAWS, _FEWEST_DRAWS, _MOST_CELLS = 100, 6, 2**25
_MOST_STEPS, _SETTLED = 12, 0.003  # The latter, of the largest fitted departure from the mean.
_LEAST_PRIOR = 0.01  # Of a topic's overall share, where a line runs below zero.
_RESPONSE_RANGE = 0.15, 1.25
_MEMO = 32
_BLOCK = 512


class StateCells(NamedTuple):
    """Non-zero counts, by document and then by state."""

    starts: Array  # [document * states + state], and the end
    topics: Array
    counts: Array
    evidence: Array  # [document, state]: the log-probability of its counts under its own prior


class Reweighed(NamedTuple):
    """Documents under other prior means, as [document, topic]."""

    shares: Floats  # Expected, of its tokens.
    responses: Floats  # How far those move with the document's truth.
    spread: Floats  # The variance of its counts.
    counts: Array  # Expected in each chain, as [chain, document, topic].


class Reweighing:
    def __init__(
        self,
        table: CountTable,
        alignment: Alignment,
        lengths: Array,
        own_prior: Callable[[int, int], Floats],
        cores: int | None,
    ) -> None:
        n_chains, n_draws, n_topics = alignment.shape
        size = len(table.cells(0, 0)[0]) + len(lengths)
        each = min(max(_MOST_CELLS // (size * n_chains), _FEWEST_DRAWS), _MOST_DRAWS, n_draws)
        draws = ((np.arange(each) + 0.5) * n_draws / each).astype(int).tolist()
        states = [(chain, draw) for chain in range(n_chains) for draw in draws]
        needed = 16 * size * len(states) + (8 * n_chains + 80) * len(lengths) * n_topics
        require_memory(needed, "Comparing these documents", "Fit a sample of them.")
        self._alignment, self._lengths, self._cores = alignment, lengths.astype(np.int64), cores
        parts, sizes = [], np.zeros((len(lengths), len(states)), np.int64)
        evidence, self._totals = np.zeros(sizes.shape), np.zeros(len(lengths))
        for place, state in enumerate(states):
            rows, labels, counts = (np.ascontiguousarray(a) for a in table.cells(*state))
            prior = np.array(own_prior(*state))
            _note_state(rows, labels, counts, prior, self._lengths, place, sizes, evidence)
            self._totals += prior.sum(axis=1) / len(states)
            topics = alignment.labels[state][labels].astype(np.uint16)
            parts.append((topics, counts.astype(np.int32)))
        starts = np.append(0, sizes.cumsum())
        topics, counts = np.empty(starts[-1], np.uint16), np.empty(starts[-1], np.int32)
        self._cells = StateCells(starts, topics, counts, evidence)
        for place, part in enumerate(parts):
            _interleave(*part, place, self._cells)

    def measure(self, documents: Array, plain: Floats, regression: LeastSquares) -> Measured:
        """`plain` are the documents' posterior means under the model's own prior."""
        last: list[Reweighed] = []

        def rates(means: Floats) -> Sequence[Floats]:
            last[:] = [self.under(documents, means)]
            return last[0][:2]

        means, responses, _ = settled_prior(plain.mean(axis=0), plain, regression, rates)
        return self.measured(documents, means, responses, last[0])

    def measured(
        self, documents: Array, means: Floats, responses: Floats, states: Reweighed
    ) -> Measured:
        lengths, totals = self._lengths[documents, None], self._totals[documents, None]
        masses, scale, counts = lengths + totals, 1 / (lengths * responses), states.counts
        theta = (states.shares * lengths + totals * means) / masses
        variance = (theta * (1 - theta) + states.spread / masses) / (masses + 1)
        counts -= states.shares * lengths
        counts *= scale
        values = _unpulled(means, states.shares, responses)
        return Measured(values, variance * masses * scale, counts)

    def under(self, documents: Array, means: Floats) -> Reweighed:
        """The pull is a count's derivative in its topic's prior mean, at the others' expense."""
        counts = np.zeros((self._alignment.n_chains, *means.shape), np.float32)
        moments, weights = np.zeros((2, *means.shape)), self._alignment.weights

        def fill(start: int) -> None:
            span = start, min(start + _BLOCK, len(documents))
            _reweigh(self._cells, documents, span, means, self._totals, weights, counts, moments)

        with open_workers(self._cores) as workers:
            list(workers.map(fill, ((start,) for start in range(0, len(documents), _BLOCK))))
        (spread, pull), lengths = moments, self._lengths[documents, None]
        shares = (counts * weights[:, None]).sum(axis=0) / lengths
        return Reweighed(shares, 1 - pull / lengths, spread, counts)


def settled_prior(
    overall: Floats,
    plain: Floats,
    regression: LeastSquares,
    rates: Callable[[Floats], Sequence[Floats]],
) -> tuple[Floats, Floats, Floats]:
    """The prior means that agree with their own posteriors, the responses to them, and the fit.

    `rates` gives the first two of `Reweighed` under some means. A row may be the mean of several
    documents with the same predictors.
    """
    # A document's own values must not come back to it as its prior.
    own, fitted = np.clip(regression.leverages, 0, 1)[:, None], regression.fitted(plain)
    for _ in range(_MOST_STEPS):
        means = np.maximum((1 - own) * fitted + own * overall, _LEAST_PRIOR * overall + 1e-12)
        means /= means.sum(axis=1, keepdims=True)
        shares, responses = rates(means)
        responses = (1 - own) * regression.fitted(responses) + own * responses.mean(axis=0)
        responses = responses.clip(*_RESPONSE_RANGE)
        before, fitted = fitted, regression.fitted(_unpulled(means, shares, responses))
        if np.abs(fitted - before).max() <= _SETTLED * np.abs(fitted - overall).max() + 1e-6:
            break
    return means, responses, fitted


def _unpulled(means: Floats, shares: Floats, responses: Floats) -> Floats:
    values = means + (shares - means) / responses
    return np.asarray(values - means * (values.sum(axis=1, keepdims=True) - 1))


@inlined
def _log_rising(prior: float, count: int) -> float:
    return math.lgamma(prior + count) - math.lgamma(prior)


@inlined
def _rising_slope(prior: float, count: int) -> float:
    """The derivative of `_log_rising`: a sum, whose tail is taken by the midpoint rule."""
    total = 0.0
    for seen in range(min(count, 8)):
        total += 1 / (prior + seen)
    return total + math.log((prior + count - 0.5) / (prior + 7.5)) if count > 8 else total


@compiled
def _note_state(
    rows: Array,
    labels: Array,
    counts: Array,
    prior: Floats,
    lengths: Array,
    state: int,
    sizes: Array,
    evidence: Floats,
) -> None:
    is_shared, sums = len(prior) == 1, prior.sum(axis=1)
    known, by_length = np.full((prior.shape[1], 4 * _MEMO), np.nan), np.full(1024, np.nan)
    for cell in range(len(rows)):
        row, label, count = rows[cell], labels[cell], counts[cell]
        sizes[row, state] += 1
        if not is_shared or count >= known.shape[1]:
            evidence[row, state] += _log_rising(prior[0 if is_shared else row, label], count)
            continue
        if math.isnan(known[label, count]):
            known[label, count] = _log_rising(prior[0, label], count)
        evidence[row, state] += known[label, count]
    for row, length in enumerate(lengths):
        if not is_shared or length >= len(by_length):
            evidence[row, state] -= _log_rising(sums[0 if is_shared else row], length)
            continue
        if math.isnan(by_length[length]):
            by_length[length] = _log_rising(sums[0], length)
        evidence[row, state] -= by_length[length]


@compiled
def _interleave(topics: Array, counts: Array, state: int, cells: StateCells) -> None:
    n_documents, n_states = cells.evidence.shape
    taken = 0
    for document in range(n_documents):
        at = document * n_states + state
        for cell in range(cells.starts[at], cells.starts[at + 1]):
            cells.topics[cell], cells.counts[cell] = topics[taken], counts[taken]
            taken += 1


@compiled
def _reweigh(
    cells: StateCells,
    documents: Array,
    span: tuple[int, int],
    means: Floats,
    totals: Floats,
    chain_weights: Floats,
    expected: Array,
    moments: Floats,
) -> None:
    """Weights add up to 1 within each chain, since a document cannot choose among their topics."""
    u, (n_chains, n_topics) = np.uint64, chain_weights.shape
    starts, topics, counts, evidence = cells
    each = evidence.shape[1] // n_chains
    remembered, memo = np.zeros(n_topics * _MEMO, np.int32), np.empty((n_topics * _MEMO, 2))
    weights, common, sums = np.empty(each), np.empty(each), np.empty((n_topics, 4))
    slopes = np.empty(each * n_topics)
    for place in range(span[0], span[1]):
        document, mean = documents[place], means[place]
        total = totals[document]
        remembered[:] = 0
        for chain in range(n_chains):
            first = (document * n_chains + chain) * each
            for state in range(each):
                log_weight, score = -evidence[document, chain * each + state], 0.0
                for cell in range(starts[first + state], starts[first + state + 1]):
                    topic, count = u(topics[u(cell)]), counts[u(cell)]
                    slot = topic * u(_MEMO) + u(count & (_MEMO - 1))
                    if remembered[slot] != count:
                        remembered[slot], prior = count, total * mean[topic]
                        memo[slot, 0] = _log_rising(prior, count)
                        memo[slot, 1] = _rising_slope(prior, count)
                    log_weight += memo[slot, 0]
                    score += mean[topic] * memo[slot, 1]
                    slopes[u(cell - starts[first])] = memo[slot, 1]
                weights[state], common[state] = log_weight, score
            largest, whole, mean_score = weights.max(), 0.0, 0.0
            sums[:] = 0
            for state in range(each):
                weight = math.exp(weights[state] - largest)
                whole, mean_score = whole + weight, mean_score + weight * common[state]
                for cell in range(starts[first + state], starts[first + state + 1]):
                    topic, slope = u(topics[u(cell)]), slopes[u(cell - starts[first])]
                    counted = weight * counts[u(cell)]
                    sums[topic, 0] += counted
                    sums[topic, 1] += counted * counts[u(cell)]
                    sums[topic, 2] += counted * (slope - common[state])
                    sums[topic, 3] += weight * slope
            for k in range(n_topics):
                count, share = sums[k, 0] / whole, chain_weights[chain, k]
                covariance = (sums[k, 2] - count * (sums[k, 3] - mean_score)) / whole
                expected[chain, place, k] = count
                moments[0, place, k] += share * max(sums[k, 1] / whole - count * count, 0.0)
                moments[1, place, k] += share * total * covariance / max(1 - mean[k], 1e-9)
