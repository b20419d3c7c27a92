"""Counts in a table: wide, with a column for each term, or tidy, with a row for each count."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from statistics import median
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._core.checks import one_or_many
from wordurn._corpus.counts import count_tokens, holds_row_labels, require_counts
from wordurn._corpus.readers.cells import NUMBER, check_spellings, is_blank, typed_table
from wordurn._corpus.readers.columns import id_column, is_text_name, name_key, word_count
from wordurn._corpus.readers.request import Counts, Request
from wordurn._corpus.wording import listed, option, quoted

_TERM_NAMES = {"term", "terms", "word", "token", "feature", "lemma", "stem", "ngram", "bigram"}
_COUNT_NAMES = {"count", "counts", "n", "freq", "frequency", "value"}
_METADATA_NAME = re.compile(
    r"age|year|month|day|likes|shares|retweets|votes|score|rating|stars|income|sex|gender|female"
    r"|party|label|class|group|wave|treat(ment|ed)|weight|length|total|sum|n(um)?(words|tokens)"
)


def read_counts(
    request: Request, first: pd.DataFrame, frames: Iterable[pd.DataFrame], label_words: int
) -> Counts | None:
    """The counts in `frames`, or None if the first of them shows other things.

    A label has up to `label_words` words. A title may have more, beside many terms.
    """
    if request.text_column is not None or request.is_prose or request.holds_text:
        return None
    if not isinstance(first.index, pd.RangeIndex) and "" not in first:
        first, frames = _with_index(first), map(_with_index, frames)
    columns = {str(name): column.tolist() for name, column in first.head(20).items()}
    filled = {name: [c for c in cells if not is_blank(c)] for name, cells in columns.items()}
    labels = [n for n, cells in filled.items() if 2 * sum(map(_is_number, cells)) < len(cells)]
    words = {name: max(map(word_count, columns[name])) for name in labels}
    texts = [n for n in labels if is_text_name(n) and name_key(n) not in ("document", "doc")]
    indices = [name for name in columns if holds_row_labels(name, columns[name])]
    term = [name for name in labels if name_key(name) in _TERM_NAMES]
    count = [name for name in columns if name not in labels and name_key(name) in _COUNT_NAMES]
    if len(term) == len(count) == 1 and len(columns) > 2:
        others = [name for name in columns if name not in (*term, *count, *indices)]
        key = id_column(request, list(columns) if request.id_column else others)
        # A list of words with their frequencies and examples repeats no word.
        is_list = first[term[0]].map(str).is_unique
        if key is None and (len(others) != 1 or texts or (is_list and words.get(others[0], 0) > 3)):
            raise request.error(
                f"each row may count a term in a document. Name the column of {listed(others)} "
                f"that names the documents with {option('id_column')}, or the one that holds "
                f"their texts with {option('text_column')}."
            )
        return _read_tidy(request, pd.concat(frames), key or others[0], term[0], count[0], others)

    declared = request.metadata_columns
    given = {name_key(name) for name in one_or_many(declared or ())}
    if absent := given - set(map(name_key, columns)):
        raise request.error(f"there is no column {listed(absent)}.")
    years = [n for n in filled if name_key(n) == "year" and len(str(columns[n][0])) > 3]
    # "id" and "document" are terms like any other, unless they come first and can be ids.
    lead = [name for name in columns if name not in (*labels, *indices, *years)][:1]
    lead = [n for n in lead if len({*map(str, filled[n])} - {"0", "0.0"}) == len(columns[n])]
    named = id_column(request, [*columns] if request.id_column else [*labels, *lead])
    aside = {*labels, *indices, *years, named, *(n for n in columns if name_key(n) in given)}
    others, terms = [n for n in columns if n in aside], [n for n in columns if n not in aside]
    values = {str(cell).removesuffix(".0") for name in terms for cell in filled[name]}
    longest = 15 if len(terms) >= 20 and values - {"0", "1"} else label_words
    has_text = any(words[n] >= label_words or name_key(n) == "text" for n in texts)
    has_text |= any(words[name] > longest for name in labels if name not in indices)
    # A pivot table leaves its zeros blank, and its titles must not pass for the documents.
    is_pivot = labels == [named] and any(len(filled[n]) < len(columns[n]) for n in terms)
    is_matrix = "0" in values or is_pivot or (indices and set(labels) <= set(indices))
    if declared is None and (has_text or not is_matrix or len(terms) <= max(len(labels), 1)):
        return None
    ids = next((name for name in (named, *labels, *indices) if name is not None), None)
    return _read_wide(request, frames, terms, others, ids)


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(frame.index.to_flat_index()).reset_index(names="")


def _is_number(cell: object) -> bool:
    return isinstance(cell, int | float) or bool(NUMBER.fullmatch(str(cell)[:50].strip()))


def _numbers(request: Request, cells: pd.DataFrame, place: Callable[[int, int], str]) -> Array:
    """`place` names the term and the document of a row and a column."""
    flat, width = cells.to_numpy(object).ravel(), cells.shape[1]
    values = pd.to_numeric(pd.Series(flat), errors="coerce").to_numpy(np.float64)
    for bad in np.flatnonzero(np.isnan(values))[:1].tolist():
        shown = "empty" if is_blank(flat[bad]) else quoted(flat[bad])
        raise request.error(f"{place(*divmod(bad, width))} is {shown}, not a number such as 0.")
    require_counts(values, lambda bad: f"{place(*divmod(bad, width))} of {request.path}")
    return values.reshape(cells.shape)


def _read_wide(
    request: Request, frames: Iterable[pd.DataFrame], terms: list[str], others: list[str], ids: Any
) -> Counts:
    from scipy import sparse

    blocks, described = [], list[pd.DataFrame]()

    def place(row: int, column: int) -> str:
        return f"the count of {terms[column]!r} in document {row + sum(map(len, described)):,}"

    for frame in frames:
        blocks.append(sparse.csr_array(_numbers(request, frame.reindex(columns=terms), place)))
        described.append(frame.reindex(columns=others).copy())
    matrix = sparse.vstack(blocks, format="csr")
    if matrix.shape[0] > 2 and np.array_equal(matrix[:-1].sum(0), matrix[-1:].sum(0)):
        request.doubt("the last row sums the others. Remove it if it is no document.")
    if request.metadata_columns is None:
        # Metadata stands at either end of the terms, and differs in its name or its size.
        means = dict(zip(terms, matrix.mean(axis=0), strict=True))
        large, ends = 5 * max(1, median(means.values())), dict.fromkeys(terms[:5] + terms[-5:])
        advice = f"Name any numbers that are metadata with {option('metadata_columns')}"
        if odd := [n for n in ends if means[n] > large or _METADATA_NAME.fullmatch(name_key(n))]:
            raise request.error(f"{listed(odd)} may be no terms. {advice}, or give [] (none).")
        request.doubt(
            f"no column holds text, so it is read as counts of {len(terms):,} terms: "
            f"{listed(terms)}. {advice}, or the text with {option('text_column')}."
        )
    tokens = count_tokens(matrix, terms, request.memory_map)
    return Counts(tokens, lambda: typed_table(request, pd.concat(described).to_dict("list"), ids))


def _read_tidy(
    request: Request, frame: pd.DataFrame, key: str, term: str, count: str, others: list[str]
) -> Counts:
    from scipy import sparse

    if (lacking := frame[[key, term]].astype(object).fillna("").map(is_blank).any(axis=1)).any():
        raise request.error(f"row {lacking.argmax() + 1:,} lacks its document or its term.")
    (rows, documents), (columns, terms) = (
        frame[n].map(lambda c: unicodedata.normalize("NFC", " ".join(str(c).split()))).factorize()
        for n in (key, term)
    )
    check_spellings(request, key, list(documents))
    check_spellings(request, term, list(terms))
    values = _numbers(request, frame[[count]], lambda row, _: f"the count in row {row + 1:,}")[:, 0]
    spelled = frame[[name for name in others if name != key]].map(str).groupby(rows).nunique()
    varying = [str(name) for name in spelled.columns[spelled.max() > 1]]
    left = f" Left out {listed(varying)}, which vary within a document." if varying else ""
    request.notes.append(f"Each row is the count {count!r} of {term!r} in {key!r}.{left}")
    firsts = frame.iloc[np.unique(rows, return_index=True)[1]]
    kept = {name: firsts[name].tolist() for name in others if name not in varying}
    tokens = count_tokens(sparse.coo_array((values, (rows, columns))), terms, request.memory_map)
    return Counts(tokens, lambda: typed_table(request, kept | {key: list(documents)}, key))
