"""Plain text: one document a file, one a line, and MALLET's id, label and text."""

import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path

import pandas as pd

from wordurn._corpus import limits
from wordurn._corpus.readers import files, formats
from wordurn._corpus.readers.cells import typed_table
from wordurn._corpus.readers.request import DocumentStream, Request, listed, option, quoted
from wordurn._corpus.words import encodable

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "icon\r"}
_MALLET_LINE = re.compile(r"([^\s,]+)[\s,]+([^\s,]+)[\s,]*(.*)", re.S)


def folder_files(request: Request) -> list[Path]:
    """Every file that a user would see, at any depth, with "2.txt" before "10.txt"."""

    def visible(name: str) -> bool:
        hidden = name.startswith((".", "~$")) or name.endswith("~")
        return not hidden and name.lower() not in _SYSTEM_FILES

    def refuse(error: OSError) -> None:
        raise request.error(f"cannot read {error.filename}: {error.strerror}.")

    found: list[Path] = []
    visited = set()
    for folder, folders, names in os.walk(request.path, onerror=refuse, followlinks=True):
        visited.add(os.path.realpath(folder))
        folders[:] = [
            name
            for name in sorted(filter(visible, folders))
            if os.path.realpath(Path(folder, name)) not in visited
        ]
        found += [Path(folder, name) for name in names if visible(name)]

    def natural(path: Path) -> tuple[str, str]:
        name = _name(request, path)
        return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name.lower()), name

    return sorted(found, key=natural)


def _name(request: Request, path: Path) -> str:
    return unicodedata.normalize("NFC", encodable(path.relative_to(request.path).as_posix()))


def read_folder(request: Request, found: list[Path]) -> DocumentStream:
    not_text = {*formats.UNREADABLE, *formats.BY_SUFFIX}
    paths = [path for path in found if formats.suffix(path) not in not_text]
    others = [_name(request, path) for path in found if formats.suffix(path) in not_text]
    if not paths:
        advice = f", only {listed(others)}. To read a table, name its file" if others else ""
        raise request.error(f"the folder holds no text files{advice}.")
    if others:
        request.doubt(f"skipped the files that are not plain text: {listed(others)}.")
    names = [_name(request, path) for path in paths]

    def texts() -> Iterator[str]:
        foreign: dict[str, list[str]] = {}
        for path, name in zip(paths, names, strict=True):
            if request.encoding is not None:
                encoding = files.resolve_encoding(path, request.encoding)
            elif (encoding := files.find_encoding(path)) != files.UTF8:
                foreign.setdefault(encoding, []).append(name)
            yield files.read_text(path, encoding)
        for encoding, group in foreign.items():
            request.doubt(
                f"read {listed(group)} as {encoding}; {option('encoding')} overrides that."
            )

    parents = [name.rpartition("/")[0] or None for name in names]
    table = pd.DataFrame({"folder": parents} if any(parents) else {}, index=pd.Index(names))
    return DocumentStream(texts(), lambda: table)


def read_line_documents(request: Request) -> DocumentStream:
    """A blank line is an empty document, so that rows stay in line, unless it ends the file."""

    def texts() -> Iterator[str]:
        waiting, n_blank, first_blank = 0, 0, 0
        for number, line in enumerate(files.read_lines(request.path, request.encoding), 1):
            if not (text := line.strip()):
                waiting += 1
                continue
            if waiting:
                first_blank = first_blank or number - waiting
                n_blank += waiting
                allowed = limits.UNUSED_ALLOWANCE + limits.UNUSED_PER_ENTRY * (number - n_blank)
                limits.require_within(n_blank, allowed, "blank lines or more", str(request.path))
                yield from repeat("", waiting)
                waiting = 0
            yield text
        if n_blank:
            request.doubt(
                f"each line is a document, so its blank lines are empty documents: {n_blank:,}, "
                f"from line {first_blank:,}. They do not affect the topics."
            )

    return DocumentStream(texts())


def read_mallet(request: Request) -> DocumentStream:
    ids: list[str] = []
    labels: list[str] = []

    def texts() -> Iterator[str]:
        for number, line in enumerate(files.read_lines(request.path, request.encoding), 1):
            if not line.strip():
                continue
            fields = line.rstrip("\n").split("\t", 2)
            if len(fields) < 3 or len(fields[0]) > 200:
                match = _MALLET_LINE.fullmatch(line.strip())
                if match is None:
                    problem = f"expected an id, a label and the text, but found {quoted(line)}."
                    raise request.error(problem, number)
                fields = list(match.groups())
            ids.append(fields[0])
            labels.append(fields[1])
            yield fields[2].strip()

    return DocumentStream(texts(), lambda: typed_table(request, {"id": ids, "label": labels}, "id"))
