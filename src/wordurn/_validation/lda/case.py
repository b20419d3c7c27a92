"""LDA's witnesses: enumeration, the collapsed sampler and the twin, on one corpus."""

import inspect
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from wordurn._core.arrays import Array
from wordurn._core.errors import InputError
from wordurn._core.memory import require_memory
from wordurn._core.seeds import child_seed, stream
from wordurn._corpus.corpus import Corpus
from wordurn._covariates.formula import parse
from wordurn._models.lda.arguments import SIMULATED_STRENGTH
from wordurn._models.lda.exact.enumeration import count_assignments, enumerate_lda
from wordurn._models.lda.model import LDA
from wordurn._models.lda.priors import Priors
from wordurn._topics.fit import Fit
from wordurn._validation.calibration import Replicate, rank_check
from wordurn._validation.case import Case
from wordurn._validation.check import PendingCheck
from wordurn._validation.draws import (
    Exact,
    Quantities,
    Sampled,
    SamplerFunction,
    posterior_variables,
)
from wordurn._validation.lda.draws import (
    hyperparameters,
    lda_variables,
    read_state,
    sufficient_names,
)
from wordurn._validation.lda.large import large_checks
from wordurn._validation.lda.quantities import LabelFree
from wordurn._validation.lda.recovery import recovery_check
from wordurn._validation.lda.simulated import Simulator, geweke_check
from wordurn._validation.lda.small import (
    describe_slice,
    held_fixed,
    on_terms,
    quote_documents,
    sizes,
    small_size,
    stand_in_formula,
    stand_in_metadata,
    take_slice,
    toy,
)
from wordurn._validation.lda.states import chains_of
from wordurn._validation.lda.whole import states_to_check, whole_corpus_checks
from wordurn._validation.run import ValidationRun
from wordurn._validation.suite import against, cross_check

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
    searches: bool = False  # Wherever a default fit would. A small corpus never does.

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
    ) -> Fit:
        tune, thin = self._schedule(model, corpus) if initvals is None else (0, 1)
        return model.sample(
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
            init="auto" if self.searches else "random",
            initvals=initvals,
        )

    def _schedule(self, model: LDA, corpus: Corpus) -> tuple[int, int]:
        """Tuning and thinning. Mixing slows about in proportion as the smallest prior shrinks.

        The partial kernel and a hyperprior return to Python after each sweep, so they get no more
        sweeps than they need. Otherwise a sweep of a toy costs next to nothing.
        """
        pairs = (model.alpha, model.alpha_hyperprior), (model.beta, model.beta_hyperprior)
        least = min(np.min(fixed) if law is None else law.shape / law.rate for fixed, law in pairs)
        if model.prevalence:  # Its moves cost milliseconds a sweep, however small the corpus.
            return 200 if corpus.n_tokens > _LARGE_TOKENS else 30, 4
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
        self, model: LDA, corpus: Corpus, run: ValidationRun, kernel: str = "auto", where: str = ""
    ) -> None:
        self.model, self.data, self.run, self.where = model, corpus, run, where
        self.kernel, self.sampler = kernel, Gibbs(kernel, searches=run.thorough)
        self.priors = model._priors_for(corpus)
        self.rng = stream(run.seed, f"case{where}")
        self.label_free = LabelFree.choose(self.priors, corpus, self.rng)
        self.n_parameters = model.n_topics * (corpus.n_documents + corpus.n_terms)
        # NUTS would take minutes on a large corpus, and no two chains on it would agree.
        self.is_large = corpus.n_tokens > _LARGE_TOKENS or self.n_parameters > _LARGE_PARAMETERS
        self.pymc_draws = _PYMC_DRAWS if run.thorough else _PYMC_DRAWS[:-1]
        if self.is_large:
            self.pymc_draws = _PYMC_DRAWS[:1]

    def sizes(self) -> dict[str, int]:
        return sizes(self.data, self.model.n_topics)

    def quantities(self, source: str, result: Sampled) -> Quantities:
        return self.label_free.evaluate(read_state(result, self.priors, self.data, self.rng))

    def arrays(self, result: Sampled) -> Mapping[str, Any]:
        return lda_variables(result, self.priors, self.data)

    def describe_sampler(self) -> str:
        tune, thin = Gibbs(self.kernel)._schedule(self.model, self.data)
        return (
            f"wordurn's collapsed Gibbs sampler, with kernel={self.kernel!r}. In a comparison of "
            f"draws it discards {tune:,} sweeps, and then keeps one in {thin}."
        )

    def _exact(self) -> Exact | None:
        if self.priors.are_sampled:
            obstacle = "the model has a formula" if self.priors.covariates else "priors are learned"
        elif count_assignments(self.priors, self.data.n_tokens) > _MOST_ASSIGNMENTS:
            obstacle = "it has too many assignments"
        else:
            return self.label_free.exact(enumerate_lda(self.priors, self.data), self.rng)
        self.run.notes.append(f"The posterior was not enumerated, because {obstacle}.")
        return None

    def twins(self) -> dict[str, "pm.Model"]:
        return {"PyMC": self.model.to_pymc(self.data)}

    def _length(self) -> int:
        """Fewer draws where they would swamp memory."""
        width = (self.n_parameters + self.data.n_tokens) * self.chains
        draws = int(np.clip(_MOST_VALUES // width, 50, 20_000 if self.run.thorough else 3000))
        draws = min(draws, 500) if self.priors.covariates else draws
        require_memory(24.0 * width * draws, "This comparison", "Use a smaller corpus.")
        return draws

    def enumerable_slice(self) -> "LdaCase":
        fixed = held_fixed(self.priors)
        where = ", on a slice with fixed priors" if self.priors.are_sampled else ", on a slice"
        return self.sliced(fixed, small_size(fixed), where)

    def sliced(self, priors: Priors, n_tokens: int, where: str = "") -> "LdaCase":
        model, small = take_slice(priors, self.data, n_tokens, stream(self.run.seed, "slice"))
        note = describe_slice(small, self.data)
        if self.priors.covariates:
            note += " It has no formula: alpha stays at its prior's centre."
        self.run.notes.append(note)
        return LdaCase(model, small, self.run, self.kernel, where)

    def _simulator(self, sampler: SamplerFunction) -> Simulator:
        return Simulator(sampler, self.model, self.data.n_terms)

    def replicates(self, sampler: SamplerFunction | None) -> list[Replicate]:
        simulator = self._simulator(sampler or self.sampler)
        count = 1000 if self.run.thorough else 100
        return self.run.repeat("Calibration", simulator.replicate, count)

    def compare(
        self, pymc_model: "pm.Model | None", posterior: Sampled | None
    ) -> list[PendingCheck]:
        """No two chains on a large corpus agree, so draws on one are checked by themselves."""
        run, corpus, most = self.run, self.data, self.run.max_tokens
        if pymc_model is not None:
            sufficient_names(pymc_model.named_vars, "pymc_model")
        if most is not None:
            if pymc_model is not None or posterior is not None:
                raise InputError(
                    "pymc_model and posterior describe the whole corpus: omit max_tokens."
                )
            return cross_check(self.sliced(self.priors, most) if corpus.n_tokens > most else self)
        if not self.is_large:
            return cross_check(self, pymc_model, posterior)
        found = [] if pymc_model is None else cross_check(self, pymc_model)
        count = states_to_check(corpus, self.model.n_topics, run)
        if pymc_model is None and posterior is None:
            small = self.enumerable_slice()
            if small.exact and (ours := small.sample()):
                found.append(against(small, ours, small.exact))
            run.witnesses["The fit of the whole corpus"] = "LDA.sample, with its default tuning."
            posterior = self.model.sample(
                corpus,
                draws=-(-count // self.chains),
                chains=self.chains,
                cores=run.cores,
                random_seed=child_seed(run.seed, "whole corpus"),
                progressbar=run.progressbar,
                store_assignments=True,
            )
        if posterior is not None:
            chains = chains_of(posterior, self.priors, corpus, count, run.seed)
            found += whole_corpus_checks(chains, run)
        return found


class ToyCase(LdaCase):
    """What `validate` starts from: a toy under the model's priors, and perhaps a real corpus."""

    def __init__(
        self,
        model: LDA,
        corpus: Corpus | None,
        run: ValidationRun,
        kernel: str,
        sampler: SamplerFunction | None,
    ) -> None:
        self.real = None if corpus is None else LdaCase(model, corpus, run, kernel)
        self.all_priors = self.real.priors if self.real else _without_corpus(model, run)
        self.drops_terms = sampler is not None and _drops_unused_terms(sampler, run.seed)
        if self.drops_terms:
            run.notes.append(
                "The sampler leaves terms that never occur out of the model, as some packages do. "
                "So it was given corpora that use every term."
            )
        problem = toy(self.all_priors, unused_term=not self.drops_terms)
        super().__init__(*problem, run, kernel, ", on a toy")
        self.formula = None
        if covariates := self.all_priors.covariates:
            self.formula = stand_in_formula(has_groups=bool(covariates.spans))
            run.notes.append(
                f"The checks of the regression use simulated metadata and the formula "
                f"{self.formula!r}. Other simulated corpora hold alpha at its prior's centre."
            )

    def companions(self) -> list[Case]:
        found: list[Case] = [self.real.enumerable_slice()] if self.real else []
        if self.priors.are_sampled:
            fixed = toy(held_fixed(self.all_priors), unused_term=not self.drops_terms)
            found.insert(0, LdaCase(*fixed, self.run, self.kernel, ", on a toy with fixed priors"))
        return found

    def _simulator(self, sampler: SamplerFunction) -> Simulator:
        if not self.drops_terms:
            return super()._simulator(sampler)
        # Under a sparse prior, a simulated corpus seldom uses more than two terms.
        return Simulator(sampler, on_terms(self.priors, np.arange(2)), 2, every_term_occurs=True)

    def further_checks(self, sampler: SamplerFunction | None) -> list[PendingCheck]:
        sampler, run = sampler or self.sampler, self.run
        trial = sampler(self.model, self.data, draws=1, chains=1, random_seed=run.seed)
        variables = lda_variables(trial, self.priors, self.data)
        gives_priors = set(hyperparameters(self.priors)) <= set(variables)
        found: list[PendingCheck] = []
        if not gives_priors:
            run.notes.append(
                "Geweke's test and the large corpora were left out: the sampler returns no priors."
            )
        elif "initvals" not in inspect.signature(sampler).parameters:
            run.notes.append("Geweke's test was left out: the sampler takes no initvals.")
        elif self.drops_terms:
            run.notes.append("Geweke's test was left out: its corpora have unused terms.")
        else:
            found.append(partial(geweke_check, sampler, self.all_priors, run))
        if self.formula:
            found += self._calibrate_regression(sampler, self.formula)
        if "theta" in variables:
            found.append(partial(recovery_check, sampler, run))
        else:
            run.notes.append("Coverage and recovery were left out: they need theta and phi.")
        run.notes.append(f"The toy has these documents: {quote_documents(self.data)}.")
        own = (self.real.model, self.real.data) if self.real and self.real.is_large else None
        if own and self.drops_terms and len(np.unique(own[1].terms)) < own[1].n_terms:
            run.notes.append("The whole corpus was left out: it has unused terms.")
            own = None
        return found + (large_checks(sampler, self.all_priors, run, own) if gives_priors else [])

    def _calibrate_regression(self, sampler: SamplerFunction, formula: str) -> list[PendingCheck]:
        """Its moves are slow, so it gets mild priors. Draws about 75 apart are then independent."""
        model = LDA(2, alpha=1, beta=0.5, prevalence=formula)
        fit = partial(Simulator(sampler, model, 4).replicate, draws=600, chains=1)
        replicates = self.run.repeat("Regression", fit, 1000 if self.run.thorough else 50)
        return [partial(rank_check, "Calibration of the regression", replicates, self.run.seed)]


def as_it_is_tested(model: LDA, returned: Collection[str], run: ValidationRun) -> LDA:
    """A witness that returns no alpha or beta takes a default one as the number that it shows."""
    tested = model._with_fixed_defaults({"alpha", "beta"} - {*returned})
    if tested != model:
        run.notes.append(f"What was tested does not learn its priors, so the model is {tested}.")
    return tested


def returned_by(sampler: SamplerFunction, seed: int) -> Collection[str]:
    corpus = Corpus.from_tokens([["a", "b", "a"], ["b", "c", "c"]])
    return set(posterior_variables(sampler(LDA(2), corpus, draws=1, chains=1, random_seed=seed)))


def _without_corpus(model: LDA, run: ValidationRun) -> Priors:
    """The model's priors, with stand-ins for whatever a corpus would supply."""
    seeds = {word for words in model.seed_words.values() for word in words}
    if seeds and isinstance(model.seed_strength, str):
        model = replace(model, seed_strength=SIMULATED_STRENGTH)
        run.notes.append(f"Without a corpus, scaled seeds gain {SIMULATED_STRENGTH:g} counts each.")
    if model.prevalence:
        has_groups = bool(parse(model.prevalence).groups)
        model = replace(model, prevalence=stand_in_formula(has_groups=has_groups))
    n_terms = len(seeds) + 8 if isinstance(model.beta, float) else None
    made = model.simulate(3, 1, n_terms, metadata=stand_in_metadata(3), random_seed=0)
    return model._priors_for(made.corpus)


def _drops_unused_terms(sampler: SamplerFunction, seed: int) -> bool:
    """Two terms repel each other in a topic only if they are all the vocabulary it knows.

    With far more topics than that, a sampler that mixes up the two numbers is not excused.
    """
    model, terms = LDA(8, alpha=1, beta=0.3), np.tile([0, 1], 4)
    used, padded = (
        Corpus._from_arrays(terms, np.arange(9), [f"w{n}" for n in range(size)]) for size in (2, 20)
    )

    def together(z: Array) -> Array:
        return np.mean(z[..., ::2, None] == z[..., None, 1::2], axis=(-1, -2))[..., None]

    without, including = (
        enumerate_lda(model._priors_for(corpus), corpus).expect(together)[0]
        for corpus in (used, padded)
    )
    result = sampler(model, padded, draws=250, chains=4, random_seed=child_seed(seed, "unused"))
    z = read_state(result, model._priors_for(padded), padded, stream(seed, "unused"))["z"]
    return bool(abs(together(z).mean() - without) < abs(including - without) / 3)
