"""A conjugate model with its data: what to compare, and what the closed form says it is."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.seeds import stream
from wordurn._models.conjugate.base import ConjugateModel
from wordurn._models.conjugate.dirichlet import DirichletPair
from wordurn._models.conjugate.exact.beliefs import NormalInverseGamma
from wordurn._models.conjugate.exact.mixtures import Blend
from wordurn._models.conjugate.mixture import Mixture, PointMass
from wordurn._models.conjugate.pairs.dirichlet_categorical import DirichletCategorical
from wordurn._validation.calibration import Replicate
from wordurn._validation.comparison import QUANTILES
from wordurn._validation.conjugate_draws import parameter_draws
from wordurn._validation.draws import Exact, count_divergences, posterior_variables
from wordurn._validation.settings import Sampler

MOST_ELEMENTS = 50
CHAINS, DRAWS = 8, 5  # of one replicate
_KURTOSIS_DRAWS = 40_000
_USUAL_SIZE = 10


class ConjugateCase:
    reference_name = "the closed form"

    def __init__(self, model: ConjugateModel, data: Any) -> None:
        self.model, self.observed = model._prepare(data)
        self.data, self.pair = data, self.model._pair

    @classmethod
    def simulated(cls, model: ConjugateModel, seed: int) -> "ConjugateCase":
        trials = _USUAL_SIZE if model._pair._trials_in(np.ones((1, 2))) is not None else None
        return cls(model, model.simulate(_USUAL_SIZE, trials=trials, random_seed=seed).data)

    @cached_property
    def posterior(self) -> ConjugateModel:
        return self.model.update(self.data)

    @cached_property
    def elements(self) -> Array:
        """All of them, or those with the highest prior and posterior means."""
        size = np.maximum(self.model._belief.mean(), self.posterior._belief.mean())
        return np.sort(np.argsort(-size, kind="stable")[:MOST_ELEMENTS])

    def names(self) -> list[str]:
        labels = self.pair._elements()[self.elements]
        return [f"p[{x}]" if isinstance(self.pair, DirichletPair) else str(x) for x in labels]

    def twins(self) -> list[tuple[str, Any]]:
        return [("PyMC", lambda: self.model.to_pymc(self.data))]

    def fit_for_pymc(self, notes: list[str]) -> "ConjugateCase":
        """Pool rare categories. Sums of a Dirichlet's elements are Dirichlet, so this is exact."""
        size = len(self.pair._elements())
        if not isinstance(self.pair, DirichletPair) or size <= MOST_ELEMENTS:
            return self
        totals = self.pair._table(self.observed).sum(axis=0)
        kept = np.sort(np.argsort(-totals, kind="stable")[: MOST_ELEMENTS - 1])
        pool = np.full(size, len(kept))
        pool[kept] = np.arange(len(kept))
        labels = pd.Index([*map(repr, self.pair._elements()[kept].tolist()), "all others"])
        notes.append(
            f"PyMC saw the {len(kept)} most frequent of {size:,} categories, and the rest as one."
        )
        if isinstance(self.pair, DirichletCategorical):
            data: Any = labels[pool[self.observed.astype(int)]]
        else:
            data = [np.bincount(pool, row) for row in self.observed]
        return ConjugateCase(_pooled(self.model, pool, labels), data)

    def comparison(self, result: Any, seed: int, *, ours: bool) -> tuple[list[str], Floats, Exact]:
        """The quantities' names, their draws in `result`, and their exact values."""
        names, values = self.names(), parameter_draws(self.pair, result)[..., self.elements]
        belief = self.posterior._belief
        mean, variance = belief.mean()[self.elements], belief.var()[self.elements]
        marginals = belief.marginals(self.elements)
        probs = np.tile(np.array(QUANTILES)[:, None], len(names))
        quantiles = marginals.ppf(probs)
        quantiles[np.abs(marginals.cdf(quantiles) - probs) > 1e-6] = np.nan  # on an atom
        rows = np.vstack([mean, variance, self._kurtosis(seed), quantiles])
        if ours and isinstance(self.posterior, Mixture):
            weights, numbers = self.posterior.weights, np.arange(len(self.posterior.weights))
            chosen = np.asarray(posterior_variables(result)["component"])[..., None] == numbers
            names = names + [f"component {number}" for number in numbers]
            values = np.concatenate([values, chosen], axis=-1)
            unknown = np.full((len(rows) - 2, len(weights)), np.nan)
            rows = np.hstack([rows, np.vstack([weights, weights * (1 - weights), unknown])])
        by_prob = dict(zip(QUANTILES, rows[3:], strict=True))
        return names, values, Exact(rows[0], np.sqrt(rows[1]), by_prob, rows[2])

    def _kurtosis(self, seed: int) -> Floats:
        """It only sizes the error of a variance, so an estimate will do."""
        belief, rng = self.posterior._belief, stream(seed, "kurtosis")
        size = min(_KURTOSIS_DRAWS, max(200, 20_000_000 // len(self.pair._elements())))
        batches = [belief.draw(size // 20, rng)[:, self.elements] for _ in range(20)]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            centred = np.vstack(batches) - belief.mean()[self.elements]
            kurtosis = ((centred / np.sqrt(belief.var()[self.elements])) ** 4).mean(axis=0)
        for part in Blend.of([belief], np.zeros(1)).parts:
            if isinstance(part, NormalInverseGamma):
                kurtosis[part.alpha <= np.array([2, 4])] = np.inf
        return np.asarray(np.maximum(kurtosis, 1))

    def calibration_names(self) -> list[str]:
        return [*self.names(), "log likelihood"]

    def replicate(self, sampler: Sampler | None, seed: int) -> Replicate:
        """Simulate data like ours from the prior, and draw from the posterior given them."""
        pair, rng = self.pair, stream(seed, "simulation")
        truth = self.model._belief.draw(1, rng)[0]
        size = len(self.observed) or _USUAL_SIZE
        trials = pair._trials_in(self.observed) if len(self.observed) else pair._trials(None)
        data = pair._simulate(truth, size, trials, rng)
        if sampler is None:
            draws = self.model.update(data)._belief.draw(CHAINS * DRAWS, rng)
            draws, divergences = draws.reshape(CHAINS, DRAWS, -1), 0
        else:
            result = sampler(self.model, data, draws=4 * DRAWS, chains=CHAINS, random_seed=seed)
            draws, divergences = parameter_draws(pair, result), count_divergences(result)
        observed, form = pair._read(data), pair._form(None)

        def quantities(value: Floats) -> Floats:
            with np.errstate(invalid="ignore"):
                log_likelihood = pair._log_likelihood(value, observed, form)
            # A probability that has rounded to 0 or 1 can make the data impossible.
            return np.append(value[self.elements], np.fmax(log_likelihood, -1e300))

        return Replicate(quantities(truth), np.apply_along_axis(quantities, -1, draws), divergences)


def _pooled(model: ConjugateModel, pool: Array, labels: pd.Index) -> ConjugateModel:
    if isinstance(model, Mixture):
        return Mixture([_pooled(part, pool, labels) for part in model.components], model.weights)
    if isinstance(model, PointMass):
        return _pooled(model.model, pool, labels).at(np.bincount(pool, model._point))
    pair: Any = model
    pooled: ConjugateModel = replace(pair, alpha=np.bincount(pool, pair.alpha), categories=labels)
    return pooled
