"""LDA's priors, spelled out for one vocabulary. Every witness starts from these."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.nesting import Nesting
from wordurn._core.priors import Concentrations, Covariates, Gamma

ALPHA, BETA = 0.1, 0.01  # Where learned priors start, and the means of their hyperpriors.
_WEAK_SHAPE = 2.0


def weak(mean: Floats | float) -> Gamma:
    """A hyperprior that a few dozen documents outweigh, and that keeps away from zero."""
    return Gamma(_WEAK_SHAPE, _WEAK_SHAPE / float(np.mean(mean)))


@dataclass(frozen=True, eq=False)
class Priors:
    """`alpha` has one value a topic.

    `compact_beta` is topics × terms, with an axis of length 1 wherever it does not vary.
    Under `alpha_hyperprior`, each topic's alpha is an independent Gamma variable. Under
    `beta_hyperprior`, one Gamma variable is the smallest beta, and the others keep their ratios to
    it, before any `seeds` are added. The arrays then hold the values that sampling starts from.
    With `covariates`, each document's log alpha is a regression whose intercept's prior is centred
    on log `alpha`.
    """

    alpha: Floats
    compact_beta: Floats
    n_terms: int
    alpha_hyperprior: Gamma | None = None
    beta_hyperprior: Gamma | None = None
    covariates: Covariates | None = None
    seeds: Floats | float = 0.0  # The part of `compact_beta` that a hyperprior leaves alone.
    nesting: Nesting | None = None  # If topics have versions, of which beta is the first's prior.

    @property
    def n_topics(self) -> int:
        return len(self.alpha)

    @cached_property
    def term_prior(self) -> Concentrations:
        return Concentrations(self.compact_beta, self.n_topics, self.n_terms, self.seeds)

    @property
    def beta(self) -> Floats:
        return self.term_prior.full

    @property
    def beta_sums(self) -> Floats:
        return self.term_prior.sums

    def beta_given(self, value: float) -> Floats:
        """`compact_beta`, where the variable of `beta_hyperprior` has this value."""
        return self.term_prior.at(value / self.term_prior.unit).compact

    @property
    def are_sampled(self) -> bool:
        concentrations = self.nesting and self.nesting.hyperpriors
        return any((self.alpha_hyperprior, self.beta_hyperprior, self.covariates, concentrations))

    def symmetry_classes(self, *, ignore_alpha: bool = False) -> Array:
        """A label for each topic. Only topics with the same label may swap places."""
        alpha_is_free = ignore_alpha or self.alpha_hyperprior is not None
        rows = self.compact_beta
        seen: dict[tuple[float, bytes], int] = {}
        keys = (
            (0.0 if alpha_is_free else alpha, rows[k].tobytes() if len(rows) > 1 else b"")
            for k, alpha in enumerate(self.alpha)
        )
        return np.array([seen.setdefault(key, len(seen)) for key in keys])
