"""What all commands share."""

import json
import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import wordurn as wu
from wordurn._cli import main
from wordurn._cli.options import FileOptions
from wordurn._cli.output import print_json, print_table

COMMANDS = [
    "demo",
    "fit",
    "topics",
    "rename",
    "infer",
    "select",
    "report",
    "methods",
    "export",
    "compare",
    "validate",
]


def test_help_loads_no_numerical_library():
    script = (
        "import sys; from wordurn._cli import main; main(['--help']); main(['fit', '--help']);"
        "print({'numpy', 'pandas', 'numba', 'scipy', 'rich'} & set(sys.modules))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[-1] == "set()"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    assert main([command, "--help"]) == 0
    assert f"Usage: wordurn {command}" in capsys.readouterr().out


def test_version_through_the_module(capsys, monkeypatch):
    monkeypatch.setattr("wordurn._cli.main", lambda: main(["--version"]))
    with pytest.raises(SystemExit, match="0"):
        runpy.run_module("wordurn", run_name="__main__")
    assert capsys.readouterr().out == f"wordurn {wu.__version__}\n"


def test_a_table_lines_up_with_wide_characters(capsys):
    table = pd.DataFrame({"terms": [["研究", "x"], ["ab"]], "share": [0.5, np.nan], "n": [100, 7]})
    print_table(table.rename_axis("topic"))
    assert capsys.readouterr().out.splitlines() == [
        "topic  terms   share    n",
        "    0  研究 x  0.500  100",
        "    1  ab" + " " * 15 + "7",
    ]


def test_json_has_no_nan(capsys):
    table = pd.DataFrame(
        {"x": [np.inf], "day": pd.to_datetime(["2024-01-31"])}, pd.Index(["a"], name="id")
    )
    print_json({"table": table, "array": np.array([1, np.nan]), "flag": np.True_})
    assert json.loads(capsys.readouterr().out) == {
        "table": [{"id": "a", "x": None, "day": "2024-01-31T00:00:00"}],
        "array": [1, None],
        "flag": True,
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("new.csv", "label,text\n7,The dogs and a zebra\n8,\n"),
        ("new.jsonl", '{"label": 7, "tokens": ["dogs", "zebra"]}\n{"label": 8, "tokens": []}'),
        ("new.svm", "7 1:1 2:1\n8\n"),
    ],
)
def test_new_files_are_read_as_the_training_text_was(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    (tmp_path / "new.vocab").write_text("zebra\ndogs\n")
    corpus, unseen = FileOptions().read_like(tmp_path / name, wu.Corpus.from_texts(["cats dogs"]))
    assert (corpus.to_tokens(), unseen.tolist()) == ([["dogs"], []], [1, 0])
    assert corpus.metadata.label.tolist() == [7, 8]
