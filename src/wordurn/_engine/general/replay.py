"""Replay a tape in compiled code: all of it, or only what follows from a slot that changed."""

import math
from typing import Any, NamedTuple

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.jit import borrowing, compiled, inlined
from wordurn._engine.general import tape as op
from wordurn._engine.quads import pointers

# Above this concentration, a difference of log-gammas would be mostly rounding error.
STIRLING_FROM = 1e7


class TapeArrays(NamedTuple):
    """A tape and its terms. Compiled code holds these as pointers."""

    # Shared by the chains.
    code: Any  # four numbers a slot
    weights: Any  # of each slot in the log-density
    pairs: Any  # a source slot, and a target slot or NO_SLOT
    lookup: Any  # a pair for each pattern and combination of parents' values
    first_edges: Any  # for each latent site
    edges: Any  # a term, and how far its position moves when the parent grows by one
    first_followers: Any  # for each slot
    followers: Any  # of a free input or a tally: the slots computed from it, in order
    first_bins: Any  # for each group of cells
    # One chain's own.
    values: Any  # of each slot
    positions: Any  # each term's place in `lookup`
    uses: Any  # how many terms chose each pair
    bins: Any  # a count, and how many cells of the group have it; a count of 0 ends the group


@borrowing
def log_rising(a: float, n: int) -> float:
    """log(a (a + 1) ... (a + n - 1))"""
    if a > STIRLING_FROM:
        return (a - 0.5) * math.log1p(n / a) + n * math.log(a + n) - n
    return math.lgamma(a + n) - math.lgamma(a)


@borrowing
def _rising(bins: Any, a: float, place: int) -> float:
    """The bins ascend, so a count just above the last one costs a logarithm only."""
    total, rise, last = 0.0, 0.0, 0
    while bins[place]:
        n = bins[place]
        rise = rise + math.log(a + last) if n == last + 1 else log_rising(a, n)
        total += bins[place + 1] * rise
        last, place = n, place + 2
    return total


@inlined
def _arithmetic(operation: int, x: float, y: float) -> float:
    """The commonest operations, which are worth compiling into each caller."""
    if operation == op.ADD:
        return x + y
    if operation == op.SUBTRACT:
        return x - y
    if operation == op.MULTIPLY:
        return x * y
    if operation == op.DIVIDE:
        return x / y
    return x * x if operation == op.POWER and y == 2 else _function(operation, x, y)


@borrowing
def _function(operation: int, x: float, y: float) -> float:
    if operation == op.MAXIMUM:
        return y if x < y else x
    if operation == op.MINIMUM:
        return y if x > y else x
    if operation == op.LESS:
        return 1.0 if x < y else 0.0
    if operation == op.AT_MOST:
        return 1.0 if x <= y else 0.0
    if operation == op.EQUAL:
        return 1.0 if x == y else 0.0
    if operation == op.EXP:
        return math.exp(x)
    if operation == op.LOG:
        return math.log(x)
    if operation == op.POWER:
        return math.pow(x, y)
    if operation == op.LOG1P:
        return math.log1p(x)
    if operation == op.EXPM1:
        return math.expm1(x)
    if operation == op.SQRT:
        return math.sqrt(x)
    if operation == op.ABS:
        return abs(x)
    if operation == op.LOG_GAMMA:
        return math.lgamma(x)
    if operation == op.SOFTPLUS:
        return max(x, 0.0) + math.log1p(math.exp(-abs(x)))
    if operation == op.SIGMOID:
        return 1 / (1 + math.exp(-x))
    if operation == op.TANH:
        return math.tanh(x)
    if operation == op.ERF:
        return math.erf(x)
    if operation == op.ERFC:
        return math.erfc(x)
    if operation == op.ERFCX:
        return _erfcx(x)
    return math.sin(x) if operation == op.SIN else math.cos(x)


@inlined
def _erfcx(x: float) -> float:
    """exp(x²) erfc(x), by its asymptotic series where the first factor would soon overflow."""
    if x < 25:
        return math.exp(x * x) * math.erfc(x)
    u = 1 / (2 * x * x)
    return (1 - u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u)))) / (x * math.sqrt(math.pi))


@inlined
def _tally(uses: Any, pairs: Any, values: Any, first: int, stop: int) -> float:
    total = 0.0
    for pair in range(first, stop):
        addend = uses[pair] * values[pairs[2 * pair]]
        total += addend if uses[pair] else 0.0  # An unused source may be infinite.
    return total


@inlined
def compute(t: TapeArrays, slot: int) -> Any:
    """A slot's value, from the current values of its operands."""
    operation, first, second = t.code[4 * slot], t.code[4 * slot + 1], t.code[4 * slot + 2]
    if operation >= op.ADD:
        x, y = t.values[first], t.values[second]
        if operation == op.SWITCH:
            return y if x else t.values[t.code[4 * slot + 3]]
        return _arithmetic(operation, x, y)
    if operation == op.TALLY:
        return _tally(t.uses, t.pairs, t.values, first, second)
    if operation == op.RISING:
        return _rising(t.bins, t.values[first], 2 * t.first_bins[second])
    return t.values[slot]


@borrowing
def replay_all(arrays: TapeArrays) -> float:
    """Compute every slot afresh, and return the log-density that the tape and its terms hold."""
    t, total = pointers(arrays), 0.0
    for pair in range(len(arrays.uses)):
        t.uses[pair] = 0
    for term in range(len(arrays.positions)):
        t.uses[t.lookup[t.positions[term]]] += 1
    for slot in range(len(arrays.values)):
        t.values[slot] = compute(t, slot)
        if t.weights[slot]:
            total += t.weights[slot] * t.values[slot]
    for pair in range(len(arrays.uses)):
        if t.uses[pair] and t.pairs[2 * pair + 1] == op.NO_SLOT:
            total += t.uses[pair] * t.values[t.pairs[2 * pair]]
    return total


@inlined
def _follow(t: TapeArrays, target: int) -> tuple[float, int]:
    """Update what follows from a tally: the gain in log-density, and in its infinite parts."""
    gain, infinite = 0.0, 0
    for place in range(t.first_followers[target], t.first_followers[target + 1]):
        slot = t.followers[place]
        old, new = t.values[slot], compute(t, slot)
        t.values[slot] = new
        if t.weights[slot]:
            was, now = math.isfinite(old), math.isfinite(new)
            gain += t.weights[slot] * ((new if now else 0.0) - (old if was else 0.0))
            infinite += int(was) - int(now)
    return gain, infinite


@borrowing
def shift_terms(t: TapeArrays, site: int, step: int) -> float:
    """Move a site's terms as its value grows by `step`, and return the gain in log-density."""
    first, stop, gain = t.first_edges[site], t.first_edges[site + 1], 0.0
    for edge in range(first, stop):
        term = t.edges[2 * edge]
        old = 2 * t.lookup[t.positions[term]]
        t.positions[term] += step * t.edges[2 * edge + 1]
        new = 2 * t.lookup[t.positions[term]]
        if t.pairs[new + 1] == op.NO_SLOT:
            gain += t.values[t.pairs[new]] - t.values[t.pairs[old]]
        elif new != old:
            t.values[t.pairs[old + 1]] -= t.values[t.pairs[old]]
            t.values[t.pairs[new + 1]] += t.values[t.pairs[new]]
    infinite, last, before_last = 0, op.NO_SLOT, op.NO_SLOT
    for edge in range(first, stop):
        position = t.positions[t.edges[2 * edge]]
        for back in range(2):
            target = t.pairs[2 * t.lookup[position - back * step * t.edges[2 * edge + 1]] + 1]
            if target != op.NO_SLOT and target != last and target != before_last:
                more, more_infinite = _follow(t, target)
                gain, infinite = gain + more, infinite + more_infinite
                last, before_last = target, last
    return -math.inf if infinite > 0 or math.isnan(gain) else gain


@compiled
def term_gains(arrays: TapeArrays, values: Array, first: int, width: int) -> Array:
    """Site × value, from the `first` site on: what its terms would gain if it took that value."""
    t, gains = pointers(arrays), np.zeros((len(values), width))
    for site in range(len(values)):
        for value in range(width):
            gains[site, value] = shift_terms(t, first + site, value - values[site])
            shift_terms(t, first + site, values[site] - value)
    return gains


@compiled
def list_followers(first_users: Array, users: Array, roots: Array, found: Array) -> Array:
    """How many slots are computed from each root. They go in `found`, as far as it has room."""
    sizes = np.zeros(len(roots), np.int64)
    seen, queue, done = np.full(len(first_users), -1), np.empty(len(first_users), np.int32), 0
    for number in range(len(roots)):
        queue[0], head, tail = roots[number], 0, 1
        while head < tail:
            for place in range(first_users[queue[head]], first_users[queue[head] + 1]):
                if seen[users[place]] != number:
                    seen[users[place]], queue[tail] = number, users[place]
                    tail += 1
            head += 1
        sizes[number] = tail - 1
        for place in range(1, min(tail, len(found) - done + 1)):
            found[done] = queue[place]
            done += 1
    return sizes
