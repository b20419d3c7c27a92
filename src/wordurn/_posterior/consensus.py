"""Find the topics that several chains share.

A topic's *profile* is the square root of its distribution over the terms. The product of two
profiles is their Bhattacharyya overlap: 1 for equal topics, and 0 for those with no term in common.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np

from wordurn._core.arrays import Array

# Two topics are the same if each is the other's closest and they overlap by SAME_TOPIC, or if they
# overlap by NEARLY_EQUAL, where which of several is the closest is down to noise.
SAME_TOPIC, NEARLY_EQUAL = 0.7, 0.95
ABSENT = -1

_UNRELATED = 0.5  # Topics of one corpus often overlap this much, so a link counts by its excess.
_LEAST_VOTERS, _MOST_VOTERS, _VOTERS_CELLS = 8, 32, 2**26


def n_voters(chains: int, n_terms: int, n_topics: int) -> int:
    """How many chains choose the topics. They are held in memory, and all pairs are compared."""
    cells = n_terms * n_topics * max(n_topics // 64, 1)
    return min(chains, _MOST_VOTERS, max(_VOTERS_CELLS // cells, _LEAST_VOTERS))


def overlaps(profiles: Array, others: Array) -> Array:
    """[topic, other topic], from profiles as [term, topic]."""
    found: Array = np.minimum(profiles.T @ others, 1)
    found[np.ix_(~profiles.any(axis=0), ~others.any(axis=0))] = 1  # Both are never used.
    return found


def best_matches(scores: Array, classes: Array | None = None) -> Array:
    """For each of scores[..., row, column], the assignment with the largest total.

    A row may take only a column of its own class.
    """
    allowed = scores if classes is None else np.where(classes[:, None] == classes, scores, -np.inf)
    columns: Array = allowed.argmax(axis=-1).astype(np.int32)
    # Where no two rows want the same column, that is already the best assignment.
    contested = (np.sort(columns, axis=-1) != np.arange(scores.shape[-1])).any(axis=-1)
    for index in map(tuple, np.argwhere(contested)):
        columns[index] = _assign(allowed[index], scores[index], classes)
    return columns


def _assign(allowed: Array, scores: Array, classes: Array | None) -> Array:
    """Rows that score nothing, as unused topics do, take what is left. Their ties would be slow."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and often not needed.

    busy, columns = scores.any(axis=1), np.empty(len(scores), np.int64)
    columns[busy] = linear_sum_assignment(allowed[busy], maximize=True)[1]
    idle, left = np.flatnonzero(~busy), np.setdiff1d(np.arange(len(scores)), columns[busy])
    if classes is not None:
        idle, left = (some[np.argsort(classes[some], kind="stable")] for some in (idle, left))
    columns[idle] = left
    return columns


def are_same(scores: Array, match: Array) -> Array:
    """Whether each row is the same topic as the column that it is matched with."""
    matched = scores[np.arange(len(match)), match]
    closest = (matched >= scores.max(axis=1)) & (matched >= scores.max(axis=0)[match])
    same: Array = (closest & (matched >= SAME_TOPIC)) | (matched >= NEARLY_EQUAL)
    return same


class SharedTopic(NamedTuple):
    """One topic, as several chains found it."""

    chain: int  # The chain with its most typical version.
    labels: Array  # [chain]: its label there, or ABSENT

    @property
    def label(self) -> int:
        return int(self.labels[self.chain])


class Links(NamedTuple):
    """For each chain's topic, the same topic in every chain, as [chain, label, other chain]."""

    partners: Array  # Its label there, or ABSENT.
    closeness: Array  # Their overlap.

    @classmethod
    def between(cls, profiles: Sequence[Array]) -> Self:
        chains, labels = len(profiles), np.arange(profiles[0].shape[1])
        partners = np.full((chains, len(labels), chains), ABSENT)
        closeness = np.ones(partners.shape)
        for chain in range(chains):
            partners[chain, :, chain] = labels
        for one, other in combinations(range(chains), 2):
            scores = overlaps(profiles[one], profiles[other])
            match = best_matches(scores)
            own = labels[are_same(scores, match)]
            theirs = match[own]
            partners[one, own, other], partners[other, theirs, one] = theirs, own
            closeness[one, own, other] = closeness[other, theirs, one] = scores[own, theirs]
        return cls(partners, closeness)

    def among(self, chains: Array) -> Self:
        return type(self)(*(array[chains][:, :, chains] for array in self))

    def gather(
        self, classes: Array, taken: Array | None = None, n_named: int = 0
    ) -> Iterator[SharedTopic]:
        """As many topics of each class as a chain has, those that most chains share first.

        A chain's topic supports one shared topic at most, and none if it is `taken` already. So no
        two are versions of one, unless a class has nothing else to offer. The first labels
        have names, and each takes the subject that most chains gave that name.
        """
        chains, n_labels, _ = self.partners.shape
        everyone, places = np.arange(chains), np.bincount(classes)
        # Only topics of one class can be averaged, so those links count for more.
        alike = classes[self.partners] == classes[:, None]
        weights = (self.closeness - _UNRELATED) * np.where(alike, 1, 0.5)
        weights[:, :n_named] *= alike[:, :n_named]
        free = np.zeros((chains, n_labels + 1), bool)  # ABSENT indexes the last column.
        free[:, :-1] = True if taken is None else ~taken
        chosen = np.zeros((chains, n_labels), bool)
        for _ in range(n_labels):
            available = free[everyone, self.partners]
            support = np.where(free[:, :-1], (weights * available).sum(axis=2), 0)
            support[chosen | (places[classes] == 0)] = -1
            chain, label = divmod(int(support.argmax()), n_labels)
            labels = np.where(available[chain, label], self.partners[chain, label], ABSENT)
            if label < n_named:
                labels[labels != label] = ABSENT
            labels[chain] = label
            free[everyone, labels], chosen[chain, label] = False, True
            places[classes[label]] -= 1
            yield SharedTopic(chain, labels)
