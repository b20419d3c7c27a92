"""Tables of observations for conjugate models, as people save them."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wordurn._cli.options import Reading
from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._corpus.readers import formats
from wordurn._corpus.readers.cells import is_blank, is_datum, typed_column
from wordurn._corpus.readers.columns import find_column, name_key
from wordurn._corpus.readers.delimited import delimited_rows
from wordurn._corpus.readers.grid import TOTALS, read_grid
from wordurn._corpus.readers.request import Request
from wordurn._corpus.readers.workbook import workbook_rows
from wordurn._corpus.wording import listed, quoted

_HEEDED = ("encoding", "separator", "sheet", "header_row", "id_column")
_IDS = {"", "id", "index", "row", "group", "unnamed0"}
_COUNTS = {"count", "counts", "frequency", "freq", "n"}
_SUCCESSES = {"successes", "success", "heads", "y", "k", "x"}
_TRIALS = {"trials", "n", "total", "attempts"}
_FAILURES = {"failures", "tails"}


class Observations:
    """Each reading method takes its columns from the table, and notes what it took."""

    def __init__(self, path: Path, reading: Reading) -> None:
        for field in fields(reading):
            is_set = getattr(reading, field.name) not in (field.default, [])
            if is_set and field.name not in _HEEDED:
                flag = "--" + field.name.replace("_", "-")
                raise InputError(f"{flag} is for documents, and this model reads a table.")
        path = path.expanduser()
        self.request = Request(path, **{name: getattr(reading, name) for name in _HEEDED})
        is_workbook = formats.by_bytes(path) == "excel"
        self._rows = (workbook_rows if is_workbook else delimited_rows)(self.request)

    def numbers(self, wanted: Sequence[str]) -> Floats:
        """One column, or one row without a header."""
        self._read(is_datum)
        if not (wanted or self._header) and len(self._lines) == 1 and len(self._columns) > 2:
            return np.concatenate([self._numbers(name) for name in self._columns])
        return self._numbers(self._one_column(wanted, self._numeric_names()))

    def labels(self, wanted: Sequence[str], categories: pd.Index) -> list[Any]:
        known = {str(category): category for category in categories}
        keys = set(map(name_key, known))
        self._read(lambda cell: name_key(cell) in keys or is_datum(cell))
        names = self._data_names()
        name = self._one_column(wanted, [n for n in names if self._columns[n][0] in known] or names)
        for line, text in zip(self._lines, self._columns[name], strict=True):
            if text not in known:
                raise self._error(line, f"{quoted(text)} is not one of {listed(known)}.")
        return [known[text] for text in self._columns[name]]

    def successes_and_trials(self, wanted: Sequence[str]) -> pd.DataFrame:
        self._read(is_datum)
        names = self._chosen(wanted) or self._numeric_names()
        if self._header and not wanted:
            seconds = [n for n in names if name_key(n) in _TRIALS | _FAILURES][:1]
            rest = [name for name in names if name not in seconds]
            firsts = rest if len(rest) == 1 else [n for n in rest if name_key(n) in _SUCCESSES]
            names = firsts + seconds if len(firsts) == len(seconds) == 1 else []
        if len(names) != 2:
            raise self.request.error(
                "name the successes and then the trials, with --column twice. "
                f"The columns are {listed(self._columns)}."
            )
        successes, other = map(self._numbers, names)
        role = "failures" if name_key(names[1]) in _FAILURES else "trials"
        self._note(f"successes in {quoted(names[0])} and {role} in {quoted(names[1])}")
        trials = other + successes if role == "failures" else other
        return pd.DataFrame({"successes": successes, "trials": trials}, self._groups(names))

    def counts_and_exposure(self, wanted: Sequence[str]) -> dict[str, Floats]:
        self._read(is_datum)
        counts, exposure = self._chosen(wanted)
        self._note(f"counts in {quoted(counts)} and exposure in {quoted(exposure)}")
        return {"counts": self._numbers(counts), "exposure": self._numbers(exposure)}

    def counts(self, wanted: Sequence[str]) -> "pd.DataFrame | pd.Series[float]":
        """A column for each category, or a column of categories beside one of their counts."""
        self._read(is_datum)
        names = self._chosen(wanted)
        if not wanted:
            if self._empty:
                raise self.request.error(
                    f"the column {quoted(self._empty[0])} is empty. Fill it with 0, or remove it."
                )
            names = [name for name in self._numeric_names() if name_key(name) not in TOTALS]
            if len(names) == len(self._columns) == 2 and name_key(names[1]) in _COUNTS:
                names = names[1:]
        if len(names) == 1:
            self._note(f"a count for each category in {quoted(names[0])}")
            return pd.Series(self._numbers(names[0]), self._groups(names))
        if not names:
            raise self.request.error("no column holds counts.")
        table = np.column_stack([self._numbers(name) for name in names])
        is_guess = not self._header and self.request.header_row is None
        if is_guess and min(table.shape) > 1 and np.all(np.diff(table[0]) == 1):
            raise self._error(
                self._lines[0],
                f"this row could name the categories or count them. Set --header-row to "
                f"{self._lines[0]}, or to 0 if there is no header.",
            )
        self._note(f"counts in {listed(names)}")
        return pd.DataFrame(table, self._groups(names), names if self._header else None)

    def _read(self, is_datum: Callable[[object], bool]) -> None:
        rows = (row for row in self._rows if not all(map(is_blank, row.cells)))
        self._header, numbered = read_grid(self.request, rows, is_datum)
        records = dict(numbered)
        if not records:
            raise self.request.error("there are no observations.")
        self._lines = list(records)
        columns = {
            name: ["" if r.get(name) is None else str(r[name]).strip() for r in records.values()]
            for name in dict.fromkeys(name for record in records.values() for name in record)
        }
        self._empty = [name for name, texts in columns.items() if not any(texts)]
        self._columns = {name: texts for name, texts in columns.items() if any(texts)}
        if twice := next((name for name in columns if " (column " in name), None):
            raise self.request.error(
                f"two columns are named {quoted(twice.partition(' (col')[0])}."
            )
        for line, label in zip(self._lines, next(iter(self._columns.values())), strict=True):
            if name_key(label) in TOTALS:
                problem = f"{quoted(label)} does not sum the rows above it. Remove or rename it."
                raise self._error(line, problem)

    def _data_names(self) -> list[str]:
        ids = _IDS | {name_key(self.request.id_column or "")}
        return [name for name in self._columns if name_key(name) not in ids] or list(self._columns)

    def _numeric_names(self) -> list[str]:
        names = self._data_names()
        return [n for n in names if any(map(is_datum, self._columns[n]))]

    def _chosen(self, wanted: Sequence[str]) -> list[str]:
        return [find_column(self.request, name, self._columns) for name in wanted]

    def _one_column(self, wanted: Sequence[str], candidates: list[str]) -> str:
        names = self._chosen(wanted) or candidates
        if len(names) != 1:
            raise self.request.error(
                f"choose one of the columns {listed(self._columns)} with --column."
            )
        self._note(f"the column {quoted(names[0])}")
        return names[0]

    def _groups(self, taken: Sequence[str]) -> pd.Index | None:
        """The first other column, if it names each row."""
        for name in [name for name in self._columns if name not in taken][:1]:
            labels = pd.Index(self._columns[name])
            if labels.is_unique or len(taken) == 1:
                return labels
        return None

    def _numbers(self, name: str) -> Floats:
        texts, reasons = self._columns[name], list[str]()
        column = typed_column(replace(self.request, doubts=reasons), name, texts)
        is_numeric = column.dtype.kind in "biuf"
        missing = column.isna() if is_numeric else pd.to_numeric(column, errors="coerce").isna()
        if missing.any() or not is_numeric:
            text = texts[first := int(missing.argmax())]
            problem = f"holds {quoted(text)}, not a number such as 1234.5" if text else "is empty"
            raise self._error(self._lines[first], f"the column {quoted(name)} {problem}.")
        for reason in reasons:
            self.request.doubt(reason)
        return column.to_numpy(np.float64)

    def _note(self, what: str) -> None:
        self.request.notes.append(f"Read {len(self._lines):,} rows: {what}.")

    def _error(self, line: int, problem: str) -> InputError:
        return self.request.error(problem, line, "row")
