"""Which topics may swap places, and which variables can follow them when they do."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.traversal import toposort
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.random.type import RandomType

from wordurn._core.arrays import Array
from wordurn._engine.general.chain import Chain, random_keys
from wordurn._engine.general.counting import recount
from wordurn._engine.general.replay import replay_all
from wordurn._engine.general.start import allowed_values, random_state
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.coordinates import log_density
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.reading.mapped import MappedNetwork
from wordurn._models.declared.topics.parts import TopicParts


def symmetry_classes(parts: TopicParts) -> Array:
    """Two topics are of one class if swapping them leaves a state's probability as it is.

    Learned priors are left out of it: they swap along with the topics.
    """
    mapped, n_topics, rng = parts.mapped, parts.n_topics, np.random.default_rng(0)
    classes, layout = np.arange(n_topics), mapped.layout
    if parts.chooser is None or mapped.network.latent[parts.chooser].width != n_topics:
        return classes
    chain = Chain(layout, random_state(layout, allowed_values(layout), rng))
    states = []
    # One state of a tiny corpus could be symmetric by chance, and a start leaves tables unused.
    for _ in range(1 if mapped.network.n_latent > 100 * n_topics else 8):
        chain.advance(random_keys(rng, 1))
        states.append(chain.latent.copy())
    sites = mapped.network.sites(parts.chooser)

    def log_densities(labels: Array) -> list[float]:
        swapped = np.array(states)
        swapped[:, sites] = labels[swapped[:, sites]]
        return [_without_learned_priors(mapped, state) for state in swapped]

    original = log_densities(np.arange(n_topics))
    priors = [_priors_of(parts, topic) for topic in range(n_topics)]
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


def _priors_of(parts: TopicParts, topic: int) -> set[tuple[int, bytes]]:
    """Where a topic is allowed, and what its words can come from. A state may not use it all."""
    assert parts.chooser is not None
    network, priors = parts.mapped.network, set()
    for row in np.unique(network.variables[parts.words].rows[parts.topics.rows == topic]):
        number = int(network.table_of(row))
        weights = network.tables[number].weights
        priors.add((number, weights[(row - network.first_rows[number]) % len(weights)].tobytes()))
    if not len(network.latent[parts.chooser].parents):
        for number in parts.mapped.layout.users[parts.chooser]:
            priors.add((number, (network.tables[number].weights[:, topic] > 0).tobytes()))
    return priors


def _without_learned_priors(mapped: MappedNetwork, latent: Array) -> float:
    continuous, arrays = mapped.layout.continuous, mapped.layout.arrays(latent)
    arrays.priors[continuous.prior_slots[:, 0]] = 1
    arrays.prior_totals[continuous.total_slots[:, 0]] = 1
    return recount(arrays) + replay_all(continuous.tape_arrays(latent))


def cannot_follow(
    parts: TopicParts, classes: Array, topic_axes: Mapping[Variable, Sequence[int]]
) -> set[Variable]:
    """The parameters whose draws would be non-draws once their topic axes were permuted.

    All are permuted at a random point. Where that changes a density, or does not permute a table,
    a parameter there holds the topics in some other way, as a packed Cholesky factor does.
    """
    mapped, order = parts.mapped, np.arange(len(classes))
    for members in (np.flatnonzero(classes == each) for each in np.unique(classes)):
        order[members] = np.roll(members, 1)
    parameters = mapped.roles.parameters | mapped.roles.by_gradient
    if parts.chooser is None or (order == np.arange(len(order))).all() or not parameters:
        return set()
    before, sources = mapped.random_values(np.random.default_rng(0)), mapped.model.sources()
    after = before | {v: _permuted(before[v], order, axes) for v, axes in topic_axes.items()}
    chooser = mapped.latent[parts.chooser]
    after[chooser] = np.argsort(order)[after[chooser]]
    found = set[Variable]()
    for expression, axes in _symmetric_parts(parts):
        if not (own := sources(expression) & parameters):
            continue
        with np.errstate(all="ignore"):
            old, new = (np.asarray(graph.evaluate(expression, dict(v))) for v in (before, after))
        old, new = (_permuted(old, order, axes), new) if axes else (old.sum(), new.sum())
        if not np.allclose(old, new, 1e-9, 0):
            hiding = {v for v in own if _may_hide(mapped.shapes[v], topic_axes[v], len(order))}
            found |= hiding or own
    found |= _mixed_with(mapped, found) & parameters
    # So do the parameters of their priors, such as the coefficients of all logits but one.
    densities = [sources(each) & parameters for each, axes in _symmetric_parts(parts) if not axes]
    doubtful = {v for v in parameters if _may_hide(mapped.shapes[v], topic_axes[v], len(order))}
    while more := set().union(*(own for own in densities if own & found)) & doubtful - found:
        found |= more
    return found


def _permuted(values: Array, order: Array, axes: Sequence[int]) -> Array:
    for axis in axes:
        values = values.take(order, axis)
    return values


def _may_hide(shape: tuple[int, ...], topic_axes: Sequence[int], n_topics: int) -> bool:
    return shape.count(n_topics) > len(topic_axes) if topic_axes else math.prod(shape) > 1


def _symmetric_parts(parts: TopicParts) -> Iterator[tuple[Variable, list[int]]]:
    """Expressions that must be permuted along some axes or, without any, must keep their sums."""
    assert parts.chooser is not None
    mapped, sources = parts.mapped, parts.mapped.model.sources()
    yield parts.phi, [-2]
    for number in mapped.layout.users[parts.chooser]:
        yield mapped.sources[number].expression(mapped.network.tables[number]), [-1]
    for variable in mapped.model.variables.values():
        if variable not in mapped.roles.tables and variable not in mapped.discrete:
            yield log_density(variable, variable, sources), []
    yield from ((potential, []) for potential in mapped.model.potentials.values())


def _mixed_with(mapped: MappedNetwork, hiding: set[Variable]) -> set[Variable]:
    """What is multiplied by a matrix of theirs, as standard Normals are by a Cholesky factor."""
    variables, sources = list(mapped.model.variables.values()), mapped.model.sources()
    found = set[Variable]()
    for node in toposort(variables) if hiding else ():
        is_algebra = graph.is_product(node.op) or isinstance(node.op, Blockwise | OpFromGraph)
        is_random = any(isinstance(part.type, RandomType) for part in node.inputs)
        if is_algebra and len(node.inputs) > 1 and not is_random:
            own = sources(*node.inputs)
            found |= own if own & hiding else set()
    return found
