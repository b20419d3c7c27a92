"""Draws of a collapsed model, and the DataTree that `pm.sample` would have put them in."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pymc as pm
import xarray as xr
from numpy.typing import ArrayLike
from pymc.backends.arviz import coords_and_dims_for_inferencedata, find_constants

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.trees import SAMPLE, Values, build_tree
from wordurn._engine.trace import Trace
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.refusal import Variable
from wordurn._models.declared.reading.mapped import MappedNetwork

type InitialValues = Mapping[str, ArrayLike] | Sequence[Mapping[str, ArrayLike]] | None


@dataclass(frozen=True, eq=False)
class Samples:
    """Free variables as (chain, draw, ...), and the run that they come from."""

    values: dict[Variable, Array]
    trace: Trace

    @property
    def lp(self) -> Floats:
        return self.trace.draws.stats["lp"]


class KeptVariables:
    """The variables to return, and the free ones that they are computed from."""

    def __init__(self, mapped: MappedNetwork, var_names: Sequence[str] | None) -> None:
        known = mapped.model.outputs
        names = [var_names] if isinstance(var_names, str) else var_names
        self.returned = {
            name: known[checks.one_of("Each of var_names", name, known)]
            for name in (known if names is None else names)
        }
        self._mapped, self._sources = mapped, mapped.model.sources()
        self._shapes = mapped.shapes
        self.free = self._sources(*self.returned.values()) & set(self._shapes)
        self._derived = {v: name for name, v in self.returned.items() if v not in self._shapes}

    def bytes_per_draw(self) -> dict[str, int]:
        """Found from shapes alone: one value of a Deterministic may be too large to hold."""
        sizes = {
            v.name: math.prod(self._shapes[v]) * (4 if v in self._mapped.latent else 8)
            for v in self.free
        }
        for variable, name in self._derived.items():
            shape = self._mapped.shape_of(variable)
            sizes[name] = math.prod(shape) * np.dtype(variable.dtype).itemsize
        return sizes

    def complete(self, samples: Samples) -> dict[str, Array]:
        """The returned variables by name, with each Deterministic computed draw by draw."""
        values, fixed = dict(samples.values), self._mapped.stand_ins()
        for place in np.ndindex(samples.lp.shape if self._derived else (0,)):
            drawn = {v: np.asarray(samples.values[v][place], v.dtype) for v in self.free}
            point = fixed | drawn
            for variable in self._derived:
                value = np.asarray(graph.evaluate(variable, point))
                if variable not in values:
                    values[variable] = np.empty((*samples.lp.shape, *value.shape), variable.dtype)
                values[variable][place] = value
            if not any(place):
                fixed |= {
                    v: value for v, value in point.items() if not self._sources(v) & self.free
                }
        return {name: values[variable] for name, variable in self.returned.items()}


def to_datatree(
    model: pm.Model, mapped: MappedNetwork, posterior: dict[str, Array], trace: Trace
) -> xr.DataTree:
    coords, known_dims = coords_and_dims_for_inferencedata(model)

    def labelled(arrays: Mapping[str, Array], leading: tuple[str, ...] = ()) -> dict[str, Values]:
        variables: dict[str, Values] = {}
        for name, array in arrays.items():
            known = dict(enumerate(known_dims.get(name, ())))
            axes = range(np.ndim(array) - len(leading))
            own = (known.get(axis) or f"{name}_dim_{axis}" for axis in axes)
            variables[name] = (*leading, *own), array
        return variables

    groups: dict[str, Mapping[str, Values]] = {
        "posterior": labelled(posterior, SAMPLE),
        "sample_stats": {name: (SAMPLE, values) for name, values in trace.draws.stats.items()},
        "observed_data": labelled(
            {name: np.array(data) for name, data in mapped.model.declared_data.items()}
        ),
        "constant_data": labelled(find_constants(model)),
    }
    return build_tree(groups, coords, trace.provenance())
