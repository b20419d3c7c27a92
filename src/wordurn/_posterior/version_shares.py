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
from wordurn._engine.generator import beta, mix, uniform

_LOOSE_DRAWS = 2.0  # Of its own term, which the prior of an exception is worth.
_STEPS = 8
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
    """A term is an exception with the prior chance `exceptions`."""
    for version, parent in enumerate(urns.parents):
        if not is_wanted[version]:
            continue
        own_key, above, mean = mix(key + np.uint64(version)), urns.drawn[parent], urns.means[parent]
        count, rest, whole = float(urns.counts[version]), urns.rests[version], urns.wholes[version]
        urns.means[version] = (count + whole * mean) / (count + rest + whole)
        if urns.chances[parent]:
            loose, (seen, unseen) = _loosened(whole, above), _evidence(urns, version)
            gain = (seen + loose * mean) / (seen + unseen + loose) - urns.means[version]
            urns.means[version] += urns.chances[parent] * gain
            if urns.is_loose[parent]:
                count, rest, whole = seen, unseen, loose
        urns.drawn[version] = beta(count + whole * above, rest + whole * (1 - above), own_key)
        if exceptions and urns.ends[version] > version + 1:
            urns.chances[version] = _chance_of_exception(urns, version, exceptions)
            urns.is_loose[version] = uniform(own_key, -1) < urns.chances[version]


@inlined
def _loosened(whole: float, share: float) -> float:
    return min(whole, _LOOSE_DRAWS / max(share, _SMALLEST))


@inlined
def _chance_of_exception(urns: TermUrns, parent: int, prior: float) -> float:
    """It is zero where the concentration of the children is loose already."""
    child, share, log_ratio = parent + 1, urns.drawn[parent], 0.0
    whole = urns.wholes[child]
    loose = _loosened(whole, share)
    if loose == whole:
        return 0.0
    while child < urns.ends[parent]:
        seen, unseen = _evidence(urns, child)
        log_ratio += _log_counts(seen, unseen, loose, share) - _log_counts(
            seen, unseen, whole, share
        )
        child = urns.ends[child]
    return prior / (prior + (1 - prior) * math.exp(-log_ratio))


@inlined
def _log_counts(seen: float, unseen: float, whole: float, share: float) -> float:
    part, rest = whole * share, max(whole * (1 - share), _SMALLEST)
    after = (
        math.lgamma(part + seen) + math.lgamma(rest + unseen) - math.lgamma(whole + seen + unseen)
    )
    return after - math.lgamma(part) - math.lgamma(rest) + math.lgamma(whole)


@borrowing
def _evidence(urns: TermUrns, version: int) -> tuple[float, float]:
    """Independent draws of this term and of others, that say as much of a version's share.

    Its children opened their tables as if the term were no exception, which hides a part of any
    that it is. So those tables are summed out, and the likelihood is matched at its peak.
    """
    count, rest = float(urns.counts[version]), urns.rests[version]
    if count == 0 or rest == 0 or urns.ends[version] == version + 1:
        return count, rest
    curvature = count
    for _ in range(_STEPS):
        share, child = count / (count + rest), version + 1
        count = curvature = float(urns.own_tables[version])
        while child < urns.ends[version]:
            weight, later = urns.wholes[child] * share, urns.counts[child] - 1
            if later >= 0:  # The sums of each draw's chance of a table, and of its square.
                count += 1 + weight * math.log1p(later / (weight + 0.5))
                curvature += 1 + weight**2 * later / ((weight + 0.5) * (weight + 0.5 + later))
            child = urns.ends[child]
    return curvature, rest * curvature / count
