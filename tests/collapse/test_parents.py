"""A Dirichlet that is only the mean of tables is drawn exactly, and no other is taken for one."""

import numpy as np
import pymc as pm
import pytest
from collapse.oracle import CHAINS, assert_mean, quick
from scipy import special, stats

import wordurn as wu

COUNTS = np.array([[4, 0, 0], [2, 1, 0], [0, 1, 3], [0, 1, 0]])
GROUP, BASE = np.array([1, 1, 0, 1]), np.array([0.3, 1, 0.7])


def declare(concentration=lambda c, parent: c[:, None] * parent[GROUP], also=lambda parent: None):
    rows, values = np.indices(COUNTS.shape).reshape(2, -1).repeat(COUNTS.ravel(), axis=1)
    with pm.Model() as model:
        parent = pm.Dirichlet("parent", pm.Gamma("gamma", 3, 2) * BASE, shape=(2, 3))
        child = pm.Dirichlet("child", concentration(pm.Gamma("c", 4, 1, shape=4), parent))
        pm.Categorical("x", child[rows], observed=values)
        also(parent)
    return model


def test_a_parent_and_its_concentrations_match_weighted_draws_of_the_prior():
    rng, size = np.random.default_rng(1), 400_000
    gamma, c = rng.gamma(3, 1 / 2, (size, 1)), rng.gamma(4, 1, (size, 4))
    parent = np.maximum(rng.gamma(gamma[..., None] * BASE, size=(size, 2, 3)), 1e-200)
    parent /= parent.sum(axis=2, keepdims=True)
    alpha = c[..., None] * parent[:, GROUP]
    logs = stats.dirichlet_multinomial.logpmf(COUNTS, alpha, COUNTS.sum(axis=1)).sum(axis=1)
    weights, values = special.softmax(logs), np.hstack([gamma, c, parent.reshape(size, -1)])
    mean = weights @ values

    sampler = wu.collapse(declare())
    assert "did not repeat:\n  parent ~ Dirichlet" in repr(sampler)
    drawn = quick(sampler, draws=300, tune=50, thin=3, chains=CHAINS).posterior
    series = [drawn[name].to_numpy().reshape(CHAINS, 300, -1) for name in ("gamma", "c", "parent")]
    assert 1 / (weights @ weights) > CHAINS * 300
    assert_mean(np.concatenate(series, axis=2), mean, weights @ (values - mean) ** 2)


@pytest.mark.parametrize(
    "changes",
    [
        {"concentration": lambda c, parent: c[:, None] * parent[GROUP] + 0.1},
        {"concentration": lambda c, parent: c[:3] * parent[GROUP]},
        {"concentration": lambda c, parent: parent[GROUP] * parent[GROUP]},
        {"concentration": lambda c, parent: parent[0, 0] * parent[GROUP]},
        {"concentration": lambda c, parent: parent[GROUP][:, [0, 0, 1]]},
        {"concentration": lambda c, parent: parent[np.eye(4, 3, dtype=int), np.arange(3)]},
        {"also": lambda parent: pm.Potential("tilt", parent[0, 0])},
        {"also": lambda parent: pm.Normal("y", parent[0, 0], observed=0.5)},
    ],
)
def test_any_other_use_leaves_it_to_slices(changes):
    assert "did not repeat" not in repr(wu.collapse(declare(**changes)))
