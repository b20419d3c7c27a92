"""A mixture of Poissons: each count comes from one of a few unknown rates."""

import numpy as np
import pymc as pm

import wordurn as wu


def declare(counts, n_classes=2):
    with pm.Model(coords={"class": range(n_classes)}) as model:
        share = pm.Dirichlet("share", np.ones(n_classes), dims="class")
        rate = pm.Gamma("rate", 1, 1, dims="class")
        z = pm.Categorical("z", share, shape=len(counts))
        pm.Poisson("y", rate[z], observed=counts)
    return model


def main() -> None:
    sampler = wu.collapse(declare([0, 3]))
    print(sampler)
    result = sampler.sample(draws=2000, thin=10, cores=1, random_seed=1, progressbar=False)
    z = result.posterior["z"].to_numpy()
    found, exact = (z[..., 0] == z[..., 1]).mean(), 64 / 145
    print(f"P(the counts share a rate) = {found:.3f}; exactly {exact:.3f}")
    assert abs(found - exact) < 4 * np.sqrt(exact * (1 - exact) / 16_000)


if __name__ == "__main__":
    main()
