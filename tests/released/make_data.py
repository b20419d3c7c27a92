"""Record what release 0.1.0 does. Run it against a checkout of that commit, never a later one:

git worktree add ../released 230e4f7
PYTHONPATH=../released/src:tests python -m released.make_data
"""

import json
import shutil
import signal
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
from released import cases, interface
from wordurn._gibbs import run  # Only the release has this module.

HERE = Path(__file__).parent


def write_interface():
    """One name to a line, so that the file can be read and searched."""
    parts = {"calls": interface.library() | interface.command(), "bases": interface.base_classes()}
    for part, names in parts.items():
        lines = [f"{json.dumps(name)}: {json.dumps(names[name])}" for name in sorted(names)]
        (HERE / f"{part}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def interrupt(case, sweep, path):
    """Leave the checkpoint of a run in which Ctrl-C was pressed at `sweep`."""
    advance = run._LocalChains.advance

    def advance_and_press(chains, start, stop):
        if stop == sweep:
            signal.raise_signal(signal.SIGINT)
        return advance(chains, start, stop)

    with (
        mock.patch.object(run, "_FIRST_ROUND_TOKENS", 0),
        mock.patch.multiple(run._LocalChains, round_seconds=0, advance=advance_and_press),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.simplefilter("always")
        case.sample(checkpoint=path)
    assert any("Interrupted" in str(warning.message) for warning in caught)


def write_checkpoint(case, sweep, path, keep=None):
    interrupt(case, sweep, path)
    copy = Path(shutil.copy(path, path.with_name("copy.nc")))
    resumed = cases.draws(case.sample(checkpoint=copy))
    np.savez(path.with_suffix(".npz"), **{name: resumed[name] for name in keep or resumed})
    copy.unlink()


def write_runs(folder):
    for name, case in (cases.SEEDED | {"given_start": cases.GIVEN_START}).items():
        (here := folder / name).mkdir()
        fit = case.sample()
        draws = cases.draws(fit)
        np.savez(here / "seeded.npz", **draws if name in cases.SAVED else {"lp": draws["lp"]})
        if name in cases.SAVED:
            fit.save(here / "fit.nc")
            np.savez(here / "fit.npz", **cases.answers(fit))
            np.savez(here / "extended.npz", **cases.draws(fit.extend(2, progressbar=False)))
            write_checkpoint(case, 21, here / "tuning.nc")
            write_checkpoint(case, 37, here / "drawing.nc")
    (here := folder / "defaults").mkdir()
    write_checkpoint(cases.DEFAULTS, 123, here / "tuning.nc", keep=["lp"])
    write_checkpoint(cases.DEFAULTS, 512, here / "drawing.nc", keep=["lp"])


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    write_interface()
    with tempfile.TemporaryDirectory() as folder:
        write_runs(Path(folder))
        shutil.make_archive(str(HERE / "version_1"), "xztar", folder)
