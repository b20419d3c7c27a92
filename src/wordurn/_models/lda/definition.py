"""The arguments of an LDA, and the priors that they give a corpus."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.arrays import Array, Floats
from wordurn._core.errors import InputError
from wordurn._core.nesting import Nesting
from wordurn._core.priors import Gamma
from wordurn._corpus.corpus import Corpus
from wordurn._covariates.design import Design
from wordurn._covariates.formula import parse
from wordurn._covariates.groups import Bins
from wordurn._covariates.versions import Versions
from wordurn._models.lda import arguments
from wordurn._models.lda.nested import arguments as nested
from wordurn._models.lda.priors import ALPHA, BETA, Priors, weak

MAX_TOPICS = 2**16 - 1
MAX_TOKENS = 2**31 - 1


@dataclass(frozen=True, eq=False, init=False, repr=False)
class LDAArguments:
    n_topics: int
    alpha: float | Floats
    beta: float | Floats
    alpha_hyperprior: Gamma | None
    beta_hyperprior: Gamma | None
    seed_words: Mapping[str, tuple[str, ...]]
    seed_strength: float | str
    prevalence: str | None
    bursty: bool
    content: tuple[str, ...]
    drift: str | None
    bins: Bins
    concentration: tuple[float, ...] | None
    concentration_hyperprior: Gamma | None

    def _arguments(self) -> dict[str, object]:
        """Plain values from which `LDA(**arguments)` rebuilds the model."""
        plain = {"alpha": np.asarray(self.alpha).tolist(), "beta": np.asarray(self.beta).tolist()}
        named = vars(self) | plain
        later = "prevalence", *nested.NAMES  # Without them, these are what older checkpoints hold.
        return {name: value for name, value in named.items() if value or name not in later}

    def __eq__(self, other: object) -> bool:
        unused = {} if self.seed_words else {"seed_strength": None}
        return (
            isinstance(other, LDAArguments)
            and self._arguments() | unused == other._arguments() | unused
            and list(self.seed_words) == list(other.seed_words)
        )

    def __hash__(self) -> int:
        return hash((self.n_topics, np.asarray(self.alpha).tobytes(), *self.seed_words))

    def __repr__(self) -> str:
        shown = [f"n_topics={self.n_topics}"]
        hyperpriors = []
        for name, default in ("alpha", ALPHA), ("beta", BETA):
            value, gamma = getattr(self, name), getattr(self, f"{name}_hyperprior")
            usual = None if name == "alpha" and self.prevalence else weak(default)
            if gamma == usual and np.array_equal(value, default):
                continue
            if gamma:
                hyperpriors.append(f"{name}_hyperprior={tuple(gamma)}")
            short = np.size(value) <= 8
            text = np.asarray(value).tolist() if short else f"<array of shape {np.shape(value)}>"
            shown.append(f"{name}={text}")
        shown += hyperpriors
        if self.seed_words:
            shown += [f"seed_words={self.seed_words}", f"seed_strength={self.seed_strength!r}"]
        if self.prevalence:
            shown.append(f"prevalence={self.prevalence!r}")
        for name in nested.NAMES[bool(self.content or self.drift) :]:
            if value := getattr(self, name):
                shown.append(f"{name}={list(value) if isinstance(value, tuple) else value!r}")
        return f"LDA({', '.join(shown)})"

    def _with_fixed_defaults(self, names: Iterable[str] = ("alpha", "beta")) -> Self:
        """Of those priors, one that is learned by default stays at the number that it shows."""
        defaults = {"alpha": weak(ALPHA), "beta": weak(BETA)}
        fixed = [name for name in names if getattr(self, f"{name}_hyperprior") == defaults[name]]
        changes: dict[str, Any] = {f"{name}_hyperprior": None for name in fixed}
        return replace(self, **changes)

    def _priors(
        self, vocabulary: Sequence[str], *, quiet: bool = False, counts: Array | None = None
    ) -> Priors:
        """Without the regression. Scaled seeds need the terms' `counts`."""
        beta, added = arguments.compact_beta(self.beta, len(vocabulary)), np.zeros(1)
        if self.seed_words:
            added = np.zeros((self.n_topics, len(vocabulary)))
            seeds = arguments.seed_terms(self.seed_words, vocabulary, quiet=quiet)
            for topic, terms in enumerate(seeds):
                if not isinstance(self.seed_strength, str):
                    added[topic, terms] = self.seed_strength
                elif counts is not None:
                    added[topic, terms] = arguments.SCALED_SHARE * counts[terms]
                else:
                    added[topic, terms] = arguments.SIMULATED_STRENGTH
        alpha = np.broadcast_to(self.alpha, self.n_topics).copy()
        hyperpriors = self.alpha_hyperprior, self.beta_hyperprior
        held = added if self.seed_words and self.beta_hyperprior else 0.0
        return Priors(alpha, beta + added, len(vocabulary), *hyperpriors, seeds=held)

    def _priors_for(self, corpus: Corpus) -> Priors:
        require_corpus(corpus)
        return self._priors_in(corpus, self._design(corpus.metadata), quiet=False)

    def _priors_in(self, corpus: Corpus, design: Design | None, *, quiet: bool = True) -> Priors:
        counts = corpus._frequencies() if self.seed_words else None
        priors = self._priors(corpus.vocabulary, quiet=quiet, counts=counts)
        covariates = design.covariates if design else None
        nesting = self._nesting(corpus.metadata)
        return replace(priors, covariates=covariates, nesting=nesting)

    def _versions(self, metadata: pd.DataFrame) -> Versions:
        return Versions.of(metadata, self.content, self.drift, self.bins)

    def _nesting(self, metadata: pd.DataFrame) -> Nesting | None:
        if not self.bursty:
            return None
        own = self.concentration, self.concentration_hyperprior
        return nested.nesting_of(self._versions(metadata), metadata, *own)

    def _columns(self) -> list[str]:
        """Those of the metadata that the model reads."""
        in_formula = parse(self.prevalence).columns if self.prevalence else []
        return list(dict.fromkeys(filter(None, [*in_formula, self.drift, *self.content])))

    def _design(self, metadata: pd.DataFrame) -> Design | None:
        return None if self.prevalence is None else Design.of(self.prevalence, metadata)


def require_corpus(corpus: Corpus) -> None:
    if not isinstance(corpus, Corpus):
        raise InputError(
            f"corpus must be a Corpus, not {type(corpus).__name__}. Make one with read_corpus, "
            "Corpus.from_texts, Corpus.from_tokens or Corpus.from_counts."
        )
    if corpus.n_tokens == 0:
        raise InputError(f"The corpus is empty: its {corpus.n_documents} documents hold no tokens.")
    checks.whole_number("The number of tokens", corpus.n_tokens, most=MAX_TOKENS)
