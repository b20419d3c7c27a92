"""Two topics that share no word, so that an effect can be counted."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from effects.studies import QUIET

import wordurn as wu
from wordurn._cli import main

FILES, READ = Path(__file__).parent / "files", Path(__file__).parents[1] / "corpus" / "files"
SEA = ["ship", "sail", "port", "harbour", "crew", "anchor"]
FARM = ["corn", "wheat", "barn", "plough", "cattle", "harvest"]
BRIEF = {"tune": 100, "draws": 50, "thin": 2, "chains": 4, **QUIET}


def fitted(corpus, **model):
    corpus = corpus if isinstance(corpus, wu.Corpus) else wu.read_corpus(corpus)
    fit = wu.LDA(2, **model).sample(corpus, **BRIEF)
    return fit, fit.phi["ship"].idxmax()


def counted(fit):
    return np.array([np.isin(tokens, SEA).mean() for tokens in fit.corpus.to_tokens()])


def of_shares(shares, length=20, **metadata):
    rng = np.random.default_rng(1)
    documents = [
        [str(rng.choice(SEA if rng.random() < share else FARM)) for _ in range(length)]
        for share in rng.beta(shares, 1 - shares)
    ]
    return wu.Corpus.from_tokens(documents, metadata=metadata)


@pytest.fixture(scope="module")
def survey():
    return fitted(FILES / "survey.csv")


@pytest.mark.parametrize(
    "formula",
    [
        "party:region:sex",
        "sex:region:party",
        "party/region",
        "party/age",
        "party:region + party",
        "party:(region + sex)",
    ],
)
def test_interactions_and_nestings(survey, formula):
    fit, sea = survey
    row = fit.effects(formula).contrast("party", "left", "right").loc[sea]
    assert row["difference"] == pytest.approx(0.516, abs=0.01)


@pytest.mark.parametrize("formula", ["party*region*sex", "party/region"])
def test_a_short_joint_run_has_the_counted_effect(formula):
    fit, sea = fitted(FILES / "survey.csv", prevalence=formula)
    row = fit.effects().contrast("party", "left", "right").loc[sea]
    assert row["lower"] < 0.516 < row["upper"]
    assert row["difference"] == pytest.approx(0.516, abs=0.01)


def test_spaces_in_a_formula_change_nothing():
    fit, _ = fitted(FILES / "survey.csv", prevalence="party + age")
    own, typed = fit.effects(), fit.effects("party+age")
    assert typed.joint
    pd.testing.assert_frame_equal(own.summary(), typed.summary())


def test_a_square_is_written_with_i():
    fit, sea = fitted(FILES / "curve.csv")
    for formula in "age + age**2", "age*age":
        with pytest.raises(wu.InputError, match=r"I\(age\*\*2\)"):
            fit.effects(formula)
    curve = np.polynomial.Polynomial.fit(fit.corpus.metadata["age"], counted(fit), 2)
    row = fit.effects("age + I(age**2)").contrast("age", 80, 50).loc[sea]
    assert row["difference"] == pytest.approx(min(curve(80) - curve(50), 1), rel=0.02)


def test_a_groups_slope_is_part_of_the_contrast():
    age, author = np.tile(np.linspace(20, 80, 20), 8), np.arange(8).repeat(20)
    fit, sea = fitted(of_shares(age / 100, age=age, author=author, party=author % 2))
    row = fit.effects("party + (age|author)").contrast("age", 70, 30).loc[sea]
    assert row["difference"] == pytest.approx(40 * np.polyfit(age, counted(fit), 1)[0], abs=0.01)
    assert row["lower"] < 0.4 < row["upper"]


def test_later_dates_do_not_bend_new_documents():
    fit, sea = fitted(FILES / "dated.csv", prevalence="bs(date, df=5)")
    for new in wu.read_corpus(FILES / "dated_new.csv"), pd.read_csv(FILES / "dated_new.csv"):
        assert fit.transform(new)[sea].to_numpy() == pytest.approx(0.98, abs=0.02)


def test_a_contrast_is_averaged_where_both_parties_wrote():
    dates = pd.date_range("2018-01-01", "2020-12-31", periods=300).normalize()
    is_d = (np.arange(300) % 2 == 0) & (dates.year < 2020)
    fit, sea = fitted(of_shares(0.3 + 0.3 * is_d, date=dates, party=np.where(is_d, "D", "R")))
    effects = fit.effects("party * bs(date, df=4)")
    row, shares = effects.contrast("party", "D", "R").loc[sea], counted(fit)
    expected = shares[is_d].mean() - shares[~is_d & (dates.year < 2020)].mean()
    assert row["difference"] == pytest.approx(expected, abs=0.01)
    predicted = effects.predict({"party": ["D", "R"]})["proportion"].unstack()[sea]
    assert predicted.tolist() == pytest.approx(
        [shares[is_d].mean(), shares[~is_d].mean()], abs=0.01
    )
    with pytest.warns(wu.WordurnWarning, match="a guess"):
        late = effects.predict({"party": ["D"], "date": ["2020-12-31"]})
    assert late["proportion"].sum() == pytest.approx(1)


def test_r_s_missing_value_is_no_party():
    with pytest.raises(wu.InputError, match="missing for 12 of"):
        wu.LDA(2, prevalence="party + (1|author)").sample(wu.read_corpus(READ / "r_missing.csv"))


def test_labelled_ages_months_and_durations_are_numbers():
    fit, sea = fitted(READ / "topcoded.dta")
    age = fit.corpus.metadata["age"]
    expected = 40 * np.polyfit(age, counted(fit), 1)[0]
    months = pd.Timestamp("2000-01-01") + pd.to_timedelta(age * 30, "D")
    fit = fit.with_metadata({"spent": pd.to_timedelta(age, "D"), "month": months})
    for column, high, low in [
        ("age", 70, 30),
        ("spent", pd.Timedelta(days=70), pd.Timedelta(days=30)),
        ("month", "2005-10-01", "2002-06-19"),
    ]:
        row = fit.effects(column).contrast(column, high, low).loc[sea]
        assert row["difference"] == pytest.approx(expected, abs=0.01)
    fit, _ = fitted(READ / "months.csv")
    assert fit.effects("month").summary().loc[0].index.tolist() == ["(mean)", "month"]


def test_formulas_work_in_a_selection(survey, capsys):
    candidates = [wu.LDA(count, prevalence="party") for count in (1, 2)]
    options = {"draws": 4, "tune": 20, "chains": 1, **QUIET}
    assert wu.select_topics(survey[0].corpus, candidates, **options).n_topics == 2
    flags = "--topics 1,2 --prevalence party --draws 4 --tune 20 --chains 1 --seed 1"
    assert main(["select", str(FILES / "survey.csv"), *flags.split()]) == 0
    assert "perplexity" in capsys.readouterr().out


def test_empty_documents_count_for_nothing():
    documents = [SEA * 3] * 100 + [[]] * 100 + [FARM * 3] * 100
    fit, sea = fitted(
        wu.Corpus.from_tokens(documents, metadata={"party": ["a"] * 200 + ["b"] * 100})
    )
    row = fit.prevalence("party").loc[("a", sea)]
    assert (row["documents"], row["prevalence"]) == (100, pytest.approx(1, abs=0.005))


def test_an_effect_in_texts_of_eight_tokens_is_not_shrunk():
    rng, is_d = np.random.default_rng(1), np.arange(2000) % 2 == 0
    alpha = np.full((2000, 20), 0.1)
    alpha[is_d, 0] = 1.1
    phi = rng.dirichlet(np.full(1000, 0.03), 20)
    chances = np.array([rng.dirichlet(row) for row in alpha]) @ phi
    corpus = wu.Corpus.from_counts(rng.multinomial(8, chances), metadata={"d": is_d})
    fit = wu.LDA(20).sample(corpus, chains=4, **QUIET)
    topic, true = (np.sqrt(fit.phi) @ np.sqrt(phi[0])).idxmax(), 1.1 / 3 - 0.1 / 2
    row = fit.effects("d").contrast("d", True, False).loc[topic]
    error = (row["upper"] - row["lower"]) / 3.3
    assert abs(row["difference"] - true) < 3 * error
    assert true - np.diff(fit.theta[topic].groupby(is_d).mean())[0] > 3 * error
