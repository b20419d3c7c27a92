"""The witnesses to one LDA posterior, each reduced to the same label-free quantities."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._core.seeds import child_seed, stream
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.exact.enumeration import count_assignments, enumerate_lda
from wordurn._models.lda.model import LDA
from wordurn._validation.check import Check
from wordurn._validation.comparison import compare_draws
from wordurn._validation.draws import Draws, Exact, count_divergences
from wordurn._validation.lda_quantities import Quantities
from wordurn._validation.lda_state import hyperparameters, read_state
from wordurn._validation.settings import Sampler, Settings

_MOST_ASSIGNMENTS = 1_000_000  # the moments cost several times the listing
_MOST_VALUES = 10_000_000  # of theta, phi and z, over all draws
_CHAINS = 8
_PYMC_DRAWS, _PYMC_TUNE = (500, 1500, 3500, 10_000), 300
_LARGE_TOKENS, _LARGE_PARAMETERS = 100, 2000


@dataclass(frozen=True)
class Gibbs:
    """`LDA.sample` as a `Sampler`, with tuning and thinning to suit a small corpus."""

    kernel: str = "auto"

    def __call__(
        self,
        model: LDA,
        corpus: Corpus,
        /,
        *,
        draws: int,
        chains: int,
        random_seed: int,
        initvals: Array | None = None,
    ) -> xr.DataTree:
        tune, thin = self._schedule(model, corpus) if initvals is None else (0, 1)
        fit = model.sample(
            corpus,
            draws=draws,
            tune=tune,
            thin=thin,
            chains=chains,
            cores=1,
            random_seed=random_seed,
            progressbar=False,
            store_assignments=True,
            kernel=self.kernel,
            initvals=initvals,
        )
        return fit.to_datatree()

    def _schedule(self, model: LDA, corpus: Corpus) -> tuple[int, int]:
        """Tuning and thinning. Mixing slows about in proportion as the smallest prior shrinks.

        The partial kernel and a hyperprior return to Python after each sweep, so they get no more
        sweeps than they need. Otherwise a sweep of a toy costs next to nothing.
        """
        pairs = (model.alpha, model.alpha_hyperprior), (model.beta, model.beta_hyperprior)
        least = min(np.min(fixed) if law is None else law.shape / law.rate for fixed, law in pairs)
        if self.kernel == "partial":
            thin = int(np.clip(0.3 / least, 3, 30))
        elif model.alpha_hyperprior or model.beta_hyperprior:
            thin = int(np.clip(0.05 / least, 3, 10))
        else:
            thin = int(np.clip(20_000 // (corpus.n_tokens * min(model.n_topics, 20)), 5, 40))
        return max(30 * thin, 200 if corpus.n_tokens > _LARGE_TOKENS else 0), thin


class Witnesses:
    """`label` keeps the random streams of different problems apart."""

    def __init__(
        self, label: str, model: LDA, corpus: Corpus, settings: Settings, variables: frozenset[str]
    ) -> None:
        self.label, self.model, self.corpus, self.settings = label, model, corpus, settings
        self.priors = model._priors_for(corpus)
        rng = stream(settings.seed, f"{label} quantities")
        self.quantities = Quantities.choose(self.priors, corpus, variables, rng)

    @property
    def obstacle(self) -> str | None:
        """Why the posterior cannot be enumerated, if it cannot."""
        if hyperparameters(self.priors):
            return "The posterior was not enumerated, because the model has a hyperprior."
        if count_assignments(self.priors, self.corpus.n_tokens) > _MOST_ASSIGNMENTS:
            return "The posterior was not enumerated, because it has too many assignments."
        return None

    @cached_property
    def exact(self) -> Exact:
        rng = stream(self.settings.seed, f"{self.label} exact")
        return self.quantities.exact(enumerate_lda(self.priors, self.corpus), rng)

    def read(self, source: str, result: Any, run: int = 0) -> Draws:
        rng = stream(self.settings.seed, f"{self.label} {source} topics", run)
        state = read_state(result, self.priors, self.corpus, rng)
        return Draws(source, self.quantities.evaluate(state), count_divergences(result))

    def sample(self, source: str, sampler: Sampler, draws: int) -> Draws:
        """At most `draws` a chain: fewer where they would swamp memory."""
        corpus = self.corpus
        width = self.priors.n_topics * (corpus.n_documents + corpus.n_terms) + corpus.n_tokens
        draws = int(np.clip(_MOST_VALUES // (width * _CHAINS), 50, draws))
        require_memory(24.0 * width * _CHAINS * draws, "This comparison", "Use a smaller corpus.")
        seed = child_seed(self.settings.seed, f"{self.label} {source}")
        result = sampler(self.model, corpus, draws=draws, chains=_CHAINS, random_seed=seed)
        return self.read(source, result)

    def check(self, name: str, draws: Draws, reference: Draws | Exact, false_alarm: float) -> Check:
        names = self.quantities.names
        return compare_draws(name, names, draws, reference, false_alarm=false_alarm)

    def check_pymc(
        self, source: str, pymc_model: Any, checks: Callable[[Draws], list[Check]]
    ) -> list[Check]:
        """Lengthen the run until the checks are conclusive, unless the user has fixed the draws.

        Stopping depends on the diagnostics and not on how well the draws agree, so it does not
        add to the false alarms. Divergences void the draws so far, and the step is shortened.
        """
        from wordurn._validation.pymc_sampling import sample_pymc

        settings, target_accept = self.settings, 0.95
        lengths = [settings.draws] if settings.draws else _PYMC_DRAWS[: 3 + settings.thorough]
        parts: list[Array] = []
        for run, draws in enumerate(lengths):
            result = sample_pymc(
                pymc_model,
                draws=draws,
                tune=_PYMC_TUNE if settings.tune is None else settings.tune,
                chains=settings.chains,
                random_seed=child_seed(settings.seed, f"{self.label} {source}", run),
                progressbar=settings.progressbar,
                target_accept=target_accept,
            )
            found = self.read(source, result, run)
            parts.append(found.values)
            outcome = checks(replace(found, values=np.concatenate(parts, axis=1)))
            if outcome[0].verdict != "inconclusive" or is_large(self.model, self.corpus):
                break
            if found.divergences:
                parts, target_accept = [], 1 - (1 - target_accept) / 4
        return outcome


def is_large(model: LDA, corpus: Corpus) -> bool:
    """Whether NUTS would take minutes."""
    parameters = model.n_topics * (corpus.n_documents + corpus.n_terms)
    return corpus.n_tokens > _LARGE_TOKENS or parameters > _LARGE_PARAMETERS


def variables_of(names: Any, model: LDA, source: str) -> frozenset[str]:
    """Which of LDA's continuous variables a witness with these variable names can speak to."""
    given = {str(name) for name in names}
    if not ({"theta", "phi"} <= given or "z" in given):
        raise InputError(
            f"{source} needs the variables theta and phi, or z, but has "
            f"{', '.join(sorted(given)) or 'none'}."
        )
    return all_variables(model) & given


def all_variables(model: LDA) -> frozenset[str]:
    sampled = {"alpha": model.alpha_hyperprior, "beta": model.beta_hyperprior}
    return frozenset({"theta", "phi", *(name for name, prior in sampled.items() if prior)})
