"""Hamiltonian Monte Carlo for many rows at once, where the rows are independent given the rest.

Every row follows its own trajectory, with its own step, and is accepted or rejected alone. One
gradient serves them all. A joint trajectory would need shorter steps for more rows.

Besides its own coordinates, a row has one that shifts them all. That is the slow direction of a
random walk's levels and of a softmax's logits.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.jit import borrowing, compiled

# A function that gives each row's log-density, if it is needed, and the gradient of their sum.
type RowDensity = Callable[[Floats], tuple[Callable[[], Floats], Floats]]

_STRONGEST = 5.0  # A force is cut to so many standard deviations, which keeps far tails stable.
_MOST_LEAPS = 10
_PROBE = 0.5  # standard deviations
_LARGEST_SCALE = 1e12


@dataclass(frozen=True, eq=False)
class Rows:
    """`of` gives each coordinate's row. `scales` have a value for each coordinate and each row."""

    of: Array
    count: int

    @cached_property
    def widest(self) -> int:
        return int(np.bincount(self.of).max())

    def update(
        self,
        density: RowDensity,
        x: Floats,
        scales: Floats,
        steps: Floats,
        rng: np.random.Generator,
    ) -> Floats:
        """Move `x` in place, and return each row's chance of acceptance."""
        length = 1.5 * self.widest**0.25
        leaps = min(math.ceil(length / np.median(steps[:1000])), _MOST_LEAPS)
        # Some steps are much shorter, so that a row still moves where it has grown steeper.
        steps = steps * np.sqrt(rng.random(self.count))
        momenta, new = rng.standard_normal(len(scales)), x.copy()
        evaluate, gradient = density(new)
        energies = -evaluate()
        _add_kinetic(momenta, self.of, 1.0, energies)
        for leap in range(leaps + 1):
            kick = 1.0 if 0 < leap < leaps else 0.5
            _kick(momenta, gradient, self.of, scales, steps, kick)
            if leap < leaps:
                _drift(new, momenta, self.of, scales, steps)
                evaluate, gradient = density(new)
        logs = evaluate()
        _add_kinetic(momenta, self.of, -1.0, energies)
        with np.errstate(invalid="ignore"):
            chances = np.where(np.isfinite(logs), np.exp(np.minimum(energies + logs, 0)), 0)
        chances[np.isnan(chances)] = 0
        np.copyto(x, new, where=(rng.random(self.count) < chances)[self.of])
        return chances

    def tune_scales(
        self, density: RowDensity, x: Floats, scales: Floats, rate: float, rng: np.random.Generator
    ) -> None:
        """Bring each force's change, over a random step of one scale, nearer to one.

        That measures the conditional that is being sampled. The variance of the draws would measure
        the wider marginal, and could do so only once the chain had settled.
        """
        signs, probe = rng.integers(2, size=len(scales), dtype=np.int8) * 2.0 - 1, x.copy()
        _drift(probe, signs, self.of, scales, np.full(self.count, _PROBE))
        with np.errstate(all="ignore"):
            change = density(probe)[1] - density(x)[1]
            change = np.append(change, np.bincount(self.of, change, self.count)) * scales
        _rescale(scales, change, rate)


@compiled
def _kick(
    momenta: Floats, gradient: Floats, rows: Array, scales: Floats, steps: Floats, share: float
) -> None:
    n, of_shifts = len(rows), np.zeros(len(steps))
    for i in range(n):
        row, force = np.uint64(rows[i]), gradient[i] * scales[i]
        of_shifts[row] += gradient[i]
        momenta[i] += share * steps[row] * min(max(force, -_STRONGEST), _STRONGEST)
    for shift, step in enumerate(steps):
        force = of_shifts[shift] * scales[n + shift]
        momenta[n + shift] += share * step * min(max(force, -_STRONGEST), _STRONGEST)


@compiled
def _drift(x: Floats, momenta: Floats, rows: Array, scales: Floats, steps: Floats) -> None:
    shifts = momenta[len(x) :] * scales[len(x) :]
    for i in range(len(x)):
        row = np.uint64(rows[i])
        x[i] += steps[row] * (momenta[i] * scales[i] + shifts[row])


@borrowing
def _add_kinetic(momenta: Floats, rows: Array, sign: float, energies: Floats) -> None:
    for i in range(len(momenta)):
        energies[rows[i] if i < len(rows) else i - len(rows)] += sign * momenta[i] ** 2 / 2


@borrowing
def _rescale(scales: Floats, changes: Floats, rate: float) -> None:
    for i in range(len(scales)):
        square = (changes[i] / _PROBE) ** 2
        square = min(square, 1 + 100 / rate) if square < math.inf else 4.0
        scales[i] = min(scales[i] / math.sqrt(math.sqrt(1 + rate * (square - 1))), _LARGEST_SCALE)
