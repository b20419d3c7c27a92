"""Which topics another seed would find, judged by splitting the chains into two fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.blas import one_blas_thread
from wordurn._posterior.consensus import ABSENT, Links, n_voters
from wordurn._posterior.posterior import At, Posterior

FOUND_AGAIN = 0.85  # The overlap at which another fit's topic counts as this one.
LEAST_CHAINS = 4  # With fewer, a half is one chain, and chance decides too much.

# A reliable topic recurs in this share of the chains, and passes this share of the split tests.
RELIABLE_CHAINS, _RELIABLE_TESTS = 0.75, 0.9
_FEWEST_SPLITS, _MOST_SPLITS, _SPLITS_WORK = 3, 12, 10**10


class MissingTopic(NamedTuple):
    chains: int
    phi: Floats  # [term]


@dataclass(frozen=True, eq=False)
class Stability:
    """Arrays have a value for each topic. Those that take several chains are NaN without them."""

    chains: Array  # In which it recurs.
    overlap: Floats  # Of its most typical version with its counterparts in the other chains.
    found_again: (
        Floats  # The share of the tests in which one half's topic was in the other's table.
    )
    reliable: Array
    missing: list[MissingTopic]  # Topics that most chains found, for which the table has no place.


@one_blas_thread()
def assess(posterior: Posterior) -> Stability:
    n_chains, _, n_topics = posterior.shape
    alignment, unknown = posterior.alignment, np.full(n_topics, np.nan)
    chains = alignment.recurs.sum(axis=0)
    if n_chains == 1:
        return Stability(chains, unknown, unknown, np.zeros(n_topics, bool), [])
    others = np.arange(n_chains)[:, None] != alignment.reference
    overlap = (alignment.overlap * others).sum(axis=0) / (n_chains - 1)

    voters = n_voters(n_chains, posterior.n_terms, n_topics)
    phi = [posterior.phi.chain_mean(chain).astype(np.float32) for chain in range(voters)]
    links = Links.between([np.sqrt(one).T for one in phi])
    versions = _versions(posterior, links)
    found_again = _split_tests(phi, links, versions) if voters >= LEAST_CHAINS else unknown
    reliable = (chains >= RELIABLE_CHAINS * n_chains) & (found_again >= _RELIABLE_TESTS)
    reliable &= not posterior.trace.cut_short  # Chains that have barely begun agree too easily.
    return Stability(chains, overlap, found_again, reliable, _missing(phi, links, versions))


def _versions(posterior: Posterior, links: Links) -> Array:
    """[voter, topic]: the number under which each of the fit's topics recurs, or ABSENT."""
    alignment, topics = posterior.alignment, np.arange(posterior.n_topics)
    voters = len(links.partners)
    # Topics whose priors differ keep their numbers, so one may recur under another's.
    elsewhere = links.partners[alignment.reference, topics].T
    recurring = np.where(alignment.recurs[:voters], elsewhere, ABSENT)
    return np.where(alignment.pooled[:voters], topics, recurring)


def _average(phi: Sequence[Array], labels: Array) -> Array:
    """[topic, term] from labels[chain, topic]. A topic that is in none of the chains is zero."""
    weights = ((labels != ABSENT) / np.maximum((labels != ABSENT).sum(axis=0), 1)).astype("f4")
    total = np.zeros((labels.shape[1], phi[0].shape[1]), np.float32)
    for one, own, weight in zip(phi, labels, weights, strict=True):
        total += one[own] * weight[:, None]
    return total


def _split_tests(phi: Sequence[Array], links: Links, versions: Array) -> Floats:
    """Is one half's version of each topic in the table that the other half makes on its own?"""
    n_topics, n_terms = phi[0].shape
    count = np.clip(_SPLITS_WORK // (n_terms * n_topics**2), _FEWEST_SPLITS, _MOST_SPLITS)
    passed = []
    for first, second in _splits(len(phi), int(count)):
        for own, other in (first, second), (second, first):
            shared = links.among(other).gather(np.zeros(n_topics, int))
            labels = np.column_stack([topic.labels for topic in shared])
            table = np.sqrt(_average([phi[chain] for chain in other], labels))
            ours = np.sqrt(_average([phi[chain] for chain in own], versions[own]))
            passed.append((ours @ table.T).max(axis=1) >= FOUND_AGAIN)
    share: Floats = np.mean(passed, axis=0)
    return share


def _splits(chains: int, count: int) -> list[tuple[Array, Array]]:
    """Distinct ways to halve the chains, the same for every fit."""
    rng, everyone = np.random.default_rng(0), np.arange(chains)
    if chains <= 8:
        halves = [(0, *rest) for rest in combinations(range(1, chains), chains // 2 - 1)]
        firsts = list(rng.permutation(halves)[:count])
    else:
        firsts = [rng.permutation(chains)[: chains // 2] for _ in range(count)]
    return [(first, np.setdiff1d(everyone, first)) for first in firsts]


def _missing(phi: Sequence[Array], links: Links, versions: Array) -> list[MissingTopic]:
    taken = np.zeros((len(phi), versions.shape[1] + 1), bool)  # ABSENT indexes the last column.
    np.put_along_axis(taken, versions, True, axis=1)
    missing = []
    for topic in links.gather(np.zeros(versions.shape[1], int), taken[:, :-1]):
        if 2 * (chains := int((topic.labels != ABSENT).sum())) > len(phi):
            missing.append(MissingTopic(chains, _average(phi, topic.labels[:, None])[0]))
    return missing


def version_recurs(posterior: Posterior, at: At) -> Array:
    """[topic]: whether most chains have the version that the others have."""
    phi, weights = posterior.phi_at(at), posterior.alignment.weights
    found = np.zeros(posterior.n_topics)
    for chain, weight in enumerate(weights):
        own = phi.chain_mean(chain)
        others = (phi.mean - weight[:, None] * own).clip(0) / np.maximum(1 - weight, 1e-9)[:, None]
        found += np.sqrt(own * others).sum(axis=1) >= FOUND_AGAIN
    return np.asarray(found >= RELIABLE_CHAINS * posterior.n_chains)
