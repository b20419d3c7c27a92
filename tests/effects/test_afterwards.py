"""Regressions and group means on a finished fit."""

from dataclasses import replace

import numpy as np
import pytest
from effects.studies import topic_of, true_difference
from scipy import linalg, stats

import wordurn as wu
from wordurn._covariates.design import Design
from wordurn._topics.effects import linear, notes
from wordurn._topics.effects.clusters import cluster_reach, shared_variance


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
    values = np.linalg.eigvalsh(np.inner(columns, columns))
    sandwich, direction = linear.Sandwich.of(basis, rest @ y, clusters), basis.T @ weights
    assert direction @ sandwich.covariance[0] @ direction == pytest.approx(
        ((columns @ y) ** 2).sum()
    )
    assert sandwich.freedom(direction) == pytest.approx(values.sum() ** 2 / (values @ values))


def test_balanced_authors_give_the_t_test_of_their_means(personal, monkeypatch):
    monkeypatch.setattr(linear, "_between_states", lambda *_: 0)
    table = personal.effects("party + (1|author)").contrast("party", "D", "R")
    means = personal.theta.groupby(personal.corpus.metadata["author"]).mean().to_numpy()
    expected = stats.ttest_ind(means[::2], means[1::2]).confidence_interval(0.9)
    assert pytest.approx(np.array(expected)) == table[["lower", "upper"]].to_numpy().T


def test_the_draws_widen_an_interval(partisan, monkeypatch):
    def widths():
        table = partisan.effects("party").contrast("party", "D", "R")
        return (table["upper"] - table["lower"]).to_numpy()

    whole = widths()
    monkeypatch.setattr(linear, "_between_states", lambda *_: 0)
    theta = np.array([partisan._posterior.theta.expected(c, d) for c, d in np.ndindex(4, 40)])
    is_d = (partisan.corpus.metadata["party"] == "D").to_numpy()
    spread = (theta[:, is_d].mean(axis=1) - theta[:, ~is_d].mean(axis=1)).std(axis=0)
    assert np.sqrt(whole**2 - widths() ** 2) / 2 / 1.65 == pytest.approx(spread, rel=0.4)


def test_unequal_clusters_keep_their_coverage():
    """Sizes from 3 to 80, half of the variance shared, and a true mean of 0."""
    rng, trials = np.random.default_rng(1), 4000
    clusters = np.repeat(np.arange(8), [3, 5, 8, 12, 20, 30, 50, 80])
    values = rng.normal(size=(8, trials))[clusters] + rng.normal(size=(len(clusters), trials))
    reach, counts = cluster_reach(values, np.zeros_like(clusters), clusters, 0.9)
    assert counts.tolist() == [8]
    assert 0.9 - 3 * np.sqrt(0.09 / trials) < (np.abs(values.mean(axis=0)) < reach).mean() < 0.97
    assert shared_variance(values - values.mean(axis=0), clusters) == pytest.approx(0.44, abs=0.05)


def test_an_effect_is_found_while_time_is_held(partisan):
    effects = partisan.effects("party * bs(date, df=4) + (1|author)")
    row = effects.contrast("party", "D", "R").loc[topic_of(partisan, 0)]
    assert abs(row["difference"] - true_difference(1.0)) < row["upper"] - row["lower"] < 0.25
    assert (
        effects.contrast("date", "2019-01-01", "2001-01-01").loc[
            topic_of(partisan, 1), "difference"
        ]
        > 0
    )
    held = effects.contrast("party", "D", "R", at={"date": "2010-06-01"})["difference"]
    shares = effects.predict({"party": ["D", "R"], "date": ["2010-06-01"] * 2})["proportion"]
    assert held.to_numpy() == pytest.approx((shares[0] - shares[1]).to_numpy())
    assert "understated" in repr(effects)
    assert "12 clusters" in row.attrs["notes"][0]


def test_predictions_are_those_of_least_squares(partisan):
    own = partisan.corpus.metadata
    x = np.column_stack([np.ones(len(own)), own["party"] == "R", own["year"], own["year"] ** 2])
    x[:, 2:] = (x[:, 2:] - x[:, 2:].mean(axis=0)) / x[:, 2:].std(axis=0)
    found = partisan.effects("~ 0 + party + poly(year, 2)").predict(own.iloc[:9])
    expected = x[:9] @ np.linalg.lstsq(x, partisan.theta)[0]
    assert found["proportion"].unstack().to_numpy() == pytest.approx(expected)
    assert found["party"].tolist() == own["party"].iloc[:9].repeat(3).tolist()


def test_authors_are_named_when_they_make_the_difference(personal, partisan):
    with pytest.warns(wu.WordurnWarning, match="too narrow. Pass cluster='author'"):
        naive = personal.prevalence("party", population=True)
    with pytest.warns(wu.WordurnWarning, match=r"Add \(1\|author\)"):
        assert "too narrow" in personal.effects("party").notes[0]
    table = personal.prevalence("party", cluster="author")
    assert (naive.loc["D", "lower"] > naive.loc["R", "upper"]).any() or (
        naive.loc["R", "lower"] > naive.loc["D", "upper"]
    ).any()
    assert (table.loc["D", "lower"] < table.loc["R", "upper"]).all()
    assert (table.loc["R", "lower"] < table.loc["D", "upper"]).all()
    assert table["prevalence"].equals(naive["prevalence"])
    assert set(table["clusters"]) == {3}
    assert "clusters" not in partisan.prevalence("party", population=True)  # Nor does it warn.


def test_an_author_who_changed_party_hides_nothing(personal):
    metadata = personal.corpus.metadata.copy()
    metadata.loc[:20, "party"] = "R"
    corpus = wu.Corpus.from_tokens(personal.corpus.to_tokens(), metadata=metadata)
    fit = wu.Fit(replace(personal._fitted.bound, corpus=corpus), personal._posterior)
    for ask in fit.prevalence, fit.effects, lambda by: fit.wording(0, by):
        with pytest.warns(wu.WordurnWarning, match="'author'"):
            ask("party")


def test_clusters_that_nearly_match_a_group_term_are_not_named(personal):
    metadata = personal.corpus.metadata
    first, second = metadata.loc[metadata["party"] == "D", "author"].unique()[:2]
    desks = metadata.assign(desk=metadata["author"].replace(first, second))
    corpus = wu.Corpus.from_tokens(personal.corpus.to_tokens(), metadata=desks)
    fit = wu.Fit(replace(personal._fitted.bound, corpus=corpus), personal._posterior)
    assert "too narrow" not in " ".join(fit.effects("party + (1|author)").notes)


def test_clusters_that_the_formula_explains_are_not_named(partisan):
    metadata = partisan.corpus.metadata
    stage = partisan.theta[topic_of(partisan, 1)].rank(pct=True).round(1)
    added = {"stage": stage, "term": metadata["party"] + stage.astype(str)}
    corpus = wu.Corpus.from_tokens(partisan.corpus.to_tokens(), metadata=metadata.assign(**added))
    fit = wu.Fit(replace(partisan._fitted.bound, corpus=corpus), partisan._posterior)
    with pytest.warns(wu.WordurnWarning, match=r"Add \(1\|term\)"):
        fit.effects("party")
    assert "too narrow" not in fit.effects("party * C(stage)").notes[0]


def test_speeches_are_named_when_they_make_a_trend(personal):
    speech = personal.corpus.metadata["author"].str[1:].astype(int)
    metadata = {"speech": speech, "year": 2000 + speech, "speaker": speech % 3}
    corpus = wu.Corpus.from_tokens(personal.corpus.to_tokens(), metadata=metadata)
    fit = wu.Fit(replace(personal._fitted.bound, corpus=corpus), personal._posterior)
    with pytest.warns(wu.WordurnWarning, match=r"effect of 'year'.*Add \(1\|speech\)"):
        fit.effects("year")

    def warned(formula, joint):
        design = Design.of(formula, corpus.metadata)
        return bool(notes.on_hidden_clusters(fit._fitted, design, joint))

    # Speakers protect a sandwich, and not a joint model, from their speeches.
    assert [warned("year + (1|speaker)", joint) for joint in (False, True)] == [False, True]
    assert not warned("year + (1|speaker) + (1|speech)", joint=True)


def test_one_cluster_gives_no_interval(personal):
    alone = personal.corpus.metadata["author"] == "a0"
    with pytest.warns(wu.WordurnWarning, match="too few clusters for an interval of 'True'"):
        table = personal.prevalence(alone, cluster="author")
    assert table.loc[True, "lower"].isna().all()
    assert table.loc[False, "lower"].notna().all()
    effects = personal.effects("I(author == 'a0') + (1|author)")
    with pytest.raises(wu.InputError, match="rests on a single 'author'"):
        effects.contrast("author", "a0", "a1")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (
            lambda e: e.contrast("party", "D", "Whig"),
            "has the 'party' 'Whig'. The levels are 'D', 'R'",
        ),
        (lambda e: e.contrast("date", 1, 2), "no column 'date'. It has 'party', 'year'"),
        (lambda e: e.contrast("author", "a0", "a1"), "only makes groups"),
        (lambda e: e.contrast("year", "late", 2000), "finite numbers, not 'late'"),
        (lambda e: e.contrast("party", "D", "R", at={"party": "D"}), "must leave out"),
        (lambda e: e.predict({"Party": ["D"], "year": [2010]}), "Is it 'Party'"),
        (lambda e: e.predict({"party": [None]}), "missing for 1 of 1 rows"),
        (lambda e: e.predict({"party": []}), "no rows"),
    ],
)
def test_a_bad_question_names_its_cause(partisan, ask, message):
    with pytest.raises(wu.InputError, match=message):
        ask(partisan.effects("party + year + (1|author)"))


def test_a_doubtful_question_gets_a_warning(partisan):
    effects = partisan.effects("year + (1|author)")
    with pytest.warns(wu.WordurnWarning, match="Beyond that is a guess"):
        effects.predict({"year": [2050]})
    with pytest.warns(wu.WordurnWarning, match="'author' is ignored"):
        effects.predict({"year": [2010], "author": ["a0"]})
    with pytest.raises(wu.InputError, match="give a formula"):
        partisan.effects()
