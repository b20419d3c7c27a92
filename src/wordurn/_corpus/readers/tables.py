"""Rows and records to a stream of documents with their metadata."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from wordurn._corpus import limits
from wordurn._corpus.cleaning import PLACEHOLDERS
from wordurn._corpus.readers.cells import is_blank, typed_table
from wordurn._corpus.readers.columns import (
    SAMPLE_ROWS,
    Choice,
    as_tokens,
    choose_columns,
    wanted_names,
    word_count,
)
from wordurn._corpus.readers.count_table import read_counts
from wordurn._corpus.readers.grid import read_grid
from wordurn._corpus.readers.request import Counts, DocumentStream, Record, Request, Row
from wordurn._corpus.texts import is_missing
from wordurn._corpus.wording import listed, option, quoted

_FORMULA_ERRORS = {"#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
_IMPORT_ID = re.compile(r'\{"ImportId":.*\}')
# A name in a survey's header, and what Qualtrics writes below it.
_SURVEY_NAMES = {("ResponseId", "Response ID"), ("StartDate", "Start Date"), ("V1", "ResponseID")}


def read_rows(request: Request, rows: Iterator[Row]) -> DocumentStream | Counts:
    """Rows of cells, from a delimited file or a sheet."""
    is_survey = False
    if request.header_row != 0:
        rows, is_survey = _without_survey_headers(request, rows)
    rows = _without_errors(request, rows)
    header, first, numbered = read_grid(request, rows, pad=request.separator is None)
    records = (record for _, record in numbered)
    start = list(islice(records, SAMPLE_ROWS))
    if not start:
        raise request.error("the table has a header but no rows.")
    if header and not is_survey and (counts := read_counts(request, start, chain(start, records))):
        return counts
    if not header and request.text_column == ():
        raise request.error("a table of metadata needs a header.")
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


def _without_survey_headers(request: Request, rows: Iterator[Row]) -> tuple[Iterator[Row], bool]:
    """An export has a second header. From Qualtrics, except for Excel, a third holds ids."""
    head = [row for row in islice(rows, 30) if row.cells]
    for top, (names, questions) in enumerate(pairwise(head)):
        third = head[top + 2].cells if top + 2 < len(head) else []
        has_ids = any(_IMPORT_ID.fullmatch(str(cell)) for cell in third)
        pairs = zip(names.cells, questions.cells, strict=False)
        is_monkey = "Respondent ID" in names.cells and "Open-Ended Response" in questions.cells
        if has_ids or is_monkey or not _SURVEY_NAMES.isdisjoint(pairs):
            request.notes.append("Skipped the further header rows of a survey's export.")
            header = questions if request.header_row == questions.number else names
            request.header_row = header.number
            return chain([header], head[top + 2 + has_ids :], rows), True
    return chain(head, rows), False


def _without_errors(request: Request, rows: Iterable[Row]) -> Iterator[Row]:
    found = []
    for row in rows:
        if not _FORMULA_ERRORS.isdisjoint(row.cells):
            for column, cell in enumerate(row.cells):
                if cell in _FORMULA_ERRORS:
                    found.append(f"{cell} in row {row.number:,}")
                    row.cells[column] = ""
        yield row
    if found:
        request.doubt(
            f"cells that hold a spreadsheet's error are read as empty: {listed(found)}. "
            "A text that starts with - or = may have been taken for a formula."
        )


def _is_mallet(request: Request, sample: list[Record]) -> bool:
    """Whether the columns are a short id, a short label and the text."""
    words = [sum(word_count(record[name]) for record in sample) for name in sample[0]]
    by_number = any(name.isdecimal() for name in [*wanted_names(request), str(request.id_column)])
    fits = len(words) == 3 and max(words[:2]) <= min(3 * len(sample), words[2])
    return fits and not by_number and not is_blank(next(iter(sample[0].values())))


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
            if choice.texts and not any(name in record for name in choice.texts):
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
    n_placeholders = 0
    for position, row in enumerate(rows):
        cells = [
            cell
            for cell in row
            if not is_missing(cell) and not (isinstance(cell, str) and not cell.strip())
        ]
        if len(cells) > 1:  # A placeholder on its own is counted with the other texts.
            real = [c for c in cells if not isinstance(c, str) or c.strip() not in PLACEHOLDERS]
            n_placeholders += len(cells) - len(real)
            cells = real
        lists = [as_tokens(cell) if choice.tokenised else None for cell in cells]
        for cell, tokens in zip(cells, lists, strict=True):
            is_object = isinstance(cell, list | tuple | np.ndarray | dict | bytes)
            if tokens is None and (choice.tokenised or is_object):
                expected = "a list of tokens" if choice.tokenised else "text"
                raise request.error(f"document {position:,} is {quoted(cell)}, not {expected}.")
        if choice.tokenised:
            document: list[str] | str = [token for tokens in lists for token in tokens or []]
        else:
            document = "\n\n".join(map(str, cells)).strip()
        size += len(document)
        if size > limits.FREE_EXPANSION_BYTES:
            limits.require_expansion(size, packed, str(request.path))
        yield document
    if n_placeholders:
        request.notes.append(f"Placeholders for a missing text, left out: {n_placeholders:,}.")
