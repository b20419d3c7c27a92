"""One term's counts in every version of every topic, while that term has its turn.

Between turns only the documents' tables and the repeats are kept, and there are no more of either
than tokens. A turn counts up from those.

Each count is a stack of draws, marked by whether they opened a table. Draw i does so with weight
c * (the parent's chance), and repeats with weight i - 1. All draws are alike, so any of them may be
taken as the last, and a document's table leaves by popping marks for as long as they opened one.

A CPU cannot foresee a mark, so marks are added and multiplied where a branch would be plainer.
"""

from typing import Any, NamedTuple

from wordurn._core.arrays import Floats
from wordurn._core.jit import inlined
from wordurn._engine.generator import GOLDEN, beta, mix, uniform
from wordurn._engine.nested.problem import CellLayout
from wordurn._engine.quads import QUAD, load, splat, store

NONE = -1
_NOT_DRAWN = -1.0


class NestedUrns(NamedTuple):
    """An *urn* is version * width + topic. Compiled code holds the arrays as pointers.

    A last row of urns stands for beta, the first version's parent.
    """

    n_topics: int
    width: int
    steps: Any  # [urn // QUAD]: how far on its parent lies
    concentrations: Any  # The first row is each topic's sum of beta.
    totals: Any  # Draws of all terms.
    total_repeats: Any
    # Of this term:
    counts: Any  # Draws: the tables of the version's own documents, and of its children.
    old_counts: Any  # As its turn began.
    shares: Any  # Beta's, and any that were drawn given the old counts.
    tops: Any  # Of the stacks, as places in `marks`.
    marks: Any  # Each is 2 * (the place of the one below) + opened. The first is the last in use.
    draws: Any  # The urn of each mark.
    key: Any  # One number, which each use replaces.


class Seated(NamedTuple):
    """A state, as [token]. Without versions it has no repeats."""

    z: Any
    seats: Any
    repeats: Any


@inlined
def parent_of(urns: NestedUrns, urn: int) -> Any:
    return urn + urns.steps[urn >> 2]


@inlined
def token_span(layout: CellLayout, term: int) -> tuple[int, int]:
    tokens, cells, runs = layout.first_tokens, layout.first_cells, layout.first_runs
    return tokens[cells[runs[term]]], tokens[cells[runs[term + 1]]]


@inlined
def _next_key(urns: NestedUrns) -> Any:
    urns.key[0] += GOLDEN
    return mix(urns.key[0])


@inlined
def count_term(urns: NestedUrns, layout: CellLayout, term: int, seated: Seated) -> tuple[int, int]:
    """Fill the counts, and list the documents' tables and then the repeats as draws, from 1 on.

    It returns where each list stops.
    """
    z, seats, repeats = seated
    (first, stop), n_tables = token_span(layout, term), 1
    for token in range(first, stop):
        urn, opens = layout.token_versions[token] * urns.width + z[token], seats[token] == 0
        urns.counts[urn] += opens
        urns.draws[n_tables] = urn
        n_tables += opens
    listed, n_draws = (layout.first_listed[term], layout.first_listed[term + 1]), n_tables
    while listed[1] - listed[0] > 1 and first < stop and repeats[first] != NONE:
        version, topic = divmod(repeats[first], urns.n_topics)
        urn = urns.draws[n_draws] = version * urns.width + topic
        urns.counts[parent_of(urns, urn)] -= 1
        first, n_draws = first + 1, n_draws + 1
    for place in range(listed[1] - 1, listed[0], -1):
        row = layout.listed[place] * urns.width
        parent = parent_of(urns, row)
        for k in range(0, urns.width, QUAD):
            store(
                urns.counts, parent + k, load(urns.counts, parent + k) + load(urns.counts, row + k)
            )
    return n_tables, n_draws


@inlined
def forget_term(urns: NestedUrns, layout: CellLayout, term: int) -> None:
    for place in range(layout.first_listed[term], layout.first_listed[term + 1]):
        row = layout.listed[place] * urns.width
        for urn in range(row, row + urns.width, QUAD):
            store(urns.counts, urn, splat(0.0))


@inlined
def set_beta(urns: NestedUrns, shares: Floats) -> None:
    for topic in range(urns.n_topics):
        urns.shares[parent_of(urns, 0) + topic] = shares[topic]


@inlined
def _draw_share(urns: NestedUrns, urn: int) -> None:
    """The term's, in one urn and in those above it, while the totals leave it out."""
    while urns.shares[urn] == _NOT_DRAWN:
        top = urn
        while urns.shares[parent_of(urns, top)] == _NOT_DRAWN:
            top = parent_of(urns, top)
        whole, mean = urns.concentrations[top], urns.shares[parent_of(urns, top)]
        rest = urns.totals[top] + whole * (1 - mean)
        urns.shares[top] = beta(urns.old_counts[top] + whole * mean, rest, _next_key(urns))


@inlined
def reseat(urns: NestedUrns, layout: CellLayout, term: int, n_tables: int) -> None:
    """Draw the stacks afresh, under the term's shares. Only a second draw of an urn needs one."""
    for place in range(layout.first_listed[term], layout.first_listed[term + 1]):
        row = layout.listed[place] * urns.width
        for urn in range(row, row + urns.width, QUAD):
            counts = load(urns.counts, urn)
            store(urns.totals, urn, load(urns.totals, urn) - counts)
            store(urns.old_counts, urn, counts)
            store(urns.counts, urn, splat(0.0))
            store(urns.shares, urn, splat(_NOT_DRAWN))
    first, stop, key = 1, n_tables, _next_key(urns)
    while first < stop:  # A level at a time, so that no count waits for a random number.
        last = first
        for place in range(first, stop):
            urn = urns.draws[last] = urns.draws[place]
            urns.marks[last] = urns.counts[urn]
            urns.counts[urn] += 1
            last += urn >= urns.width
        stop = last
        for place in range(first, last):
            urn, earlier = urns.draws[place], urns.marks[place]
            parent = parent_of(urns, urn)
            if earlier * urns.shares[parent] < 0:
                _draw_share(urns, parent)
            weight = urns.concentrations[urn] * abs(urns.shares[parent])
            opens = uniform(key, place) * (weight + earlier) <= weight
            urns.marks[place], urns.tops[urn] = 2 * urns.tops[urn] + opens, place
            urns.draws[stop] = parent
            stop += opens
        first = last
    urns.marks[0] = stop - 1
    for place in range(layout.first_listed[term], layout.first_listed[term + 1]):
        row = layout.listed[place] * urns.width
        for urn in range(row, row + urns.width, QUAD):
            store(urns.totals, urn, load(urns.totals, urn) + load(urns.counts, urn))


@inlined
def keep_repeats(urns: NestedUrns, repeats: Any, first: int, stop: int) -> None:
    """List each as version * topics + topic, in the places of the term's tokens."""
    last = first
    for place in range(1, urns.marks[0] + 1):
        repeats[last] = urns.draws[place]
        last += 1 - (urns.marks[place] & 1)
    for place in range(first, last):
        urns.total_repeats[repeats[place]] += 1
        version, topic = divmod(repeats[place], urns.width)
        repeats[place] = version * urns.n_topics + topic
    for place in range(last, stop):
        repeats[place] = NONE


@inlined
def chances(urns: NestedUrns, first_urn: int) -> Any:
    """Of a further draw of the term, from each of four urns."""
    urn, chance, share = first_urn, splat(0.0), splat(1.0)
    while True:
        whole = load(urns.concentrations, urn)
        share = share / (load(urns.totals, urn) + whole)
        chance, share = chance + share * load(urns.counts, urn), share * whole
        if urn < urns.width:
            return chance + share * load(urns.shares, parent_of(urns, urn))
        urn = parent_of(urns, urn)


@inlined
def _through(
    urns: NestedUrns, urn: int, change: int, chance: float, share: float
) -> tuple[float, float]:
    """Add an urn's part to a chance, were its draws changed. The urns above get the `share`."""
    share /= urns.totals[urn] + change + urns.concentrations[urn]
    return chance + share * (urns.counts[urn] + change), share * urns.concentrations[urn]


@inlined
def _through_first(urns: NestedUrns, urn: int, change: int, chance: float, share: float) -> float:
    chance, share = _through(urns, urn, change, chance, share)
    return float(chance + share * urns.shares[parent_of(urns, urn)])


@inlined
def chance_without_one(urns: NestedUrns, urn: int) -> float:
    """As it would be after `take_out`."""
    chance, share, leaves = 0.0, 1.0, 1
    while urn >= urns.width:
        chance, share = _through(urns, urn, -leaves, chance, share)
        leaves, urn = leaves & urns.marks[urns.tops[urn]], parent_of(urns, urn)
    return _through_first(urns, urn, -leaves, chance, share)


@inlined
def take_out(urns: NestedUrns, urn: int) -> None:
    """Remove one of the documents' tables. A popped mark no longer reads as a repeat."""
    leaves = 1
    while True:
        urns.counts[urn] -= leaves
        urns.totals[urn] -= leaves
        if urn < urns.width:
            return
        top = urns.tops[urn]
        mark = urns.marks[top]
        urns.marks[top], urns.tops[urn] = mark | leaves, top + leaves * ((mark >> 1) - top)
        leaves, urn = leaves & mark, parent_of(urns, urn)


@inlined
def put_in(urns: NestedUrns, urn: int, old_chance: float) -> float:
    """Add one, and return the new chance. It repeats in an urn by that urn's part of the old."""
    urns.key[0] += GOLDEN
    target, enters = uniform(urns.key[0], 0) * old_chance, 1
    old, old_share, chance, share = 0.0, 1.0, 0.0, 1.0
    while urn >= urns.width:
        old, old_share = _through(urns, urn, 0, old, old_share)
        chance, share = _through(urns, urn, enters, chance, share)
        opens, place, top = old <= target, urns.marks[0] + 1, urns.tops[urn]
        urns.counts[urn] += enters
        urns.totals[urn] += enters
        urns.marks[place], urns.draws[place] = 2 * top + opens, urn
        urns.tops[urn], urns.marks[0] = top + enters * (place - top), place - 1 + enters
        enters, urn = enters & opens, parent_of(urns, urn)
    urns.counts[urn] += enters
    urns.totals[urn] += enters
    return _through_first(urns, urn, 0, chance, share)
