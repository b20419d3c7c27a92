"""Draw one term's share in the versions of one topic. Each is Beta, given its parent's.

One concentration serves all of a topic's terms. If few of them differ between versions, it shrinks
those few to nothing, with intervals that claim to be sure. So a term may be an *exception*, whose
shares in a version's children keep only loosely to that version's.
"""

import math
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import borrowing, inlined
from wordurn._engine.generator import GOLDEN, beta, mix, uniform
from wordurn._engine.lda.recording import log_rising

_LOOSE_DRAWS = 2.0  # Of its own term, which the prior of an exception is worth.
_RESEATINGS = 12
_SMALLEST = 1e-300


class TermUrns(NamedTuple):
    """Each is [version]. A last place stands for beta."""

    parents: Array
    ends: Array
    own_tables: Array  # Of its own documents.
    counts: Array
    rests: Floats  # The draws of other terms.
    wholes: Floats
    drawn: Floats
    means: Floats
    chances: Floats  # That the term is an exception among its children,
    is_loose: Array  # and whether it was drawn to be.


@borrowing
def draw_shares(urns: TermUrns, is_wanted: Array, exceptions: float, key: np.uint64) -> None:
    """A term is an exception with the prior chance `exceptions`.

    A state's tables were opened as if there were none, and so hide a part of any that there is.
    Where one looks likely, tables and shares are therefore drawn in turn.
    """
    _draw_down(urns, is_wanted, exceptions, key, False)
    likeliest = 0.0
    for version in range(len(urns.parents)):
        if is_wanted[version] and urns.ends[version] > version + 1:
            likeliest = max(likeliest, urns.chances[version])
    if likeliest > 2 * exceptions:
        for turn in range(_RESEATINGS):
            key = mix(key + GOLDEN)
            _draw_down(urns, is_wanted, exceptions, key, True)
            if turn < _RESEATINGS - 1:
                _reseat(urns, mix(key))


@inlined
def _loosened(whole: float, share: float) -> float:
    return min(whole, _LOOSE_DRAWS / max(share, _SMALLEST))


@borrowing
def _draw_down(
    urns: TermUrns, is_wanted: Array, exceptions: float, key: np.uint64, everywhere: bool
) -> None:
    for version, parent in enumerate(urns.parents):
        is_parent = urns.ends[version] > version + 1
        if not (is_wanted[version] or (everywhere and is_parent)):
            continue
        count, rest, above = urns.counts[version], urns.rests[version], urns.drawn[parent]
        tight, mean = urns.wholes[version], urns.means[parent]
        loose, chance = _loosened(tight, above), urns.chances[parent]
        whole, own_key = loose if urns.is_loose[parent] else tight, mix(key + np.uint64(version))
        urns.drawn[version] = beta(count + whole * above, rest + whole * (1 - above), own_key)
        urns.means[version] = (1 - chance) * (count + tight * mean) / (count + rest + tight)
        urns.means[version] += chance * (count + loose * mean) / (count + rest + loose)
        if exceptions and is_parent:
            odds_against = math.exp(-_log_ratio(urns, version)) * (1 - exceptions) / exceptions
            urns.chances[version] = 1 / (1 + odds_against)
            urns.is_loose[version] = uniform(own_key, -1) < urns.chances[version]


@inlined
def _log_ratio(urns: TermUrns, parent: int) -> float:
    """Of the probability of its children's counts as an exception, to that as none."""
    child, share, total = parent + 1, urns.drawn[parent], 0.0
    while child < urns.ends[parent]:
        count, rest, whole = urns.counts[child], int(urns.rests[child]), urns.wholes[child]
        loose = _loosened(whole, share)
        if loose < whole:
            total += _log_counts(count, rest, loose, share) - _log_counts(count, rest, whole, share)
        child = urns.ends[child]
    return total


@inlined
def _log_counts(count: int, rest: int, whole: float, share: float) -> float:
    logs = log_rising(whole * share, count) + log_rising(max(whole * (1 - share), _SMALLEST), rest)
    return logs - log_rising(whole, count + rest)


@inlined
def _reseat(urns: TermUrns, key: np.uint64) -> None:
    """An exception too passes up the usual tables, so its parent stays the children's mean."""
    counter = 0
    for version in range(len(urns.parents)):
        urns.counts[version] = urns.own_tables[version]
    for version in range(len(urns.parents) - 1, 0, -1):
        parent = urns.parents[version]
        weight = urns.wholes[version] * urns.drawn[parent]
        for earlier in range(urns.counts[version]):
            urns.counts[parent] += uniform(key, counter) * (weight + earlier) <= weight
            counter += 1
