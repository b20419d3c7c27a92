"""A model's continuous variables, as two vectors of unknowns: the real and the positive."""

import math
import warnings
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import _default_transform
from pymc.pytensorf import rvs_in_graph
from scipy import sparse

from wordurn._core.arrays import Array, Floats
from wordurn._models.closed_form.refusal import prevented
from wordurn._models.closed_form.symbolic.expression import Expression, Factor, key_of
from wordurn._models.graphs.density import ModelDensity
from wordurn._models.graphs.variables import evaluate, family, is_labelled, may_be_constrained

# By the name of PyMC's transform. If a variable ranges less widely, its density has a bound that
# cannot be proved idle, and the model is refused.
_SUPPORTS = {
    None: "real",
    "zerosum": "real",
    "log": "positive",
    "logodds": "unit",
    "simplex": "simplex",
    "sinhsticks": "simplex",
}
_BOUNDS: dict[tuple[float, ...], str] = {
    (0, 1): "unit",
    (0, np.inf): "positive",
    (-np.inf, np.inf): "real",
}


class Unknowns:
    """A share of a simplex is a positive unknown, and a value from 0 to 1 is the first of two.

    Attributes
    ----------
    expressions
        Each variable, in terms of the unknowns.
    simplex_of
        The simplex that each positive unknown is a share of, or -1.
    scalings
        A real variable that is written in units of a scale is its unknowns times this power of a
        positive one, and `expressions` leaves that factor out.
    log_volume
        Of a unit cube of the real unknowns, as PyMC's density measures it.
    """

    def __init__(self, density: ModelDensity) -> None:
        self.expressions: dict[str, Expression] = {}
        self.supports: dict[str, str] = {}
        self.scalings: dict[str, tuple[tuple[int, float], ...]] = {}
        self.reals: dict[str, range] = {}
        self.positives: dict[str, Array] = {}  # with any simplex on the last axis
        self.n_real, self.log_volume = 0, 0.0
        self.simplex_of = np.zeros(0, int)
        for variable in density.model.free_RVs:
            if variable.dtype.startswith("float"):
                self._add(density.model, variable, density.shapes[variable.name])
        shares = np.flatnonzero(self.simplex_of >= 0)
        _, first, sizes = np.unique(self.simplex_of[shares], return_index=True, return_counts=True)
        self.simplex_spans = shares[first], sizes  # where each starts, and its size

    def _add(self, model: pm.Model, variable: Any, shape: tuple[int, ...]) -> None:
        transform = model.rvs_to_transforms.get(variable) or _usual_transform(variable)
        name, support = variable.name, _support(model, variable, transform)
        self.supports[name] = support
        if support == "real":
            self.expressions[name] = self._add_real(name, shape, _zero_sums(variable, transform))
            return
        axis = variable.dims.index(transform.core_dim) if hasattr(transform, "core_dim") else -1
        table = (*shape, 2) if support == "unit" else shape
        if support == "simplex":
            table = (*np.delete(shape, axis).tolist(), shape[axis])
        own = np.arange(math.prod(table)).reshape(table)
        numbers = self.positives[name] = own + len(self.simplex_of)
        simplexes = np.full(own.size, -1)
        if support != "positive":
            simplexes = own.ravel() // table[-1] + self.simplex_of.max(initial=-1) + 1
            numbers = numbers[..., 0] if support == "unit" else np.moveaxis(numbers, -1, axis)
        self.simplex_of = np.append(self.simplex_of, simplexes)
        keys = key_of(numbers.ravel() + 1, Factor.ONE, 0)
        expression = Expression.build(np.zeros(shape), np.arange(len(keys)), keys, 1.0)
        is_certain = support == "simplex" and table[-1] == 1
        self.expressions[name] = Expression.of(np.ones(shape)) if is_certain else expression

    def _add_real(self, name: str, shape: tuple[int, ...], zero_sums: list[int]) -> Expression:
        """Along an axis that sums to zero, the last element is no unknown of its own."""
        bases = [
            sparse.vstack([sparse.eye_array(n - 1), -np.ones((1, n - 1))])
            if axis in zero_sums
            else sparse.eye_array(n)
            for axis, n in enumerate(shape)
        ]
        basis = reduce(lambda a, b: sparse.kron(a, b, "coo"), bases, sparse.coo_array([[1.0]]))
        count = basis.shape[1]
        for length in (shape[axis] for axis in zero_sums if shape[axis] > 1):
            self.log_volume += count / (length - 1) * math.log(length) / 2
        keys = key_of(0, Factor.REAL, self.n_real + basis.col)
        self.reals[name] = range(self.n_real, self.n_real + count)
        self.n_real += count
        return Expression.build(np.zeros(shape), basis.row, keys, basis.data)

    def real_names(self, numbers: Array) -> list[str]:
        spans = self.reals.items()
        return [
            name for name, own in spans if ((own.start <= numbers) & (numbers < own.stop)).any()
        ]

    def positive_names(self, numbers: Array) -> list[str]:
        return [name for name, own in self.positives.items() if np.isin(numbers, own).any()]

    def values(self, reals: Floats, positives: Floats) -> Iterator[tuple[str, Floats]]:
        """Each variable, given draw × unknown."""
        for name, expression in self.expressions.items():
            matrix, keys = expression.compact()
            if name in self.reals:
                features = reals[:, keys - key_of(0, Factor.REAL, 0)]
            else:
                features = positives[:, keys // key_of(1, Factor.ONE, 0) - 1]
            for unknown, power in self.scalings.get(name, ()):
                features = features * positives[:, [unknown]] ** power
            values = (matrix @ features.T).T.reshape(len(features), *expression.shape)
            yield name, values + expression.constant


def _usual_transform(variable: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # PyMC has said so, if a mixture has none.
        op = variable.owner.op
        return _default_transform(getattr(op, "core_op", op), variable)


def _support(model: pm.Model, variable: Any, transform: Any) -> str:
    kind = getattr(transform, "name", transform)
    support = _SUPPORTS.get(kind)
    if kind == "interval":
        support = _BOUNDS.get(_numbers(_ends(variable, transform)))
    is_own_range = family(variable) == "uniform" and support == "unit"
    is_own_range = is_own_range and _numbers(variable.owner.inputs[-2:]) == (0, 1)
    # These have no range but the one that their transform gives them.
    is_open = family(variable) == "flat" or type(variable.owner.op).__name__.startswith(
        "CustomDist"
    )
    if may_be_constrained(model, variable) and not (is_own_range or is_open):
        raise prevented([variable.name], "its transform may rule out some of its values.")
    if support is None:
        raise prevented(
            [variable.name],
            "its range is not the whole line, the positive numbers, 0 to 1 or a simplex.",
        )
    return support


def _ends(variable: Any, transform: Any) -> list[Any]:
    if hasattr(transform, "lower"):
        return [transform.lower, transform.upper]
    return list(transform.get_a_and_b(variable.owner.inputs)[:2])


def _numbers(ends: list[Any]) -> tuple[float, ...]:
    """Each as one number, or else nothing."""
    ends = [pt.as_tensor(getattr(end, "values", end)) for end in ends]
    if rvs_in_graph(ends):
        return ()
    distinct = [np.unique(values) for values in evaluate(ends)]
    return tuple(float(x[0]) for x in distinct) if all(len(x) == 1 for x in distinct) else ()


def _zero_sums(variable: Any, transform: Any) -> list[int]:
    if getattr(transform, "name", None) != "zerosum":
        return []
    if is_labelled(variable) and hasattr(transform, "dims"):
        return [variable.dims.index(dim) for dim in transform.dims]
    return [axis % variable.ndim for axis in transform.zerosum_axes]
