"""What a `ClosedForm` gives, against textbook formulas and our own conjugate pairs."""

import mpmath
import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytest
from conjugate.cases import every_pair
from numpy.testing import assert_allclose
from scipy import integrate, stats

import wordurn as wu
from closed_form.oracle import model_of, solved
from wordurn._models.closed_form.posterior.families import normal_plus_root

RNG = np.random.default_rng(0)
X = np.column_stack([np.ones(12), RNG.normal(1, 1, 12)])
Y = X @ [1.2, -0.8] + RNG.normal(size=12)
COVARIANCE = np.linalg.inv(X.T @ X + np.eye(2) / 4)
MEAN = COVARIANCE @ X.T @ Y
SHAPE, RATE = 3 + 6, 2 + (Y @ Y - MEAN @ X.T @ Y) / 2


def regression(sd=1.0, x=X):
    b = pm.Normal("b", 0, 2 * sd, shape=2)
    pm.Deterministic("fitted", x @ b)
    pm.Deterministic("odds", pm.math.exp(b[1]))
    pm.Normal("y", x @ b, sd, observed=Y)


@pytest.fixture(scope="module")
def scaled():
    return solved(lambda: regression(pm.Deterministic("sd", pm.InverseGamma("v", 3, 2) ** 0.5)))


@every_pair
def test_our_own_pairs_and_mixtures_of_them(case):
    prior, data = case.prior, case.data
    for model in prior, wu.Mixture([prior, prior.update(data), prior.at(prior.mean())]):
        exact = wu.closed_form(model.to_pymc(data))
        assert exact.log_evidence == pytest.approx(model.log_evidence(data), abs=1e-10)
        table = exact.summary(0.8, var_names=prior._pair._variables)
        assert_allclose(table, model.update(data).summary(0.8), rtol=1e-8)


def test_a_regression():
    exact = solved(regression)
    assert_allclose(exact.distribution("b").mean, MEAN)
    assert_allclose(exact.distribution("b").cov, COVARIANCE)
    assert_allclose(exact.distribution("b[1]", "b[0]").cov, COVARIANCE[::-1, ::-1])
    assert_allclose(exact.distribution("fitted").cov, X @ COVARIANCE @ X.T, atol=1e-14)
    assert_allclose(exact.marginal("fitted").var(), np.diag(X @ COVARIANCE @ X.T))
    assert exact.distribution("b[-1]").dist.name == "norm"
    assert list(exact.summary().index[:3]) == ["b[0]", "b[1]", "fitted[0]"]
    assert "odds" not in exact.summary().index
    for ask in exact.distribution, lambda name: exact.summary(var_names=[name]):
        with pytest.raises(wu.InputError, match="distribution of odds has no name"):
            ask("odds")


def test_a_regression_with_an_unknown_variance(scaled):
    variance, at = stats.invgamma(SHAPE, scale=RATE), np.array([0.9, -0.2])
    student = stats.multivariate_t(MEAN, COVARIANCE * RATE / SHAPE, 2 * SHAPE)
    assert scaled.distribution("b").logpdf(at) == pytest.approx(student.logpdf(at))
    assert scaled.distribution("v").cdf(1.1) == pytest.approx(variance.cdf(1.1))
    assert scaled.distribution("sd").cdf(1.1) == pytest.approx(variance.cdf(1.21))
    joint = stats.multivariate_normal.logpdf(at, MEAN, 1.21 * COVARIANCE) + variance.logpdf(1.21)
    assert scaled.distribution("b", "v").logpdf(at, 1.21) == pytest.approx(joint)
    assert scaled.distribution("b", "sd").logpdf(at, 1.1) == pytest.approx(joint + np.log(2.2))
    one = stats.norm.logpdf(0.9, MEAN[0], 1.1 * COVARIANCE[0, 0] ** 0.5) + variance.logpdf(1.21)
    assert scaled.distribution("b[0]", "v").logpdf(0.9, 1.21) == pytest.approx(one)
    with pytest.raises(wu.InputError, match="after the values that it scales"):
        scaled.distribution("v", "b")


def test_draws_follow_the_joint_distribution(scaled):
    tree = scaled.to_datatree(random_seed=1).posterior
    assert_allclose(tree["odds"], np.exp(tree["b"][..., 1]))
    from_tree = tree["b"].values.reshape(-1, 2), tree["v"].values.ravel()
    for b, v in from_tree, scaled.distribution("b", "v").rvs(4000, random_state=1):
        distances = ((b - MEAN) @ np.linalg.inv(COVARIANCE) * (b - MEAN)).sum(axis=1) / v
        assert stats.kstest(distances, stats.chi2(2).cdf).pvalue > 1e-3
        assert stats.kstest(v, stats.invgamma(SHAPE, scale=RATE).cdf).pvalue > 1e-3


def test_a_prior_in_units_of_the_sd_gives_the_same_posterior(scaled):
    def declare():
        sd = pm.InverseGamma("v", 3, 2) ** 0.5
        b = pm.Deterministic("b", 2 * sd * pm.Normal("z", shape=2))
        pm.Normal("y", X @ b, sd, observed=Y)

    exact = solved(declare)
    assert exact.log_evidence == pytest.approx(scaled.log_evidence, abs=1e-10)
    assert_allclose(*(each.summary(var_names=["v", "b"]) for each in (exact, scaled)))
    drawn = scaled.to_datatree(random_seed=1).posterior
    z, law = (drawn["b"] / drawn["sd"] / 2).values[..., 1].ravel(), exact.distribution("z[1]")
    assert stats.kstest(z, law.cdf).pvalue > 1e-3
    assert (law.mean(), law.var()) == pytest.approx(
        (law.expect(), law.expect(lambda x: (x - law.mean()) ** 2)), rel=1e-5
    )
    assert law.cdf(exact.summary().loc["z[1]", "upper"]) == pytest.approx(0.95)
    assert "z' = z v^0.5" in repr(exact)


@pytest.mark.parametrize("d", [-300, -3, 19, 21])
def test_a_normal_plus_a_root_has_a_noncentral_ts_probabilities(d):
    law = normal_plus_root(4.5, d)
    x = law.ppf([0.05, 0.6])
    assert_allclose(stats.nct.sf(d * 4.5**0.5, 9, x), [0.05, 0.6], rtol=1e-8)
    assert integrate.quad(law.pdf, *x)[0] == pytest.approx(0.55)


def test_a_spike_and_slab():
    def declare():
        b = pm.Deterministic("b", pm.Bernoulli("z", 0.5) * pm.Normal("slab"))
        pm.Normal("y", b, observed=1.5)

    exact, slab = solved(declare), stats.norm(0.75, 0.5**0.5)
    weight = 1 / (1 + stats.norm.pdf(1.5) / stats.norm.pdf(1.5, 0, 2**0.5))
    assert_allclose(exact.states, [[1, weight], [0, 1 - weight]])
    assert exact.distribution("z").pmf(1) == pytest.approx(weight)
    b = exact.distribution("b")
    assert b.cdf(0) == pytest.approx(1 - weight + weight * slab.cdf(0))
    assert (b.ppf(0.3), b.mean()) == (0, pytest.approx(0.75 * weight))
    for drawn in b.rvs(4000, 1), exact.to_datatree(random_seed=1).posterior["b"].values:
        assert stats.binomtest(int((drawn != 0).sum()), 4000, weight).pvalue > 1e-3
        assert stats.kstest(drawn[drawn != 0], slab.cdf).pvalue > 1e-3


def test_a_mixture_of_dice_has_a_joint_density():
    dice = [wu.DirichletMultinomial(alpha) for alpha in ([1, 2, 3], [9, 9, 9])]
    prior, data, at = wu.Mixture(dice, [0.3, 0.7]), [[4, 0, 1]], [0.5, 0.2, 0.3]
    ours, known = wu.closed_form(prior.to_pymc(data)).distribution("p"), prior.update(data)
    assert ours.logpdf(at) == pytest.approx(known.distribution().logpdf(at))
    drawn = ours.rvs(3000, random_state=1)
    assert_allclose(drawn.sum(axis=1), 1)
    assert (np.abs(drawn.mean(axis=0) - known.mean()) < 4 * np.sqrt(ours.var() / 3000)).all()


def test_rows_of_a_table_and_independent_elements():
    def declare():
        phi = pm.Dirichlet("phi", np.ones((2, 3)))
        pm.Categorical("w", phi[[0, 0, 1]], observed=[2, 2, 0])
        pm.Poisson("n", pm.Gamma("rate", 2, 1, shape=2), observed=[0, 7])

    exact = solved(declare)
    assert_allclose(exact.distribution("phi[0]").alpha, [1, 1, 3])
    assert_allclose(exact.marginal("phi").mean(), [[0.2, 0.2, 0.6], [0.5, 0.25, 0.25]])
    assert_allclose(exact.distribution("rate").mean(), [1, 4.5])
    with pytest.raises(wu.InputError, match=r"marginal\(\)"):
        exact.distribution("phi")


def test_the_evidence_of_a_small_topic_model_is_the_enumerated_one():
    corpus, lda = wu.Corpus.from_tokens([list("abab"), list("bcc")]), wu.LDA(3, alpha=0.5, beta=0.3)
    exact = wu.closed_form(lda.to_pymc(corpus, marginalize=False))
    assert exact.log_evidence == pytest.approx(lda.log_evidence(corpus), abs=1e-10)


def test_a_conditional_autoregression():
    near = np.eye(12, k=1) + np.eye(12, k=-1)
    exact = solved(lambda: pm.Normal("y", pm.CAR("x", 0 * Y, near, 0.5, 2), observed=Y))
    precision = 2 * (np.diag(near.sum(axis=0)) - 0.5 * near) + np.eye(12)
    assert_allclose(exact.distribution("x").mean, np.linalg.solve(precision, Y))


def test_effects_that_sum_to_zero():
    exact = solved(lambda: pm.Normal("y", pm.ZeroSumNormal("b", 2, shape=12), observed=Y))
    evidence = stats.multivariate_normal(cov=5 * np.eye(12) - 4 / 12).logpdf(Y)
    assert exact.log_evidence == pytest.approx(evidence, abs=1e-10)
    assert_allclose(exact.distribution("b").mean, 0.8 * (Y - Y.mean()))


@pytest.mark.parametrize(
    ("columns", "shift", "sd"),
    [([1, 1e6 + X[:, 1]], 0, 1e7), ([1, X[:, 1]], 1e9, 1e9), ([X[:, 1], X[:, 1]], 0, 1e6)],
    ids=["a column far from zero", "data far from zero", "equal columns"],
)
def test_badly_scaled_regressions_match_many_digits(columns, shift, sd):
    x, y = np.column_stack(np.broadcast_arrays(*columns)), Y + shift
    exact = solved(lambda: pm.Normal("y", x @ pm.Normal("b", 0, sd, shape=2), observed=y))
    with mpmath.workdps(60):
        x, y = mpmath.matrix(x.tolist()), mpmath.matrix(y.tolist())
        cov, spread = sd**2 * x * x.T + mpmath.eye(12), (x.T * x + mpmath.eye(2) / sd**2) ** -1
        logs = mpmath.log(mpmath.det(2 * mpmath.pi * cov)) + (y.T * cov**-1 * y)[0]
        mean, sds = spread * x.T * y, [float(spread[n, n]) ** 0.5 for n in (0, 1)]
    assert exact.log_evidence == pytest.approx(-float(logs) / 2, abs=1e-6)
    assert_allclose(exact.summary()["sd"], sds, rtol=1e-8)
    assert (
        np.abs(exact.summary()["mean"] - np.array(mean.tolist(), float)[:, 0])
        < 1e-5 * np.array(sds)
    ).all()


def test_a_student_whose_scales_differ_widely_keeps_every_direction():
    def declare():
        sd = pm.InverseGamma("v", 3, 2) ** 0.5
        pm.Normal("b", 0, sd * np.array([1e-6, 1e3]))

    expected = stats.multivariate_t([0, 0], np.eye(2) * 2 / 3, 6).logpdf([1, 2]) + np.log(1e3)
    assert solved(declare).distribution("b").logpdf([1e-6, 2e3]) == pytest.approx(expected)


def test_moments_that_do_not_exist_are_no_numbers():
    def declare():
        sd = pm.Deterministic("sd", pm.InverseGamma("v", 0.4, 1) ** 0.5)
        pm.Normal("x", 0, sd)

    exact = solved(declare)
    assert not np.isfinite(exact.summary()[["mean", "sd"]]).any(axis=None)
    assert exact.distribution("sd").mean() == np.inf


def test_a_flat_prior_has_a_posterior_but_no_evidence():
    exact = solved(lambda: pm.Normal("y", pm.Flat("mu"), observed=Y))
    assert_allclose(exact.distribution("mu").args, [Y.mean(), 12**-0.5])
    assert "log p(data)" not in repr(exact)
    with pytest.raises(wu.InputError, match="density of mu does not integrate"):
        _ = exact.log_evidence


def test_the_shortest_interval():
    exact = solved(lambda: pm.Poisson("n", pm.Gamma("rate", 2, 1), observed=[1]))
    *_, lower, upper = exact.summary(0.8, kind="hdi").loc["rate"]
    density = stats.gamma(3, scale=0.5).pdf
    assert integrate.quad(density, lower, upper)[0] == pytest.approx(0.8)
    assert density(lower) == pytest.approx(density(upper))


def test_labels_and_later_data():
    with pm.Model(coords={"row": range(12), "column": ["level", "slope"]}) as model:
        x, b = pmd.Data("x", X, dims=("row", "column")), pmd.Normal("b", 0, 2, dims="column")
        mean = pmd.Deterministic("fitted", x.dot(b))
        pmd.Normal("y", mean, observed=pmd.as_xtensor(Y, dims=("row",)))
        exact = wu.closed_form(model)
        pm.set_data({"x": 2 * X})
    table, tree = exact.summary(), exact.to_datatree(draws=3, random_seed=1)
    assert table.loc["b[slope]", "mean"] == pytest.approx(MEAN[1])
    assert table.loc["fitted[3]", "mean"] == pytest.approx(X[3] @ MEAN)
    assert_allclose(tree.posterior["fitted"], tree.posterior["b"].values @ X.T)
    assert tree.posterior["b"].sel(column="slope").shape == (4, 3)
    assert wu.closed_form(model).log_evidence != exact.log_evidence


def test_pymc_takes_the_tree():
    model, interpreted = model_of(regression), {"compile_kwargs": {"mode": "FAST_COMPILE"}}
    tree = wu.closed_form(model).to_datatree(draws=5, random_seed=1)
    pm.compute_log_likelihood(tree, model=model, progressbar=False, **interpreted)
    assert_allclose(tree.log_likelihood["y"], stats.norm.logpdf(Y, tree.posterior["fitted"]))


@pytest.mark.parametrize(
    "declare", [regression, lambda: pm.Normal("y", 0, tau=pm.Gamma("b", 2, 1), observed=Y)]
)
def test_collapse_gives_the_closed_form(declare):
    model = model_of(declare)
    collapsed, exact = wu.collapse(model), wu.closed_form(model)
    assert repr(collapsed).endswith(repr(exact))
    drawn = collapsed.sample(draws=250, random_seed=1, progressbar=False).posterior["b"]
    levels = exact.marginal("b").cdf(drawn.values).reshape(2000, -1)[:, -1]
    assert stats.kstest(levels, "uniform").pvalue > 1e-3


def test_the_derivation_of_a_coin():
    exact = wu.closed_form(wu.BetaBernoulli(5, 5).to_pymc([1, 0, 1]))
    assert repr(exact).splitlines()[3:-1] == [
        "Each density, as a function of the unknowns:",
        "  p(p | …) ∝ p^4 (1 − p)^4",
        "  p(w | …) ∝ p^2 (1 − p)",
        "Their product:",
        "  ∝ p^6 (1 − p)^5",
        "The posterior, in closed form:",
        "  p | data ~ Beta(7, 6)",
    ]
    assert r"\propto  \mathrm{p}^{6}\,(1\,-\,\mathrm{p})^{5}" in exact._repr_latex_()


def test_names_stay_text_in_the_mathematics():
    name = r"}$$<img src=x>\href{a}{b}%{0}"
    latex = solved(lambda: pm.Normal("y", pm.Normal(name), observed=1))._repr_latex_()
    assert latex.count("$$") == 2
    assert not any(part in latex for part in ("<img", r"\href", "b}%"))
    assert latex.count("{") - latex.count(r"\{") == latex.count("}") - latex.count(r"\}")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda exact: exact.distribution("beta"), "'beta' is no free variable.*'b'"),
        (lambda exact: exact.distribution("b[2]"), r"its shape is \(2,\)"),
        (lambda exact: exact.marginal(0), "must be text"),
        (lambda exact: exact.summary(1.5), "prob"),
        (lambda exact: exact.to_datatree(draws=10**12), "memory"),
        (lambda exact: wu.closed_form(wu.BetaBernoulli(1, 1)), r"to_pymc\(data\)"),
        (lambda exact: wu.closed_form(pm.Model()), "no free variables"),
    ],
)
def test_mistakes(scaled, ask, message):
    with pytest.raises(wu.InputError, match=message):
        ask(scaled)
