"""How a run behaves: seeds, options, extremes, interruption and memory."""

import signal
import tracemalloc

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from collapse.oracle import declare, quick
from scipy import special

import wordurn as wu


@pytest.fixture(scope="module")
def model():
    return declare("author_topic")([0, 0, 1, 2], [0, 1, 0, 2], [[1, 1], [1, 0], [0, 1]], 2, 3)


def test_draws_depend_on_the_seed_alone(model, before_each_round):
    first = quick(model, chains=3, thin=4).posterior.to_dataset()
    xr.testing.assert_equal(quick(model, chains=3, thin=4, cores=2).posterior.to_dataset(), first)
    fewer = quick(model, chains=2, thin=4, var_names=["phi"]).posterior.to_dataset()
    xr.testing.assert_equal(fewer, first[["phi"]].isel(chain=slice(2)))
    before_each_round(lambda sweep: None)
    xr.testing.assert_equal(quick(model, chains=3, thin=4).posterior.to_dataset(), first)
    assert not np.array_equal(
        quick(model, chains=3, thin=4, random_seed=2).posterior["z"], first["z"]
    )
    assert not np.array_equal(first["z"][0], first["z"][1])


def test_an_unseeded_run_records_its_seed(model):
    first = quick(model, random_seed=None)
    again = quick(model, random_seed=first.attrs["random_seed"])
    np.testing.assert_array_equal(first.posterior["theta"], again.posterior["theta"])


def test_tune_and_thin_select_sweeps(model):
    every = quick(model, tune=0, draws=20).posterior["z"]
    np.testing.assert_array_equal(
        quick(model, tune=5, draws=5, thin=3).posterior["z"], every[:, 7::3]
    )


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"draws": 0}, "draws must be at least 1"),
        ({"thin": 1.5}, "thin must be a whole number"),
        ({"var_names": ["w"]}, "var_names must be one of 'theta', 'phi', 'x', 'z', not 'w'"),
        ({"draws": 10**12}, "needs about .* GB .* Leaving phi out of var_names"),
    ],
)
def test_bad_options_are_refused(model, option, message):
    with pytest.raises(wu.InputError, match=message):
        quick(model, **option)


def test_the_result_survives_netcdf(model, tmp_path):
    result = quick(model)
    result.to_netcdf(tmp_path / "result.nc", engine="h5netcdf")
    with xr.open_datatree(tmp_path / "result.nc", engine="h5netcdf") as saved:
        xr.testing.assert_equal(saved, result)


def test_progress_goes_to_standard_error(model, capsys):
    wu.collapse(model).sample(draws=5, tune=5, chains=2, cores=1)
    captured = capsys.readouterr()
    assert "10/10" in captured.err
    assert not captured.out


@pytest.mark.parametrize(
    ("calls", "message", "draws"), [(2, "before the first", 1), (7, "holds 3 of", 3)]
)
def test_ctrl_c_returns_the_draws_so_far(model, before_each_round, calls, message, draws):
    whole = quick(model, tune=4, chains=1)
    before_each_round(lambda sweep: sweep == calls - 1 and signal.raise_signal(signal.SIGINT))
    with pytest.warns(wu.WordurnWarning, match=message):
        result = quick(model, tune=4, chains=1)
    assert result.posterior.sizes["draw"] == draws
    if draws > 1:
        np.testing.assert_array_equal(result.posterior["phi"], whole.posterior["phi"][:, :draws])


def test_a_row_for_each_token_is_never_built():
    tokens, terms = 20_000, 5000
    document = np.arange(tokens) % 10
    with pm.Model() as model:
        phi = pm.Dirichlet("phi", np.ones(terms), shape=(terms // 50, terms))
        x = pm.Categorical("x", pm.Data("share", np.eye(terms // 50))[document])
        pm.Categorical("w", pm.Deterministic("p", phi[x]), observed=document)
    quick(model, draws=1, tune=0, var_names="x")
    tracemalloc.start()
    with pytest.raises(wu.InputError, match=r"Leaving p out of var_names saves 1,600,000\.0 GB"):
        quick(model, draws=10**6)
    quick(model, draws=1, tune=0, var_names="x")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.05 * 8 * tokens * terms


@pytest.mark.parametrize("beta", [0.5, 1e-250])
@pytest.mark.parametrize("order", [[0, 1], [1, 0]], ids=["runs", "general"])
def test_long_documents_and_tiny_priors_do_not_underflow(beta, order):
    """Half way through the document, one class trails by a factor far beyond a float's range."""
    counts = np.array([[2000, 3], [3, 2001]])
    known = np.repeat([0, 0, 1, 1], counts.ravel()), np.repeat([0, 1, 0, 1], counts.ravel())
    with pm.Model() as model:
        phi = pm.Dirichlet("phi", np.full(2, beta), shape=(2, 2))
        pm.Categorical("known", phi[known[0]], observed=known[1])
        z = pm.Bernoulli("z", 0.3)
        pm.Categorical("w", phi[order][z], observed=np.repeat([0, 1], 600))
    gain = special.betaln(*(counts + 600 + beta).T) - special.betaln(*(counts + beta).T)
    exact = special.softmax(gain[order] + np.log([0.7, 0.3]))[1]
    drawn = quick(model, draws=1000).posterior["z"]
    assert 0.1 < exact < 0.9
    assert abs(drawn.mean() - exact) < 4 * np.sqrt(exact * (1 - exact) / drawn.size)


def test_tiny_concentrations_give_finite_draws():
    model = declare("background_words")([0, 0, 1], [0, 1, 0], 2, 4, alpha=1e-200, beta=1e-200)
    result = quick(model)
    assert np.isfinite(result.sample_stats["lp"]).all()
    assert np.isfinite(np.log(result.posterior["phi"])).all()
    np.testing.assert_allclose(result.posterior["phi"].sum("term"), 1)


def test_printing_shows_what_was_collapsed_and_each_conditional(model):
    assert repr(wu.collapse(model)).splitlines()[:15] == [
        "Integrated out:",
        "  theta ~ Dirichlet (author: 2, topic: 2)",
        "  phi ~ Dirichlet (topic: 2, term: 3)",
        "Sampled, on the general kernel:",
        "  x ~ Categorical (4)",
        "  z ~ Categorical (4)",
        "Full conditionals:",
        "  P(x = k | rest)",
        "    ∝ share[document, k]",
        "    × (n_theta[k, z] + a_theta[k, z]) / (n_theta[k, ·] + a_theta[k, ·])",
        "  P(z = k | rest)",
        "    ∝ (n_theta[x, k] + a_theta[x, k])",
        "    × (n_phi[k, w] + a_phi[k, w]) / (n_phi[k, ·] + a_phi[k, ·])",
        "  theta | rest ~ Dirichlet(n_theta + a_theta)",
        "  phi | rest ~ Dirichlet(n_phi + a_phi)",
    ]


def test_printing_shows_rising_factorials_and_switches():
    text = repr(
        wu.collapse(declare("semi_supervised_naive_bayes")([0, 1, 1], [0, 0, 1], [0, -1], 2, 2))
    )
    assert "∝ (n_share[k] + a_share[k])" in text
    assert "∏_v rise(n_phi[k, v] + a_phi[k, v], m_w[v])" in text
    text = repr(wu.collapse(declare("background_words")([0, 0], [0, 1], 2, 2)))
    assert "if s else (n_phi[k, w] + a_phi[k, w])" in text
    assert "if k else (n_phi[z, w] + a_phi[z, w])" in text
