import numpy as np
import pandas as pd
import pytest
from answers.samples import sample
from numpy.testing import assert_allclose

import wordurn as wu


def test_means_are_those_of_theta(fit):
    table = fit.prevalence("theme")
    expected = fit.theta.groupby(fit.corpus.metadata["theme"]).mean()
    pd.testing.assert_frame_equal(table["prevalence"].unstack(), expected, check_column_type=False)
    pd.testing.assert_frame_equal(fit.prevalence(fit.corpus.metadata["theme"][::-1]), table)


@pytest.mark.parametrize(
    ("by", "bins", "sizes"),
    [
        ("year", None, [5] * 12),
        ("year", 2, [30, 30]),
        ("year", range(1990, 2010, 5), [25, 25, 10]),
        ("year", "decade", [50, 10]),
        ("date", "quarter", [19, 18, 18, 5]),
        (["b"] * 10 + [None] * 20 + ["a"] * 30, None, [30, 10, 20]),
        ([np.nan] * 10 + [1.5] * 20 + [9] * 30, 2, [20, 30, 10]),
        ([None] * 5 + [1999] * 20 + [2000] * 35, "decade", [20, 35, 5]),
        (["2020-12-31T23:00-05:00"] * 20 + ["2021-01-01T01:00Z"] * 40, "year", [20, 40]),
        (pd.Categorical(["low"] * 45 + ["high"] * 15, ["low", "mid", "high"]), None, [45, 15]),
    ],
)
def test_every_document_has_a_group(fit, by, bins, sizes):
    assert fit.prevalence(by, bins=bins).xs(0, level="topic")["documents"].tolist() == sizes


@pytest.mark.parametrize("other", ["WHIG", "Whig.", " Whig", "\uff37hig"])
def test_two_spellings_of_a_group_stay_apart_with_a_warning(fit, other):
    with pytest.warns(wu.WordurnWarning, match="'Whig'.* separate groups"):
        table = fit.prevalence(["Whig"] * 59 + [other])
    assert table.loc[(other, 0), "documents"] == 1


@pytest.mark.parametrize("size", [3, 30])
def test_intervals_hold_their_share_of_true_draws(size):
    """Each state's Beta stands in for a mean of Dirichlet draws, at the default sparse alpha."""
    model = wu.LDA(3, beta=0.02 + np.kron(np.eye(3), np.ones(5)))
    truth = model.simulate(120, np.arange(120) % 40, random_seed=2)
    groups = np.arange(120) // size
    inside = []
    for seed in range(8):
        fit = sample(model, truth.corpus, chains=4, draws=50, initvals=truth.z, random_seed=seed)
        assert (fit.topics()["chains"] == 4).all()
        theta = fit.to_datatree(var_names=["theta"])["posterior"]["theta"].values
        means = theta.reshape(200, -1, size, 3).mean(axis=2).reshape(200, -1)
        table = fit.prevalence(groups)
        inside.append([(means < table[end].to_numpy()).mean() for end in ("lower", "upper")])
    error = np.std(inside, axis=0, ddof=1) / np.sqrt(len(inside))
    # A percentage point is the stated accuracy of the approximation.
    assert_allclose(np.mean(inside, axis=0), [0.05, 0.95], atol=0.01 + 3 * error.max())
