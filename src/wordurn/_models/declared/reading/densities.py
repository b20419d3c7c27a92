"""Put the continuous part of a model on the tape: parameters, other children and scalar tables."""

import numpy as np
import pytensor.tensor as pt

from wordurn._core import checks
from wordurn._core.arrays import Array
from wordurn._engine.general import tape as op
from wordurn._models.declared.declaration import scalars
from wordurn._models.declared.declaration.coordinates import Coordinates
from wordurn._models.declared.declaration.families import (
    NORMAL,
    POISSON,
    family,
)
from wordurn._models.declared.declaration.plain import PlainModel
from wordurn._models.declared.declaration.refusal import BeyondTheTape, Refusal, Variable
from wordurn._models.declared.declaration.scalars import ScalarTable
from wordurn._models.declared.reading.arithmetic import Arithmetic
from wordurn._models.declared.reading.symbolic import Symbolic
from wordurn._models.declared.reading.tracing import ENTRY, Traced

MOST_SLICED = 10_000  # A larger parameter moves by gradients, without a trial on the tape.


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

    def add_parameter(self, variable: Variable) -> None:
        """Give it free coordinates, and add their prior."""
        own = Coordinates.of(self.plain, variable, self.sources, self.values)
        if own.start.size > MOST_SLICED and not self.plain.as_format_2:
            raise BeyondTheTape(variable)
        self.free[variable] = self.arithmetic.bound[own.x] = self.tape.inputs(own.start)
        if self.arithmetic.number(own.value).sites:
            raise Refusal.of_latent_bounds(variable)
        self.coordinates[variable] = own.x
        self.arithmetic.bound[variable] = self.arithmetic.slots(own.value)
        self.arithmetic.definitions[variable] = own.value
        self.add(own.prior)
        if own.jacobian is not None:
            self.add(own.jacobian)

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
