"""The model-agnostic tests, on draws whose law is known."""

import numpy as np
import pytest
from scipy import signal, stats

import wordurn as wu
from wordurn._validation.calibration import Replicate, coverage_check, rank_check
from wordurn._validation.check import overall
from wordurn._validation.comparison import compare_draws
from wordurn._validation.draws import QUANTILES, Exact, ExactSummary, Witness


def known(*summaries, **options):
    return Exact("the law", {"x": ExactSummary(*summaries, **options)})


def witness(values, divergences=0):
    return Witness("It", {"x": values[..., 0]}, divergences)


NORMAL = known(0, 1, quantiles=stats.norm.ppf(QUANTILES))


def autoregressive(rng, shape, rho):
    """Standard normal draws, correlated along the second last axis."""
    noise = rng.normal(size=shape)
    noise[..., 1:, :] *= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], noise, axis=-2)


def verdict(values, reference=NORMAL, false_alarm=0.01, divergences=0):
    return compare_draws("check", witness(values, divergences), reference, false_alarm).verdict


def test_false_alarms_stay_under_the_stated_rate_despite_autocorrelation():
    rng = np.random.default_rng(0)
    found = [verdict(autoregressive(rng, (4, 1000, 1), 0.7), false_alarm=0.1) for _ in range(200)]
    assert "inconclusive" not in found
    assert 0 < found.count("disagree") <= stats.binom.isf(0.01, 200, 0.1)


def test_the_smallest_visible_error_is_seen_nine_times_in_ten():
    rng = np.random.default_rng(1)
    mean_only = known(0, 1, kurtosis=np.inf)
    runs = autoregressive(rng, (300, 4, 500, 1), 0.3)
    checks = [compare_draws("", witness(run), mean_only) for run in runs[:20]]
    error = np.mean([check.smallest_error for check in checks])
    seen = np.mean([verdict(run + error, mean_only) == "disagree" for run in runs])
    assert abs(seen - 0.9) < 3 * np.sqrt(0.9 * 0.1 / 300)


@pytest.mark.parametrize("exact", [True, False])
def test_the_right_mean_with_the_wrong_spread_or_shape_disagrees(exact):
    rng, shape = np.random.default_rng(2), (4, 4000, 1)
    reference = NORMAL if exact else witness(rng.normal(size=shape))
    assert verdict(rng.normal(size=shape), reference) == "agree"
    assert verdict(0.9 * rng.normal(size=shape), reference) == "disagree"
    assert verdict(rng.exponential(size=shape) - 1, reference) == "disagree"


def test_a_rare_event_that_never_came_is_a_fault_only_if_it_was_due():
    never = np.zeros((4, 500, 1))
    for rate, expected in [(1e-9, "agree"), (1e-3, "agree"), (0.02, "disagree")]:
        assert verdict(never, known(rate, np.sqrt(rate * (1 - rate)))) == expected
    twice = never.copy()
    twice[0, 7] = twice[2, 300] = 1
    assert verdict(never, witness(twice)) == "agree"


def test_long_tails_raise_no_false_alarms():
    rng, law = np.random.default_rng(3), stats.beta(0.01, 5)
    mean, variance, excess = law.stats("mvk")
    exact = known(mean, np.sqrt(variance), kurtosis=excess + 3)
    found = [verdict(rng.beta(0.01, 5, (4, 150, 1)), exact) for _ in range(200)]
    assert found.count("disagree") <= stats.binom.isf(0.01, 200, 0.01)


@pytest.mark.parametrize("shift", [0, 5])
def test_unreliable_draws_neither_pass_nor_fail(shift):
    rng = np.random.default_rng(4)
    good = rng.normal(size=(4, 1000, 1)) + shift
    assert verdict(good[:, :40]) == "inconclusive"
    assert verdict(good, divergences=1) == "inconclusive"
    assert verdict(good + np.array([-1, -1, 1, 1])[:, None, None]) == "inconclusive"
    assert verdict(autoregressive(rng, (1, 4000, 1), 0.99) + shift) == "inconclusive"
    assert verdict(good, witness(autoregressive(rng, (4, 100, 1), 0.9))) == "inconclusive"


def test_nothing_checked_is_no_pass():
    assert overall([]) == "inconclusive"
    assert verdict(np.ones((4, 100, 1)), known(np.inf, 1)) == "inconclusive"


def test_a_nan_is_named():
    values = np.zeros((2, 200, 1))
    values[1, 7] = np.nan
    with pytest.raises(wu.InputError, match="nan for x in chain 1, draw 7"):
        verdict(values)


def calibrate(rng, *, bias=0.0, scale=1.0, rho=0.0, count=300, false_alarm=0.01, whole=False):
    truths, draws = rng.normal(size=(count, 2)), autoregressive(rng, (count, 2, 40, 2), rho)
    finish = np.round if whole else np.asarray

    def named(values):
        return {"x": finish(values[..., 0]), "y": finish(values[..., 1])}

    fits = list(map(Replicate, map(named, truths), map(named, bias + scale * draws)))
    return [check("", fits, 0, false_alarm).verdict for check in (rank_check, coverage_check)]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ({}, ["agree", "agree"]),
        ({"whole": True}, ["agree", "agree"]),
        ({"rho": 0.6}, ["agree", "agree"]),
        ({"bias": 0.8}, ["disagree", "disagree"]),
        ({"scale": 0.6}, ["disagree", "disagree"]),
        ({"scale": 2}, ["disagree", "disagree"]),
        ({"rho": 0.995}, ["inconclusive", "inconclusive"]),
        ({"count": 10}, ["inconclusive", "inconclusive"]),
    ],
)
def test_calibration_and_coverage(fault, expected):
    assert calibrate(np.random.default_rng(5), **fault) == expected


def test_the_band_holds_for_all_points_and_quantities_at_once():
    rng = np.random.default_rng(6)
    found = np.array([calibrate(rng, count=50, false_alarm=0.2) for _ in range(100)])
    alarms = (found == "disagree").sum(axis=0)
    assert alarms.min() > 0
    assert alarms.max() <= stats.binom.isf(0.01, 100, 0.2)
