"""A conjugate model with its data: what to compare, and what the closed form says it is."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wordurn._core.arrays import Array, Floats
from wordurn._core.seeds import stream
from wordurn._models.conjugate.base import ConjugateModel, PointMass
from wordurn._models.conjugate.dirichlet import DirichletPair
from wordurn._models.conjugate.exact.beliefs import NormalInverseGammaBelief
from wordurn._models.conjugate.exact.mixtures import Blend
from wordurn._models.conjugate.likelihood import Likelihood, ObservedData
from wordurn._models.conjugate.mixture import Mixture
from wordurn._models.conjugate.pairs.dirichlet_categorical import DirichletCategorical
from wordurn._validation.calibration import Replicate
from wordurn._validation.case import Case
from wordurn._validation.check import Check, PendingCheck, gaps, judge
from wordurn._validation.draws import (
    QUANTILES,
    Exact,
    ExactSummary,
    Quantities,
    Sampled,
    SamplerFunction,
    arranged,
    count_divergences,
    posterior_variables,
)
from wordurn._validation.run import ValidationRun

if TYPE_CHECKING:
    import pymc as pm

MOST_ELEMENTS = 50
CHAINS, DRAWS = 8, 5  # of one replicate
_KURTOSIS_DRAWS = 40_000
_USUAL_SIZE = 10


def parameter_draws(pair: Likelihood, result: Sampled) -> Floats:
    """Chain × draw × element. A lone variable is the parameter, whatever its name."""
    variables, axes = posterior_variables(result), pair._coords()
    if len(variables) == len(pair._variables) == 1:
        variables = {pair._variables[0]: next(iter(variables.values()))}
    parts = [np.asarray(arranged(variables, name, axes), float) for name in pair._variables]
    return parts[0] if axes else np.stack(parts, axis=-1)


class ConjugateCase(Case):
    """Without `data`, some are simulated."""

    model: ConjugateModel

    def __init__(
        self, model: ConjugateModel, data: ObservedData | None, run: ValidationRun
    ) -> None:
        if data is None:
            has_trials = (
                model._pair._takes_trials and model._pair._trials_in(np.ones((1, 2))) is not None
            )
            trials = _USUAL_SIZE if has_trials else None
            data = model.simulate(_USUAL_SIZE, trials=trials, random_seed=run.seed).data
        self.model, self.observed = model._prepare(data)
        self.data, self.pair, self.run = data, self.model._pair, run
        self.posterior = self.model.update(data)
        # All the elements, or those with the highest prior and posterior means.
        size = np.maximum(self.model._belief.mean(), self.posterior._belief.mean())
        self.elements = np.sort(np.argsort(-size, kind="stable")[:MOST_ELEMENTS])
        form = "p[{}]" if isinstance(self.pair, DirichletPair) else "{}"
        self.names = [form.format(label) for label in self.pair._elements()[self.elements]]
        # A chain that must jump between components mixes more slowly.
        usual = (2000 if isinstance(model, Mixture) else 1000) * (2 if run.thorough else 1)
        self.pymc_draws = usual, 4 * usual

    def sizes(self) -> dict[str, int]:
        return {"observations": len(self.observed), "parameters": len(self.pair._elements())}

    def _named(self, values: Floats) -> Quantities:
        return dict(zip(self.names, np.moveaxis(values[..., self.elements], -1, 0), strict=True))

    def quantities(self, source: str, result: Sampled) -> Quantities:
        found = self._named(parameter_draws(self.pair, result))
        if source == "PyMC" and isinstance(self.model, Mixture):  # Only our twin numbers them so.
            chosen = np.asarray(posterior_variables(result)["component"])
            found |= {f"component {n}": chosen == n for n in range(len(self.model.components))}
        return found

    def arrays(self, result: Sampled) -> Quantities:
        draws = parameter_draws(self.pair, result)
        return self.pair._split(draws)

    def _exact(self) -> Exact:
        belief = self.posterior._belief
        mean, sd = belief.mean()[self.elements], np.sqrt(belief.var()[self.elements])
        marginals = belief.marginals(self.elements)
        probs = np.tile(np.array(QUANTILES)[:, None], len(self.names))
        quantiles = marginals.ppf(probs)
        quantiles[np.abs(marginals.cdf(quantiles) - probs) > 1e-6] = np.nan  # on an atom
        rows = map(ExactSummary, mean, sd, self._kurtosis(mean, sd), quantiles.T)
        known = dict(zip(self.names, rows, strict=True))
        if isinstance(self.posterior, Mixture):
            for number, weight in enumerate(self.posterior.weights):
                known[f"component {number}"] = ExactSummary(weight, np.sqrt(weight * (1 - weight)))
        return Exact("the closed form", known)

    def _kurtosis(self, mean: Floats, sd: Floats) -> Floats:
        """It only sizes the error of a variance, so an estimate will do."""
        belief, rng = self.posterior._belief, stream(self.run.seed, "kurtosis")
        size = min(_KURTOSIS_DRAWS, max(200, 20_000_000 // len(self.pair._elements())))
        batches = [belief.draw(size // 20, rng)[:, self.elements] for _ in range(20)]
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            kurtosis = (((np.vstack(batches) - mean) / sd) ** 4).mean(axis=0)
        for part in Blend.of([belief], np.zeros(1)).parts:
            if isinstance(part, NormalInverseGammaBelief):
                kurtosis[part.alpha <= np.array([2, 4])] = np.inf
        return np.asarray(np.maximum(kurtosis, 1))

    def twins(self) -> dict[str, "pm.Model"]:
        return {} if isinstance(self.model, PointMass) else {"PyMC": self.model.to_pymc(self.data)}

    def twin_checks(self) -> list[PendingCheck]:
        return [self._likelihoods] if isinstance(self.model, PointMass) else []

    def _likelihoods(self, false_alarm: float) -> Check:
        """A point mass leaves nothing to sample, so the data's probabilities are compared."""
        self.run.tried(self.sizes())
        theirs = float(self.model.to_pymc(self.data).compile_logp()({}))
        ours = self.model.log_evidence(self.data)
        margin = 1e-6 * max(1, abs(ours))  # PyMC's differences of log-gammas lose digits
        table = gaps(["data"], "log probability", theirs, ours, margin, 1).assign(z=0.0)
        reason = f"The log probability of the data is {theirs:.8g} in PyMC, against {ours:.8g}."
        name = "PyMC against the closed form"
        question = (
            "PyMC's log probability of the data was compared with the closed form's. A failure "
            "would mean that the two describe different likelihoods."
        )
        return Check(name, judge(table)[0], reason, 0, margin, "nats", "draws", table, question)

    def within_reach(self) -> "ConjugateCase":
        """Pool rare categories. Sums of a Dirichlet's elements are Dirichlet, so this is exact."""
        size = len(self.pair._elements())
        if not isinstance(self.pair, DirichletPair) or size <= MOST_ELEMENTS:
            return self
        totals = self.pair._table(self.observed).sum(axis=0)
        kept = np.sort(np.argsort(-totals, kind="stable")[: MOST_ELEMENTS - 1])
        pool = np.full(size, len(kept))
        pool[kept] = np.arange(len(kept))
        labels = pd.Index([*map(repr, self.pair._elements()[kept].tolist()), "all others"])
        self.run.notes.append(
            f"PyMC saw the {len(kept)} most frequent of {size:,} categories, and the rest as one."
        )
        if isinstance(self.pair, DirichletCategorical):
            data: Any = labels[pool[self.observed.astype(int)]]
        else:
            data = [np.bincount(pool, row) for row in self.observed]
        return ConjugateCase(_pooled(self.model, pool, labels), data, self.run)

    def replicates(self, sampler: SamplerFunction | None) -> list[Replicate]:
        count = 1000 if self.run.thorough else 200
        if sampler is None:
            self.run.witnesses["Calibration"] = "It tests independent draws from the closed form."
        return self.run.repeat("Calibration", partial(self._replicate, sampler), count)

    def _replicate(self, sampler: SamplerFunction | None, seed: int) -> Replicate:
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
        observed = pair._read(data)

        def quantities(values: Floats) -> Quantities:
            with np.errstate(all="ignore"):
                each = pair._log_pointwise(values.reshape(-1, values.shape[-1]), observed)
            logs = each.sum(axis=1).reshape(values.shape[:-1])
            # A probability that has rounded to 0 or 1 can make the data impossible.
            return self._named(values) | {"log likelihood": np.fmax(logs, -1e300)}

        return Replicate(quantities(truth), quantities(draws), divergences)


def _pooled(model: Any, pool: Array, labels: pd.Index) -> ConjugateModel:
    if isinstance(model, Mixture):
        return Mixture([_pooled(part, pool, labels) for part in model.components], model.weights)
    if isinstance(model, PointMass):
        return _pooled(model.model, pool, labels).at(np.bincount(pool, model._point))
    pooled: ConjugateModel = replace(model, alpha=np.bincount(pool, model.alpha), categories=labels)
    return pooled
