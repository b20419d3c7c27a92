from dataclasses import replace

import pytest
from answers.samples import sample, themed_corpus

import wordurn as wu


@pytest.fixture(scope="session")
def fit():
    return sample(3, themed_corpus())


@pytest.fixture(scope="session")
def divided_fit():
    """Two topics for three themes, so chains differ in which themes they merge.

    Topic 0 is pooled over like chains and topic 1 over all, so their means do not add up to 1.
    """
    fit = sample(2, themed_corpus(), draws=50)
    alignment = fit._posterior.alignment
    pooled = alignment.overlap > [0.95, 0]
    alignment = replace(alignment, pooled=pooled, recurs=pooled)
    return wu.Fit(fit._fitted.bound, replace(fit._posterior, known_alignment=alignment))
