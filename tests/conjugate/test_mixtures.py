import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import wordurn as wu
from conjugate.cases import assert_within_error, every_pair, log_likelihood, quadrature, vector

FLAT = wu.BetaBernoulli(1, 1)
FAIR = FLAT.at(0.5)


def sharper(case):
    """A second prior with the same likelihood, and its log density."""

    def log_density(points):
        update = log_likelihood(case, case.more * 3, points) + case.log_prior(points)
        return update - case.prior.log_evidence(case.more * 3)

    return case.prior.update(case.more * 3), log_density


@every_pair
def test_a_mixture_with_a_point_mass_matches_numerical_integration(case):
    other, log_density = sharper(case)
    prior = wu.Mixture([case.prior, other, case.prior.at(case.value)], [0.2, 0.3, 0.5])
    grid, weights = quadrature(case)
    points = np.vstack([grid, grid, vector(case.value)])
    densities = [0.2 * np.exp(case.log_prior(grid)), 0.3 * np.exp(log_density(grid))]
    joint = np.append(weights * densities, 0.5) * np.exp(log_likelihood(case, case.data, points))
    shares, posterior = joint / joint.sum(), prior.update(case.data)
    mean = shares @ points
    assert_allclose(prior.log_evidence(case.data), np.log(joint.sum()), rtol=1e-8)
    assert_allclose(
        posterior.weights, np.add.reduceat(shares, [0, len(grid), -1 % len(shares)]), 1e-7
    )
    assert_allclose(vector(posterior.mean()), mean, rtol=1e-7)
    assert_allclose(vector(posterior.var()), shares @ (points - mean) ** 2, rtol=1e-6)
    expected = shares @ np.exp(log_likelihood(case, case.more, points))
    assert_allclose(posterior.log_predictive(case.more), np.log(expected), rtol=1e-7)
    assert_allclose(prior.update(case.data[:1]).update(case.data[1:]).weights, posterior.weights)
    assert_within_error(posterior.draw(20_000, random_seed=1).reshape(20_000, -1), mean)


@every_pair
def test_the_mode_of_a_mixture_beats_every_point_of_a_grid(case):
    other, log_density = sharper(case)
    mode = vector(wu.Mixture([case.prior, other], [0.7, 0.3]).map(case.data))

    def height(points):
        prior = np.logaddexp(
            np.log(0.7) + case.log_prior(points), np.log(0.3) + log_density(points)
        )
        return prior + log_likelihood(case, case.data, points)

    steps = np.diff(np.eye(3), axis=0) if len(mode) == 3 else np.eye(len(mode))
    rivals = np.vstack([quadrature(case)[0], mode + 1e-5 * steps, mode - 1e-5 * steps])
    assert height(mode[None]) > height(rivals).max()


def test_the_higher_of_two_peaks_is_the_mode():
    mixture = wu.Mixture([wu.BetaBernoulli(5, 20), wu.BetaBernoulli(800, 200)], [0.7, 0.3])
    assert mixture.mode() == pytest.approx(799 / 998)
    assert wu.Mixture([FAIR, FLAT.at(0.9), FAIR], [0.3, 0.4, 0.3]).mode() == 0.5
    with pytest.raises(wu.InputError, match="both a point mass and a density"):
        wu.Mixture([FAIR, FLAT]).map([1])


def test_intervals_find_an_atom_exactly():
    mixture = wu.Mixture([FLAT, FAIR], [0.4, 0.6])
    assert mixture.interval(0.5) == (0.5, 0.5) == mixture.interval(0.59, kind="hdi")
    assert_allclose(mixture.interval(0.9), (0.125, 0.875))
    assert np.diff(mixture.interval(0.9, kind="hdi")) == pytest.approx(0.75)


def test_intervals_of_two_normals():
    parts = [wu.NormalKnownVariance(mu, 1, noise_sigma=1) for mu in (-40, 3)]
    mixture = wu.Mixture(parts, [0.8, 0.2])
    assert_allclose(mixture.interval(0.9), [stats.norm(-40).ppf(1 / 16), stats.norm(3).ppf(0.75)])
    assert_allclose(mixture.interval(0.4, kind="hdi"), stats.norm(-40).interval(0.5))
    assert_allclose(mixture.distribution().pdf([-40, 3]), np.array([0.8, 0.2]) * stats.norm.pdf(0))


def test_the_predictive_of_a_mixture_acts_like_scipys():
    predictive = wu.Mixture([FLAT, FAIR], [0.4, 0.6]).predictive(trials=4)
    heads, pmf = np.arange(5), 0.4 / 5 + 0.6 * np.array([1, 4, 6, 4, 1]) / 16
    assert_allclose(predictive.pmf(heads), pmf)
    assert_allclose(
        [predictive.cdf(heads), predictive.sf(heads)], [pmf.cumsum(), 1 - pmf.cumsum()], atol=1e-12
    )
    assert_allclose([predictive.mean(), predictive.var()], [2, pmf @ (heads - 2) ** 2])
    assert predictive.ppf([0.1, 0.2, 0.5, 0.95]).tolist() == [0, 1, 2, 4]
    assert_within_error(predictive.rvs(10_000, random_state=1)[:, None] == heads, pmf)
    die = wu.DirichletMultinomial([1, 1, 1])
    counts = wu.Mixture([die, die.at([0.5, 0.5, 0])]).predictive(trials=2)
    assert_allclose(counts.pmf([1, 1, 0]), (1 / 6 + 1 / 2) / 2)


def test_draws_of_a_mean_and_a_variance_stay_in_pairs():
    mixture = wu.Mixture([wu.NormalInverseGamma(mu, 1, 9, 4) for mu in (-5, 1)])
    assert_within_error(mixture.distribution().rvs(4000, random_state=1), [-2, 0.5])


def test_a_weight_too_small_for_a_float_can_come_back():
    prior = wu.Mixture([FLAT.at(0.1), FLAT.at(0.9)])
    assert prior.update([1] * 1000).weights[0] == 0
    assert_allclose(prior.update([1] * 1000).update([0] * 1000).weights, 0.5)


def test_impossible_data():
    two_headed = FLAT.at(1)
    assert two_headed.log_evidence([1, 0]) == -np.inf
    assert wu.Mixture([two_headed, FLAT]).update([1, 0]).weights.tolist() == [0, 1]
    assert wu.bayes_factor(two_headed, FLAT, [0]) == 0
    for prior in (two_headed, wu.Mixture([two_headed, FLAT.at(0)])):
        with pytest.raises(wu.InputError, match="impossible"):
            prior.update([1, 0])


def test_mixtures_nest():
    nested = wu.Mixture([wu.Mixture([FLAT, FAIR]), wu.BetaBernoulli(9, 1)]).update([1, 1, 0])
    flat = wu.Mixture([FLAT, FAIR, wu.BetaBernoulli(9, 1)], [0.25, 0.25, 0.5]).update([1, 1, 0])
    assert_allclose(nested.summary(), flat.summary())


def test_components_share_their_categories():
    open_ended = wu.DirichletMultinomial(1)
    mixture = wu.Mixture([open_ended, open_ended.at({"a": 0.25, "b": 0.75})])
    assert mixture.mean().to_dict() == {"a": 0.375, "b": 0.625}
    assert (
        wu.Mixture([open_ended, wu.DirichletMultinomial(9)]).update({"x": 1, "y": 1}).mean()["x"]
        == 0.5
    )


def test_bayes_factors():
    flips = [1] * 9 + [0]
    assert_allclose(wu.bayes_factor(FLAT, FAIR, flips), 1024 / 110)
    assert_allclose(wu.log_bayes_factor(FAIR, FLAT, flips), np.log(110 / 1024))
    flat = wu.BetaBinomial(1, 1)
    # Savage and Dickey: the posterior density at the null, over the prior's.
    huge = wu.bayes_factor(flat.at(0.5), flat, (10**12, 2 * 10**12))
    assert_allclose(huge, 2 * np.sqrt(1e12 / np.pi), rtol=1e-9)
    assert wu.bayes_factor(flat, flat.at(0.5), (10**6, 10**6)) == np.inf


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: wu.Mixture([]), "at least one"),
        (lambda: wu.Mixture([0.5, 0.5]), "conjugate models, not float"),
        (lambda: wu.Mixture([FLAT, FAIR], [1]), "2 numbers"),
        (lambda: wu.Mixture([FLAT, FAIR], [1.5, -0.5]), r"weights\[1\]"),
        (lambda: wu.Mixture([FLAT, FAIR], [0.5, 0.6]), "sum to 1.1"),
        (lambda: wu.Mixture([FLAT, wu.BetaGeometric(1, 1)]), "one likelihood"),
        (lambda: wu.Mixture([wu.DirichletMultinomial(1, categories=k) for k in (2, 3)]), "categ"),
        (lambda: wu.bayes_factor(FLAT, wu.BetaBinomial(1, 1), [1, 1]), "one likelihood"),
        (lambda: wu.bayes_factor(FLAT.at(0), FLAT.at(1), [1, 0]), "under both"),
        (lambda: wu.Mixture([FLAT, FAIR]).distribution().pdf(0.3), "no logpdf"),
        (lambda: wu.GammaExponential(1e-6, 1).simulate(3, random_seed=1), "too extreme"),
        (lambda: FLAT.at(1.5), "from 0 to 1"),
    ],
)
def test_mistakes_name_their_cause(mistake, message):
    with pytest.raises(wu.InputError, match=message):
        mistake()
