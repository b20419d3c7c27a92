"""What a fit says about new documents."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wordurn._core import checks
from wordurn._core.errors import InputError
from wordurn._core.seeds import RandomSeed
from wordurn._corpus.matching import Matched, match
from wordurn._topics.answers_base import checked_top, with_metadata
from wordurn._topics.fit_base import FitBase
from wordurn._topics.prediction.fold_in import complete
from wordurn._topics.prediction.new_documents import (
    DRAWS,
    SWEEPS,
    Kernel,
    Runner,
    make_plan,
    track_chains,
)
from wordurn._topics.prediction.particles import left_to_right
from wordurn._topics.prediction.perplexity import Perplexity
from wordurn._topics.prediction.proportions import proportions

_METHODS: dict[str, Kernel] = {"completion": complete, "left_to_right": left_to_right}


class Prediction(FitBase):
    def transform(
        self,
        new: Any,
        *,
        draws: int = DRAWS,
        sweeps: int = SWEEPS,
        cores: int | None = None,
        random_seed: RandomSeed = 0,
        progressbar: bool = False,
        client: object = None,
    ) -> pd.DataFrame:
        """Posterior mean topic proportions of new documents, as documents × topics.

        A row depends on its document's words alone: not on their order, the other documents,
        `cores` or `client`. Words outside the vocabulary are skipped, and `attrs["n_unseen"]`
        counts them. A document with no known word gets the prior mean.

        Args:
            new: Texts, token lists, a `Corpus`, gensim bags, or counts with the training columns.
                Texts are treated as the training texts were, and terms are matched by name.
            draws: States of each chain, evenly spaced, whose topics are used.
            sweeps: Gibbs sweeps over a document under each state.
            cores: Threads; all the machine's by default.
            random_seed: Fixed by default, so that a document always gets the same answer.
            progressbar: Show progress on standard error.
            client: A Dask client, whose workers then take the batches.
        """
        plan = make_plan(self._posterior, draws, sweeps, random_seed)
        corpus, unseen = self._matched(new)
        (means,) = Runner(cores, client, progressbar).run(self._fold_in(None), plan, corpus)
        table = pd.DataFrame(means, corpus.ids, self._topic_index)
        table.attrs["n_unseen"] = int(unseen.sum())
        return table

    def infer(
        self,
        new: Any,
        *,
        top: int | None = None,
        prob: float = 0.9,
        draws: int = DRAWS,
        sweeps: int = SWEEPS,
        cores: int | None = None,
        random_seed: RandomSeed = 0,
        progressbar: bool = False,
        client: object = None,
    ) -> pd.DataFrame:
        """The means of `transform` with central credible intervals, a row a document and topic.

        The columns are `proportion`, `lower`, `upper`, `n_tokens` and `n_unseen`, then the
        metadata. `top` keeps each document's largest topics, largest first. `prob` is an
        interval's mass, and the other options are `transform`'s.
        """
        top, kernel = checked_top(top), self._fold_in(checks.probability("prob", prob))
        plan = make_plan(self._posterior, draws, sweeps, random_seed)
        corpus, unseen = self._matched(new)
        mean, lower, upper = Runner(cores, client, progressbar).run(kernel, plan, corpus)
        order = np.tile(np.arange(plan.n_topics), (len(mean), 1))
        if top is not None:
            order = np.argsort(-mean, axis=1, kind="stable")[:, :top]
        rows, topics = np.repeat(np.arange(len(order)), order.shape[1]), order.ravel()
        columns = {
            "proportion": mean[rows, topics],
            "lower": lower[rows, topics],
            "upper": upper[rows, topics],
            "n_tokens": corpus.lengths[rows],
            "n_unseen": unseen[rows],
        }
        index = pd.MultiIndex.from_arrays([corpus.ids[rows], topics], names=["document", "topic"])
        return with_metadata(corpus.metadata, index, columns, rows)

    def perplexity(
        self,
        new: Any,
        *,
        method: str = "completion",
        draws: int = DRAWS,
        sweeps: int = SWEEPS,
        cores: int | None = None,
        random_seed: RandomSeed = 0,
        progressbar: bool = False,
        client: object = None,
    ) -> Perplexity:
        """Held-out perplexity, as a float with a `standard_error`. Lower is better.

        Probabilities are averaged over draws and chains before their logarithm is taken.
        "completion" predicts each token of a random half of a document from the other half.
        "left_to_right" estimates the probability of the whole document. The other options are
        `transform`'s. Fits with one vocabulary get the same halves, so their scores are paired.
        """
        kernel = _METHODS[checks.one_of("method", method, _METHODS)]
        plan = make_plan(self._posterior, draws, sweeps, random_seed)
        corpus, unseen = self._matched(new)
        if corpus.n_tokens == 0:
            raise InputError(
                f"There is nothing to score: the new documents hold {unseen.sum():,} words, and "
                "none is in the model's vocabulary."
            )
        logs, scored = Runner(cores, client, progressbar).run(kernel, plan, corpus)
        columns = {"log_probability": logs, "n_tokens": scored, "n_unseen": unseen}
        return Perplexity(pd.DataFrame(columns, corpus.ids), method)

    def _matched(self, new: Any) -> Matched:
        matched = new if isinstance(new, Matched) else match(self.corpus, new)
        if matched.corpus.n_documents == 0:
            raise InputError("There are no new documents.")
        return matched

    def _fold_in(self, prob: float | None) -> Kernel:
        pooled = self._posterior.alignment.pooled[track_chains(self.n_chains)]
        return partial(proportions, pooled=pooled, prob=prob)
