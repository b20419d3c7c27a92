"""Gibbs sampling of the tokens in documents that have their own version of each topic.

With n the document's other tokens in topic k, and c that topic's concentration, a token has

    p(k, a new table) ∝ (n + alpha) / (n + c) * c * (the chance of its term in the version above)
    p(k, an old table) ∝ (n + alpha) / (n + c) * (the table's size)

A burst would hardly ever change topic a token at a time, so whole tables move too. A token that is
alone in its cell needs only that move. Most tables stay, so the mass of staying is tried first, and
no count is touched until one moves.

A token's *seat* is how many places before it the first token of its table stands.
"""

from typing import NamedTuple, Self

import numpy as np

from wordurn._core.arrays import Array, Floats, aligned_zeros
from wordurn._core.jit import borrowing, inlined
from wordurn._engine.generator import int64, mix, uniform
from wordurn._engine.nested import urns as above
from wordurn._engine.nested.masses import BLOCK, pick, weigh
from wordurn._engine.nested.problem import CellLayout
from wordurn._engine.nested.urns import NestedUrns, Seated
from wordurn._engine.quads import QUAD, load, pointers, splat, store
from wordurn._engine.simd import prefetch

# Masses are float32. In this unit they hold any alpha * chance down to SMALLEST_MASS.
UNIT, SMALLEST_MASS = 2.0**80, 1e-50
_LARGE, _SHRINK = 1e28, 1e-15
_AHEAD = 6  # Cells.


def padded(n_topics: int) -> int:
    return n_topics + -n_topics % BLOCK


class Seating(NamedTuple):
    """The documents' side. Topics are padded, and the first two are flat rows of them."""

    counts: Array  # [document, topic]
    alpha: Array  # [row, topic]
    concentration: Array  # [topic]
    weights: Array  # [topic]: c * chance * UNIT, for the present term and version
    masses: Array  # [topic]
    # Of the present cell:
    table_of: Array  # [token]
    topics: Array  # [table]
    sizes: Array  # [table]
    running: Floats  # [table]

    @classmethod
    def empty(cls, n_documents: int, n_priors: int, n_topics: int, largest_cell: int) -> Self:
        width, size = padded(n_topics), largest_cell + 1
        floats = (aligned_zeros(rows * width, np.float32) for rows in (n_priors, 1, 1, 1))
        scratch = (*(np.zeros(size, np.int64) for _ in range(3)), np.zeros(size))
        seating = cls(aligned_zeros(n_documents * width, np.int32), *floats, *scratch)
        seating.concentration[:] = 1
        return seating


class Place(NamedTuple):
    """Of a document."""

    row: int  # Where its counts start.
    alpha_row: int
    first_urn: int  # Of its version.


@inlined
def share(seating: Seating, place: Place, topic: int, change: int) -> float:
    """(n + alpha) / (n + c), after a change in n."""
    u = np.uint64
    n = float(seating.counts[u(place.row + topic)] + change)
    above = n + seating.alpha[u(place.alpha_row + topic)]
    return float(above / (n + seating.concentration[u(topic)]))


@inlined
def weigh_others(
    seating: Seating, place: Place, source: Array, seated: int, factor: float, topic: int
) -> float:
    counts, alpha, c = seating.counts, seating.alpha, seating.concentration
    row, alpha_row, _ = place
    return float(
        weigh(seating.masses, source, counts, row, alpha, alpha_row, c, seated, factor, topic)
    )


@inlined
def other_topic(seating: Seating, target: float, old: int) -> int:
    new = pick(seating.masses, target)
    return int(new) if new < len(seating.masses) and seating.masses[np.uint64(new)] > 0 else old


@inlined
def _own_weight(seating: Seating, urns: NestedUrns | None, place: Place, topic: int) -> float:
    """Of a table's topic, were that table not there. Without `urns`, the topics are fixed."""
    k = np.uint64(topic)
    if urns is None:
        return float(seating.weights[k])
    chance = above.chance_without_one(urns, place.first_urn + topic)
    return float(seating.concentration[k] * UNIT * chance)


@inlined
def _take_out(
    seating: Seating, urns: NestedUrns | None, place: Place, topic: int, own_weight: float
) -> None:
    if urns is not None:
        above.take_out(urns, place.first_urn + topic)
        seating.weights[np.uint64(topic)] = own_weight


@inlined
def _put_in(seating: Seating, urns: NestedUrns | None, place: Place, topic: int) -> None:
    if urns is not None:
        k = np.uint64(topic)
        scale = seating.concentration[k] * UNIT
        chance = above.put_in(urns, place.first_urn + topic, seating.weights[k] / scale)
        seating.weights[k] = scale * chance


@inlined
def move_table(
    seating: Seating,
    urns: NestedUrns | None,
    place: Place,
    old: int,
    size: int,
    random: float,
) -> int:
    """Draw the topic of a whole table."""
    weight = _own_weight(seating, urns, place, old)
    own = weight * share(seating, place, old, -size)
    others = weigh_others(seating, place, seating.weights, 0, 1.0, old)
    for seated in range(1, size):  # Each factor is divided by the old topic's.
        factor = 1 / share(seating, place, old, seated - size)
        if others > _LARGE:
            factor, own = factor * _SHRINK, own * _SHRINK
        others = weigh_others(seating, place, seating.masses, seated, factor, old)
    target = random * (own + others) - own
    if target < 0:
        return old
    new = other_topic(seating, target, old)
    seating.counts[np.uint64(place.row + old)] -= size
    seating.counts[np.uint64(place.row + new)] += size
    _take_out(seating, urns, place, old, weight)
    _put_in(seating, urns, place, new)
    return new


@inlined
def _move_token(
    seating: Seating,
    urns: NestedUrns | None,
    place: Place,
    table: int,
    n_tables: int,
    random: float,
) -> int:
    """Draw a token's table. A new one takes the first number that is free."""
    u, topics, sizes = np.uint64, seating.topics, seating.sizes
    old = topics[u(table)]
    others = weigh_others(seating, place, seating.weights, 0, 1.0, old)
    sizes[u(table)] -= 1
    was_alone, repeating = sizes[u(table)] == 0, 0.0
    for other in range(n_tables):
        topic = topics[other]
        repeating += sizes[other] * UNIT * share(seating, place, topic, -int(topic == old))
        seating.running[other] = repeating
    weight = _own_weight(seating, urns, place, old) if was_alone else seating.weights[u(old)]
    own = weight * share(seating, place, old, -1)
    target = random * (repeating + own + others)
    opens = target >= repeating
    if opens:
        new = (
            old if target < repeating + own else other_topic(seating, target - repeating - own, old)
        )
        if was_alone and new == old:
            sizes[u(table)] = 1
            return table
        table = 0
        while table < n_tables and sizes[u(table)]:
            table += 1
        topics[u(table)], sizes[u(table)] = new, 0
    else:
        table = 0
        for other in range(n_tables - 1):
            table += seating.running[other] <= target
        new = topics[u(table)]
    sizes[u(table)] += 1
    if new != old:
        seating.counts[u(place.row + old)] -= 1
        seating.counts[u(place.row + new)] += 1
    if was_alone:
        _take_out(seating, urns, place, old, weight)
    if opens:
        _put_in(seating, urns, place, new)
    return table


@inlined
def resample_cell(
    seating: Seating,
    urns: NestedUrns | None,
    place: Place,
    z: Array,
    seats: Array,
    first: int,
    stop: int,
    key: np.uint64,
) -> None:
    u, table_of, topics, sizes = np.uint64, seating.table_of, seating.topics, seating.sizes
    if stop - first == 1:
        old = int64(z[u(first)])
        z[u(first)] = move_table(seating, urns, place, old, int64(1), uniform(key, 2 * first))
        return
    n_tables = int64(0)
    for token in range(stop - first):
        table_of[token], topics[u(n_tables)], sizes[u(n_tables)] = n_tables, z[u(first + token)], 0
        table = table_of[token] = table_of[u(token - seats[u(first + token)])]
        sizes[u(table)] += 1
        n_tables += table == n_tables
    # Tables move first, while their order says nothing of their topics.
    for table in range(n_tables):
        if sizes[table] > 1:
            random = uniform(key, 2 * (first + table) + 1)
            topics[table] = move_table(seating, urns, place, topics[table], sizes[table], random)
    for token in range(stop - first):
        random = uniform(key, 2 * (first + token))
        table_of[token] = _move_token(seating, urns, place, table_of[token], n_tables, random)
        n_tables = max(n_tables, table_of[token] + 1)
    firsts = sizes
    for token in range(stop - first - 1, -1, -1):
        firsts[u(table_of[u(token)])] = token
    for token in range(stop - first):
        table = table_of[token]
        z[u(first + token)], seats[u(first + token)] = topics[u(table)], token - firsts[u(table)]


@borrowing
def sweep(
    seating: Seating,
    all_urns: NestedUrns,
    arranged: CellLayout,
    row_of_document: Array,
    beta: Floats,
    kind_of_term: Array,
    seated: Seated,
    key: np.uint64,
) -> None:
    """`beta` is [kind, topic], and each topic's adds up to 1 over the terms."""
    urns, layout, width = pointers(all_urns), pointers(arranged), len(seating.weights)
    own, last_cell = pointers(seating), len(arranged.documents) - 1
    (z, seats, repeats), tokens = seated, pointers(seated)
    all_urns.total_repeats[:], urns.key[0] = 0, mix(key)
    for term in range(len(kind_of_term)):
        n_tables = above.count_term(urns, layout, term, tokens)[0]
        above.set_beta(urns, beta[kind_of_term[term]])
        if len(repeats):
            above.reseat(urns, layout, term, n_tables)
        for run in range(layout.first_runs[term], layout.first_runs[term + 1]):
            first_urn = layout.versions[run] * urns.width
            for k in range(0, urns.width, QUAD):
                scale = load(own.concentration, k) * splat(UNIT)
                store(own.weights, k, scale * above.chances(urns, first_urn + k))
            for cell in range(layout.first_cells[run], layout.first_cells[run + 1]):
                later = layout.documents[min(cell + _AHEAD, last_cell)] * width
                for line in range(0, width, BLOCK):
                    prefetch(seating.counts, later + line)
                document = layout.documents[cell]
                prior = row_of_document[np.uint64(document)] if len(seating.alpha) > width else 0
                place = Place(document * width, prior * width, first_urn)
                first, stop = layout.first_tokens[cell], layout.first_tokens[cell + 1]
                resample_cell(seating, urns, place, z, seats, first, stop, key)
        if len(repeats):
            above.keep_repeats(urns, tokens.repeats, *above.token_span(layout, term))
        above.forget_term(urns, layout, term)
