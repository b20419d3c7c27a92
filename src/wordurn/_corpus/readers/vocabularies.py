"""The list of terms that goes with a file of counts."""

import os
import re
from pathlib import Path

from wordurn._core.errors import InputError
from wordurn._corpus import limits
from wordurn._corpus.counts import term_names
from wordurn._corpus.readers import files
from wordurn._corpus.readers.request import Request
from wordurn._corpus.wording import option, quoted


def read_vocabulary(request: Request) -> tuple[str, ...] | None:
    """The user's terms, or those of a file that the format's own tools would put alongside."""
    given = request.vocabulary
    if isinstance(given, str | os.PathLike):
        return _read_terms(Path(os.path.expanduser(given)))
    if given is not None:
        return term_names(given)
    path = _companion(request.path)
    if path is None:
        request.notes.append(f"Terms are numbered from 0. Name them with {option('vocabulary')}.")
        return None
    request.notes.append(f"The terms are those of {path.name}.")
    return _read_terms(path)


def _companion(path: Path) -> Path | None:
    plain = files.plain_name(path)
    names = [
        f"{path.name}.vocab",
        f"{plain.name}.vocab",
        f"{plain.stem}.vocab",
        re.sub("docword", "vocab", plain.name, flags=re.I),
        f"{plain.stem}.tokens",
        "vocab.txt",
    ]
    present = {other.name.lower(): other for other in path.parent.iterdir()}
    options = (n.lower() + ending for n in names if n != plain.name for ending in ("", ".gz"))
    return next((present[name] for name in options if name in present), None)


def _read_terms(path: Path) -> tuple[str, ...]:
    terms: list[str] = []
    for number, line in enumerate(files.read_lines(path), 1):
        if not (term := line.strip()):
            continue
        if number > len(terms) + 1:
            raise InputError(
                f"{path}, line {len(terms) + 1:,}: the line is blank. Terms are known by their "
                "line, so delete it, or write the term that belongs there."
            )
        if "\t" in term:
            raise InputError(f"{path}, line {number:,}: expected one term, not {quoted(term)}.")
        if number > limits.TERMS:
            limits.require_within(number, limits.TERMS, "terms or more", str(path))
        terms.append(term)
    return term_names(terms, str(path)) or ()
