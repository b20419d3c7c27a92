"""`compare` and `validate` on a declared model, and the enumeration beneath them."""

import numpy as np
import pymc as pm
import pytest
from collapse.oracle import Enumerated, declare, quick
from scipy import special

import wordurn as wu

QUIETLY = {"random_seed": 1, "progressbar": False, "cores": 1}


def mixture(words=(0, 0, 0, 1), beta=1.0):
    return declare("mixture_of_unigrams")([0, 0, 1, 1], list(words), 2, 2, beta=beta)


def test_enumeration_gives_the_joint_probabilities_worked_by_hand():
    exact = Enumerated(mixture())
    np.testing.assert_allclose(np.exp(exact.log_joint), [1 / 60, 1 / 108, 1 / 108, 1 / 60])
    np.testing.assert_allclose(exact.concentrations["phi"][0], [[4, 2], [1, 1]])


def test_the_three_witnesses_agree():
    with pm.Model() as model:
        z = pm.Bernoulli("z", 0.4, shape=2)
        pm.Bernoulli("w", pm.Beta("p", 2, 2, shape=2)[z[[0, 0, 1, 1]]], observed=[0, 0, 0, 1])
    result = wu.compare(model, draws=1000, tune=300, chains=2, **QUIETLY)
    assert [check.name for check in result.checks] == [
        "The collapsed sampler against PyMC",
        "The collapsed sampler against enumeration",
        "PyMC against enumeration",
    ]
    assert result.passed, result


@pytest.mark.parametrize(("beta", "verdict"), [(1.0, "agree"), (1.2, "disagree")])
def test_a_posterior_under_the_wrong_prior_is_caught(beta, verdict):
    posterior = quick(mixture(beta=beta), draws=2000, chains=8)
    assert wu.compare(wu.collapse(mixture()), posterior=posterior, **QUIETLY).verdict == verdict


def test_calibration_catches_a_sampler_that_ignores_the_data():
    pool = quick(mixture(), draws=3000, chains=8, thin=3).posterior.to_dataset()

    def stale(model, data, *, draws, chains, random_seed):
        assert data["w"].shape == (4,)
        return pool.isel(draw=np.random.default_rng(random_seed).choice(3000, draws, replace=False))

    result = wu.validate(mixture(), sampler=stale, **QUIETLY)
    assert [check.verdict for check in result.checks] == ["agree", *["disagree"] * 4]


def unigram_sampler(rises):
    """Unless the counts rise with each of a document's own repeats, it is subtly wrong."""

    def sampler(model, data, *, draws, chains, random_seed):
        rng, words = np.random.default_rng(random_seed), data["w"].reshape(3, 2)
        bags, size = np.eye(6)[words].sum(axis=1), chains * draws
        z = np.eye(2)[rng.integers(2, size=(size, 3))]
        for document in [0, 1, 2] * 8:
            z[:, document] = 0
            counts, (first, second) = z.mT @ bags + 0.5, words[document]
            weights = (z.sum(axis=1) + 1) / special.poch(counts.sum(axis=2), 2)
            weights *= counts[..., first] * (counts[..., second] + (rises and first == second))
            z[:, document] = rng.multinomial(1, weights / weights.sum(axis=1, keepdims=True))
        share, phi = rng.gamma(z.sum(axis=1) + 1), rng.gamma(z.mT @ bags + 0.5)
        drawn = {"share": share / share.sum(1, keepdims=True), "z": z.argmax(axis=2)}
        drawn["phi"] = phi / phi.sum(axis=2, keepdims=True)
        return {name: x.reshape(chains, draws, *x.shape[1:]) for name, x in drawn.items()}

    return sampler


@pytest.mark.parametrize(("rises", "verdict"), [(True, "agree"), (False, "disagree")])
def test_a_fault_of_repeats_is_caught_on_a_toy_that_has_none(rises, verdict):
    model = declare("mixture_of_unigrams")([0, 0, 1, 1, 2, 2], list(range(6)), 2, 6)
    result = wu.validate(model, sampler=unigram_sampler(rises), **QUIETLY)
    assert (result.checks[0].verdict, result.verdict) == ("agree", verdict)


def test_incomplete_draws_and_large_models_are_refused():
    with pytest.raises(wu.InputError, match="lack phi"):
        wu.compare(mixture(), posterior=quick(mixture(), var_names=["share", "z"]), **QUIETLY)
    large = declare("mixture_of_unigrams")(np.zeros(1000, int), np.arange(1000), 2, 1000)
    with pytest.raises(wu.InputError, match="small part of the data"):
        wu.compare(large, **QUIETLY)
