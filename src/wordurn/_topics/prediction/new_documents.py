"""Run a prediction kernel over new documents, in batches, on threads or on Dask workers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.memory import require_memory
from wordurn._core.parallel import resolve_cores, run_tasks
from wordurn._core.progress import progress
from wordurn._core.seeds import RandomSeed, child_seed, resolve_seed
from wordurn._corpus.corpus import Corpus
from wordurn._engine.trace import TERM_COUNTS
from wordurn._topics.posterior import Posterior
from wordurn._topics.prediction.documents import Documents
from wordurn._topics.prediction.fold_in import Plan
from wordurn._topics.prediction.topics import State
from wordurn._topics.prediction.urns import CHAINS

type Kernel = Callable[[Plan, Documents], tuple[Array, ...]]

DRAWS, SWEEPS = 10, 6
_MOST_DRAWS, _MOST_SWEEPS = 10_000, 10_000
_BATCH_CELLS = 2**22  # Tokens × topics. A table takes at most 64 bytes for each.
_SMALLEST_BATCH, _LARGEST_BATCH = 2**11, 2**17
_CLUSTER_BATCHES = 16


def track_chains(n_chains: int) -> Array:
    """The chain that each track follows. Chains repeat until the lanes are full."""
    return np.arange(n_chains + -n_chains % CHAINS) % n_chains


def make_plan(posterior: Posterior, draws: int, sweeps: int, random_seed: RandomSeed) -> Plan:
    """Each track takes `draws` evenly spaced states. Those of one chain share its length out."""
    draws = checks.whole_number("draws", draws, least=1, most=_MOST_DRAWS)
    sweeps = checks.whole_number("sweeps", sweeps, least=1, most=_MOST_SWEEPS)
    priors, chains = posterior.priors, track_chains(posterior.n_chains)

    def state(chain: int, draw: int) -> State:
        scale = float(posterior.beta_scale[chain, draw])
        return State(
            term_counts=np.asarray(posterior.trace.part(chain, draw, TERM_COUNTS)),
            labels=posterior.alignment.labels[chain, draw],
            alpha=posterior.alpha[chain, draw],
            masses=posterior.topic_tokens[chain, draw] + scale * priors.beta_sums,
            beta_scale=scale,
        )

    tracks, shares = [], np.bincount(chains)
    for track, chain in enumerate(chains):
        places = track // posterior.n_chains * draws + np.arange(draws) + 0.5
        chosen = (places * posterior.n_draws / (shares[chain] * draws)).astype(int).tolist()
        states = {draw: state(chain, draw) for draw in set(chosen)}
        tracks.append([states[draw] for draw in chosen])
    key = child_seed(resolve_seed(random_seed), "new documents")
    return Plan(tracks, priors.compact_beta, priors.n_terms, sweeps, key)


@dataclass(frozen=True)
class Runner:
    cores: int | None
    client: object
    progressbar: bool

    def run(self, kernel: Kernel, plan: Plan, corpus: Corpus) -> list[Array]:
        """The kernel's arrays, with the rows of all the batches in order."""
        samples = plan.n_states * plan.kept_sweeps
        require_memory(
            8 * plan.n_topics * (3 * corpus.n_documents + samples),
            f"Answering for {corpus.n_documents:,} documents",
            "Pass fewer at a time, or lower draws.",
        )
        # A document's kept counts take as much room as one token's table for every CHAINS of them.
        costs = corpus.offsets + np.arange(len(corpus.offsets)) * (samples // CHAINS)
        parts = resolve_cores(self.cores) if self.client is None else _CLUSTER_BATCHES
        largest = min(_BATCH_CELLS // plan.n_topics, _LARGEST_BATCH)
        size = max(min(costs[-1] // parts + 1, largest), _SMALLEST_BATCH)
        firsts = np.unique(costs[:-1] // size, return_index=True)[1]
        edges = (corpus.offsets[a : b + 1] for a, b in pairwise([*firsts, corpus.n_documents]))
        batches = [(np.asarray(corpus.terms[e[0] : e[-1]]), e - e[0]) for e in edges]
        task = partial(_run_batch, kernel, plan)
        with progress("New documents", len(batches), "batches", shown=self.progressbar) as advance:
            done = run_tasks(task, batches, cores=self.cores, client=self.client, advance=advance)
        return [np.concatenate(arrays) for arrays in zip(*done, strict=True)]


def _run_batch(kernel: Kernel, plan: Plan, batch: tuple[Array, Array]) -> tuple[Array, ...]:
    return kernel(plan, Documents.arrange(*batch, plan.key))
