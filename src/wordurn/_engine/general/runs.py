"""The updates of sites whose values pick consecutive rows for their children, four at a time."""

import math
from typing import Any

import numpy as np

from wordurn._core.jit import borrowing, inlined
from wordurn._engine.general.counting import (
    CELL,
    CELL_STEP,
    COUNTED,
    FIELDS,
    PRIOR,
    PRIOR_STEP,
    TOTAL,
    Arrays,
    add_count,
    leave_logs,
    move_site,
    row_at,
    site_uniform,
)
from wordurn._engine.general.replay import TapeArrays, shift_terms
from wordurn._engine.quads import (
    QUAD,
    count_below,
    load,
    prefetch,
    splat,
    store,
    sums_before,
)

_AHEAD = 4  # sites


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


@inlined
def _weigh_children(m: Arrays, site: int, n: int, safe_factors: int) -> None:
    """Take several children out of the counts, and weigh them by rising factorials.

    Two children share a cell or a row for every value of the site or for none. So the counts seen
    while taking them out say how many of the others each one joins.
    """
    first, stop, old = m.first_edges[site], m.first_edges[site + 1], m.state[site]
    for edge in range(first, stop):
        child, slot = m.edges[2 * edge], 2 * (edge - first)
        row, outcome = row_at(m, m.positions[child]), m.state[child]
        add_count(m, row, outcome, -1)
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
        leave_logs(m, n)


@borrowing
def update_many_runs(m: Arrays, site: int, n: int, safe_factors: int, uniform: float) -> None:
    own, mask = row_at(m, m.positions[site]), m.widest[0] - n
    add_count(m, own, m.state[site], -1)
    for k in range(0, n, QUAD):
        store(m.weights, k, _own_weights(m, m.rows[own + CELL], m.rows[own + PRIOR], mask, k))
    _weigh_children(m, site, n, safe_factors)
    running = splat(0.0)
    for k in range(0, n, QUAD):
        running = running + load(m.weights, k)
        store(m.weights, k, running)
    before, total = sums_before(running)
    move_site(m, site, _pick_by_quads(m, n, before, running, uniform * total))


@borrowing
def _accept(t: TapeArrays, site: int, step: int, key: np.uint64) -> bool:
    """Metropolis's test of a value that was drawn without regard to the site's terms."""
    gain = shift_terms(t, site, step)
    if gain >= 0 or site_uniform(key, -1 - site) <= math.exp(gain):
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


@borrowing
def update_one_run(m: Arrays, t: TapeArrays, start: int, stop: int, n: int, key: np.uint64) -> None:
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
        target = site_uniform(key, site) * (others + stay) - stay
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
