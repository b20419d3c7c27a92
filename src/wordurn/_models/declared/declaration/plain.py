"""A model's variables as plain tensors, in a form that can be rewritten without touching it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.transforms import _default_transform
from pymc.logprob.transforms import Transform
from pymc.variational.minibatch_rv import MinibatchRandomVariable
from pytensor.graph import rewrite_graph
from pytensor.graph.traversal import toposort
from pytensor.tensor.elemwise import DimShuffle

from wordurn._core.arrays import Array
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.refusal import Refusal, Variable


@dataclass(eq=False)
class PlainModel:
    """The dictionaries are keyed by name, because a rewrite replaces variables."""

    variables: dict[str, Variable]  # free and observed
    potentials: dict[str, Variable]
    outputs: dict[str, Variable]  # the declared free variables and Deterministics
    data: dict[str, Array]  # of the observed variables
    declared_data: dict[str, Array]  # the same, before any rewrite
    transforms: dict[str, Transform | None]
    initial_values: dict[str, object]
    dims: dict[str, tuple[str | None, ...]]
    names: set[str]  # all that are taken
    as_format_2: bool = False  # Read it as release 0.1 did, whose saved runs know it by that.
    # What rewrites add.
    amounts: dict[str, Array] = field(default_factory=dict)  # draws that an element stands for
    origins: dict[str, Array] = field(default_factory=dict)  # a token's place in a table of counts
    subsets: dict[str, Array] = field(default_factory=dict)  # the categories that each row has
    declared_cells: dict[str, Array] = field(default_factory=dict)  # and where those lie
    earlier: dict[str, tuple[Variable, int]] = field(default_factory=dict)  # a chain, and its width
    # What else belongs to the density of a variable that was declared as Poisson factors, and the
    # probabilities of its topics once those are left out.
    companions: dict[str, list[str]] = field(default_factory=dict)
    given_lengths: dict[str, Variable] = field(default_factory=dict)
    log_constant: float = 0.0

    @property
    def free(self) -> list[Variable]:
        return [v for name, v in self.variables.items() if name not in self.data]

    @property
    def observed(self) -> list[Variable]:
        return [self.variables[name] for name in self.data]

    def in_order(self) -> list[Variable]:
        """Every variable after its parents."""
        declared = list(self.variables.values())
        outputs = (out for node in toposort(declared[::-1]) for out in node.outputs)
        return list(filter(set(declared).__contains__, outputs))

    def sources(self) -> graph.Sources:
        sources = graph.Sources(self.variables.values())
        for name, (stand_in, _) in self.earlier.items():
            sources.alias(stand_in, self.variables[name])
        return sources

    def known(self) -> dict[Variable, Array]:
        return {self.variables[name]: values for name, values in self.data.items()}

    def unused_name(self, name: str) -> str:
        while name in self.names:
            name += "_"
        self.names.add(name)
        return name

    def substitute(self, replacements: Mapping[Variable, Variable], *added: Variable) -> None:
        """Put expressions in the place of others. `added` variables replace their namesakes."""
        done = dict(replacements) | {variable: variable for variable in added}
        self.variables |= {variable.name: variable for variable in added}
        for group in (self.variables, self.potentials, self.outputs, self.given_lengths):
            group.update({name: graph.rebuilt(v, done) for name, v in group.items()})


def new_variable(name: str, op: object, parameters: list[Variable], size: object) -> Variable:
    rng = pytensor.shared(np.random.default_rng(0))
    variable = op.make_node(rng, size, *parameters).outputs[1]  # type: ignore[attr-defined]
    variable.name = name
    return variable


def has_labels(model: pm.Model) -> bool:
    """Whether any variable or data come from `pymc.dims`."""
    return any(hasattr(variable.type, "dims") for variable in model.named_vars.values())


def plain_model(model: pm.Model, data: Mapping[str, Array] | None = None) -> PlainModel:
    """`data` replaces the values of observed variables."""
    sources, observed = graph.Sources(model.basic_RVs), dict(data or {})
    for variable in model.basic_RVs:
        if isinstance(variable.owner.op, MinibatchRandomVariable):
            raise Refusal(f"{variable.name} has a total_size. Leave it out, and give all the data.")
        sources.parents(variable)  # Refuses a stray distribution by the name of its user.
    for variable in model.observed_RVs:
        values = model.rvs_to_values[variable]
        if touched := sources(values, user=variable.name):
            raise Refusal(f"the data of {variable.name} depend on {graph.listed(touched)}.")
        if variable.name not in observed:
            if hasattr(values.type, "dims"):
                values = _lowered([values.transpose(*variable.type.dims)])[0]
            observed[variable.name] = np.asarray(graph.evaluate(values, {}))
    plain = PlainModel(
        variables={variable.name: variable for variable in model.basic_RVs},
        potentials={potential.name: potential for potential in model.potentials},
        outputs={variable.name: variable for variable in model.free_RVs + model.deterministics},
        data=observed,
        declared_data=dict(observed),
        transforms={v.name: model.rvs_to_transforms.get(v) for v in model.free_RVs},
        initial_values={v.name: model.rvs_to_initial_values.get(v) for v in model.free_RVs},
        dims=dict(model.named_vars_to_dims),
        names=set(model.named_vars),
    )
    if has_labels(model):
        _drop_labels(plain)
    return plain


def _lowered(variables: list[Variable]) -> list[Variable]:
    tensors = [v.values if hasattr(v.type, "dims") else v for v in variables]
    return list(rewrite_graph(tensors, include=("lower_xtensor",), clone=True))


def _drop_labels(plain: PlainModel) -> None:
    """Turn the variables of `pymc.dims` into those of `pymc`."""
    labelled = {name for name, v in plain.variables.items() if hasattr(v.type, "dims")}
    groups = plain.variables, plain.potentials, plain.outputs
    lowered = iter(_lowered([variable for group in groups for variable in group.values()]))
    for group in groups:
        group.update({name: next(lowered) for name in group})
    for name, variable in plain.variables.items():
        while isinstance(variable.owner.op, DimShuffle) and variable.owner.op.is_transpose:
            back = np.argsort(variable.owner.op.shuffle)
            if name in plain.data:
                plain.data[name] = plain.data[name].transpose(back)
            if len(plain.dims.get(name, ())) == len(back):
                plain.dims[name] = tuple(plain.dims[name][axis] for axis in back)
            plain.initial_values[name] = None
            variable = variable.owner.inputs[0]
        if not hasattr(variable.owner.op, "dist_params"):
            raise Refusal(f"{name} is not covered in pymc.dims. Declare it with pymc itself.")
        variable.name, plain.variables[name] = name, variable
        if name in labelled and (own := plain.transforms.get(name)) is not None:
            usual = _default_transform(variable.owner.op, variable)
            if getattr(usual, "name", None) != getattr(own, "name", ""):
                raise Refusal(f"{name} has a transform of its own. Declare it with pymc itself.")
            plain.transforms[name] = usual


def constant_like(variable: Variable, values: Array) -> Variable:
    return pt.constant(np.asarray(values).astype(variable.dtype))
