"""A saved answer stays as it was, whatever happens to the metadata or the machine."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from saved_fits.make_version_2 import BRIEF, corpus

import wordurn as wu
from wordurn._covariates import design, formula


def contrast(fit):
    return fit.effects().contrast("party", "D", "R")


@pytest.fixture(scope="module")
def fit():
    return wu.LDA(3, prevalence="party + tp(age, df=5) + (1|author)").sample(corpus(), **BRIEF)


def test_editing_a_corpus_does_not_change_its_fit(tmp_path):
    own = corpus()
    fit = wu.LDA(3, prevalence="party + (1|author)").sample(own, **BRIEF)
    expected = contrast(fit)
    for metadata in own.metadata, fit.corpus.metadata:
        metadata.loc[:, "party"] = metadata["party"].map({"D": "R", "R": "D"})
    with pytest.raises(ValueError, match="read-only"):
        own.terms[0] = 1
    for each in fit, wu.load(fit.save(tmp_path / "fit.nc")):
        pd.testing.assert_frame_equal(contrast(each), expected)
        assert each.corpus.metadata["party"].iloc[0] == "D"


def test_opening_a_fit_reads_no_formula(fit, tmp_path, monkeypatch):
    path = fit.save(tmp_path / "fit.nc")
    monkeypatch.setattr(formula, "_FormulaReader", None)
    monkeypatch.setattr(design.Design, "of", None)
    pd.testing.assert_frame_equal(contrast(wu.load(path)), contrast(fit))


def test_another_cpu_gives_the_same_effect(fit, tmp_path):
    script = "import sys, wordurn; print(*wordurn.load(sys.argv[1]).theta.mean())"
    command = [sys.executable, "-c", script, fit.save(tmp_path / "fit.nc")]
    other = os.environ | {"OPENBLAS_CORETYPE": "Nehalem"}
    found = subprocess.run(command, env=other, capture_output=True, check=True).stdout.split()
    np.testing.assert_allclose(np.array(found, float), fit.theta.mean(), rtol=1e-10)


def test_columns_can_be_added_afterwards_but_the_models_own_stay(fit, tmp_path):
    late = pd.Series(np.arange(90) >= 45)[::-1]
    more = wu.load(fit.with_metadata({"late": late}).save(tmp_path / "fit.nc"))
    assert more.corpus.metadata["late"].tolist() == [False] * 45 + [True] * 45
    assert "late" not in fit.corpus.metadata
    pd.testing.assert_frame_equal(contrast(more), contrast(fit))
    with pytest.raises(wu.InputError, match="fitted on 'party'"):
        fit.with_metadata({"party": ["D"] * 90})
    with pytest.raises(wu.InputError, match="3 values for 90 documents"):
        fit.with_metadata({"late": [1, 2, 3]})
