"""Plain text: one document a line, and MALLET's id, label and text."""

import re
from collections.abc import Iterator
from itertools import repeat

from wordurn._corpus import limits
from wordurn._corpus.readers.patterns import refuse_records
from wordurn._corpus.readers.request import DocumentStream, Record, Request
from wordurn._corpus.wording import option, quoted

# Commas part the fields too, but as in MALLET, an id may hold one.
_MALLET_LINE = re.compile(r"(\S*[^\s,]),*\s[\s,]*(\S*[^\s,])[\s,]*(.*)", re.S)
_COMMA_LINE = re.compile(r"([^\s,]+),+([^\s,]+)(?:,+|$)(.*)", re.S)


def read_line_documents(request: Request) -> DocumentStream:
    """A blank line is an empty document, so that rows stay in line, unless it ends the file."""

    if request.format is None:
        head = request.head()
        refuse_records(request, "".join(head), "lines")
        starts = [words[:2] for line in head[:200] if len(words := line.split(None, 2)) > 1]
        ids = {first for first, _ in starts if any(map(str.isdigit, first))}
        if len(ids) == len(starts) >= max(3, 3 * len({label for _, label in starts})):
            request.doubt(
                "each line seems to start with an id and a label, which are read as text. "
                f"Set {option('format')} to mallet if they are, or to lines if not."
            )

    def texts() -> Iterator[str]:
        last = n_blank = first = 0
        for count, (number, line) in enumerate((i for i in request.lines() if i[1].strip()), 1):
            if number > last + 1:
                n_blank, first = number - count, first or last + 1
                limits.require_shape(n_blank, 0, count, str(request.path))
            yield from [*repeat("", number - last - 1), line.strip()]
            last = number
        if n_blank:
            request.doubt(f"blank lines are empty documents: {n_blank:,}, from line {first:,}.")

    return DocumentStream(texts())


def mallet_records(request: Request) -> Iterator[Record]:
    request.text_column = "text"
    for number, line in (item for item in request.lines() if item[1].strip()):
        fields = line.split("\t", 2)
        if len(fields) < 3 or len(fields[0]) > 200:
            match = _COMMA_LINE.fullmatch(line.strip()) or _MALLET_LINE.fullmatch(line.strip())
            if match is None:
                raise request.error(f"{quoted(line)} is not an id, a label and a text.", number)
            fields = list(match.groups())
        yield dict(zip(("id", "label", "text"), fields, strict=True))
