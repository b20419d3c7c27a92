"""Choosing the number of topics, and learning the priors, on corpora whose truth is known."""

from functools import cache

import numpy as np
import pytest
from matplotlib.figure import Figure
from pandas.testing import assert_frame_equal
from prediction import known
from scipy import special

import wordurn as wu

SHORT = {"draws": 10, "tune": 150, "thin": 2} | known.QUIET
TINY = {"draws": 2, "tune": 20, "thin": 1, "chains": 3, "progressbar": False}


@cache
def search(true, seed):
    corpus = wu.LDA(true, beta=0.01).simulate(400, 50, 400, random_seed=seed).corpus
    candidates = [true - 2, true - 1, true, true + 1, true + 2, 2 * true + 1]
    return wu.select_topics(corpus, candidates, random_seed=seed, **SHORT)


@pytest.mark.parametrize(("true", "seed"), [(3, 0), (5, 1), (8, 2)])
def test_selection_finds_the_true_number(true, seed):
    result = search(true, seed)
    assert result.n_topics == true
    assert result.model == wu.LDA(true)
    assert result.table.loc[true, "recurring"] == true
    assert result.interpretable_n_topics == result.table.loc[true, "reliable"] == true
    assert result.table.loc[true, "coherence"] > result.table["coherence"].iloc[-1]
    assert result.table.loc[true, "stability"] > result.table["stability"].iloc[-1]


def test_perplexity_improves_as_topics_are_added_up_to_the_truth():
    table = search(8, 2).table.loc[:8]
    assert table["perplexity"].is_monotonic_decreasing
    assert (table["difference"] > 2 * table["difference_se"]).iloc[:2].all()


def test_the_paired_error_matches_a_bootstrap_over_documents():
    from wordurn._models.lda.selection import _Score, _tabulate

    corpus, new = known.simulation().corpus[:300], known.new()
    scores = [
        wu.LDA(count).sample(corpus, random_seed=1, **SHORT).perplexity(new) for count in (3, 4)
    ]
    table = _tabulate([_Score(score, np.ones(2), 0) for score in scores])
    chosen = np.random.default_rng(0).integers(400, size=(2000, 400))
    three, four = (
        np.exp(-score.documents["log_probability"].to_numpy()[chosen].mean(axis=1) / 20)
        for score in scores
    )
    tolerance = 4 / np.sqrt(2 * 2000)
    assert table.loc[0, "difference_se"] == pytest.approx(np.std(three - four), rel=tolerance)
    assert table.loc[0, "perplexity_se"] == pytest.approx(np.std(three), rel=tolerance)
    assert table.loc[1, "difference_se"] == 0


def test_workers_and_other_candidates_do_not_change_a_score(dask_client):
    corpus = known.new(100)
    local = wu.select_topics(corpus, [4, 2, 3], cores=1, random_seed=1, **TINY)
    remote = wu.select_topics(corpus, range(2, 5), client=dask_client, random_seed=1, **TINY)
    assert_frame_equal(remote.table, local.table, check_exact=True)
    fewer = wu.select_topics(corpus, [2, wu.LDA(4)], cores=2, random_seed=1, **TINY)
    assert fewer.table["perplexity"].equals(local.table["perplexity"].loc[[2, 4]])
    assert len(local.held_out) == 20
    assert local.held_out.isin(corpus.ids).all()


def test_a_choice_at_the_edge_is_flagged_and_one_chain_has_no_stability():
    result = wu.select_topics(known.new(100), [1, 2], random_seed=1, **TINY | {"chains": 1})
    assert "largest candidate" in repr(result)
    assert "candidate" not in repr(search(3, 0))
    assert result.table["stability"].isna().all()
    assert result.interpretable_n_topics is None
    assert "needs at least 4 chains" in repr(result)
    assert len(result.plot(ax=Figure().subplots()).figure.axes) == 1


def test_the_plot_shows_the_table():
    result = search(3, 0)
    left, right = result.plot(ax=Figure().subplots()).figure.axes
    for ax, value, error in ((left, "perplexity", "difference"), (right, "stability", "stability")):
        line, _, (bars,) = ax.containers[0]
        np.testing.assert_allclose(line.get_xydata(), result.table[value].reset_index())
        heights = np.ptp(np.array(bars.get_segments())[:, :, 1], axis=1)
        np.testing.assert_allclose(heights, 4 * result.table[f"{error}_se"], atol=1e-12)


@pytest.mark.parametrize(
    ("candidates", "options", "message"),
    [
        (10, {}, "a list such as"),
        ([10], {}, "from 2 to"),
        (range(1, 10**12), {}, "from 2 to"),
        ([2, 2.5], {}, "not 2.5"),
        ([0, 2], {}, "at least 1"),
        ([2, wu.LDA(2, alpha=1)], {}, "Two candidates have 2"),
        ([2, 3], {"held_out": 20}, "held_out must lie"),
        ([2, 3], {"held_out": 0.01}, "takes 0 of the 10 documents"),
    ],
)
def test_mistakes_are_named(candidates, options, message):
    with pytest.raises(wu.InputError, match=message):
        wu.select_topics(known.new(10), candidates, **options)


@pytest.mark.parametrize("sampled", [False, True], ids=["fixed point", "hyperprior"])
def test_learned_priors_are_near_the_true_ones(sampled):
    alpha, beta = np.array([0.8, 0.4, 0.2, 0.1, 0.05]), 0.05
    truth = wu.LDA(5, alpha=alpha, beta=beta).simulate(600, 60, 500, random_seed=0)
    hyperpriors = {"alpha_hyperprior": (1, 1), "beta_hyperprior": (1, 1)} if sampled else {}
    fit = wu.LDA(5, alpha=0.1, beta=0.01, **hyperpriors).sample(
        truth.corpus, draws=20, tune=400, optimize_priors=not sampled, random_seed=0, **known.QUIET
    )
    match = (np.sqrt(fit.phi.to_numpy()) @ np.sqrt(truth.phi.to_numpy()).T).argmax(axis=0)
    assert sorted(match) == list(range(5))

    # The yardstick is the standard error that would remain if z were known.
    documents, terms = np.zeros((600, 5)), np.zeros((5, 500))
    np.add.at(documents, (truth.corpus.token_documents(), truth.z), 1)
    np.add.at(terms, (truth.z, truth.corpus.terms), 1)

    def curvature(prior, counts):
        return special.polygamma(1, prior) - special.polygamma(1, prior + counts)

    information = np.diag(curvature(alpha, documents).sum(axis=0))
    information -= 600 * curvature(alpha.sum(), 60)
    alpha_errors = np.sqrt(np.diag(np.linalg.inv(information)))
    totals = 500**2 * curvature(500 * beta, terms.sum(axis=1)).sum()
    beta_error = (curvature(beta, terms).sum() - totals) ** -0.5
    assert np.abs((fit.alpha.to_numpy()[match] - alpha) / alpha_errors).max() < 4
    assert abs(fit.beta - beta) < 4 * beta_error
    assert max(*alpha_errors / alpha, beta_error / beta) < 0.12
