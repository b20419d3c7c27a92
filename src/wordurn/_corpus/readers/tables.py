"""Rows, records and frames to a stream of documents with their metadata."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from wordurn._corpus import limits
from wordurn._corpus.readers import columns
from wordurn._corpus.readers.cells import typed_table, with_ids
from wordurn._corpus.readers.columns import SAMPLE_ROWS, Choice, choose_columns
from wordurn._corpus.readers.count_table import holds_counts, read_count_table
from wordurn._corpus.readers.header import Layout, Row, find_layout, is_blank, is_value
from wordurn._corpus.readers.request import Counts, Documents, Record, Request, option, quoted
from wordurn._corpus.texts import is_missing

_TOTALS = {"total", "totals", "grandtotal", "sum"}


def read_rows(request: Request, rows: Iterable[Row], *, delimited: bool) -> Documents | Counts:
    """Rows of cells, from a delimited file or a sheet."""
    # A lone "" is how a table of one column writes an empty text.
    remaining = (r for r in rows if list(r.cells) == [""] or not all(map(is_blank, r.cells)))
    head = list(islice(remaining, SAMPLE_ROWS + (request.header_row or 0)))
    sample = [row for row in head if list(row.cells) != [""]]
    if not sample:
        raise request.error("the table is empty.")
    layout = find_layout(request, sample)
    first = sample[layout.start - 1].number + 1 if layout.header else sample[layout.start].number
    body = (row for row in chain(head, remaining) if row.number >= first)
    records = _records(request, body, layout, delimited)
    start = list(islice(records, SAMPLE_ROWS))
    if not start:
        raise request.error("the table has a header but no rows.")
    if layout.header and request.text_column is None and holds_counts(request, start):
        return read_count_table(request, start, records)
    return read_records(request, chain(start, records))


def _records(
    request: Request, rows: Iterable[Row], layout: Layout, delimited: bool
) -> Iterator[Record]:
    names = layout.names
    width = max(names) + 1
    unit = "line" if delimited else "row"
    for number, cells in rows:
        if cells == ["```"]:
            continue  # The end of a table copied from Markdown.
        if (layout.header and cells == layout.header.cells) or (width > 1 and cells == [""]):
            continue  # Files joined end to end repeat their header.
        if delimited and (len(cells) < width or not all(map(is_blank, cells[width:]))):
            raise request.error(
                f"expected {width} fields, but found {len(cells)}, starting {quoted(cells[0])}. "
                f"A text that holds {request.separator!r} or a line break needs quotes. If the "
                f"file is one document a line, set {option('format')} to lines.",
                number,
            )
        record = {name: cells[c] if c < len(cells) else None for c, name in names.items()}
        if len(cells) > len(names):
            for column, cell in enumerate(cells):
                if column not in names and not is_blank(cell):
                    record[f"column {column + 1}"] = cell
        label, *rest = record.values()
        is_total = isinstance(label, str) and len(label) < 20 and columns.name_key(label) in _TOTALS
        if is_total and any(map(is_value, rest)) and all(is_blank(c) or is_value(c) for c in rest):
            request.notes.append(f"Skipped the totals in {unit} {number:,}.")
            continue
        yield record


def read_records(request: Request, records: Iterable[Record]) -> Documents:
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
    return Documents(documents, lambda: typed_table(request, kept, choice.ids), choice.tokenised)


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


def read_frame(request: Request, frame: pd.DataFrame) -> Documents | Counts:
    frame = frame.set_axis([str(name) for name in frame.columns], axis="columns")
    if frame.columns.has_duplicates:
        raise request.error(
            f"two columns are named {frame.columns[frame.columns.duplicated()][0]!r}."
        )
    choice = choose_columns(request, frame_sample(frame))
    texts = join_cells(request, zip(*(frame[name] for name in choice.texts), strict=True), choice)
    table = with_ids(request, frame, choice.ids).drop(columns=choice.texts, errors="ignore")
    return Documents(texts, lambda: table, choice.tokenised)


def frame_sample(frame: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): column.tolist() for name, column in frame.head(SAMPLE_ROWS).items()}
