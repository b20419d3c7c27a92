"""A declared topic model as the driver sees it,."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array, Named, label_dtype
from wordurn._core.seeds import stream
from wordurn._corpus.corpus import Corpus
from wordurn._engine.general.chain import Summary, table_name
from wordurn._engine.general.network import Lookup
from wordurn._engine.general.start import allowed_values
from wordurn._engine.general.sweeping import Kept
from wordurn._engine.packing import most_packed_bytes
from wordurn._engine.sampler import Room
from wordurn._engine.trace import Settings, Trace
from wordurn._models.declared.sampling.sampler import NetworkSampler
from wordurn._models.declared.topics.facts import TRACKED, tracked_slots
from wordurn._models.declared.topics.structure import Structure
from wordurn._models.lda.priors import Priors
from wordurn._models.lda.search.chain import Search
from wordurn._posterior.alignment import alignment_bytes

DOCUMENT_TOPIC = "document_topic"
_SEARCH_ALPHA = 0.1


@dataclass(frozen=True, eq=False)
class TokenTopics:
    """Counts each document's tokens by topic."""

    topics: Lookup
    documents: Array
    shape: tuple[int, int]

    def __call__(self, latent: Array) -> Array:
        cells = self.documents.astype(np.int64) * self.shape[1] + self.topics.current_rows(latent)
        counts = np.bincount(cells, minlength=self.shape[0] * self.shape[1])
        return counts.astype(np.int32).reshape(self.shape)


@dataclass(frozen=True, eq=False)
class AsLDA:
    """The corpus and priors that LDA's search sees, and the site that takes each token's topic."""

    terms: Array
    offsets: Array
    priors: Priors
    sites: Array

    def vote(self, topics: Array, z: Array, rng: np.random.Generator) -> None:
        """Give each site the commonest topic of its tokens, and break ties at random."""
        n_topics = self.priors.n_topics
        cells, votes = np.unique(
            self.sites.astype(np.int64) * n_topics + topics, return_counts=True
        )
        ranked = cells[np.lexsort((-votes - rng.random(len(votes)), cells // n_topics))]
        sites, winners = np.unique(ranked // n_topics, return_index=True)
        z[sites] = ranked[winners] % n_topics


def why_no_search(structure: Structure, classes: Array) -> str | None:
    """LDA's topics are a fair start only if any of them may take any place, at any site."""
    plan, chooser = structure.plan, structure.chooser
    if chooser is None:
        return "no one variable holds its topics"
    variable = plan.network.latent[chooser]
    if variable.name in plan.model.earlier:
        return "its topics form a Markov chain"
    has_zeros = any(
        not plan.network.tables[n].weights.all() for n in plan.network.tables_of(variable)
    )
    if has_zeros or chooser in allowed_values(plan.layout):
        return f"zeros rule out some values of {variable.name}"
    return "its topics have different priors" if classes.any() else None


@dataclass(frozen=True, eq=False)
class TopicSampler(NetworkSampler):
    """Keeps the topics' counts by term, as a fit reads them, and `shares` if there is no theta."""

    phi: int
    tracked: Array
    shares: TokenTopics | None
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

    @property
    def summary(self) -> Summary:
        return self._summarise

    def _summarise(self, kept: Kept) -> tuple[Named, Named]:
        counts = self.layout.table(self.phi, kept.counts)
        tables = {table_name(self.phi): counts.swapaxes(1, 2)}
        values: Named = {"topic_tokens": counts.sum(axis=2, dtype=np.int64)}
        if self.shares is not None:
            tables[DOCUMENT_TOPIC] = np.array(list(map(self.shares, kept.states)))
        if len(self.tracked):
            free = kept.reported[:, : len(self.network.program.free)]
            values[TRACKED] = self.layout.continuous.values_at(free, self.tracked)
        return tables, values

    def room(self, draws: int, cores: int) -> Room:
        working, packed, remedy = super().room(draws, cores)
        n_topics = self.network.tables[self.phi].n_rows
        working += alignment_bytes(n_topics, min(self.settings.chains, cores))
        if self._search:
            working = max(working, self._search.most_bytes(self.settings.chains, cores))
        if self.shares is not None:
            packed += most_packed_bytes(len(self.shares.documents), int(np.prod(self.shares.shape)))
        return Room(working + 16 * self.settings.chains * draws * len(self.tracked), packed, remedy)


def topic_sampler(settings: Settings, structure: Structure, corpus: Corpus) -> TopicSampler:
    plan, shape = structure.plan, (corpus.n_documents, structure.n_topics)
    shares = TokenTopics(structure.topics, structure.documents, shape)
    return TopicSampler(
        settings,
        plan.layout,
        plan.gradients,
        phi=structure.phi,
        tracked=tracked_slots(plan),
        shares=shares if structure.theta is None else None,
        as_lda=None if structure.chooser is None else _as_lda(structure, corpus),
    )


def _as_lda(structure: Structure, corpus: Corpus) -> AsLDA:
    beta = structure.plan.network.tables[structure.phi].weights[:1]
    beta = beta[:, :1] if np.ptp(beta) == 0 else beta
    priors = Priors(np.full(structure.n_topics, _SEARCH_ALPHA), beta, corpus.n_terms)
    return AsLDA(corpus.terms, corpus.offsets, priors, structure.sites_by_token)
