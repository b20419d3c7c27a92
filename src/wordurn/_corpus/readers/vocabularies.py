"""The list of terms that goes with a file of counts."""

import os
import re
from pathlib import Path

from wordurn._corpus import limits
from wordurn._corpus.counts import term_names
from wordurn._corpus.readers.files import plain_name
from wordurn._corpus.readers.request import Request
from wordurn._corpus.wording import option, quoted


def read_vocabulary(request: Request) -> tuple[str, ...] | None:
    """The user's terms, or those of a file that the format's own tools would put alongside."""
    if isinstance(request.vocabulary, str | os.PathLike):
        return _read_terms(Request(Path(request.vocabulary).expanduser()))
    if request.vocabulary is not None:
        return term_names(request.vocabulary)
    plain = plain_name(request.path)
    names = [f"{name}.vocab" for name in (request.path.name, plain.name, plain.stem)]
    names += [re.sub("(?i)docword", "vocab", plain.name), f"{plain.stem}.tokens", "vocab.txt"]
    present = {other.name.lower(): other for other in plain.parent.iterdir()}
    for name in (n.lower() + ending for n in names if n != plain.name for ending in ("", ".gz")):
        if name in present:
            request.notes.append(f"The terms are those of {present[name].name}.")
            return _read_terms(Request(present[name]))
    request.notes.append(f"Terms are numbered from 0. Name them with {option('vocabulary')}.")
    return None


def _read_terms(file: Request) -> tuple[str, ...]:
    terms: list[str] = []
    for number, term in ((number, line.strip()) for number, line in file.lines() if line.strip()):
        if number > len(terms) + 1:
            raise file.error("the line is blank, but terms go by their line.", len(terms) + 1)
        if "\t" in term:
            raise file.error(f"expected one term, not {quoted(term)}.", number)
        limits.require_within(number, limits.TERMS, "terms or more", "The vocabulary")
        terms.append(term)
    return term_names(terms, str(file.path)) or ()
