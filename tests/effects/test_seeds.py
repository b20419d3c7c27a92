"""Seeded topics are judged by their tokens."""

import numpy as np
import pytest
from effects.studies import QUIET

import wordurn as wu

SEEDS = {"stray": ["stray"], "first": ["t0_0", "t0_1"]}


@pytest.fixture(scope="module")
def corpus():
    """Three topics of 100 terms, and a word that 29 documents of every topic have once."""
    rng, weights = np.random.default_rng(1), 1 / np.arange(5, 105)
    documents = [
        [f"t{number % 3}_{term}" for term in rng.choice(100, 40, p=weights / weights.sum())]
        + ["stray"] * (number < 29)
        for number in range(240)
    ]
    return wu.Corpus.from_tokens(documents)


def fitted(corpus, **options):
    model = wu.LDA(3, seed_words=SEEDS, **options)
    return model.sample(
        corpus, draws=10, tune=20, chains=4, init="search", **QUIET | {"store_assignments": True}
    )


def test_a_rare_word_that_no_topic_is_about_is_flagged(corpus):
    fit = fitted(corpus, seed_strength=300)
    table, diagnostics = fit.topics(), fit.diagnostics()
    assert table.loc[0, "terms"][0] == "stray"  # By its prior alone.
    assert table["seeds_took"].tolist() == [False, True, None]
    assert "(stray) did not take" in diagnostics.findings[1]
    assert "took: first holds" in diagnostics.findings[2]
    assert "stray [seeds did not take]" in wu.plots.terms(fit, "stray").get_title()
    assert "did not take" not in wu.plots.terms(fit, "first").get_title()
    renamed = fit.rename({0: "second"})  # A name that was chosen by reading the topic.
    assert "did not take" not in wu.plots.terms(renamed, 0).get_title()
    assert "(stray) did not take" in renamed.diagnostics().findings[1]
    tree = fit.to_datatree()
    z = tree.posterior["z"].values[tree.stability["pooled"].values[:, 0]]
    held = (z[..., corpus.terms == corpus.vocabulary.index("stray")] == 0).sum(axis=2).mean()
    assert diagnostics.seeds.loc[(0, "stray"), ["count", "held"]].tolist() == pytest.approx(
        [29, held]
    )
    assert diagnostics.to_dict()["seeds"][0]["term"] == "stray"


def test_scaled_seeds_guide_a_topic_and_do_not_paint_it(corpus, tmp_path):
    fitted(corpus, seed_strength="scaled").save(tmp_path / "fit.nc")
    fit = wu.load(tmp_path / "fit.nc")
    assert fit.beta.loc[0, "stray"] == pytest.approx(fit.beta.min(axis=None) + 29 / 4)
    assert "stray" not in fit.topics().loc[0, "terms"]
    assert all(term.startswith("t0") for term in fit.topics().loc[1, "terms"])
    beta = fit.model.simulate(3, 3, 10, random_seed=1).beta
    assert beta[0, 0] == pytest.approx(beta.min() + 3)
    with pytest.raises(wu.InputError, match="one number, or 'scaled'"):
        wu.LDA(2, seed_strength="auto")
