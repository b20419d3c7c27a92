"""Tables whose columns already have types: Parquet, Stata and SPSS."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.errors import CategoricalConversionWarning

from wordurn._core.extras import require_extra
from wordurn._corpus import limits
from wordurn._corpus.readers.cells import with_whole_numbers
from wordurn._corpus.readers.columns import SAMPLE_ROWS
from wordurn._corpus.readers.request import Request
from wordurn._corpus.wording import listed, option

_NO_ANSWER = re.compile(r"(?i)n.t know|refus|no answer|not a[ps][pk]|inapp|missing|^(dk|n/?a)\b")


def stata_frames(request: Request) -> Iterator[pd.DataFrame]:
    quiet = warnings.catch_warnings(action="ignore", category=CategoricalConversionWarning)
    with request.faults("a readable Stata file"), quiet, np.errstate(over="raise"):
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
        if is_old and (code := request.encoding):
            frame = frame.map(lambda c: c.encode("latin-1").decode(code) if type(c) is str else c)
        elif is_old and not all(str(cell).isascii() for cell in frame.to_numpy().flat):
            request.doubt(f"read it as Latin-1; {option('encoding')} overrides that.")
    yield frame.apply(with_whole_numbers)


def spss_frames(request: Request) -> Iterator[pd.DataFrame]:
    require_extra("pyreadstat", "spss", "SPSS files")
    with request.faults("a readable SPSS file"):
        frame = pd.read_spss(request.path, convert_categoricals=False)
        frame = _with_labels(request, frame, pd.read_spss(request.path))
    frame.attrs.clear()
    yield frame.apply(with_whole_numbers)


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
        for code in sorted(labels.keys() - absent):
            if re.match(r"-|9+[6-9]$", f"{code:g}"):
                request.doubt(f"{code:g} in {name!r} is a number, though it has a label.")
    return labelled


def parquet_frames(request: Request, paths: list[Path]) -> Iterator[pd.DataFrame]:
    """One file, or the parts in a folder."""
    import pyarrow as pa
    import pyarrow.dataset as ds

    with request.faults("a readable Parquet file"):
        options: dict[str, Any] = {"format": "parquet"}
        if request.path.is_dir():  # Subfolders such as year=2020 are columns.
            options |= {"partitioning": "hive", "partition_base_dir": request.path.as_posix()}
        data = ds.dataset([path.as_posix() for path in paths], **options)
        groups = [group for part in data.get_fragments() for group in part.row_groups]
        size = sum(max(g.total_byte_size, 8 * g.num_rows * len(data.schema)) for g in groups)
        limits.require_expansion(size, sum(p.stat().st_size for p in paths), str(request.path))
        parts = list(data.get_fragments())
        types = [{field.name: field.type for field in part.physical_schema} for part in parts]
        # What the parts disagree on is read as objects, and typed once all are read.
        mixed = {n for n in set().union(*types) if len({own.get(n) for own in types}) > 1}
        first = {field.name: field.type for field in data.schema}
        for part, own in zip(parts, types, strict=True):
            fields = {n: kind for n, kind in (first | own).items() if n in own or n not in mixed}
            is_retyped = any(first.get(name, kind) != kind for name, kind in own.items())
            schema = pa.schema(
                fields, (part.physical_schema if is_retyped else data.schema).metadata
            )
            batches = part.to_batches(schema=schema, batch_size=SAMPLE_ROWS, use_threads=False)
            for batch in filter(len, batches):
                # By default a column of integers with gaps would be rounded to floats.
                frame = pa.Table.from_batches([batch], schema).to_pandas(integer_object_nulls=True)
                yield frame.astype({name: object for name in mixed if name in frame})
