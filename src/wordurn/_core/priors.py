"""The numbers of a prior, as every witness receives them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wordurn._core.arrays import Array, Floats

# Within these, a product of two priors stays far inside the range of a float64.
SMALLEST_PRIOR, LARGEST_PRIOR = 1e-100, 1e15


class Gamma(NamedTuple):
    shape: float
    rate: float


@dataclass(frozen=True, eq=False)
class Concentrations:
    """A Dirichlet for each row. `compact` has an axis of length 1 wherever they do not vary."""

    compact: Floats
    n_rows: int
    n_columns: int

    @property
    def full(self) -> Floats:
        """Rows × columns, as a read-only view that takes no memory."""
        return np.broadcast_to(self.compact, (self.n_rows, self.n_columns))

    @cached_property
    def sums(self) -> Floats:
        """The total of each row."""
        sums = self.compact.sum(axis=1) * (self.n_columns // self.compact.shape[1])
        return np.broadcast_to(sums, self.n_rows).copy()

    @cached_property
    def distinct_columns(self) -> tuple[Floats, Array]:
        """Each distinct column once, as [kind, row], and the kind of every column."""
        columns, kinds = np.unique(self.compact.T, axis=0, return_inverse=True)
        return (
            np.broadcast_to(columns, (len(columns), self.n_rows)).copy(),
            np.broadcast_to(kinds.ravel(), self.n_columns).astype(np.int32),
        )
