import numpy as np
import pandas as pd
import pytest
from answers.samples import sample
from numpy.testing import assert_allclose

import wordurn as wu


def test_groups_lie_further_apart_than_their_means_of_theta(fit):
    table = fit.prevalence("theme")
    expected = fit.theta.groupby(fit.corpus.metadata["theme"]).mean()
    found = table["prevalence"].unstack()
    assert_allclose(found, expected, atol=0.05)
    assert (found.std() > expected.std()).all()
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
    found = fit.prevalence(by, bins=bins).xs(0, level="topic")["documents"]
    assert sorted(sizes - found) == [0] * (len(sizes) - 1) + [1]  # One document is empty.


@pytest.mark.parametrize("other", ["WHIG", "Whig.", " Whig", "\uff37hig"])
def test_two_spellings_of_a_group_stay_apart_with_a_warning(fit, other):
    with pytest.warns(wu.WordurnWarning, match="'Whig'.* separate groups"):
        table = fit.prevalence(["Whig"] * 59 + [other], population=False)
    assert table.loc[(other, 0), "documents"] == 1


def test_the_intervals_of_these_documents_hold_their_true_means():
    model = wu.LDA(3, alpha=0.5, beta=0.02 + np.kron(np.eye(3), np.ones(5)))
    groups, inside = np.arange(300) // 30, []
    for seed in range(8):
        truth = model.simulate(300, 5 + np.arange(300) % 30, random_seed=seed)
        fit = sample(model, truth.corpus, chains=4, draws=50, initvals=truth.z, random_seed=seed)
        table = fit.prevalence(groups, population=False)
        true = truth.theta.groupby(groups).mean().to_numpy().ravel()
        inside.append(((table["lower"] < true) & (true < table["upper"])).mean())
    assert_allclose(np.mean(inside), 0.9, atol=3 * np.std(inside, ddof=1) / np.sqrt(len(inside)))
