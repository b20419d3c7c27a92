"""What every answer of a fit starts from: its parts, and look-ups in them."""

import numbers
from collections.abc import Container, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._corpus.corpus import Corpus
from wordurn._corpus.metadata import storable
from wordurn._posterior.bound import BoundModel, NamedRun
from wordurn._posterior.posterior import At, Posterior
from wordurn._topics.diagnosis.seeding import NOT_TAKEN, Seeding, assess_seeds
from wordurn._topics.diagnosis.stability import RELIABLE_CHAINS, Stability, assess
from wordurn._topics.summaries.ranking import largest, rank_by_frex, rank_by_telling, rank_terms

DISPUTED = "chains disagree"

type Topics = int | str | Iterable[int | str] | None
type Relevance = float | Literal["frex"] | None
type DocumentValues = str | Iterable[object]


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


@dataclass(frozen=True, eq=False)
class Fitted:
    bound: BoundModel
    posterior: Posterior
    given_names: Mapping[int, str] = field(default_factory=dict)  # They override seeds' names.

    @property
    def corpus(self) -> Corpus:
        return self.bound.corpus

    @property
    def run(self) -> NamedRun:
        return NamedRun(self.bound, self.posterior, self.given_names)

    def with_names(self, given_names: Mapping[int, str]) -> "Fitted":
        renamed = replace(self, given_names=given_names)
        if "stability" in vars(self):  # It is slow to assess, and names do not change it.
            vars(renamed)["stability"] = self.stability
        return renamed

    def with_columns(self, columns: "Mapping[str, DocumentValues] | pd.DataFrame") -> "Fitted":
        if not isinstance(columns, Mapping | pd.DataFrame):
            raise InputError(f"columns must map names to values, not {type(columns).__name__}.")
        metadata = self.corpus.metadata.copy(deep=False)
        for name, values in columns.items():
            if name in self.bound.columns:
                raise InputError(
                    f"The model was fitted on {name!r}, so that column cannot change. Give the new "
                    "values another name."
                )
            metadata[name] = self.document_values(f"The column {name!r}", values)
        corpus = replace(self.corpus, metadata=storable(metadata))
        return replace(self, bound=replace(self.bound, corpus=corpus))

    @property
    def topic_index(self) -> pd.RangeIndex:
        return pd.RangeIndex(self.posterior.n_topics, name="topic")

    @property
    def term_index(self) -> pd.Index:
        return pd.Index(self.corpus.vocabulary, name="term")

    @property
    def topic_names(self) -> list[str]:
        """The names of named topics, and "" for the others."""
        names = {**dict(enumerate(self.posterior.names)), **self.given_names}
        return [names.get(topic, "") for topic in self.topic_index]

    def shown_name(self, topic: int) -> str:
        """The name as every plot, page and sentence gives it, or "" if the topic has none."""
        name, doubt = self.topic_names[topic], self.doubt_about_name(topic)
        return f"{name} [{doubt}]" if doubt else name

    def doubt_about_name(self, topic: int) -> str:
        """Why the name that the model gave a topic would mislead, or "" if it would not."""
        posterior, took = self.posterior, self.seeding.took
        if topic >= len(posterior.names) or self.topic_names[topic] != posterior.names[topic]:
            return ""
        if topic < len(took) and not took[topic]:
            return NOT_TAKEN
        is_shared = self.stability.chains[topic] >= RELIABLE_CHAINS * posterior.n_chains
        return "" if is_shared else DISPUTED

    def topic_columns(
        self, topics: Array | slice = slice(None), beside: Container[object] = ()
    ) -> dict[str, Array]:
        """What every table of topics carries. A user's column `beside` these keeps "name"."""
        columns = {}
        if any(names := self.topic_names):
            columns["topic_name" if "name" in beside else "name"] = np.array(names, object)
        if len(took := self.seeding.took):
            columns["seeds_took"] = np.array(
                [*took.tolist(), *[None] * (len(names) - len(took))], object
            )
        columns |= {"chains": self.stability.chains, "reliable": self.stability.reliable}
        if self.posterior.trace.cut_short:
            columns["cut_short"] = np.ones(len(names), bool)
        return {name: values[topics] for name, values in columns.items()}

    @property
    def drift_column(self) -> str:
        """That of the periods over which the topics change, or "" if they do not."""
        own = self.posterior.by_column
        return next((name for name in own if own[name].starts is not None), "")

    @cached_property
    def stability(self) -> Stability:
        return assess(self.posterior)

    @cached_property
    def seeding(self) -> Seeding:
        return assess_seeds(self.posterior, self.corpus)

    @cached_property
    def filled(self) -> Array:
        """The positions of the documents that are not empty."""
        return np.flatnonzero(self.corpus.lengths)

    @cached_property
    def frequencies(self) -> Array:
        return self.corpus._frequencies()

    @cached_property
    def vocabulary(self) -> Array:
        return np.array(self.corpus.vocabulary, dtype=object)

    def ranked_terms(self, top: int | None, relevance: Relevance = 1.0, at: At = None) -> Array:
        """Term numbers, as [topic, rank]."""
        top, phi = checks.top(top), self.posterior.phi_at(at)
        if relevance is None:
            return rank_by_telling(phi.mean, self.frequencies, top)[0]
        if isinstance(relevance, str) and relevance.lower() == "frex":
            return rank_by_frex(phi.mean, self.frequencies, top)
        if not isinstance(relevance, numbers.Real) or not 0 <= relevance <= 1:
            raise InputError(
                f'relevance must be a number from 0 to 1, or "frex", not {relevance!r}.'
            )
        return rank_terms(phi.mean, self.frequencies, top, float(relevance))

    def label_terms(self, top: int) -> list[list[str]]:
        """What stands for each topic where it has no name: terms that tell it from the others."""
        ranked, tells = rank_by_telling(self.posterior.phi.mean, self.frequencies, top)
        tells[:, 0] = True
        return [self.vocabulary[row[own]].tolist() for row, own in zip(ranked, tells, strict=True)]

    def term_topics(self) -> Floats:
        """p(topic | term), as terms × topics. A topic with no tokens keeps a trace of weight."""
        weights = np.maximum(self.posterior.shares.mean, 1e-12)
        # A declared model may rule a term out of every topic.
        joint: Floats = np.maximum(self.posterior.phi.mean.T, 1e-280) * weights
        joint /= joint.sum(axis=1, keepdims=True)
        return joint

    def best_documents(self, topics: Array, top: int) -> Array:
        """Positions, as [topic, rank]."""
        filled = self.filled
        theta, some = self.posterior.theta.mean, np.split(topics, range(8, len(topics), 8))
        return np.vstack([filled[largest(theta[np.ix_(filled, few)].T, top)] for few in some])

    def topic_number(self, topic: object) -> int:
        """One topic, given by number or by name."""
        names = self.topic_names
        if isinstance(topic, str) and any(names):
            return names.index(checks.one_of("A topic's name", topic, [*filter(None, names)]))
        return checks.whole_number("A topic", topic, most=len(names) - 1)

    def topic_numbers(self, topics: Topics) -> Array:
        """None stands for all."""
        if topics is None:
            return np.arange(self.posterior.n_topics)
        return np.array([*map(self.topic_number, checks.one_or_many(topics))], np.int64)

    def positions(self, documents: Hashable | Iterable[Hashable]) -> Array:
        """Where the documents with these ids are."""
        wanted, ids = checks.one_or_many(documents), self.corpus.ids
        _require_single_values("documents", wanted)
        positions = ids.get_indexer(pd.Index(wanted, tupleize_cols=False))
        if (positions < 0).any():
            raise InputError(
                f"No document has the id {wanted[int(np.argmin(positions))]!r}. The ids are in "
                f"fit.corpus.ids, and the first is {ids[:1].tolist()[0]!r}."
            )
        return positions

    def position(self, document: Hashable) -> int:
        if len(positions := self.positions(document)) != 1:
            raise InputError(f"document must be one id, not {document!r}.")
        return int(positions[0])

    def with_metadata(
        self, index: pd.Index, columns: Mapping[str, Any], positions: Array
    ) -> pd.DataFrame:
        return with_metadata(self.corpus.metadata, index, columns, positions)

    def document_values(self, name: str, given: DocumentValues) -> "pd.Series[Any]":
        """A metadata column, or one value a document. A Series is matched by id."""
        metadata = self.corpus.metadata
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
