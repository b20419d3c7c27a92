"""The numbers of a prior under which topics have versions, as every witness receives them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.priors import Gamma

LEAST_CONCENTRATION, MOST_CONCENTRATION = 1e-6, 1e9


@dataclass(frozen=True, eq=False)
class Nesting:
    """Each topic has the same tree of versions, and each document a version of one of those.

    Version 0 is Dirichlet(beta). Any other is Dirichlet(c * its parent), where c is the topic's
    concentration at its level. Levels go by depth, and the last is the documents'. A version's
    descendants follow it without a gap.
    """

    parents: Array  # [version], and -1 for the first
    levels: Array  # [version], and -1 for the first
    of_document: Array  # [document] -> version
    concentration: Floats  # [level]: fixed, or where sampling starts
    hyperpriors: tuple[Gamma, ...] = ()  # [level], or none if they are fixed

    @property
    def n_versions(self) -> int:
        return len(self.parents)

    @property
    def n_levels(self) -> int:
        return len(self.concentration)

    @cached_property
    def ends(self) -> Array:
        """[version]: the one after its last descendant."""
        ends = np.arange(1, self.n_versions + 1)
        for version in range(self.n_versions - 1, 0, -1):
            ends[self.parents[version]] = max(ends[self.parents[version]], ends[version])
        return ends

    def of_versions(self, concentration: Floats, beta_sums: Floats) -> Floats:
        """Each version's total pseudo-count as [version, topic], given those of [level, topic]."""
        totals: Floats = concentration[self.levels]
        totals[0] = beta_sums
        return totals
