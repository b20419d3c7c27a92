"""The kernel, enumeration and PyMC agree on toys, and wrong counts of tables do not."""

import itertools

import numpy as np
import pymc as pm
import pytest
from gibbs import oracle
from scipy import special, stats

import wordurn as wu
from wordurn._engine.nested.chain import REPEATS, SEATS, NestedChain
from wordurn._models.lda.exact.nested import NestedEnumeration

LIMIT = 5  # Errors follow Student's t on 31 degrees of freedom, which passes this once in 50,000.
METADATA = {"party": list("DDDR"), "member": list("abbc"), "year": [1, 2, 6, 9]}
TOY = wu.Corpus.from_tokens(map(list, ["aaaab", "aa", "b", "c"]), metadata=METADATA)
PRIORS = {"alpha": [0.7, 1.2], "beta": [0.5, 0.3, 0.8]}
MODELS = {
    "bursty": wu.LDA(2, **PRIORS, bursty=True, concentration=1.5),
    "content": wu.LDA(2, **PRIORS, content=["party", "member"], concentration=[1.5, 3, 5]),
    "both": wu.LDA(2, **PRIORS, drift="year", content="party", concentration=[3, 2, 4]),
}


def enumerated(model, corpus=TOY):
    return NestedEnumeration(model._priors_for(corpus), corpus)


def errors(model, corpus=TOY, draws=40):
    """Of whether tokens share a topic, and of two moments of a term's share in each version."""
    exact = enumerated(model, corpus)
    fit = oracle.sample(model, corpus, chains=32, draws=draws, tune=12, thin=3)
    posterior = fit._posterior.unaligned()
    z, versions = (
        posterior[name].draws(*map(np.arange, (32, draws, *posterior[name].shape)))
        for name in ("z", "versions" if "versions" in posterior.variables else "phi")
    )
    known = exact.probabilities @ oracle.features(exact.assignments)
    found = [*oracle.errors_in_mcse(oracle.features(z), known)]
    shares = versions.reshape(32, draws, -1, *versions.shape[-2:])[..., 0]
    shares = np.take_along_axis(shares, z[..., :1, None], -1)[..., 0]
    for version, power in itertools.product({0, shares.shape[2] - 1}, (1, 2)):
        moment = exact.share_moment(0, version, 0, power)
        found.append(oracle.errors_in_mcse(shares[..., version] ** power, moment))
    return np.array(found)


@pytest.mark.parametrize("name", ["bursty", "content", "both"])
def test_the_kernel_matches_enumeration(name):
    assert errors(MODELS[name]).max() < LIMIT


def test_the_kernel_matches_enumeration_past_one_vector_of_topics():
    corpus = wu.Corpus.from_tokens([["a", "a"], ["a", "b"]], metadata={"party": ["D", "R"]})
    alpha = np.linspace(0.02, 0.3, 18)
    assert (
        errors(wu.LDA(18, alpha=alpha, beta=0.3, content="party", concentration=2), corpus).max()
        < LIMIT
    )


def test_enumeration_of_one_topic_is_a_plain_integral():
    corpus = wu.Corpus.from_tokens(map(list, ["aaab", "bb"]))
    shares, weights = special.roots_sh_jacobi(20, 1.5, 0.5)  # Against Beta(0.5, 2).
    logs = sum(
        stats.betabinom.logpmf(k, n, 3 * shares, 3 * (1 - shares)) - np.log(special.comb(n, k))
        for k, n in [(3, 4), (0, 2)]
    )
    model = wu.LDA(1, alpha=1, beta=[0.5, 2], bursty=True, concentration=3)
    expected = np.log(np.average(np.exp(logs), weights=weights))
    assert model.log_evidence(corpus) == pytest.approx(expected)


def test_versions_that_keep_to_their_parents_are_plain_lda():
    stiff = wu.LDA(2, **PRIORS, drift="year", content="party", concentration=1e7)
    assert stiff.log_evidence(TOY) == pytest.approx(wu.LDA(2, **PRIORS).log_evidence(TOY), abs=1e-4)


@pytest.mark.parametrize("name", ["bursty", "both"])
def test_the_twin_gives_the_enumerated_evidence(name):
    """By the mean likelihood of its prior draws, since these priors make a funnel for NUTS."""
    twin = MODELS[name].to_pymc(TOY)
    theta, own = pm.draw([twin["theta"], twin["document_phi"]], 4000, random_seed=1)
    chances = np.einsum("sdk,sdkw->sdw", theta, own)[:, TOY.token_documents(), TOY.terms].prod(1)
    assert abs(chances.mean() - np.exp(MODELS[name].log_evidence(TOY))) < 4 * stats.sem(chances)


def a_table_for_each_token(chain, state):
    state.values[SEATS][:] = 0


def one_table_for_each_term_and_topic(chain, state):
    z, seats = state.z.ravel(), state.values[SEATS][0]
    for first, stop in itertools.pairwise(chain.problem.layout.first_tokens):
        topics = z[first:stop].tolist()
        seats[first:stop] = [place - topics.index(topic) for place, topic in enumerate(topics)]
    repeats_pass_up(chain, state)


def repeats_pass_up(chain, state):
    if REPEATS in state.values:
        state.values[REPEATS][:] = -1


@pytest.mark.parametrize(
    ("name", "bug"),
    [
        ("bursty", a_table_for_each_token),
        ("bursty", one_table_for_each_term_and_topic),
        ("content", repeats_pass_up),
    ],
)
def test_a_wrong_count_of_tables_is_seen(name, bug, monkeypatch):
    def advance(chain, state, sweeps, right=NestedChain.advance):
        right(chain, state, sweeps)
        bug(chain, state)
        state.changed.add("z")
        chain.catch_up(state)
        return {}

    monkeypatch.setattr(NestedChain, "advance", advance)
    assert errors(MODELS[name], draws=30).max() > LIMIT


def errors_of_concentrations():
    """Against quadrature over the evidence, which one topic makes quick."""
    given = {"alpha": 1, "beta": PRIORS["beta"], "content": "party"}
    nodes, weights = special.roots_genlaguerre(10, 1)  # Against Gamma(2, 1).
    grid = np.array(list(itertools.product(nodes, repeat=2)))
    logs = [wu.LDA(1, **given, concentration=each).log_evidence(TOY) for each in grid]
    exact = np.average(grid, axis=0, weights=np.outer(weights, weights).ravel() * np.exp(logs))
    model = wu.LDA(1, **given, concentration_hyperprior=(2, 1))
    fit = oracle.sample(model, TOY, chains=32, draws=25, tune=12, thin=1)
    return oracle.errors_in_mcse(fit._posterior["concentration"].values[..., 0], exact)


def test_learned_concentrations_match_quadrature():
    assert errors_of_concentrations().max() < LIMIT


def test_concentrations_that_count_repeats_as_tables_are_seen(monkeypatch):
    monkeypatch.setattr(NestedChain, "opened", property(lambda chain: chain.totals))
    assert errors_of_concentrations().max() > LIMIT
