"""Near misses of the covered class."""

import re

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

import wordurn as wu
from wordurn._models.declared.reading import indexing

DOCUMENT, WORDS = np.array([0, 0, 1]), np.array([0, 1, 2])


def words(p, observed=WORDS):
    return pm.Categorical("w", p, observed=observed)


NEAR_MISSES = {
    "tempered": (
        lambda theta, phi, z: words(phi[z] ** 2 / (phi[z] ** 2).sum(axis=-1, keepdims=True)),
        r"from phi and z to the probabilities of w \(Categorical\), the values are divided",
    ),
    "logits": (
        lambda theta, phi, z: pm.Categorical("w", logit_p=pt.log(phi[z]), observed=WORDS),
        "from phi .* put through a softmax",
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
    "table in a condition": (
        lambda theta, phi, z: words(phi[(theta[DOCUMENT, 0] > 0.5).astype(int)]),
        "theta is a Dirichlet variable, and is used in an index",
    ),
    "scaled likelihood": (
        lambda theta, phi, z: pm.Categorical("w", phi[z], observed=WORDS, total_size=30),
        "w has a total_size",
    ),
    "minibatch": (
        lambda theta, phi, z: words(phi[pm.Minibatch(np.tile([0, 1], 5), batch_size=3)]),
        "Minibatch",
    ),
    "stray distribution": (
        lambda theta, phi, z: words(phi[pm.Bernoulli.dist(0.5, shape=3)]),
        r"w holds a random quantity .* \.dist\(\)",
    ),
    "concentration from a latent shape": (
        lambda theta, phi, z: pm.Dirichlet("psi", pt.ones(2) + z[z > 0].shape[0]),
        r"an element of psi \(Dirichlet\) depends on several elements of z",
    ),
    "latent mask": (lambda theta, phi, z: words(phi[z][z > 0]), "in w depends on z"),
    "sum of latents": (lambda theta, phi, z: words(phi[z.max()]), "from z to an index of w"),
    "index too large": (lambda theta, phi, z: words(phi[z + 1]), "in w can be 2, but .* length 2"),
    "index too small": (lambda theta, phi, z: words(phi[pt.as_tensor([0, -3, 0])]), "can be -3"),
    "shapes differ": (lambda theta, phi, z: words(phi[z], [0, 1]), r"w has shape \(2,\)"),
    "value too large": (lambda theta, phi, z: words(phi[z], [0, 3, 0]), r"0 to 2, but w\[1\] is 3"),
    "negative value": (lambda theta, phi, z: words(phi[z], [0, 0, -1]), r"w\[2\] is -1"),
    "zero concentration": (
        lambda theta, phi, z: pm.Dirichlet("psi", [[1.0, 0.0], [0.0, 0.0]]),
        r"every concentration of psi is 0 in row \[1\]",
    ),
    "zero at the start": (
        lambda theta, phi, z: pm.Dirichlet("psi", pm.Normal("b", shape=2) ** 2 + [1, 0]),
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
    "free counts": (lambda theta, phi, z: pm.Poisson("n", z + 1), "n is a free Poisson"),
    "wrong total": (
        lambda theta, phi, z: pm.Multinomial("y", 3, phi, observed=[[1, 1, 1], [1, 1, 0]]),
        r"The total of y\[1\] is 2",
    ),
    "too many successes": (
        lambda theta, phi, z: pm.Binomial("y", 3, pm.Beta("p", 1, 1), observed=[1, 4]),
        r"y\[1\] is 4",
    ),
    "negative count": (
        lambda theta, phi, z: pm.Poisson("y", pm.Gamma("r", 1, 1), observed=[1, -4]),
        r"y\[1\] is -4",
    ),
    "outside the support": (
        lambda theta, phi, z: pm.Beta("t", z + 1, 2, observed=[0.5, 1.5, 0.5]),
        "Element 1 of t has probability zero",
    ),
    "constraint on a sum": (
        lambda theta, phi, z: pm.Potential("one", pt.log(pt.eq(z.sum(), 1))),
        "no latent values rule out one",
    ),
    "chain of the wrong size": (
        lambda theta, phi, z: wu.MarkovChain("c", theta[0], phi, [2]),
        r"c starts in one of 2 states, but its transition is \(2, 3\)",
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
    with pytest.raises(wu.InputError, match=message) as refusal:
        wu.collapse(model)
    assert not re.search(r"\b(TrueDiv|Mul|Add|Softmax|Shape|Elemwise|Max)\b", str(refusal.value))


MASK = np.array([[1, 1, 0], [0, 1, 1]])


def switch():
    return pm.Bernoulli("s", 0.5, shape=3)[:, None]


def renormalised(rows):
    return rows / rows.sum(axis=-1, keepdims=True)


# What is refused, the advice, and the same probabilities written as advised.
REWRITES = {
    "switch by arithmetic": (
        lambda theta, phi, z: (s := switch()) * phi[0] + (1 - s) * phi[z],
        r"pt\.where\(s\[:, None\], one, other\)",
        lambda theta, phi, z: pt.where(switch(), phi[0], phi[z]),
    ),
    "mixture by arithmetic": (
        lambda theta, phi, z: 0.3 * phi[0] + 0.7 * phi[1],
        r"draw a Categorical k from the weights and take rows\[k\]",
        lambda theta, phi, z: phi[pm.Categorical("k", [0.3, 0.7], shape=3)],
    ),
    "mixture by a sum": (
        lambda theta, phi, z: (theta[DOCUMENT, :, None] * phi).sum(axis=1),
        "weights @ rows",
        lambda theta, phi, z: theta[DOCUMENT] @ phi,
    ),
    "mask": (
        lambda theta, phi, z: renormalised(phi * MASK)[z],
        r"pm\.Dirichlet\(name, alpha \* mask\)",
        lambda theta, phi, z: pm.Dirichlet("masked", 0.5 * MASK, shape=(2, 3))[z],
    ),
    "reweighed Dirichlet": (
        lambda theta, phi, z: pt.special.softmax(pt.log(phi) + MASK, axis=-1)[z],
        r"softmax\(m \+ pm.Normal\(...\), axis=-1\)",
        lambda theta, phi, z: pt.special.softmax(MASK + pm.Normal("b", shape=(2, 3)), axis=-1)[z],
    ),
    "latent in logits": (
        lambda theta, phi, z: phi[
            pm.Categorical("k", logit_p=z[:, None] * pm.Normal("b", shape=2))
        ],
        r"softmax\(m \+ b, axis=-1\)\[z\]",
        lambda theta, phi, z: phi[
            pm.Categorical(
                "k", pt.special.softmax(np.arange(2)[:, None] * pm.Normal("b", shape=2), axis=-1)[z]
            )
        ],
    ),
}


@pytest.mark.parametrize("case", REWRITES)
def test_the_rewrite_that_a_refusal_gives_is_taken(case):
    refused, advice, rewritten = REWRITES[case]
    with pm.Model() as model:
        words(refused(*base()))
    with pytest.raises(wu.InputError, match=advice):
        wu.collapse(model)
    with pm.Model() as model:
        words(rewritten(*base()))
    assert "| rest" in repr(wu.collapse(model))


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
