"""Models with a closed form, written in many ways, and near misses, which have none."""

import warnings

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pymc import Bernoulli, Beta, Dirichlet, Gamma, InverseGamma, MvNormal, Normal, Poisson
from pytensor.sparse import structured_dot
from scipy import sparse

import wordurn as wu
from closed_form.oracle import assert_bayes_rule, model_of, solved

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(6, 3)), RNG.normal(size=6)
K = np.exp(-(np.subtract.outer(*[np.arange(6)] * 2) ** 2) / 4) + 0.1 * np.eye(6)
FLIPS, COUNTS, GROUPS = np.array([1, 0, 1, 1, 0, 1]), np.array([3, 0, 2, 5, 1, 1]), np.arange(6) % 3
TIMES = np.abs(Y) + 0.1


def p(**options):
    return Beta("p", 2, 3, **options)


def rate(**options):
    return Gamma("rate", 2, 3, **options)


def variance():
    return InverseGamma("variance", 3, 2)


def b(sd=1.5, **options):
    return Normal("b", 0.3, sd, **{"shape": 3} | options)


def mu():
    return Normal("mu", 0.3, 1.5)


def flips(chance):
    return Bernoulli("y", chance, observed=FLIPS)


def numbers(mean, sd=0.7):
    return Normal("y", mean, sd, observed=Y)


def counts(mean):
    return Poisson("y", mean, observed=COUNTS)


def sticks():
    v = p(shape=2)
    pm.Categorical("y", [v[0], (1 - v[0]) * v[1], (1 - v[0]) * (1 - v[1])], observed=GROUPS)


def by_scan():
    noise, start = Normal("noise", shape=6), mu()
    numbers(pytensor.scan(lambda e, x: 0.8 * x + e, [noise], [start], return_updates=False))


def density_by_scan():
    def walk(size):
        def step(before, rng):
            rng, after = Normal.dist(0.5 * before, 1, rng=rng, return_next_rng=True)
            return after, rng

        first = [pt.zeros((), "float64"), pytensor.shared(np.random.default_rng())]
        return pytensor.scan(step, outputs_info=first, n_steps=6, return_updates=False)[0]

    numbers(pm.CustomDist("x", dist=walk))


def imputed():
    with warnings.catch_warnings(action="ignore"):
        Normal("y", mu(), 1, observed=np.where(FLIPS, Y, np.nan))


def one_variance(make):
    def declare():
        v = variance()
        make(v, pt.sqrt(v))

    return declare


def one_precision():
    tau = rate()
    Normal("y", X @ MvNormal("b", np.ones(3), tau=tau * X.T @ X), tau=4 * tau, observed=Y)


def jeffreys():
    sd = pm.HalfFlat("sd")
    pm.Potential("jeffreys", -pt.log(sd))
    numbers(X @ pm.Flat("b", shape=3), sd)


def change_point():
    rates, when = rate(shape=2), pm.DiscreteUniform("when", -1, 5)
    counts(pt.where(np.arange(6) > when, rates[1], rates[0]))


def zellner(v, sd):
    MvNormal("y", X @ MvNormal("b", np.zeros(3), v * 6 * np.linalg.inv(X.T @ X)), v * K, observed=Y)


def potential(of, log):
    return lambda: pm.Potential("y", log(of()))


CLOSED = {
    "a uniform coin": lambda: flips(pm.Uniform("p")),
    "a mean and sd": lambda: flips(Beta("p", mu=0.4, sigma=0.1)),
    "no transform": lambda: flips(p(default_transform=None)),
    "the other side": lambda: flips(1 - p()),
    "log odds": lambda: Bernoulli("y", logit_p=pm.math.logit(p()), observed=FLIPS),
    "a stacked coin": lambda: pm.Categorical("y", [1 - (q := p()), q], observed=FLIPS),
    "one of two shares": lambda: flips(Dirichlet("p", [1, 2])[1]),
    "a square of a chance": lambda: Bernoulli("y", p() ** 2, observed=[1, 1]),
    "a written likelihood": potential(p, lambda q: pt.log(q**3 * (1 - q) ** 2)),
    "xlogy": potential(p, lambda q: pt.special.xlogy(FLIPS, q) + (1 - FLIPS) * pt.log1p(-q)),
    "a custom density": lambda: pm.CustomDist(
        "y", p(), logp=lambda y, q: pt.log(pt.where(y, q, 1 - q)), observed=FLIPS
    ),
    "binomials in groups": lambda: pm.Binomial(
        "y", COUNTS + 2, p(shape=3)[GROUPS], observed=COUNTS
    ),
    "geometric": lambda: pm.Geometric("y", p(), observed=COUNTS + 1),
    "a negative binomial's mean": lambda: pm.NegativeBinomial(
        "y", mu=3 * (1 - (q := p())) / q, alpha=3, observed=COUNTS
    ),
    "sticks": sticks,
    "normalised again": lambda: pm.Multinomial(
        "y", 5, (q := Dirichlet("p", np.ones(3))) / q.sum(), observed=COUNTS[:3]
    ),
    "rows by one-hot": lambda: pm.Categorical(
        "y", np.eye(2)[FLIPS] @ Dirichlet("p", np.ones((2, 3))), observed=GROUPS
    ),
    "a known chain": lambda: wu.MarkovChain(
        "y", Dirichlet("a", np.ones(3)), Dirichlet("p", np.ones((3, 3))), [4, 2], observed=GROUPS
    ),
    "exposures": lambda: counts(rate() * TIMES),
    "an offset": lambda: counts(pt.exp(pt.log(rate()) + Y)),
    "a chi-squared prior": lambda: counts(pm.ChiSquared("rate", 3)),
    "an exponential's scale": lambda: pm.Exponential("y", scale=variance(), observed=TIMES),
    "censored times": lambda: pm.Censored(
        "y", pm.Exponential.dist(rate()), None, 0.5, observed=np.minimum(TIMES, 0.5)
    ),
    "a gamma's rate": lambda: Gamma("y", 2.5, rate(), observed=TIMES),
    "an inverse gamma's scale": lambda: InverseGamma("y", 2.5, rate(), observed=TIMES),
    "a Weibull's scale": lambda: pm.Weibull("y", 3, variance() ** (1 / 3), observed=TIMES),
    "a Laplace's scale": lambda: pm.Laplace("y", 0, variance(), observed=Y),
    "a Pareto's tail": lambda: pm.Pareto("y", rate(), 0.05, observed=TIMES),
    "a precision": lambda: Normal("y", 1, tau=rate(), observed=Y),
    "precisions in groups": lambda: numbers(0, 1 / pt.sqrt(rate(shape=3))[GROUPS]),
    "a half-normal's variance": lambda: pm.HalfNormal("y", variance() ** 0.5, observed=TIMES),
    "a log-normal's mean": lambda: pm.LogNormal("y", mu(), 1, observed=TIMES),
    "a regression": lambda: numbers(mu() + pm.Data("x", X) @ b()),
    "a sum over columns": lambda: numbers((X * b()).sum(axis=1) / 3 - 2),
    "einsum": lambda: numbers(pt.einsum("ij,j->i", X, b())),
    "a centred hierarchy": lambda: numbers(Normal("b", mu(), 2, shape=3)[GROUPS], TIMES),
    "differences": lambda: numbers(pt.concatenate([pt.diff(v := b()), v[::-1], [v.mean()]])),
    "increments": lambda: numbers(pt.zeros(6)[[0, 0, 4]].inc(b())[1].set(mu())),
    "a convolution": lambda: numbers(pt.signal.convolve1d(b(), np.arange(4.0))),
    "a solve": lambda: numbers(pt.linalg.solve(K + np.tri(6), b(shape=6))),
    "a walk": lambda: numbers(pm.GaussianRandomWalk("x", mu(), init_dist=Normal.dist(), steps=5)),
    "a cumulative sum": lambda: numbers(b(shape=6).cumsum()),
    "a walk in the plane": lambda: Normal(
        "y",
        pm.MvGaussianRandomWalk(
            "x", np.zeros(3), cov=K[:3, :3], init_dist=MvNormal.dist(0, np.eye(3)), steps=5
        ),
        observed=X,
    ),
    "an autoregression": lambda: numbers(pm.AR("x", [0.5, 0.2], init_dist=Normal.dist(), shape=6)),
    "its coefficients": lambda: pm.AR("y", b(), constant=True, init_dist=Normal.dist(), observed=Y),
    "a scan": by_scan,
    "a density by scan": density_by_scan,
    "a Gaussian process": lambda: numbers(
        pm.gp.Latent(cov_func=pm.gp.cov.Matern32(1, 2.0)).prior("f", X=X[:, :1])
    ),
    "effects that sum to zero": lambda: numbers(mu() + pm.ZeroSumNormal("b", 2, shape=3)[GROUPS]),
    "a table that sums to zero": lambda: Normal(
        "y", pm.ZeroSumNormal("b", shape=(2, 3, 3), n_zerosum_axes=2).reshape((6, 3)), observed=X
    ),
    "a matrix normal": lambda: pm.MatrixNormal(
        "y", b(shape=(6, 3)), rowcov=K, colcov=K[:3, :3], observed=X
    ),
    "a sparse design": lambda: numbers(structured_dot(sparse.csr_matrix(X), b()[:, None])[:, 0]),
    "a lazy branch": lambda: numbers(pytensor.ifelse(Bernoulli("z", 0.5), mu(), b()[0])),
    "a written square": potential(b, lambda v: -v @ K[:3, :3] @ v + v.sum()),
    "missing values": imputed,
    "one variance": one_variance(lambda v, sd: numbers(X @ b(2 * sd), sd * TIMES)),
    "in units of the sd": one_variance(
        lambda v, sd: numbers(1 + Normal("a", 2, sd) + X @ (2 * sd * Normal("z", shape=3)), sd)
    ),
    "a hierarchy in units of the sd": one_variance(
        lambda v, sd: numbers(Normal("b", sd * Normal("z"), sd, shape=3)[GROUPS], 3 * sd)
    ),
    "Zellner's prior": one_variance(zellner),
    "a scaled factor": one_variance(
        lambda v, sd: numbers(MvNormal("b", 0, chol=sd * np.linalg.cholesky(K)), sd)
    ),
    "a scaled walk": one_variance(
        lambda v, sd: numbers(
            pm.GaussianRandomWalk("x", 0, sd / 3, init_dist=Normal.dist(0, sd), steps=5), sd
        )
    ),
    "one precision": one_precision,
    "Jeffreys's prior": jeffreys,
    "a mixture of betas": lambda: flips(pm.Mixture("p", [0.3, 0.7], Beta.dist([1, 9], [4, 2]))),
    "a mixture of dice": lambda: pm.Categorical(
        "y",
        pm.Mixture("p", [0.3, 0.7], [Dirichlet.dist([1, 2, 3]), Dirichlet.dist([9, 9, 9])]),
        observed=GROUPS,
    ),
    "slabs": lambda: numbers(X @ pm.NormalMixture("b", [0.8, 0.2], [0, 0], [0.1, 3], shape=3)),
    "spikes": one_variance(
        lambda v, sd: numbers(X @ (Bernoulli("z", p(), shape=3) * b(2 * sd)), sd)
    ),
    "a fair coin or not": lambda: flips(pt.where(Bernoulli("z", 0.5), p(), 0.5)),
    "a change point": change_point,
    "a mixed likelihood": lambda: pm.NormalMixture(
        "y", Dirichlet("w", np.ones(2)), b(shape=2), 1, observed=Y[:4]
    ),
    "extra zeros": lambda: pm.ZeroInflatedPoisson("y", p(), rate(), observed=COUNTS),
    "an unknown total": lambda: pm.Binomial("y", pm.Binomial("n", 9, 0.6), p(), observed=COUNTS),
}

# Each with the variable to blame.
NEAR_MISSES = {
    "a clip far out": ("mu", lambda: numbers(pt.clip(mu(), -1e9, 1e9))),
    "a floor far out": ("mu", lambda: numbers(pt.maximum(mu(), -1e300))),
    "a kink far out": ("mu", lambda: numbers(pt.where((m := mu()) > 500, 2 * m, m))),
    "a trace of a square": ("mu", lambda: numbers((m := mu()) + 1e-30 * m**2)),
    "a softplus": ("mu", lambda: numbers(pt.softplus(mu() + 1000))),
    "an absolute value": ("mu", lambda: numbers(abs(mu() + 1e6))),
    "a root of a square": ("mu", lambda: numbers(pt.sqrt(mu() ** 2))),
    "rounding": ("mu", lambda: numbers(pt.round(1e9 * mu()) / 1e9)),
    "a cast": ("mu", lambda: numbers((1e9 * mu()).astype("int64") / 1e9)),
    "a product": ("mu", lambda: numbers(mu() * (X @ b()))),
    "a maximum": ("b", lambda: numbers(b().max())),
    "sorted": ("b", lambda: numbers(X @ pt.sort(b()))),
    "sines that would cancel": ("b", lambda: numbers(pt.sin(b()) @ np.array([1.0, -1, 0]))),
    "nearly normal errors": ("mu", lambda: pm.StudentT("y", 1e12, mu=mu(), observed=Y)),
    "a nearly normal prior": ("mu", lambda: numbers(pm.StudentT("mu", 1e12))),
    "a truncated prior": ("mu", lambda: numbers(pm.TruncatedNormal("mu", 0, 1, lower=-100))),
    "a half-normal prior": ("mu", lambda: numbers(pm.HalfNormal("mu"))),
    "a wide uniform prior": ("mu", lambda: numbers(pm.Uniform("mu", -1e6, 1e6))),
    "truncated data": ("mu", lambda: pm.TruncatedNormal("y", mu(), 1, lower=-100, observed=Y)),
    "one censored value": (
        "mu",
        lambda: pm.Censored("y", Normal.dist(mu()), None, Y.max(), observed=Y),
    ),
    "an order": ("b", lambda: numbers(X @ b(transform=pm.distributions.transforms.ordered))),
    "a log transform": ("b", lambda: numbers(X @ b(transform=pm.distributions.transforms.log))),
    "a wall": ("mu", potential(mu, lambda m: pt.where(m < 40, 0, -np.inf))),
    "a mean that must be positive": ("mu", lambda: Poisson("y", 1e3 + mu(), observed=[0, 0])),
    "a prior that ignores the variance": (
        "variance",
        one_variance(lambda v, sd: numbers(mu(), sd)),
    ),
    "units of the sd, in one level": (
        "variance",
        one_variance(lambda v, sd: numbers(mu() + X @ (sd * Normal("z", shape=3)), sd)),
    ),
    "units of the variance": ("variance", one_variance(lambda v, sd: numbers(v * Normal("z"), sd))),
    "units of the sd, off centre": ("variance", one_variance(lambda v, sd: numbers(sd * mu(), sd))),
    "a vague one": ("variance", one_variance(lambda v, sd: numbers(X @ b(1e9), sd))),
    "one that nearly scales": (
        "variance",
        one_variance(lambda v, sd: numbers(X @ b(v**0.50001), sd)),
    ),
    "a nugget": ("variance", one_variance(lambda v, sd: numbers(0, pt.sqrt(v + 1e-12)))),
    "a jitter": (
        "variance",
        one_variance(lambda v, sd: MvNormal("y", 0, v * K + 1e-12 * np.eye(6), observed=Y)),
    ),
    "an unknown spread of groups": ("variance", one_variance(lambda v, sd: numbers(b(sd)[GROUPS]))),
    "two variances": ("rate", lambda: numbers(b(rate() ** -0.5)[GROUPS], variance() ** 0.5)),
    "a Gamma on the sd": ("rate", lambda: numbers(0, rate())),
    "a Gamma on the variance": ("rate", lambda: numbers(0, rate() ** 0.5)),
    "an inverse Gamma on the sd": ("variance", lambda: numbers(0, variance())),
    "an unknown autocorrelation": (
        "mu",
        lambda: numbers(pm.AR("x", mu()[None], init_dist=Normal.dist(), shape=6)),
    ),
    "a background rate": ("rate", lambda: counts(rate() + 1e-15)),
    "a sum of rates": ("rate", lambda: counts(rate(shape=2).sum())),
    "a product of rates": ("rate", lambda: counts(rate(shape=2).prod())),
    "a power of a rate": ("rate", lambda: counts(rate() ** 1.000001)),
    "a thinned rate": ("p", lambda: counts(rate() * p())),
    "a rate below 1": ("p", lambda: counts(p())),
    "a log-normal rate": ("rate", lambda: counts(pm.LogNormal("rate"))),
    "a Gamma's shape": ("rate", lambda: Gamma("y", rate(), 1, observed=TIMES)),
    "a rate as a chance": ("rate", lambda: Bernoulli("y", rate() / 1e6, observed=[1, 1])),
    "a chance that may pass 1": ("p", lambda: Bernoulli("y", 1.000001 * p(), observed=[1, 1])),
    "a shrunk chance": ("p", lambda: flips(0.999999999 * p())),
    "a guarded chance": ("p", lambda: flips(pt.clip(p(), 1e-300, 1))),
    "a product of chances": ("p", lambda: flips(p(shape=2).prod())),
    "a narrower uniform": ("p", lambda: flips(pm.Uniform("p", 0, 0.999999))),
    "Kumaraswamy": ("p", lambda: flips(pm.Kumaraswamy("p", 2, 3))),
    "a logistic link": ("b", lambda: Bernoulli("y", logit_p=X @ b(), observed=FLIPS)),
    "a softmax": ("b", lambda: pm.Categorical("y", logit_p=b(), observed=GROUPS)),
    "pooled shares": ("p", lambda: flips(Dirichlet("p", np.ones(3))[0])),
    "smoothed shares": (
        "p",
        lambda: pm.Categorical(
            "y", Dirichlet("p", np.ones(3)) * (1 - 3e-9) + 1e-9, observed=GROUPS
        ),
    ),
    "topics summed out": (
        "theta",
        lambda: pm.Categorical(
            "y", Dirichlet("theta", [1, 1]) @ Dirichlet("phi", np.ones((2, 3))), observed=GROUPS
        ),
    ),
    "a hyperprior": ("rate", lambda: flips(Beta("p", rate(), 2))),
    "a miss in one rare state": (
        "mu",
        lambda: numbers(pt.where(Bernoulli("z", 1e-200), pt.tanh(m := mu()), m)),
    ),
    "a miss in one component": (
        "mu",
        lambda: numbers(
            pm.Mixture("mu", [1 - 1e-12, 1e-12], [Normal.dist(), pm.Laplace.dist(0, 1)])
        ),
    ),
    "a spike inside a mixture": (
        "mu",
        lambda: numbers(pm.Mixture("mu", [0.5, 0.5], [Normal.dist(), pm.DiracDelta.dist(0.0)])),
    ),
    "an unbounded count": ("n", lambda: pm.Binomial("y", Poisson("n", 9), p(), observed=COUNTS)),
    "too many states": ("z", lambda: numbers(mu() + Bernoulli("z", 0.5, shape=40).sum())),
    "two flat intercepts": ("b", lambda: numbers(pm.Flat("b", shape=2).sum())),
    "redundant flat columns": (
        "b",
        lambda: numbers(np.column_stack([X, X @ [0.1, 0.7, 1 / 3]]) @ pm.Flat("b", shape=4)),
    ),
    "a flat variable with no data": ("b", lambda: [pm.Flat("b"), numbers(mu())]),
    "a rate with no exposure": ("rate", lambda: pm.HalfFlat("rate")),
    "a saddle": ("b", potential(b, lambda v: 3 * v[0] * v[1])),
    "impossible data": ("y", lambda: Bernoulli("y", p(), observed=[2])),
}


@pytest.mark.parametrize("name", CLOSED)
def test_the_closed_form_obeys_bayes_rule(name):
    model = model_of(CLOSED[name])
    exact = wu.closed_form(model)
    assert_bayes_rule(model, exact)
    assert "The posterior, in closed form" in repr(exact)


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_is_refused_by_name(name):
    culprit, declare = NEAR_MISSES[name]
    with pytest.raises(wu.InputError, match=rf"because of [^:]*\b{culprit}\b") as refusal:
        solved(declare)
    assert "cannot be evaluated" not in str(refusal.value)


def test_the_oracle_sees_a_posterior_of_another_model():
    other = solved(lambda: numbers(mu()))
    with pytest.raises(AssertionError):
        assert_bayes_rule(model_of(lambda: numbers(pt.clip(mu(), -5, 5))), other)
