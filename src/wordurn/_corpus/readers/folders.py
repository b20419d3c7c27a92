"""A folder with one document a file."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from wordurn._core.errors import InputError
from wordurn._core.files import is_our_output
from wordurn._corpus.extraction.office import office_text
from wordurn._corpus.extraction.pages import html_text, pdf_pages
from wordurn._corpus.readers import files, formats
from wordurn._corpus.readers.request import DocumentStream, Request
from wordurn._corpus.wording import listed, option
from wordurn._corpus.words import encodable

_SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "icon\r"}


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
        # A browser saves the scripts and images of page.html in page_files.
        assets = {f"{Path(name).stem}_files" for name in names if name.endswith(formats.HTML)}
        if skipped := assets.intersection(folders):
            request.notes.append(f"Skipped {listed(sorted(skipped))}, saved with a web page.")
        folders[:] = [
            name
            for name in sorted(filter(visible, folders))
            if name not in assets and os.path.realpath(Path(folder, name)) not in visited
        ]
        paths = (Path(folder, name) for name in names if visible(name))
        found += [path for path in paths if not is_our_output(path)]

    def natural(path: Path) -> tuple[str, str]:
        name = _name(request, path)
        return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name.lower()), name

    metadata = request.metadata_path and os.path.realpath(request.metadata_path)
    return sorted(
        (p for p in found if not metadata or os.path.realpath(p) != metadata), key=natural
    )


def _name(request: Request, path: Path) -> str:
    name = path.name if path == request.path else path.relative_to(request.path).as_posix()
    return unicodedata.normalize("NFC", encodable(name))


def read_folder(request: Request, found: list[Path]) -> DocumentStream:
    not_text = {*formats.UNREADABLE, *formats.BY_SUFFIX}
    paths = [path for path in found if formats.suffix(path) not in not_text]
    others = [_name(request, path) for path in found if formats.suffix(path) in not_text]
    if not paths:
        advice = f", only {listed(others)}. To read a table, name its file" if others else ""
        raise request.error(f"the folder holds no documents{advice}.")
    if others:
        request.doubt(
            f"skipped the files that are not text, PDF, .docx, .odt or HTML: {listed(others)}."
        )
    converted = {path.with_suffix("") for path in paths if path.suffix.lower() == ".txt"}
    originals = {
        p
        for p in paths
        if p.with_suffix("") in converted and formats.suffix(p) in formats.DOCUMENTS
    }
    if originals:
        skipped = listed(_name(request, path) for path in paths if path in originals)
        request.doubt(f"skipped the files that have a .txt of the same name: {skipped}.")
    names: list[str] = []

    def texts() -> Iterator[str]:
        remarks: dict[str, list[str]] = defaultdict(list)
        for path in (path for path in paths if path not in originals):
            text, remark = _read(request, path)
            if text is not None:
                names.append(_name(request, path))
                yield text
            if remark:
                remarks[remark].append(_name(request, path))
        for remark, group in remarks.items():
            request.doubt(remark.replace("{}", listed(group)))

    def table() -> pd.DataFrame:
        parents = [name.rpartition("/")[0] or None for name in names]
        return pd.DataFrame({"folder": parents} if any(parents) else {}, index=pd.Index(names))

    request.has_ids = True
    return DocumentStream(texts(), table)


def _read(request: Request, path: Path) -> tuple[str | None, str]:
    """The text, or None to skip the file, and any remark, with {} for the files it applies to."""
    suffix = formats.suffix(path)
    if suffix == ".pdf" or suffix in formats.OFFICE:
        try:
            kind, one = f"a readable {suffix} file", Request(path)
            if suffix == ".pdf":
                pages = one.extract(kind, pdf_pages, path.absolute())
            else:
                pages = [one.extract(kind, office_text, path.absolute())]
        except InputError:
            if path == request.path:
                raise
            return None, "skipped the files that are damaged, too large or have a password: {}."
        scanned = suffix == ".pdf" and 2 * sum(not page.strip() for page in pages) >= len(pages)
        advice = "there is no text on half or more of the pages of {}. A scan needs OCR first."
        return "".join(pages).strip(), advice if scanned else ""
    if request.encoding is not None:
        encoding, remark = files.resolve_encoding(path, request.encoding), ""
    else:
        encoding = files.find_encoding(path)
        remark = f"read {{}} as {encoding}; {option('encoding')} overrides that."
    text = files.read_text(path, encoding)
    text = Request(path).extract("a web page", html_text, text) if suffix in formats.HTML else text
    return text, "" if encoding == files.UTF8 else remark
