"""One sweep over the latent sites, and the updates that take any rows.

A site's conditional is the product of the predictives of itself and its children, each added to the
counts in turn, and of what its terms add to the tape's density.
"""

import numpy as np

from wordurn._core.jit import borrowing, inlined
from wordurn._engine.general.counting import (
    CELL,
    CELL_STEP,
    COUNTED,
    FIELDS,
    PRIOR,
    PRIOR_STEP,
    SUPPORT_START,
    SUPPORT_STOP,
    TOTAL,
    Arrays,
    add_count,
    add_draws,
    count_family,
    leave_logs,
    move_site,
    predictive,
    pseudo_count,
    row_at,
    site_uniform,
    times,
)
from wordurn._engine.general.replay import TapeArrays, shift_terms
from wordurn._engine.general.runs import update_many_runs, update_one_run
from wordurn._engine.quads import (
    pointers,
)

# How a site is updated. `schedule` says when each applies.
GENERAL, ONE_CHILD, ONE_RUN, MANY_RUNS, SKIP = range(5)

_ROW, _VALUE = SUPPORT_START, SUPPORT_STOP  # What a candidate's copy of a record holds there.


@inlined
def _pick(m: Arrays, n: int, uniform: float) -> int:
    """Draw from cumulative weights."""
    target, below = uniform * m.weights[n - 1], 0
    for k in range(n - 1):
        below += m.weights[k] < target
    return below


@borrowing
def _update_general(m: Arrays, t: TapeArrays, site: int, uniform: float) -> None:
    """Add the whole family for each candidate, which is right however its rows coincide."""
    own, old = row_at(m, m.positions[site]), m.state[site]
    start = m.rows[own + SUPPORT_START]
    n = m.rows[own + SUPPORT_STOP] - start
    has_terms, in_logs = t.first_edges[site] < t.first_edges[site + 1], False
    count_family(m, site, old, -1)
    for candidate in range(n):
        value = m.support[start + candidate]
        product, log_rest = times(1.0, 0.0, predictive(m, own, value, 0))
        add_count(m, own, value, 1)
        for edge in range(m.first_edges[site], m.first_edges[site + 1]):
            child = m.edges[2 * edge]
            row = row_at(m, m.positions[child] + m.edges[2 * edge + 1] * (value - old))
            product, log_rest = add_draws(m, row, child, product, log_rest)
        count_family(m, site, value, -1)
        if has_terms and value != old:
            log_rest += shift_terms(t, site, value - old)
            shift_terms(t, site, old - value)
        m.weights[candidate], m.logs[candidate] = product, log_rest
        in_logs |= log_rest != 0
    if in_logs:
        leave_logs(m, n)
    for candidate in range(1, n):
        m.weights[candidate] += m.weights[candidate - 1]
    new = m.support[start + _pick(m, n, uniform)]
    if has_terms and new != old:
        shift_terms(t, site, new - old)
    move_site(m, site, new)


@inlined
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


@borrowing
def _update_one_child(m: Arrays, start: int, stop: int, key: np.uint64) -> None:
    """Subtract the site's own counts on reading, so that most updates write nothing.

    Neighbouring sites, such as a document's, often have the same candidates.
    """
    own, n, is_counted, c = 0, 0, False, m.candidates
    listed = np.int64(-1), np.int64(0), np.int64(0)  # The position, origin and stride behind `c`.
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
                mine = pseudo_count(m, own, c[at + _VALUE], c[at + _VALUE] == old)
            less, total = c[at + _ROW] == holder, c[at + TOTAL]
            above = m.counts[c[at + CELL] + outcome * c[at + CELL_STEP]] - less
            above += m.priors[c[at + PRIOR] + outcome * c[at + PRIOR_STEP]]
            running += mine * (above / (m.totals[total] - less + m.prior_totals[total]))
            m.weights[candidate] = running
        at = FIELDS * _pick(m, n, site_uniform(key, site))
        new = c[at + _VALUE]
        if new != old:
            m.state[site], m.positions[child] = new, origin + stride * new
            if is_counted:
                add_count(m, own, old, -1)
                add_count(m, own, new, 1)
            add_count(m, left, outcome, -1)
            m.counts[c[at + CELL] + outcome * c[at + CELL_STEP]] += c[at + COUNTED]
            m.totals[c[at + TOTAL]] += c[at + COUNTED]


@borrowing
def update_sites(arrays: Arrays, tape: TapeArrays, safe_factors: int, key: np.uint64) -> None:
    """One sweep. `safe_factors` predictives can be multiplied without underflow."""
    m, t = pointers(arrays), pointers(tape)
    for run in range(0, 4 * len(arrays.methods), 4):
        start, stop, method = m.methods[run], m.methods[run + 1], m.methods[run + 2]
        if method == SKIP:
            continue
        if method == GENERAL or safe_factors < 2:
            for site in range(start, stop):
                _update_general(m, t, site, site_uniform(key, site))
        elif method == ONE_CHILD:
            _update_one_child(m, start, stop, key)
        elif method == ONE_RUN:
            update_one_run(m, t, start, stop, m.methods[run + 3], key)
        else:
            for site in range(start, stop):
                update_many_runs(m, site, m.methods[run + 3], safe_factors, site_uniform(key, site))
