"""What the readers are asked, and what they answer."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from wordurn._core.errors import InputError, warn
from wordurn._core.files import PathLike
from wordurn._corpus import limits
from wordurn._corpus.counts import Vocabulary
from wordurn._corpus.extraction.isolation import isolated
from wordurn._corpus.readers import files
from wordurn._corpus.tokens import Tokens
from wordurn._corpus.wording import option

type Record = Mapping[str, Any]
# A table's cells have no types, or those of one table, or those of several parts that may differ.
type Origin = Literal["cells", "table", "parts"]

PROSE = ("title", "abstract", "body")


class NoRowsError(InputError):
    """A table without rows, which is no fault in one part among others."""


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
    date_format: str | None = None
    document_pattern: str | None = None
    record_path: str | None = None
    metadata_columns: Sequence[str] | None = None
    memory_map: bool = False
    format: str | None = None
    wants_text: bool = False  # whether an option was given that only raw text can take
    joins: bool = False  # whether a table of metadata is to be joined
    metadata_path: Path | None = None  # no document, even if it lies among them
    has_ids: bool = False  # whether the source named its documents
    holds_text: bool = False  # whether its layout shows that it is no table of counts
    is_prose: bool = False  # whether a reader named the fields, so that PROSE is the text
    notes: list[str] = field(default_factory=list)  # A fit keeps them: no path, and nobody's text.
    doubts: list[str] | None = None  # A folder gathers them, and warns once for many files.

    def error(self, problem: str, line: int | None = None, unit: str = "line") -> InputError:
        place = "" if line is None else f", {unit} {line:,}"
        return InputError(f"{self.path}{place}: {problem}")

    def no_rows(self, problem: str) -> NoRowsError:
        return NoRowsError(f"{self.path}: {problem}")

    def doubt(self, message: str) -> None:
        """Tell the user of a guess that could be wrong."""
        if self.doubts is None:
            warn(f"{self.path}: {message}")
        else:
            self.doubts.append(message)

    @contextmanager
    def _open(self) -> Iterator[io.TextIOWrapper]:
        """Text in which every kind of line end is a line feed."""
        if self.encoding is None:
            with files.open_bytes(self.path) as file:
                found = files.find_encoding(file.read(files.SAMPLE_BYTES + 1), self.path)
            self.encoding = "utf-8" if found in ("ascii", "utf-8-sig") else found
            if self.encoding != "utf-8":
                self.doubt(f"it is not UTF-8. Read it as {found}; {option('encoding')} overrides.")
        with files.open_bytes(self.path) as file, io.TextIOWrapper(file, self.encoding) as text:
            try:
                yield text
            except UnicodeError as error:
                problem = f"it is not {self.encoding} throughout ({error.args[-1]})."
                raise self.error(f"{problem} Set {option('encoding')}.") from None

    def text(self) -> str:
        with self._open() as text:
            pieces = [*islice(iter(partial(text.read, 1000), ""), limits.FILE_CHARACTERS // 1000)]
            if text.read(1):
                raise self.error(f"it is past the limit of {limits.FILE_CHARACTERS:,} characters.")
        return "".join(pieces).removeprefix("\ufeff")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line, with its number and its line feed."""
        limit = limits.DOCUMENT_CHARACTERS
        with self._open() as text:
            for number, line in enumerate(iter(partial(text.readline, limit + 1), ""), 1):
                if len(line) > limit:
                    raise self.error(f"it is past the limit of {limit:,} characters.", number)
                yield number, line.removeprefix("\ufeff")

    def head(self) -> list[str]:
        """The first lines. The last is dropped if cut, unless it is the only one."""
        with self._open() as text:
            lines = io.StringIO(text.read(1 << 20).removeprefix("\ufeff")).readlines()
            return lines[:-1] if text.read(1) and len(lines) > 1 else lines

    def extract[T](self, kind: str, parse: Callable[..., T], *arguments: Any) -> T:
        """What a parser makes of the file, within the time and memory that its size allows."""
        with self.faults(kind):
            return isolated(parse, *arguments, size=self.path.stat().st_size, where=self.path)

    @contextmanager
    def faults(self, kind: str) -> Iterator[None]:
        """Given a damaged file, a library can raise almost anything. One in Rust can panic.

        A warning that the user has made an error says nothing about the file.
        """
        try:
            yield
        except (InputError, Warning, MemoryError):
            raise
        except BaseException as error:
            if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
                raise
            raise self.error(f"this is not {kind} ({error!s:.200}). Is it damaged?") from None


class Row(NamedTuple):
    number: int  # in the file, from 1
    cells: list[Any]


class RawTable(NamedTuple):
    """Metadata before its columns are typed and its ids are checked."""

    cells: pd.DataFrame
    id_name: str | None
    origin: Origin


class DocumentStream(NamedTuple):
    """A stream of texts or token lists. Call `table` once the stream is spent."""

    items: Iterable[Any]
    table: Callable[[], pd.DataFrame | None] = lambda: None
    tokenised: bool = False
    raw_table: Callable[[], RawTable] | None = None  # for a part of a larger table


class Counts(NamedTuple):
    tokens: Tokens
    table: Callable[[], pd.DataFrame | None] = lambda: None
