"""The draws of a regression that was fitted jointly with the topics."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.priors import Covariates
from wordurn._core.seeds import stream
from wordurn._engine.trace import Trace
from wordurn._topics.effects.design import Design


@dataclass(frozen=True, eq=False)
class Coefficients:
    """In the sampler's own labels. `Covariates` gives the order of the coefficients."""

    design: Design
    values: Floats  # [chain, draw, coefficient, label]
    scales: Floats  # [chain, draw, group term, label]
    seed: int

    @classmethod
    def of(cls, design: Design, trace: Trace) -> Self:
        drawn, (*sample, n_topics) = trace.draws.values, trace.draws.values["alpha"].shape
        values = drawn.get("coefficients", np.empty(0))
        scales = drawn.get("group_scales", np.empty((*sample, 0, n_topics)))
        sizes = design.covariates.n_coefficients, len(design.groups)
        if [values.shape, scales.shape] != [(*sample, size, n_topics) for size in sizes]:
            raise InputError("The saved run is damaged: its coefficients do not fit its formula.")
        return cls(design, values, scales, trace.settings.random_seed)

    @property
    def labels(self) -> list[str]:
        groups = [
            f"{term.name}[{':'.join(map(str, level))}]"
            for term in self.design.groups
            for level in term.levels
        ]
        return [*self.design.fixed.labels, *groups]

    def document_factors(self, chain: int, draw: int, documents: Array) -> Floats:
        """[document, label]: each one's alpha over that of an average document."""
        values = self.values[chain, draw]
        return np.asarray(self.design.covariates.of(documents).alpha(values) / np.exp(values[0]))

    def of_new(self, metadata: pd.DataFrame) -> Covariates:
        """Their group may be unknown, or not given. It is then the last of `with_new_groups`."""
        design = self.design
        given = [name for name in design.columns if name in design.predictors or name in metadata]
        return design.covariates_at(design.read(metadata, given, "document"))

    def with_new_groups(self, chain: int, draw: int) -> Floats:
        """One state's coefficients, followed by a draw for a new group of each group term."""
        scales = self.scales[chain, draw]
        new = scales * stream(self.seed, "new group", chain, draw).standard_normal(scales.shape)
        return np.vstack([self.values[chain, draw], new])
