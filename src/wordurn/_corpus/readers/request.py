"""What the readers are asked, and what they answer."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from wordurn._core.errors import InputError, warn
from wordurn._core.files import PathLike
from wordurn._corpus.counts import Vocabulary
from wordurn._corpus.extraction.isolation import isolated
from wordurn._corpus.readers import files
from wordurn._corpus.tokens import Tokens

type Record = Mapping[str, Any]

PROSE = ("title", "abstract", "body")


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
    is_prose: bool = False  # whether a reader named the fields, so that PROSE is the text
    notes: list[str] = field(default_factory=list)  # A fit keeps them: no path, and nobody's text.
    doubts: list[str] | None = None  # A folder gathers them, and warns once for many files.

    def error(self, problem: str, line: int | None = None, unit: str = "line") -> InputError:
        place = "" if line is None else f", {unit} {line:,}"
        return InputError(f"{self.path}{place}: {problem}")

    def doubt(self, message: str) -> None:
        """Tell the user of a guess that could be wrong."""
        if self.doubts is None:
            warn(f"{self.path}: {message}")
        else:
            self.doubts.append(message)

    def settle_encoding(self) -> str:
        self.encoding = files.resolve_encoding(self.path, self.encoding, self.doubt)
        return self.encoding

    def text(self) -> str:
        return files.read_text(self.path, self.settle_encoding())

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(files.read_lines(self.path, self.settle_encoding()), 1)

    def head(self) -> list[str]:
        return files.first_lines(self.path, self.settle_encoding())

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
            raise self.error(
                f"this is not {kind} ({error!s:.200}). It may be damaged or locked."
            ) from None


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
