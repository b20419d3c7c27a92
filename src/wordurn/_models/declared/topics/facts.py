"""What a fit knows of a declared model without its function: numbers and names, as JSON."""

import base64
import hashlib
import io
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pymc as pm

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._engine.general.chain import table_name
from wordurn._models.declared.declaration.families import DIRICHLET, family
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.reading.mapped import MappedNetwork
from wordurn._models.declared.sampling.sampler import fingerprint
from wordurn._models.declared.topics.structure import Structure, symmetry_classes

# Each draw keeps the parameters' values and the learned concentrations under this name.
TRACKED = "tracked"


@dataclass(frozen=True, eq=False)
class Unknown:
    """A free variable. Its `topic_axes` run over the topics, in the sampler's labels.

    `numbers` holds a table's concentrations as rows × categories, or, where they are learned, their
    places in `TRACKED`. For a parameter it holds its places there, for a Gamma or Normal table
    those among the sums, and for a latent its first and last site.
    """

    name: str
    kind: str  # "Dirichlet", "Beta", "Gamma", "Normal", "parameter" or "latent"
    shape: list[int]
    dims: list[str | None]
    numbers: Array
    topic_axes: list[int]
    table: str = ""  # The name of its counts in the trace.
    centre: float = 0.0  # Of a Normal table.
    declared: Array | None = None  # The cells that were declared, if only some categories were.


@dataclass(frozen=True, eq=False)
class Facts:
    unknowns: list[Unknown]
    coords: dict[str, list[str | int | float]]
    classes: Array
    chooser: str | None
    words: str
    other_sources: list[str]  # The tables that words come from, besides the topics.
    theta_totals: Array | None  # The draws from each row of theta, if that is a table by document.
    sums_to_words: bool  # Whether a token's probability is theta @ phi, apart from the others.
    digest: str

    def __getitem__(self, name: str) -> Unknown:
        return next(unknown for unknown in self.unknowns if unknown.name == name)

    def as_json(self) -> dict[str, object]:
        own = _encoded(self)
        return own | {"unknowns": list(map(_encoded, self.unknowns))}

    @classmethod
    def from_json(cls, saved: Mapping[str, object]) -> Self:
        own = _decoded(saved)
        return cls(**own | {"unknowns": [Unknown(**_decoded(u)) for u in own["unknowns"]]})  # type: ignore[arg-type, attr-defined]


def _encoded(record: Unknown | Facts) -> dict[str, object]:
    encoded: dict[str, object] = {}
    for field in fields(record):
        encoded[field.name] = value = getattr(record, field.name)
        if isinstance(value, np.ndarray):
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            encoded[field.name] = {
                "npy": base64.b64encode(zlib.compress(buffer.getvalue())).decode()
            }
    return encoded


def _decoded(record: Mapping[str, object]) -> dict[str, object]:
    decoded = dict(record)
    for name, value in record.items():
        if isinstance(value, dict) and isinstance(value.get("npy"), str):
            content = zlib.decompress(base64.b64decode(value["npy"]))
            decoded[name] = np.load(io.BytesIO(content), allow_pickle=False)
    return decoded


def digest(plan: MappedNetwork) -> str:
    return hashlib.sha256(json.dumps(fingerprint(plan)).encode()).hexdigest()[:16]


def tracked_slots(plan: MappedNetwork) -> Array:
    tables = (t.slots for t in plan.network.tables if t.collapsed and t.slots is not None)
    parts = (slots.ravel() for slots in (*plan.parameters.values(), *tables))
    return np.unique(np.concatenate([np.zeros(0, int), *parts]))


def labels_of(model: pm.Model, dim: str | None) -> list[str | int | float] | None:
    values = model.coords.get(dim or "")
    if values is None:
        return None
    plain = (value.item() if isinstance(value, np.generic) else value for value in values)
    return [value if isinstance(value, str | int | float) else str(value) for value in plain]


def gather_facts(model: pm.Model, structure: Structure) -> Facts:
    plan, network = structure.plan, structure.plan.network
    _check_term_prior(structure)
    unknowns = [_unknown(structure, variable, tracked_slots(plan)) for variable in plan.model.free]
    dims = {dim for unknown in unknowns if unknown.kind != "latent" for dim in unknown.dims if dim}
    coords = {dim: labels for dim in sorted(dims) if (labels := labels_of(model, dim)) is not None}
    totals, words = None, network.variables[structure.words]
    if structure.theta is not None and structure.chooser is not None:
        rows = network.latent[structure.chooser].current_rows(np.zeros(0, int))
        table = network.tables[structure.theta]
        totals = np.bincount(rows - network.first_rows[structure.theta], minlength=table.n_rows)
    one_each, sources = len(np.unique(structure.choices)) == words.size, network.tables_of(words)
    return Facts(
        unknowns=unknowns,
        coords=coords,
        classes=symmetry_classes(structure),
        chooser=None if structure.chooser is None else network.latent[structure.chooser].name,
        words=words.name,
        other_sources=[network.tables[n].name for n in sorted(sources - {structure.phi})],
        theta_totals=totals,
        sums_to_words=totals is not None and one_each and len(sources) == 1,
        digest=digest(plan),
    )


def _unknown(structure: Structure, variable: Variable, tracked: Array) -> Unknown:
    plan, network, name = structure.plan, structure.plan.network, variable.name
    shape = list(plan.shapes[variable])
    dims = list(plan.model.dims.get(name) or [None] * len(shape))
    topic_dim = (plan.model.dims.get(network.tables[structure.phi].name) or [None])[0]
    axes = [axis for axis, dim in enumerate(dims) if dim and dim == topic_dim]
    if variable in plan.parameters:
        places = np.searchsorted(tracked, plan.parameters[variable])
        return Unknown(name, "parameter", shape, dims, np.asarray(places), axes)
    if scalars := plan.scalars.get(variable):
        kind = "Normal" if scalars.is_normal else "Gamma"
        return Unknown(name, kind, shape, dims, scalars.places, axes, centre=scalars.centre)
    if variable in plan.roles.latent:
        sites = network.sites(next(n for n, own in enumerate(plan.latent) if own is variable))
        return Unknown(name, "latent", shape, dims, np.array([sites.start, sites.stop]), axes)
    number = next(n for n, source in plan.collapsed.items() if source.variable is variable)
    table, chooser = network.tables[number], structure.chooser
    # Topics are drawn from its rows, whatever it calls that axis.
    gives_topics = chooser is not None and number in network.tables_of(network.latent[chooser])
    if gives_topics and family(variable) == DIRICHLET and table.width == structure.n_topics:
        axes = sorted({*axes, len(shape) - 1})
    numbers = table.weights if table.slots is None else np.searchsorted(tracked, table.slots)
    declared = plan.model.declared_cells.get(name)
    kind = str(family(variable))
    return Unknown(name, kind, shape, dims, numbers, axes, table_name(number), declared=declared)


def _check_term_prior(structure: Structure) -> None:
    plan, table = structure.plan, structure.plan.network.tables[structure.phi]
    if table.varies:
        start = plan.layout.continuous.declared_start
        moved = start + np.random.default_rng(0).uniform(0, 0.1, len(start))
        ratios: Floats = plan.weights(structure.phi, moved[None])[0] / table.weights
        if not np.allclose(ratios, ratios.flat[0]):
            raise InputError(
                f"A fit can learn one factor on the whole concentration of {table.name}, but not "
                "one for each topic or term. Write it as scale * fixed, or use wu.collapse."
            )
