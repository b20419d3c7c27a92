"""Regressions and group means on a finished fit."""

import numpy as np
import pandas as pd
import pytest
from effects.studies import topic_of, true_difference
from scipy import stats

import wordurn as wu


def counted(fit):
    """[document, topic]. A token's name says which topic it came from."""
    shares = [
        np.bincount([int(t[1]) for t in own], minlength=3) / 20 for own in fit.corpus.to_tokens()
    ]
    return np.array(shares)[:, np.argsort([topic_of(fit, number) for number in range(3)])]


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
    assert "12 clusters" in row.attrs["notes"][0]


def test_predictions_are_those_of_least_squares(partisan):
    own = partisan.corpus.metadata
    x = np.column_stack([np.ones(len(own)), own["party"] == "R", own["year"], own["year"] ** 2])
    x[:, 2:] = (x[:, 2:] - x[:, 2:].mean(axis=0)) / x[:, 2:].std(axis=0)
    found = partisan.effects("~ 0 + party + poly(year, 2)").predict(own.iloc[:9])
    expected = x[:9] @ np.linalg.lstsq(x, counted(partisan))[0]
    assert found["proportion"].unstack().to_numpy() == pytest.approx(expected, abs=0.01)
    assert found["party"].tolist() == own["party"].iloc[:9].repeat(3).tolist()


def test_every_route_gives_one_answer(personal):
    grouped = personal.prevalence("party")
    predicted = personal.effects("party").predict({"party": ["D", "R"]})
    assert grouped.to_numpy()[:, :3] == pytest.approx(predicted.to_numpy()[:, :3])
    assert (grouped.attrs["cluster"], set(grouped["clusters"])) == ("author", {3})


def test_authors_are_the_sample_when_they_make_the_difference(personal, partisan):
    found = personal.effects("party")
    assert found.clusters == ("author",)
    assert "6 clusters" in found.notes[0]
    table, named = found.summary(), personal.effects("party", cluster="author").summary()
    assert table.to_numpy()[:, :5] == pytest.approx(named.to_numpy()[:, :5])
    assert (table.xs("party[R]", level="term")["p"] > 0.1).all()
    naive = personal.effects("party", cluster=False).summary().xs("party[R]", level="term")
    assert naive["p"].min() < 0.001
    assert partisan.effects("party").clusters == ()


def test_these_documents_have_narrower_intervals_than_their_population(partisan):
    def widths(**options):
        table = partisan.prevalence("party", **options)
        return (table["upper"] - table["lower"]).to_numpy()

    assert (widths(population=False) < widths() / 2).all()
    with pytest.raises(wu.InputError, match="Leave one of the two out"):
        widths(population=False, cluster="author")


def test_an_author_who_changed_party_hides_nothing(personal):
    party = personal.corpus.metadata["party"].copy()
    party.loc[:20] = "R"
    fit = personal.with_metadata({"party": party})
    assert fit.effects("party").clusters == ("author",)
    assert fit.prevalence("party").attrs["cluster"] == "author"
    assert fit.wording(0, "party").attrs["cluster"] == "author"


def test_clusters_that_nearly_match_a_group_term_are_not_added(personal):
    metadata = personal.corpus.metadata
    first, second = metadata.loc[metadata["party"] == "D", "author"].unique()[:2]
    fit = personal.with_metadata({"desk": metadata["author"].replace(first, second)})
    assert fit.effects("party + (1|author)").clusters == ("author",)


def test_clusters_that_the_formula_explains_are_not_used(partisan):
    stage = partisan.theta[topic_of(partisan, 1)].rank(pct=True).round(1)
    term = partisan.corpus.metadata["party"] + stage.astype(str)
    fit = partisan.with_metadata({"stage": stage, "term": term})
    assert fit.effects("party").clusters == ("term",)
    assert fit.effects("party * C(stage)").clusters == ()


def test_speeches_are_the_sample_when_they_make_a_trend(personal):
    speech = personal.corpus.metadata["author"].str[1:].astype(int)
    assert personal.with_metadata({"term": 2000 + speech}).effects("term").clusters


def test_authors_are_the_sample_when_each_has_an_effect_of_their_own(partisan):
    """Each author's `side` follows topic 0, upwards for some and downwards for the others."""
    share, metadata = counted(partisan)[:, 0], partisan.corpus.metadata
    rises = metadata["author"].str[1:].astype(int).to_numpy() % 4 < 2
    high = share > pd.Series(share).groupby(metadata["author"].to_numpy()).transform("median")
    chance = np.random.default_rng(0).random(len(share)) < 0.5
    fit = partisan.with_metadata({"side": high.to_numpy() == rises, "coin": chance})
    assert fit.effects("side").clusters == ("author",)
    assert fit.effects("coin").clusters == ()


def test_a_contrast_is_the_difference_of_shares_where_a_line_runs_below_zero(partisan):
    fit = partisan.with_metadata({"score": counted(partisan)[:, 0] ** 0.2})
    effects = fit.effects("score", cluster=False)
    low, high = fit.corpus.metadata["score"].agg(["min", "max"])
    shares = effects.predict({"score": [high, low]})["proportion"].unstack().to_numpy()
    table = effects.contrast("score", high, low)
    assert shares[1, 0] == 0
    assert table["difference"].to_numpy() == pytest.approx(shares[0] - shares[1])
    assert "runs below zero" in table.attrs["notes"][-1]


def test_the_summary_tests_a_spline_as_one(partisan, tmp_path):
    effects = partisan.rename({0: "tax & spend"}).effects("party + bs(year, df=4)")
    table = effects.summary().loc[topic_of(partisan, 1)]
    assert table["terms_df"].tolist() == [1, 1, 4]
    assert table.attrs["notes"][-1] == "Levels are set against party = D."
    assert table["p"].iloc[2] <= table["p_adjusted"].iloc[2] < 0.1
    row = effects.contrast("party", "R", "D").loc[topic_of(partisan, 1)]
    ends = table.loc["party[R]", ["estimate", "lower", "upper"]].to_numpy()
    assert ends == pytest.approx(row[["difference", "lower", "upper"]].to_numpy())
    saved = pd.read_csv(effects.export(tmp_path / "effects.csv"))
    assert saved["se"].to_numpy() == pytest.approx(effects.summary()["se"].to_numpy(), nan_ok=True)
    latex = effects.export(tmp_path / "effects.tex").read_text()
    assert r"0 tax \& spend & (mean)" in latex
    assert "Topic & Term & Estimate & SE" in latex
    assert "“party + bs(year, df=4)”" in effects.methods()


def test_few_clusters_can_be_permuted_and_left_out(personal):
    effects, author = personal.effects("party"), personal.corpus.metadata["author"]
    means = pd.DataFrame(counted(personal)).groupby(author.to_numpy()).mean().to_numpy()
    exact = stats.permutation_test(
        (means[::2], means[1::2]),
        lambda a, b, axis: np.abs(a.mean(axis) - b.mean(axis)),
        alternative="greater",
    )
    test = effects.permutation_test("party", "D", "R")
    assert set(test["arrangements"]) == {20}
    assert test["p"].to_numpy() == pytest.approx(exact.pvalue)
    table = effects.leave_one_out("party", "D", "R")
    expected = means[2::2].mean(axis=0) - means[1::2].mean(axis=0)
    assert table.loc["a0", "difference"].to_numpy() == pytest.approx(expected, abs=0.01)
    points = table["point"].unstack().to_numpy()
    assert points == pytest.approx(means - means[1::2].mean(axis=0), abs=0.01)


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
