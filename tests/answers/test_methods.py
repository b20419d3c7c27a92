"""The methods paragraph says what was done, and nothing else."""

import platform
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from answers.samples import sample

import wordurn as wu
from wordurn._cli import main


def test_it_states_the_run(fit):
    text = fit.rename({0: "sea"}).methods()
    for fact in [
        "put in lower case",
        "60 documents (1 empty), 1,239 tokens and a vocabulary of 19 terms",
        "3 topics",
        "(alpha ~ Gamma(shape 2, rate 20))",
        f"alpha from {fit.alpha.min():.2g} to",
        f"beta {fit.beta:.2g}.",
        f"superchains, was {fit.diagnostics().nested_rhat:.2f}",
        f"“{fit.kernel}” kernel",
        "8 independent chains, with the random seed 1.",
        "discarded 100 sweeps, and then kept 100 draws, 5 sweeps apart",
        f"Of 3 topics, {len(fit.diagnostics().reliable)} passed",
        "named 1 topic after",
        f"wordurn {wu.__version__} (Python {platform.python_version()}, NumPy {np.__version__}",
    ]:
        assert fact in text
    assert not any(word in text for word in ("seeded", "optimised", "dropped", "given"))


def test_it_states_choices_and_doubts():
    corpus = wu.Corpus.from_tokens([["a", "b", "x"], ["b", "c"]], stop_words=["x"])
    model = wu.LDA(2, alpha=[0.5, 2], seed_words={"first": ["a", "c", "z"]}, seed_strength=7)
    options = {"chains": 2, "draws": 3, "optimize_priors": True, "initvals": [0, 1, 0, 1]}
    with pytest.warns(wu.WordurnWarning, match="'z'"):
        text = sample(model, corpus, **options).methods()
    for fact in [
        "supplied as tokens or counts",
        "We dropped 1 of 5 tokens",
        "alpha ~ Gamma(shape 2, rate 1.6)",
        "“first” (a, c), by adding 7",
        "The seeds of “first” did not take",
        "2 chains from given starting values",
        "too few to test",
        "too small to establish convergence",
    ]:
        assert fact in text


def test_it_states_each_step_of_preparation():
    text = "The ships sailed from New York<br>with cod and salted herring.\n\nCod prices rose."
    options = {"drop_duplicates": True, "split": "paragraphs", "base_forms": "stems"}
    corpus = wu.Corpus.from_texts([text, text], phrases=["New York"], stop_words="en", **options)
    text = sample(2, corpus, chains=1, draws=1).methods()
    for fact in [
        "reduced to stems (en)",
        "joined 1 phrase",
        "We cleaned away",
        "duplicate documents (1 exact and 0 near).",
        "We split 1 documents into 2 paragraphs.",
        "stop words (en)",
    ]:
        assert fact in text


def test_chains_that_differ_are_not_said_to_agree(divided_fit):
    assert "The chains differed in detail" in divided_fit.methods()


def test_a_saved_fit_remembers_what_sampled_it(fit, tmp_path, capsys):
    trace = replace(fit._posterior.trace, software=("wordurn 0.0.1 (Python 2)",))
    wu.Fit(fit._fitted.bound, replace(fit._posterior, trace=trace)).save(tmp_path / "fit.nc")
    assert main(["methods", str(tmp_path / "fit.nc")]) == 0
    assert (
        f"0.0.1 (Python 2), and the summaries wordurn {wu.__version__}." in capsys.readouterr().out
    )
    longer = wu.load(tmp_path / "fit.nc").extend(1, progressbar=False)
    assert f"0.0.1 (Python 2), and then wordurn {wu.__version__} (" in longer.methods()
    released = wu.load(Path(__file__).parents[1] / "saved_fits" / "version_1.nc")
    assert "Sampling used wordurn 0.1.0" in released.methods()
