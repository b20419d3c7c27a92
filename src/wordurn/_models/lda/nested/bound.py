"""LDA with nested urns, bound to its corpus."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wordurn._core.arrays import Floats
from wordurn._core.errors import InputError
from wordurn._core.parallel import Execution
from wordurn._covariates.versions import Versions
from wordurn._engine.nested.chain import (
    CONCENTRATION,
    VERSION_DRAWS,
    VERSION_TOKENS,
    tables_name,
)
from wordurn._engine.options import RunOptions
from wordurn._engine.trace import Settings, Trace
from wordurn._models.lda.bound import BoundLDA
from wordurn._models.lda.nested import method
from wordurn._models.lda.nested.arguments import DOCUMENTS
from wordurn._models.lda.nested.prediction import HeldVersions, NestedPlan, left_to_right
from wordurn._models.lda.nested.sampler import KERNEL, NestedSampler
from wordurn._models.lda.prediction.new_documents import FoldIn, held_priors, tracks_of
from wordurn._posterior.bound import Effort
from wordurn._posterior.posterior import Posterior
from wordurn._posterior.tables import CountTable
from wordurn._posterior.topics import DirichletTopics
from wordurn._posterior.variable import TOPIC, NamedVariable, Stored
from wordurn._posterior.versions import (
    EveryVersion,
    MeanVersion,
    VersionedPosterior,
    VersionStates,
)

LEVEL = "level"


@dataclass(frozen=True, eq=False)
class BoundNestedLDA(BoundLDA):
    @property
    def columns(self) -> Sequence[str]:
        return list(dict.fromkeys([*super().columns, *self.tree.columns]))

    @cached_property
    def tree(self) -> Versions:
        return self.model._versions(self.corpus.metadata)

    def settings(self, options: RunOptions) -> Settings:
        if options.kernel not in ("auto", KERNEL):
            raise InputError(
                f"Topics with versions have a kernel of their own, so leave out "
                f"kernel={options.kernel!r}."
            )
        return replace(super().settings(replace(options, kernel="auto")), kernel=KERNEL)

    def sampler(self, settings: Settings) -> NestedSampler:
        return NestedSampler(settings, self.corpus.terms, self.corpus.offsets, self.priors)

    def states(self, trace: Trace) -> VersionStates:
        assert self.priors.nesting is not None
        return VersionStates(trace, self.priors.nesting, self.priors.term_prior)

    def posterior(self, trace: Trace) -> Posterior:
        plain, states, values = super().posterior(trace), self.states(trace), trace.draws.values
        nesting, n_topics = states.nesting, self.model.n_topics
        rows = {CONCENTRATION: nesting.n_levels}
        rows |= dict.fromkeys([VERSION_DRAWS, VERSION_TOKENS], nesting.n_versions)
        if any(values[name].shape[2:] != (size, n_topics) for name, size in rows.items()):
            raise ValueError("versions")
        concentration = Stored((LEVEL, TOPIC), values[CONCENTRATION])
        concentration.coords = {LEVEL: [*self.tree.level_names, DOCUMENTS]}
        concentration.is_shown = bool(nesting.hyperpriors)
        variables = {**plain.variables, CONCENTRATION: concentration}
        if nesting.n_versions == 1:
            table = CountTable(trace, tables_name(1), self.corpus.n_terms, n_topics)
            sizes = values[VERSION_DRAWS][:, :, 0]
            variables["phi"] = DirichletTopics(table, sizes, states.beta, values["beta_scale"])
        else:
            variables["phi"] = MeanVersion(states, self.tree.owners([None]))
            variables["phi"].concentration = plain.variables["phi"].concentration
            variables["versions"] = EveryVersion(states, self.tree.names)
        own = vars(replace(plain, variables=variables, log_likelihood=_no_log_likelihood))
        return VersionedPosterior(**own, tree=self.tree, states=states)

    def parameter_series(self, trace: Trace, draws: slice) -> Mapping[str, Floats]:
        logs = np.log(trace.draws.values[CONCENTRATION][:, draws])
        return {CONCENTRATION: logs.mean(axis=3).transpose(2, 0, 1)}

    def predictor(self, posterior: Posterior, effort: Effort, execution: Execution) -> FoldIn:
        states = self.states(posterior.trace)

        def held(chain: int, draw: int) -> HeldVersions:
            state, labels = states[chain, draw], posterior.alignment.labels[chain, draw]
            return HeldVersions(*held_priors(posterior, chain, draw), state, labels)

        plan = NestedPlan(*tracks_of(posterior, effort, held), states.beta)
        pooled = posterior.alignment.pooled
        return FoldIn(pooled, plan, execution, self.design, self.tree, left_to_right)

    def method(self, posterior: Posterior, settings: Settings) -> str:
        on_versions = method.on_versions(self.tree, self.states(posterior.trace).nesting, posterior)
        return f"{super().method(posterior, settings)} {on_versions}"


def _no_log_likelihood(unit: str) -> NamedVariable:
    raise InputError(
        "Each document's own version of a topic is integrated out, so the draws give no "
        "log-likelihood. Compare such models by perplexity on held-out documents."
    )
