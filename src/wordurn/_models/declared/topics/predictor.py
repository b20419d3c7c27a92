"""Fold new documents into a declared model: declare it on them, and hold what documents share."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pymc as pm
from scipy import sparse

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._core.parallel import Execution, run_tasks
from wordurn._core.progress import progress
from wordurn._core.seeds import child_seed, resolve_seed, stream
from wordurn._corpus.corpus import Corpus
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.network import NO_PARENT, Network
from wordurn._engine.general.summing import children
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.gradients.formula import GraphFormula
from wordurn._models.declared.topics.holding import (
    Relabelling,
    fitted_places,
    holding,
    require_same_places,
    shared_shapes,
    words_alone,
)
from wordurn._models.declared.topics.parts import Declaration, TopicParts, declared, find_parts
from wordurn._models.declared.topics.record import LATENT, ModelRecord
from wordurn._models.declared.topics.sampler import TokenCounts, document_counts
from wordurn._models.declared.topics.visiting import (
    ChainStates,
    HeldState,
    HiddenWords,
    NewProportions,
    Visits,
)
from wordurn._models.lda.prediction.documents import Documents
from wordurn._posterior.bound import Effort
from wordurn._posterior.intervals import summarise_shares
from wordurn._posterior.posterior import Posterior

_MOST = 10_000


@dataclass(frozen=True, eq=False)
class DeclaredFoldIn:
    declare: Declaration
    theta: str | None
    phi: str
    record: ModelRecord
    training: Corpus
    posterior: Posterior
    effort: Effort
    execution: Execution

    def __post_init__(self) -> None:
        checks.whole_number("draws", self.effort.draws, least=1, most=_MOST)
        checks.whole_number("sweeps", self.effort.sweeps, least=1, most=_MOST)

    def _declared_on(self, corpus: Corpus) -> pm.Model:
        try:
            return declared(self.declare, corpus)
        except KeyError as error:
            raise InputError(
                f"declare failed on the new documents for want of {error}. Give them as a Corpus "
                "with the metadata that it reads. A response is not used, so any values will do."
            ) from error

    def _holding(
        self, model: pm.Model, corpus: Corpus
    ) -> tuple[TopicParts, dict[str, Relabelling]]:
        """The new documents' model, with the variables that all documents share held."""
        record = self.record
        plain, shared, by_position = words_alone(model, record.words), {}, []
        of_one = shared_shapes(self.declare, self.training, record.words)
        for name in sorted(of_one.keys() & plain.variables.keys()):
            if record[name].kind == LATENT:
                raise InputError(
                    f"New documents would share the latent {name} with the fitted ones, and only "
                    "tables and parameters can be held. Fit the model to all the documents."
                )
            shape = graph.infer_shape(plain.variables[name], plain.known())
            shared[name] = Relabelling(record[name], record, model, shape)
            axes = zip(record[name].dims, record[name].shape, of_one[name], strict=True)
            if any(was != size and dim not in record.coords for dim, was, size in axes):
                by_position.append(name)
        if by_position:
            require_same_places(self.declare, self.training, corpus, model, record, by_position)
        mapped = holding(plain, self._held(shared, 0, 0))
        if not record[record.topics or self.phi].table:
            self._check_topics(graph.evaluate(plain.outputs[self.phi], mapped.stand_ins()))
        return find_parts(
            mapped, corpus, None if record.has_shares else self.theta, self.phi
        ), shared

    def _topic_places(self, model: pm.Model) -> Array:
        """The sampler's label of each topic, if the new documents' model lists them otherwise."""
        dim = self.record[self.phi].dims[-2] or self.record[self.record.topics or self.phi].dims[-2]
        if (places := fitted_places(self.record, model, dim)) is None:
            return np.arange(self.posterior.n_topics)
        if places.min() < 0:
            raise InputError(
                f"The new documents bring the {dim} {places.idxmin()!r}, which the fit "
                "lacks. Keep the coords that the model was fitted with."
            )
        return np.asarray(places)

    def _check_topics(self, phi: Floats) -> None:
        """A function that takes a background from its corpus would give new ones other topics."""
        fitted, weights = self.posterior[self.phi].own_draw(0, 0), np.arange(phi.shape[-1]) % 7
        old, new = (np.ravel(np.sqrt(each) @ weights) for each in (fitted, phi))
        if not np.isclose(new[:, None], old, 1e-5).any(axis=1).all():
            raise InputError(
                f"On the new documents, declare gives another {self.phi} for the same parameters. "
                "Whatever it takes from the corpus, such as the list of periods or the terms' "
                "frequencies, must come from the fitted one: pass it in with functools.partial."
            )

    def _held(self, shared: Mapping[str, Relabelling], chain: int, draw: int) -> dict[str, Array]:
        record, trace, values = self.record, self.posterior.trace, {}
        for name, relabel in shared.items():
            own, mean = record[name], None
            if own.table:
                prior = own.given(trace, chain, draw)[0]
                mean = (prior[1] if own.kind == "Beta" else prior) / prior.sum()
            by_term = record.has_plain_topics and name == (record.topics or self.phi)
            values[name] = relabel(
                own.in_state(trace, chain, draw, drawn=False, by_term=by_term), mean
            )
        return values

    def _each_chain[T](
        self, task: Callable[[ChainStates], T], shared: Mapping[str, Relabelling]
    ) -> list[T]:
        """Under evenly spaced states. Threads make each when they come to it."""
        posterior, execution, count = self.posterior, self.execution, self.effort.draws
        draws = ((np.arange(count) + 0.5) * posterior.n_draws / count).astype(int).tolist()

        def states(chain: int) -> Iterator[HeldState]:
            for draw in draws:
                order = np.argsort(posterior.alignment.labels[chain, draw])
                yield HeldState(self._held(shared, chain, draw), order)

        gather = iter if execution.client is None else list
        chains = [(chain, gather(states(chain))) for chain in range(posterior.n_chains)]
        with progress("New documents", len(chains), "chains", shown=execution.progressbar) as step:
            return run_tasks(
                task, chains, cores=execution.cores, client=execution.client, advance=step
            )

    def proportions(self, corpus: Corpus, prob: float | None) -> list[Floats]:
        posterior, seed = self.posterior, resolve_seed(self.effort.random_seed)
        shape = corpus.n_documents, posterior.n_topics
        if not corpus.n_tokens:
            raise InputError("No word of the new documents is in the model's vocabulary.")
        n_kept = self.effort.draws * (self.effort.sweeps - self.effort.sweeps // 2)
        size = 16 * posterior.n_chains * shape[0] * shape[1] * (1 if prob is None else n_kept)
        require_memory(size, f"Answering for {shape[0]:,} documents", "Pass fewer at a time.")
        parts, shared = self._holding(model := self._declared_on(corpus), corpus)
        mapped = parts.mapped
        theta: int | GraphFormula | TokenCounts = document_counts(parts, corpus)
        if parts.theta_table is not None:
            theta = parts.theta_table
        elif parts.computed_theta is not None:
            theta = mapped.formula(parts.computed_theta)
        visits = Visits(mapped.layout, mapped.gradients, self.effort.sweeps, seed)
        task = NewProportions(visits, theta, self._topic_places(model), prob is not None)
        by_chain = self._each_chain(task, shared)
        weights = posterior.alignment.weights[:, None]
        means = np.sum(np.array([mean for mean, _ in by_chain]) * weights, axis=0)
        totals = np.maximum(means.sum(axis=1, keepdims=True), 1e-300)
        if prob is None:
            return [means / totals]
        draws = np.array([samples for _, samples in by_chain])
        return [means / totals, *summarise_shares(draws, posterior.alignment.pooled, prob)[1:]]

    def log_probabilities(self, corpus: Corpus, method: str) -> list[Array]:
        if method != "completion":
            raise InputError(f"A declared model takes method='completion' only, not {method!r}.")
        seed = resolve_seed(self.effort.random_seed)
        parts, shared = self._holding(self._declared_on(corpus), corpus)
        whole, is_hidden = parts.mapped.layout, _second_halves(corpus, seed)[parts.tokens]
        hidden = whole.network.first_sites[parts.words] + np.flatnonzero(is_hidden)
        barren = _barren(whole, hidden)
        seen = Layout(_without(whole.network, parts.words, is_hidden, barren))
        visits = Visits(seen, parts.mapped.gradients, self.effort.sweeps, seed)
        by_chain = self._each_chain(
            HiddenWords(visits, whole, *_units(whole, hidden, barren)), shared
        )
        logs, owners = np.log(np.mean(by_chain, axis=0)), parts.documents[is_hidden]
        size = corpus.n_documents
        return [np.bincount(owners, logs, size).astype(float), np.bincount(owners, minlength=size)]


def _second_halves(corpus: Corpus, seed: int) -> Array:
    """Whether each token is scored. Each document's scored words are those that LDA scores."""
    key = child_seed(seed, "new documents")
    shuffled = Documents.arrange(corpus.terms, corpus.offsets, None, key)
    documents = corpus.token_documents()
    place = np.arange(corpus.n_tokens) - corpus.offsets[documents]
    ties = stream(seed, "occurrences").random(corpus.n_tokens)
    theirs = np.lexsort((place, shuffled.tokens, documents))
    hidden = np.empty(corpus.n_tokens, bool)
    hidden[np.lexsort((ties, corpus.terms, documents))] = (place >= corpus.lengths[documents] // 2)[
        theirs
    ]
    return hidden


def _barren(layout: Layout, hidden: Array) -> Array:
    """Which latent sites have nothing observed below them. Those are summed out, not sampled."""
    network, below = layout.network, children(layout)
    matters = np.ones(below.shape[1], bool)
    matters[hidden] = False
    has_terms = np.diff(layout.continuous.links.first_edges) > 0
    for number, variable in reversed(list(enumerate(network.latent))):
        sites = network.sites(number)
        parents = variable.parents[variable.parents != NO_PARENT]
        if not (parents >= sites.start).any():  # The end of a chain would have too many states.
            matters[sites] = (below[sites] @ matters) | has_terms[sites]
    return ~matters[: network.n_latent]


def _without(network: Network, words: int, is_hidden: Array, barren: Array) -> Network:
    latent = tuple(
        replace(variable, amounts=(~barren[network.sites(number)]).astype(int))
        for number, variable in enumerate(network.latent)
    )
    own, seen = network.variables[words], ~is_hidden
    assert own.observed is not None
    parts = {"pattern": own.pattern[seen], "parents": own.parents[:, seen]}
    fewer = replace(own, **parts, shape=(int(seen.sum()),), observed=own.observed[seen])  # type: ignore[arg-type]
    observed = tuple(fewer if variable is own else variable for variable in network.observed)
    return replace(network, latent=latent, observed=observed)


def _units(layout: Layout, hidden: Array, barren: Array) -> tuple[sparse.csr_array, ...]:
    """For each hidden word, its barren ancestors, and itself."""
    parents = sparse.csr_array(children(layout).multiply(barren[:, None]).T)
    parents.eliminate_zeros()
    summed = newest = parents[hidden]
    while newest.nnz:
        newest = newest @ parents[: len(barren)]
        summed = summed + newest
    marks = np.ones(len(hidden), bool), hidden, np.arange(len(hidden) + 1)
    return summed, sparse.csr_array(marks, (len(hidden), parents.shape[0]))
