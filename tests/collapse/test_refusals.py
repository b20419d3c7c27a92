"""Near misses of the covered class."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

import wordurn as wu
from wordurn._models.declared import indexing

DOCUMENT, WORDS = np.array([0, 0, 1]), np.array([0, 1, 2])


def words(p, observed=WORDS):
    return pm.Categorical("w", p, observed=observed)


NEAR_MISSES = {
    "tempered": (
        lambda theta, phi, z: words(phi[z] ** 2 / (phi[z] ** 2).sum(axis=-1, keepdims=True)),
        "from phi and z to the probabilities of w, the values pass through TrueDiv",
    ),
    "summed out": (lambda theta, phi, z: words((theta @ phi)[DOCUMENT]), "phi and theta .* w"),
    "logits": (
        lambda theta, phi, z: pm.Categorical("w", logit_p=pt.log(phi[z]), observed=WORDS),
        "phi and z .* Softmax",
    ),
    "categories reversed": (lambda theta, phi, z: words(phi[z][:, ::-1]), "axis of the categories"),
    "categories cut": (
        lambda theta, phi, z: words(phi[z, :2], [0, 1, 0]),
        "axis of the categories",
    ),
    "transposed": (
        lambda theta, phi, z: words(theta.T[z], [0, 1, 0]),
        "theta .* axis of the categ",
    ),
    "reshaped across rows": (
        lambda theta, phi, z: words(phi.reshape((3, 2)), [0, 1, 0]),
        "axis of",
    ),
    "switch by category": (
        lambda theta, phi, z: words(pt.where(np.eye(3, dtype=bool), phi[0], phi[z])),
        "axis of the categories",
    ),
    "one component": (
        lambda theta, phi, z: pm.Bernoulli("w", phi[z, 0], observed=[0, 1, 0]),
        "phi is a Dirichlet variable, and is used as the probability of w",
    ),
    "half of a Beta": (
        lambda theta, phi, z: pm.Bernoulli("w", 0.5 - pm.Beta("p", 1, 1), observed=[0]),
        "from p to the probabilities of w, the values pass through Sub",
    ),
    "table in a condition": (
        lambda theta, phi, z: words(phi[(theta[DOCUMENT, 0] > 0.5).astype(int)]),
        "theta is a Dirichlet variable, and is used in an index",
    ),
    "potential on a table": (
        lambda theta, phi, z: pm.Potential("tilt", phi[0, 0]),
        "the Potential tilt depends on phi",
    ),
    "potential on a latent": (
        lambda theta, phi, z: pm.Potential("tilt", pm.Deterministic("total", z.sum())),
        "the Potential tilt depends on z",
    ),
    "normal child of a table": (
        lambda theta, phi, z: pm.Normal("y", theta[:, 0], observed=[0.1, 0.2]),
        "theta has the child y, a Normal variable",
    ),
    "multinomial child": (
        lambda theta, phi, z: pm.Multinomial("y", 2, phi[0], observed=[1, 1, 0]),
        "phi has the child y, a Multinomial",
    ),
    "poisson child of a latent": (
        lambda theta, phi, z: pm.Poisson("y", z + 1, observed=WORDS),
        "z has the child y, a Poisson",
    ),
    "wrapped child": (
        lambda theta, phi, z: pm.Mixture("y", theta[0], pm.Normal.dist([0, 1]), observed=[0.3]),
        "theta has the child y",
    ),
    "child through a wrapped distribution": (
        lambda theta, phi, z: pm.Censored("y", pm.Normal.dist(z), 0, None, observed=[0.0, 1, 2]),
        "z has the child y",
    ),
    "scaled likelihood": (
        lambda theta, phi, z: pm.Categorical("w", phi[z], observed=WORDS, total_size=30),
        "phi and z have the child w",
    ),
    "minibatch": (
        lambda theta, phi, z: words(phi[pm.Minibatch(np.tile([0, 1], 5), batch_size=3)]),
        "Minibatch",
    ),
    "stray distribution": (
        lambda theta, phi, z: words(phi[pm.Bernoulli.dist(0.5, shape=3)]),
        r"w holds a random quantity .* \.dist\(\)",
    ),
    "hierarchy": (
        lambda theta, phi, z: pm.Dirichlet("psi", 3 * theta[0]),
        "the concentration of psi depends on theta",
    ),
    "latent concentration": (
        lambda theta, phi, z: pm.Dirichlet("psi", pt.ones(2) + z[0]),
        "the concentration of psi depends on z",
    ),
    "concentration from a latent shape": (
        lambda theta, phi, z: pm.Dirichlet("psi", pt.ones(2) + z[z > 0].shape[0]),
        "the concentration of psi depends on z",
    ),
    "hyperprior": (
        lambda theta, phi, z: pm.Dirichlet("psi", pt.ones(2) * pm.Gamma("alpha", 2, 2)),
        "alpha is a free Gamma variable.*CollapsedGibbs",
    ),
    "ordered": (
        lambda theta, phi, z: pm.Beta(
            "p", 1, 1, shape=2, transform=pm.distributions.transforms.ordered
        ),
        "p has the transform",
    ),
    "truncated": (
        lambda theta, phi, z: pm.Truncated("p", pm.Beta.dist(1, 1), upper=0.5),
        "p is a free Truncated",
    ),
    "latent mask": (lambda theta, phi, z: words(phi[z][z > 0]), "in w depends on z"),
    "sum of latents": (lambda theta, phi, z: words(phi[z.max()]), "from z to an index of w"),
    "index too large": (lambda theta, phi, z: words(phi[z + 1]), "in w can be 2, but .* length 2"),
    "index too small": (lambda theta, phi, z: words(phi[pt.as_tensor([0, -3, 0])]), "can be -3"),
    "shapes differ": (lambda theta, phi, z: words(phi[z], [0, 1]), r"w has shape \(2,\)"),
    "value too large": (lambda theta, phi, z: words(phi[z], [0, 3, 0]), r"0 to 2, but w\[1\] is 3"),
    "negative value": (lambda theta, phi, z: words(phi[z], [0, 0, -1]), r"w\[2\] is -1"),
    "zero concentration": (
        lambda theta, phi, z: pm.Dirichlet("psi", [1.0, 0.0]),
        r"psi's concentration\[1\] is 0",
    ),
    "not probabilities": (
        lambda theta, phi, z: words(pm.Data("p", np.ones((2, 3)))[z]),
        "w can draw from .* not probabilities",
    ),
    "tied by zeros": (
        lambda theta, phi, z: pm.Categorical("copy", pt.eye(2)[z]),
        "zeros in the probabilities of copy",
    ),
    "impossible value": (
        lambda theta, phi, z: words(pt.eye(3)[z]),
        "Element 2 of w has probability zero",
    ),
    "contradiction": (
        lambda theta, phi, z: words(pt.eye(3)[z[[0, 0]]], [0, 1]),
        "rule out every value of element 0 of z",
    ),
    "too many parents": (
        lambda theta, phi, z: words(phi[sum(pm.Bernoulli(f"s{i}", 0.5) for i in range(45)) % 2]),
        "rows that w can draw from, for 45 latent parents",
    ),
}


def base():
    theta = pm.Dirichlet("theta", np.ones(2), shape=(2, 2))
    phi = pm.Dirichlet("phi", np.ones(3), shape=(2, 3))
    return theta, phi, pm.Categorical("z", theta[DOCUMENT])


@pytest.mark.parametrize("case", NEAR_MISSES)
def test_is_refused_by_name_and_reason(case):
    add, message = NEAR_MISSES[case]
    with pm.Model() as model:
        add(*base())
    with pytest.raises(wu.InputError, match=message):
        wu.collapse(model)


def test_refuses_what_is_no_model_or_has_nothing_to_collapse():
    with pytest.raises(wu.InputError, match=r"pm\.Model, not LDA"):
        wu.collapse(wu.LDA(2))
    with pytest.raises(wu.InputError, match="no free Dirichlet or Beta"):
        wu.collapse(pm.Model())


def test_the_numerical_guard_catches_a_misreading(monkeypatch):
    with pm.Model() as model:
        _, phi, z = base()
        words(phi[z - 1])
    monkeypatch.setattr(indexing, "_within", lambda length, index: np.clip(index, 0, length - 1))
    with pytest.raises(wu.InputError, match="reading of w differs"):
        wu.collapse(model)
