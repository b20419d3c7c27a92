"""The suite that every pair inherits."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import wordurn as wu
from conjugate.cases import (
    CASES,
    assert_within_error,
    every_pair,
    log_likelihood,
    quadrature,
    vector,
)


def integrate(case, data):
    """The points, their posterior weights and the log evidence."""
    points, weights = quadrature(case)
    joint = weights * np.exp(case.log_prior(points) + log_likelihood(case, data, points))
    return points, joint / joint.sum(), np.log(joint.sum())


def predictive_log_probability(model, case):
    [w] = case.more
    if isinstance(case.prior, wu.BetaBinomial):
        return model.predictive(trials=w[1]).logpmf(w[0])
    has_trials = isinstance(case.prior, wu.DirichletMultinomial)
    predictive = model.predictive(trials=sum(w) if has_trials else None)
    return predictive.logpdf(w) if isinstance(w, float) else predictive.logpmf(w)


def peak(case, log_density):
    """The maximum, by a search that knows no closed form."""
    on_simplex = len(vector(case.value)) == 3

    def point(x):
        return np.append(x, 1 - x.sum()) if on_simplex else x

    def loss(x):
        if on_simplex and point(x).min() <= 0:
            return np.inf
        with np.errstate(all="ignore"):
            return np.nan_to_num(-np.sum(log_density(point(x)[None])), nan=np.inf)

    start = vector(case.value)[:2]
    return point(optimize.fmin(loss, start, xtol=1e-8, ftol=1e-14, disp=False))


def test_every_public_pair_has_a_case():
    public = (
        getattr(wu, name)
        for name in wu.__all__
        if name.startswith(("Beta", "Dirichlet", "Gamma", "Normal"))
    )
    assert set(public) == {type(case.prior) for case in CASES}


@every_pair
def test_evidence_and_moments_match_numerical_integration(case):
    points, weights, log_evidence = integrate(case, case.data)
    posterior, mean = case.prior.update(case.data), weights @ points
    assert type(posterior) is type(case.prior)
    assert_allclose(case.prior.log_evidence(case.data), log_evidence, rtol=1e-9)
    assert_allclose(vector(posterior.mean()), mean, rtol=1e-8)
    assert_allclose(vector(posterior.var()), weights @ (points - mean) ** 2, rtol=1e-7)


@every_pair
def test_prior_and_posterior_predictives_match_numerical_integration(case):
    for seen in ([], case.data):
        model = case.prior.update(seen)
        expected = integrate(case, seen + case.more)[2] - integrate(case, seen)[2]
        assert_allclose(model.log_predictive(case.more), expected, rtol=1e-8)
        assert_allclose(predictive_log_probability(model, case), expected, rtol=1e-8)


@every_pair
def test_estimates_are_the_peaks_and_predict_by_plugging_in(case):
    def likelihood(points):
        return log_likelihood(case, case.data, points)

    ml, mode = case.prior.mle(case.data), case.prior.map(case.data)
    assert_allclose(vector(ml), peak(case, likelihood), rtol=1e-5)
    assert_allclose(vector(mode), peak(case, lambda x: likelihood(x) + case.log_prior(x)), 1e-5)
    for estimate in (ml, mode):
        plug_in = case.prior.at(estimate)
        expected = log_likelihood(case, case.more, vector(estimate)[None]).item()
        assert_allclose(plug_in.log_predictive(case.more), expected)
        assert_allclose(predictive_log_probability(plug_in, case), expected)


@every_pair
def test_updates_in_steps_equal_one_update(case):
    stepwise, log_evidence = case.prior, 0
    for observation in reversed(case.data):
        log_evidence += stepwise.log_predictive([observation])
        stepwise = stepwise.update([observation])
    at_once = case.prior.update(case.data)
    assert_allclose(stepwise.summary(), at_once.summary(), rtol=1e-12)
    assert_allclose(log_evidence, case.prior.log_evidence(case.data), rtol=1e-12)


@every_pair
def test_draws_and_intervals_agree_with_the_moments(case):
    posterior = case.prior.update(case.data)
    draws = posterior.draw(40_000, random_seed=1).reshape(40_000, -1)
    assert_within_error(draws, vector(posterior.mean()))
    assert_within_error((draws - vector(posterior.mean())) ** 2, vector(posterior.var()))
    lower, upper = map(vector, posterior.interval(0.8))
    assert_within_error(draws < lower, 0.1)
    assert_within_error(draws > upper, 0.1)
    low, high = map(vector, posterior.interval(0.8, kind="hdi"))
    assert_within_error((low < draws) & (draws < high), 0.8)
    assert np.all(high - low <= upper - lower + 1e-12)
    marginals = posterior._belief.marginals(np.arange(len(low)))
    assert_allclose(marginals.logpdf(low), marginals.logpdf(high), atol=1e-7)


@every_pair
def test_scipy_gets_the_same_prior(case):
    value = vector(case.value)
    arguments = [value] if len(value) == 3 else value
    assert_allclose(case.prior.distribution().logpdf(*arguments), case.log_prior(value[None]))


@every_pair
def test_simulated_data_come_from_the_likelihood(case):
    has_trials = isinstance(case.prior, wu.BetaBinomial | wu.DirichletMultinomial)
    trials = int(np.max(case.more) if np.size(case.more) == 2 else np.sum(case.more))
    value, data = case.prior.at(case.value).simulate(
        20_000, trials=trials if has_trials else None, random_seed=2
    )
    assert_allclose(vector(value), vector(case.value))
    batches = [vector(case.prior.mle(batch)) for batch in np.split(data, 20)]
    assert_within_error(batches, vector(case.value))


@every_pair
def test_a_mean_or_mode_and_a_strength_make_a_prior(case):
    known = {k: v for k, v in vars(case.prior).items() if k in ("successes", "noise_sigma")}
    family = type(case.prior)
    assert_allclose(vector(family.from_mean(case.value, 7, **known).mean()), case.value)
    assert_allclose(vector(family.from_mode(case.value, 7, **known).mode()), case.value)
    limit = family.from_mean(case.value, np.inf, **known)
    assert limit == case.prior.at(case.value) == limit.update(case.data)
    strong = family.from_mean(case.value, 1e12, **known)
    assert_allclose(strong.log_evidence(case.data), limit.log_evidence(case.data), rtol=1e-9)
    with pytest.raises(wu.InputError, match="strength must be positive"):
        family.from_mean(case.value, 0, **known)


@every_pair
def test_no_data_return_the_prior(case):
    assert case.prior.update([]) == case.prior != case.prior.update(case.data)
    assert case.prior.log_evidence([]) == 0
    assert_allclose(vector(case.prior.map([])), vector(case.prior.mode()))
    assert not case.prior.to_pymc([]).observed_RVs
    with pytest.raises(wu.InputError, match="there are no data"):
        case.prior.mle([])


@every_pair
def test_bad_data_are_named_with_their_place(case):
    missing = np.array(case.data, float)
    missing[1] = np.nan
    for method in ("update", "mle", "map", "log_evidence", "to_pymc"):
        with pytest.raises(wu.InputError, match=r"data\[1"):
            getattr(case.prior, method)(case.outside)
        with pytest.raises(wu.InputError, match=r"data\[1.* is nan"):
            getattr(case.prior, method)(missing)
    for nonsense in (
        np.ones((2, 2, 2)),
        "heads",
        None,
        [[1, 2], [3]],
        {"a": 1},
        [1j],
        iter(case.data),
    ):
        with pytest.raises(wu.InputError):
            case.prior.update(nonsense)


@every_pair
def test_models_are_immutable_values(case):
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(case.prior, dataclasses.fields(case.prior)[0].name, 1)
    assert len({case.prior, copy.deepcopy(case.prior), pickle.loads(pickle.dumps(case.prior))}) == 1
    assert eval(repr(case.prior), {type(case.prior).__name__: type(case.prior)}) == case.prior
    last = dataclasses.fields(case.prior)[-1].name
    for bad in (0, -1, np.nan, np.inf, "many"):
        with pytest.raises(wu.InputError, match=last):
            dataclasses.replace(case.prior, **{last: bad})
