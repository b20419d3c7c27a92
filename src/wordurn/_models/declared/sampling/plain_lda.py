"""Recognise plain LDA, whatever its spelling, and run it on the tuned kernel."""

from dataclasses import dataclass, replace

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.priors import LARGEST_PRIOR, SMALLEST_PRIOR
from wordurn._corpus.corpus import Corpus
from wordurn._engine.lda.recording import DOCUMENT_TOPIC, TERM_TOPIC
from wordurn._engine.options import RunOptions
from wordurn._models.declared.reading.mapped import MappedNetwork
from wordurn._models.declared.sampling.run import Run
from wordurn._models.declared.sampling.sampler import checked_initvals
from wordurn._models.lda.bound import BoundLDA
from wordurn._models.lda.definition import MAX_TOPICS
from wordurn._models.lda.model import LDA


@dataclass(frozen=True, eq=False)
class PlainLDA:
    """`theta` and `phi` are table numbers. `documents` and `terms` follow the elements of z."""

    mapped: MappedNetwork
    theta: int
    phi: int
    documents: Array
    terms: Array

    def model(self) -> LDA:
        theta, phi = (self.mapped.network.tables[n].weights for n in (self.theta, self.phi))
        beta = phi.item(0) if np.ptp(phi) == 0 else phi[0] if len(phi) == 1 else phi
        return LDA(theta.shape[1], alpha=theta[0], beta=beta)

    def run(self, options: RunOptions) -> Run:
        network, model = self.mapped.network, self.model()
        order = np.argsort(self.documents, kind="stable")
        n_documents, n_terms = network.tables[self.theta].n_rows, network.tables[self.phi].width
        offsets = np.searchsorted(self.documents[order], np.arange(n_documents + 1))
        corpus = Corpus._from_arrays(self.terms[order], offsets, map(str, range(n_terms)))
        starts = checked_initvals(network, options.initvals, options.chains)
        given = [start[0][order] for start in starts if start]
        if 0 < len(given) < options.chains:
            name = network.latent[0].name
            raise InputError(f"initvals must give {name} for every chain, or for none.")
        trace, _ = BoundLDA(model, corpus).run(replace(options, initvals=given or None))
        trace.draws.stats["lp"] = trace.draws.stats["lp"] + self.mapped.model.log_constant
        return _LDARun(self.mapped, trace, self.theta, np.argsort(order))


@dataclass(frozen=True, eq=False)
class _LDARun(Run):
    """The tuned kernels keep tokens by document, and the topics' counts by term."""

    theta: int
    tokens: Array  # For each site, its place among the kernel's.

    def assignments(self, chain: int) -> Array:
        return super().assignments(chain)[:, self.tokens]

    def counts(self, number: int, chain: int, draws: slice) -> Array:
        table = self.mapped.network.tables[number]
        if number == self.theta:
            return self.trace.tables(DOCUMENT_TOPIC, chain, draws, (table.n_rows, table.width))
        by_term = self.trace.tables(TERM_TOPIC, chain, draws, (table.width, table.n_rows))
        return by_term.swapaxes(1, 2)


def as_plain_lda(mapped: MappedNetwork) -> PlainLDA | None:
    network = mapped.network
    if (len(network.latent), len(network.observed), len(mapped.collapsed)) != (1, 1, 2):
        return None
    (z,), (w,) = network.latent, network.observed
    n_constants = 1 if mapped.model.log_constant else 0
    if len(network.program.code) > n_constants or w.amounts is not None:
        return None
    if (
        mapped.gradients.blocks
        or len(network.tables) != 2
        or len(w.parents) != 1
        or w.observed is None
        or not z.size
    ):
        return None
    if not np.array_equal(np.sort(w.parents[0]), np.arange(z.size)) or (z.rows < 0).any():
        return None
    theta = int(network.table_of(z.rows[0]))
    phi = 1 - theta
    is_plain = (
        network.tables_of(z) == {theta}
        and len(network.tables[theta].weights) == 1
        and network.tables[phi].n_rows == z.width <= MAX_TOPICS
        and (w.rows == network.first_rows[phi] + np.arange(z.width)).all()
        and all(
            table.weights.min() >= SMALLEST_PRIOR and table.weights.max() <= LARGEST_PRIOR
            for table in network.tables
        )
    )
    if not is_plain:
        return None
    documents = z.rows[z.pattern] - network.first_rows[theta]
    return PlainLDA(mapped, theta, phi, documents, w.observed[np.argsort(w.parents[0])])
