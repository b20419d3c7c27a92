"""The client's side of reading: it sees each part's facts, the vocabulary and a sample."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError, warn
from wordurn._core.parallel import Cluster, is_dask_frame
from wordurn._core.plain import to_plain
from wordurn._core.seeds import stream
from wordurn._corpus import limits
from wordurn._corpus.corpus import Corpus, WholeCorpus
from wordurn._corpus.metadata import storable
from wordurn._corpus.pipeline import Pipeline
from wordurn._corpus.preprocessing import GIVEN, Preprocessing
from wordurn._corpus.readers import folders, formats
from wordurn._corpus.readers.cells import common_separator
from wordurn._corpus.readers.request import Request
from wordurn._corpus.shards import parts as on_workers
from wordurn._corpus.shards.corpus import HeldShards, ShardedCorpus, joined_histograms
from wordurn._corpus.shards.parts import INDEX, Agreement, PartFacts, PartFile, PartReader
from wordurn._corpus.shards.types import typed_parts
from wordurn._corpus.wording import option

OPTIONS = (
    *("format", "text_column", "id_column", "encoding", "separator", "header_row"),
    *("date_format", "record_path"),
)
SAMPLE_TOKENS, SAMPLE_DOCUMENTS = 500_000, (200, 10_000)

_ALSO_TAKEN = (
    *("source", "client", "stop_words", "extra_stop_words", "min_df", "max_df", "max_terms"),
    *("min_length", "lowercase", "phrases", "tokenizer", "keep_texts"),
)
_FORMATS = "parquet", "jsonl", "json", "csv", "tsv"


def part_files(source: Any, format: str | None = None) -> list[PartFile]:
    """Every file of a folder, if all are tables of one format. Otherwise none."""
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        return []
    path = Path(source).expanduser().absolute()
    paths = [path]
    if path.is_dir():  # Spark's _SUCCESS is no part.
        found = folders.folder_files(Request(path))
        paths = [each for each in found if each.suffix or not each.name.startswith("_")]
    elif not path.exists():
        raise InputError(f"{source!s:.200} does not exist.")
    kinds = {
        format or formats.BY_SUFFIX.get(formats.suffix(each)) or formats.by_bytes(each)
        for each in paths
    }
    if len(kinds) != 1 or (kind := str(kinds.pop()).lower()) not in _FORMATS:
        return []
    return [PartFile(each, path, kind) for each in paths]


class _Source:
    """Its parts are never futures themselves, so a worker drops each one's text once it is read."""

    def __init__(self, source: Any, client: object, options: Mapping[str, Any]) -> None:
        self.cluster = Cluster(client)
        self.reader = PartReader({name: options[name] for name in options if name != "format"})
        self.parts: Sequence[Any]
        if is_dask_frame(source):
            self.parts = (source if source.ndim == 2 else source.to_frame("text")).to_delayed()
        else:
            self.parts = part_files(source, options.get("format"))
        if not self.parts:
            raise InputError(
                "With a client, the source must be a Dask DataFrame, or a folder that holds only "
                "Parquet, only JSONL or only CSV files. Read any other without a client."
            )

    def each(self, tasks: Mapping[int, Callable[[Any], object]]) -> list[Any]:
        """A future for the task of each of some parts."""
        from dask import delayed

        calls = [delayed(task, pure=False)(self.parts[part]) for part, task in tasks.items()]
        return list(self.cluster.client.compute(calls)) if calls else []

    def rules(self, pipeline: Pipeline) -> Preprocessing:
        for part in range(len(self.parts)):
            found = self.each({part: partial(self.reader.rules, pipeline=pipeline)})[0].result()
            if isinstance(found, Preprocessing):
                return replace(found, tokenizer=pipeline.rules.tokenizer)
        raise InputError("The corpus is empty: it has no documents.")


def read_shards(arguments: Mapping[str, Any], pipeline: Pipeline) -> ShardedCorpus:
    """From the `arguments` of `read_corpus`."""
    given = {name: v for name, v in arguments.items() if v is not None and v is not False}
    refused = [option(name) for name in given if name not in (*OPTIONS, *_ALSO_TAKEN)]
    if isinstance(pipeline.phrases, str):
        refused.append("phrases='auto'")
    if refused:
        raise InputError(
            f"A sharded corpus cannot take {refused[0]}. Prepare the parts first, or read the "
            "documents on one machine."
        )
    options = {name: to_plain(given[name]) for name in OPTIONS if name in given}
    opened, filters = _Source(given["source"], given["client"], options), pipeline.filters
    rules = opened.rules(pipeline)
    if rules.rules == GIVEN:
        filters = replace(filters, languages=filters.languages or ())
        rules = replace(rules, min_length=given.get("min_length", 0))
    raw, facts = _tokenised(opened, rules)
    cluster = opened.cluster
    counts = [cluster.submit(on_workers.census_of, part) for part in raw.values()]
    census = cluster.reduce(on_workers.joined_censuses, counts).result()
    del counts
    limits.require_within(len(census.vocabulary), limits.TERMS, "terms", "The corpus")
    totals = dict(zip(census.vocabulary, census.totals().tolist(), strict=True))
    kept, rules, dropped, notes = filters.apply(census, rules)
    if not kept.vocabulary:
        raise InputError("The corpus is empty: its documents hold no words.")
    frequencies = np.array([totals[term] for term in kept.vocabulary], np.int64)
    limits.require_within(int(frequencies.max()), limits.TOKENS, "tokens of one term", "The corpus")
    empty = Corpus._from_arrays(np.empty(0), np.zeros(1), kept.vocabulary)
    whole = WholeCorpus(0, 0, "", dict(options), frequencies)
    template = replace(empty, notes=(*_notes(facts), *notes), _preprocessing=rules, _whole=whole)
    corpus = _sharded(opened, raw, facts, template, pipeline.keep_texts is not False)
    return replace(corpus, _sample=replace(corpus._sample, _dropped_terms=dropped))


def read_again(source: Any, client: object, sample: Corpus) -> ShardedCorpus:
    """The documents of a saved fit, by the options and the rules that it holds."""
    assert sample._whole is not None
    options = {name: value for name, value in sample._whole.reading.items() if name in OPTIONS}
    opened = _Source(source, client, options)
    return _sharded(opened, *_tokenised(opened, sample._preprocessing), sample, False)


def _tokenised(source: _Source, rules: Preprocessing) -> tuple[dict[int, Any], list[PartFacts]]:
    """By the number of each part that has documents."""
    task = partial(source.reader.tokenise, rules=rules)
    raw = source.each(dict.fromkeys(range(len(source.parts)), task))
    found = list(source.cluster.map(on_workers.facts_of, zip(raw)))
    facts = [each for each in found if each is not None]
    chosen = {note for each in facts for note in each.notes if note.startswith("The text is")}
    if len(chosen) > 1:
        differences = " ".join(sorted(chosen))
        raise InputError(f"The parts disagree. {differences} Set {option('text_column')}.")
    for doubt in list(dict.fromkeys(doubt for each in facts for doubt in each.doubts))[:10]:
        warn(f"In some parts, {doubt}")
    return {part: raw[part] for part, each in enumerate(found) if each is not None}, facts


def _notes(facts: list[PartFacts]) -> list[str]:
    notes = list(dict.fromkeys(note for each in facts for note in each.notes))[:10]
    if cleaned := sum((each.cleaned for each in facts), Counter[str]()):
        changes = ", ".join(f"{name} ({count:,})" for name, count in cleaned.items())
        notes.append(f"Cleaned away: {changes}.")
    return [*notes, "Duplicates and boilerplate were not looked for."]


def _sharded(
    source: _Source, raw: dict[int, Any], facts: list[PartFacts], template: Corpus, texts: bool
) -> ShardedCorpus:
    cluster, parts = source.cluster, list(raw)
    request = Request(Path(), date_format=source.reader.options.get("date_format"))
    request.separator = common_separator({each.separator for each in facts})
    typed, said = typed_parts(cluster, [raw.pop(part) for part in parts], facts, request)
    notes = [*template.notes, *said]
    numbers = {term: number for number, term in enumerate(template.vocabulary)}
    agreed = cluster.share(Agreement(numbers, *_ids(source, typed, facts, notes)))
    firsts = np.cumsum([0, *(each.n_documents for each in facts)])
    shards = [
        cluster.submit(Agreement.shard, agreed, part, each.digest, int(first))
        for part, each, first in zip(typed, facts, firsts, strict=False)
    ]
    del typed
    sizes, digests, lengths = zip(*cluster.map(on_workers.measure, zip(shards)), strict=True)
    first_tokens, histogram = np.cumsum([0, *sizes]), joined_histograms(*lengths)
    n_empty = int(histogram[1, histogram[0] == 0].sum())
    if n_empty:
        notes.append(f"Empty documents, kept in place: {n_empty:,}.")

    chosen = _sampled(firsts, int(first_tokens[-1]))
    taken = list(cluster.map(on_workers.select, ((shards[n], own) for n, own in chosen.items())))
    kept, rules = None, template._preprocessing
    if texts and rules.rules != GIVEN:
        read = partial(source.reader.texts, rules=rules)
        asked = source.each({parts[n]: partial(read, positions=own) for n, own in chosen.items()})
        kept = tuple(text for future in asked for text in future.result())
    assert template._whole is not None
    digest = hashlib.sha256(json.dumps([digests, template.vocabulary]).encode()).hexdigest()
    sample = replace(
        template,
        terms=np.concatenate([shard.terms for shard, _ in taken]),
        offsets=np.cumsum(np.concatenate([[0], *(np.diff(shard.offsets) for shard, _ in taken)])),
        metadata=storable(pd.concat([shard.metadata for shard, _ in taken])),
        texts=kept,
        notes=tuple(dict.fromkeys(notes)),
        _whole=template._whole._replace(
            n_documents=int(firsts[-1]), n_empty=n_empty, digest=digest
        ),
    )
    places = [first_tokens[n] + own for n, (_, own) in zip(chosen, taken, strict=True)]
    held = HeldShards(cluster, shards, first_tokens, np.concatenate(places), histogram)
    return ShardedCorpus(sample, held)


def _sampled(firsts: Array, n_tokens: int) -> dict[int, Array]:
    """Positions in each shard that has any. They do not depend on how the source is cut."""
    n_documents = int(firsts[-1])
    size = int(np.clip(SAMPLE_TOKENS * n_documents // max(n_tokens, 1), *SAMPLE_DOCUMENTS))
    chosen = np.sort(stream(0, "sample").choice(n_documents, min(size, n_documents), replace=False))
    by_shard = np.split(chosen, np.searchsorted(chosen, firsts[1:-1]))
    return {shard: own - firsts[shard] for shard, own in enumerate(by_shard) if len(own)}


def _ids(
    source: _Source, typed: list[Any], facts: list[PartFacts], notes: list[str]
) -> tuple[list[str], str | None]:
    """The columns that only number rows, and the one whose values are unique across all parts."""

    def is_unique(name: str) -> bool:
        hashes = [source.cluster.submit(on_workers.id_hashes, part, name) for part in typed]
        return bool(source.cluster.submit(on_workers.are_unique, *hashes).result())

    name, index = facts[0].id_name, facts[0].index_name
    dropped = {INDEX} & {each.index_name for each in facts}
    if index is not None and not is_unique(index):
        index = None
    if name is not None and is_unique(name):
        return list(dropped if index is None else dropped | {index}), name
    if (wanted := source.reader.options.get("id_column")) is not None:
        raise InputError(f"Ids must be unique across the parts, unlike those in {wanted!r}.")
    if name is not None:
        notes.append(f"The column {name!r} repeats or has gaps, so it is metadata, not the ids.")
    return list(dropped - {index}), index
