"""Intervals of documents' topic proportions, from their counts and without a random draw.

In one state, a topic with count n and prior a has the proportion Beta(a + n, rest + length - n),
where `rest` is the prior of the other topics. Over the states it is a mixture of these, with few
distinct parts. States whose priors are nearly equal count as one *kind*, with their mean prior.
"""

import math

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import borrowing, compiled, inlined
from wordurn._engine.generator import GOLDEN, mix
from wordurn._engine.packing import get_cell

LARGEST_CONCENTRATION = 1e6  # Above it, differences of log Γ lose too many digits.

_KIND_RADIUS = 0.05  # Of a small prior, as a share of it; of a large one, in standard deviations.
_LEAST_REST = 1e-150
_MOST_REMEMBERED = 2**18
_LONGEST_RUN = 16  # So that a run's terms, which follow from its first, cannot underflow.
_LOWEST, _HIGHEST = -708.0, 36.0  # Logits, between which a double tells a share from 0 and 1.

# The columns of a kind, and of a run: parts of one kind whose counts follow each other.
_PRIOR, _REST, _STATES, _PRIOR_SUM, _REST_SUM, _PRIOR_RADIUS, _REST_RADIUS = range(7)
_OTHERS, _LOG_SCALE, _FIRST, _LENGTH = range(2, 6)


def new_memo(n_cells: int) -> Floats:
    """Room for the bounds of mixtures already solved, which short documents often repeat."""
    return np.zeros((min(2 * n_cells + 1, _MOST_REMEMBERED), 3))


@compiled
def mixture_bounds(
    packed: Array,
    cursors: Array,
    rows: Array,
    labels: Array,
    lengths: Array,
    priors: Floats,
    pooled: Array,
    wanted: Array,
    prob: float,
    memo: Floats,
) -> Floats:
    """[lower or upper, document, topic] where `wanted[document, topic]`, and NaN elsewhere.

    Each state has a cursor in its table of documents × labels, of which `rows` are read. `priors`
    is [document, state, topic], with one document if all share it, and `pooled` is [state, topic].
    Calls with one `prob` may share a `memo`, also between threads.
    """
    n_states, n_topics = labels.shape
    bounds = np.full((2, len(rows), n_topics), np.nan)
    cells, n_cells = np.empty((n_topics, n_states, 2), np.int32), np.empty(n_topics, np.int64)
    kind_of, n_kinds = np.empty((n_topics, n_states), np.int32), np.zeros(n_topics, np.int64)
    kinds, runs = np.empty((n_topics, n_states, 7)), np.empty((n_states, 6))
    totals, tally, checks = priors.sum(axis=2), np.zeros(n_states), memo.view(np.uint64)
    for place in range(len(rows)):
        _read_row(packed, cursors, rows[place], labels, cells, n_cells)
        own = min(place, len(priors) - 1)
        for topic in range(n_topics):
            if not wanted[place, topic]:
                continue
            if len(priors) > 1 or not n_kinds[topic]:
                n_kinds[topic] = _sort_priors(
                    priors[own, :, topic],
                    totals[own],
                    pooled[:, topic],
                    kind_of[topic],
                    kinds[topic],
                )
            found, some = cells[topic, : n_cells[topic]], kinds[topic, : n_kinds[topic]]
            least, width = _count_range(found, n_states)
            if len(tally) < len(some) * width:
                tally = np.zeros(2 * len(some) * width)
            _tally(found, kind_of[topic], some, least, width, tally)
            key = _digest(tally[: len(some) * width], some, least, lengths[place])
            slot = key % np.uint64(len(memo))
            # The check covers the bounds too, as another thread may be halfway through the slot.
            lower, upper = memo[slot, 0], memo[slot, 1]
            if checks[slot, 2] != _stir(_stir(key, lower), upper):
                parts = runs[: _gather_runs(tally, some, least, width, lengths[place], runs)]
                lower = _quantile(parts, tally, (1 - prob) / 2, False)
                upper = _quantile(parts, tally, (1 - prob) / 2, True)
                memo[slot, 0], memo[slot, 1] = lower, upper
                checks[slot, 2] = _stir(_stir(key, lower), upper)
            bounds[0, place, topic], bounds[1, place, topic] = lower, upper
    return bounds


@inlined
def _stir(digest: np.uint64, number: float) -> np.uint64:
    return mix((digest + GOLDEN) ^ np.float64(number).view(np.uint64))


@inlined
def _digest(tally: Floats, kinds: Floats, least: int, length: int) -> np.uint64:
    """64 bits from all that defines a mixture."""
    digest = _stir(_stir(_stir(np.uint64(0), least), length), len(kinds))
    for kind in range(len(kinds)):
        digest = _stir(_stir(digest, kinds[kind, _PRIOR]), kinds[kind, _REST])
    for states in tally:
        digest = _stir(digest, states)
    return digest


@inlined
def _read_row(
    packed: Array, cursors: Array, row: int, labels: Array, cells: Array, n_cells: Array
) -> None:
    """List each topic's non-zero cells as (state, count), and move the cursors past the row."""
    u, n_topics = np.uint64, labels.shape[1]
    n_cells[:] = 0
    for state in range(len(cursors)):
        at, stop, passed = cursors[state, 0], cursors[state, 1], cursors[state, 2]
        while at < stop:
            gap, count, after = get_cell(packed, at, stop)
            column = passed + gap - row * n_topics
            if column >= n_topics:
                break
            if column >= 0:
                topic = u(labels[state, u(column)])
                listed = u(n_cells[topic])
                cells[topic, listed, 0], cells[topic, listed, 1] = state, min(count, 2**31 - 1)
                n_cells[topic] += 1
            at, passed = after, passed + gap + 1
        cursors[state, 0], cursors[state, 2] = at, passed


@borrowing
def _sort_priors(
    prior: Floats, totals: Floats, pooled: Array, kind_of: Array, kinds: Floats
) -> int:
    """Put each pooled state with the first kind that it is near, and return how many there are."""
    n_kinds = 0
    for state in range(len(prior)):
        kind_of[state] = -1
        if not pooled[state]:
            continue
        a, rest, kind = prior[state], max(totals[state] - prior[state], _LEAST_REST), 0
        while kind < n_kinds and (
            abs(a - kinds[kind, _PRIOR]) > kinds[kind, _PRIOR_RADIUS]
            or abs(rest - kinds[kind, _REST]) > kinds[kind, _REST_RADIUS]
        ):
            kind += 1
        if kind == n_kinds:
            n_kinds += 1
            kinds[kind, :] = 0.0
            kinds[kind, _PRIOR], kinds[kind, _REST] = a, rest
            kinds[kind, _PRIOR_RADIUS] = _KIND_RADIUS * min(a, math.sqrt(a))
            kinds[kind, _REST_RADIUS] = _KIND_RADIUS * min(rest, math.sqrt(rest))
        kind_of[state] = kind
        kinds[kind, _STATES] += 1
        kinds[kind, _PRIOR_SUM] += a
        kinds[kind, _REST_SUM] += rest
    for kind in range(n_kinds):
        kinds[kind, _PRIOR] = kinds[kind, _PRIOR_SUM] / kinds[kind, _STATES]
        kinds[kind, _REST] = kinds[kind, _REST_SUM] / kinds[kind, _STATES]
    return n_kinds


@inlined
def _count_range(cells: Array, n_states: int) -> tuple[int, int]:
    """The least count, and how many values lie from it to the greatest."""
    least, most = 0 if len(cells) < n_states else np.int64(cells[0, 1]), 0
    for cell in range(len(cells)):
        least, most = min(least, cells[cell, 1]), max(most, cells[cell, 1])
    return int(least), int(most - least + 1)


@inlined
def _tally(
    cells: Array, kind_of: Array, kinds: Floats, least: int, width: int, tally: Floats
) -> None:
    """The states of each kind with each count, as a flat [kind, count - least]."""
    tally[: len(kinds) * width] = 0.0
    for kind in range(len(kinds)):
        tally[kind * width] = kinds[kind, _STATES]
    for cell in range(len(cells)):
        kind = kind_of[cells[cell, 0]]
        if kind >= 0:
            tally[kind * width] -= 1
            tally[kind * width + cells[cell, 1] - least] += 1


@inlined
def _gather_runs(
    tally: Floats, kinds: Floats, least: int, width: int, length: int, runs: Floats
) -> int:
    n_runs = 0
    for kind in range(len(kinds)):
        began = -_LONGEST_RUN
        for step in range(width):
            if not tally[kind * width + step]:
                continue
            if step - began >= _LONGEST_RUN:
                a, rest = kinds[kind, _PRIOR] + (least + step), kinds[kind, _REST]
                others = max(length - least - step, 0)
                scale = math.lgamma(a + rest + others) - math.lgamma(rest + others)
                runs[n_runs, _PRIOR], runs[n_runs, _REST], runs[n_runs, _OTHERS] = a, rest, others
                runs[n_runs, _LOG_SCALE] = scale - math.lgamma(a + 1)
                runs[n_runs, _FIRST], began, n_runs = kind * width + step, step, n_runs + 1
            runs[n_runs - 1, _LENGTH] = step - began + 1
    return n_runs


@borrowing
def _quantile(runs: Floats, tally: Floats, tail: float, upper: bool) -> float:
    """Newton's method on the logarithm of the tail's mass, over the logit, within a bracket."""
    states, mean_a, mean_b = 0.0, 0.0, 0.0
    for run in range(len(runs)):
        for step in range(int(runs[run, _LENGTH])):
            weight = tally[int(runs[run, _FIRST]) + step]
            states += weight
            mean_a += weight * (runs[run, _PRIOR] + step)
            mean_b += weight * (runs[run, _REST] + max(runs[run, _OTHERS] - step, 0))
    mean_a, mean_b = mean_a / states, mean_b / states
    start = (mean_a + 0.5) / mean_b if upper else mean_a / (mean_b + 0.5)
    logit, low, high = min(max(math.log(start), _LOWEST), _HIGHEST), -math.inf, math.inf
    for _ in range(200):
        below, density = _mass_below(runs, tally, logit)
        mass, sign = (states - below, -1.0) if upper else (below, 1.0)
        if sign * (mass - tail * states) < 0:
            low = logit
        else:
            high = logit
        miss = np.log(tail * states / mass)
        move = sign * miss * mass / density
        if abs(move) < 1e-5 and abs(miss) < 1e-4:
            return 1 / (1 + math.exp(-logit - move))
        if low >= _HIGHEST or high <= _LOWEST or high - low < 1e-9:
            break
        logit += move
        if not low < logit < high:  # Also if it is NaN, between two parts that lie far apart.
            logit = (max(low, _LOWEST - 1) + min(high, _HIGHEST + 1)) / 2
        logit = min(max(logit, _LOWEST), _HIGHEST)
    return 1.0 if low >= _HIGHEST else 1 / (1 + math.exp(-logit))


@inlined
def _mass_below(runs: Floats, tally: Floats, logit: float) -> tuple[float, float]:
    """The mixture's distribution function and its derivative by the logit, in states.

    With t = x^a (1 - x)^(b - 1) / (a B(a, b)), I_x(a + 1, b - 1) = I_x(a, b) - t. So only a run's
    first part needs an incomplete Beta function.
    """
    odds = math.exp(logit)
    y, log_y = 1 / (1 + odds), -math.log1p(odds)
    x, below, density = odds * y, 0.0, 0.0
    for run in range(len(runs)):
        a, rest, others = runs[run, _PRIOR], runs[run, _REST], runs[run, _OTHERS]
        b = rest + others
        term = math.exp(runs[run, _LOG_SCALE] + a * (logit + log_y) + (b - 1) * log_y)
        if x * (a + b + 2) < a + 1:
            part = term * y * _continued_fraction(a, b, x)
        else:
            part = 1 - term * y * a / b * _continued_fraction(b, a, y)
        for step in range(int(runs[run, _LENGTH])):
            weight = tally[int(runs[run, _FIRST]) + step]
            below += weight * part
            density += weight * term * (a + step)
            part -= term
            term *= odds * (rest + (others - step - 1)) / (a + step + 1)
    return below, density * y


@compiled
def _continued_fraction(a: float, b: float, x: float) -> float:
    """That of I_x(a, b), in Abramowitz and Stegun's 26.5.8, by its forward recurrence."""
    top_before = bottom_before = value = 1 / (1 - (a + b) * x / (a + 1))
    for m in range(1, 100_000):
        even = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        top_even, bottom_even = value + even * top_before, 1 + even * bottom_before
        scale = 1 / (bottom_even + odd)
        earlier, value = value, (top_even + odd * value) * scale
        top_before, bottom_before = top_even * scale, bottom_even * scale
        if abs(value - earlier) < 1e-11 * value:
            break
    return value
