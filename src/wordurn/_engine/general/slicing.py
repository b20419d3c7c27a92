"""Slice sampling of a model's continuous parameters, with its tables integrated out.

A parameter's update (Neal 2003, stepping out and shrinking) replays only the slots that follow
from it. A table enters through a histogram of the counts that share each concentration, so a
hyperprior costs next to nothing however many documents there are.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from wordurn._core.jit import borrowing, inlined
from wordurn._engine import generator
from wordurn._engine.general import tape as op
from wordurn._engine.general.replay import TapeArrays, compute
from wordurn._engine.quads import pointers

LARGEST_BINNED = 1023  # Larger counts seldom repeat, and get a bin each.
_MOST_STEPS, _MOST_SHRINKS = 16, 200


class SliceArrays(NamedTuple):
    """What the parameters' update adds to a tape. Compiled code holds these as pointers."""

    # Shared by the chains.
    free: Any  # each parameter's slot
    waits: Any  # whether it enters a concentration
    groups: Any  # each group's RISING slot
    signs: Any  # 1 for a group of cells, and -1 for a group of rows' totals
    first_members: Any  # for each group
    members: Any  # places in the counts or in the totals
    prior_slots: Any  # a place in the priors, and the slot that it copies
    total_slots: Any  # likewise for the priors' totals
    log_slots: Any  # for each place in the priors: the slot of its logarithm, or NO_SLOT
    is_share: Any  # for each parameter: whether it is a parent's, which needs no slice
    first_shares: Any  # for each row of a parent
    share_slots: Any  # each share's coordinate
    share_priors: Any  # the slot of its concentration
    group_shares: Any  # for each group: the share that its tables go to, or -1
    # One chain's own.
    shapes: Any  # scratch space, for each share
    widths: Any  # each parameter's step
    weights: Any  # of each slot in the parameters' conditional
    histogram: Any  # scratch space


@inlined
def bin_counts(t: TapeArrays, s: SliceArrays, group: int, counts: Any) -> None:
    place, largest = 2 * t.first_bins[group], 0
    for member in range(s.first_members[group], s.first_members[group + 1]):
        n = counts[s.members[member]]
        if n > LARGEST_BINNED:
            t.bins[place], t.bins[place + 1] = n, 1
            place += 2
        else:
            s.histogram[n] += 1
            largest = max(largest, n)
    for n in range(1, largest + 1):
        if s.histogram[n]:
            t.bins[place], t.bins[place + 1] = n, s.histogram[n]
            s.histogram[n] = 0
            place += 2
    t.bins[place] = s.histogram[0] = 0


@borrowing
def _height(t: TapeArrays, s: SliceArrays, slot: int, value: float) -> float:
    """Give a parameter a value, and return its conditional log-density there."""
    t.values[slot], total = value, s.weights[slot] * value
    for place in range(t.first_followers[slot], t.first_followers[slot + 1]):
        follower = t.followers[place]
        t.values[follower] = compute(t, follower)
        if s.weights[follower]:
            total += s.weights[follower] * t.values[follower]
    return total if total < math.inf else -math.inf


@inlined
def _update(t: TapeArrays, s: SliceArrays, slot: int, width: float, key: np.uint64) -> None:
    start = t.values[slot]
    level = s.weights[slot] * start + math.log(1 - generator.uniform(key, 1))
    for place in range(t.first_followers[slot], t.first_followers[slot + 1]):
        if s.weights[t.followers[place]]:
            level += s.weights[t.followers[place]] * t.values[t.followers[place]]
    left = start - width * generator.uniform(key, 2)
    right = left + width
    steps_left = int(_MOST_STEPS * generator.uniform(key, 3))
    for _ in range(steps_left):
        if _height(t, s, slot, left) <= level:
            break
        left -= width
    for _ in range(_MOST_STEPS - 1 - steps_left):
        if _height(t, s, slot, right) <= level:
            break
        right += width
    for attempt in range(_MOST_SHRINKS):
        value = left + (right - left) * generator.uniform(key, 4 + attempt)
        if _height(t, s, slot, value) > level:
            return
        left, right = (value, right) if value < start else (left, value)
    _height(t, s, slot, start)


@borrowing
def weigh_slots(tape: TapeArrays, arrays: SliceArrays, counts: Any, totals: Any) -> None:
    """Set the weights and the bins from the latent state, after `replay_all`."""
    t, s = pointers(tape), pointers(arrays)
    for slot in range(len(tape.values)):
        s.weights[slot] = t.weights[slot]
    for pair in range(len(tape.uses)):
        if t.pairs[2 * pair + 1] == op.NO_SLOT:
            s.weights[t.pairs[2 * pair]] += t.uses[pair]
    for group in range(len(arrays.groups)):
        slot = s.groups[group]
        bin_counts(t, s, group, counts if s.signs[group] > 0 else totals)
        s.weights[slot], t.values[slot] = s.signs[group], compute(t, slot)


@borrowing
def update_parameters(
    tape: TapeArrays, arrays: SliceArrays, key: np.uint64, tuning: bool, early: bool
) -> None:
    """Update each parameter once. While `tuning`, its step follows the sizes of its moves.

    While it is `early`, concentrations stay put: the counts of a random start are even, and would
    drive them so high that no topics could form.
    """
    t, s = pointers(tape), pointers(arrays)
    for number in range(len(arrays.free)):
        if s.is_share[number] or (early and s.waits[number]):
            continue
        slot, start = s.free[number], t.values[s.free[number]]
        own_key = generator.mix(~key + np.uint64(number) * generator.GOLDEN)
        _update(t, s, slot, s.widths[number], own_key)
        if tuning:
            s.widths[number] = 0.8 * s.widths[number] + 0.6 * abs(t.values[slot] - start)
