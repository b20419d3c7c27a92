"""LDA in PyMC. Compiling is slow, so models that are sampled share the toy's shape."""

import numpy as np
import pymc as pm
import pytensor
import pytest
import xarray as xr
from scipy import stats

import wordurn as wu
from wordurn import testing
from wordurn._models.lda.transforms import SinhStickBreaking
from wordurn._validation.lda.small import toy

CORPUS = wu.Corpus.from_tokens([["a", "b", "a"], [], ["b", "c"]], ids=["x", "empty", "y"])
PER_TOPIC = wu.LDA(2, alpha=[0.2, 1.5], beta=[[0.01, 2, 0.5], [1, 0.1, 3]])
HYPER = wu.LDA(2, alpha_hyperprior=(2, 4), beta_hyperprior=(3, 5))
ASYMMETRIC, TOY = toy(wu.LDA(3, alpha=[0.5, 1, 2], beta=[2, 1.5, 1, 0.7, 0.5])._priors("abcde"))
QUIET = {"random_seed": 0, "progressbar": False}


@pytest.fixture
def interpreted():
    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        yield


@pytest.mark.usefixtures("interpreted")
@pytest.mark.parametrize("marginalize", [True, False])
@pytest.mark.parametrize("model", [PER_TOPIC, HYPER], ids=["per-topic", "hyperpriors"])
def test_the_density_is_the_generative_process(model, marginalize):
    rng = np.random.default_rng(0)
    theta, phi = rng.dirichlet(np.ones(2), 3), rng.dirichlet(np.ones(3), 2)
    point, alpha, beta, expected = {"theta": theta, "phi": phi}, model.alpha, model.beta, 0.0
    if model is HYPER:
        point |= {"alpha": np.array([0.3, 0.9]), "beta": 0.4}
        alpha, beta = point["alpha"], np.full((2, 3), 0.4)
        expected += stats.gamma.logpdf(alpha, 2, scale=1 / 4).sum()
        expected += stats.gamma.logpdf(0.4, 3, scale=1 / 5)
    expected += stats.dirichlet.logpdf(theta.T, alpha).sum()
    expected += sum(map(stats.dirichlet.logpdf, phi, beta))
    documents, terms = CORPUS.token_documents(), CORPUS.terms
    if marginalize:
        expected += np.log((theta @ phi)[documents, terms]).sum()
    else:
        z = point["z"] = np.array([0, 1, 1, 0, 1])
        expected += np.log(theta[documents, z] * phi[z, terms]).sum()
    declared = model.to_pymc(CORPUS, marginalize=marginalize)
    plain = pm.model.transform.conditioning.remove_value_transforms(declared)
    assert plain.compile_logp()(point) == pytest.approx(expected, rel=1e-7)


@pytest.mark.usefixtures("interpreted")
def test_the_free_coordinates_have_the_exact_density_even_where_shares_underflow():
    """A Dirichlet's sticks are independent Betas, whose logits have a known density."""
    concentration, transform = np.array([0.01, 0.02, 2, 0.01]), SinhStickBreaking()
    with pm.Model() as model:
        pm.Dirichlet("p", concentration, default_transform=transform)
    logp, rest = model.compile_logp(), concentration[:0:-1].cumsum()[::-1]
    for free in np.array([[0.3, -1, 2], [-26, 3, 0.1], [27, -25, 24]]):
        logit = 4 * np.sinh(free / 4) - np.log([3, 2, 1])
        a = concentration[:-1]
        log_beta = stats.beta.logpdf(0.5, a, rest) + (a + rest - 2) * np.log(2)
        each = log_beta - a * np.logaddexp(0, -logit) - rest * np.logaddexp(0, logit)
        expected = each.sum() + np.log(np.cosh(free / 4)).sum()
        assert logp({"p_sinhsticks__": free}) == pytest.approx(expected, rel=1e-7)
    shares = np.array([[0.1, 1e-40, 0.6, 0.3], [0.25] * 4])
    np.testing.assert_allclose(transform.backward(transform.forward(shares)).eval(), shares)


@pytest.mark.usefixtures("interpreted")
@pytest.mark.parametrize("marginalize", [True, False])
def test_predictive_sampling(marginalize):
    with PER_TOPIC.to_pymc(CORPUS, marginalize=marginalize):
        prior = pm.sample_prior_predictive(1500, random_seed=0)
        sure = prior["prior"].to_dataset().isel(draw=[0, 1])
        sure["theta"].values[:] = [[1, 0], [1, 0], [0, 1]]
        sure["phi"].values[:] = [[0, 0, 1], [0, 1, 0]]
        sure = sure[["theta", "phi"]]
        replica = pm.sample_posterior_predictive(sure, progressbar=False, random_seed=0)
    assert prior["prior"]["theta"].dims == ("chain", "draw", "document", "topic")
    assert prior["prior"]["phi"].dims == ("chain", "draw", "topic", "term")
    assert prior["prior"]["document"].values.tolist() == ["x", "empty", "y"]
    assert ("z" in prior["prior"]) != marginalize
    words = prior["prior_predictive"]["w"].isel(chain=0, token=0).values
    chance = PER_TOPIC.alpha / 1.7 @ (PER_TOPIC.beta / PER_TOPIC.beta.sum(axis=1, keepdims=True))
    assert stats.chisquare(np.bincount(words), 1500 * chance).pvalue > 1e-3
    assert replica["posterior_predictive"]["w"].values[0].tolist() == [[2, 2, 2, 1, 1]] * 2


@pytest.mark.usefixtures("interpreted")
@pytest.mark.parametrize(("n_topics", "words"), [(1, "abb"), (2, "aa")])
def test_one_topic_or_one_term(n_topics, words):
    declared = wu.LDA(n_topics).to_pymc(wu.Corpus.from_tokens([list(words)]))
    assert np.isfinite(declared.compile_logp()(declared.initial_point()))


def test_all_three_witnesses_agree_under_asymmetric_priors():
    result = wu.compare(ASYMMETRIC, TOY, **QUIET)
    assert result.to_frame()["verdict"].to_dict() == {
        "Gibbs against enumeration": "agree",
        "PyMC against enumeration": "agree",
        "PyMC against Gibbs": "agree",
    }


def test_nuts_agrees_under_sparse_priors_on_a_slice_of_a_large_corpus():
    corpus = wu.LDA(3, beta=0.5).simulate(200, 50, 300, random_seed=0).corpus
    result = wu.compare(wu.LDA(3, alpha=0.1, beta=0.1), corpus, max_tokens=9, **QUIET)
    testing.assert_passed(result)
    assert "9 of the corpus's 10,000 tokens" in result.notes[0]


def test_explicit_topics_agree():
    testing.assert_model_agrees(ASYMMETRIC, TOY, ASYMMETRIC.to_pymc(TOY, marginalize=False))


def test_the_quick_suite_catches_a_pymc_model_with_the_wrong_prior(monkeypatch):
    wrong = ASYMMETRIC.to_pymc(TOY)
    monkeypatch.setattr(wu.LDA, "to_pymc", lambda *_: wrong)
    model = wu.LDA(3, alpha=ASYMMETRIC.alpha, beta=ASYMMETRIC.beta / 2)
    result = wu.validate(model, max_tokens=1000, **QUIET)
    verdicts = result.to_frame()["verdict"]
    assert list(verdicts[verdicts != "agree"].items()) == [
        ("PyMC against enumeration, on a toy", "disagree")
    ]
    assert result.false_alarm == 0.01


@pytest.mark.usefixtures("interpreted")
def test_each_non_zero_count_is_computed_once_and_each_token_reported():
    declared = PER_TOPIC.to_pymc(CORPUS)
    (each,) = declared.logp([declared["w"]], sum=False)
    assert each.owner.inputs[0].eval(declared.initial_point(), on_unused_input="ignore").shape == (
        4,
    )
    with declared:
        prior = pm.sample_prior_predictive(2, random_seed=0)["prior"].to_dataset()
        tree = pm.compute_log_likelihood(
            xr.DataTree.from_dict({"posterior": prior}), progressbar=False
        )
    expected = (prior["theta"].values @ prior["phi"].values)[
        ..., CORPUS.token_documents(), CORPUS.terms
    ]
    np.testing.assert_allclose(tree["log_likelihood"]["w"], np.log(expected))
