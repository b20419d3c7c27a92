"""A corpus as a netCDF group, format 1. Files of this format must load for ever.

| variable | type | holds |
| --- | --- | --- |
| `terms`, `offsets` | int32, int64 | the token arrays |
| `vocabulary`, `vocabulary_ends` | uint8, int64 | the terms in UTF-8, end to end, and their ends |
| `texts`, `texts_ends` | uint8, int64 | the same for the texts; absent if they were not kept |
| `sentences` | int64 | where each sentence starts among the terms; may be absent |
| `given_vocabulary`, and its ends | uint8, int64 | the terms before filtering; may be absent |
| `frequencies` | int64 | in a sample of shards: each term's tokens in the whole corpus |
| `documents` | uint8 | an Arrow IPC file: the ids, then one column for each of the metadata |
| `settings` | uint8 | JSON: the metadata's column names, the preprocessing and the notes |

Strings are stored as bytes because netCDF strings can hold no NUL and are not compressed.
"""

import json
from collections.abc import Sequence
from dataclasses import fields
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus, WholeCorpus
from wordurn._corpus.metadata import storable
from wordurn._corpus.preprocessing import BUILT_IN, CUSTOM, GIVEN, Preprocessing

FORMAT = 1

_SETS = ("stop_words", "placeholders", "boilerplate")
_COMPRESSED_FROM = 1_000  # values; below this, compression costs more than it saves
_CHUNK = 1 << 20


def to_datatree(corpus: Corpus) -> xr.DataTree:
    table = storable(corpus.metadata)
    rules = {f.name: getattr(corpus._preprocessing, f.name) for f in fields(Preprocessing)}
    del rules["tokenizer"]
    rules |= {name: sorted(rules[name]) for name in _SETS}
    settings: dict[str, object] = {"columns": list(table.columns), "preprocessing": rules}
    settings["notes"] = corpus.notes
    if corpus._whole:
        settings["whole"] = corpus._whole[:-1]
    arrays = {
        "terms": corpus.terms,
        "offsets": corpus.offsets,
        **_pack("vocabulary", corpus.vocabulary),
        **({} if corpus.texts is None else _pack("texts", corpus.texts)),
        "documents": _pack_table(table),
        "settings": np.frombuffer(json.dumps(settings).encode(), np.uint8),
    }
    if corpus._sentences is not None:
        arrays["sentences"] = corpus._sentences
    if corpus._whole:
        arrays["frequencies"] = corpus._whole.frequencies
    if corpus._given_vocabulary:
        arrays |= _pack("given_vocabulary", corpus._given_vocabulary)
    variables = {
        name: xr.Variable(f"{name}_index", values, encoding=_encoding(values))
        for name, values in arrays.items()
    }
    return xr.DataTree(xr.Dataset(variables, attrs={"corpus_format": FORMAT}))


def from_datatree(node: xr.DataTree) -> Corpus:
    version = node.attrs.get("corpus_format")
    if isinstance(version, int | np.integer) and version > FORMAT:
        raise InputError(f"The saved corpus has format {version}. Upgrade wordurn to read it.")
    try:
        return _unpack_corpus({str(name): item.to_numpy() for name, item in node.data_vars.items()})
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(f"The saved corpus is damaged: {error!r}.") from None


def _unpack_corpus(arrays: dict[str, Array]) -> Corpus:
    settings = json.loads(arrays["settings"].tobytes())
    saved = settings["preprocessing"]
    saved |= {name: frozenset(saved.get(name, ())) for name in _SETS}
    saved["languages"] = tuple(saved.get("languages", ()))
    saved["phrases"] = tuple(map(tuple, saved["phrases"]))
    rules = Preprocessing(**saved, tokenizer=None)
    if rules.rules not in (*BUILT_IN, CUSTOM, GIVEN) or rules.rules_for_text not in BUILT_IN:
        raise InputError(f"The saved corpus uses the tokeniser {rules.rules!r}. Upgrade wordurn.")
    terms = arrays["terms"].astype(np.int32, casting="safe", copy=False)
    offsets = arrays["offsets"].astype(np.int64, casting="safe", copy=False)
    vocabulary = _unpack("vocabulary", arrays)
    texts = _unpack("texts", arrays) if "texts" in arrays else None
    table = _unpack_table(arrays["documents"], settings["columns"])
    # The kernels index with these arrays unchecked.
    if terms.ndim != 1 or (len(terms) and not 0 <= terms.min() <= terms.max() < len(vocabulary)):
        raise ValueError("a term is outside the vocabulary")
    if offsets.shape != (len(table) + 1,) or (texts is not None and len(texts) != len(table)):
        raise ValueError("its parts disagree on the number of documents")
    if offsets[0] != 0 or offsets[-1] != len(terms) or (offsets[1:] < offsets[:-1]).any():
        raise ValueError("the documents do not cover the tokens")
    sentences = arrays.get("sentences")
    if sentences is not None:
        sentences = sentences.astype(np.int64, casting="safe", copy=False)
        if (np.diff(sentences, prepend=0, append=len(terms)) < 0).any():
            raise ValueError("the sentences do not lie among the tokens")
    given = _unpack("given_vocabulary", arrays) if "given_vocabulary" in arrays else ()
    notes = tuple(settings["notes"])
    private = rules, (), sentences, given, _unpack_whole(settings, arrays, len(vocabulary))
    return Corpus(terms, offsets, vocabulary, table, texts, notes, *private)


def _unpack_whole(settings: Any, arrays: dict[str, Array], n_terms: int) -> WholeCorpus | None:
    if "whole" not in settings:
        return None
    n_documents, n_empty, digest, reading = settings["whole"]
    frequencies = arrays["frequencies"].astype(np.int64, casting="safe").reshape(n_terms)
    return WholeCorpus(int(n_documents), int(n_empty), str(digest), dict(reading), frequencies)


def _encoding(values: Array) -> dict[str, Any]:
    if len(values) < _COMPRESSED_FROM:
        return {}
    chunks = (min(len(values), _CHUNK),)
    return {"zlib": True, "complevel": 1, "shuffle": True, "chunksizes": chunks}


def _pack(name: str, strings: Sequence[str]) -> dict[str, Array]:
    encoded = [string.encode(errors="surrogatepass") for string in strings]
    ends = np.cumsum([len(item) for item in encoded], dtype=np.int64)
    return {name: np.frombuffer(b"".join(encoded), np.uint8), f"{name}_ends": ends}


def _unpack(name: str, arrays: dict[str, Array]) -> tuple[str, ...]:
    data, bounds = arrays[name].tobytes(), pairwise([0, *arrays[f"{name}_ends"].tolist()])
    return tuple(data[start:end].decode(errors="surrogatepass") for start, end in bounds)


def _pack_table(table: pd.DataFrame) -> Array:
    # Columns go by position, so that no name can clash with that of the ids.
    columns = [table.index.array, *(table[name].array for name in table.columns)]
    frame = pd.DataFrame({str(position): column for position, column in enumerate(columns)})
    arrow = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, arrow.schema) as writer:
        writer.write_table(arrow)
    return np.frombuffer(sink.getvalue(), np.uint8)


def _unpack_table(data: Array, names: list[str]) -> pd.DataFrame:
    arrow = pa.ipc.open_file(pa.py_buffer(data.tobytes())).read_all()
    arrow.validate(full=True)
    frame = arrow.to_pandas(use_threads=False)
    return storable(frame.set_index("0").set_axis(names, axis="columns"))
