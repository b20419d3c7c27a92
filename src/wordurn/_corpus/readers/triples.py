"""Counts with one entry a line under a header: UCI bag of words and Matrix Market."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array
from wordurn._corpus import limits
from wordurn._corpus.counts import append_counts, count_tokens, numbered_terms, require_counts
from wordurn._corpus.readers import files
from wordurn._corpus.readers.bags import batches, parse_batch
from wordurn._corpus.readers.request import Counts, Request, option, quoted
from wordurn._corpus.readers.vocabularies import read_vocabulary
from wordurn._corpus.tokens import Tokens, token_store

_HEADINGS = ("term", "terms", "word", "words", "token", "tokens", "vocab", "vocabulary", "x", "0")


class _UnsortedError(Exception):
    """The file is not sorted by document, so it cannot be streamed."""


class _Header(NamedTuple):
    n_rows: int
    n_columns: int
    n_entries: int
    last_line: int
    width: int = 3  # 2 for a pattern, in which every count is 1


def read_uci(request: Request) -> Counts:
    sizes = []
    for number, line in islice(_filled_lines(request), 3):
        if not (line.strip().isdecimal() and len(line.strip()) < 30):
            raise request.error(
                "a UCI file starts with the numbers of documents, terms and entries, one a line, "
                f"not with {quoted(line)}.",
                number,
            )
        sizes.append(int(line.strip()))
    if len(sizes) < 3:
        raise request.error("the file ends inside its header of three lines.")
    return _read_entries(request, _Header(sizes[0], sizes[1], sizes[2], number))


def read_matrix_market(request: Request) -> Counts:
    from scipy.io import mminfo

    lines = _filled_lines(request)
    _, banner = next(lines, (0, ""))
    number, sizes = next((item for item in lines if not item[1].startswith("%")), (0, ""))
    header = f"{banner.strip()}\n{sizes.strip()}\n".encode()
    try:
        n_rows, n_columns, n_entries, layout, field, symmetry = mminfo(io.BytesIO(header))
    except (ValueError, OverflowError) as error:
        raise request.error(f"the Matrix Market header is not valid: {error}") from None
    if field == "complex" or symmetry not in ("general", "symmetric"):
        raise request.error(f"a {field}, {symmetry} matrix cannot hold counts.")
    if layout == "coordinate" and symmetry == "general":
        width = 2 if field == "pattern" else 3
        return _read_entries(request, _Header(n_rows, n_columns, n_entries, number, width))
    limits.require_shape(n_rows, n_columns, n_entries, str(request.path))
    if symmetry == "symmetric" and n_rows != n_columns:
        raise request.error("the header says that the matrix is symmetric, but it is not square.")
    if layout == "array":
        matrix = _read_array(request, n_rows, n_columns, number, symmetry == "symmetric")
    else:
        from scipy import sparse

        width = 2 if field == "pattern" else 3
        entries = _Header(n_rows, n_columns, n_entries, number, width)
        rows, columns, counts = _joined(_blocks(request, entries))
        matrix = sparse.coo_array((counts, (rows, columns)), (n_rows, n_columns))
        matrix = matrix + sparse.tril(matrix, -1).T + sparse.triu(matrix, 1).T
    return Counts(count_tokens(matrix, read_vocabulary(request), request.memory_map))


def _filled_lines(request: Request) -> Iterator[tuple[int, str]]:
    lines = enumerate(files.read_lines(request.path, request.encoding), 1)
    return (item for item in lines if item[1].strip())


def _numbers(
    request: Request, after: int, width: int, expected: int
) -> Iterator[tuple[Array, Array]]:
    """Blocks of rows of `width` numbers, with their line numbers: `expected` rows in all."""

    def parse(lines: list[str]) -> Array:
        table = np.loadtxt(lines, ndmin=2, comments=None)
        if table.shape != (len(lines), width):
            raise ValueError(f"expected {width} numbers")
        return table

    found = 0
    lines = islice(enumerate(files.read_lines(request.path, request.encoding), 1), after, None)
    for batch in batches(lines, "%"):
        table = parse_batch(request, batch, parse, "an entry")
        if found + len(table) > expected:
            problem = f"the header declares {expected:,} entries, but there are more."
            raise request.error(problem, batch[expected - found][0])
        found += len(table)
        yield np.array([number for number, _ in batch]), table
    if found < expected:
        raise request.error(
            f"the header declares {expected:,} entries, but the file ends after {found:,}. "
            "It may be cut short."
        )


def _read_array(request: Request, n_rows: int, n_columns: int, after: int, folded: bool) -> Array:
    """A dense matrix is listed by columns, and a symmetric one from its diagonal down."""
    expected = n_rows * (n_rows + 1) // 2 if folded else n_rows * n_columns
    blocks = [table[:, 0] for _, table in _numbers(request, after, 1, expected)]
    values = np.concatenate([np.zeros(0), *blocks])
    if not folded:
        return values.reshape(n_columns, n_rows).T
    matrix = np.zeros((n_rows, n_rows))
    matrix[np.triu_indices(n_rows)] = values
    return matrix + np.triu(matrix, 1).T


def _blocks(request: Request, header: _Header) -> Iterator[tuple[Array, Array, Array]]:
    """Checked rows, columns and counts, numbered from 0."""
    for numbers, table in _numbers(request, header.last_line, header.width, header.n_entries):
        for axis, what, size in ((0, "document", header.n_rows), (1, "term", header.n_columns)):
            values = table[:, axis]
            valid = (values >= 1) & (values <= size) & (values == np.floor(values))
            if not valid.all():
                bad = np.argmin(valid)
                problem = f"the header allows {what}s 1 to {size:,}, not {values[bad]:.15g}."
                raise request.error(problem, int(numbers[bad]))
        counts = table[:, 2] if header.width == 3 else np.ones(len(table))

        def place(entry: int, numbers: Array = numbers) -> str:
            return f"the count on line {numbers[entry]:,} of {request.path}"

        require_counts(counts, place)
        rows, columns = (table[:, :2].T - 1).astype(np.int32)
        yield rows, columns, counts.astype(np.int32)


def _joined(blocks: Iterable[tuple[Array, Array, Array]]) -> tuple[Array, Array, Array]:
    nothing = np.zeros(0, np.int32)
    parts = zip(*chain([(nothing, nothing, nothing)], blocks), strict=True)
    rows, columns, counts = map(np.concatenate, parts)
    return rows, columns, counts


def _read_entries(request: Request, header: _Header) -> Counts:
    n_documents, n_terms = header.n_rows, header.n_columns
    limits.require_shape(n_documents, n_terms, header.n_entries, f"The header of {request.path}")
    vocabulary = read_vocabulary(request)
    transposed = vocabulary is not None and len(vocabulary) == n_documents != n_terms
    if transposed:
        request.doubt("the vocabulary is as long as the rows, so columns are taken as documents.")
        n_documents, n_terms = n_terms, n_documents
    if vocabulary and len(vocabulary) == n_terms + 1 and vocabulary[0].lower() not in _HEADINGS:
        # Published copies of the UCI corpora have a stray last line.
        request.notes.append(
            f"The vocabulary has one line more than the header declares. "
            f"Ignored the last, {quoted(vocabulary[-1])}."
        )
        vocabulary = vocabulary[:-1]
    if vocabulary is not None and len(vocabulary) != n_terms:
        raise request.error(
            f"the header declares {n_terms:,} terms, but the vocabulary has {len(vocabulary):,}. "
            f"Is {option('vocabulary')} the right one?"
        )

    def blocks() -> Iterator[tuple[Array, Array, Array]]:
        for rows, columns, counts in _blocks(request, header):
            yield (columns, rows, counts) if transposed else (rows, columns, counts)

    try:
        terms, offsets = _in_order(request, blocks(), n_documents)
    except _UnsortedError:
        terms, offsets = _in_order(request, [_joined(blocks())], n_documents)
    return Counts(Tokens(terms, offsets, vocabulary or numbered_terms(n_terms)))


def _in_order(
    request: Request, blocks: Iterable[tuple[Array, Array, Array]], n_documents: int
) -> tuple[Array, Array]:
    """Terms and offsets. No block may go back to an earlier document."""
    found: list[tuple[Array, Array]] = []
    latest = 0
    with token_store(request.memory_map) as store:
        for rows, columns, counts in blocks:
            if rows.min() < latest:
                raise _UnsortedError
            latest = rows.max()
            order = np.argsort(rows.astype(np.int64) * limits.TERMS + columns, kind="stable")
            rows, counts = rows[order], counts[order]
            append_counts(store, columns[order], counts, request.memory_map)
            starts = np.flatnonzero(np.diff(rows, prepend=-1))
            found.append((rows[starts], np.add.reduceat(counts, starts)))
        # Only now is the header known to be true enough to allocate by.
        lengths = np.zeros(n_documents + 1, np.int64)
        for documents, totals in found:
            lengths[documents + 1] += totals
        return store.finish(), np.cumsum(lengths)
