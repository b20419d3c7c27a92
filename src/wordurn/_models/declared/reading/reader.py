"""Read a PyMC model into a network for the general sampler."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pymc as pm
from pytensor.tensor import as_tensor_variable

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._core.memory import require_memory
from wordurn._engine.general.linking import estimate_followers
from wordurn._engine.general.network import Discrete, Network, Table
from wordurn._engine.general.tape import Program
from wordurn._models.declared.declaration import graph
from wordurn._models.declared.declaration.coordinates import log_density
from wordurn._models.declared.declaration.families import (
    BERNOULLI,
    BETA,
    CATEGORICAL,
    DIRICHLET,
    SCALAR_TABLES,
    TABLES,
    UNIFORM,
    family,
    parameters,
)
from wordurn._models.declared.declaration.plain import PlainModel, plain_model
from wordurn._models.declared.declaration.refusal import BeyondTheTape, Refusal, Variable, reading
from wordurn._models.declared.declaration.rewrites import rewrite
from wordurn._models.declared.declaration.roles import (
    VariableRoles,
    assign,
    components,
    move_by_gradient,
)
from wordurn._models.declared.declaration.scalars import conjugate_use
from wordurn._models.declared.reading.arithmetic import Arithmetic
from wordurn._models.declared.reading.densities import Densities
from wordurn._models.declared.reading.factors import Factors
from wordurn._models.declared.reading.mapped import MappedNetwork
from wordurn._models.declared.reading.parents import find_parents
from wordurn._models.declared.reading.symbolic import Symbolic, tabulate
from wordurn._models.declared.reading.tables import TableSource, check_used_rows, fixed_zeros
from wordurn._models.declared.reading.tracing import CHANCE, ENTRY, INDEX, VECTOR, Traced, Tracer

# The slots that one update of a group of parameters by slices may follow. Their gradient would pass
# over every token that a term has, so those allow more.
MOST_WORK, _WORK_A_TERM = 2**18, 16
_BYTES_A_NUMBER, _BYTES_A_LATENT = 300, 40  # While the model is read.


def read(
    model: pm.Model,
    data: Mapping[str, Array] | None = None,
    *,
    tokens: bool = False,
    as_format_2: bool = False,
) -> MappedNetwork:
    """The whole model, with as much integrated out as can be. `data` replaces its own."""
    plain = replace(plain_model(model, data), as_format_2=as_format_2)
    if not data:  # Other data have the shapes of the model's own.
        _require_room(plain)
    rewrite(plain, may_add=True, tokens=tokens)
    roles = assign(plain)
    while roles.block:
        try:
            return read_roles(plain, roles, {})
        except Refusal as refusal:
            # A Dirichlet can be far too large to sample, so it stays a table or is refused.
            small = [v for v in refusal.culprits & roles.tables if family(v) != DIRICHLET]
            if not small:
                raise
            for variable in small:
                roles.make_parameter(variable, str(refusal).partition(". ")[0].rstrip("."))
            move_by_gradient(plain, roles, roles.by_gradient)
    if not roles.reasons:
        raise Refusal(
            "it has no free Dirichlet or Beta variable, or other conjugate prior, to integrate "
            "out, and no discrete variable to sample. Use pm.sample."
        )
    why = "".join(f" {name} is no table: {reason}." for name, reason in roles.reasons.items())
    raise Refusal(
        f"it has no discrete variable to sample, and nothing can be integrated out.{why} Observe "
        "words as a Categorical or Multinomial of theta @ phi, or as a Poisson of that with a "
        "Gamma theta. For words that come in bursts there is wu.LDA(bursty=True), and for any "
        "other model pm.sample."
    )


def _require_room(plain: PlainModel) -> None:
    """Tables are not built here, and the network has a limit of its own for them."""
    for variable in plain.free:
        if family(variable) not in TABLES:
            if None in (shape := variable.type.shape):
                shape = graph.infer_shape(variable, plain.known())
            size = math.prod(shape)
            each = _BYTES_A_NUMBER if variable.dtype.startswith("float") else _BYTES_A_LATENT
            job = f"Reading the {size:,} values of {variable.name}"
            require_memory(each * size, job, "Use fewer topics, terms or documents.")


def read_roles(
    plain: PlainModel, roles: VariableRoles, given: Mapping[Variable, Array]
) -> MappedNetwork:
    """`given` holds the value of each outside variable.

    Parameters move one number at a time where the tape can do that quickly, and else by gradients.
    """
    sources = plain.sources()
    while True:
        try:
            return _Reader(plain, roles, plain.known() | dict(given)).read()
        except BeyondTheTape as refusal:
            owner = refusal.owner
            involved = _involved(plain, sources, owner.name)
            if involved & (roles.parameters | roles.tables & _scalar_tables(involved)):
                move_by_gradient(plain, roles, involved)
            elif owner.name not in roles.tabulated:
                roles.tabulated.add(owner.name)
            else:
                raise


def _involved(plain: PlainModel, sources: graph.Sources, name: str) -> frozenset[Variable]:
    """The variables in the density of a variable or a Potential."""
    if name in plain.potentials:
        return sources(plain.potentials[name])
    return sources.parents(plain.variables[name]) | {plain.variables[name]}


def _scalar_tables(variables: Iterable[Variable]) -> set[Variable]:
    return {variable for variable in variables if family(variable) in SCALAR_TABLES}


class _Reader:
    def __init__(
        self, plain: PlainModel, roles: VariableRoles, values: dict[Variable, Array]
    ) -> None:
        self.plain, self.roles, self.values = plain, roles, values
        self.block, self.sampled = roles.block, roles.parameters | roles.by_gradient
        self.outside = roles.outside | self.sampled
        self.depends = plain.sources()
        self.tables: list[Table] = []
        self.sources: list[TableSource] = []
        self.leaves: dict[Variable, Traced] = {}
        self.discrete: dict[Variable, Discrete] = {}
        self.n_rows = self.n_sites = 0
        self.tracer = Tracer(
            self.depends, self.block, self.outside, values, self._leaf, self._fixed
        )
        self.arithmetic = Arithmetic(self.tracer, roles, as_format_2=plain.as_format_2)
        self.densities = Densities(plain, self.arithmetic)
        self.factors = Factors(plain, roles, self.depends, values)

    def read(self) -> MappedNetwork:
        plain, roles, ordered = self.plain, self.roles, self.plain.in_order()
        # The children come last, when every table has its entries.
        for variable in sorted(ordered, key=lambda v: v not in self.block | self.sampled):
            self.tracer.child = variable
            with reading(variable.name):
                self._read_variable(variable)
        for name, potential in plain.potentials.items():
            if self.depends(potential, user=name) & (self.block | self.sampled):
                self.tracer.child = potential.copy(name)
                with reading(name):
                    self._add_density(potential)
        parents = (
            ()
            if plain.as_format_2
            else tuple(find_parents(self.densities, self.sources, self.tables))
        )
        with reading("a Gamma or Normal prior"):
            program, scalars = self.densities.finish()
        self._check_work(program)
        latent = tuple(d for v, d in self.discrete.items() if v in roles.latent)
        observed = tuple(d for v, d in self.discrete.items() if v not in roles.latent)
        network = Network(
            tuple(self.tables), latent, observed, tuple(self.arithmetic.terms), program, parents
        )
        check_used_rows(network)
        coordinates = self.densities.coordinates
        sliced = {variable: self.arithmetic.bound[variable] for variable in coordinates}
        with reading("the density of its parameters"):
            variables = [v for v in self.discrete if v in roles.latent]
            gradients = self.factors.finish(variables, self.arithmetic.inputs, sliced)
        return MappedNetwork(
            network=network,
            model=plain,
            roles=roles,
            sources=tuple(self.sources),
            discrete=tuple(self.discrete),
            scalars=scalars,
            parameters=sliced,
            free=self.densities.free,
            gradients=gradients,
            formula=self.factors.formula,
            start={v: self.values[v] for v in (*self.outside, *coordinates.values())},
            densities=tuple(self.densities.declared),
        )

    def _check_work(self, program: Program) -> None:
        """A slice replays all that follows from its number, so some parameters are too dear."""
        if len(program.code) * len(program.free) <= MOST_WORK or self.plain.as_format_2:
            return
        free = self.densities.free
        groups = [group for group in components(self.plain, self.roles) if free.keys() & group]
        slots = [np.concatenate([free[v].ravel() for v in group if v in free]) for group in groups]
        works = estimate_followers(program.code, program.pairs, slots)
        for group, work in zip(groups, works, strict=True):
            terms = (
                t
                for t in self.arithmetic.terms
                if _involved(self.plain, self.depends, t.name) & {*group}
            )
            if work > MOST_WORK + _WORK_A_TERM * sum(term.size for term in terms):
                raise BeyondTheTape(group[0])

    def _add_density(self, density: Variable) -> None:
        if self.depends(density) & self.roles.by_gradient:
            self.factors.add(density)
        self._give_kernel(density)

    def _give_kernel(self, density: Variable) -> None:
        if not self.depends(density) & (self.block | self.roles.parameters):
            return
        if self.tracer.child.name in self.roles.tabulated:
            self.factors.tabulate(density, self.arithmetic)
            self.densities.declared.append(density)
        else:
            self.densities.add(density)

    def _read_variable(self, variable: Variable) -> None:
        roles, parents = self.roles, self.depends.parents(variable)
        if variable in roles.parameters:
            self.densities.add_parameter(variable)
        elif variable in roles.by_gradient:
            self._give_kernel(self.factors.add_parameter(variable).prior)
        elif variable in roles.latent:
            self.discrete[variable] = self._read_discrete(variable, None)
        elif variable in roles.tables and family(variable) in TABLES:
            self._read_table(variable)
        elif variable in roles.tables:
            shapes = (np.shape(graph.evaluate(p, self.values)) for p in parameters(variable))
            shape = self._shape(variable, np.broadcast_shapes(*shapes))
            self.leaves[variable] = self.densities.add_scalar_table(variable, shape)
        elif scalars := {v for v in parents & roles.tables if family(v) in SCALAR_TABLES}:
            if (use := conjugate_use(variable, self.depends, self.block)) is None:
                raise Refusal(f"{variable.name} is not a conjugate child.", *scalars)
            self.densities.add_conjugate_child(variable, use)
        elif parents & (self.block | self.sampled) and not self._read_rows(variable):
            density = log_density(variable, variable, self.depends)
            amounts = self.plain.amounts.get(variable.name)
            self._add_density(density if amounts is None else density * amounts)

    def _read_rows(self, child: Variable) -> bool:
        """Read a child as draws from rows, if it is one. Those of a table must be."""
        parents = self.depends.parents(child)
        is_discrete = family(child) in (CATEGORICAL, BERNOULLI) and child.name in self.plain.data
        if not is_discrete or not parents & (self.block | self.roles.by_gradient):
            return False
        try:
            self.discrete[child] = self._read_discrete(child, self.values[child])
        except Refusal as refusal:
            if parents & self.roles.tables or not refusal.culprits:
                raise
        return child in self.discrete

    def _shape(self, variable: Variable, implied: tuple[int, ...]) -> tuple[int, ...]:
        """The batch shape that `variable` declares, which its parameters must broadcast to."""
        size = variable.owner.op.size_param(variable.owner)
        if random := self.depends(size) & (self.block | self.outside):
            raise Refusal(
                f"the shape of {variable.name} depends on {graph.listed(random)}.", variable
            )
        declared = graph.evaluate(size, self.values)
        shape = implied if declared is None else tuple(map(int, declared))
        if any(n not in (1, m) for n, m in zip(implied[::-1], shape[::-1], strict=False)):
            raise Refusal(f"{variable.name} has shape {shape}, but its parameters have {implied}.")
        return shape

    def _add(self, source: TableSource, name: str, role: str) -> Traced:
        unknown = self.depends(*source.expressions) & self.outside
        weights = source.weights(self.values, compact=not unknown)
        n_rows, is_sliced = int(np.prod(source.shape)), bool(unknown & self.roles.parameters)
        slots, derived = source.slots(self.arithmetic) if is_sliced else (None, None)
        given = bool(unknown) and not is_sliced
        table = Table(name, n_rows, weights, source.variable is not None, slots, derived, given)
        if given:
            self.factors.add_table(len(self.tables), source, table)
        self.tables.append(table)
        self.sources.append(source)
        rows = np.arange(self.n_rows, self.n_rows + n_rows).reshape(source.shape)
        self.n_rows += n_rows
        if role == VECTOR:
            return Traced(Symbolic.known(rows[..., None]), weights.shape[1])
        return Traced(Symbolic.known(rows))

    def _read_table(self, variable: Variable) -> None:
        expressions = tuple(parameters(variable))
        role = VECTOR if family(variable) == DIRICHLET else CHANCE
        source = TableSource.of(expressions, role, self.values, variable=variable)
        shape, subset = self._shape(variable, source.shape), self.plain.subsets.get(variable.name)
        if subset is None and role == VECTOR:
            subset = self._possible(variable)
        source = replace(source, shape=shape, subset=subset)
        self.leaves[variable] = traced = self._add(source, variable.name, role)
        # A stand-in, for expressions that read only its shape.
        self.values[variable] = np.broadcast_to(np.nan, source.value_shape(traced.width or 2))

    def _possible(self, variable: Variable) -> Array | None:
        """A concentration of zero leaves its category out, as a label that a document lacks."""
        zeros = fixed_zeros(parameters(variable)[0], self.depends, self.values)
        if (empty := zeros.all(axis=-1)).any() and zeros.size:
            row = f" in row {np.argwhere(empty)[0].tolist()}" if empty.ndim else ""
            raise Refusal(f"every concentration of {variable.name} is 0{row}. Allow it a category.")
        return ~zeros if zeros.any() else None

    def _fixed(self, expression: Variable, role: str) -> Traced:
        return self._add(
            TableSource.of((expression,), role, self.values), self.tracer.child.name, role
        )

    def _leaf(self, variable: Variable, role: str) -> Traced:
        roles = {DIRICHLET: VECTOR, BETA: CHANCE} | dict.fromkeys(SCALAR_TABLES, ENTRY)
        if role != roles.get(family(variable) or "", INDEX):
            use = {
                INDEX: "in an index or a condition",
                CHANCE: "as the probability",
                VECTOR: "as the vector of probabilities",
                ENTRY: "as a parameter",
            }[role]
            raise Refusal(
                f"{variable.name} is a {family(variable)} variable, and is used {use} of "
                f"{self.tracer.child.name}. A Categorical takes whole rows of a Dirichlet, a "
                "Bernoulli takes a Beta, and discrete variables choose among them. So draw a "
                "Categorical from the row, and use its value.",
                variable,
            )
        return self.leaves[variable]

    def _uniform_rows(self, variable: Variable) -> Traced:
        """A DiscreteUniform is a Categorical with a fixed row for each pair of bounds."""
        if random := self.depends.parents(variable) & self.outside:
            raise Refusal(
                f"the bounds of {variable.name} depend on {graph.listed(random)}.", variable
            )
        bounds = np.broadcast_arrays(
            *(graph.evaluate(p, self.values) for p in parameters(variable))
        )
        pairs, which = np.unique(np.reshape(bounds, (2, -1)), axis=1, return_inverse=True)
        lower, upper = pairs[:, :, None]
        if (lower < 0).any() or (upper < lower).any():
            raise Refusal(f"the bounds of {variable.name} must be 0 <= lower <= upper.", variable)
        steps = np.arange(upper.max(initial=0) + 1)
        weights = ((lower <= steps) & (steps <= upper)) / (upper - lower + 1)
        rows = self._fixed(as_tensor_variable(weights), VECTOR)
        places = which.reshape(bounds[0].shape)
        return Traced(rows.array.moved(lambda numbers: numbers[places]), rows.width)

    def _read_discrete(self, variable: Variable, data: Array | None) -> Discrete:
        if variable.name in self.plain.earlier:
            stand_in, width = self.plain.earlier[variable.name]
            sites = self.n_sites + np.arange(stand_in.type.shape[0])
            self.leaves[variable] = Traced(Symbolic.latent(sites, width))
            self.values[stand_in] = np.zeros(len(sites), stand_in.dtype)
        if family(variable) == UNIFORM:
            traced = self._uniform_rows(variable)
        else:
            role = VECTOR if family(variable) == CATEGORICAL else CHANCE
            traced = self.tracer.trace(parameters(variable)[0], role)
        if traced.axis != -1:
            raise Refusal(
                f"on the way from {graph.listed(self.depends.parents(variable))} to "
                f"{variable.name}, the axis of the categories is moved. Declare the table with "
                "that axis last.",
                *self.depends.parents(variable) & self.block,
            )
        array = traced.array if traced.width is None else traced.array.moved(lambda a: a[..., 0])
        name, width, shape = variable.name, traced.width or 2, self._shape(variable, array.shape)
        rows, pattern, parents = tabulate(array.moved(lambda a: np.broadcast_to(a, shape)), name)
        if data is None:
            sites = self.n_sites + np.arange(len(pattern)).reshape(shape)
            self.n_sites += sites.size
            self.leaves[variable] = Traced(Symbolic.latent(sites, width))
            self.values[variable] = np.broadcast_to(np.zeros((), variable.dtype), shape)
            return Discrete(name, rows, pattern, parents, shape, width)
        if data.shape != shape:
            raise Refusal(f"{name} has shape {shape}, but its data have {data.shape}.")
        checks.require(name, data, (data >= 0) & (data < width), f"from 0 to {width - 1:,}")
        values, amounts = data.astype(np.int64).ravel(), self.plain.amounts.get(name)
        return Discrete(name, rows, pattern, parents, shape, width, values, amounts)
