"""The retained states of a topic model, as aligned arrays: counts, means and true draws.

A state holds counts. Given them, theta and phi are independent Dirichlet variables, so their draws
are made on demand, each from a random stream of its own.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from typing import TYPE_CHECKING, Self

import numpy as np

from wordurn._core.arrays import Array, Floats, Named
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._core.parallel import open_workers
from wordurn._core.priors import Concentrations
from wordurn._core.progress import slow_step
from wordurn._core.seeds import stream
from wordurn._engine.packing import add_cells, cursors_for, unpack_cells, unpack_rows
from wordurn._engine.rows import Stretch, add_rows, find_marks, marks_name, stretches
from wordurn._engine.trace import Trace
from wordurn._topics.alignment import Alignment, TermTables, align
from wordurn._topics.effects.coefficients import Coefficients

if TYPE_CHECKING:
    import xarray as xr

_BLOCK_CELLS = 2**22


@dataclass(frozen=True, eq=False)
class Roles:
    """What plays theta and phi in a trace, and their priors, all in the sampler's own labels.

    A document's prior in a state is `alpha`, times `document_factors(chain, draw, documents)` if
    it differs between documents. A topic's is its row of `beta` times `beta_scale`.

    If `is_share`, the model has no proportions of a document. They are then the shares of its
    tokens, which a state fixes, and `alpha` is next to nothing.
    """

    theta: str  # The name of the table of documents × topics.
    phi: str  # The name of the table of terms × topics.
    topic_tokens: Array  # [chain, draw, label]
    alpha: Floats  # [chain, draw, label]
    beta: Concentrations
    beta_scale: Floats  # [chain, draw]
    classes: Array  # [label]: only topics of one class may swap places
    names: tuple[str, ...] = ()  # Of the first topics.
    seeds: tuple[Array, ...] = ()  # The terms that each of the first topics was seeded with.
    sampled_priors: tuple[str, ...] = ()  # Which of "alpha" and "beta" have a posterior.
    document_factors: Callable[[int, int, Array], Floats] | None = None
    coefficients: Coefficients | None = None  # Of a regression that gives those factors.
    totals: Array | None = None  # [document]: its counts' sum, if they do not count its tokens
    is_share: bool = False
    tree: "Callable[..., xr.DataTree] | None" = None  # Takes the place of `to_datatree`.


@dataclass(frozen=True, eq=False)
class Posterior:
    trace: Trace
    roles: Roles
    lengths: Array  # Tokens in each document, unless the roles give other totals.
    cores: int | None = None
    known_alignment: Alignment | None = None

    def __post_init__(self) -> None:
        if self.roles.totals is not None:
            object.__setattr__(self, "lengths", self.roles.totals)

    @cached_property
    def alignment(self) -> Alignment:
        if self.known_alignment is not None:
            return self.known_alignment
        roles, packed = self.roles, self.trace.packed
        tables = TermTables(packed, self._spans(roles.phi), roles.topic_tokens, self.n_terms)
        return align(tables, roles.classes, self.cores)

    def _spans(self, table: str) -> Array:
        return self.trace.draws.spans[table]

    def unaligned(self) -> Self:
        """The same states under the sampler's own labels."""
        return replace(self, known_alignment=Alignment.identity(*self.shape))

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.n_chains, self.n_draws, self.n_topics

    @property
    def n_chains(self) -> int:
        return self.trace.settings.chains

    @property
    def n_draws(self) -> int:
        return self.trace.n_draws

    @property
    def n_topics(self) -> int:
        return self.roles.beta.n_rows

    @property
    def n_terms(self) -> int:
        return self.roles.beta.n_columns

    @property
    def seed(self) -> int:
        return self.trace.settings.random_seed

    @property
    def log_joint(self) -> Floats:
        return self.trace.draws.stats["lp"]

    @property
    def beta(self) -> Floats:
        """[topic, term]"""
        return self.roles.beta.full

    @property
    def beta_scale(self) -> Floats:
        """[chain, draw]: a state's beta is this times `beta`."""
        return self.roles.beta_scale

    @cached_property
    def alpha(self) -> Floats:
        """[chain, draw, topic]"""
        return self.alignment.apply(self.roles.alpha)

    @cached_property
    def topic_tokens(self) -> Array:
        """[chain, draw, topic]"""
        return self.alignment.apply(self.roles.topic_tokens)

    @cached_property
    def chain_weights(self) -> Floats:
        """[chain, topic]: averages over chains leave out those where the topic does not recur."""
        pooled = self.alignment.pooled
        weights: Floats = pooled / pooled.sum(axis=0)
        return weights

    def spaced_states(self, most: int) -> list[tuple[int, int]]:
        """Chains and draws, chain after chain: equally many of each, and evenly spaced."""
        count = min(max(most // self.n_chains, 2), self.n_draws)
        draws = ((np.arange(count) + 0.5) * self.n_draws / count).astype(int).tolist()
        return [(chain, draw) for chain in range(self.n_chains) for draw in draws]

    def document_cells(self, chain: int, draw: int) -> tuple[Array, Array, Array]:
        """The documents, topics and counts of one state's non-zero cells."""
        return self._cells(chain, draw, self.roles.theta, len(self.lengths))

    def term_cells(self, chain: int, draw: int) -> tuple[Array, Array, Array]:
        """The terms, topics and counts of one state's non-zero cells."""
        return self._cells(chain, draw, self.roles.phi, self.n_terms)

    def _cells(self, chain: int, draw: int, table: str, n_rows: int) -> tuple[Array, Array, Array]:
        packed = self.trace.packed_table(table, chain, draw)
        rows, own, counts = unpack_cells(packed, n_rows, self.n_topics)
        return rows, self.alignment.labels[chain, draw][own], counts

    @property
    def shares_one_prior(self) -> bool:
        return self.roles.document_factors is None

    def document_prior(self, chain: int, draw: int, documents: Array | None = None) -> Floats:
        """[document, topic] in one state, with a single row if all documents share it."""
        prior: Floats = self.alpha[chain, draw][None]
        if self.roles.document_factors is None:
            return prior
        rows = np.arange(len(self.lengths)) if documents is None else documents
        factors = self.roles.document_factors(chain, draw, rows)
        return prior * factors[:, np.argsort(self.alignment.labels[chain, draw])]

    def theta_given(self, chain: int, draw: int) -> Floats:
        """E[theta | one state], as documents × topics. A mean, and not a draw."""
        documents, topics, counts = self.document_cells(chain, draw)
        prior = self.document_prior(chain, draw)
        theta = np.broadcast_to(prior, (len(self.lengths), self.n_topics)).copy()
        theta[documents, topics] += counts
        theta /= (self.lengths + prior.sum(axis=1))[:, None]
        return theta

    def phi_given(self, chain: int, draw: int) -> Floats:
        """E[phi | one state], as topics × terms. A mean, and not a draw."""
        terms, topics, counts = self.term_cells(chain, draw)
        phi: Floats = self.beta * self.beta_scale[chain, draw]
        phi[topics, terms] += counts
        phi /= self.topic_masses[chain, draw, :, None]
        return phi

    @cached_property
    def topic_masses(self) -> Floats:
        """[chain, draw, topic]: the total concentration of each topic's Dirichlet."""
        masses: Floats = self.topic_tokens + self.beta_scale[..., None] * self.roles.beta.sums
        return masses

    def chain_phi(self, chain: int) -> Floats:
        """One chain's posterior mean, as topics × terms."""
        masses = self.topic_masses[chain]
        phi: Floats = np.multiply(self.beta.T, self.beta_scale[chain] @ (1 / masses), order="C")
        spans, labels = self._spans(self.roles.phi)[chain].copy(), self.alignment.labels[chain]
        add_cells(self.trace.packed, spans, labels, np.zeros(len(phi)), masses, phi)
        return np.divide(phi.T, self.n_draws, order="C")

    @cached_property
    def _all_theta(self) -> tuple[Floats, Floats]:
        return self._theta_of(np.arange(len(self.lengths)))

    @property
    def theta_mean(self) -> Floats:
        """Topics may be averaged over different chains, so rows are rescaled to add up to 1."""
        return self._all_theta[0]

    def theta_rows(self, documents: Array) -> tuple[Floats, Floats]:
        """These rows of `theta_mean`, and their totals before they were rescaled."""
        if "_all_theta" in vars(self):
            return self._all_theta[0][documents], self._all_theta[1][documents]
        distinct, places = np.unique(documents, return_inverse=True)
        theta, totals = self._theta_of(distinct)
        return theta[places], totals[places]

    def _theta_of(self, documents: Array) -> tuple[Floats, Floats]:
        theta, weights = np.zeros((len(documents), self.n_topics)), self._state_weights
        labels = self.alignment.labels.reshape(weights.shape)

        def fill(stretch: Stretch) -> None:
            places, rows, cursors = stretch
            masses = self._add_priors(rows, theta[places])
            add_rows(self.trace.packed, cursors, rows, labels, weights, masses, theta[places])

        self.over_documents(fill, documents, "Averaging documents")
        totals = theta.sum(axis=1)
        theta /= totals[:, None]
        return theta, totals

    @cached_property
    def _state_weights(self) -> Floats:
        """[state, topic]"""
        return np.repeat(self.chain_weights / self.n_draws, self.n_draws, axis=0)

    def _add_priors(self, documents: Array, theta: Floats) -> Floats:
        """Add the priors' part of the means, and return the masses as [state, document]."""
        lengths, weights = self.lengths[documents], self._state_weights
        if self.shares_one_prior:
            masses: Floats = self.alpha.sum(axis=2).reshape(-1, 1) + lengths
            _, firsts, like = np.unique(lengths, return_index=True, return_inverse=True)
            inverses = np.ascontiguousarray(1 / masses[:, firsts].T).reshape(-1, *self.shape[:2])
            # Not `@`, whose rounding would depend on the other documents.
            by_chain = np.einsum("dcs,csk->dck", inverses, self.alpha) / self.n_draws
            theta += (by_chain * self.chain_weights).sum(axis=1)[like]
            return masses
        masses = np.empty((len(weights), len(documents)))
        for state, (chain, draw) in enumerate(np.ndindex(self.shape[:2])):
            prior = self.document_prior(chain, draw, documents)
            masses[state] = lengths + prior.sum(axis=1)
            theta += prior * weights[state] / masses[state, :, None]
        return masses

    def over_documents(self, task: Callable[[Stretch], None], documents: Array, label: str) -> None:
        """Run a task on each stretch of ascending, distinct documents, on all cores."""
        todo = self._stretches(self.roles.theta, documents)
        with open_workers(self.cores) as workers, slow_step(label, len(documents), "rows") as step:
            for batch in batched(todo, 8 * workers.count):
                list(workers.map(task, ((stretch,) for stretch in batch)))
                step(sum(len(stretch.rows) for stretch in batch))

    @cached_property
    def _marks(self) -> Named:
        """Those that the run did not record are added when they are first needed."""
        values, tables = self.trace.draws.values, (self.roles.theta, self.roles.phi)
        return {name: values[marks_name(name)] for name in tables if marks_name(name) in values}

    def _stretches(self, table: str, rows: Array) -> Iterator[Stretch]:
        n_rows = len(self.lengths) if table == self.roles.theta else self.n_terms
        if table not in self._marks:
            spans = self._spans(table)
            self._marks[table] = find_marks(self.trace.packed, spans, n_rows, self.n_topics)
        return stretches(self._spans(table), self._marks[table], np.asarray(rows))

    @cached_property
    def phi_mean(self) -> Floats:
        phi = np.zeros(self.beta.shape)
        with slow_step("Averaging topics", self.n_chains, "chains") as advance:
            for chain, weights in enumerate(self.chain_weights):
                phi += self.chain_phi(chain) * weights[:, None]
                advance(1)
        return phi

    def _row_blocks(self, table: str, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Counts[chain, draw, row, topic] for ascending, distinct rows, a block at a time."""
        labels = self.alignment.labels.reshape(-1, self.n_topics)
        step = max(_BLOCK_CELLS // labels.size, 1)
        for _, some, cursors in self._stretches(table, rows):
            for block in (some[start : start + step] for start in range(0, len(some), step)):
                counts = np.zeros((len(labels), len(block), self.n_topics), np.int32)
                unpack_rows(self.trace.packed, cursors, block, self.n_topics, labels, counts)
                yield block, counts.reshape(self.n_chains, self.n_draws, *counts.shape[1:])

    def document_count_blocks(self, documents: Array) -> Iterator[tuple[Array, Array]]:
        """Blocks of ascending, distinct documents, with counts[chain, draw, document, topic]."""
        return self._row_blocks(self.roles.theta, documents)

    def term_count_blocks(self, terms: Array) -> Iterator[tuple[Array, Array]]:
        """Blocks of ascending, distinct terms, with counts[chain, draw, term, topic]."""
        return self._row_blocks(self.roles.phi, terms)

    def theta_blocks(self, documents: Array) -> Iterator[tuple[Array, Floats]]:
        """Blocks of ascending, distinct documents, with draws[chain, draw, document, topic]."""
        for block, counts in self.document_count_blocks(documents):
            if self.shares_one_prior:
                theta = counts + self.alpha[:, :, None]
            else:
                priors = [self.document_prior(c, d, block) for c, d in np.ndindex(counts.shape[:2])]
                theta = counts + np.reshape(priors, counts.shape)
            if self.roles.is_share:
                yield block, theta / theta.sum(axis=3, keepdims=True)
                continue
            for place, document in enumerate(block):
                rng = stream(self.seed, "theta", int(document))
                theta[:, :, place] = draw_dirichlet(rng, theta[:, :, place])
            yield block, theta

    def phi_blocks(self, chain: int, topics: Array) -> Iterator[tuple[slice, Floats]]:
        """Blocks of one chain's draws, with draws[draw, topic, term] for distinct topics."""
        n_terms, topics = self.n_terms, np.asarray(topics)
        generators = [stream(self.seed, "phi", chain, int(topic)) for topic in topics]
        places = np.full(self.n_topics, -1, np.int32)
        places[topics] = np.arange(len(topics))
        step = max(_BLOCK_CELLS // max(n_terms * len(topics), 1), 1)
        for start in range(0, self.n_draws, step):
            draws = slice(start, start + step)
            cursors = cursors_for(self._spans(self.roles.phi)[chain, draws])
            counts = np.zeros((len(cursors), n_terms, len(topics)), np.int32)
            wanted = places[self.alignment.labels[chain, draws]]
            unpack_rows(
                self.trace.packed, cursors, np.arange(n_terms), self.n_topics, wanted, counts
            )
            phi = self.beta_scale[chain, draws, None, None] * self.beta[topics]
            phi += counts.transpose(0, 2, 1)
            for place, rng in enumerate(generators):
                phi[:, place] = draw_dirichlet(rng, phi[:, place])
            yield draws, phi

    def assignments(self, chain: int, draws: Array) -> Array:
        """z[draw, token] of one chain, in the corpus's order. They must have been stored."""
        own = self.trace.assignments(chain, draws)
        return np.take_along_axis(self.alignment.labels[chain, draws], own, axis=1)
