"""Gibbs sampling of a Dirichlet that is only the mean of others, which pass up their tables.

Draw i of a cell with the concentration c * p opened a table with weight c * p, against i - 1. Given
the tables, a row of p is Dirichlet (Teh et al., 2006).
"""

import math

import numpy as np

from wordurn._core.jit import borrowing, inlined
from wordurn._engine.general.replay import TapeArrays, replay_all
from wordurn._engine.general.slicing import SliceArrays
from wordurn._engine.generator import GOLDEN, int64, log_gamma, mix, uniform
from wordurn._engine.quads import pointers


@inlined
def _count_tables(t: TapeArrays, weight: float, place: int, key: np.uint64) -> int:
    """Of the cells in the bins from this place on."""
    tables, counter = 0, 0
    while t.bins[place]:
        for _ in range(t.bins[place + 1]):
            tables += 1
            for earlier in range(1, t.bins[place]):
                tables += uniform(key, counter) * (weight + earlier) < weight
                counter += 1
        place += 2
    return tables


@borrowing
def update_parents(tape: TapeArrays, arrays: SliceArrays, key: np.uint64) -> None:
    """After `weigh_slots`. A row's coordinates are the logs of Gammas, whose sum no child sees."""
    t, s, key = pointers(tape), pointers(arrays), mix(key ^ GOLDEN)
    for share in range(len(arrays.shapes)):
        s.shapes[share] = t.values[s.share_priors[share]]
    for group in range(len(arrays.groups)):
        if s.group_shares[group] >= 0:
            weight, key = t.values[t.code[4 * s.groups[group] + 1]], mix(key + GOLDEN)
            tables = _count_tables(t, weight, 2 * t.first_bins[group], key)
            s.shapes[s.group_shares[group]] += tables
    counter, key = int64(0), mix(key + GOLDEN)
    for row in range(len(arrays.first_shares) - 1):
        shares, log_sum, whole = range(s.first_shares[row], s.first_shares[row + 1]), -math.inf, 0.0
        for share in shares:
            drawn, counter = log_gamma(s.shapes[share], key, counter)
            t.values[s.share_slots[share]], log_sum = drawn, np.logaddexp(log_sum, drawn)
            whole += t.values[s.share_priors[share]]
        wanted, counter = log_gamma(whole, key, counter)
        for share in shares:
            t.values[s.share_slots[share]] += wanted - log_sum
    replay_all(tape)
