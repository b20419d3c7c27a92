"""What the parts of a fit's answers share: look-ups, argument checks and labelled tables."""

import numbers
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._corpus.tokens import term_frequencies
from wordurn._topics.fit_base import FitBase
from wordurn._topics.ranking import rank_terms


def checked_top(top: int | None) -> int | None:
    return None if top is None else checks.whole_number("top", top, least=1)


def one_or_many(values: Any) -> list[Any]:
    many = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if many else [values]


def _require_single_values(name: str, values: Iterable[Any]) -> None:
    for value in values:
        if not isinstance(value, Hashable):
            raise InputError(f"{name} must hold single values, not {value!r}.")


def with_metadata(
    metadata: pd.DataFrame, index: pd.Index, columns: Mapping[str, Any], positions: Array
) -> pd.DataFrame:
    """A table whose rows are about the documents at `positions`, with their other columns.

    A column whose name is taken, such as "topic", becomes "metadata_topic".
    """
    row_bytes = metadata.memory_usage(index=False, deep=True).sum() / len(metadata)
    require_memory(2 * row_bytes * len(positions), "This table", "Ask for fewer rows.")
    table, own = dict(columns), {*columns, *index.names}
    for name in metadata.columns:
        free = name
        while free in own or free in table or (free != name and free in metadata.columns):
            free = f"metadata_{free}"
        table[free] = metadata[name].array.take(positions)
    return pd.DataFrame(table, index, copy=False)


class AnswersBase(FitBase):
    @cached_property
    def _frequencies(self) -> Array:
        return term_frequencies(self._corpus.terms, self._corpus.n_terms)

    @cached_property
    def _vocabulary(self) -> Array:
        return np.array(self._corpus.vocabulary, dtype=object)

    def _ranked_terms(self, top: int | None, relevance: float = 1.0) -> Array:
        """Term numbers, as [topic, rank]."""
        if not isinstance(relevance, numbers.Real) or not 0 <= relevance <= 1:
            raise InputError(f"relevance must be a number from 0 to 1, not {relevance!r}.")
        phi = self._posterior.phi_mean
        return rank_terms(phi, self._frequencies, checked_top(top), float(relevance))

    def _topic_numbers(self, topics: int | str | Iterable[int | str] | None) -> Array:
        """Topics given by number or by seed name. None stands for all."""
        n_topics, names = self._model.n_topics, list(self._model.seed_words)
        if topics is None:
            return np.arange(n_topics)
        found = [
            names.index(checks.one_of("A topic's name", topic, names))
            if names and isinstance(topic, str)
            else checks.whole_number("A topic", topic, most=n_topics - 1)
            for topic in one_or_many(topics)
        ]
        return np.array(found, np.int64)

    def _positions(self, documents: Hashable | Iterable[Hashable]) -> Array:
        """Where the documents with these ids are."""
        wanted, ids = one_or_many(documents), self._corpus.ids
        _require_single_values("documents", wanted)
        positions = ids.get_indexer(pd.Index(wanted, tupleize_cols=False))
        if (positions < 0).any():
            raise InputError(
                f"No document has the id {wanted[int(np.argmin(positions))]!r}. The ids are in "
                f"fit.corpus.ids, and the first is {ids[:1].tolist()[0]!r}."
            )
        return positions

    def _position(self, document: Hashable) -> int:
        if len(positions := self._positions(document)) != 1:
            raise InputError(f"document must be one id, not {document!r}.")
        return int(positions[0])

    def _with_metadata(
        self, index: pd.Index, columns: Mapping[str, Any], positions: Array
    ) -> pd.DataFrame:
        return with_metadata(self._corpus.metadata, index, columns, positions)

    def _document_values(self, name: str, given: Any) -> "pd.Series[Any]":
        """A metadata column, or one value a document. A Series is matched by id."""
        metadata = self._corpus.metadata
        ids, columns = metadata.index, list(metadata.columns)
        if isinstance(given, str):
            if not columns:
                raise InputError(f"The corpus has no metadata, so no column {given!r}.")
            return metadata[checks.one_of(name, given, columns)]
        if isinstance(given, Mapping):
            given = pd.Series(given)
        if isinstance(given, pd.Series):
            if given.index.is_unique and (known := ids.isin(given.index)).all():
                return given.reindex(ids)
            if not given.index.equals(pd.RangeIndex(len(given))):
                lacks = f"lacks {ids[~known].tolist()[0]!r}" if given.index.is_unique else "repeats"
                raise InputError(f"The index of {name} must hold each id once, but it {lacks}.")
        elif not isinstance(given, Iterable) or getattr(given, "ndim", 1) != 1:
            raise InputError(f"{name} must name a metadata column, or give one value a document.")
        values = pd.Series(given if hasattr(given, "dtype") else list(given))
        if values.dtype == object:
            _require_single_values(name, values)
        if len(values) != len(ids):
            raise InputError(f"{name} has {len(values):,} values for {len(ids):,} documents.")
        return values.set_axis(ids)
