"""Find the words, the topics and the documents in a declared model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pymc as pm

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus
from wordurn._engine.general.chain import Chain, random_keys
from wordurn._engine.general.counting import recount
from wordurn._engine.general.network import NO_PARENT, Discrete, Lookup
from wordurn._engine.general.replay import replay_all
from wordurn._engine.general.start import allowed_values, random_state
from wordurn._models.declared.declaration.families import DIRICHLET, family
from wordurn._models.declared.reading.mapped import MappedNetwork

type Declaration = Callable[[Corpus], pm.Model]


def declared(declare: Declaration, corpus: Corpus) -> pm.Model:
    if not isinstance(model := declare(corpus), pm.Model):
        raise InputError(f"declare must return a pm.Model, not {type(model).__name__}.")
    return model


@dataclass(frozen=True, eq=False)
class Structure:
    """Tables and variables are given by their numbers in the plan's network."""

    plan: MappedNetwork
    phi: int
    theta: int | None  # The table of each document's topic proportions, if there is one.
    words: int
    tokens: Array  # For each element of the words, the corpus's token that it is.
    documents: Array  # And its document.
    topics: Lookup  # And its topic.
    chooser: int | None  # The latent variable whose values are topics, if there is one.
    choices: Array  # For each element of the words, its site of that variable.

    @property
    def n_topics(self) -> int:
        return self.plan.network.tables[self.phi].n_rows

    @property
    def sites_by_token(self) -> Array:
        """`choices`, in the corpus's order."""
        return self.choices[np.argsort(self.tokens)]


def find_structure(plan: MappedNetwork, corpus: Corpus, theta: str | None, phi: str) -> Structure:
    network, numbers = plan.network, {s.variable.name: n for n, s in plan.collapsed.items()}
    if theta is not None:
        checks.one_of("theta", theta, plan.model.outputs)
    checks.one_of("phi", phi, plan.model.outputs)
    if phi not in numbers or family(plan.sources[numbers[phi]].variable) != DIRICHLET:
        why = f", and {plan.roles.reasons[phi]}" if phi in plan.roles.reasons else ""
        raise InputError(f"phi must name a Dirichlet variable that is integrated out{why}.")
    shape = plan.shapes[plan.sources[numbers[phi]].variable]
    if len(shape) != 2 or shape[1] != corpus.n_terms or phi in plan.model.subsets:
        raise InputError(
            f"{phi} must be topics × terms, with {corpus.n_terms:,} terms, but has shape {shape}."
        )
    words, tokens = _find_words(plan, corpus, numbers[phi])
    variable, documents = network.variables[words], corpus.token_documents()[tokens]
    topics = _topics(variable, network.first_rows[numbers[phi]], shape[0], phi)
    chooser, choices = _chooser(plan, topics)
    own = numbers.get(theta or "")
    if own is not None and not _is_by_document(plan, own, chooser, choices, documents, corpus):
        own = None
    return Structure(plan, numbers[phi], own, words, tokens, documents, topics, chooser, choices)


def _find_words(plan: MappedNetwork, corpus: Corpus, phi: int) -> tuple[int, Array]:
    network = plan.network
    for number, variable in enumerate(network.variables):
        if variable.observed is None or phi not in network.tables_of(variable):
            continue
        tokens = np.arange(corpus.n_tokens)
        if (origins := plan.model.origins.get(variable.name)) is not None:
            tokens = np.lexsort((corpus.terms, corpus.token_documents()))
            if not np.array_equal(origins, corpus.token_documents()):
                continue
        if np.array_equal(variable.observed, corpus.terms[tokens]):
            return number, tokens
    raise InputError(
        f"No variable that draws from {network.tables[phi].name} observes the corpus. Give a "
        "Categorical observed=corpus.terms, or a Multinomial "
        "observed=corpus.to_counts().toarray(). For a model of anything else, use wu.collapse."
    )


def _topics(words: Discrete, first_row: int, n_topics: int, phi: str) -> Lookup:
    """A word that comes from another table, through a switch, has the topic that it would have."""
    topics = words.rows - first_row
    topics = np.where((topics >= 0) & (topics < n_topics), topics, -1)
    for axis in np.argsort(topics.shape[1:], kind="stable") + 1:
        lowest = topics.min(axis, keepdims=True, where=topics >= 0, initial=n_topics)
        is_switch = (lowest == topics.max(axis, keepdims=True)) & (lowest < n_topics)
        topics = np.where(is_switch, lowest, topics)
    if (topics < 0).any():
        raise InputError(
            f"Some words of {words.name} have no topic: they draw from another table than {phi}, "
            f"and no switch would give them one row of {phi}. Add that table's rows to {phi}, "
            "or use wu.collapse."
        )
    return Lookup(words.name, topics, words.pattern, words.parents)


def _chooser(plan: MappedNetwork, topics: Lookup) -> tuple[int | None, Array]:
    for axis, sites in enumerate(topics.parents, start=1):
        owners = np.unique(np.searchsorted(plan.network.first_sites, sites, side="right") - 1)
        values = np.moveaxis(topics.rows, axis, -1)
        is_topic = (values == np.arange(values.shape[-1])).all()
        if is_topic and len(owners) == 1 and sites[0] != NO_PARENT:
            return int(owners[0]), sites
    return None, np.zeros(0, int)


def _is_by_document(
    plan: MappedNetwork,
    table: int,
    chooser: int | None,
    choices: Array,
    documents: Array,
    corpus: Corpus,
) -> bool:
    """Whether a table has a row for each document, from which that document's topics are drawn."""
    network = plan.network
    users = [n for n, each in enumerate(network.variables) if table in network.tables_of(each)]
    if chooser is None or users != [chooser] or len(network.latent[chooser].parents):
        return False
    rows = network.latent[chooser].current_rows(np.zeros(0, int)) - network.first_rows[table]
    own = rows[choices - network.first_sites[chooser]]
    return plan.sources[table].shape == (corpus.n_documents,) and np.array_equal(own, documents)


def symmetry_classes(structure: Structure) -> Array:
    """Two topics are of one class if swapping them leaves a state's probability as it is.

    Learned priors are left out of it: they swap along with the topics.
    """
    plan, n_topics, rng = structure.plan, structure.n_topics, np.random.default_rng(0)
    classes, layout = np.arange(n_topics), plan.layout
    if structure.chooser is None or plan.network.latent[structure.chooser].width != n_topics:
        return classes
    chain = Chain(layout, random_state(layout, allowed_values(layout), rng))
    states = []
    # One state of a tiny corpus could be symmetric by chance, and a start leaves tables unused.
    for _ in range(1 if plan.network.n_latent > 100 * n_topics else 8):
        chain.advance(random_keys(rng, 1))
        states.append(chain.latent.copy())
    sites = plan.network.sites(structure.chooser)

    def log_densities(labels: Array) -> list[float]:
        swapped = np.array(states)
        swapped[:, sites] = labels[swapped[:, sites]]
        return [_without_learned_priors(plan, state) for state in swapped]

    original = log_densities(np.arange(n_topics))
    priors = [_priors_of_words(structure, topic) for topic in range(n_topics)]
    for topic in range(1, n_topics):
        for other in np.unique(classes[:topic]):
            labels = np.arange(n_topics)
            labels[[topic, other]] = other, topic
            if priors[topic] == priors[other] and np.allclose(
                log_densities(labels), original, rtol=1e-11, atol=1e-7
            ):
                classes[topic] = other
                break
    return classes


def _priors_of_words(structure: Structure, topic: int) -> set[tuple[int, bytes]]:
    """The tables and priors that a topic's words can come from. A state may not use them all."""
    network, priors = structure.plan.network, set()
    for row in np.unique(network.variables[structure.words].rows[structure.topics.rows == topic]):
        number = int(network.table_of(row))
        weights = network.tables[number].weights
        priors.add((number, weights[(row - network.first_rows[number]) % len(weights)].tobytes()))
    return priors


def _without_learned_priors(plan: MappedNetwork, latent: Array) -> float:
    continuous, arrays = plan.layout.continuous, plan.layout.arrays(latent)
    arrays.priors[continuous.prior_slots[:, 0]] = 1
    arrays.prior_totals[continuous.total_slots[:, 0]] = 1
    return recount(arrays) + replay_all(continuous.tape_arrays(latent))
