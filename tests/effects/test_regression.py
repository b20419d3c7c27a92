"""The arithmetic of a regression, against dense formulas and textbook tests."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, stats

from wordurn._posterior.variable import Measured
from wordurn._topics.effects.clusters import find_clusters
from wordurn._topics.effects.coefficients import adjusted
from wordurn._topics.effects.regression import ColumnSpace, GroupMeans, Regression, Sandwich


def exactly(values):
    """Two chains that agree on shares which are known."""
    measured = Measured(values, np.zeros(values.shape), np.zeros((2, *values.shape)))
    return measured, np.ones((2, values.shape[1]), bool)


def test_the_sandwich_is_that_of_the_dense_formulas():
    rng = np.random.default_rng(1)
    clusters = np.repeat(np.arange(7), [2, 9, 4, 3, 12, 5, 5])
    x = np.column_stack([np.ones(40), clusters % 2, rng.normal(size=40)])
    basis, y = np.linalg.qr(x)[0], rng.normal(size=(40, 1))
    rest, weights = np.eye(40) - x @ np.linalg.pinv(x), np.linalg.pinv(x)[1]
    columns = []
    for inside in clusters == np.arange(7)[:, None]:
        root = linalg.fractional_matrix_power(rest[np.ix_(inside, inside)], -0.5).real
        columns.append(rest[:, inside] @ root @ weights[inside])
    alike = (clusters[:, None] == clusters).astype(float)
    spectra = [
        np.linalg.eigvalsh(columns @ cov @ np.transpose(columns)) for cov in (np.eye(40), alike)
    ]
    sandwich, direction = Sandwich.of(basis, rest @ y, clusters), basis.T @ weights
    variance = direction @ sandwich.covariance[0] @ direction
    assert variance == pytest.approx(((columns @ y) ** 2).sum())
    assert sandwich.freedom(direction) == pytest.approx(
        min(s.sum() ** 2 / (s @ s) for s in spectra)
    )


def test_balanced_clusters_give_the_t_test_of_their_means():
    rng, clusters = np.random.default_rng(2), np.arange(6).repeat(10)
    values = rng.normal(size=(6, 3))[clusters] + rng.normal(size=(60, 3))
    basis = ColumnSpace(np.column_stack([np.ones(60), clusters % 2]))
    found = Regression.of(basis, *exactly(values), [clusters]).estimate(np.array([[0.0, 1]]))
    means = values.reshape(6, 10, 3).mean(axis=1)
    expected = stats.ttest_ind(means[1::2], means[::2])
    assert found.bounds(0.9)[:, 0] == pytest.approx(np.array(expected.confidence_interval(0.9)))
    assert found.p_value[0] == pytest.approx(expected.pvalue)


def test_groups_means_are_the_regression_on_the_groups():
    rng = np.random.default_rng(3)
    clusters = np.repeat(np.arange(9), rng.integers(2, 20, 9))
    groups, values = clusters % 3, rng.normal(size=(len(clusters), 2))
    quick = GroupMeans(groups).estimate(*exactly(values), clusters)
    slow = Regression.of(ColumnSpace(np.eye(3)[groups]), *exactly(values), [clusters]).estimate(
        np.eye(3)
    )
    assert quick.bounds(0.9) == pytest.approx(slow.bounds(0.9))


def test_unequal_clusters_keep_their_coverage():
    """Sizes from 3 to 80, half of the variance shared, and a true mean of 0."""
    rng, trials = np.random.default_rng(1), 4000
    clusters = np.repeat(np.arange(8), [3, 5, 8, 12, 20, 30, 50, 80])
    values = rng.normal(size=(8, trials))[clusters] + rng.normal(size=(len(clusters), trials))

    def covered(units):
        found = GroupMeans(np.zeros_like(clusters)).estimate(*exactly(values), units)
        return (found.p_value > 0.1).mean()

    assert 0.9 - 3 * np.sqrt(0.09 / trials) < covered(clusters) < 0.97
    assert covered(np.arange(len(clusters))) < 0.5


@pytest.mark.parametrize("n_clusters", [12, 24, 100])
def test_a_joint_test_keeps_its_size_and_finds_an_effect(n_clusters):
    rng, trials = np.random.default_rng(4), 2000
    clusters = np.arange(n_clusters).repeat(5)
    noise = rng.normal(size=(n_clusters, trials))[clusters]
    noise += rng.normal(size=noise.shape)
    basis = ColumnSpace(np.column_stack([np.ones(len(noise)), np.eye(4)[clusters % 4, 1:]]))

    def rejected(values):
        regression = Regression.of(basis, *exactly(values), [clusters])
        return (regression.joint_test(np.eye(4)[1:])[3] < 0.1).mean()

    assert rejected(noise) < 0.1 + 3 * np.sqrt(0.09 / trials)
    assert rejected(noise) > 0.04 or n_clusters < 24  # Three to a level make it cautious.
    assert rejected(noise + 5.0 * (clusters % 4 == 1)[:, None]) > 0.9


def test_a_topic_that_lives_in_one_cluster_does_not_make_it_the_sample():
    rng, desk, found = np.random.default_rng(0), np.arange(12).repeat(60), []
    for _ in range(100):
        values = rng.normal(size=(720, 12)) * np.where(desk[:, None] == np.arange(12), 1, 0.01)
        side = rng.integers(2, size=720)
        found.append(find_clusters(pd.DataFrame({"desk": desk}), [side], values, lambda _: 0.0))
    assert sum(each is not None for each in found) <= 4  # The F test alone takes two thirds.


def test_adjusted_p_values():
    p_values = np.array([0.04, 0.01, np.nan, 0.03, 0.5])
    assert adjusted(p_values, "holm") == pytest.approx([0.09, 0.04, np.nan, 0.09, 0.5], nan_ok=True)
    known = ~np.isnan(p_values)
    expected = stats.false_discovery_control(p_values[known])
    assert adjusted(p_values, "fdr")[known] == pytest.approx(expected)
