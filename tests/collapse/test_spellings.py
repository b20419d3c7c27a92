"""Ways to write one model, and the less usual members of the covered class."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from collapse.oracle import assert_matches_enumeration, quick

import wordurn as wu

DOCUMENT, WORDS = np.array([2, 0, 2, 0, 0]), np.array([0, 1, 0, 2, 1])
ALPHA, BETA = np.array([0.5, 1.2]), np.array([[0.3, 0.6, 0.9], [0.8, 0.4, 0.5]])
COORDS = {"document": list("abc"), "topic": [10, 20], "term": list("xyz"), "token": range(5)}


def lda(pick=lambda phi, z: phi[z], document=DOCUMENT, alpha=ALPHA):
    with pm.Model() as model:
        theta = pm.Dirichlet("theta", alpha, shape=(3, 2))
        phi = pm.Dirichlet("phi", BETA)
        z = pm.Categorical("z", theta[document])
        pm.Categorical("w", pick(phi, z), observed=WORDS)
    return model


def lda_with_dims():
    with pm.Model(coords=COORDS) as model:
        phi = pm.Dirichlet("phi", pm.Data("beta", BETA), dims=("topic", "term"))
        theta = pm.Dirichlet("theta", 2 * pm.Data("half", ALPHA / 2), dims=("document", "topic"))
        document = pm.Data("document_of", DOCUMENT, dims="token")
        z = pm.Categorical("z", pm.Deterministic("own", theta[document]), dims="token")
        p = pm.Deterministic("p", phi[z], dims=("token", "term"))
        pm.Categorical("w", p, observed=pm.Data("words", WORDS * 1.0), dims="token")
    return model


SPELLINGS = {
    "dims, Data and Deterministics": lda_with_dims,
    "negative positions": lambda: lda(lambda phi, z: phi[z - 2], DOCUMENT - 3),
    "full slice": lambda: lda(lambda phi, z: phi[z, :]),
    "take and cast": lambda: lda(lambda phi, z: pt.take(phi, z.astype("int32"), axis=0)),
    "where": lambda: lda(lambda phi, z: pt.where(z[:, None], phi[1], phi[0])),
    "stack": lambda: lda(lambda phi, z: pt.stack([phi[1], phi[0]])[1 - z]),
    "reshape": lambda: lda(lambda phi, z: phi[z.reshape((1, 5))].reshape((5, -1))),
    "shape of z": lambda: lda(lambda phi, z: phi[z[pt.arange(z.shape[0])] * pt.ones_like(z)]),
    "broadcast": lambda: lda(lambda phi, z: pt.broadcast_to(phi, (5, 2, 3))[np.arange(5), z]),
    "separated indices": lambda: lda(lambda phi, z: pt.stack([phi[:, None]] * 2, 2)[z, :, 0][:, 0]),
    "repeat": lambda: lda(lambda phi, z: pt.repeat(phi, [2, 1], axis=0)[2 * z]),
    "concatenate": lambda: lda(lambda phi, z: phi[pt.concatenate([z[:2], z[2:]])]),
}


@pytest.fixture(scope="module")
def plain():
    return quick(lda())


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_lda_give_the_same_draws_on_the_tuned_kernel(spelling, plain):
    result = quick(SPELLINGS[spelling]())
    assert result.attrs["kernel"] == plain.attrs["kernel"] != "general"
    for name in ("theta", "phi", "z"):
        np.testing.assert_array_equal(result.posterior[name], plain.posterior[name])


def test_lda_with_scattered_and_empty_documents_matches_enumeration():
    assert "tuned kernel" in repr(wu.collapse(lda()))
    assert_matches_enumeration(lda())


@pytest.mark.parametrize(
    "change",
    [
        {"alpha": np.array([[0.5, 1.0], [2.0, 0.3], [1.0, 1.0]])},
        {"pick": lambda phi, z: phi[1 - z]},
        {"pick": lambda phi, z: pt.zeros((3, 3))[1:].set(phi)[z + 1]},
        {"pick": lambda phi, z: phi[z[[0, 1, 2, 3, 3]]]},
    ],
)
def test_almost_lda_takes_the_general_kernel(change):
    assert assert_matches_enumeration(lda(**change)).attrs["kernel"] == "general"


def test_the_result_has_the_models_names_and_follows_set_data():
    model = lda_with_dims()
    sampler = wu.collapse(model)
    pm.set_data(
        {"words": [2.0, 2, 1], "document_of": [0, 1, 1]}, model, coords={"token": list("pqr")}
    )
    result = sampler.sample(draws=4, tune=0, chains=3, cores=1, progressbar=False)
    posterior = result.posterior
    assert set(posterior.data_vars) == {"theta", "phi", "z", "own", "p"}
    assert posterior["p"].dims == ("chain", "draw", "token", "term")
    assert posterior["own"].dims == ("chain", "draw", "own_dim_0", "own_dim_1")
    assert posterior["token"].to_numpy().tolist() == list("pqr")
    np.testing.assert_array_equal(posterior["p"], posterior["phi"].isel(topic=posterior["z"]))
    np.testing.assert_array_equal(result.observed_data["w"], [2, 2, 1])
    np.testing.assert_array_equal(result.constant_data["document_of"], [0, 1, 1])


def markov_chain():
    move = pm.Dirichlet("move", [[2.0, 0.5], [0.7, 1.0]])
    emit = pm.Dirichlet("emit", BETA)
    states = [pm.Bernoulli("z0", 0.3)]
    for step in range(1, 5):
        states.append(pm.Categorical(f"z{step}", move[states[-1]]))
    pm.Categorical("w", emit[pt.stack(states)], observed=WORDS)


def sensitivity_and_specificity():
    ill = pm.Bernoulli("ill", pm.Beta("prevalence", mu=0.3, sigma=0.2), shape=3)
    sensitivity, specificity = pm.Beta("sensitivity", 4, 1, shape=2), pm.Beta("specificity", 3, 1)
    p = pt.where(ill[:, None], sensitivity, 1 - specificity)
    pm.Bernoulli("test", p, observed=[[1, 1], [0, 1], [0, 0]])


def uniform_author():
    slot = pm.DiscreteUniform("slot", 0, np.array([1, 0, 2]))
    author = pt.as_tensor([[0, 1, -1], [1, -1, -1], [0, 1, 2]])[np.arange(3), slot]
    pm.Categorical(
        "w", pm.Dirichlet("phi", np.ones(2) / 2, shape=(3, 2))[author], observed=[0, 0, 1]
    )


def zeros_that_limit_single_sites():
    z = pm.Categorical("z", pm.Dirichlet("share", [1.0, 0.5, 2.0]), shape=4)
    hints = pt.as_tensor([[1.0, 0.0], [0.4, 0.6], [0.0, 1.0]])
    pm.Categorical("hint", hints[z[:3]], observed=[0, 1, 0])
    pm.Bernoulli("sure", 1 - pt.stack([pm.Beta("p", 1, 2), 1.0, 0.5])[z[2:]], observed=[1, 1])


def matrix_of_tokens_with_a_missing_word():
    theta, phi = pm.Dirichlet("theta", ALPHA, shape=(2, 2)), pm.Dirichlet("phi", BETA)
    z = pm.Categorical("z", theta[:, None], shape=(2, 2))
    with pytest.warns(pm.exceptions.ImputationWarning):
        pm.Categorical("w", phi[z], observed=np.ma.masked_equal([[0, -1], [2, 0]], -1))


def latent_picks_a_latent():
    group = pm.Categorical("group", pm.Dirichlet("share", ALPHA), shape=2)
    author = pm.Bernoulli("author", [0.2, 0.5, 0.9])
    pm.Categorical("w", pm.Dirichlet("phi", BETA)[group[author]], observed=[0, 2, 2])


def observed_parent():
    label = pm.Categorical("label", pm.Dirichlet("share", ALPHA), observed=[0, 1, 1, 0, 1])
    pm.Categorical("w", pm.Dirichlet("phi", BETA)[label], observed=WORDS)


def eleven_topics():
    rng = np.random.default_rng(1)
    z = pm.Categorical("z", pm.Dirichlet("share", rng.uniform(0.2, 1, 11)), shape=2)
    phi = pm.Dirichlet("phi", rng.uniform(0.2, 1, (11, 2)))
    pm.Categorical("w", phi[z[[0, 1, 1, 1]]], observed=[0, 0, 1, 0])


def one_topic():
    z = pm.Categorical("z", pm.Dirichlet("share", [2.0]), shape=2)
    pm.Categorical("w", pm.Dirichlet("phi", BETA[:1])[z[[0, 0, 1]]], observed=[0, 0, 1])


@pytest.mark.parametrize(
    "declare",
    [
        markov_chain,
        sensitivity_and_specificity,
        uniform_author,
        zeros_that_limit_single_sites,
        matrix_of_tokens_with_a_missing_word,
        latent_picks_a_latent,
        observed_parent,
        eleven_topics,
        one_topic,
    ],
)
def test_less_usual_models_match_enumeration(declare):
    with pm.Model() as model:
        declare()
    assert "Integrated out" in repr(wu.collapse(model))
    assert_matches_enumeration(model)
