"""A table, some rows at a time, to its counts or to a stream of documents with their metadata."""

from collections.abc import Iterable, Iterator
from itertools import batched, chain
from typing import Any

import numpy as np
import pandas as pd

from wordurn._corpus import limits
from wordurn._corpus.cleaning import PLACEHOLDERS
from wordurn._corpus.readers.cells import column_from, is_blank, typed_table, with_ids
from wordurn._corpus.readers.columns import SAMPLE_ROWS, as_tokens, choose_columns, is_token_list
from wordurn._corpus.readers.count_table import read_counts
from wordurn._corpus.readers.request import (
    Counts,
    DocumentStream,
    Origin,
    RawTable,
    Record,
    Request,
)
from wordurn._corpus.texts import is_missing
from wordurn._corpus.wording import quoted


def read_records(request: Request, records: Iterable[Record]) -> DocumentStream | Counts:
    """Records need not all have the same fields."""

    def frames() -> Iterator[pd.DataFrame]:
        names: set[str] = set()
        for batch in batched(records, SAMPLE_ROWS):
            names.update(*batch)
            limits.require_within(len(names), limits.COLUMNS, "columns or more", str(request.path))
            yield pd.DataFrame(list(batch), dtype=object)

    return read_frames(request, frames(), "cells")


def read_frames(
    request: Request, frames: Iterator[pd.DataFrame], origin: Origin = "table"
) -> DocumentStream | Counts:
    has_types = origin != "cells"
    first = next(frames, pd.DataFrame()).rename(columns=str)
    if not len(first):
        raise request.no_rows("there are no documents.")
    if twice := list(first.columns[first.columns.duplicated()]):
        raise request.error(f"two columns are named {twice[0]!r}.")
    frames = chain([first], (frame.rename(columns=str) for frame in frames))
    sample = {str(name): column.tolist() for name, column in first.head(SAMPLE_ROWS).items()}
    if counts := read_counts(request, first, frames, label_words=1 if has_types else 2):
        return counts
    texts, ids, tokenised = choose_columns(request, sample)
    kept: list[pd.DataFrame] = []

    def rows() -> Iterator[Iterable[Any]]:
        for frame in frames:
            kept.append(frame[[name for name in frame if name not in texts or name == ids]].copy())
            if not has_types and texts and frame.columns.intersection(texts).empty:
                request.doubt(f"whole runs of records lack the field {texts[0]!r}, and are empty.")
            yield from frame.reindex(columns=texts).to_numpy(object)

    def raw_table() -> RawTable:
        whole = pd.concat(kept)
        if not has_types:
            whole = whole.reset_index(drop=True)
        elif len(kept) > 1 and whole.index.has_duplicates:  # Each part numbers its own rows.
            whole = whole.reset_index(drop=not whole.index.name)
        return RawTable(whole, ids, origin)

    def table() -> pd.DataFrame | None:
        whole = raw_table().cells
        if not has_types:
            return typed_table(request, {str(name): list(c) for name, c in whole.items()}, ids)
        for name in [str(name) for name, column in whole.items() if column.dtype == object]:
            whole[name] = column_from(request, origin, name, whole[name], ids).array
        return with_ids(request, whole, ids)

    return DocumentStream(_documents(request, rows(), tokenised), table, tokenised, raw_table)


def _documents(request: Request, rows: Iterable[Iterable[Any]], tokenised: bool) -> Iterator[Any]:
    """One text, or one list of tokens, from the text cells of each row."""
    # Parquet stores a repeated text once, so it can expand without bound.
    packed = request.path.stat().st_size if request.path.is_file() else limits.DECOMPRESSED_BYTES
    size = 0
    for position, row in enumerate(rows):
        cells = [cell for cell in row if not is_missing(cell) and not is_blank(cell)]
        if len(cells) > 1:  # A placeholder on its own is counted with the other texts.
            cells = [c for c in cells if not isinstance(c, str) or c.strip() not in PLACEHOLDERS]
        pieces: list[str] = []
        for cell in cells:
            found = as_tokens(cell) if tokenised or is_token_list(cell) else None
            if found is None and (tokenised or isinstance(cell, list | np.ndarray | dict | bytes)):
                expected = "a list of tokens" if tokenised else "text"
                raise request.error(f"document {position:,} is {quoted(cell)}, not {expected}.")
            pieces += [str(cell)] if found is None else found
        if (size := size + sum(map(len, pieces))) > limits.FREE_EXPANSION_BYTES:
            limits.require_expansion(size, packed, str(request.path))
        yield pieces if tokenised else "\n\n".join(pieces).strip()
