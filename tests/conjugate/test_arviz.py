"""A conjugate model's DataTree in ArviZ, and counts with exposures."""

import warnings

import arviz as az
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy import integrate, stats

import wordurn as wu
from conjugate.cases import every_pair
from wordurn._cli import main

CLAIMS = {"counts": [3, 0, 12, 5], "exposure": [2, 0.5, 10, 1.5]}


@every_pair
def test_the_tree_holds_the_prior_the_data_and_each_log_likelihood(case):
    tree = case.prior.to_datatree(case.data, draws=500, chains=2, random_seed=1)
    for group, model in (("prior", case.prior), ("posterior", case.prior.update(case.data))):
        points = np.hstack([x.values.reshape(1000, -1) for x in tree[group].data_vars.values()])
        errors = np.sqrt(np.ravel(model.var()) / 1000)
        assert np.all(np.abs(points.mean(axis=0) - np.ravel(model.mean())) < 4.5 * errors)
    expected = np.transpose([case.log_likelihood(w, points) for w in case.data])
    assert_allclose(tree["log_likelihood/w"].values.reshape(1000, -1), expected)
    twin = case.prior.to_pymc(case.data)
    assert_allclose(tree["observed_data/w"], twin.rvs_to_values[twin["w"]].data)


@every_pair
def test_the_tree_holds_replicas_and_the_log_prior(case):
    tree = case.prior.to_datatree(case.data, draws=1000, chains=2, random_seed=1)
    first, data = np.asarray(case.data)[:1], tree["observed_data/w"].values
    for group, model in (("prior", case.prior), ("posterior", case.prior.update(case.data))):
        replicas = tree[f"{group}_predictive/w"].values.reshape(2000, *data.shape)[:, 0]
        if data.dtype == float:
            assert stats.kstest(replicas, model.predictive().cdf).pvalue > 1e-3
        else:
            hits = (replicas == data[0]).reshape(2000, -1).all(axis=1).sum()
            assert stats.binomtest(hits, 2000, np.exp(model.log_predictive(first))).pvalue > 1e-3
    point = [x.values[1, 7] for x in tree["posterior"].data_vars.values()]
    (log_prior,) = tree["log_prior"].data_vars.values()
    assert log_prior[1, 7] == pytest.approx(case.prior.distribution().logpdf(*point))


@pytest.mark.filterwarnings("ignore:DataTree.ds is deprecated")  # ArviZ itself uses it.
def test_arviz_checks_predictions_and_sees_a_prior_in_conflict():
    data = np.random.default_rng(0).normal(3, 1, 30)
    trees = [
        wu.NormalKnownVariance(0, sd, noise_sigma=1).to_datatree(data, random_seed=1)
        for sd in (100, 0.2)
    ]
    flat, sharp = (az.psense_summary(tree).loc["mu", "prior"] for tree in trees)
    assert flat < 0.05 < sharp
    counts = wu.GammaPoisson(2, 1).to_datatree(CLAIMS, random_seed=1)
    uniform = az.psense_summary(wu.BetaBernoulli(1, 1).to_datatree([1, 1, 0], random_seed=1))
    assert uniform.loc["p", "prior"] == 0 < uniform.loc["p", "likelihood"]
    for tree, group in (trees[0], "prior_predictive"), (counts, "posterior_predictive"):
        with warnings.catch_warnings(action="ignore"):  # ArviZ prefers a rootogram for counts.
            plot = az.plot_ppc_dist(tree, group=group, num_samples=5, backend="matplotlib")
        assert plot.viz["figure"].item().axes[0].has_data()
    pyplot.close("all")


def test_replicas_of_many_data_are_made_as_they_are_read():
    replicas = wu.BetaBernoulli(1, 1).to_datatree(np.arange(10**6) % 2)["posterior_predictive/w"]
    assert_allclose(replicas[1, 2:5, :9].values[1, 4:], replicas[1, 3, 4:9])
    assert abs(replicas[0, 0].mean() - 0.5) < 0.004


def test_a_prior_too_vague_to_simulate_from_keeps_the_other_groups():
    for prior in wu.GammaExponential(1e-3, 1e-3), wu.BetaGeometric(1e-3, 1e-3):
        groups = set(prior.to_datatree([2, 3], random_seed=1).children)
        assert {"posterior_predictive", "prior_predictive"} & groups == {"posterior_predictive"}


def test_arviz_gives_the_exact_leave_one_out_and_prefers_the_better_prior():
    flips, flat = [1] * 30 + [0] * 10, wu.BetaBernoulli(1, 1)
    models = {"flat": flat, "tails": wu.Mixture([wu.BetaBernoulli(10, 40), flat.at(0.1)])}
    trees = {name: model.to_datatree(flips, random_seed=1) for name, model in models.items()}
    exact = 30 * np.log(30 / 41) + 10 * np.log(10 / 41)
    error = trees["flat"]["log_likelihood/w"].sum("observation").std() / np.sqrt(4000)
    assert abs(az.loo(trees["flat"]).elpd - exact) < 4 * error
    assert az.compare(trees).index[0] == "flat"
    figure = az.plot_prior_posterior(trees["flat"], backend="matplotlib").viz["figure"].item()
    assert len(figure.axes[0].lines) == 2
    pyplot.close(figure)


def test_exposures_scale_each_mean():
    prior, (counts, exposure) = wu.GammaPoisson(2.5, 1.5), map(np.array, CLAIMS.values())
    assert prior.update(pd.DataFrame(CLAIMS)) == wu.GammaPoisson(22.5, 15.5)
    assert prior.mle(CLAIMS) == pytest.approx(20 / 14)

    def likelihood(rate):
        return stats.poisson.pmf(counts, rate * exposure).prod()

    evidence = integrate.quad(lambda x: stats.gamma.pdf(x, 2.5, 0, 1 / 1.5) * likelihood(x), 0, 9)
    assert prior.log_evidence(CLAIMS) == pytest.approx(np.log(evidence[0]), abs=1e-5)
    none = {"counts": [0, 0], "exposure": 3}
    assert prior.log_evidence(none) == pytest.approx(2.5 * np.log(1.5 / 7.5))
    twin = prior.at(2).to_pymc(CLAIMS).compile_logp(mode="FAST_COMPILE")({})
    assert twin == pytest.approx(np.log(likelihood(2)))
    tree = prior.at(2).to_datatree(CLAIMS, draws=1, chains=1)
    assert tree["log_likelihood/w"].sum() == pytest.approx(twin)


def test_validation_catches_a_sampler_that_drops_the_exposures():
    def sampler(model, data, *, draws, chains, random_seed):
        drawn = model.update(data["counts"]).draw(chains * draws, random_seed=random_seed)
        return {"rate": drawn.reshape(chains, draws)}

    options = {"sampler": sampler, "random_seed": 1, "progressbar": False}
    result = wu.validate(wu.GammaPoisson(2.5, 1.5), CLAIMS, **options)
    assert set(result.to_frame()["verdict"]) == {"disagree"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"counts": [1, 2], "exposure": [1, 0]}, r"exposure\[1\]"),
        ({"counts": [1, 2], "exposure": [1, 2, 3]}, "same length"),
        (pd.DataFrame({"deaths": [1], "years": [2]}), "'counts' and 'exposure'"),
    ],
)
def test_bad_exposures_are_named(data, message):
    with pytest.raises(wu.InputError, match=message):
        wu.GammaPoisson(1, 1).update(data)


def test_the_command_takes_a_column_of_exposures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(CLAIMS).to_csv("claims.csv", index=False)
    wu.GammaPoisson(21, 15).to_datatree(random_seed=1).to_netcdf("draws.nc", engine="h5netcdf")
    words = "compare claims.csv --model gamma-poisson --posterior draws.nc --seed 1 --column counts"
    command = [*words.split(), "--prior", "alpha=1 beta=1"]
    assert (main([*command, "--column", "exposure"]), main(command)) == (0, 1)
