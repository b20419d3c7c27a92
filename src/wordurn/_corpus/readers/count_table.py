"""A table with a row for each document and a column for each term."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import pandas as pd

from wordurn._corpus.counts import count_tokens, require_counts
from wordurn._corpus.readers.cells import is_blank, is_value, typed_table
from wordurn._corpus.readers.columns import id_column, name_key, word_count
from wordurn._corpus.readers.request import Counts, Record, Request, quoted

_ROWS = 20  # enough to tell counts from text


def holds_counts(request: Request, sample: list[Record]) -> bool:
    """Whether it is numbers but for short labels, with the zeros that counts would have."""
    sample = sample[:_ROWS]
    labels = _label_columns(sample)
    if any(name_key(name) == "text" for name in sample[0]):
        return False
    if any(word_count(record.get(name)) > 2 for record in sample for name in labels):
        return False
    counted = set(sample[0]).difference(labels, [_ids(request, sample)])
    zeros = any(record[name] in (0, "0", "0.0") for record in sample for name in counted)
    return zeros and len(counted) > max(len(labels), 1)


def read_count_table(request: Request, sample: list[Record], rest: Iterator[Record]) -> Counts:
    from scipy import sparse

    id_name = _ids(request, sample[:_ROWS])
    described = {*_label_columns(sample[:_ROWS]), id_name}
    others: dict[str, list[object]] = {name: [] for name in sample[0] if name in described}
    terms = [name for name in sample[0] if name not in described]
    rows = []
    for position, record in enumerate(chain(sample, rest)):
        cells = pd.Series([record[term] for term in terms], dtype=object)
        row = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64)

        def place(column: int, position: int = position) -> str:
            return f"the count of {terms[column]!r} in document {position:,} of {request.path}"

        if np.isnan(row).any():
            bad = int(np.isnan(row).argmax())
            shown = "empty" if is_blank(cells[bad]) else quoted(cells[bad])
            raise request.error(
                f"the count of {terms[bad]!r} in document {position:,} is {shown}, not a number."
            )
        require_counts(row, place)
        rows.append(sparse.csr_array(row[np.newaxis]))
        for name, column in others.items():
            column.append(record[name])
    request.doubt(f"no column holds text, so it is read as counts of {len(terms):,} terms.")
    table = typed_table(request, others, id_name)
    return Counts(count_tokens(sparse.vstack(rows), terms, request.memory_map), table)


def _label_columns(sample: list[Record]) -> list[str]:
    def is_label(name: str) -> bool:
        cells = [record[name] for record in sample if not is_blank(record[name])]
        return 2 * sum(map(is_value, cells)) < len(cells)

    return [name for name in sample[0] if is_label(name)]


def _ids(request: Request, sample: list[Record]) -> str | None:
    """A later column of numbers named "id" or "document" is a term like any other."""
    if request.id_column is not None:
        return id_column(request, list(sample[0]))
    labels = _label_columns(sample)
    return id_column(request, [*labels, next(iter(sample[0]))]) or next(iter(labels), None)
