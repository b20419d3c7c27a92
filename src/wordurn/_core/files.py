"""The one way in which wordurn writes files: whole or not at all, and with nothing left behind."""

import glob
import os
import secrets
import socket
import stat
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path

from wordurn._core.errors import InputError, warn
from wordurn._core.interrupts import finishing, raising_interrupts

type PathLike = str | os.PathLike[str]

_LONGEST_NAME = 255  # In bytes, on the usual file systems.
_MARKDOWN_MARK = b"| Check | Verdict | Smallest visible error |"
_PAGE_MARK = b'<meta name="generator" content="wordurn'


def as_path(path: object, name: str = "path") -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"{name} must be a file's name or a Path, not {path!r}.")
    return Path(os.path.expanduser(path))


def writable(path: PathLike) -> Path:
    """Check a destination before the work that fills it."""
    target = Path(os.path.realpath(as_path(path)))
    try:
        mode = target.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        mode = None
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    if mode is not None:
        if stat.S_ISDIR(mode):
            raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
        if not stat.S_ISREG(mode):
            raise InputError(f"Cannot write {path}: it is not a regular file.")
        # A rename would replace it all the same, and `access` lets the superuser write anything.
        if not mode & 0o222 or not os.access(target, os.W_OK):
            raise InputError(f"Cannot write {path}: it is read-only. Give another name.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder {target.parent} is read-only.")
    return target


def is_taken(path: Path) -> bool:
    return os.path.isfile(path) and path.stat().st_size > 0


def is_our_output(path: Path) -> bool:
    """Whether this is a page or a figure that wordurn made, and so none of the user's documents."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        start = file.read(1024)
        if start.startswith(b"%PDF"):
            return b"/Creator (wordurn)" in file.read()
    if start.startswith(b"# "):
        return _MARKDOWN_MARK in start
    return start.lower().startswith(b"<!doctype html") and _PAGE_MARK in start


def spare_finished(path: Path) -> Path:
    """A free name for the result of an interrupted run, such as fit.unfinished.nc."""
    marks = chain([""], (f"-{number}" for number in count(2)))
    endings = (f".unfinished{mark}{path.suffix}" for mark in marks)
    path = path if path.name not in ("", "..") else path.resolve()
    names = (_cut(path.stem, _LONGEST_NAME - len(os.fsencode(end))) + end for end in endings)
    free = next(free for free in map(path.with_name, names) if not os.path.lexists(free))
    warn(f"The run was interrupted, so {path} stays as it was. The new result goes to {free}.")
    return free


@contextmanager
def atomic_paths(paths: Sequence[PathLike], outdated: Sequence[Path] = ()) -> Iterator[list[Path]]:
    """Yield a temporary path for each of `paths`, which they replace once all are on disk.

    The `outdated` files go at the same moment. A file that is replaced keeps its permissions.
    """
    targets = [writable(path) for path in paths]
    partials = [_partial_name(target) for target in targets]
    with raising_interrupts():
        try:
            for target, partial in zip(targets, partials, strict=True):
                _remove_partial_files(target)
                partial.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            yield partials
            for target, partial in zip(targets, partials, strict=True):
                with partial.open("rb+") as file:
                    os.fsync(file.fileno())
                _copy_permissions(target, partial)
            with finishing():
                _swap(partials, targets, outdated)
        except OSError as error:
            # The user has never heard of the temporary names.
            if error.errno and (not error.filename or Path(error.filename) in partials):
                place = paths[0] if len(paths) == 1 else Path(paths[0]).parent
                raise OSError(error.errno, os.strerror(error.errno), str(place)) from None
            raise
        finally:
            with finishing():
                for partial in partials:
                    partial.unlink(missing_ok=True)


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only once it is whole and on disk."""
    with atomic_paths([path]) as (partial,):
        yield partial


def refuse_saved_fit(path: PathLike) -> None:
    """A slip in a page's name must not cost a run."""
    if (target := as_path(path)).is_file() and is_netcdf(target):
        raise InputError(f"{path} is a saved fit, so it is not replaced. Give another name.")


def is_netcdf(path: Path) -> bool:
    import h5py

    return bool(h5py.is_hdf5(path.expanduser()))


def write_text(path: PathLike, text: str) -> None:
    refuse_saved_fit(path)
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


@contextmanager
def sole_writer(target: Path, patience: float = 0) -> Iterator[None]:
    """Refuse a file that another run owns, after waiting `patience` seconds for it.

    The claim ends with its process, however that ends.
    """
    from filelock import FileLock, Timeout

    marker = target.with_name(f"{_hidden_stem(target)}.lock")
    try:
        claim = FileLock(marker, timeout=patience).acquire()
    except Timeout:
        raise InputError(
            f"Another run is using {target}. Wait for it to end, or give another path."
        ) from None
    with claim:
        try:
            _remove_partial_files(target, all_abandoned=True)
            yield
        finally:
            with suppress(OSError):  # Windows removes it on release.
                marker.unlink()


def _remove_partial_files(target: Path, *, all_abandoned: bool = False) -> None:
    """Clear what killed processes left behind. Another machine's may be at work still."""
    import psutil

    stem = _hidden_stem(target)
    for partial in target.parent.glob(f"{glob.escape(stem)}.*.partial"):
        mark = partial.name.removeprefix(f"{stem}.").removesuffix(".partial")
        process = mark.removeprefix(f"{_machine()}-").partition("-")[0]
        is_local = mark.startswith(_machine()) and process.isdecimal()
        is_abandoned = all_abandoned or (is_local and not psutil.pid_exists(int(process)))
        if is_abandoned and "." not in mark:  # With a dot, it belongs to a longer name.
            with suppress(OSError):
                partial.unlink()


def _cut(name: str, size: int) -> str:
    return os.fsencode(name)[:size].decode(errors="ignore")


def _hidden_stem(target: Path) -> str:
    name = _cut(target.name, 100)
    if name != target.name:
        name += f"~{zlib.crc32(os.fsencode(target.name)):08x}"
    return f".{name}"


def _machine() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def _partial_name(target: Path) -> Path:
    mark = f"{_machine()}-{os.getpid()}-{secrets.token_hex(4)}"
    return target.with_name(f"{_hidden_stem(target)}.{mark}.partial")


def _copy_permissions(target: Path, partial: Path) -> None:
    with suppress(OSError):  # There is no older file, or the disk knows no permissions.
        older = target.stat()
        if hasattr(os, "chown"):
            with suppress(OSError):  # Only the superuser may give a file away.
                os.chown(partial, -1, older.st_gid)
                os.chown(partial, older.st_uid, -1)
        partial.chmod(stat.S_IMODE(older.st_mode))


def _swap(partials: list[Path], targets: list[Path], outdated: Sequence[Path]) -> None:
    """All old files step aside before a new one enters, so that no moment shows a mix.

    The first target is the last to leave and the first to enter. If a move fails, as that of a file
    that Excel holds open does, the earlier ones are undone.
    """
    several = len(targets) + len(outdated) > 1
    old = [path for path in (*outdated, *reversed(targets)) if several and path.exists()]
    aside, done = [_partial_name(path) for path in old], []
    try:
        for source, destination in zip([*old, *partials], [*aside, *targets], strict=True):
            os.replace(source, destination)
            done.append((destination, source))
    except BaseException:
        for move in reversed(done if several else []):
            os.replace(*move)
        raise
    for path in aside:
        path.unlink()
