"""What the readers are asked, and what they answer."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from wordurn._core.errors import InputError, warn
from wordurn._core.files import PathLike
from wordurn._corpus.counts import Vocabulary
from wordurn._corpus.tokens import Tokens

type Record = Mapping[str, Any]


@dataclass
class Request:
    path: Path
    text_column: str | Sequence[str] | None = None
    id_column: str | None = None
    vocabulary: PathLike | Vocabulary = None
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    memory_map: bool = False
    notes: list[str] = field(default_factory=list)

    def error(self, problem: str, line: int | None = None, unit: str = "line") -> InputError:
        place = "" if line is None else f", {unit} {line:,}"
        return InputError(f"{self.path}{place}: {problem}")

    def doubt(self, message: str) -> None:
        """Tell the user of a guess that could be wrong."""
        warn(f"{self.path}: {message}")


class Row(NamedTuple):
    number: int  # in the file, from 1
    cells: list[Any]


class DocumentStream(NamedTuple):
    """A stream of texts or token lists. Call `table` once the stream is spent."""

    items: Iterable[Any]
    table: Callable[[], pd.DataFrame | None] = lambda: None
    tokenised: bool = False


class Counts(NamedTuple):
    tokens: Tokens
    table: pd.DataFrame | None = None


def option(name: str) -> str:
    """An option as both Python and the command spell it."""
    return f"{name} (--{name.replace('_', '-')})"


def quoted(value: object) -> str:
    text = str(value).strip()
    return repr(text if len(text) <= 40 else text[:40] + "...")


def listed(values: Iterable[object]) -> str:
    items = list(values)
    more = f" and {len(items) - 12:,} more" if len(items) > 12 else ""
    return ", ".join(map(quoted, items[:12])) + more
