"""Files whose names we choose, in a folder that the user chose.

A hidden record in the folder lists each file that we wrote, with its checksum and its source. So a
later set replaces our own files alone, and leaves none from another source beside it.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from wordurn._core.errors import InputError
from wordurn._core.files import PathLike, as_path, atomic_paths, writable
from wordurn._core.seals import checksum

RECORD = ".wordurn-export.json"


def recorded(folder: Path) -> dict[str, str]:
    """The source of each file that we wrote there."""
    return {name: e["source"] for name, e in _record(folder).items() if (folder / name).exists()}


@contextmanager
def file_set(folder: PathLike, names: Sequence[str], source: str) -> Iterator[list[Path]]:
    """Yield a temporary path for each name. All appear in `folder` together, or none does."""
    target = as_path(folder, "folder")
    if target.exists() and not target.is_dir():
        raise InputError(f"Cannot export to {folder}: it is a file. Give a folder.")
    record = _record(target)
    ours = {name: e for name, e in record.items() if e["content"] == _content(target / name)}
    for path in (target / name for name in names if name not in ours):
        if path.exists():
            why = "has changed since it was exported" if path.name in record else "is not an export"
            raise InputError(f"Cannot write {path}: it {why}. Move it, or give another folder.")
    others = {name: entry for name, entry in ours.items() if name not in names}
    outdated = [target / name for name, entry in others.items() if entry["source"] != source]
    for path in outdated:
        writable(path)
    paths = [target / name for name in (RECORD, *names)]
    with _made(target), atomic_paths(paths, outdated) as (new_record, *partials):
        yield partials
        record = {name: entry for name, entry in record.items() if target / name not in outdated}
        for name, partial in zip(names, partials, strict=True):
            record[name] = {"source": source, "content": _content(partial)}
        new_record.write_text(json.dumps(record, indent=1))


def _record(folder: Path) -> dict[str, dict[str, str]]:
    """Without a readable one, no file counts as ours."""
    try:
        return {
            name: {"source": entry["source"], "content": entry["content"]}
            for name, entry in json.loads((folder / RECORD).read_bytes()).items()
            if name == Path(name).name
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def _content(path: Path) -> str:
    if not path.is_file():
        return "none"
    size = path.stat().st_size
    return f"{size} bytes, CRC-32 {checksum(path, size).hex()}"


@contextmanager
def _made(folder: Path) -> Iterator[None]:
    """Make a folder, and take it away again if it stays empty."""
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        with suppress(OSError):
            for path in missing:
                path.rmdir()
