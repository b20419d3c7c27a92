"""Wording, and correlations between topics."""

import numpy as np
import pytest
from effects.studies import QUIET, topic_of

import wordurn as wu


def test_a_dialect_is_found_at_its_size(partisan):
    table = partisan.wording(topic_of(partisan, 0), "party", cluster="author", top=None)
    row = table.loc["D"].iloc[0]
    assert row.name == "t0_0"
    assert row["clear"]
    true = (0.3 + 0.7 / 8) * 8
    assert abs(np.log(row["ratio"] / true)) < np.log(row["upper"] / row["lower"]) < 1
    corpus, topic = partisan.corpus, topic_of(partisan, 0)
    by_d = (corpus.metadata["party"] == "D").to_numpy()[corpus.token_documents()]
    said = by_d & (corpus.terms == corpus.vocabulary.index("t0_0"))
    tree = partisan.to_datatree()
    z = tree.posterior["z"].values[tree.stability["pooled"].values[:, topic]]
    held = (z[..., said] == topic).sum(axis=2)
    assert abs(row["tokens"] - held.mean()) < 4 * held.std() / np.sqrt(6 * len(held))
    assert table.loc[("R", "t0_0"), "ratio"] == pytest.approx(1 / row["ratio"])


def test_intervals_hold_where_nothing_differs(partisan):
    rng, missed, clear = np.random.default_rng(1), [], []
    for _ in range(20):
        table = partisan.wording(topic_of(partisan, 2), rng.integers(2, size=300), top=None).loc[0]
        table = table[table.index.str.startswith("t2")]
        missed.extend((table["lower"] > 1) | (table["upper"] < 1))
        clear.append(table["clear"].any())
    assert abs(np.mean(missed) - 0.1) < 3 * np.sqrt(0.09 / len(missed))
    assert sum(clear) <= 5


def test_one_authors_habit_is_not_a_partys():
    author = np.repeat(np.arange(6), 30)
    documents = [["tax", "law", "bill"] * 3 + ["gosh"] * int(who == 0) for who in author]
    corpus = wu.Corpus.from_tokens(documents, metadata={"author": author, "party": author % 2})
    fit = wu.LDA(1).sample(corpus, draws=2, tune=0, chains=1, **QUIET)
    assert fit.wording(0, "party", cluster=False).loc[(0, "gosh"), "clear"]
    assert not fit.wording(0, "party")["clear"].any()
    with pytest.raises(wu.InputError, match="nothing to compare"):
        fit.wording(0, ["one"] * len(author))


def test_a_share_counts_the_rare_terms_too():
    documents = [["tax"] * (1 + n % 2) + [f"a{n}", f"b{n}"] for n in range(40)]
    party = [None] * 4 + ["D", "R"] * 17 + ["D", "Whig"]
    corpus = wu.Corpus.from_tokens(documents, metadata={"party": party})
    fit = wu.LDA(1).sample(corpus, draws=2, tune=0, chains=1, **QUIET)
    with pytest.warns(wu.WordurnWarning, match="intervals of 'Whig'"):
        table = fit.wording(0, "party")
    assert table.attrs["cluster"] is None  # Not the column itself, for its missing values.
    assert table["probability"].droplevel("term")[["D", "R"]].tolist() == [1 / 3, 1 / 2]


def test_correlations_are_those_of_the_draws(partisan):
    table = partisan.correlations()
    theta = partisan.to_datatree().posterior["theta"].values.reshape(160, -1, 3)
    drawn = np.mean([np.corrcoef(one.T) for one in theta], axis=0)[np.triu_indices(3, 1)]
    widths = (table["upper"] - table["lower"]).to_numpy()
    assert np.all(np.abs(table["correlation"] - drawn) < 4 * widths / 3.3 / np.sqrt(160) + 0.005)
    assert np.all((widths > 0.05) & (widths < 0.3))
    assert np.all(np.abs(table["correlation"] - table["unrelated"]) < widths)
