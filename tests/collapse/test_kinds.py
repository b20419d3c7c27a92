"""Each kind of model beyond Categoricals and their tables, against an oracle written by hand.

A case declares its model in the PyMC context, and the same process again in NumPy.
"""

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor.tensor as pt
import pytest
from collapse.oracle import quick
from collapse.weighing import Prior, assert_matches_weighed_prior, largest_gap
from scipy import special, stats

import wordurn as wu
from wordurn._engine.general import tape
from wordurn._models.declared.reading import operations

DOCUMENT, WORDS = np.array([0, 0, 0, 1, 1]), np.array([0, 0, 1, 2, 1])
COUNTS, LENGTHS = np.array([[2, 1, 0], [0, 1, 1]]), np.array([3, 2])
ALPHA, BETA = np.array([0.6, 1.2]), np.array([[1.5, 0.6, 0.5], [0.5, 0.8, 1.1]])
Y = np.array([1.1, -0.6])
CASES = {}


def case(*integrated):
    """Registers a case, with the variables that must be integrated out."""

    def register(function):
        CASES[function.__name__] = function, set(integrated)
        return function

    return register


def tables(prior):
    prior.dirichlet("theta", ALPHA, (2, 2)), prior.dirichlet("phi", BETA, (2, 3))
    return pm.Dirichlet("theta", ALPHA, shape=(2, 2)), pm.Dirichlet("phi", BETA)


def observe_words(prior, theta=None):
    theta = prior.values["theta"] if theta is None else theta
    prior.observe_chances((theta @ prior.values["phi"])[:, DOCUMENT, WORDS])


def lda(prior):
    """The topics, in PyMC and in NumPy."""
    theta, phi = tables(prior)
    z = pm.Categorical("z", theta[DOCUMENT])
    pm.Categorical("w", phi[z], observed=WORDS)
    own = prior.categorical("z", prior.values["theta"][:, DOCUMENT], (5,))
    prior.observe_chances(prior.pick(prior.values["phi"], own, WORDS))
    return z, own


def classes(prior, n):
    z = pm.Categorical("z", pm.Dirichlet("share", ALPHA), shape=n)
    return z, prior.categorical("z", prior.dirichlet("share", ALPHA, (2,))[:, None], (n,))


# Counts, mixtures and products


@case("theta", "phi")
def product(prior):
    theta, phi = tables(prior)
    pm.Categorical("w", pm.Deterministic("p", theta @ phi)[DOCUMENT], observed=WORDS)
    observe_words(prior)


@case("theta", "phi")
def product_of_counts(prior):
    pm.Multinomial("w", LENGTHS, pt.dot(*tables(prior)), observed=COUNTS)
    observe_words(prior)


@case("theta", "phi")
def product_of_three(prior):
    (theta, phi), share = tables(prior), np.array([[1, 0], [0.3, 0.7]])
    pm.Categorical("w", (share @ theta)[DOCUMENT] @ phi, observed=WORDS)
    observe_words(prior, share @ prior.values["theta"])


@case("theta", "phi")
def mixture_of_categoricals(prior):
    theta, phi = tables(prior)
    pm.Mixture("w", theta[DOCUMENT], pm.Categorical.dist(phi), observed=WORDS)
    observe_words(prior)


@case("theta", "phi")
def mixture_of_a_list(prior):
    theta, phi = tables(prior)
    parts = [pm.Categorical.dist(phi[0]), pm.Categorical.dist(phi[1])]
    pm.Mixture("w", theta[DOCUMENT], parts, observed=WORDS)
    observe_words(prior)


@case("share", "phi")
def mixture_of_multinomials(prior):
    counts = np.array([[2, 1, 0], [0, 1, 2]])
    parts = pm.Multinomial.dist(3, pm.Dirichlet("phi", BETA))
    pm.Mixture("w", pm.Dirichlet("share", ALPHA), parts, observed=counts)
    share, phi = prior.dirichlet("share", ALPHA, (2,)), prior.dirichlet("phi", BETA, (2, 3))
    prior.observe_chances((share[..., None] * np.exp(np.log(phi) @ counts.T)).sum(axis=1))


@case("share", "p")
def binomials_of_many_trials(prior):
    (z, own), heads = classes(prior, 3), np.array([5, 14, 9])
    pm.Binomial("y", 20, pm.Beta("p", [2, 4], 3)[z], observed=heads)
    p = prior.draw("p", "beta", [2, 4], 3, shape=(2,))
    prior.observe(stats.binom.logpmf(heads, 20, prior.pick(p, own)))


@case("share", "p")
def waiting_times(prior):
    (z, own), p = classes(prior, 2), pm.Beta("p", [2, 4], 3)
    pm.Geometric("y", p[z], observed=[1, 4])
    pm.NegativeBinomial("x", n=2, p=p[z], observed=[0, 3])
    p = prior.pick(prior.draw("p", "beta", [2, 4], 3, shape=(2,)), own)
    prior.observe(stats.geom.logpmf([1, 4], p) + stats.nbinom.logpmf([0, 3], 2, p))


@case("theta", "phi")
def labelled_dimensions(prior):
    pm.modelcontext(None).add_coords({"d": range(2), "k": range(2), "v": range(3), "t": range(5)})
    alpha, beta = pmd.as_xtensor(ALPHA, dims=("k",)), pmd.as_xtensor(BETA, dims=("k", "v"))
    theta = pmd.Dirichlet("theta", alpha, core_dims="k", dims=("k", "d"))
    phi = pmd.Dirichlet("phi", beta, core_dims="v")
    z = pmd.Categorical("z", theta.isel(d=pmd.Data("of", DOCUMENT, dims="t")), core_dims="k")
    pmd.Categorical("w", phi.isel(k=z), core_dims="v", observed=pmd.Data("ws", WORDS, dims="t"))
    theta = prior.dirichlet(None, ALPHA, (2, 2))
    prior.keep("theta", theta.swapaxes(1, 2)), prior.dirichlet("phi", BETA, (2, 3))
    observe_words(prior, theta)


@case("theta", "phi")
def labelled_product_with_a_hyperprior(prior):
    pm.modelcontext(None).add_coords({"d": range(2), "k": range(2), "v": range(3), "t": range(5)})
    alpha = pmd.Gamma("alpha", 3, 3) * pmd.as_xtensor(ALPHA, dims=("k",))
    theta = pmd.Dirichlet("theta", alpha, core_dims="k", dims=("d", "k"))
    phi = pmd.Dirichlet("phi", pmd.as_xtensor(BETA, dims=("k", "v")), core_dims="v")
    p = pmd.math.dot(theta, phi, dim="k").isel(d=pmd.Data("of", DOCUMENT, dims="t"))
    pmd.Categorical("w", p, core_dims="v", observed=pmd.Data("ws", WORDS, dims="t"))
    alpha = prior.draw("alpha", "gamma", 3, 1 / 3)[:, None, None] * ALPHA
    prior.dirichlet("theta", alpha, (2, 2)), prior.dirichlet("phi", BETA, (2, 3))
    observe_words(prior)


# Gamma and Normal tables


@case("share", "rate")
def rates(prior):
    (z, own), exposure = classes(prior, 3), np.array([1.0, 2.0, 0.5])
    rate = pm.Gamma("rate", [2, 5], 1.5)
    pm.Poisson("y", rate[z] * exposure, observed=[0, 7, 2])
    pm.Exponential("x", 2 * rate[z], observed=[0.5, 0.1, 0.2])
    rate = prior.pick(prior.draw("rate", "gamma", [2, 5], 1 / 1.5, shape=(2,)), own)
    prior.observe(stats.poisson.logpmf([0, 7, 2], rate * exposure))
    prior.observe(stats.expon.logpdf([0.5, 0.1, 0.2], scale=1 / (2 * rate)))


@case("early", "late")
def change_point(prior):
    time, events = np.arange(5), [3, 4, 1, 0, 1]
    before = time < pm.DiscreteUniform("tau", 0, 5)
    rate = pt.where(before, pm.Exponential("early", 0.5), pm.Exponential("late", 1))
    pm.Poisson("y", rate, observed=events)
    early, late = prior.draw("early", "exponential", 2), prior.draw("late", "exponential", 1)
    before = time < prior.draw("tau", "integers", 6)[:, None]
    prior.observe(stats.poisson.logpmf(events, np.where(before, early[:, None], late[:, None])))


@case("share", "mu")
def means_with_unknown_centre_and_noise(prior):
    (z, own), y = classes(prior, 3), np.array([2.9, 0.2, 2.1])
    mu = pm.Normal("mu", pm.Normal("centre", 0.5, 0.5) + np.array([0, 1]), 1)
    pm.Normal("y", 1 + 0.8 * mu[z], pm.Gamma("sigma", 6, 6), observed=y)
    centre = prior.draw("centre", "normal", 0.5, 0.5)[:, None] + [0, 1]
    mu, sigma = (
        prior.draw("mu", "normal", centre, 1, shape=(2,)),
        prior.draw("sigma", "gamma", 6, 1 / 6),
    )
    prior.observe(stats.norm.logpdf(y, 1 + 0.8 * prior.pick(mu, own), sigma[:, None]))


@case("share")
def normal_mixture(prior):
    y, mu = np.array([1.5, -0.7, 1.0]), pm.Normal("mu", [-0.5, 0.5], 1)
    sigma = pm.LogNormal("sigma", 0, 0.3, shape=2)
    pm.NormalMixture("y", pm.Dirichlet("share", ALPHA), mu=mu, sigma=sigma, observed=y)
    mu = prior.draw("mu", "normal", [-0.5, 0.5], 1, shape=(2,))[:, None]
    sigma = prior.draw("sigma", "lognormal", 0, 0.3, shape=(2,))[:, None]
    share = prior.dirichlet("share", ALPHA, (2,))[:, None]
    prior.observe_chances((share * stats.norm.pdf(y[:, None], mu, sigma)).sum(axis=-1))


@case("share", "rate")
def blocks_with_counts(prior):
    (z, own), edges = classes(prior, 3), np.array([[2, 3, 0], [1, 2, 0], [0, 1, 1]])
    pm.Poisson("y", pm.Gamma("rate", 2, 1.5, shape=(2, 2))[z[:, None], z], observed=edges)
    rate = prior.draw("rate", "gamma", 2, 1 / 1.5, shape=(2, 2))
    prior.observe(stats.poisson.logpmf(edges, prior.pick(rate, own[:, :, None], own[:, None])))


# Chains and subsets


@case("start", "move", "phi")
def chains_of_unequal_length(prior):
    sticky = np.array([[2.0, 0.5], [0.7, 1.0]])
    start, move = pm.Dirichlet("start", ALPHA), pm.Dirichlet("move", sticky)
    z = wu.MarkovChain("z", start, move, [3, 0, 1, 1])
    pm.Categorical("w", pm.Dirichlet("phi", BETA)[z], observed=WORDS)
    start, move = prior.dirichlet("start", ALPHA, (2,)), prior.dirichlet("move", sticky, (2, 2))
    states = []
    for first in (True, False, False, True, True):
        p = start if first else move[np.arange(prior.n), states[-1]]
        states.append(prior.categorical(None, p, ()))
    own = prior.keep("z", np.column_stack(states))
    prior.observe_chances(prior.pick(prior.dirichlet("phi", BETA, (2, 3)), own, WORDS))


def keywords(prior, embed):
    theta, phi = tables(prior)
    z, s = pm.Categorical("z", theta[DOCUMENT]), pm.Bernoulli("s", 0.4, shape=5)
    pm.Categorical("w", pt.where(s[:, None], embed()[z], phi[z]), observed=WORDS)
    own = prior.categorical("z", prior.values["theta"][:, DOCUMENT], (5,))
    return own, prior.draw("s", "binomial", 1, 0.4, shape=(5,))


@case("theta", "phi", "psi")
def subsets_of_equal_size(prior):
    chosen, wide = np.array([[1, 0], [1, 2]]), np.zeros((prior.n, 2, 3))
    places = np.arange(2)[:, None], chosen
    own, s = keywords(
        prior, lambda: pt.zeros((2, 3))[places].set(pm.Dirichlet("psi", ALPHA, shape=(2, 2)))
    )
    wide[:, *places] = prior.dirichlet("psi", ALPHA, (2, 2))
    both = np.stack([prior.values["phi"], wide], axis=1)
    prior.observe_chances(prior.pick(both, s, own, WORDS))


@case("theta", "phi", "psi0", "psi1")
def subsets_written_row_by_row(prior):
    chosen, wide = [[0], [2, 1]], np.zeros((prior.n, 2, 3))

    def embed():
        rows = pt.zeros((2, 3))
        for k, terms in enumerate(chosen):
            rows = rows[k, terms].set(pm.Dirichlet(f"psi{k}", ALPHA[: len(terms)]))
            wide[:, k, terms] = prior.dirichlet(f"psi{k}", ALPHA[: len(terms)], (len(terms),))
        return rows

    own, s = keywords(prior, embed)
    both = np.stack([prior.values["phi"], wide], axis=1)
    prior.observe_chances(prior.pick(both, s, own, WORDS))


# Other children


MEMBERS = np.eye(2)[DOCUMENT].T / LENGTHS[:, None]
AVERAGES = {
    "increments": lambda eta, z: pt.zeros(2)[DOCUMENT].inc(eta[z]) / LENGTHS,
    "counts": lambda eta, z: (pt.zeros((2, 2))[DOCUMENT, z].inc(1) / LENGTHS[:, None]) @ eta,
    "matrix": lambda eta, z: MEMBERS @ eta[z],
    "indicators": lambda eta, z: pt.dot(pt.dot(MEMBERS, pt.eye(2)[z]), eta),
    "means": lambda eta, z: pt.stack([eta[z[:3]].mean(), eta[z[3:]].mean()]),
}


def supervised(prior, average):
    (z, own), eta = lda(prior), pm.Normal("eta", [1, -1], 1)
    pm.Normal("y", average(eta, z), pm.Gamma("sigma", 6, 10), observed=Y)
    mean = prior.pick(prior.draw("eta", "normal", [1, -1], 1, shape=(2,)), own) @ MEMBERS.T
    prior.observe(stats.norm.logpdf(Y, mean, prior.draw("sigma", "gamma", 6, 0.1)[:, None]))


for name, average in AVERAGES.items():
    CASES[f"response_by_{name}"] = lambda prior, f=average: supervised(prior, f), {"theta", "phi"}


@case("theta", "phi")
def binary_response(prior):
    (z, own), eta = lda(prior), pm.Normal("eta", [1, -1], 2)
    pm.Bernoulli("y", logit_p=AVERAGES["increments"](eta, z), observed=[0, 1])
    mean = prior.pick(prior.draw("eta", "normal", [1, -1], 2, shape=(2,)), own) @ MEMBERS.T
    prior.observe(stats.bernoulli.logpmf([0, 1], special.expit(mean)))


@case("theta", "phi")
def time_stamps(prior):
    (z, own), time = lda(prior), np.array([0.2, 0.7])[DOCUMENT]
    pm.Beta("t", pm.Gamma("a", [4, 8], 3)[z], pm.Gamma("b", 6, 3, shape=2)[z], observed=time)
    a = prior.pick(prior.draw("a", "gamma", [4, 8], 1 / 3, shape=(2,)), own)
    b = prior.pick(prior.draw("b", "gamma", 6, 1 / 3, shape=(2,)), own)
    prior.observe(stats.beta.logpdf(time, a, b))


@case("share")
def hidden_child_and_potential(prior):
    z, own = classes(prior, 2)
    x = pm.StudentT("x", nu=5, mu=2.0 * z, sigma=1)
    pm.Laplace("y", x, 1, observed=Y)
    pm.Potential("alike", 0.8 * pt.eq(z[0], z[1]))
    x = prior.keep("x", 2 * own + prior.draw(None, "standard_t", 5, shape=(2,)))
    prior.observe(stats.laplace.logpdf(Y, x).sum(axis=1) + 0.8 * (own[:, 0] == own[:, 1]))


@case("share")
def betas_in_arithmetic(prior):
    (z, own), p = classes(prior, 3), pm.Beta("p", 2, 1)
    pm.Binomial("y", 9, z * p + (1 - z) * p / 2, observed=[8, 2, 5])
    p = prior.draw("p", "beta", 2, 1)[:, None]
    prior.observe(stats.binom.logpmf([8, 2, 5], 9, np.where(own, p, p / 2)))


# Parameters in concentrations and probabilities


def words_under(prior, concentration, own, beta=BETA, own_beta=BETA):
    theta, phi = pm.Dirichlet("theta", concentration, shape=(2, 2)), pm.Dirichlet("phi", beta)
    pm.Categorical("w", phi[pm.Categorical("z", theta[DOCUMENT])], observed=WORDS)
    prior.dirichlet("theta", own, (2, 2)), prior.dirichlet("phi", own_beta, (2, 3))
    observe_words(prior)


@case("theta", "phi")
def hyperpriors(prior):
    alpha, own = pm.Gamma("alpha", [1, 2], 2), prior.draw("alpha", "gamma", [1, 2], 0.5, shape=(2,))
    scale = prior.draw("scale", "lognormal", -1, 1.5)[:, None, None]
    words_under(prior, alpha, own[:, None], pm.LogNormal("scale", -1, 1.5) * BETA, scale * BETA)


@case("theta", "phi")
def dirichlet_process(prior):
    weights = pm.Dirichlet("weights", pm.Gamma("gamma", 3, 2) * ALPHA)
    own = prior.dirichlet("weights", prior.draw("gamma", "gamma", 3, 0.5)[:, None] * ALPHA, (2,))
    own = prior.draw("alpha", "gamma", 2, 1)[:, None] * own
    words_under(prior, pm.Gamma("alpha", 2, 1) * weights, np.maximum(own[:, None], 1e-300))


@case("theta", "phi")
def broken_sticks(prior):
    first = prior.draw(None, "beta", 1, 2)
    own = prior.keep("weights", np.column_stack([first, 1 - first]))
    words_under(prior, 2 * pm.StickBreakingWeights("weights", 2, K=1), 2 * own[:, None])


@case("theta", "phi")
def regression_in_a_concentration(prior):
    x = np.array([[1, -1.0], [1, 0.7]])
    own = np.exp(x @ prior.draw("b", "normal", 0, 1, shape=(2, 2)))
    words_under(prior, pt.exp(x @ pm.Normal("b", 0, 1, shape=(2, 2))), own)


@case("phi")
def logistic_normal(prior):
    theta = pt.special.softmax(pm.Normal("eta", [0, 0.5], 1.5, shape=(2, 2)), axis=-1)
    z = pm.Categorical("z", theta[DOCUMENT])
    pm.Categorical("w", pm.Dirichlet("phi", BETA)[z], observed=WORDS)
    prior.dirichlet("phi", BETA, (2, 3))
    eta = prior.draw("eta", "normal", [0, 0.5], 1.5, shape=(2, 2))
    observe_words(prior, special.softmax(eta, axis=-1))


@case("theta")
def logits_of_topics_and_groups(prior):
    z = pm.Categorical("z", pm.Dirichlet("theta", ALPHA, shape=(2, 2))[DOCUMENT])
    b, c = pm.Normal("b", np.log(BETA), 1), pm.Normal("c", shape=(2, 3))
    pm.Categorical("w", logit_p=np.array([0.5, 0, 0]) + b[z] + c[DOCUMENT], observed=WORDS)
    own = prior.categorical("z", prior.dirichlet("theta", ALPHA, (2, 2))[:, DOCUMENT], (5,))
    b = prior.draw("b", "normal", np.log(BETA), 1, shape=(2, 3))
    logits = prior.pick(b, own) + prior.draw("c", "normal", shape=(2, 3))[:, DOCUMENT]
    p = special.softmax(logits + np.array([0.5, 0, 0]), axis=-1)
    prior.observe_chances(p[:, np.arange(5), WORDS])


@case()
def product_of_softmaxes(prior):
    a, b = pm.Normal("a", shape=(2, 2)), pm.Normal("b", np.log(BETA), 1)
    theta, phi = (pt.special.softmax(x, axis=-1) for x in (a, b))
    pm.Multinomial("w", LENGTHS, theta @ phi, observed=COUNTS)
    theta = special.softmax(prior.draw("a", "normal", shape=(2, 2)), axis=-1)
    phi = special.softmax(prior.draw("b", "normal", np.log(BETA), 1, shape=(2, 3)), axis=-1)
    prior.observe_chances((theta @ phi)[:, DOCUMENT, WORDS])


@case("theta", "phi")
def labels_as_zeros(prior):
    labels, scale = np.array([[1, 1], [0, 1]]), prior.draw("scale", "gamma", 4, 0.25)
    own = np.maximum(scale[:, None, None] * labels, 1e-300)
    words_under(prior, pm.Gamma("scale", 4, 4) * labels, own)


def gamma_poisson(prior, beta, own, rate=2.0, own_rate=2.0):
    pm.Poisson("w", pm.Gamma("theta", 2 * ALPHA, rate, shape=(2, 2)) @ beta, observed=COUNTS)
    theta = prior.draw("theta", "gamma", 2 * ALPHA, 1 / own_rate, shape=(2, 2))
    prior.observe(stats.poisson.logpmf(COUNTS, theta @ own))


@case("theta_shares", "theta_total", "beta_shares")
def gamma_factors(prior):
    rates = np.array([[1.5], [3.0]])
    own = prior.draw("beta", "gamma", 2 * BETA, 1 / rates, shape=(2, 3))
    gamma_poisson(prior, pm.Gamma("beta", 2 * BETA, rates), own)


@case("theta_shares", "theta_total", "phi")
def gamma_factors_with_dirichlet_topics(prior):
    rate, own = (
        prior.draw("rate", "gamma", 6, 1 / 6, shape=(2,)),
        prior.dirichlet("phi", BETA, (2, 3)),
    )
    gamma_poisson(
        prior, pm.Dirichlet("phi", BETA), own, pm.Gamma("rate", 6, 6, shape=2), rate[:, None]
    )


@case("theta_shares", "theta_total")
def gamma_factors_with_rates_of_their_own(prior):
    by_term, by_document = np.array([[1.5], [3.0], [2.0]]), np.array([[1.0], [3.0]])
    own = prior.draw("beta", "gamma", 2 * BETA.T, 1 / by_term, shape=(3, 2)).swapaxes(1, 2)
    gamma_poisson(prior, pm.Gamma("beta", 2 * BETA.T, by_term).T, own, by_document, by_document)


@case("theta_shares", "theta_total", "phi")
def gamma_factors_times_an_exposure(prior):
    exposure, theta = np.array([[0.5], [3.0]]), pm.Gamma("theta", 2 * ALPHA, 2, shape=(2, 2))
    pm.Poisson("w", exposure * ((1.5 * theta) @ pm.Dirichlet("phi", BETA)), observed=COUNTS)
    own = prior.draw("theta", "gamma", 2 * ALPHA, 1 / 2, shape=(2, 2))
    rates = 1.5 * exposure * (own @ prior.dirichlet("phi", BETA, (2, 3)))
    prior.observe(stats.poisson.logpmf(COUNTS, rates))


@case("p")
def groups_of_binomials(prior):
    mean, strength = pm.Beta("mean", 2, 2), pm.Uniform("strength", 1, 20)
    pm.Binomial(
        "y", 12, pm.Beta("p", mean * strength, (1 - mean) * strength, shape=2), observed=[2, 9]
    )
    mean, strength = prior.draw("mean", "beta", 2, 2), prior.draw("strength", "uniform", 1, 20)
    p = prior.draw(
        "p", "beta", *(strength[:, None] * m[:, None] for m in (mean, 1 - mean)), shape=(2,)
    )
    prior.observe(stats.binom.logpmf([2, 9], 12, p))


def declared(name):
    prior = Prior()
    with pm.Model() as model:
        CASES[name][0](prior)
    return model, prior


@pytest.mark.parametrize("name", CASES)
def test_a_kind_of_model_matches_its_oracle(name):
    model, prior = declared(name)
    sampler = wu.collapse(model)
    assert {table.name for table in sampler._read().roles.tables} == CASES[name][1]
    assert "| rest" in repr(sampler)
    assert_matches_weighed_prior(sampler, prior)


def test_the_oracle_sees_a_wrong_operation(monkeypatch):
    monkeypatch.setitem(operations._DIRECT, "Sigmoid", tape.TANH)
    model, prior = declared("binary_response")
    with pytest.raises(wu.InputError, match=r"differs from PyTensor|density is zero"):
        wu.collapse(model)
    monkeypatch.undo()
    prior.log_weights *= 0.8
    assert largest_gap(model, prior) > 5.5


def test_hidden_latents_and_tokens_stay_out_of_the_result():
    result = quick(declared("product_of_counts")[0])
    assert set(result.posterior.data_vars) == {"theta", "phi"}
    np.testing.assert_array_equal(result.observed_data["w"], COUNTS)
