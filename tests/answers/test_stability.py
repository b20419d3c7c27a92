"""A fit reports what most chains found, and says which topics another seed would find."""

import numpy as np
import pandas as pd
import pytest
from gibbs import oracle
from matplotlib.figure import Figure

import wordurn as wu
from wordurn import plots

LENGTH = 60
# Any two of these share one theme, and each theme is in three of them.
TRIPLES = [(0, 1, 2), (0, 3, 4), (0, 5, 6), (1, 3, 5), (1, 4, 6), (2, 3, 6), (2, 4, 5)]


def frozen_fit(n_themes, merges, *, two_lumps=False, **options):
    """Each theme is one document of one term. Tiny priors hold every chain where it starts.

    Chain c lumps the themes merges[c] into one topic, and gives each other theme its own, or with
    `two_lumps` gives them one between them.
    """
    corpus = oracle.corpus_of([[theme] * LENGTH for theme in range(n_themes)], n_themes)
    rng, starts = np.random.default_rng(0), []
    for merged in merges:
        groups = [merged[0] if theme in merged else theme for theme in range(n_themes)]
        groups = np.equal(groups, merged[0]) if two_lumps else groups
        distinct, labels = np.unique(groups, return_inverse=True)
        starts.append(np.repeat(rng.permutation(len(distinct))[labels], LENGTH))
    model = wu.LDA(len(distinct), alpha=1e-6, beta=1e-6)
    return oracle.sample(model, corpus, chains=len(merges), tune=0, initvals=starts, **options)


@pytest.fixture(scope="module")
def crowded():
    """Themes 7 and 8 are in every chain, and each of the others is in four of the seven."""
    return frozen_fit(9, TRIPLES, draws=40)


@pytest.fixture(scope="module")
def lumpy():
    """Themes 7 and 8 are in every chain, 3 to 6 in most, and the seventh place is a toss-up."""
    return frozen_fit(9, [(0, 1, 2), (0, 1, 2), (0, 3, 4), (1, 5, 6)], draws=40)


def test_the_table_holds_what_most_chains_found_though_no_chain_has_it_all(crowded):
    assert crowded.phi.max(axis=1).min() > 0.999, "a lump, or a blur of unlike topics"
    assert crowded.phi.idxmax(axis=1).is_unique
    assert sorted(crowded.topics()["chains"]) == [4, 4, 4, 4, 4, 7, 7]


def test_topics_that_the_table_has_no_place_for_are_listed(crowded):
    found = crowded.diagnostics()
    left_out = set(crowded.corpus.vocabulary) - set(crowded.phi.idxmax(axis=1))
    assert {terms[0] for terms in found.missing["terms"]} == left_out
    assert found.missing["chains"].tolist() == [4, 4]
    assert "also found 2 topics" in found.findings[1]


def test_the_answer_comes_first_and_names_the_doubtful_topics(crowded):
    found, themes = crowded.diagnostics(), crowded.phi.idxmax(axis=1)
    assert sorted(themes[found.reliable]) == ["7", "8"]
    doubtful = ", ".join(map(str, themes.index.drop(found.reliable)))
    assert found.findings[0].startswith("2 of 7 topics are reliable")
    assert f"topics {doubtful} as one reading" in found.findings[0]
    assert "began at initvals" in found.findings[0]
    assert "select_topics(corpus, [1, 3, 5, 7])" in str(found)


def test_a_rare_topics_interval_reaches_zero(lumpy):
    table = lumpy.topics()
    assert sorted(table["chains"]) == [2, 3, 3, 3, 3, 4, 4]
    assert (table["lower"] == 0).tolist() == (table["chains"] == 2).tolist()


def test_a_topic_in_every_chain_is_not_reliable_if_the_halves_word_it_differently():
    """Its versions hold eight themes and share six, so any two overlap by 0.75."""
    fit = frozen_fit(
        14, [(*range(6), extra, extra + 1) for extra in range(6, 14, 2)], two_lumps=True
    )
    lump = fit.diagnostics().topics.loc[fit.phi["0"].idxmax()]
    assert (lump["chains"], lump["found_again"], lump["reliable"]) == (4, 0, False)


def test_one_chains_merged_version_does_not_blur_a_topic():
    """The last chain merges themes 0 and 1, which overlaps either by 0.71."""
    fit = frozen_fit(5, [(3, 4)] * 5 + [(0, 1)])
    assert fit.phi["0"].max() > 0.999
    assert fit.phi["1"].max() > 0.999
    assert sorted(fit.topics()["chains"]) == [5, 5, 5, 6]


def test_every_table_and_plot_carries_stability(crowded, tmp_path):
    expected = crowded.topics()[["chains", "reliable"]]
    tables = [
        crowded.topic_terms(),
        crowded.document_topics(),
        crowded.top_documents(),
        crowded.word_topics(3, top=None),
        crowded.prevalence([0, 1, 2] * 3),
        crowded.infer([["0", "7"]]),
        wu.match_topics(crowded, crowded),
        *map(pd.read_parquet, crowded.export(tmp_path, format="parquet")),
    ]
    for table in (table.reset_index() for table in tables):
        assert (
            table[expected.columns].values.tolist() == expected.loc[table["topic"]].values.tolist()
        )
    doubtful = expected.index[~expected["reliable"]][0]
    bars, terms, groups = Figure().subplots(3)
    labels = [
        plots.topics(crowded, ax=bars).get_yticklabels()[doubtful].get_text(),
        plots.terms(crowded, doubtful, ax=terms).get_title(),
        plots.prevalence(crowded, [0, 1, 2] * 3, [doubtful], ax=groups).lines[0].get_label(),
    ]
    assert all("4/7 chains, not reliable" in label for label in labels)


def test_the_datatree_masks_the_chains_that_lack_a_topic(crowded):
    tree = crowded.to_datatree()
    themes = crowded.phi.to_numpy().argmax(axis=1)
    expected = [[theme not in triple for theme in themes] for triple in TRIPLES]
    np.testing.assert_array_equal(tree["stability/recurs"], expected)
    masked = tree["posterior/phi"].where(tree["stability/pooled"]).mean(("chain", "draw"))
    np.testing.assert_allclose(masked, crowded.phi, atol=1e-3)


def test_few_chains_call_nothing_reliable_and_say_what_to_run():
    found = frozen_fit(3, [(0, 1)] * 3).diagnostics()
    assert found.reliable is None
    assert not found.topics["reliable"].any()
    assert "chains=8 (--chains 8)" in found.findings[1]


def test_reliable_topics_are_the_true_ones_and_another_seed_finds_them():
    truth = wu.LDA(5).simulate(300, 40, 300, random_seed=1)
    fit, other = (
        wu.LDA(5).sample(truth.corpus, tune=200, draws=40, random_seed=seed, progressbar=False)
        for seed in (1, 2)
    )
    assert (np.sqrt(fit.phi) @ np.sqrt(truth.phi).T).max(axis=1).min() > 0.98
    assert wu.match_topics(fit, other)["overlap"].min() > 0.98
    assert fit.diagnostics().findings[1] == "Nothing more is needed."


def test_topics_are_matched_by_term_name_and_each_is_used_once():
    documents = [["ship"] * 30 + ["sail"] * 30, ["corn"] * 50, ["tax"] * 40]

    def fit_of(documents, topics):
        corpus, start = wu.Corpus.from_tokens(documents), np.repeat(topics, [*map(len, documents)])
        return oracle.sample(wu.LDA(max(topics) + 1, alpha=1e-6, beta=1e-6), corpus, initvals=start)

    three, two = fit_of(documents, [0, 1, 2]), fit_of(documents[::-1], [0, 0, 1])
    table = wu.match_topics(three, two)
    assert table["match"].tolist() == [1, 0, pd.NA]
    np.testing.assert_allclose(table["overlap"], [1, np.sqrt(50 / 90), np.nan], atol=1e-3)
    assert [terms[0] for terms in table["terms"][1:]] == ["corn", "tax"]
    with pytest.warns(wu.WordurnWarning, match="hold only 33%"):
        wu.match_topics(three, fit_of(documents[1:2], [0]))
    with pytest.raises(wu.InputError, match="no term in common"):
        wu.match_topics(three, fit_of([["gold"]], [0]))
    with pytest.raises(wu.InputError, match="other must be a Fit, not DataFrame"):
        wu.match_topics(three, two.phi)
