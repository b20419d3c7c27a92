"""Records to a stream of documents with their metadata."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from wordurn._corpus import limits
from wordurn._corpus.cleaning import PLACEHOLDERS
from wordurn._corpus.readers.cells import is_blank, typed_table
from wordurn._corpus.readers.columns import (
    SAMPLE_ROWS,
    Choice,
    as_tokens,
    choose_columns,
    is_token_list,
    wanted_names,
    word_count,
)
from wordurn._corpus.readers.count_table import read_counts
from wordurn._corpus.readers.grid import Grid
from wordurn._corpus.readers.request import Counts, DocumentStream, Record, Request
from wordurn._corpus.texts import is_missing
from wordurn._corpus.wording import option, quoted


def read_table(request: Request, grid: Grid) -> DocumentStream | Counts:
    """A delimited file or a sheet, of texts or of counts."""
    rest = (record for _, record in grid.rows)
    start = list(islice(rest, SAMPLE_ROWS))
    records: Iterable[Record] = chain(start, rest)
    if grid.has_header or not start:
        return read_counts(request, start, records) or read_records(request, records)
    if request.text_column == ():
        raise request.error(f"a table of metadata needs a header. Set {option('header_row')}.")
    words = [sum(word_count(record.get(name)) for record in start) for name in start[0]]
    by_number = any(name.isdecimal() for name in [*wanted_names(request), str(request.id_column)])
    if len(words) == 3 and max(words[:2]) <= min(3 * len(start), words[2]) and not by_number:
        request.notes.append("There is no header, so the columns are id, label and text.")
        names = dict(zip(start[0], ("id", "label", "text"), strict=True))
        records = ({names.get(key, key): cell for key, cell in r.items()} for r in records)
    elif request.header_row is None:
        request.doubt(
            "the first row looks like a document, so the columns are named 1, 2 and so on. "
            f"If it is the header, set {option('header_row')}."
        )
    return read_records(request, records)


def read_records(request: Request, records: Iterable[Record]) -> DocumentStream:
    """Records need not all have the same fields."""
    records = iter(records)
    head = list(islice(records, SAMPLE_ROWS))
    if not head:
        raise request.error("there are no documents.")
    names = dict.fromkeys(name for record in head for name in record)
    limits.require_within(len(names), limits.COLUMNS, "columns", str(request.path))
    choice = choose_columns(request, {name: [r.get(name) for r in head] for name in names})
    kept: dict[str, list[Any]] = {}
    skipped = set(choice.texts) - {choice.ids}

    def values() -> Iterator[list[Any]]:
        lacking = []
        for position, record in enumerate(chain(head, records)):
            for name in record:
                if name not in kept and name not in skipped:
                    kept[name] = [None] * position
                    where = str(request.path)
                    limits.require_within(len(kept), limits.COLUMNS, "columns or more", where)
            for name, column in kept.items():
                column.append(record.get(name))
            if choice.texts and not any(name in record for name in choice.texts):
                lacking.append(position)
            yield [record.get(name) for name in choice.texts]
        if lacking:
            request.doubt(
                f"records without the field {choice.texts[0]!r} are empty documents: "
                f"{len(lacking):,}, from document {lacking[0]:,}."
            )

    documents = join_cells(request, values(), choice)
    return DocumentStream(
        documents, lambda: typed_table(request, kept, choice.ids), choice.tokenised
    )


def join_cells(request: Request, rows: Iterable[Iterable[Any]], choice: Choice) -> Iterator[Any]:
    """One text, or one list of tokens, from the text cells of each row."""
    size = 0
    # Parquet stores a repeated text once, so it can expand without bound.
    packed = request.path.stat().st_size if request.path.is_file() else limits.DECOMPRESSED_BYTES
    n_placeholders = 0
    for position, row in enumerate(rows):
        cells = [cell for cell in row if not is_missing(cell) and not is_blank(cell)]
        if len(cells) > 1:  # A placeholder on its own is counted with the other texts.
            real = [c for c in cells if not isinstance(c, str) or c.strip() not in PLACEHOLDERS]
            n_placeholders += len(cells) - len(real)
            cells = real
        if not choice.tokenised:
            cells = ["\n\n".join(cell) if is_token_list(cell) else cell for cell in cells]
        lists = [as_tokens(cell) if choice.tokenised else None for cell in cells]
        for cell, tokens in zip(cells, lists, strict=True):
            is_object = isinstance(cell, list | tuple | np.ndarray | dict | bytes)
            if tokens is None and (choice.tokenised or is_object):
                expected = "a list of tokens" if choice.tokenised else "text"
                raise request.error(f"document {position:,} is {quoted(cell)}, not {expected}.")
        if choice.tokenised:
            document: list[str] | str = [token for tokens in lists for token in tokens or []]
        else:
            document = "\n\n".join(map(str, cells)).strip()
        size += len(document)
        if size > limits.FREE_EXPANSION_BYTES:
            limits.require_expansion(size, packed, str(request.path))
        yield document
    if n_placeholders:
        request.notes.append(f"Placeholders for a missing text, left out: {n_placeholders:,}.")
