"""`compare` and `validate` on a declared model, and the enumeration beneath them."""

import numpy as np
import pytest
from collapse.oracle import Enumerated, declare, quick

import wordurn as wu

QUIETLY = {"random_seed": 1, "progressbar": False, "cores": 1}


def mixture(words=(0, 0, 0, 1), beta=1.0):
    return declare("mixture_of_unigrams")([0, 0, 1, 1], list(words), 2, 2, beta=beta)


def test_enumeration_gives_the_joint_probabilities_worked_by_hand():
    exact = Enumerated(mixture())
    np.testing.assert_allclose(np.exp(exact.log_joint), [1 / 60, 1 / 108, 1 / 108, 1 / 60])
    np.testing.assert_allclose(exact.concentrations["phi"][0], [[4, 2], [1, 1]])


def test_the_three_witnesses_agree():
    result = wu.compare(mixture(beta=2.0), draws=1000, tune=300, chains=2, **QUIETLY)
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
    assert [check.verdict for check in result.checks] == ["agree", "disagree", "disagree"]


def test_incomplete_draws_and_large_models_are_refused():
    with pytest.raises(wu.InputError, match="lack phi"):
        wu.compare(mixture(), posterior=quick(mixture(), var_names=["share", "z"]), **QUIETLY)
    large = declare("mixture_of_unigrams")(np.zeros(1000, int), np.arange(1000), 2, 1000)
    with pytest.raises(wu.InputError, match="small part of the data"):
        wu.compare(large, **QUIETLY)
