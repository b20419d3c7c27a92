"""A declared topic model's posterior as named variables."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.priors import Concentrations
from wordurn._corpus.corpus import Corpus
from wordurn._engine.general.chain import Chain
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.summing import children, log_marginals
from wordurn._engine.trace import Trace
from wordurn._models.declared.topics.facts import TRACKED, Facts, Unknown
from wordurn._models.declared.topics.holding import holding, words_alone
from wordurn._models.declared.topics.sampler import DOCUMENT_TOPIC
from wordurn._models.declared.topics.structure import Declaration, declared
from wordurn._models.declared.topics.unknowns import concentrations, in_state
from wordurn._posterior.posterior import TOPIC_TOKENS, Posterior
from wordurn._posterior.proportions import DirichletProportions, TokenShares
from wordurn._posterior.tables import CountTable
from wordurn._posterior.topics import DirichletTopics
from wordurn._posterior.variable import DOCUMENT, TERM, TOKEN, TOPIC, Derived, NamedVariable

SHARES = "topic_shares"
_MOST_SUMMED = 8


@dataclass(frozen=True, eq=False)
class DeclaredVariables:
    """`function` gives the model's function, or says which call needs it."""

    facts: Facts
    theta: str | None
    phi: str
    function: Callable[[str], Declaration]
    trace: Trace
    corpus: Corpus

    def posterior(self) -> Posterior:
        facts, variables = self.facts, self._variables
        names = facts.coords.get(facts[self.phi].dims[0] or "", [])
        # A name belongs to a topic only if no other topic can take its place.
        fixed = np.bincount(facts.classes)[facts.classes] == 1
        n_named = int(np.argmin([*fixed, False])) if all(isinstance(n, str) for n in names) else 0
        remedy = "This fit did not keep {}. Sample with store_assignments=True."
        lost = [unknown.name for unknown in facts.unknowns if unknown.name not in variables]
        return Posterior(
            self.trace,
            variables,
            self._table(facts[self.phi].table, self.corpus.n_terms),
            facts.classes,
            theta_name=next(iter(variables)),
            phi_name=self.phi,
            names=tuple(map(str, names[:n_named])),
            log_likelihood=None if facts.sums_to_words else self._likelihood,
            unavailable={name: remedy.format(name) for name in lost},
        )

    def _table(self, name: str, n_rows: int) -> CountTable:
        return CountTable(self.trace, name, n_rows, len(self.facts.classes))

    @cached_property
    def _variables(self) -> dict[str, NamedVariable]:
        theta = SHARES if self.facts.theta_totals is None else str(self.theta)
        variables = {theta: self._proportions(), self.phi: self._topics()}
        sizes = {DOCUMENT: self.corpus.n_documents, TERM: self.corpus.n_terms}
        sizes |= {TOKEN: self.corpus.n_tokens}
        for unknown in self.facts.unknowns:
            is_kept = unknown.kind != "latent" or self.trace.settings.store_assignments
            if is_kept and unknown.name not in variables:
                variables[unknown.name] = self._other(unknown, sizes)
        return variables

    def _topics(self) -> NamedVariable:
        topics, values = self.facts[self.phi], self.trace.draws.values
        tokens = values[TOPIC_TOKENS]
        beta, scale = concentrations(topics, self.trace, 0, 0), np.ones(tokens.shape[:2])
        if topics.numbers.dtype.kind != "f":
            scale = values[TRACKED][:, :, topics.numbers[0, 0]] / beta[0, 0]
        beta = beta[:, :1] if (beta == beta[:, :1]).all() else beta
        table = self._table(topics.table, self.corpus.n_terms)
        return DirichletTopics(table, tokens, Concentrations(beta, *topics.shape), scale)

    def _proportions(self) -> NamedVariable:
        n_documents, totals = self.corpus.n_documents, self.facts.theta_totals
        if self.theta is None or totals is None:
            return TokenShares(self._table(DOCUMENT_TOPIC, n_documents), self.corpus.lengths)
        table, alpha = self.facts[self.theta], np.empty(self.trace.draws.values[TOPIC_TOKENS].shape)

        def priors(chain: int, draw: int, documents: Array) -> Floats:
            numbers = table.numbers[documents]
            if numbers.dtype.kind == "f":
                return numbers
            return np.asarray(self.trace.draws.values[TRACKED][chain, draw, numbers])

        if table.numbers.dtype.kind == "f":
            alpha[:] = table.numbers.mean(axis=0)
        else:
            for state in np.ndindex(alpha.shape[:2]):
                alpha[state] = concentrations(table, self.trace, *state).mean(axis=0)
        own = priors if len(table.numbers) > 1 else None
        return DirichletProportions(self._table(table.table, n_documents), totals, alpha, own)

    def _other(self, unknown: Unknown, sizes: dict[str, int]) -> NamedVariable:
        """It adds the variable's dimensions to `sizes`."""
        name, dims, n_topics = unknown.name, list[str](), len(self.facts.classes)
        shape = unknown.shape if unknown.declared is None else unknown.declared.shape
        follows_labels = True
        for axis, (dim, size) in enumerate(zip(unknown.dims, shape, strict=True)):
            is_topic = axis in unknown.topic_axes
            if not dim and not is_topic and size == n_topics and unknown.kind != "latent":
                follows_labels = False  # It may run over the topics, or not.
            dim = TOPIC if is_topic and TOPIC not in dims else dim or f"{name}_dim_{axis}"
            if (dim == TOPIC and (not is_topic or TOPIC in dims)) or sizes.get(dim, size) != size:
                dim = f"{name}_{dim}"
            sizes[dim] = size
            dims.append(dim)

        def draw(chain: int, draw: int) -> Array:
            values = in_state(unknown, self.trace, chain, draw, drawn=True)
            return values if unknown.declared is None else values.take(unknown.declared)

        variable = Derived(dims, shape, draw, topic_axes=unknown.topic_axes)
        variable.coords = {dim: self.facts.coords[dim] for dim in dims if dim in self.facts.coords}
        variable.follows_labels = follows_labels or len(set(self.facts.classes)) == n_topics
        variable.holds_labels = name == self.facts.chooser
        variable.dtype = np.int32 if unknown.kind == "latent" else np.float64
        return variable

    def _likelihood(self, unit: str) -> NamedVariable:
        """Words that share a latent value are not independent, so they are scored together."""
        model = declared(self.function("log_likelihood"), self.corpus)
        plain = words_alone(model, self.facts.words)
        held = [u for u in self.facts.unknowns if u.kind != "latent" and u.name in plain.variables]

        def values(chain: int, draw: int) -> dict[str, Array]:
            """The very draws of the posterior group."""
            return {
                u.name: self._variables[u.name].own_draw(chain, draw)
                if u.declared is None
                else in_state(u, self.trace, chain, draw, drawn=True)
                for u in held
            }

        plan = holding(plain, values(0, 0))
        summed, scored = _independent_units(plan.layout, self.facts.words)
        state = Chain(plan.layout, np.zeros(summed.shape[1], int))

        def scores(chain: int, draw: int) -> Floats:
            own = values(chain, draw)
            plan.set_inputs(state, {plain.variables[name]: value for name, value in own.items()})
            return log_marginals(state.arrays, summed, scored)

        by_token = scored.shape[0] == self.corpus.n_tokens and self.facts.words not in plain.origins
        if unit == DOCUMENT:
            raise InputError("This model gives its log-likelihood by token. Pass True.")
        return Derived((TOKEN if by_token else "unit",), scored.shape[:1], scores)


def _independent_units(layout: Layout, words: str) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The latent sites and the words of each group that shares no latent value with another."""
    network, below = layout.network, children(layout)
    below.resize((below.shape[1],) * 2)
    groups = connected_components(below, directed=False)[1]
    sites = network.sites([variable.name for variable in network.variables].index(words))
    found, firsts = np.unique(groups[sites], return_index=True)
    marks = np.ones(len(groups), bool), (groups, np.arange(len(groups)))
    members = sparse.csr_array(marks)[found[np.argsort(firsts)]]
    summed = members[:, : network.n_latent]
    if network.terms or np.diff(summed.indptr).max(initial=0) > _MOST_SUMMED:
        raise InputError(
            f"The log-likelihood of {words} is out of reach: too many latent values depend on one "
            "another to be summed out. Compare models by their perplexity."
        )
    is_word = np.zeros(len(groups), bool)
    is_word[sites] = True
    scored = sparse.csr_array(members.multiply(is_word))
    scored.eliminate_zeros()
    return summed, scored
