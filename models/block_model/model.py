"""A stochastic block model: the chance of a link depends on the groups of its two ends."""

import numpy as np
import pymc as pm

import wordurn as wu


def declare(links, n_groups=2):
    """`links` is nodes × nodes, with 1 where one node links to another. Its diagonal is unused."""
    links = np.asarray(links)
    source, target = np.nonzero(~np.eye(len(links), dtype=bool))
    with pm.Model(coords={"group": range(n_groups), "other_group": range(n_groups)}) as model:
        share = pm.Dirichlet("share", np.ones(n_groups), dims="group")
        chance = pm.Beta("chance", 1, 1, dims=("group", "other_group"))
        z = pm.Categorical("z", share, shape=len(links))
        pm.Bernoulli("link", chance[z[source], z[target]], observed=links[source, target])
    return model


def main() -> None:
    sampler = wu.collapse(declare([[0, 1], [1, 0]]))
    print(sampler)
    result = sampler.sample(draws=2000, thin=10, cores=1, random_seed=1, progressbar=False)
    z = result.posterior["z"].to_numpy()
    found, exact = (z[..., 0] == z[..., 1]).mean(), 8 / 11
    print(f"P(the nodes share a group) = {found:.3f}; exactly {exact:.3f}")
    assert abs(found - exact) < 4 * np.sqrt(exact * (1 - exact) / 16_000)


if __name__ == "__main__":
    main()
