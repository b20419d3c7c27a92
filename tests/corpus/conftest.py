from pathlib import Path

import pytest

from wordurn import read_corpus


@pytest.fixture(scope="session")
def files():
    return Path(__file__).parent / "files"


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_corpus(path, **options)

    return read
