"""The cross-check on draws from anywhere, and slices of large corpora."""

import re

import numpy as np
import pytest
import xarray as xr
from validation.planted import Planted

import wordurn as wu
from wordurn import testing
from wordurn._validation.lda.small import take_slice

MODEL = wu.LDA(2, alpha=0.5, beta=0.3)
CORPUS = wu.Corpus.from_tokens([["b", "a", "b"], [], ["c", "a"]], ids=["x", "empty", "y"])


def draws(corpus=CORPUS, bug=None, count=1000):
    return Planted(bug)(MODEL, corpus, draws=count, chains=4, random_seed=1)


def compare(posterior, corpus=CORPUS, model=MODEL, **options):
    return wu.compare(model, corpus, posterior=posterior, random_seed=0, **options)


@pytest.mark.parametrize("names", [["theta", "phi", "z"], ["theta", "phi"], ["z"]])
def test_any_sufficient_set_of_variables_is_checked(names):
    testing.assert_posterior_agrees(MODEL, CORPUS, {name: draws()[name] for name in names})
    wrong = draws(bug="token left in")
    assert compare({name: wrong[name] for name in names}).verdict == "disagree"


def test_too_few_draws_fail_an_assertion():
    with pytest.raises(AssertionError, match="too few draws"):
        testing.assert_posterior_agrees(MODEL, CORPUS, draws(count=20))
    assert not compare(draws(count=20))


def test_labels_and_names_outrank_positions():
    fit = MODEL.sample(CORPUS, draws=500, random_seed=1, cores=1, progressbar=False)
    posterior = fit.to_datatree()["posterior"].to_dataset().load()
    shuffled = posterior.sortby("term").sortby("document").transpose("term", "topic", "draw", ...)
    assert compare(shuffled).to_dict()["checks"] == compare(fit).to_dict()["checks"]
    assert compare(fit).passed
    assert compare(shuffled.drop_vars("term")).verdict == "disagree"


def test_recorded_divergences_are_inconclusive():
    variables = {"z": (("chain", "draw", "token"), draws()["z"])}
    stats = {"diverging": (("chain", "draw"), np.arange(4000).reshape(4, -1) == 5)}
    groups = {"posterior": xr.Dataset(variables), "sample_stats": xr.Dataset(stats)}
    result = compare(xr.DataTree.from_dict(groups))
    assert result.verdict == "inconclusive"
    assert "diverged in 1 of 4,000" in str(result)


def test_the_summary_gives_a_gap_that_unmixed_chains_leave_in_doubt():
    drawn = np.random.default_rng(0).normal([[0.62], [0.62], [0.62], [0.72]], 0.09, (4, 1000))
    result = wu.compare(wu.BetaBernoulli(5, 5), [1, 0], posterior={"p": drawn}, random_seed=0)
    assert result.verdict == "inconclusive"
    assert "R-hat is 1.1" in result.checks[0].reason
    assert re.match(r"The draws are too unreliable .* \d+\.\d standard errors", result.summary)


def test_beyond_enumeration_the_sampler_is_the_reference():
    corpus = MODEL.simulate(8, 6, 6, random_seed=0).corpus
    result = compare(draws(corpus), corpus)
    assert [(c.name, c.verdict) for c in result.checks] == [
        ("The given posterior against Gibbs", "agree")
    ]
    assert compare(draws(corpus, "smoothed"), corpus).verdict == "disagree"


@pytest.mark.parametrize(
    ("n_topics", "words", "prior", "verdict"),
    [
        (1, "aab", 1e-4, "agree"),
        (3, "aaa", 1e-4, "agree"),
        (2, "a", 1e4, "agree"),
        (3, "abca", 1e4, "agree"),
        (50, "abca", 1e-4, "agree"),
    ],
)
def test_degenerate_problems_get_their_verdict(n_topics, words, prior, verdict):
    model, corpus = wu.LDA(n_topics, alpha=prior, beta=prior), wu.Corpus.from_tokens([list(words)])
    fit = model.sample(corpus, draws=100, thin=50, random_seed=1, cores=1, progressbar=False)
    assert compare(fit, corpus, model).verdict == verdict


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: {"theta": d["theta"]}, "theta and phi, or z, but has theta"),
        (lambda d: d | {"phi": d["phi"].swapaxes(2, 3)}, r"shape \(2, 3\) \(topic × term\)"),
        (lambda d: d | {"z": d["z"] + 1}, "from 0 to 1"),
        (lambda d: d | {"theta": d["theta"] * np.nan}, r"theta\[0, 0, 0, 0\] is nan"),
        (lambda d: d | {"phi": d["phi"] * 2}, r"sum\(phi\) must be 1"),
        (lambda d: d | {"z": d["z"][:, :5]}, "differ in their numbers"),
        (lambda d: {"z": d["z"][:, :0]}, "no draws of z"),
        (lambda d: {"z": d["z"].astype(str)}, "z must be numbers"),
        (lambda d: {"z": d["z"][0, 0]}, "chain and draw"),
    ],
)
def test_malformed_draws_are_named(change, message):
    with pytest.raises(wu.InputError, match=message):
        compare(change(draws(count=10)))


def test_mistakes():
    with pytest.raises(wu.InputError, match="omit max_tokens"):
        compare(draws(count=10), max_tokens=3)
    with pytest.raises(wu.InputError, match=r"pymc_model must be a pm\.Model"):
        wu.compare(MODEL, CORPUS, pymc_model=MODEL)
    with pytest.raises(wu.InputError, match="must be a Corpus"):
        wu.compare(MODEL)
    with pytest.raises(wu.InputError, match="model must be an LDA"):
        wu.compare("lda", CORPUS)


@pytest.mark.parametrize("size", [2, 9, 60])
def test_a_slice_holds_real_tokens_under_their_own_priors(size):
    beta = np.linspace(0.1, 2, 300).reshape(3, 100)
    model = wu.LDA(3, beta=beta)
    corpus = model.simulate(50, [0, 40] * 25, random_seed=0).corpus
    priors = model._priors(corpus.vocabulary)
    small_model, small = take_slice(priors, corpus, size, np.random.default_rng(0))
    terms = [corpus.vocabulary.index(term) for term in small.vocabulary]
    assert small.n_tokens == size
    assert small.n_terms <= max(size // 2, 2) or size == 60
    assert (small.to_counts().toarray() <= corpus.to_counts().toarray()[small.ids][:, terms]).all()
    np.testing.assert_array_equal(small_model.beta, beta[:, terms])


def test_a_divergence_in_pymcs_last_run_gets_one_more_with_shorter_steps(monkeypatch):
    from wordurn._validation import pymc_sampling

    coin, flips, targets = wu.BetaBernoulli(1, 1), [1, 0], []

    class Scripted:
        """Its first run has not mixed, and its second diverges."""

        def __init__(self, model):
            self.methods = [type(self)]

        def sample(self, *, draws, target_accept, **_):
            targets.append(target_accept)
            p = coin.update(flips).to_datatree(draws=draws, random_seed=1).posterior["p"]
            groups = {
                "posterior": {"p": p.copy(data=np.sort(p)) if len(targets) == 1 else p},
                "sample_stats": {"diverging": p > (0.9 if len(targets) == 2 else 1)},
            }
            return xr.DataTree.from_dict({name: xr.Dataset(x) for name, x in groups.items()})

    monkeypatch.setattr(pymc_sampling, "PymcSampler", Scripted)
    assert wu.compare(coin, flips, random_seed=0, progressbar=False).passed
    assert targets == [0.9, 0.9, 0.99]
