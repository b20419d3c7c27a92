"""Expected proportions under a regression that was fitted jointly with the topics."""

from dataclasses import dataclass

import numpy as np

from wordurn._core.arrays import Floats
from wordurn._core.priors import Covariates
from wordurn._core.seeds import stream
from wordurn._posterior.intervals import pooled_interval
from wordurn._posterior.posterior import Posterior

_STATES = 400
NEW_GROUPS = 128  # At least so many are drawn, to average over the population of groups.


@dataclass(frozen=True, eq=False)
class JointEffects:
    posterior: Posterior

    def draws(self, covariates: Covariates, weights: Floats) -> Floats:
        """[chain, draw, case, topic]: E[theta], averaged over each case's rows by `weights`.

        The rows come case after case. Each has new groups, which are the same in every case.
        """
        posterior, n_terms = self.posterior, len(covariates.codes)
        fixed = covariates.fixed.reshape(-1, len(weights), covariates.fixed.shape[1])
        slopes = covariates.slopes.reshape(n_terms, *fixed.shape[:2])
        shape = n_terms, (len(weights) + 1) // 2, posterior.n_topics
        half = stream(posterior.seed, "population").standard_normal(shape)
        normals = np.stack([half, -half], axis=2).reshape(n_terms, 2 * shape[1], shape[2])
        states = posterior.spaced_states(_STATES)
        found = np.empty((len(states), len(fixed), posterior.n_topics))
        for place, state in enumerate(states):
            scales = posterior["group_scales"].draw(*state) if n_terms else np.empty(0)
            logs = fixed @ posterior["coefficients"].draw(*state)[: fixed.shape[2]]
            for slope, normal, scale in zip(slopes, normals, scales, strict=True):
                logs += slope[..., None] * (normal[: len(weights)] * scale)
            alpha = np.exp(logs - logs.max(axis=2, keepdims=True))
            found[place] = np.einsum("cr,crk->ck", weights / alpha.sum(axis=2), alpha)
        return found.reshape(posterior.n_chains, -1, *found.shape[1:])

    def summarise(self, draws: Floats, prob: float) -> Floats:
        """[estimate, lower or upper, case, topic]"""
        means = np.einsum("ck,cik->ik", self.posterior.alignment.weights, draws.mean(axis=1))
        return np.stack([means, *pooled_interval(draws, self.posterior.alignment.pooled, prob)])
