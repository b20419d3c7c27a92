"""Topics that are Dirichlet given each state's counts, and those counts themselves."""

from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.priors import Concentrations
from wordurn._core.seeds import child_seed, stream
from wordurn._engine.generator import dirichlet_rows
from wordurn._posterior.intervals import draw_share
from wordurn._posterior.tables import CountTable
from wordurn._posterior.variable import TERM, TOPIC, CellIndex, Derived, NamedVariable, Stored


class TermCounts(NamedVariable):
    """How many tokens of each term each topic holds."""

    def __init__(self, table: CountTable) -> None:
        super().__init__((TOPIC, TERM), (table.n_labels, table.n_rows))
        self.table = table

    def own_draw(self, chain: int, draw: int) -> Array:
        terms, labels, counts = self.table.cells(chain, draw)
        table = np.zeros(self.shape)
        table[labels, terms] = counts
        return table

    def chain_mean(self, chain: int) -> Floats:
        labels, total = self.alignment.labels[chain], np.zeros(self.shape[::-1])
        self.table.add_up(chain, slice(None), labels, np.ones(labels.shape), total)
        return np.divide(total.T, len(labels), order="C")


class DirichletTopics(NamedVariable):
    """Each topic's prior is its row of `beta`, at the state's `scale`."""

    def __init__(
        self, table: CountTable, tokens: Array, beta: Concentrations, scale: Floats
    ) -> None:
        """`tokens` are [chain, draw, label], and `scale` is [chain, draw]."""
        super().__init__((TOPIC, TERM), (table.n_labels, table.n_rows))
        self.table, self.beta, self.scale, self._tokens = table, beta, scale, tokens
        self._key = child_seed(table.trace.settings.random_seed, "phi")
        if beta.compact.size == 1:
            self.concentration = Stored((), scale * beta.compact.item())
        else:
            typical = beta.at(float(scale.mean())).full  # The mean of a linear function.
            self.concentration = Derived(self.dims, self.shape, lambda *_: typical, topic_axes=())

    def own_prior(self, chain: int, draw: int) -> Floats:
        """Topics with different priors never swap labels, so this needs no alignment."""
        return np.array(self.beta.at(self.scale[chain, draw]).full)

    def _own_posterior(self, chain: int, draw: int) -> Floats:
        terms, labels, counts = self.table.cells(chain, draw)
        table = self.own_prior(chain, draw)
        table[labels, terms] += counts
        return table

    def own_expected(self, chain: int, draw: int) -> Array:
        table = self._own_posterior(chain, draw)
        table /= (self._tokens[chain, draw] + self.beta.sums_at(self.scale[chain, draw]))[:, None]
        return table

    def own_draw(self, chain: int, draw: int) -> Array:
        labels = np.arange(self.shape[0])
        return dirichlet_rows(self._own_posterior(chain, draw), self._key, chain, draw, labels)

    def draws(self, chains: Array, draws: Array, *positions: Array) -> Array:
        topics, terms = positions
        out = np.empty((len(chains), len(draws), len(topics), len(terms)))
        for row, column in np.ndindex(out.shape[:2]):
            state = int(chains[row]), int(draws[column])
            labels = np.argsort(self.alignment.labels[state])[topics]
            table = self._own_posterior(*state)[labels]
            out[row, column] = dirichlet_rows(table, self._key, *state, labels)[:, terms]
        return out

    @cached_property
    def masses(self) -> Floats:
        """[chain, draw, topic]: the total concentration of each topic's Dirichlet."""
        tokens = self.alignment.apply(self._tokens)
        return np.asarray(tokens + self.beta.sums_at(self.scale))

    def chain_mean(self, chain: int) -> Floats:
        masses = self.masses[chain]
        scaled, held = self.beta.parts
        total: Floats = np.multiply(scaled.full.T, self.scale[chain] @ (1 / masses), order="C")
        total += held.compact.T * (1 / masses).sum(axis=0)
        self.table.add_up(chain, slice(None), self.alignment.labels[chain], masses, total)
        return np.divide(total.T, len(masses), order="C")

    def cell_draws(self, cells: CellIndex) -> tuple[Floats, Floats]:
        topics, terms = cells
        distinct, term_of = np.unique(terms, return_inverse=True)
        scaled, held = (part.full[topics, terms] for part in self.beta.parts)
        parts = self.scale[..., None] * scaled + held
        for places, counts in self.table.blocks(distinct, self.alignment.labels):
            inside = np.flatnonzero((term_of >= places.start) & (term_of < places.stop))
            parts[:, :, inside] += counts[:, :, term_of[inside] - places.start, topics[inside]]
        means = np.empty((len(parts), len(terms)))
        for cell, (topic, term) in enumerate(zip(topics.tolist(), terms.tolist(), strict=True)):
            part, whole = parts[:, :, cell], self.masses[:, :, topic]
            means[:, cell] = (part / whole).mean(axis=1)
            part[:] = draw_share(stream(self._key, "one term", topic, term), part, whole)
        return parts, means
