"""Counts with one entry a line under a header: UCI bag of words and Matrix Market."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array
from wordurn._corpus import limits
from wordurn._corpus.counts import append_counts, count_tokens, numbered_terms, require_counts
from wordurn._corpus.readers.bags import batches, parse_batch
from wordurn._corpus.readers.request import Counts, Request
from wordurn._corpus.readers.vocabularies import read_vocabulary
from wordurn._corpus.tokens import Tokens, token_store
from wordurn._corpus.wording import option, quoted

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
    from scipy.io import mminfo, mmread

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
    body = [line.strip() for _, line in lines if not line.startswith("%")]
    if not 0 < n_entries <= 2 * len(body):  # SciPy would allocate all that the header declares.
        raise request.error(
            f"the header declares {n_entries:,} entries, but the file ends after {len(body):,}."
        )
    # As reals, so that a fraction is refused and not cut. The comments keep the lines' numbers.
    banner = re.sub("(?i)integer", "real", banner.strip())
    text = "\n".join([banner, *["%"] * (number - 2), sizes.strip(), *body, ""])
    try:
        matrix = mmread(io.BytesIO(text.encode()), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise request.error(f"this is not a valid Matrix Market file. {error}") from None
    return Counts(count_tokens(matrix, read_vocabulary(request), request.memory_map))


def _filled_lines(request: Request) -> Iterator[tuple[int, str]]:
    return (item for item in request.lines() if item[1].strip())


def _blocks(request: Request, header: _Header) -> Iterator[tuple[Array, Array, Array]]:
    """Checked rows, columns and counts, numbered from 0."""

    def parse(lines: list[str]) -> Array:
        table = np.loadtxt(lines, ndmin=2, comments=None)
        if table.shape != (len(lines), header.width):
            raise ValueError(f"expected {header.width} numbers")
        return table

    found, declared = 0, f"the header declares {header.n_entries:,} entries"
    for batch in batches(islice(request.lines(), header.last_line, None), "%"):
        table = parse_batch(request, batch, parse, "an entry")
        numbers = np.array([number for number, _ in batch])
        if found + len(table) > header.n_entries:
            line = int(numbers[header.n_entries - found])
            raise request.error(f"{declared}, but there are more.", line)
        found += len(table)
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
    if found < header.n_entries:
        raise request.error(f"{declared}, but the file ends after {found:,}. It may be cut short.")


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
