"""LDA's witnesses: enumeration, the collapsed sampler and the twin, on one corpus."""

import inspect
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from wordurn._core.arrays import Array
from wordurn._core.memory import require_memory
from wordurn._core.seeds import stream
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.exact.enumeration import count_assignments, enumerate_lda
from wordurn._models.lda.model import LDA
from wordurn._validation.calibration import Replicate
from wordurn._validation.case import Case
from wordurn._validation.check import Pending
from wordurn._validation.draws import Exact, Quantities, Sampled, SamplerFunction
from wordurn._validation.inquiry import Inquiry
from wordurn._validation.lda.draws import hyperparameters, lda_variables, read_state
from wordurn._validation.lda.quantities import LabelFree
from wordurn._validation.lda.recovery import recovery_check
from wordurn._validation.lda.simulated import Simulator, geweke_check
from wordurn._validation.lda.small import describe_slice, small_size, take_slice, toy

if TYPE_CHECKING:
    import pymc as pm

_MOST_ASSIGNMENTS = 1_000_000  # the moments cost several times the listing
_MOST_VALUES = 10_000_000  # of theta, phi and z, over all draws
_PYMC_DRAWS = 500, 1500, 3500, 10_000
_LARGE_TOKENS, _LARGE_PARAMETERS = 100, 2000


@dataclass(frozen=True)
class Gibbs:
    """`LDA.sample` as a `SamplerFunction`, with tuning and thinning to suit a small corpus."""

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


class LdaCase(Case):
    """`where` names the problem in reports, and keeps its random streams apart from others'."""

    model: LDA
    data: Corpus
    sampler: SamplerFunction
    chains, pymc_tune, target_accept = 8, 300, 0.95
    our_sampler, your_sampler = "Gibbs", "The sampler"
    your_draws, your_model = "The given posterior", "PyMC"
    coverage = "Coverage of 90% intervals"

    def __init__(
        self, model: LDA, corpus: Corpus, inquiry: Inquiry, kernel: str = "auto", where: str = ""
    ) -> None:
        self.model, self.data, self.inquiry, self.where = model, corpus, inquiry, where
        self.kernel, self.sampler = kernel, Gibbs(kernel)
        self.priors = model._priors_for(corpus)
        self.rng = stream(inquiry.seed, f"case{where}")
        self.label_free = LabelFree.choose(self.priors, corpus, self.rng)
        self.n_parameters = model.n_topics * (corpus.n_documents + corpus.n_terms)
        # NUTS would take minutes on a large corpus, and no two chains on it would agree.
        self.is_large = corpus.n_tokens > _LARGE_TOKENS or self.n_parameters > _LARGE_PARAMETERS
        self.pymc_draws = _PYMC_DRAWS[: 1 if self.is_large else 3 + inquiry.thorough]

    def quantities(self, source: str, result: Sampled) -> Quantities:
        return self.label_free.evaluate(read_state(result, self.priors, self.data, self.rng))

    def _exact(self) -> Exact | None:
        if hyperparameters(self.priors):
            obstacle = "the model has a hyperprior"
        elif count_assignments(self.priors, self.data.n_tokens) > _MOST_ASSIGNMENTS:
            obstacle = "it has too many assignments"
        else:
            return self.label_free.exact(enumerate_lda(self.priors, self.data), self.rng)
        self.inquiry.notes.append(f"The posterior was not enumerated, because {obstacle}.")
        return None

    def twins(self) -> dict[str, "pm.Model"]:
        return {"PyMC": self.model.to_pymc(self.data)}

    def _length(self) -> int:
        """Fewer draws where they would swamp memory."""
        width = (self.n_parameters + self.data.n_tokens) * self.chains
        draws = int(np.clip(_MOST_VALUES // width, 50, 20_000 if self.inquiry.thorough else 3000))
        require_memory(24.0 * width * draws, "This comparison", "Use a smaller corpus.")
        return draws

    def sliced(self, n_tokens: int, where: str = "") -> "LdaCase":
        rng = stream(self.inquiry.seed, "slice")
        model, small = take_slice(self.priors, self.data, n_tokens, rng)
        self.inquiry.notes.append(describe_slice(small, self.data))
        return LdaCase(model, small, self.inquiry, self.kernel, where)

    def replicates(self, sampler: SamplerFunction | None) -> list[Replicate]:
        simulator = Simulator(sampler or self.sampler, self.model, self.data.n_terms)
        count = 1000 if self.inquiry.thorough else 100
        return self.inquiry.repeat("Calibration", simulator.replicate, count)


class ToyCase(LdaCase):
    """What `validate` starts from: a toy under the model's priors, and perhaps a real corpus."""

    def __init__(self, model: LDA, corpus: Corpus | None, inquiry: Inquiry, kernel: str) -> None:
        self.real = None if corpus is None else LdaCase(model, corpus, inquiry, kernel)
        if corpus is None:
            seeds = {word for words in model.seed_words.values() for word in words}
            n_terms = len(seeds) + 8 if isinstance(model.beta, float) else None
            corpus = model.simulate(1, 1, n_terms, random_seed=0).corpus
        self.all_priors = self.real.priors if self.real else model._priors_for(corpus)
        super().__init__(*toy(self.all_priors), inquiry, kernel, ", on a toy")

    def companions(self) -> list[Case]:
        if self.real is None or self.exact is None:
            return []
        return [self.real.sliced(small_size(self.all_priors), ", on a slice")]

    def further_checks(self, sampler: SamplerFunction | None) -> list[Pending]:
        sampler, inquiry = sampler or self.sampler, self.inquiry
        trial = sampler(self.model, self.data, draws=1, chains=1, random_seed=inquiry.seed)
        variables = lda_variables(trial, self.priors, self.data)
        found: list[Pending] = []
        if "initvals" not in inspect.signature(sampler).parameters:
            inquiry.notes.append("Geweke's test was left out: the sampler takes no initvals.")
        elif not set(hyperparameters(self.priors)) <= set(variables):
            inquiry.notes.append("Geweke's test was left out: the sampler returns no priors.")
        else:
            found.append(partial(geweke_check, sampler, self.all_priors, inquiry))
        if "theta" in variables:
            found.append(partial(recovery_check, sampler, inquiry))
        else:
            inquiry.notes.append("Coverage and recovery were left out: they need theta and phi.")
        return found
