from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wordurn as wu
from wordurn._cli import main

THEMES = [["ship", "harbour", "sail", "anchor"], ["wheat", "plough", "barn", "harvest"]]
BRIEF = {"draws": 5, "tune": 30, "chains": 2, "cores": 1}


@pytest.fixture(scope="session")
def table():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(THEMES[row % 2] * 3 + THEMES[0], 12)) for row in range(20)]
    return pd.DataFrame({"year": [1990, 1991] * 10, "text": texts})


@pytest.fixture(scope="session")
def sample(table):
    corpus = wu.Corpus.from_texts(table["text"], metadata=table[["year"]])

    def sample(n_topics=2, **options):
        options = BRIEF | {"random_seed": 1, "progressbar": False} | options
        return wu.LDA(n_topics).sample(corpus, **options)

    return sample


@pytest.fixture(scope="session")
def fit(sample):
    return sample()


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch):
    """An empty working folder. Runs that cannot be saved are kept in another."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path_factory.mktemp("spare")))
    return tmp_path


@pytest.fixture
def contents():
    """Every file and folder under the working folder, hidden ones included."""

    return lambda: {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def command(table):
    """Run a command that samples documents.csv."""
    table.to_csv("documents.csv", index=False)
    brief = [f"--{name}={value}" for name, value in BRIEF.items()]

    def command(name, *options):
        return main([name, "documents.csv", "--topics=2", "--seed=1", *brief, *options])

    return command
