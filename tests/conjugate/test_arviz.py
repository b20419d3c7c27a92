"""A conjugate model's DataTree in ArviZ, and counts with exposures."""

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
