"""The numbers of a prior, as every witness receives them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from wordurn._core.arrays import Array, Floats

# Within these, a product of two priors stays far inside the range of a float64.
SMALLEST_PRIOR, LARGEST_PRIOR = 1e-100, 1e15


# Of a regression on log alpha: each coefficient's Normal prior, and each group scale's half-Normal.
COEFFICIENT_SD, GROUP_SCALE_SD = 2.0, 1.0
_LOG_RANGE = 40.0  # Keeps alpha within float32's reach. The priors leave nearly nothing beyond.


class Gamma(NamedTuple):
    shape: float
    rate: float


@dataclass(frozen=True, eq=False)
class Concentrations:
    """A Dirichlet for each row. `compact` has an axis of length 1 wherever they do not vary.

    A state multiplies them by its scale, except for the part that is `held`, such as seeds'.
    """

    compact: Floats
    n_rows: int
    n_columns: int
    held: Floats | float = 0.0

    @property
    def full(self) -> Floats:
        """Rows × columns, as a read-only view that takes no memory."""
        return np.broadcast_to(self.compact, (self.n_rows, self.n_columns))

    @cached_property
    def parts(self) -> tuple[Self, Self]:
        """The part that scales, and the part that is held."""
        held = np.broadcast_to(self.held, self.compact.shape)
        scaled = np.maximum(self.compact - held, SMALLEST_PRIOR) if held.any() else self.compact
        return tuple(type(self)(a, self.n_rows, self.n_columns) for a in (scaled, held))  # type: ignore[return-value]

    @cached_property
    def unit(self) -> float:
        """The smallest value that scales. A hyperprior is on this times the scale."""
        return float(self.parts[0].compact.min())

    def at(self, scale: float) -> Self:
        compact = self.parts[0].compact * scale + self.held
        return type(self)(compact, self.n_rows, self.n_columns)

    @cached_property
    def sums(self) -> Floats:
        """The total of each row."""
        sums = self.compact.sum(axis=1) * (self.n_columns // self.compact.shape[1])
        return np.broadcast_to(sums, self.n_rows).copy()

    def sums_at(self, scales: Floats) -> Floats:
        """[..., row]"""
        return np.asarray(np.multiply.outer(scales, self.parts[0].sums) + self.parts[1].sums)

    @cached_property
    def kinds(self) -> tuple[Floats, Floats, Array]:
        """Each distinct column once, in both `parts` as [kind, row], and every column's kind."""
        both = np.vstack([part.compact for part in self.parts]).T
        usual = (both == both[np.argmin(both.sum(axis=1))]).all(axis=1)  # Sorting all is slow.
        sorted_too = ~usual
        sorted_too[np.argmax(usual)] = True
        columns, places = np.unique(both[sorted_too], axis=0, return_inverse=True)
        kinds = np.empty(len(both), np.int32)
        kinds[sorted_too] = places.ravel()
        kinds[usual] = kinds[np.argmax(usual)]
        shape = len(columns), self.n_rows
        scaled, held = (np.broadcast_to(a, shape).copy() for a in np.hsplit(columns, 2))
        return scaled, held, np.broadcast_to(kinds, self.n_columns).copy()

    def kinds_at(self, scales: Floats) -> Floats:
        """[..., kind, row]"""
        return np.asarray(np.multiply.outer(scales, self.kinds[0]) + self.kinds[1])


@dataclass(frozen=True, eq=False)
class Covariates:
    """The design of a regression on each document's log alpha.

    Its coefficients are those of the fixed columns, then one for each group of each term in turn.
    The code -1 is a new group, whose coefficient follows all of those.
    """

    fixed: Floats  # [document, column], starting with a column of ones
    codes: Array  # [group term, document]
    slopes: Floats  # [group term, document]: what multiplies the group's coefficient
    n_groups: Array  # [group term]

    @cached_property
    def spans(self) -> list[slice]:
        """Where each group term's coefficients are."""
        stops = self.fixed.shape[1] + np.cumsum(self.n_groups)
        return [slice(stop - size, stop) for stop, size in zip(stops, self.n_groups, strict=True)]

    @property
    def n_coefficients(self) -> int:
        return int(self.fixed.shape[1] + self.n_groups.sum())

    def of(self, documents: Array | slice) -> Self:
        groups = self.codes[:, documents], self.slopes[:, documents]
        return type(self)(self.fixed[documents], *groups, self.n_groups)

    @cached_property
    def distinct(self) -> tuple[Self, Array]:
        """Each distinct row once, and the row of every document."""
        rows = np.column_stack([self.fixed, self.codes.T, self.slopes.T])
        _, firsts, row_of = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        return self.of(firsts), row_of.ravel().astype(np.int32)

    def alpha(self, coefficients: Floats) -> Floats:
        """[document, topic] from coefficients[coefficient, topic]."""
        # Not `@`, whose rounding can depend on the threads of the machine.
        logs: Floats = np.einsum("dc,ck->dk", self.fixed, coefficients[: self.fixed.shape[1]])
        for term, (codes, span) in enumerate(zip(self.codes, self.spans, strict=True)):
            places = np.where(codes < 0, self.n_coefficients + term, span.start + codes)
            logs += self.slopes[term, :, None] * coefficients[places]
        return np.exp(logs.clip(-_LOG_RANGE, _LOG_RANGE, out=logs), out=logs)
