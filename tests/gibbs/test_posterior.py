"""Packed counts, alignment, true draws and the DataTree."""

import numpy as np
import pytest
import xarray as xr
from gibbs import oracle
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

import wordurn as wu
from wordurn._core import trees
from wordurn._core.arrays import frozen_bytes
from wordurn._engine import packing
from wordurn._posterior import tables

MODEL = wu.LDA(3, alpha=0.2, beta=0.1)
TRUTH = MODEL.simulate(40, 50, 30, random_seed=1)


@pytest.fixture(scope="module")
def fit():
    return oracle.sample(MODEL, TRUTH.corpus, tune=200, draws=50)


@given(
    arrays(
        np.int64,
        array_shapes(min_dims=2, max_dims=2, max_side=200),
        elements=st.integers(0, 300) | st.just(2**31 - 1),
        fill=st.just(0),
    )
)
def test_packed_counts_round_trip_within_their_bound(table):
    out, ends = np.zeros(12 * table.size, np.uint8), np.zeros(2, np.int64)
    packing._pack_flat(table.reshape(1, -1), out, ends)
    assert ends[1] <= packing.most_packed_bytes(table.sum(), table.size)
    cells = packing.unpack_cells(frozen_bytes(out[: ends[1]]), *table.shape)
    np.testing.assert_array_equal(cells, [*np.nonzero(table), table[table > 0]])


def test_theta_and_phi_are_draws_given_the_aligned_assignments(fit):
    drawn = fit.to_datatree()["posterior"]
    n_dk, n_kw = oracle.counts(TRUTH.corpus, drawn["z"].to_numpy(), 3)
    for name, shapes in ("theta", n_dk + 0.2), ("phi", n_kw + 0.1):
        first, rest = shapes[..., 0], shapes[..., 1:].sum(axis=-1)
        ranks = stats.beta.cdf(drawn[name][..., 0], first, rest)
        assert stats.kstest(ranks.ravel(), "uniform").pvalue > 1e-4
        smoothed_ranks = stats.beta.cdf(first / (first + rest), first, rest)
        assert stats.kstest(smoothed_ranks.ravel(), "uniform").pvalue < 1e-4


def test_point_estimates_are_averages_of_conditional_means(fit):
    assert fit._posterior.alignment.pooled.all()
    n_dk, n_kw = oracle.counts(TRUTH.corpus, fit.to_datatree()["posterior/z"].to_numpy(), 3)
    for mean, shapes in (fit.theta, n_dk + 0.2), (fit.phi, n_kw + 0.1):
        np.testing.assert_allclose(mean, (shapes / shapes.sum(-1, keepdims=True)).mean(axis=(0, 1)))


def test_chains_are_aligned_and_topics_come_largest_first(fit):
    def spread_between_chains(aligned):
        theta = fit.to_datatree(aligned=aligned)["posterior/theta"]
        return float(theta.mean("draw").std("chain").mean())

    assert spread_between_chains(True) < 0.02 < 0.1 < spread_between_chains(False)
    assert fit.theta.sum().is_monotonic_decreasing


def test_labels_that_switch_within_a_chain_are_aligned():
    corpus = oracle.corpus_of([[0, 0, 0], [1, 1, 1]], 2)
    fit = oracle.sample(wu.LDA(2, alpha=0.3, beta=0.3), corpus, chains=1, draws=4000, thin=5)
    assert 0.4 < oracle.raw_z(fit)[..., 0].mean() < 0.6
    assert fit.phi["0"].max() > 0.75


def test_topics_with_different_priors_never_swap():
    fit = oracle.sample(wu.LDA(3, alpha=[0.2, 0.2, 0.21], beta=0.01), TRUTH.corpus, tune=200)
    aligned, raw = fit.to_datatree()["posterior/z"].to_numpy(), oracle.raw_z(fit)
    np.testing.assert_array_equal(aligned == 2, raw == 2)
    assert (aligned != raw).any()
    alignment = fit._posterior.alignment
    assert alignment.recurs.sum() > alignment.pooled.sum()


def test_a_topic_is_not_averaged_with_a_different_one():
    """Three themes and two topics: two chains keep theme 0 apart, and the third keeps theme 2."""
    themes = [[0] * 50, [1] * 20, [2] * 60]
    start = [np.repeat(labels, [50, 20, 60]) for labels in ([0, 1, 1], [1, 0, 0], [0, 1, 0])]
    corpus, model = oracle.corpus_of(themes, 3), wu.LDA(2, alpha=1e-3, beta=1e-3)
    fit = oracle.sample(model, corpus, chains=3, tune=0, initvals=start)
    assert fit._posterior.alignment.pooled.sum(axis=1).tolist() == [2, 2, 0]
    np.testing.assert_allclose(fit.phi, [[0, 0.25, 0.75], [1, 0, 0]], atol=1e-3)


def test_lazy_variables_equal_eager_ones(fit, monkeypatch):
    eager = fit.to_datatree(log_likelihood=True)
    monkeypatch.setattr(trees, "_EAGER_CELLS", 0)
    monkeypatch.setattr(tables, "_BLOCK_CELLS", 2000)
    part = {"chain": [5, 1], "draw": slice(3, 40, 7), "topic": 2, "document": [9, 9, 0], "term": -1}
    part |= {"token": slice(None, None, -50)}
    for group in "posterior", "log_likelihood":
        on_demand = fit.to_datatree(log_likelihood=True)[group].to_dataset()
        assert not any(variable.variable._in_memory for variable in on_demand.data_vars.values())
        for selection in part, {"draw": []}, {}:
            whole = eager[group].to_dataset()
            pair = (each.isel(selection, missing_dims="ignore") for each in (on_demand, whole))
            xr.testing.assert_identical(*pair)


def test_log_likelihood_uses_the_posterior_groups_draws(fit):
    tree, corpus = fit.to_datatree(log_likelihood=True), TRUTH.corpus
    mixed = tree["posterior/theta"].to_numpy() @ tree["posterior/phi"].to_numpy()
    expected = np.log(mixed[..., corpus.token_documents(), corpus.terms])
    np.testing.assert_allclose(tree["log_likelihood/w"], expected)
    np.testing.assert_array_equal(tree["observed_data/w"], corpus.terms)


@pytest.mark.filterwarnings("ignore:Dataset.to_array is deprecated")  # Inside plot_rank.
def test_arviz_reads_the_tree_unchanged(fit, monkeypatch, tmp_path):
    import arviz as az
    import matplotlib.pyplot as plt

    monkeypatch.setattr(trees, "_EAGER_CELLS", 0)
    tree = fit.to_datatree(var_names=["theta", "phi"])
    assert tree["posterior/theta"].dims == ("chain", "draw", "document", "topic")
    assert tree["posterior/phi"].dims == ("chain", "draw", "topic", "term")
    assert len(az.summary(tree)) == 40 * 3 + 3 * 30
    assert float(az.rhat(tree)["theta"].median()) < 1.1
    assert float(az.ess(tree)["phi"].median()) > 50
    for plot in az.plot_trace, az.plot_rank:
        drawn = plot(tree, var_names="theta", coords={"document": [0]})
        assert len(drawn.viz["figure"].item().axes) >= 3
    plt.close("all")
    tree.to_netcdf(tmp_path / "draws.nc")
    with az.from_netcdf(tmp_path / "draws.nc") as saved:
        assert saved["posterior/phi"].equals(tree["posterior/phi"])


def test_ids_and_metadata_label_the_tree():
    metadata = {"year": [1990, 2000], "topic": ["a", None]}
    corpus = wu.Corpus.from_tokens([["x"], ["y", "x"]], ids=["p", "q"], metadata=metadata)
    tree = oracle.sample(MODEL, corpus).to_datatree()
    assert tree["posterior/theta"].document.values.tolist() == ["p", "q"]
    assert tree["constant_data/year"].sel(document="q") == 2000
    assert tree["constant_data/topic_"].values.tolist() == ["a", ""]


def test_missing_variables_are_explained():
    fit = oracle.sample(MODEL, TRUTH.corpus, store_assignments=False)
    with pytest.raises(wu.InputError, match="store_assignments=True"):
        fit.to_datatree(var_names=["z"])
    with pytest.raises(wu.InputError, match=r"'theta', 'phi'.*not 'eta'"):
        fit.to_datatree(var_names=["eta"])
