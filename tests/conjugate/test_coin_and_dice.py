"""Worked answers, and what is particular to the Beta and the Dirichlet."""

import subprocess
import sys
from collections import Counter
from math import comb, log

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

import wordurn as wu

FLIPS = [1] * 12 + [0] * 8


def test_twelve_heads_and_eight_tails():
    prior = wu.BetaBernoulli(alpha=5, beta=5)
    posterior = prior.update(FLIPS)
    assert posterior == wu.BetaBernoulli(17, 13)
    assert_allclose([prior.mle(FLIPS), prior.map(FLIPS), posterior.mean()], [0.6, 16 / 28, 17 / 30])
    assert round(posterior.var(), 4) == 0.0079
    assert_allclose(posterior.interval(0.9), stats.beta(17, 13).interval(0.9))
    assert_allclose(posterior.predictive(trials=10).pmf(7), stats.betabinom(10, 17, 13).pmf(7))


@pytest.mark.parametrize(
    "flips",
    [np.array(FLIPS, bool), pd.Series(FLIPS), pd.DataFrame({"flip": FLIPS}), tuple(FLIPS)],
)
def test_flips_in_any_container(flips):
    assert wu.BetaBernoulli(5, 5).update(flips) == wu.BetaBernoulli(17, 13)


def test_sequence_and_counts_differ_by_the_coefficient():
    counts = -log(21)  # Under a flat prior, every number of heads is as likely.
    sequence = counts - log(comb(20, 12))
    for model, data, default in [
        (wu.BetaBernoulli(1, 1), FLIPS, sequence),
        (wu.DirichletCategorical([1, 1]), FLIPS, sequence),
        (wu.BetaBinomial(1, 1), (12, 20), counts),
        (wu.DirichletMultinomial([1, 1]), [12, 8], counts),
    ]:
        assert_allclose(model.log_evidence(data), default)
        assert_allclose(model.log_evidence(data, of="counts"), counts)
        assert_allclose(model.log_predictive(data, of="sequence"), sequence)
    with pytest.raises(wu.InputError, match=r"GammaExponential.*'sequence', not 'counts'"):
        wu.GammaExponential(1, 1).log_evidence([1], of="counts")


def test_the_shortest_interval_of_a_falling_density_starts_at_zero():
    assert_allclose(wu.BetaBernoulli(1, 3).interval(0.9, kind="hdi"), (0, 1 - 0.1 ** (1 / 3)))


@pytest.mark.parametrize(
    ("prior", "data", "message"),
    [
        (wu.BetaBernoulli(0.5, 0.5), [1, 1], "beta is 0.5, below 1.*p nears 1"),
        (wu.BetaBernoulli(1, 1), [], "not unique"),
        (wu.DirichletMultinomial(0.1), {"a": 3, "b": 0}, "category 'b' is 0.1, below 1"),
        (wu.GammaPoisson(0.5, 1), [0, 0], "alpha is 0.5, below 1"),
    ],
)
def test_a_map_that_does_not_exist(prior, data, message):
    with pytest.raises(wu.InputError, match=message):
        prior.map(data)


def test_a_map_on_the_boundary():
    assert wu.BetaBernoulli(1, 1).map([1, 1]) == 1
    assert_allclose(wu.DirichletMultinomial(1).map([3, 0, 1]), [0.75, 0, 0.25])


@pytest.mark.parametrize(
    ("prior", "data", "message"),
    [
        (wu.NormalInverseGamma(0, 1, 1, 1), [0.1, 0.1, 0.1], "do not vary"),
        (wu.GammaExponential(1, 1), [0, 0], "infinite"),
        (wu.DirichletMultinomial(1), [0, 0], "no trials"),
    ],
)
def test_an_mle_that_does_not_exist(prior, data, message):
    with pytest.raises(wu.InputError, match=message):
        prior.mle(data)


def test_binomial_data_are_never_guessed():
    prior, expected = wu.BetaBinomial(1, 1), wu.BetaBinomial(4, 28)
    assert prior.update([(1, 10), (2, 20)]) == expected
    assert prior.update(pd.DataFrame({"trials": [10, 20], "successes": [1, 2]})) == expected
    assert prior.update({"successes": [1, 2], "trials": 15}) == expected
    with pytest.raises(wu.InputError, match="two rows or two columns"):
        prior.update(([1, 2], [10, 20]))
    with pytest.raises(wu.InputError, match="has the shape"):
        prior.update([1, 0, 1])
    with pytest.raises(wu.InputError, match="failures"):
        prior.update(pd.DataFrame({"successes": [1, 2], "failures": [9, 18]}))


def test_the_unigram_model_matches_terms_by_name():
    corpus = wu.Corpus.from_tokens([["sea", "sky", "sea"], [], ["sun", "sea"]])
    for family in (wu.DirichletMultinomial, wu.DirichletCategorical):
        posterior = family(0.5).update(corpus)
        assert posterior.mean().to_dict() == pytest.approx(
            {"sea": 3.5 / 6.5, "sky": 1.5 / 6.5, "sun": 1.5 / 6.5}
        )
        new = wu.Corpus.from_tokens([["sun", "sea"]])
        assert_allclose(posterior.log_predictive(new, of="sequence"), log(1.5 / 6.5 * 3.5 / 7.5))
        assert posterior.interval()[0].index.tolist() == list(corpus.vocabulary)
        with pytest.raises(wu.InputError, match="'moon'"):
            posterior.log_predictive(wu.Corpus.from_tokens([["sea", "moon"]]))


def test_labelled_counts_in_any_order_and_form():
    prior = wu.DirichletMultinomial({"a": 1, "b": 2, "c": 3})
    expected = wu.DirichletMultinomial([3, 2, 4], categories=list("abc"))
    for counts in (
        Counter("caa"),
        pd.Series(list("caa")).value_counts(),
        pd.DataFrame({"c": [1, 0], "a": [1, 1], "unused": [0, 0]}),
        {"c": [1, 0], "a": [1, 1]},
        [2, 0, 1],
    ):
        assert prior.update(counts) == expected
    rolls = pd.Series([2, 2, 0]).value_counts()
    assert_allclose(wu.DirichletMultinomial([1, 2, 3]).update(rolls).alpha, [2, 2, 5])


def test_a_dies_faces_can_be_its_labels():
    die = wu.DirichletCategorical(1, categories=range(1, 7)).update([6, 6, 1])
    assert die.mean()[6] == pytest.approx(3 / 9)
    assert set(die.simulate(200, random_seed=1).data) <= set(range(1, 7))
    with pytest.raises(wu.InputError, match=r"data\[0\] is 6.*0 to 5"):
        wu.DirichletCategorical(1, categories=6).update([6])
    colours = pd.Series(["red"], dtype=pd.CategoricalDtype(["blue", "red"]))
    assert_allclose(wu.DirichletCategorical(1).update(colours).alpha, [1, 2])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: wu.DirichletMultinomial([1, 2, 3]).update([1, 2]), r"3 categories.*\(2,\)"),
        (lambda: wu.DirichletMultinomial([1, 2]).update({"a": 1, "b": 1, "c": 1}), "3 categories"),
        (lambda: wu.DirichletMultinomial([1, 2]).update(Counter("bba")), "no fixed order"),
        (lambda: wu.DirichletMultinomial(1).update({"a": [1, 2], "b": [3]}), "mapping"),
        (lambda: wu.DirichletMultinomial([1]), "at least 2"),
        (lambda: wu.DirichletMultinomial([1, 0]), r"alpha\[1\] is 0"),
        (lambda: wu.DirichletMultinomial(1, categories=["a", "a"]), "'a' appears more than once"),
        (lambda: wu.DirichletMultinomial(1).mean(), "categories are not known"),
        (lambda: wu.DirichletCategorical(1).update(["a", "b"]), "categories are not known"),
        (lambda: wu.DirichletMultinomial(1).update(sparse.eye_array(2)), "from_counts"),
        (lambda: wu.DirichletMultinomial(1).at([0.5, 0.6]), "sums to 1.1"),
        (lambda: wu.DirichletMultinomial(1, categories=10**6).draw(10**9), "of memory"),
        (lambda: wu.BetaBernoulli.from_mean(1, 10), "No prior has this mean"),
        (lambda: wu.BetaBernoulli(1, 1).interval(90), "between 0 and 1"),
        (lambda: wu.BetaBernoulli(1, 1).update(np.ma.array([1, 0], mask=[0, 1])), "masked"),
        (lambda: wu.GammaPoisson(1, 1).predictive(trials=3), "takes no trials"),
    ],
)
def test_mistakes_name_their_cause(mistake, message):
    with pytest.raises(wu.InputError, match=message):
        mistake()


def test_a_model_keeps_its_own_alpha():
    alpha = np.ones(3)
    model = wu.DirichletMultinomial(alpha)
    alpha[0] = 9
    assert model.alpha[0] == 1
    with pytest.raises(ValueError, match="read-only"):
        model.alpha[0] = 9


def test_draws_for_arviz_are_labelled_and_repeatable():
    model = wu.DirichletMultinomial({"a": 1, "b": 2})
    p = model.to_datatree(draws=5, chains=2, random_seed=1)["posterior"]["p"]
    assert dict(p.sizes) == {"chain": 2, "draw": 5, "category": 2}
    assert p["category"].values.tolist() == ["a", "b"]
    assert_allclose(p.values.reshape(10, 2), model.draw(10, random_seed=1))


def test_printing_is_short_and_keeps_labels_as_text():
    assert str(wu.BetaBernoulli(17, 13)).splitlines() == [
        "BetaBernoulli(alpha=17, beta=13)",
        "     mean     sd      5%     95%",
        "p  0.5667  0.089  0.4175  0.7107",
    ]
    assert str(wu.DirichletMultinomial(0.1)) == "DirichletMultinomial(alpha=0.1)"
    labels = ["<script>", "\x1b[31m", *map(str, range(5000))]
    model = wu.DirichletMultinomial(1, categories=labels).update({"<script>": 9, "\x1b[31m": 5})
    assert "\x1b" not in str(model)
    assert len(str(model)) < 1200
    assert "of 5,002 categories" in str(model)
    assert "<script>" not in model._repr_html_()
    assert "<th>&lt;script&gt;</th>" in model._repr_html_()


def test_a_closed_form_loads_neither_pymc_nor_matplotlib():
    program = """
import sys, wordurn as wu
models = [getattr(wu, name) for name in wu.__all__ if name.startswith(("Beta", "Gamma", "Normal"))]
coin = wu.Mixture([wu.BetaBernoulli(5, 5), wu.BetaBernoulli(1, 1).at(0.5)]).update([1, 0, 1])
print(coin, coin.predictive().pmf(1), coin.log_evidence([1]), coin.to_datatree())
print(wu.DirichletMultinomial(1).update(wu.Corpus.from_tokens([["a", "b"]])))
print(wu.Hierarchical(wu.BetaBinomial).maximize_evidence([(1, 20), (15, 20), (8, 20)]))
sys.exit(sorted({"pymc", "pytensor", "matplotlib", "numba"} & set(sys.modules)) or None)
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
