"""An exact move that takes a term out of a topic, or brings it in, with all its tokens at once.

Under a small beta a sweep does either only by a long random walk. This move draws theta, and then
for each term

1. draws the term's weight in each topic, g[k] ~ Gamma(count + beta);
2. with the term's z summed out, offers each weight a jump from nearly zero to a useful size, or
   back, by Metropolis and Hastings;
3. draws the term's z given the weights.

Those steps are reversible for a model in which topic k has a fixed size v[k]. A last test corrects
for the true sizes, as in the surrogate transitions of Liu (2001, section 9.4). It seldom fails,
because v[k] ~ Gamma(size + 1) is an auxiliary variable that stays close to them.
"""

import math
from dataclasses import dataclass

import numpy as np

from wordurn._core.arrays import Array, Floats, Named
from wordurn._core.jit import compiled, inlined
from wordurn._core.seeds import stream
from wordurn._engine.lda.problem import Problem
from wordurn._engine.moves import Move, State, Sweeps

# A weight is nearly zero below half a token, and no jump takes it past 3 times all the others.
_FEWEST_TOKENS, _HIGHEST_ODDS = 0.5, 3.0
_SMALLEST_BETA = 1e-6  # Below it, a jump would be decided by rounding errors.


@dataclass(frozen=True)
class RegroupTerms(Move):
    """Its statistic is the share of the terms that entered or left a topic."""

    problem: Problem
    seed: int
    fewest: int = 1  # Terms with fewer tokens are left alone.
    statistics = ("regrouped",)

    def advance(self, state: State, sweeps: Sweeps) -> Named:
        problem, shares = self.problem, np.zeros(len(state.chains))
        sites, documents, starts = problem.tokens_by_term
        terms = np.flatnonzero(problem.term_totals >= self.fewest)
        for lane, chain in enumerate(state.chains):
            scale = state.values["beta_scale"][lane]
            columns = problem.beta.kinds_at(scale)
            if columns.min() < _SMALLEST_BETA:
                continue
            rng, z = stream(self.seed, "regroup", chain, sweeps.first), state.z[sites, lane]
            sizes = np.bincount(z, minlength=problem.n_topics) + problem.beta.sums_at(scale)
            fixed_sizes = rng.gamma(sizes + 1)
            theta = problem.alpha_rows(state.values, lane)[problem.row_of_document]
            _add_counts(documents, z, theta)
            theta = rng.standard_gamma(theta, out=theta)
            theta /= fixed_sizes
            beta = columns, problem.beta.kinds[2]
            moved = _regroup(rng, terms, starts, documents, z, theta, *beta, sizes, fixed_sizes)
            state.z[sites, lane], shares[lane] = z, moved / problem.n_terms
        state.changed.add("z")
        return {"regrouped": shares}


@compiled
def _add_counts(documents: Array, z: Array, table: Floats) -> None:
    for token in range(len(z)):
        table[documents[token], z[token]] += 1


@compiled
def _regroup(
    rng: np.random.Generator,
    terms: Array,
    starts: Array,
    documents: Array,
    z: Array,
    theta: Floats,
    beta_columns: Floats,
    column_of_term: Array,
    sizes: Floats,
    fixed_sizes: Floats,
) -> int:
    """Tokens are sorted by term. `sizes` include beta, and `theta` is divided by `fixed_sizes`."""
    n_topics, moved = len(sizes), 0
    weights, changes, sums = np.empty(n_topics), np.empty(n_topics), np.empty(n_topics)
    for term in terms:
        own, beta = slice(starts[term], starts[term + 1]), beta_columns[column_of_term[term]]
        rows, topics = documents[own], z[own].copy()
        changes[:] = 0
        for topic in topics:
            changes[topic] -= 1
        for topic in range(n_topics):
            weights[topic] = rng.standard_gamma(beta[topic] - changes[topic])
        if not _jump(rng, weights, beta, theta, rows):
            continue
        for token, row in enumerate(rows):
            total = 0.0
            for topic in range(n_topics):
                total += weights[topic] * theta[row, topic]
                sums[topic] = total
            target, below = (1 - rng.random()) * total, 0
            for topic in range(n_topics - 1):
                below += sums[topic] < target
            topics[token] = below
            changes[below] += 1
        if math.log(rng.random()) < _log_correction(sizes, changes, fixed_sizes):
            sizes += changes
            moved += 1
            for token, topic in enumerate(topics):
                z[starts[term] + token] = topic
    return moved


@compiled
def _jump(
    rng: np.random.Generator, weights: Floats, beta: Floats, theta: Floats, rows: Array
) -> bool:
    """Offer each weight a jump in its log-odds t against the others, and say whether any took it.

    The prior of t is about exp(beta t). Above `low` a proposal is uniform, and below it follows
    that prior.
    """
    n_topics, n_tokens, jumped = len(weights), len(rows), False
    low = math.log(_FEWEST_TOKENS / n_tokens)
    span, exponent = math.log(_HIGHEST_ODDS) - low, n_tokens + beta.sum()
    masses = np.zeros(n_tokens)
    for token, row in enumerate(rows):
        for topic in range(n_topics):
            masses[token] += weights[topic] * theta[row, topic]
    current = _log_product(masses, theta, rows, 0, 0.0)
    backwards = rng.random() < 0.5  # So that the scan as a whole is reversible.
    for turn in range(n_topics):
        topic = n_topics - 1 - turn if backwards else turn
        old, prior = weights[topic], beta[topic]
        others = weights.sum() - old
        if old > _HIGHEST_ODDS * others:
            continue
        if old < others * _FEWEST_TOKENS / n_tokens:
            height = span * rng.random()
            odds, log_ratio = low + height, prior * height + math.log(prior * span)
        else:
            height = math.log(old / others) - low
            odds = low - rng.standard_exponential() / prior
            log_ratio = -prior * height - math.log(prior * span)
        new = others * math.exp(odds)
        proposed = _log_product(masses, theta, rows, topic, new - old)
        log_ratio += proposed - current - exponent * math.log((others + new) / (others + old))
        if log_ratio > -rng.standard_exponential():
            for token, row in enumerate(rows):
                masses[token] += (new - old) * theta[row, topic]
            weights[topic], current, jumped = new, proposed, True
    return jumped


@inlined
def _log_product(masses: Floats, theta: Floats, rows: Array, topic: int, change: float) -> float:
    """The log-likelihood of the tokens after a change to one weight. It takes few logarithms."""
    total, product = 0.0, 1.0
    for token in range(len(rows)):
        product *= max(masses[token] + change * theta[np.uint64(rows[token]), topic], 1e-100)
        if not 1e-200 < product < 1e200:
            total, product = total + math.log(product), 1.0
    return total + math.log(product)


@inlined
def _log_correction(sizes: Floats, changes: Floats, fixed_sizes: Floats) -> float:
    """A topic's factor is v^(2 size) / Γ(size) Γ(size + 1), with the density of v included."""
    total = 0.0
    for topic in range(len(sizes)):
        old, new = sizes[topic], sizes[topic] + changes[topic]
        if changes[topic]:
            total += 2 * changes[topic] * math.log(fixed_sizes[topic])
            total += 2 * (math.lgamma(old) - math.lgamma(new)) + math.log(old / new)
    return total
