"""Document completion with a weight for each chain.

Given just enough topics, a chain can stick with two of them merged and another split. Spare topics
prevent that, so an equal average over chains favours too many. Weights that maximise the held-out
probability drop the stuck chains, and keep the gain of averaging the others.
"""

import numpy as np
import pandas as pd

from wordurn._core.arrays import Floats
from wordurn._core.parallel import Execution
from wordurn._corpus.corpus import Corpus
from wordurn._models.lda.bound import BoundLDA
from wordurn._models.lda.prediction.fold_in import complete_by_track
from wordurn._models.lda.prediction.new_documents import track_chains
from wordurn._posterior.bound import DRAWS, SWEEPS, Effort
from wordurn._posterior.posterior import Posterior
from wordurn._topics.prediction.perplexity import Perplexity

_STEPS = 200


def stacked_perplexity(
    bound: BoundLDA, posterior: Posterior, test: Corpus, seed: int, cores: int
) -> Perplexity:
    """Each half of the documents is scored with weights that were learned on the other."""
    fold_in = bound.predictor(posterior, Effort(DRAWS, SWEEPS, seed), Execution(cores))
    chains = track_chains(posterior.n_chains)
    by_track, sizes = fold_in.run(complete_by_track, test)
    chances = np.array([by_track[:, chains == chain].mean(axis=1) for chain in np.unique(chains)])
    owners = np.repeat(np.arange(len(sizes)), sizes)
    logs = np.empty(len(owners))
    for fold in (owners % 2 == 0, owners % 2 == 1):
        logs[fold] = np.log(_mix(_best_weights(chances[:, ~fold]), chances[:, fold]))
    columns = {"log_probability": np.bincount(owners, logs, len(sizes)), "n_tokens": sizes}
    return Perplexity(pd.DataFrame(columns, test.ids).assign(n_unseen=0), "completion")


def _best_weights(chances: Floats) -> Floats:
    """EM for the weights of a mixture, from chances[chain, token], with a pseudo-count each."""
    weights = np.full(len(chances), 1 / len(chances))
    for _ in range(_STEPS):
        weights = weights * np.einsum("ct,t->c", chances, 1 / _mix(weights, chances)) + 1
        weights /= weights.sum()
    return weights


def _mix(weights: Floats, chances: Floats) -> Floats:
    """Not `@`, whose rounding can depend on the threads of the machine."""
    mixed: Floats = np.einsum("c,ct->t", weights, chances)
    return mixed
