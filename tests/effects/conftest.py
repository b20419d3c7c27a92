import pytest
from effects.studies import N_TOPICS, QUIET, authors

import wordurn as wu

BRIEF = {"draws": 40, "thin": 2, "tune": 80, "chains": 4, **QUIET}


@pytest.fixture(scope="session")
def partisan():
    """A real effect of party, and authors who are all alike."""
    return wu.LDA(N_TOPICS).sample(
        authors(1, effect=1.0, dialect=0.3), store_assignments=True, **BRIEF
    )


@pytest.fixture(scope="session")
def personal():
    """No effect of party, and authors who differ much."""
    return wu.LDA(N_TOPICS).sample(authors(2, spread=1.0, n_authors=6, each=60), **BRIEF)


@pytest.fixture(scope="session")
def joint(partisan):
    return wu.LDA(N_TOPICS, prevalence="party + date + (1|author)").sample(partisan.corpus, **BRIEF)
