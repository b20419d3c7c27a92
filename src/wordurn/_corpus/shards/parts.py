"""What a worker does to one part of a source: a file, or a partition of a Dask DataFrame."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._corpus.corpus import AS_GIVEN
from wordurn._corpus.pipeline import Pipeline
from wordurn._corpus.preprocessing import GIVEN, Preprocessing
from wordurn._corpus.readers import folders, frames
from wordurn._corpus.readers.dispatch import open_source
from wordurn._corpus.readers.request import Counts, DocumentStream, NoRowsError, Origin, Request
from wordurn._corpus.readers.tables import read_frames
from wordurn._corpus.shards.corpus import Shard, histogram
from wordurn._corpus.tokens import Census, Tokens, number_tokens, renumber, select_documents

INDEX = "(index)"  # The column for an index that has no name.


class PartFile(NamedTuple):
    path: Path
    folder: Path  # The source, whose subfolders such as year=2020 are columns of Parquet files.
    format: str


type SourcePart = PartFile | pd.DataFrame


class PartFacts(NamedTuple):
    n_documents: int
    digest: str
    id_name: str | None  # The column that may hold the ids.
    index_name: str | None  # The column that holds the part's index.
    origin: Origin
    separator: str | None
    types: dict[str, Any]  # Of the metadata as it was read.
    notes: list[str]
    doubts: list[str]
    cleaned: Counter[str]
    changed: tuple[str, ...] = ()  # The columns whose shared examples its own values retype.


class RawPart(NamedTuple):
    """With a vocabulary of its own, and nothing dropped."""

    tokens: Tokens
    metadata: pd.DataFrame
    facts: PartFacts


@dataclass(frozen=True)
class PartReader:
    options: Mapping[str, Any]  # Those of `open_source`.

    def _open(self, part: SourcePart) -> tuple[Request, DocumentStream] | None:
        """Nothing for a part without rows, as Spark and Dask write them."""
        options: dict[str, Any] = {**self.options, "doubts": []}
        try:
            if isinstance(part, pd.DataFrame):
                request, content = open_source(part, **options)
            else:
                folders.refuse_blank(part.path)
                if part.format == "parquet":
                    request = Request(part.folder, **options)
                    batches = frames.parquet_frames(request, [part.path])
                    content = read_frames(request, batches, "parts")
                else:
                    request, content = open_source(part.path, part.format, **options)
        except NoRowsError:
            return None
        except InputError as error:
            raise _placed(error, part) from None
        if isinstance(content, Counts):
            raise request.error("it holds counts, and shards are made of texts or lists of tokens.")
        return request, content

    def rules(self, part: SourcePart, pipeline: Pipeline) -> Preprocessing | None:
        """The first part with documents decides for all."""
        if (opened := self._open(part)) is None:
            return None
        if not opened[1].tokenised:
            return pipeline.learn_rules(iter(pipeline.rules.checked(opened[1].items)))[0]
        if pipeline.phrases is not None or pipeline.rules.tokenizer is not None:
            raise opened[0].error("tokenizer and phrases need raw text, but this holds tokens.")
        return AS_GIVEN

    def tokenise(self, part: SourcePart, rules: Preprocessing) -> RawPart | None:
        if (opened := self._open(part)) is None:
            return None
        (request, content), cleaner = opened, rules.cleaner()
        if content.tokenised != (rules.rules == GIVEN):
            raise _placed(request.error("some parts hold texts, and others tokens."), part)
        try:
            if content.tokenised:
                tokens = number_tokens(content.items)
            else:
                tokens = rules.tokenise(map(cleaner, rules.checked(content.items)))
        except InputError as error:
            raise _placed(error, part) from None
        assert content.raw_table is not None
        (table, id_name, origin), index_name = content.raw_table(), None
        if isinstance(part, pd.DataFrame) or not isinstance(table.index, pd.RangeIndex):
            index_name = INDEX if table.index.name in (None, *table) else str(table.index.name)
            table.insert(0, index_name, table.index.to_flat_index().array)
        if isinstance(part, pd.DataFrame):  # Dask has its own kind of string.
            table = table.astype(dict.fromkeys(table.select_dtypes("string"), "str"))
        elif origin == "cells" and part.path != part.folder:
            name = folders.name_within(Request(part.folder), part.path)
            table.insert(0, "file", table.pop("file") if "file" in table else name)
        facts = PartFacts(
            n_documents=len(table),
            digest=_digest(tokens.terms, tokens.offsets, json.dumps(tokens.vocabulary).encode()),
            id_name=id_name,
            index_name=index_name,
            origin=origin,
            separator=request.separator,
            types={str(name): column.dtype for name, column in table.items()},
            notes=request.notes,
            doubts=request.doubts or [],
            cleaned=Counter(cleaner.changes),
        )
        return RawPart(tokens._replace(sentences=None), table.reset_index(drop=True), facts)

    def texts(self, part: SourcePart, rules: Preprocessing, positions: Array) -> list[str]:
        """They are read again, since which are wanted is known only once all are counted."""
        opened = self._open(part)
        assert opened is not None
        wanted = np.isin(np.arange(positions[-1] + 1), positions)
        return list(rules.checked(compress(opened[1].items, wanted)))


def _placed(error: InputError, part: SourcePart) -> InputError:
    if isinstance(part, pd.DataFrame) or str(part.path) in str(error):
        return error
    return InputError(f"{part.path}: {str(error).removeprefix(f'{part.folder}: ')}")


def _digest(*buffers: Any) -> str:
    digest = hashlib.sha256()
    for buffer in buffers:
        digest.update(buffer)
    return digest.hexdigest()


def facts_of(raw: RawPart | None) -> PartFacts | None:
    return raw and raw.facts


def census_of(raw: RawPart) -> Census:
    tokens = raw.tokens
    return Census.of(tokens.vocabulary, tokens.totals(), tokens.documents(), tokens.n_filled())


def joined_censuses(*parts: Census) -> Census:
    """Terms stay in the order of their first appearance."""
    numbers: dict[str, int] = {}
    places = [numbers.setdefault(term, len(numbers)) for part in parts for term in part.vocabulary]
    totals, documents = (
        np.bincount(np.array(places, int), np.concatenate(counts), len(numbers)).astype(np.int64)
        for counts in zip(*((part.totals(), part.documents()) for part in parts), strict=True)
    )
    return Census.of(tuple(numbers), totals, documents, sum(part.n_filled() for part in parts))


def id_hashes(raw: RawPart, name: str) -> Array | None:
    ids = raw.metadata[name]
    return None if ids.hasnans else pd.util.hash_pandas_object(ids, index=False).to_numpy()


def are_unique(*hashes: Array | None) -> bool:
    known = [part for part in hashes if part is not None]
    return len(known) == len(hashes) and bool(np.diff(np.sort(np.concatenate(known))).all())


@dataclass(frozen=True)
class Agreement:
    """What all parts share, once each has been counted."""

    numbers: dict[str, int]  # Of the terms that are kept.
    dropped: list[str]  # Columns that are neither the ids nor metadata.
    id_name: str | None

    def shard(self, raw: RawPart | None, digest: str, first_document: int) -> Shard:
        """Compiled code trusts a shard that is read again to be the same."""
        if raw is None or raw.facts.digest != digest:
            raise InputError("A part of the corpus has changed since it was first read.")
        numbers = np.array([self.numbers.get(term, -1) for term in raw.tokens.vocabulary], np.int32)
        terms, offsets, *_ = renumber(raw.tokens, numbers, (), in_place=False)
        table = raw.metadata.drop(columns=self.dropped)
        if self.id_name is None:
            ids: pd.Index = pd.RangeIndex(first_document, first_document + len(table))
        else:
            ids = pd.Index(table.pop(self.id_name).array)
        return Shard(terms.copy(), offsets, table.set_axis(ids.rename("document")))


def measure(shard: Shard) -> tuple[int, str, Array]:
    """Its tokens, their digest, and the histogram of its documents' lengths."""
    digest = _digest(shard.terms, shard.offsets)
    return len(shard.terms), digest, histogram(np.diff(shard.offsets))


def select(shard: Shard, positions: Array) -> tuple[Shard, Array]:
    """Some documents, and the places of their tokens in the shard."""
    terms, offsets = select_documents(shard.terms, shard.offsets, positions)
    shifts = np.repeat(shard.offsets[positions] - offsets[:-1], np.diff(offsets))
    return Shard(terms, offsets, shard.metadata.iloc[positions]), np.arange(len(terms)) + shifts
