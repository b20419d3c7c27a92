"""The cases in models/ sample more twins: the coin, a mixture and the hierarchical model."""

import numpy as np
import pymc as pm
import pytest
from numpy.testing import assert_allclose

import wordurn as wu
from conjugate.cases import CASES, every_pair
from wordurn._validation.calibration import rank_check
from wordurn._validation.conjugate import ConjugateCase
from wordurn._validation.hierarchical import HierarchicalCase
from wordurn._validation.run import ValidationRun

COIN, FLIPS = wu.BetaBernoulli(5, 5), [1] * 12 + [0] * 8
QUIET = {"random_seed": 1, "progressbar": False}
GROUPS = wu.Hierarchical(wu.BetaBinomial)
ROWS = [(1, 20), (15, 20), (8, 25), (0, 4), (3, 30), (9, 12), (5, 19)]


def verdict(model, data, **options):
    [check] = wu.compare(model, data, **options, **QUIET).checks
    return check.verdict


def exact_sampler(model, data, *, draws, chains, random_seed):
    return model.update(data).to_datatree(draws=draws, chains=chains, random_seed=random_seed)


@every_pair
def test_right_draws_agree_and_those_that_miss_an_observation_do_not(case):
    for prior in (case.prior, wu.Mixture([case.prior, case.prior.at(case.value)])):
        for seen, expected in ((case.data, "agree"), (case.data[1:], "disagree")):
            draws = exact_sampler(prior, seen, draws=10_000, chains=4, random_seed=2)
            assert verdict(prior, case.data, posterior=draws) == expected


def test_the_right_mean_with_the_wrong_spread_or_shape_disagrees():
    posterior, rng = COIN.update(FLIPS), np.random.default_rng(1)
    narrow = wu.BetaBernoulli(1.3 * 17, 1.3 * 13).draw(4000, random_seed=1).reshape(4, -1)
    two_points = posterior.mean() + posterior.var() ** 0.5 * rng.choice([-1, 1], (4, 1000))
    for draws in (narrow, two_points):
        assert verdict(COIN, FLIPS, posterior={"p": draws}) == "disagree"
    assert verdict(COIN, FLIPS, posterior={"p": narrow[:, :10]}) == "inconclusive"


def test_a_pymc_model_with_the_wrong_prior_disagrees():
    with pm.Model() as mine:
        pm.Bernoulli("flips", pm.Beta("theta", 1, 1), observed=FLIPS)
    assert verdict(COIN, FLIPS, pymc_model=mine, draws=500, tune=200) == "disagree"


@pytest.mark.parametrize("pair", [wu.DirichletMultinomial, wu.DirichletCategorical])
def test_pooling_rare_terms_for_pymc_leaves_the_posterior_of_the_rest(pair):
    corpus = wu.Corpus.from_counts(
        np.random.default_rng(1).poisson(300 / np.arange(1, 401), (2, 400))
    )
    whole = ConjugateCase(pair(0.1), corpus, ValidationRun(0))
    pooled = whole.within_reach()
    kept = [name.strip("'") for name in pooled.posterior.categories[:-1]]
    assert_allclose(pooled.posterior.summary()[:-1], whole.posterior.summary().loc[kept])
    assert "49 most frequent of 400" in whole.run.notes[0]


def test_a_point_mass_compares_likelihoods(monkeypatch):
    assert verdict(COIN.at(0.3), FLIPS) == "agree"
    monkeypatch.setattr(wu.BetaBernoulli, "_table", lambda self, flips: np.array([[8.0, 12.0]]))
    assert verdict(COIN.at(0.3), FLIPS) == "disagree"


def test_draws_are_matched_to_categories_by_label():
    prior, counts = wu.DirichletMultinomial(1), {"a": 9, "b": 1, "c": 4}
    draws = prior.update({"c": 4, "a": 9, "b": 1}).to_datatree(random_seed=1)
    assert verdict(prior, counts, posterior=draws) == "agree"
    with pytest.raises(wu.InputError, match=r"shape \(3,\)"):
        verdict(prior, counts, posterior={"p": np.ones((4, 100))})
    with pytest.raises(wu.InputError, match="variable named 'p'"):
        verdict(prior, counts, posterior={"q": np.ones((4, 100)), "r": np.ones((4, 100))})


def test_empirical_bayes_is_not_the_hierarchical_posterior():
    best, rng = GROUPS.maximize_evidence(ROWS), np.random.default_rng(1)
    jitter = rng.lognormal(0, 0.05, (2, 4, 1000))
    draws = {"alpha": best.alpha * jitter[0], "beta": best.beta * jitter[1]}
    assert verdict(GROUPS, ROWS, posterior=draws) == "disagree"


@pytest.mark.parametrize("case", CASES[1::4], ids=["binomial", "categorical", "normal"])
def test_exact_draws_are_calibrated(case):
    def sampler(model, data, *, draws, chains, random_seed):
        values = model.update(data).draw(chains * draws, random_seed=random_seed)
        return model._split(values.reshape(chains, draws, -1)[:, : 1000 if draws > 100 else 2])

    assert wu.validate(case.prior, case.data, sampler=sampler, **QUIET).passed


def test_numerical_integration_is_calibrated():
    model = wu.Hierarchical(wu.BetaBinomial, concentration_bounds=(1, 100))
    case = HierarchicalCase(model, ROWS, ValidationRun(0))
    replicates = [case._replicate(None, seed) for seed in range(60)]
    assert rank_check("", replicates, seed=1).verdict == "agree"


def test_calibration_catches_a_sampler_that_ignores_the_data():
    def prior_sampler(model, data, **options):
        return exact_sampler(model, [], **options)

    result = wu.validate(COIN, sampler=prior_sampler, **QUIET)
    verdicts = {check.name: check.verdict for check in result.checks}
    assert verdicts["Calibration"] == "disagree"


def test_other_things_are_refused():
    with pytest.raises(wu.InputError, match="not str"):
        wu.compare("coin", FLIPS, **QUIET)
    with pytest.raises(wu.InputError, match="Pass the data"):
        wu.compare(COIN, **QUIET)
