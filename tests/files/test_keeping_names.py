"""No route loses the names of topics."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import wordurn as wu
from wordurn._cli import main, rename


def subjects(fit):
    """Each name, with whether its topic is the one about farms."""
    farm = fit.phi["wheat"].idxmax()
    return {name: topic == farm for topic, name in fit.topics()["name"].items() if name}


def name_in_place(path):
    farm = wu.load(path).phi["wheat"].idxmax()
    assert main(["rename", path, f"{farm}=farm", f"{1 - farm}=sea"]) == 0


def test_two_renames_at_once(fit, monkeypatch):
    """Without a lock, both would have read the file before either wrote it."""
    fit.save("fit.nc")
    both_read, save = threading.Barrier(2, timeout=0.5), wu.Fit.save

    def late_save(*arguments):
        with suppress(threading.BrokenBarrierError):
            both_read.wait()
        return save(*arguments)

    monkeypatch.setattr(wu.Fit, "save", late_save)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda pair: rename.rename(Path("fit.nc"), [pair]), ["0=a", "1=b"]))
    assert wu.load("fit.nc").topics()["name"].tolist() == ["a", "b"]


def test_a_checkpoint_keeps_its_names_through_more_draws(sample, before_each_round):
    sample(checkpoint="run.nc", thin=1)
    name_in_place("run.nc")
    before_each_round(lambda sweep: sweep == 37 and signal.raise_signal(signal.SIGINT))
    with pytest.warns(wu.WordurnWarning, match="Interrupted|cut short"):
        fits = [sample(checkpoint="run.nc", thin=1, draws=20), wu.load("run.nc")]
    fits += [sample(checkpoint="run.nc", thin=1, draws=20), wu.load("run.nc")]
    assert [fit.n_draws for fit in fits] == [8, 8, 20, 20]
    assert all(subjects(fit) == {"farm": True, "sea": False} for fit in fits)


def test_a_checkpoint_keeps_a_column_that_was_added(sample):
    fit = sample(checkpoint="run.nc")
    waves = list(range(fit.corpus.n_documents))
    fit.with_metadata({"wave": waves}).save("run.nc")
    for longer in sample(checkpoint="run.nc", draws=9), wu.load("run.nc"):
        assert (longer.n_draws, longer.corpus.metadata["wave"].tolist()) == (9, waves)


def test_a_longer_run_takes_the_names_of_the_fit_that_it_replaces(command):
    options = "--out=fit.nc", "--checkpoint=run.nc"
    assert command("fit", *options) == 0
    name_in_place("fit.nc")
    assert command("fit", *options, "--draws=9") == 0
    assert subjects(wu.load("fit.nc")) == {"farm": True, "sea": False}
    assert command("fit", "--out=fit.nc", "--seed=2") == 0
    assert "name" not in wu.load("fit.nc").topics()


@pytest.mark.parametrize("opening", ["[", '{"names":'])
def test_a_deeply_nested_names_file_is_refused(fit, opening):
    Path("names.json").write_text(opening * 200_000)
    with pytest.raises(wu.InputError, match="not a file of names"):
        fit.rename("names.json")
