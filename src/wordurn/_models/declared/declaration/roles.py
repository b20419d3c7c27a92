"""Decide what becomes of each free variable."""

from collections.abc import Collection, Set
from dataclasses import dataclass, field

from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.families import (
    BERNOULLI,
    CATEGORICAL,
    DISCRETE,
    SCALAR_TABLES,
    TABLES,
    described,
    family,
    keeps_support,
)
from wordurn._models.declared.declaration.plain import PlainModel
from wordurn._models.declared.declaration.refusal import Refusal, Variable
from wordurn._models.declared.declaration.scalars import conjugate_use, is_conjugate_child


@dataclass(eq=False)
class VariableRoles:
    """Tables are integrated out, and latents and parameters are sampled.

    `parameters` move one number at a time, and those `by_gradient` in blocks. `outside` variables
    are left to another sampler. `reasons` says, by name, why a Dirichlet or Beta is no table.
    PyTensor computes the densities that are `tabulated`, for each value of their latents.
    """

    tables: set[Variable]
    latent: set[Variable]
    parameters: set[Variable] = field(default_factory=set)
    outside: set[Variable] = field(default_factory=set)
    reasons: dict[str, str] = field(default_factory=dict)
    by_gradient: set[Variable] = field(default_factory=set)
    tabulated: set[str] = field(default_factory=set)

    @property
    def block(self) -> set[Variable]:
        return self.tables | self.latent

    def make_parameter(self, variable: Variable, reason: str) -> None:
        self.tables.remove(variable)
        self.parameters.add(variable)
        if family(variable) in TABLES:
            self.reasons[variable.name] = reason


def components(plain: PlainModel, roles: VariableRoles) -> list[list[Variable]]:
    """The parameters, in groups that are independent given the latents.

    A Gamma or Normal table ties the parameters of its prior to those of its children.
    """
    scalars = {table for table in roles.tables if family(table) in SCALAR_TABLES}
    members, sources = roles.parameters | roles.by_gradient | scalars, plain.sources()
    families = [sources.parents(v) | {v} for v in plain.variables.values()]
    families += [sources(potential, user=name) for name, potential in plain.potentials.items()]
    groups: list[frozenset[Variable]] = []
    for own in filter(None, (each & members for each in families)):
        joined = own.union(*(group for group in groups if group & own))
        groups = [*(group for group in groups if not group & own), joined]
    return [[variable for variable in plain.free if variable in group] for group in groups]


def move_by_gradient(plain: PlainModel, roles: VariableRoles, some: Set[Variable]) -> None:
    """With all that share a group with them."""
    for group in components(plain, roles):
        if not some.isdisjoint(group):
            roles.tables -= set(group)
            roles.parameters -= set(group)
            roles.by_gradient |= set(group)


def objection(plain: PlainModel, table: Variable, latent: set[Variable]) -> str | None:
    """Why a variable of a conjugate family cannot be integrated out, if it cannot."""
    name, sources = table.name, plain.sources()
    if not keeps_support(table, transform := plain.transforms.get(name)):
        return f"{name} has the transform {getattr(transform, 'name', '')!r}, which may restrict it"
    if touched := sources.parents(table) & latent:
        return f"the prior of {name} depends on {graph.listed(touched)}"
    for user, potential in plain.potentials.items():
        if table in sources(potential, user=user):
            return f"the Potential {user} depends on {name}"
    for child in plain.variables.values():
        if table in sources.parents(child):
            observed = child.name in plain.data
            if family(table) in TABLES:
                fits = family(child) in (CATEGORICAL, BERNOULLI) and (observed or child in latent)
            else:
                fits = observed and is_conjugate_child(table, child, sources)
            if not fits:
                return f"{name} has the child {child.name}, a {described(child)} variable"
    return None


def assign(plain: PlainModel, outside: Collection[Variable] = ()) -> VariableRoles:
    """Integrate out all that the families of the children allow."""
    free = set(plain.free).difference(outside)
    latent = {variable for variable in free if family(variable) in DISCRETE}
    for variable in plain.free:
        if variable in latent and plain.transforms.get(variable.name) is not None:
            raise Refusal(f"{variable.name} is discrete, but has a transform. Leave it out.")
        if variable in free - latent and not variable.dtype.startswith("float"):
            raise Refusal(
                f"{variable.name} is a free {described(variable)} variable, and a latent must be a "
                "Categorical, Bernoulli, DiscreteUniform or wu.MarkovChain. Give it a largest "
                "value, and declare it as a Categorical with the probabilities of its values."
            )
    tables = {variable for variable in free if family(variable) in TABLES + SCALAR_TABLES}
    roles = VariableRoles(tables, latent, free - tables - latent, set(outside))
    for variable in plain.free:
        if variable in tables and (reason := objection(plain, variable, latent)):
            roles.make_parameter(variable, reason)
    sources = plain.sources()
    # A variable that becomes a parameter can spoil the other children of a table.
    while spoilt := [
        table
        for child in plain.observed
        for table in sources.parents(child) & roles.tables
        if family(table) in SCALAR_TABLES and conjugate_use(child, sources, roles.block) is None
    ]:
        for table in set(spoilt):
            roles.make_parameter(table, "")
    return roles
