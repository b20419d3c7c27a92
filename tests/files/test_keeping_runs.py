"""Sampling that is done is never lost."""

import errno
import io
import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import wordurn as wu
from wordurn._cli import main
from wordurn._core.interrupts import signals_as_ctrl_c
from wordurn._engine import bulk, storage, store

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and pipes")
SIGNALS = pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])


def send_at(when, name):
    return lambda sweep: sweep == when and signal.raise_signal(signal.Signals[name])


def lp(fit):
    return fit._posterior.log_joint.tolist()


@pytest.fixture
def fill_disk(monkeypatch, folder):
    """After a call, nothing can be written under the working folder."""
    seal = storage.seal

    def full(path):
        if folder in path.parents:
            raise OSError(errno.ENOSPC, "No space left on device")
        seal(path)

    return lambda: monkeypatch.setattr(storage, "seal", full)


@contextmanager
def closed_pipe(monkeypatch, *streams):
    reader, writer = os.pipe()
    os.close(reader)
    with monkeypatch.context() as patch:
        pipes = [open(os.dup(writer), "w") for _ in streams]  # noqa: SIM115
        for name, pipe in zip(streams, pipes, strict=True):
            patch.setattr(sys, name, pipe)
        yield
    os.close(writer)
    for pipe in pipes:
        pipe.close()  # This is what would fail at exit.


@SIGNALS
def test_an_interrupted_run_goes_beside_a_finished_one(command, before_each_round, capsys, name):
    assert command("fit", "--out=fit.nc") == 0
    finished = Path("fit.nc").read_bytes()
    before_each_round(send_at(12, name))
    assert command("fit", "--out=fit.nc") == command("fit", "--out=fit.nc", "--seed=2") == 130
    assert "Saved fit.unfinished.nc." in capsys.readouterr().err
    assert Path("fit.nc").read_bytes() == finished
    for name, seed in ("fit.unfinished.nc", 1), ("fit.unfinished-2.nc", 2):
        with pytest.warns(wu.WordurnWarning, match="cut short after 13 of 30 tuning sweeps"):
            assert wu.load(name).random_seed == seed


def test_an_interrupted_fit_spares_every_finished_result(fit, sample, before_each_round, contents):
    writers = [lambda f: f.save("fit.nc"), lambda f: f.report("a.html"), lambda f: f.export("t")]
    for write in writers:
        write(fit)
    finished = contents()
    before_each_round(send_at(31, "SIGINT"))
    with pytest.warns(wu.WordurnWarning, match="holds 2 of"):
        short = sample(thin=1)
    for write in writers:
        with pytest.warns(wu.WordurnWarning, match="stays as it was"):
            write(short)
    assert contents().items() >= finished.items()
    assert {"fit.unfinished.nc", "a.unfinished.html", "t.unfinished"} <= set(os.listdir())


def test_an_interrupted_extension_replaces_the_fit_that_it_extends(fit, before_each_round):
    fit.save("fit.nc")
    before_each_round(send_at(fit._posterior.trace.sweeps + 11, "SIGINT"))
    with pytest.warns(wu.WordurnWarning, match="Interrupted"):
        longer = wu.load("fit.nc").extend(100, progressbar=False)
    assert longer.save("fit.nc") == Path("fit.nc")
    assert wu.load("fit.nc").n_draws == 7


@pytest.mark.filterwarnings("ignore:This process.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_sigterm_saves_the_checkpoint_and_ends_the_script(fit, sample, before_each_round, name):
    def script():
        before_each_round(lambda sweep: [send_at(12, name)(sweep) for _ in range(2)])
        with suppress(BaseException):
            sample(checkpoint="run.nc")
        Path("went on").touch()

    process = multiprocessing.get_context("fork").Process(target=script)
    process.start()
    process.join()
    assert (process.exitcode, os.listdir()) == (-signal.Signals[name], ["run.nc"])
    assert storage.read_run("run.nc").trace.sweeps == 13
    assert lp(sample(checkpoint="run.nc")) == lp(fit)


def test_a_programs_own_handler_is_left_alone(sample, before_each_round):
    heard = []
    before_each_round(send_at(12, "SIGTERM"))
    before = signal.signal(signal.SIGTERM, lambda *_: heard.append(True))
    try:
        assert (sample().n_draws, heard) == (5, [True])
    finally:
        signal.signal(signal.SIGTERM, before)


@SIGNALS
def test_a_signal_during_the_save_waits_for_it(command, fit, monkeypatch, name):
    seal = storage.seal
    monkeypatch.setattr(storage, "seal", lambda path: [send_at(0, name)(0), seal(path)])
    assert command("fit", "--out=fit.nc") == 130
    with pytest.raises(KeyboardInterrupt), signals_as_ctrl_c():
        fit.save("again.nc")
    assert wu.load("fit.nc").n_draws == wu.load("again.nc").n_draws == 5


@pytest.mark.parametrize("options", [["fit", "--out=fit.nc"], ["report", "--save=fit.nc"]])
def test_a_run_that_meets_a_full_disk_is_kept_elsewhere(command, fill_disk, capsys, options):
    assert command(*options) == 0
    finished = Path("fit.nc").read_bytes()
    fill_disk()
    assert command(*options) == 2
    last = capsys.readouterr().err.splitlines()[-1]
    kept = re.fullmatch(r"Error: No space left on device: fit.nc. The run is kept in (.*)\.", last)
    assert wu.load(kept[1]).theta.equals(wu.load("fit.nc").theta)
    assert Path("fit.nc").read_bytes() == finished


def test_a_run_whose_page_cannot_be_written_is_kept(command, monkeypatch, capsys):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    assert command("report") == 2
    assert wu.load(re.search(r"kept in (.*)\.", capsys.readouterr().err)[1]).n_draws == 5


def test_a_long_run_outlives_a_mistyped_path(fit):
    with pytest.raises(wu.InputError) as brief:
        replace_seconds(fit, 1).save("missing/fit.nc")
    assert not hasattr(brief.value, "__notes__")
    with pytest.raises(wu.InputError, match="does not exist") as long:
        replace_seconds(fit, 3600).save("missing/fit.nc")
    assert lp(wu.load(re.search(r"kept in (.*)\.", long.value.__notes__[0])[1])) == lp(fit)


def replace_seconds(fit, seconds):
    trace = replace(fit._posterior.trace, seconds=seconds)
    return wu.Fit(fit._fitted.bound, replace(fit._posterior, trace=trace))


def test_with_every_disk_full_the_error_says_so(command, fill_disk, monkeypatch, folder, capsys):
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    fill_disk()
    assert command("fit", "--out=fit.nc") == 2
    assert "could not take the run either" in capsys.readouterr().err
    assert os.listdir() == ["documents.csv"]


def test_room_is_checked_before_sampling(command, sample, before_each_round, monkeypatch, capsys):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=30_000))
    before_each_round(lambda _: pytest.fail("it sampled"))
    assert command("fit", "--out=fit.nc") == command("report", "--save=fit.nc") == 2
    assert capsys.readouterr().err.count("Make room") == 2
    with pytest.raises(wu.InputError, match="Make room"):
        sample(checkpoint="run.nc")


def test_draws_move_to_memory_when_their_temporary_file_fills(sample, monkeypatch, folder):
    class Filling(io.FileIO):
        def write(self, data):
            if self.tell():
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    expected = sample().theta
    monkeypatch.setattr(store, "packed_bytes", lambda *_: 10**8)
    monkeypatch.setattr(store, "available_bytes", lambda: 10**8)
    monkeypatch.setattr(store.tempfile, "TemporaryFile", lambda: Filling("draws", "w+"))
    with pytest.warns(wu.WordurnWarning, match="now stay in memory"):
        assert sample().theta.equals(expected)


def test_a_closed_pipe_loses_no_file_and_has_its_usual_status(command, monkeypatch):
    with closed_pipe(monkeypatch, "stdout", "stderr"):
        assert command("fit", "--out=fit.nc") == 141
    assert wu.load("fit.nc").n_draws == 5
    with closed_pipe(monkeypatch, "stdout"):
        assert main(["infer", "fit.nc", "documents.csv", "--cores=1"]) == 141
    with closed_pipe(monkeypatch, "stderr"):
        assert main(["topics", "missing.nc"]) == 2


def test_one_run_owns_a_checkpoint(fit, sample, before_each_round):
    def second_run(sweep):
        if sweep == 3:
            with pytest.raises(wu.InputError, match="Another run is using"):
                sample(checkpoint="run.nc", random_seed=2)

    before_each_round(second_run)
    sample(checkpoint="run.nc")
    assert os.listdir() == ["run.nc"]
    assert lp(wu.load("run.nc")) == lp(fit)


def test_a_checkpoint_with_other_initvals_is_refused(fit, sample):
    start = np.zeros(fit.corpus.n_tokens)
    sample(checkpoint="run.nc", initvals=start)
    start[-1] = 1
    with pytest.raises(wu.InputError, match="was made with initvals"):
        sample(checkpoint="run.nc", initvals=start)


def test_a_fit_that_another_process_holds_open_is_said_to_be_locked(fit):
    fit.save("fit.nc")
    holder = "import h5py; file = h5py.File('fit.nc', 'r+'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder], **pipes) as process:
        process.stdout.readline()
        try:
            with pytest.raises(wu.InputError, match="it is locked"):
                wu.load("fit.nc")
        finally:
            process.communicate(b"\n")


def test_a_file_that_is_replaced_while_it_loads_is_read_again(fit, sample, monkeypatch):
    fit.save("fit.nc")
    read, longer = storage.read_bulk, [sample(draws=9)]
    expected = longer[0].theta

    def replaced_after(*arguments):
        packed = read(*arguments)
        if longer:
            longer.pop().save("fit.nc")
        return packed

    monkeypatch.setattr(storage, "read_bulk", replaced_after)
    assert wu.load("fit.nc").theta.equals(expected)


def test_where_a_mapped_file_cannot_be_replaced_a_copy_is_mapped(fit, monkeypatch):
    monkeypatch.setattr(bulk, "LARGEST_IN_MEMORY", 0)
    monkeypatch.setattr(bulk, "MAPPED_FILES_CAN_BE_REPLACED", False)
    fit.save("fit.nc")
    loaded = wu.load("fit.nc")
    Path("fit.nc").write_bytes(bytes(Path("fit.nc").stat().st_size))  # A mapping would show this.
    assert loaded.theta.equals(fit.theta)


@pytest.mark.parametrize("name", ["corpus/vocabulary", "corpus/terms"])
def test_a_flipped_bit_in_a_small_corpus_is_refused(fit, name):
    path = fit.save("fit.nc")
    with h5py.File(path) as file:
        place = file[name].id.get_offset()
    data = bytearray(path.read_bytes())
    data[place] ^= 1
    path.write_bytes(data)
    with pytest.raises(wu.InputError, match="checksum does not match"):
        wu.load(path)
