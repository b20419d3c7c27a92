"""What may be replaced, and that a set of files appears whole."""

import errno
import os
import signal
import stat
import sys
from pathlib import Path

import pytest

import wordurn as wu
from wordurn._cli import main
from wordurn._core import files
from wordurn._core.file_sets import RECORD
from wordurn._core.interrupts import signals_as_ctrl_c
from wordurn._topics import exports

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or permissions")
WRITERS = {
    "fit.nc": lambda fit: fit.save("fit.nc"),
    "page.html": lambda fit: fit.report("page.html"),
    "topics.csv": lambda fit: fit.export(".", tables="topics"),
}


def test_an_export_never_replaces_the_users_corpus(command, contents, capsys):
    assert command("fit", "--out=fit.nc") == 0
    before = contents()
    assert main(["export", "fit.nc", "--out", "."]) == 2
    assert "documents.csv: it is not an export" in capsys.readouterr().err
    assert contents() == before


def test_an_export_that_the_user_edited_is_neither_replaced_nor_removed(fit, sample):
    (path,) = fit.export("tables", tables="topics")
    path.write_bytes(edited := path.read_bytes().replace(b"ship", b"boat"))
    with pytest.raises(wu.InputError, match="has changed since it was exported"):
        fit.export("tables")
    sample(3).export("tables", tables="documents")
    assert path.read_bytes() == edited


def test_a_folder_holds_the_tables_of_one_fit(fit, sample):
    fit.save("fit.nc")
    assert main(["export", "fit.nc", "--out=tables", "--by=year", "--table=documents"]) == 0
    fit.export("tables", tables="topics", format="parquet")
    Path("tables/notes.txt").write_text("mine")
    same_fit = {"documents.csv", "prevalence.csv", "topics.parquet"}
    assert set(os.listdir("tables")) == {RECORD, "notes.txt", *same_fit}
    sample(3).export("tables", tables="topics")
    assert set(os.listdir("tables")) == {RECORD, "notes.txt", "topics.csv"}


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("folder_name", ["tables", "new/tables"])
def test_a_stopped_export_changes_nothing(fit, sample, contents, monkeypatch, name, folder_name):
    fit.export("tables")
    before, other = contents(), sample(3)
    monkeypatch.setattr(
        exports, "wide_documents", lambda *_: signal.raise_signal(signal.Signals[name])
    )
    with pytest.raises(KeyboardInterrupt), signals_as_ctrl_c():
        other.export(folder_name)
    assert contents() == before
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_no_moment_shows_a_mix_and_a_failed_move_is_undone(contents, monkeypatch):
    names, replace = ["a", "b", "c"], os.replace
    for name in [*names, "outdated"]:
        Path(name).write_text("old")
    before = contents()

    def write(failing):
        moves = iter(range(99))

        def watched(source, destination):
            assert len({Path(name).read_text() for name in before if os.path.exists(name)}) <= 1
            if next(moves) == failing:
                raise PermissionError(errno.EACCES, "In use")
            replace(source, destination)

        monkeypatch.setattr(os, "replace", watched)
        with files.atomic_paths(names, [Path("outdated")]) as partials:
            for partial in partials:
                partial.write_text("new")

    for failing in range(7):
        with pytest.raises(PermissionError):
            write(failing)
        assert contents() == before
    write(None)
    assert contents() == dict.fromkeys(map(Path, names), b"new")


@posix
@pytest.mark.parametrize("name", WRITERS)
def test_permissions_stay_and_a_read_only_file_is_refused(fit, name):
    path = Path(name)
    WRITERS[name](fit)
    Path("plain").touch()
    assert path.stat().st_mode == Path("plain").stat().st_mode
    for mode in 0o600, 0o664:
        path.chmod(mode)
        WRITERS[name](fit)
        assert stat.S_IMODE(path.stat().st_mode) == mode
    path.chmod(0o444)
    before = path.stat()
    with pytest.raises(wu.InputError, match="it is read-only"):
        WRITERS[name](fit)
    assert path.stat().st_ino == before.st_ino


@posix
def test_a_private_files_replacement_is_private_while_it_is_written():
    Path("secret").touch(0o600)
    with files.atomic_path("secret") as partial:
        assert stat.S_IMODE(partial.stat().st_mode) == 0o600


def test_the_default_page_replaces_only_a_report(fit, capsys):
    fit.save("fit.nc")
    assert main(["report", "fit.nc"]) == main(["report", "fit.nc"]) == 0
    Path("fit.html").write_text("<p>My notes on wordurn</p>")
    assert main(["report", "fit.nc"]) == 2
    assert "is not a report" in capsys.readouterr().err
    assert Path("fit.html").read_text() == "<p>My notes on wordurn</p>"
    assert main(["report", "fit.nc", "--out", "fit.html"]) == 0


@pytest.mark.parametrize(
    "arguments",
    [
        "fit documents.csv --topics 2 --extra-stop-words stop.txt --out stop.txt",
        "fit documents.csv --topics 2 --stop-words stop.txt --out a.nc --checkpoint stop.txt",
        "fit documents.csv --topics 2 --phrases list.csv --out ./list.csv",
        "fit documents.csv --topics 2 --metadata list.csv --out link.csv",
        "fit counts.mm --topics 2 --out vocab.txt",
        "fit texts --topics 2 --out texts/a.html",
        "report documents.csv --topics 2 --phrases list.csv --save list.csv",
        "select texts --topics 2,3 --plot texts/b.pdf",
        "infer fit.nc documents.csv --out documents.csv",
        "validate documents.csv --topics 2 --stop-words stop.md --out a.json --out stop.md",
        "compare documents.csv --topics 2 --pymc-model stop.md:model --out stop.md",
        "rename fit.nc --names names.json --out names.json",
    ],
)
def test_no_command_replaces_a_file_that_it_reads(arguments, command, contents, capsys):
    Path("texts").mkdir()
    names = "stop.txt stop.md list.csv counts.mm vocab.txt names.json texts/a.html texts/b.pdf"
    for name in names.split():
        Path(name).write_text("ship\n")
    os.link("list.csv", "link.csv")
    before = contents()
    assert main(arguments.split()) == 2
    assert "would overwrite" in capsys.readouterr().err
    assert contents() == before


def test_our_pages_and_figures_in_a_folder_are_no_documents(table, folder):
    for number, text in enumerate(table["text"]):
        Path(f"{1990 + number % 2}_{number}.txt").write_text(text)
    brief = ["--topics=2", "--draws=2", "--tune=2", "--chains=1", "--name-pattern={year}_{}"]
    for _ in range(2):
        assert main(["report", ".", "--save=fit.nc", *brief]) == 0
        assert main(["prevalence", "fit.nc", "--by=year", "--plot=years.pdf"]) == 0
    assert Path(f"{folder.name}.html").exists()
    assert wu.load("fit.nc").corpus.n_documents == 20


@pytest.mark.parametrize("stem", ["語" * 80, "語" * 84, "x" * 252])
def test_a_long_name_is_saved(sample, stem):
    assert sample(checkpoint=f"{stem}.nc").save(f"{stem}.nc") == Path(f"{stem}.nc")
    assert os.listdir() == [f"{stem}.nc"]


def test_a_write_clears_what_a_killed_process_left_but_not_a_live_ones(monkeypatch):
    live = files._partial_name(Path("page.html"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "getpid", lambda: 2**22 + 1)  # Above the largest that Linux gives.
        files._partial_name(Path("page.html")).touch()
    live.touch()
    files.write_text("page.html", "")
    assert set(os.listdir()) == {"page.html", live.name}
