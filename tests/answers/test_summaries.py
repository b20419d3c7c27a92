import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from answers.samples import THEMES, sample, themed_corpus, topic_of
from numpy.testing import assert_allclose

import wordurn as wu
from wordurn._posterior import tables as posterior_module
from wordurn._posterior.intervals import pooled_interval


def test_topics_find_the_themes(fit):
    table = fit.topics(top=6, relevance=0.3)
    assert list(table.columns) == [
        "share",
        "lower",
        "upper",
        "chains",
        "overlap",
        "reliable",
        "terms",
    ]
    assert sorted(map(sorted, table["terms"])) == sorted(map(sorted, THEMES.values()))
    assert (table["chains"] == 8).all()


def test_relevance_follows_its_formula(fit):
    frequency = fit.corpus.to_counts().sum(axis=0) / fit.corpus.n_tokens
    scores = 0.4 * np.log(fit.phi) + 0.6 * np.log(fit.phi / frequency)
    expected = [list(row.nlargest(7).index) for _, row in scores.iterrows()]
    assert fit.topics(top=7, relevance=0.4)["terms"].tolist() == expected


def test_seeded_topics_go_by_name():
    fit = sample(wu.LDA(3, seed_words={"courts": ["judge"]}), themed_corpus(), draws=10)
    assert fit.topics()["name"].tolist() == ["courts", "", ""]
    assert "judge" in fit.topic_terms("courts", top=6).loc[0].index


@pytest.mark.parametrize("name", ["fit", "divided_fit"])
def test_proportions_sum_to_one(name, request):
    fit = request.getfixturevalue(name)
    assert (fit.topics()["chains"] < 8).any() == (name == "divided_fit")
    assert_allclose(fit.topics()["share"].sum(), 1)
    assert_allclose(fit.document_topics().groupby("document")["proportion"].sum(), 1)
    assert_allclose(fit.topic_terms(top=None).groupby("topic")["probability"].sum(), 1)
    assert_allclose(fit.word_topics("d1", top=None).groupby("token")["probability"].sum(), 1)
    assert_allclose(fit.prevalence("theme").groupby("theme")["prevalence"].sum(), 1)


def test_intervals_hold_their_means_when_chains_differ(divided_fit):
    for table in (divided_fit.topics(), divided_fit.prevalence("theme")):
        mean = table.iloc[:, 0]
        assert ((table["lower"] <= mean) & (mean <= table["upper"])).all()


def test_an_interval_leaves_out_chains_where_the_topic_does_not_recur():
    draws = np.stack([np.arange(1.0, 20), np.full(19, 100.0)])[..., None].repeat(2, axis=2)
    bounds = pooled_interval(draws, np.array([[True, True], [False, True]]), 0.9)
    assert_allclose(bounds[:, 0], [1, 19])
    assert bounds[1, 1] == 100


def test_ids_and_columns_stay_with_their_documents(fit):
    tables = [
        fit.document_topics(["d9", "d5", "d10"], top=2),
        fit.top_documents(),
        fit.similar_documents("d1"),
        fit.search("ship"),
    ]
    for table in tables:
        expected = fit.corpus.metadata.loc[table.index.get_level_values("document")]
        pd.testing.assert_frame_equal(table[expected.columns].set_axis(expected.index), expected)
    assert_allclose(fit.document_topics("d5")["proportion"], fit.alpha / fit.alpha.sum(), rtol=0.05)
    assert set(fit.top_documents(topic_of(fit, "law"), top=19)["theme"]) == {"law"}


def test_a_column_may_have_any_name():
    names = ["topic", "metadata_topic", "lower", "document"]
    corpus = wu.Corpus.from_tokens([["a"], ["b"]], metadata={name: [name, "z"] for name in names})
    fit = sample(2, corpus, draws=2)
    row = fit.document_topics().reset_index().iloc[0]
    renamed = ["metadata_metadata_topic", "metadata_topic", "metadata_lower", "metadata_document"]
    assert row[renamed].tolist() == names
    assert (
        fit.prevalence("topic", population=False).reset_index()["metadata_topic"].iloc[0] == "topic"
    )


def test_an_answer_does_not_depend_on_what_else_is_asked(divided_fit, monkeypatch):
    documents, terms = divided_fit.document_topics(), divided_fit.topic_terms()
    words, found = divided_fit.word_topics("d2"), divided_fit.search("ship barn jury")
    monkeypatch.setattr(posterior_module, "_BLOCK_CELLS", 1)
    some = divided_fit.document_topics(["d7", "d2"], top=1)
    pd.testing.assert_frame_equal(some, documents.loc[some.index])
    some = divided_fit.topic_terms(1, top=3)
    pd.testing.assert_frame_equal(some, terms.loc[some.index])
    pd.testing.assert_frame_equal(divided_fit.word_topics("d2"), words)
    pd.testing.assert_frame_equal(divided_fit.search("ship barn jury"), found)


def test_a_reloaded_fit_answers_alike(divided_fit, tmp_path):
    divided_fit.save(tmp_path / "fit.nc")
    loaded = wu.load(tmp_path / "fit.nc")
    for ask in (wu.Fit.topics, wu.Fit.topic_terms, wu.Fit.document_topics):
        pd.testing.assert_frame_equal(ask(loaded), ask(divided_fit), check_exact=True)
    assert loaded.diagnostics().to_dict() == divided_fit.diagnostics().to_dict()


@pytest.mark.parametrize(
    ("model", "counts"),
    [
        (wu.LDA(3, alpha=1e-4, beta=1e-4), [[3, 0, 1], [0, 0, 0], [0, 0, 4]]),
        (wu.LDA(9, alpha=1e-100, beta=1e-100), [[3, 0, 1], [0, 0, 0], [0, 0, 4]]),
        (wu.LDA(1), [[3, 0, 1], [0, 0, 0], [0, 0, 4]]),
        (wu.LDA(2), [[3], [0], [1]]),
        (wu.LDA(2, alpha_hyperprior=(1, 1), beta_hyperprior=(1, 1)), [[3, 1], [0, 0], [1, 4]]),
    ],
)
def test_edge_cases_give_finite_answers(model, counts, tmp_path):
    fit = sample(model, wu.Corpus.from_counts(counts), chains=2, draws=40)
    tables = [fit.topics(), fit.topic_terms(relevance=0), fit.document_topics(), fit.word_topics(0)]
    tables += [fit.prevalence([0, 0, 0]), fit.search(["0"])]
    tables += [fit.similar_documents(0, divergence="kl"), fit.similar_terms("0", min_count=1)]
    for table in tables:
        assert np.isfinite(table.select_dtypes("number").to_numpy(float)).all()
    unseen = {str(term) for term in np.flatnonzero(np.sum(counts, axis=0) == 0)}
    assert unseen.isdisjoint(tables[1].index.get_level_values("term"))
    assert fit.word_topics(1).empty
    assert fit.report(tmp_path / "page.html").exists()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.topics(prob=90), "prob must lie"),
        (lambda fit: fit.topics(top=0), "top must be at least 1"),
        (lambda fit: fit.topics(relevance=2), "relevance must be"),
        (lambda fit: fit.topic_terms(3), "at most 2"),
        (lambda fit: fit.word_topics(0), "No document has the id 0.*'d0'"),
        (lambda fit: fit.word_topics(["d1", "d2"]), "one id"),
        (lambda fit: fit.document_topics([["d1"]]), "single values"),
        (lambda fit: fit.variation_of_information([["a"]] * 60), "single values"),
        (lambda fit: wu.coherence(None, fit.corpus), "must be a list of terms"),
        (lambda fit: fit.similar_terms("shipp"), "Close to it: 'ship'"),
        (lambda fit: fit.search("unheard"), "No word of the query"),
        (lambda fit: fit.search("ship", relevant=[]), "recall is not defined"),
        (lambda fit: fit.prevalence("Theme"), "one of 'theme'"),
        (lambda fit: fit.prevalence([1, 2]), "2 values for 60 documents"),
        (lambda fit: fit.prevalence("year", bins=[1990, 2001]), "2001 lies outside"),
        (lambda fit: fit.prevalence("theme", bins=3), "need numbers"),
        (lambda fit: fit.prevalence(["01/02/2020"] * 60, bins="year"), "'01/02/2020'.*not a date"),
    ],
)
def test_mistakes_are_named(fit, ask, message):
    with pytest.raises(wu.InputError, match=message):
        ask(fit)


def test_mixed_chains_pass():
    corpus = wu.Corpus.from_counts([[5, 3, 0], [0, 2, 6], [3, 1, 2]])
    model = wu.LDA(2, alpha=1, beta=[[5, 2, 1], [1, 2, 5]])
    found = sample(model, corpus).diagnostics()
    assert (found.settled, found.agree) == (True, True)
    assert "The chains agree" in str(found)


def test_figures_are_those_of_arviz(divided_fit):
    import arviz_stats

    log_joint = divided_fit.to_datatree(var_names=["theta"])["sample_stats"]["lp"]
    found = divided_fit.diagnostics()
    assert found.rhat == pytest.approx(max(arviz_stats.rhat(log_joint), found.topics["rhat"].max()))
    assert found.chains["ess"][3] == pytest.approx(arviz_stats.ess(log_joint.values[[3]]))


def test_chains_in_different_modes_disagree(divided_fit):
    found = divided_fit.diagnostics()
    assert found.agree is False
    assert any("The chains differ in their details" in finding for finding in found.findings)
    json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize(("start", "way"), [(-12, "climbs"), (12, "falls")])
def test_a_drifting_chain_is_named(fit, start, way):
    trace = fit._posterior.trace
    log_joint = np.random.default_rng(0).normal(-1000, 1, (8, 100))
    log_joint[6] += np.linspace(start, 0, 100)
    drifting = replace(trace, draws=replace(trace.draws, stats={"lp": log_joint}))
    found = wu.Fit(fit._fitted.bound, replace(fit._posterior, trace=drifting)).diagnostics()
    assert found.settled is False
    assert f"not settled: the log joint of chain 6 still {way}" in found.findings[-2]
    assert "Nothing more is needed" not in repr(found)


@pytest.mark.parametrize(("drift", "settled"), [(0, True), (4, False)])
def test_nested_rhat_sees_a_shared_drift_and_not_the_chains_levels(fit, drift, settled):
    trace, rng = fit._posterior.trace, np.random.default_rng(0)
    log_joint = rng.normal(-1000, 1, (8, 100)) + np.arange(8)[:, None] / 2
    log_joint -= np.linspace(0, drift, 100)
    drifting = replace(trace, draws=replace(trace.draws, stats={"lp": log_joint}))
    found = wu.Fit(fit._fitted.bound, replace(fit._posterior, trace=drifting)).diagnostics()
    assert (found.settled, found.agree) == (settled, False)
    assert found.chains["settled"].all()


def test_monte_carlo_errors_are_the_spread_of_other_seeds():
    model = wu.LDA(2, alpha=[0.4, 0.9], beta=[[1.2, 0.3, 0.2], [0.2, 0.5, 0.8]])
    corpus = wu.Corpus.from_counts([[2, 1, 0], [0, 1, 1], [1, 0, 2], [3, 1, 1]])
    fits = [sample(model, corpus, draws=20, random_seed=seed) for seed in range(30)]
    for ask in (
        lambda fit: fit.topics(mcse=True),
        lambda fit: fit.topic_terms(mcse=True).sort_index(),
        lambda fit: fit.document_topics(mcse=True),
        lambda fit: fit.infer([[1, 1, 0]], mcse=True),
    ):
        tables = [ask(fit) for fit in fits]
        estimate = tables[0].columns.get_loc("lower") - 1
        spread = np.var([table.iloc[:, estimate] for table in tables], axis=0, ddof=1).sum()
        claimed = np.mean([table["mcse"] ** 2 for table in tables], axis=0).sum()
        assert abs(np.log(claimed / spread)) < 3 * np.sqrt(2 / 29 + 2 / 210)


def test_topics_that_still_move_get_a_longer_run_as_advice():
    corpus = wu.LDA(5).simulate(300, 100, 300, random_seed=1).corpus
    start = np.zeros(corpus.n_tokens)
    fit = sample(wu.LDA(5, alpha=1, beta=0.1), corpus, tune=0, draws=40, thin=1, initvals=start)
    assert "Sample again with tune=80 (--tune 80)." in " ".join(fit.diagnostics().findings)


@pytest.mark.parametrize(
    ("options", "words"), [({"chains": 1}, "One chain cannot"), ({"draws": 1}, "too few draws")]
)
def test_what_cannot_be_checked_is_not_passed(options, words):
    found = sample(3, themed_corpus(), **options).diagnostics()
    assert found.agree is None
    assert words in str(found)
    json.dumps(found.to_dict(), allow_nan=False)
