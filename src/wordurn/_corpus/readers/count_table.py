"""Counts in a table: wide, with a column for each term, or tidy, with a row for each count."""

from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._corpus.counts import count_tokens, holds_row_labels, require_counts
from wordurn._corpus.readers.cells import NUMBER, is_blank, typed_table
from wordurn._corpus.readers.columns import id_column, is_text_name, name_key, word_count
from wordurn._corpus.readers.request import Counts, Record, Request
from wordurn._corpus.wording import listed, option, quoted

COUNT_ROWS = 20  # enough to tell counts from text

_TERM_NAMES = {"term", "word", "token", "feature", "lemma", "stem", "ngram", "bigram"}
_COUNT_NAMES = {"count", "counts", "n", "freq", "frequency"}
_MANY_TERMS = 20


def read_counts(request: Request, sample: list[Record], records: Iterable[Record]) -> Counts | None:
    """The counts in `records`, or None if the first of them, in `sample`, show other things."""
    if request.text_column is not None or not sample:
        return None
    columns = {name: [record[name] for record in sample[:COUNT_ROWS]] for name in sample[0]}
    filled = {name: [c for c in cells if not is_blank(c)] for name, cells in columns.items()}
    labels = [
        name for name, cells in filled.items() if 2 * sum(map(_is_number, cells)) < len(cells)
    ]
    words = {name: max(map(word_count, columns[name])) for name in labels}
    term = [name for name in labels if name_key(name) in _TERM_NAMES]
    count = [name for name in columns if name not in labels and name_key(name) in _COUNT_NAMES]
    is_text = [n for n in labels if is_text_name(n) and name_key(n) not in ("document", "doc")]
    # Beside a word and its frequency, prose that never repeats is a text, and no document's name.
    prose = [n for n in labels if words[n] > 3 and len(set(map(str, filled[n]))) == len(filled[n])]
    if len(term) == len(count) == 1 and len(columns) > 2 and not prose:
        return _read_tidy(request, records, columns, term[0], count[0])
    if is_text:
        return None

    indices = [name for name in columns if holds_row_labels(name, columns[name])]
    # A later column of numbers named "id" or "document" is a term like any other.
    named = id_column(request, [*columns] if request.id_column else [*labels, *[*columns][:1]])
    others = [name for name in columns if name in (*labels, *indices, named)]
    terms = [name for name in columns if name not in others]
    longest = 15 if len(terms) >= _MANY_TERMS else 2  # a title, or else a short label
    if any(words[name] > longest for name in labels if name not in indices):
        return None
    zeros = any(str(cell) in ("0", "0.0") for name in terms for cell in columns[name])
    if not zeros or len(terms) <= max(len(labels), 1):
        return None
    ids = next((name for name in (named, *labels, *indices) if name is not None), None)
    return _read_wide(request, records, terms, others, ids)


def _is_number(cell: object) -> bool:
    return isinstance(cell, int | float) or bool(NUMBER.fullmatch(str(cell)[:50].strip()))


def _numbers(request: Request, cells: list[Any], terms: list[str], documents: Array) -> Array:
    values = (
        pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").astype("float64").to_numpy()
    )

    def place(entry: int) -> str:
        return f"the count of {terms[entry]!r} in document {documents[entry]:,}"

    if np.isnan(values).any():
        bad = int(np.isnan(values).argmax())
        shown = "empty" if is_blank(cells[bad]) else quoted(cells[bad])
        raise request.error(f"{place(bad)} is {shown}, not a number.")
    require_counts(values, lambda entry: f"{place(entry)} of {request.path}")
    return values


def _read_wide(
    request: Request,
    records: Iterable[Record],
    terms: list[str],
    others: list[str],
    ids: str | None,
) -> Counts:
    from scipy import sparse

    described: dict[str, list[object]] = {name: [] for name in others}
    rows = []
    for position, record in enumerate(records):
        row = _numbers(request, [record[t] for t in terms], terms, np.full(len(terms), position))
        rows.append(sparse.csr_array(row[np.newaxis]))
        for name, column in described.items():
            column.append(record[name])
    request.doubt(
        f"no column holds text, so it is read as counts of {len(terms):,} terms: {listed(terms)}. "
        f"If one does, set {option('text_column')}."
    )
    table = typed_table(request, described, ids)
    return Counts(count_tokens(sparse.vstack(rows), terms, request.memory_map), table)


def _read_tidy(
    request: Request, records: Iterable[Record], sample: dict[str, list[Any]], term: str, count: str
) -> Counts:
    from scipy import sparse

    others = [n for n in sample if n not in (term, count) and not holds_row_labels(n, sample[n])]
    key = id_column(request, list(sample) if request.id_column else others)
    if key is None and len(others) != 1:
        raise request.error(
            f"each row seems to count a term in a document. Say which of the columns "
            f"{listed(others)} names the documents, with {option('id_column')}."
        )
    key = others[0] if key is None else key
    firsts: dict[str, tuple[int, Record]] = {}
    numbers: dict[str, int] = {}
    rows, columns = array("q"), array("q")
    cells: list[object] = []
    varying: set[str] = set()
    for record in records:
        row, first = firsts.setdefault(" ".join(str(record[key]).split()), (len(firsts), record))
        varying.update(
            name for name in others if name != key and str(record[name]) != str(first[name])
        )
        if any(is_blank(record[name]) or pd.isna(record[name]) for name in (key, term)):
            raise request.error(
                f"row {len(rows) + 1:,} of the counts lacks its document or its term."
            )
        rows.append(row)
        columns.append(numbers.setdefault(str(record[term]).strip(), len(numbers)))
        cells.append(record[count])
    terms = list(numbers)
    values = _numbers(request, cells, [terms[column] for column in columns], np.array(rows))
    left = f" Left out {listed(sorted(varying))}, which vary within a document." if varying else ""
    request.notes.append(f"Each row is the count {count!r} of {term!r} in {key!r}.{left}")
    kept = dict.fromkeys(name for name in (key, *others) if name not in varying)
    described = {name: [first[name] for _, first in firsts.values()] for name in kept}
    matrix = sparse.coo_array((values, (np.array(rows), np.array(columns))))
    return Counts(
        count_tokens(matrix, terms, request.memory_map), typed_table(request, described, key)
    )
