"""A declared topic model's posterior as named variables."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.priors import Concentrations
from wordurn._corpus.corpus import Corpus
from wordurn._engine.lda.recording import DOCUMENT_TOPIC, TERM_TOPIC
from wordurn._engine.trace import Trace
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.topics.likelihood import log_likelihood
from wordurn._models.declared.topics.parts import Declaration, TopicParts
from wordurn._models.declared.topics.record import (
    DETERMINISTIC,
    LATENT,
    TRACKED,
    ModelRecord,
    VariableRecord,
)
from wordurn._models.declared.topics.sampler import VERSION_TOKENS
from wordurn._posterior.posterior import TOPIC_TOKENS, Posterior
from wordurn._posterior.proportions import DirichletProportions, TokenShares
from wordurn._posterior.tables import CountTable
from wordurn._posterior.topics import DirichletTopics
from wordurn._posterior.variable import DOCUMENT, TERM, TOKEN, TOPIC, Derived, NamedVariable, Stored

SHARES = "topic_shares"


@dataclass(frozen=True, eq=False)
class DeclaredVariables:
    """`read` gives the model's function and what it declares, or says which call needs them."""

    record: ModelRecord
    theta: str | None
    phi: str
    read: Callable[[str], tuple[Declaration, TopicParts]]
    has_function: bool
    trace: Trace
    corpus: Corpus

    def posterior(self) -> Posterior:
        record, variables, topics = self.record, self._variables, self._topics
        dims = record[self.phi].dims
        names = record.coords.get(dims[-2] or "", [])
        # A name belongs to a topic only if no other topic can take its place.
        fixed = np.bincount(record.classes)[record.classes] == 1
        n_named = int(np.argmin([*fixed, False])) if all(isinstance(n, str) for n in names) else 0
        versions = None
        if len(dims) > 2:
            versions = Stored(
                variables[self.phi].dims[:-1], self.trace.draws.values[VERSION_TOKENS]
            )
        table = topics.table if record.has_plain_topics else TERM_TOPIC
        return Posterior(
            self.trace,
            variables,
            self._table(table, self.corpus.n_terms),
            record.classes,
            theta_name=next(iter(variables)),
            phi_name=self.phi,
            version_tokens=versions,
            names=tuple(map(str, names[:n_named])),
            log_likelihood=None if record.sums_to_words else self._log_likelihood,
            unavailable={u.name: why for u in record.unknowns if (why := self._why_lost(u))},
        )

    def free_values(self, names: Iterable[str], chain: int, draw: int) -> dict[str, Array]:
        """The very draws of the posterior group, under the sampler's labels."""
        return {
            name: self._variables[name].own_draw(chain, draw)
            if self.record[name].declared is None
            else self.record[name].in_state(self.trace, chain, draw, drawn=True)
            for name in names
        }

    @property
    def _topics(self) -> VariableRecord:
        return self.record[self.record.topics or self.phi]

    def _table(self, name: str, n_rows: int) -> CountTable:
        return CountTable(self.trace, name, n_rows, len(self.record.classes))

    def _why_lost(self, own: VariableRecord) -> str:
        if own.name == self.phi:
            return ""
        latents = [u for u in (own, *map(self.record.__getitem__, own.needs)) if u.kind == LATENT]
        if latents and not self.trace.settings.store_assignments:
            return f"This fit did not keep {latents[0].name}. Sample with store_assignments=True."
        if own.kind == DETERMINISTIC and not own.stored and not self.has_function:
            return f"{own.name} is computed by the model's function, so give load its declare."
        return ""

    @cached_property
    def _variables(self) -> dict[str, NamedVariable]:
        sizes = {DOCUMENT: self.corpus.n_documents, TERM: self.corpus.n_terms}
        sizes |= {TOKEN: self.corpus.n_tokens}
        theta = SHARES if self.record.has_shares else str(self.theta)
        variables = {theta: self._proportions(), self.phi: self._phi(sizes)}
        variables.setdefault(self._topics.name, variables[self.phi])
        for own in self.record.unknowns:
            if own.name not in variables and not self._why_lost(own):
                variables[own.name] = self._other(own, sizes)
        return variables

    def _phi(self, sizes: dict[str, int]) -> NamedVariable:
        topics, values = self._topics, self.trace.draws.values
        if not self.record.has_plain_topics:
            variable = self._other(topics, sizes)
            variable.dims, variable.follows_labels = (*variable.dims[:-2], TOPIC, TERM), True
            return variable
        tokens = values[TOPIC_TOKENS]
        beta, scale = topics.given(self.trace, 0, 0), np.ones(tokens.shape[:2])
        if topics.is_learned:
            scale = values[TRACKED][:, :, topics.numbers[0, 0]] / beta[0, 0]
        beta = beta[:, :1] if (beta == beta[:, :1]).all() else beta
        table = self._table(topics.table, self.corpus.n_terms)
        return DirichletTopics(table, tokens, Concentrations(beta, *topics.shape), scale)

    def _proportions(self) -> NamedVariable:
        n_documents, totals = self.corpus.n_documents, self.record.theta_totals
        if self.record.has_shares:
            return TokenShares(self._table(DOCUMENT_TOPIC, n_documents), self.corpus.lengths)
        theta, alpha = (
            self.record[str(self.theta)],
            np.empty(self.trace.draws.values[TOPIC_TOKENS].shape),
        )
        if totals is None:
            variable = Derived((DOCUMENT, TOPIC), theta.shape, partial(theta.given, self.trace))
            variable.adds_up = True
            return variable

        def priors(chain: int, draw: int, documents: Array) -> Floats:
            if theta.is_learned and not theta.stored:
                return np.asarray(
                    self.trace.draws.values[TRACKED][chain, draw, theta.numbers[documents]]
                )
            return theta.given(self.trace, chain, draw)[documents]

        if theta.is_learned:
            for state in np.ndindex(alpha.shape[:2]):
                alpha[state] = theta.given(self.trace, *state).mean(axis=0)
        else:
            alpha[:] = theta.numbers.mean(axis=0)
        own = None if theta.has_one_prior else priors
        return DirichletProportions(self._table(theta.table, n_documents), totals, alpha, own)

    def _other(self, own: VariableRecord, sizes: dict[str, int]) -> NamedVariable:
        """It adds the variable's dimensions to `sizes`."""
        name, dims, n_topics = own.name, list[str](), len(self.record.classes)
        shape = own.shape if own.declared is None else own.declared.shape
        follows_labels = own.follows_labels
        for axis, (dim, size) in enumerate(zip(own.dims, shape, strict=True)):
            is_topic = axis in own.topic_axes
            if not dim and not is_topic and size == n_topics and own.kind != LATENT:
                follows_labels = False  # It may run over the topics, or not.
            dim = TOPIC if is_topic and TOPIC not in dims else dim or f"{name}_dim_{axis}"
            if (dim == TOPIC and (not is_topic or TOPIC in dims)) or sizes.get(dim, size) != size:
                dim = f"{name}_{dim}"
            sizes[dim] = size
            dims.append(dim)

        def in_state(chain: int, draw: int, *, drawn: bool = True) -> Array:
            if own.kind == DETERMINISTIC and not own.stored:
                return self._computed(own, chain, draw)
            values = own.in_state(self.trace, chain, draw, drawn=drawn)
            return values if own.declared is None else values.take(own.declared)

        expected = partial(in_state, drawn=False) if own.table else None
        variable = Derived(dims, shape, in_state, expected, own.topic_axes)
        variable.coords = {
            dim: self.record.coords[dim] for dim in dims if dim in self.record.coords
        }
        variable.follows_labels = follows_labels or len(set(self.record.classes)) == n_topics
        variable.holds_labels = name == self.record.chooser
        variable.dtype = np.int32 if own.kind == LATENT else np.float64
        return variable

    def _computed(self, own: VariableRecord, chain: int, draw: int) -> Array:
        mapped = self.read(own.name)[1].mapped
        free = self.free_values(own.needs, chain, draw)
        values = mapped.stand_ins() | {mapped.model.variables[n]: v for n, v in free.items()}
        return np.asarray(graph.evaluate(mapped.model.outputs[own.name], values))

    def _log_likelihood(self, unit: str) -> NamedVariable:
        declare, parts = self.read("log_likelihood")
        return log_likelihood(declare, parts, self.corpus, self.free_values, unit)
