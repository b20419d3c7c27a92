"""Recognise plain LDA, whatever its spelling, and run it on the tuned kernel."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.priors import LARGEST_PRIOR, SMALLEST_PRIOR
from wordurn._corpus.corpus import Corpus
from wordurn._models.declared.reading import Plan
from wordurn._models.declared.refusal import Variable
from wordurn._models.declared.result import Options, Samples
from wordurn._models.declared.sampling import checked_initvals
from wordurn._models.lda.model import LDA, MAX_TOPICS


@dataclass(frozen=True, eq=False)
class PlainLDA:
    """`theta` and `phi` are table numbers. `documents` and `terms` follow the elements of z."""

    plan: Plan
    theta: int
    phi: int
    documents: Array
    terms: Array

    def model(self) -> LDA:
        theta, phi = (self.plan.network.tables[n].weights for n in (self.theta, self.phi))
        beta = phi.item(0) if np.ptp(phi) == 0 else phi[0] if len(phi) == 1 else phi
        return LDA(theta.shape[1], alpha=theta[0], beta=beta)

    def sample(self, wanted: Collection[Variable], options: Options) -> Samples:
        network, (z,) = self.plan.network, self.plan.latent
        theta, phi = network.tables[self.theta], network.tables[self.phi]
        order = np.argsort(self.documents, kind="stable")
        offsets = np.searchsorted(self.documents[order], np.arange(theta.n_rows + 1))
        corpus = Corpus._from_arrays(self.terms[order], offsets, map(str, range(phi.width)))
        settings, execution = options.settings, options.execution
        starts = checked_initvals(network, options.initvals, settings.chains)
        given = [start[0][order] for start in starts if start]
        if 0 < len(given) < settings.chains:
            raise InputError(f"initvals must give {z.name} for every chain, or for none.")
        fit = self.model().sample(
            corpus,
            draws=options.draws,
            tune=settings.tune,
            thin=settings.thin,
            chains=settings.chains,
            cores=execution.cores,
            random_seed=settings.random_seed if options.seeded else None,
            progressbar=execution.progressbar,
            store_assignments=z in wanted,
            initvals=given or None,
            checkpoint=options.checkpoint[0],
            checkpoint_every=options.checkpoint[1],
            client=execution.client,
        )
        tree = fit.to_datatree(var_names=["theta", "phi", *["z"] * (z in wanted)], aligned=False)
        values = {}
        for name, number in (("theta", self.theta), ("phi", self.phi)):
            source = self.plan.sources[number]
            if source.variable in wanted:
                values[source.variable] = source.value(tree["posterior"][name].to_numpy())
        if z in wanted:
            states = tree["posterior"]["z"].to_numpy()
            inverse = np.argsort(order)
            for draws in states:  # A chain at a time, to spare a second copy of it all.
                draws[:] = draws[:, inverse]
            values[z] = states.reshape(*states.shape[:2], *network.latent[0].shape)
        trace = fit._posterior.trace
        trace.draws.stats["lp"] = trace.draws.stats["lp"] + self.plan.model.log_constant
        return Samples(values, trace)


def as_plain_lda(plan: Plan) -> PlainLDA | None:
    network = plan.network
    if (len(network.latent), len(network.observed), len(plan.collapsed)) != (1, 1, 2):
        return None
    (z,), (w,) = network.latent, network.observed
    if len(network.program.code) > bool(plan.model.log_constant) or w.amounts is not None:
        return None
    if len(network.tables) != 2 or len(w.parents) != 1 or w.observed is None or not z.size:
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
    return PlainLDA(plan, theta, phi, documents, w.observed[np.argsort(w.parents[0])])
