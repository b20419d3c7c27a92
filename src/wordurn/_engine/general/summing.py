"""The probability of some observed sites, with the latent sites behind them summed out exactly."""

import math

import numpy as np
from scipy import sparse

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import compiled
from wordurn._engine.general.counting import (
    SUPPORT_START,
    SUPPORT_STOP,
    Arrays,
    assign,
    predictive,
    row_at,
    times,
)
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.network import NO_PARENT, Discrete
from wordurn._engine.quads import pointers


def children(layout: Layout) -> sparse.csr_array:
    """Latent sites × all sites: true where the one is a parent of the other."""
    links, shape = layout.links, (layout.network.n_latent, len(layout.links.origins))
    marks = np.ones(len(links.edges), bool)
    return sparse.csr_array((marks, links.edges[:, 0].copy(), links.first_edges.copy()), shape)


def log_marginals(arrays: Arrays, summed: sparse.csr_array, scored: sparse.csr_array) -> Floats:
    """For each row of the two, log p(its `scored` sites), summed over its `summed` latent sites.

    The counts stay as they are, and the summed sites are left with arbitrary values.
    """
    summed, out = summed.sorted_indices(), np.empty(summed.shape[0])
    parts = summed.indptr, summed.indices, scored.indptr, scored.indices
    depth = int(np.diff(summed.indptr).max(initial=0)) + 1
    scratch = np.zeros(depth, np.int64), np.ones(depth), np.zeros(depth)
    _sum_out(arrays, tuple(part.astype(np.int64) for part in parts), scratch, out)
    return out


def log_forward(arrays: Arrays, chain: Discrete) -> Floats:
    """For each site of the only latent, a Markov chain: log p(its children | the earlier ones')."""
    out, follows = np.empty(chain.size), (chain.parents != NO_PARENT).any(axis=0)
    _forward(arrays, follows, np.empty((2, chain.width)), out)
    return out


@compiled
def _forward(arrays: Arrays, follows: Array, chances: Floats, out: Floats) -> None:
    m, old, new = pointers(arrays), chances[0], chances[1]
    for site in range(len(out)):
        new[:] = 0
        if not follows[site]:
            old[0] = 1
        for before in range(len(old) if follows[site] else 1):
            if follows[site]:
                assign(m, site - 1, before)
            row, weight = row_at(m, m.positions[site]), old[before]
            for value in range(len(new)):
                new[value] += weight * predictive(m, row, value, 0)
        for value in range(len(new)):
            assign(m, site, value)
            for edge in range(m.first_edges[site], m.first_edges[site + 1]):
                child = m.edges[2 * edge]
                if child >= len(out):
                    new[value] *= predictive(m, row_at(m, m.positions[child]), m.state[child], 0)
        out[site] = math.log(new.sum())
        old[:] = new / new.sum()


@compiled
def _sum_out(
    arrays: Arrays, lists: tuple[Array, ...], scratch: tuple[Array, Floats, Floats], out: Floats
) -> None:
    """Walk the tree of the sites' values, depth first. Parents come before their children."""
    m = pointers(arrays)
    first_sites, sites, first_scored, scored = lists
    cursors, products, logs = scratch
    for unit in range(len(out)):
        depth = first_sites[unit + 1] - first_sites[unit]
        total, log_scale, level, descended = 0.0, -math.inf, 0, True
        while level >= 0:
            if level == depth:
                product, rest = products[level], logs[level]
                for place in range(first_scored[unit], first_scored[unit + 1]):
                    row = row_at(m, m.positions[scored[place]])
                    chance = predictive(m, row, m.state[scored[place]], 0)
                    product, rest = times(product, rest, chance)
                if rest > log_scale:
                    total, log_scale = total * math.exp(log_scale - rest), rest
                if rest > -math.inf:
                    total += product if rest == log_scale else product * math.exp(rest - log_scale)
                level, descended = level - 1, False
                continue
            site = sites[first_sites[unit] + level]
            row = row_at(m, m.positions[site])
            cursors[level] = m.rows[row + SUPPORT_START] if descended else cursors[level] + 1
            if cursors[level] == m.rows[row + SUPPORT_STOP]:
                level, descended = level - 1, False
                continue
            value = m.support[cursors[level]]
            chance = predictive(m, row, value, 0)
            descended = chance > 0
            if descended:
                assign(m, site, value)
                level += 1
                products[level], logs[level] = times(products[level - 1], logs[level - 1], chance)
        out[unit] = log_scale + math.log(total)
