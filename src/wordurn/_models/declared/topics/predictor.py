"""Fold new documents into a declared model: declare it on them, and hold what documents share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.dirichlet import draw_dirichlet
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._core.parallel import Execution, run_tasks
from wordurn._core.progress import progress
from wordurn._core.seeds import child_seed, resolve_seed, stream
from wordurn._corpus.corpus import Corpus
from wordurn._engine.general.chain import Chain, random_keys
from wordurn._engine.general.layout import Layout
from wordurn._engine.general.network import NO_PARENT, Network
from wordurn._engine.general.start import allowed_values, random_state
from wordurn._engine.general.summing import children, log_marginals
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.reading.mapped import MappedNetwork
from wordurn._models.declared.topics.facts import Facts
from wordurn._models.declared.topics.holding import Relabelling, holding, shared_names, words_alone
from wordurn._models.declared.topics.sampler import TokenTopics
from wordurn._models.declared.topics.structure import (
    Declaration,
    Structure,
    declared,
    find_structure,
)
from wordurn._models.declared.topics.unknowns import concentrations, in_state
from wordurn._models.lda.prediction.documents import Documents
from wordurn._posterior.bound import Effort
from wordurn._posterior.intervals import summarise_shares
from wordurn._posterior.posterior import Posterior

_WARM_UP, _MOST = 20, 10_000


@dataclass(frozen=True, eq=False)
class _Folding:
    """The new documents' model, as it is declared and with the shared variables held."""

    structure: Structure
    plan: MappedNetwork
    held: Callable[[int, int], dict[str, Array]]  # Their values in a state of the fit.


@dataclass(frozen=True, eq=False)
class DeclaredFoldIn:
    declare: Declaration
    theta: str | None
    phi: str
    facts: Facts
    training: Corpus
    posterior: Posterior
    effort: Effort
    execution: Execution

    def __post_init__(self) -> None:
        checks.whole_number("draws", self.effort.draws, least=1, most=_MOST)
        checks.whole_number("sweeps", self.effort.sweeps, least=1, most=_MOST)

    def _folding(self, corpus: Corpus) -> _Folding:
        facts, trace = self.facts, self.posterior.trace
        try:
            model = declared(self.declare, corpus)
        except KeyError as error:
            raise InputError(
                f"declare failed on the new documents for want of {error}. Give them as a Corpus "
                "with the metadata that it reads. A response is not used, so any values will do."
            ) from error
        plain = words_alone(model, facts.words)
        names = shared_names(self.declare, self.training, facts.words) & set(plain.variables)
        relabellings = {}
        for name in sorted(names):
            if facts[name].kind == "latent":
                raise InputError(
                    f"New documents would share the latent {name} with the fitted ones, and only "
                    "tables and parameters can be held. Fit the model to all the documents."
                )
            shape = graph.infer_shape(plain.variables[name], plain.known())
            relabellings[name] = Relabelling(facts[name], facts, model, shape)

        def held(chain: int, draw: int) -> dict[str, Array]:
            values = {}
            for name, relabel in relabellings.items():
                unknown, mean = facts[name], None
                if unknown.table:
                    prior = concentrations(unknown, trace, chain, draw)[0]
                    mean = (prior[1] if unknown.kind == "Beta" else prior) / prior.sum()
                own = in_state(unknown, trace, chain, draw, drawn=False, by_term=name == self.phi)
                values[name] = relabel(own, mean)
            return values

        theta = self.theta if facts.theta_totals is not None else None
        structure = find_structure(holding(plain, {}), corpus, theta, self.phi)
        return _Folding(structure, holding(plain, held(0, 0)), held)

    def _visits(
        self, folding: _Folding, layout: Layout, number: int, seed: int
    ) -> Iterator[tuple[int, Chain]]:
        """The kept sweeps under evenly spaced states of one chain, each with its state's draw."""
        n_draws, (draws, sweeps, _) = self.posterior.n_draws, self.effort
        rng, plan = stream(seed, "fold in", number), folding.plan
        chain = Chain(layout, random_state(layout, allowed_values(layout), rng))
        for step, draw in enumerate(((np.arange(draws) + 0.5) * n_draws / draws).astype(int)):
            values = folding.held(number, int(draw))
            plan.set_inputs(chain, {plan.model.variables[name]: v for name, v in values.items()})
            warm_up = 0 if step else _WARM_UP
            chain.advance(random_keys(rng, sweeps // 2 + warm_up), done=warm_up, tune=2 * warm_up)
            for _ in range(sweeps - sweeps // 2):
                chain.advance(random_keys(rng, 1))
                yield int(draw), chain

    def _each_chain[T](self, task: Callable[[int], T]) -> list[T]:
        chains, execution = range(self.posterior.n_chains), self.execution
        with progress("New documents", len(chains), "chains", shown=execution.progressbar) as step:
            return list(run_tasks(task, chains, cores=execution.cores, advance=step))

    def proportions(self, corpus: Corpus, prob: float | None) -> list[Floats]:
        posterior, seed = self.posterior, resolve_seed(self.effort.random_seed)
        shape = corpus.n_documents, posterior.n_topics
        if not corpus.n_tokens:
            raise InputError("No word of the new documents is in the model's vocabulary.")
        n_kept = self.effort.draws * (self.effort.sweeps - self.effort.sweeps // 2)
        size = 16 * posterior.n_chains * shape[0] * shape[1] * (1 if prob is None else n_kept)
        require_memory(size, f"Answering for {shape[0]:,} documents", "Pass fewer at a time.")
        folding = self._folding(corpus)
        structure, layout = folding.structure, folding.plan.layout
        shares = TokenTopics(structure.topics, structure.documents, shape)
        numbers = {s.variable.name: n for n, s in folding.plan.collapsed.items()}
        table = None if structure.theta is None else numbers[str(self.theta)]

        def follow(number: int) -> tuple[Floats, list[Floats]]:
            rng, total, samples = stream(seed, "new theta", number), np.zeros(shape), []
            for draw, chain in self._visits(folding, layout, number, seed):
                rows = shares(chain.latent) + 1e-12 if table is None else chain.concentration(table)
                rows = rows[:, np.argsort(posterior.alignment.labels[number, draw])]
                total += (mean := rows / rows.sum(axis=1, keepdims=True))
                if prob is not None:
                    samples.append(mean if table is None else draw_dirichlet(rng, rows))
            return total / n_kept * posterior.alignment.weights[number], samples

        by_chain = self._each_chain(follow)
        means = np.sum([mean for mean, _ in by_chain], axis=0)
        totals = np.maximum(means.sum(axis=1, keepdims=True), 1e-300)
        if prob is None:
            return [means / totals]
        draws = np.array([samples for _, samples in by_chain])
        return [means / totals, *summarise_shares(draws, posterior.alignment.pooled, prob)[1:]]

    def log_probabilities(self, corpus: Corpus, method: str) -> list[Array]:
        if method != "completion":
            raise InputError(f"A declared model takes method='completion' only, not {method!r}.")
        seed, folding = resolve_seed(self.effort.random_seed), self._folding(corpus)
        structure, whole = folding.structure, folding.plan.layout
        is_hidden = _second_halves(corpus, seed)[structure.tokens]
        network = whole.network
        words = [variable.name for variable in network.variables].index(self.facts.words)
        hidden = network.first_sites[words] + np.flatnonzero(is_hidden)
        barren = _barren(whole, hidden)
        seen = Layout(_without(network, words, is_hidden, barren))
        summed, scored = _units(whole, hidden, barren)

        def follow(number: int) -> Floats:
            total, count = np.zeros(len(hidden)), 0
            for _, chain in self._visits(folding, seen, number, seed):
                shared = ("counts", "totals", "priors", "prior_totals")
                arrays = whole.arrays(chain.latent)
                arrays = arrays._replace(**{name: getattr(chain.arrays, name) for name in shared})
                total, count = total + np.exp(log_marginals(arrays, summed, scored)), count + 1
            return total / count

        logs, owners = np.log(np.mean(self._each_chain(follow), 0)), structure.documents[is_hidden]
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
