import numpy as np
import pandas as pd
import pytest

import wordurn as wu
from wordurn._corpus.shards import reading


@pytest.fixture(scope="package")
def table():
    """Three topics. The first is commoner on the coast, and authors differ."""
    rng, size = np.random.default_rng(0), 600
    words = np.array([f"{stem}{end}" for stem in ("sea", "farm", "bank") for end in "abcdefghij"])
    authors = rng.integers(30, size=size)
    alpha = rng.gamma(4, 0.1, (30, 3)) * np.where(np.arange(30)[:, None] % 2, [3, 1, 1], 1)
    phi = np.repeat(np.eye(3) * 0.094 + 0.002, 10, axis=1)
    texts = [
        "The " + " ".join(rng.choice(words, rng.integers(10, 40), p=rng.dirichlet(alpha[a]) @ phi))
        for a in authors
    ]
    texts[7], texts[300] = "", texts[300] + " unheard"
    columns = {"id": [f"d{row}" for row in range(size)], "author": [f"a{a}" for a in authors]}
    columns |= {
        "place": np.where(authors % 2, "coast", "plain"),
        "year": rng.integers(2000, 2009, size),
    }
    return pd.DataFrame(columns | {"text": texts})


@pytest.fixture(scope="package")
def parts(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for number, rows in enumerate([slice(50), slice(0), slice(50, 400), slice(400, None)]):
        table[rows].to_parquet(folder / f"part-{number}.parquet", index=False)
    (folder / "_SUCCESS").touch()
    return folder


@pytest.fixture(scope="package")
def read():
    """`read_corpus`, with a sample that is a third of the table."""

    def read(source, client, **options):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(reading, "SAMPLE_DOCUMENTS", (200, 200))
            return wu.read_corpus(source, client=client, **options)

    return read


@pytest.fixture(scope="package")
def corpus(parts, read, dask_client):
    return read(parts, dask_client)
