"""Run every worked case. Each checks itself against its known answer."""

import runpy
from pathlib import Path

import pytest
from collapse.uncompiled import IN_NUMPY, in_numpy

MODELS = Path(__file__).parents[1] / "models"
CASES = sorted(path.parent for path in MODELS.glob("*/model.py"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_case_gives_its_known_answer(case, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    with in_numpy(IN_NUMPY):
        runpy.run_path(str(case / "model.py"), run_name="__main__")
    assert capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_every_case_is_described_and_listed():
    index = (MODELS / "README.md").read_text(encoding="utf-8")
    assert CASES
    for case in CASES:
        assert "Known answer" in (case / "README.md").read_text(encoding="utf-8"), case.name
        assert f"({case.name}/)" in index
