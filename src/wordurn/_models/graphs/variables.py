"""The variables of a PyMC model, their plates and their parents."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pymc as pm
from pymc.distributions.transforms import _default_transform
from pymc.logprob.transforms import IntervalTransform
from pymc.model_graph import ModelGraph, fast_eval, get_node_type, random_variable_symbol
from pymc.pytensorf import constant_fold
from pytensor.graph.basic import Variable, equal_computations
from pytensor.graph.traversal import walk
from pytensor.tensor import as_tensor_variable
from pytensor.tensor.random.type import RandomType
from pytensor.tensor.shape import Shape, Shape_i

from wordurn._models.lda.transforms import SinhStickBreaking

_KINDS = {
    "FREE_RV": "latent",
    "OBSERVED_RV": "observed",
    "DETERMINISTIC": "deterministic",
    "DATA": "data",
    "POTENTIAL": "potential",
}


@dataclass(frozen=True)
class ModelNode:
    name: str
    kind: str
    distribution: str
    shape: tuple[int, ...]
    plates: tuple[str, ...]  # outermost first
    parents: tuple[str, ...]


def evaluate(variables: list[Any]) -> list[Any]:
    """Values that depend on no random value, found without drawing one."""
    folded = constant_fold(variables, raise_not_constant=False)
    return [fast_eval(value) if isinstance(value, Variable) else value for value in folded]


def shape_of(variable: Any) -> tuple[int, ...]:
    static = getattr(variable.type, "shape", ())
    return tuple(map(int, evaluate(list(variable.shape)) if None in static else static))


def may_be_constrained(model: pm.Model, variable: Any) -> bool:
    """Whether its transform may rule out values that its distribution allows, as `ordered` does."""
    transform = model.rvs_to_transforms.get(variable)
    if transform is None or isinstance(transform, SinhStickBreaking):
        return False
    if is_labelled(variable):
        return _differs_from_default(transform, variable)
    default = _default_transform(variable.owner.op, variable)
    if type(transform) is not type(default):
        return True
    if not isinstance(transform, IntervalTransform):
        return False
    ours, usual = (
        [
            as_tensor_variable(-1e300 if end is None else end)
            for end in each.args_fn(*variable.owner.inputs)
        ]
        for each in (transform, default)
    )
    return not equal_computations(ours, usual)


def _differs_from_default(transform: Any, variable: Any) -> bool:
    """The transforms of `pymc.dims` are classes of their own, with the usual ones' names."""
    op = getattr(variable.owner.op, "core_op", None)
    if op is None:  # It wraps a plain distribution, as a ZeroSumNormal does.
        return type(transform).__name__ != "ZeroSumTransform"
    default = _default_transform(op, variable)
    is_own = not type(transform).__module__.startswith("pymc.dims")
    return is_own or transform.name == "interval" or transform.name != getattr(default, "name", "")


def family(variable: Any) -> str:
    """PyTensor's name for a variable's distribution."""
    op = variable.owner.op
    return str(getattr(getattr(op, "core_op", op), "name", ""))


def is_labelled(variable: Any) -> bool:
    """Whether it comes from `pymc.dims`."""
    return hasattr(variable.type, "dims")


def generators(variable: Any, named: Collection[Any] = ()) -> list[Any]:
    """The random generators that its value depends on, other than through `named` variables."""

    def inputs(other: Any) -> list[Any]:
        is_end = other.owner is None or (other is not variable and other in named)
        if is_end or isinstance(other.owner.op, Shape | Shape_i) or is_generator(other):
            return []
        return list(other.owner.inputs)

    return [other for other in walk([variable], inputs) if is_generator(other)]


def is_generator(variable: Any) -> bool:
    return isinstance(variable.type, RandomType)


def read_nodes(model: pm.Model) -> list[ModelNode]:
    """In the order of declaration. Data that no variable takes as a parameter are left out."""
    graph = ModelGraph(model)
    names = graph.vars_to_plot()
    parents = {name: graph.get_parent_names(model[name]) for name in names}
    used = set().union(*parents.values())
    nodes = []
    for name in names:
        variable, kind = model[name], _KINDS[get_node_type(name, model).name]
        if kind == "data" and name not in used:
            continue
        is_random, shape = kind in ("latent", "observed"), shape_of(variable)
        # The axes within one draw, such as a Dirichlet's categories, are not plates.
        inner = (getattr(variable.owner.op, "ndim_supp", 0) or 0) if is_random else 0
        dims = model.named_vars_to_dims.get(name) or (None,) * len(shape)
        labels = [f"{d} ({n:,})" if d else f"{n:,}" for d, n in zip(dims, shape, strict=True)]
        nodes.append(
            ModelNode(
                name,
                kind,
                _distribution(variable) if is_random else "",
                shape,
                tuple(labels[: len(labels) - inner]),
                tuple(other for other in names if other in parents[name]),
            )
        )
    return nodes


def _distribution(variable: Any) -> str:
    printed = getattr(variable.owner.op, "_print_name", None)
    return str(printed[0] if printed else random_variable_symbol(variable))
