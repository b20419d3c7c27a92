"""The step method beside NUTS."""

import itertools

import cloudpickle
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from collapse import test_kinds as kinds
from collapse.uncompiled import IN_NUMPY
from collapse.weighing import Prior
from scipy import special, stats

import wordurn as wu
from wordurn._validation.comparison import compare_draws
from wordurn._validation.draws import Exact, ExactSummary, Witness

pytestmark = pytest.mark.usefixtures("uncompiled")

DOCUMENT, WORDS = np.array([0, 0, 0, 1, 1, 1]), np.array([0, 0, 0, 1, 1, 2])
SHAPE, RATE, BETA = 4.0, 4.0, 0.1


def named(values, names):
    return dict(zip(names, np.moveaxis(values, -1, 0), strict=True))


def known(names, *summaries):
    return Exact("exact", dict(zip(names, map(ExactSummary, *summaries), strict=True)))


def declare():
    with pm.Model() as model:
        alpha = pm.Gamma("alpha", SHAPE, RATE)
        theta = pm.Dirichlet("theta", alpha * pt.ones(2), shape=(2, 2))
        phi = pm.Dirichlet("phi", np.full(3, BETA), shape=(2, 3))
        z = pm.Categorical("z", theta[DOCUMENT])
        pm.Categorical("w", phi[z], observed=pm.Data("words", WORDS))
    return model


def quantities(alpha, theta, z):
    """The last couples alpha to z, and the one before it theta to z: stale tables show there."""
    own = np.take_along_axis(theta[..., 0, :], z[..., :1], axis=-1)[..., 0]
    return np.stack([alpha, z[..., 0] == z[..., 3], own, alpha * (z[..., 0] == z[..., 1])], axis=-1)


NAMES = ["alpha", "z[0] = z[3]", "theta of z[0]", "alpha if z[0] = z[1]"]


def exact_draws(count, rng):
    """Enumerate z on a fine grid of alpha."""
    grid = stats.gamma.ppf((np.arange(400) + 0.5) / 400, SHAPE, scale=1 / RATE)
    states = np.array(list(itertools.product([0, 1], repeat=6)))
    chosen = np.eye(2)[states]
    by_document, by_topic = np.eye(2)[DOCUMENT].T @ chosen, chosen.mT @ np.eye(3)[WORDS]

    def urn(a, n):
        rows = special.poch(a[..., None], n).prod(-1) / special.poch(a * n.shape[-1], n.sum(-1))
        return rows.prod(-1)

    weights = urn(grid[:, None, None], by_document) * urn(np.array(BETA), by_topic)
    place, state = divmod(rng.choice(weights.size, count, p=weights.ravel() / weights.sum()), 64)
    theta = rng.gamma(by_document[state] + grid[place, None, None])
    return quantities(grid[place], theta / theta.sum(axis=-1, keepdims=True), states[state])


def test_with_a_hyperprior_pm_sample_matches_enumeration():
    options = {"chains": 2, "cores": 1, "random_seed": 1, "compute_convergence_checks": False}
    with declare() as model:
        nuts = pm.NUTS([model["alpha"]], compile_kwargs={"mode": IN_NUMPY})
        result = pm.sample(1000, tune=100, step=[wu.CollapsedGibbs(), nuts], quiet=True, **options)
    drawn = quantities(*(result.posterior[name].to_numpy() for name in ("alpha", "theta", "z")))
    exact = exact_draws(400_000, np.random.default_rng(1))
    moments = known(NAMES, exact.mean(axis=0), exact.std(axis=0), stats.kurtosis(exact) + 3)
    check = compare_draws("Step", Witness("The step", named(drawn, NAMES)), moments)
    assert check.verdict == "agree", check.reason


def test_tables_are_exact_where_probabilities_would_round_to_zero():
    with pm.Model() as model:
        alpha = pm.Gamma("alpha", 1, 1)
        pm.Dirichlet("theta", alpha * pt.ones(2), shape=(1000, 2))
        pm.Beta("p", alpha, 1, shape=1000)
        step = cloudpickle.loads(cloudpickle.dumps(wu.CollapsedGibbs(rng=1)))
    point, _ = step.step(model.initial_point() | {"alpha_log__": np.log(1e-5)})
    # As alpha falls, alpha times the log of a Gamma(alpha) variable becomes minus an exponential.
    assert stats.kstest(-1e-5 * point["p_logodds__"], "expon").pvalue > 0.001
    assert stats.kstest(2e-5 * point["theta_simplex__"][:, 0], "laplace").pvalue > 0.001


def test_a_table_that_cannot_collapse_is_left_out_and_its_values_are_used():
    with pm.Model() as model:
        theta = pm.Dirichlet("theta", np.ones(2), default_transform=None)
        pm.Potential("tilt", theta[0])
        mean = pm.Beta("mean", 2, 2)
        p = pm.Beta("p", 4 * mean, 1, shape=2, default_transform=None)
        z = pm.Categorical("z", theta, shape=2)
        pm.Bernoulli("w", p[z], observed=[1, 1])
        step = wu.CollapsedGibbs(rng=1)
    assert [value.name for value in step.vars] == ["p", "z"]
    point, drawn = (
        model.initial_point() | {"theta": np.array([0.2, 0.8]), "mean_logodds__": -np.log(3)},
        [],
    )
    for _ in range(3000):
        point, _ = step.step(point)
        drawn.append(point["z"])
    # With mean = 1/4, p ~ Beta(1, 1): two 1s have chance 1/3 from one row, and 1/4 from two.
    states = np.array(list(itertools.product([0, 1], repeat=2)))
    exact = np.array([0.04 / 3, 0.16 / 4, 0.16 / 4, 0.64 / 3])
    exact /= exact.sum()
    seen = (np.reshape(drawn, (3, -1, 1, 2)) == states).all(axis=-1)
    moments = known("abcd", exact, np.sqrt(exact * (1 - exact)))
    check = compare_draws("States", Witness("The step", named(seen, "abcd")), moments)
    assert check.verdict == "agree", check.reason


def test_refuses_what_it_cannot_update():
    model = declare()
    with pytest.raises(wu.InputError, match="vars holds alpha"):
        wu.CollapsedGibbs(model.free_RVs, model=model)
    with pytest.raises(wu.InputError, match="theta has the child z"):
        wu.CollapsedGibbs([model["theta"]], model=model)
    with pytest.raises(wu.InputError, match="in w depends on z"):
        wu.CollapsedGibbs([model["phi"]], model=model)
    with pytest.raises(wu.InputError, match=r"z must have shape \(6,\) and values from 0 to 1"):
        wu.CollapsedGibbs(model=model).step(model.initial_point() | {"z": np.full(6, 2)})


@pytest.mark.parametrize("case", ["response_by_increments", "time_stamps"])
def test_other_children_weigh_the_latents_at_the_values_that_nuts_holds(case):
    with pm.Model() as model:
        kinds.CASES[case][0](Prior(2))
    step, point = wu.CollapsedGibbs(model=model, rng=1), model.initial_point()
    assert step.var_names == ("theta_simplex__", "phi_simplex__", "z")
    states = np.array(list(itertools.product([0, 1], repeat=5)))
    if case == "time_stamps":
        point |= {"a_log__": np.log([1.0, 3.0]), "b_log__": np.log([2.0, 1.5])}
        logs = stats.beta.logpdf([0.2] * 3 + [0.7] * 2, 1 + 2 * states, 2 - states / 2)
    else:
        point |= {"eta": np.array([2.0, -1.0]), "sigma_log__": np.log(0.7)}
        logs = stats.norm.logpdf(kinds.Y, (2 - 3 * states) @ kinds.MEMBERS.T, 0.7)
    logs = logs.sum(axis=1)
    for rows, columns, prior in (
        (kinds.DOCUMENT, None, kinds.ALPHA),
        (None, kinds.WORDS, kinds.BETA),
    ):
        for number, z in enumerate(states):
            a = np.broadcast_to(prior, (2, prior.shape[-1])).copy()
            np.add.at(a, (z, columns) if rows is None else (rows, z), 1)
            logs[number] += special.gammaln(a).sum() - special.gammaln(a.sum(axis=1)).sum()
    drawn = []
    for _ in range(1600):
        point, _ = step.step(point)
        drawn.append(point["z"])
    means, exact = np.reshape(drawn, (16, 100, 5)).mean(axis=1), special.softmax(logs) @ states
    np.testing.assert_array_less(abs(means.mean(axis=0) - exact), 5 * stats.sem(means))
