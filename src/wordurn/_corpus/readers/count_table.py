"""Counts in a table: wide, with a column for each term, or tidy, with a row for each count."""

import re
import unicodedata
from array import array
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._core.checks import one_or_many
from wordurn._corpus.counts import count_tokens, holds_row_labels, require_counts
from wordurn._corpus.readers.cells import NUMBER, check_spellings, is_blank, typed_table
from wordurn._corpus.readers.columns import (
    find_column,
    id_column,
    is_text_name,
    name_key,
    word_count,
)
from wordurn._corpus.readers.grid import TOTALS
from wordurn._corpus.readers.request import Counts, Record, Request
from wordurn._corpus.wording import listed, option, quoted

COUNT_ROWS = 20  # enough to tell counts from text

_TERM_NAMES = {"term", "terms", "word", "token", "feature", "lemma", "stem", "ngram", "bigram"}
_COUNT_NAMES = {"count", "counts", "n", "freq", "frequency", "value"}
_MANY_TERMS = 20
_METADATA_NAME = re.compile(
    r"age|year|month|day|likes|shares|retweets|votes|score|rating|stars|income|sex|gender|female"
    r"|party|label|class|group|wave|treat(ment|ed)|weight|length|n(um)?(words|tokens)"
)


def read_counts(
    request: Request, sample: list[Record], records: Iterable[Record], label_words: int = 2
) -> Counts | None:
    """The counts in `records`, or None if the first of them, in `sample`, show other things.

    A label has up to `label_words` words. A title may have more, beside many terms.
    """
    if request.text_column is not None or not sample:
        return None
    declared = request.metadata_columns
    columns = {name: [record.get(name) for record in sample[:COUNT_ROWS]] for name in sample[0]}
    filled = {name: [c for c in cells if not is_blank(c)] for name, cells in columns.items()}
    labels = [
        name for name, cells in filled.items() if 2 * sum(map(_is_number, cells)) < len(cells)
    ]
    words = {name: max(map(word_count, columns[name])) for name in labels}
    term = [name for name in labels if name_key(name) in _TERM_NAMES]
    count = [name for name in columns if name not in labels and name_key(name) in _COUNT_NAMES]
    others = [name for name in labels if name_key(name) not in ("document", "doc")]
    if len(term) == len(count) == 1 and len(columns) > 2:
        # A list of words with their frequencies and examples repeats neither word nor example.
        unique = [n for n in others if len({str(record[n]) for record in sample}) == len(sample)]
        if term[0] not in unique or all(words[name] <= 3 for name in unique):
            if prose := [name for name in others if is_text_name(name) and words[name] > 3]:
                request.doubt(
                    f"it is read as counts. If {prose[0]!r} holds the documents, "
                    f"set {option('text_column')}."
                )
            return _read_tidy(request, records, columns, term[0], count[0])
    texts = [n for n in others if is_text_name(n) and (words[n] >= label_words or n == "text")]
    if texts and declared is None:
        return None

    indices = [name for name in columns if holds_row_labels(name, columns[name])]
    years = [n for n in columns if name_key(n) == "year" and all(map(_is_year, filled[n]))]
    given = [find_column(request, str(name), columns) for name in one_or_many(declared or ())]
    # "id" and "document" are terms like any other, unless they come first and can be ids.
    first = [name for name in columns if name not in (*labels, *indices, *years)][:1]
    first = [n for n in first if n == next(iter(columns)) or _are_ids(columns[n])]
    named = id_column(request, [*columns] if request.id_column else [*labels, *first])
    aside = {*labels, *indices, *years, *given, named}
    others, terms = [n for n in columns if n in aside], [n for n in columns if n not in aside]
    if declared is None:
        values = {str(cell).removesuffix(".0") for name in terms for cell in filled[name]}
        longest = 15 if len(terms) >= _MANY_TERMS and values - {"0", "1"} else label_words
        if any(words[name] > longest for name in labels if name not in indices):
            return None
        # A pivot table leaves its zeros blank, and its titles must not pass for the documents.
        is_pivot = labels == [named] and any(len(filled[n]) < len(columns[n]) for n in terms)
        is_matrix = "0" in values or is_pivot or (indices and set(labels) <= set(indices))
        if not is_matrix or len(terms) <= max(len(labels), 1):
            return None
    elif not terms:
        raise request.error(f"{option('metadata_columns')} leaves no column of counts.")
    ids = next((name for name in (named, *labels, *indices) if name is not None), None)
    return _read_wide(request, records, terms, others, ids)


def _is_number(cell: object) -> bool:
    return isinstance(cell, int | float) or bool(NUMBER.fullmatch(str(cell)[:50].strip()))


def _are_ids(cells: list[Any]) -> bool:
    return len({str(cell).removesuffix(".0") for cell in cells} - {"0"}) == len(cells)


def _is_year(cell: object) -> bool:
    return _is_number(cell) and 1000 <= float(str(cell)) <= 2200


def _numbers(request: Request, cells: list[Any], terms: list[str], documents: Array) -> Array:
    values = (
        pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").astype("float64").to_numpy()
    )

    def place(entry: int) -> str:
        return f"the count of {terms[entry]!r} in document {documents[entry]:,}"

    if np.isnan(values).any():
        bad = int(np.isnan(values).argmax())
        shown = "empty" if is_blank(cells[bad]) else quoted(cells[bad])
        raise request.error(f"{place(bad)} is {shown}, not a number such as 0 or 1200.")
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
    matrix = sparse.vstack(rows, format="csr")
    is_named = any(name_key(column[-1]) in TOTALS for column in described.values())
    if is_named and _ends_with_sums(matrix):
        request.notes.append("Skipped the totals in the last row.")
        matrix, described = matrix[:-1], {name: cells[:-1] for name, cells in described.items()}
    if name_key(terms[-1]) in TOTALS and _ends_with_sums(matrix.T.tocsr()):
        request.notes.append(f"Skipped the totals in the column {terms[-1]!r}.")
        matrix, terms = matrix[:, :-1], terms[:-1]
    if request.metadata_columns is None:
        _refuse_metadata(request, terms, matrix.mean(axis=0))
        request.doubt(
            f"no column holds text, so it is read as counts of {len(terms):,} terms: "
            f"{listed(terms)}. If one does, set {option('text_column')}. If some are no terms, "
            f"set {option('metadata_columns')}."
        )
    table = typed_table(request, described, ids)
    return Counts(count_tokens(matrix, terms, request.memory_map), table)


def _refuse_metadata(request: Request, terms: list[str], means: Array) -> None:
    """Metadata stands at either end of the terms, and differs in its name or its size."""
    ends = sorted({*range(len(terms))[:5], *range(len(terms))[-5:]})
    large = 5 * max(1, float(np.median(means)))
    odd = [
        terms[i] for i in ends if means[i] > large or _METADATA_NAME.fullmatch(name_key(terms[i]))
    ]
    if odd:
        raise request.error(
            f"it seems to hold counts, but {listed(odd)} may be no terms. Name the numbers that "
            f"are metadata with {option('metadata_columns')}, or give [] (none)."
        )


def _ends_with_sums(matrix: Any) -> bool:
    return matrix.shape[0] > 2 and np.array_equal(matrix[:-1].sum(0), matrix[-1:].sum(0))


def _spelled(cell: object) -> str:
    return unicodedata.normalize("NFC", " ".join(str(cell).split()))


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
        row, first = firsts.setdefault(_spelled(record[key]), (len(firsts), record))
        varying.update(
            name for name in others if name != key and str(record[name]) != str(first[name])
        )
        if any(is_blank(record[name]) or pd.isna(record[name]) for name in (key, term)):
            raise request.error(
                f"row {len(rows) + 1:,} of the counts lacks its document or its term."
            )
        rows.append(row)
        columns.append(numbers.setdefault(_spelled(record[term]), len(numbers)))
        cells.append(record[count])
    check_spellings(request, key, list(firsts))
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
