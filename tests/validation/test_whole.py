"""The checks of a whole corpus: their identities, their verdicts, and bugs that no toy shows."""

import itertools
import shlex

import numpy as np
import pytest
from scipy import special
from validation.planted import Planted

import wordurn as wu
from wordurn._cli import main
from wordurn._core.seeds import stream
from wordurn._models.lda import twin
from wordurn._validation.check import outside
from wordurn._validation.lda import large
from wordurn._validation.lda.conditionals import Conditionals
from wordurn._validation.lda.states import WholeState
from wordurn._validation.lda.stein import Stein
from wordurn._validation.run import ValidationRun

QUIET = {"random_seed": 0, "cores": 1, "progressbar": False}
TINY = wu.Corpus.from_tokens([["a", "b", "a"], [], ["c", "a"]])
OWN_ALPHA = np.array([[0.3, 1.2, 0.1], [1, 1, 1], [2, 0.2, 0.5]])  # a row for each document
BETA = np.array([[0.2, 1, 0.05], [0.7, 0.1, 0.4], [1.5, 0.3, 0.3]])
PRIORS = wu.LDA(3, alpha=0.1, beta=BETA)._priors_for(TINY)
STATES = np.array(list(itertools.product(range(3), repeat=5)))
MODEL = wu.LDA(5, alpha=0.1, beta=0.05)


def tiny_state(z, alpha, rng=None):
    return WholeState(TINY, PRIORS, {"z": z, "alpha": alpha}.get, rng)


def exact_posterior():
    """The chance of each of `STATES`, by Pólya's urn."""
    chances = np.ones(len(STATES))
    for number, z in enumerate(STATES):
        by_document, by_topic = OWN_ALPHA.copy(), BETA.copy()
        for d, w, k in zip(TINY.token_documents(), TINY.terms, z, strict=True):
            chances[number] *= by_document[d, k] / by_document[d].sum()
            chances[number] *= by_topic[k, w] / by_topic[k].sum()
            by_document[d, k] += 1
            by_topic[k, w] += 1
    return chances / chances.sum()


def test_every_sum_of_conditionals_has_mean_zero_when_each_document_has_its_own_alpha():
    identity, chances = Conditionals(TINY, PRIORS), exact_posterior()
    right, wrong = (
        chances @ [identity(tiny_state(z, alpha))[0] for z in STATES]
        for alpha in (OWN_ALPHA, OWN_ALPHA[0])
    )
    np.testing.assert_allclose(right, 0, atol=1e-12)
    assert np.abs(wrong).max() > 0.1
    log_joints = [tiny_state(z, OWN_ALPHA).log_joint() for z in STATES]
    np.testing.assert_allclose(special.softmax(log_joints), chances)


def test_steins_identity_holds_in_exact_draws_and_for_no_other_prior():
    rng, identity, sums = np.random.default_rng(0), Stein(TINY, PRIORS), []
    for z in rng.choice(STATES, 1000, p=exact_posterior()):
        state = tiny_state(z, OWN_ALPHA, rng)
        tables = {"theta": state.theta, "phi": state.phi, "alpha": 2 * OWN_ALPHA}
        sums.append([identity(state)[0], identity(WholeState(TINY, PRIORS, tables.get, rng))[0]])
    right, wrong = np.abs(np.mean(sums, axis=0) / np.std(sums, axis=0) * 1000**0.5).max(axis=1)
    assert right < 4
    assert wrong > 8


@pytest.fixture(scope="module")
def corpus():
    return MODEL.simulate(600, 50, 600, random_seed=0).corpus


@pytest.fixture(scope="module")
def fit(corpus):
    return MODEL.sample(
        corpus, draws=6, tune=300, thin=10, init="random", store_assignments=True, **QUIET
    )


def test_the_gradient_in_blocks_is_the_whole_gradient(corpus, monkeypatch):
    monkeypatch.setattr(twin, "_BLOCK_CELLS", 1)
    rng = np.random.default_rng(0)
    theta, phi = rng.dirichlet(np.ones(5), 600), rng.dirichlet(np.ones(600), 5)
    alpha, beta = rng.random(theta.shape), rng.random(phi.shape)
    ratios = corpus.to_counts().toarray() / (theta @ phi)
    by_theta, by_phi = twin.TwinGradient(corpus)(theta, phi, alpha, beta)
    np.testing.assert_allclose(by_theta, (alpha - 1) / theta + ratios @ phi.T)
    np.testing.assert_allclose(by_phi, (beta - 1) / phi + theta.T @ ratios)


def test_a_fit_agrees_and_the_command_says_what_that_shows(fit, tmp_path, capsys):
    fit.save(tmp_path / "fit.nc")
    assert main(["validate", str(tmp_path / "fit.nc"), "--seed", "0", "--no-progressbar"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "2 of 2 checks agree" in printed
    assert "do not show that a chain found the best mode" in printed
    assert "largest sizes tried: tokens 30,000, documents 600, terms 600, topics 5" in printed
    assert main(shlex.split(f"validate {tmp_path}/fit.nc --topics 3")) == 2
    with pytest.raises(wu.InputError, match="data applies to no fit"):
        wu.validate(fit, fit.corpus)


@pytest.mark.parametrize(
    ("priors", "verdict"),
    [({}, "agree"), ({"alpha": 0.12}, "disagree"), ({"beta": 0.04}, "disagree")],
)
def test_a_users_draws_are_judged_under_the_priors_given(fit, priors, verdict):
    posterior = fit.to_datatree()["posterior"].to_dataset()[["theta", "phi"]]
    model = wu.LDA(**MODEL._arguments() | priors)
    assert wu.compare(model, fit.corpus, posterior=posterior, **QUIET).verdict == verdict


def test_smoothed_counts_fail_steins_identity_alone(corpus):
    draws = Planted("smoothed")(MODEL, corpus, draws=12, chains=2, random_seed=0)
    checks = wu.compare(MODEL, corpus, posterior=draws, **QUIET).checks
    assert [check.verdict for check in checks] == ["agree", "disagree"]


def test_sampled_priors_are_checked_too(corpus):
    model = wu.LDA(5, alpha_hyperprior=(2, 10), beta_hyperprior=(2, 20))
    result = wu.validate(
        model.sample(corpus, draws=6, tune=300, thin=10, init="random", **QUIET), **QUIET
    )
    assert result.verdict == "agree"
    assert {"log alpha", "log beta"} <= set(result.checks[0].table["quantity"])


def test_chains_that_have_not_settled_are_inconclusive(corpus):
    draws = Planted(tune=0, thin=1)(MODEL, corpus, draws=6, chains=4, random_seed=0)
    result = wu.compare(MODEL, corpus, posterior=draws, **QUIET)
    assert result.verdict == "inconclusive"
    assert "still settling" in result.checks[0].reason


def test_compare_checks_a_large_corpus_whole_and_enumerates_a_slice():
    corpus = MODEL.simulate(40, 20, 50, random_seed=0).corpus
    result = wu.compare(MODEL, corpus, **QUIET)
    assert result.to_frame()["verdict"].to_dict() == {
        "Gibbs against enumeration, on a slice": "agree",
        "Each token's topic given the rest": "agree",
        "Theta and phi against PyMC's gradient": "agree",
    }
    assert "of the corpus's 800 tokens" in result.notes[0]


@pytest.mark.parametrize(
    ("bug", "problem", "blamed"),
    [
        ("128 tokens", "Long documents", "positions 129 to 256 of a document"),
        ("8-bit counts", "Long documents", "documents of 2,049 to 4,096 tokens"),
        ("8-bit terms", "Long documents", "all tokens"),
        ("lookup table", "Long documents", "all tokens"),
        ("last block", "An unequal alpha", "last tokens of documents"),
        ("8-bit draws", "Long documents", "all documents"),
        ("16-bit counts", "Counts past 65,535", "positions 16,385 to 32,768 of a document"),
        (
            "16-bit terms",
            "Terms and documents past 65,535",
            "terms 65,537 to 66,400 of the vocabulary",
        ),
        ("16-bit documents", "Terms and documents past 65,535", "all tokens"),
        ("8-bit topics", "Topics past 256", "topic 299"),
        ("one alpha", "An unequal alpha", "topic 2"),
        ("one beta", "An unequal beta", "all tokens"),
    ],
)
def test_a_large_corpus_of_the_quick_suite_catches(bug, problem, blamed):
    """`benchmarks/planted_bugs.py` puts each through the whole suite."""
    model, corpus = large._PROBLEMS[problem](wu.LDA(3), stream(0, problem))
    sampler = Planted(bug, tune=100, thin=3)
    check = large._run(problem, sampler, model, corpus, ValidationRun(0))(0.01 / 11)
    assert check.verdict == "disagree"
    assert blamed in set(check.table["quantity"][outside(check.table)])


def test_priors_that_settled_under_another_hyperprior_disagree(corpus):
    sampled, claimed = (wu.LDA(5, beta_hyperprior=law) for law in [(2, 20), (400, 400)])
    fit = sampled.sample(corpus, draws=6, tune=500, thin=20, init="random", **QUIET)
    assert wu.compare(claimed, corpus, posterior=fit, **QUIET).verdict == "disagree"
