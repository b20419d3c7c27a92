"""The seven worked models against enumeration and calibration."""

import numpy as np
import pymc as pm
import pytest
from collapse.oracle import assert_matches_enumeration, declare

import wordurn as wu
from wordurn._validation.declared.case import DeclaredCase

DOCUMENT, WORDS = [0, 0, 0, 1, 1, 2], [0, 0, 1, 1, 2, 0]
CASES = {
    "mixture_of_unigrams": ([*DOCUMENT, 3, 3, 3], [*WORDS, 2, 2, 2], 3, 3),
    "semi_supervised_naive_bayes": (
        [*DOCUMENT, 3, 3, 4],
        [*WORDS, 2, 2, 1],
        [0, -1, -1, 2, -1],
        3,
        3,
    ),
    "author_topic": ([0, 0, 1, 2], [0, 1, 0, 2], [[1, 1, 0], [1, 0, 0], [0, 1, 1]], 2, 3),
    "background_words": ([0, 0, 1, 1], [0, 1, 0, 2], 2, 3),
    "bilingual_topics": (
        {"en": ([0, 0, 1, 1], [0, 1, 0, 0], 2), "fr": ([0, 1, 1], [2, 0, 0], 3)},
        2,
        2,
    ),
    "dawid_skene": (
        [0, 0, 0, 1, 1, 2, 2, 3],
        [0, 0, 1, 0, 1, 0, 1, 1],
        [0, 0, 1, 2, 2, 1, 0, 1],
        3,
    ),
}


def labels_in_slots():
    """A table looks up the label in each slot. Repeats of a label split its alpha."""
    slots = np.array([[0, 2, 0], [1, 1, 1], [0, 1, 2]])
    with pm.Model() as model:
        theta = pm.Dirichlet("theta", 1 / (slots[:, :, None] == slots[:, None, :]).sum(axis=2))
        phi = pm.Dirichlet("phi", np.ones(3), shape=(3, 3))
        pick = pm.Categorical("pick", theta[DOCUMENT])
        pm.Categorical("w", phi[pm.Data("label", slots)[DOCUMENT, pick]], observed=WORDS)
    return model


NAMES = *CASES, "labels_in_slots"


def toy(name):
    return declare(name)(*CASES[name]) if name in CASES else labels_in_slots()


@pytest.mark.parametrize("name", NAMES)
def test_matches_enumeration(name):
    assert_matches_enumeration(toy(name))


@pytest.mark.parametrize("name", ["semi_supervised_naive_bayes", "author_topic"])
def test_passes_validation_with_calibration(name, monkeypatch):
    """benchmarks/declared_calibration.py has the others."""
    monkeypatch.setattr(DeclaredCase, "_count", lambda *_: 50)
    result = wu.validate(toy(name), random_seed=1, progressbar=False, cores=1)
    assert [check.name for check in result.checks] == [
        "The collapsed sampler against enumeration",
        "The collapsed sampler against enumeration, on simulated data",
        "The collapsed sampler against enumeration, on simulated repeats",
        "Calibration",
        "Coverage",
    ]
    assert result.passed, result
