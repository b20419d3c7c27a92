"""The compiled updates of latent sites.

A site takes value `v` from row `r` with predictive probability (n[r, v] + a[r, v]) / (n[r] + a[r]).
A row of fixed probabilities is one whose counts stay zero. A latent site's conditional is the
product of the predictives of itself and its children, each added to the counts in turn, and of
what its terms add to the tape's density.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from wordurn._core.jit import compiled, inlined
from wordurn._engine import generator
from wordurn._engine.general.quads import (
    QUAD,
    count_below,
    load,
    pointers,
    prefetch,
    splat,
    store,
    sums_before,
)
from wordurn._engine.general.replay import TapeArrays, log_rising, shift_terms

# The fields of a row's record. Value v is counted at CELL + v * CELL_STEP, and likewise its prior.
CELL, CELL_STEP, PRIOR, PRIOR_STEP, TOTAL, COUNTED, SUPPORT_START, SUPPORT_STOP = range(8)
FIELDS = 8
_ROW, _VALUE = SUPPORT_START, SUPPORT_STOP  # What a candidate's copy of a record holds there.

# How a site is updated. `schedule` says when each applies.
GENERAL, ONE_CHILD, ONE_RUN, MANY_RUNS, SKIP = range(5)

_TINY = 1e-200
_AHEAD = 4  # sites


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
    extremes: Any  # the least positive prior and the greatest total of a row, as declared
    widest: Any  # one number, more than any latent site has values
    masks: Any  # that many ones, then zeros
    holes: Any  # that many ones, a zero, and as many ones again
    # One chain's own.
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


@compiled
def _uniform(key: np.uint64, site: int) -> float:
    """On (0, 1], so that a weight of zero is never drawn."""
    return 1 - generator.uniform(key, site)


@compiled
def row_at(m: Arrays, position: int) -> Any:
    return m.lookup[position] * FIELDS


@compiled
def _count(m: Arrays, row: int, value: int, change: int) -> None:
    if m.rows[row + COUNTED]:
        cell, total = m.rows[row + CELL] + value * m.rows[row + CELL_STEP], m.rows[row + TOTAL]
        m.counts[cell] += change
        m.totals[total] += change


@compiled
def _pseudo_count(m: Arrays, row: int, value: int, less: int) -> Any:
    count = m.counts[m.rows[row + CELL] + value * m.rows[row + CELL_STEP]] - less
    return count + m.priors[m.rows[row + PRIOR] + value * m.rows[row + PRIOR_STEP]]


@compiled
def predictive(m: Arrays, row: int, value: int, less: int) -> Any:
    total = m.rows[row + TOTAL]
    return _pseudo_count(m, row, value, less) / (m.totals[total] - less + m.prior_totals[total])


@compiled
def times(product: float, log_rest: float, factor: float) -> tuple[float, float]:
    """Multiply exp(log_rest) * product by `factor`, taking a logarithm only near underflow."""
    if product * factor > _TINY:
        return product * factor, log_rest
    return 1.0, log_rest + math.log(product) + math.log(factor)


@compiled
def _add_draws(m: Arrays, row: int, site: int, product: float, log_rest: float) -> Any:
    """Count a site in `row`, and multiply exp(log_rest) * product by its predictive."""
    value, amount = m.state[site], m.amounts[site]
    if amount == 1:
        product, log_rest = times(product, log_rest, predictive(m, row, value, 0))
    elif m.rows[row + COUNTED]:
        total = m.rows[row + TOTAL]
        log_rest += log_rising(_pseudo_count(m, row, value, 0), amount)
        log_rest -= log_rising(m.totals[total] + m.prior_totals[total], amount)
    else:
        log_rest += amount * math.log(predictive(m, row, value, 0))
    _count(m, row, value, amount)
    return product, log_rest


@compiled
def _leave_logs(m: Arrays, n: int) -> None:
    largest = -math.inf
    for k in range(n):
        m.logs[k] += math.log(m.weights[k])
        largest = m.logs[k] if m.logs[k] > largest else largest
    for k in range(n):
        m.weights[k] = math.exp(m.logs[k] - largest)


@compiled
def _pick(m: Arrays, n: int, uniform: float) -> int:
    """Draw from cumulative weights."""
    target, below = uniform * m.weights[n - 1], 0
    for k in range(n - 1):
        below += m.weights[k] < target
    return below


@compiled
def _count_family(m: Arrays, site: int, value: int, change: int) -> None:
    """Count a site and its children as if it had `value`."""
    _count(m, row_at(m, m.positions[site]), value, change)
    for edge in range(m.first_edges[site], m.first_edges[site + 1]):
        child, shift = m.edges[2 * edge], m.edges[2 * edge + 1] * (value - m.state[site])
        _count(m, row_at(m, m.positions[child] + shift), m.state[child], change * m.amounts[child])


@compiled
def _move(m: Arrays, site: int, new: int) -> None:
    """Give a new value to a site whose family is out of the counts, and count them again."""
    _count_family(m, site, new, 1)
    assign(m, site, new)


@compiled
def assign(m: Arrays, site: int, new: int) -> None:
    """Give a site a value and its children their rows, and leave the counts alone."""
    for edge in range(m.first_edges[site], m.first_edges[site + 1]):
        m.positions[m.edges[2 * edge]] += m.edges[2 * edge + 1] * (new - m.state[site])
    m.state[site] = new


@compiled
def _update_general(m: Arrays, t: TapeArrays, site: int, uniform: float) -> None:
    """Add the whole family for each candidate, which is right however its rows coincide."""
    own, old = row_at(m, m.positions[site]), m.state[site]
    start = m.rows[own + SUPPORT_START]
    n = m.rows[own + SUPPORT_STOP] - start
    has_terms, in_logs = t.first_edges[site] < t.first_edges[site + 1], False
    _count_family(m, site, old, -1)
    for candidate in range(n):
        value = m.support[start + candidate]
        product, log_rest = times(1.0, 0.0, predictive(m, own, value, 0))
        _count(m, own, value, 1)
        for edge in range(m.first_edges[site], m.first_edges[site + 1]):
            child = m.edges[2 * edge]
            row = row_at(m, m.positions[child] + m.edges[2 * edge + 1] * (value - old))
            product, log_rest = _add_draws(m, row, child, product, log_rest)
        _count_family(m, site, value, -1)
        if has_terms and value != old:
            log_rest += shift_terms(t, site, value - old)
            shift_terms(t, site, old - value)
        m.weights[candidate], m.logs[candidate] = product, log_rest
        in_logs |= log_rest != 0
    if in_logs:
        _leave_logs(m, n)
    for candidate in range(1, n):
        m.weights[candidate] += m.weights[candidate - 1]
    new = m.support[start + _pick(m, n, uniform)]
    if has_terms and new != old:
        shift_terms(t, site, new - old)
    _move(m, site, new)


@compiled
def _list_candidates(m: Arrays, own: int, origin: int, stride: int) -> int:
    """Copy the record of the child's row for each possible value, and put its prior in `logs`."""
    first = m.rows[own + SUPPORT_START]
    n = m.rows[own + SUPPORT_STOP] - first
    for candidate in range(n):
        value, record = m.support[first + candidate], FIELDS * candidate
        row = row_at(m, origin + stride * value)
        for field in range(_ROW):
            m.candidates[record + field] = m.rows[row + field]
        m.candidates[record + _ROW], m.candidates[record + _VALUE] = row, value
        m.logs[candidate] = m.priors[m.rows[own + PRIOR] + value * m.rows[own + PRIOR_STEP]]
    return int(n)


@compiled
def _update_one_child(m: Arrays, start: int, stop: int, key: np.uint64) -> None:
    """Subtract the site's own counts on reading, so that most updates write nothing.

    Neighbouring sites, such as a document's, often have the same candidates.
    """
    listed, own, n, is_counted, c = (-1, 0, 0), 0, 0, False, m.candidates
    for site in range(start, stop):
        if n == 1 and m.positions[site] == listed[0]:
            continue
        edge, old = m.first_edges[site], m.state[site]
        child, stride = m.edges[2 * edge], m.edges[2 * edge + 1]
        origin, outcome = m.positions[child] - stride * old, m.state[child]
        if m.positions[site] != listed[0] or origin != listed[1] or stride != listed[2]:
            listed = np.int64(m.positions[site]), np.int64(origin), np.int64(stride)
            own = row_at(m, m.positions[site])
            n, is_counted = _list_candidates(m, own, origin, stride), m.rows[own + COUNTED] != 0
        left, running = row_at(m, m.positions[child]), 0.0
        holder = left if m.rows[left + COUNTED] else -1
        for candidate in range(n):
            at, mine = FIELDS * candidate, m.logs[candidate]
            if is_counted:
                mine = _pseudo_count(m, own, c[at + _VALUE], c[at + _VALUE] == old)
            less, total = c[at + _ROW] == holder, c[at + TOTAL]
            above = m.counts[c[at + CELL] + outcome * c[at + CELL_STEP]] - less
            above += m.priors[c[at + PRIOR] + outcome * c[at + PRIOR_STEP]]
            running += mine * (above / (m.totals[total] - less + m.prior_totals[total]))
            m.weights[candidate] = running
        at = FIELDS * _pick(m, n, _uniform(key, site))
        new = c[at + _VALUE]
        if new != old:
            m.state[site], m.positions[child] = new, origin + stride * new
            if is_counted:
                _count(m, own, old, -1)
                _count(m, own, new, 1)
            _count(m, left, outcome, -1)
            m.counts[c[at + CELL] + outcome * c[at + CELL_STEP]] += c[at + COUNTED]
            m.totals[c[at + TOTAL]] += c[at + COUNTED]


@inlined
def _column(m: Arrays, row: int, outcome: int) -> tuple[Any, Any, Any, Any]:
    """Where the predictives of `outcome` lie, in the rows from `row` on."""
    cell = m.rows[row + CELL] + outcome * m.rows[row + CELL_STEP]
    prior = m.rows[row + PRIOR] + outcome * m.rows[row + PRIOR_STEP]
    return cell, prior, m.rows[row + TOTAL], m.rows[row + PRIOR_STEP] > 1


@inlined
def _fractions(m: Arrays, column: tuple[Any, Any, Any, Any], k: int) -> tuple[Any, Any]:
    """The numerators and denominators of four predictives."""
    cell, prior, total, rows_differ = column
    extra = load(m.priors, prior + k) if rows_differ else splat(m.priors[prior])
    below = load(m.totals, total + k) + load(m.prior_totals, total + k)
    return load(m.counts, cell + k) + extra, below


@inlined
def _own_weights(m: Arrays, cell: int, prior: int, mask: int, k: int) -> Any:
    """Four pseudo-counts of a row, and zeros past its end."""
    return (load(m.counts, cell + k) + load(m.priors, prior + k)) * load(m.masks, mask + k)


@inlined
def _pick_by_quads(m: Arrays, n: int, before: Any, running: Any, place: float) -> Any:
    """The value at `place` in weights summed down four columns, whose totals are `running`."""
    target, rank = splat(place), 0
    for k in range(0, n, QUAD):
        rank += count_below(before + load(m.weights, k), target)
    column = count_below(before + running, target)
    return (rank - column * ((n + QUAD - 1) >> 2)) * QUAD + column


@compiled
def _weigh_children(m: Arrays, site: int, n: int, safe_factors: int) -> None:
    """Take several children out of the counts, and weigh them by rising factorials.

    Two children share a cell or a row for every value of the site or for none. So the counts seen
    while taking them out say how many of the others each one joins.
    """
    first, stop, old = m.first_edges[site], m.first_edges[site + 1], m.state[site]
    for edge in range(first, stop):
        child, slot = m.edges[2 * edge], 2 * (edge - first)
        row, outcome = row_at(m, m.positions[child]), m.state[child]
        _count(m, row, outcome, -1)
        m.repeats[slot] = m.counts[m.rows[row + CELL] + outcome * m.rows[row + CELL_STEP]]
        m.repeats[slot + 1] = m.totals[m.rows[row + TOTAL]]
    for k in range(n):
        m.logs[k] = 0
    factors = 1
    for edge in range(first, stop):
        if factors == safe_factors:
            for k in range(n):
                m.logs[k] += math.log(m.weights[k])
                m.weights[k] = 1
            factors = 0
        child, slot = m.edges[2 * edge], 2 * (edge - first)
        row, outcome = row_at(m, m.positions[child]), m.state[child]
        in_cell = m.repeats[slot] - m.counts[m.rows[row + CELL] + outcome * m.rows[row + CELL_STEP]]
        in_row = m.repeats[slot + 1] - m.totals[m.rows[row + TOTAL]]
        column = _column(m, row - old * FIELDS, outcome)
        for k in range(0, n, QUAD):
            above, below = _fractions(m, column, k)
            factor = (above + splat(in_cell)) / (below + splat(in_row))
            store(m.weights, k, load(m.weights, k) * factor)
        factors += 1
    if stop - first >= safe_factors:
        _leave_logs(m, n)


@compiled
def _update_many_runs(m: Arrays, site: int, n: int, safe_factors: int, uniform: float) -> None:
    own, mask = row_at(m, m.positions[site]), m.widest[0] - n
    _count(m, own, m.state[site], -1)
    for k in range(0, n, QUAD):
        store(m.weights, k, _own_weights(m, m.rows[own + CELL], m.rows[own + PRIOR], mask, k))
    _weigh_children(m, site, n, safe_factors)
    running = splat(0.0)
    for k in range(0, n, QUAD):
        running = running + load(m.weights, k)
        store(m.weights, k, running)
    before, total = sums_before(running)
    _move(m, site, _pick_by_quads(m, n, before, running, uniform * total))


@compiled
def _accept(t: TapeArrays, site: int, step: int, key: np.uint64) -> bool:
    """Metropolis's test of a value that was drawn without regard to the site's terms."""
    gain = shift_terms(t, site, step)
    if gain >= 0 or _uniform(key, -1 - site) <= math.exp(gain):
        return True
    shift_terms(t, site, -step)
    return False


@inlined
def _prefetch_column(m: Arrays, site: int, n: int) -> None:
    child = m.edges[2 * m.first_edges[site]]
    cell = _column(m, row_at(m, m.positions[child]), m.state[child])[0]
    prefetch(m.counts, cell)
    prefetch(m.counts, cell - m.state[site])
    prefetch(m.counts, cell - m.state[site] + n - 1)


@compiled
def _update_one_run(
    m: Arrays, t: TapeArrays, start: int, stop: int, n: int, key: np.uint64
) -> None:
    """Weigh the old value apart from the others. Most sites keep it, and then nothing is written.

    `inverses` holds one over the totals of the run that starts at row `inverted`, and then zeros.
    """
    has_terms, inverted = t.first_edges[start] < t.first_edges[stop], -1
    mask, hole = m.widest[0] - n, m.widest[0]
    for site in range(start, stop):
        if site + _AHEAD < stop:
            _prefetch_column(m, site + _AHEAD, n)
        own, old, edge = row_at(m, m.positions[site]), m.state[site], m.first_edges[site]
        child, stride = m.edges[2 * edge], m.edges[2 * edge + 1]
        origin, outcome = m.positions[child] - stride * old, m.state[child]
        row = row_at(m, origin)
        step = row_at(m, origin + stride) - row
        own_cell, own_prior = m.rows[own + CELL], m.rows[own + PRIOR]
        cell, prior, total, rows_differ = _column(m, row, outcome)
        stay = m.counts[own_cell + old] - m.rows[own + COUNTED] + m.priors[own_prior + old]
        running = splat(0.0)
        if step:
            if total != inverted:
                inverted = total
                for k in range(0, n, QUAD):
                    below = load(m.totals, total + k) + load(m.prior_totals, total + k)
                    store(m.inverses, k, load(m.masks, mask + k) / below)
            less, shared = m.rows[row + COUNTED], splat(m.priors[prior])
            stay *= m.counts[cell + old] - less + m.priors[prior + old * rows_differ]
            stay /= m.totals[total + old] - less + m.prior_totals[total + old]
            for k in range(0, n, QUAD):
                mine = load(m.counts, own_cell + k) + load(m.priors, own_prior + k)
                above = load(m.counts, cell + k)
                above = above + (load(m.priors, prior + k) if rows_differ else shared)
                scale = load(m.inverses, k) * load(m.holes, hole - old + k)
                running = running + mine * scale * above
                store(m.weights, k, running)
        else:
            for k in range(0, n, QUAD):
                mine = _own_weights(m, own_cell, own_prior, mask, k)
                running = running + mine * load(m.holes, hole - old + k)
                store(m.weights, k, running)
        before, others = sums_before(running)
        target = _uniform(key, site) * (others + stay) - stay
        if target <= 0 or others == 0:
            continue
        new = _pick_by_quads(m, n, before, running, min(target, others))
        if has_terms and not _accept(t, site, new - old, key):
            continue
        m.state[site], m.positions[child] = new, origin + stride * new
        if m.rows[own + COUNTED]:
            m.counts[own_cell + old] -= 1
            m.counts[own_cell + new] += 1
        if step and m.rows[row + COUNTED]:
            for value, change in ((np.int64(old), -1), (new, 1)):
                m.counts[cell + value] += change
                m.totals[total + value] += change
                m.inverses[value] = 1 / (m.totals[total + value] + m.prior_totals[total + value])


@compiled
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
        product, log_rest = _add_draws(m, row, site, product, log_rest)
    return log_rest + math.log(product)


@compiled
def count_fixed_draws(arrays: Arrays, log_slots: Any, weights: Any) -> None:
    """Weigh the logarithm of each probability that has a slot by the draws that took it."""
    m = pointers(arrays)
    for site in range(len(arrays.state)):
        row = row_at(m, m.positions[site])
        slot = log_slots[m.rows[row + PRIOR] + m.state[site] * m.rows[row + PRIOR_STEP]]
        if slot >= 0:
            weights[slot] += m.amounts[site]


@compiled
def update_sites(arrays: Arrays, tape: TapeArrays, safe_factors: int, key: np.uint64) -> None:
    """One sweep. `safe_factors` predictives can be multiplied without underflow."""
    m, t = pointers(arrays), pointers(tape)
    for run in range(0, 4 * len(arrays.methods), 4):
        start, stop, method = m.methods[run], m.methods[run + 1], m.methods[run + 2]
        if method == SKIP:
            continue
        if method == GENERAL or safe_factors < 2:
            for site in range(start, stop):
                _update_general(m, t, site, _uniform(key, site))
        elif method == ONE_CHILD:
            _update_one_child(m, start, stop, key)
        elif method == ONE_RUN:
            _update_one_run(m, t, start, stop, m.methods[run + 3], key)
        else:
            for site in range(start, stop):
                _update_many_runs(m, site, m.methods[run + 3], safe_factors, _uniform(key, site))
