"""Fits whose topics have versions, as a user meets them."""

import itertools

import numpy as np
import pandas as pd
import pytest

import wordurn as wu
from wordurn import plots
from wordurn._cli import main
from wordurn._engine.nested.chain import SEATS, NestedChain
from wordurn._models.lda.exact.nested import NestedEnumeration
from wordurn._posterior.versions import GroupVersion

QUIET = {"random_seed": 1, "progressbar": False}


def share(fit, topic, term, **at):
    return fit.topic_terms(topic, top=None, at=at)["probability"].droplevel(0)[term]


def test_a_group_has_its_own_version(worded):
    assert share(worded, "sea", "vessel", party="D") == pytest.approx(0.16, abs=0.03)
    assert share(worded, "sea", "vessel", party="R") == pytest.approx(0.02, abs=0.015)
    assert share(worded, "sea", "ahoy", party="D", member=0) > 0.1
    assert list(worded.concentration.columns) == ["party", "member", "document"]
    with pytest.raises(wu.InputError, match="No document has the party 'R' and the member 0"):
        worded.topic_terms("sea", at={"party": "R", "member": 0})


def test_wording_tells_a_party_from_one_member(worded):
    table = worded.wording("sea", "party", top=None, cluster="member")
    assert set(table.index[table["clear"]]) == {("D", "vessel"), ("R", "ship")}
    assert table.loc[[("D", "vessel"), ("D", "ahoy")], "used_by"].tolist() == [6, 1]
    assert table.loc[("D", "vessel"), "version_lower"] > 2


@pytest.mark.parametrize("content", ["party", ["party", "member"]])
def test_one_term_that_differs_among_many_that_do_not_keeps_its_size(content, options, monkeypatch):
    rng, members = np.random.default_rng(1), np.arange(400) % 20
    shares = np.full((2, 400), 1.0)
    shares[:, 0] = 4, 14
    shares /= shares.sum(axis=1, keepdims=True)
    metadata = {"party": members % 2, "member": members}
    corpus = wu.Corpus.from_counts(rng.multinomial(50, shares[members % 2]), metadata=metadata)

    def gaps():
        fit = wu.LDA(1, content=content).sample(corpus, **options | {"chains": 2})
        tables = [fit.topic_terms(top=1, at={"party": party}) for party in (0, 1)]
        found = pd.concat(tables)
        return abs(found["probability"] - shares[:, 0]) / ((found["upper"] - found["lower"]) / 3.29)

    assert gaps().max() < 3
    monkeypatch.setattr(GroupVersion, "exceptions", 0.0)
    assert gaps().max() > 3


def test_trends_follow_a_term_that_replaces_another(drifting):
    table = drifting.trends("farm", top=1).droplevel(0)
    assert table.groupby("term")["direction"].first().to_dict() == {
        "tractor": "rising",
        "plough": "falling",
    }
    rising, truth = table.loc["tractor"], np.linspace(0, 0.2, 8)
    assert np.abs(rising["probability"] - truth).max() < 0.05
    assert rising["upper"].iloc[0] < rising["lower"].iloc[-1]
    assert table["clear"].all()
    assert not drifting.trends("sea", top=2)["clear"].any()
    assert "version_ratio" in drifting.wording("farm", "year", bins=8, top=1)
    assert len(plots.term_trends(drifting, "farm", top=1).get_lines()) == 2


def test_a_new_document_gets_the_nearest_version_that_there_is(worded, drifting):
    def perplexity(fit, words, **metadata):
        new = wu.Corpus.from_tokens([words.split()], metadata={k: [v] for k, v in metadata.items()})
        return fit.perplexity(new, method="left_to_right", draws=2, **QUIET)

    known, new_member, new_party, other = (
        perplexity(worded, "vessel ahoy", party=party, member=member)
        for party, member in [("D", 0), ("D", 99), ("Whig", 0), ("R", 99)]
    )
    assert known < new_member < new_party < other
    with pytest.warns(wu.WordurnWarning, match="'D' and 'd' are separate groups"):
        perplexity(worded, "vessel ahoy", party="d", member=0)
    assert (
        perplexity(drifting, "tractor", year=2020) < perplexity(drifting, "tractor", year=1850) / 2
    )
    with pytest.raises(wu.InputError, match="Topics vary by 'year'"):
        drifting.transform([["tractor"]])


def test_new_documents_match_enumeration_under_topics_that_are_all_but_fixed(options):
    beta = 1e6 * np.array([[6, 3, 1], [1, 2, 7]])
    model = wu.LDA(2, alpha=[0.4, 0.9], beta=beta, bursty=True, concentration=2)
    both = wu.Corpus.from_tokens(map(list, ["abc", "aaacc"]))
    fit, new = model.sample(both, **options | {"draws": 2, "tune": 2}), both[1:]
    found = fit.perplexity(new, method="left_to_right", draws=50, **QUIET).log_probability
    assert found == pytest.approx(model.log_evidence(new), abs=0.03)

    exact = NestedEnumeration(model._priors_for(new), new)
    theta = (exact.probabilities @ (exact.assignments == 0).sum(axis=1) + 0.4) / 6.3
    assert fit.transform(new, draws=100, **QUIET).iloc[0, 0] == pytest.approx(theta, abs=0.01)


def test_a_saved_or_resumed_run_is_the_same_run(corpus, options, tmp_path):
    model = wu.LDA(2, drift="year", bins=4, content="party", prevalence="party")
    options = options | {"chains": 2, "tune": 12, "draws": 6}
    whole = model.sample(corpus, **options)
    model.sample(corpus, checkpoint=tmp_path / "run.nc", **options | {"draws": 3})
    model.sample(corpus, checkpoint=tmp_path / "run.nc", **options).save(tmp_path / "fit.nc")
    loaded = wu.load(tmp_path / "fit.nc")
    assert loaded.model == model
    for answer in (
        lambda fit: fit.concentration,
        lambda fit: fit.topic_terms(at={"party": "R"}),
        lambda fit: fit.transform(corpus[:3], **QUIET),
    ):
        pd.testing.assert_frame_equal(answer(loaded), answer(whole))


def test_dask_workers_give_the_same_draws(corpus, options, worded, dask_client):
    remote = worded.model.sample(corpus, client=dask_client, **options | {"cores": None})
    pd.testing.assert_frame_equal(remote.concentration, worded.concentration)
    new = [worded.transform(corpus[:3], client=each, **QUIET) for each in (None, dask_client)]
    pd.testing.assert_frame_equal(*new)


def test_the_whole_corpus_check_passes_and_sees_tables_that_are_miscounted(options, monkeypatch):
    metadata = {"group": np.arange(100) % 4}
    model = wu.LDA(3, alpha=0.3, beta=0.3, content="group", concentration=[60, 10])
    corpus = model.simulate(100, 60, 40, metadata=metadata, random_seed=1).corpus
    options = options | {"store_assignments": True, "draws": 8, "thin": 5, "tune": 150}
    assert wu.validate(model.sample(corpus, **options), **QUIET).verdict == "agree"

    def advance(chain, state, sweeps, right=NestedChain.advance):
        right(chain, state, sweeps)
        state.values[SEATS][:] = 0
        state.changed.add("z")
        chain.catch_up(state)
        return {}

    monkeypatch.setattr(NestedChain, "advance", advance)
    assert wu.validate(model.sample(corpus, **options), **QUIET).verdict != "agree"


def test_candidates_with_versions_are_compared_on_held_out_documents(corpus, options):
    candidates = [wu.LDA(count, drift="year") for count in (1, 2)]
    brief = options | {"draws": 4, "tune": 20, "chains": 2}
    assert wu.select_topics(corpus, candidates, **brief).model == candidates[1]


def test_the_command_takes_every_level(corpus, tmp_path):
    table = corpus.metadata.assign(text=[" ".join(words) for words in corpus.to_tokens()])
    table.to_csv(tmp_path / "texts.csv", index=False)
    levels = "--drift year --drift-bins 2 --content party --content member --concentration 50"
    files = [str(tmp_path / "texts.csv"), "--out", str(tmp_path / "fit.nc")]
    run = "--topics 2 --draws 2 --tune 2 --chains 2 --cores 1"
    assert main(["fit", *files, *levels.split(), *run.split()]) == 0
    model = wu.LDA(2, drift="year", bins=2, content=["party", "member"], concentration=50)
    assert wu.load(tmp_path / "fit.nc").model == model


def test_a_time_selects_its_period_and_a_missing_group_has_no_version(corpus, options):
    party = corpus.metadata["party"].where(np.arange(corpus.n_documents) % 10 > 0)
    corpus = wu.Corpus.from_tokens(corpus.to_tokens(), metadata=corpus.metadata.assign(party=party))
    model = wu.LDA(2, drift="year", bins=2, content="party")
    fit, first = (
        model.sample(corpus, **options | {"tune": 4, "draws": 4}),
        corpus.metadata["year"].min(),
    )
    pd.testing.assert_frame_equal(*(fit.topic_terms(at={"year": first + n}) for n in (0, 1)))
    ratios = fit.wording(0, "party", cluster=False, top=1)["version_ratio"]
    assert ratios.isna().tolist() == [False, False, True]


def test_uneven_periods_lie_in_spans_of_equal_time():
    years = pd.DataFrame({"year": [1900, 1901, 1902, 1903, 1990, 2000]})
    tree = wu.LDA(2, drift="year")._versions(years)
    spans = tree.parents[tree.locate(years)]
    assert [len(list(own)) for _, own in itertools.groupby(spans)] == [4, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"drift": "date"}, "dates with bins"),
        ({"drift": "month"}, "cannot place the 'month' 'May' in time"),
        ({"drift": "gap"}, "document 1 has none"),
        ({"content": "nothing"}, "no such column"),
        ({"content": "same"}, "two groups"),
        ({"content": "month", "drift": "month"}, "different columns"),
        ({"bins": 3}, "give drift"),
        ({"concentration": 3}, "bursty=True"),
        ({"content": "month", "concentration": [1, 2, 3]}, "one for each"),
    ],
)
def test_bad_levels_are_refused(arguments, message, options):
    dates = pd.to_datetime(["2020-05-01", "2021-04-01"])
    metadata = {"date": dates, "month": ["May", "April"], "gap": [1, None], "same": ["a", "a"]}
    corpus = wu.Corpus.from_tokens([["a"], ["b"]], metadata=metadata)
    with pytest.raises(wu.InputError, match=message):
        wu.LDA(2, **arguments).sample(corpus, **options)


@pytest.mark.parametrize(
    ("name", "heading", "term"),
    [("worded", "Wording by party", "ship"), ("drifting", "Rising and falling terms", "↗")],
)
def test_the_report_shows_versions(name, heading, term, browser, request, tmp_path):
    request.getfixturevalue(name).report(tmp_path / "report.html")
    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.goto(f"{(tmp_path / 'report.html').as_uri()}#topics/0")
    section = page.locator("section", has=page.get_by_role("heading", name=heading)).last
    assert term in section.text_content(timeout=5000)
    assert not errors
