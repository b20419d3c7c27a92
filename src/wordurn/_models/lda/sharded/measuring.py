"""Documents' proportions as a regression should see them, kept on the workers.

Each worker samples its documents' topics under the fit's states, and reweighs them as a local fit
does. Documents with equal predictors make a *cell*, and the client sees only sums over cells.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from wordurn._core.arrays import Array, Floats
from wordurn._core.memory import require_memory
from wordurn._corpus.shards.corpus import HeldShards, Shard
from wordurn._corpus.tokens import document_blocks
from wordurn._engine.lda.recording import DOCUMENT_TOPIC
from wordurn._engine.packing import pack_tables
from wordurn._engine.trace import Draws, Settings, Trace
from wordurn._models.lda.prediction.documents import Documents
from wordurn._models.lda.prediction.fold_in import FoldInPlan
from wordurn._models.lda.prediction.new_documents import make_plan
from wordurn._posterior.alignment import Alignment
from wordurn._posterior.bound import Effort
from wordurn._posterior.posterior import Posterior
from wordurn._posterior.reweighing import Reweighing, settled_prior
from wordurn._posterior.tables import CountTable

_EFFORT = Effort(draws=8, sweeps=4, random_seed=0)
_BLOCK_CELLS, _BLOCK_TOKENS = 2**24, 2**17


class FoldedBlock(NamedTuple):
    """States of some documents that are not empty."""

    lengths: Array
    spans: Array  # [chain, state, start or stop]
    packed: Array
    alpha: Floats  # [chain, state, topic]
    pooled: Array

    def reweighing(self) -> Reweighing:
        draws = Draws({DOCUMENT_TOPIC: self.spans})
        trace = Trace(Settings(len(self.spans), 0, 1, 0), draws=draws, packed=self.packed)
        table = CountTable(trace, DOCUMENT_TOPIC, len(self.lengths), self.alpha.shape[2])
        alignment = replace(Alignment.identity(*self.alpha.shape), pooled=self.pooled)
        return Reweighing(table, alignment, self.lengths, lambda *at: self.alpha[at][None], 1)


def _folded(shard: Shard, plan: FoldInPlan, pooled: Array) -> list[FoldedBlock]:
    offsets, blocks, n_chains = np.unique(shard.offsets), [], len(pooled)
    alpha = np.array([[state.alpha for state in track] for track in plan.tracks[:n_chains]])
    for first, last in document_blocks(offsets, min(_BLOCK_CELLS // plan.n_topics, _BLOCK_TOKENS)):
        edges = offsets[first : last + 1]
        terms = shard.terms[edges[0] : edges[-1]]
        documents = Documents.arrange(terms, edges - edges[0], None, plan.key)
        spans = np.empty((len(plan.tracks), plan.n_steps, plan.kept_sweeps, 2), np.int64)
        parts, size = [], 0
        for visit in plan.visits(documents, documents.lengths):
            tables = visit.counts.transpose(3, 1, 0, 2)
            own, packed = pack_tables(tables.reshape(-1, *tables.shape[2:]))
            spans[visit.tracks, visit.step] = size + own.reshape(*tables.shape[:2], 2)
            parts.append(packed.copy())
            size += len(packed)
        states = spans[:n_chains].reshape(n_chains, -1, 2), np.concatenate(parts)
        priors = alpha.repeat(plan.kept_sweeps, axis=1)
        blocks.append(FoldedBlock(documents.lengths, *states, priors, pooled))
    return blocks


def _each(blocks: list[FoldedBlock], cells: Array) -> Iterator[tuple[Reweighing, Array, Array]]:
    """With its documents' positions in the block, and their cells."""
    stops = np.cumsum([len(block.lengths) for block in blocks])
    for block, own in zip(blocks, np.split(cells, stops[:-1]), strict=True):
        yield block.reweighing(), np.arange(len(own)), own


def _sums(values: Floats, codes: Array, size: int) -> Floats:
    shape = size, len(codes)
    members = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), shape)
    return np.asarray(members @ values)


def _rates(blocks: list[FoldedBlock], cells: Array, means: Floats) -> Floats:
    sums = np.zeros((len(means), 2 * means.shape[1]))
    for reweighing, documents, own in _each(blocks, cells):
        sums += _sums(np.hstack(reweighing.under(documents, means[own])[:2]), own, len(means))
    return sums


def _measured(
    blocks: list[FoldedBlock], cells: Array, means: Floats, responses: Floats, fitted: Floats
) -> tuple[Floats, Floats]:
    """The residuals, and sums[cell] of their squares, the noise and the chains' departures."""
    residuals, sums = [], np.zeros(())
    for reweighing, documents, own in _each(blocks, cells):
        states = reweighing.under(documents, means[own])
        values, noise, departures = reweighing.measured(
            documents, means[own], responses[own], states
        )
        residuals.append(values - fitted[own])
        sums = sums + _sums(np.hstack([residuals[-1] ** 2, noise, *departures]), own, len(means))
    return np.vstack(residuals), sums


def _cell_sums(measured: tuple[Floats, Floats], _: Array) -> Floats:
    return measured[1]


def _residual_sums(measured: tuple[Floats, Floats], codes: Array) -> Floats:
    return _sums(measured[0], codes, codes.max() + 1)


@dataclass(frozen=True, eq=False)
class CellRegression:
    """Least squares of documents, given the means of their cells."""

    rows: Any  # [cell, column], dense or sparse: the documents' own make orthonormal columns
    sizes: Array  # [cell]

    @property
    def leverages(self) -> Floats:
        return np.asarray((self.rows**2).sum(axis=1))

    def coefficients(self, means: Floats) -> Floats:
        return np.asarray(self.rows.T @ (self.sizes[:, None] * means))

    def fitted(self, values: Floats) -> Floats:
        return np.asarray(self.rows @ self.coefficients(values))


class ShardedMeasure:
    """Its arrays are means over cells, as [cell, topic]. `departures` have the chains first."""

    def __init__(
        self, posterior: Posterior, shards: HeldShards, lengths: Array, cells: Array, rows: Any
    ) -> None:
        """`lengths` are of all documents, and `cells` of those that are not empty."""
        self._cluster, sizes = shards.cluster, np.bincount(cells)
        self._n_topics, self.regression = posterior.n_topics, CellRegression(rows, sizes)
        self._require_room(len(sizes) * (2 * posterior.n_chains + 12))
        starts = (np.cumsum(lengths) - lengths)[lengths > 0]
        self._edges = np.searchsorted(starts, shards.first_tokens)
        plan, pooled = (
            self._cluster.share(make_plan(posterior, _EFFORT)),
            posterior.alignment.pooled,
        )
        folded = {
            shard: self._cluster.submit(_folded, shards.futures[shard], plan, pooled)
            for shard in np.flatnonzero(np.diff(self._edges)).tolist()
        }

        def rates(means: Floats) -> list[Floats]:
            return np.hsplit(self._reduce(_rates, folded, cells, means) / sizes[:, None], 2)

        alpha = posterior["alpha"].mean
        plain = rates(np.tile(alpha / alpha.sum(), (len(sizes), 1)))[0]
        overall = np.maximum(np.average(plain, axis=0, weights=sizes), 1e-12)
        *prior, self.fitted = settled_prior(overall, plain, self.regression, rates)
        self._measured = {
            shard: self._cluster.submit_large(_measured, folded[shard], own, *parts)
            for shard, _, own, parts in self._shares(folded, cells, *prior, self.fitted)
        }
        means = self._reduce(_cell_sums, self._measured, cells) / sizes[:, None]
        self.squares, self.noise, *self.departures = np.hsplit(means, posterior.n_chains + 2)

    def _require_room(self, rows: int) -> None:
        remedy = "Round the numbers and the dates that are compared, or use coarser clusters."
        require_memory(8 * rows * self._n_topics, "Comparing these documents", remedy)

    def _shares(
        self, futures: dict[int, Any], codes: Array, *tables: Floats
    ) -> Iterator[tuple[int, Array, Array, list[Floats]]]:
        """For each shard: its codes, its documents' places among them, and their rows."""
        for shard in futures:
            used, own = np.unique(codes[slice(*self._edges[shard:][:2])], return_inverse=True)
            yield shard, used, own, [table[used] for table in tables]

    def _reduce(
        self, task: Callable[..., Floats], futures: dict[int, Any], codes: Array, *tables: Floats
    ) -> Floats:
        asked = [
            (used, self._cluster.submit_large(task, futures[shard], own, *parts))
            for shard, used, own, parts in self._shares(futures, codes, *tables)
        ]
        total = np.zeros((codes.max() + 1, asked[0][1].result().shape[1]))
        for used, future in asked:
            total[used] += future.result()
        return total

    def residual_sums(self, codes: Array) -> Floats:
        self._require_room(3 * (int(codes.max()) + 1))
        return self._reduce(_residual_sums, self._measured, codes)

    def explained(self, codes: Array | None) -> Floats:
        """The residuals' sum of squares between some groups of documents, or in all."""
        if codes is None:
            return np.asarray(self.regression.sizes @ self.squares)
        return np.asarray(
            (self.residual_sums(codes) ** 2 / np.bincount(codes)[:, None]).sum(axis=0)
        )
