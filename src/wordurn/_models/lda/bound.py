"""LDA with its corpus: how it is sampled, and the variables that a run stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.parallel import Execution
from wordurn._covariates.design import Design
from wordurn._engine.lda.recording import DOCUMENT_TOPIC, TERM_TOPIC
from wordurn._engine.options import RunOptions
from wordurn._engine.start import Start, choose_start
from wordurn._engine.trace import Settings, Trace
from wordurn._models.lda import arguments, method
from wordurn._models.lda.definition import LDAArguments
from wordurn._models.lda.kernel_choice import choose_kernel
from wordurn._models.lda.prediction.new_documents import FoldIn, make_plan
from wordurn._models.lda.priors import Priors
from wordurn._models.lda.sampler import LDASampler
from wordurn._posterior.bound import BoundModel, Effort
from wordurn._posterior.posterior import TOPIC_TOKENS, Posterior
from wordurn._posterior.proportions import DirichletProportions
from wordurn._posterior.tables import CountTable
from wordurn._posterior.topics import DirichletTopics
from wordurn._posterior.variable import TOKEN, TOPIC, Derived, NamedVariable, Stored

_LEAST_TUNE, _MOST_TUNE = {"search": 200, "random": 500}, 2000
_THIN = {"search": 2, "random": 5}


@dataclass(frozen=True, eq=False)
class BoundLDA(BoundModel):
    model: LDAArguments
    fitted_design: Design | None = None

    @property
    def design(self) -> Design | None:
        return self.fitted_design

    @property
    def columns(self) -> Sequence[str]:
        return list(self.design.columns) if self.design else []

    @cached_property
    def priors(self) -> Priors:
        return self.model._priors_in(self.corpus, self.design)

    def settings(self, options: RunOptions) -> Settings:
        priors, lengths = self.priors, self.corpus.lengths
        start = choose_start(options.init, options.search_effort, lengths, priors.n_topics)
        if options.initvals is not None:
            start = Start("random", 1)
        return options.settings(
            least_tune=_LEAST_TUNE[start.init],
            tune=_MOST_TUNE,
            thin=_THIN[start.init],
            init=start.init,
            search_effort=start.effort,
            kernel=choose_kernel(options.kernel, priors, options.chains),
            optimize_priors=options.optimize_priors,
        )

    def sampler(self, settings: Settings) -> LDASampler:
        return LDASampler(settings, self.corpus.terms, self.corpus.offsets, self.priors)

    def posterior(self, trace: Trace) -> Posterior:
        model, corpus, values = self.model, self.corpus, trace.draws.values
        priors = model._priors_in(corpus, None)
        if values["alpha"].shape[2:] != (model.n_topics,):
            raise ValueError("alpha")
        by_document = CountTable(trace, DOCUMENT_TOPIC, corpus.n_documents, model.n_topics)
        by_term = CountTable(trace, TERM_TOPIC, corpus.n_terms, model.n_topics)
        own_priors = partial(self._document_priors, trace) if self.design else None
        theta = DirichletProportions(by_document, corpus.lengths, values["alpha"], own_priors)
        phi = DirichletTopics(
            by_term, values[TOPIC_TOKENS], priors.term_prior, values["beta_scale"]
        )
        variables: dict[str, NamedVariable] = {"theta": theta, "phi": phi}
        unavailable = {"z": "This fit did not keep z. Sample with store_assignments=True."}
        if trace.settings.store_assignments:
            z = variables["z"] = Derived((TOKEN,), (corpus.n_tokens,), partial(_assignments, trace))
            z.dtype, z.holds_labels, unavailable = np.int32, True, {}
        variables["alpha"] = Stored((TOPIC,), values["alpha"])
        variables["alpha"].is_shown = priors.alpha_hyperprior is not None
        if priors.beta_hyperprior or priors.compact_beta.size == 1:
            variables["beta"] = Stored((), values["beta_scale"] * priors.term_prior.unit)
            variables["beta"].is_shown = priors.beta_hyperprior is not None
        seeds = arguments.seed_terms(model.seed_words, corpus.vocabulary, quiet=True)
        return Posterior(
            trace,
            variables | (_regression(self.design, trace, model.n_topics) if self.design else {}),
            by_term,
            priors.symmetry_classes(ignore_alpha=trace.settings.optimize_priors),
            names=tuple(model.seed_words),
            seeds=tuple(map(np.array, seeds)),
            unavailable=unavailable,
        )

    def _document_priors(self, trace: Trace, chain: int, draw: int, documents: Array) -> Floats:
        assert self.design is not None
        coefficients = trace.draws.values["coefficients"][chain, draw]
        return self.design.covariates.of(documents).alpha(coefficients)

    def predictor(self, posterior: Posterior, effort: Effort, execution: Execution) -> FoldIn:
        plan = make_plan(posterior, effort)
        return FoldIn(posterior.alignment.pooled, plan, execution, self.design)

    def method(self, posterior: Posterior, settings: Settings) -> str:
        return method.on_model(self.model, posterior, settings, self.corpus.vocabulary)

    def saved(self) -> Mapping[str, object]:
        design = {"design": self.design.saved()} if self.design else {}
        return {"kind": "LDA", **self.model._arguments(), **design}


def _assignments(trace: Trace, chain: int, draw: int) -> Array:
    return np.asarray(trace.assignments(chain, slice(draw, draw + 1))[0])


def _regression(design: Design, trace: Trace, n_topics: int) -> dict[str, NamedVariable]:
    groups = [
        f"{term.name}[{':'.join(map(str, level))}]"
        for term in design.groups
        for level in term.levels
    ]
    axes = {"coefficients": ("coefficient", [*design.fixed.labels, *groups])}
    if design.groups:
        axes["group_scales"] = "group_term", [term.name for term in design.groups]
    variables: dict[str, NamedVariable] = {}
    for name, (dim, labels) in axes.items():
        values = trace.draws.values.get(name, np.empty(0))
        if values.shape[2:] != (len(labels), n_topics):
            raise InputError("The saved run is damaged: its coefficients do not fit its formula.")
        variables[name] = Stored((dim, TOPIC), values)
        variables[name].coords = {dim: labels}
    return variables
