"""Run a prediction kernel over new documents, in batches, on threads or on Dask workers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import cast

import numpy as np

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.memory import require_memory
from wordurn._core.parallel import Execution, resolve_cores, run_tasks
from wordurn._core.priors import Covariates
from wordurn._core.progress import progress
from wordurn._core.seeds import child_seed, resolve_seed, stream
from wordurn._corpus.corpus import Corpus
from wordurn._covariates.design import Design
from wordurn._covariates.versions import Versions
from wordurn._models.lda.prediction.documents import Documents
from wordurn._models.lda.prediction.fold_in import FoldInPlan, complete
from wordurn._models.lda.prediction.particles import left_to_right
from wordurn._models.lda.prediction.proportions import proportions
from wordurn._models.lda.prediction.topics import HeldTopics
from wordurn._models.lda.prediction.urns import CHAINS
from wordurn._posterior.bound import Effort
from wordurn._posterior.posterior import Posterior
from wordurn._posterior.topics import DirichletTopics

type DocumentBatch = tuple[Array, Array, Covariates | None, Array | None]  # As `Documents` has.
type Task = Callable[[FoldInPlan, Documents], tuple[Array, ...]]

_MOST_DRAWS, _MOST_SWEEPS = 10_000, 10_000
_BATCH_CELLS = 2**22  # Tokens × topics. A table takes at most 64 bytes for each.
_SMALLEST_BATCH, _LARGEST_BATCH = 2**11, 2**17
_CLUSTER_BATCHES = 16


def track_chains(n_chains: int) -> Array:
    """The chain that each track follows. Chains repeat until the lanes are full."""
    return np.arange(n_chains + -n_chains % CHAINS) % n_chains


def tracks_of[Held](
    posterior: Posterior, effort: Effort, state: Callable[[int, int], Held]
) -> tuple[list[list[Held]], int, int]:
    """Each track takes `draws` evenly spaced states. Those of one chain share its length out.

    With them come a plan's sweeps and key.
    """
    draws = checks.whole_number("draws", effort.draws, least=1, most=_MOST_DRAWS)
    sweeps = checks.whole_number("sweeps", effort.sweeps, least=1, most=_MOST_SWEEPS)
    chains = track_chains(posterior.n_chains)
    tracks, shares = [], np.bincount(chains)
    for track, chain in enumerate(chains):
        places = track // posterior.n_chains * draws + np.arange(draws) + 0.5
        chosen = (places * posterior.n_draws / (shares[chain] * draws)).astype(int).tolist()
        states = {draw: state(chain, draw) for draw in set(chosen)}
        tracks.append([states[draw] for draw in chosen])
    return tracks, sweeps, child_seed(resolve_seed(effort.random_seed), "new documents")


def held_priors(posterior: Posterior, chain: int, draw: int) -> tuple[Floats, Floats | None]:
    return posterior["alpha"].draw(chain, draw), _with_new_groups(posterior, chain, draw)


def make_plan(posterior: Posterior, effort: Effort) -> FoldInPlan:
    phi = cast(DirichletTopics, posterior.phi)

    def state(chain: int, draw: int) -> HeldTopics:
        return HeldTopics(
            *held_priors(posterior, chain, draw),
            term_counts=phi.table.packed(chain, draw),
            labels=posterior.alignment.labels[chain, draw],
            masses=phi.masses[chain, draw],
            beta_scale=float(phi.scale[chain, draw]),
        )

    return FoldInPlan(*tracks_of(posterior, effort, state), phi.beta)


def _with_new_groups(posterior: Posterior, chain: int, draw: int) -> Floats | None:
    """One state's coefficients, followed by a draw for a new group of each group term."""
    if "coefficients" not in posterior.variables:
        return None
    coefficients = posterior["coefficients"].draw(chain, draw)
    if "group_scales" not in posterior.variables:
        return coefficients
    scales = posterior["group_scales"].draw(chain, draw)
    normals = stream(posterior.seed, "new group", chain, draw).standard_normal(scales.shape)
    return np.vstack([coefficients, scales * normals])


@dataclass(frozen=True, eq=False)
class FoldIn:
    """The `Predictor` of a model whose new documents have alpha, or a regression's alpha."""

    pooled: Array  # [chain, topic]
    plan: FoldInPlan
    execution: Execution
    design: Design | None = None
    tree: Versions | None = None
    whole_documents: Task = left_to_right

    def run(self, task: Task, corpus: Corpus) -> list[Array]:
        covariates = self.design.of_new(corpus.metadata) if self.design else None
        versions = self.tree.locate(corpus.metadata) if self.tree else None
        return _run_batches(task, self.plan, corpus, covariates, versions, self.execution)

    def proportions(self, corpus: Corpus, prob: float | None) -> list[Floats]:
        pooled = self.pooled[track_chains(len(self.pooled))]
        return self.run(partial(proportions, pooled=pooled, prob=prob), corpus)

    def log_probabilities(self, corpus: Corpus, method: str) -> list[Array]:
        methods: dict[str, Task] = {"completion": complete, "left_to_right": self.whole_documents}
        return self.run(methods[checks.one_of("method", method, methods)], corpus)


def _run_batches(
    kernel: Task,
    plan: FoldInPlan,
    corpus: Corpus,
    covariates: Covariates | None,
    versions: Array | None,
    execution: Execution,
) -> list[Array]:
    """The kernel's arrays, with the rows of all the batches in order."""
    samples = plan.n_states * plan.kept_sweeps
    require_memory(
        8 * plan.n_topics * (3 * corpus.n_documents + samples),
        f"Answering for {corpus.n_documents:,} documents",
        "Pass fewer at a time, or lower draws.",
    )
    # A document's kept counts take as much room as one token's table for every CHAINS of them.
    costs = corpus.offsets + np.arange(len(corpus.offsets)) * (samples // CHAINS)
    parts = resolve_cores(execution.cores) if execution.client is None else _CLUSTER_BATCHES
    largest = min(_BATCH_CELLS // plan.n_topics, _LARGEST_BATCH)
    size = max(min(costs[-1] // parts + 1, largest), _SMALLEST_BATCH)
    firsts = np.unique(costs[:-1] // size, return_index=True)[1]
    batches: list[DocumentBatch] = []
    for first, stop in pairwise([*firsts, corpus.n_documents]):
        edges = corpus.offsets[first : stop + 1]
        own = covariates.of(slice(first, stop)) if covariates else None
        terms = np.asarray(corpus.terms[edges[0] : edges[-1]])
        places = None if versions is None else versions[first:stop]
        batches.append((terms, edges - edges[0], own, places))
    task = partial(_run_batch, kernel, plan)
    with progress("New documents", len(batches), "batches", shown=execution.progressbar) as advance:
        done = run_tasks(
            task, batches, cores=execution.cores, client=execution.client, advance=advance
        )
    return [np.concatenate(arrays) for arrays in zip(*done, strict=True)]


def _run_batch(kernel: Task, plan: FoldInPlan, batch: DocumentBatch) -> tuple[Array, ...]:
    return kernel(plan, replace(Documents.arrange(*batch[:3], plan.key), versions=batch[3]))
