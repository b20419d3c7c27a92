"""Count matrices, frames and bags of words to tokens."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._corpus import limits
from wordurn._corpus.tokens import BLOCK, Tokens, TokenStore, document_blocks, token_store
from wordurn._corpus.words import encodable

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray, spmatrix

type Bag = Mapping[str, float] | Iterable[tuple[int, float]] | Iterable[tuple[str, float]]
type CountData = ArrayLike | sparray | spmatrix | pd.DataFrame | Iterable[Bag]
type Vocabulary = Iterable[str] | Mapping[int, str] | Mapping[str, int] | None


def numbered_terms(n_terms: int) -> tuple[str, ...]:
    """The vocabulary of counts that came without one."""
    return tuple(map(str, range(n_terms)))


def is_numbered(vocabulary: Sequence[str]) -> bool:
    return all(term == str(number) for number, term in enumerate(vocabulary))


def term_names(vocabulary: Vocabulary, name: str = "vocabulary") -> tuple[str, ...] | None:
    """Terms in column order, from a list, gensim's `Dictionary` or sklearn's `vocabulary_`."""
    if vocabulary is None:
        return None
    if isinstance(vocabulary, str | Set) or not isinstance(vocabulary, Iterable):
        raise InputError(f"{name} must list the terms in order, not {type(vocabulary).__name__}.")
    terms: Iterable[Any] = vocabulary
    if isinstance(vocabulary, Mapping):
        by_number = dict((v, k) if isinstance(k, str) else (k, v) for k, v in vocabulary.items())
        if set(by_number) != set(range(len(vocabulary))):
            raise InputError(f"{name} must number its terms from 0 to {len(vocabulary) - 1:,}.")
        terms = (by_number[number] for number in range(len(by_number)))
    names = tuple(encodable(str(term)) for term in terms)
    if len(set(names)) < len(names):
        term = Counter(names).most_common(1)[0][0]
        first = names.index(term)
        raise InputError(
            f"{name} holds {term!r} twice, as terms {first} and {names.index(term, first + 1)}."
        )
    return names


def holds_row_labels(name: object, values: Sequence[object]) -> bool:
    """Whether a column has no name, or is the index that R or pandas saved."""
    if re.fullmatch(r"|column [0-9]+|Unnamed: [0-9.]+|\.\.\.1", str(name)):
        return True
    if name not in ("X", "index", "level_0", "rowname"):
        return False
    numbers = [str(value).removesuffix(".0") for value in values]
    is_run = any(numbers == [*map(str, range(first, first + len(values)))] for first in (0, 1))
    return len(values) > 2 and is_run


def without_row_labels(counts: pd.DataFrame) -> pd.DataFrame:
    """A saved index that was read back as a column becomes the index again."""
    while len(counts.columns) > 1 and holds_row_labels(
        counts.columns[0], counts.iloc[:, 0].tolist()
    ):
        labels, counts = counts.iloc[:, 0], counts.iloc[:, 1:]
        if isinstance(counts.index, pd.RangeIndex) and labels.is_unique:
            counts = counts.set_axis(pd.Index(labels))
    return counts


def require_counts(values: Array, place: Callable[[int], str]) -> None:
    """Refuse the first value that is not a count. `place` names where value `i` stands."""
    valid = (values >= 0) & (values <= limits.TOKENS)
    if values.dtype.kind == "f":
        valid &= values == np.floor(values)
    if valid.all():
        return
    bad = int(np.argmin(valid))
    value = float(values[bad])
    if np.isfinite(value) and value > limits.TOKENS:
        raise InputError(f"{place(bad)} is {value:.15g}, past the limit of {limits.TOKENS:,}.")
    fractional = np.isfinite(value) and value > 0
    raise InputError(
        f"Counts must be whole and not negative, but {place(bad)} is {value:.15g}."
        + (" LDA models raw counts, not weights such as tf-idf." if fractional else "")
    )


def append_counts(store: TokenStore, terms: Array, counts: Array, memory_map: bool) -> None:
    """Repeat each term by its checked count."""
    total = int(counts.sum(dtype=np.float64))
    limits.require_within(store.size + total, limits.TOKENS, "tokens or more", "The corpus")
    if not memory_map:
        require_memory(4.5 * total, f"Holding {total:,} tokens", "Set memory_map.")
    for start in range(0, len(counts), BLOCK):
        repeats = counts[start : start + BLOCK].astype(np.int64)
        block = terms[start : start + BLOCK].astype(np.int32)
        for first, last in document_blocks(np.append(0, np.cumsum(repeats))):
            if repeats[first] <= BLOCK:
                store.append(np.repeat(block[first:last], repeats[first:last]))
                continue
            for done in range(0, repeats[first], BLOCK):
                store.append(np.full(min(BLOCK, repeats[first] - done), block[first]))


def matrix_tokens(matrix: "csr_array", names: tuple[str, ...], memory_map: bool) -> Tokens:
    """Each document's tokens, in the order of the vocabulary. The counts are already checked."""
    if not matrix.has_sorted_indices:
        matrix = matrix.sorted_indices()
    lengths = np.zeros(len(matrix.indptr), np.int64)
    with token_store(memory_map) as store:
        append_counts(store, matrix.indices, matrix.data, memory_map)
        for first, last in document_blocks(matrix.indptr.astype(np.int64)):
            edges = matrix.indptr[first : last + 1]
            running = np.append(0, np.cumsum(matrix.data[edges[0] : edges[-1]], dtype=np.int64))
            lengths[first + 1 : last + 1] = np.diff(running[edges - edges[0]])
        return Tokens(store.finish(), np.cumsum(lengths), names)


def count_tokens(counts: Any, vocabulary: Vocabulary, memory_map: bool = False) -> Tokens:
    names = term_names(vocabulary)
    matrix, own_names = _as_matrix(counts, names)
    names = own_names if names is None else names
    n_documents, n_terms = matrix.shape
    if names is not None and len(names) != n_terms:
        hint = " Transpose it: rows are documents." if len(names) == n_documents else ""
        raise InputError(
            f"counts has {n_terms:,} columns, but the vocabulary has {len(names):,} terms.{hint}"
        )

    def place(entry: int) -> str:
        row, column = np.searchsorted(matrix.indptr, entry, "right") - 1, matrix.indices[entry]
        return f"counts[{row}, {column}]" + (f" (the term {names[column]!r})" if names else "")

    require_counts(matrix.data, place)
    return matrix_tokens(matrix, names or numbered_terms(n_terms), memory_map)


def _as_matrix(
    counts: Any, names: tuple[str, ...] | None
) -> tuple["csr_array", tuple[str, ...] | None]:
    from scipy import sparse

    own_names = None
    if isinstance(counts, pd.DataFrame):
        own_names = term_names(counts.columns, "The header of counts")
        counts = _frame_values(counts)
    elif isinstance(counts, str | bytes | Mapping) or not (
        isinstance(counts, Iterable) or hasattr(counts, "__array__")
    ):
        raise InputError(f"counts must be a documents × terms matrix, not {type(counts).__name__}.")
    elif not sparse.issparse(counts) and (
        isinstance(counts, pd.Series) or not hasattr(counts, "__array__")
    ):
        rows, head = iter(counts), []
        for row in rows:
            head.append(row)
            if not isinstance(row, Sequence | Mapping) or len(row):
                break
        if not head or _is_bag(head[-1]):
            return _bags(chain(head, rows), names)
        counts = [*head, *rows]
    if not sparse.issparse(counts):
        counts = _dense_values(counts)
    if counts.ndim != 2:
        raise InputError(f"counts must be documents × terms, but its shape is {counts.shape}.")
    if counts.dtype.kind not in "biuf":
        raise InputError(f"counts must hold real numbers, not {counts.dtype}.")
    n_documents, n_terms = counts.shape
    limits.require_within(n_documents, limits.DOCUMENTS, "documents", "counts")
    limits.require_within(n_terms, limits.TERMS, "terms", "counts")
    return sparse.csr_array(counts), own_names


def _frame_values(frame: pd.DataFrame) -> Any:
    if len(frame.columns) and all(
        isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in frame.dtypes
    ):
        return frame.sparse.to_coo()  # type: ignore[attr-defined]
    frame = frame.infer_objects()
    for name, dtype in frame.dtypes.items():
        if not pd.api.types.is_numeric_dtype(dtype):
            raise InputError(
                f"The column {name!r} of counts does not hold numbers. Make ids the index, and "
                "use read_corpus for a table of texts."
            )
    return frame.to_numpy(np.float64, na_value=np.nan)


def _dense_values(counts: Any) -> Array:
    try:
        masked = isinstance(counts, np.ma.MaskedArray)
        values = counts.astype(np.float64).filled(np.nan) if masked else np.asarray(counts)
        if values.dtype.kind in "US":
            raise ValueError("it holds text. Use Corpus.from_texts or Corpus.from_tokens")
        return values.astype(np.float64) if values.dtype in (object, np.float16) else values
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"counts must be a matrix of numbers: {str(error).rstrip('.')}.") from None


def _is_bag(row: object) -> bool:
    """Whether a row is gensim's list of (term, count) pairs, or maps terms to counts."""
    if isinstance(row, Mapping):
        return True
    return isinstance(row, list | tuple) and (not row or isinstance(row[0], list | tuple))


def _bags(
    rows: Iterable[Any], names: tuple[str, ...] | None
) -> tuple["csr_array", tuple[str, ...] | None]:
    from scipy import sparse

    numbers = {term: number for number, term in enumerate(names or ())}
    columns, values, edges = array("q"), array("d"), array("q", [0])
    by_number = False
    for position, row in enumerate(rows):
        try:
            for term, count in row.items() if isinstance(row, Mapping) else row:
                named = isinstance(term, str)
                by_number |= not named
                columns.append(numbers.setdefault(term, len(numbers)) if named else term)
                values.append(count)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"Document {position} must hold (term, count) pairs: {error}."
            ) from None
        edges.append(len(columns))
    if by_number and numbers and names is None:
        raise InputError(
            "counts gives some terms by name and some by number. Use one or the other."
        )
    indices = np.array(columns)
    n_terms = len(names or numbers) or int(indices.max(initial=-1)) + 1
    limits.require_shape(len(edges) - 1, n_terms, len(indices), "counts")
    if (outside := (indices < 0) | (indices >= n_terms)).any():
        entry = int(np.argmax(outside))
        term = indices[entry] if by_number else list(numbers)[indices[entry]]
        raise InputError(
            f"Document {np.searchsorted(edges, entry, 'right') - 1} has the term {term}, "
            f"which is not in the vocabulary of {n_terms:,} terms."
        )
    shape = (len(edges) - 1, n_terms)
    matrix = sparse.csr_array((np.array(values), indices, np.array(edges)), shape)
    return matrix, term_names(list(numbers)) or None
