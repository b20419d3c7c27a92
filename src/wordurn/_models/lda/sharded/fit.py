"""The fit of a sharded corpus. No answer about documents is ever taken from its sample unasked."""

import inspect
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, NoReturn, cast

import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._corpus.shards.corpus import ShardedCorpus
from wordurn._covariates.formula import EXAMPLE, parse
from wordurn._engine.options import RunOptions
from wordurn._models.lda.arguments import seed_terms
from wordurn._models.lda.bound import BoundLDA
from wordurn._models.lda.definition import LDAArguments
from wordurn._models.lda.sharded import tables
from wordurn._models.lda.sharded.regression import ShardedEffects, ShardedGroups, outline
from wordurn._models.lda.sharded.sampler import BoundShardedLDA, require_shardable
from wordurn._topics.effects.clusters import ClusterChoice
from wordurn._topics.effects.effects import Effects
from wordurn._topics.effects.prevalence import prevalence
from wordurn._topics.fit import Fit
from wordurn._topics.fitted import Fitted
from wordurn._topics.summaries.detail import Detail

_AS_THEY_ARE = {
    *("model", "n_chains", "n_draws", "kernel", "random_seed", "diagnostics", "methods", "rename"),
    *("phi", "alpha", "beta", "topics", "topic_terms", "similar_terms", "exclusivity", "diversity"),
    *("coherence", "transform", "infer", "perplexity", "save", "export", "report"),
}
_REMEDIES = {
    "extend": "Repeat `sample` with the same checkpoint and more draws.",
    "with_metadata": "Add the columns to the parts.",
}


class ShardedFit(Fit):
    """A `Fit` whose documents are on Dask workers. Tables of all of them are Dask DataFrames."""

    @property
    def corpus(self) -> ShardedCorpus:  # type: ignore[override]
        """The documents that it was sampled on."""
        return cast(BoundShardedLDA, self._fitted.bound).sharded

    @property
    def theta(self) -> Any:
        """Posterior mean topic proportions, as a Dask DataFrame of documents × topics."""
        self.corpus._held("theta")
        return self.transform(self.corpus)

    @wraps(Fit.document_topics)
    def document_topics(
        self,
        documents: Hashable | Iterable[Hashable] | None = None,
        *,
        top: int | None = None,
        prob: float = 0.9,
        mcse: bool = False,
    ) -> Any:
        asked = checks.top(top), Detail(prob, mcse)
        return tables.document_topics(self._fitted, self.corpus, documents, *asked)

    @wraps(Fit.prevalence)
    def prevalence(self, by: Any, **options: Any) -> pd.DataFrame:
        given = inspect.signature(Fit.prevalence).bind(self, by, **options)
        given.apply_defaults()
        asked = {name: value for name, value in given.arguments.items() if name != "self"}
        whole = outline(self._fitted, "prevalence", [by], asked["cluster"], asked["population"])
        return prevalence(whole, **asked, grouping=ShardedGroups)

    @wraps(Fit.effects)
    def effects(
        self, formula: str | None = None, *, cluster: ClusterChoice = None, population: bool = True
    ) -> Effects:
        if formula is None:
            raise InputError(f"The model has no prevalence, so give a formula such as {EXAMPLE!r}.")
        whole = outline(self._fitted, "effects", parse(formula).columns, cluster, population)
        return ShardedEffects(whole, formula, cluster, population)

    @wraps(Fit.to_datatree)
    def to_datatree(self, **options: Any) -> Any:
        variables = self._posterior.variables
        names = options.pop("var_names", None)
        if names is None:
            names = [
                n for n, each in variables.items() if each.is_shown and n not in ("theta", "z")
            ]
        if options.get("log_likelihood") or {"theta", "z"} & set(checks.one_or_many(names)):
            local = self._on_one_machine("Drawing theta, z or the log-likelihood")
            return local.to_datatree(var_names=names, **options)
        tree = super().to_datatree(var_names=names, **options)
        return tree.drop_nodes(["observed_data", "constant_data"])

    def _export(self, *arguments: Any) -> list[Path]:
        return tables.export(self._fitted, self.corpus, *arguments)

    def _on_one_machine(self, job: str) -> Fit:
        """A small corpus is its own sample."""
        corpus = self.corpus
        if corpus.sample.n_documents < corpus.n_documents:
            _refuse(job)
        bound = BoundLDA(cast(BoundLDA, self._fitted.bound).model, corpus.sample)
        return Fit._of(replace(self._fitted, bound=bound))


def sample_shards(model: LDAArguments, corpus: ShardedCorpus, options: RunOptions) -> Fit:
    require_shardable(model, corpus, options)
    seed_terms(model.seed_words, corpus.vocabulary, quiet=False)
    return ShardedFit._sampled(BoundShardedLDA(model, corpus._sample, held=corpus._shards), options)


def with_shards(fitted: Fitted, corpus: ShardedCorpus | None) -> Fit:
    """A loaded fit. Its `corpus`, if it is given, may have other metadata by now."""
    model, sample = cast(BoundLDA, fitted.bound).model, fitted.corpus
    if corpus is not None:
        if corpus._sample._fingerprint() != sample._fingerprint():
            raise InputError(
                "These documents are not the fit's. Read the same parts in the same way."
            )
        sample = replace(sample, metadata=corpus._sample.metadata)
    bound = BoundShardedLDA(model, sample, held=corpus._shards if corpus else None)
    return ShardedFit._of(replace(fitted, bound=bound))


def _refuse(name: str, *_: object, **__: object) -> NoReturn:
    remedy = _REMEDIES.get(name, "Use `theta`, or fit a sample of the documents on one machine.")
    raise InputError(f"{name} cannot be done for a sharded corpus. {remedy}")


for _name in vars(Fit).keys() - vars(ShardedFit).keys() - _AS_THEY_ARE:
    if not _name.startswith("_"):
        _refusal = partial(_refuse, _name)
        is_property = isinstance(vars(Fit)[_name], property)
        setattr(ShardedFit, _name, property(_refusal) if is_property else staticmethod(_refusal))
