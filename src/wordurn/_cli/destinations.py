"""No command replaces a file that it reads. This is checked for all of them, before any work."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from wordurn._core.errors import InputError

# The options that name a file to write. Every other value may name one to read.
_WRITTEN = "out", "save", "plot", "checkpoint"


def check_destinations(command: str, values: Mapping[str, object]) -> None:
    """`values` are those of all the command's parameters."""
    from wordurn._core.files import writable

    if command == "export":  # It writes to a folder, in which it replaces only its own files.
        return
    read = {name: value for name, value in values.items() if name not in (*_WRITTEN, "export")}
    if command == "rename":  # It is meant to replace its fit.
        del read["path"]
    taken = {path: "the input" for value in read.values() for path in _paths(value)}
    for name in _WRITTEN:
        for path in _each(values.get(name)):
            given = Path(os.path.expanduser(str(path)))
            if name == "checkpoint" and values.get("scheduler") and given.is_dir():
                target = writable(given / "run.nc")  # A sharded run's checkpoint is a folder.
            else:
                target = writable(str(path))
            for other, what in taken.items():
                if _is_or_lies_in(given, other):
                    raise InputError(f"--{name} {path} would overwrite {what}. Give another name.")
            if _is_of_another_kind(target):
                raise InputError(
                    f"--{name} {path} would overwrite a file of another kind. Give another name."
                )
            taken[target] = f"the file of --{name}"


def _each(value: object) -> list[object]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _paths(value: object) -> Iterator[Path]:
    """Text may name a file too, as a list of words or as FILE.py:NAME."""
    for one in _each(value):
        if isinstance(one, Path):
            yield Path(os.path.expanduser(one))
        elif isinstance(one, str):
            names = map(os.path.expanduser, (one, one.rpartition(":")[0]))
            yield from (Path(name) for name in names if os.path.isfile(name))


def _is_or_lies_in(path: Path, other: Path) -> bool:
    """A fit or a page of ours in a folder of documents is not one of them."""
    from wordurn._core.files import is_our_output

    real, other = Path(os.path.realpath(path)), Path(os.path.realpath(other))
    if not (path.exists() and other.exists()):
        return real == other
    folders = (*real.parents, *Path(os.path.abspath(path)).parents)
    if any(map(other.samefile, folders)):
        return not (real.suffix == ".nc" or is_our_output(real))
    return real.samefile(other)


def _is_of_another_kind(target: Path) -> bool:
    """A reader also opens files that no option names, such as the terms beside a file of counts."""
    from wordurn._core.files import is_netcdf, is_our_output, is_taken

    ours = ".nc", ".html", ".htm", ".md", ".json", ".csv", ".parquet", ".png", ".svg", ".pdf"
    if not is_taken(target) or target.suffix.lower() in (*ours, ".tex"):
        return False
    return not (is_our_output(target) or is_netcdf(target))
