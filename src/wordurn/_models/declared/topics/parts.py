"""Find the words, the topics and the documents in a declared model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pymc as pm

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._corpus.corpus import Corpus
from wordurn._engine.general.network import NO_PARENT, Discrete, Lookup
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.reading.mapped import MappedNetwork

type Declaration = Callable[[Corpus], pm.Model]

ELSEWHERE = -1


def declared(declare: Declaration, corpus: Corpus) -> pm.Model:
    if not isinstance(model := declare(corpus), pm.Model):
        raise InputError(f"declare must return a pm.Model, not {type(model).__name__}.")
    return model


@dataclass(frozen=True, eq=False)
class TopicParts:
    """Tables and variables are given by their numbers in the network."""

    mapped: MappedNetwork
    phi: Variable
    shape: tuple[int, ...]  # Of phi: any axes of versions, then the topics and the terms.
    phi_rows: Array  # For each row of the network, the row of phi that it is, or ELSEWHERE.
    phi_table: int | None  # If phi is a Dirichlet that is integrated out.
    theta_table: int | None  # Likewise for each document's proportions.
    computed_theta: Variable | None  # Or their expression, if that is one of parameters.
    words: int
    tokens: Array  # For each element of the words, the corpus's token that it is.
    documents: Array  # And its document.
    topics: Lookup  # And its topic.
    chooser: int | None  # The latent variable whose values are topics, if there is one.
    choices: Array  # For each element of the words, its site of that variable.

    @property
    def n_topics(self) -> int:
        return self.shape[-2]

    @property
    def sites_by_token(self) -> Array:
        """`choices`, in the corpus's order."""
        return self.choices[np.argsort(self.tokens)]


def find_parts(mapped: MappedNetwork, corpus: Corpus, theta: str | None, phi: str) -> TopicParts:
    outputs, network = mapped.model.outputs, mapped.network
    if theta is not None:
        checks.one_of("theta", theta, outputs)
    expression = outputs[checks.one_of("phi", phi, outputs)]
    shape, sources = mapped.shape_of(expression), mapped.model.sources()(expression)
    if len(shape) < 2 or shape[-1] != corpus.n_terms or sources & mapped.roles.latent:
        raise InputError(
            f"{phi} must end in topics × terms, with {corpus.n_terms:,} terms, and depend on no "
            f"discrete variable, but has shape {shape}."
        )
    values = mapped.random_values(np.random.default_rng(0))
    phi_rows = _rows_of(
        mapped, np.reshape(graph.evaluate(expression, values), (-1, shape[-1])), values
    )
    words, tokens = _find_words(mapped, corpus, phi_rows, phi)
    variable, documents = network.variables[words], corpus.token_documents()[tokens]
    topics = _topics(variable, phi_rows, shape[-2], phi)
    chooser, choices = _chooser(mapped, topics)
    table, computed = None, None
    if theta is not None and chooser is not None and not len(network.latent[chooser].parents):
        rows = network.latent[chooser].current_rows(np.zeros(0, int))
        rows = rows[choices - network.first_sites[chooser]]
        if mapped.shape_of(outputs[theta]) == (corpus.n_documents, shape[-2]):
            table, computed = _proportions(mapped, outputs[theta], rows, documents, values)
    phi_table = _collapsed_topics(mapped, phi_rows, phi)
    if phi_table is None and sources & mapped.roles.tables:
        raise InputError(f"{phi} must be a Dirichlet, or an expression of parameters alone.")
    found = words, tokens, documents, topics, chooser, choices
    return TopicParts(mapped, expression, shape, phi_rows, phi_table, table, computed, *found)


def _rows_of(mapped: MappedNetwork, wanted: Floats, values: dict[Variable, Array]) -> Array:
    """For each row of the network, the wanted row that it equals at these random values.

    Rewrites and transpositions hide which expression a table is, but not its numbers.
    """
    network, found = mapped.network, list[Array]()
    weights = np.random.default_rng(0).random(wanted.shape[1])
    for table, source in zip(network.tables, mapped.sources, strict=True):
        places = np.full(table.n_rows, ELSEWHERE)
        if table.width == wanted.shape[1] and table.n_rows and len(wanted):
            own = source.variable if table.collapsed else source.expression(table)
            rows = np.reshape(graph.evaluate(own, values), (table.n_rows, -1))
            if rows.shape == wanted.shape and np.allclose(rows, wanted, 1e-9, 0):
                places = np.arange(len(rows))
            elif rows.shape[1] == table.width:
                order = np.argsort(sums := wanted @ weights)
                nearest = order[
                    np.searchsorted((sums[order][1:] + sums[order][:-1]) / 2, rows @ weights)
                ]
                places = np.where(
                    np.isclose(rows, wanted[nearest], 1e-9, 0).all(1), nearest, places
                )
        found.append(places)
    return np.concatenate([np.zeros(0, int), *found])


def _collapsed_topics(mapped: MappedNetwork, phi_rows: Array, phi: str) -> int | None:
    network = mapped.network
    numbers = np.unique(network.table_of(np.flatnonzero(phi_rows != ELSEWHERE))).tolist()
    if not any(network.tables[number].collapsed for number in numbers):
        return None
    own = phi_rows[slice(*network.first_rows[numbers[0] : numbers[0] + 2])]
    name = network.tables[numbers[0]].name
    if len(numbers) > 1 or (own != np.arange(len(own))).any() or name in mapped.model.subsets:
        raise InputError(
            f"{phi} rearranges the Dirichlet {name}. Declare one Dirichlet whose last axes are the "
            "topics and all the terms, with a concentration of 0 for any that a row lacks."
        )
    return int(numbers[0])


def _proportions(
    mapped: MappedNetwork,
    theta: Variable,
    rows: Array,
    documents: Array,
    values: dict[Variable, Array],
) -> tuple[int | None, Variable | None]:
    """Theta's table or its expression, if each token's topic is drawn from its document's row."""
    network, sources = mapped.network, mapped.model.sources()(theta)
    for number, source in mapped.collapsed.items():
        if source.variable is theta:
            n_users = sum(number in tables for tables in mapped.layout.users)
            is_own = np.array_equal(rows - network.first_rows[number], documents)
            return number if n_users == 1 and is_own else None, None
    if sources & mapped.roles.block or (rows < 0).any():
        return None, None
    wanted = np.asarray(graph.evaluate(theta, values))
    found = _rows_of(mapped, wanted, values)[rows]
    is_own = (found != ELSEWHERE).all() and np.allclose(wanted[found, 0], wanted[documents, 0])
    return None, theta if is_own else None


def _find_words(
    mapped: MappedNetwork, corpus: Corpus, phi_rows: Array, phi: str
) -> tuple[int, Array]:
    for number, variable in enumerate(mapped.network.variables):
        if variable.observed is None or (phi_rows[variable.rows] == ELSEWHERE).all():
            continue
        tokens = np.arange(corpus.n_tokens)
        if (origins := mapped.model.origins.get(variable.name)) is not None:
            tokens = np.lexsort((corpus.terms, corpus.token_documents()))
            if not np.array_equal(origins, corpus.token_documents()):
                continue
        if np.array_equal(variable.observed, corpus.terms[tokens]):
            return number, tokens
    raise InputError(
        f"No variable that draws from the rows of {phi} observes the corpus. Those rows must be "
        "probabilities. Give a Categorical observed=corpus.terms, or a Multinomial or Poisson "
        "observed=corpus.to_counts().toarray(). For a model of anything else, use wu.collapse."
    )


def _topics(words: Discrete, phi_rows: Array, n_topics: int, phi: str) -> Lookup:
    """A word that comes from another table, through a switch, has the topic that it would have."""
    rows = phi_rows[words.rows]
    topics = np.where(rows == ELSEWHERE, ELSEWHERE, rows % n_topics)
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


def _chooser(mapped: MappedNetwork, topics: Lookup) -> tuple[int | None, Array]:
    for axis, sites in enumerate(topics.parents, start=1):
        owners = np.unique(np.searchsorted(mapped.network.first_sites, sites, side="right") - 1)
        values = np.moveaxis(topics.rows, axis, -1)
        is_topic = (values == np.arange(values.shape[-1])).all()
        if is_topic and len(owners) == 1 and sites[0] != NO_PARENT:
            return int(owners[0]), sites
    return None, np.zeros(0, int)
