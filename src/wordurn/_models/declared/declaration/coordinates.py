"""PyMC's own log-densities, and the free coordinates in which a parameter moves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import support_point
from pytensor.graph.traversal import ancestors

from wordurn._core.arrays import Floats
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.families import (
    DIRICHLET,
    described,
    family,
    keeps_support,
    parameters,
)
from wordurn._models.declared.declaration.plain import PlainModel
from wordurn._models.declared.declaration.refusal import Refusal, Variable


def log_density(variable: Variable, value: Variable, sources: graph.Sources) -> Variable:
    """PyMC's own. It sees stand-ins for the parents, because it would copy the variables."""
    stand_ins = {parent: parent.type() for parent in sources.parents(variable)}
    alone, own = graph.rebuilt(variable, dict(stand_ins)), value.type()
    try:
        density = pm.logp(alone, own, warn_rvs=False)
    except NotImplementedError as error:
        raise Refusal(
            f"PyMC has no log-density for {variable.name}, a {described(variable)} variable. "
            "Give it one, as with the logp of a pm.CustomDist."
        ) from error
    return graph.rebuilt(density, {own: value} | {new: old for old, new in stand_ins.items()})


@dataclass(frozen=True, eq=False)
class Coordinates:
    """A parameter's `value` from `x`, whose log-density is the `prior` plus any `jacobian`."""

    x: Variable
    start: Floats
    value: Variable
    prior: Variable
    jacobian: Variable | None = None

    @classmethod
    def of(
        cls,
        plain: PlainModel,
        variable: Variable,
        sources: graph.Sources,
        values: dict[Variable, Any],
    ) -> "Coordinates":
        """`values` gains the starting values of the variable and its coordinates."""
        transform, inputs = plain.transforms.get(variable.name), variable.owner.inputs
        given = plain.initial_values.get(variable.name)
        try:
            point = support_point(variable)
        except NotImplementedError:
            point = pt.zeros_like(variable)
        if variable in ancestors([point]):  # For its shape alone.
            values[variable] = np.zeros(graph.infer_shape(variable, values))
        start = np.asarray(graph.evaluate(point, values), float)
        if isinstance(given, np.ndarray | list | float | int):
            start = np.broadcast_to(np.asarray(given, float), start.shape)
        by_gammas = family(variable) == DIRICHLET and keeps_support(variable, transform)
        if by_gammas:
            if variable.name in plain.subsets:
                raise Refusal(
                    f"{variable.name} is written into some columns of a row, and so must have "
                    "Categorical children only. Let the others use a variable of their own."
                )
            start = np.log(start)
        elif transform is not None:
            start = graph.evaluate(transform.forward(pt.constant(start), *inputs), values)
        start = np.asarray(np.nan_to_num(start, posinf=0, neginf=0))
        x = pt.tensor(dtype="float64", shape=start.shape)
        sources.alias(x, variable)
        value = x if transform is None else transform.backward(x, *inputs)
        value = pt.special.softmax(x, axis=-1) if by_gammas else value
        values[x] = start
        values[variable] = graph.evaluate(value, values)
        if by_gammas:
            # Independent Gammas, normalised. Each share then has a coordinate of its own, whose
            # density stays finite when the share rounds to zero.
            a = parameters(variable)[0]
            prior = check_parameters(a * x - pt.exp(x) - pt.gammaln(a), a > 0, msg="a > 0")
            return cls(x, start, value, prior)
        jacobian = None if transform is None else transform.log_jac_det(x, *inputs)
        return cls(x, start, value, log_density(variable, variable, sources), jacobian)
