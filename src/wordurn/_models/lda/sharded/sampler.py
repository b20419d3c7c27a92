"""The run. The client's own corpus is a sample, whose states are those of the sharded chains."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wordurn._core.arrays import Array, Named, frozen_bytes, label_dtype
from wordurn._core.errors import InputError
from wordurn._core.parallel import Workers
from wordurn._core.seeds import child_seed
from wordurn._corpus.shards.corpus import HeldShards, ShardedCorpus
from wordurn._engine import driver
from wordurn._engine.checkpoint import Checkpoint
from wordurn._engine.lda.learning import SamplePriors
from wordurn._engine.lda.recording import TopicCounts
from wordurn._engine.moves import Schedule, State
from wordurn._engine.options import RunOptions
from wordurn._engine.packing import most_packed_bytes
from wordurn._engine.sampler import Extent, Room
from wordurn._engine.shards import checkpoint, tasks
from wordurn._engine.shards.checkpoint import SAVED_AS, ShardCheckpoint
from wordurn._engine.shards.moves import SampleShardedPriors, ShardedChain, Spread
from wordurn._engine.start import choose_start
from wordurn._engine.trace import Settings, Trace
from wordurn._models.lda.bound import BoundLDA
from wordurn._models.lda.definition import LDAArguments
from wordurn._models.lda.priors import Priors
from wordurn._models.lda.sampler import LDASampler
from wordurn._models.lda.search.chain import Search
from wordurn._posterior.posterior import Posterior

SEARCHED_TOKENS = 2**22

_NO_SNAPSHOTS = 2**62  # As the cells of a draw, it makes the kernel stop at every one.
_TAKEN = {
    *("n_topics", "alpha", "beta", "alpha_hyperprior", "beta_hyperprior"),
    *("seed_words", "seed_strength"),
}


def require_shardable(model: LDAArguments, corpus: ShardedCorpus, options: RunOptions) -> None:
    cluster = corpus._held("Sampling").cluster
    if options.client is not None and options.client is not cluster.client:
        raise InputError("client must be the one that read the corpus, since its workers hold it.")
    asked = [name for name, value in model._arguments().items() if value and name not in _TAKEN]
    if model.content or model.drift:
        asked.remove("bursty")  # They imply it.
    if options.initvals is not None:
        asked.append("initvals")
    if options.store_assignments and corpus.sample.n_documents < corpus.n_documents:
        asked.append("store_assignments")
    if options.kernel not in ("auto", "partial"):
        asked.append(f"kernel={options.kernel!r}")
    if asked:
        raise InputError(
            f"A sharded corpus cannot take {asked[0]}. Leave it out, or fit a sample of the "
            "documents on one machine."
        )


@dataclass(frozen=True, eq=False)
class ShardedSampler(LDASampler):
    """Each chain has a thread of the client, which only hands out its tasks and waits."""

    spread: Spread
    folder: Path | None
    chains: dict[int, ShardedChain] = field(default_factory=dict)

    @property
    def n_start_steps(self) -> int:
        return 0

    @property
    def spreads_chains(self) -> bool:
        return False

    @property
    def extent(self) -> Extent:
        return super().extent._replace(n_cells=_NO_SNAPSHOTS)

    def room(self, draws: int, cores: int) -> Room:
        room, cells = super().room(draws, cores), self.priors.n_topics * self.priors.n_terms
        more = most_packed_bytes(self.spread.n_tokens, cells)
        return room._replace(packed=room.packed + more - most_packed_bytes(len(self.terms), cells))

    def begin(self, chain: int, known: Named) -> Named:
        z = np.zeros(len(self.terms), label_dtype(self.priors.n_topics))
        return super().begin(chain, {"z": z, SAVED_AS: np.array(0), **known})

    def schedule(self, state: State, workers: Workers | None) -> Schedule:
        if (number := state.chains[0]) not in self.chains:
            key = child_seed(self.settings.random_seed, "sweeps", number)
            z = self._first_topics(number, int(state.values[SAVED_AS][0]))
            self.chains[number] = ShardedChain(self.spread, TopicCounts(self.problem), key, z)
        chain = self.chains[number]
        moves = [
            (SampleShardedPriors(chain, move), due)
            for move, due in self._prior_moves()
            if isinstance(move, SamplePriors)
        ]
        return Schedule(chain, chain, moves, [SAVED_AS])

    def _first_topics(self, chain: int, saved_as: int) -> list[Any]:
        spread, settings, n_topics = self.spread, self.settings, self.priors.n_topics
        if saved_as and self.folder is not None:
            place = checkpoint.subfolder(self.folder, saved_as)
            return spread.each(checkpoint.read, place, chain, n_topics)
        start = spread.cluster.share(partial(_at_random, self.favoured, n_topics))
        if settings.init == "search":
            key = child_seed(settings.random_seed, "searched documents", chain)
            some = spread.each(tasks.some_documents, key, SEARCHED_TOKENS / spread.n_tokens)
            task = spread.cluster.share(partial(_searched, self.priors, settings, chain))
            start = spread.cluster.submit(_search, task, start, *some)
        seed = child_seed(settings.random_seed, "start", chain)
        return spread.each(tasks.begin, start, seed, n_topics)


def _at_random(
    favoured: Array, n_topics: int, terms: Array, offsets: Array, rng: np.random.Generator
) -> Array:
    own = favoured[terms[offsets[0] : offsets[-1]]]
    return np.where(own >= 0, own, (rng.random(len(own)) * n_topics).astype(int))


def _search(
    task: Callable[..., tasks.FirstTopics], otherwise: tasks.FirstTopics, *some: tuple[Array, Array]
) -> tasks.FirstTopics:
    """Of a few huge documents, the sample may have none."""
    terms, lengths = map(np.concatenate, zip(*some, strict=True))
    return task(terms, np.append(0, lengths.cumsum())) if len(terms) else otherwise


def _searched(
    priors: Priors, settings: Settings, chain: int, terms: Array, offsets: Array
) -> tasks.FirstTopics:
    tokens = frozen_bytes(terms), frozen_bytes(offsets)
    return Search(*tokens, priors, settings.random_seed, settings.search_effort).whole(chain)


@dataclass(frozen=True, eq=False)
class BoundShardedLDA(BoundLDA):
    held: HeldShards | None = None

    @property
    def sharded(self) -> ShardedCorpus:
        return ShardedCorpus(self.corpus, self.held)

    def run(self, options: RunOptions) -> tuple[Trace, Checkpoint | None]:
        shards = self.sharded._held("Sampling")
        lengths = self.corpus.lengths * (self.sharded.n_tokens / max(self.corpus.n_tokens, 1))
        start = choose_start(options.init, options.search_effort, lengths, self.priors.n_topics)
        settings = self.settings(replace(options, kernel="partial", init=start.init))
        folder, saved = None, None
        if options.checkpoint is not None:
            folder = checkpoint.shared_folder(options.checkpoint, shards.cluster.client)
        spread = Spread(shards, self.priors.term_prior, settings.chains)
        sample = self.corpus.terms, self.corpus.offsets
        sampler = ShardedSampler(settings, *sample, self.priors, spread, folder)
        if folder is not None:
            every = options.checkpoint_every
            saved = ShardCheckpoint(folder, every, self.saved(), self.corpus, sampler.chains)
        try:
            on_threads = replace(options, cores=settings.chains, client=None)
            return driver.sample(sampler, on_threads, (), saved), saved
        finally:  # The workers may then drop the assignments.
            sampler.chains.clear()
            spread.ranges.clear()

    def method(self, posterior: Posterior, settings: Settings) -> str:
        return (
            f"{super().method(posterior, settings)} Dask workers held the corpus. Documents' "
            "proportions were sampled afterwards, given the topics."
        )
