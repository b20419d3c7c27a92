"""Tables of observations for conjugate models, as people save them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wordurn._cli.options import Reading
from wordurn._core.errors import InputError
from wordurn._corpus.readers import files, formats
from wordurn._corpus.readers.cells import NUMBER
from wordurn._corpus.readers.columns import find_column, name_key
from wordurn._corpus.readers.delimited import delimited_rows
from wordurn._corpus.readers.header import Row, is_blank
from wordurn._corpus.readers.request import Request, listed, quoted
from wordurn._corpus.readers.workbook import workbook_rows

_HEEDED = ("encoding", "separator", "sheet", "header_row", "id_column")
_TRUTHS = {"true": 1.0, "false": 0.0}
_MISSING = {"na", "nan", "null", "none"}
_IDS = {"", "id", "index", "row", "group", "unnamed0"}
_TOTALS = {"total", "totals", "grandtotal", "sum"}
_COUNTS = {"count", "counts", "frequency", "freq", "n"}
_SUCCESSES = {"successes", "success", "heads", "y", "k", "x"}
_TRIALS = {"trials", "n", "total", "attempts"}
_FAILURES = {"failures", "tails"}


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _is_number(cell: Any) -> bool:
    """Loosely, so that a misspelled number is refused as data and not skipped as a heading."""
    text = _text(cell).lower()
    if text in _TRUTHS or name_key(text) in _MISSING or NUMBER.fullmatch(text):
        return True
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text))


class Table:
    """Each reading method finds the header, takes its columns, and notes what it took."""

    def __init__(self, path: Path, reading: Reading) -> None:
        for field in fields(reading):
            if field.name not in _HEEDED and getattr(reading, field.name) not in (
                field.default,
                [],
            ):
                flag = "--" + field.name.replace("_", "-")
                raise InputError(f"{flag} is for documents, and this model reads a table.")
        path = path.expanduser()
        self.request = Request(path, **{name: getattr(reading, name) for name in _HEEDED})
        if not path.is_file():
            raise InputError(
                f"{path} is not a file." if path.exists() else f"{path} does not exist."
            )
        if formats.suffix(path) in (".xlsx", ".xlsm"):
            rows = workbook_rows(self.request)
        else:
            self.request.encoding = files.resolve_encoding(path, reading.encoding)
            rows = delimited_rows(self.request, ",")
        self._rows = [row for row in rows if not all(map(is_blank, row.cells))]
        self._names: dict[str, int] = {}
        self._empty: list[Any] = []  # columns with a name and nothing under it
        self._has_header = False

    def numbers(self, wanted: Sequence[str]) -> Any:
        """One column, or one row without a header."""
        self._lay_out(_is_number)
        if not (wanted or self._has_header) and len(self._rows) == 1 and len(self._names) > 2:
            return np.concatenate([self._numbers(name) for name in self._names])
        return self._numbers(self._one_column(wanted, self._numeric_names()))

    def labels(self, wanted: Sequence[str], categories: pd.Index) -> list[Any]:
        known = {str(category): category for category in categories}
        keys = set(map(name_key, known))
        self._lay_out(lambda cell: name_key(_text(cell)) in keys or _is_number(cell))
        first, names = self._rows[0], self._data_names()
        name = self._one_column(
            wanted, [n for n in names if self._cell(first, n) in known] or names
        )
        for row in self._rows:
            if (text := self._cell(row, name)) not in known:
                raise self._error(row, f"{quoted(text)} is not one of {listed(known)}.")
        return [known[self._cell(row, name)] for row in self._rows]

    def successes_and_trials(self, wanted: Sequence[str]) -> pd.DataFrame:
        self._lay_out(_is_number)
        names = self._chosen(wanted) or self._numeric_names()
        if self._has_header and not wanted:
            seconds = [n for n in names if name_key(n) in _TRIALS | _FAILURES][:1]
            rest = [name for name in names if name not in seconds]
            firsts = rest if len(rest) == 1 else [n for n in rest if name_key(n) in _SUCCESSES]
            names = firsts + seconds if len(firsts) == len(seconds) == 1 else []
        if len(names) != 2:
            raise self.request.error(
                "name the successes and then the trials, with --column twice. "
                f"The columns are {listed(self._names)}."
            )
        successes, other = map(self._numbers, names)
        role = "failures" if name_key(names[1]) in _FAILURES else "trials"
        self._note(f"successes in {quoted(names[0])} and {role} in {quoted(names[1])}")
        trials = other + successes * (role == "failures")
        return pd.DataFrame({"successes": successes, "trials": trials}, self._groups(names))

    def counts(self, wanted: Sequence[str]) -> Any:
        """A column for each category, or a column of categories beside one of their counts."""
        self._lay_out(_is_number)
        names = self._chosen(wanted)
        if not wanted:
            if self._empty:
                raise self.request.error(
                    f"the column {quoted(self._empty[0])} is empty. Fill it with 0, or remove it."
                )
            names = [name for name in self._numeric_names() if name_key(name) not in _TOTALS]
            if len(names) == len(self._names) == 2 and name_key(names[1]) in _COUNTS:
                names = names[1:]
        if len(names) == 1:
            self._note(f"a count for each category in {quoted(names[0])}")
            return pd.Series(self._numbers(names[0]), self._groups(names))
        if not names:
            raise self.request.error("no column holds counts.")
        table = np.column_stack([self._numbers(name) for name in names])
        is_guess = not self._has_header and self.request.header_row is None
        if is_guess and min(table.shape) > 1 and np.all(np.diff(table[0]) == 1):
            raise self._error(
                self._rows[0],
                f"this row could name the categories or count them. Set --header-row to "
                f"{self._rows[0].number}, or to 0 if there is no header.",
            )
        self._note(f"counts in {listed(names)}")
        return pd.DataFrame(table, self._groups(names), names if self._has_header else None)

    def _lay_out(self, is_datum: Callable[[Any], bool]) -> None:
        rows, number = self._rows, self.request.header_row
        start = (
            _first_data(rows, is_datum) if number is None else sum(r.number <= number for r in rows)
        )
        if start == len(rows):
            raise self.request.error("there are no observations.")
        header = rows[start - 1] if start else None
        if header and number is None and _size(header) < _size(rows[start]) - 1:
            header = None
        if header and number is None and start > 1 and _could_head(rows[start - 2], header):
            raise self._error(
                header,
                f"{listed(header.cells)} could be the header, or faulty data under the row above. "
                "Correct it, or set --header-row.",
            )
        if start > (header is not None):
            title = quoted(next(cell for cell in rows[0].cells if not is_blank(cell)))
            self.request.notes.append(f"Skipped what stands above the table, from {title} on.")
        self._has_header = header is not None
        self._rows = [row for row in rows[start:] if not self._is_extra(row, header)]
        if not self._rows:
            raise self.request.error("there are no observations.")
        used = {c for row in self._rows for c, cell in enumerate(row.cells) if not is_blank(cell)}
        self._empty = (
            []
            if header is None
            else [
                cell for c, cell in enumerate(header.cells) if c not in used and not is_blank(cell)
            ]
        )
        for column in sorted(used):
            if header and column >= len(header.cells):
                row = next(r for r in self._rows if not all(map(is_blank, r.cells[column:])))
                problem = "it has more fields than the header. Write numbers such as 1234.5."
                raise self._error(row, problem)
            name = _text(header.cells[column]) if header else str(column + 1)
            if name in self._names:
                raise self.request.error(f"two columns are named {quoted(name)}.")
            self._names[name] = column

    def _is_extra(self, row: Row, header: Row | None) -> bool:
        if name_key(_text(row.cells[0])) in _TOTALS:
            self.request.notes.append(f"Skipped the totals in row {row.number:,}.")
            return True
        return header is not None and row.cells == header.cells

    def _cell(self, row: Row, name: str) -> str:
        column = self._names[name]
        return _text(row.cells[column]) if column < len(row.cells) else ""

    def _data_names(self) -> list[str]:
        ids = _IDS | {name_key(self.request.id_column or "")}
        return [name for name in self._names if name_key(name) not in ids] or list(self._names)

    def _numeric_names(self) -> list[str]:
        names = self._data_names()
        return [n for n in names if any(_is_number(self._cell(row, n)) for row in self._rows)]

    def _chosen(self, wanted: Sequence[str]) -> list[str]:
        return [find_column(self.request, name, self._names) for name in wanted]

    def _one_column(self, wanted: Sequence[str], candidates: list[str]) -> str:
        names = self._chosen(wanted) or candidates
        if len(names) != 1:
            raise self.request.error(
                f"choose one of the columns {listed(self._names)} with --column."
            )
        self._note(f"the column {quoted(names[0])}")
        return names[0]

    def _groups(self, taken: Sequence[str]) -> pd.Index | None:
        """The first other column, if it names each row."""
        for name in [name for name in self._names if name not in taken][:1]:
            labels = pd.Index([self._cell(row, name) for row in self._rows])
            if labels.is_unique or len(taken) == 1:
                return labels
        return None

    def _numbers(self, name: str) -> Any:
        values = []
        for row in self._rows:
            text = self._cell(row, name).lower()
            if text not in _TRUTHS and not NUMBER.fullmatch(text):
                problem = (
                    f"holds {quoted(text)}, not a number such as 1234.5" if text else "is empty"
                )
                raise self._error(row, f"the column {quoted(name)} {problem}.")
            values.append(_TRUTHS[text] if text in _TRUTHS else float(text))
        return np.array(values)

    def _note(self, what: str) -> None:
        self.request.notes.append(f"Read {len(self._rows):,} rows: {what}.")

    def _error(self, row: Row, problem: str) -> InputError:
        return self.request.error(problem, row.number, "row")


def _size(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row.cells)


def _could_head(row: Row, below: Row) -> bool:
    is_short = all(len(_text(cell).split()) <= 3 for cell in row.cells)
    return is_short and row.number + 1 == below.number and _size(row) == _size(below)


def _first_data(rows: Sequence[Row], is_datum: Callable[[Any], bool]) -> int:
    """Where the data start. A row with a gap is data, and must not pass for a title."""
    places = [{c for c, cell in enumerate(row.cells) if is_datum(cell)} for row in rows]
    with_data = [i for i, columns in enumerate(places) if columns]
    if not with_data:
        return len(rows)
    [(usual, _)] = Counter(_size(rows[i]) for i in reversed(with_data)).most_common(1)
    [(columns, _)] = Counter(frozenset(places[i]) for i in reversed(with_data)).most_common(1)
    for start in with_data:
        size = _size(rows[start])
        if places[start] & columns and (size >= usual or size == len(places[start])):
            break
    above = start
    while above and _size(rows[above - 1]) < usual and not is_blank(rows[above - 1].cells[0]):
        above -= 1
    return above if above and _size(rows[above - 1]) >= usual else start
