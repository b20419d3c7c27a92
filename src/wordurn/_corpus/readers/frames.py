"""Tables whose columns already have types: DataFrames, Parquet, Stata and SPSS."""

import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from wordurn._core.extras import require_extra
from wordurn._corpus import limits
from wordurn._corpus.readers.cells import with_ids, with_whole_numbers
from wordurn._corpus.readers.columns import SAMPLE_ROWS, choose_columns
from wordurn._corpus.readers.count_table import COUNT_ROWS, read_counts
from wordurn._corpus.readers.request import Counts, DocumentStream, Record, Request
from wordurn._corpus.readers.tables import join_cells
from wordurn._corpus.wording import listed, option

_PARQUET_BATCH = 64
_NO_ANSWER = re.compile(r"(?i)n.t know|refus|no answer|not a[ps][pk]|inapp|missing|^(dk|n/?a)\b")


def read_frame(request: Request, frame: pd.DataFrame) -> DocumentStream | Counts:
    frame = frame.set_axis([str(name) for name in frame.columns], axis="columns")
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise request.error(f"two columns are named {twice!r}.")
    if counts := _counts(request, frame, [frame]):
        return counts
    choice = choose_columns(request, _sample(frame))
    texts = join_cells(request, zip(*(frame[name] for name in choice.texts), strict=True), choice)
    table = with_ids(request, frame, choice.ids).drop(columns=choice.texts, errors="ignore")
    return DocumentStream(texts, lambda: table, choice.tokenised)


def _sample(frame: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): column.tolist() for name, column in frame.head(SAMPLE_ROWS).items()}


def _counts(request: Request, start: pd.DataFrame, frames: Iterable[pd.DataFrame]) -> Counts | None:
    def records(frame: pd.DataFrame) -> Iterator[Record]:
        names = [str(name) for name in frame.columns]
        labelled = not isinstance(frame.index, pd.RangeIndex) and "" not in names
        for row in frame.itertuples(index=labelled, name=None):
            yield dict(zip(["", *names] if labelled else names, row, strict=True))

    sample = list(records(start.head(COUNT_ROWS)))
    every = (record for frame in frames for record in records(frame))
    return read_counts(request, sample, every, label_words=1)


def read_stata(request: Request) -> DocumentStream | Counts:
    with request.faults("a readable Stata file"), warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.CategoricalConversionWarning)
        frame = pd.read_stata(request.path, convert_categoricals=False)
        try:
            labelled = pd.read_stata(request.path)
        except ValueError:
            request.doubt("two values share a label, so values are read without their labels.")
        else:
            frame = _with_labels(request, frame, labelled)
        # Before Stata 14 a file does not give its encoding, and pandas takes it for Latin-1.
        with request.path.open("rb") as file:
            is_old = not re.search(rb"<release>1(1[89]|2)", file.read(40))
        if is_old and (encoding := request.encoding):
            frame = frame.map(
                lambda c: c.encode("latin-1").decode(encoding) if type(c) is str else c
            )
        elif is_old and not all(str(cell).isascii() for cell in frame.to_numpy().flat):
            request.doubt(f"read it as Latin-1; {option('encoding')} overrides that.")
    return read_frame(request, frame.apply(with_whole_numbers))


def read_spss(request: Request) -> DocumentStream | Counts:
    require_extra("pyreadstat", "spss", "SPSS files")
    with request.faults("a readable SPSS file"):
        frame = pd.read_spss(request.path, convert_categoricals=False)
        frame = _with_labels(request, frame, pd.read_spss(request.path))
    frame.attrs.clear()
    return read_frame(request, frame.apply(with_whole_numbers))


def _with_labels(request: Request, values: pd.DataFrame, labelled: pd.DataFrame) -> pd.DataFrame:
    """Where most values have no label, as in ages up to "80 or older", they are numbers."""
    for name in labelled.select_dtypes("category"):
        pairs = set(zip(values[name].dropna(), labelled[name].dropna(), strict=True))
        labels = {value: label for value, label in pairs if isinstance(label, str)}
        absent = [value for value, label in labels.items() if _NO_ANSWER.search(label)]
        if len(labels) - len(absent) > len(pairs) - len(labels) or len(labels) == len(pairs):
            continue
        labelled[name] = values[name].mask(values[name].isin(absent))
        if absent:
            request.notes.append(f"In {name!r}, {listed(map(labels.get, absent))} is missing.")
        codes = [
            v for v in labels if v not in absent and (v < 0 or re.match(r"9+[6-9]$", f"{v:g}"))
        ]
        if codes:
            request.doubt(f"{codes[0]:g} in {name!r} is a number, though it has a label.")
    return labelled


def read_parquet(request: Request, paths: list[Path] | None = None) -> DocumentStream | Counts:
    """One file, or the parts in a folder. Texts are streamed, and other columns read whole."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    where, paths, kind = str(request.path), paths or [request.path], "a readable Parquet file"
    with request.faults(kind):
        options: dict[str, Any] = {"format": "parquet"}
        if request.path.is_dir():  # Subfolders such as year=2020 are columns.
            options |= {"partitioning": "hive", "partition_base_dir": request.path.as_posix()}
        data = ds.dataset([path.as_posix() for path in paths], **options)
        facts = [part.metadata for part in data.get_fragments()]
        n_rows = sum(part.num_rows for part in facts)
        limits.require_within(n_rows, limits.DOCUMENTS, "documents", where)
        unpacked = sum(
            p.row_group(i).total_byte_size for p in facts for i in range(p.num_row_groups)
        )
        cells = 8 * n_rows * len(data.schema)
        limits.require_expansion(max(unpacked, cells), sum(p.stat().st_size for p in paths), where)
        if not n_rows:
            raise request.error("the table has no rows.")
        schemas = [data.schema, *(part.physical_schema for part in data.get_fragments())]
        data = data.replace_schema(pa.unify_schemas(schemas, promote_options="permissive"))
        start = _to_frame(data.head(SAMPLE_ROWS))
        if counts := _counts(request, start, map(_to_frame, data.to_batches(use_threads=False))):
            return counts
        choice = choose_columns(request, _sample(start))
        skipped = set(choice.texts) - {choice.ids}
        others = [name for name in data.schema.names if name not in skipped]
        frame = _to_frame(data.to_table(others)).rename(columns=str)
    if len(paths) > 1 and frame.index.has_duplicates:  # Each part numbers its own rows.
        frame = frame.reset_index(drop=not frame.index.name)
    table = with_ids(request, frame, choice.ids) if others else None

    def rows() -> Iterator[tuple[Any, ...]]:
        with request.faults(kind):
            for batch in data.to_batches(
                choice.texts, batch_size=_PARQUET_BATCH, use_threads=False
            ):
                yield from zip(*(batch[name].to_pylist() for name in choice.texts), strict=True)

    return DocumentStream(join_cells(request, rows(), choice), lambda: table, choice.tokenised)


def _to_frame(table: Any) -> pd.DataFrame:
    """By default a column of integers with gaps would be rounded to floats."""
    frame: pd.DataFrame = table.to_pandas(integer_object_nulls=True)
    return frame
