"""Each PyMC twin against its closed form, without sampling.

By Bayes's rule, the twin's joint density is the evidence times the posterior density everywhere.
"""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytensor.compile.mode import Mode
from scipy import stats

import wordurn as wu
from conjugate.cases import every_pair, vector

PYTHON = Mode(linker="py", optimizer=None)


def log_joint(model, values):
    """At untransformed values. Python evaluates the graph, so nothing is compiled."""
    point = {}
    for variable in model.free_RVs:
        value, transform = np.asarray(values[variable.name]), model.rvs_to_transforms[variable]
        if transform is not None:
            value = transform.forward(value, *variable.owner.inputs).eval(mode=PYTHON)
        point[model.rvs_to_values[variable].name] = value
    return model.compile_logp(jacobian=False, mode=PYTHON)(point)


def named(case, value, suffix=""):
    return {name + suffix: x for name, x in case.prior._split(vector(value)).items()}


@every_pair
def test_the_twin_has_the_closed_forms_joint_density(case):
    posterior, twin = case.prior.update(case.data), case.prior.to_pymc(case.data)
    assert [variable.name for variable in twin.observed_RVs] == ["w"]
    for value in map(vector, (case.value, posterior.mean())):
        density = posterior.distribution().logpdf(*([value] if len(value) == 3 else value))
        expected = case.prior.log_evidence(case.data) + density
        assert_allclose(log_joint(twin, named(case, value)), expected, rtol=1e-7)


@every_pair
def test_the_twin_of_a_mixture_picks_its_component(case):
    point, value = case.prior.at(case.value), case.prior.mean()
    twin = wu.Mixture([point, case.prior], [0.25, 0.75]).to_pymc(case.data)
    both = [log_joint(twin, {"component": k, **named(case, value, "_1")}) for k in (0, 1)]
    expected = np.log(3) + wu.log_bayes_factor(case.prior.at(value), point, case.data)
    assert_allclose(both[1] - both[0], expected, rtol=1e-7)


@every_pair
def test_building_a_twin_calls_no_closed_form(case):
    model, called = wu.Mixture([case.prior, case.prior.at(case.value)]), set()
    model.to_pymc(case.data)  # Imports are slow under a tracer.
    previous = sys.getprofile()
    sys.setprofile(lambda frame, event, _: called.add(frame.f_globals.get("__name__", "")))
    try:
        model.to_pymc(case.data)
    finally:
        sys.setprofile(previous)
    assert "wordurn._models.conjugate.twin" in called
    assert not [name for name in called if name.startswith("wordurn._models.conjugate.exact")]


@pytest.mark.parametrize("pair", [wu.BetaBinomial, wu.DirichletMultinomial])
def test_the_hierarchical_twins_have_the_closed_forms_density(pair):
    model = wu.Hierarchical(pair, concentration_bounds=(0.25, 100))
    if pair is wu.BetaBinomial:
        data, mean, p = [(1, 6), (4, 5)], 0.3, [0.2, 0.6]
    else:
        data, mean, p = [[1, 5, 0], [4, 1, 2]], [0.3, 0.5, 0.2], [[0.2, 0.7, 0.1], [0.5, 0.3, 0.2]]
    shared, values = pair.from_mean(mean, 16), {"spread": 0.25, "mean": mean, "p": p}
    hyperprior = stats.uniform(0.1, 1.9).logpdf(0.25) + np.log(1 if mean == 0.3 else 2)
    expected = hyperprior + model.log_likelihood(shared, data)
    assert_allclose(log_joint(model.to_pymc(data, marginalize=True), values), expected, rtol=1e-7)
    for row, value in zip(data, p, strict=True):
        expected += shared.update([row]).distribution().logpdf(value)
    assert_allclose(log_joint(model.to_pymc(data), values), expected, rtol=1e-7)
