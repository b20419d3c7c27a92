"""Arguments and groups of options that commands share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from wordurn._cli.output import note
from wordurn._core.errors import InputError

if TYPE_CHECKING:
    from wordurn._corpus.corpus import Corpus
    from wordurn._corpus.matching import Matched
    from wordurn._topics.fit import Fit

InputPath = Annotated[Path, Argument(metavar="INPUT", help="A file or a folder of documents.")]
FitPath = Annotated[Path, Argument(metavar="FIT", help="A fit saved by `wordurn fit`.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Prob = Annotated[float, Option(help="The mass of each credible interval.")]
Mcse = Annotated[bool, Option("--mcse", help="Add each estimate's Monte Carlo standard error.")]
Seed = Annotated[
    int | None, Option("--random-seed", "--seed", help="Gives the same result every time.")
]
Cores = Annotated[int | None, Option(help="Cores to use. By default, all.")]
Progressbar = Annotated[bool, Option(help="Show progress on standard error.")]
Cluster = Annotated[
    str | None,
    Option(metavar="COLUMN", help="What alike documents share, such as their author, or none."),
]
Population = Annotated[
    bool,
    Option("--population/--no-population", help="Take the documents as a sample, and not as all."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
]
Shards = Annotated[
    Path | None,
    Option(
        "--documents", metavar="INPUT", help="The parts of a sharded fit, for --scheduler to read."
    ),
]


@dataclass(frozen=True)
class FileOptions:
    """Where the documents are in a file."""

    format: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="lines, text, csv, tsv, excel, json, jsonl, parquet, stata, spss, nexis, factiva, "
            "proquest, captions, mail, ris, bibtex, pubmed, wos, mallet, ldac, uci, mm or "
            "svmlight. By default, the file's name and start decide.",
        ),
    ] = None
    text_column: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="The column of texts. Repeat to join several."),
    ] = None
    id_column: Annotated[str | None, Option(metavar="NAME", help="The column of ids.")] = None
    vocabulary: Annotated[
        Path | None, Option(metavar="FILE", help="The terms of a count file, one a line.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Such as cp1252. By default it is detected.")
    ] = None
    separator: Annotated[
        str | None, Option(metavar="CHARACTER", help="What separates the columns of a table.")
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None
    header_row: Annotated[
        int | None, Option(metavar="N", help="The row, from 1, that names the columns; 0 for none.")
    ] = None
    date_format: Annotated[
        str | None, Option(metavar="CODES", help="How unclear dates are spelled, as in %d/%m/%y.")
    ] = None
    document_pattern: Annotated[
        str | None,
        Option(
            metavar="REGEX",
            help="What starts each document of a text file. Named groups become metadata.",
        ),
    ] = None
    record_path: Annotated[
        str | None, Option(metavar="PATH", help="Where JSON has its records, as in message.items.")
    ] = None
    metadata_columns: Annotated[
        str | None,
        Option(metavar="NAMES", help="In wide counts, the numbers that are no terms, or none."),
    ] = None

    def read_like(self, path: Path, training: "Corpus") -> "Matched":
        """New documents, treated as those of `training` were."""
        from wordurn._corpus.readers import read_matched

        return read_matched(path, training, **self._source_options())

    def _source_options(self) -> dict[str, Any]:
        options = {field.name: getattr(self, field.name) for field in fields(FileOptions)}
        if (names := self.metadata_columns) is not None:
            options["metadata_columns"] = [] if names.lower() == "none" else names.split(",")
        return options


@dataclass(frozen=True)
class Reading(FileOptions):
    """Where the documents are, and how they become tokens."""

    metadata: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="A table of more columns, joined by id, file name or a column."
        ),
    ] = None
    name_pattern: Annotated[
        str | None,
        Option(metavar="PATTERN", help="Take metadata from file names, as with '{year}_{party}'."),
    ] = None
    stop_words: Annotated[
        str,
        Option(
            metavar="WHICH", help="auto, none, languages such as de or en,fr, or a file of words."
        ),
    ] = "auto"
    extra_stop_words: Annotated[
        str | None, Option(metavar="WORDS", help="More to drop: a file, or words between commas.")
    ] = None
    phrases: Annotated[
        str | None,
        Option(metavar="WHICH", help="auto, a file with one a line, or phrases between commas."),
    ] = None
    base_forms: Annotated[
        str | None, Option(metavar="KIND", help="Merge the forms of each word: lemmas or stems.")
    ] = None
    drop_duplicates: Annotated[
        bool, Option("--drop-duplicates", help="Drop exact and near copies of earlier documents.")
    ] = False
    drop_boilerplate: Annotated[
        bool, Option("--drop-boilerplate", help="Take out the passages that many documents repeat.")
    ] = False
    split: Annotated[
        str | None,
        Option(metavar="HOW", help="Split documents: paragraphs, or the most words in a chunk."),
    ] = None
    min_df: Annotated[
        str | None,
        Option(
            metavar="N",
            help="Drop terms in fewer documents: a number, or a share such as 0.01. "
            "By default 2, for raw text of 50 documents or more.",
        ),
    ] = None
    max_df: Annotated[
        str | None, Option(metavar="N", help="Drop terms in more documents: a number or a share.")
    ] = None
    max_terms: Annotated[int | None, Option(help="Keep only the commonest terms.")] = None
    min_length: Annotated[int | None, Option(help="Drop shorter words. By default 2.")] = None
    lowercase: Annotated[bool, Option(help="Lower the case of words.")] = True
    keep_texts: Annotated[
        bool | None,
        Option(
            "--keep-texts/--no-keep-texts",
            help="Keep the texts, for reports. By default, up to 100 million characters.",
        ),
    ] = None
    memory_map: Annotated[
        bool, Option("--memory-map", help="Hold the tokens in a temporary file.")
    ] = False

    def read(self, path: Path, client: Any = None) -> Any:
        """Read the corpus, and say on standard error what it holds and what was dropped."""
        from wordurn._corpus.readers import read_corpus

        stop_words: str | list[str] | None = self.stop_words
        if self.stop_words.lower() == "none":
            stop_words = None
        elif _names_file(self.stop_words):
            stop_words = _words(self.stop_words)
        corpus = read_corpus(
            path,
            **self._source_options(),
            metadata=self.metadata,
            name_pattern=self.name_pattern,
            base_forms=self.base_forms,
            drop_duplicates=self.drop_duplicates,
            drop_boilerplate=self.drop_boilerplate,
            split=int(self.split) if self.split and self.split.isdecimal() else self.split,
            stop_words=stop_words,
            extra_stop_words=_words(self.extra_stop_words or ""),
            phrases=self.phrases if self.phrases in (None, "auto") else _listed(str(self.phrases)),
            min_df=_number_or_share("--min-df", self.min_df),
            max_df=_number_or_share("--max-df", self.max_df),
            max_terms=self.max_terms,
            min_length=self.min_length,
            lowercase=self.lowercase,
            keep_texts=self.keep_texts,
            memory_map=self.memory_map,
            client=client,
        )
        note(corpus)
        return corpus


@dataclass(frozen=True)
class Sampling:
    """How to start, and how long to sample."""

    draws: Annotated[int, Option(help="Draws to keep from each chain.")] = 100
    tune: Annotated[
        int | None, Option(help="Sweeps to discard first. By default, until a chain settles.")
    ] = None
    thin: Annotated[
        int | None, Option(help="Sweeps between draws: 2 after a search, and otherwise 5.")
    ] = None
    chains: Annotated[int, Option(help="Independent chains.")] = 8
    init: Annotated[
        str, Option(metavar="NAME", help="How chains start: auto, search or random.")
    ] = "auto"
    search_effort: Annotated[int, Option(help="Search about so many times as long.")] = 1
    cores: Cores = None
    random_seed: Seed = None
    progressbar: Progressbar = True

    def keywords(self) -> dict[str, Any]:
        """The arguments of `LDA.sample` that these options stand for."""
        return asdict(self)


@contextmanager
def connect(scheduler: str | None) -> Iterator[Any]:
    """A Dask client, or None without an address."""
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'wordurn[dask]'.") from None
    try:
        client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}.") from None
    with client:
        yield client


@contextmanager
def opened_fit(path: Path, documents: Path | None, scheduler: str | None) -> Iterator["Fit"]:
    """A saved fit, with its documents on a cluster if it was made from shards."""
    from wordurn._corpus.shards.reading import read_again
    from wordurn._models.lda.sharded.fit import with_shards
    from wordurn._models.loading import load

    if (documents is None) != (scheduler is None):
        raise InputError("--documents and --scheduler go together.")
    fit = load(path)
    if documents is not None and not fit._fitted.corpus._whole:
        raise InputError(f"{path} holds its documents, so leave out --documents and --scheduler.")
    with connect(scheduler) as client:
        if client is not None:
            fit = with_shards(fit._fitted, read_again(documents, client, fit._fitted.corpus))
        yield fit


def _names_file(value: str) -> bool:
    return os.path.isfile(value) or "/" in value or value.lower().endswith((".txt", ".csv"))


def _listed(value: str) -> list[str]:
    """The items of a file or of the option itself, between commas or on lines of their own."""
    from wordurn._corpus.readers.request import Request

    lines = Request(Path(value)).text().splitlines() if _names_file(value) else [value]
    items = (item.strip() for line in lines if not line.startswith("#") for item in line.split(","))
    return [item for item in items if item]


def _words(value: str) -> list[str]:
    """Where most items are one word, "New York" is one item. Otherwise spaces part the words."""
    items = _listed(value)
    if 2 * sum(len(item.split()) == 1 for item in items) >= len(items):
        return [
            part for item in items for part in ([item] if item.count(" ") < 3 else item.split())
        ]
    return [word for item in items for word in item.split()]


def _number_or_share(flag: str, value: str | None) -> float | None:
    if value is None:
        return None
    try:
        return int(value) if value.isdecimal() else float(value)
    except ValueError:
        raise InputError(f"{flag} takes a number such as 5 or 0.5, not {value!r}.") from None


def read_cluster(text: str | None) -> str | Literal[False] | None:
    return False if text == "none" else text


def read_bins(value: str | None) -> int | list[float] | str | None:
    if value is None or value.isalpha():
        return value and value.lower()
    try:
        numbers = [int(part) if part.isdecimal() else float(part) for part in value.split(",")]
    except ValueError:
        raise InputError(f"--bins takes a count, edges or a period, not {value!r}.") from None
    return int(value) if value.isdecimal() else numbers
