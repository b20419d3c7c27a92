"""One term's counts in every version of every topic, while that term has its turn.

Between turns only the documents' tables and the repeats are kept, and there are no more of either
than tokens. A turn counts up from those.

Each count is a stack of draws, marked by whether they opened a table. Draw i does so with weight
c * (the parent's chance), and repeats with weight i - 1. All draws are alike, so any of them may be
taken as the last, and a document's table leaves by popping marks for as long as they opened one.
"""

from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import inlined
from wordurn._engine.generator import GOLDEN, beta, mix, uniform
from wordurn._engine.nested.problem import CellLayout

NONE = -1


class NestedUrns(NamedTuple):
    """Tables are [version, topic]. A last row stands for beta, the first version's parent."""

    parents: Array
    is_parent: Array
    concentrations: Floats  # The first row is each topic's sum of beta.
    totals: Array  # Draws of all terms.
    total_repeats: Array
    # Of this term:
    tables: Array  # Of the version's own documents.
    counts: Array  # Draws: those tables, and its children's.
    repeats: Array
    chances: Floats  # Of a further draw. They are kept right on the way to the present version.
    tops: Array  # Of the stacks, as places in `marks`.
    marks: Array  # Each is 2 * (the place of the one below) + opened. The first is the last in use.
    below: Array  # [version]: its child on the way to the present one
    versions: Array  # Those with any of the term's tokens at or below them, in order.
    is_listed: Array  # [version]
    topics: Array  # Those with any of its tables.
    topic_tables: Array  # [topic]
    key: Array  # One number, which each use replaces.


@inlined
def token_span(layout: CellLayout, first_run: int, stop_run: int) -> tuple[int, int]:
    tokens, cells = layout.first_tokens, layout.first_cells
    return tokens[cells[first_run]], tokens[cells[stop_run]]


@inlined
def count_term(
    urns: NestedUrns, layout: CellLayout, term: int, z: Array, seats: Array, repeats: Array
) -> tuple[int, int]:
    """Fill the term's tables, counts and repeats. Return how many versions and topics it has."""
    u, n_versions, n_topics = np.uint64, 0, 0
    first_run, stop_run = layout.first_runs[term], layout.first_runs[term + 1]
    for run in range(first_run, stop_run):
        version, first = layout.versions[run], n_versions
        first_token, stop = token_span(layout, run, run + 1)
        for token in range(first_token, stop):
            urns.tables[u(version), z[u(token)]] += seats[u(token)] == 0
        while not urns.is_listed[version]:
            urns.is_listed[version], urns.versions[n_versions] = True, version
            version, n_versions = urns.parents[version], n_versions + 1
        for place in range((n_versions - first) // 2):
            one, other = first + place, n_versions - 1 - place
            urns.versions[one], urns.versions[other] = urns.versions[other], urns.versions[one]
    urns.topic_tables[:] = 0
    for run in range(first_run, stop_run):
        for topic in range(len(urns.topics)):
            urns.topic_tables[topic] += urns.tables[u(layout.versions[run]), topic]
    for topic in range(len(urns.topics)):
        urns.topics[u(n_topics)] = topic
        n_topics += urns.topic_tables[topic] > 0
    place, stop = token_span(layout, first_run, stop_run)
    while place < min(stop, len(repeats)) and repeats[place] != NONE:
        v, k = divmod(u(repeats[place]), u(len(urns.topics)))
        urns.repeats[v, k] += 1
        place += 1
    for place in range(n_versions - 1, -1, -1):
        for used in range(n_topics):
            v, k = u(urns.versions[place]), u(urns.topics[used])
            urns.counts[v, k] += urns.tables[v, k]
            if place:
                urns.counts[u(urns.parents[v]), k] += urns.counts[v, k] - urns.repeats[v, k]
    return n_versions, n_topics


@inlined
def forget_term(urns: NestedUrns, n_versions: int) -> None:
    for place in range(n_versions):
        version = np.uint64(urns.versions[place])
        urns.is_listed[version] = False
        for topic in range(len(urns.topics)):
            urns.total_repeats[version, topic] += urns.repeats[version, topic]
        for topic in range(len(urns.topics)):
            urns.tables[version, topic] = urns.counts[version, topic] = 0
            urns.repeats[version, topic] = 0


@inlined
def keep_repeats(urns: NestedUrns, n_versions: int, repeats: Array, at: int, stop: int) -> None:
    """List each as version * topics + topic, in order, in the places of the term's tokens."""
    u, n_topics = np.uint64, 0
    for topic in range(len(urns.topics)):
        urns.topics[u(n_topics)] = topic
        n_topics += urns.counts[0, topic] > 0
    for place in range(1, n_versions):
        version = urns.versions[place]
        for k in range(n_topics):
            for _ in range(urns.repeats[u(version), u(urns.topics[k])]):
                repeats[u(at)], at = version * len(urns.topics) + urns.topics[k], at + 1
    repeats[at:stop] = NONE


@inlined
def _opens_table(urns: NestedUrns, weight: float, earlier: int) -> bool:
    urns.key[0] += GOLDEN
    return bool((earlier == 0) | (uniform(urns.key[0], 0) * (weight + earlier) < weight))


@inlined
def reseat(urns: NestedUrns, n_versions: int, topic: int) -> None:
    """Draw one topic's stacks afresh: the term's shares going down, and its tables going up."""
    u = np.uint64
    k, marks, last = u(topic), urns.marks, urns.marks[0]
    for place in range(n_versions if urns.topic_tables[k] > 1 else 0):
        version = u(urns.versions[place])
        count = urns.counts[version, k]
        if count and urns.is_parent[version]:
            whole, mean = urns.concentrations[version, k], urns.chances[u(urns.parents[version]), k]
            rest = urns.totals[version, k] - count + whole * (1 - mean)
            urns.key[0] += GOLDEN
            urns.chances[version, k] = beta(count + whole * mean, rest, mix(urns.key[0]))
    for place in range(n_versions - 1, -1, -1):
        version = u(urns.versions[place])
        count, parent = urns.tables[version, k], u(urns.parents[version])
        urns.totals[version, k] += count - urns.counts[version, k]
        urns.counts[version, k] = count
        if place:
            weight, opened = urns.concentrations[version, k] * urns.chances[parent, k], 0
            for earlier in range(count):
                mark = _opens_table(urns, weight, earlier)
                marks[u(last + 1)], last, opened = 2 * last + mark, last + 1, opened + mark
            urns.tops[version, k], urns.repeats[version, k] = last, count - opened
            urns.tables[parent, k] += opened
    marks[0] = last


@inlined
def update_chance(urns: NestedUrns, version: np.uint64, topic: np.uint64) -> None:
    whole = urns.concentrations[version, topic]
    prior = whole * urns.chances[np.uint64(urns.parents[version]), topic]
    inverse = 1 / (urns.totals[version, topic] + whole)
    urns.chances[version, topic] = (urns.counts[version, topic] + prior) * inverse


@inlined
def _descend(urns: NestedUrns, top: np.uint64, version: np.uint64, topic: np.uint64) -> float:
    update_chance(urns, top, topic)
    while top != version:
        top = np.uint64(urns.below[top])
        update_chance(urns, top, topic)
    return float(urns.chances[version, topic])


@inlined
def chance_without_one(urns: NestedUrns, version: np.uint64, topic: np.uint64) -> float:
    """What `take_out` would return."""
    chance, share = 0.0, 1.0
    while True:
        whole = urns.concentrations[version, topic]
        inverse = 1 / (urns.totals[version, topic] - 1 + whole)
        chance += share * ((urns.counts[version, topic] - 1) * inverse)
        share *= whole * inverse
        opened = version > 0 and urns.marks[np.uint64(urns.tops[version, topic])] & 1 == 1
        version = np.uint64(urns.parents[version])
        if not opened:
            return float(chance + share * urns.chances[version, topic])


@inlined
def take_out(urns: NestedUrns, version: np.uint64, topic: np.uint64) -> float:
    """Remove one of the documents' tables, and return the version's chance of the term."""
    top = version
    while True:
        urns.counts[top, topic] -= 1
        urns.totals[top, topic] -= 1
        if top == 0:
            break
        mark = urns.marks[np.uint64(urns.tops[top, topic])]
        urns.tops[top, topic] = mark >> 1
        if mark & 1 == 0:
            urns.repeats[top, topic] -= 1
            break
        top = np.uint64(urns.parents[top])
    return _descend(urns, top, version, topic)


@inlined
def put_in(urns: NestedUrns, version: np.uint64, topic: np.uint64) -> float:
    """Add one, and return the same."""
    top, marks = version, urns.marks
    while True:
        earlier, parent = urns.counts[top, topic], np.uint64(urns.parents[top])
        urns.counts[top, topic] += 1
        urns.totals[top, topic] += 1
        if top == 0:
            break
        weight = urns.concentrations[top, topic] * urns.chances[parent, topic]
        opened = _opens_table(urns, weight, earlier)
        marks[0] += 1
        marks[np.uint64(marks[0])] = 2 * urns.tops[top, topic] + opened
        urns.tops[top, topic] = marks[0]
        if not opened:
            urns.repeats[top, topic] += 1
            break
        top = parent
    return _descend(urns, top, version, topic)
