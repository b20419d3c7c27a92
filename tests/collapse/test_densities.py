"""Every density that the tape takes is PyMC's, far into its tails and bounds."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from collapse.oracle import assert_mean, quick
from pytensor.compile import Mode
from scipy import special, stats

import wordurn as wu
from wordurn._engine.general.chain import Chain

pytestmark = pytest.mark.usefixtures("uncompiled")

# PyMC's rewrites keep its densities finite, and none of this needs compiling.
STABLE = Mode("py", "stabilize")
FAR = np.array([0.3, 3, 6, 9, 15, 28, 45, 700, 1e4])
DATA = np.array([0.3, 0.9])


def real(name="r"):
    return pm.Flat(name)


def positive(name="p"):
    return pm.HalfFlat(name)


CONTINUOUS = {
    "AsymmetricLaplace": lambda: {"kappa": positive(), "mu": real(), "b": 2},
    "Beta": lambda: {"alpha": positive(), "beta": positive("q")},
    "Cauchy": lambda: {"alpha": real(), "beta": positive()},
    "ChiSquared": lambda: {"nu": positive()},
    "ExGaussian": lambda: {"mu": real(), "sigma": 1, "nu": positive()},
    "Exponential": lambda: {"lam": positive()},
    "Flat": dict,
    "Gamma": lambda: {"alpha": positive(), "beta": positive("q")},
    "Gumbel": lambda: {"mu": real(), "beta": positive()},
    "HalfCauchy": lambda: {"beta": positive()},
    "HalfFlat": dict,
    "HalfNormal": lambda: {"sigma": positive()},
    "HalfStudentT": lambda: {"nu": 3, "sigma": positive()},
    "Interpolated": lambda: {"x_points": np.arange(3.0), "pdf_points": np.array([1, 2, 1.0])},
    "InverseGamma": lambda: {"alpha": positive(), "beta": positive("q")},
    "Kumaraswamy": lambda: {"a": positive(), "b": 2},
    "Laplace": lambda: {"mu": real(), "b": positive()},
    "LogNormal": lambda: {"mu": real(), "sigma": positive()},
    "Logistic": lambda: {"mu": real(), "s": positive()},
    "LogitNormal": lambda: {"mu": real(), "sigma": positive()},
    "Moyal": lambda: {"mu": real(), "sigma": positive()},
    "Normal": lambda: {"mu": real(), "tau": positive()},
    "Pareto": lambda: {"alpha": positive(), "m": 0.2},
    "Rice": lambda: {"nu": positive(), "sigma": 1},
    "SkewNormal": lambda: {"alpha": 3, "mu": real(), "sigma": positive()},
    "SkewStudentT": lambda: {"a": 2, "b": 3, "mu": real(), "sigma": positive()},
    "StudentT": lambda: {"nu": 4, "mu": real(), "sigma": positive()},
    "Triangular": lambda: {"lower": 0, "upper": 1, "c": pm.Uniform("c")},
    "TruncatedNormal": lambda: {"mu": real(), "sigma": positive(), "lower": 0},
    "TruncatedNormal above": lambda: {"mu": real(), "sigma": 1, "upper": 1},
    "TruncatedNormal between": lambda: {"mu": real(), "sigma": 1, "lower": 0, "upper": 1},
    "Uniform": lambda: {"lower": -positive(), "upper": 1},
    "VonMises": lambda: {"mu": real(), "kappa": positive()},
    "Wald": lambda: {"mu": positive(), "lam": 2},
    "Weibull": lambda: {"alpha": 1.5, "beta": positive()},
}


def free_and_observed(name):
    family, given = getattr(pm, name.split()[0]), CONTINUOUS[name]()
    family("x", **given)
    if given:
        family("y", **given, observed=DATA)


def softmax():
    return pt.special.softmax(pm.Flat("b", shape=3))


OTHERS = {
    "logit": lambda: pm.Bernoulli("y", logit_p=real(), observed=[0, 1]),
    "logit of many": lambda: pm.Binomial("y", 50, logit_p=real(), observed=[0, 20]),
    "probit": lambda: pm.Bernoulli("y", pm.math.invprobit(real()), observed=[1, 1]),
    "log link": lambda: pm.Poisson("y", pt.exp(real()), observed=[0, 3]),
    "overdispersed": lambda: pm.NegativeBinomial("y", pt.exp(real()), 2, observed=[0, 3]),
    "softmax": lambda: pm.Categorical("y", softmax(), observed=[0, 2]),
    "softplus": lambda: pm.Potential("y", -pt.log(1 + pt.exp(real()))),
    "log of a sum": lambda: pm.Potential("y", pm.math.logaddexp(real(), real("s"))),
    "censored": lambda: pm.Censored("y", pm.Normal.dist(real()), 0.3, 0.9, observed=DATA),
    "truncated": lambda: pm.Truncated("y", pm.Logistic.dist(real()), 0, 1, observed=DATA),
    "sticks": lambda: pm.StickBreakingWeights("x", positive(), K=2),
    "ordered": lambda: pm.OrderedLogistic("y", real(), [-1.0, 1.0], observed=[0, 2]),
}
LEFT_TO_PYTENSOR = "Interpolated", "Rice", "VonMises"


def test_every_continuous_distribution_of_pymc_is_listed():
    needs_another_package = {"PolyaGamma"}
    assert set(pm.distributions.continuous.__all__) - needs_another_package <= set(CONTINUOUS)


def far_points(size):
    """Each coordinate far out alone, and then all at random."""
    steps = np.concatenate([FAR, -FAR])
    alone = 0.1 + (steps[:, None, None] * np.eye(size)).reshape(-1, size)
    return np.vstack([alone, np.random.default_rng(0).choice([*FAR[:6], *-FAR[:6]], (20, size))])


@pytest.mark.parametrize("name", [*CONTINUOUS, *OTHERS])
def test_a_density_is_pymcs(name):
    with pm.Model() as model:
        OTHERS[name]() if name in OTHERS else free_and_observed(name)
    theirs = model.compile_logp(mode=STABLE)
    values = {v.name: model.rvs_to_values[v].name for v in model.free_RVs}
    with model:
        for variable in model.free_RVs:  # So that none is integrated out.
            pm.Potential(f"uses {variable.name}", pt.zeros_like(variable) * pt.gt(variable, 0))
        pm.Dirichlet("table", np.ones(2))
    mapped = wu.collapse(model)._read()
    assert bool(mapped.by_gradient) == (name in LEFT_TO_PYTENSOR)
    if mapped.by_gradient:
        return
    program = mapped.network.program
    for free in far_points(len(program.free)):
        chain = Chain(mapped.layout, np.zeros(0, int), free)
        point = {values[v.name]: chain.tape.values[slots] for v, slots in mapped.free.items()}
        with np.errstate(all="ignore"):
            expected = float(theirs(point))
        if np.isfinite(expected):
            assert chain.initial_lp == pytest.approx(expected, rel=1e-5, abs=1e-6), free
        elif expected == -np.inf:  # The tape may keep its digits where PyMC has given up.
            assert not chain.initial_lp > -30, free


def test_a_truncated_normal_with_an_unknown_mean_gives_the_posterior_of_quadrature():
    y, grid = np.array([0.1, 0.3, 0.2, 0.5]), np.linspace(-15, 10, 5001)
    with pm.Model() as model:
        pm.TruncatedNormal("y", pm.Normal("mu", 0, 2), 1, lower=0, observed=y)
        pm.Dirichlet("table", np.ones(2))
    logs = stats.truncnorm.logpdf(y[:, None], -grid, np.inf, grid).sum(axis=0) - grid**2 / 8
    weights = special.softmax(logs)
    mean, square = weights @ grid, weights @ grid**2
    assert (mean, np.sqrt(square - mean**2)) == pytest.approx((-2.08, 1.17), abs=0.01)
    mu = quick(model, draws=500, tune=50, chains=16).posterior["mu"].to_numpy()
    assert_mean(np.dstack([mu, mu**2]), np.array([mean, square]), 0)
