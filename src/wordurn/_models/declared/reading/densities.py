"""Put the continuous part of a model on the tape: parameters, other children and scalar tables."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import check_parameters
from pymc.distributions.distribution import support_point

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._engine.general import tape as op
from wordurn._models.declared.declaration import graph, scalars
from wordurn._models.declared.declaration.families import (
    DIRICHLET,
    NORMAL,
    POISSON,
    family,
    keeps_support,
    parameters,
)
from wordurn._models.declared.declaration.plain import PlainModel, constant_like
from wordurn._models.declared.declaration.refusal import Refusal, Variable
from wordurn._models.declared.declaration.scalars import ScalarTable
from wordurn._models.declared.reading.arithmetic import Arithmetic
from wordurn._models.declared.reading.symbolic import Symbolic
from wordurn._models.declared.reading.tracing import ENTRY, Traced


def log_density(variable: Variable, value: Variable, sources: graph.Sources) -> Variable:
    """PyMC's own. It sees stand-ins for the parents, because it would copy the variables."""
    stand_ins = {parent: parent.type() for parent in sources.parents(variable)}
    alone, own = graph.rebuilt(variable, dict(stand_ins)), value.type()
    try:
        density = pm.logp(alone, own, warn_rvs=False)
    except NotImplementedError as error:
        raise Refusal(f"PyMC has no log-density for {variable.name}.") from error
    return graph.rebuilt(density, {own: value} | {new: old for old, new in stand_ins.items()})


class Densities:
    """`declared` keeps each log-density as PyMC gave it, for a check of the tape."""

    def __init__(self, plain: PlainModel, arithmetic: Arithmetic) -> None:
        self.plain, self.arithmetic, self.tape = plain, arithmetic, arithmetic.tape
        self.sources, self.values = arithmetic.tracer.sources, arithmetic.tracer.values
        self.free: dict[Variable, Array] = {}
        self.coordinates: dict[Variable, Variable] = {}
        self.declared: list[Variable] = []
        self._entries: dict[Variable, Array] = {}
        self._sums: list[Array] = []
        self._centre: float | None = None

    def add(self, expression: Variable) -> None:
        self.arithmetic.add_density(expression)
        self.declared.append(expression)

    def add_child(self, child: Variable) -> None:
        name = child.name
        value = constant_like(child, self.values[child]) if name in self.plain.data else child
        density = log_density(child, value, self.sources)
        self.add(density * self.plain.amounts[name] if name in self.plain.amounts else density)

    def add_parameter(self, variable: Variable) -> None:
        """Give it free coordinates, and add their prior."""
        transform, inputs = self.plain.transforms.get(variable.name), variable.owner.inputs
        given = self.plain.initial_values.get(variable.name)
        start = np.asarray(graph.evaluate(support_point(variable), self.values), float)
        if isinstance(given, np.ndarray | list | float | int):
            start = np.broadcast_to(np.asarray(given, float), start.shape)
        by_gammas = family(variable) == DIRICHLET and keeps_support(variable, transform)
        if by_gammas:
            if variable.name in self.plain.subsets:
                raise Refusal(
                    f"{variable.name} is written into some columns of a row, and so must have "
                    "Categorical children only. Let the others use a variable of their own."
                )
            start = np.log(start)
        elif transform is not None:
            start = graph.evaluate(transform.forward(pt.constant(start), *inputs), self.values)
        start = np.nan_to_num(start, posinf=0, neginf=0)
        self.free[variable] = self.tape.inputs(start)
        x = self.arithmetic.stand_in(self.free[variable], variable, start)
        value = x if transform is None else transform.backward(x, *inputs)
        value = pt.special.softmax(x, axis=-1) if by_gammas else value
        if self.arithmetic.number(value).sites:
            raise Refusal(
                f"the bounds of {variable.name} depend on a latent value. Declare it between "
                "fixed bounds, and scale it where it is used."
            )
        self.coordinates[variable], self.values[variable] = x, graph.evaluate(value, self.values)
        self.arithmetic.bound[variable] = self.arithmetic.slots(value)
        self.arithmetic.definitions[variable] = value
        if by_gammas:
            # Independent Gammas, normalised. Each share then has a coordinate of its own, whose
            # density stays finite when the share rounds to zero.
            a = parameters(variable)[0]
            self.add(check_parameters(a * x - pt.exp(x) - pt.gammaln(a), a > 0, msg="a > 0"))
            return
        self.add(log_density(variable, variable, self.sources))
        if transform is not None:
            self.add(transform.log_jac_det(x, *inputs))

    def add_scalar_table(self, variable: Variable, shape: tuple[int, ...]) -> Traced:
        """Number its entries, through all such tables."""
        first = sum(entries.size for entries in self._entries.values())
        self._entries[variable] = first + np.arange(int(np.prod(shape))).reshape(shape)
        self.values[variable] = np.ones(shape)
        return Traced(Symbolic.known(self._entries[variable]))

    def add_conjugate_child(self, child: Variable, use: scalars.EntryUse) -> None:
        """To be called once all tables are known."""
        y = np.asarray(self.values[child], float)
        if family(child) == POISSON:
            checks.counts(child.name, y)
        elif family(child) != NORMAL:
            checks.require(child.name, y, y >= 0, "at least 0")
        elif self._centre is None:
            self._centre = float(y.mean()) if y.size and use.offset is None else 0.0
        checks.require(child.name, y, np.isfinite(y), "finite")
        *sums, rest = scalars.statistics(child, use, pt.constant(y), self._centre or 0.0)
        entries = self.arithmetic.tracer.trace(use.entries, ENTRY).array
        entries = entries.moved(lambda numbers: np.broadcast_to(numbers, y.shape))
        n_entries = sum(each.size for each in self._entries.values())
        tallies = (
            self.arithmetic.tally(self.arithmetic.number(s), entries, n_entries) for s in sums
        )
        self._sums.append(np.stack(list(tallies)))
        self.arithmetic.add_density(rest)

    def finish(self) -> tuple[op.Program, dict[Variable, ScalarTable]]:
        """Integrate the scalar tables out. A draw reports the free coordinates, then the sums."""
        free = np.concatenate([np.zeros(0, int), *(slots.ravel() for slots in self.free.values())])
        reported, tables, centre = [free], {}, self._centre or 0.0
        for variable, entries in self._entries.items():
            self.arithmetic.tracer.child = variable
            priors = map(self.arithmetic.slots, scalars.prior_statistics(variable, centre))
            before = after = np.stack([np.broadcast_to(slots, entries.shape) for slots in priors])
            for sums in self._sums:
                after = self.tape.apply(op.ADD, after, sums[:, entries])
            for sign, both in ((1, after), (-1, before)):
                u, v = (self.arithmetic.stand_in(s, variable, np.ones(s.shape)) for s in both)
                self.arithmetic.add_density(sign * scalars.log_integral(variable, u, v))
            places = sum(map(len, reported[1:])) + np.arange(after.size).reshape(after.shape)
            tables[variable] = ScalarTable(family(variable) == NORMAL, places, centre)
            reported.append(after.ravel())
        if self.plain.log_constant:
            self.tape.add_density(self.tape.constants(self.plain.log_constant))
        return self.tape.finish(free, np.concatenate(reported)), tables
