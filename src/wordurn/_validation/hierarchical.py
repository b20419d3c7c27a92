"""A hierarchical model with its data. Numerical integration stands in for a closed form."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._core.seeds import stream
from wordurn._models.conjugate.exact.groups import GroupCounts
from wordurn._models.conjugate.exact.hierarchy import integrate
from wordurn._models.conjugate.hierarchical import Hierarchical
from wordurn._models.conjugate.likelihood import ObservedData
from wordurn._models.conjugate.pairs.beta_binomial import BetaBinomial
from wordurn._validation.calibration import Replicate
from wordurn._validation.case import Case
from wordurn._validation.conjugate import CHAINS, DRAWS, MOST_ELEMENTS
from wordurn._validation.draws import (
    Quantities,
    Sampled,
    SamplerFunction,
    Witness,
    arranged,
    count_divergences,
    posterior_variables,
)
from wordurn._validation.run import ValidationRun

if TYPE_CHECKING:
    import pymc as pm

# Far fewer draws than effective points, so that they are as good as independent.
_POINTS_PER_DRAW = 5
_USUAL_GROUPS, _USUAL_TRIALS, _USUAL_CATEGORIES = 12, 20, 3


class HierarchicalCase(Case):
    """Without `data`, some are simulated."""

    model: Hierarchical

    def __init__(self, model: Hierarchical, data: ObservedData | None, run: ValidationRun) -> None:
        if data is None:
            size = 2 if model.pair is BetaBinomial else _USUAL_CATEGORIES
            rng = stream(run.seed, "simulation")
            table = rng.multinomial(_USUAL_TRIALS, rng.dirichlet(np.full(size, 4), _USUAL_GROUPS))
            data = table.cumsum(axis=1) if size == 2 else table
        self.model, self.data, self.run = model, data, run
        self.counts = model._read(data)
        self.axes = self.counts.pair._coords()  # none for a Beta
        self.labels = self.axes.get("category", [None])
        count = max(2, MOST_ELEMENTS // len(self.labels) // 2)
        self.groups = np.unique(np.linspace(0, len(self.counts.groups) - 1, count).astype(int))
        self.pymc_draws = (2000, 8000) if run.thorough else (1000, 4000)

    def sizes(self) -> dict[str, int]:
        groups, categories = self.counts.table.shape
        return {"groups": groups, "categories": categories, "trials": self.counts.table.sum()}

    def twins(self) -> dict[str, "pm.Model"]:
        # NUTS crawls through the groups' own simplexes when a category is rare.
        whole = {} if self.axes else {"PyMC": self.model.to_pymc(self.data)}
        return whole | {"PyMC with p summed out": self.model.to_pymc(self.data, marginalize=True)}

    def _shared(self, alpha: Floats) -> Quantities:
        total = alpha.sum(axis=-1)
        names = [f"mean[{label}]" if self.axes else "mean" for label in self.labels]
        means = {name: alpha[..., k] / total for k, name in enumerate(names)}
        return means | {"log concentration": np.log(total)}

    def _own(self, p: Floats) -> Quantities:
        """Of the chosen groups, given chain × draw × chosen group × category."""
        names = np.reshape(self.model._p_names(self.counts), (-1, len(self.labels)))[self.groups]
        return {str(name): p[:, :, group, k] for (group, k), name in np.ndenumerate(names)}

    def _alpha(self, result: Sampled) -> Floats:
        variables = posterior_variables(result)
        if "alpha" in variables or not {"mean", "concentration"} <= set(variables):
            names = ("alpha",) if self.axes else ("alpha", "beta")
            alpha = np.dstack([arranged(variables, name, self.axes) for name in names])
        else:
            mean = arranged(variables, "mean", self.axes).to_numpy()
            mean = mean if self.axes else np.dstack([mean, 1 - mean])
            alpha = mean * arranged(variables, "concentration", {}).to_numpy()[..., None]
        if not np.all(alpha > 0):
            raise InputError("The draws of alpha and beta must all be positive.")
        return alpha.astype(float)

    def quantities(self, source: str, result: Sampled) -> Quantities:
        found = self._shared(self._alpha(result))
        if (p := self.arrays(result).get("p")) is not None:
            found |= self._own(p.reshape(*p.shape[:3], -1)[:, :, self.groups])
        return found

    def arrays(self, result: Sampled) -> Quantities:
        alpha, variables = self._alpha(result), posterior_variables(result)
        found = {"alpha": alpha} if self.axes else {"alpha": alpha[..., 0], "beta": alpha[..., 1]}
        if "p" in variables:
            found["p"] = arranged(variables, "p", {"group": self.counts.groups} | self.axes).values
        return found

    def _exact(self) -> Witness:
        points, rng = self.model._integrate(self.counts), stream(self.run.seed, "integration")
        alpha = points.resample(int(points.effective_points / _POINTS_PER_DRAW), rng)[None]
        gammas = rng.gamma(alpha[:, :, None] + self.counts.table[self.groups].toarray()) + 1e-300
        values = self._shared(alpha) | self._own(gammas / gammas.sum(axis=-1, keepdims=True))
        return Witness("numerical integration", values, independent=True)

    def replicates(self, sampler: SamplerFunction | None) -> list[Replicate]:
        count = 1000 if self.run.thorough else 200
        if sampler is None:
            self.run.witnesses["Calibration"] = "It tests draws from the numerical integration."
        return self.run.repeat("Calibration", partial(self._replicate, sampler), count)

    def _replicate(self, sampler: SamplerFunction | None, seed: int) -> Replicate:
        rng, bounds = stream(seed, "simulation"), self.model.concentration_bounds
        concentration = rng.uniform(bounds[1] ** -0.5, bounds[0] ** -0.5) ** -2
        truth = concentration * rng.dirichlet(np.ones(self.counts.table.shape[1]))
        trials = self.counts.table.sum(axis=1).astype(int)
        table = rng.multinomial(trials, rng.dirichlet(truth, len(trials)))
        groups = GroupCounts(sparse.csr_array(table.astype(float)))
        if sampler is None:
            alpha = integrate(groups, bounds, rough=True).resample(CHAINS * DRAWS, rng)
            alpha, divergences = alpha.reshape(CHAINS, DRAWS, -1), 0
        else:
            data = pd.DataFrame(table, columns=self.labels) if self.axes else table.cumsum(axis=1)
            result = sampler(self.model, data, draws=4 * DRAWS, chains=CHAINS, random_seed=seed)
            alpha, divergences = self._alpha(result), count_divergences(result)
        true, drawn = (
            self._shared(side) | {"log likelihood": groups.log_evidence(side)}
            for side in (truth, alpha)
        )
        return Replicate(true, drawn, divergences)
