"""A hierarchical model with its data. Numerical integration stands in for a closed form."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._core.seeds import stream
from wordurn._models.conjugate.exact.groups import Groups
from wordurn._models.conjugate.exact.hierarchy import integrate
from wordurn._models.conjugate.hierarchical import Hierarchical
from wordurn._models.conjugate.pairs.beta_binomial import BetaBinomial
from wordurn._validation.calibration import Replicate
from wordurn._validation.conjugate_case import CHAINS, DRAWS, MOST_ELEMENTS
from wordurn._validation.conjugate_draws import variable_draws
from wordurn._validation.draws import Draws, count_divergences, posterior_variables
from wordurn._validation.settings import Sampler

# Far fewer draws than effective points, so that they are as good as independent.
_POINTS_PER_DRAW = 5
_USUAL_GROUPS, _USUAL_TRIALS, _USUAL_CATEGORIES = 12, 20, 3


class HierarchicalCase:
    reference_name = "numerical integration"

    def __init__(self, model: Hierarchical, data: Any) -> None:
        self.model, self.data = model, data
        self.counts = model._read(data)
        self.categories = model._categories(self.counts)
        self.width = 1 if self.categories is None else len(self.categories)

    @classmethod
    def simulated(cls, model: Hierarchical, seed: int) -> "HierarchicalCase":
        size = 2 if model.pair is BetaBinomial else _USUAL_CATEGORIES
        rng = stream(seed, "simulation")
        table = rng.multinomial(_USUAL_TRIALS, rng.dirichlet(np.full(size, 4), _USUAL_GROUPS))
        return cls(model, table.cumsum(axis=1) if size == 2 else table)

    def twins(self) -> list[tuple[str, Any]]:
        build = partial(self.model.to_pymc, self.data)
        twins = [("PyMC", build), ("PyMC with p summed out", partial(build, marginalize=True))]
        # NUTS crawls through the groups' own simplexes when a category is rare.
        return twins if self.categories is None else twins[1:]

    def fit_for_pymc(self, notes: list[str]) -> "HierarchicalCase":
        self.model._integrate(self.counts)  # Refuse now what cannot be integrated.
        return self

    def calibration_names(self) -> list[str]:
        means = ["mean"] if self.categories is None else [f"mean[{c}]" for c in self.categories]
        return [*means, "log concentration", "log likelihood"]

    def _shared(self, alpha: Floats) -> Floats:
        total = alpha.sum(axis=-1, keepdims=True)
        return np.concatenate([(alpha / total)[..., : self.width], np.log(total)], axis=-1)

    def _alpha(self, result: Any) -> Floats:
        variables = posterior_variables(result)
        axes = [] if self.categories is None else [self.categories]
        if "alpha" in variables or not {"mean", "concentration"} <= set(variables):
            names = ("alpha",) if axes else ("alpha", "beta")
            parts = [variable_draws(variables, name, axes) for name in names]
            alpha = parts[0] if axes else np.stack(parts, axis=-1)
        else:
            mean = variable_draws(variables, "mean", axes)
            mean = mean if axes else np.stack([mean, 1 - mean], axis=-1)
            alpha = mean * variable_draws(variables, "concentration")[..., None]
        if not np.all(alpha > 0):
            raise InputError("The draws of alpha and beta must all be positive.")
        return alpha

    def comparison(self, result: Any, seed: int, *, ours: bool) -> tuple[list[str], Floats, Draws]:
        points, rng = self.model._integrate(self.counts), stream(seed, "integration")
        alpha = points.resample(int(points.effective_points / _POINTS_PER_DRAW), rng)
        names = self.calibration_names()[:-1]
        values, exact = [self._shared(self._alpha(result))], [self._shared(alpha)]
        variables, groups = posterior_variables(result), self.counts.groups
        if "p" in variables:
            axes = [groups] if self.categories is None else [groups, self.categories]
            p, p_names = variable_draws(variables, "p", axes), self.model._p_names(self.counts)
            spaced = np.linspace(0, len(groups) - 1, max(2, MOST_ELEMENTS // self.width // 2))
            for group in np.unique(spaced.astype(int)):
                gammas = rng.gamma(alpha + self.counts.table[[group]].toarray()) + 1e-300
                exact.append((gammas / gammas.sum(axis=1, keepdims=True))[:, : self.width])
                values.append(p[:, :, group].reshape(*p.shape[:2], -1))
                names += p_names[group * self.width : (group + 1) * self.width]
        reference = Draws("numerical integration", np.hstack(exact)[None], independent=True)
        return names, np.concatenate(values, axis=-1), reference

    def replicate(self, sampler: Sampler | None, seed: int) -> Replicate:
        rng, bounds = stream(seed, "simulation"), self.model.concentration_bounds
        concentration = rng.uniform(bounds[1] ** -0.5, bounds[0] ** -0.5) ** -2
        truth = concentration * rng.dirichlet(np.ones(self.counts.table.shape[1]))
        trials = self.counts.table.sum(axis=1).astype(int)
        table = rng.multinomial(trials, rng.dirichlet(truth, len(trials)))
        groups = Groups(sparse.csr_array(table.astype(float)))
        if sampler is None:
            alpha = integrate(groups, bounds, rough=True).resample(CHAINS * DRAWS, rng)
            alpha, divergences = alpha.reshape(CHAINS, DRAWS, -1), 0
        else:
            is_beta = self.categories is None
            data = table.cumsum(axis=1) if is_beta else pd.DataFrame(table, columns=self.categories)
            result = sampler(self.model, data, draws=4 * DRAWS, chains=CHAINS, random_seed=seed)
            alpha, divergences = self._alpha(result), count_divergences(result)

        def quantities(value: Floats) -> Floats:
            return np.concatenate([self._shared(value), groups.log_evidence(value)[..., None]], -1)

        return Replicate(quantities(truth), quantities(alpha), divergences)
