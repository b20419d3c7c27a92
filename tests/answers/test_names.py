"""Names that a user gives show everywhere, and last."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from answers.samples import THEMES, sample, themed_corpus, topic_of

import wordurn as wu
from wordurn._cli import main
from wordurn._topics.names import carry_names, fingerprint


@pytest.fixture(scope="module")
def named(fit):
    return fit.rename({topic_of(fit, "sea"): "Seefahrt ⚓", topic_of(fit, "law"): " law "})


def names_of(fit):
    return fit.topics()["name"].tolist()


def test_renaming_makes_a_new_fit_with_the_same_answers(fit, named):
    assert "name" not in fit.topics()
    assert names_of(named)[topic_of(fit, "law")] == "law"
    assert names_of(named)[topic_of(fit, "farm")] == ""
    pd.testing.assert_frame_equal(named.topics().drop(columns="name"), fit.topics())
    pd.testing.assert_frame_equal(named.topic_terms("law"), named.topic_terms(topic_of(fit, "law")))


def test_every_table_has_the_names(named, tmp_path):
    tables = [
        named.topic_terms(),
        named.document_topics(),
        named.top_documents(),
        named.word_topics("d0", top=None),
        named.prevalence("theme"),
        named.infer(["ship court"]),
        named.diagnostics().topics,
        wu.match_topics(named, named),
        *(pd.read_csv(path).dropna(subset="topic") for path in named.export(tmp_path)),
    ]
    for table in map(pd.DataFrame.reset_index, tables):
        assert table["name"].fillna("").tolist() == [
            names_of(named)[int(topic)] for topic in table["topic"]
        ]
    assert wu.match_topics(named, named)["match_name"].tolist() == names_of(named)
    assert named.to_datatree()["constant_data/topic_name"].values.tolist() == names_of(named)


def test_plots_and_findings_have_the_names(fit, divided_fit):
    from wordurn import plots

    named = fit.rename({1: "energy"})
    assert "1: energy" in plots.topics(named).get_yticklabels()[1].get_text()
    assert "energy" in plots.terms(named, "energy").get_title()
    assert "energy" in plots.prevalence(named, "year", "energy").get_legend().texts[0].get_text()
    assert "0 (merged)" in repr(divided_fit.rename({0: "merged"}).diagnostics())


def test_the_documents_own_name_column_stays():
    corpus = wu.Corpus.from_tokens([["a", "b"], ["c"]], metadata={"name": ["Ann", "Bo"]})
    fit = sample(wu.LDA(2, seed_words={"first": ["a"]}), corpus, chains=1, draws=2)
    table = fit.document_topics()
    assert table["name"].tolist() == ["Ann", "Ann", "Bo", "Bo"]
    assert table["topic_name"].tolist() == ["first", ""] * 2
    assert fit.prevalence("name", population=False).index.names == ["name", "topic"]
    assert names_of(fit.rename({"first": "other"})) == ["other", ""]
    assert names_of(fit.rename({"first": "other"}).rename({0: None})) == ["first", ""]


def test_names_change_swap_and_go(fit):
    named = fit.rename(pd.Series(["a", "b", None]))
    assert names_of(named.rename({"a": "b", "b": "a"})) == ["b", "a", ""]
    assert "name" not in named.rename({"a": "", 1: None}).topics()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({3: "x"}, "at most 2"),
        ({"b": "x"}, "must be one of 'a'"),
        ({1: "a"}, "Topics 0 and 1 cannot both"),
        ({0: "x", "a": "y"}, "named twice"),
        ({1: 5}, "must be text"),
        ({1: "2"}, "reads as a topic's number"),
        ({1: "two\nlines"}, "one line"),
        ({1: "x" * 101}, "at most 100"),
        (["x", "y", "z"], "must map topics"),
        ("no such file", "Cannot read names"),
        (__file__, "not a file of names"),
    ],
)
def test_bad_names_are_refused(fit, names, message):
    with pytest.raises(wu.InputError, match=message):
        fit.rename({0: "a"}).rename(names)


def test_names_are_saved_and_survive_a_longer_run(named, tmp_path):
    named.save(tmp_path / "fit.nc")
    loaded = wu.load(tmp_path / "fit.nc")
    assert names_of(loaded) == names_of(named)
    assert fingerprint(loaded._fitted) == fingerprint(named._fitted)
    longer = loaded.extend(5, progressbar=False)
    assert {term for _, term in longer.topic_terms("law", top=6).index} == set(THEMES["law"])


def test_a_name_follows_its_topic_to_another_number(named):
    posterior, order = named._posterior, [1, 2, 0]
    moved = replace(posterior)
    vars(moved.phi)["mean"] = posterior.phi.mean[order]
    carried = carry_names(named._fitted, replace(named._fitted, posterior=moved))
    assert carried.topic_names == [names_of(named)[topic] for topic in order]
    vars(moved.phi)["mean"] = np.full_like(posterior.phi.mean, 1 / posterior.n_terms)
    with pytest.warns(UserWarning, match="Check these names.*'law'"):
        carry_names(named._fitted, replace(named._fitted, posterior=moved))


def test_a_file_of_names_fits_only_its_own_fit(fit, tmp_path):
    path = tmp_path / "names.json"
    path.write_text(json.dumps({"fit": fingerprint(fit._fitted), "names": {"2": "tides"}}))
    assert names_of(fit.rename(path)) == ["", "", "tides"]
    with pytest.raises(wu.InputError, match="another fit"):
        sample(3, themed_corpus(), random_seed=2).rename(path)


def test_the_command_names_topics(fit, tmp_path, capsys):
    path, texts = str(tmp_path / "fit.nc"), tmp_path / "new.txt"
    fit.save(path)
    texts.write_text("ship court wheat\n")
    assert main(["rename", path, "0=oil = gas", "1=tides"]) == 0
    assert main(["rename", path, "tides="]) == 0
    assert main(["rename", path, "tides"]) == 2
    assert names_of(wu.load(path)) == ["oil = gas", "", ""]
    for command in ["topics", path], ["infer", path, str(texts)]:
        capsys.readouterr()
        assert main(command) == 0
        assert "oil = gas" in capsys.readouterr().out
