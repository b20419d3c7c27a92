import io

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import wordurn as wu
from conjugate.cases import every_pair, vector
from wordurn import plots

COIN, FLIPS = wu.BetaBernoulli(5, 5), [1] * 12 + [0] * 8
CORNERS = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])


@pytest.fixture
def ax():
    return Figure().subplots()


def curves(ax):
    return {line.get_label(): np.array(line.get_data(), float) for line in ax.lines}


def test_the_coin_shows_its_three_curves_and_three_estimates():
    ax = plots.prior_to_posterior(COIN, FLIPS)
    pyplot.close(ax.figure)
    lines = curves(ax)
    x = lines["prior"][0]
    assert_allclose(lines["prior"][1], stats.beta(5, 5).pdf(x))
    assert_allclose(lines["posterior"][1], stats.beta(17, 13).pdf(x))
    ratio = lines["likelihood (scaled)"][1] / (x**12 * (1 - x) ** 8)
    assert_allclose(ratio, ratio[0])
    marks = [lines[name][0, 0] for name in ("ML 0.6", "MAP 0.5714", "posterior mean 0.5667")]
    assert_allclose(marks, [0.6, 16 / 28, 17 / 30])


@every_pair
def test_the_likelihood_peaks_at_the_estimate(case, ax):
    for position, element in enumerate(case.prior.summary().index):
        ax.clear()
        lines = curves(plots.prior_to_posterior(case.prior, case.data, element=element, ax=ax))
        x, likelihood = lines["likelihood (scaled)"]
        expected = vector(case.prior.mle(case.data))[position]
        assert x[likelihood.argmax()] == pytest.approx(expected, abs=np.ptp(x) / 300)
        assert np.trapezoid(lines["posterior"][1], x) == pytest.approx(1, abs=0.005)


def test_missing_estimates_are_left_out_and_atoms_are_stems(ax):
    prior = wu.Mixture([COIN.at(0.5), wu.BetaBernoulli(0.5, 0.5)], [0.25, 0.75])
    labels = set(curves(plots.prior_to_posterior(prior, [], ax=ax)))
    assert labels == {"prior", "posterior", "posterior mean 0.5"}
    masses = ax.figure.axes[1]
    assert "probability" in masses.get_ylabel()
    assert_allclose(curves(masses)["prior: mass 0.25 at 0.5"], [[0.5, 0.5], [0, 0.25]])
    assert "prior: mass 0.25 at 0.5" in [text.get_text() for text in ax.get_legend().texts]


@pytest.mark.parametrize("counts", [[3, 0, 4], [0, 0], []])
def test_a_vague_prior_is_drawn_without_a_warning(ax, counts):
    plots.prior_to_posterior(wu.GammaPoisson(0.001, 0.001), counts, ax=ax)
    ax.figure.savefig(io.BytesIO())
    if sum(counts):
        peak = stats.gamma(7.001, scale=1 / 3.001).pdf(2)
        assert peak < ax.get_ylim()[1] < 2.5 * peak


def test_beta_shapes(ax):
    x, y = curves(plots.beta_shapes([(2, 6), (0.5, 0.5)], ax=ax))["Beta(2, 6)"]
    assert_allclose(y, stats.beta(2, 6).pdf(x))


def test_the_histogram_leaves_an_atoms_share_out(ax):
    posterior = wu.Mixture([COIN.at(0.5), COIN]).update(FLIPS)
    trace = posterior.to_datatree(random_seed=1)
    heights, edges, _ = plots.against_mcmc(posterior, trace, ax=ax).patches[0].get_data()
    off_the_atom = float((trace["posterior"]["p"] != 0.5).mean())
    assert heights @ np.diff(edges) == pytest.approx(off_the_atom, abs=0.003)


def test_the_triangle_puts_the_mass_in_the_right_place(ax):
    model = wu.DirichletMultinomial({r"$\nope$": 4, "b": 2, "c": 7})
    filled = plots.dirichlet_density(model, ax=ax).collections[0]
    summit = [path.vertices for path in filled.get_paths() if len(path.vertices)][-1]
    assert_allclose(summit.mean(axis=0), model.mode() @ CORNERS, atol=0.02)
    dots = plots.dirichlet_draws(model, draws=50, random_seed=1, ax=ax).collections[-1]
    assert_allclose(dots.get_offsets(), model.draw(50, random_seed=1) @ CORNERS)
    ax.figure.savefig(io.BytesIO())  # Read as mathematics, the first label would raise.


def test_mistakes_name_their_cause(ax):
    with pytest.raises(wu.InputError, match="3 categories"):
        plots.dirichlet_density(wu.DirichletMultinomial([1, 1]), ax=ax)
    with pytest.raises(wu.InputError, match="not 'q'"):
        plots.prior_to_posterior(COIN, FLIPS, element="q", ax=ax)
    with pytest.raises(wu.InputError, match="conjugate model"):
        plots.prior_to_posterior("coin", FLIPS, ax=ax)
