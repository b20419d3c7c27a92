"""Pictures of models. Each takes an optional `ax`, and returns the Matplotlib axes it drew on."""

from wordurn.plots._effects import contrast, term_trends, trend, wording
from wordurn.plots._simplex import dirichlet_density, dirichlet_draws
from wordurn.plots._topics import prevalence, selection, terms, topics
from wordurn.plots._univariate import against_mcmc, beta_shapes, prior_to_posterior

__all__ = [
    "against_mcmc",
    "beta_shapes",
    "contrast",
    "dirichlet_density",
    "dirichlet_draws",
    "prevalence",
    "prior_to_posterior",
    "selection",
    "term_trends",
    "terms",
    "topics",
    "trend",
    "wording",
]
