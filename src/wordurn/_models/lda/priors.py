"""LDA's priors, spelled out for one vocabulary. Every witness starts from these."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.priors import Concentrations, Covariates, Gamma


@dataclass(frozen=True, eq=False)
class Priors:
    """`alpha` has one value a topic.

    `compact_beta` is topics × terms, with an axis of length 1 wherever it does not vary.
    Under `alpha_hyperprior`, each topic's alpha is an independent Gamma variable. Under
    `beta_hyperprior`, one Gamma variable is the beta of every topic and term. The arrays then
    hold the values that sampling starts from. With `covariates`, each document's log alpha is a
    regression whose intercept's prior is centred on log `alpha`.
    """

    alpha: Floats
    compact_beta: Floats
    n_terms: int
    alpha_hyperprior: Gamma | None = None
    beta_hyperprior: Gamma | None = None
    covariates: Covariates | None = None

    @property
    def n_topics(self) -> int:
        return len(self.alpha)

    @cached_property
    def term_prior(self) -> Concentrations:
        return Concentrations(self.compact_beta, self.n_topics, self.n_terms)

    @property
    def beta(self) -> Floats:
        return self.term_prior.full

    @property
    def beta_sums(self) -> Floats:
        return self.term_prior.sums

    @property
    def are_sampled(self) -> bool:
        return bool(self.alpha_hyperprior or self.beta_hyperprior or self.covariates)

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
