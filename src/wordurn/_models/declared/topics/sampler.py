"""A declared topic model as the driver sees it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array, Named, label_dtype
from wordurn._core.seeds import stream
from wordurn._corpus.corpus import Corpus
from wordurn._engine.general.chain import table_name
from wordurn._engine.general.network import Lookup
from wordurn._engine.general.sweeping import Kept
from wordurn._engine.lda.recording import DOCUMENT_TOPIC, TERM_TOPIC
from wordurn._engine.packing import most_packed_bytes
from wordurn._engine.sampler import Room
from wordurn._engine.trace import Settings, Trace
from wordurn._models.declared.sampling.sampler import NetworkSampler
from wordurn._models.declared.topics.parts import ELSEWHERE, TopicParts
from wordurn._models.declared.topics.record import DETERMINISTIC, TRACKED, ModelRecord
from wordurn._models.declared.topics.recording import tracked_slots
from wordurn._models.declared.topics.start import AsLDA
from wordurn._models.lda.search.chain import Search
from wordurn._posterior.alignment import alignment_bytes
from wordurn._posterior.posterior import TOPIC_TOKENS

VERSION_TOKENS = "version_tokens"


@dataclass(frozen=True, eq=False)
class TokenCounts:
    """Counts the tokens by a row of their own, and by a column that the latents choose, if any."""

    rows: Array
    columns: Lookup
    shape: tuple[int, int]

    def __call__(self, latent: Array) -> Array:
        columns = self.columns.current_rows(latent)
        cells = (self.rows.astype(np.int64) * self.shape[1] + columns)[columns != ELSEWHERE]
        return (
            np.bincount(cells, minlength=math.prod(self.shape)).astype(np.int32).reshape(self.shape)
        )


def document_counts(parts: TopicParts, corpus: Corpus) -> TokenCounts:
    return TokenCounts(parts.documents, parts.topics, (corpus.n_documents, parts.n_topics))


@dataclass(frozen=True, eq=False)
class TopicSampler(NetworkSampler):
    """Keeps the topics' counts by term, as a fit reads them, and `shares` if there is no theta.

    Those are the counts of the table `phi`, unless `by_term` counts them for each row of phi.
    """

    shape: tuple[int, ...]
    phi: int | None
    by_term: TokenCounts | None
    tracked: Array
    shares: TokenCounts | None
    as_lda: AsLDA | None

    @cached_property
    def _search(self) -> Search | None:
        lda, settings = self.as_lda, self.settings
        if lda is None or settings.init != "search":
            return None
        seed, effort = settings.random_seed, settings.search_effort
        return Search(lda.terms, lda.offsets, lda.priors, seed, effort)

    @property
    def n_start_steps(self) -> int:
        return self._search.n_steps if self._search else 0

    def start_step(self, chain: int, step: int, known: Named) -> Named:
        assert self._search is not None
        assert self.as_lda is not None
        if "z" not in (state := self._search.step(chain, step, known)):
            return state
        z = self._random_start(chain)[0].astype(label_dtype(self.extent.n_labels))
        self.as_lda.vote(state["z"], z, stream(self.settings.random_seed, "votes", chain))
        return {"z": z}

    def check_states(self, trace: Trace) -> None:
        super().check_states(trace)
        if self._search and 0 < trace.start_steps < self.n_start_steps:
            self._search.check_resumable(trace.start_steps, trace.states)

    def summarise(self, kept: Kept, state: Named) -> tuple[Named, Named]:
        tables, values = super().summarise(kept, state)
        if self.by_term is None:
            assert self.phi is not None
            tables[table_name(self.phi)] = counts = self.layout.table(self.phi, kept.counts).mT
        else:
            versions = np.array(list(map(self.by_term, kept.states)))
            values[VERSION_TOKENS] = versions.sum(axis=1).reshape(-1, *self.shape[:-1])
            versions = versions.reshape(*versions.shape[:2], -1, self.shape[-2])
            tables[TERM_TOPIC] = counts = versions.sum(axis=2, dtype=np.int32)
        values[TOPIC_TOKENS] = counts.sum(axis=1, dtype=np.int64)
        if self.shares is not None:
            tables[DOCUMENT_TOPIC] = np.array(list(map(self.shares, kept.states)))
        if len(self.tracked):
            free = kept.reported[:, : len(self.network.program.free)]
            values[TRACKED] = self.layout.continuous.values_at(free, self.tracked)
        return tables, values

    def room(self, draws: int, cores: int) -> Room:
        working, packed, remedy = super().room(draws, cores)
        working += alignment_bytes(self.shape[-2], min(self.settings.chains, cores))
        if self._search:
            working = max(working, self._search.most_bytes(self.settings.chains, cores))
        for counts in filter(None, (self.shares, self.by_term)):
            packed += most_packed_bytes(len(counts.rows), counts.shape[0] * self.shape[-2])
        return Room(working + 16 * self.settings.chains * draws * len(self.tracked), packed, remedy)


def topic_sampler(
    settings: Settings, parts: TopicParts, record: ModelRecord, corpus: Corpus
) -> TopicSampler:
    mapped, words = parts.mapped, parts.mapped.network.variables[parts.words]
    deterministics = {
        own.stored: mapped.formula(mapped.model.outputs[own.name])
        for own in record.unknowns
        if own.kind == DETERMINISTIC and own.stored
    }
    rows = Lookup(words.name, parts.phi_rows[words.rows], words.pattern, words.parents)
    shape = corpus.n_terms, math.prod(parts.shape[:-1])
    return TopicSampler(
        settings,
        mapped.layout,
        mapped.gradients,
        mapped.stored | deterministics,
        shape=parts.shape,
        phi=parts.phi_table,
        by_term=None
        if record.has_plain_topics
        else TokenCounts(corpus.terms[parts.tokens], rows, shape),
        tracked=tracked_slots(mapped),
        shares=document_counts(parts, corpus) if record.has_shares else None,
        as_lda=None if parts.chooser is None else AsLDA.of(parts, corpus),
    )
