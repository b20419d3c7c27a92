import numpy as np
import pandas as pd
import pytest

import wordurn as wu

SUBJECTS = {"sea": "ship port sail wave crew", "farm": "corn barn field plough seed"}


@pytest.fixture(scope="session")
def corpus():
    """Democrats say "vessel" for "ship", "tractor" replaces "plough", and member 0 says "ahoy"."""
    rng, places = np.random.default_rng(1), np.arange(240)
    metadata = pd.DataFrame({"member": places % 12, "year": 1900 + places // 30 * 10})
    metadata["party"] = np.where(metadata["member"] < 6, "D", "R")
    documents = []
    for member, year, party in metadata.itertuples(index=False):
        words = rng.choice(rng.choice(list(SUBJECTS.values())).split(), 30).tolist()
        chances = {
            "ship": ("vessel", 0.8 if party == "D" else 0.1),
            "plough": ("tractor", (year - 1900) / 70),
            "crew": ("ahoy", 0.9 if member == 0 else 0),
        }
        swaps = (chances.get(word, (word, 0)) for word in words)
        documents.append(
            [new if rng.random() < p else old for old, (new, p) in zip(words, swaps, strict=True)]
        )
    return wu.Corpus.from_tokens(documents, metadata=metadata)


@pytest.fixture(scope="session")
def options():
    return {
        "draws": 20,
        "tune": 60,
        "chains": 4,
        "cores": 1,
        "random_seed": 1,
        "progressbar": False,
    }


@pytest.fixture(scope="session")
def worded(corpus, options):
    seeds = {"sea": ["port", "sail"], "farm": ["corn", "barn"]}
    return wu.LDA(2, content=["party", "member"], seed_words=seeds).sample(corpus, **options)


@pytest.fixture(scope="session")
def drifting(corpus, options):
    seeds = {"sea": ["port", "sail"], "farm": ["corn", "barn"]}
    return wu.LDA(2, drift="year", seed_words=seeds).sample(corpus, **options)
