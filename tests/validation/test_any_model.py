"""Models that `collapse` does not cover: their exact witnesses, and their calibration."""

import warnings

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytest
from scipy import stats

import wordurn as wu
from wordurn._validation.declared.case import DeclaredCase
from wordurn._validation.declared.evaluation import Declared
from wordurn._validation.declared.quadrature import quadrature
from wordurn._validation.declared.quantities import Comparables
from wordurn._validation.declared.samplers import PymcSteps

QUIET = {"random_seed": 1, "progressbar": False}
X = np.column_stack([np.ones(20), np.linspace(-1, 1, 20)])
Y = X @ [1.2, -0.8] + np.random.default_rng(0).normal(size=20)
SCHOOLS, ERRORS = np.array([2.8, 0.8, -0.3, 0.7, -0.1, 1.8]), np.array([1.5, 1, 1.6, 1.1, 0.9, 1])


def verdicts(result):
    return result.to_frame()["verdict"].to_dict()


def regression(x=X, y=Y, sd=1.0, noise=1.0):
    with pm.Model() as model:
        pm.Normal("y", x @ pm.Normal("b", 0, sd, shape=x.shape[1]), noise, observed=y)
    return model


def regression_posterior(x, y, sd=1.0, noise=1.0):
    covariance = np.linalg.inv(x.T @ x / noise**2 + np.eye(x.shape[1]) / sd**2)
    return covariance @ x.T @ y / noise**2, covariance


def regression_sampler(sd=1.0, spread=1.0):
    def sampler(model, data, *, draws, chains, random_seed):
        mean, covariance = regression_posterior(X, data["y"], sd)
        rng = np.random.default_rng(random_seed)
        return {"b": rng.multivariate_normal(mean, spread**2 * covariance, (chains, draws))}

    return sampler


def schools():
    with pm.Model() as model:
        effects = pm.Normal("mu") + pm.HalfNormal("tau") * pm.Normal("z", shape=6)
        pm.Normal("y", effects, ERRORS, observed=SCHOOLS)
    return model


def schools_sampler(sd=1.0, spread=1.0):
    """Exact: tau on a grid with the rest integrated out, then mu, then each school."""

    def sampler(model, data, *, draws, chains, random_seed):
        rng, y, grid = np.random.default_rng(random_seed), data["y"], np.arange(0.0025, 15, 0.005)
        weights = 1 / (ERRORS**2 + grid[:, None] ** 2)
        precision = weights.sum(axis=1) + sd**-2
        mean = weights @ y / precision
        logs = np.log(weights).sum(axis=1) - np.log(precision) - weights @ y**2
        chances = np.exp((logs + precision * mean**2 - (grid / sd) ** 2) / 2)
        at = rng.choice(len(grid), (chains, draws), p=chances / chances.sum())
        tau, mu = grid[at], rng.normal(mean[at], spread * precision[at] ** -0.5)
        own = 1 + (tau[..., None] / ERRORS) ** 2
        z = rng.normal(tau[..., None] * (y - mu[..., None]) / ERRORS**2 / own, spread * own**-0.5)
        return {"mu": mu, "tau": tau, "z": z}

    return sampler


@pytest.fixture(scope="module")
def hierarchy():
    return schools()


@pytest.fixture(scope="module")
def runs_of_nuts():
    return {}


@pytest.fixture
def nuts_once(runs_of_nuts, monkeypatch):
    """Every sampler of one model is set against the same run, since a seed fixes it."""
    sample = PymcSteps.__call__

    def remembered(self, model, data, **options):
        if (key := (model, *options.values())) not in runs_of_nuts:
            runs_of_nuts[key] = sample(self, model, data, **options)
        return runs_of_nuts[key]

    monkeypatch.setattr(PymcSteps, "__call__", remembered)


@pytest.fixture
def few_data_sets(monkeypatch):
    monkeypatch.setattr(DeclaredCase, "_count", lambda *_: 40)


@pytest.mark.usefixtures("few_data_sets")
def test_nuts_passes_on_a_hierarchical_model(hierarchy):
    result = wu.validate(hierarchy, **QUIET)
    assert verdicts(result) == {"Calibration": "agree", "Coverage": "agree"}
    assert {"mu", "tau", "z[5]", "log-probability of y"} <= set(result.checks[0].table["quantity"])
    assert "PyMC's NUTS, after 200 tuning steps" in result.to_dict()["witnesses"]["NUTS"]


@pytest.mark.parametrize(
    ("fault", "verdict"),
    [({}, "agree"), ({"sd": 1e3}, "disagree"), ({"spread": 0.5}, "disagree")],
    ids=["right", "no prior", "half the spread"],
)
@pytest.mark.usefixtures("nuts_once")
def test_a_users_sampler_is_judged(hierarchy, fault, verdict):
    result = wu.validate(regression(), sampler=regression_sampler(**fault), **QUIET)
    assert result.verdict == verdicts(result)["Your sampler against the closed form"] == verdict
    result = wu.validate(hierarchy, sampler=schools_sampler(**fault), **QUIET)
    assert result.verdict == verdicts(result)["Your sampler against NUTS"] == verdict
    assert verdicts(result)["Calibration"] == verdict


def labelled_regression():
    with pm.Model(coords={"row": range(20), "column": ["level", "slope"]}) as model:
        x, b = pmd.Data("x", X, dims=("row", "column")), pmd.Normal("b", dims="column")
        pmd.Normal("y", x.dot(b), observed=pmd.as_xtensor(Y, dims=("row",)))
    return model


@pytest.mark.parametrize(("spread", "verdict"), [(1, "agree"), (0.5, "disagree")])
def test_a_model_with_labelled_dimensions_is_judged(spread, verdict):
    result = wu.validate(labelled_regression(), sampler=regression_sampler(spread=spread), **QUIET)
    found = verdicts(result)
    assert found["Calibration"] == found["Your sampler against the closed form"] == verdict


def test_labelled_axes_may_come_in_any_order():
    with pm.Model(coords={"k": range(2), "d": range(3)}) as model:
        pmd.Dirichlet("p", pmd.as_xtensor([1, 3], dims=("k",)), core_dims="k", dims=("k", "d"))
    draws = np.random.default_rng(0).dirichlet([1, 3], (4, 500, 3)).mT
    assert wu.compare(model, posterior={"p": draws}, **QUIET).passed
    assert wu.compare(model, posterior={"p": 1 - draws}, **QUIET).verdict == "disagree"


@pytest.mark.usefixtures("few_data_sets")
def test_pymcs_sampler_is_calibrated_on_a_model_with_labelled_dimensions():
    assert verdicts(wu.validate(labelled_regression(), **QUIET)) == dict.fromkeys(
        ["NUTS against the closed form", "Calibration", "Coverage"], "agree"
    )


@pytest.mark.usefixtures("few_data_sets")
def test_a_discrete_model_gets_pymcs_steps_and_is_enumerated():
    with pm.Model() as model:
        pm.Poisson("seen", 1 + pm.Binomial("n", 6, 0.4), observed=[2, 5])
    places = "", ", on simulated data", ", on simulated repeats"
    names = *(f"PyMC against enumeration{where}" for where in places), "Calibration", "Coverage"
    assert verdicts(wu.validate(model, **QUIET)) == dict.fromkeys(names, "agree")


def test_the_closed_form_in_a_comparison_is_the_analytic_number():
    mean, covariance = regression_posterior(X, Y)
    draws = regression_sampler()(None, {"y": Y}, draws=500, chains=4, random_seed=0)
    table = wu.compare(regression(), posterior=draws, **QUIET).checks[0].table
    expected = table.set_index(["quantity", "statistic"])["reference"].sort_index()
    np.testing.assert_allclose([expected[f"b[{n}]", "mean"] for n in (0, 1)], mean, rtol=1e-12)
    assert expected["b[1]", "variance"] == pytest.approx(covariance[1, 1], rel=1e-12)
    assert expected["b[1]", "mass below the 5% quantile"] == 0.05
    assert len(expected["log-probability of y"]) == 5


def one_unknown(kind):
    with pm.Model() as model:
        if kind == "heavy tails":
            pm.Cauchy("x", 500, 0.01)
            return model, stats.cauchy(500, 0.01)
        if kind == "an edge":
            pm.Uniform("y", 0, pm.Pareto("x", 2, 1), observed=[0.3, 2.5, 1.9])
            return model, stats.pareto(5, scale=2.5)
        pm.Potential("tilt", -3 * pm.HalfFlat("x"))
        return model, stats.expon(scale=1 / 3)


@pytest.mark.parametrize("kind", ["heavy tails", "an edge", "a potential"])
def test_quadrature_in_one_dimension(kind):
    model, known = one_unknown(kind)
    draws = quadrature(Declared(model)).draw(20_000, np.random.default_rng(0))["x"]
    assert stats.kstest(draws, known.cdf).pvalue > 1e-3


def test_quadrature_follows_a_narrow_ridge():
    years = np.column_stack([np.ones(20), np.arange(2000, 2020)])
    mean, covariance = regression_posterior(years, Y, 1000)
    grid = quadrature(Declared(regression(years, Y, 1000)))
    gaps = grid.draw(20_000, np.random.default_rng(0))["b"] - mean
    distances = (gaps @ np.linalg.inv(covariance) * gaps).sum(axis=1)
    assert stats.kstest(distances, stats.chi2(2).cdf).pvalue > 1e-3


@pytest.mark.parametrize(("alpha", "verdict"), [(3, "agree"), (5, "disagree")])
def test_compare_uses_quadrature_in_two_dimensions(alpha, verdict):
    with pm.Model() as model:
        # The bound is idle, but it hides the closed form.
        sd = pm.math.minimum(pm.InverseGamma("variance", 3, 2), 1e9) ** 0.5
        pm.Normal("y", pm.Normal("mu", 0, sd), sd, observed=Y)
    draws = wu.NormalInverseGamma(0, 1, alpha, 2).update(Y).to_datatree(random_seed=1)
    assert verdicts(wu.compare(model, posterior=draws, **QUIET)) == {
        "Your posterior against quadrature": verdict
    }


def test_an_improper_posterior_has_no_exact_answer():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("a") + pm.Flat("b"), observed=Y)
    assert quadrature(Declared(model)) is None


def test_only_labels_that_can_switch_are_left_out():
    with pm.Model() as model, warnings.catch_warnings(action="ignore"):  # of the imputation
        shares, means = pm.Dirichlet("shares", np.ones(2)), pm.Normal("means", shape=2)
        pm.NormalMixture("y", shares, means, observed=Y)
        pm.MvNormal("part", pm.Normal("b", shape=2), np.eye(2) + 1, observed=[0.5, np.nan])
    assert Comparables(Declared(model)).switching == {"shares", "means"}


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: pm.Flat("x"), "cannot simulate from its prior"),
        (lambda: pm.Potential("p", -pm.Normal("x")), "ignore the Potential p"),
        (
            lambda: pm.Normal("x", [0, 1], transform=pm.distributions.transforms.ordered).sum(),
            "transform of x constrains it",
        ),
        (lambda: pm.LogNormal("x", 0, 1000), "so vague that x overflows"),
        (lambda: 0.0, "no free variables"),
    ],
)
def test_what_cannot_be_simulated_is_refused(declare, message):
    with pm.Model() as model:
        pm.Normal("y", declare(), observed=Y)
    with pytest.raises(wu.InputError, match=message):
        wu.validate(model, **QUIET)


@pytest.mark.usefixtures("few_data_sets")
def test_a_dirichlet_over_some_categories_and_data_that_round_to_one_are_calibrated():
    with pm.Model() as model:
        some = pm.math.zeros(3)[[0, 2]].set(pm.Dirichlet("some", np.ones(2)))
        pm.Categorical("w", some, observed=[0, 2, 2])
        pm.Beta("t", 2, pm.Gamma("b", 2, 16), observed=[0.9, 0.99])
    result = wu.validate(model, **QUIET)
    assert result.verdict == "agree"
    assert "rounded to the edge" in " ".join(result.notes)
