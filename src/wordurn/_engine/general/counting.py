"""The arrays of a sweep, and how a site enters the counts.

A site takes value `v` from row `r` with predictive probability (n[r, v] + a[r, v]) / (n[r] + a[r]).
A row of fixed probabilities is one whose counts stay zero.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from wordurn._core.jit import borrowing, inlined
from wordurn._engine import generator
from wordurn._engine.general.replay import log_rising
from wordurn._engine.quads import (
    pointers,
)

# The fields of a row's record. Value v is counted at CELL + v * CELL_STEP, and likewise its prior.
CELL, CELL_STEP, PRIOR, PRIOR_STEP, TOTAL, COUNTED, SUPPORT_START, SUPPORT_STOP = range(8)
FIELDS = 8

_TINY = 1e-200


class Arrays(NamedTuple):
    """Everything that a sweep touches. Compiled code holds these as pointers."""

    # Shared by the chains.
    rows: Any  # FIELDS numbers a row
    lookup: Any  # a row for each pattern and combination of parents' values
    support: Any  # the values that a row allows
    first_edges: Any  # for each latent site
    edges: Any  # a child, and how far its position moves when the parent grows by one
    methods: Any  # runs of latent sites: start, stop, method and number of values
    amounts: Any  # how many draws each site stands for
    widest: Any  # one number, more than any latent site has values
    masks: Any  # that many ones, then zeros
    holes: Any  # that many ones, a zero, and as many ones again
    # One chain's own.
    extremes: Any  # the least positive prior and the greatest total of a row, off the tape
    priors: Any
    prior_totals: Any
    state: Any  # each site's value
    positions: Any  # each site's place in `lookup`
    counts: Any
    totals: Any
    # Scratch space.
    weights: Any
    logs: Any
    inverses: Any
    candidates: Any
    repeats: Any


@inlined
def site_uniform(key: np.uint64, site: int) -> float:
    """On (0, 1], so that a weight of zero is never drawn."""
    return 1 - generator.uniform(key, site)


@inlined
def row_at(m: Arrays, position: int) -> Any:
    return m.lookup[position] * FIELDS


@inlined
def add_count(m: Arrays, row: int, value: int, change: int) -> None:
    if m.rows[row + COUNTED]:
        cell, total = m.rows[row + CELL] + value * m.rows[row + CELL_STEP], m.rows[row + TOTAL]
        m.counts[cell] += change
        m.totals[total] += change


@inlined
def pseudo_count(m: Arrays, row: int, value: int, less: int) -> Any:
    count = m.counts[m.rows[row + CELL] + value * m.rows[row + CELL_STEP]] - less
    return count + m.priors[m.rows[row + PRIOR] + value * m.rows[row + PRIOR_STEP]]


@inlined
def predictive(m: Arrays, row: int, value: int, less: int) -> Any:
    total = m.rows[row + TOTAL]
    return pseudo_count(m, row, value, less) / (m.totals[total] - less + m.prior_totals[total])


@inlined
def times(product: float, log_rest: float, factor: float) -> tuple[float, float]:
    """Multiply exp(log_rest) * product by `factor`, taking a logarithm only near underflow."""
    if product * factor > _TINY:
        return product * factor, log_rest
    return 1.0, log_rest + math.log(product) + math.log(factor)


@inlined
def add_draws(m: Arrays, row: int, site: int, product: float, log_rest: float) -> Any:
    """Count a site in `row`, and multiply exp(log_rest) * product by its predictive."""
    value, amount = m.state[site], m.amounts[site]
    if amount == 1:
        product, log_rest = times(product, log_rest, predictive(m, row, value, 0))
    elif m.rows[row + COUNTED]:
        total = m.rows[row + TOTAL]
        log_rest += log_rising(pseudo_count(m, row, value, 0), amount)
        log_rest -= log_rising(m.totals[total] + m.prior_totals[total], amount)
    else:
        log_rest += amount * math.log(predictive(m, row, value, 0))
    add_count(m, row, value, amount)
    return product, log_rest


@borrowing
def leave_logs(m: Arrays, n: int) -> None:
    largest = -math.inf
    for k in range(n):
        m.logs[k] += math.log(m.weights[k])
        largest = m.logs[k] if m.logs[k] > largest else largest
    for k in range(n):
        m.weights[k] = math.exp(m.logs[k] - largest)


@inlined
def count_family(m: Arrays, site: int, value: int, change: int) -> None:
    """Count a site and its children as if it had `value`."""
    add_count(m, row_at(m, m.positions[site]), value, change)
    for edge in range(m.first_edges[site], m.first_edges[site + 1]):
        child, shift = m.edges[2 * edge], m.edges[2 * edge + 1] * (value - m.state[site])
        row = row_at(m, m.positions[child] + shift)
        add_count(m, row, m.state[child], change * m.amounts[child])


@inlined
def move_site(m: Arrays, site: int, new: int) -> None:
    """Give a new value to a site whose family is out of the counts, and count them again."""
    count_family(m, site, new, 1)
    assign(m, site, new)


@inlined
def assign(m: Arrays, site: int, new: int) -> None:
    """Give a site a value and its children their rows, and leave the counts alone."""
    for edge in range(m.first_edges[site], m.first_edges[site + 1]):
        m.positions[m.edges[2 * edge]] += m.edges[2 * edge + 1] * (new - m.state[site])
    m.state[site] = new


@borrowing
def recount(arrays: Arrays) -> float:
    """Rebuild the counts from the state, and return the state's collapsed log-probability."""
    m = pointers(arrays)
    for cell in range(len(arrays.counts)):
        m.counts[cell] = 0
    for total in range(len(arrays.totals)):
        m.totals[total] = 0
    product, log_rest = 1.0, 0.0
    for site in range(len(arrays.state)):
        row = row_at(m, m.positions[site])
        product, log_rest = add_draws(m, row, site, product, log_rest)
    return log_rest + math.log(product)


@borrowing
def count_by_weight(arrays: Arrays, first: int, stop: int, counts: Any) -> None:
    """Count the draws of some sites, each at the place of the weight that it took."""
    m = pointers(arrays)
    for site in range(first, stop):
        row = row_at(m, m.positions[site])
        counts[m.rows[row + PRIOR] + m.state[site] * m.rows[row + PRIOR_STEP]] += m.amounts[site]


@borrowing
def count_fixed_draws(arrays: Arrays, log_slots: Any, weights: Any) -> None:
    """Weigh the logarithm of each probability that has a slot by the draws that took it."""
    m = pointers(arrays)
    for site in range(len(arrays.state)):
        row = row_at(m, m.positions[site])
        slot = log_slots[m.rows[row + PRIOR] + m.state[site] * m.rows[row + PRIOR_STEP]]
        if slot >= 0:
            weights[slot] += m.amounts[site]
