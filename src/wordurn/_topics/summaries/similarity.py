"""Divergences between distributions, in bits, and the likelihood of a query."""

import numpy as np
from numpy.typing import ArrayLike

from wordurn._core.arrays import Array, Floats
from wordurn._posterior.posterior import Posterior

DIVERGENCES = ("js", "kl")
_BLOCK_CELLS = 2**22
_QUERY_WORK = 2**28  # Beyond it, a query uses only some of the states.


def entropy(shares: Floats) -> Floats:
    """Along the last axis."""
    bits: Floats = -(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1)
    return bits


def divergences(one: Floats, others: Floats, kind: str) -> Floats:
    """Jensen-Shannon, or KL(one ‖ other), to each row of `others`. No share may be zero."""
    found = np.empty(len(others))
    step = max(_BLOCK_CELLS // len(one), 1)
    for start in range(0, len(others), step):
        block = others[start : start + step]
        if kind == "kl":
            found[start : start + step] = (np.log2(one) - np.log2(block)) @ one
        else:
            mixed = entropy((block + one) / 2)
            found[start : start + step] = mixed - (entropy(block) + entropy(one)) / 2
    return np.maximum(found, 0)


def variation_of_information(labels: Array, memberships: Floats) -> float:
    """H(label) + H(topic) - 2 I, where each document spreads its weight over the topics."""
    joint = np.zeros((labels.max() + 1, memberships.shape[1]))
    np.add.at(joint, labels, memberships)
    joint /= joint.sum()
    bits = 2 * entropy(joint.ravel()) - entropy(joint.sum(axis=0)) - entropy(joint.sum(axis=1))
    return max(float(bits), 0.0)


def query_log_likelihood(posterior: Posterior, query: Array) -> Floats:
    """For each document, Σ over the query's tokens of log E[Σ_k theta_dk phi_kw].

    The mean is over the states of every chain, and does not depend on how topics are matched.
    """
    terms, repeats = np.unique(query, return_counts=True)
    theta, phi = posterior.theta, posterior.phi
    cost = posterior.n_topics * (theta.shape[0] * (1 + len(terms) // 8) + posterior.n_terms)
    states = posterior.spaced_states(_QUERY_WORK // cost)
    total, step = np.zeros(theta.shape[0]), max(4 * _BLOCK_CELLS // theta.shape[0], 1)
    for block in (slice(start, start + step) for start in range(0, len(terms), step)):
        chances = sum(
            theta.own_expected(*state) @ phi.own_expected(*state)[:, terms[block]]
            for state in states
        )
        total += np.log(chances / len(states)) @ repeats[block]
    return total


def classical_scaling(distances: Floats) -> Floats:
    """Points[item, x or y] whose distances are nearest to these, by principal coordinates."""
    inner = -(distances**2) / 2
    inner += inner.mean() - inner.mean(axis=0) - inner.mean(axis=1)[:, None]
    values, vectors = np.linalg.eigh(inner)
    points = (vectors * np.sqrt(np.maximum(values, 0)))[:, :-3:-1]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def js_coordinates(distributions: ArrayLike) -> Floats:
    """The layout that pyLDAvis means to give. Its own can turn complex, and then fails to save."""
    rows = np.asarray(distributions, np.float64)
    return classical_scaling(np.log(2) * np.array([divergences(row, rows, "js") for row in rows]))
