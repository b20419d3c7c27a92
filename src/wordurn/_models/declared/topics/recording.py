"""Make the record of a declared topic model."""

import hashlib
import json
import math
from dataclasses import replace

import numpy as np
import pymc as pm

from wordurn._core.arrays import Array
from wordurn._engine.general.chain import table_name
from wordurn._engine.trace import NUMBERS
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.families import DIRICHLET, family
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.reading.mapped import MappedNetwork, stored_prior
from wordurn._models.declared.sampling.sampler import fingerprint
from wordurn._models.declared.topics.parts import ELSEWHERE, TopicParts
from wordurn._models.declared.topics.record import (
    DETERMINISTIC,
    LATENT,
    PARAMETER,
    ModelRecord,
    VariableRecord,
)
from wordurn._models.declared.topics.symmetry import cannot_follow, symmetry_classes

_LARGEST_STORED = 2**12  # A larger Deterministic is computed when it is asked for.


def digest(mapped: MappedNetwork) -> str:
    return hashlib.sha256(json.dumps(fingerprint(mapped)).encode()).hexdigest()[:16]


def tracked_slots(mapped: MappedNetwork) -> Array:
    tables = (t.slots for t in mapped.network.tables if t.collapsed and t.slots is not None)
    parts = (slots.ravel() for slots in (*mapped.parameters.values(), *tables))
    return np.unique(np.concatenate([np.zeros(0, int), *parts]))


def labels_of(model: pm.Model, dim: str | None) -> list[str | int | float] | None:
    values = model.coords.get(dim or "")
    if values is None:
        return None
    plain = (value.item() if isinstance(value, np.generic) else value for value in values)
    return [value if isinstance(value, str | int | float) else str(value) for value in plain]


def make_record(model: pm.Model, parts: TopicParts, phi: str) -> ModelRecord:
    mapped, network = parts.mapped, parts.mapped.network
    topics = phi if parts.phi_table is None else network.tables[parts.phi_table].name
    phi_dims = mapped.model.dims.get(phi) or mapped.model.dims.get(topics) or [None, None]
    classes, tracked = symmetry_classes(parts), tracked_slots(mapped)
    free = {v: _free(parts, v, tracked, phi_dims[-2]) for v in mapped.model.free}
    stuck = cannot_follow(parts, classes, {v: own.topic_axes for v, own in free.items()})
    unknowns = [replace(own, follows_labels=v not in stuck) for v, own in free.items()]
    topic_dims = {own.dims[axis] for own in unknowns for axis in own.topic_axes} | {phi_dims[-2]}
    for number, (name, expression) in enumerate(mapped.model.outputs.items()):
        if name not in mapped.model.variables:
            own = _deterministic(parts, name, f"{NUMBERS}deterministic_{number}", topic_dims)
            unknowns.append(_beside(parts, own, expression, {v: free[v] for v in stuck}))
    dims = {dim for unknown in unknowns if unknown.kind != LATENT for dim in unknown.dims if dim}
    coords = {dim: labels for dim in sorted(dims) if (labels := labels_of(model, dim)) is not None}
    totals, words = None, network.variables[parts.words]
    if parts.theta_table is not None and parts.chooser is not None:
        rows = network.latent[parts.chooser].current_rows(np.zeros(0, int))
        table = network.tables[parts.theta_table]
        totals = np.bincount(rows - network.first_rows[parts.theta_table], minlength=table.n_rows)
    others = np.unique(network.table_of(words.rows[parts.phi_rows[words.rows] == ELSEWHERE]))
    has_theta = totals is not None or parts.computed_theta is not None
    one_each = len(np.unique(parts.choices)) == words.size
    return ModelRecord(
        unknowns=unknowns,
        coords=coords,
        classes=classes,
        chooser=None if parts.chooser is None else network.latent[parts.chooser].name,
        words=words.name,
        other_sources=[network.tables[number].name for number in others],
        theta_totals=totals,
        sums_to_words=has_theta and one_each and not len(others) and len(parts.shape) == 2,
        digest=digest(mapped),
        computes_theta=parts.computed_theta is not None,
        topics="" if topics == phi else topics,
        has_plain_topics=_has_plain_topics(parts),
        parents=[parent.name for parent in network.parents],
    )


def _dims(mapped: MappedNetwork, name: str, shape: list[int]) -> list[str | None]:
    return list(mapped.model.dims.get(name) or [None] * len(shape))


def _own_axes(parts: TopicParts, expression: Variable, n_axes: int) -> set[int]:
    """Theta and phi have their topics in a known place, whatever they call that axis."""
    table = None if parts.phi_table is None else parts.mapped.sources[parts.phi_table].variable
    if expression is parts.phi or expression is table:
        return {n_axes - 2}
    return {1} if expression is parts.computed_theta else set()


def _free(
    parts: TopicParts, variable: Variable, tracked: Array, topic_dim: str | None
) -> VariableRecord:
    mapped, network, name = parts.mapped, parts.mapped.network, variable.name
    shape = list(mapped.shapes[variable])
    dims = _dims(mapped, name, shape)
    named = {axis for axis, dim in enumerate(dims) if dim and dim == topic_dim}
    axes = sorted(named | _own_axes(parts, variable, len(shape)))
    if variable in mapped.parameters:
        places = np.searchsorted(tracked, mapped.parameters[variable])
        return VariableRecord(name, PARAMETER, shape, dims, np.asarray(places), axes)
    if variable in mapped.by_gradient:
        stored = mapped.stored_value(variable)
        return VariableRecord(
            name, PARAMETER, shape, dims, np.array(shape, int), axes, stored=stored
        )
    if scalars := mapped.scalars.get(variable):
        kind = "Normal" if scalars.is_normal else "Gamma"
        return VariableRecord(name, kind, shape, dims, scalars.places, axes, centre=scalars.centre)
    if variable in mapped.roles.latent:
        sites = network.sites(next(n for n, own in enumerate(mapped.latent) if own is variable))
        return VariableRecord(name, LATENT, shape, dims, np.array([sites.start, sites.stop]), axes)
    number = next(n for n, source in mapped.collapsed.items() if source.variable is variable)
    table, chooser = network.tables[number], parts.chooser
    # Topics are drawn from its rows, whatever it calls that axis.
    gives_topics = chooser is not None and number in mapped.layout.users[chooser]
    if gives_topics and family(variable) == DIRICHLET and table.width == parts.n_topics:
        axes = sorted({*axes, len(shape) - 1})
    numbers = table.weights if table.slots is None else np.searchsorted(tracked, table.slots)
    own = VariableRecord(
        name, str(family(variable)), shape, dims, numbers, axes, table_name(number)
    )
    own = replace(own, declared=mapped.model.declared_cells.get(name))
    if table.given:
        return replace(own, numbers=np.array(table.weights.shape), stored=stored_prior(number))
    return own


def _deterministic(
    parts: TopicParts, name: str, stored: str, topic_dims: set[str | None]
) -> VariableRecord:
    """A saved fit holds no code, so it stores theta, phi and any small one of the parameters."""
    mapped, expression = parts.mapped, parts.mapped.model.outputs[name]
    shape, sources = list(mapped.shape_of(expression)), mapped.model.sources()(expression)
    dims, own = _dims(mapped, name, shape), _own_axes(parts, expression, len(shape))
    axes = sorted(own | {axis for axis, dim in enumerate(dims) if dim and dim in topic_dims})
    is_stored = not sources & mapped.roles.block and (own or math.prod(shape) <= _LARGEST_STORED)
    record = VariableRecord(name, DETERMINISTIC, shape, dims, np.array(shape, int), axes)
    if is_stored:
        return replace(record, stored=stored)
    needs = [variable.name for variable in mapped.model.free if variable in sources]
    holds_labels = parts.chooser is not None and mapped.latent[parts.chooser] in sources
    # Whole numbers that follow from the topics' own may be topics, or anything else.
    return replace(
        record, needs=needs, follows_labels=not holds_labels or "float" in expression.dtype
    )


def _beside(
    parts: TopicParts,
    own: VariableRecord,
    expression: Variable,
    stuck: dict[Variable, VariableRecord],
) -> VariableRecord:
    """A Deterministic of parameters that cannot follow the topics may yet do so itself."""
    mapped, n_topics = parts.mapped, parts.n_topics
    sources = [stuck[v] for v in mapped.model.sources()(expression) if v in stuck]
    if not sources or _own_axes(parts, expression, len(own.shape)):
        return own
    if own.shape == [n_topics, n_topics]:  # A covariance follows, and its factor does not.
        value = graph.evaluate(expression, mapped.random_values(np.random.default_rng(0)))
        return replace(own, topic_axes=[0, 1], follows_labels=np.allclose(value, value.T))
    if own.shape == [n_topics] and own.name == f"{sources[0].name}_stds":  # LKJCholeskyCov's
        return replace(own, topic_axes=[0])
    is_undone = len(own.topic_axes) == 1 and not all(source.topic_axes for source in sources)
    return replace(own, follows_labels=own.follows_labels and (is_undone or not own.shape))


def _has_plain_topics(parts: TopicParts) -> bool:
    if parts.phi_table is None or len(parts.shape) > 2:
        return False
    continuous, table = parts.mapped.layout.continuous, parts.mapped.network.tables[parts.phi_table]
    if table.given or not table.weights.all():
        return False
    if table.slots is None:
        return True
    start = continuous.declared_start
    moved = start + np.random.default_rng(0).uniform(0, 0.1, len(start))
    ratios = continuous.values_at(moved[None], table.slots)[0] / table.weights
    return np.allclose(ratios, ratios.flat[0])
