"""Rows, records and frames to a stream of documents with their metadata."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from wordurn._corpus import limits
from wordurn._corpus.readers.cells import typed_table, with_ids
from wordurn._corpus.readers.columns import (
    SAMPLE_ROWS,
    Choice,
    choose_columns,
    wanted_names,
    word_count,
)
from wordurn._corpus.readers.count_table import holds_counts, read_count_table
from wordurn._corpus.readers.grid import read_grid
from wordurn._corpus.readers.request import (
    Counts,
    DocumentStream,
    Record,
    Request,
    Row,
    option,
    quoted,
)
from wordurn._corpus.texts import is_missing


def read_rows(request: Request, rows: Iterable[Row]) -> DocumentStream | Counts:
    """Rows of cells, from a delimited file or a sheet."""
    header, first, numbered = read_grid(request, rows, pad=request.separator is None)
    records = (record for _, record in numbered)
    start = list(islice(records, SAMPLE_ROWS))
    if not start:
        raise request.error("the table has a header but no rows.")
    if header and request.text_column is None and holds_counts(request, start):
        return read_count_table(request, start, records)
    if not header and _is_mallet(request, start):
        request.notes.append("There is no header, so the columns are id, label and text.")
        names = dict(zip(start[0], ("id", "label", "text"), strict=True))
        renamed = ({names.get(k, k): v for k, v in r.items()} for r in chain(start, records))
        return read_records(request, renamed)
    if not header and request.header_row is None:
        request.doubt(
            f"row {first} looks like a document, so the columns are named 1, 2 and so on. "
            f"If it is the header, set {option('header_row')} to {first}."
        )
    return read_records(request, chain(start, records))


def _is_mallet(request: Request, sample: list[Record]) -> bool:
    """Whether the columns are a short id, a short label and the text."""
    words = [sum(word_count(record[name]) for record in sample) for name in sample[0]]
    by_number = any(name.isdecimal() for name in [*wanted_names(request), str(request.id_column)])
    return len(words) == 3 and max(words[:2]) <= min(3 * len(sample), words[2]) and not by_number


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
            if not any(name in record for name in choice.texts):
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
    # Workbooks and Parquet store a repeated text once, so they can expand without bound.
    packed = request.path.stat().st_size if request.path.is_file() else limits.DECOMPRESSED_BYTES
    for position, row in enumerate(rows):
        cells = [cell for cell in row if not is_missing(cell)]
        for cell in cells:
            if choice.tokenised != isinstance(cell, list | tuple | np.ndarray) or isinstance(
                cell, dict | bytes
            ):
                expected = "a list of tokens" if choice.tokenised else "text"
                raise request.error(f"document {position:,} is {quoted(cell)}, not {expected}.")
        document = list(chain(*cells)) if choice.tokenised else "\n\n".join(map(str, cells)).strip()
        size += len(document)
        if size > limits.FREE_EXPANSION_BYTES:
            limits.require_expansion(size, packed, str(request.path))
        yield document


def read_frame(request: Request, frame: pd.DataFrame) -> DocumentStream | Counts:
    frame = frame.set_axis([str(name) for name in frame.columns], axis="columns")
    if frame.columns.has_duplicates:
        raise request.error(
            f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}."
        )
    choice = choose_columns(request, frame_sample(frame))
    texts = join_cells(request, zip(*(frame[name] for name in choice.texts), strict=True), choice)
    table = with_ids(request, frame, choice.ids).drop(columns=choice.texts, errors="ignore")
    return DocumentStream(texts, lambda: table, choice.tokenised)


def frame_sample(frame: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): column.tolist() for name, column in frame.head(SAMPLE_ROWS).items()}
