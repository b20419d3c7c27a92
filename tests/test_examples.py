"""Every example in a docstring runs, and prints what it shows."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import wordurn as wu

SOURCE = Path(wu.__file__).parent


def modules_with_examples():
    paths = [path for path in sorted(SOURCE.rglob("*.py")) if b">>> " in path.read_bytes()]
    parts = (path.relative_to(SOURCE.parent).with_suffix("").parts for path in paths)
    return [".".join(each).removesuffix(".__init__") for each in parts]


@pytest.mark.parametrize("module", modules_with_examples())
def test_examples_run(module, tmp_path, monkeypatch):
    """Each starts from an empty namespace, as a reader who pastes it does."""
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    source = importlib.import_module(module)
    for example in doctest.DocTestFinder().find(source, globs={}):
        runner.run(example)
    assert runner.failures == 0
    assert runner.tries == len(re.findall(r"^ *>>> ", inspect.getsource(source), re.MULTILINE))
