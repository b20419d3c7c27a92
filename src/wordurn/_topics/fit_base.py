"""What every part of a fit's interface starts from."""

from typing import TYPE_CHECKING

import pandas as pd

from wordurn._corpus.corpus import Corpus
from wordurn._topics.posterior import Posterior

if TYPE_CHECKING:
    from wordurn._models.lda.model import LDA


class FitBase:
    def __init__(self, model: "LDA", corpus: Corpus, posterior: Posterior) -> None:
        self._model, self._corpus, self._posterior = model, corpus, posterior

    @property
    def model(self) -> "LDA":
        """The model that was sampled."""
        return self._model

    @property
    def corpus(self) -> Corpus:
        """The documents that it was sampled on."""
        return self._corpus

    @property
    def n_chains(self) -> int:
        return self._posterior.n_chains

    @property
    def n_draws(self) -> int:
        """Draws kept from each chain."""
        return self._posterior.n_draws

    @property
    def kernel(self) -> str:
        """The kernel that ran: "lanes", "sparse" or "partial"."""
        return self._posterior.trace.settings.kernel

    @property
    def random_seed(self) -> int:
        """The seed that repeats this fit."""
        return self._posterior.seed

    @property
    def theta(self) -> pd.DataFrame:
        """Posterior mean topic proportions, as documents × topics."""
        return pd.DataFrame(self._posterior.theta_mean, self._corpus.ids, self._topic_index)

    @property
    def phi(self) -> pd.DataFrame:
        """Posterior mean term probabilities, as topics × terms."""
        return pd.DataFrame(self._posterior.phi_mean, self._topic_index, self._term_index)

    @property
    def alpha(self) -> "pd.Series[float]":
        """Each topic's alpha: the model's own, or the mean of what the chains learned."""
        posterior = self._posterior
        means = (posterior.alpha.mean(axis=1) * posterior.chain_weights).sum(axis=0)
        return pd.Series(means, self._topic_index, name="alpha")

    @property
    def beta(self) -> float | pd.DataFrame:
        """The model's beta, or the mean of what was learned. Topics × terms unless symmetric."""
        priors, scale = self._posterior.priors, float(self._posterior.beta_scale.mean())
        if priors.compact_beta.size == 1:
            return scale * float(priors.compact_beta.item())
        return pd.DataFrame(scale * priors.beta, self._topic_index, self._term_index)

    @property
    def _topic_index(self) -> pd.RangeIndex:
        return pd.RangeIndex(self._model.n_topics, name="topic")

    @property
    def _term_index(self) -> pd.Index:
        return pd.Index(self._corpus.vocabulary, name="term")

    @property
    def _topic_names(self) -> list[str]:
        """The names of seeded topics, and "" for the others."""
        names = list(self._model.seed_words)
        return names + [""] * (self._model.n_topics - len(names))
